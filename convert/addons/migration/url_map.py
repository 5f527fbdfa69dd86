"""Looks up where the redirect sheets send a URL, and remembers which rows were used.

`MapRows` stores the rows. `UrlMap` picks the row for a URL, and follows it to a `Target`.
"""

import re
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import chain, islice
from typing import NamedTuple

from convert.addons.migration import limits
from convert.addons.migration.addresses import (
    ANY_SITE,
    GONE,
    WILDCARD,
    AddressKind,
    absolute,
    kind_of,
    path_of,
    spellings_of,
    with_prefix_replaced,
    www_variant,
)
from convert.addons.migration.map_rows import MapRow, MapRows
from convert.addons.migration.options import MapSettings
from convert.addons.migration.sheet import read_sheets
from convert.advice import advise
from convert.context import Context
from convert.errors import LimitError, OutputError, Problem, quoted
from convert.values import urls
from convert.values.same_page import loose_keys


class Target(NamedTuple):
    """Where the map sends one page, at the end of any chain."""

    row: int  # The id of the chain's first row.
    url: str  # With any fragment, or `GONE`.
    is_elsewhere: bool  # The target is not the page's own URL.
    is_path: bool  # The target has the old URL's host only because the sheet names none.
    is_temporary: bool
    is_by_wildcard: bool  # The page has no row of its own.
    sheet: str | None  # The source of the chain's last row.


