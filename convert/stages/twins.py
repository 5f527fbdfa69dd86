"""Which of the entries for one URL stays, and the count of the values that do not."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from itertools import chain, compress, islice
from operator import attrgetter, ne
from typing import Any, TypeAlias

from msgspec.structs import replace

from convert import limits
from convert.errors import LimitError
from convert.model.entry import FIELDS, SUMMARY_TYPE, Entry, Part, beyond_core, is_empty
from convert.model.packing import pack
from convert.values import dates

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
