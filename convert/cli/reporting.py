"""Tells the user how a run is going and how it ended.

A command does its work inside `reporting`, which commits the output together with the files of
--report and --rejects. The rest of the module words the messages, which all go to stderr.
"""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from convert import stages
from convert.account import TALLIES
from convert.advice import flag
from convert.cli.outcome import ReportFile
from convert.context import Context, RunSettings
from convert.errors import ConvertError, Problem, UsageError, counted, is_harmless
from convert.jobs.signals import Stopped
from convert.options import side_files, strings
from convert.reading.inputs import local_sources, protect_inputs
from convert.report import EXAMPLES_PER_CODE, Report
from convert.storage.publishing import FileRole, Use
from convert.values.text import printable

_NAMES_SHOWN = 5


class PrintingReport(Report):
    """A report that prints the first few problems of each code as they come."""

    def __init__(self, *, is_quiet: bool) -> None:
        super().__init__()
        self.is_for_command = True
        self._is_quiet = is_quiet

    def add_problem(self, problem: Problem) -> None:
        super().add_problem(problem)
        is_hidden = self._is_quiet and is_harmless(problem.code)
        if self.counts[problem.code] <= EXAMPLES_PER_CODE and not is_hidden:
            say(str(problem))

    def say_last(self, line: str) -> None:
        """Print what the rewrites changed and then the closing line, unless the run is quiet."""
        if not self._is_quiet:
            for name, count in self.rewritten.items():
                if count:
                    say(f"{name} changed {counted(count, 'URL')}")
            say(line)


@contextmanager
def reporting(
    run_settings: RunSettings, inputs: Sequence[str], options: dict[str, Any]
) -> Iterator[Context]:
    """Start a run, and commit its files when the block ends.

    After a failure or a signal, only the files of --report and --rejects are committed.
    """
    report = run_settings.report
    failure = None
    # Entries that are printed to the same terminal would tear the progress bar.
    is_terminal_free = options.get("output") or options.get("out_dir") or not sys.stdout.isatty()
    shows_progress = bool(is_terminal_free) and not options["quiet"]
    with run_settings.started() as context:
        publication = context.publication
        # A stage protects its own files, but it may never start, as with --limit 0.
        for name in side_files("read", *stages.option_groups()):
            for source in local_sources(strings(options.get(name))):
                publication.claims.protect(source.identity(), Use(flag(name)))
        report_file: ReportFile = options["report_file"]
        report_file.claim(report, publication)
        rejects = options["rejects"] and publication.open(
            options["rejects"], "--rejects", FileRole.LOG
        )
        report.rejects = rejects
        if publication.claims:
            protect_inputs(inputs, context)
        try:
            with progress_bar(shows_progress) as report.on_progress:
                yield context
            publication.finish()
            context.reporter.add_plan(publication.take_plan())
            report_file.commit(publication)
        except UsageError:
            raise
        except (Exception, Stopped) as error:
            failure = error
            publication.keep_only(rejects)
            try:
                report_file.commit(publication, error)
            except ConvertError as second:
                publication.withdraw()
                report_file.save_alone(error)
                if str(second) != str(error):
                    say(str(second))
    if not failure or isinstance(failure, ConvertError):
        say_totals(report, is_quiet=options["quiet"], is_dry_run=run_settings.publishing.is_dry_run)
    if failure:
        raise failure


def say(message: str) -> None:
    with suppress(OSError):  # Nobody is listening, which is no reason to lose the output.
        print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def progress_bar(is_wanted: bool) -> Iterator[Callable[[int, int], None] | None]:
    if not (is_wanted and sys.stderr.isatty()):
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("so far,"),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)

        def show(done: int, total: int) -> None:
            if not done:  # A new phase begins, as when a stage has slow work after the reading.
                bar.reset(task, total=total)
            bar.update(task, completed=done, total=total if done <= total else None)

        yield show


def say_totals(report: Report, *, is_quiet: bool, is_dry_run: bool) -> None:
    """Print the totals of frequent problems, the notes, and any planned or removed files."""
    for code, count in report.counts.items():
        if count > EXAMPLES_PER_CODE and not (is_quiet and is_harmless(code)):
            say(f"{code}: {count:,} in all")
    if not is_quiet:
        if report.discarded:
            counts = with_counts(report.discarded)
            say(f"duplicates had other values, which were discarded: {counts}")
        if fields := {name: count for name, count in report.unheld.items() if name != "source"}:
            say(f"this format has no field for {with_counts(fields)}")
        if count := report.unheld["source"]:
            say(f"source ({count:,}) is written only with --with-source, to a table or JSON")
        for index, address in islice(report.indexes.items(), _NAMES_SHOWN):
            say(f"the index {os.path.basename(index)} starts with {address}")
    if is_dry_run:
        for plan in report.planned:
            before, after = ("?" if n is None else f"{n:,}" for n in (plan.before, plan.after))
            say(f"would {plan.action} {plan.file} ({plan.unit}: {before} before, {after} after)")
        say("this was a dry run, so no output was changed")
    else:
        for name in report.removed:
            say(f"removed {name}, a shard of the earlier output")


def with_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in counts.items())


def closing_line(report: Report, *more: str) -> str:
    """Return the run's last message, such as "56 read, 55 written, 1 left out"."""
    always = f"{report.read:,} read, {report.written:,} written, {report.left_out:,} left out"
    fates = {t.fate: getattr(report, t.name) for t in TALLIES if t.fate and not t.is_filtered}
    optional = (
        (report.duplicates, counted(report.duplicates, "duplicate")),
        (report.filtered, f"{report.filtered:,} filtered"),
        *((count, f"{count:,} {fate}") for fate, count in fates.items()),
        (report.failed_inputs, counted(report.failed_inputs, "failed input")),
    )
    line = ", ".join(
        [always, *(text for count, text in optional if count), *files_changed(report), *more]
    )
    if applied := report.applied:
        line += "; applied: " + ", ".join(
            f"{counted(count, 'value') if kind == 'erased' else f'{count:,}'} {kind}"
            for kind, count in applied.items()
        )
    for tally in TALLIES:
        if tally.heading and (kinds := getattr(report, tally.name)):
            counts = (f"{count:,} {kind}" for kind, count in sorted(kinds.items()))
            line += f"; {tally.heading}: {', '.join(counts)}"
    return line


def files_changed(report: Report) -> list[str]:
    """Return the closing line's parts about files. If every file changed, a count is enough."""
    changed, unchanged, removed = report.changed, report.unchanged, report.removed
    if not (unchanged or removed):
        return [counted(len(changed), "file")] if len(changed) > 1 else []
    names = ", ".join(os.path.basename(name) for name in changed[:_NAMES_SHOWN])
    if len(changed) > _NAMES_SHOWN:
        names += ", ..."
    which = f" ({names})" if names else ""
    parts = [f"{counted(len(changed), 'file')} changed{which}", f"{len(unchanged):,} unchanged"]
    return [*parts, f"{len(removed):,} removed"] if removed else parts
