"""The differences between two streams, in the order of their URLs."""

import copy
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import groupby
from operator import itemgetter

from convert.model import schema
from convert.model.entry import FIELDS, Entry
from convert.options import FilePath, Strings, comma_list, one_of
from convert.report import Report
from convert.stages.deduping import merged
from convert.stages.ordering import fill
from convert.stages.packing import payload, unpack
from convert.stages.stream import Batches, EntryStream, Origin, batched
from convert.storage.spill import Sorter
from convert.values import dates, urls

STATUSES = ("added", "removed", "changed")


def compare(
    old: EntryStream, new: EntryStream, only: Strings, temp_dir: FilePath | None
) -> EntryStream:
    wanted = {one_of(name, STATUSES, "--only") for name in comma_list(only)} or set(STATUSES)
    origin = Origin(new.origin.report, is_diff=True)

    def differences() -> Batches:
        old.origin.publication = origin.publication
        with Sorter(temp_dir) as before, Sorter(temp_dir) as after:
            fill(before, old.batches(), _url_key)
            before.release()
            fill(after, new.batches(), _url_key)
            for side in (new.origin, old.origin):
                origin.formats |= side.formats
                origin.all_columns |= side.all_columns
                origin.columns = origin.columns or side.columns
            fields = [name for name in FIELDS[1:] if _holds(old, name) and _holds(new, name)]
            found = _differences(_paired(before, after, origin.report), fields)
            for batch in batched(entry for entry in found if entry.status in wanted):
                origin.report.differences += len(batch)
                yield batch

    return EntryStream(differences(), origin, old, new)


def _holds(stream: EntryStream, field: str) -> bool:
    """A text list has no dates, which is no change to any page."""
    rows = stream.origin.formats
    return not rows or any(field in row.fields for row in rows)


def _url_key(entry: Entry) -> bytes:
    return urls.normal(entry.loc).encode()


def _paired(before: Sorter, after: Sorter, report: Report) -> Iterator[dict[str, Entry]]:
    """For each URL, its entry on each side that has it. Twins on one side are merged."""

    def counted(items: Iterable[bytes]) -> Iterator[Entry]:
        for number, item in enumerate(items):
            report.duplicates += number > 0
            yield unpack(payload(item))

    def labelled(side: str, sorter: Sorter) -> Iterator[tuple[bytes, str, Entry]]:
        for key, items in groupby(sorter, lambda item: item[: item.index(0)]):
            yield key, side, merged(counted(items))

    both = merge(labelled("old", before), labelled("new", after))
    for _, group in groupby(both, itemgetter(0)):
        yield {side: entry for _, side, entry in group}


def _differences(pairs: Iterable[dict[str, Entry]], fields: list[str]) -> Iterator[Entry]:
    for sides in pairs:
        entry = sides.get("new") or sides["old"]
        if len(sides) == 1:
            entry.status = "added" if "new" in sides else "removed"
            yield entry
        elif sides["old"] != entry and (
            changed := tuple(name for name in fields if _differs(sides["old"], entry, name))
        ):
            entry.status, entry.changed = "changed", changed
            yield entry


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
