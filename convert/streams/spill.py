"""Remembering more than fits in memory. The files have no name, so nothing can be left behind."""

import marshal
import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain
from typing import IO, Self

from convert.errors import UsageError
from convert.limits import MIB
from convert.options import FilePath
from convert.streams.publishing import writing_to

RUN_BYTES = 16 * MIB
_BLOCK_BYTES = 64 * 1024
_MERGE_BYTES = 8 * MIB
_ITEM_OVERHEAD = 48


def check_temp_dir(folder: FilePath | None) -> None:
    if folder is not None and not os.path.isdir(folder):
        raise UsageError(f"--temp-dir {folder} is not a folder")


def temporary_file(folder: FilePath | None) -> IO[bytes]:
    import tempfile

    with writing_to(folder or tempfile.gettempdir()):
        return tempfile.TemporaryFile(dir=folder)


class Spool:
    """Blocks of items on disk, read back by where they start and end."""

    def __init__(self, folder: FilePath | None) -> None:
        check_temp_dir(folder)
        self._folder = folder
        self._file: IO[bytes] | None = None
        self.size = 0

    def add(self, block: list[bytes]) -> None:
        self._file = self._file or temporary_file(self._folder)
        data = marshal.dumps(block, 2)
        with writing_to(self._folder or "the temporary folder (see --temp-dir)"):
            self._file.seek(self.size)
            self._file.write(len(data).to_bytes(8))
            self._file.write(data)
            self._file.flush()
        self.size += 8 + len(data)

    def blocks(self, start: int, end: int) -> Iterator[list[bytes]]:
        while self._file and start < end:
            self._file.seek(start)
            length = int.from_bytes(self._file.read(8))
            start += 8 + length
            yield marshal.loads(self._file.read(length))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            try:
                self._file.close()
            except OSError:  # The failed write that filled its buffer is already on its way up.
                return


class Sorter(Spool):
    """Sorts any number of byte strings. Callers put the key in front."""

    def __init__(self, folder: FilePath | None) -> None:
        super().__init__(folder)
        self._items: list[bytes] = []
        self._held = 0
        self._runs: list[tuple[int, int, int]] = []  # Start, end and largest block.

    def extend(self, items: list[bytes]) -> None:
        self._items += items
        self._held += sum(map(len, items)) + _ITEM_OVERHEAD * len(items)
        if self._held >= RUN_BYTES:
            self._spill()

    def release(self) -> None:
        """Move what is in memory to disk, if it is enough to matter."""
        if self._runs or self._held > RUN_BYTES // 4:
            self._spill()

    def sorted_blocks(self) -> Iterator[list[bytes]]:
        self.release()
        if not self._runs:
            yield from _in_blocks(sorted(self._items))
            return
        while True:
            loads = list(accumulate(largest for *_, largest in self._runs))
            count = max(2, bisect_right(loads, _MERGE_BYTES))
            runs, self._runs = self._runs[:count], self._runs[count:]
            merged = _merge(self.blocks(start, end) for start, end, _ in runs)
            if not self._runs:
                yield from merged
                return
            self._add_run(merged)

    def __iter__(self) -> Iterator[bytes]:
        return chain.from_iterable(self.sorted_blocks())

    def _spill(self) -> None:
        self._items.sort()
        self._add_run(_in_blocks(self._items))
        self._items, self._held = [], 0

    def _add_run(self, blocks: Iterable[list[bytes]]) -> None:
        start, largest = self.size, 0
        for block in blocks:
            before = self.size
            self.add(block)
            largest = max(largest, self.size - before + _ITEM_OVERHEAD * len(block))
        self._runs.append((start, self.size, largest))


def _in_blocks(items: list[bytes]) -> Iterator[list[bytes]]:
    ends = list(accumulate(map(len, items)))
    start = 0
    while start < len(items):
        end = bisect_right(ends, ends[start] + _BLOCK_BYTES, start)
        yield items[start:end]
        start = end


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
            if not block:
                block += next(run, ())
        heads = [head for head in heads if head[0]]
        merged.sort()
        yield from _in_blocks(merged)
