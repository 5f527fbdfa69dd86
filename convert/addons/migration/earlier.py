"""Lets the targets of an earlier move follow this run's --rewrite and --rewrite-regex.

A sheet's targets are normally final. But if a sheet moves no URL of the input, and the input lists
one of its targets, the sheet describes a move that has happened. Its targets are then addresses of
the site as it is now, and they move with that site. This is known only after the last page.
"""

from collections.abc import Sequence
from itertools import chain

from convert.addons.migration.addresses import ANY_SITE, WILDCARD, on_sites
from convert.addons.migration.moving import Mover, Patterns, Rewrites
from convert.addons.migration.url_map import Target, UrlMap
from convert.values import urls


class EarlierMoves:
    """The sheets whose moves have happened. Create this after the last page was read."""

    def __init__(self, url_map: UrlMap, rewrites: Rewrites, sites: Sequence[str]) -> None:
        self._map = url_map
        self._rewrites = rewrites
        self._prefixes_only = rewrites._replace(patterns=Patterns(None))
        self._sites = sites
        self._hosts = set(map(urls.host, sites))
        self._sheets: set[str | None] = set()
        for row in chain(url_map.rows, url_map.wildcards.rows):
            if self._sheets == url_map.idle_sheets:
                break
            for old in on_sites(row.old, sites):
                target = url_map.end_of(row, old)
                if target.sheet in url_map.idle_sheets and self._is_listed(target):
                    self._sheets.add(target.sheet)

    def followed(self, target: Target) -> str | None:
        """Return where this run moves the target of an earlier move, or None if it does not."""
        if not (target.url and target.sheet in self._sheets):
            return None
        if not target.url.startswith(ANY_SITE):
            return self._followed(target)
        # One rule stands for a path on every site, so the path must move alike on them all.
        ends = set[str | None]()
        for site in self._sites:
            new = self._followed(target._replace(url=target.url.replace(ANY_SITE, site, 1)))
            ends.add(new and new.replace(site, ANY_SITE, 1))
        return ends.pop() if len(ends) == 1 else None

    def _followed(self, target: Target) -> str | None:
        page, mark, fragment = target.url.partition("#")
        # --rewrite-regex is only for the pages of the sitemap.
        new = self._moved(page, self._rewrites if self._is_listed(target) else self._prefixes_only)
        return new + mark + fragment if new and new != page else None

    def _is_listed(self, target: Target) -> bool:
        """Return whether the input has a target, either before the rewrites or after them."""
        page, is_listed = target.url.partition("#")[0], self._map.rows.is_listed
        if not (page and target.is_elsewhere):
            return False
        return is_listed(page) or is_listed(self._moved(page, self._rewrites))

    def _moved(self, page: str, rewrites: Rewrites) -> str:
        """Return the URL that a page would get if the input listed it."""
        if page.endswith(WILDCARD):  # It stands for a folder, which no pattern may see.
            rewrites = self._prefixes_only
        normal, by_path = urls.normal(page), urls.host(page) in self._hosts
        row = self._map.row_for(normal, by_path=by_path)
        target = self._map.end_of(row, normal) if row else None
        return Mover(rewrites, self._map, "", None).redirect_target(page, target, by_path=by_path)
