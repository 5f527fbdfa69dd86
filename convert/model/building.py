"""Turns the raw records of every format into entries.

Readers use `EntryBuilder`, through their `Document`. For speed, it has `ColumnConverter` convert
one field of many records at a time, with the parsers in kinds.py.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, chain, compress, pairwise
from operator import itemgetter
from typing import Any

from msgspec import Struct

from convert import limits
from convert.advice import Advice
from convert.errors import InputError, LeftOut, Problem, SkippedRecord, quoted
from convert.model import extras, records, schema
from convert.model.batch import ReadBuffer
from convert.model.entry import FIELDS, INVALID, Entry
from convert.model.kinds import PARSERS, DateOrder, InvalidValue, Read, Reading, leniently, text_of
from convert.model.records import (
    Columns,
    PartColumns,
    Record,
    RecordColumns,
    as_columns,
    as_record,
    columns_of,
    keys_of,
)
from convert.model.schema import Field, Shape
from convert.model.settings import ValueSettings
from convert.values import cells, urls

# Each problem has its record's index. An error is raised when that record's turn comes.
RowProblems = list[tuple[int, Problem | InputError]]


class BetweenRecords(Problem, frozen=True, gc=False):
    """A problem that belongs to no record, even if one starts on the same line."""


class EntryBuilder:
    """Checks and repairs the records of one source, and puts the problems in `buffer`.

    A problem is added as its entry is taken, so that it comes right before that entry.
    """

    def __init__(self, source: str | None, settings: ValueSettings) -> None:
        self.source = source
        self.buffer = ReadBuffer()
        self.base = settings.base_url
        # Whether a word such as `about` is a relative URL. Among absolute URLs, it is a stray word.
        self.bare_words = True
        self.holds_slugs = False  # The user named a column of relative URLs.
        self.is_markup = False  # The source is XML, so its values may be escaped twice.
        self.is_between_records = False  # Set by a reader whose records may share a line.
        self.date_orders = defaultdict[tuple[Shape | None, str], DateOrder](DateOrder)
        self.settings = settings

    def problem(
        self,
        code: str,
        message: str,
        line: int | None,
        kind: type[Problem] = Problem,
        *,
        advice: Advice | None = None,
        subject: str | None = None,
    ) -> None:
        """Report a problem at a line of the source."""
        if self.is_between_records and kind is Problem:
            kind = BetweenRecords
        self.buffer.add(kind(code, message, self.source, line, advice, subject))

    def filter_out(self, code: str, message: str, line: int | None) -> None:
        """Report that a record is skipped because it was never meant to be an entry."""
        self.problem(code, message, line, SkippedRecord)

    def leave_out(
        self,
        code: str,
        message: str,
        line: int | None,
        record: object,
        *,
        advice: Advice | None = None,
    ) -> None:
        """Report that a record is lost because it cannot become an entry."""
        self.buffer.add(LeftOut(code, message, self.source, line, advice, record=record))

    def entry(
        self, record: Mapping[str, Any], line: int | None, base: str | None = None
    ) -> Entry | None:
        """Return the entry for a record keyed by field names, or None if it had to be left out.

        Other keys go to `extra`. `base` overrides the source's base URL, as xml:base does.
        """
        found = list(self.entries([(record, line, base)]))
        return found[0] if found else None

    def entries(self, records: Iterable[Record]) -> Iterator[Entry]:
        """Yield the entries for many `(record, line, base)`, far more quickly than `entry`.

        Problems that are reported while `records` is iterated keep their place among the entries.
        """
        failure = None
        with self.overheard() as captured:
            try:
                captured.entries.extend(records)
            except Exception as error:
                failure = error  # The records before the failure are delivered first.
        values, lines, bases = (
            zip(*captured.entries, strict=True) if captured.entries else ((), (), ())
        )
        found = as_columns(values, lines) or as_columns(list(map(as_record, values)), lines)
        assert found
        bases = bases if any(bases) else ()
        yield from self.entries_of(RecordColumns(found.columns, lines, bases, captured.problems))
        if failure:
            raise failure

    @contextmanager
    def overheard(self) -> Iterator[ReadBuffer]:
        """Collect problems in a separate buffer for a while, so that they are not reported."""
        real, self.buffer = self.buffer, ReadBuffer()
        try:
            yield self.buffer
        finally:
            self.buffer = real

    def entries_of(self, records: RecordColumns) -> Iterable[Entry]:
        if records.bases:
            records.bases = [base or self.base for base in records.bases]
        conversion = ColumnConverter(records, self)
        entries = conversion.entries() if records.lines else []
        if problems := [*records.problems, *conversion.problems]:
            problems.sort(key=itemgetter(0))
            problems = _without_repeats(problems) if records.shares_cells else problems
            return self._in_turn(entries, conversion.rows, problems, records.lines)
        return entries

    def _in_turn(
        self, entries: list[Entry], rows: Sequence[int], problems: RowProblems, lines: Sequence[Any]
    ) -> Iterator[Entry]:
        """Yield the entries, and add each problem to the buffer just before its record's entry."""
        yielded, count = 0, len(rows)
        for row, problem in problems:
            while yielded < count and rows[yielded] < row:
                yield entries[yielded]
                yielded += 1
            if not isinstance(problem, Problem):
                problem.line = lines[row]
                raise problem
            self.buffer.add(problem)
        yield from entries[yielded:]

    def reading(self, shape: Shape | None, field: Field) -> Reading:
        return Reading(
            field.key,
            self.settings,
            self.date_orders[shape, field.key],
            self.base,
            bare_words=self.bare_words and not shape,
            holds_slugs=self.holds_slugs and not shape,
            is_markup=self.is_markup,
        )


