"""The default command, which has no name.

It runs one job from `jobs/run.py`, or with --out-dir a job for each input from `jobs/batch/`.
"""

from functools import partial
from typing import Annotated, Any, TypedDict

from convert import stages
from convert.cli import command
from convert.cli.command import (
    INPUTS,
    Command,
    files_read,
    has_piped_input,
    named_or_stdin,
)
from convert.cli.outcome import FINDINGS, exit_code, is_earlier_log
from convert.cli.reporting import PrintingReport, closing_line, reporting, say
from convert.context import RunSettings
from convert.errors import ConvertError, UsageError, counted
from convert.jobs.run import RecompressOptions, RunOptions, lone_job, parse_job, run_options
from convert.options import Option, pick
from convert.reading.inputs import INPUT_KINDS
from convert.report import Report
from convert.storage.sources import locate_output


class _BatchOptions(TypedDict):
    out_dir: Annotated[
        str, Option("Convert each input to its own file here.", "DIR", is_usual=True)
    ]
    root: Annotated[str, Option("With --out-dir, keep each file's path below this folder.", "DIR")]
    jobs: Annotated[
        int,
        Option("Processes to use. Default: by the input's size; 1 with --out-dir.", "N", type=int),
    ]


def _convert(inputs: tuple[str, ...], **options: Any) -> int:
    keywords = pick(options, *run_options())
    output, out_dir, jobs = options["output"], options["out_dir"], options["jobs"]
    alone = None if inputs or options["inputs_from"] or output or out_dir else lone_job(keywords)
    if alone and "-" not in files_read(options, run_options()) and has_piped_input():
        alone = None
    sources = [] if alone else named_or_stdin(inputs, options)
    if out_dir and output:
        raise UsageError("pass --output or --out-dir, not both")
    if options["root"] is not None and not out_dir:
        raise UsageError("--root needs --out-dir")
    report = PrintingReport(is_quiet=options["quiet"])
    run_settings = RunSettings.parse(keywords, report)
    if out_dir:
        _run_batch(sources, keywords, run_settings, options)
    else:
        job = alone or partial(parse_job(output, keywords, run_settings, jobs), sources)
        with reporting(run_settings, sources, options) as context:
            job(context)
    if alone:
        report.say_last(alone.closing_line(report))
    else:
        report.say_last(_recompressed(report) if options["recompress"] else closing_line(report))
    return exit_code(report)


def _run_batch(
    sources: list[str], keywords: RunOptions, run_settings: RunSettings, options: dict[str, Any]
) -> None:
    """Convert each input to its own file. A failure that comes after that is only a finding."""
    from convert.jobs.batch import Batching

    jobs = 1 if options["jobs"] is None else options["jobs"]
    named = filter(None, (locate_output(options[name]) for name in ("report", "rejects")))
    logs = [file.key() for file in named if is_earlier_log(file)]
    batching = Batching(
        sources, options["out_dir"], options["root"], jobs, keywords, run_settings, logs
    )
    try:
        with reporting(run_settings, batching.inputs, options) as context:
            batching(context)
    except ConvertError as error:
        if exit_code(run_settings.report, error) != FINDINGS:
            raise
        say(str(error))
        run_settings.report.has_findings = True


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
sitemap-convert samples/crawl.csv --where Indexability=Indexable -t txt | head
sitemap-convert samples/pages.xml samples/blog.rss --dedupe -o public/sitemap.xml.gz
sitemap-convert samples/shop --out-dir packed --recompress --compress zstd
sitemap-convert samples/shop --out-dir converted -t csv --jobs 2
sitemap-convert samples/shop/sitemap_index.xml -o pages.xlsx --with-source
""",
)
_KINDS = "".join(f"{kind.description}, " for kind in INPUT_KINDS)
COMMAND.help = (
    "Convert between sitemap formats: merge, select, rewrite, dedupe, sort, split and compress, in "
    f"constant memory. An INPUT is a file, a URL, {_KINDS}or - (the default) for standard input."
)
