"""What a stage provides, and what stages share."""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from itertools import chain
from typing import Any

from msgspec import Struct

from convert.context import CommonOptions, RunSettings
from convert.model.batch import Batch, Batches, BatchInfo
from convert.model.entry import Entry
from convert.model.settings import ValueSettings
from convert.options import refuse_unknown
from convert.report import Report, Reporter
from convert.stages.caller_entries import Entries, as_stream
from convert.stages.stream import EntryStream, Step


class InDiff(Enum):
    """What `diff` applies a stage to."""

    BOTH = auto()
    OLD = auto()
    RESULT = auto()


class Stage(Struct, frozen=True):
    title: str  # Of its options in the help.
    options: type
    # Gives None if the options do not ask for the stage.
    parse: Callable[[Any, ValueSettings], Step | None]
    in_diff: InDiff | None = None
    # For one whose two sides must know of each other: given its step, the step for either side.
    for_two_sides: Callable[[Any], Step] | None = None
    # The columns that it gives the entries. A --where that names one is tested after this stage.
    adds: tuple[str, ...] = ()

    def apply(
        self, entries: Entries, report: Report | None, options: Any, *more: type
    ) -> EntryStream:
        """The stage as a function of the API. It may need `more` of the run's options."""
        refuse_unknown(options, self.options, CommonOptions, *more)
        run_settings = RunSettings.parse(options, report)
        stream = as_stream(entries, run_settings)
        step = self.parse(options, run_settings.inheriting(stream.run_settings).values)
        return stream.through(step or (lambda batches, _: batches), run_settings)


class CollectedEntries:
    """For a stage that sees all before it gives any: the entries, and then what they add up to."""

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

    def replay(self, lots: Iterable[list[Entry]], count: int, reporter: Reporter) -> Batches:
        """All `count` entries were read, so those past a limit count as filtered."""
        info = self.info | BatchInfo()
        for entries in chain(lots, [[]]):

            def settle(stop: int | None, left: int = count) -> None:
                reporter.count("filtered", 0 if stop is None else left - stop)

            yield Batch(entries, info, settle)
            count -= len(entries)
