"""Writes RSS 2.0 and Atom 1.0. What a feed needs and an entry lacks is derived, and said."""

import re
from functools import partial

from convert.formats.encoder import Shard
from convert.formats.feeds.identity import atom_id, rss_guid
from convert.formats.markup.escaping import DECLARATION, REFERENCE, escape, escape_url, legal
from convert.formats.markup.namespaces import URIS
from convert.formats.writer import Writer
from convert.model.entry import SUMMARY_TYPE, Entry
from convert.values import dates, urls

_NO_SITE = "http://localhost/"


def _is_html(entry: Entry) -> bool:
    return entry.extra.get(SUMMARY_TYPE) == "html"


class _FeedWriter(Writer):
    def site(self, shard: Shard) -> str:
        base = self.setup.base_url
        return urls.encode(
            base or (urls.origin(urls.as_meant(shard.first.loc)) if shard.first else _NO_SITE)
        )

    def feed_title(self, shard: Shard) -> str:
        title = self.setup.title
        if not title:
            title = urls.host(self.site(shard))
            if shard.number == 1:
                self.setup.reporter.add(
                    "derived-value", f"the feed's title is {title}; see --title"
                )
        return escape(legal(title))

    def element(self, tag: str, text: str | None, entry: Entry, attributes: str = "") -> str:
        if not text:
            return ""
        return (
            f"<{tag}{attributes}>{escape(legal(text, partial(self.problem, entry=entry)))}</{tag}>"
        )

    def derived_title(self, entry: Entry) -> str:
        self.problem("derived-value", "the title was made from the URL", entry)
        return urls.readable_name(entry.loc)

    def check_instant(self, entry: Entry, lastmod: str) -> None:
        if not dates.is_instant(lastmod):
            what = "UTC (see --timezone)" if dates.is_zoneless(lastmod) else "its start in UTC"
            self.problem(
                "derived-value", f"a feed needs an instant; {lastmod} is taken as {what}", entry
            )


class RssWriter(_FeedWriter):
    def header(self, shard: Shard) -> str:
        title = self.feed_title(shard)
        header = (
            f'{DECLARATION}<rss version="2.0">\n<channel>\n<title>{title}</title>\n'
            f"<link>{escape_url(self.site(shard))}</link>\n<description>{title}</description>\n"
        )
        if updated := self.setup.updated:
            header += f"<lastBuildDate>{dates.for_rss(updated)}</lastBuildDate>\n"
        return header

    def record(self, entry: Entry) -> str:
        url = escape_url(self.url(entry))
        title = entry.title or (None if entry.summary else self.derived_title(entry))
        date = ""
        if entry.lastmod:
            self.check_instant(entry, entry.lastmod)
            date = f"<pubDate>{dates.for_rss(entry.lastmod)}</pubDate>"
        guid = f"<guid>{url}</guid>"
        if own := rss_guid(entry):
            guid = self.element("guid", own[0], entry, "" if own[1] else ' isPermaLink="false"')
        # Readers take both as HTML, the title at least as far as its references go.
        title = title and re.sub(f"(?={REFERENCE})&", "&amp;", title)
        summary = entry.summary
        if summary and not _is_html(entry):
            summary = escape(summary).replace("&#13;", "\r")
        return (
            f"<item>{self.element('title', title, entry)}<link>{url}</link>{guid}"
            f"{date}{self.element('description', summary, entry)}</item>\n"
        )

    def footer(self, shard: Shard) -> str:
        return "</channel>\n</rss>\n"


class AtomWriter(_FeedWriter):
    @property
    def _updated(self) -> str:
        assert self.setup.updated
        return dates.for_atom(self.setup.updated)

    def header(self, shard: Shard) -> str:
        title, site = self.feed_title(shard), escape_url(self.site(shard))
        identity = site if shard.number == 1 else f"{site}#{shard.number}"
        return (
            f'{DECLARATION}<feed xmlns="{URIS["atom"]}">\n<title>{title}</title>\n'
            f'<id>{identity}</id>\n<link href="{site}"/>\n<updated>{self._updated}</updated>\n'
            f"<author><name>{title}</name></author>\n"
        )

    def record(self, entry: Entry) -> str:
        url = escape_url(self.url(entry))
        title = self.element("title", entry.title or self.derived_title(entry), entry)
        if entry.lastmod:
            self.check_instant(entry, entry.lastmod)
        else:
            self.problem("derived-value", f"the entry has no date, and gets {self._updated}", entry)
        updated = dates.for_atom(entry.lastmod or self._updated)
        identity = self.element("id", atom_id(entry), entry) or f"<id>{url}</id>"
        summary = self.element("summary", entry.summary, entry, ' type="html"' * _is_html(entry))
        return (
            f'<entry>{title}<link href="{url}"/>{identity}<updated>{updated}</updated>'
            f"{summary}</entry>\n"
        )

    def footer(self, shard: Shard) -> str:
        return "</feed>\n"