class UrlMap:
    """The rows of all sheets as one map. A row for a single page comes before any wildcard."""

    def __init__(self, settings: MapSettings, context: Context, stack: ExitStack) -> None:
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=context.temp_dir))
        try:
            # A program that takes Arrow's stream may read on from another thread.
            database = sqlite3.connect(f"{folder}/map", check_same_thread=False)
            stack.enter_context(closing(database))
            self.rows = rows = MapRows(read_sheets(settings, context), database)
            self.wildcards = Wildcards(rows, urls.origin(context.values.base_url or ANY_SITE))
        except sqlite3.Error as error:
            raise OutputError(str(error), advise("see {}", temp_dir=None), source=folder) from None
        # The database follows chains of like addresses, and `end_of` must follow any others.
        self._has_open_chains = len(rows.kinds) > 1 or rows.has_wildcards or rows.has_fragments
        self.saved = RowSet(rows.last_id)  # The rows that a page has put among the redirects.
        self.idle_sheets = rows.sheets()  # The sheets that have moved no URL so far.
        self._reporter = context.reporter
        self._chained = RowSet(rows.last_id)  # The rows whose chain has had its note.
        self._used = RowSet(rows.last_id)
        for number in rows.within_chains():
            self._used.add(number)

    def find(self, url: str, *, by_path: bool = True) -> Target | None:
        """Return where a listed URL goes, or None if no row is for it."""
        normal = urls.normal(url)
        row = self.row_for(normal, by_path=by_path, listed=url)
        if not row:
            return None
        target = self.end_of(row, normal)
        if row.is_wildcard and self._is_contested(normal, target, by_path):
            return None
        self._used.add(row.id)
        if self.idle_sheets and target.is_elsewhere:
            self.idle_sheets -= {self.rows.source_of(row), target.sheet}
        self.note_chain(row, normal, target)
        return target

    def row_for(self, url: str, *, by_path: bool = True, listed: str = "") -> MapRow | None:
        """Return the row for a URL in normal spelling. A row with a host wins over a path.

        `listed` is the URL as the input has it, if the input does. Near misses are then recorded,
        and a row also holds for the www. variant of its host, as a server's rules do.
        """
        wanted, kinds = spellings_of(url, by_path=by_path), self.rows.old_kinds
        # The first two spellings share their key in the database, and so does the variant.
        start = 2 if kinds == {AddressKind.PATH} else 1
        found = self.rows.like(wanted[start : 3 if AddressKind.PATH in kinds else 2])
        if listed and found:
            wanted += spellings_of(www_variant(url), by_path=False)
            for old in found.keys() - wanted:
                if loose_keys([old])[0] in loose_keys(wanted):
                    self.rows.note_near_miss(found[old], listed)
        if row := next((found[old] for old in wanted if old in found), None):
            return row
        if not (self.rows.has_wildcards and (row := self.wildcards.row_for(url, by_path=by_path))):
            return None
        return None if self.rows.is_spared(_with_and_without_query(url, by_path)) else row

    def note_chain(self, row: MapRow, page: str, target: Target) -> None:
        """Report, once for each row, that its page does not end up at the row's own target."""
        if row.id in self._chained or not row.new or row.is_wildcard:
            return
        first, _ = _step(row, page)
        if target.url.partition("#")[0] != first.partition("#")[0]:
            self._chained.add(row.id)
            end = f"goes to {target.url}" if target.url else "is gone"
            message = f"the target {first} has a row too, so {quoted(row.written, 200)} {end}"
            self._reporter.add("chained-row", message, self.rows.source_of(row), row.line)

    def _is_contested(self, page: str, target: Target, by_path: bool) -> bool:
        """Return whether a row that nearly matches a page disagrees with the page's wildcard.

        The page then stays. That is a finding, unless the row says to keep it.
        """
        wanted = _with_and_without_query(page, by_path)
        keys = loose_keys(wanted)
        for old, row in self.rows.like(wanted).items():
            if loose_keys([old])[0] not in keys:
                continue
            other = self.end_of(row, absolute(old, urls.origin(page)))
            ends = [urls.normal(re.split("[?#]", each.url)[0]) for each in (target, other)]
            if len(set(loose_keys(ends))) == 1:
                continue
            if other.is_elsewhere:
                message = (
                    f"{page} stays, because it nearly matches this row but a wildcard says "
                    "something else; give it a row of its own"
                )
                self._reporter.add("undecided-row", message, self.rows.source_of(row), row.line)
            return True
        return False

    def end_of(self, first: MapRow, page: str) -> Target:
        """Follow the chain from the row `first` for a page in normal spelling, to its target."""
        row, url, steps = first, page, dict[tuple[int, str], MapRow]()
        is_temporary, fragment = False, ""
        # A wildcard that is met twice is a loop, even if the URL has grown in between.
        while (step := (row.id, "" if row.is_wildcard else url)) not in steps:
            if len(steps) > limits.MIXED_CHAIN:
                message = f"a chain of paths and URLs is longer than the limit of {len(steps) - 1}"
                raise LimitError(message, source=self.rows.source_of(first), line=first.line)
            steps[step] = row
            is_temporary |= self.rows.is_temporary(row)
            row = self.rows.last_after(row)
            written, url = _step(row, url)
            # A browser keeps the fragment through later redirects that have none.
            address, mark, own_fragment = written.partition("#")
            fragment = mark + own_fragment or fragment
            onward = self._onward(url, page) if self._has_open_chains and url != GONE else None
            if not onward or onward.id == row.id:
                is_path = kind_of(row.new) is AddressKind.PATH
                target = address and address + fragment
                is_elsewhere, sheet = url != page, self.rows.source_of(row)
                return Target(
                    first.id, target, is_elsewhere, is_path, is_temporary, first.is_wildcard, sheet
                )
            row, url = onward, url.partition("#")[0]
            self._used.add(row.id)
        raise self.rows.loop(steps.values())

    def _onward(self, url: str, page: str) -> MapRow | None:
        """Return the row that leads on from a target. A path row is only for the page's host."""
        url = url.partition("#")[0]
        row = self.row_for(url, by_path=urls.host(url) == urls.host(page))
        if not (row and row.is_wildcard):
            return row
        # A target is a live page, which a wildcard may move but not delete or collapse.
        return row if row.new.endswith(WILDCARD) and _step(row, url)[1] != url else None

    def moved_addresses(self) -> Iterator[str]:
        """Yield the old address of each row that needs a rule."""
        for row in chain(self.rows, self.wildcards.rows):
            if row.next != row.old:
                yield row.old

    def count_unused(self) -> int:
        return self.rows.count - len(self._used)

    def unused(self) -> Iterator[tuple[Problem, MapRow]]:
        """Yield each row that matched no URL, with its note."""
        for row, near_miss in self.rows.with_near_misses():
            if row.id not in self._used:
                nearly = f", but nearly {near_miss}" if near_miss else ""
                message = f"{quoted(row.written, 200)} matches no URL{nearly}"
                yield Problem("unused-row", message, self.rows.source_of(row), row.line), row


