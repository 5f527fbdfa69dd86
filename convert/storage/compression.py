"""Compresses outputs as reproducible gzip or zstd, in a thread beside the conversion."""

from functools import partial
from typing import TYPE_CHECKING, Protocol, Self

from msgspec import Struct

from convert import limits
from convert.errors import UsageError
from convert.options import one_of
from convert.report import Writable

if TYPE_CHECKING:
    from convert.threads import SharedCall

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
        super().__init__(file)
        self._compressor = compressor
        self._waiting = bytearray()
        self._block: SharedCall[bytes] | None = None
        # gzip's header goes out now, since some readers take no bytes at all for a whole stream.
        file.write(compressor.compress(b""))

    def finish(self) -> None:
        self._collect()
        self._file.write(self._compressor.compress(bytes(self._waiting)) + self._compressor.flush())

    def _forward(self, data: bytes) -> None:
        self._waiting += data
        while len(self._waiting) >= _BLOCK:
            from convert.threads import SharedCall, start_thread

            block = bytes(self._waiting[:_BLOCK])
            del self._waiting[:_BLOCK]
            self._collect()
            self._block = SharedCall(partial(self._compressor.compress, block))
            start_thread(self._block.make)

    def _collect(self) -> None:
        if self._block:
            self._file.write(self._block.result())
