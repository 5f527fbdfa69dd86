"""The first bytes of an input, from which its format and its layout are detected."""

import io
from functools import cached_property
from itertools import islice

from msgspec import Struct

from convert.values.text import trim

SAMPLE_LINES = 60


class Head(Struct, eq=False, dict=True):
    """The start of an input, as a sniffer sees it.

    `data` has the bytes after decompression, and `text` has them decoded. `is_whole` says that the
    input ends there. A sniffer should decide by content, and use `name` and `suffix` only to settle
    a tie. The size of a head never depends on how the input arrived.
    """

    data: bytes
    text: str
    name: str  # The file name in lower case, without a compression suffix.
    suffix: str
    url_columns: tuple[str, ...]  # What --column loc=NAME names.
    is_whole: bool

    @property
    def is_binary(self) -> bool:
        """Whether the input is not text. A stray NUL does not make it binary."""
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
        return list(islice(found, SAMPLE_LINES))


def is_comment(line: str) -> bool:
    """Return whether a trimmed line is empty, a comment, or a code fence copied from a page."""
    return not line or line.startswith(("#", "// ", "```"))


def split_lines(text: str) -> list[str]:
    # str.splitlines would also split at characters that URLs and titles may hold.
    return io.StringIO(text, newline="").readlines()
