"""Converts each input to a file of its own, several at a time, as --out-dir asks.

`finding` lists the inputs, `planning` makes a task for each, `tasks` performs one, and `dispatch`
hands them to worker processes. `indexes` converts each index after its children.
"""

from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cache
from typing import TYPE_CHECKING, Any, Unpack

from msgspec.structs import replace

from convert import stages
from convert.advice import advise, flag
from convert.api import public
from convert.context import Context, RunSettings
from convert.errors import InputError, Problem, UsageError, and_more, counted
from convert.jobs import signals
from convert.jobs.batch.indexes import with_indexes_last
from convert.jobs.batch.naming import Naming
from convert.jobs.batch.planning import plan
from convert.jobs.batch.tasks import Task, TaskResult, perform
from convert.jobs.run import RunOptions, for_stages, run_options
from convert.model.packing import unpack_lines
from convert.options import (
    FilePath,
    declared,
    flattened,
    side_files,
    with_values,
)
from convert.reading.inputs import local_sources, protect_inputs
from convert.report import Report
from convert.stages.stage import OutDirWork
from convert.storage.local import LocalFile
from convert.storage.sources import locate
from convert.writing.file_set import outputs_that_could_own
from convert.writing.output import Result
from convert.writing.ownership import left_over, names_in

if TYPE_CHECKING:
    from concurrent.futures import Executor

_FILES_NAMED = 3


