"""sitemap-convert check"""

import sys
from collections import Counter
from typing import Annotated, Any, TypedDict

import convert
from convert.cli import options as groups
from convert.cli.command import CLEAN, FINDINGS, Command
from convert.cli.inputs import INPUTS, named_or_stdin
from convert.cli.messages import counted, progress_bar, say
from convert.jobs.check import CheckOptions, EngineOptions, LiveOptions
from convert.options import Option, pick
from convert.report import Report, to_json
from convert.storage.targets import Direct
from convert.values.text import printable

_FINDINGS_PER_CODE = 10


class _ShowOptions(TypedDict):
    strict: Annotated[bool, Option("Exit 3 for warnings too.")]
    all: Annotated[bool, Option("Show every finding, not the first few of each code.")]
    json: Annotated[bool, Option("One JSON object a finding.")]
    quiet: Annotated[bool, Option("No summary and no progress bar.", short="-q")]


def _check(inputs: tuple[str, ...], **options: Any) -> int:
    """Say what a search engine would object to. Exits 3 if there are errors."""
    is_table_alone = options["redirects"] and not (inputs or options["live"])
    sources = [] if is_table_alone else named_or_stdin(inputs)
    codes, severities = Counter[str](), Counter[str]()
    stdout = Direct.open(None)
    with progress_bar(not options["quiet"] and not sys.stdout.isatty()) as on_progress:
        report = Report(on_progress=on_progress)
        for finding in convert.check(sources, report=report, **pick(options, CheckOptions)):
            codes[finding.code] += 1
            severities[finding.severity] += 1
            if options["all"] or codes[finding.code] <= _FINDINGS_PER_CODE:
                line = to_json(finding) if options["json"] else printable(str(finding)).encode()
                stdout.write(line + b"\n")
    for code, count in codes.items():
        if count > _FINDINGS_PER_CODE and not options["all"]:
            say(f"{code}: {count:,} in all; --all shows every one")
    if not options["quiet"]:
        found = ", ".join(counted(severities[kind], kind) for kind in ("error", "warning"))
        seen = []
        if sources:
            seen += [counted(report.read, "entry", "entries"), counted(len(report.inputs), "file")]
        if options["redirects"]:
            seen.append(counted(report.redirects, "redirect"))
        say(f"{found} in {', '.join(seen)}")
    return FINDINGS if severities["error"] or (options["strict"] and codes) else CLEAN


COMMAND = Command(
    _check,
    INPUTS,
    [("Check", [EngineOptions, _ShowOptions]), ("Live site", [LiveOptions]), *groups.READING],
    "sitemap-convert check samples/shop/sitemap_index.xml --robots samples/shop/robots.txt",
)
