"""Unwraps gzip, zstd, bzip2 and xz, told by content. A cut stream is always noticed."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from convert import limits
from convert.errors import CutOffError, InputError, LimitError
from convert.storage.chunks import CHUNK_SIZE, Chunks

if TYPE_CHECKING:
    from bz2 import BZ2Decompressor
    from lzma import LZMADecompressor

Notify = Callable[[str, str], None]
# Reads one member or frame, and leaves what follows it.
Member = Callable[[Chunks[bytes]], Iterator[bytes]]

_MAGIC_LENGTH = 6
# zstandard cannot cap its output, and four bytes can hold a block of 128 KiB.
_ZSTD_SLICE = 256
_DATA_IN_JUNK = (
    rb"(?im)\x1f\x8b\x08|\x28\xb5\x2f\xfd|<(?:loc|item|entry)>|^https?://|^\{\"(?:loc|url)\""
)


def _more(source: Chunks[bytes], name: str) -> bytes:
    if data := source.take():
        return data
    raise CutOffError(f"the {name} stream ends early")


def _damaged(name: str, error: Exception) -> InputError:
    if "memory" in str(error).lower():
        window = limits.COMPRESSION_WINDOW // limits.MIB
        return LimitError(f"the {name} stream needs a window over the limit of {window} MiB")
    return InputError(f"the {name} stream is damaged ({error})")


def _gzip(source: Chunks[bytes]) -> Iterator[bytes]:
    from zlib_ng import zlib_ng

    inflater = zlib_ng.decompressobj(wbits=31)
    output = b""
    damage: type[Exception] = zlib_ng.error  # type: ignore[assignment]
    try:
        while not inflater.eof:
            pending = inflater.unconsumed_tail or len(output) == CHUNK_SIZE
            data = inflater.unconsumed_tail if pending else _more(source, "gzip")
            yield (output := inflater.decompress(data, CHUNK_SIZE))
    except damage as error:
        raise _damaged("gzip", error) from None
    source.put_back(inflater.unused_data)


def _zstd(source: Chunks[bytes]) -> Iterator[bytes]:
    import zstandard

    frame = zstandard.ZstdDecompressor(max_window_size=limits.COMPRESSION_WINDOW).decompressobj()
    output = bytearray()
    try:
        while not frame.eof:
            data = _more(source, "zstd")
            for start in range(0, len(data), _ZSTD_SLICE):
                output += frame.decompress(data[start : start + _ZSTD_SLICE])
                while len(output) >= CHUNK_SIZE:
                    yield bytes(output[:CHUNK_SIZE])
                    del output[:CHUNK_SIZE]
                if frame.eof:
                    source.put_back(frame.unused_data + data[start + _ZSTD_SLICE :])
                    break
            yield bytes(output)
            output.clear()
    except zstandard.ZstdError as error:
        raise _damaged("zstd", error) from None


def _bzip2(source: Chunks[bytes]) -> Iterator[bytes]:
    import bz2

    return _standard(source, "bzip2", bz2.BZ2Decompressor(), OSError)


def _xz(source: Chunks[bytes]) -> Iterator[bytes]:
    import lzma

    decompressor = lzma.LZMADecompressor(memlimit=limits.COMPRESSION_WINDOW)
    return _standard(source, "xz", decompressor, lzma.LZMAError)


def _standard(
    source: Chunks[bytes],
    name: str,
    decompressor: "BZ2Decompressor | LZMADecompressor",
    damage: type[Exception],
) -> Iterator[bytes]:
    while not decompressor.eof:
        data = _more(source, name) if decompressor.needs_input else b""
        try:
            output = decompressor.decompress(data, CHUNK_SIZE)
        except damage as error:
            raise _damaged(name, error) from None
        yield output
    source.put_back(decompressor.unused_data)


_MAGIC: dict[bytes, Member] = {
    b"\x1f\x8b": _gzip,
    b"\x28\xb5\x2f\xfd": _zstd,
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


def decompressed(pieces: Iterable[bytes], notify: Notify, *, layers: int = 1) -> Iterator[bytes]:
    """The bytes inside every layer of compression. More than `layers` of them is a repair."""
    taken = given = found = 0

    def counted() -> Iterator[bytes]:
        nonlocal taken
        for piece in pieces:
            taken += len(piece)
            yield piece

    def bounded(layer: Iterator[bytes]) -> Iterator[bytes]:
        nonlocal given
        for piece in layer:
            given += len(piece)
            if given > max(limits.EXPANSION_GRACE, taken * limits.EXPANSION_RATIO):
                raise LimitError(
                    f"the input expands more than the limit of {limits.EXPANSION_RATIO} times; "
                    "if you trust it, decompress it first"
                )
            yield piece

    source = Chunks(counted(), b"")
    while is_compressed(source):
        found += 1
        if found > limits.COMPRESSION_LAYERS:
            raise LimitError(
                f"compressed more often than the limit of {limits.COMPRESSION_LAYERS} layers"
            )
        source = Chunks(bounded(_members(source, notify)), b"")
    if found > layers:
        notify("extra-compression", f"the input is compressed {found} times over")
    yield from source
