"""JSON Lines and JSON."""

from convert.formats.json import arrays, lines
from convert.formats.json.sniffing import shape_of
from convert.formats.json.writer import JsonlWriter, JsonWriter
from convert.formats.row import Format
from convert.model.entry import FIELDS

JSONL = Format(
    name="jsonl",
    suffixes=(".jsonl", ".ndjson"),
    sniffer=lambda head: shape_of(head) == "lines",
    reader=lines.read,
    writer=JsonlWriter,
    fields=(*FIELDS, "source"),
    may_be_blank=True,
)
JSON = Format(
    name="json",
    suffixes=(".json",),
    sniffer=lambda head: shape_of(head) == "document",
    reader=arrays.read,
    writer=JsonWriter,
    fields=JSONL.fields,
)
