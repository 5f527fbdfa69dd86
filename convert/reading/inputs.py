"""Arguments to sources."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Self

from convert import limits
from convert.context import Context
from convert.errors import UsageError
from convert.formats import catalogue
from convert.formats.detection import consulted
from convert.options import Input
from convert.storage.claims import Claims, Use
from convert.storage.content import Content
from convert.storage.finding import Finder
from convert.storage.http.settings import NetworkSettings
from convert.storage.location import Location
from convert.storage.sources import Source, StoredSource, source_of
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


def protect_inputs(inputs: Iterable[Input], context: Context) -> None:
    claims, finder = context.publication.claims, Finder(context.values.base_url)
    for source in (source_of(given) for given in inputs if not is_url(given)):
        identity = source.identity()
        if (
            identity
            and claims.protect(identity, Use("an input", is_input=True))
            and source.location
        ):
            _protect_children(source.location, [identity], claims, finder)
    claims.check_all()


def _protect_children(
    index: Location, ancestry: list[Hashable | None], claims: Claims, finder: Finder
) -> None:
    # A look would use up a pipe.
    if len(ancestry) > limits.INDEX_DEPTH or not index.can_be_read_twice():
        return
    with consulted(StoredSource(index), catalogue.INDEXES) as opened:
        entries = islice(opened.entries(), limits.INDEX_CHILDREN) if opened else ()
        files = finder.find((entry.loc for entry in entries), index.folder, ancestry)
    use = Use(f"a child of {index}", index=ancestry[0])
    for child in files.values():
        if (identity := child.identity()) not in ancestry and claims.protect(identity, use):
            _protect_children(child, [*ancestry, identity], claims, finder)
