"""The stage for --include, --exclude, --since, --until and --where.

It keeps the entries that pass every test. The conditions of --where are in `conditions.py`.
"""

import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache, partial
from operator import attrgetter
from typing import Self, Unpack

from msgspec import Struct
from msgspec.structs import replace

from convert import stages
from convert.api import public
from convert.context import CommonOptions, Context
from convert.errors import UsageError, quoted
from convert.model.batch import Batch, Batches, BatchInfo
from convert.model.entry import INVALID, Entry
from convert.model.paths import path_of
from convert.model.settings import ValueSettings
from convert.options import regex, strings
from convert.report import Report, Reporter
from convert.stages.caller_entries import Entries
from convert.stages.conditions import Condition, parse_conditions
from convert.stages.options import PeriodOptions, SelectOptions
from convert.stages.spans import date_or_span
from convert.stages.stage import CollectedEntries, applied
from convert.stages.stream import EntryStream, Step
from convert.stages.stripping import Parameters
from convert.storage.spill import EntrySpill
from convert.values import dates, urls


class _SelectKeywords(SelectOptions, CommonOptions):
    pass


@public(_SelectKeywords)
def select(
    entries: Entries, *, report: Report | None = None, **options: Unpack[_SelectKeywords]
) -> EntryStream:
    """Filter by `include`, `exclude`, `since`, `until` and `where`."""
    return applied([stages.SELECT], entries, report, options)


def parse(options: SelectOptions, values: ValueSettings) -> Step:
    return _Selection(
        parse_conditions(options.get("where") or (), values),
        [regex(text, "--include") for text in strings(options.get("include"))],
        [regex(text, "--exclude") for text in strings(options.get("exclude"))],
        Period.parse(options, values),
        Parameters.of(options),
    )


def after_columns(steps: list[Step], added: Collection[str]) -> list[Step]:
    """Return the steps with each condition on the `added` columns moved to their end.

    The last step adds those columns, so an earlier test would not find them.
    """
    kept: list[Step] = []
    later: list[Condition] = []
    for step in steps:
        if isinstance(step, _Selection):
            later += (each for each in step.conditions if each.name in added)
            step = replace(step, conditions=[each for each in step.conditions if each not in later])
        kept.append(step)
    return [*kept, _Selection(later)] if later else kept


class Period(Struct, frozen=True):
    """The time between --since and --until. Either end may be open."""

    since: str | None = None
    until: str | None = None

    @classmethod
    def parse(cls, options: PeriodOptions, values: ValueSettings) -> Self:
        return cls(
            date_or_span(options.get("since"), "--since", values),
            date_or_span(options.get("until"), "--until", values),
        )

    def tests(self, values: ValueSettings) -> Iterator[Callable[[Entry], object]]:
        """Yield a test for each end. A day or a month is in the period if it overlaps it."""
        if self.since:
            yield partial(_may_be_since, dates.instant(values.zoned(self.since)))
        if self.until:
            end = dates.last_instant(values.zoned(self.until))
            yield lambda entry: dates.instant(entry.lastmod) <= end

    def report_unreadable_dates(self, kept: list[Entry], context: Context) -> None:
        """Report each entry that passed the tests although its date could not be read."""
        if not (self.since or self.until):
            return
        for entry in kept:
            if not entry.lastmod and (text := entry.extra.get(INVALID + "lastmod")) is not None:
                message = f"kept {entry.loc}, since its date {quoted(text)} may be in the period"
                context.reporter.tell(entry.problem("undecided-date", message))


# Finding the end of a day is slow, and a sitemap has the same few days again and again.
_last_instant = lru_cache(maxsize=4096)(dates.last_instant)


def _may_be_since(start: float, entry: Entry) -> bool:
    if not entry.lastmod:  # A date that could not be read may be recent, so its page is kept.
        return INVALID + "lastmod" in entry.extra
    return _last_instant(entry.lastmod) >= start


