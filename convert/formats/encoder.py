"""What a format provides for writing: an encoder, one for each output file."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from math import inf
from operator import attrgetter
from pathlib import Path

from msgspec import Struct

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
        """With that many bytes kept back, as for a footer."""
        return Capacity(self.entries, self.bytes - size, self.news)

    def fits(self, entries: Sequence[Entry], sizes: Sequence[int] | None = None) -> int:
        """How many of the entries fit. One whose size is 0 was left out, and needs no room."""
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
    """What is known of all the entries, for a flat table."""

    entries: int
    numeric: frozenset[str]  # The keys of `extra` whose every value is a plain number.


class Setup(Struct, frozen=True):
    """What is the same for all files of an output."""

    reporter: Reporter
    # What --fields picked, else the format's fields, then `columns`, then `extra`.
    fields: tuple[str, ...] = FIELDS
    # The keys of `extra` that get a place of their own.
    columns: tuple[str, ...] = ()
    # Input columns that were read as a field, such as Address as loc.
    aliases: dict[str, str] = {}
    base_url: str | None = None
    title: str | None = None
    stylesheet: str | None = None
    # The date that the user gave; for a format that `needs_newest`, there is always one.
    updated: str | None = None
    guards_formulas: bool = True
    temp_dir: Path | None = None
    # Those of `fields` that lead into parts, such as news.title.
    paths: dict[str, tuple[str, ...]] = {}
    overview: Overview | None = None
    # For an index to put before its entries, if the names of its files have keys.
    keyed_mark: str = ""

    @property
    def is_flat(self) -> bool:
        return self.overview is not None


class Shard(Struct):
    """One output file, as far as it has got. An encoder only looks at it."""

    number: int = 1
    # The file name of shard N; 0 is the file that lists them.
    name_of: Callable[[int], str] = str
    first: Entry | None = None  # Known before it is added.
    last: Entry | None = None
    has_next: bool = False
    is_listed: bool = False  # Known from its start, if it is numbered in any case.


class Encoder:
    def __init__(self, file: Writable, shard: Shard, setup: Setup) -> None:
        self.file = file
        self.shard = shard
        self.setup = setup
        self.left_out: list[Entry] = []  # Emptied by the caller of `add`.

    def add(self, entries: Sequence[Entry], room: Capacity) -> int:
        """Take entries from the front, and say how many. None means that the file is full."""
        raise NotImplementedError

    def finish(self) -> None:
        """End the file. A failed run does not call it."""

    def close(self) -> None:
        """Release what it holds, after `finish` or after a failure."""

    def url(self, entry: Entry) -> str:
        """The page's URL as a sitemap or a feed may hold it. Raises `UnusableUrl`."""
        url = urls.publishable(entry.loc)
        if url != entry.loc:
            code, message, kind = url_change(entry.loc, url)
            self.problem(code, message, entry, kind)
        return url

    def problem(self, code: str, message: str, entry: Entry, kind: type[Problem] = Problem) -> None:
        self._tell(entry, entry.problem(code, message, kind))

    def leave_out(self, code: str, message: str, entry: Entry) -> None:
        """It still counts among those that `add` took."""
        self._tell(entry, LeftOut(code, message, entry.file, entry.line, entry.to_dict()))

    def _tell(self, entry: Entry, problem: Problem) -> None:
        self.setup.reporter.tell(problem)
        if isinstance(problem, LeftOut):
            self.left_out.append(entry)


def unreadable(entry: Entry) -> OutputError:
    message = "written out, this entry would be past the limit for reading one record"
    return OutputError(message, source=entry.file, line=entry.line, code="overflow")


def url_change(old: str, new: str) -> tuple[str, str, type[Problem]]:
    """The problem that publishing `old` as `new` is. Engines take raw letters of any script."""
    if urls.is_web(old) and urls.as_meant(old) != old:
        removed = ", without its credentials" * (urls.split(old).credentials is not None)
        return "mended-url", f"written as {new}{removed}", Problem
    in_ascii = "".join(letter if letter.isascii() or letter.isspace() else "a" for letter in old)
    return "url-encoded", f"written as {new}", SchemaProblem if urls.is_valid(in_ascii) else Problem
