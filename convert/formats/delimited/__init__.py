"""CSV and TSV."""

from convert.formats.format import Format, Later
from convert.formats.tables import TableReader
from convert.model.entry import FIELDS

_delimiter_of = Later(f"{__name__}.layout", "delimiter_of")
_READER = TableReader(Later(f"{__name__}.reader", "find_table"))

CSV = Format(
    name="csv",
    suffixes=(".csv",),
    sniffer=lambda head: _delimiter_of(head) is not None,
    reader=_READER,
    writer=Later(f"{__name__}.writer", "CsvWriter"),
    fields=(*FIELDS, "source"),
    is_table=True,
)
TSV = Format(
    name="tsv",
    suffixes=(".tsv",),
    sniffer=lambda head: _delimiter_of(head) == "\t",
    reader=_READER,
    writer=Later(f"{__name__}.writer", "TsvWriter"),
    fields=CSV.fields,
    is_table=True,
)
