"""Lays out a command's help: the other commands, examples, formats, options and exit codes."""

from collections.abc import Sequence

import click

from convert.cli.command import ADDON_HEADING, PROGRAM
from convert.cli.commands import ADDON_COMMANDS, MODULES
from convert.formats import catalogue


def write_help(
    context: click.Context,
    formatter: click.HelpFormatter,
    examples: str,
    groups: Sequence[tuple[str, Sequence[click.Parameter]]],
    *,
    lists_formats: bool,
) -> None:
    """Write all of the help that follows the command's description."""
    if context.info_name == PROGRAM:
        formatter.write_paragraph()
        formatter.write_text(_other_commands())
    with formatter.section("Examples"):
        for line in examples.strip().splitlines():
            formatter.write(f"  {line}\n")
    if lists_formats:
        with formatter.section("Formats"):
            readers, writers = catalogue.names("reader"), catalogue.names("writer")
            formatter.write_dl([("read", ", ".join(readers)), ("write", ", ".join(writers))])
    for title, options in groups:
        with formatter.section(title):
            rows = (option.get_help_record(context) for option in options)
            formatter.write_dl(list(filter(None, rows)), col_max=24)
    with formatter.section("Exit status"):
        formatter.write_text(
            "0: all went well. 1: it failed, and changed no output. 2: an option is wrong. "
            "3: it finished, but something was left out or needs a look."
        )


def _other_commands() -> str:
    """Return the sentences that name the other commands: the converter's, then the add-ons'."""
    own = ", ".join(sorted(MODULES.keys() - {"", *ADDON_COMMANDS}))
    more = f" {ADDON_HEADING}: {', '.join(ADDON_COMMANDS)}." if ADDON_COMMANDS else ""
    return f"More commands, each with its own -h: {own}.{more}"
