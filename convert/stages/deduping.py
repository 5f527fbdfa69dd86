"""Exact deduplication.

The entries go to a tape, and their URLs are sorted to find the twins. Each group of twins becomes
a few edits, which are applied as the tape is played back. The disk is only ever read in order.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import compress, groupby
from operator import eq, itemgetter
from typing import Annotated, TypedDict, Unpack

from convert.errors import UsageError
from convert.model.batch import Batches
from convert.model.entry import Entry
from convert.model.packing import PLACE_BYTES, keyed, pack, pack_lines, unpack, unpack_lines
from convert.model.settings import ValueSettings
from convert.options import Option, one_of
from convert.report import Report
from convert.stages.context import Context, SharedOptions
from convert.stages.given import Entries
from convert.stages.stage import Intake, Stage
from convert.stages.stream import EntryStream, Step
from convert.stages.twins import KEEP, Choose, survivor
from convert.storage.spill import Sorter, Tape
from convert.values import urls

_Found = tuple[bytes, int, int]  # A mark, and where its line starts and ends.


class DedupeOptions(TypedDict, total=False):
    dedupe: Annotated[bool, Option("Keep one entry for each URL.")]
    keep: Annotated[str | None, Option("Which one. Default: merge.", choices=tuple(KEEP))]


def dedupe(
    entries: Entries,
    keep: str = "merge",
    *,
    report: Report | None = None,
    **options: Unpack[SharedOptions],
) -> EntryStream:
    """One entry for each URL, in the place of the first. `keep` is merge, newest, first or last."""
    return STAGE.apply(entries, report, {**options, "dedupe": True, "keep": keep})


def _parse(options: DedupeOptions, _: ValueSettings) -> Step | None:
    keep = options.get("keep")
    if options.get("dedupe"):
        return partial(_distinct, KEEP[one_of(keep or "merge", KEEP, "--keep")])
    if keep:
        raise UsageError("--keep needs --dedupe")
    return None


def _distinct(choose: Choose, batches: Batches, context: Context) -> Batches:
    with Tape(context.temp_dir) as tape, ExitStack() as stack:
        sorters = (stack.enter_context(Sorter(context.temp_dir)) for _ in range(4))
        by_url, marks, groups, edits = sorters
        for entries in (intake := Intake(batches)):
            keys = map(str.encode, urls.all_normal([entry.loc for entry in entries]))
            by_url.extend(keyed(keys, tape.append(pack_lines(entries))))
        context.reporter.count("duplicates", (duplicates := _mark_twins(by_url, marks)))
        for text, found in _played(tape, marks):
            groups.extend(_group_members(text, found))
        context.reporter.count_each("discarded", _choose_survivors(groups, choose, edits))
        lots = (unpack_lines(_edited(text, found)) for text, found in _played(tape, edits))
        yield from intake.replay(lots, intake.count - duplicates, context.reporter)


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


def _choose_survivors(groups: Sorter, choose: Choose, edits: Sorter) -> Counter[str]:
    """An edit is a place, and what stands there instead: an entry, or nothing."""

    def twins(first: bytes, items: Iterable[bytes]) -> Iterator[Entry]:
        # One at a time, because a URL may come any number of times.
        for item in items:
            if (place := item[PLACE_BYTES : 2 * PLACE_BYTES]) != first:
                edits.append(place)
            yield unpack(item[2 * PLACE_BYTES :])

    discarded = Counter[str]()
    for first, items in groupby(groups, itemgetter(slice(PLACE_BYTES))):
        edits.append(first + pack(survivor(choose, twins(first, items), discarded)))
    return discarded


def _edited(text: bytes, edits: list[_Found]) -> bytes:
    kept, at = list[bytes](), 0
    for edit, start, end in edits:
        kept += (text[at:start], edit[PLACE_BYTES:])
        at = end
    return b"".join([*kept, text[at:]])


STAGE = Stage("Dedupe", DedupeOptions, _parse)
