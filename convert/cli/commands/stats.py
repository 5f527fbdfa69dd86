"""`sitemap-convert stats` prints the result of `convert.stats`, as tables or as JSON."""

from typing import Annotated, Any, TypedDict

import convert
from convert.cli.command import INPUTS, PROBLEMS, READING, Command, named_or_stdin
from convert.cli.outcome import exit_code
from convert.cli.reporting import PrintingReport, reporting
from convert.context import RunSettings
from convert.options import Option, pick
from convert.reading.settings import ReadOptions
from convert.report import to_json
from convert.storage.publishing import EmptyOptions
from convert.storage.targets import DirectTarget


class _StatsOptions(TypedDict):
    json: Annotated[bool, Option("One JSON object instead of tables.", is_usual=True)]


def _stats(inputs: tuple[str, ...], **options: Any) -> int:
    """Show what is in sitemaps: entries, files, duplicates, hosts, sections, fields and dates."""
    sources = named_or_stdin(inputs, options)
    keywords = pick(options, ReadOptions)
    report = PrintingReport(is_quiet=options["quiet"])
    with reporting(RunSettings.parse(keywords, report), sources, options):
        stats = convert.stats(sources, report=report, **keywords)
    stdout = DirectTarget.open(None)
    if options["json"]:
        shown = to_json(stats) + b"\n"
    else:
        from convert.cli.commands.stats_table import rendered

        shown = rendered(stats).encode()
        stdout.escapes_controls = False  # The tables have colours, and their cells are escaped.
    stdout.write(shown)
    return exit_code(report)


COMMAND = Command(
    _stats,
    INPUTS,
    [("Stats", [_StatsOptions, EmptyOptions]), *READING, PROBLEMS],
    "sitemap-convert stats samples/shop/sitemap_index.xml",
)
