"""Writes xlsx. XlsxWriter keeps the rows in temporary files, and packs them at the end."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import repeat
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from convert import limits
from convert.errors import OutputError, quoted
from convert.formats.encoder import Capacity, Encoder, Setup, Shard
from convert.formats.tables.values import ColumnValues, text_of
from convert.formats.workbooks.naming import AUTHOR, FIRST_SHEET, continuation
from convert.model import names, schema
from convert.model.entry import Entry
from convert.report import Writable
from convert.values import numbers, urls

_CREATED = datetime(2000, 1, 1, tzinfo=UTC)  # Not the clock's, so that the bytes repeat.
# Links stay in memory, slow Excel down, and end at 65,530. So a long list has plain URLs.
_MOST_LINKED = 10_000
# Above what the empty package, and the markup of a cell, take.
_FRAME_BYTES, _CELL_BYTES = 16 * 1024, 80
_NARROWEST, _WIDEST, _FILTER_WIDTH = 10, 70, 4
_ROWS_MEASURED = 1_000
_LINE_HEIGHT, _MOST_LINES_SHOWN = 15, 12


class XlsxWriter(Encoder):
    def __init__(self, file: Writable, shard: Shard, setup: Setup) -> None:
        super().__init__(file, shard, setup)
        assert setup.overview
        self._values = ColumnValues(setup)
        self._has_links = setup.overview.entries <= _MOST_LINKED
        self._numeric = [
            name in setup.overview.numeric or _holds_numbers(setup.aliases.get(name, name))
            for name in setup.fields
        ]
        self._widths = [len(name) + _FILTER_WIDTH for name in setup.fields]
        self._size = _FRAME_BYTES + _size_of(setup.fields)
        self._sheet_size = self._row = 0
        with _spilling():
            self._folder = TemporaryDirectory(dir=setup.temp_dir)
            self._packed = TemporaryFile(dir=setup.temp_dir)  # noqa: SIM115
            options = {"constant_memory": True, "tmpdir": self._folder.name, "use_zip64": True}
            self._book = book = xlsxwriter.Workbook(self._packed, options)
            book.set_properties({"author": AUTHOR, "created": _CREATED, "title": setup.title or ""})
            self._plain = book.add_format({"valign": "top"})
            self._lined = book.add_format({"valign": "top", "text_wrap": True})
            self._link = book.add_format({"valign": "top", "font_color": "#0563C1", "underline": 1})
            self._heading = book.add_format({"bold": True, "bg_color": "#DDE6F0", "bottom": 1})
            self._sheet = self._new_sheet()

    def add(self, entries: Sequence[Entry], room: Capacity) -> int:
        columns = [list(map(text_of, values)) for _, values in self._values.of(entries)]
        rows = list(zip(*columns, strict=True))
        sizes = list(map(_size_of, rows))
        count = room.less(self._size).fits(entries, sizes)
        with _spilling():
            for entry, cells, size in zip(entries[:count], rows, sizes, strict=False):
                if self._is_full(size):
                    self._end_sheet()
                    self._sheet = self._new_sheet()
                self._row += 1
                self._sheet_size += size
                self._write_row(entry, cells)
        self._size += sum(sizes[:count])
        return count

    def finish(self) -> None:
        self._end_sheet()
        with _spilling():
            self._book.close()
        self._packed.seek(0)
        shutil.copyfileobj(self._packed, self.file)

    def close(self) -> None:
        for sheet in self._book.worksheets():
            with suppress(OSError):
                sheet.row_data_fh.close()
        with suppress(OSError):
            self._packed.close()
        self._folder.cleanup()

    def _is_full(self, size: int) -> bool:
        """By Excel's limit, or by ours for reading it back. Escapes may add to a size."""
        rows = self._row + 2
        return (
            rows > min(limits.SHEET_ROWS, limits.SHEET_CELLS // len(self._widths))
            or self._sheet_size + size > limits.SHEET_BYTES * 3 // 4
        )

    def _new_sheet(self) -> Any:
        number = len(self._book.worksheets()) + 1
        name = continuation(FIRST_SHEET, number) if number > 1 else FIRST_SHEET
        sheet = self._book.add_worksheet(name)
        sheet.freeze_panes(1, 0)
        for at, heading in enumerate(self.setup.fields):
            if sheet.write_string(0, at, heading, self._heading):
                raise OutputError(
                    f"Excel has no room for the column {quoted(heading)}", code="overflow"
                )
        self._sheet_size = self._row = 0
        return sheet

    def _end_sheet(self) -> None:
        self._sheet.autofilter(0, 0, self._row, len(self._widths) - 1)
        for at, width in enumerate(self._widths):
            self._sheet.set_column(at, at, min(max(width, _NARROWEST), _WIDEST))

    def _write_row(self, entry: Entry, cells: Sequence[str]) -> None:
        """Never by `write`, which would take a text for a formula, a link or a number."""
        sheet, row = self._sheet, self._row
        for at, text in enumerate(cells):
            if not text:
                continue
            if self._numeric[at] and numbers.is_plain(text.removesuffix(".0")):
                sheet.write_number(row, at, float(text), self._plain)
            elif self._has_links and text is entry.loc and urls.all_publishable([text]):
                sheet.write_url(row, at, text, self._link, text)
            elif sheet.write_string(row, at, text, self._lined if "\n" in text else self._plain):
                message = (
                    f"{self.setup.fields[at]} is longer than the {limits.CELL_LENGTH:,} characters "
                    "that Excel takes in a cell; --drop it, or write CSV with --flat"
                )
                raise OutputError(message, source=entry.file, line=entry.line, code="overflow")
            if row <= _ROWS_MEASURED:
                self._widths[at] = max(self._widths[at], *(len(t) + 2 for t in text.split("\n")))
        # The rows above are on disk by now, and XlsxWriter would keep their heights for ever.
        sheet.row_info.clear()
        sheet.row_sizes.clear()
        if breaks := max(map(str.count, cells, repeat("\n"))):  # LibreOffice does not fit them.
            sheet.set_row(row, _LINE_HEIGHT * min(breaks + 1, _MOST_LINES_SHOWN))


def _holds_numbers(column: str) -> bool:
    part, key = names.FLAT.get(column, ("", ""))
    kind = schema.PART_SHAPES[part].by_key[key].kind if part else None
    return column == "priority" or kind in (schema.Kind.WHOLE, schema.Kind.DECIMAL)


def _size_of(cells: Sequence[str]) -> int:
    return len("".join(cells).encode()) + _CELL_BYTES * (len(cells) - cells.count(""))


@contextmanager
def _spilling() -> Iterator[None]:
    try:
        yield
    except (OSError, FileCreateError) as error:
        raise OutputError(f"a temporary file cannot be written ({error}); see --temp-dir") from None
