"""The types that describe a table, and tests of what its first rows look like.

A `Table` has a `Layout`, which is its header and a sample of its rows, and then all its rows in
batches. A "place" is the index of a column, from 0.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from convert.formats.head import is_comment
from convert.model import names
from convert.values import dates, numbers, urls
from convert.values.cells import is_null
from convert.values.text import all_trimmed

_RULE = r"[+:=|-]{3,}+"
_STATUS = (
    r"\(\d+ rows?(?: affected)?\)|\d+ rows? selected\.|COPY \d+|Time: [\d.,]+ ?ms(?: \(.*\))?"
    r"|(?:\d+ rows? in set|Empty set|Query OK)\b.*\([\w .,]+ sec\)"
)
_SPREADSHEET_ERROR = r"#[A-Z/0]+[!?]?"


class SampleRow(NamedTuple):
    line: int
    end: int  # The first line after the row.
    cells: list[str]

    @property
    def has_url(self) -> bool:
        return any(map(urls.looks_like_url, self.cells))

    def cell(self, at: int) -> str:
        return self.cells[at] if at < len(self.cells) else ""


def is_from_client(cells: list[str]) -> bool:
    """Return whether a row is a rule or a status line that a database client prints."""
    return bool(re.fullmatch(_RULE, "".join(cells)) or re.fullmatch(_STATUS, ",".join(cells)))


def is_filler(cells: list[str]) -> bool:
    """Return whether a row is empty, is a comment, or is a database client's own line."""
    if not any(cells) or is_from_client(cells):
        return True
    first, *others = cells
    is_for_numbers = first == "#" and any(others)  # "#" may head a column of row numbers.
    may_be_comment = first and not is_for_numbers and is_comment(first)
    if not may_be_comment or re.fullmatch(_SPREADSHEET_ERROR, first):
        return False
    return not any(map(urls.looks_like_url, others)) and not names.url_names(others)


def are_urls(cells: list[str]) -> bool:
    """Return whether at least half of the cells that have a value hold URLs."""
    cells = [cell for cell in cells if not is_null(cell)]
    return bool(cells) and 2 * sum(map(urls.looks_like_url, cells)) >= len(cells)


def commonest_url_place(rows: list[SampleRow]) -> int | None:
    places = Counter(
        at for row in rows for at, cell in enumerate(row.cells) if urls.looks_like_url(cell)
    )
    return max(places, key=places.__getitem__, default=None)


def usual_width(rows: list[SampleRow]) -> int:
    """Return the commonest width of the rows that hold a URL, or zero if none does."""
    widths = Counter(len(row.cells) for row in rows if row.has_url)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def is_date(cell: str) -> bool:
    """Return whether a cell is a date. A bare number is not, since it is more often a count."""
    if numbers.decimal(cell) is not None or not any(map(str.isdigit, cell)):
        return False
    try:
        dates.parse(cell)
    except dates.UnusableDate as error:
        return isinstance(error, dates.AmbiguousDate)
    return True


def inferred_field(cells: list[str]) -> str | None:
    """Return the field that a column without a header holds, if its cells make that certain."""
    cells = [cell for cell in cells if not is_null(cell)]
    if not cells:
        return None
    if all(map(is_date, cells)):
        return "lastmod"
    if all(cell.lower() in numbers.CHANGEFREQS for cell in cells):
        return "changefreq"
    is_priority = all(numbers.priority(cell) is not None for cell in cells)
    return "priority" if is_priority and not all(map(str.isdigit, cells)) else None


class Layout(NamedTuple):
    header: SampleRow | None
    rows: list[SampleRow]  # The sample below the header.

    @property
    def first_line(self) -> int:
        return self.header.end if self.header else self.rows[0].line

    @property
    def width(self) -> int:
        """The number of columns. Trailing separators may make the rows wider than the header."""
        if self.header is None:
            return max(len(row.cells) for row in self.rows)
        width, usual = len(self.header.cells), usual_width(self.rows)
        is_padded = not any(any(row.cells[width:]) for row in self.rows if len(row.cells) == usual)
        return max(width, usual) if is_padded else width

    @property
    def url_place(self) -> int:
        """The column with the most URLs, or the named one if a stray quote swallowed them all."""
        if (place := commonest_url_place(self.rows)) is not None or not self.header:
            return place or 0
        return next(map(self.header.cells.index, names.url_names(self.header.cells)), 0)

    def column(self, at: int) -> list[str]:
        """Return the sample's cells in one column, without the empty ones."""
        return [cell for row in self.rows if (cell := row.cell(at))]


class RowBatch(NamedTuple):
    lines: Sequence[int]
    cells: list[list[str]]
    may_be_cut: bool = False  # This is the last row, and it has no line end.
    has_stray_quote: bool = False
    # Cells that do not show what they stand for: each one's line and place, and why.
    unread: Sequence[tuple[int, int, str]] = ()


class BrokenLine(NamedTuple):
    line: int
    text: str


class Table(NamedTuple):
    layout: Layout
    rows: Iterator[RowBatch | BrokenLine]  # From the first row of data on.
    clean: Callable[[Sequence[str]], Sequence[str]] = all_trimmed  # Turns cells into values.
    hidden_links: str | None = None  # The reason, if the format's links cannot be read.
    # No row is a comment, a blank line or a repeated header, and no text stands for a null.
    has_only_data: bool = False
