"""Converts each input to a file of its own, several at a time, as --out-dir asks.

`planning` makes a task for each input, `tasks` performs one, and `jobs/pool.py` runs the workers.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from msgspec.structs import replace

from convert import stages
from convert.advice import flag
from convert.context import Context, RunSettings
from convert.errors import Problem, UsageError
from convert.jobs.batch.planning import plan
from convert.jobs.batch.tasks import (
    Relisting,
    Task,
    TaskResult,
    child_keys,
    perform,
    source_key,
    stays_an_index,
)
from convert.jobs.pool import own_pool
from convert.jobs.run import RunOptions, for_stages, run_options
from convert.model.packing import unpack_lines
from convert.options import (
    FilePath,
    declared,
    flattened,
    refuse_unknown,
    side_files,
    with_values,
)
from convert.reading.inputs import local_sources, protect_inputs
from convert.report import InputSummary, Report, Reporter
from convert.stages.stage import OutDirWork
from convert.storage.sources import locate
from convert.values import urls
from convert.writing.file_set import outputs_that_could_own
from convert.writing.output import Result
from convert.writing.ownership import left_over, names_in

if TYPE_CHECKING:
    from concurrent.futures import Executor

Map: TypeAlias = Callable[[Callable[[Task], TaskResult], Sequence[Task]], Iterator[TaskResult]]


def batch(
    *inputs: FilePath | Iterable[FilePath],
    out_dir: FilePath,
    jobs: int = 1,
    executor: "Executor | None" = None,
    report: Report | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Convert files, folders and URLs into `out_dir`, `jobs` at a time or on `executor`.

    A bad input does not stop the others. It gets its line in the `report`; without one, the
    first failure is raised when all inputs are done.
    """
    refuse_unknown(options, *run_options())
    run_settings = RunSettings.parse(options, report)
    written = run_settings.report.written
    job = Batching(flattened(inputs), out_dir, jobs, options, run_settings)
    with run_settings.started() as context:
        results = job(context, executor)
    failures = [result.error for result in results if result.error]
    if failures and report is None:
        raise failures[0]
    files = [locate(name).public() for result in results for name in result.report.files]
    return Result(files, run_settings.report.written - written, run_settings.report)


class Batching:
    def __init__(
        self,
        inputs: list[Any],
        out_dir: FilePath,
        jobs: int,
        options: RunOptions,
        run_settings: RunSettings,
    ) -> None:
        if jobs < 1:
            raise UsageError("--jobs takes a number above zero")
        self._out_dir = locate(out_dir)
        for_batch = declared(*filter(None, (stage.kept_from_tasks for stage in stages.STAGES)))
        for_tasks = {
            name: value for name, value in with_values(options).items() if name not in for_batch
        }
        self._tasks = plan(inputs, self._out_dir, for_tasks, run_settings)
        self._jobs = min(jobs, len(self._tasks))
        self._options = options
        stages.parse_steps(stages.STAGES, for_stages(options), run_settings.values)  # Fail early.
        _refuse_pipes(options)
        self.inputs = [task.source for task in self._tasks]

    def __call__(self, context: Context, executor: "Executor | None" = None) -> list[TaskResult]:
        reporter, publication = context.reporter, context.publication
        results: list[TaskResult] = []
        is_parallel = bool(executor) or self._jobs > 1
        stage_work = self._begin_stages(replace(context, inputs=tuple(self.inputs)), is_parallel)
        if publication.claims:
            protect_inputs(self.inputs, context)
            publication.claims.refuse(locate(task.output) for task in self._tasks)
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
            map_tasks: Map = executor.map if executor else map
            if executor is None and self._jobs > 1:
                map_tasks = stack.enter_context(own_pool(self._jobs)).map
            performed = []
            for task, result in _performed(tasks, map_tasks):
                performed.append(task)
                results.append(result)
                reporter.report.absorb(result.report)
                if rejects:
                    for piece in _lines_of(task.rejects):
                        rejects.write(piece)
                reporter.show_progress(len(results), len(tasks))
            for problem in _left_over(tasks, results):
                reporter.tell(problem)
            for place, work in stage_work.items():
                pieces = (p for task in performed for p in _lines_of(task.journals.get(place)))
                work.finish(map(unpack_lines, pieces), not any(each.error for each in results))
        return results

    def _begin_stages(self, context: Context, is_parallel: bool) -> dict[int, OutDirWork]:
        """Let the stages prepare. Return what each has left to do, by its place in the table."""
        options = for_stages(self._options)
        return {
            place: work
            for place, stage in enumerate(stages.STAGES)
            if stage.begin_out_dir and stage.is_asked(options)
            if (work := stage.begin_out_dir(options, context, is_parallel))
        }


