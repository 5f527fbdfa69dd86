"""Brings the entries of each key together, on disk, so that one file is open at a time."""

from collections.abc import Generator, Iterable
from itertools import groupby
from typing import NamedTuple

from convert import limits
from convert.errors import LimitError, UsageError, quoted
from convert.model.batch import Batch, Facts
from convert.model.packing import entries_in, key_of, keyed, pack
from convert.model.paths import path_of
from convert.stages.context import Context
from convert.storage.spill import Sorter
from convert.values import dates
from convert.writing.keys import BUILT_IN, Key, SplitKey, labels_for

_LONGEST_KEY = 1_000


class Group(NamedTuple):
    label: str = ""
    newest: str | None = None  # If it was asked for.


def grouped(
    batches: Iterable[Batch], by: SplitKey, context: Context, *, is_dated: bool
) -> Generator[tuple[Group, Batch]]:
    """In the order of the keys, and within each, of the input."""
    prefixes, newest, facts, count = _Prefixes(by), dict[bytes, str | None](), Facts(), 0
    with Sorter(context.temp_dir) as sorter:
        for batch in batches:
            batch.settle(None)
            facts, entries = facts | batch.facts, batch.entries
            found = list(map(prefixes.__getitem__, map(by.for_source(batch.facts), entries)))
            sorter.extend(
                keyed(found, range(count, count := count + len(found)), map(pack, entries))
            )
            for prefix, entry in zip(found, entries, strict=True) if is_dated else ():
                newest[prefix] = dates.newest([newest.get(prefix), entry.lastmod])
        _check_meaning(by, prefixes, facts, context)
        labels = {prefixes[key]: label for key, label in labels_for(prefixes).items()}
        for block in sorter.sorted_blocks():
            for prefix, items in groupby(block, key_of):
                yield Group(labels[prefix], newest.get(prefix)), Batch(entries_in(items), facts)


class _Prefixes(dict[Key, bytes]):
    """What each key is sorted by."""

    def __init__(self, by: SplitKey) -> None:
        self._option = f"--split-by {quoted(by.name)}"

    def __missing__(self, key: Key) -> bytes:
        if len(self) >= limits.SPLIT_KEYS:
            message = f"gives more keys than the limit of {limits.SPLIT_KEYS:,}; see hash:N"
            raise LimitError(f"{self._option} {message}")
        if len(key.text) > _LONGEST_KEY:
            message = f"gives a key of over {_LONGEST_KEY:,} characters: {quoted(key.text)}"
            raise LimitError(f"{self._option} {message}")
        self[key] = pack(key)
        return self[key]


def _check_meaning(by: SplitKey, keys: Iterable[Key], facts: Facts, context: Context) -> None:
    name, texts = by.name, {key.text for key in keys}
    if name in BUILT_IN and any(table.get(name, name) is None for table in facts.tables):
        message = f"--split-by {name} does not mean the column of that name; extra.{name} does"
        context.reporter.add("guessed-layout", message)
    if texts != {""}:
        return
    if not (by.fixed or facts.column(name)) and path_of(name, facts) == ("extra", name):
        raise UsageError(
            f"--split-by names {quoted(name)}, which no entry has; it also takes "
            f"{', '.join(BUILT_IN)}, regex:PATTERN and hash:N"
        )
    context.reporter.add("unknown-field", f"--split-by {quoted(name)} finds no key in any entry")
