"""Lines to rows. A stray quote costs its own line, not the lines that it would swallow."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from convert import limits
from convert.errors import CutOffError, record_too_large

if TYPE_CHECKING:
    from _csv import Reader

# For a table of one column, whose cells may hold any of the real delimiters.
NO_DELIMITER = "\x1f"


class Rows(NamedTuple):
    lines: Iterable[int]
    cells: list[list[str]]


class BrokenLine(NamedTuple):
    line: int
    text: str


def cell_reader(lines: Iterable[str], delimiter: str, *, strict: bool = True) -> "Reader":
    if csv.field_size_limit() < limits.RECORD_SIZE:
        csv.field_size_limit(2 * limits.RECORD_SIZE)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


class RowReader:
    def __init__(self, batches: Iterator[tuple[int, list[str]]], delimiter: str) -> None:
        self._batches = batches
        self._delimiter = delimiter
        self._waiting: deque[str] = deque()
        self._row_lines: list[str] = []
        self._row_size = 0
        self._line = 1
        self._ran_out = False

    def __iter__(self) -> Iterator[Rows | BrokenLine]:
        for first, lines in self._batches:
            if rows := self._one_a_line(lines):
                yield Rows(range(first, first + len(lines)), rows)
            else:
                self._line = first
                self._waiting += lines
                yield from self._one_by_one()

    def _one_a_line(self, lines: list[str]) -> list[list[str]] | None:
        text = "".join(lines)
        if '"' not in text and " " not in text:
            return [line.rstrip("\r\n").split(self._delimiter) for line in lines]
        try:
            rows = list(cell_reader(lines, self._delimiter))
        except csv.Error:
            return None
        return rows if len(rows) == len(lines) else None

    def _one_by_one(self) -> Iterator[Rows | BrokenLine]:
        """Until a row ends where a batch of lines does."""
        reader = cell_reader(self._feed(), self._delimiter)
        while self._waiting:
            self._row_lines, self._row_size = [], 0
            try:
                yield Rows([self._line], [next(reader)])
                self._line += len(self._row_lines)
            except csv.Error:
                if self._ran_out:
                    raise CutOffError(
                        "the table ends before the quote that opens here is closed", line=self._line
                    ) from None
                text = self._row_lines[0]
                is_paired = text.count('"') % 2 == 0
                yield (
                    Rows([self._line], [self._loose_cells(text)])
                    if is_paired
                    else BrokenLine(self._line, text)
                )
                self._waiting.extendleft(reversed(self._row_lines[1:]))
                self._line += 1
                reader = cell_reader(self._feed(), self._delimiter)

    def _loose_cells(self, line: str) -> list[str]:
        """For spaces after a closing quote, and for quotes that are only text: "Best" teas."""
        mark = re.escape(self._delimiter)
        cell = rf'{mark}(?: *+"((?:[^"]++|"")*+)" *+(?={mark}|\Z)|([^{mark}]*+))'
        found = re.findall(cell, self._delimiter + line.rstrip("\r\n"))
        return [quoted.replace('""', '"') or bare for quoted, bare in found]

    def _feed(self) -> Iterator[str]:
        while True:
            while not self._waiting:
                if (batch := next(self._batches, None)) is None:
                    self._ran_out = True
                    return
                self._waiting += batch[1]
            self._row_lines.append(line := self._waiting.popleft())
            self._row_size += len(line)
            if self._row_size > limits.RECORD_SIZE:
                raise record_too_large(self._line)
            yield line
