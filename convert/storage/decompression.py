"""Decompresses inputs, and always notices a cut stream.

It recognises gzip, zstd, bzip2 and xz by their first bytes. `decompressors` has the code for each.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from convert import limits
from convert.errors import CutOffError, InputError, LimitError
from convert.lazy import LazyImport
from convert.storage.chunks import CHUNK_SIZE, Chunks

Notify = Callable[[str, str], None]
# A function that decompresses one member or frame, and leaves what follows it in the source.
Member = Callable[[Chunks[bytes]], Iterator[bytes]]

GZIP_MAGIC, ZSTD_MAGIC = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_MAGIC_LENGTH = 6
_DATA_IN_JUNK = (
    rb"(?im)\x1f\x8b\x08|\x28\xb5\x2f\xfd|<(?:loc|item|entry)>|^https?://|^\{\"(?:loc|url)\""
)


_gzip, _zstd, _bzip2, _xz, _deflate, _brotli = (
    LazyImport("convert.storage.decompressors", f"{name}_member")
    for name in ("gzip", "zstd", "bzip2", "xz", "deflate", "brotli")
)
_MAGIC: dict[bytes, Member] = {
    GZIP_MAGIC: _gzip,
    ZSTD_MAGIC: _zstd,
    **{bytes([0x50 + n]) + b"\x2a\x4d\x18": _zstd for n in range(16)},  # Skippable frames.
    **{b"BZh%d" % n: _bzip2 for n in range(1, 10)},
    b"\xfd7zXZ\x00": _xz,
}


def _next_member(source: Chunks[bytes]) -> Member | None:
    head = source.peek(_MAGIC_LENGTH)
    return next((member for magic, member in _MAGIC.items() if head.startswith(magic)), None)


def is_compressed(source: Chunks[bytes]) -> bool:
    return _next_member(source) is not None


def _members(source: Chunks[bytes], notify: Notify) -> Iterator[bytes]:
    while member := _next_member(source):
        yield from member(source)
        while source.peek(1).startswith(b"\0"):  # Padding.
            source.put_back(source.take().lstrip(b"\0"))
    junk = source.take(CHUNK_SIZE)
    if not junk:
        return
    if any(magic.startswith(junk) for magic in _MAGIC):
        raise CutOffError("the compressed stream ends at the start of a member")
    if len(junk) >= CHUNK_SIZE or re.search(_DATA_IN_JUNK, junk):
        raise InputError("more data follows the compressed stream; convert the parts separately")
    if source.failure:
        raise source.failure
    notify("trailing-junk", f"ignored {len(junk):,} bytes after the compressed stream")


class Expansion:
    """A guard against compression bombs, which still admits inputs that are merely repetitive."""

    def __init__(self) -> None:
        self._consumed = self._produced = self._excused = 0

    def excuse(self) -> None:
        """Exempt the output so far from the lower of the two limits."""
        self._excused = self._produced

    def counted(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            self._consumed += len(piece)
            yield piece

    def bounded(self, layer: Iterator[bytes]) -> Iterator[bytes]:
        for piece in layer:
            self._produced += len(piece)
            self._check(self._produced - self._excused, limits.EXPANSION_RATIO)
            self._check(self._produced, limits.HIGHEST_EXPANSION)
            yield piece

    def _check(self, size: int, ratio: int) -> None:
        if size > max(limits.EXPANSION_GRACE, self._consumed * ratio):
            raise LimitError(
                f"the input expands more than the limit of {ratio:,} times; "
                "if you trust it, decompress it first"
            )


def decompressed(
    pieces: Iterable[bytes], notify: Notify, expansion: Expansion, layers: int, coding: str | None
) -> Iterator[bytes]:
    """Yield the bytes inside all compression. More than `layers` layers counts as a repair."""
    source = Chunks(expansion.counted(pieces), b"")
    found = 0
    if member := {"deflate": _deflate, "br": _brotli}.get(coding or ""):
        source = Chunks(expansion.bounded(member(source)), b"")
    while is_compressed(source):
        found += 1
        if found > limits.COMPRESSION_LAYERS:
            raise LimitError(
                f"compressed more often than the limit of {limits.COMPRESSION_LAYERS} layers"
            )
        source = Chunks(expansion.bounded(_members(source, notify)), b"")
    if found > layers:
        notify("extra-compression", f"the input is compressed {found} times over")
    yield from source
