"""Exact deduplication: sort by URL, settle each group, and sort back into place."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from operator import itemgetter
from typing import Any

from msgspec.structs import astuple

from convert.entry import FIELDS, Entry, is_empty
from convert.options import FilePath, one_of
from convert.report import Report
from convert.stages.packing import PLACE_BYTES, keyed, pack, unpack, unpack_all
from convert.stream import Batches, Entries, EntryStream, as_stream
from convert.streams.chunks import CHUNK_SIZE
from convert.streams.spill import Sorter, check_temp_dir
from convert.values import dates, urls

_WHOLE_FIELDS = tuple(name for name in FIELDS if name != "extra")


def _newest(twins: Iterable[Entry]) -> Entry:
    return max(enumerate(twins), key=lambda pair: (dates.instant(pair[1].lastmod), pair[0]))[1]


def _first(twins: Iterable[Entry]) -> Entry:
    return min(enumerate(twins), key=itemgetter(0))[1]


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
        for name, value in zip(_WHOLE_FIELDS, astuple(twin), strict=False):
            if not value and value != 0:
                continue
            if when >= ages.get(name, first_age) or is_empty(getattr(survivor, name)):
                setattr(survivor, name, value)
                ages[name] = when
        for key, value in twin.extra.items():
            if when >= ages.get(("extra", key), first_age) or key not in survivor.extra:
                survivor.extra[key] = value
                ages["extra", key] = when
    return survivor


# Each goes through all the twins, in the order of the input.
KEEP: dict[str, Callable[[Iterable[Entry]], Entry]] = {
    "merge": merged,
    "newest": _newest,
    "first": _first,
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
                for block in survivors(by_url, choose, stream.origin.report):
                    by_place.extend(list(block.values()))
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
) -> Iterator[dict[bytes, bytes]]:
    """A block at a time, in order: each URL's key, with its first place and its one entry."""
    items = chain.from_iterable(
        [item.partition(b"\0") for item in block] for block in by_url.sorted_blocks()
    )
    following = next(items, None)

    def twins(first: bytes) -> Iterator[Entry]:
        """A URL may come any number of times, so its entries are never held together."""
        nonlocal following
        yield unpack(first[PLACE_BYTES:])
        while following and following[0] == key:
            report.duplicates += 1
            item, following = following[2], next(items, None)
            yield unpack(item[PLACE_BYTES:])

    found, size = {}, 0
    while following:
        key, _, item = following
        following = next(items, None)
        if following and following[0] == key:
            item = item[:PLACE_BYTES] + pack(choose(twins(item)))
        found[key] = item
        if (size := size + len(item)) > CHUNK_SIZE:
            yield found
            found, size = {}, 0
    yield found
