"""Works out the output of every input in a batch, and refuses clashes before any work is done."""

import os
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace

from convert import limits
from convert.context import RunSettings
from convert.errors import InputError, UsageError
from convert.formats import catalogue
from convert.jobs.batch.tasks import Task
from convert.jobs.run import Conversion, parse_job
from convert.options import Input
from convert.reading.inputs import is_url
from convert.storage.compression import split_suffix
from convert.storage.location import Location
from convert.storage.sources import locate
from convert.values import urls
from convert.writing.file_set import FileSet, name_parts, outputs_that_could_own
from convert.writing.settings import PlaceInBatch


def plan(
    inputs: list[Input], out_dir: Location, options: dict[str, Any], run_settings: RunSettings
) -> list[Task]:
    suffix, compression = _naming(out_dir, options, run_settings)
    tasks: dict[str, Task] = {}
    for source, place in (pair for argument in inputs for pair in _expanded(argument, out_dir)):
        stem = split_suffix(place.name)[0]
        if suffix and catalogue.by_suffix(stem):
            stem = stem[: -len(catalogue.suffix_of(stem))]
        output = str(out_dir / str(place.with_name(stem + suffix + compression)))
        # Names that differ in case alone are one file on Windows and macOS.
        key = output.casefold()
        if key in tasks:
            names = (urls.without_credentials(name) for name in (tasks[key].source, source))
            raise UsageError("{} and {} would both become {}".format(*names, output))
        in_batch = PlaceInBatch(f"{place.parent}/" if len(place.parts) > 1 else "")
        tasks[key] = Task(source, output, options, os.getcwd(), in_batch, run_settings.is_watched)
    if not tasks:
        raise InputError("there are no files to convert", code="no-entries")
    if options.get("split_by"):
        _refuse_shared_stems(tasks)
    return _related(list(tasks.values()))


def _refuse_shared_stems(tasks: dict[str, Task]) -> None:
    """Fail if shards could clash, as pages.xml with the key "de" and pages-de.xml would."""
    for key, task in tasks.items():
        first_shard = "-00001".join(name_parts(key))
        rivals = [name for name in outputs_that_could_own(first_shard)[1:] if name in tasks]
        if rivals:
            other = tasks[rivals[-1]]
            raise UsageError(f"split by key, {other.output} and {task.output} could share files")


def _naming(out_dir: Location, options: Any, run_settings: RunSettings) -> tuple[str, str]:
    """Return the suffixes of the format and of the compression. Wrong options fail here, once."""
    job = parse_job(str(out_dir / "output"), options, run_settings)
    if not isinstance(job, Conversion):
        return "", job.compression.suffix
    if job.writing.splitting.index:
        raise UsageError("--index names one file, so it cannot go with --out-dir")
    files = FileSet.of(job.writing.format, job.writing)
    return next(iter(files.format.suffixes), ""), job.writing.compression.suffix


def _expanded(argument: Input, out_dir: Location) -> Iterator[tuple[str, PurePosixPath]]:
    """Yield each file that an input stands for, with its path below the output folder."""
    if argument == "-" or not isinstance(argument, str | os.PathLike):
        raise UsageError("--out-dir needs inputs with names, not a pipe")
    source = os.fspath(argument)
    if is_url(argument):
        last = urls.without_credentials(source).partition("#")[0].rstrip("/").split("/")[-1]
        yield source, PurePosixPath(re.sub(r"[^\w.=-]|^\.", "_", unquote(last)))
    elif (location := locate(source)).is_folder():
        for name in location.walk(without=out_dir):
            yield str(location / name), PurePosixPath(name)
    else:
        yield source, PurePosixPath(location.name)


def _related(tasks: list[Task]) -> list[Task]:
    """Tell each task about the other outputs, and fail if an output is also an input."""
    readers = {locate(task.source).identity(): task for task in tasks if not is_url(task.source)}
    readers.pop(None, None)
    named_like_shards: dict[str, set[str]] = {}
    for task in tasks:
        output = locate(task.output)
        other = readers.get(output.identity(), task)
        if other is not task:
            raise UsageError(
                f"the output of {task.source} would overwrite the input {other.source}"
            )
        owners = outputs_that_could_own(task.output) or [task.output]
        named_like_shards.setdefault(owners[0], set()).add(output.name)
    outputs = None
    if len(tasks) <= limits.BATCH_OUTPUTS:
        outputs = frozenset(locate(task.output).key() for task in tasks)
    for at, task in enumerate(tasks):
        neighbours = frozenset(named_like_shards.get(task.output, ()))
        tasks[at] = replace(task, place=PlaceInBatch(task.place.subfolder, neighbours, outputs))
    return tasks
