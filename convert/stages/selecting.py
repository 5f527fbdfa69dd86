"""Keeps the entries that meet every condition."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from typing import Annotated, Any, Self, TypedDict, Unpack

from msgspec import Struct
from msgspec.structs import replace

from convert.errors import UsageError
from convert.model.batch import Batch, Batches, Facts
from convert.model.entry import PROBE_COLUMNS, Entry
from convert.model.settings import ValueSettings
from convert.options import Option, Strings, pick, regex, strings
from convert.report import Report
from convert.stages.conditions import Condition, name_in
from convert.stages.context import Context, SharedOptions
from convert.stages.given import Entries
from convert.stages.stage import InDiff, Intake, Stage
from convert.stages.stream import EntryStream
from convert.storage.spill import EntryTape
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


def is_probed(options: Mapping[str, Any]) -> bool:
    return bool(options.get("probe") or options.get("indexable"))


def about_probes(options: Mapping[str, Any]) -> list[str]:
    """The conditions that must wait until the pages have been requested."""
    where = strings(options.get("where")) if is_probed(options) else []
    return [text for text in where if name_in(text) in PROBE_COLUMNS]


class _Selection(Struct, frozen=True):
    included: list[re.Pattern[str]]
    excluded: list[re.Pattern[str]]
    since: str | None
    until: str | None
    conditions: list[Condition]

    @classmethod
    def parse(cls, options: SelectOptions, values: ValueSettings) -> Self | None:
        later = about_probes(options)
        where = [text for text in strings(options.get("where")) if text not in later]
        if not pick({**options, "where": where}, SelectOptions):
            return None
        return cls(
            [regex(text, "--include") for text in strings(options.get("include"))],
            [regex(text, "--exclude") for text in strings(options.get("exclude"))],
            values.option_date(options.get("since"), "--since"),
            values.option_date(options.get("until"), "--until"),
            [Condition.parse(text, values) for text in where],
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


class _EitherSide:
    """In a diff, a condition applies to the sides that have its column, which one must."""

    def __init__(self, selection: _Selection) -> None:
        self._selection = selection
        self._unknown = selection.conditions
        self._seen, self._sides, self._has_entries = Facts(), 0, False

    def __call__(self, batches: Batches, context: Context) -> Batches:
        unknown, rest = self._selection.conditions, replace(self._selection, conditions=[])
        if not unknown:
            yield from rest(batches, context)
            return
        with EntryTape(context.temp_dir) as tape:  # Any entry may be the first to have a key.
            for entries in (intake := Intake(rest(batches, context))):
                batch = Batch(entries, intake.facts)
                unknown = [condition for condition in unknown if not condition.is_held_in(batch)]
                tape.add(entries)
            self._end_side(unknown, intake)
            held = [each for each in self._selection.conditions if each not in unknown]
            replayed = intake.replay(tape.lots(), intake.count, context.report)
            yield from _Selection([], [], None, None, held)(replayed, context)

    def _end_side(self, unknown: list[Condition], intake: Intake) -> None:
        self._unknown = [condition for condition in self._unknown if condition in unknown]
        self._seen, self._sides = self._seen | intake.facts, self._sides + 1
        self._has_entries |= bool(intake.count)
        if self._unknown and self._has_entries and self._sides == 2:
            raise self._unknown[0].unknown(self._seen)


def _narrowed(batch: Batch, kept: list[Entry], report: Report) -> Batch:
    def settle(stop: int | None) -> None:
        seen = None if stop is None else list(map(id, batch.entries)).index(id(kept[stop - 1])) + 1
        report.filtered += len(batch.entries[:seen]) - len(kept[:stop])
        batch.settle(seen)

    return Batch(kept, batch.facts, settle)


STAGE = Stage("Select", SelectOptions, _Selection.parse, InDiff.BOTH, _EitherSide)
