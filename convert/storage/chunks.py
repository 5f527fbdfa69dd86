"""Streams of bytes or text that arrive in pieces of any size. Readers consume them as `Chunks`."""

from collections.abc import Generator, Iterable, Iterator
from typing import IO, Any, AnyStr, Generic, Self

from convert.errors import InputError

CHUNK_SIZE = 128 * 1024


def read_pieces(file: IO[Any]) -> Generator[bytes]:
    # read1 returns what has arrived, so that a slow pipe is converted as it comes.
    read = getattr(file, "read1", file.read)
    while piece := read(CHUNK_SIZE):
        yield piece.encode("utf-8", "surrogatepass") if isinstance(piece, str) else piece


class Chunks(Generic[AnyStr]):
    """A stream with look-ahead. A failure is raised only after all that came before it is taken."""

    def __init__(self, pieces: Iterable[AnyStr], empty: AnyStr) -> None:
        self._pieces: Iterator[AnyStr] = iter(pieces)
        self._empty: AnyStr = empty
        self._buffer: AnyStr = empty
        self.failure: InputError | None = None

    def peek(self, at_least: int) -> AnyStr:
        """Return all that has arrived, after waiting for `at_least` this much or for the end."""
        pieces = [self._buffer] if self._buffer else []
        size = len(self._buffer)
        try:
            while size < at_least and (piece := next(self._pieces, None)) is not None:
                pieces.append(piece)
                size += len(piece)
        except InputError as error:
            self.failure = error
        self._buffer = self._empty.join(pieces)
        return self._buffer

    def take(self, at_least: int = 1) -> AnyStr:
        """Return what `peek` would, and consume it. The result is empty at the end."""
        taken = self.peek(at_least)
        self._buffer = self._empty
        if not taken and self.failure:
            raise self.failure
        return taken

    def put_back(self, piece: AnyStr) -> None:
        self._buffer = piece + self._buffer

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> AnyStr:
        if piece := self.take():
            return piece
        raise StopIteration


def are_equal(one: Iterable[bytes], other: Iterable[bytes]) -> bool:
    """Return whether two streams hold the same bytes, however they are cut into pieces."""
    rest = Chunks(other, b"")
    for piece in one:
        if not (theirs := rest.take(len(piece))).startswith(piece):
            return False
        rest.put_back(theirs[len(piece) :])
    return not rest.take()
