"""Reads inputs in order, and follows indexes to their children and feeds to their next pages.

Every command that reads below an index does so through `Follower`, so all have the same rules.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from convert import limits
from convert.advice import advise
from convert.context import Context
from convert.errors import (
    InputError,
    LimitError,
    UsageError,
    indexes_too_deep,
    quoted,
    too_many_children,
)
from convert.model.choices import Choice
from convert.options import Input
from convert.reading.inputs import Sources, protect_inputs
from convert.reading.settings import ReadSettings
from convert.reading.visiting import (
    Absent,
    Child,
    Closed,
    Event,
    FailedChild,
    Found,
    Opened,
    Route,
    SeenSources,
    Visit,
    visit,
)
from convert.report import Report, Reporter

if TYPE_CHECKING:
    from convert.reading.children import Children


def follow(inputs: Sequence[Input], settings: ReadSettings, context: Context) -> Generator[Event]:
    """Yield the events of all inputs. The caller settles each batch whose visit is not followed."""
    if context.publication.claims:
        protect_inputs(inputs, context)
    with Sources(inputs, settings.network, context) as sources:
        follower = Follower(sources, settings, context)
        stretches = {}
        if settings.workers:
            from convert.reading.upcoming import upcoming_inputs

            stretches = upcoming_inputs(inputs)
        for number, argument in enumerate(inputs, 1):
            if settings.workers and number in stretches:
                settings.workers.expect(stretches[number])
            later = inputs[number : number + limits.INPUTS_AHEAD]
            sources.start_ahead(later, settings.is_sure_to_read)
            with follower.passing_failures(has_others=len(inputs) > 1):
                source = sources.input(argument)
                route = Route(source, is_last=number == len(inputs))
                yield from follower.of_input(route, is_one_of_several=len(inputs) > 1)
    follower.columns.finish()


class Follower:
    def __init__(self, sources: Sources, settings: ReadSettings, context: Context) -> None:
        self._sources = sources
        self._settings = settings
        self._context = context
        for_repeats = Reporter(Report()) if settings.only_lists_files else context.reporter
        self._seen = SeenSources(for_repeats)
        self._child_count = 0
        self._url_hashes: dict[int, int] = {}  # A hash of each open index's URLs, by its depth.
        self.columns = ChosenColumns(settings.chosen_columns, settings.sheet)

    @cached_property
    def _children(self) -> "Children":
        from convert.reading.children import Children

        return Children(self._sources, self._seen, self._settings, self._context)

    @contextmanager
    def passing_failures(self, *, has_others: bool = False) -> Iterator[None]:
        """Report an input's failure and go on if --keep-going was passed, or else raise it."""
        try:
            yield
        except InputError as error:
            if self._settings.keeps_going:
                self._context.reporter.pass_over(error)
                return
            is_said = error.advice and error.advice.names("keep_going")
            if has_others and self._settings.advises_keep_going and not is_said:
                error.add_advice(advise("to go on with the others, pass {}", keep_going=True))
            raise

    def of_input(self, route: Route, *, is_one_of_several: bool) -> Iterator[Event]:
        """Yield the events of one input, and note for the guards if it came back empty."""
        self._child_count = 0  # The limit stops one endless site, so each input has its own.
        has_entries = is_opened = False
        skipped_before = self._skipped_count()
        with closing(self.events(route)) as events:
            for event in events:
                is_opened = True
                if isinstance(event, Found) and not event.visit.is_followed:
                    has_entries = has_entries or bool(event.batch.entries)
                yield event
        is_explained = self._skipped_count() > skipped_before or self._settings.children
        if is_one_of_several and is_opened and not (has_entries or is_explained):
            self._context.reporter.note_empty_input(route.source.name)

    def _skipped_count(self) -> int:
        return self._context.reporter.account.failed_inputs + self._seen.repeats

    def events(self, first: Route) -> Generator[Event]:
        """Yield the events of a source, of its children, and of its further pages."""
        route: Route | None = first
        while route and self._seen.admit(route):
            last = yield from self._source_events(route)
            is_paged = last and last.document.summary().next_page
            route = self._children.next_page(last) if last and is_paged else None
            if last and route:
                self._count_children(1, last)
        if route:
            route.source.close()

    def _source_events(self, route: Route) -> Generator[Event, None, Visit | None]:
        """Yield the events of a source and its children, and return its visit if it ended well.

        An index is read whole before its children, since two of them may match the same file.
        """
        index = closed = None
        listed: list[Child] = []
        account = self._context.reporter.account
        left_out = account.left_out
        content = self._sources.open(route.source)
        found = visit(route, content, self._seen, self._settings, self._context)
        with self.passing_failures(), self._sources.forgetting_failed(route.source), closing(found):
            for event in found:
                if isinstance(event, Opened):
                    self.columns.opened(event.visit)
                    index = event.visit if event.visit.is_followed else None
                elif isinstance(event, Closed):
                    closed = event.visit
                    self.columns.seen(closed)
                elif index:
                    self._check_limits(event, listed)
                else:
                    self.columns.seen(event.visit)
                yield event
                if index and isinstance(event, Found):
                    # This comes after the yield, since the consumer may change the addresses.
                    name = index.source.name
                    listed += (Child(entry.loc, name, entry.line) for entry in event.batch.entries)
            if index and account.left_out > left_out and not self._settings.keeps_going:
                message = "a child's address is unusable; correct or remove it in this index"
                raise _failed(index, InputError(message, code="missing-child", line=1))
        if index:
            yield from self._child_events(index, listed)
        return closed

    def _check_limits(self, event: Found, listed: list[Child]) -> None:
        """Settle a batch of an index's lines. Past a limit, drop the `listed` children and fail."""
        index, entries = event.visit, event.batch.entries
        event.batch.settle(None)
        try:
            if len(index.route.ancestors) >= limits.INDEX_DEPTH:
                raise _failed(index, indexes_too_deep())
            self._count_children(len(entries), index)
        except LimitError:
            listed.clear()
            raise

    def _count_children(self, count: int, parent: Visit) -> None:
        self._child_count += count
        if self._child_count > limits.INDEX_CHILDREN:
            raise _failed(parent, too_many_children())

    def _child_events(self, index: Visit, listed: list[Child]) -> Iterator[Event]:
        addresses = hash(tuple(child.loc for child in listed))
        depth = len(index.route.ancestors)
        if index.source.url and self._url_hashes.get(depth - 1) == addresses:
            message = (
                "the server answered with its index again, and not with this child; "
                "correct the child's address in the index"
            )
            raise _failed(index, InputError(message, code="missing-child"))
        self._url_hashes[depth] = addresses
        with closing(self._children.routes(index, listed)) as routes:
            for route in routes:
                with self.passing_failures(has_others=len(listed) > 1):
                    if isinstance(route, FailedChild):
                        reporter = self._context.reporter
                        reporter.add_input(route.summary).fail(reporter.worded(route.error))
                        raise route.error
                    if isinstance(route, Absent):
                        yield route
                    else:
                        yield from self.events(route)


