"""Turns URLs into sources: inputs, bare site addresses, and the children of an index.

`Sources` imports this module when it meets its first URL, so local runs never load urllib3.
"""

import re
from typing import NamedTuple

from convert.context import Context
from convert.errors import InputError
from convert.formats import catalogue
from convert.formats.detection import consulted
from convert.storage.http import FetchError, NetworkSettings, fetch_robots
from convert.storage.http.client import Client, Trust
from convert.storage.http.download import Download
from convert.storage.sources import Source
from convert.values import urls

_USUAL_PATHS = ("/sitemap.xml", "/sitemap_index.xml", "/sitemap-index.xml", "/wp-sitemap.xml")
# After any other status the file may well exist, and a different file would give other entries.
_REFUSALS = range(400, 429)


class _RobotsFile(NamedTuple):
    download: Download
    why_unused: str | None = None  # None if the file names a sitemap.
    text: str | None = None


class Fetcher:
    def __init__(self, settings: NetworkSettings, context: Context) -> None:
        self._settings = settings
        self._context = context
        self._client = Client(settings)
        self._local_trust = Trust.of(settings)

    def input(self, url: str) -> Source:
        try:
            rest = urls.split(urls.encode(url)).rest
        except urls.UnusableUrl:
            shown = re.sub(r"://.*@", "://", url, count=1)
            raise FetchError("this is not a usable URL", source=shown) from None
        trust = Trust.of(self._settings, url)
        if rest in ("", "/"):
            return self._site(url.rstrip("/"), trust)
        return self._download(url, trust)

    def child(self, parent: Source, url: str) -> Source:
        """Return an index's child. A local index is the user's own, and may lead to any host."""
        if not isinstance(parent, Download):
            return self._download(url, self._local_trust)
        parent.trust.check(parent.url, url)
        return self._download(url, parent.trust)

    def close(self) -> None:
        self._client.close()

    def _download(self, url: str, trust: Trust) -> Download:
        return Download(url, self._client, trust, self._context.temp_dir)

    def _site(self, site: str, trust: Trust) -> Source:
        """Return the site's robots.txt if it names sitemaps, or else a sitemap at a usual path."""
        robots = fetch_robots(site, lambda url, size: _inspect(self._download(url, trust), size))
        if isinstance(robots, FetchError):
            if not _is_refusal(robots):
                raise robots
            found = self._usual_sitemap(site, trust)
            why, name = (None if robots.status == 404 else robots.message), robots.source
        elif robots.why_unused:
            robots.download.close()
            found = self._usual_sitemap(site, trust)
            found.robots = (robots.download.url, robots.text) if robots.text else None
            why, name = robots.why_unused, robots.download.name
        else:
            return robots.download
        if why:
            self._context.reporter.add("no-robots", f"{why}; reading {found.name}", name)
        return found

    def _usual_sitemap(self, site: str, trust: Trust) -> Source:
        reasons = []
        for path in _USUAL_PATHS:
            download, why = self._download(site + path, trust), "it is no sitemap"
            try:
                with consulted(download.preview(), catalogue.PUBLISHED) as opened:
                    if opened:
                        return download
            except InputError as error:
                if not _is_refusal(error):
                    download.close()
                    raise
                why = error.message
            download.close()
            reasons.append(f"{path} ({why})")
        message = f"robots.txt names no sitemap, and none is at {', '.join(reasons)}"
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
        robots.close()
        raise


def _is_refusal(error: InputError) -> bool:
    return isinstance(error, FetchError) and error.status in _REFUSALS
