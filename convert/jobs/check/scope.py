"""Where the URLs of a file may point."""

import ipaddress
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePath

from convert.errors import Problem, SchemaProblem
from convert.model.entry import Entry
from convert.reading.events import Visit
from convert.values import urls

# A name without a dot, or with an ending that is set aside for private use.
_LOCAL_NAME = r"[^.]*|.*\.(?:localhost|localdomain|local|lan|internal|test|invalid|home\.arpa)"


class Scope:
    """The rules for the hosts and folders of one file's URLs."""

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
        for step in [*(above.route for above in route.ancestors), route]:
            if step.parent and step.parent.format.vouches and step.listed:
                self._vouched = urls.host(step.parent.source.url or base_url or step.listed.loc)

    def faults(self, entries: list[Entry]) -> Iterator[tuple[Entry, Problem]]:
        if not (locs := [entry.loc for entry in entries]):
            return
        self._host = self._host or urls.host(locs[0])
        hosts, normal = _hosts_of(locs), urls.all_normal(locs)
        may_be_local = any(map(self._is_local, hosts | _hosts_of(_links_of(entries))))
        is_below = not self._folder or all(url.startswith(self._folder) for url in normal)
        if is_below and hosts == {self._host} and not may_be_local:
            return
        for entry, url in zip(entries, normal, strict=True):
            host = urls.host(entry.loc)
            if host == self._vouched or (host != self._host and urls.is_among(host, self._allowed)):
                pass
            elif host != self._host:
                own = self._vouched or self._host
                message = f"{host} is not {own}; if it is yours too, pass --allow-host"
                yield entry, entry.problem(self._code, message)
                continue
            elif self._folder and not url.startswith(self._folder):
                message = f"{entry.loc} is not below {self._folder}, where this file is served"
                # Multilingual sites list /about/ in /en/sitemap.xml, below an index at the top.
                kind = SchemaProblem if url.startswith(self._index_folders) else Problem
                yield entry, entry.problem("out-of-scope", message, kind)
            if may_be_local and (local := self._local_url(entry)):
                message = (
                    f"search engines cannot reach {local}; if that host is meant, "
                    f"pass --allow-host {urls.host(local)}"
                )
                yield entry, entry.problem("local-host", message)

    def _local_url(self, entry: Entry) -> str | None:
        links = filter(urls.is_web, (entry.loc, *_links_of([entry])))
        return next((url for url in links if self._is_local(urls.host(url))), None)

    def _is_local(self, host: str) -> bool:
        return _is_private(host) and not urls.is_among(host, self._stated)


def _folder_of(visit: Visit, base_url: str | None) -> str | None:
    """The URL of the folder that a file is served from, if that is known."""
    listed = visit.route.listed
    if not (address := visit.source.url or (listed.loc if listed else base_url)):
        return None
    path = urls.normal(urls.without_credentials(address)).partition("?")[0]
    return path[: path.rfind("/") + 1]


def _index_folders(visit: Visit, base_url: str | None) -> tuple[str, ...]:
    """The URLs of the folders of the indexes that led to a file."""
    indexes = [each for each in visit.route.ancestors if each.format.published_as == "index"]
    folders = (_folder_of(index, base_url) or _folder_above(visit, index) for index in indexes)
    return tuple(filter(None, folders))


def _folder_above(child: Visit, index: Visit) -> str | None:
    """Where a local index is served: as many folders above its child as it lies on disk."""
    folder, file, index_file = _folder_of(child, None), child.source.location, index.source.location
    if not (folder and file and index_file):
        return None
    levels = len(PurePath(file.key()).parts) - len(PurePath(index_file.key()).parts)
    return urls.join(folder, "./" + "../" * levels)


def _links_of(entries: list[Entry]) -> list[str]:
    """The URLs of the entries' alternates, images and videos."""
    links = [link.href for entry in entries for link in entry.alternates]
    links += [image.loc for entry in entries for image in entry.images]
    for video in [video for entry in entries for video in entry.videos]:
        links += (video.thumbnail_loc, video.content_loc, video.player_loc)
    return list(filter(None, links))


def _hosts_of(links: list[str]) -> set[str]:
    """The hosts of those links that have one. Each is parsed once, however often it comes."""
    if links and urls.is_web(links[0]) and urls.share_origin(links, links[0]):
        return {urls.host(links[0])}
    addresses = re.findall(r"\n((?i:https?)://[^/?#\n]*)", "\n" + "\n".join(links))
    return set(map(urls.host, set(addresses)))


@lru_cache(maxsize=64)
def _is_private(host: str) -> bool:
    """Whether a host can be reached only from its own machine or network."""
    name = re.sub(r"\.?(?::\d+)?$", "", host).strip("[]")
    try:
        return not ipaddress.ip_address(name).is_global
    except ValueError:
        return bool(re.fullmatch(_LOCAL_NAME, name))
