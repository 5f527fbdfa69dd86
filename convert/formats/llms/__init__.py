"""llms.txt: a site's pages as Markdown lists, by section."""

import re

from convert.formats.format import Format, Later
from convert.formats.head import Head

_FILE_NAME = "llms.txt"
_ITEM = r"(?m)^[ \t]*+[-*+] (?:\**\[[^\n]{0,999}?\]\(|[^\n:]{1,200}: <?https?://)"


def _sniff(head: Head) -> bool:
    """A list of URLs may start with a comment that looks like a heading."""
    has_title, is_named = bool(re.match(r"\s*+# ", head.text)), head.name == _FILE_NAME
    return (has_title and is_named) or (
        (has_title or is_named) and bool(re.search(_ITEM, head.text))
    )


LLMS = Format(
    name="llms",
    suffixes=(".txt",),
    file_names=(_FILE_NAME,),
    sniffer=_sniff,
    reader=Later(f"{__name__}.reader", "read"),
    writer=Later(f"{__name__}.writer", "LlmsWriter"),
    fields=("loc", "title", "summary"),
    held_keys=Later(f"{__name__}.sections", "held_keys"),
    published_as="guide",
    record_mark=b"\n- ",
    may_be_blank=True,
    group_key=Later(f"{__name__}.sections", "section_of"),
)