def _failed(index: Visit, error: InputError) -> InputError:
    """Record an error against an index, and return the error for raising."""
    error.source = index.source.name
    index.summary.fail(error)
    return error


class ChosenColumns:
    """Checks that each --column, and --sheet, applies to at least one of the inputs."""

    def __init__(self, chosen: Sequence[Choice], sheet: str | None) -> None:
        self._chosen = chosen
        self._unused = list(chosen)
        self._unused_sheet = sheet
        self._has_records = False

    def opened(self, visit: Visit) -> None:
        """Tell the last input what it must use, so that a misspelt name fails before any output."""
        if visit.route.is_last and not (visit.route.parent or visit.is_followed):
            visit.document.choices.required = list(self._unused)
            if not visit.format.takes_columns:
                self._refuse_unused(f", since {visit.format.name} has no columns to choose from")

    def seen(self, visit: Visit) -> None:
        """Take note of what an input has used so far."""
        learned = visit.document.summary()
        has_records = visit.summary.entries or learned.has_sought_columns
        self._has_records |= bool(has_records and not visit.is_followed)
        self._unused = [choice for choice in self._unused if choice not in learned.used_choices]
        if learned.has_chosen_sheet:
            self._unused_sheet = None

    def finish(self) -> None:
        if self._has_records:
            self._refuse_unused("")

    def _refuse_unused(self, why: str) -> None:
        advice = "correct the name, or leave the option out"
        if self._unused:
            field, name = self._unused[0]
            first = dict(reversed(self._chosen))[field]
            if first != name:
                why = why or f", or only beside {quoted(first)}, which comes first"
            raise UsageError(f"--column names {quoted(name)}, which no input has{why}; {advice}")
        if (sheet := self._unused_sheet) is not None:
            raise UsageError(f"--sheet names {quoted(sheet)}, which no input has{why}; {advice}")
