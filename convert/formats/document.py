"""What a reader is given."""

import io
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TypeAlias

from convert import limits
from convert.errors import record_too_large
from convert.model import names
from convert.model.building import EntryBuilder
from convert.model.entry import Entry
from convert.options import ReadOptions, pairs
from convert.report import Report
from convert.storage.chunks import Chunks
from convert.values.text import trim

_SAMPLE_LINES = 60


class Head:
    """The start of an input, for telling its format. `suffix` only settles a tie."""

    def __init__(self, text: str, suffix: str, *, is_whole: bool) -> None:
        self.text = text
        self.suffix = suffix
        self.is_whole = is_whole

    @property
    def is_binary(self) -> bool:
        """A stray NUL does not make it so."""
        start = self.text[:100]
        return start.count("\0") * 10 > len(start) or start.startswith("PK\3\4")

    @cached_property
    def lines(self) -> list[str]:
        """The first whole lines with their ends, or the start of a very long first one."""
        lines = _split_lines(self.text)
        if len(lines) > 1 and not self.is_whole:
            lines.pop()
        return lines

    @cached_property
    def content(self) -> list[str]:
        """The first lines that are neither empty nor comments, trimmed."""
        found = (text for line in self.lines if not is_comment(text := trim(line)))
        return [text for text, _ in zip(found, range(_SAMPLE_LINES), strict=False)]


class Document(EntryBuilder):
    """An input's text, and the way its records become entries."""

    def __init__(
        self, source: str, text: Iterable[str], report: Report, options: ReadOptions
    ) -> None:
        super().__init__(source, report, options)
        self.text = Chunks(text, "")
        self.head = Head("", "", is_whole=False)
        self.chosen_columns = names.check_columns(pairs(options.get("column"), "--column"))
        # Whether to report what only a schema minds, such as element order.
        self.pedantic = False
        # Set by a table's reader: each of its columns, with the field it fills or None.
        self.columns: dict[str, str | None] = {}

    def lines(self) -> Iterator[tuple[int, list[str]]]:
        """Whole lines with their ends, as they arrive, each batch with its first line's number."""
        number, partial, size = 1, list[str](), 0
        for piece in self.text:
            partial.append(piece)
            size += len(piece)
            if "\n" not in piece and "\r" not in piece:
                if size > limits.RECORD_SIZE:
                    raise record_too_large(number)
                continue
            lines = _split_lines("".join(partial))
            if len(lines[0]) > limits.RECORD_SIZE:
                raise record_too_large(number)
            # A last \r may be half of a \r\n.
            partial = [] if lines[-1].endswith("\n") else [lines.pop()]
            size = sum(map(len, partial))
            yield number, lines
            number += len(lines)
        if partial:
            yield number, _split_lines("".join(partial))


# Yields a run of entries for each piece of input, so that output need not wait for the next.
Reader: TypeAlias = Callable[[Document], Iterable[Iterable[Entry]]]


def is_comment(line: str) -> bool:
    """For a trimmed line. Code fences come along when a list is copied from a page."""
    return not line or line.startswith(("#", "// ", "```"))


def _split_lines(text: str) -> list[str]:
    # Not str.splitlines, which also splits at characters that URLs and titles may hold.
    return io.StringIO(text, newline="").readlines()
