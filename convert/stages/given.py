"""Entries that the caller gives, which are checked as a reader's records are."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from msgspec.structs import replace

from convert.model import names
from convert.model.batch import BATCH_WEIGHT, Batches, Facts, weight
from convert.model.batching import Batcher
from convert.model.building import EntryBuilder
from convert.model.entry import FIELDS, Entry
from convert.stages.context import Context, Shared
from convert.stages.stream import EntryStream

# What the stages and `write` take: entries, URLs, or dicts keyed by field names.
Entries: TypeAlias = Iterable[Entry | str | Mapping[str, Any]]

_SOURCE = "<entries>"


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


class _Checker:
    def __init__(self, items: Entries, context: Context) -> None:
        self._items = enumerate(items, 1)
        self._reporter = context.reporter
        self._builder = EntryBuilder(_SOURCE, context.values)
        self._is_done = False

    def batches(self) -> Batches:
        ledger = self._reporter.ledger
        ledger.unfinished += 1
        batcher = Batcher(self._builder.backlog, self._reporter, _facts, self._count)
        yield from batcher.batches(self._pieces())
        ledger.unfinished -= 1

    def _pieces(self) -> Iterator[Iterator[Entry]]:
        while not self._is_done:
            yield self._piece()

    def _piece(self) -> Iterator[Entry]:
        load = 0
        for number, item in self._items:
            if entry := self._rebuilt(item, number):
                yield entry
            if (load := load + (weight(entry) if entry else 1)) >= BATCH_WEIGHT:
                return
        self._is_done = True

    def _count(self, entries: list[Entry], left_out: int) -> None:
        # One that was read from an input was counted then.
        self._reporter.report.read += left_out + sum(entry.file == _SOURCE for entry in entries)
        self._reporter.ledger.given += left_out + len(entries)

    def _rebuilt(self, item: object, number: int) -> Entry | None:
        builder = self._builder
        builder.source = (isinstance(item, Entry) and item.file) or _SOURCE
        if isinstance(item, Mapping):
            given = {str(key): value for key, value in item.items()}
            fields = names.assign(list(given), {})
            return builder.entry({fields.get(k, k): value for k, value in given.items()}, number)
        if not isinstance(item, Entry):
            return builder.entry({"loc": item}, number)
        built = builder.entry({name: getattr(item, name) for name in FIELDS}, item.line or number)
        if built is None:
            return None
        checked = {name: getattr(built, name) for name in (*FIELDS, "line")}
        return replace(item, **checked, source=item.source or _SOURCE)


def _facts(entries: list[Entry]) -> Facts:
    sitemaps = sum(entry.is_sitemap for entry in entries)
    return Facts(
        fields=frozenset(FIELDS),
        lists_pages=sitemaps < len(entries),
        lists_sitemaps=sitemaps > 0,
        is_diff=bool(entries and entries[0].status),
    )
