"""The stage for --dedupe, which keeps one entry for each URL, in constant memory.

The entries are spilled to a file, one to a line, and their URLs are sorted to find the duplicates.
Each group of duplicates becomes edits: the survivor replaces the first line, and the others are
deleted. The edits are applied as the file is read back, so the disk is only ever read in order.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, compress, groupby, islice
from operator import attrgetter, eq, itemgetter, ne
from typing import Any, TypeAlias, Unpack

from msgspec.structs import astuple, replace

from convert import limits, stages
from convert.advice import advise
from convert.api import public
from convert.context import CommonOptions, Context
from convert.errors import LimitError, UsageError
from convert.model.batch import Batches
from convert.model.entry import FIELDS, SUMMARY_TYPE, Entry, Part, beyond_core, is_empty
from convert.model.packing import PLACE_BYTES, keyed, pack, pack_lines, unpack, unpack_lines
from convert.model.settings import ValueSettings
from convert.options import one_of
from convert.report import Report
from convert.stages.caller_entries import Entries
from convert.stages.options import KEEP_RULES, DedupeOptions, KeepRule
from convert.stages.stage import CollectedEntries, applied
from convert.stages.stream import EntryStream, Step
from convert.storage.spill import Sorter, SpillFile
from convert.values import dates, urls

# A rule of --keep. It must consume all of a URL's entries, and counts discarded values by field.
Choose: TypeAlias = Callable[[Iterable[Entry], Counter[str]], Entry]

_FEW = 8  # A group of duplicates that is smaller than this is held in a list, which is quicker.
_is_redirected = attrgetter("is_redirected")
# Two parts are the same if these functions give the same result for them.
_IDENTITIES: dict[str, Callable[[Any], Hashable]] = {
    "alternates": lambda link: ((link.hreflang or "").lower(), _url(link.href), link.media),
    "images": lambda image: _url(image.loc) or pack(image),
    "videos": lambda video: _url(video.content_loc or video.player_loc) or pack(video),
}


def _url(text: str | None) -> str | None:
    return text and urls.identity(text)


def survivor(choose: Choose, entries: Iterable[Entry], discarded: Counter[str]) -> Entry:
    """Return the entry to keep for one URL.

    Entries that were redirected to the URL supply values only if the URL has no entry of its own.
    """
    remaining = iter(entries)
    few = list(islice(remaining, _FEW))
    if len(few) < _FEW and not any(map(_is_redirected, few)):
        return choose(few, discarded)
    first, remaining = few[0], chain(few[1:], remaining)
    if first.is_redirected:
        own: list[Entry] = []
        stand_in = choose(chain([first], _until_own(remaining, own)), discarded)
        if not own:
            return stand_in
        first, remaining = own[0], chain([stand_in], remaining)

    def own_only() -> Iterable[Entry]:
        own_first = replace(first)
        yield own_first
        for entry in remaining:
            if entry.is_redirected:
                _count_lost(entry, own_first, discarded)
            else:
                yield entry

    return choose(own_only(), discarded)


def _until_own(entries: Iterable[Entry], own: list[Entry]) -> Iterable[Entry]:
    """Yield entries up to the first that was not redirected, and put that one in `own`."""
    for entry in entries:
        if not entry.is_redirected:
            own.append(entry)
            return
        yield entry


def _count_lost(lost: Entry, kept: Entry, discarded: Counter[str]) -> None:
    """Count each value of `lost` that `kept` does not have. The URL may be spelled otherwise."""
    for name in compress(FIELDS, map(ne, astuple(lost), astuple(kept))):
        if name != "loc" and ((value := getattr(lost, name)) or not is_empty(value)):
            discarded[name] += 1


def _keep_one(is_better: Callable[[Entry, Entry], bool]) -> Choose:
    """Return a rule that keeps one entry unchanged. `is_better` compares the next with the best."""

    def choose(entries: Iterable[Entry], discarded: Counter[str]) -> Entry:
        remaining = iter(entries)
        kept = next(remaining)
        for entry in remaining:
            kept, lost = (entry, kept) if is_better(entry, kept) else (kept, entry)
            _count_lost(lost, kept, discarded)
        return kept

    return choose


_newest = _keep_one(lambda entry, kept: dates.is_as_new(entry.lastmod, kept.lastmod))


def merged(entries: Iterable[Entry], discarded: Counter[str]) -> Entry:
    """Take each field from the newest entry that has it. Equally new entries unite their parts."""
    remaining = iter(entries)
    few = list(islice(remaining, _FEW))
    are_full = [each.lastmod and each.changefreq and each.priority is not None for each in few]
    if len(few) < _FEW and not beyond_core(few) and all(are_full):  # Nothing needs filling in.
        return _newest(few, discarded)
    merger = _Merger(discarded)
    for entry in chain(few, remaining):
        merger.add(entry)
    return merger.entry()


class _Merger:
    def __init__(self, discarded: Counter[str]) -> None:
        self._discarded = discarded
        self._newest = Entry("")
        self._newest_time = -math.inf
        self._is_damaged = False
        # This maps a field, or ("extra", key), to its best value and the date of its entry.
        self._values: dict[Any, tuple[Any, float]] = {}
        self._parts: dict[str, dict[Hashable, Part]] = {}
        self._count = self._size = 0

    def add(self, entry: Entry) -> None:
        when = dates.instant(entry.lastmod)
        if when >= self._newest_time:
            self._newest, self._newest_time = entry, when
        self._is_damaged |= entry.is_damaged
        for name in FIELDS[1:-1]:
            if not is_empty(value := getattr(entry, name)):
                # A summary's type, such as HTML, must stay with the summary that it describes.
                value = (value, entry.extra.get(SUMMARY_TYPE)) if name == "summary" else value
                self._offer(name, name, value, when)
        for key, value in entry.extra.items():
            if key != SUMMARY_TYPE or not entry.summary:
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
        current, current_time = self._values.get(slot, (value, -math.inf))
        if slot in _IDENTITIES and slot in self._values and when == current_time:
            self._unite(field, current, value)
            return
        if current != value or field in self._parts:
            self._discarded[field] += 1
        if when >= current_time:
            self._values[slot] = value, when
            self._parts.pop(field, None)

    def _unite(self, field: str, current: list[Part], more: list[Part]) -> None:
        parts = self._parts.setdefault(field, {})
        for part in more if parts else current + more:
            if (known := parts.get(identity := _IDENTITIES[field](part))) is None:
                self._grow(part)
                parts[identity] = part
            else:
                self._fill(known, part, field)

    def _fill(self, known: Part, later: Part, field: str) -> None:
        for key in later.__struct_fields__:
            if not is_empty(value := getattr(later, key)):
                old = getattr(known, key)
                if not is_empty(old) and old != value:
                    self._discarded[field] += 1
                setattr(known, key, value)

    def _grow(self, *added: object) -> None:
        """Count an addition to the merged entry, and fail if that makes the entry too large."""
        self._count += 1
        self._size += len(pack(added))
        if self._count > limits.RECORD_ELEMENTS or self._size > limits.RECORD_SIZE:
            message = (
                f"merged, this URL's duplicates are past the limit of {limits.RECORD_ELEMENTS:,} "
                f"parts or {limits.RECORD_SIZE // limits.MIB} MiB for one record"
            )
            advice = advise("pass {} to keep just one of them", keep="first")
            raise LimitError(message, advice, source=self._newest.file, line=self._newest.line)


_KEEP: dict[str, Choose] = {
    "merge": merged,
    "newest": _newest,
    "first": _keep_one(lambda entry, kept: False),
    "last": _keep_one(lambda entry, kept: True),
}
_MarkedLine = tuple[bytes, int, int]  # A mark or an edit, and where its line starts and ends.


@public(CommonOptions)
def dedupe(
    entries: Entries,
    keep: KeepRule = "merge",
    *,
    report: Report | None = None,
    **options: Unpack[CommonOptions],
) -> EntryStream:
    """Keep one entry for each URL, where the first was. `keep` is merge, newest, first or last."""
    return applied([stages.DEDUPE], entries, report, {**options, "dedupe": True, "keep": keep})


def parse(options: DedupeOptions, _: ValueSettings) -> Step | None:
    keep = options.get("keep")
    if options.get("dedupe"):
        return partial(_distinct, _KEEP[one_of(keep or "merge", KEEP_RULES, "--keep")])
    if keep:
        raise UsageError("--keep needs --dedupe")
    return None


def _distinct(choose: Choose, batches: Batches, context: Context) -> Batches:
    with SpillFile(context.temp_dir) as spill, ExitStack() as stack:
        sorters = (stack.enter_context(Sorter(context.temp_dir)) for _ in range(4))
        by_url, marks, groups, edits = sorters
        collected = CollectedEntries(batches)
        for entries in collected:
            keys = map(str.encode, urls.identities([entry.loc for entry in entries]))
            by_url.extend(keyed(keys, spill.append(pack_lines(entries))))
        duplicates = _mark_duplicates(by_url, marks)
        context.reporter.count("duplicates", duplicates)
        for text, found in _read_back(spill, marks):
            # Each line goes behind its group's first place and its own, so that groups sort whole.
            groups.extend(
                [
                    mark[PLACE_BYTES:] + mark[:PLACE_BYTES] + text[start:end]
                    for mark, start, end in found
                ]
            )
        context.reporter.count_each("discarded", _choose_survivors(groups, choose, edits))
        kept = (unpack_lines(_edited(text, found)) for text, found in _read_back(spill, edits))
        yield from collected.replay(kept, collected.count - duplicates, context.reporter)


def _mark_duplicates(by_url: Sorter, marks: Sorter) -> int:
    """Add a mark for each entry whose URL repeats, and return how many entries will be dropped.

    A mark is the entry's place in the spill file, followed by the place of its URL's first entry.
    """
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


def _read_back(spill: SpillFile, marks: Sorter) -> Iterator[tuple[bytes, list[_MarkedLine]]]:
    """Yield each piece of the spill file, with those of its lines that the marks point to."""
    waiting = iter(marks)
    mark = next(waiting, None)
    for offset, text in spill.pieces():
        found = []
        while mark and (start := int.from_bytes(mark[:PLACE_BYTES]) - offset) < len(text):
            found.append((mark, start, text.index(b"\n", start)))
            mark = next(waiting, None)
        yield text, found


def _choose_survivors(groups: Sorter, choose: Choose, edits: Sorter) -> Counter[str]:
    """Add the edits for each group, and return the counts of the discarded values.

    An edit is a place, followed by the entry to put there, or by nothing to delete the line.
    """

    def entries(first: bytes, items: Iterable[bytes]) -> Iterator[Entry]:
        # The group is never held in a list, because a URL may come any number of times.
        for item in items:
            if (place := item[PLACE_BYTES : 2 * PLACE_BYTES]) != first:
                edits.append(place)
            yield unpack(item[2 * PLACE_BYTES :])

    discarded = Counter[str]()
    for first, items in groupby(groups, itemgetter(slice(PLACE_BYTES))):
        edits.append(first + pack(survivor(choose, entries(first, items), discarded)))
    return discarded


def _edited(text: bytes, edits: list[_MarkedLine]) -> bytes:
    kept, at = list[bytes](), 0
    for edit, start, end in edits:
        kept += (text[at:start], edit[PLACE_BYTES:])
        at = end
    return b"".join([*kept, text[at:]])
