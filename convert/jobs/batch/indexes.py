"""Converts the indexes among a batch's inputs, once it is known what became of their children."""

from collections import Counter
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace

from convert.jobs import signals
from convert.jobs.batch.finding import source_key
from convert.jobs.batch.naming import Naming
from convert.jobs.batch.tasks import Relisting, Task, TaskResult, perform
from convert.reading.inputs import is_url
from convert.report import InputSummary, Report, Reporter
from convert.storage.child_files import files_for
from convert.storage.location import Location
from convert.storage.sources import locate
from convert.writing.file_set import outputs_that_could_own
from convert.writing.lists import names_listed_by


def with_indexes_last(
    first_results: Iterable[tuple[Task, TaskResult]], naming: Naming
) -> Iterator[tuple[Task, TaskResult]]:
    """Yield the finished tasks, and then perform each postponed index, after its children.

    An index that does not stay one gives the pages of the children that have no task of their own.
    """
    # All of these go by each input's `source_key`.
    names: dict[str, list[str]] = {}  # The file names that an index should list for it.
    pages = Counter[str]()  # In a dry run, how many its output would have.
    indexes: dict[str, Task] = {}
    children: dict[str, dict[str, str | None]] = {}  # An index's URLs, with their files' keys.
    for task, result in first_results:
        key = source_key(task.source)
        names[key] = _names_to_list(task, result)
        planned = (change.after for change in result.report.planned if change.file == task.output)
        pages[key] = next(planned, None) or result.report.written
        if result.children is None:
            yield task, result
        else:
            files = {} if is_url(task.source) else files_for(result.children, locate(task.source))
            indexes[key] = task
            children[key] = dict.fromkeys(result.children) | {u: f.key() for u, f in files.items()}
    for key in _inner_first(children):
        task, listed = indexes[key], children[key]
        in_batch = {url: each for url, each in listed.items() if each and each in names}
        if naming.keeps_fetched_indexes if is_url(task.source) else naming.keeps_local_indexes:
            new_names = {url: names[each] for url, each in in_batch.items()}
            result = perform(replace(task, relisting=_relisting(task, listed, new_names, naming)))
            # The index could only count its children as they are, since none was changed.
            pages[key] = (
                sum(map(pages.__getitem__, in_batch.values())) + len(listed) - len(in_batch)
            )
            result.report.planned = [replace(p, after=pages[key]) for p in result.report.planned]
        elif not in_batch or len(in_batch) < len(listed) or task.options.get("no_follow"):
            result = perform(replace(task, skipped_children=frozenset(in_batch)))
        else:
            result = TaskResult(Report(), needs_no_output=True)
            Reporter(result.report).add_input(InputSummary(task.source))
        names[key] = _names_to_list(task, result)
        yield task, result
        signals.resume()


def _relisting(
    index: Task, listed: Iterable[str], names: dict[str, list[str]], naming: Naming
) -> Relisting:
    """Return an index's new lines. A child that has no input now keeps an output that it has."""
    renamed = {url: naming.renamed(url) for url in listed}
    absent = frozenset(renamed.keys() - names.keys())
    outputs = files_for(renamed.values(), locate(index.output)) if absent else {}
    earlier = {u: _published_names(outputs[renamed[u]]) for u in absent if renamed[u] in outputs}
    # An index without a single file around it is only a list of addresses.
    return Relisting.of(names | earlier, absent if names or earlier else frozenset())


def _names_to_list(task: Task, result: TaskResult) -> list[str]:
    """Return the names that an index lists for a task: its shards, or else its one file."""
    output = locate(task.output)
    if result.children is not None:
        return [output.name]
    if result.error:
        return _published_names(output)
    names = [locate(file).name for file in result.report.files]
    return [name for name in names if name != output.name] or names


def _published_names(output: Location) -> list[str]:
    """Return the same for what an earlier run has published, which may be nothing."""
    shards = (n for n in names_listed_by(output) if output.name in outputs_that_could_own(n))
    return sorted(shards) or ([output.name] if output.is_file() else [])


def _inner_first(children: dict[str, dict[str, str | None]]) -> list[str]:
    """Return the indexes in an order in which each comes after the indexes that it lists."""
    graph = {key: filter(None, listed.values()) for key, listed in children.items()}
    try:
        return [key for key in TopologicalSorter(graph).static_order() if key in children]
    except CycleError:
        return list(children)
