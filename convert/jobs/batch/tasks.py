"""One input's conversion, in a form that can be sent to another process or machine."""

import os
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from convert.context import RunSettings
from convert.errors import ConvertError
from convert.jobs.batch import indexes
from convert.jobs.run import Conversion, parse_job, run_options
from convert.options import declared
from convert.reading.arguments import is_url
from convert.report import InputSummary, Report, Reporter
from convert.stages.rewriting.step import Rewrite
from convert.stages.stream import Step
from convert.storage.claims import Role
from convert.storage.publishing import Publication
from convert.storage.stores import locate
from convert.values import urls
from convert.writing.settings import PlaceInBatch


class Task(Struct, frozen=True):
    """It holds the public keywords, since settings cannot be pickled. A worker parses them."""

    source: str
    output: str
    options: dict[str, Any]
    folder: str  # What relative paths are relative to.
    place: PlaceInBatch
    is_watched: bool = True
    rejects: str | None = None
    journal: str | None = None  # Of its entries, for the batch's redirects.
    # For an index, once its children are done.
    relisting: indexes.Relisting | None = None
    # For an index in a format that engines do not read: the children with outputs of their own.
    skipped_children: frozenset[str] | None = None


class Outcome(Struct):
    report: Report
    error: ConvertError | None = None
    # It is an index, and was put off until these are done.
    children: list[str] | None = None


def perform(task: Task) -> Outcome:
    report, error = Report(), None
    name = urls.without_credentials(task.source)
    try:
        with Publication() as apart:  # The rejects count after a failure too.
            report.rejects = (
                apart.open(task.rejects, "--rejects", Role.LOG) if task.rejects else None
            )
            try:
                _convert(_anchored(task), report)
            except ConvertError:
                apart.commit()
                raise
    except indexes.PutOff as found:
        return Outcome(Report(), children=found.children)
    except ConvertError as failure:
        error = failure.with_traceback(None)
        error.source = error.source or name
        Reporter(report).pass_over(error)
    summary = report.inputs[0] if report.inputs else InputSummary(name)
    summary.outputs, report.inputs, report.rejects = tuple(report.files), [summary], None
    if error:
        summary.fail(error)
    return Outcome(report, error)


def is_for_engines(task: Task) -> bool:
    """Return whether search engines read the task's output, so that an index can stay one."""
    options: Any = task.options
    job = parse_job(task.output, options, RunSettings.parse(options, None))
    return not isinstance(job, Conversion) or job.writing.format.is_for_engines


def skipped(index: Task) -> Outcome:
    """Return the outcome for an index that gets no output, since all its children have one."""
    report = Report()
    Reporter(report).add_input(InputSummary(urls.without_credentials(index.source)))
    return Outcome(report)


def _anchored(task: Task) -> Task:
    """A worker may have another working folder."""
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
        journal=anchored(task.journal),
        source=anchored(task.source),
        output=anchored(task.output),
        options=options,
    )


def _as_part_of_a_batch(step: Step, task: Task) -> Step:
    if not (isinstance(step, Rewrite) and step.plan):
        return step
    journal = None if task.relisting else task.journal
    return replace(step, plan=replace(step.plan, is_task=True, journal=journal))


def _convert(task: Task, report: Report) -> None:
    options: Any = task.relisting.options(task.options) if task.relisting else task.options
    run_settings = replace(RunSettings.parse(options, report), is_watched=task.is_watched)
    job = parse_job(task.output, options, run_settings)
    # A pipe cannot be read again, and has no children beside it.
    may_put_off = (
        not task.relisting
        and task.skipped_children is None
        and (is_url(task.source) or locate(task.source).can_be_read_twice())
    )
    with run_settings.started() as context:
        if task.relisting:
            task.relisting.check(task.source, task.options, context)
        if not isinstance(job, Conversion):
            if may_put_off and not is_url(task.source):
                indexes.put_off_file(task.source)
            job([task.source], context)
            return
        steps = [_as_part_of_a_batch(step, task) for step in job.steps]
        first = [indexes.put_off] * may_put_off
        first += [partial(indexes.relisted, task.relisting)] if task.relisting else []
        if task.skipped_children is None:
            reading = replace(job.reading, follows=False)
        else:
            reading = replace(job.reading, skipped_children=task.skipped_children)
        job = replace(job, reading=reading, steps=first + steps)
        job = replace(job, writing=replace(job.writing, in_batch=task.place))
        job([task.source], context)
