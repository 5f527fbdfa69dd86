"""Where input bytes come from: a store, an open file or standard input."""

import io
import os
import sys
from collections.abc import Generator, Hashable
from typing import IO, Any

from convert.errors import InputError
from convert.options import Input
from convert.storage.chunks import read_pieces
from convert.storage.local import LocalFile, inode
from convert.storage.location import Location
from convert.storage.stores import locate
from convert.values.text import without_surrogates


class Source:
    """Bytes with a name. Nothing is opened before `pieces` is read."""

    name: str
    location: Location | None = None
    url: str | None = None  # Where it was fetched from, after redirects.
    encoding: str | None = None  # For certain.
    charset: str | None = None  # As a server says.
    coding: str | None = None  # A Content-Encoding that no first bytes give away.
    robots: tuple[str, str] | None = None  # The address and text of a robots.txt that was passed.
    size = 0  # Zero when unknown.

    def pieces(self) -> Generator[bytes]:
        raise NotImplementedError

    def open_seekable(self) -> IO[bytes] | None:
        return None

    def identity(self) -> Hashable | None:
        return self.location.identity() if self.location else None

    def start(self) -> None:
        """Get going, because `pieces` will be wanted soon."""

    def close(self) -> None:
        """Undo `start`."""


class StoredSource(Source):
    location: Location

    def __init__(self, location: Location) -> None:
        self.location = location
        self.name = without_surrogates(str(location))
        self.size = location.size()

    def pieces(self) -> Generator[bytes]:
        return self.location.pieces()

    def open_seekable(self) -> IO[bytes] | None:
        return self.location.open_seekable()


class OpenSource(Source):
    """A file that the caller opened, and will close."""

    def __init__(self, file: IO[Any]) -> None:
        self._file = file
        name = getattr(file, "name", None)
        self.name = without_surrogates(name) if isinstance(name, str) else "<stream>"
        if os.path.isfile(self.name):
            self.location = LocalFile(self.name)
        if isinstance(file, io.TextIOBase):
            self.encoding = "utf-8"

    def identity(self) -> Hashable | None:
        """Standard input may be a file too."""
        try:
            return inode(self._file.fileno()) or super().identity()
        except (OSError, ValueError, AttributeError):
            return None

    def pieces(self) -> Generator[bytes]:
        try:
            yield from read_pieces(self._file)
        except (OSError, EOFError, UnicodeError) as error:
            raise InputError(str(error)) from None


def source_of(given: Input) -> Source:
    """For any input but a web address."""
    if isinstance(given, bytes):
        return OpenSource(io.BytesIO(given))
    if given == "-":
        return OpenSource(sys.stdin.buffer)
    return (
        StoredSource(locate(given)) if isinstance(given, str | os.PathLike) else OpenSource(given)
    )


def check_exists(source: Source) -> None:
    """Fail as reading it would, if `source` names nothing or a folder."""
    if isinstance(source, StoredSource) and (source.location.is_folder() or not source.identity()):
        try:
            next(source.pieces())
        except InputError as error:
            error.source = source.name
            raise
