"""One splitter for every format: fills files up to their capacity, and lists them in an index."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, compress
from operator import attrgetter
from urllib.parse import quote

from convert import limits
from convert.errors import OutputError
from convert.formats import Job, Page, Writer
from convert.formats.sitemap.writer import IndexWriter
from convert.model.entry import Entry
from convert.storage.compression import Compression
from convert.storage.publishing import Publication, StagedFile, Target
from convert.values import dates, urls
from convert.writing.destination import Destination


class _Shard:
    def __init__(self, page: Page, target: Target, compression: Compression, frame: int) -> None:
        self.page = page
        self.target = target
        self.sink = compression.wrap(target)
        self.entries = 0
        self.news = 0
        self.size = frame  # With the header and the footer.
        self.newest: str | None = None
        self.is_one_host = True


class Splitter:
    def __init__(self, writer: Writer, destination: Destination, publication: Publication) -> None:
        self.written = 0
        self.targets: list[Target] = []
        self._writer = writer
        self._report = writer.job.report
        self._destination = destination
        self._capacity = destination.capacity
        self._publication = publication
        self._shard: _Shard | None = None
        self._listed: list[Entry] = []

    @property
    def shard_count(self) -> int:
        """Zero if the output is one file under its own name."""
        return len(self._listed)

    def add(self, entries: list[Entry]) -> None:
        shard, capacity = self._shard, self._capacity
        if shard and shard.entries + len(entries) <= capacity.entries:
            block = self._writer.block(entries)
            if block and len(block) <= min(capacity.bytes - shard.size, limits.RECORD_SIZE):
                self._put(shard, entries, block)
                return
        self._add_records(entries, self._writer.records(entries))

    def _add_records(self, entries: list[Entry], records: list[bytes]) -> None:
        if not all(records):
            entries, records = list(compress(entries, records)), list(filter(None, records))
        if sum(map(len, records)) > limits.RECORD_SIZE:
            self._refuse_unreadable(entries, records)
        at = 0
        while at < len(entries):
            shard = self._shard
            if shard is None:
                shard = self._begin(entries[at])
                records[at] = self._writer.opening(entries[at], records[at])
            end = at + self._room(shard, entries[at:], records[at:])
            if end > at:
                self._put(shard, entries[at:end], b"".join(records[at:end]))
            elif shard.entries:
                self._make_way(shard, entries[at])
            else:
                message = (
                    f"this entry alone is more than the {self._capacity.bytes:,} bytes of a file"
                )
                raise OutputError(
                    message, source=entries[at].file, line=entries[at].line, code="overflow"
                )
            at = end

    def finish(self) -> None:
        self._end(self._shard or self._begin(None))
        if self._listed and self._destination.index:
            self._write_index()

    def _begin(self, first: Entry | None) -> _Shard:
        destination, number = self._destination, len(self.targets) + 1
        page = Page(number, first, destination.name_of)
        header = self._writer.header(page).encode()
        frame = len(header) + len(self._writer.footer(page).encode()) + self._writer.footer_slack
        is_numbered = destination.always_numbered or number > 1
        target = self._publication.open(
            destination.shard(number) if is_numbered else destination.output
        )
        self.targets.append(target)
        self._shard = _Shard(page, target, destination.compression, frame)
        self._shard.sink.write(header)
        return self._shard

    def _room(self, shard: _Shard, entries: Sequence[Entry], records: Sequence[bytes]) -> int:
        """How many of the entries still fit."""
        capacity = self._capacity
        count = int(min(len(entries), capacity.entries - shard.entries))
        if shard.size + sum(map(len, records)) > capacity.bytes:
            count = min(
                count,
                bisect_right(list(accumulate(map(len, records))), capacity.bytes - shard.size),
            )
        if shard.news + count > capacity.news and any(map(attrgetter("news"), entries)):
            news = list(accumulate(entry.news is not None for entry in entries))
            count = min(count, bisect_right(news, capacity.news - shard.news))
        return count

    def _put(self, shard: _Shard, entries: list[Entry], data: bytes) -> None:
        shard.sink.write(data)
        shard.size += len(data)
        shard.entries += len(entries)
        shard.page.last = entries[-1]
        self.written += len(entries)
        self._report.written += len(entries)
        if self._capacity.news < float("inf"):
            shard.news += sum(map(bool, map(attrgetter("news"), entries)))
        if self._destination.index:
            shard.newest = dates.newest([shard.newest, *map(attrgetter("lastmod"), entries)])
        if self._destination.format.is_published and shard.is_one_host:
            self._check_hosts(shard, entries)

    def _check_hosts(self, shard: _Shard, entries: list[Entry]) -> None:
        first = (shard.page.first or entries[0]).loc
        if urls.share_origin([entry.loc for entry in entries], first):
            return
        host = urls.host(first)
        if other := next((entry for entry in entries if urls.host(entry.loc) != host), None):
            shard.is_one_host = False
            message = (
                f"{urls.host(other.loc)} shares a sitemap with {host}; engines want one host a file"
            )
            self._report.add("mixed-hosts", message, other.file, other.line)

    def _make_way(self, shard: _Shard, waiting: Entry) -> None:
        self._destination.check_can_split(waiting)
        if isinstance(shard.target, StagedFile) and not self._listed:
            shard.target.move(self._destination.shard(1))
        shard.page.has_next = True
        self._end(shard)

    def _end(self, shard: _Shard) -> None:
        shard.sink.write(self._writer.footer(shard.page).encode())
        shard.sink.finish()
        shard.target.close()
        self._shard = None
        destination, page = self._destination, shard.page
        is_over = shard.entries > limits.FILE_ENTRIES or shard.size > limits.FILE_BYTES
        is_over |= shard.news > limits.FILE_NEWS
        if is_over and destination.format.is_published:
            message = (
                f"{shard.entries:,} entries in {shard.size:,} bytes are past the protocol's limits "
                "for one file; see --split"
            )
            self._report.add("over-limit", message, str(shard.target.name))
        if destination.always_numbered or page.has_next or page.number > 1:
            url = (destination.files_url or "") + quote(
                destination.name_of(page.number), errors="surrogateescape"
            )
            lastmod = shard.newest and dates.for_sitemap(shard.newest)
            self._listed.append(Entry(url, lastmod, title=page.first.loc if page.first else None))

    def _write_index(self) -> None:
        destination = self._destination
        assert destination.index
        if len(self._listed) > limits.FILE_ENTRIES:
            message = f"an index cannot list {len(self._listed):,} files; make them larger"
            raise OutputError(message, source=str(destination.index), code="overflow")
        job = Job(self._report, self._writer.job.options)
        writer = (destination.format.index_writer or IndexWriter)(job)
        page = Page(1, None, destination.name_of)
        self.targets.append(target := self._publication.stage(destination.index))
        sink = destination.index_compression.wrap(target)
        sink.write(writer.header(page).encode())
        for entry in self._listed:
            try:
                sink.write(writer.record(entry).encode())
            except urls.UnusableUrl as error:
                raise OutputError(str(error), source=str(destination.index)) from None
        sink.write(writer.footer(page).encode())
        sink.finish()

    @staticmethod
    def _refuse_unreadable(entries: list[Entry], records: list[bytes]) -> None:
        for entry, record in zip(entries, records, strict=True):
            if len(record.decode()) > limits.RECORD_SIZE:
                message = "written out, this entry would be past the limit for reading one record"
                raise OutputError(message, source=entry.file, line=entry.line, code="overflow")
