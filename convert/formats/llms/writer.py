"""Writes llms.txt, and decides which section each page belongs to.

The writer gets its entries already grouped by `section_of`.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from convert.formats.encoder import Shard
from convert.formats.llms.markdown import escape, escape_url
from convert.formats.markup.escaping import text_of_html
from convert.formats.writer import Writer
from convert.model.entry import SUMMARY_TYPE, Entry
from convert.values import urls
from convert.values.sections import section


class LlmsWriter(Writer):
    _section: str | None = None

    def header(self, shard: Shard) -> str:
        site = self.setup.base_url or (shard.first and urls.as_meant(shard.first.loc))
        return f"# {escape(self.setup.title or (urls.host(site) if site else 'Sitemap'))}\n"

    def records(self, entries: Sequence[Entry]) -> list[bytes]:
        last = self.shard.last
        self._section = section_of(last, self.setup.base_url) if last else None
        return super().records(entries)

    def record(self, entry: Entry) -> str:
        url = self.url(entry)
        item = f"- [{escape(self._title(entry, url))}]({escape_url(url)})"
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


SECTION_KEY = "section"  # The key in `extra` for a section that the URL does not imply.
_FOR_TOP_PAGES = "Pages"


def is_implied_by_url(heading: str, url: str, base_url: str | None) -> bool:
    """Return whether a heading says no more than the URL does.

    The first folder always counts, since files from version 1.2 have `/post/` under "Post".
    """
    if heading == _heading(section(url, base_url)):
        return True
    folder = re.match(rf"{urls.ADDRESS}/([^/?#]++)/", url)
    return folder is not None and heading == _heading(folder[1])


@lru_cache(maxsize=256)
def _heading(folder: str) -> str:
    return urls.readable_step(folder) if folder else _FOR_TOP_PAGES


def section_of(entry: Entry, base_url: str | None = None) -> str:
    """Return the heading that an entry stands under."""
    stated = entry.extra.get(SECTION_KEY)
    return stated if isinstance(stated, str) else _heading(section(entry.loc, base_url))


def held_keys(entry: Entry) -> list[str]:
    """Return the keys of `extra` that llms.txt can express for this entry."""
    has_section = isinstance(entry.extra.get(SECTION_KEY), str)
    return [SUMMARY_TYPE, SECTION_KEY] if has_section else [SUMMARY_TYPE]
