"""Exact deduplication.

The entries go to a tape, and their URLs are sorted to find the twins. Each group of twins becomes
a few edits, which are applied as the tape is played back. The disk is only ever read in order.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, compress, groupby, islice
from operator import attrgetter, eq, itemgetter, ne
from typing import Annotated, Any, TypeAlias, TypedDict, Unpack

from msgspec.structs import replace

from convert import limits
from convert.context import CommonOptions, Context
from convert.errors import LimitError, UsageError
from convert.model.batch import Batches
from convert.model.entry import FIELDS, SUMMARY_TYPE, Entry, Part, beyond_core, is_empty
from convert.model.packing import PLACE_BYTES, keyed, pack, pack_lines, unpack, unpack_lines
from convert.model.settings import ValueSettings
from convert.options import Option, one_of
from convert.report import Report
from convert.stages.caller_entries import Entries
from convert.stages.stage import CollectedEntries, Stage
from convert.stages.stream import EntryStream, Step
from convert.storage.spill import Sorter, SpillFile
from convert.values import dates, urls

# Goes through all the twins, in the order of the input, and counts what it discards by field.
Choose: TypeAlias = Callable[[Iterable[Entry], Counter[str]], Entry]

_FEW = 8
_values = attrgetter(*FIELDS[1:])
# What makes two parts the same one.
_IDENTITIES: dict[str, Callable[[Any], Hashable]] = {
    "alternates": lambda link: ((link.hreflang or "").lower(), link.href, link.media),
    "images": lambda image: image.loc or pack(image),
    "videos": lambda video: video.content_loc or video.player_loc or pack(video),
}


def survivor(choose: Choose, twins: Iterable[Entry], discarded: Counter[str]) -> Entry:
    """A page that is redirected to another has no say in that one's values."""
    remaining = iter(twins)
    first = next(remaining)
    if first.is_redirected:
        stand_in = choose(chain([first], _until_own(remaining, own := list[Entry]())), discarded)
        if not own:
            return stand_in
        first, remaining = own[0], chain([stand_in], remaining)

    def own_only() -> Iterable[Entry]:
        yield (own_first := replace(first))
        for twin in remaining:
            if twin.is_redirected:
                _count_lost(twin, own_first, discarded)
            else:
                yield twin

    return choose(own_only(), discarded)


def _until_own(twins: Iterable[Entry], own: list[Entry]) -> Iterable[Entry]:
    for twin in twins:
        if not twin.is_redirected:
            own.append(twin)
            return
        yield twin


def _count_lost(lost: Entry, kept: Entry, discarded: Counter[str]) -> None:
    for name in compress(FIELDS[1:], map(ne, _values(lost), _values(kept))):
        if (value := getattr(lost, name)) or not is_empty(value):
            discarded[name] += 1


def _whole(is_better: Callable[[Entry, Entry], bool]) -> Choose:
    def choose(twins: Iterable[Entry], discarded: Counter[str]) -> Entry:
        remaining = iter(twins)
        kept = next(remaining)
        for twin in remaining:
            kept, lost = (twin, kept) if is_better(twin, kept) else (kept, twin)
            _count_lost(lost, kept, discarded)
        return kept

    return choose


_newest = _whole(lambda twin, kept: dates.instant(twin.lastmod) >= dates.instant(kept.lastmod))


def merged(twins: Iterable[Entry], discarded: Counter[str]) -> Entry:
    """Each field from the newest entry that has it. Equally new ones unite their parts."""
    remaining = iter(twins)
    few = list(islice(remaining, _FEW))
    if len(few) < _FEW and not beyond_core(few) and all(map(_is_full, few)):
        return _newest(few, discarded)
    merger = _Merger(discarded)
    for twin in chain(few, remaining):
        merger.add(twin)
    return merger.entry()


def _is_full(entry: Entry) -> bool:
    return bool(entry.lastmod and entry.changefreq and entry.priority is not None)


