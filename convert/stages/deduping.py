"""Exact deduplication: sort by URL, settle each group, and sort back into place."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from convert.entry import FIELDS, Entry, is_empty
from convert.options import FilePath, one_of
from convert.report import Report
from convert.stages.packing import PLACE_BYTES, keyed, pack, unpack, unpack_all
from convert.stream import Batches, Entries, EntryStream, as_stream
from convert.streams.spill import Sorter, check_temp_dir
from convert.values import dates, urls

_FLUSH_BYTES = 256 * 1024


def _newest(twins: Iterable[Entry]) -> Entry:
    return max(enumerate(twins), key=lambda pair: (dates.instant(pair[1].lastmod), pair[0]))[1]


def _last(twins: Iterable[Entry]) -> Entry:
    return max(enumerate(twins), key=itemgetter(0))[1]


def merged(twins: Iterable[Entry]) -> Entry:
    """Each field, and each key of `extra`, from the newest entry that has it."""
    remaining = iter(twins)
    survivor = next(remaining)
    first_age = age = dates.instant(survivor.lastmod)
    # How new the entry was that each value came from, for those not from the first.
    ages: dict[Any, float] = {}
    for twin in remaining:
        when = dates.instant(twin.lastmod)
        if when >= age:
            age = when
            survivor.source, survivor.line, survivor.stored_in = (
                twin.source,
                twin.line,
                twin.stored_in,
            )
        for name in FIELDS[:-1]:
            value = getattr(twin, name)
            if (value or value == 0) and (
                when >= ages.get(name, first_age) or is_empty(getattr(survivor, name))
            ):
                setattr(survivor, name, value)
                ages[name] = when
        for key, value in twin.extra.items():
            if when >= ages.get(("extra", key), first_age) or key not in survivor.extra:
                survivor.extra[key] = value
                ages["extra", key] = when
    return survivor


KEEP: dict[str, Callable[[Iterable[Entry]], Entry]] = {
    "merge": merged,
    "newest": _newest,
    "first": lambda twins: next(iter(twins)),
    "last": _last,
}


def dedupe(
    entries: Entries,
    keep: str = "merge",
    *,
    temp_dir: FilePath | None = None,
    report: Report | None = None,
) -> EntryStream:
    """One entry for each URL, in the place of the first. `keep` is merge, newest, first or last."""
    choose = KEEP[one_of(keep, KEEP, "--keep")]
    check_temp_dir(temp_dir)
    stream = as_stream(entries, report, {})

    def distinct(batches: Batches) -> Batches:
        with Sorter(temp_dir) as by_place:
            with Sorter(temp_dir) as by_url:
                sort_by_url(batches, by_url)
                pending, size = [], 0
                for _, survivor in survivors(by_url, choose, stream.origin.report):
                    pending.append(survivor)
                    if (size := size + len(survivor)) > _FLUSH_BYTES:
                        by_place.extend(pending)
                        pending, size = [], 0
                by_place.extend(pending)
            for block in by_place.sorted_blocks():
                yield unpack_all([item[PLACE_BYTES:] for item in block])

    return stream.through(distinct)


def sort_by_url(batches: Iterable[list[Entry]], sorter: Sorter) -> None:
    place = 0
    for batch in batches:
        keys = urls.all_normal([entry.loc for entry in batch])
        sorter.extend(keyed(map(str.encode, keys), batch, place))
        place += len(batch)


def survivors(
    by_url: Sorter, choose: Callable[[Iterable[Entry]], Entry], report: Report
) -> Iterator[tuple[bytes, bytes]]:
    """For each URL in order: its key, and its first place followed by its one entry."""

    def counted(items: Iterable[tuple[bytes, bytes, bytes]]) -> Iterator[Entry]:
        for *_, item in items:
            report.duplicates += 1
            yield unpack(item[PLACE_BYTES:])

    parts = chain.from_iterable(
        [item.partition(b"\0") for item in block] for block in by_url.sorted_blocks()
    )
    for key, items in groupby(parts, itemgetter(0)):
        group = iter(items)
        first = next(group)[2]
        if second := next(group, None):
            others = counted(chain([second], group))
            first = first[:PLACE_BYTES] + pack(choose(chain([unpack(first[PLACE_BYTES:])], others)))
            for _ in others:  # Count those that `choose` did not look at.
                pass
        yield key, first
