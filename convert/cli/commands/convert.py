"""The default command, which has no name.

It runs one job from `jobs/run.py`, or with --out-dir a job for each input from `jobs/batch/`.
"""

from typing import Annotated, Any, TypedDict

from convert import stages
from convert.cli import command
from convert.cli.command import CLEAN, FINDINGS, INPUTS, Command, has_piped_input, named_or_stdin
from convert.cli.reporting import PrintingReport, closing_line, counted, reporting, say
from convert.context import RunSettings
from convert.errors import OutputError, UsageError
from convert.jobs.run import (
    RecompressOptions,
    RunOptions,
    SheetAlone,
    may_be_sheet_alone,
    parse_job,
    run_options,
)
from convert.options import Option, pick
from convert.report import Report


class _BatchOptions(TypedDict):
    out_dir: Annotated[str, Option("Convert each input to its own file here.", "DIR")]
    jobs: Annotated[
        int, Option("Files at a time. Default: by their size; 1 with --out-dir.", "N", type=int)
    ]


def _convert(inputs: tuple[str, ...], **options: Any) -> int:
    """Convert between sitemap formats: merge, select, rewrite, dedupe, sort, split and compress,
    in constant memory. An INPUT is a file, a URL, a folder of HTML, or - (the default) for
    standard input.
    """
    keywords = pick(options, *run_options())
    output, out_dir, jobs = options["output"], options["out_dir"], options["jobs"]
    is_sheet_alone = (
        not inputs
        and may_be_sheet_alone(output or out_dir, keywords)
        and ("-" in keywords["rewrite_map"] or not has_piped_input())
    )
    sources = [] if is_sheet_alone else named_or_stdin(inputs)
    if out_dir and output:
        raise UsageError("pass --output or --out-dir, not both")
    report = PrintingReport(is_quiet=options["quiet"])
    run_settings = RunSettings.parse(keywords, report)
    is_whole = True
    if out_dir:
        is_whole = _run_batch(sources, keywords, run_settings, options)
    else:
        job = (
            SheetAlone(keywords)
            if is_sheet_alone
            else parse_job(output, keywords, run_settings, jobs)
        )
        with reporting(run_settings, sources, options) as context:
            job(sources, context)
    if is_sheet_alone and not options["quiet"]:
        say(f"no sitemap read; the redirects come from {counted(report.redirects, 'row')}")
    else:
        report.say_last(_recompressed(report) if options["recompress"] else closing_line(report))
    return CLEAN if is_whole and not report.has_findings else FINDINGS


def _run_batch(
    sources: list[str], keywords: RunOptions, run_settings: RunSettings, options: dict[str, Any]
) -> bool:
    """Convert each input to its own file. Return False if a side file, such as --report, failed.

    The outputs are already published by then, so the run ends with findings and not as a failure.
    """
    from convert.jobs.batch import Batching

    jobs = 1 if options["jobs"] is None else options["jobs"]
    batching = Batching(sources, options["out_dir"], jobs, keywords, run_settings)
    try:
        with reporting(run_settings, batching.inputs, options) as context:
            batching(context)
    except OutputError as error:
        if not run_settings.report.files:
            raise
        say(str(error))
        return False
    return True


def _recompressed(report: Report) -> str:
    done = [summary for summary in report.inputs if not summary.error]
    size = sum(summary.bytes or 0 for summary in done)
    same = f", {len(report.unchanged):,} unchanged" if report.unchanged else ""
    failed = f", {counted(report.failed_inputs, 'failed input')}" if report.failed_inputs else ""
    return f"{counted(len(done), 'file')} recompressed, {size:,} bytes inside{same}{failed}"


COMMAND = Command(
    _convert,
    INPUTS,
    [
        *command.READING,
        *command.WRITING,
        *command.stage_groups(stages.STAGES),
        ("Whole files", [RecompressOptions, _BatchOptions]),
        command.PROBLEMS,
    ],
    """
sitemap-convert samples/shop/sitemap_index.xml -o pages.xlsx --with-source
sitemap-convert samples/pages.xml samples/blog.rss --dedupe -o public/sitemap.xml.gz
sitemap-convert samples/crawl.csv --where Indexability=Indexable -t txt | head
sitemap-convert samples/pages.xml --sort lastmod --reverse --limit 50 -o feed.atom
sitemap-convert samples/shop --out-dir converted -t csv --jobs 2
""",
)
