"""Arguments to sources."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

from convert.context import Context
from convert.errors import UsageError
from convert.options import Input
from convert.storage.content import Content
from convert.storage.http.settings import NetworkSettings
from convert.storage.sources import Source, source_of
from convert.values import urls

if TYPE_CHECKING:
    from convert.reading.fetching import Fetcher


def is_url(given: object) -> bool:
    return isinstance(given, str) and bool(urls.is_web(given))


def refuse_stdin_twice(inputs: Sequence[object]) -> None:
    if sum(isinstance(given, str) and given == "-" for given in inputs) > 1:
        raise UsageError("standard input can be read only once")


class Sources:
    """Opens a run's sources, and tells the report how far they have been read."""

    def __init__(
        self, inputs: Sequence[Input], settings: NetworkSettings, context: Context
    ) -> None:
        refuse_stdin_twice(inputs)
        self._settings = settings
        self._context = context
        self._done = 0
        self._expected = sum(source_of(given).size for given in inputs if not is_url(given))

    @cached_property
    def fetcher(self) -> "Fetcher":
        from convert.reading.fetching import Fetcher

        return Fetcher(self._settings, self._context)

    def input(self, given: Input) -> Source:
        return self.fetcher.input(str(given)) if is_url(given) else source_of(given)

    def expect(self, source: Source) -> None:
        self._expected += source.size

    def open(self, source: Source) -> Content:
        return Content(source, self._context.temp_dir, self._advance)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "fetcher" in vars(self):
            self.fetcher.close()

    def _advance(self, size: int) -> None:
        self._done += size
        self._context.reporter.show_progress(self._done, self._expected)
