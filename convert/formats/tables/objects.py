"""Reads a script's rows, such as dicts, named tuples and database rows, as the rows of a table.

This module only lays them out as a header and cells. From there they are treated like the rows
of a CSV file, so that the same columns give the same entries.
"""

import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from functools import lru_cache, partial
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from types import NoneType
from typing import Any

import msgspec

from convert.errors import InputError, quoted
from convert.formats.delimited.cells import values_of
from convert.formats.document import Document, DocumentSettings
from convert.formats.head import SAMPLE_LINES, Head
from convert.formats.parquet import table_of_frame
from convert.formats.tables.languages import is_stored
from convert.formats.tables.layout import Layout, RowBatch, SampleRow, Table
from convert.formats.tables.records import entries_of
from convert.formats.tables.typed import (
    NamedRow,
    as_json,
    cell_text,
    date_texts,
    in_sized_batches,
    plain,
)
from convert.model import names, schema
from convert.model.entry import NESTED_FIELDS, Entry, is_empty
from convert.model.records import RECORD_KEYS, RecordColumns
from convert.report import to_json
from convert.storage.decoding import Decoder
from convert.storage.sources import Content, Source
from convert.values import urls
from convert.values.text import all_trimmed

# A cell that starts with this holds a value as JSON, so that it keeps its type as a table's cell.
_TYPED = "\0typed\0"
# Rows that keep bringing new keys are cut into several tables, to keep each one narrow.
_MOST_COLUMNS = 500
_SINGLE_FIELDS = RECORD_KEYS - set(NESTED_FIELDS)


class RowDocument(Document):
    """Stands in for an input while a script's rows are read."""

    def __init__(self, name: str, settings: DocumentSettings, temp_dir: Path | None) -> None:
        source = Source()
        source.name = name
        head = Head(b"", "", "", "", (), is_whole=True)
        decoder = Decoder(None, None, may_guess=False)
        super().__init__(Content(source, temp_dir), head, decoder, settings)
        self.choices.required = list(self.choices.given)  # There is no other input to use them.
        self._has_typed_cells = False

    def entries_of_rows(
        self, rows: Iterable[NamedRow], *, is_csv: bool
    ) -> Iterator[Iterable[Entry]]:
        """Yield the entries of each batch of rows. `is_csv` says that a CSV parser gave them."""
        last: _Header | None = None

        def header_for(row: NamedRow) -> _Header:
            nonlocal last
            if not (last and (row.names is last.names or last.admit(row.names))):
                last = _Header(row.names)
            return last

        for header, some in groupby(rows, header_for):
            batches = in_sized_batches(some)
            first = next(batches)
            header.may_grow = False
            columns, sample = list(header.names), first[:SAMPLE_LINES]
            is_named = names.url_names(columns) or self.choices.for_pages
            self.has_named_urls |= bool(is_named)
            may_guess = not self.has_named_urls or any(map(names.may_name_page, columns))
            if not (is_named or (may_guess and any(map(_has_url, sample)))):
                columns.append("loc")  # Then each row is reported as having no URL.
            layout = Layout(
                SampleRow(0, 1, columns),
                [SampleRow(row.line, row.line + 1, _sampled(row, columns)) for row in sample],
            )
            has_lists = isinstance(first[0].values_for(("alternates",))[0], list)
            clean = values_of if is_csv or _is_our_csv(columns, has_lists) else all_trimmed
            cells = map(
                partial(self._cells, header.names if is_named else tuple(columns)),
                chain([first], batches),
            )
            yield from self._entries_of_table(Table(layout, cells, clean, has_only_data=not is_csv))

    def entries_of_frame(self, frame: object) -> Iterator[Iterable[Entry]]:
        """Yield the entries of a data frame, which is read as a Parquet file of it would be."""
        with table_of_frame(frame) as (table, nested_columns):
            if columns := table.layout.header.cells:
                if _is_our_csv(columns, "alternates" in nested_columns):
                    table = table._replace(clean=values_of)
                yield from self._entries_of_table(table)

    def _entries_of_table(self, table: Table) -> Iterator[Iterable[Entry]]:
        try:
            if table.layout.header:
                _refuse_misread(table.layout.header.cells)
            for entries in entries_of(table, self):
                columns = self.summary().columns
                self.note_keys(columns, columns)
                yield entries
        except InputError as error:
            error.source = error.source or self.source
            raise

    def entries_of(self, batch: RecordColumns) -> Iterable[Entry]:
        """Give the values in typed cells their types back, and then make the entries."""
        if self._has_typed_cells:
            for field, column in batch.columns.items():
                if field == "extra":
                    batch.columns[field] = list(map(_restored_extra, column))
                elif field not in NESTED_FIELDS:
                    batch.columns[field] = list(map(_restored, column))
        return super().entries_of(batch)

    def _cells(self, columns: tuple[str, ...], rows: list[NamedRow]) -> RowBatch:
        """Return the rows as text. The table's reader has noted the columns by now."""
        values = [row.values if row.names is columns else row.values_for(columns) for row in rows]
        fields = map(self.summary().columns.get, columns)
        cells = map(self._column, zip(*values, strict=True), fields)
        texts: list[Any] = list(zip(*cells, strict=True))
        if any(map(attrgetter("surplus"), rows)):
            texts = [[*some, *row.surplus] for row, some in zip(rows, texts, strict=True)]
        return RowBatch([row.line for row in rows], texts)

    def _column(self, values: Sequence[Any], field: str | None) -> Iterable[str]:
        """Return what `_cell` gives for each value. Most columns have values of one type."""
        kinds = set(map(type, values))
        if kinds == {str}:
            return values
        if kinds <= {date, datetime, NoneType}:
            return date_texts(values)
        if field == "priority" and kinds <= {float, str, NoneType}:  # There are few different ones.
            return map({each: self._cell(each, field) for each in set(values)}.__getitem__, values)
        return [self._cell(value, field) for value in values]

    def _cell(self, value: object, field: str | None) -> str:
        value = plain(value) if type(value) is float else value
        if field in schema.PART_SHAPES:
            return cell_text(as_json(value))
        if field == "priority" and type(value) is float and 0 < value < 1:
            value = _before_widening(value)
        # A number in a column of the script's own should reach JSON as a number. A list where a
        # title belongs should be reported, and not become the title.
        is_own = field in (None, "source") and isinstance(value, int | float | list | dict)
        is_own = is_own and not self.choices.given  # A template or a path reads the plain text.
        is_misplaced = field in _SINGLE_FIELDS and isinstance(value, list | dict)
        if (is_own or is_misplaced) and not is_empty(value):
            self._has_typed_cells = True
            return _TYPED + to_json(value).decode()
        return cell_text(value)


