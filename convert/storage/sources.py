"""Finds files by name, and reads the bytes of inputs.

`locate` turns a name into a `Location`, whose class the scheme chooses from `STORES`. A `Source`
gives the raw bytes of a stored file, an open file or a download, and `Content` decompresses them.
"""

import io
import os
import re
import sys
from collections.abc import Callable, Generator, Hashable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, Self

from convert.errors import InputError, Problem, UsageError
from convert.options import FilePath, Input, Output
from convert.storage.chunks import Chunks, read_pieces
from convert.storage.decompression import Expansion, decompressed, is_compressed
from convert.storage.local import LocalFile, inode
from convert.storage.location import Location
from convert.values.text import without_surrogates


def _in_a_bucket(text: str) -> Location:
    from convert.storage.buckets import StoredObject

    return StoredObject.named(text)


STORES: dict[str, Callable[[str], Location]] = {
    "": LocalFile,
    **dict.fromkeys(("s3", "gs", "az"), _in_a_bucket),
}
# A scheme has at least two letters, since a single letter is a Windows drive.
_SCHEME = r"([a-zA-Z][a-zA-Z0-9+.-]+)://"


def locate(name: FilePath) -> Location:
    text = os.fspath(name)
    found = re.match(_SCHEME, text)
    scheme = found[1].lower() if found else ""
    if scheme not in STORES:
        known = ", ".join(f"{each}://" for each in STORES if each)
        raise UsageError(f"there is no store for {scheme}://; name a local file, or one at {known}")
    return STORES[scheme](text)


def locate_output(output: Output | None) -> Location | None:
    """Return an output's location, or None for a pipe, a device or an open file."""
    if output == "-" or not isinstance(output, str | os.PathLike):
        return None
    location = locate(output)
    return None if isinstance(location, LocalFile) and location.is_device() else location


class Source:
    """Bytes with a name. Nothing is opened before `pieces` is read."""

    name: str
    location: Location | None = None
    url: str | None = None  # Where it was fetched from, after redirects.
    encoding: str | None = None  # It is set only when it is certain.
    charset: str | None = None  # The encoding that a server claims.
    coding: str | None = None  # A Content-Encoding that no first bytes give away.
    robots: tuple[str, str] | None = None  # The URL and text of a robots.txt met on the way.
    size = 0  # Zero when unknown.

    def pieces(self) -> Generator[bytes]:
        raise NotImplementedError

    def open_seekable(self) -> IO[bytes] | None:
        return None

    def identity(self) -> Hashable | None:
        return self.location.identity() if self.location else None

    def start(self) -> None:
        """Begin fetching in the background, because `pieces` will be called soon."""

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
        """Identify the file by its descriptor, since standard input may be a file too."""
        try:
            return inode(self._file.fileno()) or super().identity()
        except (OSError, ValueError, AttributeError):
            return None

    def pieces(self) -> Generator[bytes]:
        try:
            yield from read_pieces(self._file)
        except (OSError, EOFError, UnicodeError) as error:
            raise InputError(str(error)) from None


def source_of(argument: Input) -> Source:
    """Return the source for any input but a web address."""
    if isinstance(argument, bytes):
        return OpenSource(io.BytesIO(argument))
    if argument == "-":
        return OpenSource(sys.stdin.buffer)
    if isinstance(argument, str | os.PathLike):
        return StoredSource(locate(argument))
    return OpenSource(argument)


class Content:
    """The decompressed bytes of a source. `advance` is called with the size of each raw piece."""

    def __init__(
        self,
        source: Source,
        temp_dir: Path | None = None,
        advance: Callable[[int], None] = lambda size: None,
    ) -> None:
        self.source = source
        self.size = 0  # The number of decompressed bytes so far.
        # These problems concern the whole input, so they are reported at its end.
        self.problems: list[Problem] = []
        self.position = 0  # The number of raw bytes so far.
        self._advance = advance
        self.bytes = Chunks(self._decompressed_pieces(), b"")
        self.temp_dir = temp_dir
        self._is_compressed = False
        self._expansion = Expansion()
        self._stack = ExitStack()
        self._stack.callback(source.close)

    def file(self) -> IO[bytes]:
        """Return all the bytes as a seekable file, which is closed with the content."""
        self.bytes.peek(1)
        if not self._is_compressed and (file := self.source.open_seekable()):
            self.size = self.source.size
            return self._stack.enter_context(file)
        from convert.storage.spill import spooled

        return self._stack.enter_context(spooled(self.bytes, self.temp_dir))

    def advance_to(self, position: int) -> None:
        """Note that the source has been read this far, here or by a worker."""
        if position > self.position:
            self._advance(position - self.position)
            self.position = position

    def excuse_expansion(self) -> None:
        """Record that the bytes so far were useful, and so are no compression bomb."""
        self._expansion.excuse()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._stack.close()
        if isinstance(error, InputError) and error.source is None:
            error.source = self.source.name

    def _decompressed_pieces(self) -> Iterator[bytes]:
        raw = Chunks(self._raw_pieces(), b"")
        self._is_compressed = is_compressed(raw)
        # A server may add a layer of its own to a compressed file.
        layers = 2 if self.source.url else 1
        for piece in decompressed(raw, self._note, self._expansion, layers, self.source.coding):
            self.size += len(piece)
            yield piece

    def _raw_pieces(self) -> Iterator[bytes]:
        pieces = self.source.pieces()
        self._stack.callback(pieces.close)
        position = 0
        for piece in pieces:
            self.advance_to(position := position + len(piece))
            yield piece

    def _note(self, code: str, message: str) -> None:
        self.problems.append(Problem(code, message, self.source.name))
