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


class Index(Struct, frozen=True):
    location: Location
    format: Format
    compression: Compression


class FileSet(Struct, frozen=True):
    location: Location | None
    format: Format
    capacity: Capacity
    is_always_numbered: bool
    index: Index | None  # What lists the shards, once there are any.
    address: str | None  # Of their folder; empty if they link to each other by name.
    # The names of other outputs in the folder, which shards must not touch.
    neighbours: Collection[str]

    @classmethod
    def of(cls, format: Format, settings: WriteSettings, neighbours: Collection[str]) -> Self:
        location, splitting, index = settings.location, settings.splitting, None
        if own := splitting.index:
            index = Index(own, catalogue.INDEX, Compression.of(None, None, own.name))
        elif location and format.index:
            index = Index(location, format.index, settings.compression)
        is_always_numbered = bool(own) or (splitting.is_asked and not format.index)
        address = "" if format.links_locally else settings.files_url
        if is_always_numbered and not location:
            raise UsageError(f"to split {format.name} output, name a file with -o")
        if own and (format.is_index or format.links_locally):
            raise UsageError(f"--index cannot list {format.name} files")
        if own and not address:
            raise _needs_address(own, "https://example.com/")
        capacity = _capacity(format, settings)
        return cls(location, format, capacity, is_always_numbered, index, address, neighbours)

    def name_of(self, number: int) -> str:
        """0 is the output's own name."""
        stem, tail = self._name_parts()
        return f"{stem}-{number:05}{tail}" if number else stem + tail

    def number_of(self, name: str) -> int | None:
        stem, tail = map(re.escape, self._name_parts())
        found = re.fullmatch(rf"{stem}-([0-9]{{5}}){tail}", name)
        return int(found[1]) if found and name not in self.neighbours else None

    def url_of(self, number: int) -> str:
        return (self.address or "") + quote(self.name_of(number), errors="surrogateescape")

    def shard(self, number: int) -> Location:
        assert self.location
        location = self.location.folder / self.name_of(number)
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

    def _name_parts(self) -> tuple[str, str]:
        name = self.location.name if self.location else ""
        stem = len(split_suffix(name)[0]) - len(catalogue.suffix_of(name))
        return name[:stem], name[stem:]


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
