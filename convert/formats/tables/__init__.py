"""CSV and TSV."""

from convert.formats.row import Format
from convert.formats.tables.layout import delimiter_of
from convert.formats.tables.reader import read
from convert.formats.tables.writer import CsvWriter, TsvWriter
from convert.model.entry import FIELDS

CSV = Format(
    name="csv",
    suffixes=(".csv",),
    sniffer=lambda head: delimiter_of(head) is not None,
    reader=read,
    writer=CsvWriter,
    fields=(*FIELDS, "source"),
    is_table=True,
)
TSV = Format(
    name="tsv",
    suffixes=(".tsv",),
    sniffer=lambda head: delimiter_of(head) == "\t",
    reader=read,
    writer=TsvWriter,
    fields=CSV.fields,
    is_table=True,
)
