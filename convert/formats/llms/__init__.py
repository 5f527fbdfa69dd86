"""Declares llms.txt, which lists a site's pages in Markdown, by section."""

import re

from convert.formats.format import Format
from convert.formats.head import Head
from convert.lazy import LazyImport

_FILE_NAME = "llms.txt"
_BULLET = r"(?:[-*+]|\d{1,9}[.)]) "
_LINK = rf"[ \t]*+(?:{_BULLET}[^\n\[]{{0,200}}+|\**+)\[[^\n]{{0,999}}?\]\("
_ITEM = rf"(?m)^(?:{_LINK}|[ \t]*+{_BULLET}(?:[^\n:]{{1,200}}:\** <?https?://|<a ))"


def _sniff(head: Head) -> bool:
    """Return whether this is llms.txt. A list of URLs may start with a # comment too."""
    has_title, is_named = bool(re.match(r"\s*+#{1,6} ", head.text)), head.name == _FILE_NAME
    if is_named and re.match(r"\s*+# ", head.text):
        return True
    if has_title or is_named:
        return bool(re.search(_ITEM, head.text.replace("\r", "\n")))
    return bool(head.content and re.match(_LINK, head.content[0]))


LLMS = Format(
    name="llms",
    suffixes=(".txt",),
    file_names=(_FILE_NAME,),
    sniffer=_sniff,
    reader=LazyImport(f"{__name__}.reader", "read"),
    writer=LazyImport(f"{__name__}.writer", "LlmsWriter"),
    fields=("loc", "title", "summary"),
    held_keys=LazyImport(f"{__name__}.writer", "held_keys"),
    published_as="guide",
    record_mark=b"\n- ",
    may_be_blank=True,
    group_key=LazyImport(f"{__name__}.writer", "section_of"),
)
