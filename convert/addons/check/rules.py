"""Holds the rules that only `check` applies, since a conversion has no need of them.

`FileRules` judges a whole file, `PageRules` single entries, and `ScopeRules` their hosts and
folders. `across` has the rules for several entries, and `robots` those for a robots.txt.
"""

import ipaddress
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import PurePath

from convert import limits
from convert.addons.check.findings import Engine, Fault
from convert.advice import advise
from convert.errors import Problem, SchemaProblem, quoted
from convert.model.entry import Alternate, Entry, count_with
from convert.reading.visiting import Visit
from convert.values import dates, urls
from convert.values.languages import is_hreflang


class FileRules:
    def __init__(self, visit: Visit, engine: Engine, *, allows_empty: bool) -> None:
        self._allows_empty = allows_empty
        self._visit = visit
        self._engine = engine
        self._news = 0

    def add(self, entries: list[Entry]) -> None:
        self._news += count_with("news", entries)

    def last_faults(self, *, has_left_out: bool) -> Iterator[Problem]:
        for code, message in self._whole_file_faults():
            yield Problem(code, message, self._visit.source.name)
        if not (self._visit.summary.entries or has_left_out or self._allows_empty):
            kind = SchemaProblem if self._visit.document.summary().may_be_empty else Problem
            yield kind("no-entries", "the file has no entries", self._visit.source.name)

    def _whole_file_faults(self) -> Iterator[tuple[str, str]]:
        visit, engine = self._visit, self._engine
        kind, parent = visit.format.published_as, visit.route.parent
        entries, size = visit.summary.entries, visit.summary.bytes or 0
        encoding = visit.document.decoder.encoding
        if encoding not in ("utf-8", *(engine.other_list_encodings if kind == "list" else ())):
            yield "not-utf8", f"the file's encoding is {encoding}; save it as UTF-8"
        if kind == "index" and parent and parent.format.published_as == "index":
            message = f"this index is listed in the index {parent.source.name}"
            yield "nested-index", f"{message}; list its sitemaps there instead"
        if kind in engine.unread_kinds:
            message = f"{engine.name} does not read {visit.format.name} files"
            yield "engine-limit", f"{message}; publish an XML sitemap instead"
        if not visit.format.is_for_engines:
            return
        for code, count, noun, most in (
            ("too-many-entries", entries, "entries", limits.FILE_ENTRIES),
            ("too-large", size, "bytes uncompressed", engine.most_bytes),
            ("too-many-news", self._news, "news entries", limits.FILE_NEWS),
        ):
            if count > most:
                yield code, f"the file has {count:,} {noun}, and the limit is {most:,}; split it"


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
            if not self._dates_differ:
                self._dates_differ = any(entry.lastmod != first.lastmod for entry in dated)
            self._same_dates += len(dated)
        longest = self._engine.longest_url
        for entry in entries:
            if "#" in entry.loc:
                yield entry, entry.problem("fragment", f"engines drop the fragment of {entry.loc}")
            if longest < len(entry.loc.encode()) <= limits.URL_LENGTH:
                message = f"{self._engine.name} takes URLs of up to {longest} bytes; shorten it"
                yield entry, entry.problem("engine-limit", message)
            if entry.news and (fault := self._news_fault(entry.news.publication_date)):
                yield entry, entry.problem(*fault)
            if entry.alternates and (links := hreflang_links(entry)):
                for code, message in self._hreflang_faults(entry, links):
                    yield entry, entry.problem(code, message)

    def date_faults(self, entries: list[Entry]) -> Iterator[tuple[Entry, Problem]]:
        """Yield the faults in `lastmod`. These rules hold for the lines of an index too."""
        for entry in entries:
            if not (lastmod := entry.lastmod) or _SURELY_NOT_EARLY < lastmod < self._surely_past:
                continue
            if lastmod < "1970" or dates.instant(lastmod) < 0:
                message = f"Search Console rejects {lastmod}, which is before 1970; correct it"
                yield entry, entry.problem("early-lastmod", message)
            elif self._is_future(lastmod):
                message = f"{lastmod} is in the future; check the date and its time zone"
                yield entry, entry.problem("future-lastmod", message)

    def last_faults(self) -> Iterator[Fault]:
        first = self._first_dated
        if first and not self._dates_differ and self._same_dates >= _FEWEST_FOR_SAME_LASTMOD:
            message = (
                f"all {self._same_dates:,} dates are {first.lastmod}, so engines will ignore them; "
                "give each page the date of its last change, or none"
            )
            yield first.loc, first.problem("same-lastmod", message)

    def _is_future(self, date: str) -> bool:
        return dates.instant(date) > self._now + (0 if dates.is_instant(date) else _EARLIEST_ZONE)

    def _news_fault(self, published: str | None) -> tuple[str, str] | None:
        if not (published and dates.is_parsed(published)):
            return None
        if self._is_future(published):
            return "future-lastmod", f"the article is dated {published}; list it once it is out"
        if dates.last_instant(published) < self._now - _NEWS_AGE:
            message = f"the article of {published} is over two days old; remove its news tags"
            return "old-news", message
        return None

    def _hreflang_faults(self, entry: Entry, links: list[Alternate]) -> Iterator[tuple[str, str]]:
        codes = [link.hreflang or "" for link in links]
        hrefs = [link.href or "" for link in links]
        for code in codes:
            if not is_hreflang(code):
                message = (
                    f"{quoted(code)} is not a language code; write one like en, en-GB or zh-Hant"
                )
                yield "hreflang-code", message
        if entry.loc not in hrefs and urls.identity(entry.loc) not in map(urls.identity, hrefs):
            yield "hreflang-no-self", f"{entry.loc} has no hreflang link to itself; add one"
        languages = set(map(str.lower, codes))
        if len(languages) < len(codes):
            yield from _conflicts(links)
        if "x-default" not in languages and entry.file not in self._files_without_default:
            self._files_without_default.add(entry.file)
            message = f"{entry.loc} is this file's first page with no x-default link; add one"
            yield "hreflang-no-default", message


