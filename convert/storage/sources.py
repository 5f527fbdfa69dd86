"""Where input bytes come from: a path, an open file or standard input."""

import io
import os
import sys
from collections.abc import Generator
from pathlib import Path
from typing import IO, Any

from convert.errors import InputError
from convert.options import Input
from convert.storage.chunks import CHUNK_SIZE
from convert.values.text import without_surrogates


class Source:
    """Bytes with a name. Nothing is opened before `pieces` is read."""

    name: str
    path: Path | None = None
    url: str | None = None  # Where it was fetched from, after redirects.
    encoding: str | None = None
    size = 0  # Zero when unknown.

    def pieces(self) -> Generator[bytes]:
        raise NotImplementedError

    def identity(self) -> tuple[int, int] | None:
        return identity(self.path) if self.path else None

    def start(self) -> None:
        """Get going, because `pieces` will be wanted soon."""

    def close(self) -> None:
        """Undo `start`."""


class FileSource(Source):
    path: Path

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.name = without_surrogates(os.fspath(path))
        self.size = self.path.stat().st_size if os.path.isfile(path) else 0

    def pieces(self) -> Generator[bytes]:
        try:
            with open(self.path, "rb", buffering=0) as file:
                yield from _read(file)
        except IsADirectoryError:
            raise InputError("is a folder; name its files, or pass --out-dir") from None
        except OSError as error:
            hint = "; a site needs its https://" if self.name.startswith("www.") else ""
            raise InputError(f"{error.strerror}{hint}") from None


class OpenSource(Source):
    """A file that the caller opened, and will close."""

    def __init__(self, file: IO[Any]) -> None:
        self._file = file
        name = getattr(file, "name", None)
        self.name = without_surrogates(name) if isinstance(name, str) else "<stream>"
        if os.path.isfile(self.name):
            self.path = Path(self.name)
        if isinstance(file, io.TextIOBase):
            self.encoding = "utf-8"

    def identity(self) -> tuple[int, int] | None:
        """Standard input may be a file too."""
        try:
            return identity(self._file.fileno())
        except (OSError, ValueError, AttributeError):
            return None

    def pieces(self) -> Generator[bytes]:
        try:
            yield from _read(self._file)
        except (OSError, EOFError, UnicodeError) as error:
            raise InputError(str(error)) from None


def _read(file: IO[Any]) -> Generator[bytes]:
    # read1 returns what has arrived, so that a slow pipe is converted as it comes.
    read = getattr(file, "read1", file.read)
    while piece := read(CHUNK_SIZE):
        yield piece.encode("utf-8", "surrogatepass") if isinstance(piece, str) else piece


def local_source(given: Input) -> Source:
    if given == "-":
        return OpenSource(sys.stdin.buffer)
    return FileSource(given) if isinstance(given, str | os.PathLike) else OpenSource(given)


def check_exists(given: Input) -> None:
    """Fail as reading it would, if `given` is a path to nothing or to a folder."""
    source = local_source(given)
    if isinstance(source, FileSource) and (source.path.is_dir() or not source.path.exists()):
        try:
            next(source.pieces())
        except InputError as error:
            error.source = source.name
            raise


def identity(path: int | str | os.PathLike[str]) -> tuple[int, int] | None:
    """The same for every name of one file; None if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
