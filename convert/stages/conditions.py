"""Parses and tests the conditions of --where, for `selecting.py`.

A `Condition` tests a field, a column or a key of a part, such as an image's title. It leaves
<, <=, > and >= to a `Comparison`, which knows numbers and dates.
"""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from functools import partial
from numbers import Number
from typing import Any, Self, TypeAlias

import msgspec
from msgspec import Struct

from convert.errors import UsageError, listed, quoted
from convert.formats.tables.typed import cell_text, plain
from convert.model import names
from convert.model.batch import Batch, BatchInfo
from convert.model.entry import INVALID, Entry
from convert.model.paths import Path, path_of, values_at
from convert.model.settings import ValueSettings
from convert.options import Where, regex
from convert.stages.spans import date_or_span, is_span
from convert.values import cells, dates, numbers, urls

# Tests one value of an entry. The last argument says whether the value's field holds dates.
_Test: TypeAlias = Callable[[object, ValueSettings, bool], bool]

_SYNTAX = r"(?s)(.+?)(!=|!~|<=|>=|==|=|~|<|>)(.*)"
_BOOLEANS = ("true", "false")
_OPERATORS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}


def parse_conditions(where: Where, settings: ValueSettings) -> list["Condition"]:
    """Return the conditions that the option gives. An entry must meet them all."""
    found = []
    if isinstance(where, str | Mapping) or not isinstance(where, Iterable):
        where = [where]
    for item in where:
        if isinstance(item, Mapping):
            for key, value in item.items():
                parts = re.fullmatch(_SYNTAX, key.strip())
                name, sign = (parts[1], parts[2]) if parts and not parts[3] else (key, "=")
                found.append(Condition.parse(name, sign, value, settings))
        elif isinstance(item, str) and (parts := re.fullmatch(_SYNTAX, item)):
            found.append(Condition.parse(parts[1], parts[2], parts[3], settings))
        else:
            raise UsageError(
                f"--where takes FIELD=VALUE, or !=, ~, !~, <, <=, > or >=; not {quoted(item)}"
            )
    return found


class Condition(Struct, frozen=True):
    """One condition. It is met if any test passes for any of the entry's values under `name`."""

    name: str
    tests: tuple[_Test, ...]
    is_negated: bool
    compares_dates: bool = False

    @classmethod
    def parse(cls, name: str, sign: str, wanted: object, settings: ValueSettings) -> Self:
        """Parse a condition. `wanted` is the text after the sign, a Python value, or several."""
        choices = plain(wanted, keeps_objects=True)
        choices = choices if isinstance(choices, list) else [choices]
        tests = tuple(_test(sign, choice, settings) for choice in choices)
        compares_dates = sign in _OPERATORS and all(
            Comparison.parse(sign, cell_text(choice).strip(), settings).number is None
            for choice in choices
        )
        return cls(name.strip(), tests, sign.startswith("!"), compares_dates)

    def test_for(self, info: BatchInfo, settings: ValueSettings) -> Callable[[Entry], bool]:
        """Return the test for the entries of one batch. An absent value counts as empty text."""
        path = path_of(self.name, info)
        is_date = path[0] != "extra" and path[-1].endswith(("lastmod", "_date"))

        def is_met(entry: Entry) -> bool:
            for value in values_at(entry, path) or [""]:
                for test in self.tests:
                    if test(value, settings, is_date):
                        return not self.is_negated
            return self.is_negated

        return is_met

    def unreadable_date(self, entry: Entry, path: Path, settings: ValueSettings) -> str | None:
        """Return the entry's text at `path` if it should have been a date, and is none."""
        values = values_at(entry, path) or values_at(entry, ("extra", INVALID + path[0]))
        odd = (text for text in map(str, values) if text and not dates.is_parsed(text))
        return next((t for t in odd if not (cells.is_null(t) or _dates(t, settings))), None)

    def is_known_in(self, batch: Batch) -> bool:
        """Return whether the name is a field, or a column or key that this batch has."""
        path = path_of(self.name, batch.info)
        return path != ("extra", self.name) or self.is_supported_in(batch)

    def is_supported_in(self, batch: Batch) -> bool:
        """Return whether the batch's source can have this value. A text list has no lastmod."""
        info, path = batch.info, path_of(self.name, batch.info)
        # A table holds only the fields that it has columns for.
        fields = [field for table in info.tables for field in table.values()]
        is_field = path[0] != "extra" and path[0] in (fields if info.tables else info.fields)
        if is_field or info.column(self.name):
            return True
        if path[0] == "extra" and names.find(self.name, list(info.keys)):
            return True
        return any(values_at(entry, path) for entry in batch.entries)

    def unknown_error(self, info: BatchInfo) -> UsageError:
        message = f"--where names {quoted(self.name)}, but no entry has such a field or column"
        columns = listed(list(dict.fromkeys(name for table in info.tables for name in table)))
        return UsageError(f"{message}; the columns are {columns}" if columns else message)


