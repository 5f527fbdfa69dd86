"""Compresses outputs and decompresses inputs.

`Compression` writes reproducible gzip or zstd, in a thread beside the conversion. `decompressed`
recognises gzip, zstd, bzip2 and xz by their first bytes, and always notices a cut stream.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Protocol, Self

from msgspec import Struct

from convert import limits
from convert.errors import CutOffError, InputError, LimitError, UsageError
from convert.options import one_of
from convert.report import Writable
from convert.storage.chunks import CHUNK_SIZE, Chunks

if TYPE_CHECKING:
    from bz2 import BZ2Decompressor
    from concurrent.futures import Future
    from lzma import LZMADecompressor

SUFFIXES = {"gzip": ".gz", "zstd": ".zst"}
READ_ONLY_SUFFIXES = (".bz2", ".xz")

_LEVELS = {"gzip": (range(10), 6), "zstd": (range(1, 20), 3)}
# Blocks have a fixed size, so that the output does not depend on how the input was cut.
_BLOCK = limits.MIB


class _Compressor(Protocol):
    def compress(self, data: bytes, /) -> bytes: ...
    def flush(self) -> bytes: ...


def split_suffix(name: str) -> tuple[str, str]:
    """Split a file name into the part before its compression suffix, and that suffix."""
    for suffix in (*SUFFIXES.values(), *READ_ONLY_SUFFIXES):
        if name.lower().endswith(suffix):
            return name[: -len(suffix)], name[-len(suffix) :]
    return name, ""


class Compression(Struct, frozen=True):
    name: str | None = None
    level: int = 0

    @classmethod
    def of(cls, name: str | None, level: int | None, file_name: str = "") -> Self:
        """Return the compression that --compress and --level, or the output's name, ask for."""
        suffix = split_suffix(file_name)[1].lower()
        if name:
            one_of(name, SUFFIXES, "--compress")
        elif suffix in READ_ONLY_SUFFIXES:
            raise UsageError(f"{suffix} can be read but not written; use .gz or .zst")
        name = name or next((key for key in SUFFIXES if SUFFIXES[key] == suffix), None)
        if name is None:
            if level is not None:
                raise UsageError("--level needs --compress, or an output ending in .gz or .zst")
            return cls()
        levels, default = _LEVELS[name]
        if level is not None and level not in levels:
            raise UsageError(f"--level for {name} runs from {levels[0]} to {levels[-1]}")
        return cls(name, default if level is None else level)

    @property
    def suffix(self) -> str:
        return SUFFIXES.get(self.name or "", "")

    def wrap(self, file: Writable) -> "Sink":
        return _CompressingSink(file, self._compressor()) if self.name else Sink(file)

    def _compressor(self) -> _Compressor:
        if self.name == "gzip":
            from zlib_ng import zlib_ng

            return zlib_ng.compressobj(self.level, wbits=31)
        import zstandard

        return zstandard.ZstdCompressor(self.level, write_checksum=True).compressobj()


class Sink:
    """A writer of uncompressed bytes. Only `finish` ends the stream, so a failed run's is cut."""

    def __init__(self, file: Writable) -> None:
        self.size = 0
        self._file = file

    def write(self, data: bytes) -> int:
        self._forward(data)
        self.size += len(data)
        return len(data)

    def flush(self) -> None:
        """Do nothing. Libraries that write to a file expect this method."""

    def finish(self) -> None:
        pass

    def _forward(self, data: bytes) -> None:
        self._file.write(data)


class _CompressingSink(Sink):
    def __init__(self, file: Writable, compressor: _Compressor) -> None:
        from concurrent.futures import ThreadPoolExecutor

        super().__init__(file)
        self._compressor = compressor
        self._waiting = bytearray()
        self._thread = ThreadPoolExecutor(1)
        self._block: Future[bytes] | None = None
        # gzip's header goes out now, since some readers take no bytes at all for a whole stream.
        file.write(compressor.compress(b""))

    def finish(self) -> None:
        self._collect()
        self._thread.shutdown()
        self._file.write(self._compressor.compress(bytes(self._waiting)) + self._compressor.flush())

    def _forward(self, data: bytes) -> None:
        self._waiting += data
        while len(self._waiting) >= _BLOCK:
            block = bytes(self._waiting[:_BLOCK])
            del self._waiting[:_BLOCK]
            self._collect()
            self._block = self._thread.submit(self._compressor.compress, block)

    def _collect(self) -> None:
        if self._block:
            self._file.write(self._block.result())


Notify = Callable[[str, str], None]
# A function that decompresses one member or frame, and leaves what follows it in the source.
Member = Callable[[Chunks[bytes]], Iterator[bytes]]

GZIP_MAGIC, ZSTD_MAGIC = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_MAGIC_LENGTH = 6
# zstandard cannot cap its output, and four bytes can hold a block of 128 KiB.
_ZSTD_SLICE = 256
_DATA_IN_JUNK = (
    rb"(?im)\x1f\x8b\x08|\x28\xb5\x2f\xfd|<(?:loc|item|entry)>|^https?://|^\{\"(?:loc|url)\""
)


def _more_input(source: Chunks[bytes], name: str) -> bytes:
    if data := source.take():
        return data
    raise CutOffError(f"the {name} stream ends early")


def _damaged(name: str, error: Exception) -> InputError:
    if "memory" in str(error).lower():
        window = limits.COMPRESSION_WINDOW // limits.MIB
        return LimitError(f"the {name} stream needs a window over the limit of {window} MiB")
    return InputError(f"the {name} stream is damaged ({error})")


def _deflate(source: Chunks[bytes]) -> Iterator[bytes]:
    """Decompress HTTP's "deflate", which some servers send without its zlib header."""
    start = source.peek(2)[:2]
    has_header = start[:1] != b"" and start[0] & 0x0F == 8 and int.from_bytes(start) % 31 == 0
    return _inflated(source, "deflate", 15 if has_header else -15)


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


def _brotli(source: Chunks[bytes]) -> Iterator[bytes]:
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


def _zstd(source: Chunks[bytes]) -> Iterator[bytes]:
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


def _bzip2(source: Chunks[bytes]) -> Iterator[bytes]:
    import bz2

    return _with_standard_library(source, "bzip2", bz2.BZ2Decompressor(), OSError)


def _xz(source: Chunks[bytes]) -> Iterator[bytes]:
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


_MAGIC: dict[bytes, Member] = {
    GZIP_MAGIC: lambda source: _inflated(source, "gzip", 31),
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
