"""What goes to stderr, and the files that --report and --rejects save."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import msgspec

from convert.errors import ConvertError, UsageError
from convert.problems import Problem
from convert.report import EXAMPLES_PER_CODE, Report, to_json
from convert.storage.publishing import Publication, file_path
from convert.values.text import printable


def say(message: str) -> None:
    with suppress(OSError):  # Nobody is listening, which is no reason to lose the output.
        print(printable(message), file=sys.stderr, flush=True)


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


@contextmanager
def progress_bar(is_wanted: bool) -> Iterator[Callable[[int, int], None] | None]:
    if not (is_wanted and sys.stderr.isatty()):
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn())
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(
            task, completed=done, total=total if done <= total else None
        )


@contextmanager
def reporting(
    report_file: str | None, rejects_file: str | None, *, shows_progress: bool
) -> Iterator[Report]:
    """A report that prints its first problems, and is saved whether the run fails or not."""

    def show(problem: Problem) -> None:
        if report.counts[problem.code] <= EXAMPLES_PER_CODE:
            say(str(problem))

    report = Report(on_problem=show)
    failure = None
    with Publication() as publication:
        # Opened first: if they cannot be written, no output should be.
        saved = publication.open(report_file) if report_file else None
        report.rejects = publication.open(rejects_file) if rejects_file else None
        try:
            with ExitStack() as stack:
                report.on_progress = stack.enter_context(progress_bar(shows_progress))
                yield report
        except UsageError:
            raise
        except ConvertError as error:
            report.fail(failure := error)
        if saved:
            saved.write(msgspec.json.format(to_json(report.to_dict())) + b"\n")
    _show_counts(report)
    if failure:
        raise failure
    if report.unheld:
        fields = ", ".join(f"{name} ({count:,})" for name, count in report.unheld.items())
        hint = "; see --with-source" if "source" in report.unheld else ""
        say(f"the output does not hold: {fields}{hint}")


def _show_counts(report: Report) -> None:
    for code, count in report.counts.items():
        if count > EXAMPLES_PER_CODE:
            say(f"{code}: {count:,} in all")


def closing_line(report: Report) -> str:
    parts = [
        f"{report.read:,} read",
        f"{report.written:,} written",
        f"{report.left_out:,} left out",
    ]
    optional = (
        (report.duplicates, counted(report.duplicates, "duplicate")),
        (report.filtered, f"{report.filtered:,} filtered"),
        (len(report.files) > 1, counted(len(report.files), "file")),
        (report.failed_inputs, counted(report.failed_inputs, "failed input")),
    )
    return ", ".join(parts + [text for shown, text in optional if shown])


def refuse_clashes(inputs: list[str], outputs: dict[str, str | None]) -> None:
    """Only the output itself may replace an input, and no two files may be one."""
    taken = {os.path.realpath(path): "an input" for path in inputs}
    for option, path in outputs.items():
        if path and file_path(path):
            other = taken.get(os.path.realpath(path))
            if other and (option, other) != ("--output", "an input"):
                raise UsageError(f"{option} names the same file as {other}")
            taken[os.path.realpath(path)] = option
