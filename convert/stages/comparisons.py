"""--where with <, <=, > and >=, for numbers and dates."""

import operator
import re
from collections.abc import Callable
from typing import Self

from msgspec import Struct

from convert.errors import UsageError, quoted
from convert.model.settings import ValueSettings
from convert.values import dates, numbers

OPERATORS: dict[str, Callable[[float, float], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}


class Comparison(Struct, frozen=True):
    """A value such as 2024 is both a number and a date, and is taken as what it meets."""

    sign: str
    number: float | None
    date: str | None

    @classmethod
    def parse(cls, sign: str, text: str, settings: ValueSettings) -> Self:
        readings = _readings(text)
        if len(readings) > 1:
            raise UsageError(f"--where cannot tell what the comma in {quoted(text)} is; use none")
        try:
            date = dates.parse(text, settings.date_order)
        except dates.UnusableDate as error:
            if not readings:
                raise UsageError(f"--where with {sign} takes a number or a date: {error}") from None
            date = None
        return cls(sign, next(iter(readings), None), date)

    def holds(self, value: object, settings: ValueSettings, is_date: bool) -> bool:
        """Return whether a value passes. One that is neither a number nor a date never does."""
        compare, text = OPERATORS[self.sign], str(value)
        if self.number is not None and not is_date and (readings := _readings(text)):
            return _agreed({compare(each, self.number) for each in readings}, text, "its comma")
        if not self.date or not (text and (is_date or not _readings(text))):
            return False
        # A day lasts until its end: up to it takes all of it in, and after it leaves all of it out.
        edge = dates.last_instant if self.sign in ("<=", ">") else dates.instant
        bound = edge(settings.zoned(self.date))
        # A value that is a whole day or month passes if any moment in it does.
        moment = dates.last_instant if self.sign in (">=", ">") else dates.instant
        verdicts = {compare(moment(settings.zoned(iso)), bound) for iso in _dates(text, settings)}
        return _agreed(verdicts or {False}, text, "--date-order")


def _readings(text: str) -> set[float]:
    """1,234 may have a decimal comma or a thousands one."""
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


def _agreed(verdicts: set[bool], text: str, doubt: str) -> bool:
    if len(verdicts) > 1:
        raise UsageError(f"whether {quoted(text)} passes --where depends on {doubt}")
    return verdicts.pop()
