"""Writes Parquet. Where rows are cut depends on the entries alone, so the bytes repeat."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from convert import limits
from convert.formats.encoder import Capacity, Encoder, Setup, Shard, unreadable
from convert.formats.parquet.arrow import Columns
from convert.model.entry import Entry, contents
from convert.model.packing import pack_lines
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
        self._columns = Columns(setup)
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
