"""The bytes inside a source, however it is compressed. Every input is opened through this."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Self

from convert.errors import InputError, Problem
from convert.storage.chunks import Chunks
from convert.storage.decompression import Expansion, decompressed, is_compressed
from convert.storage.sources import Source
from convert.storage.spill import spooled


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
