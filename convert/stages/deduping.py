"""Exact deduplication.

The entries go to a tape, and their URLs are sorted to find the twins. Each group of twins becomes
a few edits, which are applied as the tape is played back. The disk is only ever read in order.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, compress, groupby, islice
from operator import eq, itemgetter
from typing import Any

from msgspec.structs import astuple

from convert.model.entry import FIELDS, Entry, beyond_core, is_empty
from convert.options import FilePath, one_of
from convert.report import Report
from convert.stages.packing import PLACE_BYTES, keyed, pack, pack_lines, unpack, unpack_lines
from convert.stages.stream import Batches, Entries, EntryStream, as_stream
from convert.storage.spill import Sorter, Tape, check_temp_dir
from convert.values import dates, urls

_Found = tuple[bytes, int, int]  # A mark, and where its line starts and ends.
_FEW = 8
_WHOLE_FIELDS = tuple(name for name in FIELDS if name != "extra")


def _newest(twins: Iterable[Entry]) -> Entry:
    age = -math.inf
    for twin in twins:
        if (when := dates.instant(twin.lastmod)) >= age:
            newest, age = twin, when
    return newest


def _first(twins: Iterable[Entry]) -> Entry:
    return min(enumerate(twins), key=itemgetter(0))[1]


def _last(twins: Iterable[Entry]) -> Entry:
    return max(enumerate(twins), key=itemgetter(0))[1]


def merged(twins: Iterable[Entry]) -> Entry:
    """Each field, and each key of `extra`, from the newest entry that has it."""
    remaining = iter(twins)
    few = list(islice(remaining, _FEW))
    if len(few) == 1:
        return few[0]
    if len(few) < _FEW and not beyond_core(few):  # As a rule, the newest lacks nothing.
        newest = _newest(few)
        if newest.lastmod and newest.changefreq and newest.priority is not None:
            return newest
    return _filled(few[0], chain(few[1:], remaining))


def _filled(survivor: Entry, remaining: Iterable[Entry]) -> Entry:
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
        with Tape(temp_dir) as tape, ExitStack() as stack:
            by_url, marks, groups, edits = (stack.enter_context(Sorter(temp_dir)) for _ in range(4))
            for batch in batches:
                keys = map(str.encode, urls.all_normal([entry.loc for entry in batch]))
                by_url.extend(keyed(keys, tape.append(pack_lines(batch))))
            stream.origin.report.duplicates += _mark_twins(by_url, marks)
            for text, found in _played(tape, marks):
                groups.extend(_group_members(text, found))
            _settle(groups, choose, edits)
            for text, found in _played(tape, edits):
                yield unpack_lines(_edited(text, found))

    return stream.through(distinct)


def _mark_twins(by_url: Sorter, marks: Sorter) -> int:
    """Mark each twin with its place and that of the first, and count those after the first."""
    count, first, first_key, items = 0, b"", None, list[bytes]()
    for block in by_url.sorted_blocks():
        items = items[-1:] + block
        keys = [item[:-PLACE_BYTES] for item in items]
        found = []
        for at in compress(range(len(keys)), map(eq, keys, keys[1:])):
            if keys[at] != first_key:
                first, first_key = items[at][-PLACE_BYTES:], keys[at]
                found.append(first + first)
            found.append(items[at + 1][-PLACE_BYTES:] + first)
            count += 1
        marks.extend(found)
    return count


def _played(tape: Tape, marks: Sorter) -> Iterator[tuple[bytes, list[_Found]]]:
    """Each piece of the tape, and the lines in it whose places the marks start with."""
    waiting = iter(marks)
    mark = next(waiting, None)
    for offset, text in tape.pieces():
        found = []
        while mark and (start := int.from_bytes(mark[:PLACE_BYTES]) - offset) < len(text):
            found.append((mark, start, text.index(b"\n", start)))
            mark = next(waiting, None)
        yield text, found


def _group_members(text: bytes, marks: list[_Found]) -> list[bytes]:
    """For each twin: the place of the first with its URL, its own place, and its entry."""
    return [mark[PLACE_BYTES:] + mark[:PLACE_BYTES] + text[start:end] for mark, start, end in marks]


def _settle(groups: Sorter, choose: Callable[[Iterable[Entry]], Entry], edits: Sorter) -> None:
    """An edit is a place, and what stands there instead: an entry, or nothing."""

    def twins(first: bytes, items: Iterable[bytes]) -> Iterator[Entry]:
        # One at a time, because a URL may come any number of times.
        for item in items:
            if (place := item[PLACE_BYTES : 2 * PLACE_BYTES]) != first:
                edits.append(place)
            yield unpack(item[2 * PLACE_BYTES :])

    for first, items in groupby(groups, itemgetter(slice(PLACE_BYTES))):
        edits.append(first + pack(choose(twins(first, items))))


def _edited(text: bytes, edits: list[_Found]) -> bytes:
    kept, at = list[bytes](), 0
    for edit, start, end in edits:
        kept += (text[at:start], edit[PLACE_BYTES:])
        at = end
    return b"".join([*kept, text[at:]])
