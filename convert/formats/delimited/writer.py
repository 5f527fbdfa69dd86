"""Writes CSV and TSV, with a guard before any cell that a spreadsheet would run."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from convert.advice import advise
from convert.errors import quoted
from convert.formats.delimited.cells import SPECIAL, for_csv, for_tsv, is_formula
from convert.formats.encoder import Shard
from convert.formats.tables.values import ColumnValues, text_of
from convert.formats.writer import Writer
from convert.model.entry import Entry, is_empty


class CsvWriter(Writer):
    delimiter = ","
    quote = staticmethod(for_csv)

    @cached_property
    def _values(self) -> ColumnValues:
        return ColumnValues(self.setup)

    def header(self, shard: Shard) -> str:
        return self.delimiter.join(self._cell(name, None) for name in self.setup.fields) + "\n"

    def records(self, entries: Sequence[Entry]) -> list[bytes]:
        columns = [self._column(*column, entries) for column in self._values.of(entries)]
        rows = map(self.delimiter.join, zip(*columns, strict=True))
        return [(row or '""').encode() + b"\n" for row in rows]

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
            if entry:
                self.problem("formula-guard", message, entry, advice=advice)
            else:
                self.setup.reporter.add("formula-guard", message, advice=advice)
            text = text.removesuffix(start) + "'" + start
        return self.quote(text)


class TsvWriter(CsvWriter):
    delimiter = "\t"
    quote = staticmethod(for_tsv)

    def _loc(self, entry: Entry) -> str:
        url = re.sub(r"[\t\r\n]", lambda found: f"%{ord(found[0]):02X}", entry.loc)
        if url != entry.loc:
            self.problem("url-encoded", f"written as {url}", entry)
        return url
