"""An index's lines to the sources that they stand for, each of which is read once."""

from collections import deque
from collections.abc import Generator, Hashable, Iterator
from typing import NamedTuple

from convert.context import Context
from convert.errors import InputError, quoted
from convert.reading.events import Child, Route, Visit
from convert.reading.inputs import Sources
from convert.reading.settings import ReadSettings
from convert.report import InputSummary, Reporter
from convert.storage.finding import Finder, url_key
from convert.storage.location import Location
from convert.storage.sources import Source, StoredSource
from convert.values import urls

_DOWNLOADS_AHEAD = 3


class Missing(NamedTuple):
    """A child without a source. Its failure waits for its turn, so that order stays fixed."""

    summary: InputSummary
    error: InputError


class SeenSources:
    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self.repeats = 0
        self._inputs: set[Hashable] = set()
        self._children: set[Hashable] = set()

    def __contains__(self, source: Source) -> bool:
        return _key(source) in self._children or _key(source) in self._inputs

    def admit(self, route: Route) -> bool:
        """A child is read once, even if it is an input too. An input may be given twice."""
        return self._admit(route, _key(route.source))

    def admit_redirected(self, route: Route) -> bool:
        """Once it is known where its URL has led."""
        if not (url := route.source.url) or (key := url_key(url)) == _key(route.source):
            return True
        for above in route.ancestors:
            if above.source.url and url_key(above.source.url) == key:
                raise InputError(f"it redirects to its index, {url}", code="missing-child")
        return self._admit(route, key)

    def _admit(self, route: Route, key: Hashable | None) -> bool:
        if key and (key in self._children or (not route.is_input and key in self._inputs)):
            place = (route.listed.file, route.listed.line) if route.listed else ()
            self._reporter.add("repeated-child", f"{route.source.name} is read only once", *place)
            self.repeats += 1
            return False
        (self._inputs if route.is_input else self._children).add(key)
        return True


class Children:
    def __init__(
        self, sources: Sources, seen: SeenSources, settings: ReadSettings, context: Context
    ) -> None:
        self._sources = sources
        self._seen = seen
        self._settings = settings
        self._reporter = context.reporter
        self._finder = Finder(context.values.base_url)

    def routes(self, index: Visit, listed: list[Child]) -> Generator[Route | Missing]:
        """The next few are already downloading."""
        planned = self._planned(index, listed)
        ahead: deque[Route | Missing] = deque()
        try:
            for route in planned:
                ahead.append(route)
                if len(ahead) > _DOWNLOADS_AHEAD:
                    yield ahead.popleft()
            while ahead:
                yield ahead.popleft()
        finally:
            for route in ahead:
                if isinstance(route, Route):
                    route.source.close()

    def next_page(self, page: Visit) -> Route | None:
        """A feed's, under an index's rules. One that is not followed is named."""
        if not ((next_page := page.document.summary().next_page) and page.summary.entries):
            return None
        url, line = next_page
        source, link = page.source, Child(url, page.source.name, line)
        if not (
            self._settings.follows
            and urls.is_web(url)
            and (source.url or self._settings.network.fetches_children)
        ):
            message = f"the feed's next page was not read: {quoted(url, 200)}"
            hint = "; pass --fetch" * (self._settings.follows and bool(urls.is_web(url)))
            self._reporter.add("more-pages", message + hint, link.file, line)
            return None
        try:
            return Route(
                self._sources.fetcher.child(source, url),
                page.route.is_last,
                page.route.parent,
                link,
            )
        except InputError as error:
            error.source, error.line = link.file, line
            raise

    def _planned(self, index: Visit, listed: list[Child]) -> Iterator[Route | Missing]:
        files: dict[str, Location] = {}
        if location := index.source.location:
            indexes = [visit.source.identity() for visit in (*index.route.ancestors, index)]
            files = self._finder.find((child.loc for child in listed), location.folder, indexes)
        started: set[Hashable] = set()
        for child in listed:
            if child.loc in self._settings.skipped_children:
                continue
            # robots.txt seldom names what --children is after; an index that it names may.
            is_wanted = self._settings.wants(child.loc)
            if not (is_wanted or index.format.vouches):
                continue
            try:
                source = self._source(index.source, child.loc, files)
            except InputError as error:
                error.source, error.line = child.file, child.line
                name = urls.without_credentials(child.loc)
                yield Missing(InputSummary(name, error=error.code), error)
                continue
            if source.url and _key(source) not in started and source not in self._seen:
                started.add(_key(source))
                source.start()
            self._sources.expect(source)
            yield Route(source, index.route.is_last, index, child, only_as_index=not is_wanted)

    def _source(self, index: Source, url: str, files: dict[str, Location]) -> Source:
        if url in files:
            return StoredSource(files[url])
        if index.url or self._settings.network.fetches_children:
            return self._sources.fetcher.child(index, url)
        where = "in the index's folder or below" if index.location else "for an index on a pipe"
        raise InputError(
            f"{urls.without_credentials(url)} has no file of its own {where}; "
            "pass --fetch to download it, or --no-follow to list it",
            code="missing-child",
        )


def _key(source: Source) -> Hashable | None:
    # A download's name is the URL that was asked for, and stays so when it is redirected.
    return url_key(source.name) if source.url else source.identity()
