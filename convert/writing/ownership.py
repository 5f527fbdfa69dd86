"""Decides which files a run may replace or remove, by the outputs' lists of files (lists.py).

- A run may replace a file that has one of its shard names, unless another output's list claims it.
  If two lists name a shard and both outputs' names fit it, the longer name owns it.
- A run removes only what its own list names, or what its own killed run left. Any other file with
  one of its shard names stays, and is reported.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import count, islice, takewhile

from convert.advice import advise
from convert.context import Context
from convert.errors import ConvertError, LossError, Problem, UsageError, and_more
from convert.formats import catalogue
from convert.storage.child_files import files_for
from convert.storage.location import Location
from convert.values.urls import without_credentials
from convert.writing import lists
from convert.writing.file_set import FileSet, name_parts, output_for_all, outputs_that_could_own
from convert.writing.previous import EntryCounter, Published, read_listing
from convert.writing.splitting import StagedFiles


class OwnFiles:
    """The files that an output has before the `staged` ones replace them."""

    def __init__(self, files: FileSet, staged: StagedFiles, context: Context) -> None:
        assert files.location
        self._files, self._staged, self._context = files, staged, context
        self._output, self.home = files.location, files.home or files.location
        self._index = files.index.location if files.index else files.location
        shards = (each for each in staged.files if each.location not in (self._output, self._index))
        self._new = {shard.location.name: shard for shard in shards}
        # The run writes shards, and nothing under the output's own name.
        self._writes_hidden_list = bool(self._new) and (files.has_separate_index or not files.index)
        self._is_in_place = self._output.identity() in context.reporter.account.files_read
        self._names_listed_by = cache(lambda name: lists.names_listed_by(self.home.folder / name))
        self._hidden_names = lists.read_hidden_list(self.home)
        self._hidden = self._own_among(self._hidden_names)
        self._awaiting_removal = self._own_among(lists.awaiting_removal(self.home))
        self._listed = dict(self._hidden)  # The shards that are published, by their names.
        self._foreign: list[str] = []  # What else the index lists that this run replaces.
        self._address = files.address or context.values.base_url
        # An output that is itself an index lists just what it is given.
        for index in () if files.format.is_index else dict.fromkeys((self._output, self._index)):
            self._read_index(index)
        self._strays = self._unclaimed_lookalikes()

    def published(self) -> Published:
        """Return what a reader gets from the output now, whatever its layout was."""
        # An unsplit file that an earlier run left under the name must not refuse every later run.
        outdated = {self._output} if self._hidden and self._writes_hidden_list else set()
        shards = list((self._hidden or self._listed).values())
        has_lost_list = any(name_parts(file.name)[0].endswith("-00001") for file in self._strays)
        if has_lost_list and not (shards or self._output.is_file()):
            shards = self._strays
        return Published([shards, *([file] for file in {self._output, self._index} - outdated)])

    def objections(self) -> Iterator[ConvertError]:
        """Yield an error if publishing would replace or unlist what another output has."""
        if self._files.format.is_index or self._files.has_separate_index:
            refuse_index_over_pages(self._index, self._context)
        yield from unlisting(self._index, self._foreign, self._context)
        new = (shard.location for name, shard in self._new.items() if name not in self._listed)
        if taken := self._claims_on([file for file in new if file.is_file()]):
            file, owner = next(iter(taken.items()))
            cause = f"this run would replace it{and_more(len(taken) - 1)}, but {owner} has it"
            advice = advise("choose another name for the output, or remove those outdated files")
            yield LossError(cause, advice, source=str(file), code="other-output")

    def stage_removals(self) -> tuple[list[Location], list[Problem]]:
        """Stage the hidden files and the removals. Return what goes, and notes on what stays."""
        staged, waiting = self._staged, lists.unlisted_file_of(self.home)
        old = self._awaiting_removal | self._listed
        stale = [file for name, file in old.items() if name not in self._new]
        kept = {file: index for index, _, hits in self._other_indexes(stale) for file in hits}
        removed = [file for file in stale if file not in kept]
        if is_changing := bool(removed or self._new.keys() - self._listed.keys()):
            # If the run is killed while files are changing, the next one finds them by this file.
            drafts = [(name, shard.draft().size()) for name, shard in self._new.items()]
            staged.write_hidden(waiting, lists.unlisted_text(old.values(), drafts), is_first=True)
        if self._writes_hidden_list and self._hidden_names != list(self._new):
            staged.write_hidden(lists.hidden_list_of(self.home), lists.hidden_list_text(self._new))
        # Under one --index, the output may have had another compression before.
        stem, tail = name_parts(self.home.name)
        tails = {name_parts(file.name)[1] for file in removed} - {tail}
        tails |= set() if self._writes_hidden_list else {tail}
        old_lists = (lists.hidden_list_of(self.home.folder / (stem + t)) for t in sorted(tails))
        for file in (*removed, *(each for each in old_lists if each.is_file())):
            staged.remove(file)
        if kept:
            staged.write_hidden(waiting, lists.unlisted_text(kept))
        elif is_changing or waiting.is_file():
            staged.remove(waiting)
        return removed, list(self._notes(kept))

    def _notes(self, kept: dict[Location, Location]) -> Iterator[Problem]:
        # With no index, whoever reads part-*.csv takes in every file that stays.
        doubt = "stray-file" if self._new and not self._files.index else None
        why = "it is no longer a shard, and a later run will remove it"
        listed = [(index, file, why) for file, index in kept.items()]
        if self._new and not (self._listed or self._writes_hidden_list):
            why = "it is now an index, and indexes may not nest"
            listed += [(i, self._output, why) for i, _, _ in self._other_indexes([self._output])]
        for index, file, why in listed:
            remedy = "run `sitemap-convert index` for that again, or remove it if it is out of date"
            message = f"{why}, but {index} lists it; {remedy}"
            yield Problem(doubt or "still-listed", message, str(file))
        if self._files.in_batch:
            yield from self._outgrown_indexes()
        known = self._awaiting_removal.keys() | self._new.keys()
        left = [file for file in self._strays if file.name not in known]
        if self._writes_hidden_list and self._output.is_file() and not self._is_in_place:
            left.append(self._output)
        yield from (left_over(file, is_doubt=bool(doubt)) for file in left)

    def _outgrown_indexes(self) -> Iterator[Problem]:
        """Yield a doubt for each index that lists this output's files, and lacks the new ones."""
        if self._new.keys() - self._listed.keys():
            earlier = [*self._listed.values()] or ([self._output] if self._output.is_file() else [])
            for index, names, _ in self._other_indexes(earlier):
                if not names >= self._new.keys():
                    message = f"it lacks the new shards of {self._output}; convert its input too"
                    yield Problem("absent-child", message, str(index))

    def _read_index(self, index: Location) -> None:
        """Tell our shards from the other files in an index, whatever address the shards had."""
        listing, our_folder = read_listing(index) or [], None
        found = files_for(listing, index)
        for url in listing:
            folder, file = url.rpartition("/")[0], self.home.folder / lists.file_name(url)
            is_here = found.get(url, file).identity() == file.identity()
            # Until we have a hidden list, shards in another compression are our earlier ones.
            fits = self._is_ours_if_listed(file.name, any_compression=not self._hidden)
            if is_here and fits and our_folder in (None, folder):
                our_folder, self._address = folder, self._address or folder
                self._listed |= {file.name: file} if file.is_file() else {}
            elif index is self._index:
                self._foreign.append(url)

    def _own_among(self, names: Iterable[str]) -> dict[str, Location]:
        files = (self.home.folder / name for name in names if self._is_ours_if_listed(name))
        return {file.name: file for file in files if file.is_file()}

    def _is_ours_if_listed(self, name: str, *, any_compression: bool = True) -> bool:
        """Return whether this is one of our shard names that no output with a longer name lists."""
        fits = self._files.is_shard_name(name, any_compression=any_compression)
        return fits and not any(name in self._names_listed_by(o) for o in self._longer_names(name))

    def _longer_names(self, shard: str) -> list[str]:
        """Return the outputs that could have this shard too, and whose names are longer."""
        own = len(name_parts(self.home.name)[0])
        return [name for name in outputs_that_could_own(shard) if len(name_parts(name)[0]) > own]

    def _claims_on(self, files: list[Location]) -> dict[Location, Location]:
        """Return what claims each of these files, which have our names but are not in our list."""
        files = [file for file in files if file.name not in self._awaiting_removal]
        # An --index may have any name, so it stands for the longest output that fits all its files.
        # An index that fits no other output only gathers shards, as the `index` command's do.
        claims, gatherers = [], set()
        for index, names, hits in self._other_indexes(files):
            if output_for_all(names) not in (None, self.home.name):
                claims += [(file, index, names) for file in hits]
            elif self._is_in_place:  # A generator has replaced our list, so the shards are ours.
                gatherers.add(index.key())
        for file in files:
            for rival in outputs_that_could_own(file.name):
                if rival != self.home.name and file.name in (names := self._names_listed_by(rival)):
                    claims.append((file, file.folder / rival, names))
            if file.target().name != file.name:  # Writing to a link would replace its target.
                claims.append((file, file.target(), frozenset()))
        # A list that has our own shards too only gathers several outputs.
        is_rival = cache(lambda names: names.isdisjoint(self._listed))
        return {f: by for f, by, names in claims if is_rival(names) and by.key() not in gatherers}

    def _unclaimed_lookalikes(self) -> list[Location]:
        """Return the files that are named like this run's shards, and that no list has."""
        folder, files = self.home.folder, self._files
        if self._new and not (files.in_batch and files.in_batch.outputs is None):
            names = list(filter(files.is_shard_name, names_in(folder)))
        else:  # One file is not worth listing a large folder for.
            names = list(takewhile(lambda n: (folder / n).is_file(), map(files.name_of, count(1))))
        # A run without keys cannot have left a file that has one.
        has_keys = any(map(self._longer_names, self._new))
        found = [
            folder / name
            for name in names
            if name not in self._listed and name not in files.neighbours
            if not files.format.is_index and (has_keys or not self._longer_names(name))
        ]
        claims = self._claims_on(found)
        return [file for file in found if file not in claims]

    def _other_indexes(
        self, wanted: list[Location]
    ) -> Iterator[tuple[Location, frozenset[str], list[Location]]]:
        """Yield each other index that lists some of these files, all its names, and those files.

        An index lies in the folder of its files or above it, up to the top of the site.
        """
        in_batch, own, url_of = self._files.in_batch, self.home.folder, self._files.url_of
        if not wanted or (in_batch and in_batch.outputs is None):
            return
        from convert.storage.site_tops import folder_steps

        # A batch writes its own indexes again, once their children are done.
        rewritten = {self._index.key(), *((in_batch and in_batch.outputs) or ())}
        for folder in (own, *islice(own.folders_above(), len(folder_steps(self._address or "")))):
            for name in names_in(folder):
                is_xml = catalogue.suffix_of(name) in catalogue.INDEX.suffixes
                if not is_xml or outputs_that_could_own(name) or (folder / name).key() in rewritten:
                    continue
                if not (listing := set(read_listing(folder / name) or ())):
                    continue
                found = {file.identity() for file in files_for(listing, folder / name).values()}
                # No child is looked for through a link to a folder, but its URL tells as well.
                hits = [f for f in wanted if f.identity() in found or url_of(f) in listing]
                if hits:
                    yield folder / name, frozenset(map(lists.file_name, listing)), hits


def left_over(file: Location, *, is_doubt: bool) -> Problem:
    message = "this run neither wrote nor removed it; remove it if it is out of date"
    return Problem("stray-file" if is_doubt else "left-over", message, str(file))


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


def names_in(folder: Location) -> list[str]:
    with suppress(ConvertError, OSError):  # We may lack the right to list it.
        return folder.names()
    return []
