"""`sitemap-convert submit` runs the job in `job.py`."""

from typing import Any

from convert.addons.submit.job import IndexNowOptions, Submission, SubmitOptions
from convert.cli.command import INPUTS, PROBLEMS, READING, Command, named_or_stdin
from convert.cli.outcome import exit_code
from convert.cli.reporting import PrintingReport, reporting
from convert.errors import counted
from convert.options import pick
from convert.storage.publishing import EmptyOptions


def _submit(inputs: tuple[str, ...], **options: Any) -> int:
    """Tell search engines about new, changed and removed URLs by IndexNow. The input is usually the
    output of diff. The site must serve the key as /KEY.txt. Exits 1 unless all URLs are accepted.
    """
    sources = named_or_stdin(inputs, options)
    report = PrintingReport(is_quiet=options["quiet"])
    job = Submission(tuple(sources), pick(options, SubmitOptions), report)
    with reporting(job.run_settings, sources, options) as context:
        total = job(context)
    outcome = "would be sent" if options["dry_run"] else "accepted"
    parts = [f"{report.read:,} read", f"{counted(total, 'URL')} {outcome}"]
    optional = (
        (report.left_out, f"{report.left_out:,} left out"),
        (report.duplicates, counted(report.duplicates, "duplicate")),
        (report.failed_inputs, counted(report.failed_inputs, "failed input")),
    )
    report.say_last(", ".join([*parts, *(text for count, text in optional if count)]))
    return exit_code(report)


COMMAND = Command(
    _submit,
    INPUTS,
    [("IndexNow", [IndexNowOptions, EmptyOptions]), *READING, PROBLEMS],
    'sitemap-convert submit changes.jsonl --base-url "$SITE"',
)
