"""`sitemap-convert diff` writes the stream of `convert.diff` like any other output."""

from typing import Any

import click

import convert
from convert import stages
from convert.cli import command
from convert.cli.command import Command
from convert.cli.outcome import exit_code
from convert.cli.reporting import PrintingReport, closing_line, reporting
from convert.context import RunSettings
from convert.errors import counted
from convert.jobs.diff import StatusOptions, diff_options
from convert.options import pick
from convert.stages.stage import InDiff
from convert.writing.output import write_stream
from convert.writing.settings import WriteOptions, WriteSettings


def _diff(old: str, new: str, **options: Any) -> int:
    """Write the entries that were added, removed or changed between OLD and NEW, in any formats.
    Rewrite options apply to OLD first. Exits 3 if there are any.
    """
    report = PrintingReport(is_quiet=options["quiet"])
    keywords = pick(options, WriteOptions)
    changes = convert.diff(old, new, report=report, **pick(options, *diff_options()))
    run_settings = RunSettings.parse(keywords, report)
    writing = WriteSettings.parse(options["output"], keywords, run_settings.values)
    with reporting(run_settings, [old, new], options) as context:
        write_stream(changes, writing, context)
    report.say_last(closing_line(report, counted(report.differences, "difference")))
    return exit_code(report)


COMMAND = Command(
    _diff,
    [click.Argument([name], type=command.PATH) for name in ("old", "new")],
    [
        ("Diff", [StatusOptions]),
        *command.READING,
        *command.WRITING,
        *command.stage_groups(stages.in_diff(*InDiff)),
        command.PROBLEMS,
    ],
    "sitemap-convert diff samples/pages.xml samples/blog.rss --only added -o new.xml",
)
