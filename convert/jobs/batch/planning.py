"""Makes a task for each input of a batch, and finds the clashes before any work is done."""

import os
from collections import defaultdict
from functools import cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from msgspec.structs import replace

from convert import limits
from convert.advice import advise
from convert.context import RunSettings
from convert.errors import InputError, UsageError, and_more
from convert.formats import catalogue
from convert.jobs.batch.finding import InputFinder, Placed
from convert.jobs.batch.tasks import Task, stays_an_index
from convert.jobs.run import Conversion, parse_job
from convert.options import Input
from convert.reading.inputs import is_url
from convert.reading.settings import ReadSettings
from convert.storage.compression import split_suffix
from convert.storage.location import Location
from convert.storage.sources import locate
from convert.values import urls
from convert.writing.file_set import FileSet, name_parts, outputs_that_could_own
from convert.writing.lists import names_listed_by
from convert.writing.settings import PlaceInBatch


class Plan(NamedTuple):
    tasks: list[Task]
    passed_over: list[str]  # The files that are in none of our formats.


def plan(
    inputs: list[Input],
    out_dir: Location,
    root: Location | None,
    options: Any,
    run_settings: RunSettings,
) -> Plan:
    suffix, compression = _naming(out_dir, options, run_settings)
    keeps_indexes = stays_an_index(str(out_dir / "output"), options, is_fetched=False)
    gives_pages = not stays_an_index(str(out_dir / "output"), options, is_fetched=True)
    reading = ReadSettings.parse(options)
    # An index that stays one lists its children's new names, so it needs them with --no-follow too.
    reading = replace(reading, follows=reading.follows or keeps_indexes)
    finder = InputFinder(out_dir, root, reading, run_settings)

    def task_for(found: Placed) -> Task:
        place = found.place or PurePosixPath(locate(found.source).name)
        stem = split_suffix(place.name)[0]
        if suffix and catalogue.by_suffix(stem):
            stem = stem[: -len(catalogue.suffix_of(stem))]
        return Task(
            found.source,
            str(out_dir / str(place.with_name(stem + suffix + compression))),
            options,
            os.getcwd(),
            PlaceInBatch(f"{place.parent}/" if len(place.parts) > 1 else ""),
            run_settings.is_watched,
            run_settings.report.is_for_command,
            refusal=None if found.place else _outside_the_root(found.source, root),
            skipped_children=frozenset() if gives_pages and is_url(found.source) else None,
        )

    tasks, passed_over = _without_other_files(list(map(task_for, finder.inputs(inputs))), finder)
    tasks = _without_own_outputs(tasks)
    refusals = _clashes(tasks, is_keyed=bool(options.get("split_by")))
    tasks = [replace(task, refusal=refusals.get(at, task.refusal)) for at, task in enumerate(tasks)]
    return Plan(_related(tasks), passed_over)


def _naming(out_dir: Location, options: Any, run_settings: RunSettings) -> tuple[str, str]:
    """Return the suffixes of the format and of the compression. Wrong options fail here, once."""
    job = parse_job(str(out_dir / "output"), options, run_settings)
    if not isinstance(job, Conversion):
        return "", job.compression.suffix
    if job.writing.splitting.index:
        raise UsageError("--index names one file, and --out-dir writes many; leave out --index")
    files = FileSet.of(job.writing.format, job.writing)
    return next(iter(files.format.suffixes), ""), job.writing.compression.suffix


def _outside_the_root(source: str, root: Location | None) -> InputError:
    advice = advise("name a folder that holds every input with {}", root=None)
    return InputError(f"it does not lie below {root}", advice, source=source, code="no-place")


def _without_other_files(tasks: list[Task], finder: InputFinder) -> tuple[list[Task], list[str]]:
    """Return the tasks of our own kinds of files, and the names of the other files.

    A file that has an output from an earlier run was an input then. So it is a broken one now.
    """
    others = {task.source for task in tasks if finder.is_something_else(task.source)}
    explained = {
        locate(task.output).key() for task in tasks if others and task.source not in others
    }
    explained |= {locate(task.source).key() for task in tasks if others and not is_url(task.source)}
    for task in (task for task in tasks if task.source in others):
        if (output := locate(task.output)).key() not in explained and output.is_file():
            others.remove(task.source)
    return [task for task in tasks if task.source not in others], sorted(others)


