"""Finds the files that a local index's URLs stand for.

For example, https://example.com/maps/a.xml may be saved beside the index as example.com/maps/a.xml,
maps/a.xml or a.xml. The longest match wins.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator
from urllib.parse import unquote

from convert.storage.location import Location
from convert.values import urls

# No real folder is deeper, and a URL may have any number of slashes.
_MAX_DEPTH = 32
# A file name on Windows cannot hold "?". There wget writes "@" instead, and a batch writes "_".
_QUERY_SIGNS = ("?", "@", "%3F", "_")


def url_key(url: str) -> bytes:
    """Return a hash that identifies a URL's page. It is short, since every child needs one."""
    from hashlib import blake2b

    page = urls.page_of(urls.without_credentials(url))
    return blake2b(page.encode(), digest_size=16).digest()


class ChildFinder:
    """Matches URLs with files, and remembers the matches so that no file stands for two URLs."""

    def __init__(self, base_url: str | None) -> None:
        self._base_url = base_url
        self._owners: dict[Hashable, bytes] = {}

    def find(
        self, children: Iterable[str], index: Location, indexes: Collection[Hashable]
    ) -> dict[str, Location]:
        """Return the file for each URL that has one. `indexes` are the files being followed.

        If the index is a symbolic link, a child may lie beside the link or beside its target.
        """
        folders = [each.folder for each in dict.fromkeys((index, index.target()))]
        matches: dict[Hashable, list[tuple[int, str, Location]]] = {}
        for url in children:
            for dropped, name in _endings(url):
                if not (file := next(filter(None, (f.file_below(name) for f in folders)), None)):
                    continue
                identity = file.identity()
                if identity not in indexes or dropped <= 1 or url == f"{self._base_url}{name}":
                    matches.setdefault(identity, []).append((max(dropped, 1), url, file))
                break
        found: dict[str, Location] = {}
        for identity, candidates in matches.items():
            # The file goes to the URL that it matches best; if two tie, to neither.
            fewest = min(dropped for dropped, *_ in candidates)
            best = {url_key(url) for dropped, url, _ in candidates if dropped == fewest}
            if identity not in self._owners and len(best) == 1:
                self._owners[identity] = best.pop()
            owner = self._owners.get(identity)
            found |= {url: file for _, url, file in candidates if url_key(url) == owner}
        return found


def files_for(listed: Iterable[str], index: Location) -> dict[str, Location]:
    """Return the file for each of an index's URLs that has one in its folder or below."""
    # An HTML page names its files, and gives no URLs.
    return ChildFinder(None).find(filter(urls.is_web, listed), index, [index.identity()])


def _endings(url: str) -> Iterator[tuple[int, str]]:
    """Yield a URL's endings as paths, longest first, each after its count of dropped segments."""
    parts = urls.split(url)
    path, mark, query = parts.rest.partition("#")[0].partition("?")
    steps = [parts.host, *filter(None, path.split("/"))]
    for dropped in range(max(0, len(steps) - _MAX_DEPTH), len(steps)):
        for sign in _QUERY_SIGNS if mark else ("",):
            written = "/".join(steps[dropped:]) + sign + query
            for name in dict.fromkeys((written, unquote(written))):
                yield dropped, name
