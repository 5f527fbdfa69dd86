"""Reads a robots.txt as an index of the sitemaps that it names."""

import re
from collections.abc import Iterable, Iterator

from convert import limits
from convert.errors import InputError
from convert.formats.document import Document
from convert.formats.format import Format
from convert.formats.head import Head
from convert.model.entry import Entry
from convert.values.text import trim

_KNOWN = r"(?i)(?:user-agent|(?:dis)?allow|site-?map)\s*:|site-?map\s+https?:"
_ANY_DIRECTIVE = r"(?i)(?!https?:)[a-z][\w-]*\s*:|site-?map\s"
# The colon may be missing, and so may the whole key.
_SITEMAP = r"(?i)(?:site-?maps?\s*[:\s]|(?=https?://))([^#]*)"


def _sniff(head: Head) -> bool:
    directives = sum(bool(re.match(_ANY_DIRECTIVE, line)) for line in head.content)
    is_known = any(re.match(_KNOWN, line) for line in head.content)
    return is_known and 2 * directives > len(head.content)


def _read(document: Document) -> Iterator[Iterable[Entry]]:
    document.learn(crawl_rules=document.text.peek(limits.ROBOTS_SIZE)[: limits.ROBOTS_SIZE])
    is_named = False
    for first, lines in document.lines():
        for number, line in enumerate(lines, first):
            if found := re.match(_SITEMAP, trim(line)):
                is_named = True
                yield filter(None, [document.entry({"loc": found[1]}, number)])
    if not is_named:
        raise InputError("this robots.txt has no Sitemap: line", code="no-entries")


ROBOTS = Format(
    name="robots",
    file_names=("robots.txt",),
    sniffer=_sniff,
    reader=_read,
    is_index=True,
    vouches=True,
    may_be_child=lambda head: False,
)
