"""A typed cell as the text that a CSV export would have for it."""

import math
from datetime import date, time, timedelta

from convert.values import numbers


def cell_text(value: object) -> str:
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
    return "" if value is None else str(value)