def _conflicts(links: list[Alternate]) -> Iterator[tuple[str, str]]:
    """Yield a fault for each language with several pages. Mobile and PDF versions are exempt."""
    pages = defaultdict[tuple[str, str | None, str | None], set[str]](set)
    for link in links:
        version = (link.hreflang or "").lower(), link.media, link.type
        pages[version].add(urls.identity(link.href or ""))
    for (language, _, _), found in pages.items():
        if len(found) > 1:
            one, other, *_ = sorted(found)
            message = f"{quoted(language)} leads to both {one} and {other}; keep one of the links"
            yield "hreflang-conflict", message


# A local host's name has no dot, or has an ending that is reserved for private use.
_LOCAL_NAME = r"[^.]*|.*\.(?:localhost|localdomain|local|lan|internal|test|invalid|home\.arpa)"


class ScopeRules:
    def __init__(self, visit: Visit, base_url: str | None, allowed: frozenset[str]) -> None:
        route = visit.route
        self._code = "foreign-child" if visit.format.is_index else "foreign-host"
        self._allowed = allowed
        self._folder = _folder_of(visit, base_url)
        self._host = urls.host(self._folder) if self._folder else None
        self._index_folders = _index_folders(visit, base_url)
        # The user has said that these hosts are the site's. A local index says no such thing.
        addresses = [base_url, *(each.source.url for each in (*route.ancestors, visit))]
        self._stated = allowed | {urls.host(address) for address in addresses if address}
        # robots.txt vouches for its own host's URLs, wherever the sitemap is served.
        self._vouched = None
        self._is_secure = False  # That robots.txt, or the sitemap that it names, has https.
        for step in [*(above.route for above in route.ancestors), route]:
            if step.parent and step.parent.format.vouches and step.listed:
                address = step.parent.source.url or base_url or step.listed.loc
                self._vouched = urls.host(address)
                self._is_secure = any(map(_is_https, (address, step.listed.loc)))

    def faults(self, entries: list[Entry]) -> Iterator[tuple[Entry, Problem]]:
        if not (locs := [entry.loc for entry in entries]):
            return
        self._host = self._host or urls.host(locs[0])
        hosts, normal = _hosts_of(locs), urls.all_normal(locs)
        may_be_local = any(map(self._is_local, hosts | _hosts_of(_links_of(entries))))
        is_below = not self._folder or all(url.startswith(self._folder) for url in normal)
        has_http = self._is_secure and not all(map(_is_https, normal))
        if is_below and hosts == {self._host} and not (may_be_local or has_http):
            return
        for entry, url in zip(entries, normal, strict=True):
            host = urls.host(entry.loc)
            if host == self._vouched and self._is_secure and not _is_https(url):
                message = f"{entry.loc} is an http address of an https site; list the https one"
                yield entry, entry.problem("out-of-scope", message)
            elif host == self._vouched or (
                host != self._host and urls.is_among(host, self._allowed)
            ):
                pass
            elif host != self._host:
                own = self._vouched or self._host
                advice = advise("if it is yours too, pass {}", allow_host=host)
                yield entry, entry.problem(self._code, f"{host} is not {own}", advice=advice)
                continue
            elif self._folder and not url.startswith(self._folder):
                message = (
                    f"{entry.loc} is not below {self._folder}, where this file is served; "
                    "serve the file from the site's root, or name it in robots.txt"
                )
                # Multilingual sites list /about/ in /en/sitemap.xml, below an index at the top.
                kind = SchemaProblem if url.startswith(self._index_folders) else Problem
                yield entry, entry.problem("out-of-scope", message, kind)
            if may_be_local and (local := self._local_url(entry)):
                message = f"search engines cannot reach {local}"
                advice = advise("if that host is meant, pass {}", allow_host=urls.host(local))
                yield entry, entry.problem("local-host", message, advice=advice)

    def _local_url(self, entry: Entry) -> str | None:
        links = filter(urls.is_web, (entry.loc, *_links_of([entry])))
        return next((url for url in links if self._is_local(urls.host(url))), None)

    def _is_local(self, host: str) -> bool:
        return _is_private(host) and not urls.is_among(host, self._stated)


