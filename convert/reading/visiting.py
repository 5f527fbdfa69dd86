"""Reads one source: detects its format, runs its reader, and cuts its entries into batches.

What happens is yielded as events: a source is opened, gives batches, and is closed. A conversion
uses only the batches, but commands such as `index` also need to know about the files.
"""

import codecs
import re
from collections.abc import Generator, Hashable, Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from convert import limits
from convert.account import InputContents
from convert.context import Context
from convert.errors import CutOffError, InputError, empty_input, quoted
from convert.formats import Document, Format, catalogue
from convert.formats.detection import OpenDocument, open_document, open_unread
from convert.model import choices
from convert.model.batch import Batch, Batcher, BatchInfo
from convert.model.entry import CORE_FIELDS, FIELDS, Entry, add_extra_keys, beyond_core, count_with
from convert.reading.inputs import kind_of_input
from convert.reading.settings import ReadSettings
from convert.report import InputSummary, Report, Reporter
from convert.storage.child_files import url_key
from convert.storage.sources import Content, Source
from convert.values import urls


class Child(Struct, frozen=True, gc=False):
    """A line of an index, or a feed's link to its next page."""

    loc: str
    file: str
    line: int | None


class Route(Struct, frozen=True):
    """A source, and the way by which the run reached it."""

    source: Source
    is_last: bool  # The source is the last input, or was reached through the last input.
    parent: "Visit | None" = None  # The index that lists the source.
    listed: Child | None = None  # The line that names the source. An input has none.
    only_as_index: bool = False  # The source is skipped unless it turns out to be an index.

    @property
    def is_input(self) -> bool:
        return self.listed is None

    @property
    def ancestors(self) -> "list[Visit]":
        return [*self.parent.route.ancestors, self.parent] if self.parent else []


class Visit(Struct, frozen=True):
    """A source that is open and whose format is known."""

    route: Route
    format: Format
    document: Document
    summary: InputSummary
    is_followed: bool  # Its entries lead to other sources, and are none of the run's.

    @property
    def source(self) -> Source:
        return self.route.source


class Opened(Struct, frozen=True):
    visit: Visit


class Found(Struct, frozen=True):
    visit: Visit
    batch: Batch


class Closed(Struct, frozen=True):
    """A source was read to its end. An index is closed before its children are opened."""

    visit: Visit


class Absent(Struct, frozen=True):
    """An index lists a child that has no file. Only the `index` command gets this event."""

    child: Child


class FailedChild(NamedTuple):
    """A child that cannot be opened. Its error is raised in its turn, to keep the order fixed."""

    summary: InputSummary
    error: InputError


Event: TypeAlias = Opened | Found | Closed | Absent


