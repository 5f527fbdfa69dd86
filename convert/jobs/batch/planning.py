"""Makes a task for each input of a batch, and finds the clashes before any work is done."""

import os
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import PurePosixPath
from typing import Any

from msgspec.structs import replace

from convert import limits
from convert.advice import advise
from convert.context import RunSettings
from convert.errors import InputError, and_more
from convert.formats import catalogue
from convert.formats.detection import consulted
from convert.jobs.batch.finding import FoundInput, InputFinder, source_key
from convert.jobs.batch.naming import Naming
from convert.jobs.batch.tasks import Task
from convert.options import Input, pick, with_values
from convert.reading.inputs import is_url
from convert.reading.settings import ReadSettings
from convert.storage.location import Location
from convert.storage.network import NetworkSettings
from convert.storage.sources import StoredSource, locate
from convert.values import urls
from convert.writing.file_set import name_parts, outputs_that_could_own
from convert.writing.lists import names_listed_by
from convert.writing.settings import PlaceInBatch, SplitOptions

_NO_HEADER = {"header": None}


def plan(
    inputs: list[Input],
    naming: Naming,
    root: Location | None,
    options: Any,
    run_settings: RunSettings,
    logs: Collection[str],
) -> tuple[list[Task], list[str]]:
    """Return the tasks, and the files that are passed over since they are of other kinds.

    `logs` has the keys of an earlier run's report and rejects, which may lie among the inputs.
    """
    reading = ReadSettings.parse(options)
    # An index that stays one lists its children's new names, so it needs them with --no-follow too.
    reading = replace(reading, follows=reading.follows or naming.keeps_local_indexes)
    network = reading.network.for_inputs(inputs)
    finder = InputFinder(naming.out_dir, root, reading, run_settings)

    def task_for(found: FoundInput) -> Task:
        path = found.path or PurePosixPath(locate(found.source).name)
        gives_pages = is_url(found.source) and not naming.keeps_fetched_indexes
        return Task(
            found.source,
            str(naming.out_dir / naming.renamed(str(path))),
            options if _gets_headers(found.source, network) else with_values(options | _NO_HEADER),
            os.getcwd(),
            PlaceInBatch(f"{path.parent}/" if len(path.parts) > 1 else ""),
            run_settings.is_watched,
            run_settings.report.is_for_command,
            refusal=None if found.path else _outside_the_root(found.source, root),
            skipped_children=frozenset() if gives_pages else None,
        )

    found = [each for each in finder.inputs(inputs) if source_key(each.source) not in logs]
    others = {each.source for each in found if finder.is_of_another_kind(each)}
    tasks = _without_other_files(list(map(task_for, found)), others)
    passed_over = sorted(others - {task.source for task in tasks})
    tasks = _without_own_outputs(
        tasks, is_split=bool(pick(options, SplitOptions).keys() - {"no_split", "files_url"})
    )
    refusals = _clashes(tasks, is_keyed=bool(options.get("split_by")))
    tasks = [replace(task, refusal=refusals.get(at, task.refusal)) for at, task in enumerate(tasks)]
    return _related(tasks, naming), passed_over


def _gets_headers(source: str, network: NetworkSettings) -> bool:
    """Return whether --header is meant for an input. Its task cannot tell, as it sees no other."""
    if is_url(source):
        return bool(network.headers_for_input(source))
    fetches = network.fetches_children and bool(network.allowed_hosts)
    return fetches or network.header_origins is None


def _outside_the_root(source: str, root: Location | None) -> InputError:
    advice = advise("name a folder that holds every input with {}", root=None)
    return InputError(f"it does not lie below {root}", advice, source=source, code="outside-root")


def _without_other_files(tasks: list[Task], others: set[str]) -> list[Task]:
    """Leave out the files in `others`, unless an earlier run has converted them."""
    if not others:
        return tasks
    # These files prove no earlier conversion, since they are inputs, or the outputs of others.
    accounted_for = {locate(task.output).key() for task in tasks if task.source not in others}
    accounted_for |= {source_key(task.source) for task in tasks}

    def was_converted(task: Task) -> bool:
        return (output := locate(task.output)).key() not in accounted_for and output.is_file()

    return [task for task in tasks if task.source not in others or was_converted(task)]


def _without_own_outputs(tasks: list[Task], *, is_split: bool) -> list[Task]:
    """Leave out the inputs that are the outputs of other inputs, as when a folder is gzipped.

    Only the name says so here. Before a task replaces such a file, it makes sure that we wrote it.
    """
    listed_by = cache(lambda output: names_listed_by(locate(output)))

    def outputs_among_inputs(writers: list[Task]) -> set[str]:
        writers_of = defaultdict(set)
        for task in writers:
            writers_of[locate(task.output).key()].add(task.source)
        found = set()
        for task in (task for task in tasks if not is_url(task.source)):
            file = locate(task.source)
            owners = [file.folder / name for name in outputs_that_could_own(file.name)]
            # In place, a shard is not split again, even if the input that it came from has gone.
            is_in_place = is_split and file.key() == locate(task.output).key()
            is_shard = any(
                (writers_of[owner.key()] - {owner.text} or (is_in_place and not owner.is_file()))
                and file.name in listed_by(owner.text)
                for owner in owners
            )
            if is_shard or writers_of[file.key()] - {task.source}:
                found.add(task.source)
        return found

    writers = [task for task in tasks if not task.refusal]
    if outputs := outputs_among_inputs(writers):
        # A file that is left out writes nothing, so its would-be output is an input after all.
        outputs = outputs_among_inputs([task for task in writers if task.source not in outputs])
    keys = set(map(source_key, outputs))

    def may_replace_an_input(task: Task) -> bool:
        if is_url(task.source):
            return locate(task.output).key() in keys
        file, output = locate(task.source), locate(task.output)
        is_beside = file.folder.key() == output.folder.key() and file.key() != output.key()
        return is_beside or output.key() in keys

    kept = (task for task in tasks if task.source not in outputs)
    return [replace(task, may_replace_an_input=may_replace_an_input(task)) for task in kept]


