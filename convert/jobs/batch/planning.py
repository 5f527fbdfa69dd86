"""Works out every input's output before any work is done."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote

from convert import formats
from convert.errors import InputError, UsageError
from convert.jobs.batch.jobs import Job
from convert.jobs.recompress import check_recompress
from convert.jobs.run import staged
from convert.options import Input, ReadOptions, RunOptions, pick
from convert.reading.following import is_url, read
from convert.storage.compression import Compression, split_suffix
from convert.storage.sources import identity
from convert.values import urls
from convert.writing.output import check_options


def plan(inputs: list[Input], out_dir: Path, options: RunOptions) -> list[Job]:
    suffix = _checked_suffix(out_dir, options)
    compression = Compression(options.get("compress"), options.get("level")).suffix
    jobs: dict[str, Job] = {}
    for source, place in (pair for given in inputs for pair in _expanded(given, out_dir)):
        stem = split_suffix(place.name)[0]
        if suffix and formats.by_suffix(stem):
            stem = stem[: -len(formats.suffix_of(stem))]
        output = out_dir / place.with_name(stem + suffix + compression)
        # Names that differ in case alone are one file on Windows and macOS.
        if (key := str(output).casefold()) in jobs:
            names = (urls.without_credentials(name) for name in (jobs[key].source, source))
            raise UsageError("{} and {} would both become {}".format(*names, output))
        jobs[key] = Job(source, str(output), _options_at(place, options), os.getcwd())
    if not jobs:
        raise InputError("there are no files to convert", code="no-entries")
    _relate(list(jobs.values()))
    return list(jobs.values())


def _checked_suffix(out_dir: Path, options: RunOptions) -> str:
    """Refuse wrong options once, rather than for each input."""
    if options.get("index"):
        raise UsageError("--index names one file, so it cannot go with --out-dir")
    if options.get("recompress"):
        check_recompress(options)
        return ""
    staged(read(**pick(options, ReadOptions)), options)
    return next(iter(check_options(out_dir / "example", options).suffixes), "")


def _expanded(given: Input, out_dir: Path) -> Iterator[tuple[str, PurePosixPath]]:
    """Each file that an input stands for, and its place below the output folder."""
    if given == "-" or not isinstance(given, str | os.PathLike):
        raise UsageError("--out-dir needs inputs with names, not a pipe")
    source = os.fspath(given)
    if is_url(given):
        last = unquote(
            urls.without_credentials(source).partition("#")[0].rstrip("/").split("/")[-1]
        )
        yield source, PurePosixPath(re.sub(r"[^\w.=-]|^\.", "_", last))
    elif not os.path.isdir(source):
        yield source, PurePosixPath(os.path.basename(source))
    else:
        for folder, folders, files in os.walk(source, onerror=_refuse_folder):
            folders[:] = sorted(
                name
                for name in folders
                if not name.startswith(".") and identity(Path(folder, name)) != identity(out_dir)
            )
            # A linked folder is not walked; as a job it fails, and so is not lost unseen.
            links = [name for name in folders if Path(folder, name).is_symlink()]
            for name in sorted(name for name in files + links if not name.startswith(".")):
                path = Path(folder, name)
                yield str(path), PurePosixPath(path.relative_to(source).as_posix())


def _refuse_folder(error: OSError) -> None:
    raise InputError(error.strerror or str(error), source=error.filename)


def _options_at(place: PurePosixPath, options: RunOptions) -> RunOptions:
    """The shards of a file in a subfolder are served from that subfolder."""
    root = urls.folder(options.get("files_url") or options.get("base_url"), "--base-url")
    if not root or len(place.parts) == 1:
        return options
    return {**options, "files_url": root + quote(f"{place.parent}/", errors="surrogateescape")}


def _relate(jobs: list[Job]) -> None:
    """Tell each job what it must know of the others."""
    readers = {identity(job.source): job for job in jobs if not is_url(job.source)}
    numbered: dict[str, set[str]] = {}
    new_names = {
        job.source if is_url(job.source) else os.path.realpath(job.source): os.path.basename(
            job.output
        )
        for job in jobs
    }
    for job in jobs:
        other = readers.get(identity(job.output) or (-1, -1), job)
        if other is not job:
            raise UsageError(f"the output of {job.source} would overwrite the input {other.source}")
        numbered.setdefault(_unnumbered(job.output), set()).add(os.path.basename(job.output))
    for job in jobs:
        job.neighbours = numbered.get(job.output, set())
        with suppress(InputError):  # The job itself will report it.
            job.new_names = new_names if job.may_be_index() else None


def _unnumbered(path: str) -> str:
    """The output that `path` would be a shard of."""
    return re.sub(r"-[0-9]{5}(?=[^/-]*$)", "", path)
