"""The step for --join, which gives each entry the values that a table has for its URL.

It runs in constant memory. The table's rows and the entries' URLs are each sorted on disk, and then
walked together. Each match becomes an update, which is applied as the entries are read back.
`jobs/join.py` opens the tables, since a stage cannot read an input.
"""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain, count, groupby
from typing import Any, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from convert.context import Context
from convert.errors import Problem, listed, quoted
from convert.model.batch import Batch, Batches, BatchInfo, Columns
from convert.model.entry import FIELDS, INVALID, SUMMARY_TYPE, Entry, Part, is_empty
from convert.model.packing import PLACE_BYTES, key_of, keyed, pack, payload, unpack
from convert.model.settings import ValueSettings
from convert.report import Report, Reporter
from convert.stages.deduping import merged
from convert.stages.stage import CollectedEntries, OutDirWork
from convert.stages.stream import Step
from convert.storage.spill import EntrySpill, Sorter
from convert.values import urls
from convert.values.cells import is_null
from convert.values.same_page import loose_keys

_NO_VALUES = "no row of its file has both a usable URL and a value"
# Google Analytics has such rows for the visits that belong to no page.
_NO_PAGE = ("(not set)", "(other)")
# A row's item in one of these lists updates the entry's item that has the same identity.
_IDENTITIES: dict[str, Callable[[Any], Hashable]] = {
    "alternates": lambda link: ((link.hreflang or "").lower(), link.media, link.type),
    "images": lambda image: image.loc,
    "videos": lambda video: video.content_loc or video.player_loc,
    "extensions": lambda xml: xml.partition(">")[0].rstrip("/").split()[0],  # The element's name.
}


# A function that reads one table. A file can be read again by calling it again.
Table: TypeAlias = Callable[[Context], Batches]


def parse(options: Any, _: ValueSettings) -> Step:
    """Return the step for --join, whose files `jobs/join.py` has already turned into tables."""
    return Join(options["join"])


def begin_out_dir(options: Any, context: Context, _: bool) -> OutDirWork:
    """Read the tables before any task does, to protect them and report their problems once."""
    for table in options["join"]:
        for batch in table(_for_rows(context)):
            batch.settle(None)

    def report_unused_rows(groups: Iterator[list[Entry]], are_all_done: bool) -> None:
        if are_all_done:  # A row may be for a page of a failed input.
            batches = (Batch([Entry(e.loc) for e in entries], BatchInfo()) for entries in groups)
            deque(Join(options["join"], are_problems_known=True)(batches, context), 0)

    return OutDirWork(report_unused_rows, needs_entries=True)


class Join(Struct, frozen=True):
    """Joins tables to a stream of batches, one after another, so that the last table wins."""

    tables: list[Table]
    are_problems_known: bool = False  # The tables were read before, and their problems reported.

    def __call__(self, batches: Batches, context: Context) -> Batches:
        with ExitStack() as stack:
            for table in self.tables:
                batches = stack.enter_context(closing(self._joined(table, batches, context)))
            yield from batches

    def _joined(self, table: Table, batches: Batches, context: Context) -> Batches:
        reporter = context.reporter
        with EntrySpill(context.temp_dir) as spill, ExitStack() as stack:
            sorters = (stack.enter_context(Sorter(context.temp_dir)) for _ in range(4))
            rows, places, updates, unused = sorters
            is_silent = self.are_problems_known or context.is_task
            read = _read_rows(table, rows, _for_rows(context, is_silent=is_silent))
            collected = CollectedEntries(batches)
            numbers = count()
            example = None
            for entries in collected:
                places.extend(keyed(_keys(entries), numbers))
                spill.add(entries)
                example = example or next((entry.loc for entry in entries), None)
            teller = Reporter(Report()) if context.is_task else reporter
            unused_count, discarded = _match(rows, places, updates, unused, teller)
            if not context.is_task:
                reporter.count_each("discarded", discarded)
                _report_unused(unused, unused_count, reporter)
                if example and (unused_count == read.count or not read.has_values):
                    why = _no_match(example) if read.has_values else _NO_VALUES
                    reporter.add("no-effect", f"--join changed nothing, because {why}")
            collected.info = _with_table(collected.info, read.info)
            updated = _updated(spill.batches(), updates, reporter)
            yield from collected.replay(updated, collected.count, reporter)


