"""The `Encoder`, which turns entries into the bytes of one output file, and what it is given.

The caller opens, compresses and splits the files. Text formats use the subclass in writer.py.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from math import inf
from operator import attrgetter
from pathlib import Path
from typing import Any

from msgspec import Struct

from convert.advice import advise
from convert.errors import LeftOut, OutputError, Problem, SchemaProblem
from convert.model.entry import FIELDS, Entry
from convert.report import Reporter, Writable
from convert.values import urls


class Capacity(Struct, frozen=True):
    """The most that a file may hold, or the room that it has left."""

    entries: float = inf
    bytes: float = inf
    news: float = inf

    def less(self, size: int) -> "Capacity":
        """Return this capacity with `size` bytes kept back, as for a footer."""
        return Capacity(self.entries, self.bytes - size, self.news)

    def fits(self, entries: Sequence[Entry], sizes: Sequence[int] | None = None) -> int:
        """Return how many entries fit, counted from the front.

        `sizes` has the bytes that each entry takes. An entry of size 0 was left out and needs no
        room.
        """
        count = len(entries)
        sizes = [1] * count if sizes is None else sizes
        if count > self.entries:
            count = bisect_right(list(accumulate(map(bool, sizes))), self.entries)
        if sum(sizes) > self.bytes:
            count = min(count, bisect_right(list(accumulate(sizes)), max(0, self.bytes)))
        if count > self.news and any(map(attrgetter("news"), entries)):
            news = (bool(size and entry.news) for entry, size in zip(entries, sizes, strict=True))
            count = min(count, bisect_right(list(accumulate(news)), self.news))
        return count


class Overview(Struct, frozen=True):
    """What a first pass over all the entries has shown, before a flat table is written."""

    entries: int
    numeric: frozenset[str]  # The keys of `extra` whose every value is a plain number.


class Setup(Struct, frozen=True):
    """The settings that all files of one output share."""

    reporter: Reporter
    # The fields to write: those of --fields, or else the format's, then `columns` and `extra`.
    fields: tuple[str, ...] = FIELDS
    # The keys of `extra` that get a column of their own.
    columns: tuple[str, ...] = ()
    # Input columns that were read as a field, such as Address as loc.
    aliases: dict[str, str] = {}
    base_url: str | None = None
    title: str | None = None
    stylesheet: str | None = None
    # The date that the user gave. A format that `needs_newest` always gets a date.
    updated: str | None = None
    guards_formulas: bool = True
    temp_dir: Path | None = None
    # The path for each of `fields` that leads into a part, such as news.title.
    paths: dict[str, tuple[str, ...]] = {}
    overview: Overview | None = None

    @property
    def is_flat(self) -> bool:
        return self.overview is not None


class Shard(Struct):
    """The state of one output file. The caller updates it, and an encoder only reads it."""

    number: int = 1
    # This returns the file name of shard N. Number 0 is the index that lists the shards.
    name_of: Callable[[int], str] = str
    first: Entry | None = None  # This is set before the entry is passed to `add`.
    last: Entry | None = None
    has_next: bool = False
    is_listed: bool = False  # Whether the file is known from the start to be a numbered shard.
    url: str | None = None  # Where a feed is served, if that is known.


class Encoder:
    """Writes one output file. Subclass this for a binary format, and `Writer` for text.

    The caller makes an encoder for each file, and calls `add` until the entries run out or the file
    is full. It then calls `finish` and `close`. After a failure, it calls only `close`.
    """

    def __init__(self, file: Writable, shard: Shard, setup: Setup) -> None:
        self.file = file
        self.shard = shard
        self.setup = setup
        self.left_out: list[Entry] = []  # The caller of `add` empties this list.

    def add(self, entries: Sequence[Entry], room: Capacity) -> int:
        """Write entries from the front of the list, and return how many were taken.

        `room` is what the file can still hold; see `Capacity.fits`. The caller offers the remaining
        entries again. Return 0 when the file is full, and they go to the next file.
        """
        raise NotImplementedError

    def finish(self) -> None:
        """Write the end of the file. A failed run does not call this."""

    def close(self) -> None:
        """Release the encoder's own resources, after `finish` or after a failure."""

    def url(self, entry: Entry) -> str:
        """Return the entry's URL, fit to publish, and report any change. Raises `UnusableUrl`."""
        url = urls.publishable(entry.loc)
        if url != entry.loc:
            code, message, kind = url_change(entry.loc, url)
            self.problem(code, message, entry, kind)
        return url

    def problem(
        self, code: str, message: str, entry: Entry, kind: type[Problem] = Problem, **more: Any
    ) -> None:
        """Report a problem with an entry that is written all the same. See `Entry.problem`."""
        self._report(entry, entry.problem(code, message, kind, **more))

    def leave_out(self, code: str, message: str, entry: Entry) -> None:
        """Report that an entry is not written. `add` must still count it as taken."""
        self._report(entry, LeftOut(code, message, entry.file, entry.line, record=entry.to_dict()))

    def _report(self, entry: Entry, problem: Problem) -> None:
        self.setup.reporter.tell(problem)
        if isinstance(problem, LeftOut):
            self.left_out.append(entry)


def unreadable(entry: Entry) -> OutputError:
    message = "this entry would be too large to read back"
    advice = advise("remove its largest field with {}", drop=None)
    return OutputError(message, advice, source=entry.file, line=entry.line, code="overflow")


def url_change(old: str, new: str) -> tuple[str, str, type[Problem]]:
    """Return the code, message and class of the problem for publishing `old` as `new`.

    Search engines accept unencoded letters of any script, so only the schema minds those.
    """
    if urls.as_meant(old) != old and urls.is_web(old):
        removed = "" if urls.split(old).credentials is None else ", without its credentials"
        return "mended-url", f"written as {new}{removed}", Problem
    kind = SchemaProblem if urls.is_valid_but_for_letters(old) else Problem
    return "url-encoded", f"written as {new}", kind
