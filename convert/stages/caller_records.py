"""Checks what a script passes as a reader checks records, and cuts it into batches.

Rows and data frames are read by the code that reads tables, which is imported when one turns up.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from convert.context import Context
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
from convert.stages.caller_entries import cursor_columns, is_csv, is_frame

if TYPE_CHECKING:
    from convert.formats.tables.objects import RowDocument

_SOURCE = "<entries>"
# What an entry carries besides its content and its line.
_MARKS = tuple(name for name in Entry.__struct_fields__ if name not in (*FIELDS, "line"))
_marks_of = attrgetter(*_MARKS)


class _Record(NamedTuple):
    """A URL or an `Entry`. Its values need checking, but it is clear which field each is for."""

    source: str
    values: dict[str, Any]
    line: int
    marks: tuple[Any, ...] = ()


class Checker:
    """Checks the items of one iterable, or the rows of one frame, as a reader checks records."""

    def __init__(self, entries: Any, chosen: tuple[Choice, ...], context: Context) -> None:
        self._entries = entries
        self._reporter = context.reporter
        self._builder = EntryBuilder(_SOURCE, context.values)
        self._settings = DocumentSettings(context.values, chosen_columns=chosen)
        self._temp_dir = context.temp_dir
        self._tables: tuple[Columns, ...] = ()
        self._keys: Columns = {}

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
                for entries in self._document.entries_of_rows(items, is_csv=is_csv(self._entries)):
                    self._keys = self._document.summary().keys
                    yield entries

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
            keys=self._keys,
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
    names = cursor_columns(entries)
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
