"""Detects an input's format from its first bytes, and opens the input as a `Document`.

Detection only peeks, so the reader still gets the input from its start, even from a pipe.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import NamedTuple

from convert import limits
from convert.advice import advise
from convert.errors import InputError
from convert.formats import catalogue
from convert.formats.document import Document, DocumentSettings
from convert.formats.format import Format
from convert.formats.head import SAMPLE_LINES, Head
from convert.formats.text import refuse_rows
from convert.model.choices import ColumnChoices
from convert.model.entry import Entry
from convert.storage.chunks import Chunks
from convert.storage.compression import split_suffix
from convert.storage.decoding import Decoder
from convert.storage.sources import Content, Source

# Most formats show in the first bytes. A table needs a sample of rows, and a root element may come
# after a long comment or other junk, so detection looks further when it must.
_FIRST_SIZE = 8 * 1024
_SAMPLE_SIZE = 64 * 1024
_LAST_SIZE = limits.MIB
_WIDEST_SIZE = 2 * limits.RECORD_SIZE
_FEWEST_ROWS = 2
_NO_SETTINGS = DocumentSettings()
# These are files that no built-in format reads, by the offset and the bytes of their signature.
# They are ruled out first, because some have URLs or XML inside.
_UNSUPPORTED = {
    (0, b"%PDF-"): "a PDF document",
    (0, b"{\\rtf"): "a rich text document (RTF); save it as plain text",
    (0, b"\x89PNG\r\n"): "a PNG image",
    (0, b"\xff\xd8\xff"): "a JPEG image",
    (0, b"GIF89a"): "a GIF image",
    (8, b"WEBPVP8"): "a WebP image",
    (0, b"SQLite format 3\0"): "an SQLite database; export its table as CSV",
    (0, b"ARROW1\0"): "an Arrow or Feather file; save it as Parquet",
    (0, b"Obj\1"): "an Avro file; save it as Parquet",
    (0, b"7z\xbc\xaf\x27\x1c"): "a 7z archive; unpack it first",
    (0, b"Rar!\x1a\x07"): "a RAR archive; unpack it first",
    (256, b"\0ustar"): "a tar archive; unpack it first",
    (0, b"\x04\x22\x4d\x18"): "compressed with LZ4; decompress it first",
    (0, b"bplist00"): "a property list, such as Safari's web archive",
}


class OpenDocument(NamedTuple):
    format: Format
    document: Document

    def pieces(self) -> Iterator[Iterable[Entry]]:
        """Run the format's reader, and yield the entries of each piece of input."""
        assert self.format.reader
        if self.format.plugin:
            from convert.formats.plugins import guarded_pieces

            yield from guarded_pieces(self.format, self.document)
        else:
            yield from self.format.reader(self.document)
        self.document.finish()

    def entries(self) -> Iterator[Entry]:
        """Yield the entries of a file that is only consulted. An input error just ends them."""
        with suppress(InputError):
            yield from self.entries_or_failure()

    def entries_or_failure(self) -> Iterator[Entry]:
        for entry in chain.from_iterable(self.pieces()):
            self.document.content.excuse_expansion()
            self.document.buffer.take()
            yield entry


def open_document(
    content: Content,
    settings: DocumentSettings = _NO_SETTINGS,
    *,
    named: Format | None = None,
    otherwise: Format | None = None,
) -> OpenDocument:
    """Open an input in the `named` format, or else the detected one, or else as `otherwise`."""
    head = _peek(content, settings, _FIRST_SIZE)
    for (at, signature), kind in _UNSUPPORTED.items():
        if head.data.startswith(signature, at):  # Only a plugin can read this file.
            binary = (format for format in catalogue.registry() if format.is_binary)
            format = named if named and named.is_binary else _sniff(head, binary)
            if not format:
                raise InputError(f"this is {kind}", code="unrecognised")
            return _opened(format, content, head, settings)
    if named:
        if not named.is_binary and (meant := _sniff(head, catalogue.BINARY)):
            advice = advise("leave out {}", from_=None)
            raise InputError(f"this is {meant.name}, not text", advice, code="unrecognised")
        head = _sample(content, settings)
        head = _widened(head, content, settings) if _is_text_table(named) else head
        format = _sniff(head, filter(None, [named.for_sitemaps])) or named
    else:
        format, head = _detect(head, content, settings)
        format = format or otherwise
        if not format:
            raise content.bytes.failure or _unrecognised(head)
    if head.is_whole and not head.content and not format.may_be_blank:
        raise _unrecognised(head)
    opened = _opened(format, content, head, settings)
    if format is catalogue.TEXT and not (named or otherwise):
        refuse_rows(opened.document)
    return opened


