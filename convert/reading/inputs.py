"""Opens a run's inputs as sources, and protects their files from being overwritten."""

import os
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Self

from msgspec import Struct

from convert import limits
from convert.context import Context
from convert.errors import InputError, UsageError
from convert.formats import Format, catalogue
from convert.formats.detection import consulted
from convert.options import Input
from convert.report import InputSummary
from convert.storage.child_files import files_for
from convert.storage.compression import split_suffix
from convert.storage.location import Location
from convert.storage.network import NetworkSettings
from convert.storage.publishing import Claims, Use
from convert.storage.sources import Content, Source, StoredSource, source_of
from convert.values import urls

if TYPE_CHECKING:
    from convert.reading.fetching import Fetcher


class InputKind(Struct, frozen=True):
    """A kind of input that is no stream of bytes, so that no format can be detected for it."""

    description: str  # How the help calls it.
    matches: Callable[[Source], bool]
    # It gets the run's context and --encoding, and returns the format that reads such an input.
    format: Callable[[Context, str | None], Format]
    # It returns the address that the input states for itself, for a run with no --base-url.
    base_url: Callable[[Source, Context], str]


INPUT_KINDS: list[InputKind] = []


def kind_of_input(source: Source) -> InputKind | None:
    """Return the row of `INPUT_KINDS` for a source, or None for an ordinary file or download."""
    return next((kind for kind in INPUT_KINDS if kind.matches(source)), None)


def is_url(argument: object) -> bool:
    return isinstance(argument, str) and bool(urls.is_web(argument))


def local_sources(inputs: Iterable[Input]) -> list[Source]:
    return [source_of(argument) for argument in inputs if not is_url(argument)]


def may_use_workers(inputs: Sequence[Input]) -> bool:
    """Return whether workers could help: there are several inputs, a large file or an index."""
    files = [source.location for source in local_sources(inputs)]
    if len(inputs) > 1 or not (files and files[0] and files[0].can_be_read_twice()):
        return len(inputs) > 1
    if files[0].size() > limits.MIB:
        return True
    with consulted(StoredSource(files[0]), catalogue.INDEXES) as opened:
        return opened is not None


def refuse_stdin_twice(inputs: Sequence[object]) -> None:
    if sum(isinstance(argument, str) and argument == "-" for argument in inputs) > 1:
        raise UsageError("standard input can be read only once; pass - only once")


def _refuse_host_name(argument: Input) -> None:
    """Fail with advice for an input such as example.com, which is neither a file nor a URL."""
    first = argument.partition("/")[0] if isinstance(argument, str) else ""
    is_like_host = re.fullmatch(r"(?:[\w-]+\.)+[a-z]{2,}", first) and not os.path.lexists(first)
    if is_like_host and split_suffix(first)[0] == first and not catalogue.by_suffix(first):
        message = f"No such file or directory; if this is a site, write https://{argument!s}"
        raise InputError(message, source=str(argument))


class Sources:
    """Opens a run's sources, and tells the report how far they have been read."""

    def __init__(
        self, inputs: Sequence[Input], settings: NetworkSettings, context: Context
    ) -> None:
        refuse_stdin_twice(inputs)
        self._settings = settings.for_inputs(inputs)
        self._context = context
        self._done = 0
        self._expected = sum(source.size for source in local_sources(inputs))

    @cached_property
    def fetcher(self) -> "Fetcher":
        from convert.reading.fetching import Fetcher

        return Fetcher(self._settings, self._context)

    def input(self, argument: Input) -> Source:
        """Return an input's source. If it has none, list the input in the report as failed."""
        try:
            if is_url(argument):
                return self.fetcher.input(str(argument))
            _refuse_host_name(argument)
            return source_of(argument)
        except InputError as error:
            name = re.sub(r"://.*@", "://", str(argument), count=1)
            self._context.reporter.add_input(InputSummary(name)).fail(error)
            raise

    def start_ahead(self, later: Iterable[Input], is_read: Callable[[str], bool]) -> None:
        """Start to download the URLs among the next inputs, and the children that will be read."""
        if web_addresses := [str(argument) for argument in later if is_url(argument)]:
            self.fetcher.start_ahead(web_addresses, is_read)

    def expect(self, source: Source) -> None:
        """Add a child's size to the total that progress is measured against."""
        self._expected += source.size

    def open(self, source: Source) -> Content:
        return Content(source, self._context.temp_dir, self.advance)

    @contextmanager
    def forgetting_failed(self, source: Source) -> Iterator[None]:
        """Take a download out of the cache if reading it fails, since it may have come cut."""
        try:
            yield
        except InputError:
            if source.url:
                self.fetcher.forget(source)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "fetcher" in vars(self):
            self.fetcher.close()

    def advance(self, size: int) -> None:
        self._done += size
        self._context.reporter.show_progress(self._done, self._expected)


def protect_inputs(inputs: Iterable[Input], context: Context) -> None:
    """Mark the files that a run reads, before it reads any, so that none is overwritten.

    Children are marked even if the run will not follow their index, since a report is saved after
    any failure.
    """
    claims = context.publication.claims
    for source in local_sources(inputs):
        identity = source.identity()
        is_new = identity and claims.protect(identity, Use("an input", is_input=True))
        if is_new and source.location:
            _protect_children(source.location, [identity], claims)
    claims.check_all()


def _protect_children(index: Location, ancestry: list[Hashable | None], claims: Claims) -> None:
    # Looking into a pipe would use it up.
    if len(ancestry) > limits.INDEX_DEPTH or not index.can_be_read_twice():
        return
    # The URLs pass by one at a time, since only the few that have files need be remembered.
    with consulted(StoredSource(index), catalogue.INDEXES) as opened:
        entries = islice(opened.entries(), limits.INDEX_CHILDREN) if opened else ()
        children = files_for((entry.loc for entry in entries), index)
    use = Use(f"a child of {index}", index=ancestry[0])
    for child in children.values():
        if (identity := child.identity()) not in ancestry and claims.protect(identity, use):
            _protect_children(child, [*ancestry, identity], claims)
