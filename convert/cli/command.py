"""A command whose help shows its options in groups, and examples."""

from collections.abc import Callable

import click

from convert.cli.options import Group, click_options
from convert.formats import catalogue

CLEAN, FAILED, WRONG_USAGE, FINDINGS = range(4)


class Command(click.Command):
    def __init__(
        self,
        action: Callable[..., int],
        arguments: list[click.Argument],
        groups: list[Group],
        examples: str,
    ) -> None:
        self._groups = [(title, click_options(options)) for title, options in groups]
        self._version = click.Option(
            ["--version"],
            is_flag=True,
            is_eager=True,
            expose_value=False,
            callback=_show_version,
            help="Show the version and exit.",
        )
        super().__init__(
            None,
            callback=action,
            params=[
                *arguments,
                *(option for _, options in self._groups for option in options),
                self._version,
            ],
            help=action.__doc__,
            context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
        )
        self._examples = examples

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if others := ctx.obj:
            formatter.write_paragraph()
            formatter.write_text(f"More commands, each with its own --help: {', '.join(others)}.")
        with formatter.section("Examples"):
            for line in self._examples.strip().splitlines():
                formatter.write(f"  {line}\n")
        with formatter.section("Formats"):
            formatter.write_dl(
                [
                    ("read", ", ".join(catalogue.names("reader"))),
                    ("write", ", ".join(catalogue.names("writer"))),
                ]
            )
        general = ("General", list(filter(None, [self._version, self.get_help_option(ctx)])))
        for title, options in (*self._groups, general):
            with formatter.section(title):
                rows = (option.get_help_record(ctx) for option in options)
                formatter.write_dl(list(filter(None, rows)), col_max=24)
        with formatter.section("Exit status"):
            formatter.write_text(
                "0: every entry was carried over. 1: failed, and no output was changed. "
                "2: wrong usage. 3: finished, with findings."
            )


def _show_version(context: click.Context, _: click.Parameter, is_given: bool) -> None:
    if is_given and not context.resilient_parsing:
        from importlib.metadata import version

        click.echo(f"sitemap-convert {version('sitemap-convert')}")
        context.exit()
