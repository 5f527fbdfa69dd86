"""URLs as sources: inputs, bare site addresses, and the children of an index."""

import re

from convert.limits import MIB
from convert.stages.context import Context
from convert.storage.content import Content
from convert.storage.http.client import Client, FetchError
from convert.storage.http.download import Download
from convert.storage.http.hosts import Trust
from convert.storage.http.settings import NetworkSettings
from convert.storage.sources import Source
from convert.values import urls

# RFC 9309 lets a reader stop after 500 KiB.
_ROBOTS_SIZE = MIB


class Fetcher:
    def __init__(self, settings: NetworkSettings, context: Context) -> None:
        self._settings = settings
        self._temp_dir = context.temp_dir
        self._client = Client(settings)
        self._local_trust = Trust.of(settings)

    def input(self, url: str) -> Source:
        try:
            rest = urls.split(urls.encode(url)).rest
        except urls.UnusableUrl:
            shown = re.sub(r"(?<=://).*@", "", url)
            raise FetchError("this is not a usable URL", source=shown) from None
        trust = Trust.of(self._settings, url)
        if rest in ("", "/"):
            robots = url.rstrip("/") + "/robots.txt"
            url = (
                robots if self._names_sitemaps(robots, trust) else url.rstrip("/") + "/sitemap.xml"
            )
        return self._download(url, trust)

    def child(self, parent: Source, url: str) -> Source:
        """A local index is the user's own, and may lead to any host."""
        if not isinstance(parent, Download):
            return self._download(url, self._local_trust)
        parent.trust.check(parent.url, url)
        return self._download(url, parent.trust)

    def close(self) -> None:
        self._client.close()

    def _download(self, url: str, trust: Trust) -> Download:
        return Download(url, self._client, trust, self._temp_dir)

    def _names_sitemaps(self, url: str, trust: Trust) -> bool:
        try:
            with Content(self._download(url, trust)) as content:
                text = content.bytes.take(_ROBOTS_SIZE)[:_ROBOTS_SIZE]
        except FetchError as error:
            if error.status in range(400, 429):
                return False
            raise
        return (
            bool(re.search(rb"(?im)^[^\w\n]*site-?map[ \t]*:", text))
            and b"<html" not in text.lower()
        )
