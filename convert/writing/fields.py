"""Which fields are written, and the count of those that the format cannot hold."""

from collections import Counter

import msgspec

from convert.errors import quoted
from convert.formats import Format
from convert.model import names
from convert.model.batch import Facts
from convert.model.entry import (
    CORE_FIELDS,
    DIFF_FIELDS,
    FIELDS,
    Entry,
    add_extra_keys,
    beyond_core,
    count_with,
    empty_value,
)
from convert.report import Reporter
from convert.writing.settings import WriteSettings


def are_enough(facts: Facts, format: Format, settings: WriteSettings) -> bool:
    """Whether no later input can change which fields are written."""
    if settings.fields:
        return all(name in (*FIELDS, "source") or facts.column(name) for name in settings.fields)
    return bool(facts.tables) or not format.is_table


class FieldChoice:
    def __init__(self, format: Format, facts: Facts, settings: WriteSettings) -> None:
        self.aliases: dict[str, str] = {}
        self.unheld = Counter[str]()
        self.unheld_keys: set[str] = set()
        leading = DIFF_FIELDS if facts.is_diff and "extra" in format.fields else ()
        if settings.fields:
            wanted = [self._resolved(name, facts) for name in settings.fields]
            wanted += ["source"] * settings.with_source
            self.written = tuple(dict.fromkeys((*leading[:1], *wanted)))
            known = (*FIELDS, "source", *leading, *self.aliases)
            self.columns = tuple(name for name in self.written if name not in known)
        else:
            table = facts.tables[0] if facts.tables and format.is_table else {}
            own = (name for name, field in table.items() if field is None)
            self.columns = tuple(name for name in own if name not in (*names.MAPPABLE, *leading))
            has_source = settings.with_source or "source" in table.values()
            last = ("extra", "source") if has_source else ("extra",)
            self.written = (*leading, *FIELDS[:-1], *self.columns, *last)
        meant = {self.aliases.get(name, name) for name in self.written}
        meant |= {"extra"} if self.columns else set()
        self._unheld = [n for n in (*FIELDS, "source") if n in meant and n not in format.fields]
        self._unpicked = [name for name in FIELDS[1:] if name not in meant]
        self._drops_stored_source = not settings.fields and "source" not in meant
        self._unseen = {name for name in self.columns if not facts.column(name)}

    def _resolved(self, name: str, facts: Facts) -> str:
        if facts.is_diff and name in DIFF_FIELDS:
            return name
        if field := facts.field_for(name):
            if field != name:
                self.aliases[name] = field
            return name
        return facts.key_for(name)

    def fit(self, entries: list[Entry]) -> list[Entry]:
        if self._unheld or self._unseen:
            self._count(entries, beyond_core(entries))
        if self._drops_stored_source and (stored := len([e for e in entries if e.stored_in])):
            self.unheld["source"] += stored
        if not self._unpicked:
            return entries
        absent = {name: empty_value(name) for name in self._unpicked}
        return [msgspec.structs.replace(entry, **absent) for entry in entries]

    def _count(self, entries: list[Entry], rich: list[Entry]) -> None:
        for name in self._unheld:
            if count := count_with(name, entries if name in (*CORE_FIELDS, "source") else rich):
                self.unheld[name] += count
        if "extra" in self._unheld:
            add_extra_keys(self.unheld_keys, rich)
        self._unseen.difference_update(*(entry.extra for entry in rich))

    def finish(self, reporter: Reporter) -> None:
        order = (*FIELDS, "source")  # And not the order in which batches happened to show them.
        self.unheld = Counter({name: self.unheld[name] for name in order if name in self.unheld})
        for name in sorted(self._unseen):
            reporter.add("unknown-field", f"--fields names {quoted(name)}, which no entry has")
