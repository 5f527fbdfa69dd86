"""Uses several cores for one output: workers read the large local files, ahead of the run.

The main process opens every file as it always does. Where a worker has that file, it takes each
piece's entries and problems from the worker, and not from the format's reader. So no later step can
tell the difference. If a worker gives up or is killed, the main process reads the file itself, and
skips the pieces already received, which works because a local file is always cut into the same
pieces. A bad input then raises its error there, as on one core.
"""

import os
import time
from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice, starmap
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec.structs import replace

from convert import limits
from convert.context import Context
from convert.formats import catalogue
from convert.formats.detection import OpenDocument, open_document
from convert.formats.document import DocumentSummary
from convert.jobs.machine import allowed_workers, usable_cores
from convert.model.batch import Placed
from convert.model.entry import Entry
from convert.model.packing import pack_lines, unpack_lines
from convert.model.settings import ValueSettings
from convert.reading.settings import ReadSettings
from convert.reading.upcoming import UpcomingFile
from convert.storage.local import LocalFile
from convert.storage.sources import Content, StoredSource

if TYPE_CHECKING:
    from convert.jobs.workers import Worker

_WORTH_STARTING = 32 * limits.MIB  # Workers start once this much is waiting to be read.
_MOST_BY_DEFAULT = 4  # The main process could not keep up with more workers.
_FILES_EACH = 3  # A worker has its next files in advance, so that it need not wait for them.
_PIECES_AT_ONCE = 6  # Each message wakes the main process, which takes long in a virtual machine.
_MOST_AHEAD = 24 * limits.MIB  # This much of a worker's results may wait for their turn.
_LARGEST_FOR_MAIN = 32 * limits.MIB  # The workers would stand idle during a larger file.
_BUSY_FRACTION = 0.85  # A main process that works for less of the time can read a file itself.


class _Piece(NamedTuple):
    """What a reader has found in one piece of a file."""

    entries: bytes
    problems: Placed
    summary: DocumentSummary | None  # None if it is as before.
    position: int  # How many bytes of the file have been read.
    size: int | None  # The file's uncompressed size. Only the last piece has it.


