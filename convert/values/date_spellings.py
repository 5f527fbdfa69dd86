"""Reads dates and time zones as people and programs spell them, for `dates.parse`."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from convert.errors import UsageError, quoted
from convert.values.dates import (
    ENGLISH_MONTHS,
    AmbiguousDate,
    UnusableDate,
    fit_both_orders,
    is_day_number,
)
from convert.values.text import compiled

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
    # Finnish and Danish put dots in a time. Without its seconds, it could be any decimal number.
    (r"(\d(?:t|,? ))(?:klo |kl\.? )?(\d\d?)\.(\d\d)\.(\d\d)(?!\d)", r"\1\2:\3:\4"),
    (r"(:\d\d(?:\.\d+)? ?[+-]\d\d)\.(?=00$|30$|45$)", r"\1:"),  # The offset may have one too.
    (r"^(\d{8}t\d\d)(\d\d)(\d\d)", r"\1:\2:\3"),  # ISO 8601 without its separators.
    (r"(:\d\d) (\d{4}) ([a-z]+|[+-]\d{4})$", r"\1 \3 \2"),  # git has the zone after the year.
    (r"([+-]\d{4}) (?:[a-z]{3,5}|[+-]\d{2,4})(?: m=\S+)?$", r"\1"),  # Go names the zone too.
    (r"(z|[+-]\d\d:\d\d)\[[\w/+:-]+\]$", r"\1"),  # So does Java, in brackets.
    (r"(/\d{4}):(?=\d\d:)", r"\1 "),  # A web server's log has a colon before the time.
)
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
_BUDDHIST_YEARS = range(2480, 2700)
_SERIAL_EPOCH = datetime(1899, 12, 30)


def parse(text: str, order: str | None) -> str | None:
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
    if ":" in text or "t" in text or (" " in text and text.count(".") > 1):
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
        if order is None and fit_both_orders(first, second):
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


def zone(name: str) -> tzinfo:
    """Return the zone that --timezone names."""
    if name.upper() in ("UTC", "Z"):
        return UTC
    from zoneinfo import ZoneInfo

    try:
        return _fixed_zone(name) if name.startswith(("+", "-")) else ZoneInfo(name)
    except (ValueError, KeyError, OSError):
        raise UsageError(
            f"--timezone takes a name such as Europe/Berlin or +01:00, not {quoted(name)}"
        ) from None
