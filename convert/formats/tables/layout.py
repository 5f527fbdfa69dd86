"""Tells a table from a list of URLs, and finds its delimiter."""

import re
from functools import lru_cache
from typing import NamedTuple

from convert.formats.document import Head
from convert.formats.tables.header import header_and_data, names_url
from convert.formats.tables.rows import NO_DELIMITER
from convert.formats.tables.sample import Row, inferred_field, sample, usual_width
from convert.model import names
from convert.values import urls

_DELIMITERS = ",;\t|"
_TABLE_SUFFIXES = (".csv", ".tsv")


class Layout(NamedTuple):
    delimiter: str
    header: Row | None
    rows: list[Row]  # The sample below the header.

    @property
    def first_line(self) -> int:
        return self.header.end if self.header else self.rows[0].line

    @property
    def width(self) -> int:
        """Trailing separators may make the rows wider than the header."""
        if self.header is None:
            return max(len(row.cells) for row in self.rows)
        width, usual = len(self.header.cells), usual_width(self.rows)
        is_padded = not any(any(row.cells[width:]) for row in self.rows if len(row.cells) == usual)
        return max(width, usual) if is_padded else width

    def column(self, at: int) -> list[str]:
        """Its cells that are not empty."""
        return [cell for row in self.rows if (cell := row.cell(at))]


def delimiter_of(head: Head) -> str | None:
    """None unless this is a table rather than a list of URLs."""
    if not head.content or head.content[0].startswith("<"):
        return None
    layout = find_layout(head, is_table=head.suffix in _TABLE_SUFFIXES)
    is_table = layout and (
        layout.delimiter != NO_DELIMITER
        or (layout.header and names.url_names(layout.header.cells))
        or head.suffix in _TABLE_SUFFIXES
        or all(line.startswith('"') for line in head.content)
    )
    return layout.delimiter if layout and is_table else None


@lru_cache(maxsize=1)
def find_layout(head: Head, url_column: str | None = None, *, is_table: bool) -> Layout | None:
    """`url_column` is the user's name for the URL's column; `is_table`, that a table is meant."""
    lines, delimiters = head.lines, _DELIMITERS
    if lines and (declared := re.match(r'(?i)"?sep=([^"\r\n])', lines[0])):
        lines, delimiters = ["\n", *lines[1:]], declared[1]
    layouts = [
        Layout(delimiter, *found)
        for delimiter in (*delimiters, NO_DELIMITER)
        if (found := header_and_data(sample(lines, delimiter), url_column))
    ]
    possible = (layout for layout in layouts if _is_possible(layout, head, is_table))
    return max(possible, key=lambda layout: _merit(layout, url_column), default=None)


def _is_possible(layout: Layout, head: Head, is_table: bool) -> bool:
    """Whether the delimiter parts cells. If it is part of the URLs, it would cut them in two."""
    mark = layout.delimiter
    if mark == NO_DELIMITER:
        return True
    if layout.header:
        is_title = not names.url_names(layout.header.cells) and usual_width(layout.rows) == 1
        return len(layout.header.cells) > 1 and not is_title
    if layout.width < 2:
        return False
    is_quoted = any(f'{mark}"' in line or f'"{mark}' in line for line in head.content)
    if mark == "\t" or is_quoted or not urls.looks_like_url(layout.rows[0].cells[0]):
        return True
    is_even = all(len(row.cells) == layout.width for row in layout.rows)
    columns = [cells for at in range(1, layout.width) if (cells := layout.column(at))]
    fields = set(map(inferred_field, columns)) - {None}
    if is_table:
        return is_even or bool(fields)
    # A date after a comma is hardly part of a URL. A number, words or a URL may be.
    is_likely = fields or any(
        urls.is_web(cell) or " " in cell for cells in columns for cell in cells
    )
    return is_even and bool(fields - {"priority"} or (is_likely and head.suffix != ".txt"))


def _merit(layout: Layout, url_column: str | None) -> tuple[bool, bool, float, int]:
    is_named = layout.header is not None and names_url(layout.header, url_column)
    width = len(layout.header.cells) if layout.header else usual_width(layout.rows)
    evenness = sum(len(row.cells) == width for row in layout.rows) / (len(layout.rows) or 1)
    return is_named, layout.delimiter != NO_DELIMITER, evenness, width
