"""Sorts on disk."""

import struct
from collections.abc import Callable, Iterable
from functools import partial
from typing import Annotated, TypedDict, Unpack

from convert.context import CommonOptions, Context
from convert.errors import UsageError
from convert.model.batch import Batches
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

# What the protocol says an absent priority means.
_USUAL_PRIORITY = 0.5
_MOST_GROUPS = 10_000
# Turns the order of keys around, and keeps NUL, which ends them, out of them.
_REVERSED = bytes([255, *range(254, 0, -1), 1])


def _number_key(number: float) -> bytes:
    """A float's bits sort as it does once the sign is flipped, and all of a negative one's."""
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
    return STAGE.apply(entries, report, {**options, "sort": by, "reverse": reverse})


def _parse(options: SortOptions, _: ValueSettings) -> Step | None:
    if (by := options.get("sort")) is None:
        if options.get("reverse"):
            raise UsageError("--reverse needs --sort")
        return None
    ascending = SORT_KEYS[one_of(by, SORT_KEYS, "--sort")]

    def descending(entry: Entry) -> bytes:
        return ascending(entry).translate(_REVERSED) + b"\xff"

    return partial(sorted_by, descending if options.get("reverse") else ascending)


def by_first_of(group: Callable[[Entry], str]) -> Callable[[Entry], bytes]:
    """A key that keeps groups in the order in which they begin, and very many of them by name."""
    places: dict[str, bytes] = {}

    def key(entry: Entry) -> bytes:
        if (name := group(entry)) not in places and len(places) < _MOST_GROUPS:
            places[name] = b"%05d" % len(places)
        return places.get(name) or b"z" + pack(name)

    return key


def sorted_by(key: Callable[[Entry], bytes], batches: Batches, context: Context) -> Batches:
    """`key` gives bytes without a NUL."""
    with Sorter(context.temp_dir) as sorter:
        fill(sorter, intake := CollectedEntries(batches), key)
        lots = map(entries_in, sorter.sorted_blocks())
        yield from intake.replay(lots, intake.count, context.reporter)


def fill(sorter: Sorter, lots: Iterable[list[Entry]], key: Callable[[Entry], bytes]) -> None:
    place = 0
    for lot in lots:
        sorter.extend(keyed(map(key, lot), range(place, place + len(lot)), map(pack, lot)))
        place += len(lot)


STAGE = Stage("Order", SortOptions, _parse, InDiff.RESULT)
