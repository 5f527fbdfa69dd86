"""Parses dates in their usual spellings, and formats them for sitemaps and feeds.

An entry keeps a date as ISO 8601 text, with the precision and the offset that it came with.
"""

import math
import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from itertools import filterfalse

from convert.errors import UsageError, quoted
from convert.values.text import compiled

ENGLISH_MONTHS = """
    january february march april may june july august september october november december
""".split()
# A server's locale leaks into feeds. Each line is a month in German, French, Italian, Spanish,
# Portuguese, Dutch and the Nordic languages, with the short forms that are not its start.
_OTHER_MONTHS = """
    januar jänner janvier gennaio enero janeiro januari
    februar février febbraio febrero fevereiro februari
    märz mrz mars marzo março maart mrt marts
    avril aprile abril
    mai maggio mayo maio mei maj
    juni juin giugno junio junho
    juli juillet luglio julio julho
    août agosto augustus augusti
    septembre settembre septiembre setembro
    oktober octobre ottobre octubre outubro
    novembre noviembre novembro
    dezember décembre dicembre diciembre dezembro desember
"""
# RFC 822's zones, and others whose abbreviation has one meaning. IST and BST have several.
_ZONES_BY_HOURS = {
    -10: "hst", -9: "akst", -8: "pst akdt", -7: "mst pdt", -6: "cst mdt", -5: "est cdt", -4: "edt",
    -3.5: "nst", -3: "brt art", -2.5: "ndt", 0: "ut utc gmt wet", 1: "west cet met mez wat",
    2: "cest mest mesz eet sast cat", 3: "eest msk eat trt idt", 5: "pkt", 7: "wib ict",
    8: "hkt sgt awst myt pht", 9: "jst kst", 9.5: "acst", 10: "aest", 10.5: "acdt", 11: "aedt",
    12: "nzst", 13: "nzdt",
}  # fmt: skip
ZONE_HOURS = {name: hours for hours, names in _ZONES_BY_HOURS.items() for name in names.split()}


@lru_cache(maxsize=256)
def month_named(start: str) -> int | None:
    """Return the number of the month whose name starts so, if only one month's does."""
    names = zip(ENGLISH_MONTHS, _OTHER_MONTHS.strip().splitlines(), strict=True)
    found = [
        number
        for number, (english, others) in enumerate(names, 1)
        if f" {_unaccented(start)}" in f" {english} {_unaccented(others)}"
    ]
    return found[0] if len(found) == 1 else None


def _unaccented(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))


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
_OFFSET = r"(?:gmt|utc)? ?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?"
_TIME = (
    r"(?:t|,? (?:at |- )?)(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?(?: ?(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<zone>(?:gmt|utc)? ?[+-]\d\d?(?::?\d\d)?|[a-z]{1,4})?(?<! )(?: utc| \([^()]*\))?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? ?)?"
# In front of the day's number, a word of any language can only be the day's name.
_ANY_WEEKDAY = r"(?:[^\W\d][^\d ,.]+\.?,? ?)?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_MONTH_NAME = r"(?P<month>[^\W\d_]{3,10})\.?"
_DAY_SPELLINGS = (
    r"(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)(?:日|z|[+-]\d\d:\d\d)?",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<year>\d{4})(?:[-/](?P<month>\d\d?))?",
    rf"(?P<first>\d\d?)(?P<dot>\.) ?(?P<second>\d\d?)\. ?{_YEAR}",
    rf"(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/]{_YEAR}",
    rf"{_ANY_WEEKDAY}{_DAY}[- /](?:de )?{_MONTH_NAME},?[- /](?:de )?{_YEAR}",
    rf"{_WEEKDAY}{_MONTH_NAME} {_DAY},? (?P<year>\d{{4}})",
    rf"{_MONTH_NAME} (?P<year>\d{{4}})",
)
# What some programs print, each with the rearrangement that gives one of the spellings above.
_REARRANGED = (
    (r"^(\d{8}t\d\d)(\d\d)(\d\d)", r"\1:\2:\3"),  # ISO 8601 without its separators.
    (r"(:\d\d) (\d{4}) ([a-z]+|[+-]\d{4})$", r"\1 \3 \2"),  # git has the zone after the year.
    (r"([+-]\d{4}) (?:[a-z]{3,5}|[+-]\d{2,4})(?: m=\S+)?$", r"\1"),  # Go names the zone too.
    (r"(z|[+-]\d\d:\d\d)\[[\w/+:-]+\]$", r"\1"),  # So does Java, in brackets.
    (r"(/\d{4}):(?=\d\d:)", r"\1 "),  # A web server's log has a colon before the time.
)
# A date such as 03/05/2024 or 03.05.2024 has the day first only in some countries.
has_open_order = re.compile(r"\s*(\d\d?)(?:[-/]|(\.) ?)(\d\d?)(?(2)\. ?|[-/])\d\d").match
# The groups are the text before the time, its hour, minutes, seconds and AM or PM, and the rest.
_CLOCK = re.compile(
    r"(?s)([^:]*[ T])([0-9][0-9]?+)(:[0-5][0-9])(:[0-5][0-9]|)(?:\s?+([AaPp])[Mm]|)(.*)"
)
# The ISO spelling of each hour as it may be written, by the first letter of any AM or PM.
_HOURS = {
    (written, half): f"{hour:02}"
    for hour in range(24)
    for half in ("", *("Aa" if hour < 12 else "Pp"))
    for shown in [(hour % 12 or 12) if half else hour]
    for written in (f"{shown}", f"{shown:02}")
}
is_rfc822 = re.compile(r"(?:\w{3}, *)?\d\d? \w{3} \d{2,4} \d\d:\d\d(?::\d\d)? [+-]?\w+").fullmatch
# The sitemap protocol allows these spellings. Its schema differs slightly.
is_w3c = re.compile(
    r"(?a)\d{4}(-\d\d(-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?)?)?"
).fullmatch
_BUDDHIST_YEARS = range(2480, 2700)
_SERIAL_EPOCH = datetime(1899, 12, 30)
_SERIALS_FROM_2000_TO_2050 = range(36526, 54789)


