"""The add-on for site moves: a stage that rewrites URLs and saves their redirects.

`stage` joins it to a run, and `migration` directs it. A sheet's cell becomes a rule like this:

1. `sheet_columns` finds the columns with the old URLs, the new URLs and the statuses.
2. `sheet_cells` reads a cell as a word such as "Delete", or as an address (see `addresses`).
3. `sheet` decides what each row means, and reports the rows that are unclear.
4. `map_rows` stores the rows on disk, and refuses conflicts and loops.
5. `url_map` finds the row for a URL, and follows any chain of rows to a `Target`.
6. `moving` adds --rewrite and its kin, changes the entry, and returns a `Move`.
7. `migration` hands the moves to `redirects`, with those of wildcards and of unlisted pages.
   `earlier` moves their targets on, if their sheet describes a move that has already happened.
8. `redirects` writes them as CSV, or `redirects.rules` picks the rules that a server needs, and
   `redirects.nginx`, `redirects.apache` or `redirects.netlify` spells them.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, TypeAlias, TypedDict, get_args

from convert import stages
from convert.account import Tally
from convert.addons.addon import Addon, NewStage
from convert.errors import Effect
from convert.lazy import LazyImport
from convert.options import FilePath, Input, Option, Pairs, Strings
from convert.report import Writable
from convert.stages.stage import InDiff, Stage

_RedirectForm: TypeAlias = Literal["csv", "nginx", "apache", "netlify", "cloudflare"]
_BlankTarget: TypeAlias = Literal["keep", "gone"]
REDIRECT_FORMS, BLANK_TARGETS = get_args(_RedirectForm), get_args(_BlankTarget)

GONE_PAGES = Tally("gone", fate="gone")
PAGES_ELSEWHERE = Tally("elsewhere", fate="moved to another site")
REDIRECTS = Tally("redirects")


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
        _BlankTarget | None, Option("What a blank target in the map means.", choices=BLANK_TARGETS)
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
        Option(
            "Replace URLs or paths from a table of old and new.",
            "FILE",
            is_repeatable=True,
            side_file="read",
        ),
    ]


class RedirectOptions(TypedDict, total=False):
    redirects: Annotated[
        FilePath | Writable | Sequence[FilePath] | None,
        Option(
            "Save redirects: CSV, .conf, .htaccess or _redirects.",
            "FILE",
            is_repeatable=True,
            side_file="written",
        ),
    ]
    redirects_as: Annotated[
        _RedirectForm | None, Option("Default: by the file's name.", choices=REDIRECT_FORMS)
    ]


class MigrationOptions(_MoveOptions, SheetOptions, RedirectOptions):
    pass


_STAGE = Stage(
    stages.STRIP.title,
    MigrationOptions,
    LazyImport(f"{__name__}.stage", "parse"),
    InDiff.OLD,
    begin_out_dir=LazyImport(f"{__name__}.stage", "begin_out_dir"),
    kept_from_tasks=RedirectOptions,
    applies_to_indexes=True,
    lone_job=LazyImport(f"{__name__}.stage", "sheet_alone"),
    addon_topic="site moves",
)
ADDON = Addon(
    stages=[NewStage(_STAGE, before=stages.STRIP)],
    codes={
        Effect.NOTE: "chained-row gone other-site temporary",
        Effect.DOUBT: "pattern-row undecided-row",
        Effect.FINDING: "no-rule",
        Effect.FAILURE: "bad-map",
    },
    tallies=[GONE_PAGES, PAGES_ELSEWHERE, REDIRECTS],
)