def _refuse_pipes(options: Mapping[str, Any]) -> None:
    """Fail if a file that every task must read can be read only once."""
    for name in side_files("read", *stages.option_groups()):
        given = flattened([options.get(name) or ()])
        for source in local_sources(each for each in given if not isinstance(each, bytes)):
            file = source.location
            if not file or (file.identity() and not (file.can_be_read_twice() or file.is_folder())):
                raise UsageError(f"with --out-dir, {flag(name)} needs a file or a URL, not a pipe")


def _performed(tasks: Sequence[Task], map_tasks: Map) -> Iterator[tuple[Task, TaskResult]]:
    """Perform the tasks in the order of the inputs, but each index after its children.

    An index that does not stay one gives the pages of the children that have no task of their own.
    """
    counts: dict[str, int] = {}  # How many children each index has.
    names: dict[str, list[str]] = {}  # The file names that an index should list for each input.
    pages: dict[str, int] = {}  # In a dry run, how many each output would have.
    indexes: dict[str, tuple[Task, dict[str, str]]] = {}
    for task, result in zip(tasks, map_tasks(perform, tasks), strict=True):
        key = source_key(task.source)
        names[key] = _names_to_list(task, result)
        planned = (change.after for change in result.report.planned if change.file == task.output)
        pages[key] = next(planned, None) or result.report.written
        if result.children is None:
            yield task, result
        else:
            indexes[key] = task, child_keys(task.source, result.children)
            counts[key] = len(set(result.children))
    for key in _inner_first({key: children.values() for key, (_, children) in indexes.items()}):
        task, children = indexes[key]
        in_batch = {url: names[each] for url, each in children.items() if each in names}
        if stays_an_index(task, has_child_in_batch=bool(in_batch)):
            result = perform(replace(task, relisting=Relisting.of(in_batch)))
            # The index could only count its children as they are, since none was changed.
            pages[key] = sum(pages[children[url]] for url in in_batch) + counts[key] - len(in_batch)
            result.report.planned = [replace(p, after=pages[key]) for p in result.report.planned]
        elif not in_batch or len(in_batch) < counts[key] or task.options.get("no_follow"):
            result = perform(replace(task, skipped_children=frozenset(in_batch)))
        else:  # The index gets no output, since all its children have one.
            result = TaskResult(Report())
            Reporter(result.report).add_input(InputSummary(urls.without_credentials(task.source)))
        names[key] = _names_to_list(task, result)
        yield task, result


def _left_over(tasks: Sequence[Task], results: list[TaskResult]) -> Iterator[Problem]:
    """Yield a note for each shard that an earlier batch wrote, and that the inputs now lack."""
    written = {file for result in results for file in result.report.files}
    names = cache(lambda folder: names_in(locate(folder)))  # One folder may have many indexes.
    for task in tasks:
        if not task.place.neighbours:  # The batch has no shards of this input.
            continue
        output = locate(task.output)
        for file in (output.folder / name for name in names(output.folder.text)):
            is_shard = outputs_that_could_own(file.name)[:1] == [output.name]
            if is_shard and file.name not in task.place.neighbours and str(file) not in written:
                yield left_over(file, is_doubt=not output.is_file())


def _names_to_list(task: Task, result: TaskResult) -> list[str]:
    """Return the names that an index lists for a task: its shards, or else its one file."""
    own = locate(task.output).name
    if result.children is not None:
        return [own]
    names = [locate(file).name for file in result.report.files]
    return [name for name in names if name != own] or names


def _inner_first(children: dict[str, Any]) -> list[str]:
    """Return the indexes in an order in which each comes after the indexes that it lists."""
    try:
        return [key for key in TopologicalSorter(children).static_order() if key in children]
    except CycleError:
        return list(children)


def _lines_of(part: str | None) -> Iterator[bytes]:
    """Yield a part's bytes in pieces that hold whole lines."""
    if not (part and (location := locate(part)).is_file()):
        return
    rest = b""
    for piece in location.pieces():
        lines, end, rest = (rest + piece).rpartition(b"\n")
        yield lines + end
