"""The batches in which entries travel from a reader, through the stages, to the writer.

A reader runs ahead of the writer by a piece of input, whose size depends on chance. No result may
depend on that size. So problems wait in a `ReadBuffer`, a `Batcher` attaches them to batches, and
entries and minor problems are counted only when `Batch.settle` says how much of a batch was used.
An urgent problem is reported as soon as the entries before it have been delivered.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from operator import itemgetter
from typing import Any, TypeAlias

from msgspec import Struct

from convert.errors import OncePerInput, Problem, SkippedRecord
from convert.model import names
from convert.model.entry import FIELDS, Entry
from convert.report import Reporter

# A table's columns in their order, each with the field that it fills or None.
Columns: TypeAlias = Mapping[str, str | None]

BATCH_WEIGHT = 500


class BatchInfo(Struct, frozen=True):
    """What is known about the source of a batch, or about all sources once they are mixed."""

    tables: tuple[Columns, ...] = ()
    fields: frozenset[str] = frozenset()  # The fields that the source's format can hold.
    dropped: frozenset[str] = frozenset()  # The names that the user dropped.
    metadata: frozenset[str] = frozenset()  # The names of the source's metadata so far.
    lists_pages: bool = False
    lists_sitemaps: bool = False
    is_diff: bool = False
    may_be_damaged: bool = False  # If this is false, no entry has `is_damaged` set.
    is_rewritten: bool = False
    added: frozenset[str] = frozenset()  # The columns that a stage has added.
    # The names of the columns and fields that the run has set or used up, as the user spelled
    # them. Nobody needs to be told that the output lacks these.
    used: frozenset[str] = frozenset()
    is_last: bool = True  # No other input follows.
    keys: Columns = {}  # The keys of records that are no table's rows, even those without a value.
    has_unseen_columns: bool = False  # A table without rows may have any columns on other days.
    is_derived: bool = False  # No source gave its values as data, so nobody will miss them.

    def __or__(self, later: "BatchInfo") -> "BatchInfo":
        return BatchInfo(
            self.tables + tuple(table for table in later.tables if table not in self.tables),
            self.fields | later.fields,
            self.dropped | later.dropped,
            self.metadata | later.metadata,
            self.lists_pages or later.lists_pages,
            self.lists_sitemaps or later.lists_sitemaps,
            self.is_diff or later.is_diff,
            self.may_be_damaged or later.may_be_damaged,
            self.is_rewritten or later.is_rewritten,
            self.added | later.added,
            self.used | later.used,
            later.is_last,
            {**later.keys, **self.keys},
            self.has_unseen_columns or later.has_unseen_columns,
            {each.is_derived for each in (self, later) if each.fields} == {True},
        )

    def column(self, name: str) -> tuple[str, str | None] | None:
        """Return the column that a user means by `name`, and the field that it fills."""
        for table in (*self.tables, dict.fromkeys(sorted(self.added))):
            if (found := names.find(name, list(table))) is not None:
                return found, table[found]
        return None

    def field_for(self, name: str) -> str | None:
        """Return the entry field that a user means by `name`, or None if it is no whole field."""
        if name in (*FIELDS, "source"):
            return name
        column = self.column(name)
        field = column[1] if column else names.field_named(name) or self.keys.get(name)
        return None if names.part_of(field or "") else field

    def key_for(self, name: str) -> str:
        """Return the key of `extra` that a user means by `name`."""
        column = self.column(name)
        return column[0] if column else name


Settle: TypeAlias = Callable[[int | None], None]


class Batch(Struct, gc=False):
    """Some entries, with what is known about their source.

    A stage that replaces a batch passes `on_settle` a function that settles the original.
    """

    entries: list[Entry]  # The list may be empty.
    info: BatchInfo
    on_settle: Settle = lambda stop: None
    is_settled: bool = False

    def settle(self, stop: int | None) -> None:
        """Add the batch's counts and minor problems to the run's results.

        Whoever consumes the batch calls this once, before asking for the next: `settle(None)` if
        the run goes on, or `settle(n)` if it stops after n entries. With `--limit 10` and a batch
        of 500, `settle(10)` counts ten entries and only their repairs. An `EntryStream` fails if
        the call is forgotten.
        """
        if self.is_settled:
            raise RuntimeError("a batch was settled twice")
        self.is_settled = True
        self.on_settle(stop)


Batches: TypeAlias = Generator[Batch]


def weight(entry: Entry) -> int:
    return 1 + len(entry.images) + len(entry.videos) + len(entry.alternates)


def in_batches(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    """Group entries into lists of similar size, counting each image, video and link."""
    group: list[Entry] = []
    load = 0
    for entry in entries:
        group.append(entry)
        if (load := load + weight(entry)) >= BATCH_WEIGHT:
            yield group
            group, load = [], 0
    yield group


# Problems, each with the number of entries that came before it.
Placed = list[tuple[int, Problem]]


class ReadBuffer(Struct):
    """The entries and problems that a reader has found since the last `take`, in their order.

    If a reader finds entry A, repairs B's date and then finds B, `take` returns `([A, B], [(1,
    repair)])`. The 1 says that one entry came before the problem.
    """

    entries: list[Any] = []  # `EntryBuilder.entries` collects raw records here.
    problems: Placed = []
    _seen_messages: set[str] = set()

    def add(self, problem: Problem) -> None:
        if type(problem) is OncePerInput:
            if problem.message in self._seen_messages:
                return
            self._seen_messages.add(problem.message)
        self.problems.append((len(self.entries), problem))

    def take(self) -> tuple[list[Entry], Placed]:
        taken = self.entries, self.problems
        self.entries, self.problems = [], []
        return taken


class Batcher(Struct):
    """Cuts a reader's entries into batches, so that each problem is reported in its turn.

    A minor problem travels with its batch, and is reported when that is settled. An urgent one,
    such as an error that ends the run, cuts the batch. For `A, B, error, C`, the batcher yields
    `[A, B]`, reports the error, and only then yields `[C]`.
    """

    buffer: ReadBuffer
    reporter: Reporter
    info: Callable[[list[Entry]], BatchInfo]
    count: Callable[[list[Entry], int], None]  # It gets the settled entries and the number skipped.

    def batches(self, pieces: Iterable[Iterable[Entry]]) -> Batches:
        """Yield at least one batch, so that later stages learn even of an empty source."""
        remaining = iter(pieces)
        failure = None
        is_over = False
        while not (is_over or failure):
            try:
                piece = next(remaining, None)
                is_over = piece is None
                self.buffer.entries.extend(piece or ())
            except Exception as error:
                failure = error  # The entries before the failure are delivered first.
            yield from self._cut(*self.buffer.take())
        if failure:
            raise failure

    def _cut(self, entries: list[Entry], problems: Placed) -> Batches:
        start, minor = 0, Placed()
        are_all_minor = not self.reporter.is_any_urgent(map(itemgetter(1), problems))
        if are_all_minor and problems and problems[-1][0] < len(entries):
            problems, minor = [], problems
        for at, problem in problems:
            if at < len(entries) and not self.reporter.is_urgent(problem):
                minor.append((at - start, problem))
                continue
            if at > start or minor:
                yield self._batch(entries[start:at], minor)
                start, minor = at, []
            self.count([], 1 if isinstance(problem, SkippedRecord) else 0)
            self.reporter.tell(problem)
        yield self._batch(entries[start:] if start else entries, minor)

    def _batch(self, entries: list[Entry], minor: Placed) -> Batch:
        def settle(stop: int | None) -> None:
            self.count(entries if stop is None else entries[:stop], 0)
            self.reporter.tell_in_bulk([p for at, p in minor if stop is None or at < stop])

        return Batch(entries, self.info(entries), settle)
