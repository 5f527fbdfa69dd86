"""Writes CSV and TSV."""

from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter

from convert.formats.delimited.cells import SPECIAL, cell_of
from convert.formats.encoder import Shard
from convert.formats.writer import Writer
from convert.model.entry import Entry


class CsvWriter(Writer):
    delimiter = ","

    @cached_property
    def _own(self) -> frozenset[str]:
        return frozenset(self.setup.columns)

    def header(self, shard: Shard) -> str:
        return self.delimiter.join(map(cell_of, self.setup.fields)) + "\n"

    def records(self, entries: Sequence[Entry]) -> list[bytes]:
        columns = [self._column(name, entries) for name in self.setup.fields]
        rows = map(self.delimiter.join, zip(*columns, strict=True))
        return [(row or '""').encode() + b"\n" for row in rows]

    def _column(self, name: str, entries: Sequence[Entry]) -> list[str]:
        if name in self._own:
            return [cell_of(self._own_value(entry, name)) for entry in entries]
        if name == "extra":
            if not any(map(attrgetter("extra"), entries)):
                return [""] * len(entries)
            return [cell_of(self._other_extra(entry)) for entry in entries]
        values = list(map(attrgetter(field := self.setup.aliases.get(name, name)), entries))
        if field == "priority":
            spelled = {value: cell_of(value) for value in set(values)}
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
        return list(map(cell_of, values))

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
