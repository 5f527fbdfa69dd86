"""--set and --drop."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from convert.errors import UsageError, quoted
from convert.model import names
from convert.model.batch import Batch, Facts
from convert.model.building import EntryBuilder
from convert.model.entry import FIELDS, NESTED_FIELDS, Entry, empty_value
from convert.model.paths import is_in_part, is_link_in, path_of, values_at
from convert.model.settings import ValueSettings


class Edits(Struct, frozen=True):
    dropped: tuple[str, ...]
    given: dict[str, Any]

    def check(self, settings: ValueSettings) -> None:
        """Fail before any input is read. A name such as Page may yet be a column of its own."""
        Edits(("loc",) * ("loc" in self.dropped), self.given).values(Facts(), settings)

    def values(self, facts: Facts, settings: ValueSettings) -> dict[str, Any]:
        """What --set gives each field or key, read as an input's values are."""
        if "loc" in map(facts.field_for, (*self.dropped, *self.given)):
            raise UsageError("loc cannot be set or dropped; see --rewrite")
        values = {}
        for name, value in self.given.items():
            field = facts.field_for(name)
            if field in (*NESTED_FIELDS, "source"):
                raise UsageError(f"--set takes a field with a single value, not {quoted(name)}")
            builder = EntryBuilder(None, settings)
            example = builder.entry({"loc": "https://example.com/", field or "title": value}, None)
            assert example
            if example.extra:
                raise UsageError(f"--set: {builder.backlog.problems[-1][1].message}")
            values[field or facts.key_for(name)] = getattr(example, field or "title")
        return values

    def unknown(self, names_left: list[str], batch: Batch) -> list[str]:
        """Those of the dropped names that mean nothing to this batch."""
        return [name for name in names_left if not _is_known(name, batch)]

    def apply(self, entries: list[Entry], facts: Facts, settings: ValueSettings) -> Facts:
        """Edit the entries, and return what is true of them then."""
        values = self.values(facts, settings)
        for name in self.dropped:
            _drop(name, facts, entries)
        for name, value in values.items():
            _set(name, value, entries)
        gone = set(map(facts.key_for, self.dropped))
        tables = tuple(
            {
                name: field
                for name, field in table.items()
                if field or not (name in gone or "extra" in gone)
            }
            | {name: None for name in values if name not in (*FIELDS, *table)}
            for table in facts.tables
        )
        return replace(facts, tables=tables, dropped=facts.dropped.union(self.dropped))


def _set(name: str, value: object, entries: list[Entry]) -> None:
    for entry in entries:
        if name in FIELDS:
            setattr(entry, name, value)
        elif value is None:
            entry.extra.pop(name, None)
        else:
            entry.extra[name] = value


def _is_known(name: str, batch: Batch) -> bool:
    facts = batch.facts
    asides = {each for aside in facts.asides for each in (aside, aside.partition(".")[0])}
    return bool(
        facts.field_for(name)
        or facts.column(name)
        or is_in_part(path_of(name, facts))
        or name in asides
        or any(names.find(name, list(entry.extra)) for entry in batch.entries)
    )


def _drop(name: str, facts: Facts, entries: list[Entry]) -> None:
    field, path = facts.field_for(name), path_of(name, facts)
    if len(path) == 2 and is_in_part(path):
        _drop_in_parts(*path, entries=entries)
        return
    for entry in entries:
        if field:
            setattr(entry, field, empty_value(field))
        elif entry.extra and (found := names.find(name, list(entry.extra))):
            del entry.extra[found]


def _drop_in_parts(field: str, key: str, *, entries: list[Entry]) -> None:
    for entry in entries:
        if names.language_of(key):
            entry.alternates = [link for link in entry.alternates if not is_link_in(key, link)]
        else:
            for part in values_at(entry, (field,)):
                setattr(part, key, getattr(type(part)(), key))
