"""Finds a table in the first lines of a file: its delimiter, its header and its first row."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from convert.formats.document import Head, is_comment
from convert.formats.tables.cells import restore
from convert.formats.tables.rows import NO_DELIMITER, cell_reader
from convert.values import dates, names, numbers, urls
from convert.values.text import trim

_DELIMITERS = ",;\t|"
_SAMPLE_ROWS = 60
_TABLE_SUFFIXES = (".csv", ".tsv")


class Row(NamedTuple):
    line: int
    end: int  # The line after it.
    cells: list[str]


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
        usual = _usual_width(self.rows)
        if self.header is None:
            return max(len(row.cells) for row in self.rows)
        width = len(self.header.cells)
        is_padded = not any(any(row.cells[width:]) for row in self.rows if len(row.cells) == usual)
        return max(width, usual) if is_padded else width

    def column(self, at: int) -> list[str]:
        """Its cells that are not empty."""
        return [row.cells[at] for row in self.rows if at < len(row.cells) and row.cells[at]]


def delimiter_of(head: Head) -> str | None:
    """None unless this is a table rather than a list of URLs."""
    if not head.content or head.content[0].startswith("<"):
        return None
    layout = find_layout(head)
    if layout is None:
        return None
    is_named_table = head.suffix in _TABLE_SUFFIXES
    if layout.header and names.url_names(layout.header.cells):
        return layout.delimiter
    if layout.delimiter == NO_DELIMITER:
        is_quoted = all(line.startswith('"') for line in head.content)
        return layout.delimiter if is_quoted or is_named_table else None
    return layout.delimiter


@lru_cache(maxsize=1)
def find_layout(
    head: Head, url_column: str | None = None, *, is_table: bool = False
) -> Layout | None:
    """`url_column` is the user's name for the URL's column; `is_table` rules out a plain list."""
    lines = head.lines[: 20 * _SAMPLE_ROWS]
    delimiters = _DELIMITERS
    if lines and (declared := re.match(r'(?i)"?sep=([^"\r\n])', lines[0])):
        delimiters, lines = declared[1], ["\n", *lines[1:]]
    layouts = [
        layout
        for delimiter in (*delimiters, NO_DELIMITER)
        if (layout := _locate(delimiter, _sample(lines, delimiter), url_column))
        and (
            delimiter == NO_DELIMITER
            or _has_columns(layout, head, is_table or head.suffix in _TABLE_SUFFIXES)
        )
    ]
    return max(layouts, key=lambda layout: _merit(layout, url_column), default=None)


def _sample(lines: list[str], delimiter: str) -> list[Row]:
    rows: list[Row] = []
    used = 0

    def counted() -> Iterable[str]:
        nonlocal used
        for used, line in enumerate(lines, 1):  # noqa: B007
            yield line

    start = 1
    for cells in cell_reader(counted(), delimiter, strict=False):
        cells = [restore(trim(cell)) for cell in cells]
        if not is_filler(cells):
            rows.append(Row(start, used + 1, cells))
        if len(rows) == _SAMPLE_ROWS:
            break
        start = used + 1
    return rows


def is_filler(cells: list[str]) -> bool:
    """An empty row, or a comment. A cell such as #N/A is no comment."""
    texts = [text for text in map(trim, cells) if text]
    if not texts:
        return True
    first = trim(cells[0])
    is_remark = bool(first) and is_comment(first) and not re.fullmatch(r"#[A-Z/0]+[!?]?", first)
    return (
        is_remark
        and not any(map(urls.looks_like_url, texts[1:]))
        and not names.url_names(texts[1:])
    )


def _has_url(row: Row) -> bool:
    return any(map(urls.looks_like_url, row.cells))


