"""The file that lists the shards. The format that writes it also reads it back."""

from typing import NamedTuple
from urllib.parse import unquote

from msgspec.structs import replace

from convert import limits
from convert.errors import Effect, OutputError
from convert.formats import Capacity, Setup, Shard
from convert.formats.detection import consulted
from convert.model.entry import Entry
from convert.storage.sources import StoredSource
from convert.values import urls
from convert.writing.file_set import FileSet, Index
from convert.writing.outlet import Outlet
from convert.writing.shard import OpenShard

# By it, a later run knows that sitemap-news-00001.xml is ours, and not sitemap-news.xml's.
KEYED_MARK = "<!-- The names of these files have keys. -->\n"


class Listing(NamedTuple):
    """What the present index says."""

    files: list[tuple[str, str]]  # The folder of each one's URL, and its name.
    is_keyed: bool


def write_index(index: Index, listed: list[Entry], outlet: Outlet, setup: Setup) -> None:
    if len(listed) > limits.FILE_ENTRIES:
        message = f"an index cannot list {len(listed):,} files; make them larger"
        raise OutputError(message, source=str(index.location), code="overflow")
    # An index that left a shard out would lose all its entries.
    reporter = replace(setup.reporter, refused=setup.reporter.refused | {Effect.LEFT_OUT})
    target = outlet.open(index.location)
    file = OpenShard(
        Shard(), target, index.format, index.compression, replace(setup, reporter=reporter)
    )
    while listed:
        listed = listed[file.add(listed, Capacity()) :]
    file.finish()


def listing_of(files: FileSet) -> Listing | None:
    if not (files.index and files.index.location.is_file()):
        return None
    with consulted(StoredSource(files.index.location), [files.index.format]) as opened:
        if opened is None:
            return None
        listed = [_folder_and_name(entry.loc) for entry in opened.entries()]
        return Listing(listed, KEYED_MARK.strip() in opened.document.sniffed.text)


def names_at_our_address(listing: Listing, files: FileSet) -> list[str]:
    if files.address is not None:
        ours: str | None = _folder_and_name(files.address)[0]
    else:  # An index that we wrote starts with our first shard, and so tells the address.
        first = next(iter(listing.files), (None, ""))
        ours = first[0] if listing.is_keyed or first[1] == files.name_of(1) else None
    return [name for folder, name in listing.files if folder == ours]


def strangers_in(listing: Listing, files: FileSet) -> list[str]:
    """The URLs that are another output's. Ours may have had another host or suffix."""
    path = _folder_and_name(files.address or "")[0].split("/")[3:]
    return [
        f"{folder}/{name}"
        for folder, name in listing.files
        if folder.split("/")[3:] != path
        or not files.is_shard(name, may_have_key=listing.is_keyed, any_suffix=True)
    ]


def _folder_and_name(url: str) -> tuple[str, str]:
    folder, _, name = urls.normal(url).rpartition("/")
    return folder, unquote(name, errors="surrogateescape")
