"""The differences between two streams, in the order of their URLs."""

import copy
from collections.abc import Iterator
from heapq import merge
from itertools import groupby
from operator import itemgetter

from convert.entry import FIELDS, Entry
from convert.options import FilePath, Strings, one_of, strings
from convert.stages.deduping import merged, sort_by_url, survivors
from convert.stages.packing import PLACE_BYTES, unpack
from convert.stream import Batches, EntryStream, Origin
from convert.streams.spill import Sorter
from convert.values import dates, schema, urls

STATUSES = ("added", "removed", "changed")
_BATCH_BYTES = 64 * 1024


def compare(
    old: EntryStream, new: EntryStream, only: Strings, temp_dir: FilePath | None
) -> EntryStream:
    picked = [name.strip() for text in strings(only) for name in text.split(",")]
    wanted = {one_of(name, STATUSES, "--only") for name in picked} or set(STATUSES)
    origin = Origin(new.origin.report, is_diff=True)

    def differences() -> Batches:
        old.origin.publication = origin.publication
        with Sorter(temp_dir) as before, Sorter(temp_dir) as after:
            sort_by_url(old.batches(), before)
            before.release()
            sort_by_url(new.batches(), after)
            for side in (new.origin, old.origin):
                origin.formats |= side.formats
                origin.files |= side.files
                origin.all_columns |= side.all_columns
                origin.columns = origin.columns or side.columns
            fields = [name for name in FIELDS[1:] if _holds(old, name) and _holds(new, name)]
            batch, size = [], 0
            for sides in _paired(before, after, origin):
                entry = _difference(sides.get("old"), sides.get("new"), fields)
                if entry and entry.status in wanted:
                    origin.report.differences += 1
                    batch.append(entry)
                    if (size := size + sum(map(len, sides.values()))) > _BATCH_BYTES:
                        yield batch
                        batch, size = [], 0
            yield batch

    return EntryStream(differences(), origin, old, new)


def _holds(stream: EntryStream, field: str) -> bool:
    """A text list has no dates, which is no change to any page."""
    rows = stream.origin.formats
    return not rows or any(field in row.fields for row in rows)


def _paired(before: Sorter, after: Sorter, origin: Origin) -> Iterator[dict[str, bytes]]:
    def labelled(side: str, sorter: Sorter) -> Iterator[tuple[bytes, str, bytes]]:
        for block in survivors(sorter, merged, origin.report):
            yield from ((key, side, item[PLACE_BYTES:]) for key, item in block.items())

    both = merge(labelled("old", before), labelled("new", after))
    for _, group in groupby(both, itemgetter(0)):
        yield {side: packed for _, side, packed in group}


def _difference(old: bytes | None, new: bytes | None, fields: list[str]) -> Entry | None:
    entry = unpack(new or old or b"")
    if old is None or new is None:
        entry.status = "added" if old is None else "removed"
        return entry
    former = unpack(old)
    if former.content() == entry.content():
        return None
    entry.changed = tuple(name for name in fields if _differs(former, entry, name))
    entry.status = "changed"
    return entry if entry.changed else None


def _differs(old: Entry, new: Entry, field: str) -> bool:
    if getattr(old, field) == getattr(new, field):
        return False
    if field == "lastmod":
        return dates.instant(old.lastmod) != dates.instant(new.lastmod)
    return bool(getattr(_respelled(old), field) != getattr(_respelled(new), field))


def _respelled(entry: Entry) -> Entry:
    if entry.alternates or entry.images or entry.videos:
        entry = copy.deepcopy(entry)
        for part, key in schema.part_urls(entry):
            setattr(part, key, urls.normal(getattr(part, key)))
    return entry
