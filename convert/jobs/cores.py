"""Uses several cores for one output, as --jobs asks without --out-dir.

The run reads and writes as it always does. Meanwhile, workers convert the local files that come
next, each into a temporary file of finished records. When the turn of such a file comes, the run
copies those records to the output and adds the worker's counts to its own.

That is only done if nobody could tell the difference. A file that fails, is an index, or has a
problem that must be shown is left to the run, which reads it in the ordinary way. So failures,
messages and guards need no code here.
"""

import copyreg
import io
import os
import sys
import threading
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count, islice
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from convert import limits
from convert.account import Account
from convert.context import Context, RunSettings
from convert.formats import Capacity, Format, Setup, Shard, catalogue
from convert.model.batch import Batches, BatchInfo
from convert.model.entry import Entry
from convert.options import Input
from convert.reading.settings import ReadSettings
from convert.reading.visiting import Child, Closed, Found, Opened, Route, SeenSources, visit
from convert.report import EXAMPLES_PER_CODE, Report, Reporter
from convert.stages.selecting import is_stateless
from convert.stages.stream import Step
from convert.storage.compression import Compression, split_suffix
from convert.storage.local import LocalFile
from convert.storage.location import Location
from convert.storage.sources import Content, Source, StoredSource
from convert.storage.targets import DirectTarget
from convert.writing.fields import FieldChoice
from convert.writing.output import OpenOutput
from convert.writing.splitting import OpenShard

if TYPE_CHECKING:
    from concurrent.futures import Future

    from convert.jobs.pool import Pool

# Without --jobs, workers start once this many uncompressed bytes are waiting to be read.
_WORTH_STARTING = 48 * limits.MIB
_MOST_BY_DEFAULT = 8
_USUAL_COMPRESSION = 10  # A compressed file is taken to hold this many times its size.
_MOST_WASTED = 8  # Workers get no more files once the run has had to read this many in a row.
_LARGEST_PART = 256 * limits.MIB  # A file that needs more temporary space is left to the run.


def can_help(reading: ReadSettings, steps: Sequence[Step], report: Report) -> bool:
    """Return whether each file can be converted without knowing the files before it."""
    # The run must see for itself which input uses each --column and --sheet.
    has_choices = reading.chosen_columns or reading.sheet is not None
    return not (has_choices or report.on_problem) and all(map(is_stateless, steps))


class _Recipe(NamedTuple):
    """What a worker needs to know of the run. It is the same for every file."""

    run_settings: RunSettings
    reading: ReadSettings
    steps: Sequence[Step]
    format: Format
    fields: FieldChoice
    setup: Setup


class _Upcoming(Struct, frozen=True):
    """A local file that the run will come to."""

    path: str
    is_input: bool
    is_last: bool
    size: int  # An estimate of its uncompressed size.


class _Order(NamedTuple):
    """The task of a worker."""

    recipe: bytes  # A pickled `_Recipe`.
    file: _Upcoming
    info: BatchInfo  # What the run knew of its entries when it gave the order.
    part: Path  # The temporary file for the records.


class _Receipt(NamedTuple):
    """What converting one file adds to the run, besides its records."""

    written: int
    report: Report
    account: Account
    unheld: Counter[str]
    unheld_keys: set[str]


class _Turn(Struct):
    """A place in the queue of upcoming files. It has an order once a worker was given the file."""

    file: _Upcoming
    order: _Order | None = None
    future: "Future[_Receipt | None] | None" = None

    def close(self) -> None:
        """Remove the temporary file, as soon as the worker has finished with it."""
        if (order := self.order) and self.future:
            self.future.add_done_callback(lambda _: order.part.unlink(missing_ok=True))


