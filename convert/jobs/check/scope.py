"""Where the URLs of a file may point."""

from collections.abc import Iterator

from convert.errors import Problem
from convert.model.entry import Entry
from convert.reading.events import Visit
from convert.values import urls


class Scope:
    def __init__(self, visit: Visit, base_url: str | None, allowed: frozenset[str]) -> None:
        route = visit.route
        self._code = "foreign-child" if visit.format.is_index else "foreign-host"
        self._allowed = allowed
        self._folder = self._host = self._vouched = None
        if address := visit.source.url or (route.listed.loc if route.listed else base_url):
            path = urls.normal(urls.without_credentials(address)).partition("?")[0]
            self._folder, self._host = path[: path.rfind("/") + 1], urls.host(address)
        # robots.txt vouches for its own host's URLs, wherever the sitemap is served.
        steps = [*(above.route for above in route.ancestors), route]
        for step in steps:
            if step.parent and step.parent.format.vouches and step.listed:
                self._vouched = urls.host(step.parent.source.url or base_url or step.listed.loc)

    def faults(self, entries: list[Entry]) -> Iterator[tuple[Entry, Problem]]:
        locs = [entry.loc for entry in entries]
        is_one = locs and urls.share_origin(locs, locs[0])
        hosts = [urls.host(locs[0])] * len(locs) if is_one else map(urls.host, locs)
        for entry, host, url in zip(entries, hosts, urls.all_normal(locs), strict=True):
            self._host = self._host or host
            if host == self._vouched or (host != self._host and urls.is_among(host, self._allowed)):
                continue
            if host != self._host:
                own = self._vouched or self._host
                message = f"{host} is not {own}; if it is yours too, pass --allow-host"
                yield entry, entry.problem(self._code, message)
            elif self._folder and not url.startswith(self._folder):
                message = f"{entry.loc} is not below {self._folder}, where this file is served"
                yield entry, entry.problem("out-of-scope", message)
