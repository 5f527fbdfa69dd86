"""Writes Parquet. Where rows are cut depends on the entries alone, so the bytes repeat."""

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

# Counted as JSON. The footer, which waits in memory, grows with each row group.
_LOT_BYTES, _LOTS_IN_A_GROUP = limits.MIB // 8, 32
# Above what the schema, a group's metadata and an entry's place in each column take.
_FRAME_BYTES, _GROUP_BYTES, _ENTRY_BYTES = 32 * 1024, 32 * 1024, 32


class _Outlet:
    """pyarrow ends a file when its writer is collected, and a failed run must leave it cut."""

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
        self._outlet = _Outlet(file)
        self._writer = pq.ParquetWriter(
            self._outlet,
            self._columns.schema,
            compression="zstd",
            write_statistics=[name for name in ("loc", "lastmod") if name in setup.fields],
            store_schema=False,
        )
        self._waiting: list[Entry] = []
        self._lots: list[Any] = []
        self._lot_size = self._groups = 0
        self._unwritten = _FRAME_BYTES + _GROUP_BYTES

    def add(self, entries: Sequence[Entry], room: Capacity) -> int:
        lines = pack_lines(contents(entries)).splitlines()
        sizes = [len(line) + _ENTRY_BYTES for line in lines]
        count = room.less(self._unwritten).fits(entries, sizes)
        for taken, (entry, size) in enumerate(zip(entries[:count], sizes, strict=False), 1):
            if size > limits.RECORD_SIZE and len(lines[taken - 1].decode()) > limits.RECORD_SIZE:
                raise unreadable(entry)
            self._waiting.append(entry)
            self._lot_size += size
            self._unwritten += size
            if self._lot_size >= _LOT_BYTES:
                self._end_lot()
                if len(self._lots) == _LOTS_IN_A_GROUP:
                    self._end_group()
                    return taken  # The room is another now.
        return count

    def finish(self) -> None:
        self._end_lot()
        self._end_group()
        self._writer.close()

    def close(self) -> None:
        self._outlet.file = None
        with suppress(pa.ArrowException, OSError):
            self._writer.close()

    def _end_lot(self) -> None:
        if self._waiting:
            self._lots.append(self._columns.of(self._waiting))
        self._waiting, self._lot_size = [], 0

    def _end_group(self) -> None:
        if self._lots:
            self._writer.write_table(pa.Table.from_batches(self._lots))
            self._unwritten = _FRAME_BYTES + _GROUP_BYTES * (self._groups + 2)
            self._groups += 1
        self._lots = []


_NUMBERS = {Kind.WHOLE: pa.int64(), Kind.DECIMAL: pa.float64(), Kind.PRIORITY: pa.float64()}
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


def stream_of(lots: Iterable[list[Entry]], setup: Setup) -> Any:
    columns = ArrowColumns(setup)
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