class ReadAhead:
    """The workers of one run. `jobs` counts the main process too, and None means one a core."""

    def __init__(self, jobs: int | None, settings: ReadSettings, context: Context) -> None:
        self._starts_left = allowed_workers((jobs or min(usable_cores(), _MOST_BY_DEFAULT)) - 1)
        name = settings.format.name if settings.format else None  # A format cannot be pickled.
        settings = replace(settings, format=None)
        self._read = partial(_read, settings, name, context.values, context.temp_dir)
        self._upcoming: deque[UpcomingFile] = deque()  # In the order of reading.
        self._paths = Counter[str]()  # How often each path is among them.
        self._expected_size = 0
        self._workers: list[Worker] = []
        # Who reads `_upcoming[0]`, `_upcoming[1]` and so on. None stands for the main process.
        self._assigned: deque[Worker | None] = deque()
        self._is_next_for_main = True  # It would be idle while the first worker starts.

    def expect(self, files: Sequence[UpcomingFile]) -> None:
        """Take note of the files that come next. This ends any worker that holds a later file."""
        while files and self._assigned:
            self._dismiss(self._assigned.pop())
        self._upcoming.extendleft(reversed(files))
        self._paths.update(file.path for file in files)
        self._expected_size += sum(file.size for file in files)

    def pieces(self, opened: OpenDocument) -> Generator[Iterable[Entry]]:
        """Do what `opened.pieces()` would. A worker's entries go straight into the buffer."""
        document, received = opened.document, 0
        worker = self._worker_for(opened)
        for piece, entries in self._pieces_from(worker, opened) if worker else ():
            document.buffer.entries, document.buffer.problems = entries, piece.problems
            document.worker_summary = piece.summary or document.worker_summary
            document.content.advance_to(piece.position)
            if piece.size is not None:
                document.content.size = piece.size
                return
            received += 1
            yield ()
        document.worker_summary = None
        own = opened.pieces()
        deque(_drained(islice(own, received), opened), maxlen=0)
        yield from own

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def _pieces_from(
        self, worker: "Worker", opened: OpenDocument
    ) -> Iterator[tuple[_Piece, list[Entry]]]:
        """Yield the pieces that a worker sends with their entries, until it gives up or fails."""
        from convert.jobs.workers import WorkerLost

        start, own_start = time.monotonic(), time.thread_time()
        with suppress(WorkerLost, OSError, msgspec.DecodeError):
            if (fingerprint := worker.take()) is None:
                return
            if fingerprint == _fingerprint(opened):
                for piece in chain.from_iterable(iter(worker.take, None)):
                    worked, passed = time.thread_time() - own_start, time.monotonic() - start
                    self._is_next_for_main = worked < _BUSY_FRACTION * passed
                    yield piece, unpack_lines(piece.entries)
                return
        self._dismiss(worker)

    def _worker_for(self, opened: OpenDocument) -> "Worker | None":
        """Give out the next files, and return the worker that has this one, if any."""
        source = opened.document.content.source
        path = source.location.text if isinstance(source, StoredSource) else ""
        while self._paths[path] and self._upcoming[0].path != path:  # That file was skipped.
            self._dismiss(self._take_first())
        while len(self._assigned) < len(self._upcoming) and (worker := self._free_worker()):
            file, is_alone = self._upcoming[len(self._assigned)], len(self._upcoming) == 1
            if self._is_next_for_main and file.size <= _LARGEST_FOR_MAIN and not is_alone:
                self._is_next_for_main = False
                self._assigned.append(None)
            else:
                # The pieces of a lone file need not wait long, so they get little memory.
                worker.give(partial(self._read, file), 2 * limits.MIB if is_alone else _MOST_AHEAD)
                self._assigned.append(worker)
        return self._take_first() if self._paths[path] else None

    def _take_first(self) -> "Worker | None":
        self._paths[self._upcoming.popleft().path] -= 1
        return self._assigned.popleft() if self._assigned else None

    def _free_worker(self) -> "Worker | None":
        """Return the worker with the fewest files, or a new one, unless all have enough."""
        worker = min(self._workers, key=self._assigned.count, default=None)
        is_needed = not worker or worker in self._assigned
        if is_needed and self._starts_left > 0 and self._expected_size >= _WORTH_STARTING:
            from convert.jobs.workers import Worker

            self._starts_left -= 1
            if new := Worker.start():
                self._workers.append(worker := new)
        return worker if self._assigned.count(worker) < _FILES_EACH else None

    def _dismiss(self, worker: "Worker | None") -> None:
        """End a worker in the middle of a file. Another may take its place, unless it has died."""
        if worker:
            self._starts_left += not worker.is_lost
            self._workers.remove(worker)
            self._assigned = deque(None if each is worker else each for each in self._assigned)
            worker.close()


def _fingerprint(opened: OpenDocument) -> tuple[object, ...]:
    """Return all that a worker had to assume of a file, and that decides how it is read."""
    document = opened.document
    status = os.stat(str(document.content.source.location))
    version = status.st_ino, status.st_size, status.st_mtime_ns
    return opened.format.name, document.is_last_input, document.choices.required, version


def _drained(
    pieces: Iterable[Iterable[Entry]], opened: OpenDocument
) -> Iterator[tuple[list[Entry], Placed]]:
    """Yield the entries and the problems of each piece, and take them out of the document."""
    document = opened.document
    for piece in pieces:
        document.buffer.entries.extend(piece)
        if document.buffer.entries:
            document.content.excuse_expansion()
        yield document.buffer.take()


def _read(
    settings: ReadSettings,
    format_name: str | None,
    values: ValueSettings,
    temp_dir: Path | None,
    file: UpcomingFile,
) -> Generator[object]:
    """Yield a file's fingerprint and then lists of its pieces, or at some point None to give up."""
    with suppress(Exception), Content(StoredSource(LocalFile(file.path)), temp_dir) as content:
        named = catalogue.readable(format_name) if format_name and file.is_input else None
        opened = open_document(content, settings.for_document(values, file.is_last), named=named)
        document, summary = opened.document, None
        document.choices.required = list(settings.chosen_columns) if file.is_only_input else []
        # A plugin's entries need not survive packing.
        if not (opened.format.is_index or opened.format.plugin):
            yield _fingerprint(opened)

            def packed(entries: list[Entry], problems: Placed, size: int | None = None) -> _Piece:
                nonlocal summary
                before, summary = summary, document.summary()
                news = None if summary == before else summary
                return _Piece(pack_lines(entries), problems, news, content.position, size)

            pieces = starmap(packed, _drained(opened.pieces(), opened))
            while some := list(islice(pieces, _PIECES_AT_ONCE)):
                yield some
            yield [packed(*document.buffer.take(), content.size)]
            return
    yield None