def _step(row: MapRow, url: str) -> tuple[str, str]:
    """Return where one row sends a URL, as the sheet spells it and in normal spelling."""
    if not (row.new.startswith("/") or row.is_wildcard):
        return row.new, row.next
    # Along a chain of whole URLs, the host may have changed since `url`.
    origin = urls.origin(absolute(row.old, urls.origin(url)))
    if origin == www_variant(urls.origin(url)):
        origin = urls.origin(url)
    written = absolute(row.new, origin)
    normal = urls.normal(written) if written else GONE
    if not row.new.endswith(WILDCARD):
        return written, normal
    old = absolute(path_of(row.old), origin).removesuffix(WILDCARD)
    moved = with_prefix_replaced(url, old, normal.removesuffix(WILDCARD)) or url
    return moved, moved


def _with_and_without_query(url: str, by_path: bool) -> list[str]:
    """Return the spellings of a URL and of its path alone, whose rule matches any query."""
    forms = dict.fromkeys([url, url.partition("?")[0]])
    return [each for form in forms for each in spellings_of(form, by_path=by_path)]


class Wildcards:
    """The rows that end in a wildcard. The one with the longest path wins."""

    def __init__(self, rows: MapRows, site: str) -> None:
        found = list(islice(rows.wildcards(), limits.MAP_WILDCARDS + 1))
        if len(found) > limits.MAP_WILDCARDS:
            message = f"the map has more wildcards than the limit of {limits.MAP_WILDCARDS:,}"
            raise LimitError(message, source=rows.source_of(found[-1]), line=found[-1].line)
        self.rows = found
        # A prefix without a row is spared: no shorter wildcard moves what lies under it.
        self._by_prefix: dict[str, MapRow | None] = {row.old[:-1]: row for row in found}
        self._lengths = self._path_lengths()
        if any(not row.new.endswith(WILDCARD) for row in found):
            rows.spare(row.next for row in chain(rows, found) if self._is_threatened(row, site))
        spared = (old for old in rows.spared() if old.endswith(WILDCARD)) if found else ()
        for old in spared:
            self._by_prefix.setdefault(old[:-1], None)
        self._lengths = self._path_lengths()

    def row_for(self, url: str, *, by_path: bool = True) -> MapRow | None:
        """Return the row of the longest prefix over a normal URL, unless that prefix is spared."""
        path = spellings_of(url)[-1]
        starts = [each.removesuffix(path) for each in spellings_of(url, by_path=by_path)]
        others = [each.removesuffix(path) for each in spellings_of(www_variant(url), by_path=False)]
        for length in self._lengths:
            prefix, rest = path[:length], path[length:]
            if len(prefix) == length and (prefix.endswith("/") or rest[:1] in "/?#"):
                # A rule for a whole host, such as one that retires www., is not for its variant.
                for start in starts + others if length > 1 else starts:
                    if start + prefix in self._by_prefix:
                        return self._by_prefix[start + prefix]
        return None

    def in_order(self) -> list[tuple[str, MapRow | None]]:
        """Return each prefix with its row, so that the first to match a URL wins."""
        prefixes = sorted(self._by_prefix, key=lambda old: (-len(path_of(old)), kind_of(old).value))
        return [(prefix, self._by_prefix[prefix]) for prefix in prefixes]

    def _path_lengths(self) -> list[int]:
        return sorted({len(path_of(prefix)) for prefix in self._by_prefix}, reverse=True)

    def _is_threatened(self, row: MapRow, site: str) -> bool:
        """Return whether another row's wildcard would delete or collapse this row's target."""
        if not row.next:
            return False
        catch_all = self.row_for(absolute(row.next, urls.origin(absolute(row.old, site))))
        return bool(catch_all and catch_all != row and not catch_all.new.endswith(WILDCARD))


class RowSet:
    """A set of row ids, which takes one bit for each row."""

    def __init__(self, most: int) -> None:
        self._bits = bytearray(most // 8 + 1)

    def add(self, number: int) -> None:
        self._bits[number >> 3] |= 1 << (number & 7)

    def __contains__(self, number: int) -> bool:
        return bool(self._bits[number >> 3] >> (number & 7) & 1)

    def __len__(self) -> int:
        return int.from_bytes(self._bits).bit_count()
