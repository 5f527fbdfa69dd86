"""Stores the rows of redirect sheets in a temporary database, so that any number fit.

Rows are indexed by their loose key, so one look-up also finds a URL's near misses: the rows that
differ from it only in scheme, www., case or last slash.
"""

import sqlite3
import sys
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from operator import eq, itemgetter, rshift
from typing import NamedTuple

from convert.addons.migration.addresses import WILDCARD, AddressKind, absolute, all_normal, kind_of
from convert.addons.migration.sheet import MapBatch
from convert.errors import InputError, quoted
from convert.values import urls
from convert.values.same_page import loose_keys

_LINES_SHOWN = 20
_ROWS_A_STATEMENT = 100
_SPARE_BITS = sys.hash_info.width - 32
_SETUP = """
    pragma journal_mode = off; pragma synchronous = off;
    pragma cache_size = -16000; pragma threads = 1;
    -- `written` and `next` are empty where they equal `old` and `new`, which saves much time.
    create table rows (line, hash, next_hash, old, written, new, next);
    create table temporaries (id integer primary key);
    create table spared (old, key);
    create table near (id integer primary key, url);
    create table listed (url primary key) without rowid;
"""
_TEMPORARY_CHAINS = """
    insert or ignore into temporaries select first from repeats where id in temporaries;
    create index by_next on hops (next);
    with recursive earlier (id) as (
        select id from temporaries union select hops.id from earlier join hops on next = earlier.id
    ) insert or ignore into temporaries select id from earlier;
"""
_ROW = """
    rows.rowid, line, old, coalesce(nullif(written, ''), old), new, coalesce(nullif(next, ''), new)
"""


class MapRow(NamedTuple):
    id: int
    line: int
    old: str  # The old address in its normal spelling.
    written: str  # The old address as the sheet has it.
    new: str  # The new address as the sheet has it.
    next: str  # The new address in its normal spelling, which may be the `old` of another row.

    @property
    def is_wildcard(self) -> bool:
        return self.old.endswith(WILDCARD)


