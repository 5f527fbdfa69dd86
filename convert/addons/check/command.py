"""`sitemap-convert check` prints, counts and saves the findings that `job.py` yields."""

import sys
from collections import Counter
from contextlib import closing
from typing import Annotated, Any, TypedDict

from convert.addons.check.findings import Finding
from convert.addons.check.job import Check, CheckOptions, EngineOptions, LiveOptions
from convert.cli.command import INPUTS, READING, Command, named_or_stdin
from convert.cli.outcome import CLEAN, FINDINGS
from convert.cli.reporting import progress_bar, say, with_counts
from convert.context import CodeOptions
from convert.errors import counted, without_credentials
from convert.jobs.signals import ignore_signals
from convert.options import Option, pick
from convert.report import Report, to_json
from convert.storage.publishing import EmptyOptions
from convert.storage.sources import locate_output
from convert.storage.targets import DirectTarget
from convert.values.text import printable

_FINDINGS_PER_CODE = 10
_INPUTS_NAMED = 3


class _FindingOptions(TypedDict):
    output: Annotated[
        str,
        Option(
            "Save every finding as .xlsx, .csv, .tsv or .jsonl.",
            "FILE",
            short="-o",
            is_usual=True,
            side_file="written",
        ),
    ]
    strict: Annotated[bool, Option("Exit 3 for warnings too.")]
    all: Annotated[bool, Option("Show every finding, not the first few of each code.")]
    json: Annotated[bool, Option("One JSON object a finding.", is_usual=True)]
    quiet: Annotated[
        bool,
        Option(
            "No summary and no progress bar; with -o, show errors only.", short="-q", is_usual=True
        ),
    ]


def _check(inputs: tuple[str, ...], **options: Any) -> int:
    """Say what a search engine would object to. Exits 3 if there are errors."""
    checks_only_redirects = options["redirects"] and not (inputs or options["live"])
    sources = [] if checks_only_redirects else named_or_stdin(inputs, options)
    report = Report()
    report.is_for_command = True
    printer = _FindingPrinter(options)
    severities = Counter[str]()
    job = Check(sources, pick(options, CheckOptions), report)
    with job.run_settings.started() as context:
        saved = None
        if options["output"] is not None:
            from convert.addons.check.saving import FindingsFile

            saved = FindingsFile(options["output"], context)
        with (
            progress_bar(not options["quiet"] and not sys.stdout.isatty()) as report.on_progress,
            closing(job.findings(context)) as findings,
        ):
            for finding in findings:
                severities[finding.severity] += 1
                printer.show(finding)
                if saved:
                    saved.add(finding)
        totals = _totals(severities, report, bool(sources), bool(options["redirects"]))
        if saved:
            saved.finish([totals, *_what_was_checked([*sources, options["redirects"]], report)])
            context.publication.when_prepared = ignore_signals
    printer.say_what_was_cut()
    if not options["quiet"]:
        say(totals)
    return FINDINGS if severities["error"] or (options["strict"] and severities) else CLEAN


class _FindingPrinter:
    """Prints the first few findings of each code to standard output, or with --all every one."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._stdout = DirectTarget.open(None)
        self._counts = Counter[str]()
        self._severities = {"error", "warning"}
        if output := options["output"]:
            if not locate_output(output):  # -o names a pipe, which is probably standard output.
                self._severities.clear()
            elif options["quiet"] and not options["strict"]:
                self._severities.remove("warning")

    def show(self, finding: Finding) -> None:
        if finding.severity not in self._severities:
            return
        self._counts[finding.code] += 1
        if self._options["all"] or self._counts[finding.code] <= _FINDINGS_PER_CODE:
            line = to_json(finding) if self._options["json"] else printable(str(finding)).encode()
            self._stdout.write(line + b"\n")

    def say_what_was_cut(self) -> None:
        output = self._options["output"]
        where = f"{output} has" if output else "--all shows"
        for code, count in self._counts.items():
            if count > _FINDINGS_PER_CODE and not self._options["all"]:
                say(f"{code}: {count:,} in all; {where} every one")


def _totals(severities: Counter[str], report: Report, has_inputs: bool, has_redirects: bool) -> str:
    found = ", ".join(counted(severities[kind], kind) for kind in ("error", "warning"))
    seen = []
    if has_inputs:
        seen += [counted(report.read, "entry", "entries"), counted(len(report.inputs), "file")]
    if has_redirects:
        seen.append(counted(report.redirects, "redirect"))
    return f"{found} in {', '.join(seen)}"


def _what_was_checked(inputs: list[str | None], report: Report) -> list[str]:
    """Return the lines that tell a workbook's reader what was checked and what was ignored."""
    names = [without_credentials(name) for name in inputs if name]
    shown = ["standard input" if name == "-" else name for name in names[:_INPUTS_NAMED]]
    more = f" and {len(names) - _INPUTS_NAMED:,} more" if len(names) > _INPUTS_NAMED else ""
    lines = [f"Checked: {', '.join(shown)}{more}"]
    if report.ignored:
        lines.append(f"Ignored on request: {with_counts(report.ignored)}")
    return lines


COMMAND = Command(
    _check,
    INPUTS,
    [
        ("Check", [EngineOptions, _FindingOptions, CodeOptions, EmptyOptions]),
        ("Live site", [LiveOptions]),
        *READING,
    ],
    """
sitemap-convert check samples/shop/sitemap_index.xml --robots samples/shop/robots.txt
sitemap-convert check samples/shop/sitemap_index.xml -o findings.xlsx
""",
)
