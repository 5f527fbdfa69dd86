"""The part of `check` that finds the URLs that a robots.txt blocks."""

import re
from collections.abc import Iterator

from convert import limits
from convert.context import Context
from convert.errors import InputError, Problem
from convert.formats import catalogue
from convert.formats.detection import open_document
from convert.model.entry import Entry
from convert.options import Input
from convert.reading.inputs import Sources, is_url
from convert.reading.settings import ReadSettings
from convert.storage.http import FetchError, fetch_robots
from convert.values import urls
from convert.values.crawl_rules import CrawlRules


class Robots:
    """The rules of the robots.txt at `address`. Without one, they apply to each page's host."""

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


def named_robots(robots: Input, reading: ReadSettings, crawler: str, context: Context) -> Robots:
    """Read the file that --robots names. A bare site address stands for its robots.txt."""

    def read(file: Input, size: int = limits.ROBOTS_SIZE) -> str:
        with (
            Sources([file], reading.network, context) as sources,
            sources.open(sources.input(file)) as content,
        ):
            _, document = open_document(content, named=catalogue.TEXT)
            if document.head.content and document.head.content[0].startswith("<"):
                raise InputError("this is markup, not a robots.txt", code="unrecognised")
            return document.text.take(size)[:size]

    is_site = is_url(robots) and not re.search(r"://[^/]+/.", str(robots))
    text = fetch_robots(str(robots), read) if is_site else read(robots)
    if isinstance(text, FetchError):  # The user asked for these rules, so they must exist.
        raise text
    # The user means these rules for these pages, as when trying a live site's on a staging one.
    return Robots(text, None, crawler)


def _site(url: str) -> str:
    return urls.host(url).removeprefix("www.")
