"""Defines `Stage`, a row in the table of stages, and a helper for stages that buffer entries."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import chain
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from convert.context import Context, RunSettings
from convert.model.batch import Batch, Batches, BatchInfo
from convert.model.entry import Entry
from convert.model.settings import ValueSettings
from convert.options import pick
from convert.report import Report, Reporter
from convert.stages.caller_entries import Entries, as_stream
from convert.stages.stream import EntryStream, Step


class InDiff(Enum):
    """Where `diff` applies a stage: to both inputs, to the old one, or to the differences."""

    BOTH = auto()
    OLD = auto()
    RESULT = auto()


class OutDirWork(NamedTuple):
    """What a stage has left to do once all the tasks of --out-dir have run."""

    # It gets the entries that reached the stage in the tasks, and whether every task succeeded.
    finish: Callable[[Iterator[list[Entry]], bool], None]
    needs_entries: bool  # If not, the tasks need not save them.


class LoneJob(Protocol):
    """What a stage does when its options are a whole job, with no input and no output."""

    def __call__(self, context: Context) -> None: ...

    def closing_line(self, report: Report) -> str: ...


class Stage(Struct, frozen=True):
    """A row of `STAGES`. Its functions are called only if one of its options is given."""

    # The heading of its options in the help. `convert.rewrite` runs all stages under "Rewrite".
    title: str
    options: type
    # It gets all the run's options, and may return None if they ask for nothing after all.
    parse: Callable[[Any, ValueSettings], Step | None]
    in_diff: InDiff | None = None
    # It wraps the step for `diff`, if the step must share state between the two inputs.
    for_two_sides: Callable[[Any], Step] | None = None
    # A --where that names one of these columns is tested after this stage. The step itself must put
    # them in the entries' `extra`, and in the batches' `info.added`.
    adds: tuple[str, ...] = ()
    # With --out-dir, this is called once before any task, with the options, the batch's context
    # and whether tasks run side by side. Each task then runs the step with `context.is_task` set.
    begin_out_dir: Callable[[Any, Context, bool], OutDirWork | None] | None = None
    # With --out-dir, the tasks do not get these of its options, since `begin_out_dir` acts on them.
    kept_from_tasks: type | None = None
    # With --out-dir, it also applies to the lines of an index. Other stages are for pages only.
    applies_to_indexes: bool = False
    # It returns the job that the options make when there is no input and no output, if any.
    lone_job: Callable[[Any], LoneJob | None] | None = None
    addon_topic: str = ""  # An add-on says here what its stage is for, as the help's heading.

    def is_asked(self, options: Any) -> bool:
        return bool(pick(options, self.options))

    def step(self, options: Any, values: ValueSettings) -> Step | None:
        """Return the step that the options ask for, if any."""
        return self.parse(options, values) if self.is_asked(options) else None


def applied(
    stages: Sequence[Stage], entries: Entries, report: Report | None, options: Any
) -> EntryStream:
    """Apply stages for an API function such as `sort`."""
    run_settings = RunSettings.parse(options, report)
    stream = as_stream(entries, run_settings)
    values = run_settings.inheriting(stream.run_settings).values
    for stage in stages:
        step = stage.step(options, values)
        stream = stream.through(step or (lambda batches, _: batches), run_settings)
    return stream


class CollectedEntries:
    """Takes in all the batches for a stage that, like sorting, can yield nothing before the end.

    Iterating settles each batch and yields its entries. `info` and `count` then cover them all.
    """

    def __init__(self, batches: Iterable[Batch]) -> None:
        self.info = BatchInfo()
        self.count = 0
        self._batches = batches

    def __iter__(self) -> Iterator[list[Entry]]:
        for batch in self._batches:
            batch.settle(None)
            self.info |= batch.info
            self.count += len(batch.entries)
            yield batch.entries

    def replay(self, groups: Iterable[list[Entry]], count: int, reporter: Reporter) -> Batches:
        """Yield `count` entries as batches again. Those past a --limit count as filtered."""
        info = self.info | BatchInfo()
        for entries in chain(groups, [[]]):  # The empty batch carries `info` if there is no entry.

            def settle(stop: int | None, left: int = count) -> None:
                reporter.count("filtered", 0 if stop is None else left - stop)

            yield Batch(entries, info, settle)
            count -= len(entries)
