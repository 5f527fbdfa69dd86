"""A redirect sheet in a temporary database, so that any number of rows fit."""

import sqlite3
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain, repeat
from operator import eq, rshift
from typing import NamedTuple

from convert.errors import InputError, OutputError, Problem, quoted
from convert.stages.context import Context
from convert.stages.rewriting.sheet import GONE, Pairs, RedirectSheet, absolute, all_normal
from convert.storage.content import Content
from convert.values import urls

_LINES_SHOWN = 20
_ROWS_A_STATEMENT = 100
_SPARE_BITS = sys.hash_info.width - 32
# Of a chain that goes back and forth between paths and whole URLs.
_MOST_TURNS = 50
_SETUP = """
    pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -16000;
    pragma threads = 1;
    -- `written` and `next` are empty where they equal `old` and `new`, which saves much time.
    create table rows (line, hash, next_hash, old, written, new, next);
    create table near (id integer primary key, url);
"""
_ROW = "rows.rowid, line, old, iif(written = '', old, written), new, iif(next = '', new, next)"


class Row(NamedTuple):
    id: int
    line: int
    old: str  # In its normal spelling, as `next` is.
    written: str
    new: str
    next: str


class Target(NamedTuple):
    row: int
    url: str  # Or `GONE`.
    is_elsewhere: bool
    is_path: bool  # It has the old URL's host only because the sheet names none.


