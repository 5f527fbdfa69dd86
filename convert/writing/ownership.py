"""Decides which files a run may replace or remove, by the outputs' lists of files (lists.py).

- A run may replace a file that has one of its shard names, unless another output's list claims it.
  If two lists name a shard and both outputs' names fit it, the longer name owns it.
- A run removes only what its own list names, or what its own killed run left. Any other file with
  one of its shard names stays, and is reported.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, count, islice, takewhile

from convert.advice import advise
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
from convert.storage.child_files import files_for
from convert.storage.location import Location
from convert.storage.site_tops import folder_steps
from convert.writing.file_set import FileSet, name_parts, output_for_all, outputs_that_could_own
from convert.writing.lists import (
    file_name,
    hidden_list_of,
    hidden_list_text,
    names_listed_by,
    read_hidden_list,
    unlisted_file_of,
    unlisted_shards,
    unlisted_text,
)
from convert.writing.previous import EntryCounter, Published, read_listing
from convert.writing.splitting import StagedFiles


class OwnFiles:
    """The files that an output has before the `staged` ones replace them."""

    def __init__(self, files: FileSet, staged: StagedFiles, context: Context) -> None:
        assert files.location
        self._files, self._staged, self._context = files, staged, context
        self._name, self.home = files.location, files.home or files.location
        self._index = files.index.location if files.index else files.location
        shards = (each for each in staged.files if each.location not in (self._name, self._index))
        self._new = {shard.location.name: shard for shard in shards}
        # The run writes shards, and nothing under the output's own name.
        self._has_hidden_list = bool(self._new) and (files.has_separate_index or not files.index)
        self._is_name_an_input = self._name.identity() in context.reporter.account.files_read
        self._names_listed_by = cache(lambda name: names_listed_by(self.home.folder / name))
        self._hidden = self._own_among(read_hidden_list(self.home))
        self._unlisted = self._own_among(unlisted_shards(self.home))
        self._listed = dict(self._hidden)  # The shards that are published, by their names.
        self._foreign: list[str] = []  # What else the index lists that this run replaces.
        self._address = files.address or context.values.base_url
        # An output that is itself an index lists just what it is given.
        for index in () if files.format.is_index else dict.fromkeys((self._name, self._index)):
            self._read_index(index)

    def published(self) -> Published:
        """Return what a reader gets from the output now, whatever its layout was."""
        is_name_outdated = self._hidden and self._has_hidden_list
        named = {self._name, self._index} - ({self._name} if is_name_outdated else set())
        shards = list((self._hidden or self._listed).values())
        if not (shards or self._name.is_file()):  # Their list may have been lost.
            shards = self._with_shard_names()
        return Published([shards, *([file] for file in named)])

    def objections(self) -> Iterator[ConvertError]:
        """Yield an error if publishing would replace or unlist what another output has."""
        if self._files.format.is_index or self._files.has_separate_index:
            refuse_index_over_pages(self._index, self._context)
        yield from unlisting(self._index, self._foreign, self._context)
        new = (shard.location for name, shard in self._new.items() if name not in self._listed)
        if taken := self._claims_on([file for file in new if file.is_file()]):
            file, owner = next(iter(taken.items()))
            cause = f"this run would replace it{and_more(len(taken) - 1)}, but {owner} has it"
            advice = advise("choose another name for the output")
            yield LossError(cause, advice, source=str(file), code="other-output")

    def tidy_up(self) -> tuple[list[Location], list[Problem]]:
        """Stage the hidden files and the removals. Return what goes, and notes on what stays."""
        old, staged, unlisted = (
            self._unlisted | self._listed,
            self._staged,
            unlisted_file_of(self.home),
        )
        stale = [file for name, file in old.items() if name not in self._new]
        kept = {file: index for index, file, _ in self._other_indexes(stale)}
        removed = [file for file in stale if file not in kept]
        if is_changing := bool(removed or self._new.keys() - self._listed.keys()):
            # If the run is killed while files are changing, the next one finds them by this file.
            drafts = [(name, shard.draft().size()) for name, shard in self._new.items()]
            staged.write_hidden(unlisted, unlisted_text(old.values(), drafts), is_first=True)
        if self._has_hidden_list and read_hidden_list(self.home) != list(self._new):
            staged.write_hidden(hidden_list_of(self.home), hidden_list_text(self._new))
        # Under one --index, the output may have had another suffix before.
        stem, tail = name_parts(self.home.name)
        tails = {name_parts(file.name)[1] for file in removed} - {tail}
        tails |= set() if self._has_hidden_list else {tail}
        old_lists = (hidden_list_of(self.home.folder / (stem + each)) for each in sorted(tails))
        for file in (*removed, *(each for each in old_lists if each.is_file())):
            staged.remove(file)
        if kept:
            staged.write_hidden(unlisted, unlisted_text(kept))
        elif is_changing or unlisted.is_file():
            staged.remove(unlisted)
        return removed, list(self._notes(kept))

    def _notes(self, kept: dict[Location, Location]) -> Iterator[Problem]:
        # With no index, whoever reads part-*.csv takes in every file that stays.
        doubt = "stray-file" if self._new and not self._files.index else None
        why = "it is no longer a shard, and a later run will remove it"
        listed = [(index, file, why) for file, index in kept.items()]
        if self._new and not (self._listed or self._has_hidden_list):
            why = "it is now an index, and indexes may not nest"
            listed += [(index, file, why) for index, file, _ in self._other_indexes([self._name])]
        for index, file, why in listed:
            message = f"{why}, but {index} lists it; run `sitemap-convert index` for that again"
            yield Problem(doubt or "still-listed", message, str(file))
        known = self._unlisted.keys() | self._listed.keys() | self._new.keys()
        left = [file for file in self._with_shard_names() if file.name not in known]
        if self._has_hidden_list and self._name.is_file() and not self._is_name_an_input:
            left.append(self._name)
        for file in left:
            message = "this run neither wrote nor removed it; remove it if it is out of date"
            yield Problem(doubt or "left-over", message, str(file))

    def _read_index(self, index: Location) -> None:
        """Tell our shards from the other files in an index, whatever address the shards had."""
        listing, our_folder = read_listing(index) or [], None
        found = files_for(listing, index)
        for url in listing:
            folder, file = url.rpartition("/")[0], self.home.folder / file_name(url)
            is_here = found.get(url, file).identity() == file.identity()
            if is_here and our_folder in (None, folder) and self._is_ours_if_listed(file.name):
                our_folder, self._address = folder, self._address or folder
                self._listed |= {file.name: file} if file.is_file() else {}
            elif index is self._index:
                self._foreign.append(url)

    def _own_among(self, names: Iterable[str]) -> dict[str, Location]:
        files = (self.home.folder / name for name in names if self._is_ours_if_listed(name))
        return {file.name: file for file in files if file.is_file()}

    def _is_ours_if_listed(self, name: str) -> bool:
        """Return whether this is one of our shard names, in any compression, that no rival owns."""
        is_alike = catalogue.suffix_of(name) == catalogue.suffix_of(self.home.name)
        fits = self._files.is_shard_name(
            name, any_suffix=is_alike or self._files.has_separate_index
        )
        return fits and not any(name in self._names_listed_by(o) for o in self._rivals(name)[0])

    def _rivals(self, name: str) -> tuple[list[str], list[str]]:
        """Return the other outputs whose names fit a shard: the longer ones, and the shorter."""
        outputs = outputs_that_could_own(name)
        own = [name_parts(each)[0] for each in outputs].index(name_parts(self.home.name)[0])
        return outputs[:own], outputs[own + 1 :]

    def _claims_on(self, files: list[Location]) -> dict[Location, Location]:
        """Return the list that claims each of these files, which have our names and are not listed.

        An index that lists our own shards too only gathers several outputs, and claims nothing.
        """
        files = [file for file in files if file.name not in self._unlisted]
        claims = [
            (file.folder / rival, file, names)
            for file in files
            for rival in chain(*self._rivals(file.name))
            if file.name in (names := self._names_listed_by(rival))
        ]
        # An --index may have any name, so it stands for the longest output that fits all its files.
        # After a generator has replaced our index, one that gathers our shards would look the same.
        for index, file, names in self._other_indexes([] if self._is_name_an_input else files):
            if output_for_all(names) not in (None, self.home.name):
                claims.append((index, file, names))
        return {file: owner for owner, file, names in claims if names.isdisjoint(self._listed)}

    def _with_shard_names(self) -> list[Location]:
        """Return the files that are named like this run's shards, and that no other list claims."""
        folder, files = self.home.folder, self._files
        if not self._new:
            return []
        if files.in_batch and files.in_batch.outputs is None:  # Listing the folder takes too long.
            names = list(takewhile(lambda n: (folder / n).is_file(), map(files.name_of, count(1))))
        else:
            names = list(filter(files.is_shard_name, _names_in(folder)))
        has_keys = any(self._rivals(name)[0] for name in self._new)
        found = [
            folder / n
            for n in names
            if n not in self._listed and (has_keys or not self._rivals(n)[0])
        ]
        claims = self._claims_on(found)
        return [file for file in found if file not in claims]

    def _other_indexes(
        self, wanted: list[Location]
    ) -> Iterator[tuple[Location, Location, frozenset[str]]]:
        """Yield each other index that lists one of these files, the file, and all that it lists.

        An index lies in the folder of its files or above it, up to the top of the site.
        """
        in_batch, own = self._files.in_batch, self.home.folder
        if not wanted or (in_batch and in_batch.outputs is None):
            return
        # A batch writes its own indexes again, once their children are done.
        rewritten = {self._index.key(), *((in_batch and in_batch.outputs) or ())}
        by_identity, names = {file.identity(): file for file in wanted}, {f.name for f in wanted}
        for folder in (own, *islice(own.folders_above(), len(folder_steps(self._address or "")))):
            for name in _names_in(folder):
                is_xml = catalogue.suffix_of(name) in catalogue.INDEX.suffixes
                if (
                    is_xml
                    and not outputs_that_could_own(name)
                    and (folder / name).key() not in rewritten
                ):
                    listing = read_listing(folder / name) or []
                    named, all_names = (
                        (u for u in listing if file_name(u) in names),
                        frozenset(map(file_name, listing)),
                    )
                    for file in files_for(named, folder / name).values():
                        if file.identity() in by_identity:
                            yield folder / name, by_identity[file.identity()], all_names


