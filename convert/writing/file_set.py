"""Names the files of one output, and says where they are served and how much each may hold.

A shard of `sitemap.xml.gz` is `sitemap-00001.xml.gz`, or `sitemap-blog-00001.xml.gz` if it has the
key "blog". This is the only module that builds such names or takes them apart.
"""

import os
import re
from collections.abc import Collection, Iterable
from typing import Self
from urllib.parse import quote

from msgspec import Struct

from convert.advice import advise
from convert.errors import OutputError, UsageError
from convert.formats import Capacity, Format, catalogue
from convert.model.entry import Entry
from convert.storage.compression import Compression, split_suffix
from convert.storage.location import Location
from convert.values import urls
from convert.writing.settings import PlaceInBatch, WriteSettings

_NUMBER = r"-(?!00000)[0-9]{5}"


class IndexFile(Struct, frozen=True):
    location: Location
    format: Format
    compression: Compression


class FileSet(Struct):
    location: Location | None
    # The file that the shards lie beside and are named after. It differs only for a symbolic link.
    home: Location | None
    format: Format
    capacity: Capacity
    is_always_numbered: bool
    index: IndexFile | None  # This lists the shards, once there are any.
    address: str | None  # The URL of the shards' folder, or "" if they are listed by name.
    in_batch: PlaceInBatch | None
    links_to_itself: bool = False  # The files are feeds, and nothing casts doubt on `address`.

    @classmethod
    def of(cls, format: Format, settings: WriteSettings) -> Self:
        location, splitting, in_batch = settings.location, settings.splitting, settings.in_batch
        own, is_keyed = splitting.index, splitting.key is not None
        is_always_numbered = bool(own) or is_keyed or (splitting.is_asked and not format.index)
        if is_always_numbered and not location:
            raise UsageError(f"to split {format.name} output, name a file with -o")
        if own and (format.is_index or format.links_locally):
            raise UsageError(f"--index cannot list {format.name} files")
        index = _index(format, settings)
        address = "" if format.links_locally else settings.files_url or settings.base_url
        if address and in_batch:
            address += quote(in_batch.subfolder, errors="surrogateescape")
        if index and is_always_numbered and address is None:
            raise _needs_address(index.location, "https://example.com/")
        capacity = _capacity(format, settings)
        home = _home_of(location) if location and index and not own else location
        files = cls(location, home, format, capacity, is_always_numbered, index, address, in_batch)
        # A server may send rss.xml.gz under that name, or as the compressed form of rss.xml.
        if format.published_as == "feed" and address and location:
            is_plain = split_suffix(location.name)[0] == location.name
            files.links_to_itself = is_plain and not doubts_on_address(location, settings)
        return files

    @property
    def has_separate_index(self) -> bool:
        """Whether --index names the index, so that the output's own name is not a file."""
        return bool(self.index and self.index.location is not self.location)

    @property
    def neighbours(self) -> Collection[str]:
        return self.in_batch.neighbours if self.in_batch else ()

    def name_of(self, number: int, label: str = "") -> str:
        """Return the name of a shard, or for the number 0 the output's own name."""
        stem, tail = name_parts(self.home.name if self.home else "")
        return f"{stem}{label and '-' + label}-{number:05}{tail}" if number else stem + tail

    def is_shard_name(self, name: str, *, any_compression: bool = False) -> bool:
        """Return whether a shard of this output could have this name, with or without a key."""
        own = self.name_of(0)
        if any_compression:
            name, own = split_suffix(name)[0], split_suffix(own)[0]
        return own in outputs_that_could_own(name) and name not in self.neighbours

    def covers(self, file: Location) -> bool:
        """Return whether a file lies where a shard of this output could."""
        assert self.home
        return self.is_shard_name(file.name) and file.folder.key() == self.home.folder.key()

    def url_of(self, location: Location) -> str:
        return (self.address or "") + quote(location.name, errors="surrogateescape")

    def addresses(self, written: Iterable[Location]) -> list[str]:
        """Return where these files and their index are served. It is a path if no URL is known."""
        found = [("" if self.address else "/") + self.url_of(each) for each in written]
        if self.index and self.home:  # With --index, it may lie in another folder.
            path = os.path.relpath(self.index.location.key(), self.home.folder.key())
            found.append(urls.join(self.address or "/", quote(path, errors="surrogateescape")))
        return found

    def own_url(self, location: Location | None) -> str | None:
        """Return the address by which a file may link to itself, if it has one."""
        return self.url_of(location) if location and self.links_to_itself else None

    def shard(self, number: int, label: str = "") -> Location:
        assert self.home
        location = self.home.folder / self.name_of(number, label)
        if location.name in self.neighbours:
            message = "is both a shard and another output"
            raise OutputError(message, source=str(location), code="overflow")
        return location

    def check_can_split(self, example: Entry) -> None:
        """Fail, naming the option that would help, if the output cannot have a second file."""
        cause = "there is more than one file may hold"
        if not self.location:
            advice = advise("pass {} FILE to split it, or {}", output=None, no_split=True)
            raise OutputError(cause, advice, source="<stdout>", code="overflow")
        if not (self.is_always_numbered or self.index):
            advice = advise("pass {} or {}", split=True, no_split=True)
            raise OutputError(cause, advice, source=str(self.location), code="overflow")
        if self.index and self.address is None:
            raise _needs_address(self.index.location, urls.origin(urls.mended(example.loc)))


