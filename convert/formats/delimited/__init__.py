"""Declares the formats CSV, TSV, and a zip archive of such files."""

import re

from msgspec.structs import replace

from convert.formats.format import Format
from convert.formats.head import Head
from convert.formats.tables import TableReader
from convert.lazy import LazyImport
from convert.model.entry import FIELDS

_delimiter_of = LazyImport(f"{__name__}.reader", "delimiter_of")


def _may_be_child(head: Head) -> bool:
    """Return whether an index may list this table, as it lists the shards that we write."""
    return head.suffix in (".csv", ".tsv") or "loc" in re.split(r"[,\t]", head.content[0])


CSV = Format(
    name="csv",
    suffixes=(".csv",),
    sniffer=lambda head: _delimiter_of(head) is not None,
    reader=TableReader(LazyImport(f"{__name__}.reader", "find_table")),
    writer=LazyImport(f"{__name__}.writer", "CsvWriter"),
    fields=(*FIELDS, "source"),
    is_table=True,
    flat="on request",
    takes_columns=True,
    may_be_child=_may_be_child,
)
ZIP = Format(
    name="zip",
    suffixes=(".zip",),
    sniffer=lambda head: head.data.startswith((b"PK\3\4", b"PK\5\6")),
    reader=TableReader(LazyImport("convert.formats.tables.archives", "find_in_zip")),
    fields=CSV.fields,
    is_binary=True,
    is_table=True,
    takes_columns=True,
    may_be_child=lambda head: False,
)
TSV = replace(
    CSV,
    name="tsv",
    suffixes=(".tsv",),
    sniffer=lambda head: _delimiter_of(head) == "\t",
    writer=LazyImport(f"{__name__}.writer", "TsvWriter"),
)