class _Selection(Struct, frozen=True):
    conditions: list[Condition]
    included: list[re.Pattern[str]] = []
    excluded: list[re.Pattern[str]] = []
    period: Period = Period()
    stripped: Parameters | None = None  # A URL also matches as it will be without these.

    def __call__(self, batches: Batches, context: Context) -> Batches:
        tests = list(self.period.tests(context.values))
        unknown = self.conditions  # A name that no batch knows is probably a typing mistake.
        seen = BatchInfo()
        has_entries = False
        used = frozenset(condition.name for condition in self.conditions)
        # Dates come last, so that one is doubted only if nothing else rules its entry out.
        ordered = sorted(self.conditions, key=attrgetter("compares_dates"))
        for batch in batches:
            batch.info = replace(batch.info, used=batch.info.used | used)
            unknown = [condition for condition in unknown if not condition.is_known_in(batch)]
            seen |= batch.info
            has_entries |= bool(batch.entries)
            conditions = (_reporting_test(each, batch.info, context) for each in ordered)
            kept: list[Entry] = []
            passing = iter(batch.entries)
            for test in (*self._url_tests(batch.entries), *tests, *conditions):
                passing = filter(test, passing)
            try:
                kept.extend(passing)
            except UsageError:  # A limit may be reached before an entry that cannot be judged.
                yield _narrowed(batch, kept, context.reporter)
                raise
            self.period.report_unreadable_dates(kept, context)
            yield _narrowed(batch, kept, context.reporter)
        if unknown and has_entries and not seen.has_unseen_columns:
            raise unknown[0].unknown_error(seen)

    def _url_tests(self, entries: list[Entry]) -> Iterator[Callable[[Entry], object]]:
        """Yield the tests of --include and --exclude for one batch."""
        if not (self.included or self.excluded):
            return
        locs, parameters = [entry.loc for entry in entries], self.stripped
        # In most batches each URL has only one spelling.
        is_plain = not parameters and urls.all_publishable(locs) and "%" not in "".join(locs)
        is_plain = is_plain and urls.identities(locs) == locs

        def matching(patterns: list[re.Pattern[str]]) -> set[str]:
            if is_plain:
                return {url for pattern in patterns for url in filter(pattern.search, locs)}
            forms = ((url, {url, parameters.apply(url) if parameters else url}) for url in locs)
            return {url for url, each in forms if any(urls.matches_any(patterns, f) for f in each)}

        if self.included:
            included = matching(self.included)
            yield lambda entry: entry.loc in included
        if self.excluded:
            excluded = matching(self.excluded)
            yield lambda entry: entry.loc not in excluded


def _reporting_test(
    condition: Condition, info: BatchInfo, context: Context
) -> Callable[[Entry], bool]:
    """Return a condition's test, which reports an entry that fails only for an unreadable date."""
    is_met = condition.test_for(info, context.values)
    if not condition.compares_dates:
        return is_met
    path = path_of(condition.name, info)

    def passes(entry: Entry) -> bool:
        if is_met(entry):
            return True
        if text := condition.unreadable_date(entry, path, context.values):
            message = f"dropped {entry.loc}, since --where cannot read {quoted(text)} as a date"
            context.reporter.tell(entry.problem("undecided-date", message))
        return False

    return passes


class EitherSide:
    """Selects from both sides of a diff. A condition applies only where its column exists.

    The run fails if neither side has that column.
    """

    def __init__(self, selection: _Selection) -> None:
        self._selection = selection
        self._unknown = selection.conditions
        self._seen = BatchInfo()
        self._sides = 0
        self._has_entries = False

    def __call__(self, batches: Batches, context: Context) -> Batches:
        unknown = self._selection.conditions
        rest = replace(self._selection, conditions=[])
        if not unknown:
            yield from rest(batches, context)
            return
        with EntrySpill(context.temp_dir) as spill:  # Any entry may be the first to have a key.
            collected = CollectedEntries(rest(batches, context))
            for entries in collected:
                batch = Batch(entries, collected.info)
                unknown = [each for each in unknown if not each.is_supported_in(batch)]
                spill.add(entries)
            self._unknown = [condition for condition in self._unknown if condition in unknown]
            self._seen |= collected.info
            self._sides += 1
            self._has_entries |= bool(collected.count)
            if self._unknown and self._has_entries and self._sides == 2:
                raise self._unknown[0].unknown_error(self._seen)
            applicable = [each for each in self._selection.conditions if each not in unknown]
            replayed = collected.replay(spill.batches(), collected.count, context.reporter)
            yield from _Selection(applicable)(replayed, context)


def _narrowed(batch: Batch, kept: list[Entry], reporter: Reporter) -> Batch:
    """Return a batch of the kept entries. Settling it counts the others as filtered."""

    def settle(stop: int | None) -> None:
        seen = None if stop is None else list(map(id, batch.entries)).index(id(kept[stop - 1])) + 1
        reporter.count("filtered", len(batch.entries[:seen]) - len(kept[:stop]))
        batch.settle(seen)

    return Batch(kept, batch.info, settle)
