"""Writes xlsx. XlsxWriter keeps the rows in temporary files, and packs them at the end."""

import io
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from convert import limits
from convert.advice import advise
from convert.errors import OutputError, quoted
from convert.formats.encoder import Capacity, Encoder, Setup, Shard
from convert.formats.tables.values import ColumnValues, text_of
from convert.formats.workbooks import AUTHOR, FIRST_SHEET, continuation
from convert.model import names, schema
from convert.model.entry import Entry
from convert.report import Writable
from convert.values import numbers, urls

_CREATED = datetime(2000, 1, 1, tzinfo=UTC)  # Not the clock's, so that the bytes repeat.
# Links and row heights stay in memory, so only this many rows get them. Links also slow Excel down.
_MOST_STYLED = 10_000
# These are upper bounds for the empty package, and for the markup of a cell.
_FRAME_BYTES, _CELL_BYTES = 16 * 1024, 80
_NARROWEST, _WIDEST, _FILTER_WIDTH = 10, 70, 4
_ROWS_MEASURED = 1_000
_LINE_HEIGHT, _MOST_LINES_SHOWN = 15, 12
_LINK = {"valign": "top", "font_color": "#0563C1", "underline": 1}


class XlsxWriter(Encoder):
    """Writes entries as one table."""

    def __init__(self, file: Writable, shard: Shard, setup: Setup) -> None:
        super().__init__(file, shard, setup)
        assert setup.overview
        self._values = ColumnValues(setup)
        self._has_links = setup.overview.entries <= _MOST_STYLED
        self._size = _FRAME_BYTES + _size_of(setup.fields)
        numeric = [
            name in setup.overview.numeric or _holds_numbers(setup.aliases.get(name, name))
            for name in setup.fields
        ]
        self._book = Workbook(setup.title or "", setup.temp_dir)
        self._table = TableWriter(self._book, FIRST_SHEET, setup.fields, numeric)

    def add(self, entries: Sequence[Entry], room: Capacity) -> int:
        columns = [list(map(text_of, values)) for _, values in self._values.of(entries)]
        rows = list(zip(*columns, strict=True))
        sizes = list(map(_size_of, rows))
        count = room.less(self._size).fits(entries, sizes)
        for entry, cells in zip(entries[:count], rows, strict=False):
            try:
                self._table.add(cells, entry.loc if self._has_links else None)
            except OutputError as error:
                error.source, error.line = entry.file, entry.line
                raise
        self._size += sum(sizes[:count])
        return count

    def finish(self) -> None:
        self._table.finish()
        self._book.save(self.file)

    def close(self) -> None:
        self._book.close()


class Workbook:
    """A workbook in the making. Call `close` after `save`, or after a failure."""

    def __init__(self, title: str, temp_dir: Path | None) -> None:
        with _spilling():
            self._folder = TemporaryDirectory(dir=temp_dir)
            self._packed = TemporaryFile(dir=temp_dir)  # noqa: SIM115
        options = {"constant_memory": True, "tmpdir": self._folder.name, "use_zip64": True}
        self._book = xlsxwriter.Workbook(_ZipTarget(self._packed), options)
        self._book.set_properties({"author": AUTHOR, "created": _CREATED, "title": title})
        self.plain = self.style(valign="top")
        self.wrapped = self.style(valign="top", text_wrap=True)
        self.link = self.style(**_LINK)
        self.wrapped_link = self.style(**_LINK, text_wrap=True)
        self.heading = self.style(bold=True, bg_color="#DDE6F0", bottom=1)

    def style(self, **properties: object) -> Any:
        """Return a cell format, given by XlsxWriter's names for its properties."""
        return self._book.add_format(properties)

    def add_sheet(self, name: str) -> Any:
        """Return a new worksheet of XlsxWriter. Its rows must be written from the top down."""
        with _spilling():
            return self._book.add_worksheet(name)

    def save(self, file: Writable) -> None:
        with _spilling():
            self._book.close()
        self._packed.seek(0)
        shutil.copyfileobj(self._packed, file)

    def close(self) -> None:
        # XlsxWriter has no call to give up a workbook, and Windows removes no file that is open.
        attributes = [value for sheet in self._book.worksheets() for value in vars(sheet).values()]
        sheet_files = [value for value in attributes if isinstance(value, io.IOBase)]
        for file in (*sheet_files, self._packed):
            with suppress(OSError):
                file.close()
        self._folder.cleanup()


