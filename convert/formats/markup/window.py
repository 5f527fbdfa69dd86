"""Holds the part of a document that the scanner is reading, and finds where records end."""

import io
import re
from functools import lru_cache
from typing import NamedTuple

from convert import limits
from convert.errors import record_too_large
from convert.storage.chunks import Chunks

# Below this, looking at an unfinished token again costs less than waiting for more input.
_CHEAP_TO_RESCAN = 4096
_CLOSERS = {"<![CDATA[": "]]>", "<!--": "-->", "<?": "?>"}
# With more open records than this, we assume missing end tags rather than real nesting.
_MOST_NESTED = 16


class NeedMore(Exception):
    """The window ends before the token at its position does."""


class Extent(NamedTuple):
    end: int
    is_closed: bool
    # Another record starts here, inside this one. If the outer record is broken, it ends here.
    nested_start: int | None = None


class Window:
    def __init__(self, source: Chunks[str]) -> None:
        self.text = ""
        self.at = 0
        self.line = 1
        self.is_last = False
        self._source = source
        self._newlines = io.IncrementalNewlineDecoder(None, translate=True)
        # Searches are cached, so that many unclosed sections do not each scan the whole window.
        self._next: dict[str, tuple[int, int]] = {}
        self._reopened = (-1, -1)

    def refill(self) -> None:
        """Read more text. A long unfinished token doubles the window, to keep time linear."""
        rest = self.text[self.at :]
        if len(rest) > 2 * limits.RECORD_SIZE:
            raise record_too_large(self.line)
        wanted = min(len(rest), limits.RECORD_SIZE // 2) if len(rest) > _CHEAP_TO_RESCAN else 1
        piece = self._source.take(wanted)
        self.is_last = not piece
        self.text, self.at = rest + self._newlines.decode(piece, self.is_last), 0
        self._next.clear()
        self._reopened = (-1, -1)

    def advance(self, end: int) -> str:
        """Move on to `end`, and return what was passed."""
        if end - self.at > limits.RECORD_SIZE:
            raise record_too_large(self.line)
        passed = self.text[self.at : end]
        self.at = end
        self.line += passed.count("\n")
        return passed

    def wait(self) -> None:
        """Raise `NeedMore`, unless the input has ended."""
        if len(self.text) - self.at > limits.RECORD_SIZE:
            raise record_too_large(self.line)
        if not self.is_last:
            raise NeedMore

    def section_end(self, start: int, opener: str) -> int | None:
        """Return the end of the CDATA section, comment or instruction at `start`, if any."""
        closer, inside = _CLOSERS[opener], start + len(opener)
        end = self._find(closer, inside)
        if end < 0:
            if not self.is_last and len(self.text) - start <= limits.RECORD_SIZE:
                raise NeedMore
            return None
        if opener == "<!--" and self.text.find(opener, inside, end) >= 0:
            return None
        return end + len(closer)

    def record_extent(self, tag: str, start: int, containers: tuple[str, ...]) -> Extent | None:
        """Find the end of the record whose content begins at `start`, or None if cut off."""
        marks, own = _marks(tag, containers), tag.lower()
        nested: list[str] = []
        nested_start = None
        while mark := marks.search(self.text, start):
            start = mark.end()
            if not mark["name"]:
                start = self._past_section(mark, tag)
            elif not mark["slash"]:
                if not mark[0].endswith("/>"):
                    nested_start = nested_start or mark.start()
                    nested.append(mark["name"].lower())
                    if len(nested) > _MOST_NESTED:
                        return Extent(nested_start, False)
            elif nested and nested[-1] == mark["name"].lower():
                nested.pop()
            elif mark["name"].lower() == own:
                return Extent(mark.end(), True, nested_start)
            else:
                return Extent(nested_start or mark.start(), False)
        if not nested_start or len(self.text) - self.at <= limits.RECORD_SIZE:
            self.wait()
        return Extent(nested_start, False) if nested_start else None

    def _past_section(self, mark: re.Match[str], tag: str) -> int:
        end = self.section_end(mark.start(), mark[0].upper())
        if end is None:
            return mark.end()
        # A CDATA section that was never closed runs on to the end of the next record's.
        if self._reopened[0] != end:
            last = self.text.rfind("><![CDATA[", mark.end(), end)
            is_quoted = last >= 0 and self.text.find("]]", last, end - len("]]>")) >= 0
            self._reopened = end, -1 if is_quoted else last
        last = self._reopened[1]
        runs_on = 0 <= self._find(f"</{tag}>", mark.end()) <= last - len(tag) - 2
        return mark.end() if runs_on else end

    def _find(self, text: str, start: int) -> int:
        searched_from, found = self._next.get(text, (start + 1, -1))
        if start < searched_from or 0 <= found < start:
            found = self.text.find(text, start)
            self._next[text] = start, found
        return found


@lru_cache(maxsize=16)
def _marks(tag: str, containers: tuple[str, ...]) -> re.Pattern[str]:
    names = "|".join(map(re.escape, (tag, *containers)))
    return re.compile(
        rf"<(?:!\[CDATA\[|!--|\?|(?P<slash>/?)(?P<name>(?ai:{names}))(?:>|[\s/][^<>]*+>))"
    )
