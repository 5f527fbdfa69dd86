"""Runs the `diff` command. It sorts both sides by URL on disk, and then walks them together."""

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from heapq import merge
from itertools import chain, groupby
from operator import itemgetter
from typing import Annotated, Any, TypedDict, Unpack

from msgspec.structs import replace

from convert import stages
from convert.api import public
from convert.context import Context, RunSettings
from convert.model.batch import Batch, Batches, BatchInfo, in_batches
from convert.model.entry import FIELDS, Entry
from convert.model.field_columns import part_urls
from convert.model.packing import key_of, pack, payload, unpack
from convert.options import Input, Option, Strings, comma_list, declared, one_of
from convert.reading import stream_of
from convert.reading.inputs import refuse_stdin_twice
from convert.reading.settings import ReadOptions, ReadSettings
from convert.report import Report, Reporter
from convert.stages.caller_entries import Entries, as_stream, is_file
from convert.stages.deduping import merged, survivor
from convert.stages.options import DiffStageOptions, PeriodOptions
from convert.stages.selecting import Period
from convert.stages.sorting import fill
from convert.stages.stage import CollectedEntries, InDiff
from convert.stages.stream import EntryStream, Step
from convert.storage.spill import Sorter
from convert.values import dates, urls

STATUSES = ("added", "removed", "changed")


class StatusOptions(TypedDict, total=False):
    only: Annotated[
        Strings,
        Option(f"Write only {', '.join(STATUSES)}.", "STATUS", is_repeatable=True, is_usual=True),
    ]


class DiffOptions(StatusOptions, ReadOptions, DiffStageOptions):
    pass


def diff_options() -> list[type]:
    return [DiffOptions, *(stage.options for stage in stages.in_diff(*InDiff))]


@public(*diff_options())
def diff(
    old: Input | Entries,
    new: Input | Entries,
    *,
    report: Report | None = None,
    **options: Unpack[DiffOptions],
) -> EntryStream:
    """Return the entries that were added, removed or changed, each with its `status`.

    Filters apply to both sides, and then `old` alone is rewritten. `since` and `until` choose among
    the results, since a changed page may be in the period on one side only.
    """
    refuse_stdin_twice([old, new])
    wanted = frozenset(one_of(name, STATUSES, "--only") for name in comma_list(options.get("only")))
    reading = ReadSettings.parse(options).for_inputs([old, new])
    common = RunSettings.parse(options, report)
    period = Period.parse(options, common.values)
    for_sides = {**options, **dict.fromkeys(declared(PeriodOptions))}

    both = [
        stage.for_two_sides(step) if stage.for_two_sides else step
        for stage in stages.in_diff(InDiff.BOTH)
        if (step := stage.step(for_sides, common.values))
    ]

    def side(data: Any, steps: list[Step]) -> EntryStream:
        stream = stream_of([data], reading, common) if is_file(data) else as_stream(data, common)
        return stages.chain_steps(stream, steps, common)

    for_old = stages.parse_steps(stages.in_diff(InDiff.OLD), options, common.values)
    before = side(old, both + for_old)
    after = side(new, both)
    run_settings = common.inheriting(after.run_settings.inheriting(before.run_settings))
    produce = partial(compare, before, after, wanted or frozenset(STATUSES), period)
    steps = stages.parse_steps(stages.in_diff(InDiff.RESULT), options, common.values)
    return stages.chain_steps(
        EntryStream(produce, run_settings, before, after, is_diff=True), steps, run_settings
    )


def compare(
    old: EntryStream, new: EntryStream, wanted: frozenset[str], period: Period, context: Context
) -> Batches:
    """Yield the differences that have a `wanted` status and a date in the period."""
    reporter = context.reporter
    with Sorter(context.temp_dir) as before, Sorter(context.temp_dir) as after:
        old_info, is_old_whole = _sort_side(old, before, _old_key, context)
        before.release()
        new_info, is_new_whole = _sort_side(new, after, _url_key, context)
        info = new_info | old_info | BatchInfo(is_diff=True)
        # Only fields that both formats can hold are compared. A text list, say, has no dates.
        supported = [side.fields for side in (old_info, new_info) if side.fields]
        fields = [name for name in FIELDS[1:] if all(name in each for each in supported)]
        found = _differences(_paired(before, after, reporter), fields)
        found = (entry for entry in found if entry.status in wanted)
        for test in period.tests(context.values):
            found = filter(test, found)
        if not is_old_whole:
            found = _without("added", "OLD", found, context)
        if not is_new_whole:
            found = _without("removed", "NEW", found, context)
        for entries in in_batches(found):
            period.report_unreadable_dates(entries, context)
            yield Batch(entries, info, partial(_count_differences, entries, reporter))


