"""The options for rewriting. They stand apart, since every run needs them and few need the rest."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

from convert.options import FilePath, Input, Option, Pairs, Strings
from convert.report import Writable

REDIRECT_FORMS = ("csv", "nginx", "apache", "netlify", "cloudflare")


class MoveOptions(TypedDict, total=False):
    """What moves a site, and so concerns its index too."""

    rewrite: Annotated[
        Pairs, Option("Replace a prefix in every URL field.", "OLD=NEW", is_repeatable=True)
    ]
    rewrite_map: Annotated[
        Input | None, Option("Replace URLs or paths from a table of old and new.", "FILE")
    ]
    map_sheet: Annotated[str | None, Option("The map's sheet, if several would do.", "NAME")]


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