class _ZipTarget:
    """The file that XlsxWriter packs into. Once it is closed, further writes are dropped.

    If a signal or a full disk stops the packing, XlsxWriter leaves its `ZipFile` open. When Python
    collects that object, it tries to end the archive, and prints a traceback if it cannot.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._last_seek = 0

    def write(self, data: bytes) -> int:
        return len(data) if self._file.closed else self._file.write(data)

    def seek(self, position: int) -> int:
        self._last_seek = position
        return position if self._file.closed else self._file.seek(position)

    def tell(self) -> int:
        return self._last_seek if self._file.closed else self._file.tell()

    def flush(self) -> None:
        if not self._file.closed:
            self._file.flush()


class TableWriter:
    """Rows under a frozen header with filters. When a sheet is full, they go on in another.

    `numeric` says for each column whether a text that is a plain number is written as a number.
    If the table `wraps`, a long text goes on in further lines of its cell, and is not cut off.
    """

    def __init__(
        self,
        book: Workbook,
        name: str,
        headings: Sequence[str],
        numeric: Sequence[bool],
        *,
        wraps: bool = False,
    ) -> None:
        self.sheets: list[Any] = []
        self._book = book
        self._name = name
        self._headings = headings
        self._numeric = numeric
        self._wraps = wraps
        self._widths = [len(heading) + _FILTER_WIDTH for heading in headings]
        self._count = 0  # The rows of all its sheets.
        self._sheet_size = self._row = 0
        self._start_sheet()

    def add(self, cells: Sequence[str], link: str | None) -> None:
        """Add a row. The cell that is `link` can be clicked."""
        size = _size_of(cells)
        if self._is_full(size):
            self.finish()
            self._start_sheet()
        self._count += 1
        self._row += 1
        self._sheet_size += size
        try:
            self._write_cells(cells, link if self._count <= _MOST_STYLED else None)
        except OSError as error:
            raise _cannot_spill(error) from None
        if self._count <= _MOST_STYLED:
            self._measure(cells)

    def finish(self) -> None:
        """End the present sheet."""
        sheet = self.sheets[-1]
        sheet.autofilter(0, 0, self._row, len(self._widths) - 1)
        for at, width in enumerate(self._widths):
            sheet.set_column(at, at, min(max(width, _NARROWEST), _WIDEST))

    def _is_full(self, size: int) -> bool:
        """Return whether a row would pass Excel's limit, or come close to our reader's."""
        rows = self._row + 2
        return (
            rows > min(limits.SHEET_ROWS, limits.SHEET_CELLS // len(self._widths))
            or self._sheet_size + size > limits.SHEET_BYTES * 3 // 4
        )

    def _start_sheet(self) -> None:
        name = continuation(self._name, len(self.sheets) + 1) if self.sheets else self._name
        self.sheets.append(sheet := self._book.add_sheet(name))
        sheet.freeze_panes(1, 0)
        for at, heading in enumerate(self._headings):
            if sheet.write_string(0, at, heading, self._book.heading):
                message = f"Excel has no room for the column {quoted(heading)}"
                raise OutputError(message, code="overflow")
        self._sheet_size = self._row = 0

    def _write_cells(self, cells: Sequence[str], link: str | None) -> None:
        """Write each cell by its type, since XlsxWriter's `write` takes some texts for formulas."""
        book, sheet, row = self._book, self.sheets[-1], self._row
        for at, text in enumerate(cells):
            if not text:
                continue
            if self._numeric[at] and numbers.is_plain(text.removesuffix(".0")):
                sheet.write_number(row, at, float(text), book.plain)
            elif text is link and urls.all_publishable([text]):
                style = book.wrapped_link if self._wraps else book.link
                sheet.write_url(row, at, text, style, text)
            elif sheet.write_string(row, at, text, self._style_for(text)):
                message = (
                    f"a value of {quoted(self._headings[at])} is longer than the "
                    f"{limits.CELL_LENGTH:,} characters that Excel takes in a cell"
                )
                advice = advise("{} it, or write CSV with {}", drop=None, flat=True)
                raise OutputError(message, advice, code="overflow")

    def _style_for(self, text: str) -> Any:
        return self._book.wrapped if self._wraps or "\n" in text else self._book.plain

    def _measure(self, cells: Sequence[str]) -> None:
        """Make room for the present row. LibreOffice does not fit a row to its lines by itself."""
        lines = [text.split("\n") for text in cells]
        if self._row <= _ROWS_MEASURED:
            for at, texts in enumerate(lines):
                self._widths[at] = max(self._widths[at], max(map(len, texts)) + 2)
        if self._wraps:
            lines = [textwrap.wrap(text, _WIDEST) if len(text) > _WIDEST else [] for text in cells]
        if (height := max(map(len, lines))) > 1:
            self.sheets[-1].set_row(self._row, _LINE_HEIGHT * min(height, _MOST_LINES_SHOWN))


def _holds_numbers(column: str) -> bool:
    part, key = names.FLAT.get(column, ("", ""))
    kind = schema.PART_SHAPES[part].by_key[key].kind if part else None
    return column == "priority" or kind in schema.NUMBER_KINDS


def _size_of(cells: Sequence[str]) -> int:
    return len("".join(cells).encode()) + _CELL_BYTES * (len(cells) - cells.count(""))


@contextmanager
def _spilling() -> Iterator[None]:
    try:
        yield
    except (OSError, FileCreateError) as error:
        raise _cannot_spill(error) from None


def _cannot_spill(error: Exception) -> OutputError:
    advice = advise("pass {} with a folder that has room", temp_dir=None)
    return OutputError(f"a temporary file cannot be written ({error})", advice)