@public(*run_options())
def batch(
    *inputs: FilePath | Iterable[FilePath],
    out_dir: FilePath,
    root: FilePath | None = None,
    jobs: int = 1,
    executor: "Executor | None" = None,
    report: Report | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Convert files, folders and URLs into `out_dir`, `jobs` at a time or on `executor`.

    With `root`, each file keeps its path below that folder. A bad input does not stop the others.
    It gets its line in the `report`; without one, the first failure is raised when all are done.
    """
    run_settings = RunSettings.parse(options, report)
    written = run_settings.report.written
    job = Batching(flattened(inputs), out_dir, root, jobs, options, run_settings)
    with run_settings.started() as context:
        results = job(context, executor)
    failures = [result.error for result in results if result.error]
    if failures and report is None:
        raise failures[0]
    files = [locate(name).public() for result in results for name in result.report.files]
    return Result(files, run_settings.report.written - written, run_settings.report)


class Batching:
    """A batch whose tasks are planned. Calling it performs them."""

    def __init__(
        self,
        inputs: list[Any],
        out_dir: FilePath,
        root: FilePath | None,
        jobs: int,
        options: RunOptions,
        run_settings: RunSettings,
        logs: Collection[str] = (),
    ) -> None:
        if jobs < 1:
            raise UsageError("--jobs takes a number above zero")
        self._out_dir = locate(out_dir)
        for_batch = declared(*filter(None, (stage.kept_from_tasks for stage in stages.STAGES)))
        for_tasks = {
            name: value for name, value in with_values(options).items() if name not in for_batch
        }
        top = None if root is None else locate(root)
        self._naming = Naming.of(self._out_dir, for_tasks, run_settings)
        self._tasks, self._passed_over = plan(
            inputs, self._naming, top, for_tasks, run_settings, logs
        )
        self._jobs = min(jobs, len(self._tasks))
        self._is_watched = run_settings.is_watched
        self._options = options
        stages.parse_steps(stages.STAGES, for_stages(options), run_settings.values)  # Fail early.
        _refuse_pipes(options)
        self.inputs = [*(task.source for task in self._tasks), *self._passed_over]

    def __call__(self, context: Context, executor: "Executor | None" = None) -> list[TaskResult]:
        reporter, publication = context.reporter, context.publication
        results: list[TaskResult] = []
        is_parallel = bool(executor) or self._jobs > 1
        stage_work = self._begin_stages(replace(context, inputs=tuple(self.inputs)), is_parallel)
        if publication.claims:
            protect_inputs(self.inputs, context)
            publication.claims.refuse(locate(task.output) for task in self._tasks)
        if names := self._passed_over:
            shown = ", ".join(names[:_FILES_NAMED]) + and_more(len(names) - _FILES_NAMED)
            message = f"passed over {counted(len(names), 'file')} of other kinds: {shown}"
            reporter.add("other-files", message)
        if not self._tasks:
            if publication.settings.allows_empty:
                return []
            advice = advise("if that is no fault, pass {}", allow_empty=True)
            raise InputError("there are no files to convert", advice, code="no-entries")
        rejects = reporter.report.rejects
        with ExitStack() as stack:
            tasks = self._tasks
            journaled = [place for place, work in stage_work.items() if work.needs_entries]
            if rejects or journaled:
                # Tasks may run on other machines, so their parts go where all can reach them.
                folder = stack.enter_context(self._out_dir.scratch())
                tasks = [
                    replace(
                        task,
                        rejects=str(folder / f"{number}.rejects") if rejects else None,
                        journals={at: str(folder / f"{number}.{at}.journal") for at in journaled},
                    )
                    for number, task in enumerate(tasks)
                ]
            first_results = stack.enter_context(closing(self._results(tasks, executor)))
            performed = []
            for task, result in with_indexes_last(first_results, self._naming):
                performed.append(task)
                results.append(result)
                reporter.absorb_task(result.report)
                if rejects:
                    for piece in _lines_of(task.rejects):
                        rejects.write(piece)
                reporter.show_progress(len(results), len(tasks))
            for problem in _left_over(performed, results):
                reporter.tell(problem)
            failures = [result.error for result in results if result.error]
            if failures and not any(result.report.files for result in results):
                if not self._is_watched:
                    raise failures[0]
                raise InputError("no input could be converted", code="no-entries")
            for place, work in stage_work.items():
                pieces = (p for task in performed for p in _lines_of(task.journals.get(place)))
                work.finish(map(unpack_lines, pieces), not failures)
        return results

    def _results(
        self, tasks: list[Task], executor: "Executor | None"
    ) -> Generator[tuple[Task, TaskResult]]:
        """Perform the tasks, and yield each with its result, in their order."""
        if self._jobs == 1 or executor or _reads_a_descriptor(tasks):
            results = (executor.map if executor else map)(perform, tasks)
            for pair in zip(tasks, results, strict=True):
                yield pair
                signals.resume()
        else:
            from convert.jobs.batch.dispatch import perform_in_workers

            yield from perform_in_workers(tasks, self._jobs)

    def _begin_stages(self, context: Context, is_parallel: bool) -> dict[int, OutDirWork]:
        """Let the stages prepare. Return what each has left to do, by its place in the table."""
        options = for_stages(self._options)
        return {
            place: work
            for place, stage in enumerate(stages.STAGES)
            if stage.begin_out_dir and stage.is_asked(options)
            if (work := stage.begin_out_dir(options, context, is_parallel))
        }


def _reads_a_descriptor(tasks: list[Task]) -> bool:
    """Return whether an input has a name such as /dev/stdin, which is another file to a worker."""
    files = (source.location for source in local_sources(task.source for task in tasks))
    return any(isinstance(file, LocalFile) and file.is_descriptor() for file in files)


def _refuse_pipes(options: Mapping[str, Any]) -> None:
    """Fail if a file that every task must read can be read only once."""
    for name in side_files("read", *stages.option_groups()):
        given = flattened([options.get(name) or ()])
        for source in local_sources(each for each in given if not isinstance(each, bytes)):
            file = source.location
            if not file or (file.identity() and not (file.can_be_read_twice() or file.is_folder())):
                raise UsageError(f"with --out-dir, {flag(name)} needs a file or a URL, not a pipe")


def _left_over(tasks: Sequence[Task], results: list[TaskResult]) -> Iterator[Problem]:
    """Yield a note for each file that an earlier batch wrote, and that no input gives now."""
    written = {file for result in results for file in result.report.files}

    @cache
    def shards_by_output(folder: str) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in names_in(locate(folder)):
            for owner in outputs_that_could_own(name)[:1]:
                found[owner].append(name)
        return found

    for task, result in zip(tasks, results, strict=True):
        output = locate(task.output)
        if result.needs_no_output and output.is_file():
            yield left_over(output, is_doubt=True)
        # A failed input's files are still its output.
        for name in () if result.error else shards_by_output(output.folder.text)[output.name]:
            if name not in task.place.neighbours and str(output.folder / name) not in written:
                yield left_over(output.folder / name, is_doubt=not output.is_file())


def _lines_of(part: str | None) -> Iterator[bytes]:
    """Yield a part's bytes in pieces that hold whole lines."""
    if not (part and (location := locate(part)).is_file()):
        return
    rest = b""
    for piece in location.pieces():
        lines, end, rest = (rest + piece).rpartition(b"\n")
        yield lines + end
