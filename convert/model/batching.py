"""Cuts what a reader finds into batches, and tells each problem in its turn.

A reader runs ahead of the writer by a piece of input, whose size is chance. So its problems wait in
a backlog until the entries before them are through, and no result depends on that size.
"""

from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any

from convert.errors import OncePerInput, Problem, SkippedRecord
from convert.model.batch import Batch, Batches, BatchInfo
from convert.model.entry import Entry
from convert.report import Reporter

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
