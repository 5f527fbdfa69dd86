"""Finds where a table starts among rows of cells, below any title rows and export details."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, takewhile

from convert.advice import advise
from convert.errors import InputError, Problem, listed, quoted
from convert.formats.document import Document
from convert.formats.head import SAMPLE_LINES, Head
from convert.formats.tables.languages import header_code
from convert.formats.tables.layout import (
    Layout,
    RowBatch,
    SampleRow,
    Table,
    commonest_url_place,
    is_date,
    is_filler,
    usual_width,
)
from convert.model import names
from convert.model.choices import url_choice
from convert.values import urls
from convert.values.text import all_trimmed

_ROWS_AT_ONCE = 500
_ROWS_FOR_A_SHAPE = 10
# This matches the line that a database client draws above or below a table's header.
_DRAWN_RULE = r"-+(?: +-+)+|[┌╭]─.*"


class AboveTable(Problem, frozen=True):
    """The note for a row above the table, which keeps that row's text."""


def find_table(cells: Iterable[list[str]], document: Document) -> Table | None:
    """Return the table in these rows, or None if no row names a URL column or holds a URL."""
    rest = (SampleRow(number, number + 1, row) for number, row in enumerate(cells, 1))
    start = list(islice((row for row in rest if any(row.cells)), SAMPLE_LINES))
    trimmed = (row._replace(cells=all_trimmed(row.cells)) for row in start)
    sample = [row for row in trimmed if not is_filler(row.cells)]
    if not (layout := find_header(sample, document.choices.for_pages)):
        document.learn(header=tuple(_likely_header([row.cells for row in sample])))
        return None
    for row in sample:
        if row.line < layout.first_line and row is not layout.header:
            skip_title_row(document, " ".join(filter(None, row.cells)), row.line)
    below = (row for row in start if row.line >= layout.first_line)
    return Table(layout, _in_batches(chain(below, rest)))


def drawn_table_advice(head: Head) -> str | None:
    """Return what to do with a table that was printed for a terminal, or None if this is none."""
    if any(re.fullmatch(_DRAWN_RULE, line) for line in head.content[:2]):
        return "this table is laid out for a terminal; export it as CSV, as with sqlite3 -csv"
    return None


def header_in(head: Head) -> list[str]:
    """Return the header of a text that is shaped like a table, or else an empty list."""
    is_named = head.suffix in (".csv", ".tsv")
    with suppress(csv.Error):
        for delimiter in "\t;,|":
            rows = list(csv.reader(head.content[:_ROWS_FOR_A_SHAPE], delimiter=delimiter))
            header = _likely_header(rows)
            alike = sum(len(row) == len(header) for row in rows)
            if len(header) > 1 and 2 * alike > len(rows) and (alike > 1 or is_named):
                return [] if header[0].startswith(("{", "[")) else all_trimmed(header)
    return list(head.content[:1]) if is_named else []


def without_url_column(headers: Sequence[str], code: str, line: int | None = 1) -> InputError:
    """Return the error for a table with no URLs, with an example that uses one of its headers."""
    named = list(filter(None, headers))
    usable = [name for name in named if re.fullmatch(r"[\w -]{1,40}", name)] or ["NAME"]
    name = next((name for name in usable if re.search("(?i)slug|handle|path", name)), usable[0])
    advice = advise(
        "build the URLs from a column, as in {}", column=f"loc=https://example.com/{{{name}}}"
    ).then(", or ", advise("name their column with {}", column="loc=NAME"))
    which = f"; its headers are {listed(named)}" if named else ""
    return InputError(f"this table has no column of page URLs{which}", advice, line=line, code=code)


def _likely_header(rows: list[list[str]]) -> list[str]:
    """Return the first row that is as wide as most, which passes over a title."""
    widths = Counter(map(len, rows))
    return max(rows, key=lambda row: (widths[len(row)], len(row)), default=[])


def skip_title_row(document: Document, text: str, line: int) -> None:
    """Report a row above the table. A URL there counts as a page that was left out."""
    if urls.is_web(text) and " " not in text:
        document.leave_out("broken-record", "this URL is above the table", line, text)
    else:
        message = f"{quoted(text, 40)} is above the table"
        document.buffer.add(
            AboveTable("skipped-text", message, document.source, line, subject=text)
        )
        document.add_metadata("title rows", text)


def _in_batches(rows: Iterator[SampleRow]) -> Iterator[RowBatch]:
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        yield RowBatch([row.line for row in batch], [row.cells for row in batch])


# Export details may hold a URL or two, such as the site's. More than that is data.
_MOST_URLS_ABOVE = 2


def names_url(row: SampleRow, url_columns: Sequence[str]) -> bool:
    """Return whether a row is a header that names the column, or the languages, of the pages."""
    languages = sum(
        bool(header_code(c) or names.language_of(names.field_named(c) or "")) for c in row.cells
    )
    named = bool(names.url_names(row.cells) or url_choice(url_columns, row.cells))
    named = named or (languages > 1 and not row.has_url)
    # "URL,https://..." is an export's detail. In a real header, a column may be named by a URL.
    names_more = len(set(map(names.field_named, row.cells)) - {None}) > 2
    return named and (names_more or not any(map(urls.is_web, row.cells)))


def find_header(rows: list[SampleRow], url_columns: Sequence[str]) -> Layout | None:
    """Return the layout of a sample, or None if no row names a URL column or holds a URL."""
    place = commonest_url_place(rows)
    is_data = [urls.looks_like_url(row.cell(place or 0)) for row in rows]
    for at, row in enumerate(rows):
        starts_with_data = at and all(is_data[:at]) and urls.is_web(rows[0].cells[0])
        if starts_with_data or sum(is_data[:at]) > _MOST_URLS_ABOVE:
            break
        if names_url(row, url_columns) and not _is_detail(row, rows[at + 1 :]):
            return Layout(row, rows[at + 1 :])
    return None if place is None else _layout_by_shape(rows, place, is_data)


def _is_detail(row: SampleRow, below: list[SampleRow]) -> bool:
    """Return whether `row` is a line such as "Page,1 of 3" that a better header follows."""
    return any(other.has_url for other in below) and any(
        names.url_names(other.cells) and len(other.cells) >= len(row.cells)
        for other in takewhile(lambda other: not other.has_url, below)
        if other.cells != row.cells
    )


def _layout_by_shape(rows: list[SampleRow], place: int, is_data: list[bool]) -> Layout:
    """Return the layout when no column name is known. Words right above the data are its header."""
    width = usual_width(rows)
    first = is_data.index(True)
    is_site_detail = len(rows[first].cells) < width and is_data[first + 1 : first + 2] == [False]
    if is_site_detail and any(is_data[first + 1 :]):
        first = is_data.index(True, first + 1)
    while first and len(rows[first - 1].cells) == width and _lacks_its_url(rows[first - 1], place):
        first -= 1
    above = rows[first - 1].cells if first else []
    is_filled = 2 * sum(map(bool, above)) >= sum(map(bool, rows[first].cells))
    is_title = (len(above) == 1 and width > 1) or any(map(urls.is_web, above))
    return Layout(rows[first - 1] if is_filled and not is_title else None, rows[first:])


def _lacks_its_url(row: SampleRow, place: int) -> bool:
    cell = row.cell(place)
    return not cell or urls.is_placeholder(cell) or any(map(is_date, row.cells))
