"""Declares the HTML format: sitemap pages for visitors, and a contents page that lists them."""

from convert.formats.encoder import Capacity
from convert.formats.format import Format
from convert.lazy import LazyImport

_PAGES = f"{__name__}.pages"
_PAGE_ENTRIES = 5_000
# This rule ends up in the style of every page. Published pages are known by it, so it must stay.
HEADING_STYLE = "span,a:has(+ul){font-weight:600}"

_CONTENTS = Format(
    name="html",
    sniffer=lambda head: "<main>\n<ol>\n" in head.text,
    reader=LazyImport(_PAGES, "read_contents"),
    writer=LazyImport(_PAGES, "ContentsWriter"),
)
HTML = Format(
    name="html",
    suffixes=(".html", ".htm"),
    writer=LazyImport(_PAGES, "PageWriter"),
    fields=("loc", "title"),
    record_mark=b'" dir="auto">',
    signature=HEADING_STYLE.encode(),
    capacity=Capacity(_PAGE_ENTRIES),
    index=_CONTENTS,
    links_locally=True,
    sort_key=LazyImport(_PAGES, "path_order"),
)
