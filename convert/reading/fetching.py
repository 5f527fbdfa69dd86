"""Turns URLs into sources: inputs, bare site addresses, and the children of an index.

`Sources` imports this module when it meets its first URL, so local runs never load urllib3.
"""

import os
import re
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from convert import limits
from convert.context import Context
from convert.errors import InputError, Problem
from convert.formats import catalogue
from convert.formats.detection import consulted
from convert.storage.http import FetchError, fetch_robots
from convert.storage.http.cache import prepare_folder
from convert.storage.http.client import Client, Trust
from convert.storage.http.download import Download, DownloadQueue
from convert.storage.network import NetworkSettings
from convert.storage.sources import Content, Source
from convert.threads import SharedCall, start_thread
from convert.values import urls

_USUAL_PATHS = ("/sitemap.xml", "/sitemap_index.xml", "/sitemap-index.xml", "/wp-sitemap.xml")
_NO_FOLDER = r"[?#]|\.[a-zA-Z]\w*+\Z"  # A query, or the suffix of a file.
_PAGE_TAG = (
    rb"(?is)\A(?:\xef\xbb\xbf|\s|<!--.*?-->|<\?.*?>)*+<(?:!doctype\s++html|html|head|meta)\b"
)
_PAGE_START = 4096
# After any other status the file may well exist, and a different file would give other entries.
_REFUSALS = range(400, 429)
# An input that is ahead has temporary files, sockets and cache files. This leaves some to spare.
_FILES_PER_INPUT = 24


class _RobotsFile(NamedTuple):
    download: Download
    why_unused: str | None = None  # None if the file names a sitemap.
    text: str | None = None


class Fetcher:
    """Gives the sources for a run's URLs, some of which have been downloading for a while."""

    def __init__(self, settings: NetworkSettings, context: Context) -> None:
        self._settings = settings
        self._context = context
        self._client = Client(settings)
        self._queue = DownloadQueue()
        self._local_trust = Trust.of(settings)
        self._ahead: dict[str, _UrlInput] = {}
        self._current: _UrlInput | None = None
        if settings.cache:
            prepare_folder(settings.cache)

    def start_ahead(self, later: Iterable[str], is_read: Callable[[str], bool]) -> None:
        """Start on the inputs that come next. `is_read` says which children the run will read."""
        for url in islice(later, _most_inputs_ahead()):
            if url not in self._ahead:
                self._ahead[url] = _UrlInput(url, self._settings, self._download)
                self._ahead[url].start_ahead(is_read)

    def input(self, url: str) -> Source:
        """Return the source for the input whose turn has come, and report how it was found."""
        if self._current:
            self._current.close()
        self._current = self._ahead.pop(url, None) or _UrlInput(url, self._settings, self._download)
        download = self._current.in_its_turn()
        if note := self._current.note:
            self._context.reporter.tell(note)
        return download

    def child(self, parent: Source, url: str) -> Source:
        """Return an index's child. A local index is the user's own, and may lead to any host."""
        if not isinstance(parent, Download):
            return self._download(url, self._local_trust)
        parent.trust.check(parent.url, url)
        started = self._current.children.pop((parent, url), None) if self._current else None
        return started or self._download(url, parent.trust)

    def forget(self, source: Source) -> None:
        """Remove a source that could not be read from the cache."""
        if isinstance(source, Download):
            source.forget()

    def close(self) -> None:
        # The last goes first, or else closing one would let the next begin its request.
        for each in filter(None, (*reversed(self._ahead.values()), self._current)):
            each.close()
        self._client.close()

    def _download(self, url: str, trust: Trust) -> Download:
        return Download(url, self._client, trust, self._queue, self._context.temp_dir)


