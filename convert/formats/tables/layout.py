"""A table: its layout as a sample of it shows, and its rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from convert.formats.tables.sample import Row, commonest_url_place, usual_width
from convert.model import names
from convert.values.text import all_trimmed


class Layout(NamedTuple):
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

    @property
    def url_place(self) -> int:
        """The column with the most URLs. A stray quote may have swallowed them all."""
        if (place := commonest_url_place(self.rows)) is not None or not self.header:
            return place or 0
        return next(map(self.header.cells.index, names.url_names(self.header.cells)), 0)

    def column(self, at: int) -> list[str]:
        """Its cells that are not empty."""
        return [cell for row in self.rows if (cell := row.cell(at))]


class Rows(NamedTuple):
    lines: Iterable[int]
    cells: list[list[str]]
    may_be_cut: bool = False  # It is the last row, and nothing shows that it is whole.
    has_stray_quote: bool = False
    # Cells that do not show what they stand for: each one's line and place, and why.
    unread: Sequence[tuple[int, int, str]] = ()


class BrokenLine(NamedTuple):
    line: int
    text: str


class Table(NamedTuple):
    layout: Layout
    rows: Iterator[Rows | BrokenLine]  # From the first row of data on.
    clean: Callable[[Sequence[str]], Sequence[str]] = all_trimmed  # Gives cells' values.
    hidden_links: str | None = None  # Why any word may stand for a URL that is not known.
    has_only_data: bool = False  # No row is a comment, a blank line or a repeated header.
