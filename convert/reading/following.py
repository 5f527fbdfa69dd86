"""Inputs to entries: merges them in order, and follows indexes."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Unpack

from msgspec import Struct

from convert import formats, limits
from convert.errors import InputError, LimitError, UsageError
from convert.formats import Document
from convert.formats.opening import OpenInput
from convert.model.entry import Entry
from convert.options import Input, ReadOptions, flattened, refuse_unknown, regex
from convert.report import InputRow, Report
from convert.stages.stream import Batches, EntryStream, Origin, report_for
from convert.storage.decoding import check_encoding
from convert.storage.sources import FileSource, Source, local_source
from convert.storage.spill import check_temp_dir
from convert.values import urls

if TYPE_CHECKING:
    from convert.reading.children import Finder
    from convert.reading.fetching import Fetcher

_DOWNLOADS_AHEAD = 3


def read(
    *inputs: Input | Iterable[Input], report: Report | None = None, **options: Unpack[ReadOptions]
) -> EntryStream:
    """The entries of paths, URLs and open files, in order. Nothing is read until it is asked for.

    Without a `report`, an entry that would be left out raises.
    """
    refuse_unknown(options, ReadOptions)
    traversal = Traversal(report_for(report, options), options)
    return EntryStream(traversal.batches(flattened(inputs)), traversal.origin)


class Child(Struct, gc=False):
    """A line of an index."""

    loc: str
    file: str
    line: int | None


class Visit(Struct):
    """An input or a child, waiting to be read."""

    source: Source
    parent: "Visit | None" = None
    listed: Child | None = None
    only_as_index: bool = False
    format_name: str | None = None  # Once it is known.

    @property
    def ancestry(self) -> "list[Visit]":
        return [*self.parent.ancestry, self] if self.parent else [self]


class Traversal:
    pedantic = False

    def __init__(self, report: Report, options: ReadOptions) -> None:
        self.origin = Origin(report)
        self._options = options
        self._named = formats.readable(name) if (name := options.get("from_")) else None
        self._wanted = regex(text, "--children") if (text := options.get("children")) else None
        self._read_as_input: set[object] = set()
        self._read_as_child: set[object] = set()
        self._children = self._bytes_done = self._bytes_expected = 0
        # Wrong options fail now, and not when the first entry is asked for.
        Document("", (), report, options)
        check_temp_dir(options.get("temp_dir"))
        if encoding := options.get("encoding"):
            check_encoding(encoding)

    def saw(self, visit: Visit, opened: OpenInput, batch: list[Entry]) -> None:
        """For `check`: every batch, an index's own included."""

    def finished(self, visit: Visit, opened: OpenInput) -> None:
        """For `check`: a file was read to its end."""

    def batches(self, inputs: list[Input]) -> Batches:
        if inputs.count("-") > 1:
            raise UsageError("standard input can be read only once")
        sources = [None if is_url(given) else local_source(given) for given in inputs]
        self._bytes_expected += sum(source.size for source in sources if source)
        try:
            for given, source in zip(inputs, sources, strict=True):
                with self._passing_failures():
                    visit = Visit(source or self._fetcher.input(str(given)))
                    if self._is_new(visit):
                        yield from self._visit(visit)
        finally:
            if "_fetcher" in vars(self):
                self._fetcher.close()

    @cached_property
    def _fetcher(self) -> "Fetcher":
        from convert.reading.fetching import Fetcher

        return Fetcher(self._options)

    @cached_property
    def _finder(self) -> "Finder":
        from convert.reading.children import Finder

        return Finder(urls.folder(self._options.get("base_url"), "--base-url"))

    @contextmanager
    def _passing_failures(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if not self._options.get("keep_going"):
                raise
            self.origin.report.pass_over(error)

    def _is_new(self, visit: Visit) -> bool:
        """A child is read once, even if it is an input too. An input may be given twice."""
        source = visit.source
        key = _url_key(source.url) if source.url else source.identity()
        if key and (key in self._read_as_child or (visit.parent and key in self._read_as_input)):
            place = (visit.listed.file, visit.listed.line) if visit.listed else ()
            self.origin.report.add("repeated-child", f"{source.name} is read only once", *place)
            return False
        (self._read_as_child if visit.parent else self._read_as_input).add(key)
        return True

    def _visit(self, visit: Visit) -> Batches:
        report = self.origin.report
        children: list[Child] = []
        opened = OpenInput(visit.source, self._options, report, self._advance)
        opened.document.pedantic = self.pedantic
        report.inputs.append(opened.row)
        if file := visit.source.identity():
            report.input_identities.add(file)
        with self._passing_failures(), closing(opened):
            try:
                opened.detect(None if visit.parent else self._named)
                visit.format_name = opened.format.name
                if opened.format.is_index and not self._options.get("no_follow"):
                    yield from self._collect(visit, opened, children)
                elif not visit.only_as_index:
                    yield from self._entries(visit, opened)
                self.finished(visit, opened)
            except InputError as error:
                opened.blame(error)
                raise
        if children:
            yield from self._follow(visit, children)

    def _entries(self, visit: Visit, opened: OpenInput) -> Batches:
        origin = self.origin
        origin.formats.add(opened.format)
        for batch in opened.batches():
            self._note_columns(opened.document)
            self.saw(visit, opened, batch)
            if self._wanted and opened.format.is_index:
                batch = [entry for entry in batch if self._wanted.search(entry.loc)]
            origin.report.read += len(batch)
            yield batch
        self._note_columns(opened.document)

    def _note_columns(self, document: Document) -> None:
        self.origin.columns = self.origin.columns or document.columns
        self.origin.all_columns |= document.columns

    def _collect(self, visit: Visit, opened: OpenInput, children: list[Child]) -> Batches:
        """An index is read whole before its children, which may compete for one file."""
        report = self.origin.report
        left_out = report.left_out
        if len(visit.ancestry) > limits.INDEX_DEPTH:
            raise LimitError(f"indexes are nested deeper than the limit of {limits.INDEX_DEPTH}")
        for batch in opened.batches():
            self.saw(visit, opened, batch)
            yield []
            self._children += len(batch)
            if self._children > limits.INDEX_CHILDREN:
                children.clear()
                raise LimitError(f"more children than the limit of {limits.INDEX_CHILDREN:,}")
            children += (Child(e.loc, opened.source.name, e.line) for e in batch)
        if report.left_out > left_out and not self._options.get("keep_going"):
            raise InputError("a child's address is unusable", code="missing-child", line=1)

    def _follow(self, parent: Visit, children: list[Child]) -> Batches:
        files: dict[str, str] = {}
        if path := parent.source.path:
            indexes = [visit.source.identity() for visit in parent.ancestry]
            files = self._finder.find((child.loc for child in children), path.parent, indexes)
        planned = self._plan(parent, children, files)
        ahead: deque[Visit | InputError] = deque()
        try:
            while True:
                ahead += islice(planned, _DOWNLOADS_AHEAD + 1 - len(ahead))
                if not ahead:
                    return
                with self._passing_failures():
                    if isinstance(visit := ahead.popleft(), InputError):
                        raise visit
                    with closing(visit.source):
                        if self._is_new(visit):
                            yield from self._visit(visit)
        finally:
            for visit in ahead:
                if isinstance(visit, Visit):
                    visit.source.close()

    def _plan(
        self, parent: Visit, children: list[Child], files: dict[str, str]
    ) -> Iterator[Visit | InputError]:
        """Errors wait for their turn, so that order stays fixed."""
        started: set[bytes] = set()
        for child in children:
            # robots.txt seldom names what --children is after; an index that it names may.
            is_wanted = not self._wanted or bool(self._wanted.search(child.loc))
            if not is_wanted and parent.format_name != "robots":
                continue
            try:
                source = self._child_source(parent.source, child.loc, files)
            except InputError as error:
                error.source, error.line = child.file, child.line
                self.origin.report.inputs.append(
                    InputRow(urls.without_credentials(child.loc), error=error.code)
                )
                yield error
                continue
            key = source.url and _url_key(source.url)
            if key and not any(
                key in seen for seen in (started, self._read_as_child, self._read_as_input)
            ):
                started.add(key)
                source.start()
            self._bytes_expected += source.size
            yield Visit(source, parent, child, only_as_index=not is_wanted)

    def _child_source(self, parent: Source, url: str, files: dict[str, str]) -> Source:
        if url in files:
            return FileSource(files[url])
        if parent.url or self._options.get("fetch"):
            return self._fetcher.child(parent, url)
        where = "in the index's folder or below" if parent.path else "for an index on a pipe"
        raise InputError(
            f"{urls.without_credentials(url)} has no file of its own {where}; "
            "pass --fetch to download it, or --no-follow to list it",
            code="missing-child",
        )

    def _advance(self, size: int) -> None:
        self._bytes_done += size
        if on_progress := self.origin.report.on_progress:
            on_progress(self._bytes_done, self._bytes_expected)


def is_url(given: object) -> bool:
    return isinstance(given, str) and bool(urls.is_web(given))


def _url_key(url: str) -> bytes:
    from convert.reading.children import url_key

    return url_key(url)
