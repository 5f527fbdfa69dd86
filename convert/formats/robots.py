"""robots.txt, read as an index of the sitemaps that it names."""

import re
from collections.abc import Iterable, Iterator

from convert.errors import InputError
from convert.formats.document import Document
from convert.formats.format import Format
from convert.formats.head import Head
from convert.model.entry import Entry
from convert.values.text import trim

_DIRECTIVE = r"(?i)(?:user-agent|(?:dis)?allow|site-?map|crawl-delay|host)\s*:"
_SITEMAP = r"(?i)site-?map\s*:([^#]*)"


def _sniff(head: Head) -> bool:
    found = [bool(re.match(_DIRECTIVE, line)) for line in head.content]
    return any(found) and 2 * sum(found) > len(found)


def _read(document: Document) -> Iterator[Iterable[Entry]]:
    named = False
    for first, lines in document.lines():
        for number, line in enumerate(lines, first):
            if found := re.match(_SITEMAP, trim(line)):
                named = True
                entry = document.entry({"loc": found[1]}, number)
                yield [entry] if entry else []
    if not named:
        raise InputError("this robots.txt has no Sitemap: line", code="no-entries")


ROBOTS = Format(
    name="robots",
    file_names=("robots.txt",),
    sniffer=_sniff,
    reader=_read,
    is_index=True,
    vouches=True,
)
