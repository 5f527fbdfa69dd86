"""URLs as sources: inputs, bare site addresses, and the children of an index."""

import re

from convert import limits
from convert.context import Context
from convert.errors import InputError
from convert.formats import catalogue
from convert.formats.detection import consulted
from convert.storage.http.client import Client, FetchError, Trust
from convert.storage.http.download import Download
from convert.storage.http.settings import NetworkSettings
from convert.storage.sources import Source
from convert.values import urls

_USUAL_PATHS = ("/sitemap.xml", "/sitemap_index.xml", "/sitemap-index.xml", "/wp-sitemap.xml")
# After any other, the file may well be there, and another would give other entries.
_REFUSALS = range(400, 429)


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
        return (
            self._site(url.rstrip("/"), trust) if rest in ("", "/") else self._download(url, trust)
        )

    def child(self, parent: Source, url: str) -> Source:
        """A local index is the user's own, and may lead to any host."""
        if not isinstance(parent, Download):
            return self._download(url, self._local_trust)
        parent.trust.check(parent.url, url)
        return self._download(url, parent.trust)

    def close(self) -> None:
        self._client.close()

    def _download(self, url: str, trust: Trust) -> Download:
        return Download(url, self._client, trust, self._context.temp_dir)

    def _site(self, site: str, trust: Trust) -> Source:
        robots, rules, why = self._download(site + "/robots.txt", trust), None, None
        try:
            with consulted(robots.preview(), [catalogue.ROBOTS], size=limits.ROBOTS_SIZE) as opened:
                if opened and next(opened.entries(), None):
                    return robots
                if opened and (failure := opened.document.content.bytes.failure):
                    raise failure
                rules = opened.document.summary().crawl_rules if opened else None
                why = "it names no sitemap" if opened else "it is no robots.txt"
        except InputError as error:
            if not _is_refusal(error):
                robots.close()
                raise
            why = None if getattr(error, "status", None) == 404 else error.message
        robots.close()
        found = self._usual_sitemap(site, trust)
        if why:
            self._context.reporter.add("no-robots", f"{why}; reading {found.name}", robots.name)
        found.robots = (robots.url, rules) if rules else None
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


def _is_refusal(error: InputError) -> bool:
    return isinstance(error, FetchError) and error.status in _REFUSALS
