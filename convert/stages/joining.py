"""The stage for --join, which gives each entry the values that a table has for its URL."""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from msgspec.structs import replace

from convert.context import Context
from convert.errors import listed, quoted
from convert.model.batch import Batch, BatchInfo, Columns
from convert.model.entry import FIELDS, INVALID, SUMMARY_TYPE, Entry, Part, is_empty
from convert.model.packing import pack, unpack
from convert.model.settings import ValueSettings
from convert.report import Reporter
from convert.stages.deduping import merged
from convert.stages.matching import Matching, match_each_table, report_problems_of
from convert.stages.stage import OutDirWork
from convert.stages.stream import Step
from convert.values import urls
from convert.values.cells import is_null

_NO_VALUES = "no row of its file has both a usable URL and a value"
# A row's item in one of these lists updates the entry's item that has the same identity.
_ITEM_KEYS: dict[str, Callable[[Any], Hashable]] = {
    "alternates": lambda link: ((link.hreflang or "").lower(), link.media, link.type),
    "images": lambda image: urls.identity(image.loc or ""),
    "videos": lambda video: urls.identity(video.content_loc or video.player_loc or ""),
    "extensions": lambda xml: xml.partition(">")[0].rstrip("/").split()[0],  # The element's name.
}


def parse(options: Any, _: ValueSettings) -> Step:
    return partial(match_each_table, Joining, options["join"])


def begin_out_dir(options: Any, context: Context, _: bool) -> OutDirWork:
    report_problems_of(options["join"], context, Joining)

    def report_unused_rows(groups: Iterator[list[Entry]], are_all_done: bool) -> None:
        if are_all_done:  # A row may be for a page of a failed input.
            batches = (Batch([Entry(e.loc) for e in entries], BatchInfo()) for entries in groups)
            make = partial(Joining, are_problems_known=True)
            deque(match_each_table(make, options["join"], batches, context), 0)

    return OutDirWork(report_unused_rows, needs_entries=True)


class Joining(Matching):
    option = "--join"
    _has_values = False  # Some row has more than a URL.

    def prepared(self, rows: list[Entry], info: BatchInfo) -> list[Entry]:
        self._has_values = self._has_values or any(e.stored_in or e != Entry(e.loc) for e in rows)
        return rows

    def merge_rows(self, rows: Iterator[bytes]) -> bytes:
        first = next(rows)
        if not (second := next(rows, None)):
            return first
        return pack(one_row(map(unpack, chain([first, second], rows)), self))

    def update(self, entry: Entry, row: Entry) -> None:
        join_row(entry, row, self.context.reporter)

    def finish(self, info: BatchInfo, table: BatchInfo) -> BatchInfo:
        if self.example and (self.unused_rows == self.rows or not self._has_values):
            why = _no_match(self.example) if self._has_values else _NO_VALUES
            self.reporter.add("no-effect", f"--join changed nothing, because {why}")
        return with_table(info, table)


def one_row(rows: Iterator[Entry], matching: Matching) -> Entry:
    """Merge the rows of one URL as --dedupe would, and report the values that are discarded."""
    discarded = Counter[str]()
    row = merged(_noting_conflict(rows, matching), discarded)
    del discarded["lastmod"]  # A log of changes is expected to have older dates too.
    matching.reporter.count_each("discarded", +discarded)
    return row


def _noting_conflict(rows: Iterator[Entry], matching: Matching) -> Iterator[Entry]:
    """Yield one page's rows, and report the first that contradicts an earlier one."""
    seen: dict[str, Any] = {}
    for row in rows:
        yield row
        # A log of changes has several dates, and the items of lists are united.
        names = (name for name in FIELDS[1:-1] if name != "lastmod" and name not in _ITEM_KEYS)
        values = {name: getattr(row, name) for name in names} | row.extra
        given = ((name, value) for name, value in values.items() if not is_empty(value))
        if columns := [name for name, value in given if seen.setdefault(name, value) != value]:
            message = (
                f"{quoted(row.loc, 200)} has rows that differ in {listed(columns)}; "
                f"{matching.option} keeps the value with the newest lastmod, or else the last one"
            )
            matching.reporter.tell(row.problem("repeated-row", message))
            break
    yield from rows


def _no_match(example: str) -> str:
    return (
        f"no row of its file has the URL of an entry, such as {quoted(example, 200)}; "
        "compare the scheme, the host and the last slash"
    )


def with_table(info: BatchInfo, table: BatchInfo) -> BatchInfo:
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


def join_row(entry: Entry, row: Entry, reporter: Reporter) -> None:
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
    if not (identity := _ITEM_KEYS.get(name)):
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
