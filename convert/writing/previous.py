"""What an output holds before it is replaced."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import count, takewhile

from convert.errors import InputError
from convert.formats import Format, catalogue
from convert.formats.detection import consulted
from convert.formats.document import STYLESHEET
from convert.model.batch import Facts
from convert.options import Input
from convert.storage.location import Location, Staged
from convert.storage.sources import StoredSource, source_of
from convert.values import urls
from convert.writing.file_set import FileSet
from convert.writing.index import Listing, names_at_our_address


def previous_files(files: FileSet, listing: Listing | None) -> list[Location]:
    """The files that hold its entries now: those that its index lists, or else its own."""
    if not (location := files.location):
        return []
    if listing:
        names = names_at_our_address(listing, files)
        return list(filter(None, map(location.folder.file_below, dict.fromkeys(names))))
    if files.index and not files.index.is_hidden:
        return [files.index.location] * files.index.location.is_file()
    if files.is_always_numbered:
        names = list(takewhile(lambda name: _is_shard(name, files), map(files.name_of, count(1))))
        return [location.folder / name for name in names]
    return [location] * location.is_file()


def _is_shard(name: str, files: FileSet) -> bool:
    assert files.location
    return files.is_shard(name) and (files.location.folder / name).is_file()


def stale_shards(
    previous: Iterable[Location], files: FileSet, listing: Listing | None, staged: Iterable[Staged]
) -> list[Location]:
    """Only files of our own naming ever go."""
    kept, is_keyed = {each.location.name for each in staged}, bool(listing and listing.is_keyed)
    ours = (each for each in previous if files.is_shard(each.name, may_have_key=is_keyed))
    return [each for each in ours if each.name not in kept]


def exact_count(locations: Iterable[Location]) -> int:
    """Of the entries in the sitemaps, lists and feeds among these."""
    return sum(map(_entries, locations))


def rough_count(locations: Iterable[Location]) -> int:
    """It may be too high, and is many times as quick."""
    return sum(_marks(each) or _entries(each) for each in locations)


def asides_of(location: Location, format: Format) -> set[tuple[str, str]]:
    """What stands in front of the first entry."""
    with consulted(StoredSource(location), filter(None, (format, format.index))) as opened:
        if opened is None:
            return set()
        next(opened.entries(), None)
        return opened.document.asides


def kept_stylesheet(files: FileSet, inputs: Iterable[Input], facts: Facts) -> str | None:
    """That of an output which is also an input."""
    location = files.index.location if files.index else files.location
    if not (location and location.is_file()) or STYLESHEET in facts.dropped:
        return None
    stored = (source_of(given) for given in inputs if not urls.is_web(str(given)))
    if location.identity() not in (source.identity() for source in stored):
        return None
    return dict(sorted(asides_of(location, files.format))).get(STYLESHEET)


def _marks(location: Location) -> int:
    """A few too many at most; or none, for a file that is not written as most are."""
    found = 0
    with consulted(StoredSource(location), catalogue.PUBLISHED) as opened, suppress(InputError):
        if opened and (mark := opened.format.record_mark):
            tail = b""
            for piece in opened.document.content.bytes:
                edge = tail + piece[: len(mark) - 1]
                found += piece.count(mark) + edge.count(mark)
                tail = (tail + piece[-len(mark) :])[-len(mark) :][1:]
    return found and found + 1  # A last line need not be ended.


def _entries(location: Location) -> int:
    with consulted(StoredSource(location), catalogue.PUBLISHED) as opened:
        return sum(1 for _ in opened.entries()) if opened else 0