class SeenSources:
    """Remembers the sources that a run has read, and reports those that come again."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self.repeats = 0
        self._inputs: set[Hashable] = set()
        self._children: set[Hashable] = set()

    def __contains__(self, source: Source) -> bool:
        return identity_of(source) in self._children or identity_of(source) in self._inputs

    def admit_redirected(self, route: Route) -> bool:
        """Return whether to read a download, now that its final URL is known."""
        url = route.source.url
        if not url or (key := url_key(url)) == identity_of(route.source):
            return True
        for above in route.ancestors:
            if above.source.url and url_key(above.source.url) == key:
                message = f"it redirects to its index, {url}; correct or remove it in that index"
                raise InputError(message, code="missing-child")
        return self.admit(route, key)

    def admit(self, route: Route, key: Hashable | None = None) -> bool:
        """Return whether to read a source. Only an input that is named twice is read twice."""
        key = key or identity_of(route.source)
        if key and (key in self._children or (not route.is_input and key in self._inputs)):
            place = (route.listed.file, route.listed.line) if route.listed else ()
            message = f"{route.source.name} comes up again, and is read only once"
            self._reporter.add("repeated-child", message, *place)
            self.repeats += 1
            return False
        (self._inputs if route.is_input else self._children).add(key)
        return True


def identity_of(source: Source) -> Hashable | None:
    # A download's name is the URL that was asked for, and stays so when it is redirected.
    return url_key(source.name) if source.url else source.identity()


_loc = attrgetter("loc")
_BLANK = rb"\xff\xfe(?:\s\0)*+|(?:\xef\xbb\xbf)?(?:\s|#[^\r\n]*+)*+"
# One line of names, such as id,permalink. Without a row, no reader can tell which column has URLs.
_LONE_HEADER = (
    rb"(?i)(?:\xef\xbb\xbf)?(?!.*\b(?:added|removed)\b)(?=.*(?:[,;|\t]|url|path|slug|link))"
    rb'(?:[\w",;|\t]|\b \b)++\s*+'
)


def visit(
    route: Route, content: Content, seen: SeenSources, settings: ReadSettings, context: Context
) -> Generator[Opened | Found | Closed]:
    """Yield the events of one source, and record its summary or its failure in the report."""
    summary = context.reporter.add_input(InputSummary(route.source.name))
    try:
        with content:
            content.bytes.peek(1)  # This makes a download follow its redirects.
            if not seen.admit_redirected(route):
                context.reporter.drop_last_input()
                return
            yield from _Visitor(route, content, summary, settings, context).events()
    except InputError as error:
        summary.fail(context.reporter.worded(error))
        summary.bytes = content.size if isinstance(error, CutOffError) else None
        raise


def _open(route: Route, content: Content, settings: ReadSettings, context: Context) -> OpenDocument:
    """Open a source in its format, or as its kind of input says. `jobs/cores.py` imitates this."""
    document_settings = settings.for_document(context.values, route.is_last)
    if route.is_input and not settings.only_lists_files and (kind := kind_of_input(route.source)):
        return open_unread(content, document_settings, kind.format(context, settings.encoding))
    named = settings.format if route.is_input else None
    publication = context.publication
    may_be_quiet = settings.takes_blank_inputs and route.is_input
    may_be_blank = publication.settings.allows_empty or may_be_quiet
    # A refusal that waits for the guards can name all that the run needs, such as --allow-shrink.
    is_judged_later = publication.claims.has_output and not (settings.keeps_going or named)
    is_blank = (may_be_blank or is_judged_later) and _is_blank(content)
    if is_blank or (may_be_quiet and re.fullmatch(_LONE_HEADER, content.bytes.peek(4096))):
        if not may_be_blank:
            publication.add_objection(empty_input(route.source.name))
        return open_unread(content, document_settings, _blank_format(route))
    return open_document(content, document_settings, named=named)


def _is_blank(content: Content) -> bool:
    """Return whether an input has nothing but white space and comments."""
    size = len(codecs.BOM_UTF8) + 1
    while re.fullmatch(_BLANK, start := content.bytes.peek(size)) and size <= limits.RECORD_SIZE:
        if len(start) < size:
            return not content.bytes.failure
        size = 2 * len(start)
    return False


def _blank_format(route: Route) -> Format:
    """Return the format that an input's name suggests, with a reader that finds nothing."""
    format = catalogue.by_suffix(route.source.name) or catalogue.DEFAULT
    return replace(
        format, reader=lambda _: iter(()), takes_columns=True, may_be_child=lambda _: True
    )


