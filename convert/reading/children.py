"""Finds what an index or a feed leads to: a file beside it, or else a download."""

from collections import deque
from collections.abc import Generator, Hashable, Iterator
from typing import TypeAlias

from convert.advice import advise
from convert.context import Context
from convert.errors import InputError, quoted
from convert.reading.inputs import Sources
from convert.reading.settings import ReadSettings
from convert.reading.upcoming import UpcomingFile
from convert.reading.visiting import (
    Absent,
    Child,
    FailedChild,
    Route,
    SeenSources,
    Visit,
    identity_of,
)
from convert.report import InputSummary
from convert.storage.child_files import ChildFinder
from convert.storage.location import Location
from convert.storage.sources import Source, StoredSource
from convert.values import urls

_DOWNLOADS_AHEAD = 3
_Planned: TypeAlias = Route | Absent | FailedChild


class Children:
    """Finds the file or the download for each line of an index."""

    def __init__(
        self, sources: Sources, seen: SeenSources, settings: ReadSettings, context: Context
    ) -> None:
        self._sources = sources
        self._seen = seen
        self._settings = settings
        self._reporter = context.reporter
        self._finder = ChildFinder(context.values.base_url)

    def routes(self, index: Visit, listed: list[Child]) -> Generator[_Planned]:
        """Yield the route to each child in order, while the next few are already downloading."""
        ahead: deque[_Planned] = deque()
        try:
            for route in self._planned(index, listed):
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
        """Return the route to a feed's next page, or report why that page is not read.

        The page must pass the same host checks as the child of an index.
        """
        next_page = page.document.summary().next_page
        if not (next_page and page.summary.entries) or self._settings.only_lists_files:
            return None
        url, line = next_page
        source, link = page.source, Child(url, page.source.name, line)
        is_followable = self._settings.follows and urls.is_web(url)
        if not (is_followable and self._may_fetch(source)):
            message = f"the feed's next page was not read: {quoted(url, 200)}"
            advice = advise("add it as an input")
            if is_followable:
                advice = advise("pass {} to download it", fetch=True)
            self._reporter.add("more-pages", message, link.file, line, advice)
            return None
        try:
            download = self._sources.fetcher.child(source, url)
        except InputError as error:
            error.source, error.line = link.file, line
            raise
        return Route(download, page.route.is_last, page.route.parent, link)

    def _may_fetch(self, parent: Source) -> bool:
        return bool(parent.url) or self._settings.network.fetches_children

    def _planned(self, index: Visit, listed: list[Child]) -> Iterator[_Planned]:
        files: dict[str, Location] = {}
        if location := index.source.location:
            indexes = [visit.source.identity() for visit in (*index.route.ancestors, index)]
            files = self._finder.find((child.loc for child in listed), location, indexes)
            if workers := self._settings.workers:
                wanted = filter(self._settings.wants, (child.loc for child in listed))
                is_last = index.route.is_last
                found = (UpcomingFile.of(files.get(url), is_last=is_last) for url in wanted)
                workers.expect(list(filter(None, found)))
        started: set[Hashable] = set()
        for child in listed:
            if child.loc in self._settings.skipped_children:
                continue
            # What --children asks for may be in an index that robots.txt names, so look there too.
            is_wanted = self._settings.wants(child.loc)
            if not (is_wanted or index.format.vouches):
                continue
            has_source = child.loc in files or self._may_fetch(index.source)
            if self._settings.only_lists_files and not has_source:
                yield Absent(child)
                continue
            try:
                source = self._source(index.source, child.loc, files)
            except InputError as error:
                error.source, error.line = child.file, child.line
                yield FailedChild(InputSummary(urls.without_credentials(child.loc)), error)
                continue
            if source.url and identity_of(source) not in started and source not in self._seen:
                started.add(identity_of(source))
                source.start()
            self._sources.expect(source)
            yield Route(source, index.route.is_last, index, child, only_as_index=not is_wanted)

    def _source(self, index: Source, url: str, files: dict[str, Location]) -> Source:
        if url in files:
            return StoredSource(files[url])
        if self._may_fetch(index):
            return self._sources.fetcher.child(index, url)
        where = "in the index's folder or below" if index.location else "for an index on a pipe"
        raise InputError(
            f"{urls.without_credentials(url)} has no file of its own {where}",
            advise("pass {} to download it, or {} to list it", fetch=True, no_follow=True),
            code="missing-child",
        )
