"""Entries travel in batches, which carry all that is known of where they came from."""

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
    """About the source of a batch; after sorting and the like, about all sources."""

    tables: tuple[Columns, ...] = ()
    fields: frozenset[str] = frozenset()  # What its format can hold.
    dropped: frozenset[str] = frozenset()  # The names that the user dropped.
    metadata: frozenset[str] = frozenset()  # The names of what it has shown beside its entries.
    lists_pages: bool = False
    lists_sitemaps: bool = False
    is_diff: bool = False
    may_be_damaged: bool = False  # If not, no entry is.
    is_rewritten: bool = False
    added: frozenset[str] = frozenset()  # The columns that a stage has added.
    # The names of the columns and fields that the run has set or used up, as the user spelled
    # them. Nobody needs to be told that the output lacks these.
    used: frozenset[str] = frozenset()
    is_last: bool = True  # No other input follows.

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
        )

    def column(self, name: str) -> tuple[str, str | None] | None:
        """The column that a user means by `name`, and the field that it fills."""
        for table in (*self.tables, dict.fromkeys(sorted(self.added))):
            if (found := names.find(name, list(table))) is not None:
                return found, table[found]
        return None

    def field_for(self, name: str) -> str | None:
        """The entry field that a user means by `name`; None for a key of `extra`."""
        if name in (*FIELDS, "source"):
            return name
        column = self.column(name)
        field = column[1] if column else names.field_named(name)
        return None if names.part_of(field or "") else field

    def key_for(self, name: str) -> str:
        """The key of `extra` that a user means by `name`."""
        column = self.column(name)
        return column[0] if column else name


# Puts a batch on the books: its counts, its lesser problems and its redirects. The last to take the
# batch calls it, with None, or with the number of its entries after which the run stops. What lies
# past them then never counts, wherever the batch happened to end.
Settle: TypeAlias = Callable[[int | None], None]


class Batch(Struct, gc=False):
    entries: list[Entry]  # There may be none.
    info: BatchInfo
    settle: Settle = lambda stop: None


Batches: TypeAlias = Generator[Batch]


def weight(entry: Entry) -> int:
    return 1 + len(entry.images) + len(entry.videos) + len(entry.alternates)


def in_batches(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    """Of about one weight, however many parts their entries have."""
    lot: list[Entry] = []
    load = 0
    for entry in entries:
        lot.append(entry)
        if (load := load + weight(entry)) >= BATCH_WEIGHT:
            yield lot
            lot, load = [], 0
    yield lot


# Each with the number of entries that came before it.
Placed = list[tuple[int, Problem]]


class ReadBuffer:
    """What a reader has found in the present piece."""

    def __init__(self) -> None:
        self.entries: list[Any] = []  # Or the records for them.
        self.problems: Placed = []
        self._told_once: set[str] = set()

    def add(self, problem: Problem) -> None:
        if type(problem) is OncePerInput:
            if problem.message in self._told_once:
                return
            self._told_once.add(problem.message)
        self.problems.append((len(self.entries), problem))

    def take(self) -> tuple[list[Entry], Placed]:
        taken = self.entries, self.problems
        self.entries, self.problems = [], []
        return taken


class Batcher:
    """`count` is given the entries that are settled, and how many records gave none."""

    def __init__(
        self,
        buffer: ReadBuffer,
        reporter: Reporter,
        info: Callable[[list[Entry]], BatchInfo],
        count: Callable[[list[Entry], int], None],
    ) -> None:
        self._backlog = buffer
        self._reporter = reporter
        self._facts = info
        self._count = count

    def batches(self, pieces: Iterable[Iterable[Entry]]) -> Batches:
        """At least one, so that even a source without entries is known downstream."""
        remaining, failure, is_over = iter(pieces), None, False
        while not (is_over or failure):
            try:
                is_over = (piece := next(remaining, None)) is None
                self._backlog.entries.extend(piece or ())
            except Exception as error:
                failure = error  # What was whole comes first.
            yield from self._cut(*self._backlog.take())
        if failure:
            raise failure

    def _cut(self, entries: list[Entry], problems: Placed) -> Batches:
        start, lesser = 0, Placed()
        is_calm = not self._reporter.is_any_urgent(map(itemgetter(1), problems))
        if is_calm and problems and problems[-1][0] < len(entries):
            problems, lesser = [], problems
        for at, problem in problems:
            if at < len(entries) and not self._reporter.is_urgent(problem):
                lesser.append((at - start, problem))
                continue
            if at > start or lesser:
                yield self._batch(entries[start:at], lesser)
                start, lesser = at, []
            self._count([], isinstance(problem, SkippedRecord))
            self._reporter.tell(problem)
        yield self._batch(entries[start:] if start else entries, lesser)

    def _batch(self, entries: list[Entry], lesser: Placed) -> Batch:
        def settle(stop: int | None) -> None:
            self._count(entries if stop is None else entries[:stop], 0)
            self._reporter.tell_in_bulk([p for at, p in lesser if stop is None or at < stop])

        return Batch(entries, self._facts(entries), settle)


in_lots = in_batches  # TEMP-RENAMED
