"""Writes llms.txt. The entries come grouped by section."""

from collections.abc import Sequence

from convert.formats.encoder import Shard
from convert.formats.llms.markdown import escape, escape_url
from convert.formats.llms.sections import section_of
from convert.formats.markup.escaping import text_of_html
from convert.formats.writer import Writer
from convert.model.entry import SUMMARY_TYPE, Entry
from convert.values import urls


class LlmsWriter(Writer):
    _section: str | None = None

    def header(self, shard: Shard) -> str:
        site = self.setup.base_url or (shard.first and urls.as_meant(shard.first.loc))
        return f"# {escape(self.setup.title or (urls.host(site) if site else 'Sitemap'))}\n"

    def records(self, entries: Sequence[Entry]) -> list[bytes]:
        self._section = (
            section_of(self.shard.last, self.setup.base_url) if self.shard.last else None
        )
        return super().records(entries)

    def record(self, entry: Entry) -> str:
        item = f"- [{escape(self._title(entry, url := self.url(entry)))}]({escape_url(url)})"
        if summary := entry.summary:
            is_html = entry.extra.get(SUMMARY_TYPE) == "html"
            item += f": {escape(' '.join(text_of_html(summary).split()) if is_html else summary)}"
        if (section := section_of(entry, self.setup.base_url)) != self._section:
            item, self._section = f"\n## {escape(section)}\n\n{item}", section
        return item + "\n"

    def _title(self, entry: Entry, url: str) -> str:
        if title := entry.title or (entry.news and entry.news.title):
            return title
        self.problem("derived-value", "it has no title, so one is made from its URL", entry)
        return urls.readable_name(url)