def _without(status: str, side: str, found: Iterable[Entry], context: Context) -> Iterator[Entry]:
    """Yield the differences except those with a status that a failed input puts in doubt.

    Any page that a side lacks may be in its unread part, since pages move between the files of
    an index as a site grows.
    """
    count = 0
    for entry in found:
        if entry.status == status:
            count += 1
        else:
            yield entry
    if count:
        message = (
            f"{side} could not be read whole, so the pages that it lacks ({count:,}) are not "
            f"reported as {status}"
        )
        context.reporter.add("not-compared", message)


def _sort_side(
    side: EntryStream, sorter: Sorter, key: Callable[[Entry], bytes], context: Context
) -> tuple[BatchInfo, bool]:
    """Fill the sorter. Return the side's info, and whether all its inputs were read whole."""
    failures = context.reporter.account.failed_inputs
    with closing(side.open(context)) as batches:
        collected = CollectedEntries(batches)
        fill(sorter, collected, key)
    return collected.info, context.reporter.account.failed_inputs == failures


def _count_differences(entries: list[Entry], reporter: Reporter, stop: int | None) -> None:
    reporter.count("differences", len(entries[:stop]))


def _url_key(entry: Entry) -> bytes:
    return urls.identity(entry.loc).encode()


def _old_key(entry: Entry) -> bytes:
    """Return a key that keeps pages apart even if they were rewritten to the same URL."""
    return b"%b\1%b" % (_url_key(entry), urls.identity(entry.old_loc or entry.loc).encode())


def _paired(before: Sorter, after: Sorter, reporter: Reporter) -> Iterator[dict[str, Entry]]:
    """Yield each URL's entries under "old" and "new". Duplicates within a side are merged."""

    def counted(items: Iterable[bytes]) -> Iterator[Entry]:
        for item in items:
            reporter.count("duplicates")
            yield unpack(payload(item))

    def labelled(side: str, sorter: Sorter) -> Iterator[tuple[bytes, str, Entry]]:
        for key, group in groupby(sorter, key_of):
            items = iter(group)
            entry = unpack(payload(next(items)))
            if second := next(items, None):
                discarded = Counter[str]()
                duplicates = counted(chain([second], items))
                entry = survivor(merged, chain([entry], duplicates), discarded)
                reporter.count_each("discarded", +discarded)
            yield key.partition(b"\1")[0], side, entry

    both = merge(labelled("new", after), labelled("old", before), key=itemgetter(0))
    for _, group in groupby(both, itemgetter(0)):
        new, has_old = {}, False
        for _, side, entry in group:
            if side == "new":
                new = {side: entry}
            else:
                has_old = True
                yield {side: entry, **new}
        if not has_old:
            yield new


def _differences(pairs: Iterable[dict[str, Entry]], fields: list[str]) -> Iterator[Entry]:
    for sides in pairs:
        entry = sides.get("new") or sides["old"]
        if len(sides) == 1:
            entry.status = "added" if "new" in sides else "removed"
            yield entry
        elif (old := sides["old"]) != entry:
            changed = tuple(name for name in fields if _differs(old, entry, name))
            if changed:
                yield replace(entry, status="changed", changed=changed, old_loc=old.old_loc)


def _differs(old: Entry, new: Entry, field: str) -> bool:
    if getattr(old, field) == getattr(new, field):
        return False
    if field == "lastmod":
        return dates.instant(old.lastmod) != dates.instant(new.lastmod)
    return bool(getattr(_normalized(old), field) != getattr(_normalized(new), field))


def _normalized(entry: Entry) -> Entry:
    """Return the entry with the URLs of its images, videos and alternates in normal form."""
    if entry.alternates or entry.images or entry.videos:
        entry = copy.deepcopy(entry)
        for parts, key in part_urls([entry]):
            for part in parts:
                setattr(part, key, urls.identity(getattr(part, key)))
        entry.alternates.sort(key=pack)  # The order of alternates means nothing.
    return entry
