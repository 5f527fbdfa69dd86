"""Parses the options that name redirect sheets and say how to read them."""

from collections.abc import Sequence
from typing import Self

from msgspec import Struct

from convert.addons.migration import BLANK_TARGETS, SheetOptions
from convert.errors import UsageError
from convert.options import (
    Input,
    flattened,
    one_of,
    pairs,
    pick,
    strings,
)
from convert.storage.sources import Source, source_of

_MAP_COLUMNS = ("old", "new", "status")


class MapSettings(Struct, frozen=True):
    """The redirect sheets whose rows form one map, and how to read them."""

    sources: tuple[Source, ...]
    sheets: tuple[str, ...]
    columns: dict[str, str]
    blank_target: str | None

    @classmethod
    def parse(cls, tables: Input | Sequence[Input] | None, options: SheetOptions) -> Self | None:
        """Return the settings for the files in `tables`, or None if there are no files."""
        if not tables:
            if pick(options, SheetOptions):
                raise UsageError("--map-sheet, --map-column and --blank-target need --rewrite-map")
            return None
        columns = pairs(options.get("map_column"), "--map-column")
        blank = options.get("blank_target")
        return cls(
            tuple(map(source_of, flattened([tables]))),
            tuple(dict.fromkeys(strings(options.get("map_sheet")))),
            {one_of(role, _MAP_COLUMNS, "--map-column"): str(columns[role]) for role in columns},
            blank and one_of(blank, BLANK_TARGETS, "--blank-target"),
        )
