"""Writes CSV and TSV."""

import re
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter

from convert.errors import quoted
from convert.formats.delimited.cells import SPECIAL, for_csv, for_tsv, is_formula, text_of
from convert.formats.encoder import Shard
from convert.formats.writer import Writer
from convert.model.entry import Entry


class CsvWriter(Writer):
    delimiter = ","
    quote = staticmethod(for_csv)

    @cached_property
    def _own(self) -> frozenset[str]:
        return frozenset(self.setup.columns)

    def header(self, shard: Shard) -> str:
        return self.delimiter.join(self._cell(name, None) for name in self.setup.fields) + "\n"

    def records(self, entries: Sequence[Entry]) -> list[bytes]:
        columns = [self._column(name, entries) for name in self.setup.fields]
        rows = map(self.delimiter.join, zip(*columns, strict=True))
        return [(row or '""').encode() + b"\n" for row in rows]

    def _column(self, name: str, entries: Sequence[Entry]) -> list[str]:
        if name in self._own:
            return [self._cell(self._own_value(entry, name), entry) for entry in entries]
        if name == "extra":
            if not any(map(attrgetter("extra"), entries)):
                return [""] * len(entries)
            return [self._cell(self._other_extra(entry), entry) for entry in entries]
        values = list(map(attrgetter(field := self.setup.aliases.get(name, name)), entries))
        if field == "priority":
            spelled = {value: text_of(value) for value in set(values)}
            return [spelled[value] for value in values]
        if not any(values):
            return [""] * len(entries)
        if field in ("loc", "lastmod", "changefreq"):  # These never start like a formula.
            texts = [value or "" for value in values]
            joined = "".join(texts)
            if not any(special in joined for special in SPECIAL):
                return texts
        if field == "changed":
            values = [" ".join(value) for value in values]
        if field == "loc":
            values = list(map(self._loc, entries))
        return list(map(self._cell, values, entries))

    def _loc(self, entry: Entry) -> str:
        return entry.loc

    def _cell(self, value: object, entry: Entry | None) -> str:
        text = text_of(value)
        if isinstance(value, str) and self.setup.guards_formulas and is_formula(text):
            message = (
                f"put ' before {quoted(text, 40)}, which a spreadsheet would run; see --no-guard"
            )
            if entry:
                self.problem("formula-guard", message, entry)
            else:
                self.setup.reporter.add("formula-guard", message)
            text = "'" + text
        return self.quote(text)

    def _own_value(self, entry: Entry, name: str) -> object:
        value = entry.extra.get(name)
        # A cell is read back as text, so other types are safer in the `extra` column.
        return value if isinstance(value, str) or "extra" not in self.setup.fields else None

    def _other_extra(self, entry: Entry) -> dict[str, object]:
        return {
            name: value
            for name, value in entry.extra.items()
            if name not in self._own or not isinstance(value, str)
        }


class TsvWriter(CsvWriter):
    delimiter = "\t"
    quote = staticmethod(for_tsv)

    def _loc(self, entry: Entry) -> str:
        url = re.sub(r"[\t\r\n]", lambda found: f"%{ord(found[0]):02X}", entry.loc)
        if url != entry.loc:
            self.problem("url-encoded", f"written as {url}", entry)
        return url
