"""Decompresses one member or frame of each kind, and leaves what follows it in the source."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from convert import limits
from convert.errors import CutOffError, InputError, LimitError
from convert.storage.chunks import CHUNK_SIZE, Chunks

if TYPE_CHECKING:
    from bz2 import BZ2Decompressor
    from lzma import LZMADecompressor

# zstandard cannot cap its output, and four bytes can hold a block of 128 KiB.
_ZSTD_SLICE = 256


def _more_input(source: Chunks[bytes], name: str) -> bytes:
    if data := source.take():
        return data
    raise CutOffError(f"the {name} stream ends early")


def _damaged(name: str, error: Exception) -> InputError:
    if "memory" in str(error).lower():
        window = limits.COMPRESSION_WINDOW // limits.MIB
        return LimitError(f"the {name} stream needs a window over the limit of {window} MiB")
    return InputError(f"the {name} stream is damaged ({error})")


def deflate_member(source: Chunks[bytes]) -> Iterator[bytes]:
    """Decompress HTTP's "deflate", which some servers send without its zlib header."""
    start = source.peek(2)[:2]
    has_header = start[:1] != b"" and start[0] & 0x0F == 8 and int.from_bytes(start) % 31 == 0
    return _inflated(source, "deflate", 15 if has_header else -15)


def gzip_member(source: Chunks[bytes]) -> Iterator[bytes]:
    return _inflated(source, "gzip", 31)


def _inflated(source: Chunks[bytes], name: str, wbits: int) -> Iterator[bytes]:
    from zlib_ng import zlib_ng

    inflater = zlib_ng.decompressobj(wbits=wbits)
    output = b""
    damage: type[Exception] = zlib_ng.error  # type: ignore[assignment]
    try:
        while not inflater.eof:
            pending = inflater.unconsumed_tail or len(output) == CHUNK_SIZE
            data = inflater.unconsumed_tail if pending else _more_input(source, name)
            yield (output := inflater.decompress(data, CHUNK_SIZE))
    except damage as error:
        raise _damaged(name, error) from None
    source.put_back(inflater.unused_data)


def brotli_member(source: Chunks[bytes]) -> Iterator[bytes]:
    import brotli

    decompressor, output = brotli.Decompressor(), b""
    try:
        while not decompressor.is_finished():
            needs_input = decompressor.can_accept_more_data() and not output
            data = _more_input(source, "brotli") if needs_input else b""
            yield (output := decompressor.process(data, output_buffer_limit=CHUNK_SIZE))
    except brotli.error as error:
        raise _damaged("brotli", error) from None


def codings() -> list[str]:
    """Return the Content-Encodings that we accept. Before 1.2, brotli's output was unbounded."""
    try:
        from brotli import Decompressor
    except ImportError:
        return ["gzip", "deflate"]
    is_bounded = hasattr(Decompressor, "can_accept_more_data")
    return ["gzip", "deflate", "br"] if is_bounded else ["gzip", "deflate"]


def zstd_member(source: Chunks[bytes]) -> Iterator[bytes]:
    import zstandard

    frame = zstandard.ZstdDecompressor(max_window_size=limits.COMPRESSION_WINDOW).decompressobj()
    output = bytearray()
    try:
        while not frame.eof:
            data = _more_input(source, "zstd")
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


def bzip2_member(source: Chunks[bytes]) -> Iterator[bytes]:
    import bz2

    return _with_standard_library(source, "bzip2", bz2.BZ2Decompressor(), OSError)


def xz_member(source: Chunks[bytes]) -> Iterator[bytes]:
    import lzma

    decompressor = lzma.LZMADecompressor(memlimit=limits.COMPRESSION_WINDOW)
    return _with_standard_library(source, "xz", decompressor, lzma.LZMAError)


def _with_standard_library(
    source: Chunks[bytes],
    name: str,
    decompressor: "BZ2Decompressor | LZMADecompressor",
    damage: type[Exception],
) -> Iterator[bytes]:
    while not decompressor.eof:
        data = _more_input(source, name) if decompressor.needs_input else b""
        try:
            output = decompressor.decompress(data, CHUNK_SIZE)
        except damage as error:
            raise _damaged(name, error) from None
        yield output
    source.put_back(decompressor.unused_data)
