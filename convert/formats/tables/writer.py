"""Writes CSV and TSV."""

import re
from collections.abc import Sequence
from operator import attrgetter

import msgspec

from convert.formats.tables.cells import guard
from convert.formats.writer import Job, Page, Writer
from convert.model.entry import Entry, is_empty
from convert.values import numbers

# Every delimiter is quoted, not only ours: a spreadsheet picks its own by the user's region.
_SPECIAL = ',;\t|"\r\n'
_needs_quotes = re.compile(f"[{_SPECIAL}]").search


class CsvWriter(Writer):
    delimiter = ","

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._own = frozenset(job.columns)

    def header(self, page: Page) -> str:
        return self.delimiter.join(map(_cell, self.job.fields)) + "\n"

    def records(self, entries: Sequence[Entry]) -> list[bytes]:
        columns = [self._column(name, entries) for name in self.job.fields]
        rows = map(self.delimiter.join, zip(*columns, strict=True))
        return [(row or '""').encode() + b"\n" for row in rows]

    def _column(self, name: str, entries: Sequence[Entry]) -> list[str]:
        if name in self._own:
            return [_cell(self._own_value(entry, name)) for entry in entries]
        if name == "extra":
            if not any(map(attrgetter("extra"), entries)):
                return [""] * len(entries)
            return [_cell(self._other_extra(entry)) for entry in entries]
        values = list(map(attrgetter(field := self.job.aliases.get(name, name)), entries))
        if field == "priority":
            spelled = {value: _cell(value) for value in set(values)}
            return [spelled[value] for value in values]
        if not any(values):
            return [""] * len(entries)
        if field in ("loc", "lastmod", "changefreq"):  # These never start like a formula.
            texts = [value or "" for value in values]
            joined = "".join(texts)
            if not any(special in joined for special in _SPECIAL):
                return texts
        if field == "changed":
            values = [" ".join(value) for value in values]
        return list(map(_cell, values))

    def _own_value(self, entry: Entry, name: str) -> object:
        value = entry.extra.get(name)
        # A cell is read back as text, so other types are safer in the `extra` column.
        return value if isinstance(value, str) or "extra" not in self.job.fields else None

    def _other_extra(self, entry: Entry) -> dict[str, object]:
        return {
            name: value
            for name, value in entry.extra.items()
            if name not in self._own or not isinstance(value, str)
        }


class TsvWriter(CsvWriter):
    delimiter = "\t"


def csv_row(*values: object) -> bytes:
    return (",".join(map(_cell, values)) + "\n").encode()


def _cell(value: object) -> str:
    if is_empty(value):
        return ""
    if isinstance(value, float):
        return numbers.spell(value)
    text = guard(value) if isinstance(value, str) else msgspec.json.encode(value).decode()
    return '"' + text.replace('"', '""') + '"' if _needs_quotes(text) else text
