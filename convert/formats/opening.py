"""One input, from its bytes to its entries: decompress, decode, tell the format, read."""

from collections.abc import Callable, Iterator
from typing import Self

from convert import formats, limits
from convert.errors import InputError
from convert.formats import Document, Format, Head
from convert.formats.sitemap import INDEX, XML
from convert.model.entry import Entry
from convert.options import ReadOptions
from convert.report import InputRow, Report
from convert.storage.decoding import Decoder
from convert.storage.decompression import decompressed
from convert.storage.sources import Source
from convert.values import urls

# Most formats show at once. A root element may stand behind a long comment or much junk.
_HEAD_SIZE = 8 * 1024
_LONG_HEAD_SIZE = limits.MIB


class OpenInput:
    format: Format

    def __init__(
        self, source: Source, options: ReadOptions, report: Report, advance: Callable[[int], None]
    ) -> None:
        self.source = source
        self.row = InputRow(source.name)
        self._advance = advance
        self._pieces = source.pieces()
        self.decoder = Decoder(source.encoding or options.get("encoding"), self._notify)
        # A server may add a layer of its own to a compressed file.
        inner = decompressed(self._counted(), self._notify, layers=2 if source.url else 1)
        self.document = Document(source.name, self.decoder.decode(inner), report, options)

    @classmethod
    def aside(cls, source: Source, options: ReadOptions) -> Self:
        """For a file that is only consulted: it adds nothing to the run's report or progress."""
        return cls(source, options, Report(), lambda _: None)

    def look(self, size: int = _HEAD_SIZE) -> Head:
        text = self.document.text
        start = text.peek(size)
        is_whole = len(start) < size and not text.failure
        self.document.head = Head(start, formats.suffix_of(self.source.name), is_whole=is_whole)
        return self.document.head

    def detect(self, named: Format | None) -> None:
        row = named or formats.sniff(self.look()) or formats.sniff(self.look(_LONG_HEAD_SIZE))
        head = self.look() if named else self.document.head
        if named is XML and INDEX.sniffer and INDEX.sniffer(head):  # To its users, an index is XML.
            row = INDEX
        if row is None or (head.is_whole and not head.content and not row.may_be_blank):
            raise self.document.text.failure or formats.unrecognised(head)
        self.format, self.row.format = row, row.name
        if self.source.url:
            self.document.base = urls.without_credentials(self.source.url)

    def batches(self) -> Iterator[list[Entry]]:
        """The entries that were whole before a failure come before it."""
        assert self.format.reader
        for run in self.format.reader(self.document):
            batch: list[Entry] = []
            failure = None
            try:
                batch.extend(run)
            except InputError as error:
                failure = error
            self.row.entries += len(batch)
            yield batch
            if failure:
                raise failure

    def blame(self, error: InputError) -> None:
        """Say where an error from a lower layer happened."""
        if error.source is None:
            error.source = self.source.name
            if error.line is None and self.decoder.size:
                error.line = self.decoder.line
        self.row.error = f"{error.code}: {error.message}"

    def close(self) -> None:
        self.row.bytes = self.decoder.size
        self._pieces.close()
        self.source.close()

    def _counted(self) -> Iterator[bytes]:
        for piece in self._pieces:
            self._advance(len(piece))
            yield piece

    def _notify(self, code: str, message: str, line: int | None = None) -> None:
        self.document.problem(code, message, line)
