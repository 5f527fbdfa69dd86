"""Converts one input of a batch, in a form that can be sent to another process or machine.

A task whose input turns out to be an index is postponed. It runs again when the children are done,
with a `Relisting` that says what became of them.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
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
from convert.jobs import signals
from convert.jobs.run import Conversion, RecompressOptions, parse_job, run_options
from convert.model.batch import Batch, Batches
from convert.model.packing import pack_lines
from convert.model.settings import ValueOptions
from convert.options import declared, pick
from convert.reading.inputs import is_url
from convert.report import InputSummary, Report, Reporter
from convert.stages.stage import CollectedEntries
from convert.storage.chunks import are_equal
from convert.storage.publishing import FileRole, Publication
from convert.storage.sources import Content, StoredSource, locate
from convert.values import urls
from convert.writing.file_set import name_parts
from convert.writing.lists import hidden_list_of
from convert.writing.previous import read_listing
from convert.writing.settings import CompressionOptions, ContentOptions, PlaceInBatch, SplitOptions


class Task(Struct, frozen=True):
    """One input's conversion. It holds unparsed options, since settings cannot be pickled."""

    source: str
    output: str
    options: dict[str, Any]
    folder: str  # The working folder of the process that made the task.
    place: PlaceInBatch
    is_watched: bool = True
    is_for_command: bool = False
    may_replace_an_input: bool = False  # The output lies among the inputs.
    refusal: InputError | None = None  # Why the input cannot have this output.
    rejects: str | None = None  # The file for this task's part of --rejects.
    # A stage may need to see the entries of all tasks at the end. The task saves those that reach
    # such a stage in one of these files, by the stage's place in the table.
    journals: dict[int, str] = {}
    relisting: "Relisting | None" = None  # An index gets this once its children are done.
    # If this is set, an index gives the pages of all but these children, and is not postponed.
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
    counted = report.failed_inputs  # --keep-going may have counted this input already.
    Reporter(report).pass_over(error)
    report.failed_inputs = counted or 1
    return _result(task, report, error.with_traceback(None))


def _result(task: Task, report: Report, error: ConvertError | None = None) -> TaskResult:
    """Return a task's result, whose report has one row for the input and all that it led to."""
    row = report.inputs[0] if report.inputs else InputSummary(urls.without_credentials(task.source))
    if is_url(task.source):  # A site's row would be named after the file that it led to.
        row.source = urls.without_credentials(task.source)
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
        context.publication.when_prepared = signals.delay  # Until the batch has this task's result.
        if task.relisting:
            task.relisting.check(task, context, may_omit_children=keeps_going or not is_new)
        if not isinstance(job, Conversion):
            is_local = may_postpone and not is_url(task.source)
            if is_local and any(
                map(urls.is_web, listing := read_listing(locate(task.source)) or [])
            ):
                raise Postponed(listing)
            job([task.source], context)
            _spare_foreign_file(task, report)
            return
        steps = list(job.steps)
        if may_postpone:
            steps.insert(0, postpone_index)
        elif task.relisting:
            steps.insert(0, task.relisting.relist)
        reading = replace(job.reading, keeps_going=keeps_going, advises_keep_going=is_new)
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
        _spare_foreign_file(task, report)


def _spare_foreign_file(task: Task, report: Report) -> None:
    """Fail if the output is about to replace a file among the inputs that we did not write."""
    file = locate(task.output)
    is_replaced = str(file.public()) in report.changed and file.is_file()
    if task.may_replace_an_input and is_replaced and not _is_as_we_write_it(task):
        cause = f"it would replace {file}, which was not written by a run with these options"
        advice = advise("remove that file if it is out of date, or choose another {}", out_dir=None)
        raise InputError(cause, advice, code="name-clash")


def _is_as_we_write_it(task: Task) -> bool:
    """Return whether converting the output again would change no byte, which holds for all ours."""
    options = pick(
        task.options, ContentOptions, CompressionOptions, RecompressOptions, ValueOptions
    )
    if options.get("recompress"):
        files = (Content(StoredSource(locate(name))) for name in (task.source, task.output))
        with next(files) as new, next(files) as old, suppress(InputError):
            if are_equal(iter(new.bytes), iter(old.bytes)):
                return True  # Another program compressed the same bytes, so nothing is lost.
    else:
        options |= {"no_follow": True, "no_split": True, "keep_going": True, "allow_empty": True}
        options["files_url"] = task.options.get("files_url")
    again = Task(task.output, task.output, options | {"dry_run": True}, task.folder, task.place)
    result = perform(replace(again, skipped_children=frozenset()))
    signals.resume()
    return bool(result.report.unchanged)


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


class Relisting(Struct, frozen=True):
    # The URLs that replace each child. A child without an output has none, and a split one several.
    new_urls: dict[str, list[str]]
    absent: frozenset[str]  # The children whose files are missing from the inputs.

    @classmethod
    def of(cls, names: Mapping[str, list[str]], absent: frozenset[str]) -> Self:
        def beside(url: str, name: str) -> str:
            return urls.join(url, "./" + quote(name, errors="surrogateescape"))

        return cls(
            {url: [beside(url, name) for name in each] for url, each in names.items()}, absent
        )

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

    def check(self, task: Task, context: Context, *, may_omit_children: bool) -> None:
        """Fail if a child has no output, and report what else is odd about the new index."""
        failed = next((url for url, new in self.new_urls.items() if not new), None)
        if failed and not may_omit_children:
            text = "correct that child, or pass {} to write the index without it"
            message = f"its child {urls.without_credentials(failed)} failed"
            raise InputError(message, advise(text, keep_going=True), code="missing-child")
        for url in sorted(self.absent):
            fate = "its earlier output" if url in self.new_urls else "it under its old name"
            message = f"{url} has no file among the inputs, so the index lists {fate}"
            context.reporter.add("absent-child", message, task.source)
        if task.options.get("recompress") and not self.changes_nothing:
            message = "this index was written anew, to point at its children's new names"
            context.reporter.add("index-rewritten", message, task.source)

    def relist(self, batches: Batches, context: Context) -> Batches:
        """Yield an index's batches with each child replaced by its new URLs."""
        for batch in batches:
            entries = []
            for child in batch.entries:
                new_urls = self.new_urls.get(child.loc)
                if not (new_urls or child.loc in self.absent):
                    fate = "has no file in this batch, and keeps its name"
                    if new_urls == []:
                        fate = "failed, so the index leaves it out"
                    message = f"{urls.without_credentials(child.loc)} {fate}"
                    context.reporter.tell(child.problem("index-rewritten", message))
                locs = [child.loc] if new_urls is None else new_urls
                entries += [replace(child, loc=loc) for loc in locs]
            batch.settle(None)
            yield Batch(entries, batch.info)