class Workers:
    """The workers of one run, as the run sees them. `jobs` is None to choose their number.

    The reader calls `expect` and `deliver`, the writer calls `begin`, and `watch` is the last step.
    """

    def __init__(
        self,
        jobs: int | None,
        reading: ReadSettings,
        steps: Sequence[Step],
        run_settings: RunSettings,
        context: Context,
    ) -> None:
        self._jobs = jobs or min(_usable_cores(), _MOST_BY_DEFAULT)
        self._least_size = 0 if jobs else _WORTH_STARTING
        self._settings = replace(run_settings, report=Report()), reading, steps
        self._context = context
        self._queue: deque[_Turn] = deque()  # The upcoming files, in the order of reading.
        self._queued = Counter[tuple[str, bool]]()  # Their paths, and whether they are inputs.
        self._queued_size = 0
        self._info = BatchInfo()
        self._output: OpenOutput | None = None  # None while workers can be given no orders.
        self._wasted = 0  # How many of the latest orders were of no use.
        self._recipe = b""
        self._pool: tuple[Pool, Iterator[Path]] | None = None  # With unused names for parts.
        self._stack = ExitStack()

    def expect_inputs(self, inputs: Sequence[Input]) -> None:
        """Take note of the inputs that name local files."""
        for place, argument in enumerate(reversed(inputs)):
            if not isinstance(argument, str | os.PathLike):
                continue
            if (path := os.fspath(argument)) != "-" and "://" not in path:
                self._put_first(LocalFile(path), is_input=True, is_last=place == 0)

    def expect(self, children: list[Location], *, is_last: bool) -> None:
        """Take note of the files that an index lists, which will be read next."""
        for child in reversed(children):
            self._put_first(child, is_input=False, is_last=is_last)
        self._give_orders()

    def watch(self, batches: Batches, _: Context) -> Batches:
        """Pass on the batches that the run reads itself, and end the workers after the last."""
        with self._stack:
            for batch in batches:
                self._info = _joined(self._info, batch.info)
                yield batch
        self._queue.clear()  # A writer that looks at all entries first calls `begin` only now.

    def begin(self, output: OpenOutput) -> None:
        """Start giving orders, now that the output's fields are chosen, if it can take parts."""
        # A column that no table has is reported unless some entry has it, which only the run knows.
        if output.splitter.takes_parts and all(map(self._info.column, output.fields.columns)):
            self._output = output
            self._give_orders()

    def deliver(self, source: Source, *, is_input: bool) -> bool:
        """Write and report the source's entries and return True, or leave it to the reader."""
        turn = self._take_turn(source, is_input)
        if not turn:
            return False
        self._give_orders()
        output, order, future = self._output, turn.order, turn.future
        with closing(turn):
            if not (output and output.splitter.has_entries and order and future):
                return False
            receipt = None if future.exception() else future.result()
            if not receipt or order.info != self._info or self._has_news(receipt.report):
                self._wasted += 1
                return False
            self._wasted = 0
            output.splitter.add_part(_lines_in(order.part), receipt.written)
        output.fields.unheld.update(receipt.unheld)
        output.fields.unheld_keys.update(receipt.unheld_keys)
        self._context.reporter.absorb(receipt.report, receipt.account)
        return True

    def _has_news(self, found: Report) -> bool:
        """Return whether a worker found a problem that needs more than adding to a count."""
        ours = self._context.reporter.report
        return bool(
            any(ours.counts[code] < EXAMPLES_PER_CODE for code in found.counts)
            or found.ignored.keys() - ours.ignored.keys()
            or (ours.rejects and found.left_out)
        )

    def _put_first(self, location: Location, *, is_input: bool, is_last: bool) -> None:
        """Put a file at the front of the queue, if a worker could take it."""
        if not (isinstance(location, LocalFile) and location.can_be_read_twice()):
            return
        size = location.size() * (_USUAL_COMPRESSION if split_suffix(location.name)[1] else 1)
        if size <= _LARGEST_PART:
            self._queue.appendleft(_Turn(_Upcoming(location.text, is_input, is_last, size)))
            self._queued[location.text, is_input] += 1
            self._queued_size += size

    def _take_turn(self, source: Source, is_input: bool) -> _Turn | None:
        """Take a source out of the queue, along with any files before it, which were skipped."""
        if type(source) is not StoredSource:
            return None
        wanted = source.location.text, is_input
        while self._queued[wanted]:
            turn = self._queue.popleft()
            key = turn.file.path, turn.file.is_input
            self._queued[key] -= 1
            self._queued_size -= turn.file.size
            if key == wanted:
                return turn
            turn.close()
        return None

    def _give_orders(self) -> None:
        """Keep the workers busy with the next few files, and no more, to bound the disk space."""
        is_worthwhile = self._pool or self._queued_size >= self._least_size
        if not (self._output and self._jobs > 1 and is_worthwhile and self._wasted < _MOST_WASTED):
            return
        try:
            for turn in islice(self._queue, self._jobs + 1):
                if not (turn.order or self._is_at_risk(turn.file)):
                    pool, parts = self._pool = self._pool or self._start(self._output)
                    turn.order = _Order(self._recipe, turn.file, self._info, next(parts))
                    with _main_script_hidden():
                        turn.future = pool.submit(_carry_out, turn.order)
        except Exception:  # A worker was killed, or none can be started. The run does it all then.
            self._output = None

    def _is_at_risk(self, file: _Upcoming) -> bool:
        """Return whether the output may replace a file. The guards must then see its entries."""
        location = LocalFile(file.path)
        return self._context.publication.claims.may_replace(location.identity(), location)

    def _start(self, output: OpenOutput) -> "tuple[Pool, Iterator[Path]]":
        """Start the workers, and return them with an endless supply of temporary file names."""
        import pickle
        from tempfile import TemporaryDirectory

        from convert.jobs.pool import own_pool

        setup = replace(output.setup, reporter=Reporter(Report()))
        pickler = pickle.Pickler(recipe := io.BytesIO())
        # A format holds lambdas, which cannot be pickled, so it is sent by its name.
        pickler.dispatch_table = {
            **copyreg.dispatch_table,
            Format: lambda format: (_format_named, (format.name,)),
        }
        pickler.dump(_Recipe(*self._settings, output.format, output.fields, setup))
        self._recipe = recipe.getvalue()
        scratch = TemporaryDirectory(prefix="sitemap-convert-", dir=self._context.temp_dir)
        folder = self._stack.enter_context(scratch)
        # A forked worker could wait for ever on a lock that another thread held at that moment.
        pool = own_pool(self._jobs, folder, may_fork=threading.active_count() == 1)
        return self._stack.enter_context(pool), (Path(folder, str(number)) for number in count())


