"""Saves the findings of a check as a workbook, a table or JSON lines."""

import textwrap
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

from convert import limits
from convert.addons.check.advice import advice_for
from convert.addons.check.findings import Finding
from convert.context import Context
from convert.errors import UsageError, quoted
from convert.formats import Capacity, Setup, Shard, catalogue
from convert.model.batch import BATCH_WEIGHT
from convert.model.entry import Entry
from convert.options import name_of
from convert.report import Report, Reporter, Writable, to_json
from convert.storage.compression import Compression
from convert.storage.publishing import FileRole
from convert.values.text import printable

_COLUMNS = ("severity", "code", "loc", "message", "file", "line")
_TITLE = "Sitemap check"
_LEGEND = (
    "Search engines reject or ignore what has an error, so start with those. "
    "The sheet Findings lists every case with its page."
)
_SUMMARY_WIDTHS = {"severity": 10, "code": 22, "count": 9, "what it means": 52, "what to do": 60}
_SEVERITY_COLORS = {"error": "#B3261E", "warning": "#8A5A00"}
_LINE_HEIGHT, _ROW_MARGIN = 15, 4


class FindingsFile:
    """The file that `check -o` names. It is published when the run ends well."""

    def __init__(self, output: str, context: Context) -> None:
        name = name_of(output)
        suffix = catalogue.suffix_of(name)
        if suffix not in _WRITERS:
            raise UsageError(
                f"findings cannot be saved as {quoted(suffix)}; "
                "name a file that ends in .xlsx, .csv, .tsv or .jsonl"
            )
        compression = Compression.of(None, None, name)
        self._sink = compression.wrap(
            context.publication.open(output, "--output", FileRole.COMPANION)
        )
        self._writer = _WRITERS[suffix](self._sink, context)
        self.add = self._writer.add

    def finish(self, summary: Sequence[str]) -> None:
        """End the file. A workbook shows the lines of `summary` above its counts."""
        self._writer.finish(summary)
        self._sink.finish()


class _JsonLines:
    def __init__(self, file: Writable, _: Context) -> None:
        self._file = file

    def add(self, finding: Finding) -> None:
        self._file.write(to_json(finding) + b"\n")

    def finish(self, _: Sequence[str]) -> None:
        pass


class _Delimited:
    """Hands each finding to a table's own writer, which quotes cells and guards formulas."""

    def __init__(self, format: str, file: Writable, _: Context) -> None:
        writer = catalogue.writable(format).writer
        assert writer
        # The writer gets a report of its own, since a guarded cell is no fault of the sitemap.
        self._writer = writer(file, Shard(), Setup(Reporter(Report()), _COLUMNS, _COLUMNS))
        self._waiting: list[Entry] = []

    def add(self, finding: Finding) -> None:
        self._waiting.append(Entry("", extra=dict(zip(_COLUMNS, _cells(finding), strict=True))))
        if len(self._waiting) >= BATCH_WEIGHT:
            self._write_waiting()

    def finish(self, _: Sequence[str]) -> None:
        self._write_waiting()
        self._writer.finish()

    def _write_waiting(self) -> None:
        while self._waiting:
            del self._waiting[: self._writer.add(self._waiting, Capacity())]


class _FindingsWorkbook:
    """Writes one sheet that sums up each code, and another with a row for each finding."""

    def __init__(self, file: Writable, context: Context) -> None:
        from convert.formats.workbooks.writer import TableWriter, Workbook

        self._file = file
        self._counts = Counter[tuple[str, str]]()
        self._book = Workbook(_TITLE, context.temp_dir)
        context.publication.resources.enter_context(closing(self._book))
        self._summary = self._book.add_sheet("Summary")
        numeric = [name == "line" for name in _COLUMNS]
        self._table = TableWriter(self._book, "Findings", _COLUMNS, numeric, wraps=True)

    def add(self, finding: Finding) -> None:
        self._counts[finding.severity, finding.code] += 1
        cells = _cells(finding)
        self._table.add(cells, cells[_COLUMNS.index("loc")])

    def finish(self, summary: Sequence[str]) -> None:
        self._table.finish()
        self._write_summary(summary)
        for sheet in (self._summary, *self._table.sheets):
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)
        self._book.save(self._file)

    def _write_summary(self, lines: Sequence[str]) -> None:
        book, sheet = self._book, self._summary
        sheet.hide_gridlines(2)
        for at, width in enumerate(_SUMMARY_WIDTHS.values()):
            sheet.set_column(at, at, width)
        sheet.set_row(0, 2 * _LINE_HEIGHT)
        sheet.write_string(0, 0, _TITLE, book.style(bold=True, font_size=16, valign="vcenter"))
        for row, line in enumerate(lines, 1):
            sheet.write_string(row, 0, _cell(line))
        if self._counts:
            sheet.write_string(len(lines) + 2, 0, _LEGEND, book.style(italic=True))
            self._write_codes(len(lines) + 4)

    def _write_codes(self, top: int) -> None:
        """Write a row for each code: the errors first, and among them the most frequent."""
        book, sheet = self._book, self._summary
        style = partial(
            book.style, valign="vcenter", text_wrap=True, bottom=1, bottom_color="#D9D9D9"
        )
        plain, number = style(), style(num_format="#,##0", align="left")
        for at, heading in enumerate(_SUMMARY_WIDTHS):
            sheet.write_string(top, at, heading, book.heading)
        counts = sorted(self._counts.most_common(), key=lambda pair: pair[0][0] != "error")
        for row, ((severity, code), count) in enumerate(counts, top + 1):
            cells = (severity, code, "", *advice_for(code))
            # LibreOffice does not fit a row to its wrapped text.
            lines = max(map(len, map(textwrap.wrap, cells, _SUMMARY_WIDTHS.values())))
            sheet.set_row(row, max(lines, 2) * _LINE_HEIGHT + _ROW_MARGIN)
            for at, text in enumerate(cells):
                sheet.write_string(row, at, text, plain)
            color = _SEVERITY_COLORS[severity]
            sheet.write_string(row, 0, severity, style(bold=True, font_color=color))
            sheet.write_number(row, 2, count, number)


def _cells(finding: Finding) -> list[str]:
    """Return a finding's text for each of `_COLUMNS`."""
    values = (finding.loc, finding.message, finding.source, finding.line)
    return [finding.severity, finding.code, *(_cell(str(value or "")) for value in values)]


def _cell(text: str) -> str:
    """Return the text as a terminal would show it, cut to what a spreadsheet takes."""
    text = printable(text)
    return text if len(text) <= limits.CELL_LENGTH else text[: limits.CELL_LENGTH - 3] + "..."


_WRITERS: dict[str, Callable[[Writable, Context], _JsonLines | _Delimited | _FindingsWorkbook]] = {
    ".xlsx": _FindingsWorkbook,
    ".csv": partial(_Delimited, "csv"),
    ".tsv": partial(_Delimited, "tsv"),
    **dict.fromkeys((".jsonl", ".ndjson", ""), _JsonLines),
}
