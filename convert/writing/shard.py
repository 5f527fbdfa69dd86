"""One output file in the making."""

from operator import attrgetter

from convert.formats import Capacity, Format, Setup, Shard
from convert.model.entry import Entry, count_with
from convert.storage.compression import Compression
from convert.storage.publishing import Target
from convert.values import dates, urls


class OpenShard:
    def __init__(
        self, shard: Shard, target: Target, format: Format, compression: Compression, setup: Setup
    ) -> None:
        assert format.writer
        self.shard = shard
        self.entries = 0
        self.news = 0
        self.newest: str | None = None
        self.foreigner: Entry | None = None  # The first on another host than the first entry's.
        self._format = format
        self._target = target
        self._sink = compression.wrap(target)
        self._encoder = format.writer(self._sink, shard, setup)

    @property
    def size(self) -> int:
        return self._sink.size

    def add(self, entries: list[Entry], capacity: Capacity, *, is_listed: bool = False) -> int:
        """How many it took, written or left out. A file that `is_listed` needs its newest date."""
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
        if is_listed:
            self.newest = dates.newest([self.newest, *map(attrgetter("lastmod"), written)])
        if self._format.is_for_engines and not self.foreigner:
            first = (self.shard.first or written[0]).loc
            if not urls.share_origin([entry.loc for entry in written], first):
                host = urls.host(first)
                self.foreigner = next((e for e in written if urls.host(e.loc) != host), None)