def _most_inputs_ahead() -> int:
    """Return how many inputs may download ahead. It is fewer where few files may be open."""
    open_files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    if open_files < 0:
        return limits.INPUTS_AHEAD
    return min(limits.INPUTS_AHEAD, open_files // _FILES_PER_INPUT)


class _UrlInput:
    """Finds the download that an input stands for, in its turn or ahead of it in a thread.

    The thread also starts on the input's first children. It reports nothing: a note or a failure
    waits for the input's turn, so a run gives the same result however far ahead it was.
    """

    def __init__(
        self, url: str, settings: NetworkSettings, new_download: Callable[[str, Trust], Download]
    ) -> None:
        self.note: Problem | None = None
        self.children: dict[tuple[Download, str], Download] = {}  # By their index and their URL.
        self._url = url
        self._settings = settings
        self._new_download = new_download
        self._found = SharedCall(self._find)
        self._lock = threading.Lock()  # It guards `children` and the attributes below.
        self._tried: list[Download] = []
        self._is_due = self._is_closed = False

    def start_ahead(self, is_read: Callable[[str], bool]) -> None:
        start_thread(lambda: self._work_ahead(is_read))

    def in_its_turn(self) -> Download:
        """Return the input's download, or raise its failure. No more children start ahead."""
        with self._lock:
            self._is_due = True
            for download in self._tried:
                download.hurry()
        return self._found.result()

    def close(self) -> None:
        with self._lock:
            self._is_due = self._is_closed = True
            for download in (*reversed(self.children.values()), *self._tried):
                download.close()

    def _work_ahead(self, is_read: Callable[[str], bool]) -> None:
        # The reader will meet the same failure in its turn, and report it.
        with suppress(Exception):
            self._start_children(self._found.result(), is_read)

    def _start_children(self, index: Download, is_read: Callable[[str], bool]) -> None:
        """Start on the first children of a download that is an index, and then on theirs."""
        room = limits.CHILDREN_AHEAD - len(self.children)
        if self._is_due or not room:
            return
        with consulted(index.preview(), catalogue.INDEXES) as opened:
            listed = [entry.loc for entry in islice(opened.entries(), room)] if opened else []
        started = []
        for url in filter(is_read, listed):
            index.trust.check(index.url, url)
            with self._lock:
                if self._is_due:
                    return
                if all(url != other for _, other in self.children) and url != index.name:
                    child = self.children[index, url] = self._new_download(url, index.trust)
                    child.start()
                    started.append(child)
        for child in started:
            self._start_children(child, is_read)

    def _find(self) -> Download:
        try:
            rest = urls.split(urls.encode(self._url)).rest
        except urls.UnusableUrl:
            shown = re.sub(r"://.*@", "://", self._url, count=1)
            message = "this is not a usable URL; write it like https://example.com/sitemap.xml"
            raise FetchError(message, source=shown) from None
        trust = Trust.of(self._settings, self._url)
        if rest in ("", "/"):
            return self._site(self._url.rstrip("/"), trust)
        download = self._download(self._url, trust)
        if not re.search(_NO_FOLDER, rest) and _answers_as_folder(download):
            return self._sitemap_in_folder(download, trust) or download
        return download

    def _sitemap_in_folder(self, folder: Download, trust: Trust) -> Download | None:
        """Return a sitemap at a usual path below the input. None leaves the input's own failure."""
        try:
            found = self._usual_sitemap(self._url.rstrip("/"), trust)
        except InputError:
            return None
        # A site may redirect any sitemap.xml to that of the whole site, which was not asked for.
        if not _path_of(found.url).startswith(_path_of(folder.name).rstrip("/") + "/"):
            found.close()
            return None
        folder.forget()
        return found

    def _download(self, url: str, trust: Trust) -> Download:
        download = self._new_download(url, trust)
        with self._lock:
            self._tried.append(download)
            if self._is_closed:
                download.close()
            elif self._is_due:
                download.hurry()
        return download

    def _site(self, site: str, trust: Trust) -> Download:
        """Return the site's robots.txt if it names sitemaps, or else a sitemap at a usual path."""
        robots = fetch_robots(site, lambda url, size: _inspect(self._download(url, trust), size))
        if isinstance(robots, FetchError):
            if not _is_refusal(robots):
                raise robots
            found = self._usual_sitemap(site, trust)
            why, name = (None if robots.status == 404 else robots.cause), robots.source
        elif robots.why_unused:
            robots.download.close()
            found = self._usual_sitemap(site, trust)
            found.robots = (robots.download.url, robots.text) if robots.text else None
            why, name = robots.why_unused, robots.download.name
        else:
            return robots.download
        if why:
            self.note = Problem("no-robots", f"{why}; reading {found.name}", name)
        return found

    def _usual_sitemap(self, site: str, trust: Trust) -> Download:
        paths_by_reason: dict[str, list[str]] = {}
        for path in _USUAL_PATHS:
            download, why = self._download(site + path, trust), "it is no sitemap"
            try:
                if _has_sitemap(download):
                    return download
            except InputError as error:
                if not _is_refusal(error):
                    download.forget()
                    raise
                why = error.cause
            download.close()
            paths_by_reason.setdefault(why, []).append(path)
        tried = " or ".join(f"{', '.join(paths)} ({why})" for why, paths in paths_by_reason.items())
        message = f"robots.txt names no sitemap, and none is at {tried}; pass the sitemap's own URL"
        raise FetchError(message, source=urls.without_credentials(site))


def _inspect(robots: Download, size: int) -> _RobotsFile:
    """Find out whether a robots.txt names a sitemap. The download is closed only on failure."""
    try:
        with consulted(robots.preview(), [catalogue.ROBOTS], size=size) as opened:
            if not opened:
                return _RobotsFile(robots, "it is no robots.txt")
            if next(opened.entries(), None):
                return _RobotsFile(robots)
            if failure := opened.document.content.bytes.failure:
                raise failure
            return _RobotsFile(robots, "it names no sitemap", opened.document.summary().crawl_rules)
    except InputError:
        robots.forget()
        raise


def _answers_as_folder(download: Download) -> bool:
    """Return whether an address answers as a folder does: with a web page, or with a refusal.

    An address such as /feed/ looks like a folder too, and is read as it is.
    """
    with Content(download.preview()) as content:
        start = content.bytes.peek(_PAGE_START)[:_PAGE_START]
        if failure := content.bytes.failure:
            return _is_refusal(failure) and download.name.endswith("/")
    return bool(re.search(_PAGE_TAG, start)) and not _has_sitemap(download)


def _has_sitemap(download: Download) -> bool:
    with consulted(download.preview(), catalogue.PUBLISHED) as opened:
        return opened is not None


def _path_of(url: str) -> str:
    return urls.split(urls.normal(url)).rest


def _is_refusal(error: InputError) -> bool:
    return isinstance(error, FetchError) and error.status in _REFUSALS
