"""Reads the date that an option names, which may be a span back from now, such as 2d."""

import re
from datetime import UTC, date, datetime, timedelta

from convert.errors import UsageError, quoted
from convert.model.settings import ValueSettings

_SPAN = r"(?i)(\d{1,9}(?:\.\d+)?) ?([a-z]+)(?: ago)?"
# There is no "m", which means minutes to some and months to others.
_SPAN_UNITS = {
    spelling: length
    for spellings, length in {
        "s sec second seconds": timedelta(seconds=1),
        "min minute minutes": timedelta(minutes=1),
        "h hour hours": timedelta(hours=1),
        "d day days": timedelta(days=1),
        "w week weeks": timedelta(weeks=1),
        "mo month months": timedelta(days=30),
        "y year years": timedelta(days=365),
    }.items()
    for spelling in spellings.split()
}


def is_span(text: str) -> bool:
    """Return whether a text is "now", or a number with a unit of time."""
    span = re.fullmatch(_SPAN, text)
    return span[2].lower() in _SPAN_UNITS if span else text.lower() == "now"


def date_or_span(
    value: str | date | timedelta | None, option: str, values: ValueSettings
) -> str | None:
    """Return the date that an option names. A span counts back from now."""
    if isinstance(value, str) and (span := re.fullmatch(_SPAN, value.strip())):
        if not (unit := _SPAN_UNITS.get(span[2].lower())):
            units = "s, min, h, d, w, mo or y"
            raise UsageError(f"{option} takes a span in {units}, such as 2d; not {quoted(value)}")
        seconds = float(span[1]) * unit.total_seconds()
    elif isinstance(value, str) and value.strip().lower() == "now":
        seconds = 0
    elif isinstance(value, timedelta):
        seconds = value.total_seconds()
    else:
        return values.option_date(value, option)
    try:
        return (datetime.now(UTC) - timedelta(seconds=seconds)).isoformat(timespec="seconds")
    except OverflowError:
        raise UsageError(f"{option} {value} is too long a span; pass a shorter one") from None
