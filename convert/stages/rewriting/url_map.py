"""Where a redirect sheet sends a URL, and which of its rows were of use."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import NamedTuple

from convert import limits
from convert.errors import LimitError, OutputError, Problem, quoted
from convert.stages.context import Context
from convert.stages.rewriting.addresses import GONE, Kind, absolute, kind_of, loose_keys
from convert.stages.rewriting.map_rows import MapRows, Row
from convert.stages.rewriting.sheet import RedirectSheet
from convert.storage.content import Content
from convert.storage.sources import Source
from convert.values import urls


class Target(NamedTuple):
    row: int
    url: str  # Or `GONE`.
    is_elsewhere: bool
    is_path: bool  # It has the old URL's host only because the sheet names none.
    is_temporary: bool


class UrlMap:
    def __init__(
        self, table: Source, sheet: str | None, context: Context, stack: ExitStack
    ) -> None:
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=context.temp_dir))
        try:
            # A program that takes Arrow's stream may read on from another thread.
            database = sqlite3.connect(f"{folder}/map", check_same_thread=False)
            stack.enter_context(closing(database))
            with Content(table, context.temp_dir) as content:
                self.rows = MapRows(RedirectSheet(content, sheet, context.reporter), database)
        except sqlite3.Error as error:
            raise OutputError(f"{error}; see --temp-dir", source=folder) from None
        self.saved = Marks(self.rows.last_id)  # The rows that a page has put among the redirects.
        self._used = Marks(self.rows.last_id)
        for number in self.rows.within_chains():
            self._used.add(number)

    def find(self, url: str, *, by_path: bool = True) -> Target | None:
        if not (row := self.row_for(normal := urls.normal(url), by_path=by_path, listed=url)):
            return None
        self._used.add(row.id)
        return self.end_of(row, normal)

    def row_for(self, url: str, *, by_path: bool = True, listed: str = "") -> Row | None:
        """For a URL in its normal spelling. A row with its host comes before one with its path."""
        _, slashes, rest = url.partition("//")
        wanted = [url, slashes + rest, rest[rest.find("/") :]][: 2 + by_path]
        kinds = self.rows.old_kinds
        found = self.rows.like(wanted[1 + (kinds == {Kind.PATH}) : 2 + (Kind.PATH in kinds)])
        for old in found.keys() - wanted if listed else ():
            if loose_keys([old])[0] in loose_keys(wanted):
                self.rows.note_near_miss(found[old], listed)
        return next((found[old] for old in wanted if old in found), None)

    def end_of(self, first: Row, page: str) -> Target:
        """Where the chain ends that a row begins for a page, whose URL is in normal spelling."""
        row, url, lines = first, page, dict[tuple[int, str], int]()
        is_temporary = False
        while (row.id, url) not in lines:
            if len(lines) > limits.MIXED_CHAIN:
                message = f"a chain of paths and URLs is longer than the limit of {len(lines) - 1}"
                raise LimitError(message, source=self.rows.source, line=first.line)
            lines[row.id, url] = row.line
            is_temporary |= self.rows.is_temporary(row)
            row = self.rows.last_after(row)
            if self.rows.kinds == {Kind.URL}:
                return Target(first.id, row.new, row.next != page, False, is_temporary)
            origin = urls.origin(absolute(row.old, urls.origin(url)))
            url = absolute(row.next, origin)
            is_onward = len(self.rows.kinds) > 1 and url != GONE
            onward = is_onward and self.row_for(url, by_path=urls.host(url) == urls.host(page))
            if not onward or onward.id == row.id:
                is_path = kind_of(row.new) is Kind.PATH
                return Target(
                    first.id, absolute(row.new, origin), url != page, is_path, is_temporary
                )
            self._used.add((row := onward).id)
        raise self.rows.loop(lines.values())

    def unused(self) -> tuple[int, Iterator[Problem]]:
        """How many rows matched no URL, and a note for each."""
        unused = (pair for pair in self.rows.with_near_misses() if pair[0].id not in self._used)
        return self.rows.count - len(self._used), (self._note(*pair) for pair in unused)

    def _note(self, row: Row, near_miss: str) -> Problem:
        nearly = f", but nearly {near_miss}" * bool(near_miss)
        message = f"{quoted(row.written, 200)} matches no URL{nearly}"
        return Problem("unused-row", message, self.rows.source, row.line)


class Marks:
    """A set of rows, at one bit each."""

    def __init__(self, most: int) -> None:
        self._bits = bytearray(most // 8 + 1)

    def add(self, number: int) -> None:
        self._bits[number >> 3] |= 1 << (number & 7)

    def __contains__(self, number: int) -> bool:
        return bool(self._bits[number >> 3] >> (number & 7) & 1)

    def __len__(self) -> int:
        return int.from_bytes(self._bits).bit_count()
