"""Reads CSV and TSV, and tells a table from a list of URLs.

Each delimiter is tried on the first lines, and the best fit wins. `CsvRowReader` then parses the
rest, so that a stray quote costs only its own line, and not the lines that it would swallow.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from importlib.util import find_spec, module_from_spec
from typing import Any

from convert import limits
from convert.advice import advise
from convert.errors import CutOffError, InputError, record_too_large
from convert.formats.delimited.cells import values_of
from convert.formats.document import Document
from convert.formats.head import SAMPLE_LINES, Head
from convert.formats.tables.finding import find_header, names_url, skip_title_row
from convert.formats.tables.layout import (
    BrokenLine,
    Layout,
    RowBatch,
    SampleRow,
    Table,
    inferred_field,
    is_filler,
    usual_width,
)
from convert.model import names
from convert.values import urls
from convert.values.text import trim


def find_table(document: Document) -> Table | None:
    found = find_layout(document.head, is_table=True)
    if found is None:
        return None
    delimiter, layout = found
    if not layout.header:
        _refuse_two_delimiters(document.head, delimiter, layout)
    rows = CsvRowReader(_data_lines(document, layout), delimiter, layout)
    return Table(layout, iter(rows), values_of)


def _refuse_two_delimiters(head: Head, delimiter: str, layout: Layout) -> None:
    """Fail on rows such as https://example.com/a,b|200, whose comma may be part of the URL."""
    lines = head.content
    is_quoted = any(f'{delimiter}"' in line or f'"{delimiter}' in line for line in lines)
    if delimiter not in ",;" or layout.url_place or is_quoted:
        return
    for mark in ";|".replace(delimiter, ""):
        # In "https://example.com/a,Home | Site", what stands before the bar is no URL.
        if all(mark in line and " " not in line.partition(mark)[0] for line in lines):
            message = f"cannot tell whether '{delimiter}' or '{mark}' separates the columns"
            advice = advise(f"add a header row, or a first line such as sep={mark}")
            raise InputError(message, advice, line=layout.first_line, code="ambiguous-column")


