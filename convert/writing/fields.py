"""Which fields are written, and the count of those that the format cannot hold."""

from operator import attrgetter

import msgspec

from convert.errors import quoted
from convert.formats import Format
from convert.model import names
from convert.model.entry import CORE_FIELDS, DIFF_FIELDS, FIELDS, Entry, beyond_core, empty_value
from convert.options import WriteOptions, comma_list
from convert.stages.stream import Origin


class FieldChoice:
    def __init__(self, row: Format, origin: Origin, options: WriteOptions) -> None:
        self._report = origin.report
        self.aliases: dict[str, str] = {}
        picked = comma_list(options.get("fields"))
        has_source = options.get("with_source") or (
            row.is_table and "source" in origin.columns.values()
        )
        leading = DIFF_FIELDS if origin.is_diff and "extra" in row.fields else ()
        if picked:
            wanted = [self._resolved(name, origin) for name in picked if name]
            wanted += ["source"] * bool(options.get("with_source"))
            self.written = tuple(dict.fromkeys((*leading[:1], *wanted)))
            known = (*FIELDS, "source", *leading, *self.aliases)
            self.columns = tuple(name for name in self.written if name not in known)
        else:
            own = [name for name, field in origin.columns.items() if field is None]
            reserved = (*names.MAPPABLE, *leading, *origin.dropped_columns)
            self.columns = tuple(name for name in own if row.is_table and name not in reserved)
            last = ("extra", "source") if has_source else ("extra",)
            self.written = (*leading, *FIELDS[:-1], *self.columns, *last)
        meant = {self.aliases.get(name, name) for name in self.written}
        meant |= {"extra"} if self.columns else set()
        self._unheld = [
            name for name in (*FIELDS, "source") if name in meant and name not in row.fields
        ]
        self._unpicked = [name for name in FIELDS[1:] if name not in meant]
        self._drops_stored_source = not picked and "source" not in meant
        self._unseen = {name for name in self.columns if picked and name not in origin.all_columns}

    def _resolved(self, name: str, origin: Origin) -> str:
        if origin.is_diff and name in DIFF_FIELDS:
            return name
        if field := origin.field_for(name):
            if field != name:
                self.aliases[name] = field
            return name
        return names.find(name, list(origin.all_columns)) or name

    def fit(self, entries: list[Entry]) -> list[Entry]:
        if self._unheld or self._unseen:
            self._count(entries, beyond_core(entries))
        if self._drops_stored_source and (stored := len([e for e in entries if e.stored_in])):
            self._report.unheld["source"] += stored
        if not self._unpicked:
            return entries
        absent = {name: empty_value(name) for name in self._unpicked}
        return [msgspec.structs.replace(entry, **absent) for entry in entries]

    def _count(self, entries: list[Entry], rich: list[Entry]) -> None:
        for name in self._unheld:
            values = map(attrgetter(name), entries if name in (*CORE_FIELDS, "source") else rich)
            if count := len([value for value in values if value or value == 0]):
                self._report.unheld[name] += count
        self._unseen.difference_update(*(entry.extra for entry in rich))

    def finish(self) -> None:
        for name in sorted(self._unseen):
            self._report.add("unknown-field", f"--fields names {quoted(name)}, which no entry has")
