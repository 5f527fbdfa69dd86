"""Whether 03/05/2024 has the day first, as the other dates of its column show."""

from collections.abc import Iterable

from convert.values import dates


class DateOrder:
    def __init__(self) -> None:
        self._shown: set[str] = set()  # By the dates read so far.
        self._foreseen: set[str] = set()

    @property
    def settled(self) -> str | None:
        orders = self._shown | self._foreseen
        return next(iter(orders)) if len(orders) == 1 else None

    def foresee(self, texts: Iterable[str]) -> bool:
        """Take note of dates still to come, and say whether any shows an order."""
        self._foreseen.update(filter(None, map(dates.order_shown, texts)))
        return bool(self._foreseen)

    def is_contradicted_by(self, text: str) -> bool:
        """Take note of a date. True for the first that shows the other order."""
        if (order := dates.order_shown(text)) is None or order in self._shown:
            return False
        self._shown.add(order)
        return len(self._shown) > 1
