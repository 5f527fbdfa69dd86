"""Fills an output's files one after another, whatever their format.

The `Splitter` keeps one `OpenShard`, and begins the next when that is full or the key changes. The
first file is staged under the output's own name, and becomes shard 1 only if a second is needed.
"""

from collections.abc import Iterator
from functools import partial
from operator import attrgetter

from msgspec.structs import replace

from convert import limits
from convert.advice import advise
from convert.errors import OutputError, Problem
from convert.formats import Capacity, Format, Setup, Shard
from convert.model.entry import Entry, count_with
from convert.storage.compression import Compression
from convert.storage.location import Location, Staged
from convert.storage.publishing import Claim, FileRole, Publication, Target
from convert.values import dates, urls
from convert.writing.file_set import FileSet, IndexFile
from convert.writing.settings import WriteSettings


class StagedFiles:
    """Locks an output, and stages its files in the run's publication.

    Create this before reading any input, so that an in-place run sees the latest file.
    """

    def __init__(self, files: FileSet, settings: WriteSettings, publication: Publication) -> None:
        self.files: list[Staged] = []  # The shards come first, and their index last.
        self._output = settings.output
        self._publication = publication
        self._claims = [
            publication.claim(Claim(location, option, FileRole.OUTPUT, files.covers))
            for location, option in (
                (files.location, "--output"),
                (settings.splitting.index, "--index"),
            )
            if location
        ]

    def open(self, location: Location | None) -> Target:
        if location is None:
            return self._publication.direct(self._output)
        claim = next((each for each in self._claims if each.location is location), self._claims[0])
        self.files.append(staged := self._publication.stage(location, claim))
        return staged

    def write_hidden(self, location: Location, data: bytes, *, is_first: bool = False) -> None:
        """Stage a file that is for later runs alone, and so is not among `files`."""
        self._publication.stage(location, self._claims[0], is_first=is_first).write(data)

    def discard_last(self) -> None:
        self._publication.discard([self.files.pop()])

    def rename_first(self, location: Location) -> None:
        self._publication.redirect(self.files[0], location, self._claims[0])

    def remove(self, location: Location) -> None:
        self._publication.remove(location, self._claims[0])


class OpenShard:
    """One file that is being written, with its encoder and the counts that limit it."""

    def __init__(
        self, shard: Shard, target: Target, format: Format, compression: Compression, setup: Setup
    ) -> None:
        assert format.writer
        self.shard = shard
        self.entries = 0
        self.news = 0
        self.newest: str | None = None
        self.other_host: Entry | None = None  # The first entry that is on a second host.
        self._format = format
        self._target = target
        self._sink = compression.wrap(target)
        self._encoder = format.writer(self._sink, shard, setup)

    @property
    def size(self) -> int:
        return self._sink.size

    def add(self, entries: list[Entry], capacity: Capacity, *, is_listed: bool = False) -> int:
        """Take as many entries as fit, and return their number, counting those left out."""
        if not self.entries:
            self.shard.first = entries[0]
        room = Capacity(
            capacity.entries - self.entries, capacity.bytes - self.size, capacity.news - self.news
        )
        taken = self._encoder.add(entries, room)
        written = entries[:taken]
        if left_out := set(map(id, self._encoder.left_out)):
            written = [entry for entry in written if id(entry) not in left_out]
            self._encoder.left_out.clear()
        if written:
            self._note(written, is_listed)
        return taken

    def finish(self) -> None:
        if not self.entries:
            self.shard.first = None
        self._encoder.finish()
        self.close()
        self._sink.finish()
        self._target.close()

    def close(self) -> None:
        self._encoder.close()

    def _note(self, written: list[Entry], is_listed: bool) -> None:
        self.entries += len(written)
        self.shard.last = written[-1]
        if "news" in self._format.fields and self._format.is_for_engines:
            self.news += count_with("news", written)
        if is_listed:  # The index gives each file's newest date.
            self.newest = dates.newest([self.newest, *map(attrgetter("lastmod"), written)])
        if self._format.is_for_engines and not self.other_host:
            first = (self.shard.first or written[0]).loc
            if not urls.share_origin([entry.loc for entry in written], first):
                host = urls.published_host(first)
                others = (each for each in written if urls.published_host(each.loc) != host)
                self.other_host = next(others, None)