class _Merger:
    def __init__(self, discarded: Counter[str]) -> None:
        self._discarded = discarded
        self._newest, self._age = Entry(""), -math.inf
        self._is_damaged = False
        # By field, and by ("extra", key): a value, and how new its entry was.
        self._values: dict[Any, tuple[Any, float]] = {}
        self._parts: dict[str, dict[Hashable, Part]] = {}
        self._count = self._size = 0

    def add(self, twin: Entry) -> None:
        when = dates.instant(twin.lastmod)
        if when >= self._age:
            self._newest, self._age = twin, when
        self._is_damaged |= twin.is_damaged
        for name in FIELDS[1:-1]:
            if not is_empty(value := getattr(twin, name)):
                # What a summary is marked as belongs to that summary alone.
                value = (value, twin.extra.get(SUMMARY_TYPE)) if name == "summary" else value
                self._offer(name, name, value, when)
        for key, value in twin.extra.items():
            if key != SUMMARY_TYPE or not twin.summary:
                if ("extra", key) not in self._values:
                    self._grow(key, value)
                self._offer("extra", ("extra", key), value, when)

    def entry(self) -> Entry:
        entry = replace(self._newest, extra={}, is_damaged=self._is_damaged)
        for slot, (value, _) in self._values.items():
            if slot == "summary":
                entry.summary, kind = value
                entry.extra |= {SUMMARY_TYPE: kind} if kind else {}
            elif isinstance(slot, str):
                setattr(
                    entry, slot, list(self._parts[slot].values()) if slot in self._parts else value
                )
            else:
                entry.extra[slot[1]] = value
        return entry

    def _offer(self, field: str, slot: Hashable, value: Any, when: float) -> None:
        held, age = self._values.get(slot, (value, -math.inf))
        if slot in _IDENTITIES and slot in self._values and when == age:
            self._unite(field, held, value)
            return
        self._discarded[field] += held != value or field in self._parts
        if when >= age:
            self._values[slot] = value, when
            self._parts.pop(field, None)

    def _unite(self, field: str, held: list[Part], more: list[Part]) -> None:
        parts = self._parts.setdefault(field, {})
        for part in more if parts else held + more:
            if (known := parts.get(identity := _IDENTITIES[field](part))) is None:
                self._grow(part)
                parts[identity] = part
            else:
                self._fill(known, part, field)

    def _fill(self, known: Part, later: Part, field: str) -> None:
        for key in later.__struct_fields__:
            if not is_empty(value := getattr(later, key)):
                self._discarded[field] += not is_empty(old := getattr(known, key)) and old != value
                setattr(known, key, value)

    def _grow(self, *added: object) -> None:
        self._count += 1
        self._size += len(pack(added))
        if self._count > limits.RECORD_ELEMENTS or self._size > limits.RECORD_SIZE:
            message = (
                f"merged, this URL's duplicates are past the limit of {limits.RECORD_ELEMENTS:,} "
                f"parts or {limits.RECORD_SIZE // limits.MIB} MiB for one record; see --keep"
            )
            raise LimitError(message, source=self._newest.file, line=self._newest.line)


KEEP: dict[str, Choose] = {
    "merge": merged,
    "newest": _newest,
    "first": _whole(lambda twin, kept: False),
    "last": _whole(lambda twin, kept: True),
}


_Found = tuple[bytes, int, int]  # A mark, and where its line starts and ends.


class DedupeOptions(TypedDict, total=False):
    dedupe: Annotated[bool, Option("Keep one entry for each URL.")]
    keep: Annotated[str | None, Option("Which one. Default: merge.", choices=tuple(KEEP))]


def dedupe(
    entries: Entries,
    keep: str = "merge",
    *,
    report: Report | None = None,
    **options: Unpack[CommonOptions],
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
    with SpillFile(context.temp_dir) as tape, ExitStack() as stack:
        sorters = (stack.enter_context(Sorter(context.temp_dir)) for _ in range(4))
        by_url, marks, groups, edits = sorters
        for entries in (intake := CollectedEntries(batches)):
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


def _played(tape: SpillFile, marks: Sorter) -> Iterator[tuple[bytes, list[_Found]]]:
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
