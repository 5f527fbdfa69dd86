"""Uses several cores for one output: workers read the large local files, ahead of the run.

The run opens every file as it always does. Where a worker has that file, the run takes each piece's
entries and problems from the worker, and not from the format's reader. So no later step can tell
the difference. If a worker fails or is killed, the run reads the file itself, and skips the pieces
that it has had. It then meets any error in its turn, which is why no error needs code here.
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
from convert.reading.settings import ReadSettings, UpcomingFile
from convert.storage.local import LocalFile
from convert.storage.sources import Content, StoredSource

if TYPE_CHECKING:
    from convert.jobs.workers import Worker

_WORTH_STARTING = 16 * limits.MIB  # Workers start once this much is waiting to be read.
_MOST_BY_DEFAULT = 4  # The run could not keep up with more workers.
_FILES_EACH = 3  # A worker has its next files in advance, so that it need not wait for the run.
_PIECES_AT_ONCE = 6  # Each message wakes the run, which takes long in a virtual machine.
_MOST_AHEAD = 24 * limits.MIB  # This much of a worker's results may wait for the run.
_LARGEST_SHARE = 32 * limits.MIB  # The workers would stand idle while the run read a larger file.
_BUSY = 0.85  # The run has time to spare if it works for less than this share of the time.


class _Piece(NamedTuple):
    """What a reader has found in one piece of a file."""

    entries: bytes
    problems: Placed
    summary: DocumentSummary | None  # None if it is as before.
    advance: int  # How many bytes of the file it took.
    size: int | None  # The last piece has the file's uncompressed size.


class ReadAhead:
    """The workers of one run. `jobs` counts the run too, and None means one for each core."""

    def __init__(self, jobs: int | None, settings: ReadSettings, context: Context) -> None:
        # This is how many more workers may be started.
        self._room = allowed_workers((jobs or min(usable_cores(), _MOST_BY_DEFAULT)) - 1)
        name = settings.format.name if settings.format else None  # A format cannot be pickled.
        self._read = partial(_read, replace(settings, format=None), name, context.values)
        self._temp_dir = context.temp_dir
        self._upcoming: deque[UpcomingFile] = deque()  # In the order of reading.
        self._paths = Counter[str]()
        self._expected_size = 0
        self._workers: list[Worker] = []
        # Who reads each of the first upcoming files. None stands for the run itself.
        self._readers: deque[Worker | None] = deque()
        self._has_time_to_spare = True  # It has, while the workers start.

    def expect(self, files: Sequence[UpcomingFile]) -> None:
        """Take note of files that will be read before any that were expected earlier."""
        while files and self._readers:
            self._dismiss(self._readers.pop())
        self._upcoming.extendleft(reversed(files))
        self._paths.update(file.path for file in files)
        self._expected_size += sum(file.size for file in files)

    def pieces(self, opened: OpenDocument) -> Generator[Iterable[Entry]]:
        """Yield what `opened.pieces()` would, and leave the document as that would."""
        document, taken = opened.document, 0
        if worker := self._worker_for(opened):
            with suppress(msgspec.DecodeError):
                for piece in self._pieces_from(worker, opened):
                    document.buffer.entries = unpack_lines(piece.entries)
                    document.buffer.problems = piece.problems
                    document.read_elsewhere = piece.summary or document.read_elsewhere
                    document.content.advance(piece.advance)
                    if piece.size is not None:
                        document.content.size = piece.size
                        return
                    taken += 1
                    yield ()
            self._dismiss(worker)
        document.read_elsewhere = None
        own = opened.pieces()
        deque(_taken_out(islice(own, taken), opened), maxlen=0)
        yield from own

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def _pieces_from(self, worker: "Worker", opened: OpenDocument) -> Iterator[_Piece]:
        """Yield the pieces that a worker sends, if it sees the file as the run does."""
        from convert.jobs.workers import WorkerLost

        start, own_start = time.monotonic(), time.thread_time()
        with suppress(WorkerLost, OSError):
            if worker.take() == _view_of(opened):
                for piece in chain.from_iterable(iter(worker.take, None)):
                    worked, passed = time.thread_time() - own_start, time.monotonic() - start
                    self._has_time_to_spare = worked < _BUSY * passed
                    yield piece

    def _worker_for(self, opened: OpenDocument) -> "Worker | None":
        """Give out the next files, and return the worker that has this one, if any."""
        file = opened.document.content.source.location
        is_expected = file and self._paths[file.text]
        while file and is_expected and self._upcoming[0].path != file.text:  # It was skipped.
            self._dismiss(self._take_first())
        while len(self._readers) < len(self._upcoming) and (worker := self._free_worker()):
            upcoming = self._upcoming[len(self._readers)]
            # A run that has to wait for its workers reads a file itself, while they go on.
            is_alone = len(self._paths) == 1
            if self._has_time_to_spare and upcoming.size <= _LARGEST_SHARE and not is_alone:
                self._has_time_to_spare = False
                self._readers.append(None)
            else:
                # The pieces of a lone file need not wait long, so they get little memory.
                ahead = 2 * limits.MIB if is_alone else _MOST_AHEAD
                worker.give(partial(self._read, self._temp_dir, upcoming), ahead)
                self._readers.append(worker)
        return self._take_first() if is_expected else None

    def _take_first(self) -> "Worker | None":
        self._paths[self._upcoming.popleft().path] -= 1
        return self._readers.popleft() if self._readers else None

    def _free_worker(self) -> "Worker | None":
        """Return the worker with the fewest files, or a new one, unless all have enough."""
        worker = min(self._workers, key=self._readers.count, default=None)
        is_needed = not worker or worker in self._readers
        if is_needed and self._room > 0 and self._expected_size >= _WORTH_STARTING:
            from convert.jobs.workers import Worker

            self._room -= 1
            if new := Worker.start():
                self._workers.append(worker := new)
        return worker if self._readers.count(worker) < _FILES_EACH else None

    def _dismiss(self, worker: "Worker | None") -> None:
        """End a worker in the middle of a file. Another may take its place, unless it has died."""
        if worker:
            self._room += not worker.is_lost
            self._workers.remove(worker)
            self._readers = deque(None if each is worker else each for each in self._readers)
            worker.close()


def _view_of(opened: OpenDocument) -> tuple[object, ...]:
    """Return all that a worker had to assume of a file, and that decides how it is read."""
    document = opened.document
    status = os.stat(str(document.content.source.location))
    version = status.st_ino, status.st_size, status.st_mtime_ns
    return opened.format.name, document.is_last_input, document.choices.required, version


def _taken_out(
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
    """Yield the worker's view of a file and its pieces, or at some point None to give up."""
    advances: list[int] = []
    content = Content(StoredSource(LocalFile(file.path)), temp_dir, advances.append)
    with suppress(Exception), content:
        named = catalogue.readable(format_name) if format_name and file.is_input else None
        opened = open_document(content, settings.for_document(values, file.is_last), named=named)
        document, summary = opened.document, None
        document.choices.required = list(settings.chosen_columns) if file.is_only_input else []
        # A plugin's entries need not survive packing.
        if not (opened.format.is_index or opened.format.plugin):
            yield _view_of(opened)

            def packed(entries: list[Entry], problems: Placed, size: int | None = None) -> _Piece:
                nonlocal summary
                before, summary, advance = summary, document.summary(), sum(advances)
                advances.clear()
                news = None if summary == before else summary
                return _Piece(pack_lines(entries), problems, news, advance, size)

            pieces = starmap(packed, _taken_out(opened.pieces(), opened))
            while some := list(islice(pieces, _PIECES_AT_ONCE)):
                yield some
            yield [packed(*document.buffer.take(), content.size)]
            return
    yield None
