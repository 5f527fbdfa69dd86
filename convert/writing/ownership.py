"""Decides which files are an output's own. A run replaces or removes no others.

An output owns the files that the user named, and the shards that its index lists. Two kinds of
shard are its own although no index of its lists them:

- Shards that a killed run left, and shards that were kept because another index still lists them.
  A hidden file, `.NAME.unlisted`, names these.
- The shards of an output that has no index at all, which are numbered from 1 without a gap.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count, islice, takewhile
from typing import TypeAlias
from urllib.parse import unquote

from convert.context import Context
from convert.errors import (
    ConvertError,
    LossError,
    Problem,
    UsageError,
    and_more,
    without_credentials,
)
from convert.formats import catalogue
from convert.report import to_json
from convert.storage.child_files import files_for
from convert.storage.location import Location, Staged
from convert.values import urls
from convert.writing.file_set import FileSet, folder_steps, manifest_of, outputs_that_could_own
from convert.writing.previous import Listing, holds_pages, read_listing
from convert.writing.splitting import StagedFiles

# A name alone would go on to claim a file that another output has made under that name since.
_NameAndSize: TypeAlias = tuple[str, int]


class OwnFiles:
    """The files that an output has before this run replaces them."""

    def __init__(self, files: FileSet, location: Location, context: Context) -> None:
        self._files = files
        self._location = location
        self._context = context
        self._index = files.index.location if files.index else location
        # The shards that are published now, by their names.
        self.listed: dict[str, Location] = {}
        # The URLs in its index that stand for other outputs' files.
        self._foreign: list[str] = []
        # What the user should be told, if the run is published.
        self.notes: list[Problem] = []
        self._address = files.address
        self._listing = self._read_own_index()
        if self._listing:
            self._sort_out(self._listing)
        elif files.is_always_numbered and not files.format.index:
            self.listed = self._numbered_without_a_gap()
        self._unlisted = _unlisted_shards(location)

    @property
    def holding_entries(self) -> list[Location]:
        """The files whose entries this run's output takes the place of."""
        if self._listing:
            return [*self.listed.values(), *files_for(self._foreign, self._index).values()]
        return list(self.listed.values()) if self._files.is_always_numbered else [self._location]

    def refuse_harm(self, staged: Sequence[Staged]) -> None:
        """Fail if publishing these files would replace or unlist what another output has."""
        if self._files.format.is_index or self._files.has_separate_index:
            refuse_index_over_pages(self._index, self._context)
        refuse_unlisting(self._index, self._foreign, self._context)
        taken = [
            shard
            for shard in self._shards_among(staged)
            if shard.location.name not in self.listed
            and shard.location.name not in self._unlisted
            and shard.location.is_file()
        ]
        if taken and not self._are_orphaned_copies(taken):
            message = (
                f"this run would replace it{and_more(len(taken) - 1)}, but it is not listed as a "
                f"file of {self._location.name}; choose another name for the output, or remove "
                "the file if it is left over"
            )
            raise LossError(message, source=str(taken[0].location), code="other-output")

    def remove_stale_shards(self, staged: Sequence[Staged], output: StagedFiles) -> list[Location]:
        """Remove the shards that the staged files make needless, and return them.

        A shard that another index lists stays until that index has been written again.
        """
        if not (self._files.index or self._files.is_always_numbered or self._listing):
            return []  # One plain file does not stand for shards of the same name.
        new = {shard.location.name: shard for shard in self._shards_among(staged)}
        old = self._unlisted | self.listed
        stale = [
            old[name] for name in old if name not in new and name not in self._files.neighbours
        ]
        kept = self._still_listed(stale, becomes_index=bool(new) and not self._listing)
        removed = [shard for shard in stale if shard.name not in kept]
        is_changing = bool(removed or new.keys() - self.listed.keys())
        if is_changing:
            # If the run is killed while files are changing, the next one finds them by this list.
            drafts = [(name, shard.draft().size()) for name, shard in new.items()]
            self._stage_unlisted([*_sizes(old.values()), *drafts], output, is_first=True)
        for shard in removed:
            output.remove(shard)
        if kept:
            self._stage_unlisted(_sizes(old[name] for name in kept), output)
        elif is_changing or _unlisted_file(self._location).is_file():
            output.remove(_unlisted_file(self._location))
        return removed

    def _read_own_index(self) -> Listing | None:
        files = self._files
        if files.index:
            return read_listing(self._index, files.index.format) or read_listing(self._index)
        # An output that is itself an index lists just what it is given.
        if files.format.is_index or files.is_always_numbered:
            return None
        return read_listing(self._location)

    def _sort_out(self, listing: Listing) -> None:
        """Tell our shards from other outputs' files, whatever address the shards had."""
        found, our_folder = files_for(listing.urls, self._index), None
        for url in listing.urls:
            folder, name = _folder_and_name(url)
            file = self._location.folder / name
            is_ours = (
                self._files.is_shard(
                    name, may_have_key=listing.has_keys, any_suffix=self._files.has_separate_index
                )
                and our_folder in (None, folder)
                and (url not in found or found[url].identity() == file.identity())
            )
            if not is_ours:
                self._foreign.append(url)
                continue
            our_folder = folder
            if file.is_file():
                self.listed[name] = file
        self._address = self._address or our_folder

    def _numbered_without_a_gap(self) -> dict[str, Location]:
        folder, files = self._location.folder, self._files
        names = takewhile(files.is_shard, map(files.name_of, count(1)))
        shards = list(takewhile(lambda file: file.is_file(), (folder / name for name in names)))
        # s-blog-00001.txt may just as well be what s.txt wrote for the key "blog".
        others = outputs_that_could_own(shards[0].name)[1:] if shards else []
        for other in others:
            manifest = read_listing(manifest_of(folder / other), catalogue.MANIFEST)
            if manifest and shards[0].name in map(unquote, manifest.urls):
                return {}
            if shards[0].name in _unlisted_shards(folder / other):
                return {}
        if others and any(has_keys for _, _, has_keys in self._other_indexes(shards[:1])):
            return {}
        return {shard.name: shard for shard in shards}

    def _shards_among(self, staged: Iterable[Staged]) -> list[Staged]:
        named = (self._location.text, self._index.text)
        return [each for each in staged if each.location.text not in named]

    def _are_orphaned_copies(self, shards: list[Staged]) -> bool:
        """Return whether the files are just what we would write, as after a deleted index."""
        return (
            self._files.format.for_sitemaps is not None
            and all(shard.changes_nothing() for shard in shards)
            and not any(self._other_indexes([shard.location for shard in shards]))
        )

    def _still_listed(self, stale: list[Location], *, becomes_index: bool) -> set[str]:
        """Return the names of the stale shards that another index lists."""
        wanted = list(stale)
        if becomes_index and self._files.format.for_sitemaps and self._index is self._location:
            wanted += [self._location] if self._location.is_file() else []
        in_batch, kept = self._files.in_batch, set[str]()
        if not wanted or (in_batch and in_batch.outputs is None):
            return kept
        for index, file, _ in self._other_indexes(wanted):
            # A batch writes its own indexes again, once their children are done.
            if in_batch and index.key() in (in_batch.outputs or ()):
                continue
            if file is self._location:
                state = "it is now an index, and indexes may not nest"
            else:
                state = "it is no longer a shard, and a later run will remove it"
                kept.add(file.name)
            message = f"{state}, but {index} lists it; run `sitemap-convert index` for that again"
            self.notes.append(Problem("still-listed", message, str(file)))
        return kept

    def _other_indexes(self, wanted: list[Location]) -> Iterator[tuple[Location, Location, bool]]:
        """Yield each other index that lists one of these files, the file, and whether it has keys.

        An index lies in the folder of its files or above it, up to the top of the site.
        """
        by_identity, names = {file.identity(): file for file in wanted}, {f.name for f in wanted}
        own = self._location.folder
        depth = len(folder_steps(self._address or self._context.values.base_url or ""))
        for folder in (own, *islice(own.folders_above(), depth)):
            for index in _possible_indexes(folder):
                if index.key() == self._index.key() or not (listing := read_listing(index)):
                    continue
                named = (url for url in listing.urls if _folder_and_name(url)[1] in names)
                for file in files_for(named, index).values():
                    if file.identity() in by_identity:
                        yield index, by_identity[file.identity()], listing.has_keys

    def _stage_unlisted(
        self, shards: Iterable[_NameAndSize], output: StagedFiles, *, is_first: bool = False
    ) -> None:
        staged = output.open_hidden(_unlisted_file(self._location), is_first=is_first)
        staged.write(to_json(sorted(set(shards))) + b"\n")