@contextmanager
def _main_script_hidden() -> Iterator[None]:
    """Keep a worker that is spawned in the block from importing the caller's script.

    Workers need nothing from it. A script that does not test `__name__` would start the same run
    again in each worker, and wait for ever for the lock on its output.
    """
    script = sys.modules["__main__"]
    try:
        sys.modules["__main__"] = ModuleType("__main__")
        yield
    finally:
        sys.modules["__main__"] = script


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _format_named(name: str) -> Format:
    return next(format for format in catalogue.registry() if format.name == name)


def _joined(info: BatchInfo, more: BatchInfo) -> BatchInfo:
    """Return what is known from both, except for `is_last`, which no record depends on."""
    return replace(info | more, is_last=True)


def _lines_in(part: Path) -> Iterator[bytes]:
    """Yield a file in pieces of whole lines, since a terminal's output is escaped by the piece."""
    with part.open("rb") as file:
        while piece := file.read(limits.MIB // 4):
            yield piece + file.readline()


class _LeftToTheRun(Exception):
    """A worker cannot stand in for the run on this file."""


def _carry_out(order: _Order) -> _Receipt | None:
    """Convert one file, in a worker. After any failure the run reads it, and fails in its turn."""
    import pickle

    recipe: _Recipe = pickle.loads(order.recipe)
    fields = recipe.fields
    fields.unheld.clear()  # The run may have counted some already.
    with suppress(Exception), recipe.run_settings.started() as context:
        reporter = context.reporter
        with order.part.open("wb") as file, ExitStack() as stack:
            setup = replace(recipe.setup, reporter=reporter)
            target = DirectTarget(order.part, file)
            shard = OpenShard(Shard(), target, recipe.format, Compression(), setup)
            # The run has written the header and the first record, so ours are thrown away.
            shard.add([Entry("https://example.com/")], Capacity())
            file.seek(0)
            file.truncate()
            reporter.report = Report()
            batches = stack.enter_context(closing(_batches_of(order.file, recipe.reading, context)))
            for step in recipe.steps:
                batches = step(batches, context)
            for batch in batches:
                if _joined(order.info, batch.info) != order.info or shard.size > _LARGEST_PART:
                    raise _LeftToTheRun
                for entries in fields.fitted(batch.entries, order.info, reporter):
                    while entries:
                        entries = entries[shard.add(entries, Capacity()) :]
                batch.settle(None)
        return _Receipt(
            shard.entries - 1, reporter.report, reporter.account, fields.unheld, fields.unheld_keys
        )
    return None


def _batches_of(file: _Upcoming, reading: ReadSettings, context: Context) -> Batches:
    """Yield the batches of a file that has entries, and leads to no other file."""
    source = StoredSource(LocalFile(file.path))
    listed = None if file.is_input else Child(file.path, file.path, None)
    route = Route(source, is_last=file.is_last, listed=listed)
    content = Content(source, context.temp_dir)
    with closing(visit(route, content, SeenSources(context.reporter), reading, context)) as events:
        for event in events:
            match event:
                case Opened(opened) if opened.format.is_index:
                    raise _LeftToTheRun
                case Found(_, batch):
                    yield batch
                case Closed(done) if done.document.summary().next_page or not done.summary.entries:
                    raise _LeftToTheRun
