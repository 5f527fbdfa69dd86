"""`sitemap-convert index` runs the job in `jobs/index.py`."""

from typing import Any

import click

from convert.cli import command
from convert.cli.command import Command, named_or_stdin
from convert.cli.outcome import exit_code
from convert.cli.reporting import PrintingReport, files_changed, reporting
from convert.context import CodeOptions, RunSettings, SpillOptions
from convert.errors import counted
from convert.jobs.index import Indexing, IndexOptions, ListingOptions
from convert.options import pick
from convert.storage.network import NetworkOptions
from convert.storage.publishing import PublishOptions
from convert.writing.settings import CompressionOptions


def _index(files: tuple[str, ...], **options: Any) -> int:
    """List existing sitemaps in an index, each with its newest date, by their paths from the
    output's folder. An index among them gives its children, and a folder its XML files.
    """
    sources = named_or_stdin(files, options)
    keywords = pick(options, IndexOptions)
    report = PrintingReport(is_quiet=options["quiet"])
    run_settings = RunSettings.parse(keywords, report)
    job = Indexing(options["output"], keywords, run_settings)
    with reporting(run_settings, sources, options) as context:
        job(sources, context)
    listed = f"{counted(report.written, 'sitemap')} listed"
    report.say_last(", ".join([listed, *files_changed(report)]))
    return exit_code(report)


COMMAND = Command(
    _index,
    [click.Argument(["files"], nargs=-1, type=command.PATH, metavar="FILE...")],
    [
        ("Output", [command.OutputOptions, ListingOptions, CompressionOptions, PublishOptions]),
        ("Input", [NetworkOptions, SpillOptions]),
        ("Problems", [CodeOptions, command.MessageOptions]),
    ],
    "sitemap-convert index samples/shop/*.gz -o samples/all.xml --base-url https://shop.example/",
)
