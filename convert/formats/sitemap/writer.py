"""Writes sitemaps and indexes."""

from collections.abc import Sequence
from functools import lru_cache

from convert.errors import Problem, Quibble, quoted
from convert.formats.encoder import Shard
from convert.formats.markup.escaping import DECLARATION, escape_attribute, escape_url, legal
from convert.formats.markup.namespaces import PART_SPACES, URIS
from convert.formats.sitemap.parts import PartWriter
from convert.formats.writer import Writer
from convert.model.entry import Entry
from convert.values import dates, numbers, urls

# The schema's minimum for <loc>.
_SHORTEST_URL = 12


class _SitemapWriter(Writer):
    root: str
    spaces: tuple[str, ...] = ()

    def header(self, shard: Shard) -> str:
        header = DECLARATION
        if stylesheet := self.setup.stylesheet:
            href = escape_attribute(legal(stylesheet))
            kind = "text/css" if stylesheet.endswith(".css") else "text/xsl"
            header += f'<?xml-stylesheet type="{kind}" href="{href}"?>\n'
        declarations = "".join(f' xmlns:{space}="{URIS[space]}"' for space in self.spaces)
        return f'{header}<{self.root} xmlns="{URIS["sitemap"]}"{declarations}>\n'

    def footer(self, shard: Shard) -> str:
        return f"</{self.root}>\n"

    def url(self, entry: Entry) -> str:
        url = super().url(entry)
        if len(url) < _SHORTEST_URL:
            if len(url := urls.normal(url)) < _SHORTEST_URL:
                raise urls.UnusableUrl("url-length", f"{quoted(url)} is too short for the schema")
            self.problem("url-encoded", f"written as {url}", entry, Quibble)
        return url

    def lastmod(self, entry: Entry) -> str:
        if not entry.lastmod:
            return ""
        return f"<lastmod>{self.parts(entry).date('lastmod', entry.lastmod)}</lastmod>"

    def parts(self, entry: Entry) -> PartWriter:
        return PartWriter(
            entry.loc, lambda code, text, kind=Problem: self.problem(code, text, entry, kind)
        )


class UrlsetWriter(_SitemapWriter):
    root = "urlset"
    spaces = PART_SPACES

    def record(self, entry: Entry) -> str:
        return self._record(entry, self.url(entry), self.lastmod(entry))

    def records(self, entries: Sequence[Entry]) -> list[bytes]:
        locs = [entry.loc for entry in entries]
        lastmods = {entry.lastmod for entry in entries}
        if not (
            urls.all_publishable(locs)
            and min(map(len, locs)) >= _SHORTEST_URL
            and all(map(dates.is_plain, filter(None, lastmods)))
        ):
            return super().records(entries)
        return [
            self._record(e, e.loc, f"<lastmod>{e.lastmod}</lastmod>" if e.lastmod else "").encode()
            for e in entries
        ]

    def _record(self, entry: Entry, url: str, lastmod: str) -> str:
        rest = _hints(entry.changefreq, entry.priority)
        if (
            entry.priority
            and entry.priority < 0.1
            and numbers.within_schema(entry.priority) != entry.priority
        ):
            message = f"the priority {entry.priority} has too many digits, and was rounded"
            self.problem("respelled", message, entry, Quibble)
        if entry.alternates or entry.images or entry.videos or entry.news or entry.extensions:
            rest += self.parts(entry).of_entry(entry)
        return f"<url><loc>{escape_url(url)}</loc>{lastmod}{rest}</url>\n"


class IndexWriter(_SitemapWriter):
    root = "sitemapindex"

    def record(self, entry: Entry) -> str:
        loc = escape_url(self.url(entry))
        extensions = self.parts(entry).extensions(entry.extensions)
        return f"<sitemap><loc>{loc}</loc>{self.lastmod(entry)}{extensions}</sitemap>\n"


@lru_cache(maxsize=1024)
def _hints(changefreq: str | None, priority: float | None) -> str:
    hints = f"<changefreq>{changefreq}</changefreq>" if changefreq else ""
    return (
        hints
        if priority is None
        else f"{hints}<priority>{numbers.spell(numbers.within_schema(priority))}</priority>"
    )
