"""Where decoding was not sure: what it guessed or replaced, told at the entries that have it.

Decoding runs ahead of the entries, so its own moments are chance.
"""

import re
from collections.abc import Iterator

from convert.errors import InputError, quoted
from convert.model.entry import Entry
from convert.model.field_columns import part_urls
from convert.model.packing import pack
from convert.storage.decoding import Decoder
from convert.values.text import REPLACEMENT

_URL_IN_MARKUP = r"""https?://[^\s"<>]++"""


class EncodingWarnings:
    def __init__(self, decoder: Decoder) -> None:
        self.has_half_characters = False  # Set by a reader that replaces them.
        self._decoder = decoder
        self._told: set[str] = set()

    def __bool__(self) -> bool:
        return bool(
            self._decoder.is_guessed or self._decoder.damaged_line or self.has_half_characters
        )

    def refuse_guessed(self, url: str, line: int | None) -> None:
        """A guess never decides a URL."""
        if self._decoder.is_guessed and not url.isascii():
            message = (
                f"the input is not UTF-8, and as {(guess := self._decoder.encoding)} has the URL "
                f"{quoted(url, 200)}; if that is right, pass --encoding {guess}; if not, name "
                "another, or utf-8 to get past a few damaged bytes"
            )
            raise InputError(message, line=line, code="unknown-encoding")

    def in_entry(self, entry: Entry) -> Iterator[tuple[str, str]]:
        if (text := pack(entry.content()).decode()).isascii():
            return
        if self._decoder.is_guessed:
            for url in _urls_of(entry):
                self.refuse_guessed(url, entry.line)
            yield from self._once(self._guess())
            if self._is_utf8(text):
                message = f"this is UTF-8, and was read as {self._decoder.encoding} like the rest"
                yield "mixed-encodings", f"{message}; pass --encoding"
        if REPLACEMENT in text and (self._decoder.damaged_line or self.has_half_characters):
            # Half a character is its writer's fault, and no other encoding would bring it back.
            first = self._decoder.damaged_line
            is_half = self.has_half_characters and not (first and first <= (entry.line or 0))
            if is_half:
                yield "undecodable", "replaced half a character"
            else:
                entry.is_damaged = True
                self._told.add("undecodable")
                yield self._replacement()

    def at_end(self) -> Iterator[tuple[str, str, int | None]]:
        decoder = self._decoder
        if decoder.is_guessed:
            yield from ((*problem, None) for problem in self._once(self._guess()))
        elif not (decoder.is_given or decoder.encoding.startswith("utf")):
            yield "encoding", f"read as {decoder.encoding}; if wrong, pass --encoding", None
        if decoder.damaged_line:
            yield from ((*p, decoder.damaged_line) for p in self._once(self._replacement()))

    def _once(self, problem: tuple[str, str]) -> Iterator[tuple[str, str]]:
        if problem[0] not in self._told:
            self._told.add(problem[0])
            yield problem

    def _guess(self) -> tuple[str, str]:
        message = f"not UTF-8, so read as {self._decoder.encoding}; if wrong, pass --encoding"
        return "guessed-encoding", message

    def _replacement(self) -> tuple[str, str]:
        return (
            "undecodable",
            f"replaced bytes that are not {self._decoder.encoding}; try --encoding",
        )

    def _is_utf8(self, text: str) -> bool:
        """One stray byte makes a whole file look legacy. Its other accents then give it away."""
        try:
            text.encode(self._decoder.encoding).decode()
        except UnicodeError:
            return False
        return True


def _urls_of(entry: Entry) -> Iterator[str]:
    yield entry.loc
    yield from (getattr(part, key) for parts, key in part_urls([entry]) for part in parts)
    yield from re.findall(_URL_IN_MARKUP, " ".join(entry.extensions))
