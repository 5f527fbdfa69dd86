"""Writes RSS 2.0 and Atom 1.0. A required value that an entry lacks is derived and reported.

An item keeps its id from feed to feed, because feed readers show an item with a new id as new.
"""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import repeat
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from convert.advice import advise
from convert.formats.encoder import Capacity, Shard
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

if TYPE_CHECKING:
    from convert.formats.item_ids import WrittenIds

_NO_SITE = "http://localhost/"
_REFERENCE_START = re.compile(f"(?={REFERENCE})&")


def _is_html(entry: Entry) -> bool:
    return entry.extra.get(SUMMARY_TYPE) == "html"


def _as_html(entry: Entry) -> str:
    summary = entry.summary or ""
    return summary if _is_html(entry) else escape(summary).replace("&#13;", "\r")


def _self_link(shard: Shard, tag: str, kind: str) -> str:
    if not shard.url:
        return ""
    href = escape_url(urls.encode(shard.url))
    return f'<{tag} href="{href}" rel="self" type="application/{kind}+xml"/>\n'


class _FeedWriter(ColumnWriter):
    _ids: "WrittenIds | None" = None

    def add(self, entries: Sequence[Entry], room: Capacity) -> int:
        taken, left_out = super().add(entries, room), set(map(id, self.left_out))
        if ids := _own_ids(e for e in entries[:taken] if e.extra and id(e) not in left_out):
            from convert.formats.item_ids import WrittenIds

            self._ids = self._ids or WrittenIds(self.setup.temp_dir)
            self._ids.add(ids)
        return taken

    def finish(self) -> None:
        for problem in self._ids.clashes() if self._ids else ():
            self.setup.reporter.tell(problem)
        super().finish()

    def close(self) -> None:
        if self._ids:
            self._ids.close()

    def site(self, shard: Shard) -> str:
        if base := self.setup.base_url:
            return urls.encode(base)
        return urls.encode(urls.origin(urls.as_meant(shard.first.loc)) if shard.first else _NO_SITE)

    def feed_title(self, shard: Shard) -> str:
        title = self.setup.title
        if not title:
            title = urls.host(self.site(shard))
            if shard.number == 1:
                message = f"the feed's title is {title}"
                advice = advise("to choose another, pass {}", title=None)
                self.setup.reporter.add("derived-value", message, advice=advice)
        return escape(legal(title))

    def elements(
        self,
        tag: str,
        texts: Sequence[str],
        entries: Sequence[Entry],
        attributes: Iterable[str] = repeat(""),
    ) -> list[str]:
        """Return a `tag` element for each text, or "" where the text is empty."""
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
            message = f"a feed needs a time and a zone, so {lastmod} is taken as {what}"
            self.problem("derived-value", message, entry)
        return lastmod


class RssWriter(_FeedWriter):
    def header(self, shard: Shard) -> str:
        title, own_link = self.feed_title(shard), _self_link(shard, "atom:link", "rss")
        prefixes = own_link and f' xmlns:atom="{URIS["atom"]}"'
        header = (
            f'{DECLARATION}<rss version="2.0"{prefixes}>\n<channel>\n<title>{title}</title>\n'
            f"<link>{escape_url(self.site(shard))}</link>\n<description>{title}</description>\n"
            f"{own_link}"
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
            f'<id>{identity}</id>\n<link href="{site}"/>\n{_self_link(shard, "link", "atom")}'
            f"<updated>{self._updated}</updated>\n<author><name>{title}</name></author>\n"
        )

    def texts(self, entries: Sequence[Entry], locs: Sequence[str]) -> list[str]:
        titles = [entry.title or self.derived_title(entry) for entry in entries]
        ids = [(entry.extra and atom_id(entry)) or "" for entry in entries]
        types = (' type="html"' if _is_html(entry) else "" for entry in entries)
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


# An RSS guid may be any text, but an Atom id must be an IRI. This prefix makes it one, reversibly.
_GUID = "urn:guid:"


def id_key(entry: Entry) -> str | None:
    """Return the key of `extra` that holds the item's id. A table's row number does not count."""
    if _text(entry.extra.get("guid")):
        return "guid"
    text = _text(entry.extra.get("id"))
    is_json_feed = "content_html" in entry.extra or "content_text" in entry.extra
    return "id" if text and (is_json_feed or urls.has_scheme(text)) else None


def held_keys(entry: Entry) -> tuple[str | None, ...]:
    return SUMMARY_TYPE, id_key(entry)


def _own_ids(entries: Iterable[Entry]) -> list[tuple[Entry, str]]:
    """Return each entry that brings an id, with that id as a guid."""
    keys = ((entry, id_key(entry)) for entry in entries)
    return [(entry, _as_guid(_text(entry.extra[key]))) for entry, key in keys if key]


def _as_guid(text: str) -> str:
    return unquote(text.removeprefix(_GUID)) if text.startswith(_GUID) else text


def rss_guid(entry: Entry) -> tuple[str, bool] | None:
    """Return the item's guid, and whether that is the page's address."""
    if not (key := id_key(entry)):
        return None
    value = entry.extra[key]
    text = urls.without_credentials(_text(value))
    flags = {name.lower(): flag for name, flag in value.items()} if isinstance(value, dict) else {}
    is_link = key == "guid" and str(flags.get("ispermalink")).lower() != "false"
    return _as_guid(text), is_link and bool(urls.is_web(text))


def atom_id(entry: Entry) -> str | None:
    if not (guid := rss_guid(entry)):
        return None
    is_iri = urls.has_scheme(guid[0]) and len(guid[0].split()) == 1
    return guid[0] if is_iri else _GUID + quote(guid[0])


def _text(value: object) -> str:
    text = value.get("text") if isinstance(value, dict) else value
    return str(text) if isinstance(text, str | int) else ""
