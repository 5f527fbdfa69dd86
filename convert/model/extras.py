"""Keeps the values that have no field in the `extra` dict of an entry or a part.

They are converted to JSON's types, which every format and temporary file can hold.
"""

import math
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec

from convert import limits
from convert.errors import nested_too_deep, number_too_long
from convert.model.entry import is_empty
from convert.values.text import SPACES, all_trimmed, is_encodable, without_surrogates

_LONGEST_NUMBER_BITS = math.ceil(limits.NUMBER_DIGITS * math.log2(10))


def is_blank(value: object) -> bool:
    """Return whether a value is absent, empty or only white space."""
    if isinstance(value, str):
        return not value.strip(SPACES)
    # NaN and NaT, a data frame's empty cells, differ from themselves.
    return is_empty(value) or value != value


def keep(extra: dict[str, Any], key: object, value: object) -> None:
    """Add a value to `extra`. If its key is taken, it gets a number, as in "name (2)"."""
    extra[_free_name(extra, key)] = _storable(value)


def kept(value: object) -> dict[str, Any]:
    """Return the `extra` dict for a value that a record gave under the key "extra"."""
    extra: dict[str, Any] = {}
    for name, item in _pairs("extra", value):
        keep(extra, name, item)
    return extra


def all_kept(values: Sequence[Any]) -> list[dict[str, Any]] | None:
    """Return copies of the values if `kept` would change none of them, or else None."""
    if set(map(type, values)) != {dict} or not _are_storable(values, -1):
        return None
    items = list(chain.from_iterable(map(dict.values, values)))
    texts = [item for item in items if type(item) is str]
    are_filled = all(all_trimmed(texts)) and (all(items) or not any(map(is_empty, items)))
    return list(map(dict.copy, values)) if are_filled else None


def with_unknown_keys_in_extra(record: Mapping[Any, Any], known: Container[str]) -> dict[str, Any]:
    ours: dict[str, Any] = {}
    extra: dict[str, Any] = {}
    for key, value in record.items():
        if key in known and key != "extra":
            ours[key] = value
        else:
            for name, item in _pairs(key, value):
                extra[_free_name(extra, name)] = item
    return ours | {"extra": extra} if extra else ours


def _pairs(key: object, value: object) -> Iterable[tuple[object, object]]:
    pairs = value.items() if key == "extra" and isinstance(value, Mapping) else [(key, value)]
    return (pair for pair in pairs if not is_blank(pair[1]))


def _free_name(extra: Container[str], key: object) -> str:
    name = stem = without_surrogates(str(key))
    number = 1
    while name in extra:
        number += 1
        name = f"{stem} ({number})"
    return name


def _storable(value: object, depth: int = 0) -> Any:
    if depth > limits.NESTING:
        raise nested_too_deep()
    if isinstance(value, str):
        return without_surrogates(value)
    if isinstance(value, Mapping):
        return {_storable(str(key)): _storable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(item, depth + 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, int) and value.bit_length() > _LONGEST_NUMBER_BITS:
        raise number_too_long()
    if value is None or isinstance(value, int | float):
        return value
    return _storable(msgspec.to_builtins(value, enc_hook=str), depth + 1)


def _are_storable(values: Collection[Any], depth: int) -> bool:
    """Return whether `_storable` would change nothing. Each depth is checked in one pass."""
    kinds = set(map(type, values))
    inner: list[Any] = []
    for kind in kinds - {bool, type(None)}:
        some: Any = values if len(kinds) == 1 else [v for v in values if type(v) is kind]
        if kind is dict:
            keys = set[Any]().union(*some)
            is_fine = set(map(type, keys)) <= {str} and is_encodable("".join(keys))
            inner += chain.from_iterable(map(dict.values, some))
        elif kind is list:
            is_fine = True
            inner += chain.from_iterable(some)
        elif kind is int:
            is_fine = max(map(int.bit_length, some)) <= _LONGEST_NUMBER_BITS
        elif kind is float:
            is_fine = all(map(math.isfinite, some))
        else:
            is_fine = kind is str and is_encodable("".join(some))
        if not is_fine:
            return False
    return not inner or (depth < limits.NESTING and _are_storable(inner, depth + 1))
