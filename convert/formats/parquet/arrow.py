"""Turns entries into Arrow's columns.

Dates stay text, since they keep their precision and offset, and `extra` is JSON. A part's number
that came in invalid stands beside its key, as `invalid_duration` does.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import pyarrow as pa

from convert.formats.encoder import Setup
from convert.formats.tables.values import ColumnValues, text_of
from convert.model import names, schema
from convert.model.entry import INVALID, Entry
from convert.model.schema import Field, Kind

_NUMBERS = {Kind.WHOLE: pa.int64(), Kind.DECIMAL: pa.float64(), Kind.PRIORITY: pa.float64()}
_FIELDS = {field.key: field for field in (schema.LOC, *schema.ENTRY_FIELDS)}


class Columns:
    def __init__(self, setup: Setup) -> None:
        self._values = ColumnValues(setup)
        plain = (*setup.columns, *setup.paths)
        self._fields = [
            None if name in plain else _FIELDS.get(setup.aliases.get(name, name))
            for name in setup.fields
        ]
        types = (_type_of(field) if field else pa.string() for field in self._fields)
        self.schema = pa.schema(zip(setup.fields, types, strict=True))

    def of(self, entries: Sequence[Entry]) -> Any:
        columns = zip(self._fields, self._values.of(entries), self.schema.types, strict=True)
        arrays = [pa.array(_column(field, values), type) for field, (_, values), type in columns]
        return pa.RecordBatch.from_arrays(arrays, schema=self.schema)


def stream_of(lots: Iterable[list[Entry]], setup: Setup) -> Any:
    columns = Columns(setup)
    return pa.RecordBatchReader.from_batches(columns.schema, map(columns.of, filter(None, lots)))


def written_type(name: str) -> Any:
    """Return the type that we would write for an input's column of this name."""
    field = _FIELDS.get(names.field_named(name) or "")
    return _type_of(field) if field else pa.string()


def _type_of(field: Field) -> Any:
    if field.shape:
        fields = (*field.shape.fields, *schema.COMMON_FIELDS)
        invalid = [(INVALID + each.key, pa.string()) for each in fields if each.kind in _NUMBERS]
        item = pa.struct([(each.key, _type_of(each)) for each in fields] + invalid)
    else:
        item = _NUMBERS.get(field.kind, pa.string())
    return pa.list_(item) if field.most > 1 or field.kind is Kind.ELEMENTS else item


def _column(field: Field | None, values: list[Any]) -> list[Any]:
    if field and field.shape:
        return [_nested(field, value) if value else value for value in msgspec.to_builtins(values)]
    if field and field.kind is not Kind.EXTRA:
        return values
    return [text_of(value) or None for value in values]


def _nested(field: Field, value: Any) -> Any:
    assert field.shape
    for part in value if field.most > 1 else [value]:
        for key, item in list(part.items()):
            inner = field.shape.by_key.get(key)
            if key == "extra":
                part[key] = text_of(item)
            elif inner and inner.shape:
                _nested(inner, item)
            elif inner and inner.kind in _NUMBERS and isinstance(item, str):
                part[INVALID + key] = part.pop(key)
    return value
