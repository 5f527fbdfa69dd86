"""Looks into files that are published already: what an index lists, and how much a file holds.

The guards and the rules of ownership use this to compare a run's outcome with what is there.
"""

from collections import Counter, deque
from collections.abc import Hashable, Iterable
from contextlib import suppress
from itertools import islice

from msgspec import Struct

from convert import limits
from convert.errors import CutOffError, InputError
from convert.formats import Format, catalogue
from convert.formats.detection import OpenDocument, consulted
from convert.formats.document import STYLESHEET
from convert.model.batch import BatchInfo
from convert.options import Input
from convert.storage.child_files import files_for
from convert.storage.location import Location
from convert.storage.sources import Content, StoredSource, source_of
from convert.values import urls
from convert.writing.file_set import FileSet


def read_listing(location: Location) -> list[str] | None:
    """Return what an index or an HTML contents page lists, or None if the file is neither."""
    if not location.is_file():
        return None
    with consulted(StoredSource(location), catalogue.LISTS_OF_SHARDS) as opened:
        return _children(opened) if opened else None


class EntryCounter:
    """Counts the entries that our own reader gets from files.

    An index counts as the entries of its children, and a child that has no file here as one. A
    rough count is many times as quick as an exact one, and may be too high but never too low.
    """

    def __init__(self, *, is_rough: bool = False, in_any_format: bool = False) -> None:
        self.news = 0  # How many of the entries so far are news. A rough count leaves this at 0.
        self._is_rough = is_rough
        self._formats = list(catalogue.registry() if in_any_format else catalogue.PUBLISHED)
        self._counted: set[Hashable] = set()

    def total(self, locations: Iterable[Location], depth: int = 0) -> int:
        return sum(self.count(location, depth=depth) or 0 for location in locations)

    def count(
        self, location: Location, served_as: Location | None = None, depth: int = 0
    ) -> int | None:
        """Return the count for one file, or None if it is in none of the formats.

        For a staged file, `served_as` says where it will lie, and so where its children are.
        """
        if not location.size() or location.identity() in self._counted:
            return 0
        self._counted.add(location.identity())
        with consulted(StoredSource(location), self._formats) as opened:
            if opened is None:
                return _count_unreadable(location)
            children = _children(opened) if opened.format.is_index else None
            mark = opened.format.record_mark if children is None and self._is_rough else None
            # An unusual file may have no marks, and the last line of a list need not be ended.
            if mark and (marks := _count_marks(mark, opened.document.content)):
                return marks + 1
        if children is None:
            return self._exactly(location)
        found = files_for(children, served_as or location) if depth < limits.INDEX_DEPTH else {}
        return self.total(found.values(), depth + 1) + len(set(children) - found.keys())

    def _exactly(self, location: Location) -> int:
        with consulted(StoredSource(location), self._formats) as opened:
            is_news = Counter(bool(entry.news) for entry in (opened.entries() if opened else ()))
        self.news += is_news[True]
        return is_news.total()


class Published(Struct, frozen=True):
    """What an output holds now."""

    # Each set of files from which a reader could get it. A change of layout leaves several.
    ways: list[list[Location]]

    def count(self, **how: bool) -> int:
        """Return the entries of the fullest set. The keywords are those of `EntryCounter`."""
        return max((EntryCounter(**how).total(files) for files in self.ways), default=0)

    def holds_only_news(self) -> bool:
        """Return whether it exists and has nothing else. It may be empty, as after a quiet day."""
        counter = EntryCounter()
        files = [file for way in self.ways for file in way if file.is_file()]
        return bool(files) and counter.total(files) == counter.news


def _children(index: OpenDocument) -> list[str]:
    return [entry.loc for entry in islice(index.entries(), limits.INDEX_CHILDREN)]


def _count_unreadable(location: Location) -> int | None:
    """Count the entries in a format that we write and do not read, such as an HTML page."""
    format = catalogue.by_suffix(location.name)
    if not format or format.reader or not format.record_mark:
        return None
    with Content(StoredSource(location)) as content:
        return _count_marks(format.record_mark, content)


def _count_marks(mark: bytes, content: Content) -> int:
    """Count the bytes that stand once in each record, such as </url>."""
    found, tail = 0, b""
    with suppress(InputError):
        for piece in content.bytes:
            across_the_cut = tail + piece[: len(mark) - 1]
            found += piece.count(mark) + across_the_cut.count(mark)
            tail = (tail + piece[-len(mark) :])[-len(mark) :][1:]
    return found


def refuse_if_cut_off(location: Location, name: str) -> None:
    """Fail if a sitemap or a feed ends early, as one does that is still being uploaded."""
    with consulted(StoredSource(location), catalogue.PUBLISHED) as opened:
        try:
            deque(opened.entries_or_failure() if opened else (), maxlen=0)
        except InputError as error:
            if isinstance(error, CutOffError):
                error.source = name
                raise


def metadata_of(location: Location, format: Format) -> set[tuple[str, str]]:
    """Return what a file holds in front of its first entry, such as a feed's title."""
    with consulted(StoredSource(location), filter(None, (format, format.index))) as opened:
        if opened is None:
            return set()
        next(opened.entries(), None)
        return set(opened.document.summary().metadata)


def kept_stylesheet(files: FileSet, inputs: Iterable[Input], info: BatchInfo) -> str | None:
    """Return the stylesheet of an output that is also an input, so that it is written again."""
    location = files.index.location if files.index else files.location
    if not (location and location.is_file()) or STYLESHEET in info.dropped:
        return None
    stored = (source_of(given) for given in inputs if not urls.is_web(str(given)))
    if location.identity() not in (source.identity() for source in stored):
        return None
    return dict(sorted(metadata_of(location, files.format))).get(STYLESHEET)
