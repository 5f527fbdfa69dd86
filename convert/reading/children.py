"""Finds the files that a local index's URLs stand for."""

import os
from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b
from pathlib import Path
from urllib.parse import unquote

from convert.storage.sources import identity
from convert.values import urls

# No real folder is deeper, and a URL may have any number of slashes.
_MOST_STEPS = 32


def url_key(url: str) -> bytes:
    """Short, because one is kept for every child."""
    normal = urls.normal(urls.without_credentials(url)).partition("#")[0]
    return blake2b(normal.encode(), digest_size=16).digest()


class Finder:
    """Remembers which URL each file stands for, so that it never stands for two."""

    def __init__(self, base_url: str | None) -> None:
        self._base_url = base_url
        self._owners: dict[tuple[int, int] | None, bytes] = {}

    def find(
        self, children: Iterable[str], folder: Path, indexes: Collection[tuple[int, int] | None]
    ) -> dict[str, str]:
        """The file for each URL that has one. `indexes` are the files being followed."""
        claims: dict[tuple[int, int] | None, list[tuple[int, str, str]]] = {}
        inside = os.path.join(os.path.realpath(folder), "")
        for url in children:
            for dropped, name in _endings(url):
                path = os.path.normpath(os.path.join(folder, name))
                if not os.path.isfile(path) or not os.path.realpath(path).startswith(inside):
                    continue
                if (
                    identity(path) not in indexes
                    or dropped <= 1
                    or url == f"{self._base_url}{name}"
                ):
                    claims.setdefault(identity(path), []).append((max(dropped, 1), url, path))
                break
        found: dict[str, str] = {}
        for file, rivals in claims.items():
            # The file goes to the URL that it matches best; if two tie, to neither.
            fewest = min(rivals)[0]
            best = {url_key(url) for dropped, url, _ in rivals if dropped == fewest}
            if file not in self._owners and len(best) == 1:
                self._owners[file] = best.pop()
            found |= {
                url: path for _, url, path in rivals if url_key(url) == self._owners.get(file)
            }
        return found


def _endings(url: str) -> Iterator[tuple[int, str]]:
    """The ends of a URL as relative paths, longest first, each with the steps that it lacks."""
    parts = urls.split(url)
    path, mark, query = parts.rest.partition("#")[0].partition("?")
    steps = [parts.host, *filter(None, path.split("/"))]
    for dropped in range(max(0, len(steps) - _MOST_STEPS), len(steps)):
        written = "/".join(steps[dropped:]) + mark + query
        for name in dict.fromkeys((written, unquote(written))):
            if "\0" not in name:
                yield dropped, name