def _for_rows(context: Context, *, is_silent: bool = False) -> Context:
    """Return a context for reading a table, whose rows must not count as entries of the run.

    It has a report of its own, which passes on only the problems and the rejects.
    """
    run = context.reporter

    def tell(problem: Problem) -> None:
        if problem.code in ("bad-url", "relative-url") and problem.subject in _NO_PAGE:
            problem = replace(problem, code="unused-row", message="this row stands for no page")
        run.tell(problem)

    report = Report() if is_silent else Report(rejects=run.report.rejects, on_problem=tell)
    report.is_for_command = run.report.is_for_command
    return replace(context, reporter=Reporter(report))


class _TableSummary(Struct, frozen=True):
    info: BatchInfo
    count: int
    has_values: bool  # Some row has more than a URL.


def _read_rows(table: Table, rows: Sorter, context: Context) -> _TableSummary:
    """Add the table's rows to the sorter, each behind its URL and its place."""
    numbers = count()
    has_values = False
    with closing(table(context)) as batches:
        collected = CollectedEntries(batches)
        for entries in collected:
            rows.extend(keyed(_keys(entries), numbers, map(pack, entries)))
            has_values = has_values or any(e.stored_in or e != Entry(e.loc) for e in entries)
    rows.release()
    return _TableSummary(collected.info, collected.count, has_values)


def _keys(entries: list[Entry]) -> Iterator[bytes]:
    """Yield each URL behind its loose spelling, so that /about sorts next to /about/."""
    normal = urls.all_normal([entry.loc for entry in entries])
    return (
        f"{loose} {url}".encode() for loose, url in zip(loose_keys(normal), normal, strict=True)
    )


def _match(
    rows: Sorter, places: Sorter, updates: Sorter, unused: Sorter, reporter: Reporter
) -> tuple[int, Counter[str]]:
    """Add each URL's rows to `updates` or `unused`. Count the unused rows and discarded values.

    An update is an entry's place followed by the URL's rows, merged into one as --dedupe would.
    An unused row stands behind its own place in the table, and the URL that it nearly matches.
    """
    unused_count = 0
    discarded = Counter[str]()
    waiting = iter(places)
    previous, place = b"", next(waiting, None)
    for key, group in groupby(rows, key_of):
        while place and key_of(place) < key:
            previous, place = place, next(waiting, None)
        if not place or key_of(place) != key:
            loose = key.partition(b" ")[0] + b" "
            alike = (key_of(each) for each in (previous, place or b"") if each.startswith(loose))
            near = next(alike, b"").removeprefix(loose)
            for item in group:
                unused.append(item[len(key) + 1 :][:PLACE_BYTES] + near + b"\0" + payload(item))
                unused_count += 1
            continue
        items = map(payload, group)
        row = next(items)
        if second := next(items, None):
            repeated = map(unpack, chain([row, second], items))
            row = pack(merged(_noting_conflict(repeated, reporter), discarded))
        while place and key_of(place) == key:
            updates.append(place[-PLACE_BYTES:] + row)
            previous, place = place, next(waiting, None)
    del discarded["lastmod"]  # A log of changes is expected to have older dates too.
    return unused_count, +discarded


def _noting_conflict(rows: Iterator[Entry], reporter: Reporter) -> Iterator[Entry]:
    """Yield one page's rows, and report the first that contradicts an earlier one."""
    seen: dict[str, Any] = {}
    for row in rows:
        yield row
        # A log of changes has several dates, and the items of lists are united.
        names = (name for name in FIELDS[1:-1] if name != "lastmod" and name not in _IDENTITIES)
        values = {name: getattr(row, name) for name in names} | row.extra
        given = ((name, value) for name, value in values.items() if not is_empty(value))
        if columns := [name for name, value in given if seen.setdefault(name, value) != value]:
            message = (
                f"{quoted(row.loc, 200)} has rows that differ in {listed(columns)}; --join keeps "
                "the value with the newest lastmod, or else the last one"
            )
            reporter.tell(row.problem("repeated-row", message))
            break
    yield from rows


