"""Bytes to text."""

import codecs
from collections.abc import Callable, Iterable, Iterator

from w3lib.encoding import html_encoding

from convert.errors import InputError, UsageError, quoted
from convert.storage.chunks import Chunks
from convert.values.text import REPLACEMENT

Notify = Callable[[str, str, int | None], None]

_HEAD = 4096
# No decoder gives a lone surrogate, so it tells bad bytes from a U+FFFD that was in the text.
_UNDECODABLE = "\udfff"
_MARK_UNDECODABLE = "sitemap-convert.mark"


def _mark(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return _UNDECODABLE, error.end


codecs.register_error(_MARK_UNDECODABLE, _mark)


def check_encoding(name: str) -> None:
    try:
        b"\0\0\0\0".decode(name, _MARK_UNDECODABLE)
    except (LookupError, UnicodeError):
        raise UsageError(f"--encoding does not know {quoted(name)}") from None


class Decoder:
    """Yields an input's text. `encoding` is known from the first piece on."""

    def __init__(self, encoding: str | None, notify: Notify) -> None:
        self.encoding = encoding or "utf-8"
        self.size = 0
        self.line = 1
        self._detect = encoding is None
        self._notify = notify

    def decode(self, pieces: Iterable[bytes]) -> Iterator[str]:
        source = Chunks(pieces, b"")
        if self._detect:
            self.encoding = html_encoding(None, source.peek(_HEAD))
        try:
            self.encoding = codecs.lookup(self.encoding).name
        except LookupError:
            raise InputError("its encoding is not supported; name one with --encoding") from None
        if self._detect and not self.encoding.startswith("utf"):
            self._notify("encoding", f"read as {self.encoding}; if wrong, pass --encoding", None)
        decoder = codecs.getincrementaldecoder(self.encoding)(_MARK_UNDECODABLE)
        started = False
        while True:
            piece = source.take()
            self.size += len(piece)
            try:
                text = decoder.decode(piece, final=not piece)
            except UnicodeError as error:
                raise InputError(f"not {self.encoding}: {error}") from None
            if text:
                yield self._checked(text if started else text.removeprefix("\ufeff"))
                started = True
            if not piece:
                return

    def _checked(self, text: str) -> str:
        if not text.isascii() and _UNDECODABLE in text:
            for offset, line in enumerate(text.split("\n")):
                if _UNDECODABLE in line:
                    message = f"replaced bytes that are not {self.encoding}; try --encoding"
                    self._notify("undecodable", message, self.line + offset)
            text = text.replace(_UNDECODABLE, REPLACEMENT)
        self.line += text.count("\n")
        return text
