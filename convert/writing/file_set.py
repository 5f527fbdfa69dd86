"""Names the files of one output, and says where they are served and how much each may hold.

A shard of `sitemap.xml.gz` is `sitemap-00001.xml.gz`, or `sitemap-blog-00001.xml.gz` if it has the
key "blog". This is the only module that builds such names or takes them apart.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Self
from urllib.parse import quote, unquote

from msgspec import Struct

from convert.errors import ConvertError, OutputError, UsageError
from convert.formats import Capacity, Format, catalogue
from convert.model.entry import Entry
from convert.storage.compression import Compression, split_suffix
from convert.storage.location import Location
from convert.values import urls
from convert.writing.settings import PlaceInBatch, WriteSettings

_ANY_LABEL = r"[a-z0-9][a-z0-9._-]*"
_NUMBER = r"-(?!00000)[0-9]{5}"


class IndexFile(Struct, frozen=True):
    location: Location
    format: Format
    compression: Compression
    is_hidden: bool = False  # A hidden list only lets a later run find the shards.


class FileSet(Struct, frozen=True):
    location: Location | None
    format: Format
    capacity: Capacity
    is_always_numbered: bool
    index: IndexFile | None  # This lists the shards, once there are any.
    address: str | None  # The URL of the shards' folder, or "" if they are listed by name.
    in_batch: PlaceInBatch | None

    @classmethod
    def of(cls, format: Format, settings: WriteSettings) -> Self:
        location, splitting = settings.location, settings.splitting
        own, is_keyed = splitting.index, splitting.key is not None
        is_always_numbered = bool(own) or is_keyed or (splitting.is_asked and not format.index)
        if is_always_numbered and not location:
            raise UsageError(f"to split {format.name} output, name a file with -o")
        if own and (format.is_index or format.links_locally):
            raise UsageError(f"--index cannot list {format.name} files")
        index = _index(format, settings)
        is_by_name = format.links_locally or (index and index.is_hidden)
        address = "" if is_by_name else settings.files_url or settings.base_url
        if address and settings.in_batch:
            address += quote(settings.in_batch.subfolder, errors="surrogateescape")
        if index and is_always_numbered and address is None:
            raise _needs_address(index.location, "https://example.com/")
        capacity = _capacity(format, settings)
        return cls(
            location, format, capacity, is_always_numbered, index, address, settings.in_batch
        )

    @property
    def has_separate_index(self) -> bool:
        """Whether --index names the index, so that the output's own name is not a file."""
        index = self.index
        return bool(index and index.location is not self.location and not index.is_hidden)

    @property
    def neighbours(self) -> Collection[str]:
        return self.in_batch.neighbours if self.in_batch else ()

    def name_of(self, number: int, label: str = "") -> str:
        """Return the name of a shard, or for the number 0 the output's own name."""
        stem, tail = name_parts(self.location.name if self.location else "")
        return f"{stem}{label and '-' + label}-{number:05}{tail}" if number else stem + tail

    def is_shard(self, name: str, *, may_have_key: bool = True, any_suffix: bool = False) -> bool:
        """Return whether a shard of this output could have this name."""
        stem, tail = map(re.escape, name_parts(self.name_of(0)))
        label = f"(?:-{_ANY_LABEL})?" if may_have_key else ""
        pattern = f"{stem}{label}{_NUMBER}" + (r"(?:\.\w+)*" if any_suffix else tail)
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
        """Fail, naming the option that would help, if the output cannot have a second file."""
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
    """Split a file name where a shard's number would go, as into "sitemap" and ".xml.gz"."""
    stem = len(split_suffix(name)[0]) - len(catalogue.suffix_of(name))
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


def manifest_of(output: Location) -> Location:
    """Return the hidden list of shards for an output that has keys and no index."""
    return output.folder / f".{output.name}.files"


def folder_steps(url: str) -> list[str]:
    """Return the steps of the path in a folder's URL."""
    return [unquote(step) for step in url.split("/")[3:] if step]


def refuse_wrong_address(
    output: Location, base_url: str, option: str, in_batch: PlaceInBatch | None = None
) -> None:
    """Fail if an output lies in a folder below the site's top that `base_url` leaves out.

    `option` is the one by which the user can give the right address.
    """
    folder = output.folder
    for _ in range(in_batch.subfolder.count("/") if in_batch else 0):
        folder = folder.folder
    tops, address = _possible_site_tops(folder), folder_steps(base_url)
    if not tops or any(address[len(address) - len(steps) :] == steps for _, steps in tops):
        return
    sign, steps = tops[-1]
    # The address may have the first of the steps already, as /de/ has for de/maps.
    known = max(n for n in range(len(steps)) if address[len(address) - n :] == steps[:n])
    suggestion = base_url + quote("/".join(steps[known:]) + "/", errors="surrogateescape")
    message = (
        f"the index would list its files at {base_url}, but {sign} shows that they lie "
        f"below the top of the site; pass {option} {suggestion} instead"
    )
    raise OutputError(message, source=str(output), code="wrong-address")


def _possible_site_tops(folder: Location) -> list[tuple[Location, list[str]]]:
    """Return each file that marks a folder as a site's top, with the steps down to `folder`.

    A site has one robots.txt, so that settles it. Any of its folders may have an index.html.
    """
    tops: list[tuple[Location, list[str]]] = []
    steps: list[str] = []
    # We may lack the right to look above the output in a bucket.
    with suppress(ConvertError):
        for each in (folder, *folder.folders_above()):
            if (robots := each / "robots.txt").is_file():
                return [(robots, steps)]
            # Beside package.json, an index.html is the source of a site and not a page of it.
            if (page := each / "index.html").is_file() and not (each / "package.json").is_file():
                tops.append((page, steps))
            steps = [each.own_name(), *steps]
    return tops


def _index(format: Format, settings: WriteSettings) -> IndexFile | None:
    location, splitting = settings.location, settings.splitting
    if own := splitting.index:
        return IndexFile(own, catalogue.INDEX, Compression.of(None, None, own.name))
    if location and format.index:
        return IndexFile(location, format.index, settings.compression)
    if location and splitting.is_asked:
        # A key cannot be told from the name of another output, so its files must be on a list.
        hidden = manifest_of(location)
        if splitting.key or hidden.is_file():
            return IndexFile(hidden, catalogue.MANIFEST, Compression(), is_hidden=True)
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
