"""Converts each input to a file of its own, several at a time."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from convert.errors import UsageError
from convert.jobs.batch.jobs import Outcome, convert_one, own_pool
from convert.jobs.batch.planning import plan
from convert.options import FilePath, Input, RunOptions, flattened, refuse_unknown
from convert.report import Report, UnwatchedReport, Writable
from convert.stages.rewriting import REDIRECTS_HEADER, open_redirects
from convert.stages.stream import Origin
from convert.storage.chunks import CHUNK_SIZE
from convert.storage.publishing import writing_to
from convert.writing.output import Result

if TYPE_CHECKING:
    from concurrent.futures import Executor


def batch(
    *inputs: FilePath | Iterable[FilePath],
    out_dir: FilePath,
    jobs: int = 1,
    executor: "Executor | None" = None,
    report: Report | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Convert files, folders and URLs into `out_dir`, `jobs` at a time or on `executor`.

    A bad input does not stop the others. It gets its row in the `report`; without one, the
    first failure is raised when all inputs are done.
    """
    refuse_unknown(options, RunOptions)
    if jobs < 1:
        raise UsageError("--jobs takes a number above zero")
    given: list[Input] = flattened(inputs)
    is_watched = report is not None
    report = report or Report()
    options["strict"] = options.get("strict") or report.strict
    redirects = options.pop("redirects", None)
    planned = plan(given, Path(out_dir), options)
    failures = []
    files: list[Path] = []
    written = report.written
    with ExitStack() as stack:
        redirects = open_redirects(redirects, Origin(report), stack)
        # Jobs may run on other machines, so their side files go where all can reach them.
        scratch = _scratch_folder(Path(out_dir), stack) if redirects or report.rejects else None
        for number, job in enumerate(planned):
            job.report_type = Report if is_watched else UnwatchedReport
            job.redirects = scratch / f"{number}.csv" if scratch and redirects else None
            job.rejects = scratch / f"{number}.jsonl" if scratch and report.rejects else None
        if executor is None and jobs > 1:
            executor = stack.enter_context(own_pool(min(jobs, len(planned))))
        outcomes: Iterable[Outcome] = (executor.map if executor else map)(convert_one, planned)
        for number, (job, outcome) in enumerate(zip(planned, outcomes, strict=True), 1):
            report.absorb(outcome.report)
            files += map(Path, outcome.report.files)
            failures += [outcome.error] if outcome.error else []
            _append(job.rejects, report.rejects, 0)
            _append(job.redirects, redirects, len(REDIRECTS_HEADER))
            if report.on_progress:
                report.on_progress(number, len(planned))
    if failures and not is_watched:
        raise failures[0]
    return Result(files, report.written - written, report)


def _scratch_folder(out_dir: Path, stack: ExitStack) -> Path:
    import tempfile

    with writing_to(out_dir):
        out_dir.mkdir(parents=True, exist_ok=True)
        folder = tempfile.TemporaryDirectory(dir=out_dir, prefix=".", suffix=".tmp")
    return Path(os.path.abspath(stack.enter_context(folder)))


def _append(part: Path | None, whole: Writable | None, start: int) -> None:
    if part and whole and part.exists():
        with part.open("rb") as file:
            file.seek(start)
            while piece := file.read(CHUNK_SIZE):
                whole.write(piece)
