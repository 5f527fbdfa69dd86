"""Where input bytes come from: a store, an open file or standard input."""

import io
import os
import sys
from collections.abc import Callable, Generator, Hashable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, Self

from convert.errors import InputError, Problem
from convert.options import Input
from convert.storage.chunks import Chunks, read_pieces
from convert.storage.compression import Expansion, decompressed, is_compressed
from convert.storage.local import LocalFile, inode
from convert.storage.location import Location
from convert.storage.spill import spooled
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


class Content:
    """`advance` is given the size of each piece that comes from the source."""

    def __init__(
        self,
        source: Source,
        temp_dir: Path | None = None,
        advance: Callable[[int], None] = lambda size: None,
    ) -> None:
        self.source = source
        self.size = 0  # So far.
        # They concern the whole input, so they are for its end, whenever they were noticed.
        self.problems: list[Problem] = []
        self.bytes = Chunks(self._inner(advance), b"")
        self.temp_dir = temp_dir
        self._is_compressed = False
        self._expansion = Expansion()
        self._stack = ExitStack()
        self._stack.callback(source.close)

    def file(self) -> IO[bytes]:
        """All of it, as a seekable file that is closed with the content."""
        self.bytes.peek(1)
        if not self._is_compressed and (file := self.source.open_seekable()):
            self.size = self.source.size
            return self._stack.enter_context(file)
        return self._stack.enter_context(spooled(self.bytes, self.temp_dir))

    def excuse_expansion(self) -> None:
        """What it has expanded to so far was of use."""
        self._expansion.excuse()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._stack.close()
        if isinstance(error, InputError) and error.source is None:
            error.source = self.source.name

    def _inner(self, advance: Callable[[int], None]) -> Iterator[bytes]:
        outer = Chunks(self._outer(advance), b"")
        self._is_compressed = is_compressed(outer)
        # A server may add a layer of its own to a compressed file.
        layers, coding = 2 if self.source.url else 1, self.source.coding
        for piece in decompressed(outer, self._note, self._expansion, layers, coding):
            self.size += len(piece)
            yield piece

    def _outer(self, advance: Callable[[int], None]) -> Iterator[bytes]:
        pieces = self.source.pieces()
        self._stack.callback(pieces.close)
        for piece in pieces:
            advance(len(piece))
            yield piece

    def _note(self, code: str, message: str) -> None:
        self.problems.append(Problem(code, message, self.source.name))
