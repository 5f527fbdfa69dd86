"""Records as a reader found them, kept as columns so that each field is converted in one go."""

from collections.abc import Collection, Mapping, Sequence
from itertools import repeat
from typing import Any, TypeAlias

from msgspec import Struct

from convert.model.batching import Placed
from convert.model.entry import FIELDS

RECORD_KEYS = frozenset((*FIELDS, "source"))

# Values by field name, the line that they start on, and the base of their URLs.
Record: TypeAlias = tuple[Mapping[str, Any], int | None, str | None]
Columns: TypeAlias = dict[str, Sequence[Any]]


class RecordColumns(Struct):
    """An absent value is None or blank."""

    columns: Columns
    lines: Sequence[int | None]
    bases: Sequence[str | None] = ()  # Where any overrides the source's own, as xml:base does.
    problems: Placed = []  # What the reader found, each with the number of records before it.
    marks: Columns = {}  # Other attributes of the entries, which are taken as they are.
    shares_cells: bool = False  # One row of a table gave several records.


def as_lot(records: Sequence[Any], lines: Sequence[int | None]) -> RecordColumns | None:
    """None unless each record is a dict that has our keys alone."""
    keys = keys_of(records)
    return (
        RecordColumns(columns_of(records, keys), lines)
        if keys is not None and keys <= RECORD_KEYS
        else None
    )


def columns_of(records: Sequence[dict[str, Any]], keys: Collection[str]) -> Columns:
    return {key: list(map(dict.get, records, repeat(key))) for key in keys}


def keys_of(records: Sequence[Any]) -> set[str] | None:
    """All that any has; None unless each is a dict."""
    return set[str]().union(*records) if set(map(type, records)) <= {dict} else None
