"""URLs as sources: inputs, bare site addresses, and the children of an index."""

import re
from contextlib import closing
from itertools import islice

from convert.errors import InputError
from convert.options import ReadOptions
from convert.storage.decompression import decompressed
from convert.storage.download import Download
from convert.storage.hosts import Trust
from convert.storage.http import Client, FetchError
from convert.storage.sources import Source
from convert.values import urls

# RFC 9309 lets a reader stop after 500 KiB.
_ROBOTS_PIECES = 16


class Fetcher:
    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._client = Client(options)
        self._local_trust = Trust.of(options)

    def input(self, url: str) -> Source:
        try:
            rest = urls.split(urls.encode(url)).rest
        except urls.UnusableUrl:
            shown = re.sub(r"(?<=://).*@", "", url)
            raise FetchError("this is not a usable URL", source=shown) from None
        trust = Trust.of(self._options, url)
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
        return Download(url, self._client, trust, self._options.get("temp_dir"))

    def _names_sitemaps(self, url: str, trust: Trust) -> bool:
        robots = self._download(url, trust)
        try:
            with closing(robots.pieces()) as pieces:
                text = b"".join(islice(decompressed(pieces, lambda *_: None), _ROBOTS_PIECES))
        except InputError as error:
            if isinstance(error, FetchError) and error.status in range(400, 429):
                return False
            error.source = robots.name
            raise
        return (
            bool(re.search(rb"(?im)^[^\w\n]*site-?map[ \t]*:", text))
            and b"<html" not in text.lower()
        )
