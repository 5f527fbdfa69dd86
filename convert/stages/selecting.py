"""Keeps the entries that meet every condition."""

import re
from collections.abc import Callable, Iterator
from datetime import date
from typing import Annotated, Self, TypedDict, Unpack

from msgspec import Struct

from convert.errors import UsageError
from convert.model.batch import Batch, Batches, Facts
from convert.model.entry import Entry
from convert.model.settings import ValueSettings
from convert.options import Option, Strings, pick, regex, strings
from convert.report import Report
from convert.stages.conditions import Condition
from convert.stages.context import Context, SharedOptions
from convert.stages.given import Entries
from convert.stages.stage import InDiff, Stage
from convert.stages.stream import EntryStream
from convert.values import dates


class SelectOptions(TypedDict, total=False):
    include: Annotated[Strings, Option("Keep URLs that match.", "REGEX", is_repeatable=True)]
    exclude: Annotated[Strings, Option("Drop URLs that match.", "REGEX", is_repeatable=True)]
    since: Annotated[
        str | date | None, Option("Keep entries modified on or after this date.", "DATE")
    ]
    until: Annotated[
        str | date | None, Option("Keep entries modified on or before this date.", "DATE")
    ]
    where: Annotated[
        Strings,
        Option(
            "Test a field or column; also !=, <, <=, >, >=, ~ (regex), !~.",
            "FIELD=VALUE",
            is_repeatable=True,
        ),
    ]


class _Keywords(SelectOptions, SharedOptions):
    pass


def select(
    entries: Entries, *, report: Report | None = None, **options: Unpack[_Keywords]
) -> EntryStream:
    """Filter by `include`, `exclude`, `since`, `until` and `where`."""
    return STAGE.apply(entries, report, options)


class _Selection(Struct, frozen=True):
    included: list[re.Pattern[str]]
    excluded: list[re.Pattern[str]]
    since: str | None
    until: str | None
    conditions: list[Condition]

    @classmethod
    def parse(cls, options: SelectOptions, values: ValueSettings) -> Self | None:
        if not pick(options, SelectOptions):
            return None
        return cls(
            [regex(text, "--include") for text in strings(options.get("include"))],
            [regex(text, "--exclude") for text in strings(options.get("exclude"))],
            values.option_date(options.get("since"), "--since"),
            values.option_date(options.get("until"), "--until"),
            [Condition.parse(text, values) for text in strings(options.get("where"))],
        )

    def __call__(self, batches: Batches, context: Context) -> Batches:
        tests = list(self._tests(context.values))
        unknown, seen, has_entries = self.conditions, Facts(), False
        for batch in batches:
            unknown = [condition for condition in unknown if not condition.is_known_in(batch)]
            seen, has_entries = seen | batch.facts, has_entries or bool(batch.entries)
            conditions = (each.test_for(batch.facts, context.values) for each in self.conditions)
            passing, kept = iter(batch.entries), list[Entry]()
            for test in (*tests, *conditions):
                passing = filter(test, passing)
            try:
                kept.extend(passing)
            except UsageError:  # A limit may be reached before an entry that cannot be judged.
                yield _narrowed(batch, kept, context.report)
                raise
            yield _narrowed(batch, kept, context.report)
        if unknown and has_entries:
            raise unknown[0].unknown(seen)

    def _tests(self, values: ValueSettings) -> Iterator[Callable[[Entry], object]]:
        if included := self.included:
            yield lambda entry: any(pattern.search(entry.loc) for pattern in included)
        if excluded := self.excluded:
            yield lambda entry: not any(pattern.search(entry.loc) for pattern in excluded)
        if self.since:
            start = dates.instant(values.zoned(self.since))
            yield lambda entry: dates.instant(entry.lastmod) >= start
        if self.until:
            end = dates.last_instant(values.zoned(self.until))
            yield lambda entry: dates.instant(entry.lastmod) <= end


def _narrowed(batch: Batch, kept: list[Entry], report: Report) -> Batch:
    def settle(stop: int | None) -> None:
        seen = None if stop is None else list(map(id, batch.entries)).index(id(kept[stop - 1])) + 1
        report.filtered += len(batch.entries[:seen]) - len(kept[:stop])
        batch.settle(seen)

    return Batch(kept, batch.facts, settle)


STAGE = Stage("Select", SelectOptions, _Selection.parse, InDiff.BOTH)
