"""Declares the workbook formats xlsx, xls and ods, and the names that mark our own workbooks."""

from msgspec.structs import replace

from convert.formats.format import Format
from convert.formats.tables import TableReader
from convert.lazy import LazyImport
from convert.model.entry import FIELDS

_OLE_MAGIC = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
# An xlsx archive may start with any of these, since programs store its parts in any order.
_XLSX_PARTS = (b"[Content_Types].xml", b"[trash]", b"_rels/", b"customXml/", b"docProps/", b"xl/")

XLS = Format(
    name="xls",
    suffixes=(".xls",),
    sniffer=lambda head: head.data.startswith(_OLE_MAGIC),
    reader=TableReader(LazyImport(f"{__name__}.reader", "find_in_xls")),
    fields=(*FIELDS, "source"),
    is_binary=True,
    is_table=True,
    takes_columns=True,
)
ODS = replace(
    XLS,
    name="ods",
    suffixes=(".ods",),
    sniffer=lambda head: head.first_in_zip == b"mimetype",
    reader=TableReader(LazyImport(f"{__name__}.reader", "find_in_ods")),
)
XLSX = replace(
    XLS,
    name="xlsx",
    suffixes=(".xlsx",),
    sniffer=lambda head: head.first_in_zip.startswith(_XLSX_PARTS),
    reader=TableReader(LazyImport(f"{__name__}.reader", "find_in_xlsx")),
    writer=LazyImport(f"{__name__}.writer", "XlsxWriter"),
    flat="always",
)


AUTHOR = "sitemap-convert"
FIRST_SHEET = "Pages"


def continuation(sheet: str, number: int) -> str:
    """Return the name of a full sheet's next part. "Pages (2)" would be Excel's name for a copy."""
    return f"{sheet} continued {number}"
