"""Finds the faults that show only among several entries, which may be in different files.

They are duplicates, hreflang links that are not returned, and pages whose language is in dispute.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from convert.addons.check.findings import Fault
from convert.addons.check.rules import hreflang_links
from convert.errors import Problem, place
from convert.model.entry import Alternate, Entry
from convert.storage.spill import Sorter
from convert.values import urls

# A sorted item says one of three things about a page: that it is listed, that it links to another
# page, or that it should, because the other links to it. Items sort by their fields, which are:
#   page, other page (empty for a listing), kind, file, line,
#   the languages that the page is given, and the URL as written if it is not in normal spelling.
_LISTED, _LINKS_TO, _SHOULD_LINK_TO = "abc"
_MOST_LANGUAGES = 10_000


class AcrossFiles:
    """Compares the entries of all files, by sorting on disk."""

    def __init__(self, sorter: Sorter) -> None:
        self._sorter = sorter
        self._languages: set[str] = set()  # The languages of the pages that were listed.
        self._files: dict[str | None, int] = {}

    def add(self, entries: list[Entry]) -> None:
        items = []
        for entry, page in zip(entries, urls.identities([e.loc for e in entries]), strict=True):
            file = self._files.setdefault(entry.file, len(self._files))
            where = f"{file:07}\0{entry.line or 0:012}"
            written = "" if entry.loc == page else entry.loc
            links = _languages_by_page(entry, page) if entry.alternates else {}
            own = links.pop(page, "")
            items.append(f"{page}\0\0{_LISTED}\0{where}\0{own}\0{written}")
            if own and len(self._languages) < _MOST_LANGUAGES:
                self._languages.update(own.split())
            for other, codes in links.items():
                items.append(f"{page}\0{other}\0{_LINKS_TO}\0{where}\0\0")
                items.append(f"{other}\0{page}\0{_SHOULD_LINK_TO}\0{where}\0{codes}\0{written}")
        self._sorter.extend(list(map(str.encode, items)))

    def faults(self) -> Iterator[Fault]:
        files = list(self._files)
        items = (item.decode().split("\0", 6) for item in self._sorter)
        for page, group in groupby(items, itemgetter(0)):
            yield from self._faults_of(page, group, files)

    def _faults_of(
        self, page: str, items: Iterable[list[str]], files: list[str | None]
    ) -> Iterator[Fault]:
        first = linked = None
        named_by = first_codes = ""  # The first page to give this one languages, and those.
        for _, other, kind, file, line, codes, written in items:
            where = files[int(file)], int(line)
            if kind == _LINKS_TO:
                linked = other
            elif kind == _LISTED and first is None:
                first = where
            elif kind == _LISTED and first:
                earlier = place(*first).rstrip(": ")
                message = f"{page} is already listed at {earlier}; remove one of the two"
                yield written or page, Problem("duplicate", message, *where)
            # An unlisted page may have its links in a file that we were not given.
            elif other != linked and (first or not self._languages.isdisjoint(codes.split())):
                why = "does not link back" if first else "is in no sitemap, so cannot link back"
                message = f"{page} {why} to {other}; give both pages the same hreflang links"
                yield written or other, Problem("hreflang-no-return", message, *where)
            if not first_codes:
                named_by, first_codes = other or page, codes
            elif other and codes != first_codes and _differ(codes, first_codes):
                message = (
                    f"{other} gives {page} the language {codes.replace(' ', ' and ')}, but "
                    f"{named_by} gives it {first_codes.replace(' ', ' and ')}; correct one of them"
                )
                yield written or other, Problem("hreflang-conflict", message, *where)


def _differ(codes: str, others: str) -> bool:
    """Return whether two lists of languages have none in common. A page may serve several."""
    return bool(codes) and set(codes.split()).isdisjoint(others.split())


def _languages_by_page(entry: Entry, page: str) -> dict[str, str]:
    """Return the languages, with spaces between them, of each page that an entry links to."""
    found = defaultdict[str, str](str)
    for link in hreflang_links(entry):
        other = page if link.href == entry.loc else urls.identity(link.href or "")
        found[other] = f"{found[other]} {_language(link)}".strip()
    return found


def _language(link: Alternate) -> str:
    """Return a link's language in lower case, or "" for x-default, which any file may hold."""
    code = (link.hreflang or "").lower()
    return code if code != "x-default" and code.isprintable() else ""
