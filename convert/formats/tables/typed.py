"""Turns the typed values of workbooks, Parquet files and scripts into the text of table cells."""

import math
from collections.abc import Mapping, Set
from contextlib import suppress
from datetime import date, time, timedelta
from enum import Enum
from typing import Any

import msgspec
from msgspec.structs import asdict

from convert import limits
from convert.errors import nested_too_deep, number_too_long
from convert.model.entry import INVALID, Part
from convert.report import to_json
from convert.values import numbers

# pandas' own markers for a missing value, by the names of their types.
_MISSING = ("NAType", "NaTType")
_TOO_LONG = 10**limits.NUMBER_DIGITS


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


def plain(value: Any, depth: int = 0) -> Any:
    """Return a copy of a script's value in Python's own types, with None for NaN, NaT and NA."""
    kind = type(value)
    if kind is str or kind is bool or value is None:
        return value
    if kind is int:
        if abs(value) >= _TOO_LONG:
            raise number_too_long()
        return value
    if kind is float:
        return None if math.isnan(value) else value
    if depth > 2 * limits.NESTING:  # A value may even contain itself.
        raise nested_too_deep()
    if isinstance(value, Part):
        value = {key: item for key, item in asdict(value).items() if item is not None}
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, Set):
        value = sorted(value, key=str)  # A set's own order differs from run to run.
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if hasattr(value, "dtype") and hasattr(value, "tolist"):
        return plain(_from_numpy(value), depth + 1)
    if hasattr(value, "as_py"):  # An Arrow scalar.
        return plain(value.as_py(), depth + 1)
    if isinstance(value, Enum):
        return plain(value.value, depth + 1)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return _decoded(bytes(value))
    # A Decimal that is not a number differs from itself.
    return None if kind.__name__ in _MISSING or value != value else value


def _from_numpy(value: Any) -> Any:
    """Return the value, or the list of values, in a NumPy scalar, an array or a series."""
    if getattr(value, "ndim", 1):
        return list(value)
    value = value[()]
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
        with suppress(ValueError, RecursionError):
            found["extra"] = msgspec.json.decode(extra)
    return found
