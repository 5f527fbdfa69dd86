"""Temporary files for data that does not fit in memory, and a sorter built on them.

The files have no names, so even a killed run leaves nothing behind.
"""

import io
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import accumulate, chain
from pathlib import Path
from typing import IO, Self

from msgspec import msgpack

from convert.limits import MIB
from convert.model.entry import Entry
from convert.model.packing import pack_lines, unpack_lines
from convert.storage.targets import writing_to

TEMP_DIR_NAME = "the temporary folder (see --temp-dir)"
PILE_BYTES = 4 * MIB
_BLOCK_BYTES = 64 * 1024
_MERGE_BYTES = 3 * MIB
_ITEM_OVERHEAD = 48


def temporary_file(folder: Path | None) -> IO[bytes]:
    import tempfile

    with writing_to(folder or tempfile.gettempdir()):
        return tempfile.TemporaryFile(dir=folder)


@contextmanager
def spooled(pieces: Iterable[bytes], folder: Path | None) -> Iterator[IO[bytes]]:
    """Copy the pieces to a seekable temporary file."""
    with _Spill(folder) as spill:
        for piece in pieces:
            spill.write(piece)
        spill.file.seek(0)
        yield spill.file


class _Spill:
    """An append-only temporary file, which is created on first use."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._size = 0

    @cached_property
    def file(self) -> IO[bytes]:
        return temporary_file(self._folder)

    def write(self, data: bytes) -> None:
        with writing_to(self._folder or TEMP_DIR_NAME):
            self.file.seek(self._size)
            self.file.write(data)
            self.file.flush()
        self._size += len(data)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "file" in vars(self):
            with suppress(OSError):  # The write that failed before is already on its way up.
                self.file.close()


class SpillFile(_Spill):
    """Lines on disk, read back in order."""

    def append(self, lines: bytes) -> Iterator[int]:
        """Write the lines, and return the offset at which each starts."""
        starts = accumulate(map(len, io.BytesIO(lines)), initial=self._size)
        self.write(lines)
        return starts

    def pieces(self) -> Iterator[tuple[int, bytes]]:
        """Yield blocks of whole lines, each after its offset."""
        start = 0
        while start < self._size:
            self.file.seek(start)
            piece = self.file.read(_BLOCK_BYTES) + self.file.readline()
            yield start, piece
            start += len(piece)


class EntrySpill(SpillFile):
    def add(self, entries: list[Entry]) -> None:
        self.write(pack_lines(entries))

    def batches(self) -> Iterator[list[Entry]]:
        return (unpack_lines(piece) for _, piece in self.pieces())


class Sorter(_Spill):
    """An external merge sort of byte strings. Callers put the sort key at the front of each."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__(folder)
        self._items: list[bytes] = []
        self._bytes_in_memory = 0
        self._runs: list[tuple[int, int, int]] = []  # Each run's start, end and largest block.

    def append(self, item: bytes) -> None:
        self._items.append(item)
        self._bytes_in_memory += len(item) + _ITEM_OVERHEAD
        if self._bytes_in_memory >= PILE_BYTES:
            self._spill()

    def extend(self, items: list[bytes]) -> None:
        self._items += items
        self._bytes_in_memory += sum(map(len, items)) + _ITEM_OVERHEAD * len(items)
        if self._bytes_in_memory >= PILE_BYTES:
            self._spill()

    def release(self) -> None:
        """Move what is in memory to disk, if it is enough to matter."""
        if self._runs or self._bytes_in_memory > PILE_BYTES // 4:
            self._spill()

    def sorted_blocks(self) -> Iterator[list[bytes]]:
        """Yield all items in order, in blocks. This can be called only once."""
        self.release()
        if not self._runs:
            items, self._items = sorted(self._items), []
            yield from _in_blocks(items)
            return
        while True:
            loads = list(accumulate(largest for *_, largest in self._runs))
            count = max(2, bisect_right(loads, _MERGE_BYTES))
            runs, self._runs = self._runs[:count], self._runs[count:]
            merged = _merge(self._blocks(start, end) for start, end, _ in runs)
            if not self._runs:
                yield from merged
                return
            self._add_run(merged)

    def __iter__(self) -> Iterator[bytes]:
        return chain.from_iterable(self.sorted_blocks())

    def _spill(self) -> None:
        self._items.sort()
        self._add_run(_in_blocks(self._items))
        self._items, self._bytes_in_memory = [], 0

    def _add_run(self, blocks: Iterable[list[bytes]]) -> None:
        start, largest = self._size, 0
        for block in blocks:
            data = msgpack.encode(block)
            self.write(len(data).to_bytes(8) + data)
            largest = max(largest, len(data) + _ITEM_OVERHEAD * len(block))
        self._runs.append((start, self._size, largest))

    def _blocks(self, start: int, end: int) -> Iterator[list[bytes]]:
        while start < end:
            self.file.seek(start)
            length = int.from_bytes(self.file.read(8))
            start += 8 + length
            yield msgpack.decode(self.file.read(length))


def _in_blocks(items: list[bytes]) -> Iterator[list[bytes]]:
    """Yield blocks of similar size. Each is measured just before its use, while it is cached."""
    start, count = 0, 1
    while block := items[start : start + count]:
        size = sum(map(len, block)) or 1
        count = max(1, len(block) * _BLOCK_BYTES // size)
        if size <= 2 * _BLOCK_BYTES or len(block) == 1:
            yield block
            start += len(block)


def _merge(runs: Iterable[Iterator[list[bytes]]]) -> Iterator[list[bytes]]:
    """Merge a block at a time, which leaves the comparing to `list.sort`."""
    heads = [(block, run) for run in runs if (block := next(run, None))]
    while heads:
        safe = min(block[-1] for block, _ in heads)
        merged: list[bytes] = []
        for block, run in heads:
            count = bisect_right(block, safe)
            merged += block[:count]
            del block[:count]
            # Refill early, so that the next round takes many items from every run.
            if len(block) < count:
                block += next(run, ())
        heads = [head for head in heads if head[0]]
        merged.sort()
        yield from _in_blocks(merged)