def _names_url(row: Row, url_column: str | None) -> bool:
    named = names.url_names(row.cells) or (url_column and names.find(url_column, row.cells))
    return bool(named) and not any(map(urls.is_web, row.cells))


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows if _has_url(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _locate(delimiter: str, rows: list[Row], url_column: str | None) -> Layout | None:
    places = Counter(
        at for row in rows for at, cell in enumerate(row.cells) if urls.looks_like_url(cell)
    )
    place = max(places, key=places.__getitem__, default=0)

    def is_data(row: Row) -> bool:
        return place < len(row.cells) and urls.looks_like_url(row.cells[place])

    # Export details above a header may hold a URL or two, such as the site's.
    seen = 0
    for at, row in enumerate(rows):
        if _names_url(row, url_column) and not (
            at + 1 < len(rows) and _is_detail(row, rows[at + 1 :])
        ):
            if seen and all(map(is_data, rows[:at])) and urls.is_web(rows[0].cells[0]):
                break
            return Layout(delimiter, row, rows[at + 1 :])
        if (seen := seen + is_data(row)) > 2:
            break
    width = _usual_width(rows)
    first = next((at for at, row in enumerate(rows) if is_data(row)), None)
    if first is None:
        return None
    if first + 1 < len(rows) and len(rows[first].cells) < width and not _has_url(rows[first + 1]):
        return _locate(delimiter, rows[first + 1 :], url_column)
    while (
        first and any(map(_is_date, rows[first - 1].cells)) and len(rows[first - 1].cells) == width
    ):
        first -= 1  # A row of data whose URL is missing.
    above = rows[first - 1] if first else None
    is_header = above and 2 * sum(map(bool, above.cells)) >= sum(map(bool, rows[first].cells))
    is_header = is_header and above and (len(above.cells) > 1 or width == 1)
    return Layout(delimiter, above if is_header else None, rows[first:])


def _is_detail(row: Row, below: list[Row]) -> bool:
    """Whether `row` is a line such as "Page,1 of 3" that a better header follows."""
    above_data = next((at for at, other in enumerate(below) if _has_url(other)), 0)
    return any(
        names.url_names(other.cells) and len(other.cells) >= len(row.cells)
        for other in below[:above_data]
        if other.cells != row.cells
    )


def _has_columns(layout: Layout, head: Head, is_table: bool) -> bool:
    """Whether the delimiter parts cells, rather than being part of the URLs."""
    if layout.header:
        # Else a title with a comma in it would cut the URLs of a list in two.
        is_header = names.url_names(layout.header.cells) or _usual_width(layout.rows) != 1
        return len(layout.header.cells) > 1 and bool(is_header)
    if layout.width < 2:
        return False
    if layout.delimiter == "\t" or not urls.looks_like_url(layout.rows[0].cells[0]):
        return True
    if any(line.startswith('"') or line.endswith('"') for line in head.content):
        return True
    is_even = all(len(row.cells) == layout.width for row in layout.rows)
    is_typed = any(inferred_field(layout.column(at)) for at in range(1, layout.width))
    if is_table:
        return is_even or is_typed
    has_words = any(" " in cell for row in layout.rows for cell in row.cells[1:])
    is_list = head.suffix == ".txt"
    return is_even and (
        has_words or any(_is_typed_column(layout, at, is_list) for at in range(1, layout.width))
    )


def _is_typed_column(layout: Layout, at: int, is_list: bool) -> bool:
    """A number or a URL after a comma may be part of a URL; a date hardly is."""
    cells = layout.column(at)
    field = inferred_field(cells)
    return field in ("lastmod", "changefreq") or (
        not is_list and bool(cells) and (field == "priority" or all(map(urls.is_web, cells)))
    )


def _merit(layout: Layout, url_column: str | None) -> tuple[bool, bool, float, int]:
    is_named = layout.header is not None and _names_url(layout.header, url_column)
    width = len(layout.header.cells) if layout.header else _usual_width(layout.rows)
    even = sum(len(row.cells) == width for row in layout.rows) / (len(layout.rows) or 1)
    return is_named, layout.delimiter != NO_DELIMITER, even, width


def _is_date(cell: str) -> bool:
    """Not a bare number, which is more often a count."""
    if numbers.decimal(cell) is not None or not any(map(str.isdigit, cell)):
        return False
    try:
        dates.parse(cell)
    except dates.UnusableDate as error:
        return isinstance(error, dates.AmbiguousDate)
    return True


def inferred_field(cells: list[str]) -> str | None:
    """The field that a column without a header holds, if its cells leave no doubt."""
    if not cells:
        return None
    if all(map(_is_date, cells)):
        return "lastmod"
    if all(cell.lower() in numbers.CHANGEFREQS for cell in cells):
        return "changefreq"
    is_priority = all(numbers.priority(cell) is not None for cell in cells)
    return "priority" if is_priority and not all(map(str.isdigit, cells)) else None
