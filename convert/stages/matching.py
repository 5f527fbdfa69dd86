"""Matches a table's rows with a stream's entries by URL, for --join, --apply and --exclude-from.

It runs in constant memory. The table's rows and the entries' URLs are each sorted on disk, and then
walked together. Each match becomes an update, which is applied as the entries are read back.
`jobs/join.py` opens the tables, since a stage cannot read an input.

A sorter's items are bytes. A *place* is a number of fixed width, and a *key* is made by `_keys`:

    rows     key, place in the table, packed row
    places   key, place in the stream
    updates  place in the stream, packed row or `REMOVAL`
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain, count, groupby
from typing import TypeAlias

from msgspec.structs import replace

from convert.context import Context
from convert.errors import InputError, Problem, quoted
from convert.model.batch import Batches, BatchInfo
from convert.model.entry import Entry
from convert.model.packing import PLACE_BYTES, key_of, keyed, pack, payload, unpack
from convert.report import Report, Reporter
from convert.stages.stage import CollectedEntries
from convert.stages.stripping import Parameters
from convert.storage.spill import EntrySpill, Sorter
from convert.values import urls
from convert.values.same_page import loose_keys

# A function that reads one table. A file can be read again by calling it again.
Table: TypeAlias = Callable[[Context], Batches]
# Google Analytics has such rows for the visits that belong to no page.
_NO_PAGE = ("(not set)", "(other)")
REMOVAL = b""  # The update that takes an entry out.


def match_each_table(
    make: "Callable[[Context], Matching]", tables: list[Table], batches: Batches, context: Context
) -> Batches:
    """Pass the batches through a `Matching` for each table in turn, so that the last table wins."""
    with ExitStack() as stack:
        for table in tables:
            batches = stack.enter_context(closing(make(context).batches(table, batches)))
        yield from batches


def report_problems_of(tables: list[Table], context: Context, kind: "type[Matching]") -> None:
    """Read the tables before the tasks of --out-dir do, to protect them and report just once."""
    for table in tables:
        for batch in table(_for_rows(context, False, kind.needs_every_row)):
            batch.settle(None)


class Matching:
    """Matches one table with one stream. A subclass says what the rows do to the entries.

    Its methods are called in this order: `prepared` for each batch of rows, `merge_rows` or
    `unmatched` for each URL in the table, `finish` once, and `update` for each entry with a row.
    """

    option: str  # Messages name it.
    needs_every_row = False  # A row that cannot be read then fails the run.

    def __init__(
        self,
        context: Context,
        stripped: Parameters | None = None,
        *,
        are_problems_known: bool = False,
    ) -> None:
        self.context = context
        # URLs match without these parameters, since they will be published without them.
        self._parameters = stripped
        # The tasks of --out-dir say nothing about the table, since each would say the same.
        self.reporter = Reporter(Report()) if context.is_task else context.reporter
        self.rows = self.unused_rows = self.removed = self.added = 0
        self.example: str | None = None  # The URL of some entry.
        self._is_silent = are_problems_known or context.is_task
        self._unused, self._additions = Sorter(context.temp_dir), Sorter(context.temp_dir)

    def prepared(self, rows: list[Entry], info: BatchInfo) -> list[Entry]:
        """Return those of the table's rows that count, as they should be stored."""
        return rows

    def merge_rows(self, rows: Iterator[bytes]) -> bytes:
        """Return one packed row that stands for all the packed rows of a URL, or `REMOVAL`."""
        raise NotImplementedError

    def unmatched(self, rows: Iterator[tuple[bytes, bytes]], near: bytes) -> None:
        """Take the rows of a URL that no entry has, each after its place.

        `near` is empty, or an entry's URL that differs only in a detail such as the last slash.
        """
        for place, row in rows:
            self._unused.append(place + near + b"\0" + row)
            self.unused_rows += 1

    def add(self, place: bytes, row: bytes) -> None:
        """Put a row after the last entry. Such rows keep the order of their places."""
        self._additions.append(place + row)
        self.added += 1

    def reject(self, problem: Problem, row: Entry) -> None:
        """Save a row that had no effect in --rejects."""
        self.reporter.reject(problem, row.to_dict() | {"loc": urls.without_credentials(row.loc)})

    def update(self, entry: Entry, row: Entry) -> None:
        raise NotImplementedError

    def finish(self, info: BatchInfo, table: BatchInfo) -> BatchInfo:
        """Report on the matches, and return what is known about the entries after their updates."""
        raise NotImplementedError

    def batches(self, table: Table, batches: Batches) -> Batches:
        folder = self.context.temp_dir
        with EntrySpill(folder) as spill, self._unused, self._additions, ExitStack() as stack:
            rows, places, updates = (stack.enter_context(Sorter(folder)) for _ in range(3))
            table_info = self._read(table, rows)
            collected, numbers = CollectedEntries(batches), count()
            for entries in collected:
                places.extend(keyed(self._keys(entries), numbers))
                spill.add(entries)
                self.example = self.example or next((entry.loc for entry in entries), None)
            self._match(rows, places, updates)
            self._report_unused()
            collected.info = self.finish(collected.info, table_info)
            added = (
                [unpack(item[PLACE_BYTES:]) for item in block]
                for block in self._additions.sorted_blocks()
            )
            groups = chain(self._updated(spill.batches(), updates), added)
            total = collected.count - self.removed + self.added
            yield from collected.replay(groups, total, self.context.reporter)

    def _read(self, table: Table, rows: Sorter) -> BatchInfo:
        """Add the table's rows to the sorter, each behind its URL and its place."""
        info, numbers = BatchInfo(), count()
        context = _for_rows(self.context, self._is_silent, self.needs_every_row)
        with self.context.reporter.not_about_the_inputs(), closing(table(context)) as batches:
            for batch in batches:
                batch.settle(None)
                info, entries = info | batch.info, self.prepared(batch.entries, batch.info)
                rows.extend(keyed(self._keys(entries), numbers, map(pack, entries)))
                self.rows += len(entries)
        rows.release()
        return info

    def _keys(self, entries: list[Entry]) -> Iterator[bytes]:
        """Yield each URL behind its loose spelling, so that /about sorts next to /about/."""
        locs = [entry.loc for entry in entries]
        exact = urls.identities([*map(self._parameters.apply, locs)] if self._parameters else locs)
        return (
            f"{loose} {url}".encode() for loose, url in zip(loose_keys(exact), exact, strict=True)
        )

    def _match(self, rows: Sorter, places: Sorter, updates: Sorter) -> None:
        """Add an update for each entry that has rows. It is the entry's place, and then a row."""
        waiting = iter(places)
        previous, place = b"", next(waiting, None)
        for key, group in groupby(rows, key_of):
            while place and key_of(place) < key:
                previous, place = place, next(waiting, None)
            if not place or key_of(place) != key:
                loose = key.partition(b" ")[0] + b" "
                alike = (
                    key_of(each) for each in (previous, place or b"") if each.startswith(loose)
                )
                placed = ((item[len(key) + 1 :][:PLACE_BYTES], payload(item)) for item in group)
                self.unmatched(placed, next(alike, b"").removeprefix(loose))
                continue
            update = self.merge_rows(map(payload, group))
            while place and key_of(place) == key:
                updates.append(place[-PLACE_BYTES:] + update)
                self.removed += update == REMOVAL
                previous, place = place, next(waiting, None)

    def _report_unused(self) -> None:
        """Report the rows that matched no entry, in the table's order. They go to --rejects too."""

        def notes() -> Iterator[Problem]:
            for item in self._unused:
                near, _, packed = item[PLACE_BYTES:].partition(b"\0")
                row = unpack(packed)
                message = f"{self.option} found no entry for {quoted(row.loc, 200)}"
                hint = f", but nearly {quoted(near.decode(), 200)}" if near else ""
                note = row.problem("unused-row", message + hint)
                self.reject(note, row)
                yield note

        remaining = notes()
        self.reporter.tell_many(self.unused_rows, remaining)
        if self.reporter.report.rejects:
            deque(remaining, 0)  # This saves the rows that were only counted.

    def _updated(self, groups: Iterable[list[Entry]], updates: Sorter) -> Iterator[list[Entry]]:
        """Yield each group of entries, after applying the updates for its places."""
        waiting = iter(updates)
        update = next(waiting, None)
        start = 0
        for entries in groups:
            removed = set()
            while update and (at := int.from_bytes(update[:PLACE_BYTES]) - start) < len(entries):
                if (row := update[PLACE_BYTES:]) == REMOVAL:
                    removed.add(at)
                else:
                    self.update(entries[at], unpack(row))
                update = next(waiting, None)
            start += len(entries)
            yield [entry for at, entry in enumerate(entries) if at not in removed]


def _for_rows(context: Context, is_silent: bool, needs_every_row: bool) -> Context:
    """Return a context for reading a table, whose rows must not count as entries of the run.

    It has a report of its own, which passes on only the problems and the rejects.
    """
    run = context.reporter

    def tell(problem: Problem) -> None:
        if problem.code in ("bad-url", "relative-url") and problem.subject in _NO_PAGE:
            problem = replace(problem, code="unused-row", message="this row stands for no page")
        if needs_every_row and problem.code == "broken-record":
            message = f"{problem.message} (no change is made unless every row can be read)"
            raise InputError(message, source=problem.source, line=problem.line)
        run.tell(problem)

    report = Report() if is_silent else Report(rejects=run.report.rejects, on_problem=tell)
    report.is_for_command = run.report.is_for_command
    return replace(context, reporter=Reporter(report))
