"""The `Document`, which is one input as a format's reader sees it.

The reader takes its text or bytes from the document, and builds entries with it. Whatever else the
reader learns reaches the rest of the program as a `DocumentSummary`.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from convert import limits
from convert.advice import Advice, advise
from convert.errors import InputError, quoted, record_too_large
from convert.formats.head import Head, split_lines
from convert.model.batch import Columns
from convert.model.building import EntryBuilder
from convert.model.choices import Choice, ColumnChoices
from convert.model.entry import Entry
from convert.model.field_columns import part_urls
from convert.model.packing import pack
from convert.model.records import RecordColumns
from convert.model.settings import ValueSettings
from convert.storage.chunks import Chunks
from convert.storage.decoding import Decoder
from convert.storage.sources import Content
from convert.values import urls
from convert.values.text import REPLACEMENT

if TYPE_CHECKING:
    from convert.formats.tables.layout import Layout

STYLESHEET = "stylesheet"  # The name of an XML stylesheet in a document's metadata.
_MOST_METADATA = 1000
_METADATA_LENGTH = 1000
_MOST_KEYS = 1000


class SheetChoice(Struct, frozen=True):
    """How to pick one sheet of a workbook."""

    name: str | None = None
    option: str = "sheet"  # The keyword that messages recommend for naming a sheet.
    # This says whether a sheet is surely the right one, when several have URLs.
    is_sure: "Callable[[Layout], bool]" = lambda layout: False
    # It is set for a table that is no list of pages, but is looked up by one column of URLs. Given
    # the first rows, it returns that column's header.
    find_key_column: Callable[[Iterable[list[str]]], str | None] | None = None


class DocumentSettings(Struct, frozen=True):
    values: ValueSettings = ValueSettings()
    encoding: str | None = None
    chosen_columns: tuple[Choice, ...] = ()
    # Whether to report faults that only a schema validator minds, such as element order.
    is_pedantic: bool = False
    sheet: SheetChoice = SheetChoice()
    is_last_input: bool = True


class DocumentSummary(Struct, frozen=True):
    """What a reader has learned about an input, besides its entries. It can be pickled."""

    columns: Columns = {}  # A table's columns, each with the field that it fills.
    keys: Columns = {}  # The same for records that need not all have the same keys, as in JSON.
    # What the input holds besides its entries, such as a feed's title, as names and values.
    metadata: frozenset[tuple[str, str]] = frozenset()
    next_page: tuple[str, int] | None = None  # A feed's next page, and the line that names it.
    crawl_rules: str | None = None  # The text of a robots.txt.
    may_be_empty: bool = False  # It is a news sitemap, which is empty on a quiet day.
    may_be_damaged: bool = False  # Some of its text may have been decoded wrongly.
    has_chosen_sheet: bool = False  # The sheet that --sheet names was there.
    has_sought_columns: bool = False  # A record was searched for the names of --column.
    used_choices: frozenset[Choice] = frozenset()  # The --column options that applied.
    header: tuple[str, ...] = ()  # The header of a table in which no URLs were found.
    is_derived: bool = False  # Its values were picked out of something else, such as HTML pages.


class Document(EntryBuilder):
    """One input, as it is handed to a format's reader.

    A reader uses one of `lines()`, `text` and `file()` to get the content. It passes each record to
    `entry()`, or many to `entries()`, which check and repair the values. It reports anything else
    with `problem()` or `leave_out()`, and raises `InputError` if it cannot go on.
    """

    def __init__(
        self, content: Content, head: Head, decoder: Decoder, settings: DocumentSettings
    ) -> None:
        super().__init__(content.source.name, settings.values)
        self.content = content
        self.decoder = decoder
        self.encoding_warnings = EncodingWarnings(decoder)
        self.choices = ColumnChoices(settings.chosen_columns)
        self.sheet = settings.sheet
        self.is_pedantic = settings.is_pedantic
        self.is_last_input = settings.is_last_input
        self._learned = DocumentSummary()
        # What a worker has learned, if one reads the input in place of this process.
        self.worker_summary: DocumentSummary | None = None
        self._noted_fields: Columns | None = None
        # Some record had a key such as `url`. In one that lacks it, another URL is not the page.
        self.has_named_urls = False
        self.sniffed = head
        if content.source.url:
            self.base = urls.without_credentials(content.source.url)

    def learn(self, **found: Any) -> None:
        """Add to the summary. The keywords are the fields of `DocumentSummary`."""
        self._learned = replace(self._learned, **found)

    def summary(self) -> DocumentSummary:
        """Return all that is known so far. Code outside the formats uses nothing else."""
        return self.worker_summary or replace(
            self._learned,
            may_be_damaged=bool(self.encoding_warnings),
            has_sought_columns=self.choices.were_sought,
            used_choices=frozenset(self.choices.used),
        )

    def file(self) -> IO[Any]:
        """Return the input as a seekable binary file, copying a pipe or the like to disk first."""
        self._file.seek(0)
        return self._file

    @cached_property
    def _file(self) -> IO[Any]:
        return self.content.file()

    @cached_property
    def text(self) -> Chunks[str]:
        return Chunks(self.decoder.decode(self.content.bytes), "")

    @cached_property
    def head(self) -> Head:
        """The start of the input, decoded as the rest will be. Use it before reading any text."""
        sniffed = self.sniffed
        size = len(sniffed.text) * (4 if sniffed.is_whole else 1)
        if (text := self.text.peek(size)[:size]) == sniffed.text:
            return sniffed
        return sniffed.with_text(text, is_whole=sniffed.is_whole)

    def turn_to(self, sheet: str | None) -> None:
        """Name this sheet in the source of the problems and entries that follow."""
        self.source = self.content.source.name + (f"[{sheet}]" if sheet else "")

    def take_text_from(self, pieces: Iterable[bytes]) -> None:
        """Read the text from a file inside the input, such as a member of a zip archive."""
        self.decoder = self.decoder.anew()
        self.encoding_warnings = EncodingWarnings(self.decoder)
        self.text = Chunks(self.decoder.decode(Chunks(pieces, b"")), "")
        start = self.text.peek(limits.MIB)[: limits.MIB]
        if self.text.failure:
            raise self.text.failure
        self.head = self.sniffed.with_text(start, is_whole=len(start) < limits.MIB)

    def lines(self) -> Iterator[tuple[int, list[str]]]:
        """Yield lists of whole lines with their line ends, each after its first line's number."""
        number, partial, size = 1, list[str](), 0
        for piece in self.text:
            partial.append(piece)
            size += len(piece)
            if "\n" not in piece and "\r" not in piece:
                if size > limits.RECORD_SIZE:
                    raise record_too_large(number)
                continue
            lines = split_lines("".join(partial))
            if len(lines[0]) > limits.RECORD_SIZE:
                raise record_too_large(number)
            # A last \r may be half of a \r\n.
            partial = [] if lines[-1].endswith("\n") else [lines.pop()]
            size = sum(map(len, partial))
            yield number, lines
            number += len(lines)
        if partial:
            yield number, split_lines("".join(partial))

    def add_metadata(self, name: str, value: str = "") -> None:
        """Note something besides the entries, such as a title, that overwriting would lose."""
        known, item = self._learned.metadata, (name, value[:_METADATA_LENGTH])
        if len(known) < _MOST_METADATA and item not in known:
            self.learn(metadata=known | {item})

    def note_keys(self, keys: Collection[str], fields: Columns) -> None:
        """Note a record's keys and their fields, since an entry keeps no key without a value."""
        if fields is self._noted_fields:  # Records with the same keys share this mapping.
            return
        known, self._noted_fields = self._learned.keys, fields
        if len(known) < _MOST_KEYS and not all(map(known.__contains__, keys)):
            self.learn(keys={**{key: fields.get(key) for key in keys}, **known})

    def name_next_page(self, address: str, base: str | None, line: int) -> None:
        """Note the address of a feed's next page, resolved against `base` if possible."""
        with suppress(urls.UnusableUrl):
            address = urls.join(base, address)
        self.learn(next_page=(address, line))

    def entries_of(self, records: RecordColumns) -> Iterable[Entry]:
        entries = super().entries_of(records)
        return map(self._report_encoding, entries) if self.encoding_warnings else entries

    def _report_encoding(self, entry: Entry) -> Entry:
        for code, message, advice in self.encoding_warnings.in_entry(entry):
            self.problem(code, message, entry.line, advice=advice)
        return entry

    def finish(self) -> None:
        """Report the problems that concern the input as a whole."""
        for (code, message, advice), line in self.encoding_warnings.at_end():
            self.problem(code, message, line, advice=advice)
        for content_problem in self.content.problems:
            self.buffer.add(content_problem)


