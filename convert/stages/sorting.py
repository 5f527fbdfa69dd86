"""The stages for --sort and --limit, which the help shows together under "Order".

Sorting packs each entry behind a key of bytes, and works on disk; `diff` and some writers use it
too. A limit stops the reading, and no problem past its last entry is reported.
"""

import struct
from collections.abc import Callable, Iterable
from functools import partial
from typing import Unpack

from convert import stages
from convert.api import public
from convert.context import CommonOptions, Context
from convert.errors import UsageError
from convert.formats.format import Format
from convert.model.batch import Batch, Batches
from convert.model.entry import Entry, count_with
from convert.model.packing import entries_in, keyed, pack
from convert.model.settings import ValueSettings
from convert.options import one_of
from convert.report import Report
from convert.stages.caller_entries import Entries
from convert.stages.options import SORT_FIELDS, LimitOptions, SortField, SortOptions
from convert.stages.stage import CollectedEntries, applied
from convert.stages.stream import EntryStream, Step
from convert.storage.spill import Sorter
from convert.values import dates, urls

_USUAL_PRIORITY = 0.5  # The protocol says that an absent priority means this.
_MOST_GROUPS = 10_000
# This table reverses the order of keys. It maps no byte to NUL, because NUL marks a key's end.
_REVERSED = bytes([255, *range(254, 0, -1), 1])


def _number_key(number: float) -> bytes:
    """Return bytes that sort like the number: flip its sign bit, or every bit if it is negative."""
    bits = int.from_bytes(struct.pack(">d", number))
    return b"%016x" % (bits ^ (2**64 - 1 if bits >> 63 else 2**63))


_KEYS: dict[str, Callable[[Entry], bytes]] = {
    "loc": lambda entry: urls.published_or_same(entry.loc).encode().replace(b"\0", b"\1"),
    "lastmod": lambda entry: _number_key(dates.instant(entry.lastmod)),
    "priority": lambda entry: _number_key(
        _USUAL_PRIORITY if entry.priority is None else entry.priority
    ),
}


@public(CommonOptions)
def sort(
    entries: Entries,
    by: SortField = "loc",
    *,
    reverse: bool = False,
    report: Report | None = None,
    **options: Unpack[CommonOptions],
) -> EntryStream:
    """Sort by "loc", "lastmod" or "priority". Equal entries keep their order, in reverse too."""
    return applied([stages.SORT], entries, report, {**options, "sort": by, "reverse": reverse})


def parse_sort(options: SortOptions, _: ValueSettings) -> Step | None:
    if (by := options.get("sort")) is None:
        if options.get("reverse"):
            raise UsageError("--reverse needs --sort")
        return None
    ascending = _KEYS[one_of(by, SORT_FIELDS, "--sort")]

    def descending(entry: Entry) -> bytes:
        return ascending(entry).translate(_REVERSED) + b"\xff"

    return partial(_sorted_by_field, by, descending if options.get("reverse") else ascending)


def _sorted_by_field(
    field: str, key: Callable[[Entry], bytes], batches: Batches, context: Context
) -> Batches:
    has_entries = has_field = False

    def watched() -> Batches:
        nonlocal has_entries, has_field
        for batch in batches:
            has_entries |= bool(batch.entries)
            has_field = has_field or bool(count_with(field, batch.entries))
            yield batch
        if has_entries and not has_field:
            context.reporter.add(
                "no-effect", f"--sort {field} changed nothing, since no entry has one"
            )

    return _sorted_by(key, watched(), context)


def in_order_of(
    format: Format, base_url: str | None, batches: Batches, context: Context
) -> Batches:
    """Yield the entries in the order that a format's writer needs."""
    key = format.sort_key
    if group_key := format.group_key:
        key = _by_first_of(lambda entry: group_key(entry, base_url))
    assert key
    return _sorted_by(key, batches, context)


def _by_first_of(group: Callable[[Entry], str]) -> Callable[[Entry], bytes]:
    """Return a key that orders groups by first appearance, and those past _MOST_GROUPS by name."""
    places: dict[str, bytes] = {}

    def key(entry: Entry) -> bytes:
        if (name := group(entry)) not in places and len(places) < _MOST_GROUPS:
            places[name] = b"%05d" % len(places)
        return places.get(name) or b"z" + pack(name)

    return key


def _sorted_by(key: Callable[[Entry], bytes], batches: Batches, context: Context) -> Batches:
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


@public(CommonOptions)
def limit(
    entries: Entries, count: int, *, report: Report | None = None, **options: Unpack[CommonOptions]
) -> EntryStream:
    """Return the first `count` entries. Reading stops there."""
    return applied([stages.LIMIT], entries, report, {**options, "limit": count})


def parse_limit(options: LimitOptions, _: ValueSettings) -> Step | None:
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