class Splitter:
    """Takes an output's entries, and spreads them over as many files as they need."""

    def __init__(
        self, files: FileSet, staged: StagedFiles, compression: Compression, setup: Setup
    ) -> None:
        self.taken = 0  # This counts the entries that were written or left out.
        self.written = 0
        self.news = 0  # How many of the written entries are news.
        self._first_url: str | None = None
        self.listed: list[Entry] = []  # The numbered shards, as an index lists them.
        self.shard_entries: dict[str, int] = {}  # By the name of each numbered shard.
        self.files = files
        self.staged = staged
        self._compression = compression
        self._setup = setup
        self._open: OpenShard | None = None
        self._label, self._number = "", 1  # These name the open file, or else the next one.
        self._has_ended_a_file = False
        self._notes: list[Problem] = []

    def turn_to(self, label: str, updated: str | None) -> None:
        """Put the entries that follow into the files for the key that has this label."""
        if label != self._label:
            self._end_key()
            self._label, self._number = label, 1
        if updated != self._setup.updated:
            self._setup = replace(self._setup, updated=updated)

    def add(self, entries: list[Entry]) -> None:
        files = self.files
        while entries:
            shard = self._open or self._begin()
            if taken := shard.add(entries, files.capacity, is_listed=files.index is not None):
                self.taken += taken
                entries = entries[taken:]
            elif shard.entries:
                files.check_can_split(entries[0])
                shard.shard.has_next = True
                self._end(shard)
            else:
                message = (
                    f"this entry alone is more than the {files.capacity.bytes:,} bytes of a file"
                )
                raise OutputError(
                    message, source=entries[0].file, line=entries[0].line, code="overflow"
                )

    def finish(self) -> None:
        self._end_key()
        if not self._has_ended_a_file:  # An output without entries is still one file.
            self._label, self._number = "", 1
            self._end(self._begin())
        # These come last, since their place among the entries' problems would depend on batches.
        for note in self._notes:
            self._setup.reporter.tell(note)

    def write_index(self, index: IndexFile) -> None:
        """Write the file that lists the shards."""
        listed = self.listed
        if len(listed) > limits.FILE_ENTRIES:
            message = f"an index cannot list {len(listed):,} files; make them larger"
            raise OutputError(message, source=str(index.location), code="overflow")
        # An index that left a shard out would lose all its entries.
        reporter = self._setup.reporter.refusing_losses()
        setup = replace(self._setup, reporter=reporter)
        target = self.staged.open(index.location)
        file = OpenShard(Shard(), target, index.format, index.compression, setup)
        while listed:
            listed = listed[file.add(listed, Capacity()) :]
        file.finish()

    def first_addresses(self) -> dict[str, str]:
        """Return the first address in the index, by its file, if an index was written."""
        files = self.files
        if files.index and files.address and self.listed:
            return {str(files.index.location): self.listed[0].loc}
        if files.format.is_index and self._first_url:
            return {str(self.staged.files[0].location): self._first_url}
        return {}

    def close(self) -> None:
        if self._open:
            self._open.close()

    def _end_key(self) -> None:
        """End the open file. A shard whose entries were all left out would not be valid."""
        if self._open and (self._open.entries or not self._open.shard.is_listed):
            self._end(self._open)
        elif self._open:
            self._open.close()
            self._open = None
            self.staged.discard_last()

    def _begin(self) -> OpenShard:
        files, number, label = self.files, self._number, self._label
        is_numbered = files.is_always_numbered or number > 1
        location = files.shard(number, label) if is_numbered else files.location
        target = self.staged.open(location)
        name_of, url = partial(files.name_of, label=label), files.own_url(location)
        shard = Shard(number, name_of, is_listed=is_numbered, url=url)
        self._open = OpenShard(shard, target, files.format, self._compression, self._setup)
        return self._open

    def _end(self, ended: OpenShard) -> None:
        files, shard, location = self.files, ended.shard, self.files.location
        ended.finish()
        self._open, self._number = None, self._number + 1
        self.written += ended.entries
        self.news += ended.news
        self._has_ended_a_file = True
        if shard.first and not self._first_url:
            self._first_url = urls.without_credentials(shard.first.loc)
        if shard.is_listed or shard.has_next:
            location = files.shard(shard.number, self._label)
            if not shard.is_listed:
                self.staged.rename_first(location)
            lastmod = ended.newest and dates.for_sitemap(ended.newest)
            title = shard.first.loc if shard.first else None
            self.shard_entries[location.name] = ended.entries
            self.listed.append(Entry(files.url_of(location), lastmod, title=title))
        if files.format.is_for_engines:
            self._notes += _protocol_notes(ended, str(location or "<stdout>"))


def _protocol_notes(ended: OpenShard, name: str) -> Iterator[Problem]:
    if (other := ended.other_host) and (first := ended.shard.first):
        hosts = " shares a sitemap with ".join(urls.published_host(e.loc) for e in (other, first))
        yield other.problem("mixed-hosts", f"{hosts}; engines want one host a file")
    is_over = ended.entries > limits.FILE_ENTRIES or ended.size > limits.FILE_BYTES
    if is_over or ended.news > limits.FILE_NEWS:
        message = (
            f"{ended.entries:,} entries in {ended.size:,} bytes are past the protocol's limits "
            "for one file"
        )
        yield Problem("over-limit", message, name, advice=advise("see {}", split=True))
