"""The options of the rewrite stage. Every run imports them, but few runs need the other modules."""

from collections.abc import Sequence
from typing import Annotated, Self, TypedDict

from msgspec import Struct

from convert.errors import UsageError
from convert.options import (
    FilePath,
    Input,
    Option,
    Pairs,
    Strings,
    flattened,
    one_of,
    pairs,
    pick,
    strings,
)
from convert.report import Writable
from convert.storage.sources import Source, source_of

REDIRECT_FORMS = ("csv", "nginx", "apache", "netlify", "cloudflare")
_BLANK_TARGETS = ("keep", "gone")
_MAP_COLUMNS = ("old", "new", "status")


class SheetOptions(TypedDict, total=False):
    """How to read a redirect sheet."""

    map_sheet: Annotated[
        Strings | None, Option("The map's sheet, if several would do.", "NAME", is_repeatable=True)
    ]
    map_column: Annotated[
        Pairs,
        Option("Name the map's old, new or status column.", "ROLE=NAME", is_repeatable=True),
    ]
    blank_target: Annotated[
        str | None, Option("What a blank target in the map means.", choices=_BLANK_TARGETS)
    ]


class _MoveOptions(TypedDict, total=False):
    rewrite: Annotated[
        Pairs, Option("Replace a prefix of URLs or paths.", "OLD=NEW", is_repeatable=True)
    ]
    rewrite_regex: Annotated[
        Pairs,
        Option("Replace a pattern in URLs.", "PATTERN=REPLACEMENT", is_repeatable=True),
    ]
    rewrite_map: Annotated[
        Input | Sequence[Input] | None,
        Option("Replace URLs or paths from a table of old and new.", "FILE", is_repeatable=True),
    ]


class MoveOptions(_MoveOptions, SheetOptions):
    """The options that move a site, and so apply to the URLs in its index too."""


class RedirectOptions(TypedDict, total=False):
    redirects: Annotated[
        FilePath | Writable | Sequence[FilePath] | None,
        Option("Save redirects: CSV, .conf, .htaccess or _redirects.", "FILE", is_repeatable=True),
    ]
    redirects_as: Annotated[
        str | None, Option("Default: by the file's name.", choices=REDIRECT_FORMS)
    ]


class MigrationOptions(MoveOptions, RedirectOptions, total=False):
    strip_param: Annotated[
        Strings, Option("Remove query parameters, such as 'utm_*'.", "NAME", is_repeatable=True)
    ]


class RewriteOptions(MigrationOptions, total=False):
    set: Annotated[Pairs, Option("Give every entry this value.", "FIELD=VALUE", is_repeatable=True)]
    drop: Annotated[Strings, Option("Remove a field or column.", "FIELD", is_repeatable=True)]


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
            blank and one_of(blank, _BLANK_TARGETS, "--blank-target"),
        )