def _without_own_outputs(tasks: list[Task]) -> list[Task]:
    """Leave out the inputs that are the outputs of other inputs, as when a folder is gzipped."""
    listed_by = cache(lambda output: names_listed_by(locate(output)))

    def outputs_among_inputs(writers: list[Task]) -> set[str]:
        writers_of = defaultdict(set)
        for task in writers:
            writers_of[locate(task.output).key()].add(task.source)
        found = set()
        for task in (task for task in tasks if not is_url(task.source)):
            file = locate(task.source)
            owners = [file.folder / name for name in outputs_that_could_own(file.name)]
            is_shard = any(
                writers_of[owner.key()] - {owner.text} and file.name in listed_by(owner.text)
                for owner in owners
            )
            if is_shard or writers_of[file.key()] - {task.source}:
                found.add(task.source)
        return found

    writers = [task for task in tasks if not task.refusal]
    if suspects := outputs_among_inputs(writers):
        # A file that is itself left out writes nothing.
        outputs = outputs_among_inputs([task for task in writers if task.source not in suspects])
        return [task for task in tasks if task.source not in outputs]
    return tasks


def _clashes(tasks: list[Task], *, is_keyed: bool) -> dict[int, InputError]:
    """Return an error for each task that cannot have its output, by the task's place."""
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

    def clash(places: list[int], cause: str, *, root_helps: bool) -> dict[int, InputError]:
        advice = advise("rename one, or convert it into another {}", out_dir=None)
        if root_helps and root():
            advice = advise("to keep the folders, pass {}", root=root())
        return {at: InputError(cause, advice, code="no-place") for at in places}

    def shared(places: list[int], what: str) -> dict[int, InputError]:
        names = [urls.without_credentials(tasks[at].source) for at in places]
        folders = {locate(name).folder.key() for name in names if not is_url(name)}
        cause = f"{' and '.join(names[:2])}{and_more(len(names) - 2)} {what}"
        return clash(places, cause, root_helps=len(folders) > 1)

    found: dict[int, InputError] = {}
    for places in by_input.values():
        if len(places) > 1:
            outputs = " and ".join(tasks[at].output for at in places)
            found |= clash(
                places, f"it is reached twice, and would become {outputs}", root_helps=True
            )
    for key, places in by_output.items():
        output = tasks[places[0]].output
        if (reader := readers.get(locate(output).identity(), places[0])) not in places:
            cause = f"its output would overwrite the input {tasks[reader].source}"
            found |= clash(places, cause, root_helps=False)
        # With the key "de", pages.xml has shards that are named like those of pages-de.xml.
        first_shard = "-00001".join(name_parts(key))
        for rival in outputs_that_could_own(first_shard)[1:] if is_keyed else ():
            if rival in by_output:
                found |= shared([*by_output[rival], *places], "could get shards of the same name")
        if len(places) > 1:
            found |= shared(places, f"would share the output {output}")
    return found


def _common_folder(tasks: list[Task]) -> str | None:
    """Return the deepest folder that holds all the files, if they are in one store."""
    files = [locate(task.source) for task in tasks if not is_url(task.source)]
    folders = files[0].folder, *files[0].folder.folders_above()
    found = (each for each in folders if all(file.name_below(each) for file in files))
    return next((str(folder) or os.curdir for folder in found), None)


def _related(tasks: list[Task]) -> list[Task]:
    """Tell each task about the other outputs."""
    named_like_shards: dict[str, set[str]] = {}
    for task in tasks:
        owners = outputs_that_could_own(task.output) or [task.output]
        named_like_shards.setdefault(owners[0], set()).add(locate(task.output).name)
    outputs = None
    if len(tasks) <= limits.BATCH_OUTPUTS:
        outputs = frozenset(locate(task.output).key() for task in tasks)
    for at, task in enumerate(tasks):
        neighbours = frozenset(named_like_shards.get(task.output, ()))
        tasks[at] = replace(task, place=PlaceInBatch(task.place.subfolder, neighbours, outputs))
    return tasks