class UnusableDate(ValueError):
    pass


class AmbiguousDate(UnusableDate):
    pass


def parse(text: str, order: str | None = None) -> str | None:
    """Return `text` as ISO 8601, or None for the year 0001, which stands for "no date"."""
    if is_plain(text):
        return text
    try:
        if len(text) > 80:
            raise ValueError
        if clock := _CLOCK.match(text):
            before, written_hour, minutes, seconds, half, after = clock.groups("")
            hour = _HOURS.get((written_hour, half))
            if hour and (frame := _around_clock(before, after, order, seconds != "", half != "")):
                return f"{frame[0]}{hour}{minutes}{seconds or ':00'}{frame[1]}"
        return _parse(text, order)
    except AmbiguousDate:
        raise AmbiguousDate(
            f"{quoted(text)} may have the day or the month first; pass --date-order dmy or mdy"
        ) from None
    except (ValueError, OverflowError):
        raise UnusableDate(f"{quoted(text)} is not a date") from None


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
    return bool(found and _fit_both_orders(int(found[1]), int(found[3])))


def _fit_both_orders(first: int, second: int) -> bool:
    return first != second and 0 < first <= 12 and 0 < second <= 12


@lru_cache(maxsize=8192)
def _around_clock(
    before: str, after: str, order: str | None, has_seconds: bool, has_half: bool
) -> tuple[str, str] | None:
    """Return the ISO text before and after the time of day. Many dates differ only in that time.

    This parses the date with 13:47 for its time, and looks where that time lands.
    """
    seconds = ":53" if has_seconds else ""
    clock = f"1:47{seconds} PM" if has_half else f"13:47{seconds}"
    try:
        iso = _parse(before + clock + after, order) or ""
    except (ValueError, OverflowError):
        return None
    day, found, zone = iso.partition(f"13:47{seconds or ':00'}")
    return (day, zone) if found else None


def _parse(text: str, order: str | None) -> str | None:
    text = " ".join(text.lower().split())
    if counted := _counted(text):
        return counted
    if ":" in text or "t" in text:
        for pattern, replacement in _REARRANGED:
            if compiled(pattern).search(text):
                text = re.sub(pattern, replacement, text)
    time = compiled(_TIME).search(text)
    year, month, day = _day(text.replace(time[0], "", 1) if time else text, order)
    if year == 1:
        return None
    if not 1600 <= year <= 2999 or year in _BUDDHIST_YEARS:  # Persian and Hijri years are lower.
        raise ValueError
    start = datetime(year, 1 if month is None else month, 1 if day is None else day)
    if day is None and not time:
        return start.isoformat()[: 7 if month else 4]
    if day is None:
        raise ValueError
    return _with_time(start, time) if time else start.date().isoformat()


