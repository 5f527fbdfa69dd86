"""Gives every URL of an entry its new address."""

import re
from collections.abc import Callable

from msgspec import Struct

from convert.formats.markup.escaping import escape_attribute, unescaped
from convert.model.entry import Entry, beyond_core
from convert.model.spread import part_urls
from convert.stages.rewriting.url_rules import Parameters, Prefixes
from convert.values import urls

# Such as the page's AMP version. Extensions are written with double quotes.
_LINK = r"""(<(?:[\w.-]++:)?link\s(?:[^<>]*?\s)?href=")([^"]*+)"""


class Mover(Struct, frozen=True):
    prefixes: Prefixes
    parameters: Parameters
    mapped: Callable[[str], str | None] = lambda url: None

    def move(self, entries: list[Entry]) -> list[tuple[str, str]]:
        """Return each page's old and new URL."""
        for parts, key in part_urls(beyond_core(entries)):
            for part in parts:
                setattr(part, key, self._moved(getattr(part, key)))
        return list(map(self._move_page, entries))

    def _move_page(self, entry: Entry) -> tuple[str, str]:
        if entry.extensions:
            entry.extensions = [re.sub(_LINK, self._link, xml) for xml in entry.extensions]
        old, target = entry.loc, self.mapped(entry.loc)
        entry.loc = self.parameters.apply(target or self.prefixes.apply(old))
        entry.is_redirected |= bool(target and urls.normal(target) != urls.normal(old))
        return old, entry.loc

    def _moved(self, url: str) -> str:
        try:
            return self.parameters.apply(self.mapped(url) or self.prefixes.apply(url))
        except urls.UnusableUrl:  # An app link, or a value that came in invalid.
            return url

    def _link(self, found: re.Match[str]) -> str:
        new = self._moved(old := unescaped(found[2]))
        return found[0] if new == old else found[1] + escape_attribute(new)