def refuse_index_over_pages(location: Location, context: Context) -> None:
    """Fail if an index would replace a file of pages, unless that file is being converted."""
    is_read = location.identity() in context.reporter.account.files_read
    if (
        not is_read
        and read_listing(location) is None
        and EntryCounter(is_rough=True).count(location)
    ):
        raise UsageError(
            f"{location} holds pages, and the index would replace it; give the index another name"
        )


def unlisting(index: Location, listed: list[str], context: Context) -> Iterator[LossError]:
    """Yield an error if replacing `index` would unlist a file that this run has not read."""
    if not listed or context.publication.settings.allows_shrinking:
        return
    found, files_read = files_for(listed, index), context.reporter.account.files_read
    fetched = {summary.source for summary in context.reporter.report.inputs}
    lost = [
        address
        for url in listed
        if (address := without_credentials(url)) not in fetched
        and not (url in found and found[url].identity() in files_read)
    ]
    if lost:
        cause = f"it lists {lost[0]}{and_more(len(lost) - 1)}, which this run would unlist"
        text = "write to another name and join the outputs with `sitemap-convert index`"
        advice = advise(text + ", or if that is meant, pass {}", allow_shrink=True)
        yield LossError(cause, advice, source=str(index), code="other-output")


def _names_in(folder: Location) -> list[str]:
    with suppress(ConvertError, OSError):  # We may lack the right to list it.
        return folder.names()
    return []
