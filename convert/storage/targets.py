"""Writes to outputs that cannot be staged, such as pipes, and reports failed writes."""

import codecs
import errno
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, Self, cast

from convert.errors import OutputError
from convert.options import Output
from convert.values.text import without_surrogates

# What a terminal would obey, in UTF-8: C0 and C1 controls and DEL, apart from tabs and line ends.
_CONTROL = rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\r(?!\n)|\xc2[\x80-\x9f]"


@contextmanager
def writing_to(name: object) -> Iterator[None]:
    """Turn an OSError into an `OutputError` that names the file. A closed pipe passes through."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        source = without_surrogates(str(name))
        raise OutputError(error.strerror or str(error), source=source) from None


class DirectTarget:
    """A pipe, a device or the caller's file. Writes go through at once, for the next program."""

    def __init__(self, name: object, file: IO[Any], *, is_ours: bool = False) -> None:
        self.name = name
        self._file = file
        self._is_ours = is_ours
        # Users' text must not command a terminal. Files and pipes keep every byte.
        self.escapes_controls = hasattr(file, "isatty") and file.isatty()
        encoding = getattr(file, "encoding", None)
        is_text = isinstance(file, io.TextIOBase) or isinstance(encoding, str)
        if encoding and hasattr(file, "buffer") and "utf-8" not in codecs.lookup(encoding).name:
            file.flush()  # Our formats are UTF-8, as XML declares, so we go past the encoder.
            self._file, is_text = file.buffer, False
        self._decoder = codecs.getincrementaldecoder("utf-8")() if is_text else None

    @classmethod
    def open(cls, output: Output | None) -> Self:
        if output is None or output == "-":
            sys.stdout.flush()
            return cls("<stdout>", getattr(sys.stdout, "buffer", sys.stdout))
        if isinstance(output, str | os.PathLike):
            with writing_to(output):
                return cls(output, open(output, "ab"), is_ours=True)
        return cls(getattr(output, "name", "<stream>"), cast(IO[Any], output))

    def write(self, data: bytes) -> None:
        if self.escapes_controls:
            # In JSON's spelling, so that JSON keeps its meaning.
            data = re.sub(_CONTROL, lambda control: b"\\u%04x" % control[0][-1], data)
        with writing_to(self.name):
            try:
                self._write_all(self._decoder.decode(data) if self._decoder else data)
                self._file.flush()
            except UnicodeError:
                raise OSError("open the output in binary mode") from None
            except OSError as error:
                if error.errno == errno.EINVAL:  # What Windows says of a closed pipe.
                    raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None
                raise

    def close(self) -> None:
        if self._is_ours:
            with writing_to(self.name):
                self._file.close()

    def _write_all(self, rest: str | bytes) -> None:
        # An unbuffered file, as stdout is under `python -u`, may take only a part.
        while rest and (count := self._file.write(rest)) != len(rest):
            if count is None and not isinstance(self._file, io.RawIOBase):
                break
            rest = rest[count or 0 :]
