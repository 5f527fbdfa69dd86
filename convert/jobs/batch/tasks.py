"""Converts one input of a batch, in a form that can be sent to another process or machine.

A task whose input turns out to be an index is postponed. It runs again when the children are done,
with a `Relisting` that says what became of them.
"""

import os
from collections.abc import Mapping
from functools import partial
from itertools import chain
from typing import Any, Self
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from convert import stages
from convert.advice import advise
from convert.context import Context, RunSettings
from convert.errors import ConvertError, InputError, as_failure
from convert.jobs.run import Conversion, parse_job, run_options
from convert.model.batch import Batch, Batches
from convert.model.packing import pack_lines
from convert.options import declared
from convert.reading.inputs import is_url
from convert.report import InputSummary, Report, Reporter
from convert.stages.stage import CollectedEntries
from convert.storage.child_files import files_for
from convert.storage.publishing import FileRole, Publication
from convert.storage.sources import locate
from convert.values import urls
from convert.writing.file_set import name_parts
from convert.writing.lists import hidden_list_of
from convert.writing.previous import read_listing
from convert.writing.settings import PlaceInBatch, SplitOptions


class Task(Struct, frozen=True):
    """One input's conversion. It holds unparsed options, since settings cannot be pickled."""

    source: str
    output: str
    options: dict[str, Any]
    folder: str  # The working folder of the process that made the task.
    place: PlaceInBatch
    is_watched: bool = True
    is_for_command: bool = False
    refusal: InputError | None = None  # Why the input cannot have this output.
    rejects: str | None = None  # The file for this task's part of --rejects.
    # A stage may need to see the entries of all tasks at the end. The task saves those that reach
    # such a stage in one of these files, by the stage's place in the table.
    journals: dict[int, str] = {}
    relisting: "Relisting | None" = None  # An index gets this once its children are done.
    # For an index that gives pages: the children that have outputs of their own.
    skipped_children: frozenset[str] | None = None


class TaskResult(Struct):
    report: Report
    error: ConvertError | None = None
    children: list[str] | None = None  # The input is an index, which must wait for these URLs.
    needs_no_output: bool = False  # It is an index whose pages are all in other outputs.


def perform(task: Task) -> TaskResult:
    """Run a task. A failure is returned in the result, so that the other tasks go on."""
    if task.refusal:
        return failed(task, task.refusal)
    report = Report()
    report.is_for_command = task.is_for_command
    try:
        # The rejects are published on their own, so that they are kept after a failure too.
        with Publication() as publication:
            if task.rejects:
                report.rejects = publication.open(task.rejects, "--rejects", FileRole.LOG)
            try:
                _convert(_anchored(task), report)
            except ConvertError:
                publication.commit()
                raise
    except Postponed as found:
        return TaskResult(Report(), children=found.children)
    except Exception as error:
        if not (failure := as_failure(error)):
            raise
        return failed(task, failure, report)
    return _result(task, report)


def failed(task: Task, error: ConvertError, report: Report | None = None) -> TaskResult:
    """Return the result of a task that ended with this error."""
    report = report or Report()
    report.is_for_command = task.is_for_command
    error.source = error.source or urls.without_credentials(task.source)
    Reporter(report).pass_over(error)
    return _result(task, report, error.with_traceback(None))


def _result(task: Task, report: Report, error: ConvertError | None = None) -> TaskResult:
    """Return a task's result, whose report has one row for the input and all that it led to."""
    row = report.inputs[0] if report.inputs else InputSummary(urls.without_credentials(task.source))
    row.outputs = tuple(report.files)
    if not (task.relisting or task.options.get("recompress")) or error:
        row.written = report.written
    # The first failure is the cause, also where --keep-going has passed it.
    if first := next((each for each in report.inputs if each.code), None):
        row.code, row.error = first.code, first.error
    elif error:
        row.fail(error)
    report.inputs = [row]
    report.rejects = None  # An open file cannot be sent to another process.
    return TaskResult(report, error)


def stays_an_index(output: str, options: Any, *, is_fetched: bool) -> bool:
    """Return whether the output of an index lists sitemaps, and not their pages.

    Such a list is of use only to search engines. A fetched index stays one only if the options ask
    for a list.
    """
    job = parse_job(output, options, RunSettings.parse(options, None))
    if not isinstance(job, Conversion):
        return True
    format = job.writing.format
    return format.is_for_engines and (format.is_index or not job.reading.follows or not is_fetched)


def _anchored(task: Task) -> Task:
    """Return the task with absolute paths if this worker has another working folder."""
    if os.getcwd() == task.folder:
        return task

    def anchored(path: Any) -> Any:
        if isinstance(path, list | tuple):  # The option was repeated.
            return list(map(anchored, path))
        is_name = isinstance(path, str | os.PathLike) and "://" not in os.fspath(path)
        return os.path.join(task.folder, path) if is_name else path

    known = declared(*run_options())
    options = {
        name: anchored(value) if known[name].is_path else value
        for name, value in task.options.items()
    }
    return replace(
        task,
        journals={place: anchored(path) for place, path in task.journals.items()},
        source=anchored(task.source),
        output=anchored(task.output),
        options=options,
    )


def _journaled(path: str, batches: Batches, context: Context) -> Batches:
    """Pass the batches on, and save the entries that the run uses, as they are now."""
    journal = context.publication.open(path, "--out-dir", FileRole.LOG)
    for batch in batches:
        lines = pack_lines(batch.entries).splitlines(keepends=True)

        def settle(stop: int | None, batch: Batch = batch, lines: list[bytes] = lines) -> None:
            batch.settle(stop)
            journal.write(b"".join(lines[:stop]))

        yield Batch(batch.entries, batch.info, settle)


