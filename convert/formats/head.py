"""The start of an input, by which its format and its layout are told."""

import io
from functools import cached_property

from convert.values.text import trim

SAMPLE_LINES = 60


class Head:
    """A name only settles a tie. Its size never depends on how the input arrived."""

    def __init__(
        self,
        data: bytes,
        text: str,
        name: str,
        suffix: str,
        url_columns: tuple[str, ...],
        *,
        is_whole: bool,
    ) -> None:
        self.url_columns = url_columns  # What --column loc=NAME names.
        self.data = data
        self.text = text
        self.name = name  # The file's own, in lower case.
        self.suffix = suffix
        self.is_whole = is_whole

    @property
    def is_binary(self) -> bool:
        """A stray NUL does not make it so."""
        start = self.text[:100]
        return start.count("\0") * 10 > len(start) or start.startswith("PK\3\4")

    @property
    def first_in_zip(self) -> bytes:
        """The name of the first file, if this is a zip archive."""
        length = int.from_bytes(self.data[26:28], "little")
        return self.data[30 : 30 + length] if self.data.startswith(b"PK\3\4") else b""

    def with_text(self, text: str, *, is_whole: bool) -> "Head":
        return Head(self.data, text, self.name, self.suffix, self.url_columns, is_whole=is_whole)

    @cached_property
    def lines(self) -> list[str]:
        """The first whole lines with their ends, or the start of a very long first one."""
        lines = split_lines(self.text)
        if len(lines) > 1 and not self.is_whole:
            lines.pop()
        return lines

    @cached_property
    def content(self) -> list[str]:
        """The first lines that are neither empty nor comments, trimmed."""
        found = (text for line in self.lines if not is_comment(text := trim(line)))
        return [text for text, _ in zip(found, range(SAMPLE_LINES), strict=False)]


def is_comment(line: str) -> bool:
    """For a trimmed line. Code fences come along when a list is copied from a page."""
    return not line or line.startswith(("#", "// ", "```"))


def split_lines(text: str) -> list[str]:
    # Not str.splitlines, which also splits at characters that URLs and titles may hold.
    return io.StringIO(text, newline="").readlines()
