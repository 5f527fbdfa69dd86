"""Turns entries into Arrow's columns, and writes those as Parquet.

Dates stay text, to keep their precision and offset, and `extra` is JSON. A part's invalid number
goes beside its key, as in `invalid_duration`. Row groups end at places that depend on the entries
alone, so the same entries give the same bytes.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from convert import limits
from convert.formats.encoder import Capacity, Encoder, Setup, Shard, unreadable
from convert.formats.tables.values import ColumnValues, text_of
from convert.model import names, schema
from convert.model.entry import INVALID, Entry, contents
from convert.model.packing import pack_lines
from convert.model.schema import Field, Kind
from convert.report import Writable

# Sizes are counted as JSON. The footer, which waits in memory, grows with each row group.
_BATCH_BYTES, _BATCHES_IN_A_GROUP = limits.MIB // 8, 32
# These are upper bounds for the schema, a group's metadata, and the overhead of an entry.
_FRAME_BYTES, _GROUP_BYTES, _ENTRY_BYTES = 32 * 1024, 32 * 1024, 32


class _DetachableFile:
    """A file that can be detached, so that pyarrow adds no footer to a failed run's output."""

    closed = False

    def __init__(self, file: Writable) -> None:
        self.file: Writable | None = file

    def write(self, data: bytes) -> None:
        if self.file:
            self.file.write(bytes(data))


class ParquetWriter(Encoder):
    def __init__(self, file: Writable, shard: Shard, setup: Setup) -> None:
        super().__init__(file, shard, setup)
        self._columns = ArrowColumns(setup)
        self._target = _DetachableFile(file)
        self._writer = pq.ParquetWriter(
            self._target,
            self._columns.schema,
            compression="zstd",
            write_statistics=[name for name in ("loc", "lastmod") if name in setup.fields],
            store_schema=False,
        )
        self._waiting: list[Entry] = []
        self._batches: list[Any] = []
        self._batch_size = self._groups = 0
        self._unwritten = _FRAME_BYTES + _GROUP_BYTES

    def add(self, entries: Sequence[Entry], room: Capacity) -> int:
        lines = pack_lines(contents(entries)).splitlines()
        sizes = [len(line) + _ENTRY_BYTES for line in lines]
        count = room.less(self._unwritten).fits(entries, sizes)
        for taken, (entry, size) in enumerate(zip(entries[:count], sizes, strict=False), 1):
            if size > limits.RECORD_SIZE and len(lines[taken - 1].decode()) > limits.RECORD_SIZE:
                raise unreadable(entry)
            self._waiting.append(entry)
            self._batch_size += size
            self._unwritten += size
            if self._batch_size >= _BATCH_BYTES:
                self._end_batch()
                if len(self._batches) == _BATCHES_IN_A_GROUP:
                    self._end_group()
                    return taken  # The caller must measure the remaining room again.
        return count

    def finish(self) -> None:
        self._end_batch()
        self._end_group()
        self._writer.close()

    def close(self) -> None:
        self._target.file = None
        with suppress(pa.ArrowException, OSError):
            self._writer.close()

    def _end_batch(self) -> None:
        if self._waiting:
            self._batches.append(self._columns.of(self._waiting))
        self._waiting, self._batch_size = [], 0

    def _end_group(self) -> None:
        if self._batches:
            self._writer.write_table(pa.Table.from_batches(self._batches))
            self._unwritten = _FRAME_BYTES + _GROUP_BYTES * (self._groups + 2)
            self._groups += 1
        self._batches = []


_NUMBERS = {
    Kind.WHOLE: pa.int64(),
    Kind.SECONDS: pa.int64(),
    Kind.DECIMAL: pa.float64(),
    Kind.PRIORITY: pa.float64(),
}
_FIELDS = {field.key: field for field in (schema.LOC, *schema.ENTRY_FIELDS)}


class ArrowColumns:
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


def stream_of(batches: Iterable[list[Entry]], setup: Setup) -> Any:
    columns = ArrowColumns(setup)
    return pa.RecordBatchReader.from_batches(columns.schema, map(columns.of, filter(None, batches)))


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