def _convert(task: Task, report: Report) -> None:
    if not is_url(task.source) and locate(task.source).is_folder():
        # This is a linked folder, which must not be read as one input.
        raise InputError("this link to a folder is not followed; name it as an input of its own")
    options: Any = task.relisting.options(task.options) if task.relisting else task.options
    run_settings = replace(RunSettings.parse(options, report), is_watched=task.is_watched)
    journals = {} if task.relisting else task.journals
    in_front = {stages.STAGES[at]: partial(_journaled, path) for at, path in journals.items()}
    job = parse_job(task.output, options, run_settings, in_front=in_front)
    # A pipe cannot be read again, and has no children beside it.
    may_postpone = (
        not task.relisting
        and task.skipped_children is None
        and (is_url(task.source) or locate(task.source).can_be_read_twice())
    )
    # What is left of a broken input is better than no output, but must not replace a whole one.
    is_new = not _has_output(task)
    keeps_going = bool(options.get("keep_going")) and is_new
    with run_settings.started() as context:
        if task.relisting:
            task.relisting.check(task, context, keeps_going=keeps_going)
        if not isinstance(job, Conversion):
            is_local = may_postpone and not is_url(task.source)
            if is_local and any(
                map(urls.is_web, listing := read_listing(locate(task.source)) or [])
            ):
                raise Postponed(listing)
            job([task.source], context)
            return
        steps = list(job.steps)
        if may_postpone:
            steps.insert(0, postpone_index)
        elif task.relisting:
            steps.insert(0, task.relisting.relist)
        reading = replace(job.reading, keeps_going=keeps_going, may_keep_going=is_new)
        if task.skipped_children is None:
            reading = replace(reading, follows=False)
        else:
            reading = replace(reading, skipped_children=task.skipped_children)
        writing = replace(job.writing, in_batch=task.place)
        try:
            Conversion(run_settings, reading, steps, writing)(
                [task.source], replace(context, is_task=True)
            )
        except InputError as error:
            if job.reading.keeps_going and not keeps_going:
                error.message += f"; the earlier {task.output} is kept"
            raise


def _has_output(task: Task) -> bool:
    """Return whether an earlier run left the task's output, as one file or as shards."""
    output = locate(task.output)
    first_shard = output.folder / "-00001".join(name_parts(output.name))
    return any(file.is_file() for file in (output, first_shard, hidden_list_of(output)))


class Postponed(Exception):
    def __init__(self, children: list[str]) -> None:
        self.children = children


def postpone_index(batches: Batches, _: Context) -> Batches:
    """Raise `Postponed` if the input turns out to be an index. This is a task's first stage."""
    for batch in batches:
        if batch.info.lists_sitemaps:
            lines = CollectedEntries(chain([batch], batches))
            raise Postponed([entry.loc for entries in lines for entry in entries])
        yield batch


def child_keys(index: str, children: list[str]) -> dict[str, str]:
    """Return the key of the file that each child's URL stands for. A fetched index has no files."""
    files = {} if is_url(index) else files_for(children, locate(index))
    return {url: file.key() for url, file in files.items()}


class Relisting(Struct, frozen=True):
    # The URLs that replace each child. A failed child has none, and a split child has several.
    new_urls: dict[str, list[str]]

    @classmethod
    def of(cls, names: Mapping[str, list[str]]) -> Self:
        def beside(url: str, name: str) -> str:
            return urls.join(url, "./" + quote(name, errors="surrogateescape"))

        return cls({url: [beside(url, name) for name in each] for url, each in names.items()})

    @property
    def changes_nothing(self) -> bool:
        return all(
            list(map(urls.normal, new)) == [urls.normal(old)] for old, new in self.new_urls.items()
        )

    def options(self, options: dict[str, Any]) -> dict[str, Any]:
        """Return the options for converting an index, without those that are for pages."""
        if options.get("recompress"):
            as_conversion = {**options, "recompress": False, "to": "index"}
            return options if self.changes_nothing else as_conversion
        for_pages = (stage.options for stage in stages.STAGES if not stage.applies_to_indexes)
        dropped = declared(SplitOptions, *for_pages)
        return {name: value for name, value in options.items() if name not in dropped}

    def check(self, task: Task, context: Context, *, keeps_going: bool) -> None:
        """Fail if a child failed, and report if --recompress cannot keep the index's bytes."""
        failed = next((url for url, new in self.new_urls.items() if not new), None)
        if failed and not keeps_going:
            message, advice = f"its child {urls.without_credentials(failed)} failed", None
            if _has_output(task):
                message += f", so the earlier {task.output} is kept; correct that child"
            else:
                text = "correct that child, or pass {} to write the index without it"
                advice = advise(text, keep_going=True)
            raise InputError(message, advice, code="missing-child")
        if task.options.get("recompress") and not self.changes_nothing:
            message = "this index was written anew, to point at its children's new names"
            context.reporter.add("index-rewritten", message, task.source)

    def relist(self, batches: Batches, context: Context) -> Batches:
        """Yield an index's batches with each child replaced by its new URLs."""
        for batch in batches:
            entries = []
            for child in batch.entries:
                new_urls = self.new_urls.get(child.loc)
                if not new_urls:
                    fate = "has no file in this batch, and keeps its name"
                    if new_urls == []:
                        fate = "failed, so the index leaves it out"
                    message = f"{urls.without_credentials(child.loc)} {fate}"
                    context.reporter.tell(child.problem("index-rewritten", message))
                locs = [child.loc] if new_urls is None else new_urls
                entries += [replace(child, loc=loc) for loc in locs]
            batch.settle(None)
            yield Batch(entries, batch.info)
