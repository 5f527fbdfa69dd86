"""The four commands. Each returns its exit code."""

import sys
from collections import Counter
from typing import Any

import click

import convert
from convert.cli import options as groups
from convert.cli.helping import Command
from convert.cli.messages import closing_line, counted, progress_bar, refuse_clashes, reporting, say
from convert.errors import UsageError
from convert.options import DiffOptions, ReadOptions, RunOptions, WriteOptions, flag, pick
from convert.report import Report, to_json
from convert.storage.publishing import Publication
from convert.values.text import printable

CLEAN, FINDINGS = 0, 3
FINDINGS_PER_CODE = 10


def _or_stdin(inputs: tuple[str, ...]) -> list[str]:
    if not inputs and sys.stdin.isatty():
        raise UsageError("name an input, or pipe one in; see --help")
    return list(inputs or "-")


def _watching(inputs: list[str], options: dict[str, Any]) -> Any:
    files = ("output", "index", "redirects", "report", "rejects")
    read = [*inputs, *filter(None, [options.get("rewrite_map")])]
    refuse_clashes(read, {flag(name): options.get(name) for name in files})
    # A bar would be torn by entries on the same terminal.
    is_clear = options.get("output") or options.get("out_dir") or not sys.stdout.isatty()
    shows_progress = bool(is_clear) and not options["quiet"]
    return reporting(options["report"], options["rejects"], shows_progress=shows_progress)


def _convert(inputs: tuple[str, ...], **options: Any) -> int:
    """Convert between sitemap formats: merge, select, rewrite, dedupe, sort, split and compress,
    in constant memory. An INPUT is a file, a URL or - (the default) for standard input.

    There are three more commands, each with its own --help: check, diff and stats.
    """
    sources = _or_stdin(inputs)
    output, out_dir, jobs = options["output"], options["out_dir"], options["jobs"]
    if out_dir and output:
        raise UsageError("pass --output or --out-dir, not both")
    if jobs is not None and not out_dir:
        raise UsageError("--jobs needs --out-dir")
    with _watching(sources, options) as report:
        if out_dir:
            jobs = 1 if jobs is None else jobs
            convert.batch(
                sources, out_dir=out_dir, jobs=jobs, report=report, **pick(options, RunOptions)
            )
        else:
            convert.run(sources, output=output, report=report, **pick(options, RunOptions))
    if not options["quiet"]:
        say(_recompressed(report) if options["recompress"] else closing_line(report))
    return FINDINGS if report.losses else CLEAN


def _recompressed(report: Report) -> str:
    done = [row for row in report.inputs if not row.error]
    size = sum(row.bytes for row in done)
    line = f"{counted(len(done), 'file')} recompressed, {size:,} bytes inside"
    return line + (
        f", {counted(report.failed_inputs, 'failed input')}" if report.failed_inputs else ""
    )


def _diff(old: str, new: str, only: tuple[str, ...], **options: Any) -> int:
    """Write the entries that were added, removed or changed between OLD and NEW, in any formats.
    Rewrite options apply to OLD first. Exits 3 if there are any.
    """
    with _watching([old, new], options) as report:
        changes = convert.diff(old, new, only=only, report=report, **pick(options, DiffOptions))
        convert.write(changes, options["output"], **pick(options, WriteOptions))
    if not options["quiet"]:
        say(f"{closing_line(report)}, {counted(report.differences, 'difference')}")
    return FINDINGS if report.differences or report.losses else CLEAN


def _check(inputs: tuple[str, ...], robots: str | None, engine: str | None, **options: Any) -> int:
    """Say what a search engine would object to. Exits 3 if there are errors."""
    sources = _or_stdin(inputs)
    codes, severities = Counter[str](), Counter[str]()
    stdout = Publication().open(None)
    with progress_bar(not options["quiet"] and not sys.stdout.isatty()) as on_progress:
        report = Report(on_progress=on_progress)
        for finding in convert.check(
            sources, robots=robots, engine=engine, report=report, **pick(options, ReadOptions)
        ):
            codes[finding.code] += 1
            severities[finding.severity] += 1
            if options["all"] or codes[finding.code] <= FINDINGS_PER_CODE:
                line = to_json(finding) if options["json"] else printable(str(finding)).encode()
                stdout.write(line + b"\n")
    for code, count in codes.items():
        if count > FINDINGS_PER_CODE and not options["all"]:
            say(f"{code}: {count:,} in all; --all shows every one")
    if not options["quiet"]:
        found = (
            f"{counted(severities['error'], 'error')}, {counted(severities['warning'], 'warning')}"
        )
        entries = counted(report.read, "entry", "entries")
        say(f"{found} in {entries}, {counted(len(report.inputs), 'file')}")
    return FINDINGS if severities["error"] or (options["strict"] and codes) else CLEAN


def _stats(inputs: tuple[str, ...], **options: Any) -> int:
    """Show what is in sitemaps: entries, files, duplicates, hosts, sections, fields and dates."""
    sources = _or_stdin(inputs)
    with _watching(sources, options) as report:
        stats = convert.stats(sources, report=report, **pick(options, ReadOptions))
    if options["json"]:
        shown = to_json(stats) + b"\n"
    else:
        from convert.cli.stats_table import rendered

        shown = rendered(stats).encode()
    Publication().open(None).write(shown)
    return FINDINGS if report.losses else CLEAN


def _inputs() -> list[click.Argument]:
    return [click.Argument(["inputs"], nargs=-1, type=groups.PATH, metavar="[INPUT]...")]


_READING = [groups.INPUT, groups.NETWORK]
_WRITING = [groups.OUTPUT, groups.SPLITTING]
_EDITING = [groups.SELECT, groups.REWRITE]

MAIN = Command(
    _convert,
    _inputs(),
    [*_READING, *_WRITING, *_EDITING, groups.DEDUPE, groups.ORDER, groups.FILES, groups.PROBLEMS],
    """
sitemap-convert samples/shop/sitemap_index.xml -o urls.csv --with-source
sitemap-convert samples/pages.xml samples/blog.rss --dedupe -o public/sitemap.xml.gz
sitemap-convert samples/crawl.csv --where Indexability=Indexable -t txt | head
sitemap-convert samples/pages.xml --sort lastmod --reverse --limit 50 -o feed.atom
sitemap-convert samples/shop --out-dir converted -t csv --jobs 2
""",
)
SUBCOMMANDS = {
    "check": Command(
        _check,
        _inputs(),
        [groups.CHECK, *_READING],
        "sitemap-convert check samples/shop/sitemap_index.xml --robots samples/shop/robots.txt",
    ),
    "diff": Command(
        _diff,
        [click.Argument([name], type=groups.PATH) for name in ("old", "new")],
        [groups.DIFF, *_READING, *_WRITING, *_EDITING, groups.ORDER, groups.PROBLEMS],
        "sitemap-convert diff samples/pages.xml samples/blog.rss --only added -o new.xml",
    ),
    "stats": Command(
        _stats,
        _inputs(),
        [groups.STATS, *_READING, groups.PROBLEMS],
        "sitemap-convert stats samples/shop/sitemap_index.xml",
    ),
}
