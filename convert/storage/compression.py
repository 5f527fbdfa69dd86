"""gzip and zstd output: reproducible, and compressed while the next block is being converted."""

import threading
from typing import Protocol

from convert.errors import UsageError
from convert.limits import MIB
from convert.options import one_of
from convert.report import Writable

SUFFIXES = {"gzip": ".gz", "zstd": ".zst"}
READ_ONLY_SUFFIXES = (".bz2", ".xz")

_LEVELS = {"gzip": (range(10), 6), "zstd": (range(1, 20), 3)}
# Blocks have one size, so that the bytes out do not depend on how the bytes in arrived.
_BLOCK = MIB


class _Engine(Protocol):
    def compress(self, data: bytes, /) -> bytes: ...
    def flush(self) -> bytes: ...


def split_suffix(name: str) -> tuple[str, str]:
    """A file name without its compression suffix, and that suffix."""
    for suffix in (*SUFFIXES.values(), *READ_ONLY_SUFFIXES):
        if name.lower().endswith(suffix):
            return name[: -len(suffix)], name[-len(suffix) :]
    return name, ""


class Compression:
    """The compression that the options or the output's name ask for; `name` is None for none."""

    def __init__(self, name: str | None, level: int | None, file_name: str = "") -> None:
        suffix = split_suffix(file_name)[1].lower()
        if name:
            one_of(name, SUFFIXES, "--compress")
        elif suffix in READ_ONLY_SUFFIXES:
            raise UsageError(f"{suffix} can be read but not written; use .gz or .zst")
        self.name = name or next((key for key in SUFFIXES if SUFFIXES[key] == suffix), None)
        self.suffix = SUFFIXES.get(self.name or "", "")
        if self.name is None:
            if level is not None:
                raise UsageError("--level needs --compress, or an output ending in .gz or .zst")
            return
        levels, default = _LEVELS[self.name]
        self._level = default if level is None else level
        if self._level not in levels:
            raise UsageError(f"--level for {self.name} runs from {levels[0]} to {levels[-1]}")

    def wrap(self, file: Writable) -> "Compressor":
        return _Threaded(file, self._engine()) if self.name else Compressor(file)

    def _engine(self) -> _Engine:
        if self.name == "gzip":
            from zlib_ng import zlib_ng

            return zlib_ng.compressobj(self._level, wbits=31)
        import zstandard

        return zstandard.ZstdCompressor(self._level, write_checksum=True).compressobj()


class Compressor:
    """Writes bytes as they are. Only `finish` may end a stream, so a failed run leaves it cut."""

    def __init__(self, file: Writable) -> None:
        self._file = file

    def write(self, data: bytes) -> None:
        self._file.write(data)

    def finish(self) -> None:
        pass


class _Threaded(Compressor):
    def __init__(self, file: Writable, engine: _Engine) -> None:
        super().__init__(file)
        self._engine = engine
        self._waiting = bytearray()
        self._worker: threading.Thread | None = None
        self._outcome: bytes | BaseException = b""
        # gzip's header goes out now, since some readers take no bytes at all for a whole stream.
        file.write(engine.compress(b""))

    def write(self, data: bytes) -> None:
        self._waiting += data
        while len(self._waiting) >= _BLOCK:
            block = bytes(self._waiting[:_BLOCK])
            del self._waiting[:_BLOCK]
            self._collect()
            self._worker = threading.Thread(target=self._compress, args=(block,))
            self._worker.start()

    def finish(self) -> None:
        self._collect()
        self._file.write(self._engine.compress(bytes(self._waiting)) + self._engine.flush())

    def _compress(self, block: bytes) -> None:
        try:
            self._outcome = self._engine.compress(block)
        except BaseException as error:
            self._outcome = error

    def _collect(self) -> None:
        if self._worker is None:
            return
        self._worker.join()
        self._worker = None
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        self._file.write(self._outcome)
