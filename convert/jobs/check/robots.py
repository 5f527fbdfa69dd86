"""Which URLs a robots.txt blocks."""

import re
from collections.abc import Iterator

from convert import limits
from convert.context import Context
from convert.errors import InputError, Problem
from convert.formats import catalogue
from convert.formats.detection import open_document
from convert.model.entry import Entry
from convert.options import Input
from convert.reading.arguments import Sources, is_url
from convert.reading.settings import ReadSettings
from convert.values import urls
from convert.values.crawl_rules import CrawlRules


class Robots:
    """`address` is where it was fetched from. Without one, it speaks for each page's own host."""

    def __init__(self, text: str, address: str | None, crawler: str) -> None:
        self._rules = CrawlRules(text)
        self._site = address and _site(address)
        self._crawler = crawler

    def faults(self, entries: list[Entry]) -> Iterator[tuple[Entry, Problem]]:
        for entry in entries:
            media = ((v.thumbnail_loc, v.content_loc, v.player_loc) for v in entry.videos)
            for url in (entry.loc, *(url for each in media for url in each if url)):
                if self._blocks(url, entry):
                    yield entry, entry.problem("blocked-by-robots", f"robots.txt blocks {url}")

    def allowed(self, entries: list[Entry]) -> list[Entry]:
        return [entry for entry in entries if not self._blocks(entry.loc, entry)]

    def _blocks(self, url: str, page: Entry) -> bool:
        is_ours = urls.is_web(url) and _site(url) == (self._site or _site(page.loc))
        return bool(is_ours) and not self._rules.allow(url, self._crawler)


def named_robots(given: Input, reading: ReadSettings, crawler: str, context: Context) -> Robots:
    """From --robots. A bare site address stands for its robots.txt."""
    if is_url(given) and not re.search(r"://[^/]+/.", str(given)):
        given = str(given).rstrip("/") + "/robots.txt"
    with (
        Sources([given], reading.network, context) as sources,
        sources.open(sources.input(given)) as content,
    ):
        _, document = open_document(content, named=catalogue.TEXT)
        if document.head.content and document.head.content[0].startswith("<"):
            raise InputError("this is markup, not a robots.txt", code="unrecognised")
        text = document.text.take(limits.ROBOTS_SIZE)[: limits.ROBOTS_SIZE]
    # The user means these rules for these pages, as when trying a live site's on a staging one.
    return Robots(text, None, crawler)


def _site(url: str) -> str:
    return urls.host(url).removeprefix("www.")
