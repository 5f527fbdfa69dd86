"""Gives every URL of an entry its new address."""

import re
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from convert.errors import Problem
from convert.formats.markup.escaping import escape_attribute, unescaped
from convert.model.entry import Alternate, Entry, beyond_core
from convert.model.field_columns import part_urls
from convert.stages.rewriting.addresses import site_of
from convert.stages.rewriting.url_rules import Parameters, Patterns, Prefixes
from convert.values import urls

if TYPE_CHECKING:
    from convert.stages.rewriting.url_map import Target, UrlMap

# A link in an extension, such as to the page's AMP version. Extensions always use double quotes.
_LINK = r"""(<(?:[\w.-]++:)?link\s(?:[^<>]*?\s)?href=")([^"]*+)"""


class PrefixMove(NamedTuple):
    """One redirect for every URL under a prefix, whether or not a sitemap lists it.

    A prefix is a whole URL, or a path that starts with a slash. One that does not end in a
    slash matches only at a boundary, so `/blog` covers `/blog/a` but not `/blogs`.
    """

    old: str
    new: str  # Empty for a prefix that is gone.
    status: int = 301
    keeps_rest: bool = True  # False if everything under the prefix goes to one page.


class Move(NamedTuple):
    """Where one page went. A page that stays has the same URL twice."""

    old: str
    new: str  # The redirect's whole target, with any fragment. Empty for a page that is gone.
    row: int = 0  # The map's row that decided it, if any.
    is_temporary: bool = False

    @property
    def status(self) -> int:
        if not self.new:
            return 410
        return 302 if self.is_temporary else 301


class Rewrites(NamedTuple):
    """The rules on the command line. The map comes first, and then these in their order."""

    patterns: Patterns
    prefixes: Prefixes
    parameters: Parameters


class Mover:
    """Moves the entries of one batch, and keeps an account of what it changed."""

    def __init__(
        self, rewrites: Rewrites, url_map: "UrlMap | None", map_name: str, base_url: str | None
    ) -> None:
        # For each URL that changed: the entry or the part that has it, and the rewrite's name.
        self.changes: list[tuple[object, str]] = []
        self.notes: list[tuple[Entry, Problem]] = []
        self.on_other_sites: set[int] = set()  # The `id` of each entry that left this site.
        self._patterns, self._prefixes, self._parameters = rewrites
        self._map = url_map
        self._map_name = map_name
        self._base_url = base_url

    def move(self, entries: list[Entry]) -> list[Move]:
        """Change the entries' URLs, and return a move for each entry."""
        rich = beyond_core(entries)
        if self._map or self._patterns or self._prefixes.has_paths:
            for entry in rich:
                self._move_parts(entry)
        else:
            for parts, key in part_urls(rich):
                for part in parts:
                    setattr(part, key, self._moved(part, getattr(part, key)))
        return list(map(self._move_page, entries))

    def new_url(self, owner: object, url: str, target: "Target | None", by_path: bool = True) -> str:
        """Return a URL's new address, given what the map says of it. `owner` is for the account."""
        names: tuple[str, ...] = ()
        if self._patterns and (not target or (target.is_by_wildcard and target.url)):
            url, names = self._patterns.apply(url, by_path)
            if target and names and self._map:
                target = self._map.find(url, by_path=by_path)
        if target is None:
            new, more = self._prefixes.apply(url, by_path)
        else:
            names += (self._map_name,) if target.is_elsewhere else ()
            new, more = self._on_new_host(target)
        for name in names + more:
            self.changes.append((owner, name))
        if self._parameters and (stripped := self._parameters.apply(new)) != new:
            self.changes.append((owner, self._parameters.name))
            return stripped
        return new

    def _on_new_host(self, target: "Target") -> tuple[str, tuple[str, ...]]:
        """Return a target after the move of its host, if there is one, and that rule's name."""
        if not (target.url and self._prefixes):
            return target.url, ()
        is_new_path = target.is_path and target.is_elsewhere
        new, names = self._prefixes.with_host(target.url, keeps_folder=not is_new_path)
        return (new, names) if urls.origin(new) != urls.origin(target.url) else (target.url, ())

    def is_on_other_site(self, old: str, target: "Target") -> bool:
        """Return whether a target is on neither the site of --base-url nor the page's own."""
        if not (self._base_url and target.url) or target.is_path:
            return False
        ours = (self._base_url, old, self._prefixes.with_host(old)[0])
        return site_of(self._on_new_host(target)[0]) not in map(site_of, ours)

    def _move_page(self, entry: Entry) -> Move:
        if entry.extensions:
            link = partial(self._link, entry)
            entry.extensions = [re.sub(_LINK, link, xml) for xml in entry.extensions]
        target = self._map.find(entry.loc) if self._map else None
        old, new = entry.loc, self.new_url(entry, entry.loc, target)
        if target and self.is_on_other_site(old, target):
            self.on_other_sites.add(id(entry))
            message = f"{old} moved to another site, so the sitemap does not list {new}"
            self.notes.append((entry, entry.problem("other-site", message)))
        elif (listed := _as_listed(new, target)) and listed != old:
            entry.loc, entry.old_loc = listed, entry.old_loc or old
            entry.is_redirected |= bool(target and target.is_elsewhere)
        return Move(old, new, target.row, target.is_temporary) if target else Move(old, new)

    def _move_parts(self, entry: Entry) -> None:
        """Move an entry's other URLs. A path rule is for the page's host, and for alternates."""
        home = urls.host(entry.loc)
        gone: dict[int, str] = {}  # The old URL of each part that is gone, by the part's `id`.
        for parts, key in part_urls([entry]):
            for part in parts:
                old = getattr(part, key)
                new = self._moved(entry, old, None if isinstance(part, Alternate) else home)
                if new:
                    setattr(part, key, new)
                elif key in ("href", "loc"):
                    gone[id(part)] = old
        if not gone:
            return
        for name in ("alternates", "images"):
            parts = getattr(entry, name)
            setattr(entry, name, [part for part in parts if id(part) not in gone])
            for url in filter(None, map(gone.get, map(id, parts))):
                self.notes.append((entry, entry.problem("gone", f"dropped its link to {url}")))

    def _moved(self, owner: object, url: str, home: str | None = None) -> str:
        try:
            by_path, target = home is None or home == urls.host(url), None
            if self._map and urls.is_web(url):
                target = self._map.find(url, by_path=by_path)
            return _as_listed(self.new_url(owner, url, target, by_path), target)
        except urls.UnusableUrl:  # An app link, or a value that came in invalid.
            return url

    def _link(self, entry: Entry, found: re.Match[str]) -> str:
        old = unescaped(found[2])
        new = self._moved(entry, old, urls.host(entry.loc))
        return found[1] + escape_attribute(new) if new and new != old else found[0]


def _as_listed(new: str, target: "Target | None") -> str:
    """Return a URL as a sitemap lists it, which is without a fragment that the map gave it."""
    return new.partition("#")[0] if target and target.is_elsewhere else new