def name_parts(name: str) -> tuple[str, str]:
    """Split a file name where a shard's number would go, as into "sitemap" and ".xml.gz"."""
    suffix = catalogue.suffix_of(name)
    # In out-example.com-00001, the dot is a key's.
    stem = len(split_suffix(name)[0]) - (0 if re.search(_NUMBER + "$", suffix) else len(suffix))
    return name[:stem], name[stem:]


def outputs_that_could_own(name: str) -> list[str]:
    """Return the outputs that could have a shard of this name, first the one without a key.

    For a-b-00001.xml, they are a-b.xml and a.xml. A name that is no shard's gives none.
    """
    stem, tail = name_parts(name)
    if not (found := re.fullmatch(f"(.+){_NUMBER}", stem)):
        return []
    words = found[1].split("-")
    return ["-".join(words[:count]) + tail for count in range(len(words), 0, -1)]


def output_for_all(names: frozenset[str]) -> str | None:
    """Return the longest output that could have shards of all these names."""
    return max(
        set.intersection(*map(set, map(outputs_that_could_own, names))), key=len, default=None
    )


def _home_of(output: Location) -> Location:
    """Return the target of an output that is a symbolic link, so that shards lie with their index.

    They stay with the link if the server can only find them there, or if they are there already.
    """
    if (target := output.target()) is output:
        return output
    from convert.storage.site_tops import site_tops

    is_only_served_as_link = site_tops(output.folder) and not site_tops(target.folder)
    has_shards = output.folder.is_folder() and any(
        output.name in outputs_that_could_own(name) for name in output.folder.names()
    )
    has_other_suffix = name_parts(output.name)[1] != name_parts(target.name)[1]
    return output if is_only_served_as_link or has_shards or has_other_suffix else target


def doubts_on_address(file: Location, settings: WriteSettings) -> list[OutputError]:
    """Return an error if the file seems to lie elsewhere than --base-url says."""
    if settings.files_url:
        return []
    from convert.storage.site_tops import wrong_address

    subfolder = settings.in_batch.subfolder if settings.in_batch else ""
    return list(wrong_address(file, str(settings.base_url), "files_url", subfolder))


def _index(format: Format, settings: WriteSettings) -> IndexFile | None:
    if own := settings.splitting.index:
        return IndexFile(own, catalogue.INDEX, Compression.of(None, None, own.name))
    if settings.location and format.index:
        return IndexFile(settings.location, format.index, settings.compression)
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
    cause = "an index needs the address of its shards"
    advice = advise("try {}", base_url=suggestion)
    return OutputError(cause, advice, source=str(index), code="overflow")
