"""Writes sitemaps and indexes."""

from collections.abc import Sequence
from functools import lru_cache

from convert.errors import SchemaProblem, quoted
from convert.formats.encoder import Shard
from convert.formats.markup.escaping import (
    DECLARATION,
    each_escaped,
    escape_attribute,
    escape_url,
    legal,
)
from convert.formats.markup.namespaces import PART_SPACES, URIS
from convert.formats.sitemap.parts import PartWriter
from convert.formats.writer import ColumnWriter
from convert.model.entry import Entry, beyond_core
from convert.model.field_columns import rows
from convert.values import numbers, urls

# The schema's minimum for <loc>.
_SHORTEST_URL = 12


class _SitemapWriter(ColumnWriter):
    root: str
    spaces: tuple[str, ...] = ()

    def header(self, shard: Shard) -> str:
        header = DECLARATION + self.setup.keyed_mark
        if stylesheet := self.setup.stylesheet:
            href = escape_attribute(legal(stylesheet))
            kind = "text/css" if stylesheet.endswith(".css") else "text/xsl"
            header += f'<?xml-stylesheet type="{kind}" href="{href}"?>\n'
        declarations = "".join(f' xmlns:{space}="{URIS[space]}"' for space in self.spaces)
        return f'{header}<{self.root} xmlns="{URIS["sitemap"]}"{declarations}>\n'

    def footer(self, shard: Shard) -> str:
        return f"</{self.root}>\n"

    def are_ready(self, locs: Sequence[str]) -> bool:
        return super().are_ready(locs) and min(map(len, locs)) >= _SHORTEST_URL

    def url(self, entry: Entry) -> str:
        url = super().url(entry)
        if len(url) < _SHORTEST_URL:
            if len(url := urls.normal(url)) < _SHORTEST_URL:
                raise urls.UnusableUrl("url-length", f"{quoted(url)} is too short for the schema")
            self.problem("url-encoded", f"written as {url}", entry, SchemaProblem)
        return url


class UrlsetWriter(_SitemapWriter):
    root = "urlset"
    spaces = PART_SPACES

    def texts(self, entries: Sequence[Entry], locs: Sequence[str]) -> list[str]:
        parts = PartWriter(self.problem, is_trial=self.is_trial)
        starts = [f"<url><loc>{loc}</loc>" for loc in each_escaped(locs, escape_url)]
        columns = [starts, parts.lastmods(entries), self._hints(entries)]
        if beyond_core(entries):
            columns += parts.of_entries(entries)
        return rows([*columns, ["</url>\n"] * len(entries)], len(entries))

    def _hints(self, entries: Sequence[Entry]) -> list[str]:
        priorities = [entry.priority for entry in entries]
        if too_long := {n for n in set(priorities) if n and numbers.within_schema(n) != n}:
            for entry in (entry for entry in entries if entry.priority in too_long):
                message = f"the priority {entry.priority} has too many digits, and was rounded"
                self.problem("respelled", message, entry, SchemaProblem)
        return list(map(_hints, [entry.changefreq for entry in entries], priorities))


class IndexWriter(_SitemapWriter):
    root = "sitemapindex"

    def texts(self, entries: Sequence[Entry], locs: Sequence[str]) -> list[str]:
        parts = PartWriter(self.problem, is_trial=self.is_trial)
        starts = [f"<sitemap><loc>{loc}</loc>" for loc in each_escaped(locs, escape_url)]
        columns = [starts, parts.lastmods(entries), parts.extensions(entries, entries)]
        return rows([*columns, ["</sitemap>\n"] * len(entries)], len(entries))


@lru_cache(maxsize=1024)
def _hints(changefreq: str | None, priority: float | None) -> str:
    hints = f"<changefreq>{changefreq}</changefreq>" if changefreq else ""
    return (
        hints
        if priority is None
        else f"{hints}<priority>{numbers.spell(numbers.within_schema(priority))}</priority>"
    )
