"""The declared options as click's, in the groups that help shows. The API checks their values."""

from typing import Annotated, Any, TypeAlias, TypedDict

import click

from convert.context import CodeOptions, LossOptions, SpillOptions, StrictOptions
from convert.model.settings import ValueOptions
from convert.options import Option, declared, flag
from convert.reading.settings import InputOptions
from convert.stages.stage import Stage
from convert.storage.http.settings import NetworkOptions
from convert.storage.publishing import PublishOptions
from convert.writing.settings import CompressionOptions, ContentOptions, SplitOptions

Group: TypeAlias = tuple[str, list[type]]
PATH = click.Path(readable=False)


class OutputOptions(TypedDict):
    output: Annotated[str, Option("Default: standard output.", "FILE", short="-o")]


class MessageOptions(TypedDict):
    report: Annotated[str, Option("Save counts and problems as JSON.", "FILE")]
    rejects: Annotated[str, Option("Save every left-out record as JSONL.", "FILE")]
    quiet: Annotated[bool, Option("Show only losses, findings and failures.", short="-q")]


READING: list[Group] = [
    ("Input", [InputOptions, ValueOptions, SpillOptions]),
    ("Network", [NetworkOptions]),
]
WRITING: list[Group] = [
    ("Output", [OutputOptions, ContentOptions, CompressionOptions, PublishOptions]),
    ("Splitting", [SplitOptions]),
]
PROBLEMS: Group = ("Problems", [StrictOptions, CodeOptions, LossOptions, MessageOptions])


def of_stages(chosen: list[Stage]) -> list[Group]:
    titles = dict.fromkeys(stage.title for stage in chosen)
    return [
        (title, [stage.options for stage in chosen if stage.title == title]) for title in titles
    ]


def click_options(groups: list[type]) -> list[click.Option]:
    return [_click_option(name, option) for name, option in declared(*groups).items()]


def _click_option(name: str, option: Option) -> click.Option:
    more: dict[str, Any] = {"is_flag": True}
    if option.choices:
        more = {"metavar": "|".join(option.choices), "type": click.Choice(option.choices)}
    elif option.value:
        more = {"metavar": option.value, "type": PATH if option.is_path else option.type}
    if not (option.is_repeatable or more.get("is_flag")):
        more["callback"] = _only_value
    if suggest := option.suggestions:
        more["shell_complete"] = lambda _, __, start: [s for s in suggest() if s.startswith(start)]
    return click.Option(
        list(filter(None, [option.short, flag(name), name])),
        help=f"{option.help} Repeatable." if option.is_repeatable else option.help,
        multiple=not more.get("is_flag"),
        **more,
    )


def _only_value(context: click.Context, option: click.Parameter, values: tuple[Any, ...]) -> Any:
    """Refuse a second value. Left to itself, click would keep the last one in silence."""
    if len(values) > 1 and not context.resilient_parsing:
        raise click.UsageError(f"{option.opts[-1]} is given {len(values)} times; pass it once")
    return values[0] if values else None