def _before_widening(number: float) -> float:
    """Return 0.8 for 0.800000011920929, which is what a float32 of 0.8 becomes in Python."""
    short = round(number, 6)
    return short if struct.unpack("f", struct.pack("f", short)) == (number,) else number


def _refuse_misread(columns: list[str]) -> None:
    """Fail if the names show that another library misread a CSV file, and so spoilt its URLs."""
    if len(columns) == 1 and names.url_names(re.split(r"[,;\t|]", columns[0])) not in ([], columns):
        cause = f"the only column is {quoted(columns[0])}, so the rows were not split into cells"
    elif not names.url_names(columns) and (url := next(filter(urls.is_web, columns), None)):
        cause = f"a column is named {quoted(url)}, so the first row was taken for a header"
    else:
        return
    raise InputError(f"{cause}; read the file with convert.read", code="ambiguous-column")


def _is_our_csv(columns: list[str], has_lists: bool) -> bool:
    """Return whether rows came from our own CSV, which has JSON text where Parquet has lists.

    That file has an apostrophe before text that a spreadsheet would run as a formula.
    """
    return is_stored(columns) and not has_lists


class _Header(msgspec.Struct, eq=False):
    """The columns of neighbouring rows that can be read as one table."""

    names: tuple[str, ...]
    may_grow: bool = True  # Until the table's reader has seen it.

    def admit(self, keys: tuple[str, ...]) -> bool:
        """Take in the keys of a row if they fit, and return whether they did."""
        joined = _joined(self.names, keys)
        if joined is None or (joined != self.names and not self.may_grow):
            return False
        # Rows share one tuple of names, and keeping that very one lets them be compared with `is`.
        self.names = keys if keys == joined else joined
        return True


@lru_cache(maxsize=256)
def _joined(header: tuple[str, ...], keys: tuple[str, ...]) -> tuple[str, ...] | None:
    """Return the header with a row's keys added, or None if that would change what a key means.

    Dicts often leave out the keys that have no value. But rows with `updated` and rows with
    `lastmod` come from two sources, and in one table only one of these would be the date.
    """
    joined = tuple(dict.fromkeys(header + keys))
    if joined != header and (
        len(joined) > _MOST_COLUMNS or names.url_names(header) != names.url_names(keys)
    ):
        return None
    fields = names.assign(joined, {}).items()
    is_same = all(names.assign(some, {}).items() <= fields for some in (header, keys))
    return joined if is_same else None


def _sampled(row: NamedRow, columns: list[str]) -> list[str]:
    return all_trimmed([*map(cell_text, row.values_for(tuple(columns))), *row.surplus])


def _has_url(row: NamedRow) -> bool:
    return any(isinstance(each, str) and urls.looks_like_url(each) for each in row.values)


def _restored(cell: Any) -> Any:
    is_typed = type(cell) is str and cell.startswith(_TYPED)
    return msgspec.json.decode(cell.removeprefix(_TYPED)) if is_typed else cell


def _restored_extra(extra: Any) -> Any:
    return extra and {key: _restored(cell) for key, cell in extra.items()}