class _Visitor:
    def __init__(
        self,
        route: Route,
        content: Content,
        summary: InputSummary,
        settings: ReadSettings,
        context: Context,
    ) -> None:
        self._input = _open(route, content, settings, context)
        format, document = self._input
        summary.format = format.name
        if not (route.is_input or format.may_be_child(document.sniffed)):
            start = quoted(document.sniffed.content[0], 60)
            message = (
                f"an index's child must be a sitemap, a feed or a list, but this starts {start}; "
                "correct or remove it in the index"
            )
            raise InputError(message, line=1, code="unrecognised")
        self._visit = Visit(route, format, document, summary, format.is_index and settings.follows)
        self._listed_sitemap: Entry | None = None  # The first page that looks like a sitemap.
        self._settings = settings
        is_muted = settings.only_lists_files and not format.is_index
        self._reporter = Reporter(Report()) if is_muted else context.reporter
        self._contents = None
        if not settings.only_lists_files:
            self._contents = _note_contents(route.source, context)

    def events(self) -> Iterator[Opened | Found | Closed]:
        visit = self._visit
        if visit.route.only_as_index and not visit.format.is_index:
            return
        yield Opened(visit)
        buffer = visit.document.buffer
        batcher = Batcher(buffer, self._reporter, self._batch_info, self._count)
        workers = self._settings.workers
        pieces = workers.pieces(self._input) if workers else self._input.pieces()
        try:
            for batch in batcher.batches(map(self._wanted, pieces)):
                if batch.entries:
                    visit.document.content.excuse_expansion()
                if self._contents and self._contents.names is not None:
                    _add_names(self._contents.names, batch.entries)
                yield Found(visit, batch)
        except InputError as error:
            error.source = error.source or visit.document.source
            error.line = error.line or visit.document.decoder.line or None
            raise
        if entry := self._listed_sitemap:
            message = (
                f"{entry.loc} looks like a sitemap, but is listed as a page and was not followed; "
                "to read it, name it as an input, or list it in an index"
            )
            self._reporter.tell(entry.problem("unfollowed-sitemaps", message))
        visit.summary.bytes = visit.document.content.size
        yield Closed(visit)

    def _batch_info(self, _: list[Entry]) -> BatchInfo:
        """Return what the writer must know of a batch, such as the columns of its table."""
        format, learned = self._visit.format, self._visit.document.summary()
        columns = learned.columns
        if self._contents:
            self._contents.metadata |= learned.metadata
        return BatchInfo(
            tables=(columns,) if columns else (),
            fields=frozenset(format.fields),
            metadata=frozenset(name for name, _ in learned.metadata),
            lists_pages=not format.is_index,
            lists_sitemaps=format.is_index,
            may_be_damaged=learned.may_be_damaged,
            used=choices.names_used(self._settings.chosen_columns),
            is_last=self._visit.route.is_last,
            keys=learned.keys,
            is_derived=learned.is_derived,
        )

    def _wanted(self, piece: Iterable[Entry]) -> Iterable[Entry]:
        """Mark the entries of an unfollowed index as sitemaps, and apply --children to them."""
        if self._visit.format.is_index and not self._visit.is_followed:
            return (replace(e, is_sitemap=True) for e in piece if self._settings.wants(e.loc))
        return piece

    def _count(self, entries: list[Entry], skipped: int) -> None:
        self._visit.summary.entries += len(entries)
        is_watching = self._visit.format.for_sitemaps and not self._listed_sitemap
        if is_watching and ".xml" in "".join(map(_loc, entries)):
            sitemaps = (entry for entry in entries if urls.looks_like_sitemap(entry.loc))
            self._listed_sitemap = next(sitemaps, None)
        self._reporter.count_from_input(skipped + (0 if self._visit.is_followed else len(entries)))


def _note_contents(source: Source, context: Context) -> InputContents | None:
    """Return where to note what a file holds, in case the output replaces it."""
    if not (identity := source.identity()):
        return None
    is_at_risk = context.is_iterated or context.publication.claims.may_replace(
        identity, source.location
    )
    contents = InputContents(source.name, set() if is_at_risk else None, set())
    return context.reporter.note_file_read(identity, contents)


def _add_names(names: set[str], entries: list[Entry]) -> None:
    """Add the name of each field and extra key that one of the entries has."""
    rich = beyond_core(entries)
    for name in FIELDS:
        if name not in names and count_with(name, entries if name in CORE_FIELDS else rich):
            names.add(name)
    if "source" not in names and count_with("stored_in", rich):
        names.add("source")
    if "extra" in names:
        add_extra_keys(names, rich)
