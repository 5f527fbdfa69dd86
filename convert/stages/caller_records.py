"""Checks what a script passes as a reader checks records, and cuts it into batches.

Rows and data frames are read by the code that reads tables, which is imported when one turns up.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from msgspec.structs import astuple, replace

from convert.context import Context
from convert.errors import InputError
from convert.formats.document import DocumentSettings
from convert.formats.tables.typed import (
    NamedRow,
    all_plain,
    in_sized_batches,
    named_row,
    names_and_values,
    plain,
)
from convert.model.batch import Batcher, Batches, BatchInfo, Columns
from convert.model.building import EntryBuilder
from convert.model.choices import Choice
from convert.model.entry import FIELDS, NESTED_FIELDS, Entry
from convert.model.records import RecordColumns, columns_of
from convert.stages.caller_entries import cursor_columns, is_csv, is_frame, not_an_entry

if TYPE_CHECKING:
    from convert.formats.tables.objects import RowDocument

_SOURCE = "<entries>"
_KEYS = Entry.__struct_fields__
_SINGLE_FIELDS = tuple(name for name in FIELDS if name not in NESTED_FIELDS)
# What an entry carries besides its content and its place.
_MARKS = tuple(name for name in _KEYS if name not in (*FIELDS, "source", "line"))
_nested_of = attrgetter(*NESTED_FIELDS)

# A URL or an `Entry` whose values need checking, as the values of `_KEYS`. The caller may still
# change its lists, so they do not count. If any had items, a dict with their copies comes last.
_Record: TypeAlias = tuple[Any, ...]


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
        for kind, items in groupby(self._copies(), type):
            if kind is tuple:
                for records in in_sized_batches(items):
                    yield self._of_records(records)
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

    def _copies(self) -> Iterator[_Record | NamedRow]:
        """Yield a copy of each item, since the caller may change it before it is checked."""
        names = cursor_columns(entries := self._entries)
        for place, item in enumerate(iter(entries.fetchone, None) if names else entries, 1):
            try:
                if type(item) is dict:
                    yield named_row(item, item.values(), place)
                elif isinstance(item, Entry):
                    yield _record_of(item, place)
                elif names and type(item) is tuple:
                    yield named_row(names, item, place)
                elif type(item) is not str and (named := names_and_values(item)):
                    _refuse_renamed(getattr(item, "_fields", ()) if isinstance(item, tuple) else ())
                    yield named_row(*named, place)
                elif isinstance(url := plain(item), str | int | float | None):
                    yield astuple(Entry(cast(str, url), line=place))
                else:
                    raise not_an_entry(item)
            except InputError as error:
                error.source, error.line = _SOURCE, place
                raise

    def _of_records(self, records: list[_Record]) -> Iterable[Entry]:
        columns = dict(zip(_KEYS, zip(*records, strict=False), strict=False))
        files = sources = [source or _SOURCE for source in columns["source"]]
        marks: dict[str, Sequence[Any]] = {
            name: columns[name] for name in _MARKS if any(columns[name])
        }
        if "stored_in" in marks:
            files = [file or own for file, own in zip(marks["stored_in"], sources, strict=True)]
            marks["source"] = sources
        if files.count(files[0]) < len(files):  # Messages name the file that an entry came from.
            groups = groupby(zip(files, records, strict=True), itemgetter(0))
            return chain.from_iterable(self._of_records([r for _, r in some]) for _, some in groups)
        self._builder.source = files[0]
        try:
            values = {name: all_plain(columns[name]) for name in _SINGLE_FIELDS}
        except InputError as error:
            error.source = files[0]
            raise
        if max(map(len, records)) > len(_KEYS):
            nested: list[dict[str, Any]] = [
                record[-1] if len(record) > len(_KEYS) else {} for record in records
            ]
            values |= columns_of(nested, set[str]().union(*nested))
        given = {name: cells for name, cells in values.items() if cells.count(None) < len(cells)}
        return self._builder.entries_of(RecordColumns(given, columns["line"], marks=marks))

    def _info(self, entries: list[Entry]) -> BatchInfo:
        sitemaps = sum(map(attrgetter("is_sitemap"), entries))
        return BatchInfo(
            tables=self._tables,
            keys=self._keys,
            fields=frozenset(FIELDS),
            lists_pages=sitemaps < len(entries),
            lists_sitemaps=sitemaps > 0,
            is_diff=bool(entries and entries[0].status),
            may_be_damaged=any(map(attrgetter("is_damaged"), entries)),
        )

    def _count(self, entries: list[Entry], skipped: int) -> None:
        # An entry that was read from an input was counted then.
        files = [entry.stored_in or entry.source for entry in entries]
        self._reporter.count("read", skipped + files.count(_SOURCE))


def _record_of(e: Entry, place: int) -> _Record:
    record = astuple(e if e.line else replace(e, line=place))[: len(_KEYS)]
    try:
        if not (e.alternates or e.images or e.videos or e.news or e.extensions or e.extra):
            return record
    except (ValueError, TypeError):  # An array, or a missing value of pandas, has no truth.
        pass
    nested = zip(NESTED_FIELDS, _nested_of(e), strict=True)
    return *record, {
        name: plain(value) for name, value in nested if type(value) is not list or value
    }


def _refuse_renamed(fields: Iterable[str]) -> None:
    """Fail if a named tuple has lost a column's name, as `itertuples` loses "Last Modified"."""
    for name in fields:
        if name[0] == "_" and re.fullmatch(r"_\d+", name):
            message = (
                f"a column was renamed {name}, so its meaning is lost; "
                "pass the data frame itself, and not its itertuples()"
            )
            raise InputError(message, code="ambiguous-column")
