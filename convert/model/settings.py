"""The options that affect how values are read: the base URL, the date order and the time zone."""

from datetime import date, tzinfo
from typing import Annotated, Literal, Self, TypedDict

from msgspec import Struct

from convert.lazy import LazyImport
from convert.options import Option, one_of
from convert.values import dates, urls

_named_zone = LazyImport("convert.values.date_spellings", "zone")


class ValueOptions(TypedDict, total=False):
    base_url: Annotated[
        str | None,
        Option("The site's address, for relative URLs and an index.", "URL", is_usual=True),
    ]
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, Option("How to read 03/05/2024.", choices=dates.ORDERS)
    ]
    timezone: Annotated[str | None, Option("The zone of times that have none.", "ZONE")]


class ValueSettings(Struct, frozen=True):
    base_url: str | None = None
    date_order: str | None = None
    zone: tzinfo | None = None

    @classmethod
    def parse(cls, options: ValueOptions) -> Self:
        order = options.get("date_order")
        return cls(
            urls.folder(options.get("base_url"), "--base-url"),
            order and one_of(order, dates.ORDERS, "--date-order"),
            None if (zone := options.get("timezone")) is None else _named_zone(str(zone)),
        )

    def or_else(self, other: Self) -> Self:
        return type(self)(
            self.base_url or other.base_url,
            self.date_order or other.date_order,
            self.zone or other.zone,
        )

    def zoned(self, iso: str) -> str:
        return dates.in_zone(iso, self.zone) if self.zone else iso

    def option_date(self, value: str | date | None, option: str) -> str | None:
        """Parse the date of an option by the same rules as a date in an input."""
        return self.zoned(dates.from_option(value, option, self.date_order)) if value else None
