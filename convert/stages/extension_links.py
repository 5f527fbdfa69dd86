"""Changes the links in an entry's extensions, for the stages that change URLs."""

import re
from collections.abc import Callable

from convert.formats.markup.escaping import escape_attribute, unescaped
from convert.model.entry import Entry

# A link in an extension, such as to the page's AMP version. Extensions always use double quotes.
_LINK = r"""(<(?:[\w.-]++:)?link\s(?:[^<>]*?\s)?href=")([^"]*+)"""


def change_extension_links(entry: Entry, change: Callable[[Entry, str], str]) -> None:
    """Give each link in the entry's extensions the URL that `change` returns, unless that is ""."""

    def changed(found: re.Match[str]) -> str:
        new = change(entry, old := unescaped(found[2]))
        return found[1] + escape_attribute(new) if new and new != old else found[0]

    if entry.extensions:
        entry.extensions = [re.sub(_LINK, changed, xml) for xml in entry.extensions]
