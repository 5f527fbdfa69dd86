"""Finds the delimiter and the table in CSV or TSV, and tells a table from a list of URLs.

Each delimiter is tried on the first lines, and the best fit wins. `rows` then parses the rest.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from convert.formats.delimited.cells import values_of
from convert.formats.delimited.rows import NO_DELIMITER, CsvRowReader, cell_reader
from convert.formats.document import Document
from convert.formats.head import SAMPLE_LINES, Head
from convert.formats.tables.finding import find_header, names_url, skip_title_row
from convert.formats.tables.layout import (
    Layout,
    SampleRow,
    Table,
    inferred_field,
    is_filler,
    usual_width,
)
from convert.values import urls
from convert.values.text import trim


def find_table(document: Document) -> Table | None:
    found = find_layout(document.head, is_table=True)
    if found is None:
        return None
    delimiter, layout = found
    rows = CsvRowReader(_data_lines(document, layout), delimiter, layout)
    return Table(layout, iter(rows), values_of)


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
        return is_even or bool(fields) or 2 * second_urls > len(layout.rows)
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
) -> tuple[bool, bool, float, int]:
    is_named = layout.header is not None and names_url(layout.header, url_columns)
    width = len(layout.header.cells) if layout.header else usual_width(layout.rows)
    evenness = sum(len(row.cells) == width for row in layout.rows) / (len(layout.rows) or 1)
    return is_named, delimiter != NO_DELIMITER, evenness, width