class UrlMap:
    """Rows are found by a key that near misses share, so that one look finds those too."""

    def __init__(
        self, content: Content, sheet: str | None, context: Context, stack: ExitStack
    ) -> None:
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=context.temp_dir))
        # A program that takes Arrow's stream may read on from another thread.
        connection = sqlite3.connect(f"{folder}/map", check_same_thread=False)
        self._db = stack.enter_context(closing(connection))
        self._old_kinds: set[str] = set()
        self._kinds: set[str] = set()
        try:
            self._db.executescript(_SETUP)
            for pairs in (table := RedirectSheet(content, sheet, context.reporter)):
                self._add(pairs)
            self.source = table.source
            self._db.execute("create index by_hash on rows (hash)")
            count = self._db.execute("select max(rowid) from rows").fetchone()[0] or 0
            self._used = Marks(count)
            self.saved = Marks(count)  # The rows that a page has put among the redirects.
            self.count = count - self._drop_repeats()
            self._has_chains = self._resolve_chains()
        except sqlite3.Error as error:
            raise OutputError(f"{error}; see --temp-dir", source=folder) from None

    def find(self, url: str, *, by_path: bool = True) -> Target | None:
        if not (row := self._row_for(normal := urls.normal(url), by_path, listed=url)):
            return None
        self._used.add(row.id)
        return self.end_of(row, normal)

    def end_of(self, row: Row, url: str) -> Target:
        """Where the chain ends that `row` begins for the page at `url`, in its normal spelling."""
        first, home, lines = row, url, list[int]()
        while len(lines) < _MOST_TURNS:
            lines.append(row.line)
            if (row := self._last_after(row)) is not first:
                self._used.add(row.id)
            if len(self._kinds) == 1 and not row.new.startswith("/"):
                return Target(first.id, row.new, row.next != home, False)
            origin = urls.origin(absolute(row.old, urls.origin(url)))
            url = absolute(row.next, origin)
            is_onward = len(self._kinds) > 1 and row.new != GONE
            onward = self._row_for(url, urls.host(url) == urls.host(home)) if is_onward else None
            if not onward or onward.id == row.id:
                return Target(
                    first.id, absolute(row.new, origin), url != home, _kind(row.new) == "path"
                )
            row = onward
        raise self._loop(lines)

    def is_row_for(self, row: Row, url: str) -> bool:
        return self._row_for(urls.normal(url), True) == row

    def rows(self) -> Iterator[Row]:
        return map(Row._make, self._db.execute(f"select {_ROW} from rows"))

    def unused(self) -> tuple[int, Iterator[Problem]]:
        """How many rows matched no URL, and a note for each, near misses first."""
        return self.count - len(self._used), self._unused_notes()

    def _unused_notes(self) -> Iterator[Problem]:
        columns = "rows.rowid, line, iif(written = '', old, written)"
        near = f"select {columns}, url from near cross join rows on rows.rowid = id"
        others = f"select {columns}, '' from rows where rowid not in (select id from near)"
        for query in (near, others):
            for number, line, old, url in self._db.execute(query):
                if number not in self._used:
                    message = f"{quoted(old, 200)} matches no URL" + f", but nearly {url}" * bool(
                        url
                    )
                    yield Problem("unused-row", message, self.source, line)

    def _add(self, pairs: Pairs) -> None:
        if not pairs.lines:
            return
        olds, nexts = all_normal(pairs.olds), all_normal(pairs.news)
        self._old_kinds.update(map(_kind, {text[:2] for text in olds}))
        self._kinds.update(self._old_kinds, map(_kind, {text[:2] for text in nexts if text}))
        columns = (
            *(pairs.lines, _hashes(olds), _hashes(nexts)),
            *(olds, _where_other(pairs.olds, olds), pairs.news, _where_other(nexts, pairs.news)),
        )
        values = list(chain.from_iterable(zip(*columns, strict=True)))
        step = _ROWS_A_STATEMENT * len(columns)
        for some in (values[at : at + step] for at in range(0, len(values), step)):
            slots = ",".join(["(?,?,?,?,?,?,?)"] * (len(some) // len(columns)))
            self._db.execute(f"insert into rows values {slots}", some)

    def _drop_repeats(self) -> int:
        self._db.execute(
            "create table repeats as select rowid as id, (select min(rowid) from rows first "
            "where hash = rows.hash and old = rows.old) as first from rows "
            "where hash in (select hash from rows group by hash having count(*) > 1)"
        )
        for first, later in self._db.execute("select first, id from repeats where id != first"):
            one, other = self._row(first), self._row(later)
            if one.next != other.next:
                targets = " and ".join(
                    quoted(row.new, 200) if row.new else "none" for row in (one, other)
                )
                message = (
                    f"{quoted(one.written, 200)} has two different targets, on lines {one.line} "
                    f"and {other.line}: {targets}"
                )
                raise InputError(message, source=self.source, line=other.line, code="bad-map")
        gone = "delete from rows where rowid in (select id from repeats where id != first)"
        return self._db.execute(gone).rowcount

    def _resolve_chains(self) -> bool:
        """Each round doubles the steps that a row looks ahead, so only loops outlast them."""
        self._db.executescript("""
            create table hops (id integer primary key, next, last);
            insert into hops select a.rowid, b.rowid, b.rowid from rows a cross join rows b
            on b.hash = a.next_hash and b.old = iif(a.next = '', a.new, a.next)
            and b.rowid != a.rowid
        """)
        count = self._db.execute("select count(*) from hops").fetchone()[0]
        for _ in range(count.bit_length() + 1):
            if not self._db.execute(
                "update hops set last = (select last from hops ahead where ahead.id = hops.last) "
                "where last in (select id from hops)"
            ).rowcount:
                break
        else:
            raise self._loop(self._lines_of_a_loop())
        for (step,) in self._db.execute("select next from hops"):
            self._used.add(step)
        return bool(count)

    def _lines_of_a_loop(self) -> list[int]:
        inside = "select min(last) from hops where last in (select id from hops)"
        steps = [self._db.execute(inside).fetchone()[0]]
        while len(steps) <= _LINES_SHOWN:
            steps += self._db.execute("select next from hops where id = ?", steps[-1:]).fetchone()
        return [self._row(step).line for step in steps]

    def _loop(self, lines: list[int]) -> InputError:
        distinct = sorted(set(lines))
        shown = ", ".join(map(str, distinct[:_LINES_SHOWN]))
        message = (
            f"the redirects on lines {shown}{' and more' * (len(distinct) > _LINES_SHOWN)} loop"
        )
        return InputError(message, source=self.source, line=distinct[0], code="bad-map")

    def _row(self, number: int) -> Row:
        return Row._make(
            self._db.execute(f"select {_ROW} from rows where rowid = ?", [number]).fetchone()
        )

    def _last_after(self, row: Row) -> Row:
        query = "select last from hops where id = ?"
        found = self._db.execute(query, [row.id]).fetchone() if self._has_chains else None
        return self._row(found[0]) if found else row

    def _row_for(self, url: str, by_path: bool, listed: str | None = None) -> Row | None:
        """A whole URL comes before a path."""
        _, slashes, rest = url.partition("//")
        wanted = [url, slashes + rest, rest[rest.find("/") :]][: 2 + by_path]
        keys = _hashes(wanted[1 + (self._old_kinds == {"path"}) : 2 + ("path" in self._old_kinds)])
        found = {
            row[2]: row
            for key in keys
            for row in self._db.execute(f"select {_ROW} from rows where hash = ?", [key])
        }
        best = next((found[old] for old in wanted if old in found), None)
        for old, (number, *_) in found.items() if listed and len(found) > bool(best) else ():
            if old not in wanted and _keys([old])[0] in _keys(wanted):
                self._db.execute("insert or ignore into near values (?, ?)", [number, listed])
        return Row._make(best) if best else None


class Marks:
    """A set of rows, at one bit each."""

    def __init__(self, most: int) -> None:
        self._bits = bytearray(most // 8 + 1)

    def add(self, number: int) -> None:
        self._bits[number >> 3] |= 1 << (number & 7)

    def __contains__(self, number: int) -> bool:
        return bool(self._bits[number >> 3] >> (number & 7) & 1)

    def __len__(self) -> int:
        return int.from_bytes(self._bits).bit_count()


def _kind(address: str) -> str:
    return "host" if address[:2] == "//" else "path" if address[:1] == "/" else "url"


def _keys(addresses: Sequence[str]) -> list[str]:
    """Without scheme, www., last slash and case."""
    text = ("\n" + "\n".join(addresses) + "\n").lower()
    for start in ("https:", "http:", "//", "www."):
        text = text.replace("\n" + start, "\n")
    return text.replace("/\n", "\n").replace("/?", "?").split("\n")[1 : 1 + len(addresses)]


def _hashes(addresses: Sequence[str]) -> list[int]:
    """Half the bits make an index that is quicker to search, and few more rows to look at."""
    return list(map(rshift, map(hash, _keys(addresses)), repeat(_SPARE_BITS)))


def _where_other(texts: Sequence[str], usual: Sequence[str]) -> list[str]:
    if all(map(eq, texts, usual)):
        return [""] * len(texts)
    return ["" if text == other else text for text, other in zip(texts, usual, strict=True)]