def _test(sign: str, wanted: object, settings: ValueSettings) -> _Test:
    """Return the test for one sign and one value. The caller applies any "!" in the sign."""
    if not isinstance(wanted, str | Number | date | re.Pattern | None):
        raise UsageError(
            "--where takes text, a number, a boolean, a date, a pattern, None or a list of "
            f"them; not {quoted(wanted)}"
        )
    text = cell_text(wanted)
    if sign in _OPERATORS:
        return Comparison.parse(sign, text.strip(), settings).holds
    if isinstance(wanted, re.Pattern) or sign.endswith("~"):
        pattern = wanted if isinstance(wanted, re.Pattern) else regex(text, "--where")
        return partial(_matches, pattern)  # A lambda could not be sent to a worker process.
    if isinstance(wanted, date):
        start, end = (Comparison.parse(edge, text, settings) for edge in (">=", "<="))
        return partial(_is_between, start, end)
    is_number = isinstance(wanted, Number) and not isinstance(wanted, bool)
    return partial(_equals, text.strip(), is_number)


def _matches(pattern: re.Pattern[str], value: object, *_: object) -> bool:
    text = _text_of(value)
    return urls.matches_any([pattern], text) if urls.is_web(text) else bool(pattern.search(text))


def _is_between(start: "Comparison", end: "Comparison", *arguments: Any) -> bool:
    return start.holds(*arguments) and end.holds(*arguments)


def _equals(wanted: str, wants_number: bool, value: object, *_: object) -> bool:
    """Return whether a value is the wanted text, or another spelling of the same thing."""
    text = _text_of(value)
    if text == wanted:
        return True
    if urls.is_web(wanted) and urls.is_web(text):
        return urls.identity(text) == urls.identity(wanted)
    # One side must say true or false outright, since "no" is also Norwegian and 1 is a number.
    if text.lower() in _BOOLEANS or wanted.lower() in _BOOLEANS:
        return cells.truth(text) == cells.truth(wanted)
    if wants_number or isinstance(value, int | float):
        return (number := _number(text)) is not None and number == _number(wanted)
    # A data frame writes 200 as 200.0 in a column that has a gap.
    return wanted.isdecimal() and text == f"{wanted}.0"


def _number(text: str) -> float | None:
    """Return the number in `text`. Digits stay exact, since two long IDs can be the same float."""
    return int(text) if text.isdecimal() and len(text) < 100 else numbers.decimal(text)


def _text_of(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


class Comparison(Struct, frozen=True):
    """A test against a bound. A bound such as 2024 is a number or a date, to suit each value."""

    sign: str
    number: float | None
    date: str | None
    span: str | None = None  # The bound as it was given, if it counts back from now.

    @classmethod
    def parse(cls, sign: str, text: str, settings: ValueSettings) -> Self:
        if is_span(text):
            return cls(sign, None, date_or_span(text, "--where", settings), text)
        readings = _readings(text)
        if len(readings) > 1:
            advice = "write the number without commas, as in 1500 or 1.5"
            raise UsageError(f"--where cannot tell what the comma in {quoted(text)} is; {advice}")
        try:
            date = dates.parse(text, settings.date_order)
        except dates.UnusableDate as error:
            if not readings:
                raise UsageError(
                    f"--where with {sign} takes a number or a date, or a span such as 2d: {error}"
                ) from None
            date = None
        return cls(sign, next(iter(readings), None), date)

    def holds(self, value: object, settings: ValueSettings, is_date: bool) -> bool:
        """Return whether a value passes. One that is neither a number nor a date never does."""
        compare = _OPERATORS[self.sign]
        text = str(value)
        if self.span and not is_date and (_readings(text) or is_span(text)):
            # In video_duration>5min, the user means a length, and no entry would pass.
            raise UsageError(
                f"--where takes {quoted(self.span)} for a time before now, and {quoted(text)} is "
                "no date; compare numbers with a plain number"
            )
        if self.number is not None and not is_date and (readings := _readings(text)):
            return _agreed({compare(each, self.number) for each in readings}, text, "its comma")
        if not self.date or not (text and (is_date or not _readings(text))):
            return False
        # "<= 2024-03-05" includes that whole day, and "> 2024-03-05" excludes it.
        edge = dates.last_instant if self.sign in ("<=", ">") else dates.instant
        bound = edge(settings.zoned(self.date))
        # A value that is a whole day or month passes if any moment in it does.
        moment = dates.last_instant if self.sign in (">=", ">") else dates.instant
        verdicts = {compare(moment(settings.zoned(iso)), bound) for iso in _dates(text, settings)}
        return _agreed(verdicts or {False}, text, "--date-order")


def _readings(text: str) -> set[float]:
    """Return every number that the text may mean. "1,234" may be 1234 or 1.234."""
    text = re.sub(r"[\s%$€£¥]", "", text)
    found = {numbers.decimal(text)}
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text):
        found.add(numbers.decimal(text.replace(",", "")))
    elif re.fullmatch(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+|\.\d{3})", text):
        found.add(numbers.decimal(text.replace(".", "")))
    return {number for number in found if number is not None}


def _dates(text: str, settings: ValueSettings) -> list[str]:
    try:
        return list(filter(None, [dates.parse(text, settings.date_order)]))
    except dates.AmbiguousDate:
        return list(filter(None, (dates.parse(text, order) for order in dates.ORDERS)))
    except dates.UnusableDate:
        return []


def _agreed(verdicts: set[bool], text: str, cause: str) -> bool:
    """Return the verdict that all readings of an ambiguous value share, or fail if they differ."""
    if len(verdicts) > 1:
        raise UsageError(f"whether {quoted(text)} passes --where depends on {cause}")
    return verdicts.pop()
