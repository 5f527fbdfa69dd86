"""Parses, compares and formats dates. `date_spellings` reads those that are not plain ISO 8601.

An entry keeps a date as ISO 8601 text, with the precision and the offset that it came with.
"""

import math
import re
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cache, lru_cache
from itertools import filterfalse

from convert.errors import UsageError, quoted
from convert.values.text import compiled

ENGLISH_MONTHS = """
    january february march april may june july august september october november december
""".split()
# A plain date is a real day, or an instant on one, that needs no repair.
_LEAP_YEAR = r"(?:0[48]|[2468][048]|[13579][26])"  # Its last two digits, unless both are 0.
_PLAIN = (
    r"(?:1[6-9]|2[0-3])[0-9][0-9]-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])"
    rf"|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31|(?<={_LEAP_YEAR}-)02-29)"
    r"(?:T(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]++|)"
    r"(?:Z|[+-](?:0[0-9]|1[0-3]):[0-5][0-9])|)"
)
is_plain = re.compile(_PLAIN).fullmatch

ORDERS = ("dmy", "mdy")
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
# A date such as 03/05/2024 or 03.05.2024 has the day first only in some countries.
has_open_order = re.compile(r"\s*(\d\d?)(?:[-/]|(\.) ?)(\d\d?)(?(2)\. ?|[-/])\d\d").match
is_rfc822 = re.compile(r"(?:\w{3}, *)?\d\d? \w{3} \d{2,4} \d\d:\d\d(?::\d\d)? [+-]?\w+").fullmatch
_USUAL_RFC822 = (
    rf"(?:{'|'.join(_WEEKDAYS)}), (..) (...) (....) (..:..:..) (?:GMT|-0000|([+-]..)(..))"
)
_MONTH_NUMBERS = {name[:3].title(): f"{n:02}" for n, name in enumerate(ENGLISH_MONTHS, 1)}
# The sitemap protocol allows these spellings. Its schema differs slightly.
is_w3c = re.compile(
    r"(?a)\d{4}(-\d\d(-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?)?)?"
).fullmatch
_SERIALS_FROM_2000_TO_2050 = range(36526, 54789)


class UnusableDate(ValueError):
    pass


class AmbiguousDate(UnusableDate):
    pass


def parse(text: str, order: str | None = None) -> str | None:
    """Return `text` as ISO 8601, or None for the year 0001, which stands for "no date"."""
    return text if is_plain(text) else _spelling_parser()(text, order)


@cache
def _spelling_parser() -> Callable[[str, str | None], str | None]:
    """Return the parser of all other spellings. Few sitemaps need it, and feeds call it often."""
    from convert.values import date_spellings

    return date_spellings.parse


def from_usual_rfc822(text: str) -> str | None:
    """Return what `parse` would for a date such as "Tue, 05 Mar 2024 14:30:00 +0100", or else None.

    This is a fast path for the one spelling that nearly every RSS feed has.
    """
    if not (found := compiled(_USUAL_RFC822).fullmatch(text)):
        return None
    day, month, year, time, hours, minutes = found.groups()
    iso = f"{year}-{_MONTH_NUMBERS.get(month)}-{day}T{time}{hours or '+00'}:{minutes or '00'}"
    return iso if is_plain(iso) else None


def all_plain(texts: Sequence[str]) -> bool:
    """Return whether each text is a day or an instant that `parse` would leave as it is."""
    text = "\n".join(texts) + "\n"
    if text.count("\n") == len(texts) and re.fullmatch(rf"(?:{_PLAIN}\n)*+", text):
        return True
    rest = filterfalse(is_plain, texts)
    return all(is_parsed(iso) and for_sitemap(iso) == iso for iso in rest)


def order_shown(text: str) -> str | None:
    """Return "dmy" for 25/03/2024, "mdy" for 03/25/2024, and None if the numbers do not tell."""
    if found := has_open_order(text):
        first, second = int(found[1]), int(found[3])
        if 0 < min(first, second) <= 12 < max(first, second) <= 31:
            return "dmy" if first > 12 else "mdy"
    return None


def has_dots(text: str) -> bool:
    """Return whether a date with an open order is written as 03.05.2024 is."""
    return "." in text.lstrip()[:3]


def is_ambiguous(text: str) -> bool:
    """Return whether a date such as 03/05/2024 stands for another day in each order."""
    found = has_open_order(text)
    return bool(found and fit_both_orders(int(found[1]), int(found[3])))