def _clashes(tasks: list[Task], *, is_keyed: bool) -> dict[int, InputError]:
    """Return an error for each task that cannot have its output, by the task's number."""
    by_output: dict[str, list[int]] = defaultdict(list)
    by_input: dict[tuple[str, str], list[int]] = defaultdict(list)
    for at, task in enumerate(tasks):
        if not task.refusal:
            # Names that differ in case alone are one file on Windows and macOS.
            by_output[task.output.casefold()].append(at)
            if not is_url(task.source):
                file = locate(task.source)
                by_input[file.folder.key(), file.name].append(at)
    readers = {locate(tasks[at].source).identity(): at for at, *_ in by_input.values()}
    readers.pop(None, None)
    root = cache(lambda: _common_folder(tasks))

    def clash(numbers: list[int], cause: str, *, root_helps: bool) -> dict[int, InputError]:
        advice = advise("rename one, or convert it into another {}", out_dir=None)
        if root_helps and root():
            advice = advise("to keep the folders, pass {}", root=root())
        return {at: InputError(cause, advice, code="name-clash") for at in numbers}

    def shared(numbers: list[int], what: str) -> dict[int, InputError]:
        names = [urls.without_credentials(tasks[at].source) for at in numbers]
        folders = {locate(name).folder.key() for name in names if not is_url(name)}
        cause = f"{' and '.join(names[:2])}{and_more(len(names) - 2)} {what}"
        return clash(numbers, cause, root_helps=len(folders) > 1)

    found: dict[int, InputError] = {}
    for numbers in by_input.values():
        if len(numbers) > 1:
            outputs = " and ".join(tasks[at].output for at in numbers)
            found |= clash(
                numbers,
                f"it is named, and also in a folder or an index, so it would become {outputs}",
                root_helps=True,
            )
    for key, numbers in by_output.items():
        output = tasks[numbers[0]].output
        if (reader := readers.get(locate(output).identity(), numbers[0])) not in numbers:
            cause = f"its output would overwrite the input {tasks[reader].source}"
            found |= clash(numbers, cause, root_helps=False)
        # With the key "de", pages.xml has shards that are named like those of pages-de.xml.
        first_shard = "-00001".join(name_parts(key))
        for rival in outputs_that_could_own(first_shard)[1:] if is_keyed else ():
            if rival in by_output:
                found |= shared([*by_output[rival], *numbers], "could get shards of the same name")
        if len(numbers) > 1:
            found |= shared(numbers, f"would share the output {output}")
    return found


def _common_folder(tasks: list[Task]) -> str | None:
    """Return the deepest folder that holds all the files, if they are in one store."""
    files = [locate(task.source) for task in tasks if not is_url(task.source)]
    folders = files[0].folder, *files[0].folder.folders_above()
    found = (each for each in folders if all(file.name_below(each) for file in files))
    return next((str(folder) or os.curdir for folder in found), None)


def _stays_behind(task: Task) -> bool:
    """Return whether the task's earlier output lists other outputs, and will not be renewed.

    The other tasks must then keep the shards that it lists.
    """
    output = locate(task.output)
    if is_url(task.source) or all(
        output.name in outputs_that_could_own(n) for n in names_listed_by(output)
    ):
        return False
    if not task.refusal and (file := locate(task.source)).can_be_read_twice():
        with suppress(InputError), consulted(StoredSource(file), catalogue.INDEXES) as opened:
            return not (opened and sum(1 for _ in opened.entries_or_failure()))
    return True


def _related(tasks: list[Task], naming: Naming) -> list[Task]:
    """Tell each task about the other outputs."""
    named_like_shards: dict[str, set[str]] = {}
    for task in tasks:
        owners = outputs_that_could_own(task.output) or [task.output]
        named_like_shards.setdefault(owners[0], set()).add(locate(task.output).name)
    outputs = None
    if len(tasks) <= limits.BATCH_OUTPUTS:
        renewed = (
            task for task in tasks if not (naming.keeps_local_indexes and _stays_behind(task))
        )
        outputs = frozenset(locate(task.output).key() for task in renewed)
    for at, task in enumerate(tasks):
        neighbours = frozenset(named_like_shards.get(task.output, ()))
        tasks[at] = replace(task, place=PlaceInBatch(task.place.subfolder, neighbours, outputs))
    return tasks
