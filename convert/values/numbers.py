"""Parses and spells priorities, sizes and other numbers, and lists the change frequencies."""

import math
import re
from collections.abc import Sequence
from typing import Any

from convert.errors import UsageError, quoted

CHANGEFREQS = ("always", "hourly", "daily", "weekly", "monthly", "yearly", "never")

is_xml_decimal = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)").fullmatch
_DECIMAL = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
# These spellings of a duration have one meaning. ISO 8601's months and years have no fixed length,
# and 1:30 may be 90 seconds or 90 minutes.
_DURATIONS = (
    r"(?i)P(?:(?P<d>\d{1,6})D)?T(?=\d)(?:(?P<h>\d{1,6})H)?(?:(?P<m>\d{1,6})M)?"
    r"(?:(?P<s>\d{1,9})(?:[.,]0+)?S)?",
    r"(?P<h>\d{1,3}):(?P<m>[0-5]\d):(?P<s>[0-5]\d)(?:\.0+)?",
)
_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_SIZE_UNITS = {"": 1, "k": 1024, "m": 1024**2, "g": 1024**3}


def decimal(text: str) -> float | None:
    """Return the number in `text`, which may have a decimal comma or an exponent."""
    text = text.replace(",", ".").replace("\N{FULLWIDTH FULL STOP}", ".")
    if re.fullmatch(_DECIMAL, text) and math.isfinite(number := float(text)):
        return number + 0.0  # Adding zero turns -0.0 into 0.0.
    return None


def whole(text: str) -> int | None:
    """Return the whole number in `text`. Data frames write 90 as 90.0."""
    found = re.fullmatch(r"(\+?\d{1,18})(?:\.0)?", text)
    return int(found[1]) if found else None


def seconds(text: str) -> int | None:
    """Return the whole seconds in a duration such as 200, PT3M20S or 00:03:20."""
    for spelling in _DURATIONS:
        if found := re.fullmatch(spelling, text):
            return sum(int(count) * _SECONDS_IN[unit] for unit, count in found.groupdict(0).items())
    return whole(text)


def all_whole(values: Sequence[Any]) -> Sequence[int] | None:
    """Return the numbers if each value is one already or has only digits, or else None."""
    if set(map(type, values)) == {int}:
        return values if min(values) >= 0 and max(values) < 10**18 else None
    text = "".join(values)
    are_digits = text.isascii() and text.isdigit() and max(map(len, values)) <= 18
    return list(map(int, values)) if are_digits else None


def is_plain(text: str) -> bool:
    """Return whether `text` is a number that a spreadsheet would show exactly as it is spelled."""
    return len(text) <= 11 and bool(
        re.fullmatch(r"0|-?(?:[1-9][0-9]*|0(?=\.))(?:\.[0-9]*[1-9])?", text)
    )


def priority(text: str) -> float | None:
    number = decimal(text)
    return number if number is not None and 0 <= number <= 1 else None


def spell(number: float) -> str:
    """Return a number without an exponent, as XML's decimal type requires."""
    text = repr(number)
    if "e" not in text:
        return text
    from decimal import Decimal

    return format(Decimal(text), "f")


def within_schema(number: float) -> float:
    """Round a number to the 18 digits that every validator must accept."""
    return number if len(spell(number)) <= 19 else round(number, 17)


def byte_size(size: int | str) -> int:
    """Return the bytes in a size such as 10MB. Units count in 1024s, as in the protocol."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmg]?)i?b?", str(size).lower().replace("_", ""))
    if not found or (count := int(float(found[1]) * _SIZE_UNITS[found[2]])) < 1:
        raise UsageError(f"--max-bytes takes a size such as 500000 or 10MB, not {quoted(size)}")
    return count
