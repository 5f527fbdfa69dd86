"""Turns what a script passes, such as URLs, entries, rows or a data frame, into a checked stream.

Rows and data frames are read by the code that reads tables, which is imported when one turns up.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from convert.context import Context, RunSettings
from convert.errors import InputError
from convert.formats.document import DocumentSettings
from convert.formats.tables.typed import (
    NamedRow,
    in_sized_batches,
    named_row,
    names_and_values,
    plain,
)
from convert.model.batch import Batcher, Batches, BatchInfo, Columns
from convert.model.building import EntryBuilder
from convert.model.choices import Choice
from convert.model.entry import FIELDS, Entry
from convert.model.records import as_columns
from convert.options import is_input
from convert.stages.stream import EntryStream

if TYPE_CHECKING:
    from convert.formats.tables.objects import RowDocument


class Frame(Protocol):
    """A data frame, or any other table that offers Arrow's stream interface."""

    def __arrow_c_stream__(self) -> object: ...


# What the stages and `write` take. An item is an `Entry`, a URL, or a row with named values.
Entries: TypeAlias = Iterable[object] | Frame

_SOURCE = "<entries>"
# What an entry carries besides its content and its line.
_MARKS = tuple(name for name in Entry.__struct_fields__ if name not in (*FIELDS, "line"))
_marks_of = attrgetter(*_MARKS)


def as_stream(
    entries: Entries, run_settings: RunSettings, chosen: tuple[Choice, ...] = ()
) -> EntryStream:
    """Return the entries as a stream. `chosen` is what the `column` option says about rows."""
    if isinstance(entries, EntryStream):
        return entries
    if isinstance(entries, str | bytes):
        raise TypeError("expected an iterable of entries; to read a file, use convert.read")
    if isinstance(entries, Mapping | Entry):
        raise TypeError("expected an iterable of entries; put a single one in a list")
    # Iterating over such a frame would give the names of its columns.
    columns = getattr(type(entries), "columns", None)
    if columns is not None and not callable(columns) and not is_frame(entries):
        raise TypeError("this data frame has no __arrow_c_stream__; collect it, or pass its rows")
    return EntryStream(lambda context: _Checker(entries, chosen, context).batches(), run_settings)


def is_frame(value: object) -> bool:
    """Return whether this is a table with an Arrow stream. One column of a table has one too."""
    kind = type(value)
    is_column = hasattr(kind, "dtype") or hasattr(kind, "chunks")
    return hasattr(kind, "__arrow_c_stream__") and not is_column


def is_file(value: object) -> bool:
    """Return whether this is an input to open. A frame with a column `read` only looks like one."""
    return not is_frame(value) and is_input(value)


def peek_for_rows(value: Any) -> tuple[Any, bool]:
    """Return something to use in place of `value`, and whether it is a frame or gives rows."""
    if is_frame(value) or _cursor_columns(value) or _is_csv(value):
        return value, True
    if not isinstance(value, Iterable):
        return value, False
    rest = iter(value)
    start = list(islice(rest, 1))
    return chain(start, rest), any(map(names_and_values, start))


def _cursor_columns(value: object) -> list[str]:
    """Return the names that a database cursor has for the values in its plain tuples."""
    columns = getattr(value, "description", None) if hasattr(value, "fetchone") else None
    return [column[0] for column in columns or ()]


def _is_csv(value: object) -> bool:
    """Return whether this is a `csv.DictReader`, without importing that module."""
    return hasattr(value, "restkey")


class _Record(NamedTuple):
    """A URL or an `Entry`. Its values need checking, but it is clear which field each is for."""

    source: str
    values: dict[str, Any]
    line: int
    marks: tuple[Any, ...] = ()


class _Checker:
    """Checks the items of one iterable, or the rows of one frame, as a reader checks records."""

    def __init__(self, entries: Any, chosen: tuple[Choice, ...], context: Context) -> None:
        self._entries = entries
        self._reporter = context.reporter
        self._builder = EntryBuilder(_SOURCE, context.values)
        self._settings = DocumentSettings(context.values, chosen_columns=chosen)
        self._temp_dir = context.temp_dir
        self._tables: tuple[Columns, ...] = ()

    def batches(self) -> Batches:
        batcher = Batcher(self._builder.buffer, self._reporter, self._info, self._count)
        return batcher.batches(self._pieces())

    def _pieces(self) -> Iterator[Iterable[Entry]]:
        if is_frame(self._entries):
            for entries in self._document.entries_of_frame(self._entries):
                # Only a frame is sure to have the same columns in every row.
                self._tables = (self._document.summary().columns,)
                yield entries
            return
        items: Any
        for kind, items in groupby(_items(self._entries), type):
            if kind is _Record:
                yield from map(self._of_records, in_sized_batches(items))
            else:
                yield from self._document.entries_of_rows(items, is_csv=_is_csv(self._entries))

    @cached_property
    def _document(self) -> "RowDocument":
        from convert.formats.tables.objects import RowDocument

        document = RowDocument(_SOURCE, self._settings, self._temp_dir)
        document.buffer = self._builder.buffer
        return document

    def _of_records(self, records: list[_Record]) -> Iterator[Entry]:
        for (source, _), some in groupby(records, lambda each: (each.source, bool(each.marks))):
            self._builder.source = source
            _, values, lines, marks = zip(*some, strict=True)
            columns = as_columns(values, lines)
            assert columns
            columns.marks = dict(zip(_MARKS, zip(*marks, strict=True), strict=False))
            yield from self._builder.entries_of(columns)

    def _info(self, entries: list[Entry]) -> BatchInfo:
        sitemaps = sum(entry.is_sitemap for entry in entries)
        return BatchInfo(
            tables=self._tables,
            fields=frozenset(FIELDS),
            lists_pages=sitemaps < len(entries),
            lists_sitemaps=sitemaps > 0,
            is_diff=bool(entries and entries[0].status),
            may_be_damaged=True,
        )

    def _count(self, entries: list[Entry], skipped: int) -> None:
        # An entry that was read from an input was counted then.
        self._reporter.count("read", skipped + sum(entry.file == _SOURCE for entry in entries))


def _items(entries: Any) -> Iterator[_Record | NamedRow]:
    """Yield a copy of each item, since the caller may change it before it is checked."""
    names = _cursor_columns(entries)
    for line, value in enumerate(iter(entries.fetchone, None) if names else entries, 1):
        try:
            if names and type(value) is tuple:
                yield named_row(names, value, line)
            else:
                yield _item(value, line)
        except InputError as error:
            error.source, error.line = _SOURCE, line
            raise


def _item(value: object, line: int) -> _Record | NamedRow:
    if isinstance(value, Entry):
        values = {name: plain(getattr(value, name)) for name in FIELDS}
        source, *others = _marks_of(value)
        marks = (source or _SOURCE, *others)
        return _Record(value.file or _SOURCE, values, value.line or line, marks)
    if type(value) is not str and (named := names_and_values(value)):
        _refuse_renamed(getattr(value, "_fields", ()) if isinstance(value, tuple) else ())
        return named_row(*named, line)
    return _Record(_SOURCE, {"loc": plain(value)}, line)


def _refuse_renamed(fields: Iterable[str]) -> None:
    """Fail if a named tuple has lost a column's name, as `itertuples` loses "Last Modified"."""
    for name in fields:
        if name[0] == "_" and re.fullmatch(r"_\d+", name):
            message = (
                f"a column was renamed {name}, so its meaning is lost; "
                "pass the data frame itself, and not its itertuples()"
            )
            raise InputError(message, code="ambiguous-column")
