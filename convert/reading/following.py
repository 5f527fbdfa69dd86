"""Reads inputs in order, and follows indexes to their children."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager

from convert import limits
from convert.errors import InputError, LimitError
from convert.options import Input
from convert.reading.arguments import Sources
from convert.reading.children import Children, Missing, Seen
from convert.reading.events import Child, Event, Found, Opened, Route, Visit
from convert.reading.protecting import protect_inputs
from convert.reading.settings import ReadSettings
from convert.reading.visiting import visit
from convert.stages.context import Context


def follow(inputs: Sequence[Input], settings: ReadSettings, context: Context) -> Generator[Event]:
    """Whoever takes a batch settles it, unless its visit `is_followed`."""
    if context.publication.claims:
        protect_inputs(inputs, context)
    context.reporter.ledger.unfinished += 1
    with Sources(inputs, settings.network, context) as sources:
        follower = _Follower(sources, settings, context)
        for number, given in enumerate(inputs, 1):
            with follower.passing_failures():
                yield from follower.events(Route(sources.input(given), number == len(inputs)))
    context.reporter.ledger.unfinished -= 1


class _Follower:
    def __init__(self, sources: Sources, settings: ReadSettings, context: Context) -> None:
        self._sources = sources
        self._settings = settings
        self._context = context
        self._seen = Seen(context.reporter)
        self._children = Children(sources, self._seen, settings, context)
        self._child_count = 0

    @contextmanager
    def passing_failures(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if not self._settings.keeps_going:
                raise
            self._context.reporter.pass_over(error)

    def events(self, route: Route) -> Iterator[Event]:
        """An index is read whole before its children, which may compete for one file."""
        if not self._seen.admit(route):
            route.source.close()
            return
        index, listed = None, list[Child]()
        left_out = self._context.report.left_out
        found = visit(route, self._sources.open(route.source), self._settings, self._context)
        with self.passing_failures(), closing(found):
            for event in found:
                if isinstance(event, Opened) and event.visit.is_followed:
                    index = event.visit
                if isinstance(event, Found) and index:
                    self._collect(event, listed)
                yield event
            if (
                index
                and self._context.report.left_out > left_out
                and not self._settings.keeps_going
            ):
                message = "a child's address is unusable"
                raise _failed(index, InputError(message, code="missing-child", line=1))
        if index:
            yield from self._below(index, listed)

    def _collect(self, event: Found, listed: list[Child]) -> None:
        index, entries = event.visit, event.batch.entries
        event.batch.settle(None)
        self._child_count += len(entries)
        if len(index.route.ancestors) >= limits.INDEX_DEPTH:
            message = f"indexes are nested deeper than the limit of {limits.INDEX_DEPTH}"
        elif self._child_count > limits.INDEX_CHILDREN:
            message = f"more children than the limit of {limits.INDEX_CHILDREN:,}"
        else:
            listed += (Child(entry.loc, index.source.name, entry.line) for entry in entries)
            return
        listed.clear()
        raise _failed(index, LimitError(message))

    def _below(self, index: Visit, listed: list[Child]) -> Iterator[Event]:
        with closing(self._children.routes(index, listed)) as routes:
            for route in routes:
                with self.passing_failures():
                    if isinstance(route, Missing):
                        self._context.report.inputs.append(route.summary)
                        raise route.error
                    yield from self.events(route)


def _failed(index: Visit, error: InputError) -> InputError:
    error.source = index.source.name
    index.summary.fail(error)
    return error