def open_unread(content: Content, settings: DocumentSettings, format: Format) -> OpenDocument:
    """Open an input that has no bytes of its own, such as a folder, in the given format."""
    return _opened(format, content, Head(b"", "", "", "", (), is_whole=True), settings)


@contextmanager
def consulted(
    source: Source, among: Iterable[Format], size: int = _SAMPLE_SIZE
) -> Iterator[OpenDocument | None]:
    """Open a file that the run only looks at. Yield None unless its format is `among` these."""
    with Content(source) as content:
        head = _peek(content, _NO_SETTINGS, size)
        format = _sniff(head, among)
        if not format and source.url and content.bytes.failure:
            raise content.bytes.failure
        yield _opened(format, content, head, _NO_SETTINGS) if format else None


def _opened(
    format: Format, content: Content, head: Head, settings: DocumentSettings
) -> OpenDocument:
    decoder = _decoder(content.source, settings, may_guess=not format.is_unicode)
    return OpenDocument(format, Document(content, head, decoder, settings))


def _decoder(source: Source, settings: DocumentSettings, *, may_guess: bool = True) -> Decoder:
    return Decoder(source.encoding or settings.encoding, source.charset, may_guess=may_guess)


def _detect(head: Head, content: Content, settings: DocumentSettings) -> tuple[Format | None, Head]:
    if format := _sniff(head, catalogue.CERTAIN):
        return format, head
    head = _sample(content, settings)
    format = _sniff(head, catalogue.registry())
    if not (format or head.is_whole):
        head = _peek(content, settings, _LAST_SIZE)
        format = _sniff(head, catalogue.registry())
    may_be_wide = not format or _is_text_table(format)
    if may_be_wide and (wider := _widened(head, content, settings)) is not head:
        return _sniff(wider, catalogue.registry()), wider
    return format, head


def _is_text_table(format: Format) -> bool:
    return format.is_table and not format.is_binary


def _sample(content: Content, settings: DocumentSettings) -> Head:
    """Return a head with just enough lines for a sample, so as not to wait for a slow pipe."""
    size = _FIRST_SIZE
    while len((head := _peek(content, settings, size)).content) < SAMPLE_LINES:
        if len(head.data) < size or size >= _SAMPLE_SIZE:
            break
        size *= 2
    return head


def _widened(head: Head, content: Content, settings: DocumentSettings) -> Head:
    """Return a head that is long enough to hold a wide table's header and first row."""
    size = len(head.data)
    while len(head.content) < _FEWEST_ROWS and len(head.data) == size and 0 < size < _WIDEST_SIZE:
        size *= 4
        head = _peek(content, settings, size)
    return head


def _peek(content: Content, settings: DocumentSettings, size: int) -> Head:
    data = content.bytes.peek(size)[:size]
    text = "".join(_decoder(content.source, settings).decode(Chunks([data], b"")))
    is_whole = len(data) < size and not content.bytes.failure
    name = split_suffix(os.path.basename(content.source.name))[0].lower()
    suffix = catalogue.suffix_of(content.source.name)
    url_columns = ColumnChoices(settings.chosen_columns).for_pages
    return Head(data, text, name, suffix, url_columns, is_whole=is_whole)


def _sniff(head: Head, among: Iterable[Format]) -> Format | None:
    possible = (format for format in among if format.is_binary or not head.is_binary)
    return next((format for format in possible if format.sniffer and format.sniffer(head)), None)


def _unrecognised(head: Head) -> InputError:
    from convert.formats.unrecognised import unrecognised

    return unrecognised(head)
