"""The encoder for text: a header, one record for each entry, and a footer."""

from collections.abc import Sequence
from itertools import compress
from operator import itemgetter

from convert import limits
from convert.errors import Problem, quoted
from convert.formats.encoder import Capacity, Encoder, Setup, Shard, unreadable
from convert.model.entry import Entry
from convert.report import Writable
from convert.values import urls


class Writer(Encoder):
    # What a footer may add to the length that it has at the start of its file.
    footer_slack = 0
    is_trial = False  # Nothing is written, so no fault is a fault of the output.

    def __init__(self, file: Writable, shard: Shard, setup: Setup) -> None:
        super().__init__(file, shard, setup)
        self._footer_size: int | None = None  # Known once the header is out.
        # A record is made before it is known to fit, so its problems wait.
        self._held: list[tuple[Entry, Problem]] = []

    def header(self, shard: Shard) -> str:
        return ""

    def record(self, entry: Entry) -> str:
        """May raise `UnusableUrl`, which leaves the entry out."""
        raise NotImplementedError

    def footer(self, shard: Shard) -> str:
        return ""

    def records(self, entries: Sequence[Entry]) -> list[bytes]:
        """One for each entry, empty for one that was left out."""
        found = []
        for entry in entries:
            try:
                found.append(self.record(entry).encode())
            except urls.UnusableUrl as error:
                self.leave_out(error.code, str(error), entry)
                found.append(b"")
        return found

    def block(self, entries: Sequence[Entry]) -> bytes | None:
        """All their records at once, where that is quicker and there is nothing to report."""
        return None

    def objections(self, entries: Sequence[Entry]) -> list[tuple[Entry, Problem]]:
        """Return what writing the entries would report. This is for `check`, which writes none."""
        self._held, self.is_trial = [], True
        self.records(entries)
        return self._held

    def add(self, entries: Sequence[Entry], room: Capacity) -> int:
        self._held = []
        if self._footer_size is None:
            return self._add_first(entries[0], room)
        room = room.less(self._footer_size)
        if len(entries) <= min(room.entries, room.news):
            block = self.block(entries)
            if block and len(block) <= min(room.bytes, limits.RECORD_SIZE):
                self.file.write(block)
                return len(entries)
        # One more than can fit, since it may be left out, and then needs no further file.
        entries = entries[: int(min(len(entries), room.entries + 1))]
        return self._put(entries, self.records(entries), room)

    def finish(self) -> None:
        if self._footer_size is None:
            self._begin()
        self.file.write(self.footer(self.shard).encode())

    def _add_first(self, entry: Entry, room: Capacity) -> int:
        """The header may speak of the first entry, so it waits for one that is not left out."""
        records = self.records([entry])
        frame = self._begin() if records[0] else 0
        return self._put([entry], records, room.less(frame))

    def _begin(self) -> int:
        self.file.write(header := self.header(self.shard).encode())
        self._footer_size = len(self.footer(self.shard).encode()) + self.footer_slack
        return len(header) + self._footer_size

    def _put(self, entries: Sequence[Entry], records: list[bytes], room: Capacity) -> int:
        sizes = list(map(len, records))
        count = room.fits(entries, sizes)
        if max(sizes) > limits.RECORD_SIZE:
            count = min(count, _readable_count(entries, records))
        if self._held:
            count = self._tell_held(entries[:count])
        self.file.write(b"".join(records[:count]))
        return count

    def _tell(self, entry: Entry, problem: Problem) -> None:
        self._held.append((entry, problem))

    def _tell_held(self, entries: Sequence[Entry]) -> int:
        """Stop short of an entry that ends the run, so that all before it is out when it does."""
        places = {id(entry): at for at, entry in enumerate(entries)}
        held = [(places[id(e)], e, problem) for e, problem in self._held if id(e) in places]
        held.sort(key=itemgetter(0))
        reporter = self.setup.reporter
        if not reporter.is_any_urgent(problems := list(map(itemgetter(2), held))):
            reporter.tell_in_bulk(problems)
            return len(entries)
        ends = (at for at, _, problem in held if reporter.ends_run(problem))
        count = min((max(1, at) for at in ends), default=len(entries))
        for at, entry, problem in held:
            if at < count:
                super()._tell(entry, problem)
        return count


class ColumnWriter(Writer):
    """For a published format, which writes one field of many entries at a time."""

    _has_objected = False  # Then further blocks would most likely be made in vain.

    def texts(self, entries: Sequence[Entry], locs: Sequence[str]) -> list[str]:
        """The record of each entry, given its URL as `url` gives it."""
        raise NotImplementedError

    def are_ready(self, locs: Sequence[str]) -> bool:
        """A quick yes for URLs that `url` would leave as they are."""
        return urls.all_publishable(locs)

    def url(self, entry: Entry) -> str:
        url = super().url(entry)
        if not self.is_trial and (fault := escaping_fault(url)):
            self.problem("invalid-output", fault, entry)
        return url

    def block(self, entries: Sequence[Entry]) -> bytes | None:
        if self._has_objected or not self.are_ready(locs := [entry.loc for entry in entries]):
            return None
        text = "".join(self.texts(entries, locs))
        self._has_objected, self._held = bool(self._held), []
        return None if self._has_objected else text.encode()

    def records(self, entries: Sequence[Entry]) -> list[bytes]:
        if self.are_ready(locs := [entry.loc for entry in entries]):
            return list(map(str.encode, self.texts(entries, locs)))
        locs = list(map(self._url_or_nothing, entries))
        texts = iter(self.texts(list(compress(entries, locs)), list(filter(None, locs))))
        return [next(texts).encode() if loc else b"" for loc in locs]

    def _url_or_nothing(self, entry: Entry) -> str:
        try:
            return self.url(entry)
        except urls.UnusableUrl as error:
            self.leave_out(error.code, str(error), entry)
            return ""


def escaping_fault(url: str) -> str | None:
    """Return what is wrong with a URL that still has `&amp;` in it, and is escaped once more."""
    if "&" not in url or urls.unescaped_again(url) == url:
        return None
    return f"{quoted(url)} has &amp; between its parameters, so engines will ask for a wrong URL"


def _readable_count(entries: Sequence[Entry], records: list[bytes]) -> int:
    """How many come before one that we could not read back. It fails when it comes first."""
    sizes = (len(record.decode()) for record in records)
    count = next((at for at, size in enumerate(sizes) if size > limits.RECORD_SIZE), len(records))
    if not count:
        raise unreadable(entries[0])
    return count
