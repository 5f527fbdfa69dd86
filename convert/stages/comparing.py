"""Finds the differences between two streams, for `jobs/diff.py`.

Both sides are sorted by URL on disk, and then walked together, so the result is in that order.
"""

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from heapq import merge
from itertools import chain, groupby
from operator import itemgetter

from msgspec.structs import replace

from convert.context import Context
from convert.model.batch import Batch, Batches, BatchInfo, in_batches
from convert.model.entry import FIELDS, Entry
from convert.model.field_columns import part_urls
from convert.model.packing import key_of, pack, payload, unpack
from convert.report import Reporter
from convert.stages.deduping import merged, survivor
from convert.stages.selecting import Period
from convert.stages.sorting import fill
from convert.stages.stage import CollectedEntries
from convert.stages.stream import EntryStream
from convert.storage.spill import Sorter
from convert.values import dates, urls

STATUSES = ("added", "removed", "changed")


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
    failures = context.reporter.totals["failed_inputs"]
    with closing(side.open(context)) as batches:
        collected = CollectedEntries(batches)
        fill(sorter, collected, key)
    return collected.info, context.reporter.totals["failed_inputs"] == failures


def _count_differences(entries: list[Entry], reporter: Reporter, stop: int | None) -> None:
    reporter.count("differences", len(entries[:stop]))


def _url_key(entry: Entry) -> bytes:
    return urls.normal(entry.loc).encode()


def _old_key(entry: Entry) -> bytes:
    """Return a key that keeps pages apart even if they were rewritten to the same URL."""
    return b"%b\1%b" % (_url_key(entry), urls.normal(entry.old_loc or entry.loc).encode())


def _paired(before: Sorter, after: Sorter, reporter: Reporter) -> Iterator[dict[str, Entry]]:
    """Yield each URL's entries under "old" and "new". Duplicates within a side are merged."""

    def counted(items: Iterable[bytes]) -> Iterator[Entry]:
        for number, item in enumerate(items):
            if number > 0:
                reporter.count("duplicates")
            yield unpack(payload(item))

    def labelled(side: str, sorter: Sorter) -> Iterator[tuple[bytes, str, Entry]]:
        for key, items in groupby(sorter, key_of):
            yield key.partition(b"\1")[0], side, _merge_duplicates(counted(items), reporter)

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


def _merge_duplicates(duplicates: Iterator[Entry], reporter: Reporter) -> Entry:
    first = next(duplicates)
    if (second := next(duplicates, None)) is None:
        return first
    discarded = Counter[str]()
    entry = survivor(merged, chain([first, second], duplicates), discarded)
    reporter.count_each("discarded", +discarded)
    return entry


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
                setattr(part, key, urls.normal(getattr(part, key)))
        entry.alternates.sort(key=pack)  # The order of alternates means nothing.
    return entry
