"""Decodes an input's bytes to text, in the encoding that is named, declared or guessed."""

import codecs
import re
from collections.abc import Iterator

from convert.advice import advise
from convert.errors import InputError, UsageError, quoted
from convert.storage.chunks import Chunks
from convert.values.text import REPLACEMENT

# Only a byte order mark or an XML declaration states an encoding; a cell may merely quote one.
_PROLOG = re.compile(rb"\xef\xbb\xbf|\xff\xfe|\xfe\xff|<\0\?\0x\0|\0<\0\?\0x|<\?xml[ -=?-~\s]*+>|")
_PROLOG_SIZE = 256
_UTF8_PROLOG = rb"(?i)\xef\xbb\xbf|<\?xml(?:(?!encoding).|encoding=(['\"])utf-8\1)*|"
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
# Samples start at the first non-ASCII byte. A small one proves UTF-8, but a guess needs more.
_SAMPLE_SIZES = (4 * 1024, 64 * 1024)
_LEAD_IN = 16
_LONGEST_CHARACTER = 4
# No decoder gives a lone surrogate, so it tells bad bytes from a U+FFFD that was in the text.
_UNDECODABLE = "\udfff"
_MARK_UNDECODABLE = "sitemap-convert.mark"


def _mark(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return _UNDECODABLE, error.end


codecs.register_error(_MARK_UNDECODABLE, _mark)


def known_encoding(name: str) -> str:
    """Return Python's name for the value of --encoding, or refuse that value."""
    try:
        b"\0\0\0\0".decode(name, _MARK_UNDECODABLE)
    except (LookupError, UnicodeError):
        raise UsageError(f"--encoding does not know {quoted(name)}") from None
    return codecs.lookup(name).name


# These two fast paths spare a UTF-8 input the loading of frostwork, which the next two call.
def _states_utf8(prolog: bytes, charset: str | None) -> bool:
    return (charset or "utf-8").lower() == "utf-8" and bool(re.fullmatch(_UTF8_PROLOG, prolog))


def _is_utf8(sample: bytes) -> bool:
    return _UNDECODABLE not in codecs.getincrementaldecoder("utf-8")(_MARK_UNDECODABLE).decode(
        sample
    )


def _stated(prolog: bytes, charset: str | None) -> str:
    from frostwork.encoding import codec_name, detect_encoding

    return codec_name(detect_encoding(prolog, charset)) or ""


def _guessed(sample: bytes) -> str | None:
    from frostwork.encoding import autodetect_encoding, codec_name

    return codec_name(autodetect_encoding(sample))


class Decoder:
    """Decodes one file. `encoding` is the user's, whereas `charset` is only what a server says."""

    def __init__(self, encoding: str | None, charset: str | None, *, may_guess: bool) -> None:
        self.encoding = encoding or "utf-8"
        self.is_given = encoding is not None
        self.is_guessed = False
        self.damaged_line: int | None = None  # The first line that had undecodable bytes.
        self.line = 0  # The number of the last line so far.
        self._given = encoding
        self._charset = charset
        self._may_guess = may_guess

    def anew(self) -> "Decoder":
        """Return a fresh decoder for another file of the same input."""
        return Decoder(self._given, None, may_guess=self._may_guess)

    def decode(self, source: Chunks[bytes]) -> Iterator[str]:
        for text in filter(None, self._detected(source)):
            if not self.line:
                text, self.line = text.removeprefix("\ufeff"), 1
            if not text.isascii() and (at := text.find(_UNDECODABLE)) >= 0:
                self.damaged_line = self.damaged_line or self.line + text.count("\n", 0, at)
                text = text.replace(_UNDECODABLE, REPLACEMENT)
            self.line += text.count("\n")
            yield text

    def _detected(self, source: Chunks[bytes]) -> Iterator[str]:
        prolog = next(_PROLOG.finditer(source.peek(_PROLOG_SIZE)[:_PROLOG_SIZE]))[0]
        if self._given:
            from convert.storage.legacy_encodings import gives_way_to_utf8

            says_utf8 = bool(prolog) and _states_utf8(prolog, None)
            stated, needs_sample = self._given, gives_way_to_utf8(self._given, says_utf8=says_utf8)
        else:
            charset = self._charset
            stated = "utf-8" if _states_utf8(prolog, charset) else _stated(prolog, charset)
            # A byte order mark is certain. In UTF-16 and ISO-2022, what looks like ASCII is not.
            is_certain = not prolog.isascii() or stated.startswith(("utf-16", "iso2022"))
            self.encoding = stated if is_certain else self.encoding
            needs_sample = self._may_guess and not is_certain
        if needs_sample:
            lead_in = b""
            while (piece := source.take()).isascii() and piece:
                lead_in = (lead_in + piece[-_LEAD_IN:])[-_LEAD_IN:]
                yield piece.decode()
            if not (first := _NOT_ASCII.search(piece)):
                return
            source.put_back(piece[first.start() :])
            yield piece[: first.start()].decode()
            self._choose(stated, (lead_in + piece[: first.start()])[-_LEAD_IN:], source)
        yield from self._decoded(source)

    def _choose(self, stated: str, lead_in: bytes, source: Chunks[bytes]) -> None:
        """Choose the encoding. Valid UTF-8 wins, since servers and templates often misstate it."""
        for size in _SAMPLE_SIZES:
            sample = source.peek(size)[:size]
            # Without padding, a lone accent at the end would pass for a cut UTF-8 character.
            sample = lead_in + sample.ljust(_LONGEST_CHARACTER)
            found = "utf-8" if _is_utf8(sample) else _guessed(sample)
            if found == "utf-8":
                self.encoding = found
                return
        self.is_guessed = stated == "utf-8"
        self.encoding = (found or stated) if self.is_guessed else stated

    def _decoded(self, source: Chunks[bytes]) -> Iterator[str]:
        if not self.encoding.startswith("utf"):
            from convert.storage.legacy_encodings import decoded, is_legacy

            if is_legacy(self.encoding):
                texts = decoded(source, self.encoding)
                yield from (text.replace(REPLACEMENT, _UNDECODABLE) for text in texts)
                return
        try:
            decoder = codecs.getincrementaldecoder(self.encoding)(_MARK_UNDECODABLE)
            yield from map(decoder.decode, source)
            yield decoder.decode(b"", final=True)
        except LookupError:
            advice = advise("name one with {}", encoding=None)
            raise InputError("its encoding is not supported", advice) from None
        except UnicodeError as error:
            raise InputError(f"not {self.encoding}: {error}") from None
