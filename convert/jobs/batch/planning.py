"""Works out the output of every input in a batch, and refuses clashes before any work is done."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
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


class _Named(NamedTuple):
    """A file or URL to convert, and the paths below the output folder that it may get."""

    source: str
    short: PurePosixPath
    long: PurePosixPath  # It has all of a file's folders. A URL has only one path.


def plan(
    inputs: list[Input], out_dir: Location, options: dict[str, Any], run_settings: RunSettings
) -> list[Task]:
    suffix, compression = _naming(out_dir, options, run_settings)

    def renamed(place: PurePosixPath) -> PurePosixPath:
        stem = split_suffix(place.name)[0]
        if suffix and catalogue.by_suffix(stem):
            stem = stem[: -len(catalogue.suffix_of(stem))]
        return place.with_name(stem + suffix + compression)

    # An input that is listed twice would only write the same output twice.
    named = dict.fromkeys(each for argument in inputs for each in _expanded(argument, out_dir))
    tasks: dict[str, Task] = {}
    for each, place in zip(named, _places(list(named), renamed), strict=True):
        source, output = each.source, str(out_dir / str(place))
        # Names that differ in case alone are one file on Windows and macOS.
        key = output.casefold()
        if key in tasks:
            names = (urls.without_credentials(name) for name in (tasks[key].source, source))
            raise UsageError(
                f"{' and '.join(names)} would both become {output}; "
                "leave one out, or convert it with another --out-dir"
            )
        in_batch = PlaceInBatch(f"{place.parent}/" if len(place.parts) > 1 else "")
        readers = run_settings.is_watched, run_settings.report.is_for_command
        tasks[key] = Task(source, output, options, os.getcwd(), in_batch, *readers)
    if not tasks:
        message = "there are no files to convert; name files, URLs, or a folder that has files"
        raise InputError(message, code="no-entries")
    if options.get("split_by"):
        _refuse_shared_stems(tasks)
    return _related(list(tasks.values()))


def _places(
    named: list[_Named], renamed: Callable[[PurePosixPath], PurePosixPath]
) -> list[PurePosixPath]:
    """Return each output's path: the short one, or the long one if short ones would clash.

    All the files change together, so that an index stays with its children.
    """
    places = [renamed(each.short) for each in named]
    files = [at for at, each in enumerate(named) if not is_url(each.source)]
    # The folders that hold all the files do not tell any of them apart.
    above = [named[at].long.parts[: -len(named[at].short.parts)] for at in files]
    common = takewhile(lambda names: len(set(names)) == 1, zip(*above, strict=False))
    shared = len(list(common))
    counts = Counter(str(place).casefold() for place in places)
    if any(counts[str(places[at]).casefold()] > 1 for at in files):
        for at in files:
            places[at] = renamed(PurePosixPath(*named[at].long.parts[shared:]))
    return places


def _refuse_shared_stems(tasks: dict[str, Task]) -> None:
    """Fail if shards could clash, as pages.xml with the key "de" and pages-de.xml would."""
    for key, task in tasks.items():
        first_shard = "-00001".join(name_parts(key))
        rivals = [name for name in outputs_that_could_own(first_shard)[1:] if name in tasks]
        if rivals:
            other = tasks[rivals[-1]]
            raise UsageError(
                f"with --split-by, {other.output} and {task.output} could share files; "
                "rename one input, or convert it with another --out-dir"
            )


def _naming(out_dir: Location, options: Any, run_settings: RunSettings) -> tuple[str, str]:
    """Return the suffixes of the format and of the compression. Wrong options fail here, once."""
    job = parse_job(str(out_dir / "output"), options, run_settings)
    if not isinstance(job, Conversion):
        return "", job.compression.suffix
    if job.writing.splitting.index:
        raise UsageError("--index names one file, and --out-dir writes many; leave out --index")
    files = FileSet.of(job.writing.format, job.writing)
    return next(iter(files.format.suffixes), ""), job.writing.compression.suffix


def _expanded(argument: Input, out_dir: Location) -> Iterator[_Named]:
    """Yield each file or URL that an input stands for."""
    if argument == "-" or not isinstance(argument, str | os.PathLike):
        raise UsageError("--out-dir needs inputs with names; name them, or pass -o FILE for a pipe")
    source = os.fspath(argument)
    if is_url(argument):
        address = re.sub(r"://[^/?#]*@", "://", source, count=1).partition("#")[0]
        # A step cannot hold a slash or start with a dot, so no URL leads out of the folder.
        steps = [re.sub(r"[^\w.=-]|^\.", "_", unquote(s)) for s in address.split("/") if s]
        # A bare site is named after its host, and goes into that host's folder like any other URL.
        place = PurePosixPath(*steps[1:2], *(steps[2:] or steps[-1:]))
        yield _Named(source, place, place)
    elif (location := locate(source)).is_folder():
        for name in location.walk(without=out_dir):
            yield _Named(str(location / name), PurePosixPath(name), _whole_path(source) / name)
    else:
        yield _Named(source, PurePosixPath(location.name), _whole_path(source))


def _whole_path(name: str) -> PurePosixPath:
    """Return all the steps to a file, from its drive or its store on, as a relative path."""
    whole = name if "://" in name else Path(os.path.abspath(name)).as_posix()
    steps = whole.replace(":/", "/", 1).split("/")
    return PurePosixPath(*("__" if step == ".." else step for step in steps))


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
                f"the output of {urls.without_credentials(task.source)} would overwrite the input "
                f"{other.source}; choose another --out-dir"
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
