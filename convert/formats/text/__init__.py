"""Text sitemaps, which have one URL on each line."""

import re
from collections.abc import Sequence

from convert.advice import advise
from convert.errors import InputError, quoted
from convert.formats.document import Document
from convert.formats.format import Format
from convert.formats.head import Head
from convert.formats.writer import ColumnWriter
from convert.lazy import LazyImport
from convert.model.entry import Entry
from convert.values import urls

_SEMICOLON_IN_URL = r"&(?:amp;|#\w+;)++|;\w++="  # As in ;jsessionid=1.


def _sniff(head: Head) -> bool:
    found = sum(map(urls.looks_like_url, head.content))
    if not found or head.content[0].startswith("<"):
        return False
    is_meant = head.suffix == ".txt" or bool(urls.is_web(head.content[0]))
    return is_meant or 2 * found >= len(head.content)


def refuse_rows(document: Document) -> None:
    """Fail if an input that was only guessed to be a list may as well be rows without a header."""
    head = document.sniffed
    lines = [re.sub(_SEMICOLON_IN_URL, "", line) if ";" in line else line for line in head.content]
    mark = next((mark for mark in "|,;" if all(mark in line for line in lines)), None)
    if not mark or head.suffix == ".txt":
        return
    message = f"cannot tell whether '{mark}' separates columns in {quoted(head.content[0])}"
    advice = advise("if it does, pass {}", from_="csv")
    if document.content.source.url:  # Nobody can name the format of an index's child.
        document.problem("guessed-layout", f"{message}; read as one URL", 1, advice=advice)
    else:
        advice = advice.then(", ", advise("and if it belongs to the URLs, {}", from_="txt"))
        raise InputError(message, advice, line=1, code="ambiguous-column")


class _TextWriter(ColumnWriter):
    def texts(self, entries: Sequence[Entry], locs: Sequence[str]) -> list[str]:
        return [loc + "\n" for loc in locs]


TXT = Format(
    name="txt",
    suffixes=(".txt",),
    sniffer=_sniff,
    reader=LazyImport(f"{__name__}.reader", "read"),
    writer=_TextWriter,
    published_as="list",
    record_mark=b"\n",
    may_be_blank=True,
)
