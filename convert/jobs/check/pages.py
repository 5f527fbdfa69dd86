"""The rules for one entry that no conversion cares about."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

from convert import limits
from convert.errors import Problem, quoted
from convert.jobs.check.engines import Engine
from convert.jobs.check.findings import Fault
from convert.model.entry import Alternate, Entry
from convert.values import dates, urls
from convert.values.languages import is_hreflang

_DAY = 24 * 3600
# A day has begun somewhere this long before it does in UTC.
_EARLIEST_ZONE = 14 * 3600
_NEWS_AGE = 2 * _DAY
_SURELY_NOT_EARLY = "1970-01-02"  # A later date is not before 1970 in any zone.
# With fewer entries than this, one date for all is no sign of a generator's clock.
_FEWEST_FOR_SAME_LASTMOD = 3


def hreflang_links(entry: Entry) -> list[Alternate]:
    return [link for link in entry.alternates if link.hreflang and link.href]


class PageRules:
    def __init__(self, engine: Engine, now: float) -> None:
        self._engine = engine
        self._now = now
        self._surely_past = datetime.fromtimestamp(now - 2 * _DAY, UTC).date().isoformat()
        self._first_dated: Entry | None = None
        self._same_dates = 0
        self._dates_differ = False
        self._files_without_default: set[str | None] = set()

    def faults(self, entries: list[Entry]) -> Iterator[tuple[Entry, Problem]]:
        if dated := [entry for entry in entries if entry.lastmod]:
            first = self._first_dated = self._first_dated or dated[0]
            self._dates_differ = self._dates_differ or any(
                e.lastmod != first.lastmod for e in dated
            )
            self._same_dates += len(dated)
        longest = self._engine.longest_url
        for entry in entries:
            if "#" in entry.loc:
                yield entry, entry.problem("fragment", f"engines drop the fragment of {entry.loc}")
            if longest < len(entry.loc.encode()) <= limits.URL_LENGTH:
                message = f"{self._engine.name} takes URLs of up to {longest} bytes"
                yield entry, entry.problem("engine-limit", message)
            if entry.news and self._is_old(published := entry.news.publication_date):
                message = f"published {published}, more than two days ago"
                yield entry, entry.problem("old-news", message)
            if entry.alternates and (links := hreflang_links(entry)):
                for code, message in self._hreflang_faults(entry, links):
                    yield entry, entry.problem(code, message)

    def date_faults(self, entries: list[Entry]) -> Iterator[tuple[Entry, Problem]]:
        """The rules for `lastmod`, which hold for the lines of an index too."""
        for entry in entries:
            if not (lastmod := entry.lastmod) or _SURELY_NOT_EARLY < lastmod < self._surely_past:
                continue
            leeway = 0 if dates.is_instant(lastmod) else _EARLIEST_ZONE
            if lastmod < "1970" or dates.instant(lastmod) < 0:
                message = f"{lastmod} is before 1970, which Search Console calls an invalid date"
                yield entry, entry.problem("early-lastmod", message)
            elif dates.instant(lastmod) > self._now + leeway:
                yield entry, entry.problem("future-lastmod", f"{lastmod} is in the future")

    def last_faults(self) -> Iterator[Fault]:
        first = self._first_dated
        if first and not self._dates_differ and self._same_dates >= _FEWEST_FOR_SAME_LASTMOD:
            message = (
                f"all {self._same_dates:,} dates are {first.lastmod}, so engines will ignore them"
            )
            yield first.loc, first.problem("same-lastmod", message)

    def _is_old(self, published: str | None) -> bool:
        if not (published and dates.is_parsed(published)):
            return False
        return dates.last_instant(published) < self._now - _NEWS_AGE

    def _hreflang_faults(self, entry: Entry, links: list[Alternate]) -> Iterator[tuple[str, str]]:
        codes = [link.hreflang or "" for link in links]
        hrefs = [link.href or "" for link in links]
        for code in codes:
            if not is_hreflang(code):
                message = f"{quoted(code)} is not a language with an optional script and region"
                yield "hreflang-code", message
        if entry.loc not in hrefs and urls.normal(entry.loc) not in map(urls.normal, hrefs):
            yield "hreflang-no-self", f"{entry.loc} is not among its own alternates"
        languages = set(map(str.lower, codes))
        if len(languages) < len(codes):
            yield from _conflicts(links)
        if "x-default" not in languages and entry.file not in self._files_without_default:
            self._files_without_default.add(entry.file)
            message = f"{entry.loc} is the first page of this file with no x-default alternate"
            yield "hreflang-no-default", message


def _conflicts(links: list[Alternate]) -> Iterator[tuple[str, str]]:
    """Each language that leads to several pages. Its mobile or PDF version is no other page."""
    pages = defaultdict[tuple[str, str | None, str | None], set[str]](set)
    for link in links:
        version = (link.hreflang or "").lower(), link.media, link.type
        pages[version].add(urls.normal(link.href or ""))
    for (language, _, _), found in pages.items():
        if len(found) > 1:
            one, other, *_ = sorted(found)
            yield "hreflang-conflict", f"{quoted(language)} leads to both {one} and {other}"