def _without_repeats(problems: RowProblems) -> RowProblems:
    """Keep each plain problem once, though several records have the cell that caused it."""
    first: dict[object, tuple[int, Problem | InputError]] = {}
    for at, (row, problem) in enumerate(problems):
        first.setdefault(problem if type(problem) is Problem else at, (row, problem))
    return list(first.values())


# This maps a place in a column to the index of its owner. It is called only off the fast path.
Places = Callable[[int], int]


class _Owners(Struct):
    """The entries, or all parts of one shape, that are being built."""

    count: int
    row: Places  # This returns the record that an owner belongs to.
    shape: Shape | None = None
    # The invalid values, each after its owner's index and its key.
    rejected: list[tuple[int, str, object]] = []


class ColumnConverter:
    """Converts the columns of some records into entries, as the schema describes them."""

    def __init__(self, records: RecordColumns, builder: EntryBuilder) -> None:
        self.problems: RowProblems = []
        self.rows: Sequence[int] = range(len(records.lines))  # The record of each entry.
        self._records = records
        self._source = builder.source
        self._reading = builder.reading

    def entries(self) -> list[Entry]:
        columns, lines = self._records.columns, self._records.lines
        locs = self._pages(columns.get("loc") or [None] * len(lines))
        if not all(locs):
            columns = {key: list(compress(column, locs)) for key, column in columns.items()}
            self.rows, lines = list(compress(self.rows, locs)), list(compress(lines, locs))
            locs = list(filter(None, locs))
        owners = _Owners(len(locs), self.rows.__getitem__)
        entries = self._built(Entry, schema.ENTRY_FIELDS, columns, owners, loc=locs)
        source = self._source
        for entry, line in zip(entries, lines, strict=True):
            entry.source = source
            entry.line = line
        for at, named in enumerate(columns.get("source", ())):
            if isinstance(named, str) and (named := text_of(named)):
                entries[at].source, entries[at].stored_in = named, source
            elif not extras.is_blank(named):
                self._keep(entries[at].extra, "source", named, self.rows[at])
        for name, column in self._records.marks.items():
            for entry, row in zip(entries, self.rows, strict=True):
                setattr(entry, name, column[row])
        return entries

    def _pages(self, values: Sequence[Any]) -> Sequence[Any]:
        """Return the URL of each record, or None for a record that is left out."""
        parser = PARSERS[schema.LOC.kind]
        reading = self._reading(None, schema.LOC)
        if all(values) and (regular := parser.regular(values, reading)):
            return regular
        found: list[str | None] = []
        for row, value in enumerate(values):
            try:
                if extras.is_blank(value):
                    raise urls.UnusableUrl("missing-url", "the record has no URL")
                found.append(self._one(parser.one, value, reading, row))
            except urls.UnusableUrl as error:
                found.append(None)
                line, record = self._records.lines[row], self._record(row)
                subject = value.strip() if isinstance(value, str) else None
                problem = LeftOut(
                    error.code, error.cause, self._source, line, error.advice, subject, record
                )
                self.problems.append((row, problem))
        return found

    def _record(self, row: int) -> dict[str, Any]:
        columns = self._records.columns
        values = {key: columns[key][row] for key in (*FIELDS, "source") if key in columns}
        return {
            key: value
            for key, value in values.items()
            if not (extras.is_blank(value) or isinstance(value, urls.UnusableUrl))
        }

    def _built(
        self,
        make: Any,
        fields: Sequence[Field],
        columns: Columns,
        owners: _Owners,
        **converted: Sequence[Any],
    ) -> list[Any]:
        """Convert the columns of `fields`, and `make` an entry or a part of each row."""
        for field in fields:
            if field.key in columns:
                converted[field.key] = self._column(field, columns[field.key], owners)
        # Arguments are quicker than attributes, but can only be passed up to the first list.
        absent = [None] * owners.count
        built = list(map(make, *(converted.pop(key, absent) for key in schema.leading_keys(make))))
        for key, column in converted.items():
            for owner, value in zip(built, column, strict=True):
                if value is not None:
                    setattr(owner, key, value)
        for at, key, value in owners.rejected:
            self._keep(built[at].extra, INVALID + key, value, owners.row(at))
        return built

    def _keep(self, extra: dict[str, Any], key: str, value: object, row: int) -> None:
        try:
            extras.keep(extra, key, value)
        except InputError as error:
            self.problems.append((row, error))

    def _column(self, field: Field, values: Sequence[Any], owners: _Owners) -> Sequence[Any]:
        """Return the converted values of one field, with None for each absent value."""
        if isinstance(values, PartColumns) and _can_convert_whole(field, values):
            return self._lists(field, values.columns, values.starts, lambda at: at, owners)
        convert = self._nested if field.shape or field.most > 1 else self._single
        if all(values):
            return convert(field, values, lambda at: at, owners) if values else values
        column = [None] * len(values)
        if places := [at for at, value in enumerate(values) if value or value == 0]:
            converted = convert(field, [values[at] for at in places], places.__getitem__, owners)
            for at, value in zip(places, converted, strict=True):
                column[at] = value
        return column

    def _single(
        self, field: Field, values: Sequence[Any], places: Places, owners: _Owners
    ) -> Sequence[Any]:
        parser = PARSERS[field.kind]
        if regular := parser.regular(values, self._reading(owners.shape, field)):
            return regular
        is_lenient = owners.shape and field not in schema.COMMON_FIELDS
        read = partial(leniently, parser.one) if is_lenient else parser.one
        return self._one_by_one(read, field, values, places, owners)

    def _nested(
        self, field: Field, values: Sequence[Any], places: Places, owners: _Owners
    ) -> Sequence[Any]:
        """Convert a field that holds lists or parts. All their items are treated as one column."""
        lists = values if field.most > 1 else [[value] for value in values]
        if (flat := _flattened(field, lists)) is None:
            shaped = self._one_by_one(
                lambda value, _: records.as_items(field, value), field, values, places, owners
            )
            lists = [items or [] for items in shaped]
            flat = _flattened(field, lists)
        assert flat
        items, keys = flat
        if not items:
            return [None] * len(values)
        starts = list(accumulate(map(len, lists), initial=0))
        columns = columns_of(items, keys) if field.shape else {field.key: items}
        return self._lists(field, columns, starts, places, owners)

    def _lists(
        self, field: Field, columns: Columns, starts: Sequence[int], places: Places, owners: _Owners
    ) -> Sequence[Any]:
        """Convert the items of all lists, and cut them into lists again at `starts`."""

        def owner(item: int) -> int:
            return places(bisect_right(starts, item) - 1)

        if field.shape:
            parts = _Owners(starts[-1], lambda part: owners.row(owner(part)), field.shape)
            items: Sequence[Any] = self._parts(field.shape, columns, parts)
        else:
            items = self._single(field, columns[field.key], owner, owners)
        lists = [items[start:stop] for start, stop in pairwise(starts)]
        if not all(items):
            lists = [list(filter(None, some)) for some in lists]
        return lists if field.most > 1 else [some[0] if some else None for some in lists]

    def _parts(self, shape: Shape, columns: Columns, owners: _Owners) -> list[Any]:
        """Return the parts for these columns, with None for each part that is empty."""
        fields = (*shape.fields, *schema.COMMON_FIELDS)
        parts = self._built(shape.part, fields, columns, owners)
        empty = shape.part()
        return [None if part == empty else part for part in parts] if empty in parts else parts

    def _one_by_one(
        self, read: Read, field: Field, values: Sequence[Any], places: Places, owners: _Owners
    ) -> list[Any]:
        reading = self._reading(owners.shape, field)
        found: list[Any] = []
        for place, value in enumerate(values):
            at = places(place)
            result, row = None, owners.row(at)
            try:
                if not extras.is_blank(value):
                    result = self._one(read, value, reading, row)
            except InvalidValue as error:
                name = f"{owners.shape.space} {field.key}" if owners.shape else field.key
                if not cells.is_null(value):
                    self._report(row, error.code, f"{name} {error}")
                    original = text_of(value) if isinstance(value, str) else value
                    owners.rejected.append((at, field.key, original))
                elif reading.is_markup:
                    self._report(row, "respelled", f"{name} {quoted(value)} read as no value")
            except InputError as error:
                self.problems.append((row, error))
            found.append(result)
        return found

    def _one(self, read: Read, value: object, reading: Reading, row: int) -> Any:
        if self._records.bases:
            reading.base = self._records.bases[row]
        try:
            return read(value, reading)
        finally:
            if notes := reading.notes:
                line = self._records.lines[row]
                for kind, code, message, advice, subject in notes:
                    self.problems.append(
                        (row, kind(code, message, self._source, line, advice, subject))
                    )
                notes.clear()

    def _report(self, row: int, code: str, message: str) -> None:
        self.problems.append((row, Problem(code, message, self._source, self._records.lines[row])))


def _can_convert_whole(field: Field, parts: PartColumns) -> bool:
    """Return whether the parts need no reshaping, as `_flattened` does for lists of dicts."""
    is_few = field.most > 1 and parts.starts.step <= limits.RECORD_ELEMENTS
    return bool(is_few and field.shape and parts.columns.keys() <= field.shape.keys)


def _flattened(field: Field, lists: Sequence[Any]) -> tuple[Sequence[Any], set[str]] | None:
    """Return the items of all the lists and their keys, or None if they need reshaping first."""
    if set(map(type, lists)) != {list} or max(map(len, lists)) > limits.RECORD_ELEMENTS:
        return None
    items = list(chain.from_iterable(lists))
    if not field.shape:
        return (items, set()) if set(map(type, items)) <= {str, bool} else None
    keys = keys_of(items)
    return (items, keys) if keys is not None and keys <= field.shape.keys else None