def _report_unused(unused: Sorter, number: int, reporter: Reporter) -> None:
    """Report the rows that matched no entry in the table's order, and save them in --rejects."""

    def notes() -> Iterator[Problem]:
        for item in unused:
            near, _, packed = item[PLACE_BYTES:].partition(b"\0")
            row = unpack(packed)
            message = f"--join found no entry for {quoted(row.loc, 200)}"
            hint = f", but nearly {quoted(near.decode(), 200)}" if near else ""
            note = row.problem("unused-row", message + hint)
            reporter.reject(note, row.to_dict() | {"loc": urls.without_credentials(row.loc)})
            yield note

    remaining = notes()
    reporter.tell_many(number, remaining)
    if reporter.report.rejects:
        for _ in remaining:  # This saves the rows that were only counted.
            pass


def _no_match(example: str) -> str:
    return (
        f"no row of its file has the URL of an entry, such as {quoted(example, 200)}; "
        "compare the scheme, the host and the last slash"
    )


def _with_table(info: BatchInfo, table: BatchInfo) -> BatchInfo:
    """Return `info` with the table's columns behind those of the first input table.

    That is the table whose columns a CSV file or a workbook gets.
    """
    columns: dict[str, str | None] = {}
    for each in (*info.tables[:1], *table.tables):
        columns |= {name: field for name, field in each.items() if name not in columns}
    first: tuple[Columns, ...] = (columns,) if columns else ()
    return replace(
        info,
        tables=first + info.tables[1:],
        fields=info.fields | table.fields,
        may_be_damaged=info.may_be_damaged or table.may_be_damaged,
    )


def _updated(
    groups: Iterable[list[Entry]], updates: Sorter, reporter: Reporter
) -> Iterator[list[Entry]]:
    """Yield each group of entries, after applying the updates for its places."""
    waiting = iter(updates)
    update = next(waiting, None)
    start = 0
    for entries in groups:
        while update and (at := int.from_bytes(update[:PLACE_BYTES]) - start) < len(entries):
            _update(entries[at], unpack(update[PLACE_BYTES:]), reporter)
            update = next(waiting, None)
        start += len(entries)
        yield entries


def _update(entry: Entry, row: Entry, reporter: Reporter) -> None:
    """Give the entry each value that the row has. The entry keeps its spelling of the URL."""
    if row.summary:  # The old summary's type does not describe the new summary.
        entry.extra.pop(SUMMARY_TYPE, None)
    for name in FIELDS[1:-1]:
        if not is_empty(value := getattr(row, name)):
            setattr(entry, name, _combined(name, getattr(entry, name), value))
            entry.extra.pop(INVALID + name, None)
        elif row.extra and not is_empty(getattr(entry, name)):
            # The writer reports an unreadable value only where the field ends up empty.
            text = row.extra.pop(INVALID + name, None)
            if text is not None and not is_null(text):
                message = f"{name} {quoted(text)} could not be read, so {entry.loc} keeps its own"
                reporter.tell(row.problem("lost-value", message))
    entry.extra |= row.extra
    entry.is_damaged |= row.is_damaged
    if row.stored_in:  # The table has a column named "source".
        entry.stored_in, entry.source = entry.file, row.source


def _combined(name: str, own: Any, given: Any) -> Any:
    """Return what a field holds once the `given` value has won over the entry's `own`.

    A part is updated key by key. So a row with a German link alone leaves the French one, and a
    row with an image's title leaves its caption.
    """
    if is_empty(own):
        return given
    if isinstance(own, Part):
        keys = (key for key in own.__struct_fields__ if not is_empty(getattr(given, key)))
        values = {key: _combined(key, getattr(own, key), getattr(given, key)) for key in keys}
        return replace(own, **values)
    if name == "extra":
        return own | given
    if not (identity := _IDENTITIES.get(name)):
        return given
    # Several items may share an identity. They pair up in order.
    unpaired: dict[Hashable, list[int]] = {}
    for at in reversed(range(len(own))):
        unpaired.setdefault(identity(own[at]), []).append(at)
    items = list(own)
    for item in given:
        if places := unpaired.get(identity(item)):
            at = places.pop()
            items[at] = _combined("", own[at], item)
        else:
            items.append(item)
    return items
