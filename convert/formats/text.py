"""Text sitemaps: one URL a line."""

import re
from collections.abc import Iterable, Iterator, Sequence

from convert import limits
from convert.errors import quoted
from convert.formats.document import Document
from convert.formats.format import Format
from convert.formats.head import Head, is_comment
from convert.formats.writer import ColumnWriter
from convert.model.entry import Entry
from convert.model.lot import Lot, Record
from convert.values import numbers, urls
from convert.values.text import trim

_TIME = r"[T ]\d\d?:[\d:.]++ ?(?:Z|UTC|[+-][\d:]++)?"
_WITH_VALUES = (
    r"(?P<loc>\S++)"
    rf"(?:\s++(?P<lastmod>\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}(?:{_TIME})?))?"
    rf"(?:\s++(?P<changefreq>{'|'.join(numbers.CHANGEFREQS)}))?"
    r"(?:\s++(?P<priority>0\.\d++|1\.0++))?"
)


def _sniff(head: Head) -> bool:
    found = sum(map(urls.looks_like_url, head.content))
    if not found or head.content[0].startswith("<"):
        return False
    is_meant = head.suffix == ".txt" or bool(urls.is_web(head.content[0]))
    return is_meant or 2 * found >= len(head.content)


def _read(document: Document) -> Iterator[Iterable[Entry]]:
    document.bare_words = not any(map(urls.is_web, document.head.content))
    sample = document.head.content
    for mark in "" if document.head.suffix == ".txt" else ",;|":
        if len(sample) > 1 and {line.count(mark) for line in sample} == {
            sample[0].count(mark) or -1
        }:
            message = f"read each line as one URL; if {mark} parts columns, pass -f csv"
            document.problem("guessed-layout", message, 1)
    for first, lines in document.lines():
        texts = list(map(str.strip, lines))
        if texts and urls.all_plain(texts):
            yield document.entries_of(Lot({"loc": texts}, range(first, first + len(texts))))
        else:
            yield document.entries(_records(document, first, texts))


def _records(document: Document, first: int, texts: list[str]) -> Iterator[Record]:
    for number, text in enumerate(map(trim, texts), first):
        if not is_comment(text):
            yield _record(document, text, number), number, None


def _record(document: Document, text: str, line: int) -> dict[str, str]:
    """A URL may have spaces in it, but what follows a space may be a comment or its values."""
    if len(text.split(maxsplit=1)) == 1:
        return {"loc": text}
    if comment := re.search(r"\s#", text):
        document.problem(
            "skipped-text", f"{quoted(text[comment.start() + 1 :], 40)} is a comment", line
        )
        text = trim(text[: comment.start()])
    found = re.fullmatch(_WITH_VALUES, text) if len(text) <= limits.URL_LENGTH else None
    if not found or not any(found.groups()[1:]):
        return {"loc": text}
    document.problem(
        "guessed-layout", f"read what follows {quoted(found['loc'])} as its values", line
    )
    return found.groupdict("")


class _TextWriter(ColumnWriter):
    def texts(self, entries: Sequence[Entry], locs: Sequence[str]) -> list[str]:
        return [loc + "\n" for loc in locs]

    def block(self, entries: Sequence[Entry]) -> bytes | None:
        locs = [entry.loc for entry in entries]
        return ("\n".join(locs) + "\n").encode() if self.are_ready(locs) else None


TXT = Format(
    name="txt",
    suffixes=(".txt",),
    sniffer=_sniff,
    reader=_read,
    writer=_TextWriter,
    published_as="list",
    record_mark=b"\n",
    may_be_blank=True,
)
