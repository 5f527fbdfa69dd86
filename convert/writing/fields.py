"""Which fields are written, and the count of those that the format cannot hold."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import compress, count
from operator import attrgetter
from typing import TYPE_CHECKING

import msgspec

from convert.errors import Problem, quoted
from convert.formats import Format
from convert.model import names
from convert.model.batch import Facts
from convert.model.entry import (
    CORE_FIELDS,
    DIFF_FIELDS,
    FIELDS,
    NESTED_FIELDS,
    Entry,
    add_extra_keys,
    beyond_core,
    count_with,
    empty_value,
)
from convert.model.packing import pack
from convert.model.paths import Path, is_in_part, path_of, with_only
from convert.report import Reporter
from convert.values.text import REPLACEMENT
from convert.writing.settings import WriteSettings

if TYPE_CHECKING:
    from convert.writing.survey import Survey


def are_enough(facts: Facts, format: Format, settings: WriteSettings) -> bool:
    """Whether no later input can change which fields are written."""
    if settings.fields:
        return all(name in (*FIELDS, "source") or facts.column(name) for name in settings.fields)
    return bool(facts.tables) or not format.is_table


class FieldChoice:
    def __init__(
        self, format: Format, facts: Facts, settings: WriteSettings, survey: "Survey | None"
    ) -> None:
        self._format = format
        self.aliases: dict[str, str] = {}
        self.paths: dict[str, Path] = {}
        self.unheld = Counter[str]()
        self.unheld_keys: set[str] = set()
        leading: tuple[str, ...] = DIFF_FIELDS if facts.is_diff and "extra" in format.fields else ()
        leading = leading if facts.is_rewritten or settings.fields else leading[:-1]
        if settings.fields:
            wanted = [self._resolved(name, facts) for name in settings.fields]
            wanted += ["source"] * settings.with_source
            self.written = tuple(dict.fromkeys((*leading[:1], *wanted)))
            known = (*FIELDS, "source", *leading, *self.aliases)
            self.columns = tuple(name for name in self.written if name not in known)
        else:
            table = facts.tables[0] if facts.tables and format.is_table else {}
            table = {**table, **dict.fromkeys(sorted(facts.added) if format.is_table else ())}
            own = (name for name, field in table.items() if field is None and not survey)
            self.columns = tuple(name for name in own if name not in (*names.MAPPABLE, *leading))
            has_source = settings.with_source or "source" in table.values()
            last = ("extra", "source") if has_source else ("extra",)
            self.written = (*leading, *FIELDS[:-1], *self.columns, *last)
        whole = {self.aliases.get(name, name) for name in self.written if name not in self.paths}
        self._partly = [path for path in self.paths.values() if path[0] not in whole]
        meant = whole | {path[0] for path in self._partly} | ({"extra"} if self.columns else set())
        self._unheld = [n for n in (*FIELDS, "source") if n in meant and n not in format.fields]
        self._unpicked = [name for name in FIELDS[1:] if name not in meant]
        self._drops_stored_source = not settings.fields and "source" not in meant
        self._unseen = {name for name in self.columns if not facts.column(name)}
        self._holds_all_extra = "extra" in whole
        if survey:
            self._flatten(survey, facts, leading, are_picked=bool(settings.fields))

    def _resolved(self, name: str, facts: Facts) -> str:
        if facts.is_diff and name in DIFF_FIELDS:
            return name
        field, *steps = path = path_of(name, facts)
        if is_in_part(path):
            self.paths[name] = path
        elif steps:
            return facts.key_for(name)
        if field != name:
            self.aliases[name] = field
        return name

    def _flatten(
        self, survey: "Survey", facts: Facts, leading: tuple[str, ...], *, are_picked: bool
    ) -> None:
        """Put the columns that have values in the place of each field. JSON goes to the right."""
        written: list[str] = []
        for name in self.written:
            field = self.aliases.get(name, name)
            is_spread = field in (NESTED_FIELDS if are_picked else FIELDS)
            if is_spread and name not in self.paths:
                found = survey.columns_for(field, facts)
                if field == "extra":
                    found += [field] * any(key in leading for key in found)
                    self.columns += tuple(key for key in found if key not in (field, *leading))
                written += found
            else:
                written.append(name)
        if not are_picked:
            written.sort(key=NESTED_FIELDS.__contains__)
        self.written = tuple(dict.fromkeys(written)) or ("loc",)

    def fit(self, entries: list[Entry]) -> list[Entry]:
        if self._unheld or self._unseen:
            self._count(entries, beyond_core(entries))
        if self._drops_stored_source and (stored := len([e for e in entries if e.stored_in])):
            self.unheld["source"] += stored
        if self._partly and not self._format.is_table:
            entries = [with_only(self._partly, entry) for entry in entries]
        if not self._unpicked:
            return entries
        absent = {name: empty_value(name) for name in self._unpicked}
        return [msgspec.structs.replace(entry, **absent) for entry in entries]

    def _count(self, entries: list[Entry], rich: list[Entry]) -> None:
        self._unseen.difference_update(*(entry.extra for entry in rich))
        if held_keys := self._format.held_keys:
            rich = [
                _without_keys(entry, held_keys(entry)) if entry.extra else entry for entry in rich
            ]
        for name in self._unheld:
            if found := count_with(name, entries if name in (*CORE_FIELDS, "source") else rich):
                self.unheld[name] += found
        if "extra" in self._unheld:
            add_extra_keys(self.unheld_keys, rich)

    def apart_at_damage(self, entries: list[Entry]) -> Iterator[tuple[list[Entry], Problem | None]]:
        """Cut in front of each entry whose damage is written, so that it is told in its turn."""
        start, damage = 0, None
        for at in compress(count(), map(attrgetter("is_damaged"), entries)):
            if name := self._damaged_field(entries[at]):
                yield entries[start:at], damage
                message = f"{name} is written with {REPLACEMENT} for undecodable bytes"
                start, damage = (
                    at,
                    entries[at].problem("damaged-value", f"{message}; try --encoding"),
                )
        yield entries[start:] if start else entries, damage

    def _damaged_field(self, entry: Entry) -> str | None:
        values = {name: getattr(entry, name) for name in FIELDS if name not in self._unheld}
        if "extra" in values and not self._holds_all_extra:
            values["extra"] = [entry.extra.get(name) for name in self.columns]
        return next(
            (name for name, value in values.items() if REPLACEMENT.encode() in pack(value)), None
        )

    def finish(self, reporter: Reporter) -> None:
        order = (*FIELDS, "source")  # And not the order in which batches happened to show them.
        self.unheld = Counter({name: self.unheld[name] for name in order if name in self.unheld})
        for name in sorted(self._unseen):
            reporter.add("unknown-field", f"--fields names {quoted(name)}, which no entry has")


def _without_keys(entry: Entry, keys: Collection[str | None]) -> Entry:
    extra = {key: value for key, value in entry.extra.items() if key not in keys}
    return msgspec.structs.replace(entry, extra=extra)