def refuse_index_over_pages(location: Location, context: Context) -> None:
    """Fail if an index would replace a file of pages, unless that file is being converted."""
    if location.identity() not in context.reporter.account.files_read and holds_pages(location):
        raise UsageError(
            f"{location} holds pages, and the index would replace it; give the index another name"
        )


def refuse_unlisting(index: Location, listed: Collection[str], context: Context) -> None:
    """Fail if replacing `index` would unlist a file, unless this run has read its entries."""
    if not listed:
        return
    found = files_for(listed, index)
    fetched = {summary.source for summary in context.reporter.report.inputs}
    lost = [
        url
        for url in listed
        if without_credentials(url) not in fetched
        and not (url in found and found[url].identity() in context.reporter.account.files_read)
    ]
    if lost:
        message = (
            f"it lists {without_credentials(lost[0])}{and_more(len(lost) - 1)}, which this run "
            "would unlist; write to another name and join the outputs with "
            "`sitemap-convert index`, or remove this file to start anew"
        )
        raise LossError(message, source=str(index), code="other-output")


def is_left_over(file: Location) -> bool:
    """Return whether `file` is a shard that its output no longer lists, and has yet to remove."""
    outputs = (file.folder / name for name in outputs_that_could_own(file.name))
    return any(
        file.name in _unlisted_shards(output) and not _lists(output, file) for output in outputs
    )


