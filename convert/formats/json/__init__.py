"""Declares the formats JSON Lines and JSON."""

from convert.formats.format import Format
from convert.lazy import LazyImport
from convert.model.entry import FIELDS

_shape_of = LazyImport(f"{__name__}.lines", "shape_of")
_may_be_child = LazyImport(f"{__name__}.lines", "is_ours_or_feed")

JSONL = Format(
    name="jsonl",
    suffixes=(".jsonl", ".ndjson"),
    sniffer=lambda head: _shape_of(head) == "lines",
    reader=LazyImport(f"{__name__}.lines", "read"),
    writer=LazyImport(f"{__name__}.writer", "JsonlWriter"),
    fields=(*FIELDS, "source"),
    is_unicode=True,
    takes_columns=True,
    may_be_child=_may_be_child,
    may_be_blank=True,
)
JSON = Format(
    name="json",
    suffixes=(".json",),
    sniffer=lambda head: _shape_of(head) == "document",
    reader=LazyImport(f"{__name__}.arrays", "read"),
    writer=LazyImport(f"{__name__}.writer", "JsonWriter"),
    fields=JSONL.fields,
    is_unicode=True,
    takes_columns=True,
    may_be_child=_may_be_child,
)
