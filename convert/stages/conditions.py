"""--where: a test of a field, a column or a part's key."""

import re
from collections.abc import Callable
from functools import partial
from typing import Self

import msgspec
from msgspec import Struct

from convert.errors import UsageError, listed, quoted
from convert.model.batch import Batch, Facts
from convert.model.entry import Entry
from convert.model.paths import path_of, values_at
from convert.model.settings import ValueSettings
from convert.options import regex
from convert.stages.comparisons import OPERATORS, Comparison
from convert.values import numbers

_SYNTAX = r"(?s)(.+?)(!=|!~|<=|>=|=|~|<|>)(.*)"


def name_in(condition: str) -> str:
    found = re.fullmatch(_SYNTAX, condition)
    return found[1].strip() if found else ""


class Condition(Struct, frozen=True):
    name: str
    value: str
    pattern: re.Pattern[str] | None
    is_negated: bool
    comparison: Comparison | None

    @classmethod
    def parse(cls, text: str, settings: ValueSettings) -> Self:
        found = re.fullmatch(_SYNTAX, text)
        if not found:
            raise UsageError(
                f"--where takes FIELD=VALUE, or !=, ~, !~, <, <=, > or >=; not {quoted(text)}"
            )
        pattern = regex(found[3], "--where") if found[2].endswith("~") else None
        sign, value = found[2], found[3].strip()
        comparison = Comparison.parse(sign, value, settings) if sign in OPERATORS else None
        return cls(found[1].strip(), value, pattern, sign.startswith("!"), comparison)

    def test_for(self, facts: Facts, settings: ValueSettings) -> Callable[[Entry], bool]:
        path = path_of(self.name, facts)
        if comparison := self.comparison:
            is_date = path[0] != "extra" and path[-1].endswith(("lastmod", "_date"))
            holds = partial(comparison.holds, settings=settings, is_date=is_date)
            return lambda entry: any(holds(str(value)) for value in values_at(entry, path))
        return lambda entry: (
            any(map(self._matches, values_at(entry, path) or [""])) != self.is_negated
        )

    def is_known_in(self, batch: Batch) -> bool:
        path = path_of(self.name, batch.facts)
        return bool(
            path != ("extra", self.name)
            or batch.facts.column(self.name)
            or any(values_at(entry, path) for entry in batch.entries)
        )

    def is_held_in(self, batch: Batch) -> bool:
        """Stricter than `is_known_in`: a list has no dates, nor a table without that column."""
        facts, path = batch.facts, path_of(self.name, batch.facts)
        is_field = path[0] != "extra" and path[0] in facts.fields and not facts.tables
        has_column = facts.column(self.name) or any(
            path[0] in t.values() for t in facts.tables if path[0] != "extra"
        )
        return bool(
            is_field or has_column or any(values_at(entry, path) for entry in batch.entries)
        )

    def unknown(self, facts: Facts) -> UsageError:
        known = dict.fromkeys(name for table in facts.tables for name in table)
        columns = listed(list(known))
        return UsageError(
            f"--where names {quoted(self.name)}, which is no field and which no entry has"
            + (f"; the columns are {columns}" if columns else "")
        )

    def _matches(self, value: object) -> bool:
        text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        if self.pattern:
            return bool(self.pattern.search(text))
        if isinstance(value, int | float) and not isinstance(value, bool):
            return value == numbers.decimal(self.value)
        return text == self.value
