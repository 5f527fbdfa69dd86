"""Writes CSV and TSV, with a guard before any cell that a spreadsheet would run."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from convert.advice import Advice, advise
from convert.errors import quoted
from convert.formats.delimited.cells import (
    SPECIAL,
    for_csv,
    for_flat_tsv,
    for_tsv,
    has_breaks,
    is_formula,
    on_one_line,
)
from convert.formats.encoder import Setup, Shard
from convert.formats.tables.values import ColumnValues, text_of
from convert.formats.writer import Writer
from convert.model.entry import Entry, is_empty
from convert.report import Writable


class CsvWriter(Writer):
    delimiter = ","
    quote = staticmethod(for_csv)
    _empty_row = '""'  # An empty line would be no row.

    @cached_property
    def _values(self) -> ColumnValues:
        return ColumnValues(self.setup)

    def header(self, shard: Shard) -> str:
        return self.delimiter.join(self._cell(name, None) for name in self.setup.fields) + "\n"

    def records(self, entries: Sequence[Entry]) -> list[bytes]:
        columns = [self._column(*column, entries) for column in self._values.of(entries)]
        rows = map(self.delimiter.join, zip(*columns, strict=True))
        return [(row or self._empty_row).encode() + b"\n" for row in rows]

    def _column(self, field: str | None, values: list[Any], entries: Sequence[Entry]) -> list[str]:
        if field == "priority":
            spelled = {value: text_of(value) for value in set(values)}
            return [spelled[value] for value in values]
        if not any(values) and (field or all(map(is_empty, values))):
            return [""] * len(entries)
        if field in ("loc", "lastmod", "changefreq"):  # These never start like a formula.
            texts = [value or "" for value in values]
            joined = "".join(texts)
            if not any(special in joined for special in SPECIAL):
                return texts
        if field == "loc":
            values = list(map(self._loc, entries))
        return list(map(self._cell, values, entries))

    def _loc(self, entry: Entry) -> str:
        return entry.loc

    def _cell(self, value: object, entry: Entry | None) -> str:
        text = text_of(value)
        if (
            isinstance(value, str)
            and self.setup.guards_formulas
            and is_formula(start := text.lstrip("\n"))
        ):
            message = f"put ' before {quoted(text, 40)}, which a spreadsheet would run as a formula"
            advice = advise("to write it unchanged, pass {}", no_guard=True)
            self._tell("formula-guard", message, entry, advice)
            text = text.removesuffix(start) + "'" + start
        return self.quote(text)

    def _tell(self, code: str, message: str, entry: Entry | None, advice: Advice) -> None:
        """Report a change to a cell. Without an entry, the cell is in the header."""
        if entry:
            self.problem(code, message, entry, advice=advice)
        else:
            self.setup.reporter.add(code, message, advice=advice)


class TsvWriter(CsvWriter):
    """Writes one line for each entry. Only a flat table, which is for spreadsheets, has more."""

    delimiter = "\t"
    quote = staticmethod(for_flat_tsv)

    def __init__(self, file: Writable, shard: Shard, setup: Setup) -> None:
        super().__init__(file, shard, setup)
        if not setup.is_flat:
            self._empty_row, self.quote = "", for_tsv
            # A cell of images reads back the same with spaces between its URLs.
            self._values = ColumnValues(setup, between_images=" ")

    def _cell(self, value: object, entry: Entry | None) -> str:
        # Other values become JSON, which has escapes for these characters.
        if isinstance(value, str) and has_breaks(value) and not self.setup.is_flat:
            message = f"wrote a space for each tab and line break in {quoted(value, 40)}"
            self._tell("control-character", message, entry, advise("to keep them, write CSV"))
            self.setup.reporter.note_flattened(entry.file if entry else None)
            value = on_one_line(value)
        return super()._cell(value, entry)

    def _loc(self, entry: Entry) -> str:
        url = re.sub(r"[\t\r\n]", lambda found: f"%{ord(found[0]):02X}", entry.loc)
        if url != entry.loc:
            self.problem("url-encoded", f"written as {url}", entry)
        return url
