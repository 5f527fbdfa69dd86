"""The rules that span all files: duplicates and return links. Sorting on disk finds both."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from convert.errors import Problem, place
from convert.jobs.check.findings import Fault
from convert.jobs.check.pages import hreflang_links
from convert.model.entry import Alternate, Entry
from convert.storage.spill import Sorter
from convert.values import urls

# An item is a page, another page, a kind, a place, a language, and the URL at that place if it is
# not in its normal spelling. In sorted order, a page's own listings come first, and for each other
# page, the link to it comes before any wish for that link.
_LISTED, _LINKS_TO, _SHOULD_LINK_TO = "abc"
_MOST_LANGUAGES = 10_000


class AcrossFiles:
    def __init__(self, sorter: Sorter) -> None:
        self._sorter = sorter
        self._languages: set[str] = set()  # Of the pages that were listed.
        self._files: dict[str | None, int] = {}

    def add(self, entries: list[Entry]) -> None:
        items = []
        for entry, page in zip(entries, urls.all_normal([e.loc for e in entries]), strict=True):
            file = self._files.setdefault(entry.file, len(self._files))
            where = f"{file:07}\0{entry.line or 0:012}"
            written = "" if entry.loc == page else entry.loc
            items.append(f"{page}\0\0{_LISTED}\0{where}\0\0{written}")
            if not entry.alternates:
                continue
            links: dict[str, str] = {}  # The language of each page that this one links to.
            for link in hreflang_links(entry):
                other = page if link.href == entry.loc else urls.normal(link.href or "")
                links[other] = max(_language(link), links.get(other, ""))
            if len(self._languages) < _MOST_LANGUAGES:
                self._languages.add(links.pop(page, ""))
            for other, language in links.items():
                if other != page:
                    items.append(f"{page}\0{other}\0{_LINKS_TO}\0{where}\0\0")
                    wish = f"{other}\0{page}\0{_SHOULD_LINK_TO}\0{where}\0{language}\0{written}"
                    items.append(wish)
        self._sorter.extend(list(map(str.encode, items)))

    def faults(self) -> Iterator[Fault]:
        files = list(self._files)
        items = (item.decode().split("\0", 6) for item in self._sorter)
        for page, group in groupby(items, itemgetter(0)):
            first = linked = None
            for _, other, kind, file, line, language, written in group:
                where = files[int(file)], int(line)
                if kind == _LINKS_TO:
                    linked = other
                elif kind == _LISTED and first is None:
                    first = where
                elif kind == _LISTED and first:
                    message = f"{page} is already listed at {place(*first).rstrip(': ')}"
                    yield written or page, Problem("duplicate", message, *where)
                # An unlisted page may have its links in a file that we were not given.
                elif other != linked and (first or (language and language in self._languages)):
                    why = "does not link back" if first else "is in no sitemap, so cannot link back"
                    message = f"{page} {why} to {other}"
                    yield written or other, Problem("hreflang-no-return", message, *where)


def _language(link: Alternate) -> str:
    """Empty for x-default, which any file may hold."""
    code = (link.hreflang or "").lower()
    return code if code != "x-default" and code.isprintable() else ""