def _lists(index: Location, file: Location) -> bool:
    listing = read_listing(index)
    return bool(listing and any(_folder_and_name(url)[1] == file.name for url in listing.urls))


def _unlisted_file(output: Location) -> Location:
    return output.folder / f".{output.name}.unlisted"


def _unlisted_shards(output: Location) -> dict[str, Location]:
    """Return the shards that the output's hidden list names, if they are still as it says."""
    if not (hidden := _unlisted_file(output)).is_file():
        return {}
    import json  # Unlike msgspec, it reads the lone surrogates of an undecodable file name.

    try:
        shards = [(str(name), size) for name, size in json.loads(b"".join(hidden.pieces()))]
    except (ValueError, TypeError):
        return {}
    found = ((name, size, output.folder.file_below(name)) for name, size in shards)
    return {
        name: file
        for name, size, file in found
        if file and file.size() == size and outputs_that_could_own(name) and "/" not in name
    }


def _sizes(shards: Iterable[Location]) -> list[_NameAndSize]:
    return [(shard.name, shard.size()) for shard in shards]


def _possible_indexes(folder: Location) -> list[Location]:
    """Return the XML files of a folder, but for shards. We may lack the right to list it."""
    with suppress(ConvertError, OSError):
        return [
            folder / name
            for name in folder.names()
            if catalogue.suffix_of(name) in catalogue.INDEX.suffixes
            and not outputs_that_could_own(name)
        ]
    return []


def _folder_and_name(url: str) -> tuple[str, str]:
    folder, _, name = urls.normal(url).rpartition("/")
    return folder, unquote(name, errors="surrogateescape")
