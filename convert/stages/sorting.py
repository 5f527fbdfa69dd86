"""The stages for --sort and --limit, which the help shows together under "Order".

Sorting packs each entry behind a key of bytes, and works on disk; `diff` and some writers use it
too. A limit stops the reading, and no problem past its last entry is reported.
"""

import struct
from collections.abc import Callable, Iterable
from functools import partial
from typing import Annotated, TypedDict, Unpack

from convert.context import CommonOptions, Context
from convert.errors import UsageError
from convert.model.batch import Batch, Batches
from convert.model.entry import Entry
from convert.model.packing import entries_in, keyed, pack
from convert.model.settings import ValueSettings
from convert.options import Option, one_of
from convert.report import Report
from convert.stages.caller_entries import Entries
from convert.stages.stage import CollectedEntries, InDiff, Stage
from convert.stages.stream import EntryStream, Step
from convert.storage.spill import Sorter
from convert.values import dates

_USUAL_PRIORITY = 0.5  # The protocol says that an absent priority means this.
_MOST_GROUPS = 10_000
# This table reverses the order of keys. It maps no byte to NUL, because NUL marks a key's end.
_REVERSED = bytes([255, *range(254, 0, -1), 1])


def _number_key(number: float) -> bytes:
    """Return bytes that sort like the number: flip its sign bit, or every bit if it is negative."""
    bits = int.from_bytes(struct.pack(">d", number))
    return b"%016x" % (bits ^ (2**64 - 1 if bits >> 63 else 2**63))


SORT_KEYS: dict[str, Callable[[Entry], bytes]] = {
    "loc": lambda entry: entry.loc.encode().replace(b"\0", b"\1"),
    "lastmod": lambda entry: _number_key(dates.instant(entry.lastmod)),
    "priority": lambda entry: _number_key(
        _USUAL_PRIORITY if entry.priority is None else entry.priority
    ),
}


class SortOptions(TypedDict, total=False):
    sort: Annotated[
        str | None, Option("Sort, keeping the order of equal entries.", choices=tuple(SORT_KEYS))
    ]
    reverse: Annotated[bool, Option("Largest or newest first.")]


def sort(
    entries: Entries,
    by: str = "loc",
    *,
    reverse: bool = False,
    report: Report | None = None,
    **options: Unpack[CommonOptions],
) -> EntryStream:
    """Sort by "loc", "lastmod" or "priority". Equal entries keep their order, in reverse too."""
    return SORT.apply(entries, report, {**options, "sort": by, "reverse": reverse})


def _parse_sort(options: SortOptions, _: ValueSettings) -> Step | None:
    if (by := options.get("sort")) is None:
        if options.get("reverse"):
            raise UsageError("--reverse needs --sort")
        return None
    ascending = SORT_KEYS[one_of(by, SORT_KEYS, "--sort")]

    def descending(entry: Entry) -> bytes:
        return ascending(entry).translate(_REVERSED) + b"\xff"

    return partial(sorted_by, descending if options.get("reverse") else ascending)


def by_first_of(group: Callable[[Entry], str]) -> Callable[[Entry], bytes]:
    """Return a key that orders groups by first appearance, and those past _MOST_GROUPS by name."""
    places: dict[str, bytes] = {}

    def key(entry: Entry) -> bytes:
        if (name := group(entry)) not in places and len(places) < _MOST_GROUPS:
            places[name] = b"%05d" % len(places)
        return places.get(name) or b"z" + pack(name)

    return key


def sorted_by(key: Callable[[Entry], bytes], batches: Batches, context: Context) -> Batches:
    """Yield the entries in the order of `key`, which must return bytes without a NUL."""
    with Sorter(context.temp_dir) as sorter:
        collected = CollectedEntries(batches)
        fill(sorter, collected, key)
        groups = map(entries_in, sorter.sorted_blocks())
        yield from collected.replay(groups, collected.count, context.reporter)


def fill(sorter: Sorter, groups: Iterable[list[Entry]], key: Callable[[Entry], bytes]) -> None:
    """Add the entries to the sorter. Each is numbered, so that equal keys keep their order."""
    place = 0
    for group in groups:
        sorter.extend(keyed(map(key, group), range(place, place + len(group)), map(pack, group)))
        place += len(group)


SORT = Stage("Order", SortOptions, _parse_sort, InDiff.RESULT)


class LimitOptions(TypedDict, total=False):
    limit: Annotated[int | None, Option("Stop after this many entries.", "N", type=int)]


def limit(
    entries: Entries, count: int, *, report: Report | None = None, **options: Unpack[CommonOptions]
) -> EntryStream:
    """Return the first `count` entries. Reading stops there."""
    return LIMIT.apply(entries, report, {**options, "limit": count})


def _parse_limit(options: LimitOptions, _: ValueSettings) -> Step | None:
    if (count := options.get("limit")) is None:
        return None
    if count < 0:
        raise UsageError("--limit takes a number from zero")
    return partial(_first, count)


def _first(count: int, batches: Batches, context: Context) -> Batches:
    wanted = count
    while wanted and (batch := next(batches, None)) is not None:
        size = min(len(batch.entries), wanted)
        wanted -= size
        yield batch if wanted else _cut(batch, size)
    if not wanted:
        context.publication.note_limit(count)


def _cut(batch: Batch, count: int) -> Batch:
    return Batch(batch.entries[:count], batch.info, lambda stop: batch.settle(stop or count))


LIMIT = Stage("Order", LimitOptions, _parse_limit, InDiff.RESULT)
