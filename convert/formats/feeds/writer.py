"""Writes RSS 2.0 and Atom 1.0. What a feed needs and an entry lacks is derived, and said."""

from functools import cached_property, partial

from convert.formats.markup.escaping import DECLARATION, escape, escape_url, legal
from convert.formats.markup.namespaces import URIS
from convert.formats.writer import Page, Writer
from convert.model.entry import Entry
from convert.values import dates, urls

_NO_SITE = "http://localhost/"


class _FeedWriter(Writer):
    def site(self, page: Page) -> str:
        base = urls.folder(self.job.options.get("base_url"), "--base-url")
        return urls.encode(base or (urls.origin(page.first.loc) if page.first else _NO_SITE))

    def feed_title(self, page: Page) -> str:
        title = self.job.options.get("title")
        if not title:
            title = urls.host(self.site(page))
            if page.number == 1:
                self.job.report.add("derived-value", f"the feed's title is {title}; see --title")
        return escape(legal(title))

    def element(self, tag: str, text: str | None, entry: Entry) -> str:
        if not text:
            return ""
        return f"<{tag}>{escape(legal(text, partial(self.problem, entry=entry)))}</{tag}>"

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
    def header(self, page: Page) -> str:
        title = self.feed_title(page)
        header = (
            f'{DECLARATION}<rss version="2.0">\n<channel>\n<title>{title}</title>\n'
            f"<link>{escape_url(self.site(page))}</link>\n<description>{title}</description>\n"
        )
        if updated := self.job.options.get("updated"):
            built = dates.for_rss(dates.from_option(updated, "--updated"))
            header += f"<lastBuildDate>{built}</lastBuildDate>\n"
        return header

    def record(self, entry: Entry) -> str:
        url = escape_url(self.url(entry))
        title = entry.title or (None if entry.summary else self.derived_title(entry))
        date = ""
        if entry.lastmod:
            self.check_instant(entry, entry.lastmod)
            date = f"<pubDate>{dates.for_rss(entry.lastmod)}</pubDate>"
        return (
            f"<item>{self.element('title', title, entry)}<link>{url}</link><guid>{url}</guid>"
            f"{date}{self.element('description', entry.summary, entry)}</item>\n"
        )

    def footer(self, page: Page) -> str:
        return "</channel>\n</rss>\n"


class AtomWriter(_FeedWriter):
    @cached_property
    def _updated(self) -> str:
        if updated := self.job.options.get("updated"):
            return dates.for_atom(dates.from_option(updated, "--updated"))
        if self.job.newest:
            return dates.for_atom(self.job.newest)
        self.job.report.add(
            "derived-value", "no entry has a date, so the clock's is used; see --updated"
        )
        return dates.now()

    def header(self, page: Page) -> str:
        title, site = self.feed_title(page), escape_url(self.site(page))
        identity = site if page.number == 1 else f"{site}#{page.number}"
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
        return (
            f'<entry>{title}<link href="{url}"/><id>{url}</id><updated>{updated}</updated>'
            f"{self.element('summary', entry.summary, entry)}</entry>\n"
        )

    def footer(self, page: Page) -> str:
        return "</feed>\n"