def _data_lines(document: Document, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """Yield the lines below the header. Those above are not parsed, as quotes may not pair."""
    top = layout.header.line if layout.header else layout.first_line
    for first, lines in document.lines():
        for number, line in enumerate(lines[: max(0, top - first)], first):
            if not _is_blank(text := trim(line)):
                skip_title_row(document, text, number)
        if (above := max(0, layout.first_line - first)) < len(lines):
            yield first + above, lines[above:]


def _is_blank(line: str) -> bool:
    return (
        not line.strip(',;\t|"')
        or line.lower().lstrip('"').startswith("sep=")
        or is_filler(values_of(line.split(",")))
    )


_DELIMITERS = ",;\t|"
_TABLE_SUFFIXES = (".csv", ".tsv")


def delimiter_of(head: Head) -> str | None:
    """Return the delimiter, or None if the input is no table."""
    if not head.content or head.content[0].startswith("<"):
        return None
    if not (found := find_layout(head, is_table=head.suffix in _TABLE_SUFFIXES)):
        return None
    delimiter, layout = found
    is_table = (
        delimiter != NO_DELIMITER
        or (layout.header and names_url(layout.header, head.url_columns))
        or head.suffix in _TABLE_SUFFIXES
        or all(line.startswith('"') for line in head.content)
    )
    return delimiter if is_table else None


@lru_cache(maxsize=1)
def find_layout(head: Head, *, is_table: bool) -> tuple[str, Layout] | None:
    """Return the best delimiter and its layout. `is_table` says that the user means a table."""
    if head.content and head.content[0].startswith(("┌─", "╭─")):
        return None  # A client may wrap or shorten the values in a box.
    lines, delimiters, url_columns = head.lines, _DELIMITERS, head.url_columns
    if lines and (declared := re.match(r'(?i)"?sep=([^"\r\n])', lines[0])):
        lines, delimiters = ["\n", *lines[1:]], declared[1]
    possible = (
        (delimiter, layout)
        for delimiter in (*delimiters, NO_DELIMITER)
        if (layout := find_header(_sample(lines, delimiter), url_columns))
        and _is_possible(delimiter, layout, head, is_table)
    )
    return max(possible, key=lambda found: _score(url_columns, *found), default=None)


def _sample(lines: list[str], delimiter: str) -> list[SampleRow]:
    rows: list[SampleRow] = []
    reader = cell_reader(lines, delimiter, strict=False)
    start = 1
    for written in reader:
        if not is_filler(cells := values_of(written)):
            rows.append(SampleRow(start, reader.line_num + 1, cells))
        if len(rows) == SAMPLE_LINES:
            break
        start = reader.line_num + 1
    return rows


def _is_possible(mark: str, layout: Layout, head: Head, is_table: bool) -> bool:
    """Return whether `mark` may separate cells. If it is part of the URLs, it would cut them."""
    if mark == NO_DELIMITER:
        return True
    if layout.header:
        is_title = not names_url(layout.header, head.url_columns) and usual_width(layout.rows) == 1
        return len(layout.header.cells) > 1 and not is_title
    if layout.width < 2:
        return False
    is_quoted = any(f'{mark}"' in line or f'"{mark}' in line for line in head.content)
    if mark == "\t" or is_quoted or not urls.looks_like_url(layout.rows[0].cells[0]):
        return True
    is_even = all(len(row.cells) == layout.width for row in layout.rows)
    columns = [cells for at in range(1, layout.width) if (cells := layout.column(at))]
    fields = set(map(inferred_field, columns)) - {None}
    # A bar is not valid in a URL, though some queries have one.
    is_bar = mark == "|" and len(layout.rows) > 1 and not any("?" in c for c in layout.column(0))
    if is_table or is_bar:
        second_urls = sum(urls.looks_like_url(row.cell(1)) for row in layout.rows)
        is_in_all = all(len(row.cells) > 1 for row in layout.rows)
        return is_in_all or bool(fields) or 2 * second_urls > len(layout.rows)
    # A date after a comma is hardly part of a URL. A number, words or a URL may be.
    if not is_even:
        return _has_undated_rows(layout)
    is_likely = fields or any(
        urls.is_web(cell) or " " in cell for cells in columns for cell in cells
    )
    return bool(fields - {"priority"} or (is_likely and head.suffix != ".txt"))


def _has_undated_rows(layout: Layout) -> bool:
    """Return whether dates follow the URLs, though some rows end early.

    A single date in a longer list may be the end of an odd URL.
    """
    seconds = layout.column(1)
    is_usual = len(seconds) > 1 or len(layout.rows) == 2
    return is_usual and inferred_field(seconds) in ("lastmod", "changefreq")


def _score(
    url_columns: Sequence[str], delimiter: str, layout: Layout
) -> tuple[bool, bool, float, bool, int]:
    is_named = layout.header is not None and names_url(layout.header, url_columns)
    width = len(layout.header.cells) if layout.header else usual_width(layout.rows)
    evenness = sum(len(row.cells) == width for row in layout.rows) / (len(layout.rows) or 1)
    # A URL may have more commas than its row has columns, but it has no tab.
    ends_urls = not layout.header and delimiter == "\t"
    return is_named, delimiter != NO_DELIMITER, evenness, ends_urls, width


# For a table of one column, whose cells may hold any of the real delimiters.
NO_DELIMITER = "\x1f"
_SIZE_AT_ONCE = 128 * 1024


def _own_csv() -> Any:
    """Return a private copy of the csv module, so that its size limit is not the host program's."""
    spec = find_spec("_csv")
    assert spec
    assert spec.loader
    spec.loader.exec_module(module := module_from_spec(spec))
    module.field_size_limit(2 * limits.RECORD_SIZE)
    return module


csv = _own_csv()


def cell_reader(lines: Iterable[str], delimiter: str, *, strict: bool = True) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


class CsvRowReader:
    def __init__(
        self, batches: Iterator[tuple[int, list[str]]], delimiter: str, layout: Layout
    ) -> None:
        self._batches = batches
        self._delimiter = delimiter
        self._width, self._url_place = layout.width, layout.url_place
        header = layout.header.cells if layout.header else []
        fields = enumerate(map(names.field_named, header))
        self._multiline_places = {at for at, field in fields if field and names.part_of(field)}
        self._waiting: deque[str] = deque()
        self._row_lines: list[str] = []
        self._row_size = 0
        self._line = 1
        self._ran_out = self._is_stray = False
        # A quote that is open at the end of a line before this one is known to lead to a fault.
        self._bad_quotes_until = 0

    def __iter__(self) -> Iterator[RowBatch | BrokenLine]:
        for first, lines in self._batches:
            if _is_ended(lines[-1]) and (rows := self._one_a_line(lines)):
                yield RowBatch(range(first, first + len(lines)), rows)
            else:
                self._line = first
                self._waiting += lines
                yield from self._in_batches(self._one_by_one())

    def _one_a_line(self, lines: list[str]) -> list[list[str]] | None:
        """Return the rows if each line is exactly one row. This is the fast path."""
        text = "".join(lines)
        if '"' not in text and " " not in text:
            return [line.rstrip("\r\n").split(self._delimiter) for line in lines]
        try:
            rows = list(cell_reader(lines, self._delimiter))
        except csv.Error:
            return None
        return rows if len(rows) == len(lines) else None

    def _in_batches(
        self, singles: Iterator[RowBatch | BrokenLine]
    ) -> Iterator[RowBatch | BrokenLine]:
        """Join single rows into batches, since a flat table may have many rows of several lines."""
        lines, cells, size = list[int](), list[list[str]](), 0
        try:
            for row in singles:
                is_usual = isinstance(row, RowBatch) and not (row.may_be_cut or row.has_stray_quote)
                if lines and not (is_usual and size < _SIZE_AT_ONCE):
                    yield RowBatch(lines, cells)
                    lines, cells, size = [], [], 0
                if isinstance(row, RowBatch) and is_usual:
                    lines += row.lines
                    cells += row.cells
                    size += self._row_size
                else:
                    yield row
        except InputError:
            if lines:  # The rows before the failure are passed on first.
                yield RowBatch(lines, cells)
            raise
        if lines:
            yield RowBatch(lines, cells)

    def _one_by_one(self) -> Iterator[RowBatch | BrokenLine]:
        """Yield single rows, until one ends exactly where a batch of lines does."""
        reader = cell_reader(self._feed(), self._delimiter)
        while self._waiting:
            self._row_lines, self._row_size, self._is_stray = [], 0, False
            try:
                yield RowBatch([self._line], [next(reader)], not _is_ended(self._row_lines[-1]))
                self._line += len(self._row_lines)
            except csv.Error:
                if self._ran_out:
                    raise CutOffError(
                        "the table ends before the quote that opens here is closed", line=self._line
                    ) from None
                yield self._first_line_alone()
                last_line = self._line + len(self._row_lines) - 1
                self._bad_quotes_until = max(self._bad_quotes_until, last_line)
                self._waiting.extendleft(reversed(self._row_lines[1:]))
                self._line += 1
                reader = cell_reader(self._feed(), self._delimiter)

    def _first_line_alone(self) -> RowBatch | BrokenLine:
        """Return the first line of a row that failed to parse, as a row if its cells are clear."""
        cells = self._loose_cells(text := self._row_lines[0])
        if self._is_stray:
            is_sure = '"' not in "".join(cells[self._url_place :][:1])
        else:
            is_sure = text.count('"') % 2 == 0
        if not is_sure:
            return BrokenLine(self._line, text)
        return RowBatch([self._line], [cells], not _is_ended(text), self._is_stray)

    def _is_row_despite_quote(self, line: str) -> bool:
        """Return whether a line with an open quote is a whole row. Flat columns may span lines."""
        opening = (at for at, cell in enumerate(self._loose_cells(line)) if cell.startswith('"'))
        return self._is_row(line) and self._multiline_places.isdisjoint(opening)

    def _is_row(self, line: str) -> bool:
        cells = self._loose_cells(line) if self._delimiter in line or self._width == 1 else []
        return len(cells) == self._width and urls.looks_like_url(
            cells[self._url_place].lstrip(' "')
        )

    def _loose_cells(self, line: str) -> list[str]:
        """Split a line, allowing spaces after a closing quote, and quotes as text: "Best" teas."""
        mark = re.escape(self._delimiter)
        cell = rf'{mark}(?: *+"((?:[^"]++|"")*+)" *+(?={mark}|\Z)|([^{mark}]*+))'
        found = re.findall(cell, self._delimiter + line.rstrip("\r\n"))
        return [quoted.replace('""', '"') or bare for quoted, bare in found]

    def _feed(self) -> Iterator[str]:
        """Yield lines to the parser, and stop if an open quote would swallow the next row."""
        while True:
            while not self._waiting:
                if (batch := next(self._batches, None)) is None:
                    self._ran_out = True
                    return
                self._waiting += batch[1]
            if len(self._row_lines) == 1:
                self._is_stray = self._is_row(self._waiting[0]) and self._is_row_despite_quote(
                    self._row_lines[0]
                )
                if self._is_stray or self._line < self._bad_quotes_until:
                    return
            self._row_lines.append(line := self._waiting.popleft())
            self._row_size += len(line)
            if self._row_size > limits.RECORD_SIZE:
                raise record_too_large(self._line)
            yield line


def _is_ended(line: str) -> bool:
    return line.endswith(("\n", "\r"))