def fit_both_orders(first: int, second: int) -> bool:
    return first != second and 0 < first <= 12 and 0 < second <= 12


def is_day_number(text: str) -> bool:
    """Return whether `text` is read as a spreadsheet's day number, though it may be a count."""
    if not (text[:5].isdecimal() and re.fullmatch(r"\d{5}(?:[.,]\d+)?", text)):
        return False
    return int(text[:5]) in _SERIALS_FROM_2000_TO_2050


def from_option(value: str | date, option: str, order: str | None = None) -> str:
    try:
        if parsed := parse(value.isoformat() if isinstance(value, date) else value.strip(), order):
            return parsed
    except UnusableDate:
        pass
    raise UsageError(f"{option} takes a date such as 2024-03-05, not {quoted(value)}")


def is_parsed(text: str) -> bool:
    """Return whether `parse` could have returned `text`."""
    try:
        return parse(text) == text
    except UnusableDate:
        return False


# The functions below take dates as `parse` returns them.


def is_zoneless(iso: str) -> bool:
    return len(iso) > 10 and iso[-1] != "Z" and iso[-6] not in "+-"


def in_zone(iso: str, local: tzinfo) -> str:
    """Give a time without a zone the offset that `local` had then."""
    if not is_zoneless(iso):
        return iso
    return iso + _moment(iso).replace(tzinfo=local).isoformat(timespec="seconds")[19:25]


def _whole_day(iso: str) -> str:
    return iso if len(iso) >= 10 else (iso + "-01-01")[:10]


def _moment(iso: str) -> datetime:
    moment = datetime.fromisoformat(_whole_day(iso))
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def instant(iso: str | None) -> float:
    """Return a timestamp for comparing. No zone counts as UTC, and no date as the oldest."""
    if iso and len(iso) > 19 and iso[-6] in "+-":
        return datetime.fromisoformat(iso).timestamp()
    return _moment(iso).timestamp() if iso else -math.inf


def is_as_new(iso: str | None, other: str | None) -> bool:
    """Return whether `iso` is no older than `other`. Dates of the same form compare as text."""
    if iso and other and len(iso) == len(other) and iso[19:] == other[19:]:
        return iso >= other
    return instant(iso) >= instant(other)


def last_instant(iso: str) -> float:
    """Return the timestamp at which a year, month or day ends. A time is its own end."""
    if len(iso) > 10:
        return instant(iso)
    days = {4: 366, 7: 31, 10: 1}[len(iso)]
    following = (_moment(iso) + timedelta(days=days)).isoformat()[: len(iso)]
    return math.nextafter(instant(following), -math.inf)


def newest(isos: list[str | None]) -> str | None:
    if not (present := list(filter(None, isos))):
        return None
    # A time always has its seconds, so dates of one length and offset compare as text.
    if len({iso[19:] for iso in present}) == len(set(map(len, present))) == 1:
        return max(present)
    # Offsets move a date by a day at most, so only those near the top need parsing.
    floor = (_moment(max(present)) - timedelta(days=2)).isoformat()[:10]
    return max(sorted({iso for iso in present if iso >= floor}, reverse=True), key=instant)


def for_sitemap(iso: str) -> str:
    """Return a whole day or a time with its zone, which both the schema and the protocol allow."""
    return iso[:10] if is_zoneless(iso) else _whole_day(iso)


def is_instant(iso: str) -> bool:
    return len(iso) > 10 and not is_zoneless(iso)


def for_atom(iso: str) -> str:
    if len(iso) <= 10:
        return _whole_day(iso) + "T00:00:00Z"
    return iso + "Z" if is_zoneless(iso) else iso


def for_rss(iso: str) -> str:
    zone = iso[-6:].replace(":", "") if len(iso) > 19 and iso[-6] in "+-" else "+0000"
    return f"{_rss_day(iso[:10])} {iso[11:19] or '00:00:00'} {zone}"


@lru_cache(maxsize=8192)
def _rss_day(iso: str) -> str:
    # strftime's names would follow the locale.
    day = _moment(iso)
    weekday, month = _WEEKDAYS[day.weekday()], ENGLISH_MONTHS[day.month - 1][:3].title()
    return f"{weekday}, {day:%d} {month} {day:%Y}"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
