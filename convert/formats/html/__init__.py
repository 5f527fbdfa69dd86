"""A sitemap page for visitors."""

from convert.formats.encoder import Capacity
from convert.formats.format import Format, Later

_PAGES = f"{__name__}.pages"
_PAGE_ENTRIES = 5_000

_CONTENTS = Format(
    name="html",
    sniffer=lambda head: "<main>\n<ol>\n" in head.text,
    reader=Later(_PAGES, "read_contents"),
    writer=Later(_PAGES, "ContentsWriter"),
)
HTML = Format(
    name="html",
    suffixes=(".html", ".htm"),
    writer=Later(_PAGES, "PageWriter"),
    fields=("loc", "title"),
    record_mark=b'" dir="auto">',
    capacity=Capacity(_PAGE_ENTRIES),
    index=_CONTENTS,
    links_locally=True,
    sort_key=Later(_PAGES, "path_order"),
)
