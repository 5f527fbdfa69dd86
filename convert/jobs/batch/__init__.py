"""Converts each input to a file of its own, several at a time, as --out-dir asks.

`planning` makes a task for each input, `tasks` performs one, and `jobs/pool.py` runs the workers.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from msgspec.structs import replace

from convert.context import Context, RunSettings
from convert.errors import UsageError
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
from convert.jobs.join import finish_batch, start_batch
from convert.jobs.pool import own_pool
from convert.jobs.run import RunOptions, run_options
from convert.model.packing import unpack_lines
from convert.options import FilePath, declared, flattened, refuse_unknown, with_values
from convert.reading.inputs import protect_inputs
from convert.report import InputSummary, Report, Reporter
from convert.stages import probing
from convert.stages.rewriting.migration import Migration, MigrationPlan
from convert.stages.rewriting.options import RedirectOptions
from convert.storage.location import Location
from convert.storage.sources import locate
from convert.values import urls
from convert.writing.output import Result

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
        for_batch = declared(RedirectOptions)
        for_tasks = {
            name: value for name, value in with_values(options).items() if name not in for_batch
        }
        self._tasks = plan(inputs, self._out_dir, for_tasks, run_settings)
        self._jobs = min(jobs, len(self._tasks))
        self._options = options
        self._plan = MigrationPlan.parse(options)
        self._is_probed = probing.STAGE.parse(options, run_settings.values) is not None
        self.inputs = [task.source for task in self._tasks]

    def __call__(self, context: Context, executor: "Executor | None" = None) -> list[TaskResult]:
        reporter, publication = context.reporter, context.publication
        results: list[TaskResult] = []
        if self._is_probed and (executor or self._jobs > 1):
            raise UsageError("several jobs would request pages faster than --rate; pass --jobs 1")
        side_files = SideFiles(self._plan, context)
        if publication.claims:
            protect_inputs(self.inputs, context)
            publication.claims.refuse(locate(task.output) for task in self._tasks)
        is_joined = bool(self._options.get("join"))
        join_context = replace(context, inputs=tuple(self.inputs))
        if is_joined:
            start_batch(self._options, join_context)
        with ExitStack() as stack:
            tasks = side_files.with_parts(self._tasks, self._out_dir, stack)
            map_tasks: Map = executor.map if executor else map
            if executor is None and self._jobs > 1:
                map_tasks = stack.enter_context(own_pool(self._jobs)).map
            for task, result in _performed(tasks, map_tasks):
                results.append(result)
                reporter.report.absorb(result.report)
                side_files.gather(task, result)
                reporter.show_progress(len(results), len(tasks))
            # A row may be for a page of a failed input, so it cannot be called unused.
            if is_joined and not any(result.error for result in results):
                saved = (piece for task in tasks for piece in _lines_of(task.urls_file))
                finish_batch(self._options, saved, join_context)
        return results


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


class SideFiles:
    """Gathers a batch's rejects and redirects from the part that each task writes."""

    def __init__(self, plan: MigrationPlan | None, context: Context) -> None:
        self._rejects = context.reporter.report.rejects
        self._migration = Migration(plan, context) if plan else None
        self._needs_journals = bool(plan and (plan.url_map or plan.redirects))
        self._is_whole = True

    def with_parts(self, tasks: list[Task], out_dir: Location, stack: ExitStack) -> list[Task]:
        is_joined = "join" in tasks[0].options
        if not (self._rejects or self._needs_journals or is_joined):
            return tasks
        # Tasks may run on other machines, so the parts go where all can reach them.
        folder = stack.enter_context(out_dir.scratch())
        return [
            replace(
                task,
                rejects=str(folder / f"{number}.rejects") if self._rejects else None,
                journal=str(folder / f"{number}.journal") if self._needs_journals else None,
                urls_file=str(folder / f"{number}.urls") if is_joined else None,
            )
            for number, task in enumerate(tasks)
        ]

    def gather(self, task: Task, result: TaskResult) -> None:
        if self._rejects:
            for piece in _lines_of(task.rejects):
                self._rejects.write(piece)
        if migration := self._migration:
            self._is_whole &= not result.error and "limit" not in task.options
            migration.is_whole = self._is_whole
            migration.add_counts(result.report.rewritten)
            for piece in _lines_of(task.journal):
                migration.replay(unpack_lines(piece))


def _lines_of(part: str | None) -> Iterator[bytes]:
    """Yield a part's bytes in pieces that hold whole lines."""
    if not (part and (location := locate(part)).is_file()):
        return
    rest = b""
    for piece in location.pieces():
        lines, end, rest = (rest + piece).rpartition(b"\n")
        yield lines + end
