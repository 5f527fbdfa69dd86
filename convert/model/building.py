"""Raw records become entries here, whatever format they came in."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import itemgetter
from typing import Any

from convert.errors import InputError, LeftOut, Problem, SkippedRecord
from convert.model.batching import ReadBuffer
from convert.model.converting import ColumnConverter
from convert.model.date_order import DateOrder
from convert.model.entry import Entry
from convert.model.kinds import Reading
from convert.model.records import Record, RecordColumns, as_lot
from convert.model.schema import Field, Shape
from convert.model.settings import ValueSettings
from convert.model.shaping import as_record


class BetweenRecords(Problem, frozen=True, gc=False):
    """A problem that belongs to no record, even if one starts on the same line."""


class EntryBuilder:
    """Checks and repairs the records of one source. What it did waits in `buffer`.

    It does so as the entries are taken, so that each problem stands before its entry.
    """

    def __init__(self, source: str | None, settings: ValueSettings) -> None:
        self.source = source
        self.buffer = ReadBuffer()
        self.base = settings.base_url
        # Whether `about` is a relative URL. Below a column of absolute ones, it is a stray word.
        self.bare_words = True
        self.holds_slugs = False  # The user named a column of relative URLs.
        self.is_markup = False  # Its values were escaped, and perhaps twice.
        self.is_between_records = False  # Set by a reader whose records may share a line.
        self.date_orders = defaultdict[tuple[Shape | None, str], DateOrder](DateOrder)
        self.settings = settings

    def problem(
        self, code: str, message: str, line: int | None, kind: type[Problem] = Problem
    ) -> None:
        if self.is_between_records and kind is Problem:
            kind = BetweenRecords
        self.buffer.add(kind(code, message, self.source, line))

    def filter_out(self, code: str, message: str, line: int | None) -> None:
        """For a record that was never meant to be an entry."""
        self.problem(code, message, line, SkippedRecord)

    def leave_out(self, code: str, message: str, line: int | None, record: object) -> None:
        self.buffer.add(LeftOut(code, message, self.source, line, record))

    def entry(
        self, record: Mapping[str, Any], line: int | None, base: str | None = None
    ) -> Entry | None:
        """The entry for a record keyed by field names, or None if it had to be left out.

        Other keys go to `extra`. `base` overrides the source's own, as xml:base does.
        """
        found = list(self.entries([(record, line, base)]))
        return found[0] if found else None

    def entries(self, records: Iterable[Record]) -> Iterator[Entry]:
        """`entry` for each, but far quicker. Problems told between the records keep their place."""
        failure = None
        with self.overheard() as heard:
            try:
                heard.entries.extend(records)
            except Exception as error:
                failure = error  # What was whole comes first.
        values, lines, bases = zip(*heard.entries, strict=True) if heard.entries else ((), (), ())
        lot = as_lot(values, lines) or as_lot(list(map(as_record, values)), lines)
        assert lot
        yield from self.entries_of(
            RecordColumns(lot.columns, lines, bases * any(bases), heard.problems)
        )
        if failure:
            raise failure

    @contextmanager
    def overheard(self) -> Iterator[ReadBuffer]:
        """Keeps the problems that are told meanwhile out of the real backlog."""
        real, self.buffer = self.buffer, ReadBuffer()
        try:
            yield self.buffer
        finally:
            self.buffer = real

    def entries_of(self, lot: RecordColumns) -> Iterable[Entry]:
        if lot.bases:
            lot.bases = [base or self.base for base in lot.bases]
        conversion = ColumnConverter(lot, self.source, self._reading)
        entries = conversion.entries() if lot.lines else []
        if told := [*lot.problems, *conversion.told]:
            told.sort(key=itemgetter(0))
            told = list(_without_repeats(told)) if lot.shares_cells else told
            return self._in_turn(entries, conversion.rows, told, lot)
        return entries

    def _in_turn(
        self,
        entries: list[Entry],
        rows: Sequence[int],
        told: list[tuple[int, Problem | InputError]],
        lot: RecordColumns,
    ) -> Iterator[Entry]:
        given = 0
        for row, problem in told:
            while given < len(rows) and rows[given] < row:
                yield entries[given]
                given += 1
            if isinstance(problem, InputError):
                problem.line = lot.lines[row]
                raise problem
            self.buffer.add(problem)
        yield from entries[given:]

    def _reading(self, shape: Shape | None, field: Field) -> Reading:
        return Reading(
            field.key,
            self.settings,
            self.date_orders[shape, field.key],
            self.base,
            bare_words=self.bare_words and not shape,
            holds_slugs=self.holds_slugs and not shape,
            is_markup=self.is_markup,
        )


def _without_repeats(
    told: list[tuple[int, Problem | InputError]],
) -> Iterator[tuple[int, Problem | InputError]]:
    """Yield each plain problem once, though several records have the cell that caused it."""
    seen = set[Problem | InputError]()
    for row, problem in told:
        if type(problem) is Problem:
            if problem in seen:
                continue
            seen.add(problem)
        yield row, problem
