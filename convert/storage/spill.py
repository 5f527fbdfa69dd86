"""Remembering more than fits in memory. The files have no name, so nothing can be left behind."""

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
    """The pieces as a seekable file."""
    with _Spill(folder) as spill:
        for piece in pieces:
            spill.write(piece)
        spill.file.seek(0)
        yield spill.file


class _Spill:
    """A temporary file that is only added to, and that exists once something is."""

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
        """Return where each line starts."""
        starts = accumulate(map(len, io.BytesIO(lines)), initial=self._size)
        self.write(lines)
        return starts

    def pieces(self) -> Iterator[tuple[int, bytes]]:
        """Whole lines, with where they start."""
        start = 0
        while start < self._size:
            self.file.seek(start)
            piece = self.file.read(_BLOCK_BYTES) + self.file.readline()
            yield start, piece
            start += len(piece)


class EntrySpill(SpillFile):
    def add(self, entries: list[Entry]) -> None:
        self.write(pack_lines(entries))

    def lots(self) -> Iterator[list[Entry]]:
        return (unpack_lines(piece) for _, piece in self.pieces())


class Sorter(_Spill):
    """Sorts any number of byte strings. Callers put the key in front."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__(folder)
        self._items: list[bytes] = []
        self._held = 0
        self._piles: list[tuple[int, int, int]] = []  # Start, end and largest block.

    def append(self, item: bytes) -> None:
        self._items.append(item)
        self._held += len(item) + _ITEM_OVERHEAD
        if self._held >= PILE_BYTES:
            self._spill()

    def extend(self, items: list[bytes]) -> None:
        self._items += items
        self._held += sum(map(len, items)) + _ITEM_OVERHEAD * len(items)
        if self._held >= PILE_BYTES:
            self._spill()

    def release(self) -> None:
        """Move what is in memory to disk, if it is enough to matter."""
        if self._piles or self._held > PILE_BYTES // 4:
            self._spill()

    def sorted_blocks(self) -> Iterator[list[bytes]]:
        """Can be asked for once."""
        self.release()
        if not self._piles:
            items, self._items = sorted(self._items), []
            yield from _in_blocks(items)
            return
        while True:
            loads = list(accumulate(largest for *_, largest in self._piles))
            count = max(2, bisect_right(loads, _MERGE_BYTES))
            piles, self._piles = self._piles[:count], self._piles[count:]
            merged = _merge(self._blocks(start, end) for start, end, _ in piles)
            if not self._piles:
                yield from merged
                return
            self._add_pile(merged)

    def __iter__(self) -> Iterator[bytes]:
        return chain.from_iterable(self.sorted_blocks())

    def _spill(self) -> None:
        self._items.sort()
        self._add_pile(_in_blocks(self._items))
        self._items, self._held = [], 0

    def _add_pile(self, blocks: Iterable[list[bytes]]) -> None:
        start, largest = self._size, 0
        for block in blocks:
            data = msgpack.encode(block)
            self.write(len(data).to_bytes(8) + data)
            largest = max(largest, len(data) + _ITEM_OVERHEAD * len(block))
        self._piles.append((start, self._size, largest))

    def _blocks(self, start: int, end: int) -> Iterator[list[bytes]]:
        while start < end:
            self.file.seek(start)
            length = int.from_bytes(self.file.read(8))
            start += 8 + length
            yield msgpack.decode(self.file.read(length))


def _in_blocks(items: list[bytes]) -> Iterator[list[bytes]]:
    """Measures a block at a time, so that its items are still in the cache when they are used."""
    start, count = 0, 1
    while block := items[start : start + count]:
        size = sum(map(len, block)) or 1
        count = max(1, len(block) * _BLOCK_BYTES // size)
        if size <= 2 * _BLOCK_BYTES or len(block) == 1:
            yield block
            start += len(block)


def _merge(piles: Iterable[Iterator[list[bytes]]]) -> Iterator[list[bytes]]:
    """Merge a block at a time, which leaves the comparing to `list.sort`."""
    heads = [(block, pile) for pile in piles if (block := next(pile, None))]
    while heads:
        safe = min(block[-1] for block, _ in heads)
        merged: list[bytes] = []
        for block, pile in heads:
            count = bisect_right(block, safe)
            merged += block[:count]
            del block[:count]
            # Topped up early, so that the next round takes much from every pile.
            if len(block) < count:
                block += next(pile, ())
        heads = [head for head in heads if head[0]]
        merged.sort()
        yield from _in_blocks(merged)
