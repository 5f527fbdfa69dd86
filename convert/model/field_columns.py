"""Takes one field out of many entries or parts as a column, so that it can be handled in bulk."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, compress, pairwise, repeat
from operator import attrgetter, is_not
from typing import Any, TypeVar

from convert.model import schema
from convert.model.entry import VideoId
from convert.model.schema import Field, Kind

_T = TypeVar("_T")


class FieldColumn:
    """The values of one field across many owners, which are entries or parts."""

    def __init__(self, owners: Sequence[Any], field: Field) -> None:
        column = list(map(attrgetter(field.key), owners))
        self.counts: Sequence[int]  # The number of values that each owner has.
        if field.most > 1:
            self.values = list(chain.from_iterable(column))
            self.counts = list(map(len, column)) if self.values else bytes(len(column))
            self.most = max(self.counts) if self.values else 0
        elif all(column):
            self.values, self.counts, self.most = column, b"\1" * len(column), 1
        else:
            self.counts = bytes(map(is_not, column, repeat(None)))
            self.values, self.most = list(compress(column, self.counts)), 1
        self.is_full = 0 not in self.counts  # Each owner has a value.

    def beside(self, column: Sequence[_T]) -> Sequence[_T]:
        """Return, for each value, the item of `column` that belongs to its owner."""
        if self.most == 1:
            return column if self.is_full else list(compress(column, self.counts))
        return list(chain.from_iterable(map(repeat, column, self.counts))) if self.most else []

    def gathered(self, texts: Sequence[str]) -> list[str]:
        """Join the texts of each owner's values. The list is empty if there are no texts."""
        if not texts or (self.is_full and self.most == 1):
            return list(texts)
        if self.most == 1:
            remaining = iter(texts)
            return [next(remaining) if count else "" for count in self.counts]
        bounds = pairwise(accumulate(self.counts, initial=0))
        return ["".join(texts[start:stop]) for start, stop in bounds]


def rows(columns: Sequence[Sequence[str]], count: int) -> list[str]:
    """Return the texts of each row, joined. Empty columns are skipped."""
    filled = list(filter(None, columns))
    return list(map("".join, zip(*filled, strict=True))) if filled else [""] * count


def part_urls(
    owners: Sequence[Any], fields: Sequence[Field] = schema.PARTS
) -> Iterator[tuple[Sequence[Any], str]]:
    """Yield each group of parts below `owners` that hold a URL under one key, and that key."""
    if not owners:
        return
    for field in fields:
        if field.shape:
            yield from part_urls(FieldColumn(owners, field).values, field.shape.fields)
        elif field.kind is Kind.URL:
            yield FieldColumn(owners, field).beside(owners), field.key
    if isinstance(owners[0], VideoId):
        yield [each for each in owners if each.type == "url" and each.value], "value"
