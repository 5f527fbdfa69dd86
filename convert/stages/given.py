"""Entries that the caller gives, which are checked as a reader's records are."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import count, groupby
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

from msgspec.structs import asdict

from convert import limits
from convert.model import names
from convert.model.batch import BATCH_WEIGHT, Batches, Facts
from convert.model.batching import Batcher
from convert.model.building import EntryBuilder
from convert.model.entry import FIELDS, Entry, Part
from convert.model.lot import as_lot
from convert.model.shaping import as_record
from convert.stages.context import Context, Shared
from convert.stages.stream import EntryStream

# What the stages and `write` take: entries, URLs, or dicts keyed by field names.
Entries: TypeAlias = Iterable[Entry | str | Mapping[str, Any]]

_SOURCE = "<entries>"
# What an entry carries besides its content and its line.
_MARKS = tuple(name for name in Entry.__struct_fields__ if name not in (*FIELDS, "line"))
_marks_of = attrgetter(*_MARKS)


def as_stream(entries: Entries, shared: Shared) -> EntryStream:
    if isinstance(entries, EntryStream):
        return entries
    if isinstance(entries, str | bytes | Mapping):
        raise TypeError("expected an iterable of entries; to read a file, use convert.read")
    if hasattr(entries, "columns"):  # Iterating over a data frame gives its columns.
        raise TypeError(
            'expected an iterable of entries; pass a data frame as its rows: to_dict("records") '
            "in pandas, or iter_rows(named=True) in Polars"
        )
    return EntryStream(lambda context: _Checker(entries, context).batches(), shared)


class _Item(NamedTuple):
    source: str
    record: dict[str, Any]
    line: int
    marks: tuple[Any, ...]


class _Checker:
    def __init__(self, items: Entries, context: Context) -> None:
        self._items = map(_item, items, count(1))
        self._reporter = context.reporter
        self._builder = EntryBuilder(_SOURCE, context.values)

    def batches(self) -> Batches:
        ledger = self._reporter.ledger
        ledger.unfinished += 1
        batcher = Batcher(self._builder.backlog, self._reporter, _facts, self._count)
        yield from batcher.batches(map(self._entries, self._lots()))
        ledger.unfinished -= 1

    def _lots(self) -> Iterator[list[_Item]]:
        lot: list[_Item] = []
        load = 0
        try:
            for item in self._items:
                lot.append(item)
                if (load := load + _weight(item.record)) >= BATCH_WEIGHT:
                    yield lot
                    lot, load = [], 0
        except Exception:
            yield lot  # What was whole comes first.
            raise
        yield lot

    def _entries(self, items: list[_Item]) -> Iterator[Entry]:
        for (source, _), some in groupby(items, lambda item: (item.source, bool(item.marks))):
            self._builder.source = source
            _, records, lines, marks = zip(*some, strict=True)
            lot = as_lot(records, lines)
            assert lot
            lot.marks = dict(zip(_MARKS, zip(*marks, strict=True), strict=False))
            yield from self._builder.entries_of(lot)

    def _count(self, entries: list[Entry], left_out: int) -> None:
        # One that was read from an input was counted then.
        self._reporter.report.read += left_out + sum(entry.file == _SOURCE for entry in entries)
        self._reporter.ledger.given += left_out + len(entries)


def _item(given: object, number: int) -> _Item:
    if isinstance(given, Entry):
        record = {name: _copied(getattr(given, name)) for name in FIELDS}
        source, *others = _marks_of(given)
        return _Item(
            given.file or _SOURCE, record, given.line or number, (source or _SOURCE, *others)
        )
    if not isinstance(given, Mapping):
        return _Item(_SOURCE, {"loc": given}, number, ())
    record = dict(zip(_fields(*map(str, given)), map(_copied, given.values()), strict=True))
    return _Item(_SOURCE, as_record(record), number, ())


@lru_cache(maxsize=16)
def _fields(*keys: str) -> list[str]:
    fields = names.assign(keys, {})
    return [fields.get(key, key) for key in keys]


def _copied(value: Any, depth: int = 0) -> Any:
    """The caller may change it for the next entry, before this one is checked."""
    if type(value) is str or depth > 2 * limits.NESTING:
        return value
    if isinstance(value, Part):
        value = {key: item for key, item in asdict(value).items() if item is not None}
    if isinstance(value, dict):
        return {key: _copied(item, depth + 1) for key, item in value.items()}
    return [_copied(item, depth + 1) for item in value] if isinstance(value, list) else value


def _weight(record: dict[str, Any]) -> int:
    return 1 + sum(len(value) for value in record.values() if isinstance(value, list))


def _facts(entries: list[Entry]) -> Facts:
    sitemaps = sum(entry.is_sitemap for entry in entries)
    return Facts(
        fields=frozenset(FIELDS),
        lists_pages=sitemaps < len(entries),
        lists_sitemaps=sitemaps > 0,
        is_diff=bool(entries and entries[0].status),
        may_be_damaged=True,
    )
