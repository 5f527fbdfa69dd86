"""Looks into files that are published already: what an index lists, and how much a file holds.

The guards and the rules of ownership use this to compare a run's outcome with what is there.
"""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from convert import limits
from convert.errors import InputError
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

# This comment in an index tells a later run that sitemap-news-00001.xml is a shard of this output
# with the key "news", and not a shard of sitemap-news.xml.
KEYED_MARK = "<!-- The names of these files have keys. -->\n"


class Listing(NamedTuple):
    """What an existing index says."""

    urls: list[str]
    has_keys: bool


def read_listing(location: Location, format: Format = catalogue.INDEX) -> Listing | None:
    """Return what the index at `location` lists, or None if there is no index of that format."""
    if not location.is_file():
        return None
    with consulted(StoredSource(location), [format]) as opened:
        if opened is None:
            return None
        return Listing(_children(opened), KEYED_MARK.strip() in opened.document.sniffed.text)


def holds_pages(location: Location) -> bool:
    """Return whether `location` is a sitemap, a list or a feed with at least one entry."""
    if not location.is_file():
        return False
    with consulted(StoredSource(location), catalogue.PUBLISHED) as opened:
        return bool(opened and not opened.format.is_index and next(opened.entries(), None))


class EntryCounter:
    """Counts the entries that files publish.

    An index counts as the entries of its children, and a child that has no file here as one. A
    rough count is many times as quick as an exact one, and may be too high but never too low.
    """

    def __init__(
        self, *, is_rough: bool = False, formats: Sequence[Format] = catalogue.PUBLISHED
    ) -> None:
        self._is_rough = is_rough
        self._formats = formats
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
            return sum(1 for _ in opened.entries()) if opened else 0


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
