"""Writes RSS 2.0 and Atom 1.0. What a feed needs and an entry lacks is derived, and said."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import repeat

from convert.formats.encoder import Shard
from convert.formats.feeds.identity import atom_id, rss_guid
from convert.formats.markup.escaping import (
    DECLARATION,
    REFERENCE,
    each_escaped,
    escape,
    escape_url,
    is_legal,
    legal,
)
from convert.formats.markup.namespaces import URIS
from convert.formats.writer import ColumnWriter
from convert.model.entry import SUMMARY_TYPE, Entry
from convert.values import dates, urls

_NO_SITE = "http://localhost/"
_REFERENCE_START = re.compile(f"(?={REFERENCE})&")


def _is_html(entry: Entry) -> bool:
    return entry.extra.get(SUMMARY_TYPE) == "html"


def _as_html(entry: Entry) -> str:
    summary = entry.summary or ""
    return summary if _is_html(entry) else escape(summary).replace("&#13;", "\r")


class _FeedWriter(ColumnWriter):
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

    def elements(
        self,
        tag: str,
        texts: Sequence[str],
        entries: Sequence[Entry],
        attributes: Iterable[str] = repeat(""),
    ) -> list[str]:
        """Empty where there is no text."""
        if not is_legal("".join(texts)):
            texts = [
                legal(text, partial(self.problem, entry=entry))
                for text, entry in zip(texts, entries, strict=True)
            ]
        pairs = zip(each_escaped(texts, escape), attributes, strict=False)
        return [text and f"<{tag}{own}>{text}</{tag}>" for text, own in pairs]

    def derived_title(self, entry: Entry) -> str:
        self.problem("derived-value", "the title was made from the URL", entry)
        return urls.readable_name(entry.loc)

    def check_instant(self, entry: Entry, lastmod: str) -> str:
        if not dates.is_instant(lastmod):
            what = "UTC (see --timezone)" if dates.is_zoneless(lastmod) else "its start in UTC"
            self.problem(
                "derived-value", f"a feed needs an instant; {lastmod} is taken as {what}", entry
            )
        return lastmod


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

    def texts(self, entries: Sequence[Entry], locs: Sequence[str]) -> list[str]:
        links = each_escaped(locs, escape_url)
        titles = [e.title or ("" if e.summary else self.derived_title(e)) for e in entries]
        days = [e.lastmod and dates.for_rss(self.check_instant(e, e.lastmod)) for e in entries]
        # Readers take a summary as HTML, and a title at least as far as its references go.
        titles = [_REFERENCE_START.sub("&amp;", t) if "&" in t else t for t in titles]
        summaries = [_as_html(entry) if entry.summary else "" for entry in entries]
        columns = zip(
            self._guids(entries, links),
            self.elements("title", titles, entries),
            links,
            [f"<pubDate>{day}</pubDate>" if day else "" for day in days],
            self.elements("description", summaries, entries),
            strict=True,
        )
        return [
            f"<item>{title}<link>{link}</link>{guid}{date}{summary}</item>\n"
            for guid, title, link, date, summary in columns
        ]

    def _guids(self, entries: Sequence[Entry], links: Sequence[str]) -> list[str]:
        own = [(entry.extra and rss_guid(entry)) or ("", True) for entry in entries]
        flags = ("" if is_link else ' isPermaLink="false"' for _, is_link in own)
        guids = self.elements("guid", [text for text, _ in own], entries, flags)
        return [guid or f"<guid>{link}</guid>" for guid, link in zip(guids, links, strict=True)]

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

    def texts(self, entries: Sequence[Entry], locs: Sequence[str]) -> list[str]:
        titles = [entry.title or self.derived_title(entry) for entry in entries]
        ids = [(entry.extra and atom_id(entry)) or "" for entry in entries]
        types = (' type="html"' * _is_html(entry) for entry in entries)
        columns = zip(
            self.elements("title", titles, entries),
            each_escaped(locs, escape_url),
            list(map(self._date, entries)),
            self.elements("id", ids, entries),
            self.elements("summary", [entry.summary or "" for entry in entries], entries, types),
            strict=True,
        )
        return [
            f'<entry>{title}<link href="{link}"/>{identity or f"<id>{link}</id>"}'
            f"<updated>{date}</updated>{summary}</entry>\n"
            for title, link, date, identity, summary in columns
        ]

    def _date(self, entry: Entry) -> str:
        if entry.lastmod:
            return dates.for_atom(self.check_instant(entry, entry.lastmod))
        self.problem("derived-value", f"the entry has no date, and gets {self._updated}", entry)
        return self._updated

    def footer(self, shard: Shard) -> str:
        return "</feed>\n"