class MapRows:
    """The rows of all sheets, with each old address once and no loop among those of one kind."""

    def __init__(self, batches: Iterable[MapBatch], database: sqlite3.Connection) -> None:
        self.old_kinds: set[AddressKind] = set()
        self.kinds: set[AddressKind] = set()
        self.last_id = 0
        self.has_temporary = self.has_wildcards = self.has_fragments = False
        self._sources: list[tuple[int, str | None]] = []  # Each sheet's first row id and name.
        self._db = database
        database.executescript(_SETUP)
        for batch in batches:
            self._add(batch)
        database.execute("create index by_hash on rows (hash)")
        if self.has_wildcards:
            database.execute("create index by_key on spared (key)")
        self.count = self.last_id - self._drop_repeats()
        self._has_chains = self._resolve_chains()
        if self.has_temporary:
            database.executescript(_TEMPORARY_CHAINS)

    def __iter__(self) -> Iterator[MapRow]:
        """Yield the rows for single pages, which are all but the wildcards."""
        return self._where("old not glob '*[*]'")

    def wildcards(self) -> Iterator[MapRow]:
        return self._where("old glob '*[*]'") if self.has_wildcards else iter(())

    def source_of(self, row: MapRow) -> str | None:
        """Return the name of the file and sheet that a row is from."""
        return self._sources[bisect_right(self._sources, row.id, key=itemgetter(0)) - 1][1]

    def sheets(self) -> set[str | None]:
        return {source for _, source in self._sources}

    def note_listed(self, pages: Sequence[str]) -> None:
        self._db.executemany("insert or ignore into listed values (?)", zip(all_normal(pages)))

    def is_listed(self, url: str) -> bool:
        """Return whether this page was noted, or for a wildcard, any page under it."""
        first = url and urls.normal(url.removesuffix(WILDCARD))
        last = first + "\x7f" if url.endswith(WILDCARD) else first
        query = "select 1 from listed where url between ? and ?"
        return bool(self._db.execute(query, [first, last]).fetchone())

    def spare(self, addresses: Iterable[str]) -> None:
        """Record addresses, in normal spelling, that no wildcard may move."""
        rows = ((address, *loose_keys([address])) for address in addresses)
        self._db.executemany("insert into spared values (?, ?)", rows)

    def is_spared(self, addresses: Sequence[str]) -> bool:
        """Return whether one of these, or a near miss of it, is spared."""
        query = "select 1 from spared where key = ?"
        return any(self._db.execute(query, [each]).fetchone() for each in loose_keys(addresses))

    def spared(self) -> Iterator[str]:
        return (old for (old,) in self._db.execute("select distinct old from spared"))

    def like(self, addresses: Sequence[str]) -> dict[str, MapRow]:
        """Return, by old address, the rows whose hash matches. Some may be unrelated."""
        found = (self._where("hash = ?", key) for key in _hashes(addresses))
        return {row.old: row for row in chain.from_iterable(found)}

    def last_after(self, row: MapRow) -> MapRow:
        """Return the last row of the stored chain that starts at `row`."""
        query = "rowid = (select last from hops where id = ?)"
        return next(self._where(query, row.id), row) if self._has_chains else row

    def is_temporary(self, row: MapRow) -> bool:
        """Return whether a row, or a later row in its stored chain, is temporary."""
        query = "select 1 from temporaries where id = ?"
        return self.has_temporary and bool(self._db.execute(query, [row.id]).fetchone())

    def within_chains(self) -> Iterator[int]:
        """Yield the id of each row that another row leads to."""
        return (number for (number,) in self._db.execute("select next from hops"))

    def note_near_miss(self, row: MapRow, url: str) -> None:
        self._db.execute("insert or ignore into near values (?, ?)", [row.id, url])

    def with_near_misses(self) -> Iterator[tuple[MapRow, str]]:
        """Yield each row with a URL that nearly matched it (those first), or else with ""."""
        near = f"select {_ROW}, url from near cross join rows on rows.rowid = id"
        yield from ((MapRow(*row), url) for *row, url in self._db.execute(near))
        yield from zip(self._where("rowid not in (select id from near)"), repeat(""))

    def loop(self, rows: Iterable[MapRow]) -> InputError:
        """Return the error for rows that lead to each other."""
        distinct = sorted(set(rows))
        shown = ", ".join(self._line_of(row, distinct[0]) for row in distinct[:_LINES_SHOWN])
        more = " and more" if len(distinct) > _LINES_SHOWN else ""
        message = f"the redirects on lines {shown}{more} loop; change or remove one of them"
        return self._fault(message, distinct[0])

    def _line_of(self, row: MapRow, reported: MapRow) -> str:
        """Return a row's line, with its sheet unless that is the one that the message names."""
        source = self.source_of(row)
        return str(row.line) if source == self.source_of(reported) else f"{row.line} of {source}"

    def _fault(self, message: str, row: MapRow) -> InputError:
        return InputError(message, source=self.source_of(row), line=row.line, code="bad-map")

    def _where(self, condition: str, *values: int) -> Iterator[MapRow]:
        query = f"select {_ROW} from rows where {condition}"
        return map(MapRow._make, self._db.execute(query, values))

    def _row(self, number: int) -> MapRow:
        return next(self._where("rowid = ?", number))

    def _add(self, batch: MapBatch) -> None:
        if not self._sources or self._sources[-1][1] != batch.source:
            self._sources.append((self.last_id + 1, batch.source))
        self.spare(all_normal(batch.spared))
        self.has_wildcards |= WILDCARD in "".join(batch.olds)
        self.has_fragments |= "#" in "".join(batch.news)
        olds, nexts = all_normal(batch.olds), all_normal(batch.news)
        old_kinds, new_kinds = _kinds(olds), _kinds(nexts)
        if AddressKind.URL in old_kinds and new_kinds - {AddressKind.URL}:
            nexts = list(map(_beside, nexts, olds))
        self.old_kinds |= old_kinds
        self.kinds |= old_kinds | new_kinds
        columns = (
            *(batch.lines, _hashes(olds), _hashes(nexts)),
            *(olds, _where_other(batch.olds, olds), batch.news, _where_other(nexts, batch.news)),
        )
        values = list(chain.from_iterable(zip(*columns, strict=True)))
        step = _ROWS_A_STATEMENT * len(columns)
        for some in (values[at : at + step] for at in range(0, len(values), step)):
            slots = ",".join(["(?,?,?,?,?,?,?)"] * (len(some) // len(columns)))
            self._db.execute(f"insert into rows values {slots}", some)
        temporary = [(self.last_id + 1 + at,) for at in batch.temporary]
        self._db.executemany("insert into temporaries values (?)", temporary)
        self.has_temporary |= bool(temporary)
        self.last_id += len(olds)

    def _drop_repeats(self) -> int:
        """Delete repeated rows and return their number. Fail if their targets differ."""
        self._db.executescript("""
            create table repeats as select * from (
                select rowid as id, min(rowid) over (partition by old) as first from rows
                where hash in (select hash from rows group by hash having count(*) > 1)
            ) where id != first
        """)
        for numbers in self._db.execute("select first, id from repeats order by id"):
            one, other = map(self._row, numbers)
            if one.next != other.next:
                targets = (quoted(row.new, 70) if row.new else "none" for row in (one, other))
                message = (
                    f"{quoted(one.written, 70)} has two different targets, on lines "
                    f"{self._line_of(one, other)} and {other.line}: {' and '.join(targets)}; "
                    "remove one of these rows"
                )
                raise self._fault(message, other)
        return self._db.execute("delete from rows where rowid in (select id from repeats)").rowcount

    def _resolve_chains(self) -> bool:
        """Store the last row of each chain, and return whether there are chains. Fail on a loop.

        Each round doubles the steps that a row looks ahead, so only loops outlast the rounds.
        """
        self._db.executescript("""
            create table hops (id integer primary key, next integer, last);
            insert into hops select a.rowid, b.rowid, b.rowid from rows a cross join rows b
            on b.hash = a.next_hash and b.old = coalesce(nullif(a.next, ''), a.new)
            and b.rowid != a.rowid and (a.old glob '/*') = (b.old glob '/*')
            and a.old not glob '*[*]'
        """)
        count: int = self._db.execute("select count(*) from hops").fetchone()[0]
        for _ in range(count.bit_length() + 1):
            if not self._db.execute(
                "update hops set last = (select last from hops ahead where ahead.id = hops.last) "
                "where last in (select id from hops)"
            ).rowcount:
                if len(self.old_kinds) > 1:  # On some host, a whole URL may come before a path.
                    paths = "select rowid from rows where old glob '/*'"
                    self._db.execute(f"delete from hops where id in ({paths})")
                return count > 0
        inside = "select min(last) from hops where last in (select id from hops)"
        steps = list(self._db.execute(inside).fetchone())
        while len(steps) <= _LINES_SHOWN:
            steps += self._db.execute("select next from hops where id = ?", steps[-1:]).fetchone()
        raise self.loop(map(self._row, steps))


def _kinds(addresses: Sequence[str]) -> set[AddressKind]:
    if min(addresses, default="") >= "h":  # A slash sorts first, so all of these are whole URLs.
        return {AddressKind.URL}
    return set(map(kind_of, {address[:2] for address in addresses if address}))


def _beside(new: str, old: str) -> str:
    """Return a new address on the old one's host, if only the old one names a host."""
    return new if old.startswith("/") else absolute(new, urls.origin(old))


def _hashes(addresses: Sequence[str]) -> list[int]:
    """Return a 32-bit hash of each loose key. Short hashes make the index quicker to search."""
    return list(map(rshift, map(hash, loose_keys(addresses)), repeat(_SPARE_BITS)))


def _where_other(texts: Sequence[str], usual: Sequence[str]) -> list[str]:
    """Return the texts, with "" for each that equals its counterpart in `usual`."""
    if all(map(eq, texts, usual)):
        return [""] * len(texts)
    return ["" if text == other else text for text, other in zip(texts, usual, strict=True)]
