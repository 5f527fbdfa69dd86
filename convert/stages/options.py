"""Declares the options of the stages. Every run needs these, but few need a stage's own module."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias, TypedDict, get_args

from convert.options import Input, Option, Pairs, Strings, Where

KeepRule: TypeAlias = Literal["merge", "newest", "first", "last"]
SortField: TypeAlias = Literal["loc", "lastmod", "priority"]
KEEP_RULES, SORT_FIELDS = get_args(KeepRule), get_args(SortField)


class JoinOptions(TypedDict, total=False):
    join: Annotated[
        Input | Sequence[Input] | None,
        Option(
            "Give each entry this file's values for its URL.",
            "FILE",
            is_repeatable=True,
            side_file="read",
        ),
    ]


class ApplyOptions(TypedDict, total=False):
    apply: Annotated[
        Input | Sequence[Input] | None,
        Option(
            "Add, change and remove entries as this diff or table says.",
            "FILE",
            is_repeatable=True,
            side_file="read",
        ),
    ]


class ExcludeFromOptions(TypedDict, total=False):
    exclude_from: Annotated[
        Input | Sequence[Input] | None,
        Option("Drop the URLs that this file lists.", "FILE", is_repeatable=True, side_file="read"),
    ]


class PeriodOptions(TypedDict, total=False):
    since: Annotated[
        str | date | timedelta | None,
        Option(
            "Keep entries modified since this date, or within a span such as 2d.",
            "DATE",
            is_usual=True,
        ),
    ]
    until: Annotated[
        str | date | timedelta | None,
        Option("Keep entries modified up to this date, or up to a span such as 2d ago.", "DATE"),
    ]


class _UrlOptions(TypedDict, total=False):
    include: Annotated[
        Strings, Option("Keep URLs that match.", "REGEX", is_repeatable=True, is_usual=True)
    ]
    exclude: Annotated[Strings, Option("Drop URLs that match.", "REGEX", is_repeatable=True)]


class SelectOptions(_UrlOptions, PeriodOptions, total=False):
    where: Annotated[
        Where,
        Option(
            "Test a field or column; also !=, <, <=, >, >=, ~ (regex), !~.",
            "FIELD=VALUE",
            is_repeatable=True,
            is_usual=True,
        ),
    ]


class StripOptions(TypedDict, total=False):
    strip_param: Annotated[
        Strings, Option("Remove query parameters, such as 'utm_*'.", "NAME", is_repeatable=True)
    ]


class EditOptions(TypedDict, total=False):
    set: Annotated[Pairs, Option("Give every entry this value.", "FIELD=VALUE", is_repeatable=True)]
    drop: Annotated[Strings, Option("Remove a field or column.", "FIELD", is_repeatable=True)]


class DedupeOptions(TypedDict, total=False):
    dedupe: Annotated[bool, Option("Keep one entry for each URL.", is_usual=True)]
    keep: Annotated[KeepRule | None, Option("Which one. Default: merge.", choices=KEEP_RULES)]


class SortOptions(TypedDict, total=False):
    sort: Annotated[
        SortField | None, Option("Sort, keeping the order of equal entries.", choices=SORT_FIELDS)
    ]
    reverse: Annotated[bool, Option("Largest or newest first.")]


class LimitOptions(TypedDict, total=False):
    limit: Annotated[int | None, Option("Stop after this many entries.", "N", type=int)]


# The remaining classes repeat the table of stages for type checkers, which cannot read it.
if TYPE_CHECKING:
    from convert.addons.typed import AddedOptions, AddedRewriteOptions
else:
    AddedOptions = AddedRewriteOptions = TypedDict("AddedOptions", {})


class RewriteOptions(AddedRewriteOptions, StripOptions, EditOptions):
    pass


class DiffStageOptions(SelectOptions, RewriteOptions, SortOptions, LimitOptions):
    pass


class StageOptions(
    DiffStageOptions, ApplyOptions, JoinOptions, ExcludeFromOptions, DedupeOptions, AddedOptions
):
    pass
