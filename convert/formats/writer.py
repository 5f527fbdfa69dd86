"""The base classes for writing a text format: a header, a record for each entry, and a footer.

They count the bytes and stop when a file is full, so a subclass only has to produce text.
"""

from collections.abc import Sequence
from itertools import compress
from operator import itemgetter

from convert import limits
from convert.errors import Problem, SchemaProblem, quoted
from convert.formats.encoder import Capacity, Encoder, Setup, Shard, unreadable
from convert.model.entry import Entry
from convert.report import Writable
from convert.values import urls


class Writer(Encoder):
    """The encoder for a text format. Override `record`, and `header` and `footer` if needed.

    class LinkWriter(Writer):
        def record(self, entry):
            return f"<{self.url(entry)}>"
    """

    # The footer is measured when the file starts. It may grow by this many bytes until the end.
    footer_slack = 0
    is_trial = False  # A trial collects problems and writes nothing.

    def __init__(self, file: Writable, shard: Shard, setup: Setup) -> None:
        super().__init__(file, shard, setup)
        self._footer_size: int | None = None  # None until the header is written.
        # A record is made before it is known to fit, so its problems wait here until it is written.
        self._pending: list[tuple[Entry, Problem]] = []

    def header(self, shard: Shard) -> str:
        return ""

    def record(self, entry: Entry) -> str:
        """Return the text of one entry. Raising `UnusableUrl` leaves the entry out.

        An entry that does not fit is passed again for the next file, so do not count the calls.
        """
        raise NotImplementedError

    def footer(self, shard: Shard) -> str:
        return ""

    def records(self, entries: Sequence[Entry]) -> list[bytes]:
        """Return the bytes of each entry. They are empty for an entry that was left out."""
        found = []
        for entry in entries:
            try:
                found.append(self.record(entry).encode())
            except urls.UnusableUrl as error:
                self.leave_out(error.code, str(error), entry)
                found.append(b"")
        return found

    def block(self, entries: Sequence[Entry]) -> bytes | None:
        """Return all the records at once, or None. This is a fast path that must report nothing."""
        return None

    def objections(self, entries: Sequence[Entry]) -> list[tuple[Entry, Problem]]:
        """Return what writing the entries would report, and write none of them."""
        self._pending = []
        self.is_trial = True
        self.records(entries)
        return self._pending

    def add(self, entries: Sequence[Entry], room: Capacity) -> int:
        self._pending = []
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
        return self._write_fitting(entries, self.records(entries), room)

    def finish(self) -> None:
        if self._footer_size is None:
            self._begin()
        self.file.write(self.footer(self.shard).encode())

    def _add_first(self, entry: Entry, room: Capacity) -> int:
        """Write the header and the first entry. An entry that is left out starts no file."""
        records = self.records([entry])
        frame = self._begin() if records[0] else 0
        return self._write_fitting([entry], records, room.less(frame))

    def _begin(self) -> int:
        """Write the header, and return the bytes that it and the footer take."""
        header = self.header(self.shard).encode()
        self.file.write(header)
        self._footer_size = len(self.footer(self.shard).encode()) + self.footer_slack
        return len(header) + self._footer_size

    def _write_fitting(self, entries: Sequence[Entry], records: list[bytes], room: Capacity) -> int:
        """Write the records that fit, report their problems, and return their number."""
        sizes = list(map(len, records))
        count = room.fits(entries, sizes)
        if max(sizes) > limits.RECORD_SIZE:
            count = min(count, _readable_count(entries, records))
        if self._pending:
            count = self._report_pending(entries[:count])
        self.file.write(b"".join(records[:count]))
        return count

    def _report(self, entry: Entry, problem: Problem) -> None:
        self._pending.append((entry, problem))

    def _report_pending(self, entries: Sequence[Entry]) -> int:
        """Report the pending problems of these entries, and return how many entries to write.

        The count stops short of an entry that ends the run, so that the earlier ones are written.
        """
        places = {id(entry): at for at, entry in enumerate(entries)}
        pending = [(places[id(e)], e, problem) for e, problem in self._pending if id(e) in places]
        pending.sort(key=itemgetter(0))
        reporter = self.setup.reporter
        problems = list(map(itemgetter(2), pending))
        if not reporter.is_any_urgent(problems):
            reporter.tell_in_bulk(problems)
            return len(entries)
        ends = (at for at, _, problem in pending if reporter.ends_run(problem))
        count = min((max(1, at) for at in ends), default=len(entries))
        for at, entry, problem in pending:
            if at < count:
                super()._report(entry, problem)
        return count


class ColumnWriter(Writer):
    """A faster writer for published formats, which formats one field of many entries at a time."""

    _has_objected = False  # After one problem, further blocks would likely be made in vain.

    def texts(self, entries: Sequence[Entry], locs: Sequence[str]) -> list[str]:
        """Return the record of each entry. `locs` has their URLs, fit to publish."""
        raise NotImplementedError

    def are_ready(self, locs: Sequence[str]) -> bool:
        """Return True if a quick test shows that `url` would change none of these URLs."""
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
        self._has_objected = bool(self._pending)
        self._pending = []
        return None if self._has_objected else text.encode()

    def records(self, entries: Sequence[Entry]) -> list[bytes]:
        if self.are_ready(locs := [entry.loc for entry in entries]):
            return list(map(str.encode, self.texts(entries, locs)))
        if entries and (encoded := urls.with_letters_encoded(locs)) and self.are_ready(encoded):
            for entry, url in zip(entries, encoded, strict=True):
                if url != entry.loc:
                    self.problem("url-encoded", f"written as {url}", entry, SchemaProblem)
            return list(map(str.encode, self.texts(entries, encoded)))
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
    """Return a message if a URL has `&amp;` in its query, which would be escaped again."""
    if "&" not in url or urls.unescaped_again(url) == url:
        return None
    return f"{quoted(url)} has &amp; between its parameters, so engines will ask for a wrong URL"


def _readable_count(entries: Sequence[Entry], records: list[bytes]) -> int:
    """Return how many records precede one that is too long to read back. Fail if it is first."""
    sizes = (len(record.decode()) for record in records)
    count = next((at for at, size in enumerate(sizes) if size > limits.RECORD_SIZE), len(records))
    if not count:
        raise unreadable(entries[0])
    return count
