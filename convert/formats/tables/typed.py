"""Turns the typed values of workbooks, Parquet files and scripts into plain values and cells."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from itertools import chain, islice
from numbers import Number
from types import NoneType
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict

from convert import limits
from convert.errors import nested_too_deep, number_too_long
from convert.model.entry import INVALID, Alternate, Image, Part
from convert.model.names import is_from_django
from convert.report import to_json
from convert.values import numbers
from convert.values.text import all_trimmed, without_surrogates

# pandas' own markers for a missing value, by the names of their types.
_MISSING = ("NAType", "NaTType")
_FLAT_PARTS = frozenset((Alternate, Image))
# msgspec must not turn these into strings, so that `plain` handles them.
_NOT_TEXT = (bytes, bytearray, memoryview, date, datetime, time, timedelta, Decimal)
_CONTAINERS = (list, dict)
_TOO_LONG = 10**limits.NUMBER_DIGITS
_BATCH_ITEMS, _BATCH_BYTES = 500, limits.MIB // 4
_MEASURED_TOGETHER, _SMALL_ITEM = 20, 4096  # Measuring small items one by one would be slow.
_PLAIN_ALREADY = frozenset((str, NoneType, bool, date, datetime))
UNCHANGEABLE = _PLAIN_ALREADY | {float}

_Item = TypeVar("_Item")


class NamedRow(msgspec.Struct, gc=False, array_like=True):
    """One row that a script gave, with a distinct name for each value.

    Its floats may still be NaN or infinite. Its other values are `plain`.
    """

    line: int
    names: tuple[str, ...]
    values: Sequence[Any]
    surplus: Sequence[str] = ()  # The cells that `csv.DictReader` found no header for.

    def values_for(self, columns: tuple[str, ...]) -> Sequence[Any]:
        """Return the values in the order of these columns, with None for those that it lacks."""
        if self.names == columns:
            return self.values
        return list(map(dict(zip(self.names, self.values, strict=False)).get, columns))


def names_and_values(row: Any) -> tuple[Iterable[object], Iterable[object]] | None:
    """Return the names and the values of a dict, a named tuple, a dataclass or a database row."""
    if hasattr(row, "_asdict"):
        if isinstance(row, Sequence) and len(names := getattr(row, "_fields", ())) == len(row):
            return names, row  # A dict would lose one of two columns with the same name.
        row = row._asdict()
    elif hasattr(type(row), "__dataclass_fields__"):
        from dataclasses import fields

        row = {field.name: getattr(row, field.name) for field in fields(row)}
    if isinstance(row, Mapping):
        return row.keys(), row.values()
    # Iterating over a `sqlite3.Row`, or a row of a pandas frame, gives its values.
    return (row.keys(), row) if hasattr(row, "keys") else None


def named_row(keys: Iterable[object], values: Iterable[object], line: int) -> NamedRow:
    """Return a copy of a row, which later changes to the row cannot reach."""
    keys, cells = tuple(keys), tuple(values)
    if not UNCHANGEABLE.issuperset(map(type, cells)):
        # Django's `item` is the object that the row was made from. Even its `str` may run a query.
        if is_from_django(keys) and not isinstance(cells[at := keys.index("item")], str | int):
            cells = (*cells[:at], None, *cells[at + 1 :])
        cells = tuple([cell if type(cell) in UNCHANGEABLE else plain(cell) for cell in cells])
        if keys[-1] is None and isinstance(surplus := cells[-1], list):
            return NamedRow(line, _column_names(keys)[:-1], cells[:-1], [*map(cell_text, surplus)])
    return NamedRow(line, _column_names(keys), cells)


@lru_cache(maxsize=256)
def _column_names(keys: tuple[object, ...]) -> tuple[str, ...]:
    """Return a distinct name for each key, since a join may give two columns the same one."""
    from convert.formats.tables.columns import unique_names
    from convert.formats.tables.layout import Layout, SampleRow

    header = all_trimmed([without_surrogates(str(key)) for key in keys])
    return tuple(unique_names(Layout(SampleRow(0, 1, header), [])))


def in_sized_batches(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    """Group items into lists that are limited both in length and in size as JSON."""
    rest = iter(items)
    batch: list[_Item] = []
    size, step = 0, 1
    while True:
        start = len(batch)
        try:
            batch += islice(rest, step)
        except Exception:
            if batch:
                yield batch  # The items before a failure are passed on first.
            raise
        if len(batch) == start:
            break
        size += (added := len(to_json(batch[start:])))
        step = _MEASURED_TOGETHER if added < _SMALL_ITEM * step else 1
        step = min(step, _BATCH_ITEMS - len(batch)) or step
        if len(batch) >= _BATCH_ITEMS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def cell_text(value: object) -> str:
    """Return the text that a CSV export would have for a value. Lists and dicts become JSON."""
    if type(value) is str:
        return value
    if type(value) is float:
        if value.is_integer() and abs(value) < 1e16:
            return str(int(value))
        return "" if math.isnan(value) else numbers.spell(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return cell_text(value.total_seconds())  # As a video's duration is meant.
    if isinstance(value, list | dict):
        return to_json(value).decode() if value else ""
    return "" if value is None else str(value)


def date_texts(values: Sequence[Any]) -> list[str]:
    """Return the `cell_text` of each date, time or None. Times in UTC are spelled all at once."""
    if all(type(value) is datetime and value.tzinfo is UTC for value in values):
        return msgspec.json.encode(values)[2:-2].decode().replace("Z", "+00:00").split('","')
    return [value.isoformat() if value else "" for value in values]


def plain(value: Any, depth: int = 0, *, keeps_objects: bool = False) -> Any:
    """Return a copy of a script's value in Python's own types, with None for NaN, NaT and NA.

    Any other object, such as a lazy translation, gives the text that it has now, or with
    `keeps_objects` stays as it is.
    """
    kind = type(value)
    if kind is str:
        return without_surrogates(value)
    if kind in _PLAIN_ALREADY:
        return value
    if kind is int:
        if abs(value) >= _TOO_LONG:
            raise number_too_long()
        return value
    if kind is float:
        if math.isinf(value):
            return str(value)  # JSON has no such number.
        return None if math.isnan(value) else value
    if depth > 2 * limits.NESTING:  # A value may even contain itself.
        raise nested_too_deep()
    if kind is list:
        return _text_only_parts(value) or [plain(item, depth + 1) for item in value]
    if isinstance(value, Part):
        return {
            key: item if type(item) is str else plain(item, depth + 1)
            for key, item in asdict(value).items()
            if item is not None and (type(item) not in _CONTAINERS or item)
        }
    if hasattr(value, "dtype") and hasattr(value, "tolist"):
        return plain(_from_numpy(value), depth + 1)
    if named := names_and_values(value):
        return {str(plain(key)): plain(item, depth + 1) for key, item in zip(*named, strict=True)}
    if isinstance(value, Set):
        value = sorted(value, key=str)  # A set's own order differs from run to run.
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if hasattr(value, "as_py"):  # An Arrow scalar.
        return plain(value.as_py(), depth + 1)
    if isinstance(value, Enum):
        return plain(value.value, depth + 1)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return _decoded(bytes(value))
    # A Decimal that is not a number differs from itself.
    if kind.__name__ in _MISSING or value != value:
        return None
    if keeps_objects or isinstance(value, date | time | timedelta | Number):
        return value
    return msgspec.to_builtins(value, enc_hook=str)


def _text_only_parts(items: list[Any]) -> list[Any] | None:
    """Return `plain` of a list if it has only links and images whose values are all text."""
    if items and _FLAT_PARTS.issuperset(map(type, items)):
        with suppress(TypeError, RecursionError):
            parts: list[Any] = msgspec.to_builtins(items, builtin_types=_NOT_TEXT)
            if set(map(type, chain.from_iterable(map(dict.values, parts)))) == {str}:
                return parts
    return None


def _from_numpy(value: Any) -> Any:
    """Return the value, or the list of values, in a NumPy scalar, an array or a series."""
    if getattr(value, "ndim", 1):
        return list(value)
    if value.dtype.kind == "f":  # By way of its text, a float32 of 0.8 stays 0.8.
        return float(str(value))
    if value.dtype.kind in "Mm" and value.dtype.name.endswith("[ns]"):
        # Python's own times end at microseconds, so NumPy would give a bare count.
        value = value.astype(value.dtype.name.replace("[ns]", "[us]"))
    return value.tolist()


def _decoded(data: bytes) -> str:
    """Return bytes as the text that they hold, or in hexadecimal if they hold none."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.hex()


def as_json(value: Any) -> Any:
    """Return a nested value of a Parquet column as a JSONL line would have it.

    Every struct in such a column has every key, so those without a value are dropped. Our own
    files keep `extra` as JSON text, and a number that came in invalid under `invalid_KEY`.
    """
    if isinstance(value, list):
        is_map = value and isinstance(value[0], tuple)
        return as_json({str(k): v for k, v in value}) if is_map else list(map(as_json, value))
    if isinstance(value, timedelta):
        return value.total_seconds()
    if not isinstance(value, dict):
        return value
    found = {key: as_json(item) for key, item in value.items() if item is not None and item != []}
    for key in [key for key in found if key.startswith(INVALID)]:
        if value.get(number := key.removeprefix(INVALID), 0) is None:
            found[number] = found.pop(key)
    if isinstance(extra := value.get("extra"), dict):
        found["extra"] = extra  # A script's own data stays as it is, nulls included.
    elif isinstance(extra, str) and extra.startswith("{"):
        with suppress(msgspec.DecodeError, ValueError, RecursionError):
            found["extra"] = msgspec.json.decode(extra)
    return found
