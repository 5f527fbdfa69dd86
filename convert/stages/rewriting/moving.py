"""Gives every URL of an entry its new address."""

import re
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from convert.errors import Problem
from convert.formats.markup.escaping import escape_attribute, unescaped
from convert.model.entry import Alternate, Entry, beyond_core
from convert.model.spread import part_urls
from convert.stages.rewriting.url_rules import Parameters, Prefixes
from convert.values import urls

if TYPE_CHECKING:
    from convert.stages.rewriting.url_map import Target, UrlMap

# Such as the page's AMP version. Extensions are written with double quotes.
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
    is_by_prefix: bool = False  # The run's first `PrefixMove` that matches gives just this result.

    @property
    def status(self) -> int:
        return 410 if not self.new else 302 if self.is_temporary else 301


class Mover:
    """For one batch."""

    def __init__(
        self, prefixes: Prefixes, parameters: Parameters, url_map: "UrlMap | None", map_name: str
    ) -> None:
        # For each URL that changed: the entry or the part that has it, and the rewrite's name.
        self.changes: list[tuple[object, str]] = []
        self.notes: list[tuple[Entry, Problem]] = []
        self._prefixes = prefixes
        self._parameters = parameters
        self._map = url_map
        self._map_name = map_name

    def move(self, entries: list[Entry]) -> list[Move]:
        rich = beyond_core(entries)
        if self._map:
            for entry in rich:
                self._move_mapped_parts(entry)
        else:
            for parts, key in part_urls(rich):
                for part in parts:
                    setattr(part, key, self._moved(part, getattr(part, key)))
        return list(map(self._move_page, entries))

    def to(self, owner: object, url: str, target: "Target | None") -> str:
        if target is None:
            new, rule = self._prefixes.apply(url)
        else:
            new, rule = target.url, None
            if target.is_elsewhere:
                self.changes.append((owner, self._map_name))
            if target.is_path:  # The host that it stands on may move as a whole.
                root, rule = self._prefixes.apply(origin := urls.origin(new))
                new = urls.origin(root) + new.removeprefix(origin)
        if rule:
            self.changes.append((owner, rule))
        if self._parameters and (stripped := self._parameters.apply(new)) != new:
            self.changes.append((owner, self._parameters.name))
            return stripped
        return new

    def _move_page(self, entry: Entry) -> Move:
        if entry.extensions:
            link = partial(self._link, entry)
            entry.extensions = [re.sub(_LINK, link, xml) for xml in entry.extensions]
        target = self._map.find(entry.loc) if self._map else None
        old, new = entry.loc, self.to(entry, entry.loc, target)
        if new and new != old:
            entry.loc, entry.old_loc = new, entry.old_loc or old
            entry.is_redirected |= bool(target and target.is_elsewhere)
        return Move(old, new, target.row, target.is_temporary) if target else Move(old, new)

    def _move_mapped_parts(self, entry: Entry) -> None:
        """A path is the page's own host's, and each alternate's, which is a page too."""
        home, gone = urls.host(entry.loc), dict[int, str]()
        for parts, key in part_urls([entry]):
            for part in parts:
                old = getattr(part, key)
                new = self._moved(entry, old, None if isinstance(part, Alternate) else home)
                if new:
                    setattr(part, key, new)
                elif key in ("href", "loc"):
                    gone[id(part)] = old
        for name in ("alternates", "images") if gone else ():
            parts = getattr(entry, name)
            setattr(entry, name, [part for part in parts if id(part) not in gone])
            for url in filter(None, map(gone.get, map(id, parts))):
                self.notes.append((entry, entry.problem("gone", f"dropped its link to {url}")))

    def _moved(self, owner: object, url: str, home: str | None = None) -> str:
        try:
            target = None
            if self._map and urls.is_web(url):
                target = self._map.find(url, by_path=home in (None, urls.host(url)))
            return self.to(owner, url, target)
        except urls.UnusableUrl:  # An app link, or a value that came in invalid.
            return url

    def _link(self, entry: Entry, found: re.Match[str]) -> str:
        new = self._moved(entry, old := unescaped(found[2]), urls.host(entry.loc))
        return found[1] + escape_attribute(new) if new and new != old else found[0]
