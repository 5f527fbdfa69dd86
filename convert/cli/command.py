"""What every command is built from: the `Command` class, groups of options, and the inputs.

Each package declares its options as a `TypedDict`, and this module turns those into click's
options. It checks few values, because the API does that for the command and for scripts alike.
"""

import os
import sys
from collections.abc import Callable, Sequence
from io import BufferedReader
from typing import Annotated, Any, TypeAlias, TypedDict, cast

import click

from convert import __version__
from convert.advice import flag
from convert.cli.outcome import ReportFile
from convert.context import CodeOptions, LossOptions, SpillOptions, StrictOptions
from convert.errors import UsageError
from convert.model.settings import ValueOptions
from convert.options import Option, declared, side_files, strings
from convert.reading.settings import InputOptions
from convert.stages.stage import Stage
from convert.storage.network import NetworkOptions
from convert.storage.publishing import PublishOptions
from convert.writing.settings import CompressionOptions, ContentOptions, SplitOptions

PROGRAM = "sitemap-convert"
ADDON_HEADING = "For search-engine work"  # In the help, what the add-ons bring stands last.
# A heading in the help, and the TypedDicts whose options stand under it.
Group: TypeAlias = tuple[str, list[type]]
PATH = click.Path(readable=False)
INPUTS = [click.Argument(["inputs"], nargs=-1, type=PATH, metavar="[INPUT]...")]
# The shells of Windows pass a pattern on as it was typed.
EXPANDS_PATTERNS = os.name == "nt"
_IS_SHORT = "is_short_help"


class OutputOptions(TypedDict):
    output: Annotated[
        str,
        Option(
            "Write to this file, not to standard output.",
            "FILE",
            short="-o",
            is_usual=True,
            side_file="written",
        ),
    ]


class _InputListOptions(TypedDict):
    inputs_from: Annotated[
        str, Option("Read more inputs from a list, one a line.", "FILE", is_repeatable=True)
    ]


class MessageOptions(TypedDict):
    report: Annotated[str, Option("Save counts and problems as JSON.", "FILE", side_file="written")]
    rejects: Annotated[
        str, Option("Save every left-out record as JSONL.", "FILE", side_file="written")
    ]
    quiet: Annotated[
        bool, Option("Show only losses, findings and failures.", short="-q", is_usual=True)
    ]


READING: list[Group] = [
    ("Input", [InputOptions, ValueOptions, SpillOptions]),
    ("Network", [NetworkOptions]),
]
WRITING: list[Group] = [
    ("Output", [OutputOptions, ContentOptions, CompressionOptions, PublishOptions]),
    ("Splitting", [SplitOptions]),
]
PROBLEMS: Group = ("Problems", [StrictOptions, CodeOptions, LossOptions, MessageOptions])


class Command(click.Command):
    """A command whose help has examples and grouped options. `action` returns the exit code."""

    def __init__(
        self,
        action: Callable[..., int],
        arguments: list[click.Argument],
        groups: list[Group],
        examples: str,
    ) -> None:
        # A command that takes any number of inputs also takes them from a list.
        self._inputs_name = next((each.name for each in arguments if each.nargs == -1), None)
        if self._inputs_name:
            groups = [("Many inputs", [_InputListOptions]), *groups]
        groups = sorted(groups, key=lambda group: group[0].startswith(ADDON_HEADING))
        self._groups = [(title, click_options(options)) for title, options in groups]
        self._declared = [group for _, options in groups for group in options]
        super().__init__(
            None,
            callback=action,
            params=[*arguments, *(option for _, options in self._groups for option in options)],
            help=action.__doc__,
            context_settings={"max_content_width": 100},
        )
        self._examples = examples
        click.version_option(__version__, message=f"{PROGRAM} %(version)s")(self)
        self.params.append(
            click.Option(
                ["-h"],
                is_flag=True,
                is_eager=True,
                expose_value=False,
                callback=_show_short_help,
                help="Show only the usual options.",
            )
        )

    def invoke(self, ctx: click.Context) -> Any:
        """Run the action, with the lines of each --inputs-from after the inputs that were named."""
        options = ctx.params
        with ReportFile(options.get("report")) as options["report_file"]:
            if self._inputs_name:
                for name in options["inputs_from"]:
                    from convert.cli.input_lists import listed_inputs

                    options[self._inputs_name] += listed_inputs(name, options, self._declared)
            return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write all of the help that follows the command's description."""
        from convert.cli.help import write_help

        groups: list[tuple[str, Sequence[click.Parameter]]]
        if is_short := bool(ctx.meta.get(_IS_SHORT)):
            names = [name for name, each in declared(*self._declared).items() if each.is_usual]
            usual = [option for option in self.params if option.name in names]
            groups = [("Usual options (--help lists them all)", usual)]
        else:
            # The last three parameters are --version, -h and --help.
            groups = [*self._groups, ("General", self.get_params(ctx)[-3:])]
        write_help(ctx, formatter, self._examples, groups, lists_formats=not is_short)


def _show_short_help(context: click.Context, _: click.Parameter, is_given: bool) -> None:
    if is_given and not context.resilient_parsing:
        context.meta[_IS_SHORT] = True
        click.echo(context.get_help())
        context.exit()


def stage_groups(chosen: list[Stage]) -> list[Group]:
    """Return the options of these stages, with one group for each title."""
    groups: dict[str, list[type]] = {}
    for stage in chosen:
        title = f"{ADDON_HEADING}: {stage.addon_topic}" if stage.addon_topic else stage.title
        groups.setdefault(title, []).append(stage.options)
    return list(groups.items())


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


def named_or_stdin(inputs: tuple[str, ...], options: dict[str, Any]) -> list[str]:
    if not (inputs or options["inputs_from"]):
        if sys.stdin.isatty():
            raise UsageError("name an input, or pipe one in; see --help")
        return ["-"]
    return [name for argument in inputs for name in _expanded(argument)]


def files_read(options: dict[str, Any], groups: list[type]) -> list[str]:
    """Return the files that the options name for reading, besides the inputs."""
    return [file for name in side_files("read", *groups) for file in strings(options.get(name))]


def has_piped_input() -> bool:
    """Return whether standard input has data. A terminal is never waited on, but a pipe is."""
    if not sys.stdin or sys.stdin.isatty():
        return False
    return bool(cast("BufferedReader", sys.stdin.buffer).peek(1))


def _expanded(name: str) -> list[str]:
    """Expand an input's wildcards. Click would also expand option values, such as a regex."""
    if not EXPANDS_PATTERNS or "://" in name or os.path.exists(name):
        return [name]
    from glob import glob

    return sorted(glob(os.path.expanduser(name), recursive=True)) or [name]
