"""The rules for one entry that no conversion cares about."""

from collections.abc import Iterator
from datetime import UTC, datetime

from convert import limits
from convert.errors import Problem, quoted
from convert.jobs.check.engines import Engine
from convert.model.entry import Alternate, Entry
from convert.values import dates, urls
from convert.values.languages import is_hreflang

_DAY = 24 * 3600
# A day has begun somewhere this long before it does in UTC.
_EARLIEST_ZONE = 14 * 3600
_NEWS_AGE = 2 * _DAY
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

    def faults(self, entries: list[Entry]) -> Iterator[tuple[Entry, Problem]]:
        if dated := [entry for entry in entries if entry.lastmod]:
            first = self._first_dated = self._first_dated or dated[0]
            self._dates_differ = self._dates_differ or any(
                e.lastmod != first.lastmod for e in dated
            )
            self._same_dates += len(dated)
        for entry in entries:
            for code, message in self._faults(entry):
                yield entry, entry.problem(code, message)

    def last_faults(self) -> Iterator[Problem]:
        first = self._first_dated
        if first and not self._dates_differ and self._same_dates >= _FEWEST_FOR_SAME_LASTMOD:
            message = (
                f"all {self._same_dates:,} dates are {first.lastmod}, so engines will ignore them"
            )
            yield first.problem("same-lastmod", message)

    def _faults(self, entry: Entry) -> Iterator[tuple[str, str]]:
        engine = self._engine
        if "#" in entry.loc:
            yield "fragment", f"engines drop the fragment of {entry.loc}"
        if engine.longest_url < len(entry.loc.encode()) <= limits.URL_LENGTH:
            yield "engine-limit", f"{engine.name} takes URLs of up to {engine.longest_url} bytes"
        if entry.lastmod and entry.lastmod > self._surely_past:
            leeway = 0 if dates.is_instant(entry.lastmod) else _EARLIEST_ZONE
            if dates.instant(entry.lastmod) > self._now + leeway:
                yield "future-lastmod", f"{entry.lastmod} is in the future"
        published = entry.news and entry.news.publication_date
        if (
            published
            and dates.is_parsed(published)
            and dates.last_instant(published) < self._now - _NEWS_AGE
        ):
            yield "old-news", f"published {published}, more than two days ago"
        if entry.alternates and (links := hreflang_links(entry)):
            yield from _hreflang_faults(entry, links)


def _hreflang_faults(entry: Entry, links: list[Alternate]) -> Iterator[tuple[str, str]]:
    codes = [link.hreflang or "" for link in links]
    for code in codes:
        if not is_hreflang(code):
            yield (
                "hreflang-code",
                f"{quoted(code)} is not a language with an optional script and region",
            )
    if urls.normal(entry.loc) not in {urls.normal(link.href or "") for link in links}:
        yield "hreflang-no-self", f"{entry.loc} is not among its own alternates"
    if "x-default" not in map(str.lower, codes):
        yield "hreflang-no-default", f"{entry.loc} has no x-default alternate"
