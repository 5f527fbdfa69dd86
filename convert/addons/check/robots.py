"""Finds the sitemaps, pages, images and videos that a robots.txt keeps an engine from fetching."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import quote

from convert import limits
from convert.addons.pages.crawl_rules import CrawlRules
from convert.addons.pages.probing import robots_text
from convert.context import Context
from convert.errors import Problem
from convert.model.entry import Entry
from convert.options import Input
from convert.reading.inputs import Sources, is_url
from convert.reading.settings import ReadSettings
from convert.reading.visiting import Visit
from convert.storage.http import FetchError, fetch_robots
from convert.values import urls

# A function that gets a URL and the page that lists it, and returns the rules for it if it has any.
RulesFor = Callable[[str, str], CrawlRules | None]


def rules_in(text: str, address: str | None) -> RulesFor:
    """Return the rules in a robots.txt. They hold on the site of `address`, or else of the page."""
    rules = CrawlRules(text)
    return lambda url, page: rules if urls.site(url) == urls.site(address or page) else None


class Robots:
    """Applies rules for a crawler. `has_pages` is false where --live judges the pages itself."""

    def __init__(self, rules_for: RulesFor, crawler: str, *, has_pages: bool = True) -> None:
        self._rules_for = rules_for
        self._crawler = crawler
        self._has_pages = has_pages

    def file_faults(self, visit: Visit, base_url: str | None) -> Iterator[Problem]:
        """Yield a fault if the file itself is blocked, under the address that leads to it."""
        source, listed = visit.source, visit.route.listed
        addresses = [listed and listed.loc, source.url and source.name, source.url]
        if base_url and source.location and not listed and visit.format.is_for_engines:
            addresses.append(base_url + quote(source.location.name, errors="surrogateescape"))
        if url := next((each for each in addresses if each and self._blocks(each, each)), None):
            message = f"robots.txt blocks the sitemap {url} itself; allow it there"
            yield Problem("blocked-by-robots", message, source.name)

    def faults(self, entries: list[Entry]) -> Iterator[tuple[Entry, Problem]]:
        for entry in entries:
            links = [(entry.loc, "")] if self._has_pages else []
            links += ((image.loc or "", "-Image") for image in entry.images)
            for video in entry.videos:
                media = (video.thumbnail_loc, video.content_loc, video.player_loc)
                links += ((url or "", "") for url in media)
            for url, ending in links:
                if self._blocks(url, entry.loc, ending):
                    message = f"robots.txt blocks {url}; allow it there, or stop listing it"
                    yield entry, entry.problem("blocked-by-robots", message)

    def allowed(self, entries: list[Entry]) -> list[Entry]:
        return [e for e in entries if not (self._has_pages and self._blocks(e.loc, e.loc))]

    def _blocks(self, url: str, page: str, ending: str = "") -> bool:
        """Return whether a URL is blocked. `ending` makes a name such as Googlebot-Image."""
        rules = self._rules_for(url, page) if urls.is_web(url) else None
        return rules is not None and not rules.allow(url, self._crawler + ending, self._crawler)


def named_robots(robots: Input, reading: ReadSettings, context: Context) -> str:
    """Read the file that --robots names. A bare site address stands for its robots.txt."""
    network = reading.network.for_side_files([robots], context.values.base_url)

    def read(file: Input, size: int = limits.ROBOTS_SIZE) -> str:
        with (
            Sources([file], network, context) as sources,
            sources.open(sources.input(file)) as content,
        ):
            return robots_text(content, size)

    is_site = is_url(robots) and not re.search(r"://[^/]+/.", str(robots))
    text = fetch_robots(str(robots), read) if is_site else read(robots)
    if isinstance(text, FetchError):  # The user asked for these rules, so they must exist.
        raise text
    return text
