"""One input's conversion, in a form that can be sent to another process or machine."""

import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from msgspec import Struct

from convert.errors import ConvertError
from convert.formats.opening import OpenInput
from convert.jobs.run import run_job, staged
from convert.model.entry import Entry
from convert.options import ReadOptions, RunOptions, WriteOptions, pick
from convert.problems import Problem
from convert.reading.following import is_url, read
from convert.report import InputRow, Report
from convert.stages.stream import Batches
from convert.storage.publishing import writing_to
from convert.storage.sources import FileSource, identity
from convert.values import urls
from convert.writing.output import write_stream

if TYPE_CHECKING:
    from concurrent.futures import Executor


class Job(Struct):
    source: str
    output: str
    options: RunOptions
    folder: str  # What relative paths are relative to.
    neighbours: set[str] = set()
    # For an index: the name that each input of the batch gets, by its real path or URL.
    new_names: dict[str, str] | None = None
    redirects: Path | None = None
    rejects: Path | None = None
    report_type: type[Report] = Report

    def may_be_index(self) -> bool:
        if is_url(self.source):
            return not self.options.get("recompress")
        if not os.path.isfile(self.source):  # A look would use up a pipe.
            return False
        opened = OpenInput.aside(FileSource(self.source), self.options)
        with closing(opened):
            opened.detect(None)
        return opened.format.name == "index"


class Outcome(Struct):
    report: Report
    error: ConvertError | None


def convert_one(job: Job) -> Outcome:
    report = job.report_type(strict=bool(job.options.get("strict")))
    error = None
    try:
        with ExitStack() as stack:
            if job.rejects:
                with writing_to(job.rejects):
                    report.rejects = stack.enter_context(job.rejects.open("wb"))
            _convert(_anchored(job), report)
    except ConvertError as failure:
        error = failure.with_traceback(None)
        error.source = error.source or urls.without_credentials(job.source)
        report.written = 0
        report.count(Problem.of(error))
        report.failed_inputs = 1
    except _Stopped:
        os._exit(1)
    report.rejects = None
    row = report.inputs[0] if report.inputs else InputRow(urls.without_credentials(job.source))
    row.outputs, report.inputs = tuple(report.files), [row]
    if error:
        row.error = f"{error.code}: {error.message}"
    return Outcome(report, error)


def _anchored(job: Job) -> Job:
    """A worker may have another working folder."""
    if os.getcwd() != job.folder:
        job.source = job.source if is_url(job.source) else os.path.join(job.folder, job.source)
        job.output = os.path.join(job.folder, job.output)
        if isinstance(table := job.options.get("rewrite_map"), str | os.PathLike):
            job.options = {**job.options, "rewrite_map": os.path.join(job.folder, table)}
    return job


def _convert(job: Job, report: Report) -> None:
    # Made here, because a failed job removes the folders that it made, and others may need them.
    with writing_to(job.output):
        Path(job.output).parent.mkdir(parents=True, exist_ok=True)
    options = job.options
    if not options.get("recompress"):
        options = {**options, "no_follow": True, "redirects": job.redirects}
    if job.new_names is None or (options.get("recompress") and not _renames_children(job)):
        run_job([job.source], job.output, report, options, job.neighbours)
        return
    if options.get("recompress"):
        report.add(
            "index-rewritten", "written anew, to point at its children's new names", job.source
        )
        options = {**options, "no_follow": True, "to": "index"}
    stream = read(job.source, report=report, **pick(options, ReadOptions))
    stream.start()
    if stream.origin.lists_sitemaps:
        # Conditions and edits are meant for pages; only moving a site concerns its index.
        moves: RunOptions = {
            "rewrite": options.get("rewrite", ()),
            "rewrite_map": options.get("rewrite_map"),
        }
        stream = staged(stream.through(lambda batches: _renamed(batches, job, report)), moves)
    else:
        stream = staged(stream, options)
    write_stream(stream, job.output, pick(options, WriteOptions), job.neighbours)


def _renames_children(job: Job) -> bool:
    with read(job.source, no_follow=True, report=Report()) as stream:
        children = list(stream)
    return any(
        urls.normal(url) != urls.normal(old) for old, url in _new_urls(children, job).items()
    )


def _renamed(batches: Batches, job: Job, report: Report) -> Batches:
    children = [child for batch in batches for child in batch]
    new_urls = _new_urls(children, job)
    for child in children:
        if child.loc not in new_urls:
            message = (
                f"{urls.without_credentials(child.loc)} is not in this batch, and keeps its name"
            )
            report.add("index-rewritten", message, child.file, child.line)
        child.loc = new_urls.get(child.loc, child.loc)
    yield children


def _new_urls(children: list[Entry], job: Job) -> dict[str, str]:
    from convert.reading.children import Finder

    locs = [child.loc for child in children]
    sources = {loc: loc for loc in locs}
    if not is_url(job.source):
        files = Finder(None).find(locs, Path(job.source).parent, [identity(job.source)])
        sources = {loc: os.path.realpath(path) for loc, path in files.items()}
    names = job.new_names or {}
    return {
        loc: urls.join(loc, "./" + quote(names[source], errors="surrogateescape"))
        for loc, source in sources.items()
        if source in names
    }


class _Stopped(SystemExit):
    """A worker leaves on it without a traceback."""


def _stop(*_: object) -> None:
    """Unwind the running job, so that it removes what it staged; an idle worker just ends."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    raise _Stopped


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _stop)


@contextmanager
def own_pool(workers: int) -> "Iterator[Executor]":
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, initializer=_prepare_worker) as pool:
        try:
            yield pool
        except BaseException as error:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            if isinstance(error, BrokenExecutor):
                raise ConvertError("a worker process was killed") from None
            raise
