"""The file that lists the shards. The format that writes it also reads it back."""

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


def listed_names(files: FileSet) -> list[str] | None:
    """The names that the present index lists at our address. None if there is no index."""
    if not (files.index and files.index.location.is_file()):
        return None
    with consulted(StoredSource(files.index.location), [files.index.format]) as opened:
        if opened is None:
            return None
        listed = [_folder_and_name(entry.loc) for entry in opened.entries()]
    if files.address is not None:
        ours = _folder_and_name(files.address)[0]
    else:  # An index that we wrote starts with our first shard, and so tells the address.
        ours = listed[0][0] if listed and listed[0][1] == files.name_of(1) else None
    return [name for folder, name in listed if folder == ours]


def _folder_and_name(url: str) -> tuple[str | None, str]:
    folder, _, name = urls.normal(url).rpartition("/")
    return folder, unquote(name, errors="surrogateescape")
