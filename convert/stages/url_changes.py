"""Holds what the stages that change URLs share: links in extensions, and counting up to a limit."""

import re
from collections.abc import Callable
from typing import TypeAlias

from convert.formats.markup.escaping import escape_attribute, unescaped
from convert.model.entry import Entry
from convert.model.field_columns import part_urls

# For each URL that changed: the entry or the part that has it, and the name of the rule.
UrlChanges: TypeAlias = list[tuple[object, str]]

# A link in an extension, such as to the page's AMP version. Extensions always use double quotes.
_LINK = r"""(<(?:[\w.-]++:)?link\s(?:[^<>]*?\s)?href=")([^"]*+)"""


def change_extension_links(entry: Entry, change: Callable[[Entry, str], str]) -> None:
    """Give each link in the entry's extensions the URL that `change` returns, unless that is ""."""

    def changed(found: re.Match[str]) -> str:
        new = change(entry, old := unescaped(found[2]))
        return found[1] + escape_attribute(new) if new and new != old else found[0]

    if entry.extensions:
        entry.extensions = [re.sub(_LINK, changed, xml) for xml in entry.extensions]


def changes_of(entries: list[Entry], changes: UrlChanges) -> UrlChanges:
    """Return those of the changes that were made to these entries or to their parts."""
    parts = (part for some, _ in part_urls(entries) for part in some)
    owners = {*map(id, entries), *map(id, parts)}
    return [change for change in changes if id(change[0]) in owners]