# A reader yields the entries of each piece of input, so that output need not wait for the next.
Reader: TypeAlias = Callable[[Document], Iterable[Iterable[Entry]]]


_URL_IN_MARKUP = r"""https?://[^\s"<>]++"""
_IF_WRONG = advise("if wrong, pass {}", encoding=None)
# A problem's code, message and advice.
_Warning: TypeAlias = tuple[str, str, Advice | None]


class EncodingWarnings:
    """Reports what the decoder guessed or replaced, at the entries that it affects.

    The decoder cannot do this itself, because it runs ahead of the entries by an arbitrary amount.
    """

    def __init__(self, decoder: Decoder) -> None:
        self.has_half_characters = False  # Set by a reader that replaces them.
        self._decoder = decoder
        self._reported: set[str] = set()

    def __bool__(self) -> bool:
        return bool(
            self._decoder.is_guessed or self._decoder.damaged_line or self.has_half_characters
        )

    def in_entry(self, entry: Entry) -> Iterator[_Warning]:
        """Yield the entry's problems. Fail if a URL depends on a guessed encoding."""
        if (text := pack(entry.content()).decode()).isascii():
            return
        if self._decoder.is_guessed:
            guess = self._decoder.encoding
            if url := next((url for url in _urls_of(entry) if not url.isascii()), None):
                message = f"the input is not UTF-8, and as {guess} has the URL {quoted(url, 200)}"
                advice = advise(
                    "if that is right, pass {}; if not, name another, or utf-8 to get past a few "
                    "damaged bytes",
                    encoding=guess,
                )
                raise InputError(message, advice, line=entry.line, code="unknown-encoding")
            yield from self._once(self._guess())
            if self._is_utf8(text):
                message = f"this is UTF-8, and was read as {guess} like the rest"
                yield "mixed-encodings", message, advise("pass {}", encoding=None)
        if REPLACEMENT in text and (self._decoder.damaged_line or self.has_half_characters):
            # Half a character is its writer's fault, and no other encoding would bring it back.
            first = self._decoder.damaged_line
            if self.has_half_characters and not (first and first <= (entry.line or 0)):
                yield "undecodable", "replaced half a character", None
            else:
                entry.is_damaged = True
                self._reported.add("undecodable")
                yield self._replacement()

    def at_end(self) -> Iterator[tuple[_Warning, int | None]]:
        """Yield the problems that no entry has shown, each with its line."""
        decoder = self._decoder
        if decoder.is_guessed:
            yield from ((problem, None) for problem in self._once(self._guess()))
        elif not (decoder.is_given or decoder.encoding.startswith("utf")):
            yield ("encoding", f"read as {decoder.encoding}", _IF_WRONG), None
        if decoder.damaged_line:
            yield from ((p, decoder.damaged_line) for p in self._once(self._replacement()))

    def _once(self, problem: _Warning) -> Iterator[_Warning]:
        if problem[0] not in self._reported:
            self._reported.add(problem[0])
            yield problem

    def _guess(self) -> _Warning:
        return "guessed-encoding", f"not UTF-8, so read as {self._decoder.encoding}", _IF_WRONG

    def _replacement(self) -> _Warning:
        message = f"replaced bytes that are not {self._decoder.encoding}"
        return "undecodable", message, advise("try {}", encoding=None)

    def _is_utf8(self, text: str) -> bool:
        """Return whether the text is really UTF-8. One stray byte can cause a wrong guess."""
        try:
            text.encode(self._decoder.encoding).decode()
        except UnicodeError:
            return False
        return True


def _urls_of(entry: Entry) -> Iterator[str]:
    yield entry.loc
    yield from (getattr(part, key) for parts, key in part_urls([entry]) for part in parts)
    yield from re.findall(_URL_IN_MARKUP, " ".join(entry.extensions))
