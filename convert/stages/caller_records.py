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

from convert.context import Context, pulled_for
from convert.errors import InputError
from convert.formats.document import DocumentSettings
from convert.formats.tables.typed import (
    UNCHANGEABLE,
    NamedRow,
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
_NESTED = slice(_KEYS.index(NESTED_FIELDS[0]), len(FIELDS))
_SINGLE = slice(_NESTED.start)
_NOTHING_NESTED = astuple(Entry(""))[_NESTED]
# What an entry carries besides its content and its place.
_MARKS = tuple(name for name in _KEYS if name not in (*FIELDS, "source", "line"))

# A copy of a URL or an `Entry`. First come its values, in the order of `_KEYS`. The nested ones
# among them still belong to the caller and must be ignored, so their copies follow, by name.
_Record: TypeAlias = tuple[tuple[Any, ...], dict[str, Any] | None]


class Checker:
    """Checks the items of one iterable, or the rows of one frame, as a reader checks records."""

    def __init__(self, entries: Any, chosen: tuple[Choice, ...], context: Context) -> None:
        self._entries = entries
        self._context, self._reporter = context, context.reporter
        self._builder = EntryBuilder(_SOURCE, context.values)
        self._settings = DocumentSettings(context.values, chosen_columns=chosen)
        self._temp_dir = context.temp_dir
        self._tables: tuple[Columns, ...] = ()
        self._keys: Columns = {}

    def batches(self) -> Batches:
        batcher = Batcher(self._builder.buffer, self._reporter, self._info, self._count)
        return batcher.batches(pulled_for(self._context, self._pieces()))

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
                elif isinstance(url := plain(item, keeps_objects=True), str | int | float | None):
                    yield astuple(Entry(cast(str, url), line=place)), None
                else:
                    raise not_an_entry(item)
            except InputError as error:
                error.source, error.line = _SOURCE, place
                raise

    def _of_records(self, records: list[_Record]) -> Iterable[Entry]:
        rows, nested = zip(*records, strict=True)
        # A subclass of `Entry` may have further fields.
        columns = dict(zip(_KEYS, zip(*rows, strict=False), strict=False))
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
        values: dict[str, Sequence[Any]] = {name: columns[name] for name in _KEYS[_SINGLE]}
        if any(nested):
            dicts = [each or {} for each in nested]
            values |= columns_of(dicts, set[str]().union(*dicts))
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
        files = [entry.file for entry in entries]
        self._reporter.count("read", skipped + files.count(_SOURCE))


def _record_of(entry: Entry, place: int) -> _Record:
    values = astuple(entry if entry.line else replace(entry, line=place))
    if not UNCHANGEABLE.issuperset(map(type, values[_SINGLE])):
        values = (*map(plain, values[_SINGLE]), *values[_SINGLE.stop :])
    try:
        if values[_NESTED] == _NOTHING_NESTED:
            return values, None
    except (ValueError, TypeError):  # An array, or a missing value of pandas, cannot be compared.
        pass
    nested = zip(NESTED_FIELDS, values[_NESTED], strict=True)
    return values, {name: plain(each) for name, each in nested if type(each) is not list or each}


def _refuse_renamed(fields: Iterable[str]) -> None:
    """Fail if a named tuple has lost a column's name, as `itertuples` loses "Last Modified"."""
    for name in fields:
        if name[0] == "_" and re.fullmatch(r"_\d+", name):
            message = (
                f"a column was renamed {name}, so its meaning is lost; "
                "pass the data frame itself, and not its itertuples()"
            )
            raise InputError(message, code="ambiguous-column")
