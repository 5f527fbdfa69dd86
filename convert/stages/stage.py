"""Defines `Stage`, a row in the table of stages, and a helper for stages that buffer entries."""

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
    """Where `diff` applies a stage: to both inputs, to the old one, or to the differences."""

    BOTH = auto()
    OLD = auto()
    RESULT = auto()


class Stage(Struct, frozen=True):
    title: str  # The heading of its options in the help.
    options: type
    # It returns None if the options do not ask for the stage.
    parse: Callable[[Any, ValueSettings], Step | None]
    in_diff: InDiff | None = None
    # It wraps the step for `diff`, if the step must share state between the two inputs.
    for_two_sides: Callable[[Any], Step] | None = None
    # The columns that it gives the entries. A --where that names one is tested after this stage.
    adds: tuple[str, ...] = ()

    def apply(
        self, entries: Entries, report: Report | None, options: Any, *more: type
    ) -> EntryStream:
        """Apply the stage for an API function such as `sort`, which also accepts `more` options."""
        refuse_unknown(options, self.options, CommonOptions, *more)
        run_settings = RunSettings.parse(options, report)
        stream = as_stream(entries, run_settings)
        step = self.parse(options, run_settings.inheriting(stream.run_settings).values)
        return stream.through(step or (lambda batches, _: batches), run_settings)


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