def is_day_number(text: str) -> bool:
    """Return whether `text` is read as a spreadsheet's day number, though it may be a count."""
    if not (text[:5].isdecimal() and re.fullmatch(r"\d{5}(?:[.,]\d+)?", text)):
        return False
    return int(text[:5]) in _SERIALS_FROM_2000_TO_2050


def _counted(text: str) -> str | None:
    """Return the date that a Unix time or a spreadsheet's day number stands for.

    A Unix time may count seconds, milliseconds, microseconds or nanoseconds.
    """
    if text.startswith("/date("):  # .NET wraps it so in JSON, perhaps with the writer's offset.
        text = re.sub(r"^/date\((\d+)(?:[+-]\d{4})?\)/$", r"\1", text)
    if found := compiled(r"(?a)(1\d{9})((?:\d{3}){0,3})(?:\.(\d+))?").fullmatch(text):
        moment = datetime.fromtimestamp(int(found[1]), UTC).isoformat()
        fraction = found[2] + (found[3] or "").rstrip("0")
        return f"{moment[:19]}.{fraction}Z" if fraction else f"{moment[:19]}Z"
    if is_day_number(text):
        seconds = round(float(text.replace(",", ".")) * 86400)
        return (_SERIAL_EPOCH + timedelta(seconds=seconds)).isoformat().removesuffix("T00:00:00")
    return None


def _day(text: str, order: str | None) -> tuple[int, int | None, int | None]:
    found = next(filter(None, (compiled(form).fullmatch(text) for form in _DAY_SPELLINGS)), None)
    if not found:
        raise ValueError
    parts = found.groupdict()
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 70 else 1900
    if "first" in parts:
        first, second = int(parts["first"]), int(parts["second"])
        if "dot" in parts and (first > 12 or (order is None and second <= 12)):
            order = "dmy"  # Nearly every country that writes dots puts the day first.
        if order is None and _fit_both_orders(first, second):
            raise AmbiguousDate
        day_first = order == "dmy" if order else first > 12
        return (year, second, first) if day_first else (year, first, second)
    month, day = parts["month"], parts.get("day")
    return year, _month(month) if month else None, int(day) if day else None


def _month(text: str) -> int:
    if (month := int(text) if text.isdigit() else month_named(text)) is None:
        raise ValueError
    return month


def _with_time(day: datetime, time: re.Match[str]) -> str:
    hour, minute, second = int(time["hour"]), int(time["minute"]), int(time["second"] or 0)
    if time["half"]:
        if not 1 <= hour <= 12:
            raise ValueError
        hour = hour % 12 + (12 if time["half"] == "p" else 0)
    if (hour, minute, second) == (24, 0, 0):
        moment = day + timedelta(days=1)
    else:  # XML has no leap second.
        moment = day.replace(hour=hour, minute=minute, second=59 if second == 60 else second)
    fraction = "." + "".join(str(int(d)) for d in time["fraction"]) if time["fraction"] else ""
    return moment.isoformat() + fraction + _zone_suffix(time["zone"])


def _zone_suffix(name: str | None) -> str:
    if not name:
        return ""
    if name == "z":
        return "Z"
    return datetime(2000, 1, 1, tzinfo=_fixed_zone(name)).isoformat()[19:]


def _fixed_zone(name: str) -> timezone:
    if name in ZONE_HOURS:
        return timezone(timedelta(hours=ZONE_HOURS[name]))
    found = re.fullmatch(_OFFSET, name)
    if not found or (minutes := int(found["minutes"] or 0)) > 59:
        raise ValueError
    offset = timedelta(hours=int(found["hours"]), minutes=minutes)
    if offset > timedelta(hours=14):
        raise ValueError
    return timezone(-offset if found["sign"] == "-" else offset)


def zone(name: str | None) -> tzinfo | None:
    """Return the zone that --timezone names."""
    if name is None:
        return None
    if name.upper() in ("UTC", "Z"):
        return UTC
    from zoneinfo import ZoneInfo

    try:
        return _fixed_zone(name) if name.startswith(("+", "-")) else ZoneInfo(name)
    except (ValueError, KeyError, OSError):
        raise UsageError(
            f"--timezone takes a name such as Europe/Berlin or +01:00, not {quoted(name)}"
        ) from None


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
