"""The files of one output: what they are called, where they are served and what each may hold."""

import re
from collections.abc import Collection
from typing import Self
from urllib.parse import quote

from msgspec import Struct

from convert.errors import OutputError, UsageError
from convert.formats import Capacity, Format, catalogue
from convert.model.entry import Entry
from convert.storage.compression import Compression, split_suffix
from convert.storage.location import Location
from convert.values import urls
from convert.writing.settings import WriteSettings

_ANY_LABEL = r"[a-z0-9][a-z0-9._-]*"


class Index(Struct, frozen=True):
    location: Location
    format: Format
    compression: Compression
    is_hidden: bool = False  # It only serves to find the shards again.


class FileSet(Struct, frozen=True):
    location: Location | None
    format: Format
    capacity: Capacity
    is_always_numbered: bool
    index: Index | None  # What lists the shards, once there are any.
    address: str | None  # Of their folder; empty if they are listed by name.
    # The names of other outputs in the folder, which shards must not touch.
    neighbours: Collection[str]

    @classmethod
    def of(cls, format: Format, settings: WriteSettings, neighbours: Collection[str]) -> Self:
        location, splitting = settings.location, settings.splitting
        own, is_keyed = splitting.index, splitting.key is not None
        is_always_numbered = bool(own) or is_keyed or (splitting.is_asked and not format.index)
        if is_always_numbered and not location:
            raise UsageError(f"to split {format.name} output, name a file with -o")
        if own and (format.is_index or format.links_locally):
            raise UsageError(f"--index cannot list {format.name} files")
        index = _index(format, settings)
        is_by_name = format.links_locally or (index and index.is_hidden)
        address = "" if is_by_name else settings.files_url
        if index and is_always_numbered and address is None:
            raise _needs_address(index.location, "https://example.com/")
        capacity = _capacity(format, settings)
        return cls(location, format, capacity, is_always_numbered, index, address, neighbours)

    def name_of(self, number: int, label: str = "") -> str:
        """0 is the output's own name."""
        stem, tail = name_parts(self.location.name if self.location else "")
        return f"{stem}{label and '-' + label}-{number:05}{tail}" if number else stem + tail

    def is_shard(self, name: str, *, may_have_key: bool = True, any_suffix: bool = False) -> bool:
        """By its name alone."""
        stem, tail = map(re.escape, name_parts(self.name_of(0)))
        label = f"(?:-{_ANY_LABEL})?" * may_have_key
        pattern = rf"{stem}{label}-(?!00000)[0-9]{{5}}" + (r"(?:\.\w+)*" if any_suffix else tail)
        return bool(re.fullmatch(pattern, name)) and name not in self.neighbours

    def url_of(self, location: Location) -> str:
        return (self.address or "") + quote(location.name, errors="surrogateescape")

    def shard(self, number: int, label: str = "") -> Location:
        assert self.location
        location = self.location.folder / self.name_of(number, label)
        if location.name in self.neighbours:
            message = "is both a shard and another output"
            raise OutputError(message, source=str(location), code="overflow")
        return location

    def check_can_split(self, example: Entry) -> None:
        message = "there is more than one file may hold; pass "
        if not self.location:
            message += "-o FILE to split it, or --no-split"
            raise OutputError(message, source="<stdout>", code="overflow")
        if not (self.is_always_numbered or self.index):
            message += "--split or --no-split"
            raise OutputError(message, source=str(self.location), code="overflow")
        if self.index and self.address is None:
            raise _needs_address(self.index.location, urls.origin(example.loc))


def name_parts(name: str) -> tuple[str, str]:
    """What stands before a shard's number, and after it."""
    stem = len(split_suffix(name)[0]) - len(catalogue.suffix_of(name))
    return name[:stem], name[stem:]


def _index(format: Format, settings: WriteSettings) -> Index | None:
    location, splitting = settings.location, settings.splitting
    if own := splitting.index:
        return Index(own, catalogue.INDEX, Compression.of(None, None, own.name))
    if location and format.index:
        return Index(location, format.index, settings.compression)
    if location and splitting.is_asked:
        # A key cannot be told from the name of another output, so its files must be on a list.
        hidden = location.folder / f".{location.name}.files"
        if splitting.key or hidden.is_file():
            return Index(hidden, catalogue.MANIFEST, Compression(), is_hidden=True)
    return None


def _capacity(format: Format, settings: WriteSettings) -> Capacity:
    splitting, usual = settings.splitting, format.capacity
    # A page on a pipe has nothing to link to.
    is_lone_page = format.links_locally and not settings.location and not splitting.is_asked
    if splitting.is_forbidden or is_lone_page:
        return Capacity()
    if usual == Capacity() and splitting.at_usual_limits:
        usual = catalogue.INDEX.capacity
    return Capacity(splitting.entries or usual.entries, splitting.bytes or usual.bytes, usual.news)


def _needs_address(index: Location, suggestion: str) -> OutputError:
    message = f"an index needs the address of its shards; try --base-url {suggestion}"
    return OutputError(message, source=str(index), code="overflow")