def _is_https(url: str) -> bool:
    return url[:6].lower() == "https:"


def _folder_of(visit: Visit, base_url: str | None) -> str | None:
    """Return the URL of the folder that a file is served from, if that is known."""
    listed = visit.route.listed
    if not (address := visit.source.url or (listed.loc if listed else base_url)):
        return None
    path = urls.normal(urls.without_credentials(address)).partition("?")[0]
    return path[: path.rfind("/") + 1]


def _index_folders(visit: Visit, base_url: str | None) -> tuple[str, ...]:
    """Return the URLs of the folders of the indexes that led to a file."""
    indexes = [each for each in visit.route.ancestors if each.format.published_as == "index"]
    folders = (_folder_of(index, base_url) or _folder_above(visit, index) for index in indexes)
    return tuple(filter(None, folders))


def _folder_above(child: Visit, index: Visit) -> str | None:
    """Return the URL of a local index's folder, from how far above its child it is on disk."""
    folder, file, index_file = _folder_of(child, None), child.source.location, index.source.location
    if not (folder and file and index_file):
        return None
    levels = len(PurePath(file.key()).parts) - len(PurePath(index_file.key()).parts)
    return urls.join(folder, "./" + "../" * levels)


def _links_of(entries: list[Entry]) -> list[str]:
    """Return the URLs of the entries' alternates, images and videos."""
    links = [link.href for entry in entries for link in entry.alternates]
    links += [image.loc for entry in entries for image in entry.images]
    for video in [video for entry in entries for video in entry.videos]:
        links += (video.thumbnail_loc, video.content_loc, video.player_loc)
    return list(filter(None, links))


def _hosts_of(links: list[str]) -> set[str]:
    """Return the hosts of those links that have one, parsing each distinct host only once."""
    if links and urls.is_web(links[0]) and urls.share_origin(links, links[0]):
        return {urls.host(links[0])}
    addresses = re.findall(r"\n((?i:https?)://[^/?#\n]*)", "\n" + "\n".join(links))
    return set(map(urls.host, set(addresses)))


@lru_cache(maxsize=64)
def _is_private(host: str) -> bool:
    """Return whether a host can be reached only from its own machine or network."""
    name = re.sub(r"\.?(?::\d+)?$", "", host).strip("[]")
    try:
        return not ipaddress.ip_address(name).is_global
    except ValueError:
        return bool(re.fullmatch(_LOCAL_NAME, name))
