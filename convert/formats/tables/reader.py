"""Turns the rows of a table into records."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from convert.errors import InputError, quoted
from convert.formats.document import Document
from convert.formats.tables.columns import assign_columns
from convert.formats.tables.layout import Layout, find_layout
from convert.formats.tables.rows import BrokenLine, RowReader, Rows
from convert.formats.tables.sample import cleaned, is_filler
from convert.model.entry import CORE_FIELDS, NESTED_FIELDS, Entry
from convert.values import urls
from convert.values.text import trim


def read(document: Document) -> Iterator[Iterable[Entry]]:
    layout = find_layout(document.head, document.chosen_columns.get("loc"), is_table=True)
    if layout is None:
        message = "no column is named URL or holds URLs; pass --column loc=NAME"
        raise InputError(message, line=1, code="ambiguous-column")
    table = _Table(document, layout)
    for rows in RowReader(table.lines(), layout.delimiter):
        if isinstance(rows, BrokenLine):
            message = "the quotes in this row do not pair up"
            document.leave_out("broken-record", message, rows.line, rows.text)
            yield ()
        else:
            yield table.plain_entries(rows) or table.entries(rows)


class _Table:
    def __init__(self, document: Document, layout: Layout) -> None:
        self._document = document
        self._layout = layout
        document.columns = assign_columns(layout, document)
        self._columns = list(document.columns.items())
        self._places = {field: at for at, (_, field) in enumerate(self._columns) if field}
        document.bare_words = not any(map(urls.is_web, layout.column(self._places["loc"])))
        self._header = layout.header.cells if layout.header else None
        self._fewest_cells = len(self._header or ())
        self._has_short_rows = False
        self._unended_line = 0

    def lines(self) -> Iterator[tuple[int, list[str]]]:
        """The lines from the first row of data on."""
        start, header = self._layout.first_line, self._layout.header
        for first, lines in self._document.lines():
            above = max(0, start - first)
            for number, line in enumerate(lines[:above], first):
                if (not header or number < header.line) and not is_filler(cleaned(line.split(","))):
                    self._skip(trim(line), number)
            if above < len(lines):
                if not lines[-1].endswith(("\n", "\r")):
                    self._unended_line = first + len(lines) - 1
                yield first + above, lines[above:]

    def _skip(self, text: str, line: int) -> None:
        if urls.is_web(text) and " " not in text:
            self._document.leave_out("broken-record", "this URL is above the table", line, text)
        elif text.strip(',;\t|"') and not text.lower().lstrip('"').startswith("sep="):
            self._document.problem("skipped-text", f"{quoted(text, 40)} is above the table", line)

    def plain_entries(self, rows: Rows) -> list[Entry] | None:
        """For rows that hold nothing but the four core fields, and those right."""
        if set(map(len, rows.cells)) != {len(self._columns)} or len(rows.cells) == 1:
            return None
        columns = list(zip(*rows.cells, strict=True))
        for (_, field), cells in zip(self._columns, columns, strict=True):
            if field not in CORE_FIELDS and any(cells):
                return None
        absent = ("",) * len(rows.cells)
        core = (
            columns[self._places[name]] if name in self._places else absent for name in CORE_FIELDS
        )
        return self._document.plain_entries(rows.lines, *core)

    def entries(self, rows: Rows) -> Iterator[Entry]:
        for line, written in zip(rows.lines, rows.cells, strict=True):
            cells = cleaned(written)
            if self._is_filler(cells, line) or not self._fits(cells, line):
                continue
            if entry := self._document.entry(self._record(cells), line):
                yield entry

    def _is_filler(self, cells: list[str], line: int) -> bool:
        """A row of data may start with #, as an order number does."""
        is_data = self._places["loc"] > 0 and len(cells) == len(self._columns)
        if not any(cells) or is_data or not is_filler(cells):
            return not any(cells)
        self._document.problem("skipped-text", f"{quoted(cells[0], 40)} is a comment", line)
        return True

    def _fits(self, cells: list[str], line: int) -> bool:
        if cells == self._header:
            self._document.problem("skipped-text", "the header is repeated here", line)
            return False
        counts = f"cells for {len(cells)} columns, not {len(self._columns)}"
        if len(cells) > len(self._columns):
            # Any of its cells may be half a value, the URL too.
            message = f"{counts}; is a separator inside a value not quoted?"
            self._document.leave_out("broken-record", message, line, cells)
            return False
        if len(cells) < self._fewest_cells:
            if line == self._unended_line and not self._has_short_rows:
                message = f"the last row has no line end, and {counts}; is the file cut off?"
                self._document.leave_out("broken-record", message, line, cells)
                return False
            self._has_short_rows = True
            self._document.problem("short-row", f"{counts}; the rest are taken as empty", line)
        return True

    def _record(self, cells: list[str]) -> dict[str, Any]:
        record: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for (name, field), cell in zip(self._columns, cells, strict=False):
            if cell and field:
                record[field] = _nested(cell) if field in NESTED_FIELDS else cell
            elif cell:
                own[name] = cell
        stored = record.pop("extra", None)
        if isinstance(stored, dict) and own.keys().isdisjoint(stored):
            own |= stored
        elif stored is not None:
            own["extra"] = stored
        return record | {"extra": own} if own else record


def _nested(cell: str) -> Any:
    with suppress(ValueError, RecursionError):
        if cell.startswith(("[", "{")):
            return msgspec.json.decode(cell)
    return cell
