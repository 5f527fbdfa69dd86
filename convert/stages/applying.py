"""The stages for --apply, which is to `diff` what patch is, and for --exclude-from."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, groupby
from typing import Any

from msgspec.structs import replace

from convert.context import Context
from convert.errors import UsageError, quoted
from convert.model import names
from convert.model.batch import Batches, BatchInfo
from convert.model.entry import DIFF_FIELDS, FIELDS, INVALID, Entry, empty_value, is_empty
from convert.model.packing import pack, unpack
from convert.model.settings import ValueSettings
from convert.options import strings
from convert.stages.joining import join_row, one_row, with_table
from convert.stages.matching import REMOVAL, Matching, Table, one_by_one, report_problems_of
from convert.stages.stream import Step
from convert.stages.stripping import Parameters
from convert.values import cells, urls

_STATUSES = ("", "added", "changed", "removed")


def parse_apply(options: Any, _: ValueSettings) -> Step:
    return partial(one_by_one, _Applying, options["apply"])


def refuse_out_dir(*_: object) -> None:
    raise UsageError("--apply would add its new pages to every file of --out-dir; pass -o")


class _Applying(Matching):
    """Applies one file. A stored row has its `status`, and in `changed` what it sets exactly."""

    option = "--apply"
    _changed = 0

    def batches(self, table: Table, batches: Batches) -> Batches:
        try:
            yield from super().batches(table, batches)
        finally:  # A --limit may end the stream early.
            self.reporter.count_applied(
                added=self.added, changed=self._changed, removed=self.removed
            )

    def prepared(self, rows: list[Entry], info: BatchInfo) -> list[Entry]:
        known = []
        # The columns of a diff stand first in its table.
        has_own_old_loc = any("old_loc" in list(each)[len(DIFF_FIELDS) :] for each in info.tables)
        for row in rows:
            status = _taken("status", row)
            row.status = "" if status is None else str(status).strip().lower()
            if row.status not in _STATUSES:
                message = (
                    f"the status {quoted(status)} is not added, changed or removed, so "
                    f"{quoted(row.loc, 200)} is left as it is; correct or drop that status"
                )
                self.reporter.tell(row.problem("unknown-status", message))
                continue
            row.changed = _changed_fields(row, info)
            if row.status and not has_own_old_loc:
                _taken("old_loc", row)
            # A page's own "status" cannot stand beside the diff's, so it was read one level down.
            if isinstance(row.extra.get("extra"), dict):
                row.extra |= row.extra.pop("extra")
            known.append(row)
        return known

    def update_from(self, rows: Iterator[bytes]) -> bytes:
        """Return the net effect of a URL's rows, which count in the order of the file."""
        first = next(rows)
        net = unpack(first)
        if second := next(rows, None):
            net = self._net_effect(map(unpack, chain([first, second], rows)))
        return REMOVAL if net.status == "removed" else pack(net)

    def _net_effect(self, rows: Iterator[Entry]) -> Entry:
        net = None
        # Neighbours that name no fields are merged as --join merges them.
        for (is_removed, exact), alike in groupby(
            rows, lambda r: (r.status == "removed", r.changed)
        ):
            for row in alike if is_removed or exact else [one_row(alike, self)]:
                if net is None or is_removed:
                    net = row
                elif net.status == "removed":  # The page is back, with none of its earlier values.
                    net = replace(row, changed=FIELDS[1:])
                else:
                    self._patch(net, row)
                    net.changed = tuple(dict.fromkeys(net.changed + row.changed))
        assert net
        return net

    def unmatched(self, rows: Iterator[tuple[bytes, bytes]], near: bytes) -> None:
        place, first = next(rows)
        update = self.update_from(chain([first], (row for _, row in rows)))
        if update == REMOVAL:
            super().unmatched(iter([(place, first)]), near)
        else:
            self.add(place, pack(replace(unpack(update), status=None, changed=())))

    def update(self, entry: Entry, row: Entry) -> None:
        before = pack(entry.content())
        self._patch(entry, row)
        self._changed += pack(entry.content()) != before

    def _patch(self, entry: Entry, row: Entry) -> None:
        for name in row.changed:
            if name in FIELDS and is_empty(getattr(row, name)) and INVALID + name in row.extra:
                continue  # A value that could not be read is no reason to erase one.
            if name in FIELDS:
                setattr(entry, name, empty_value(name))
            entry.extra.pop(INVALID + name if name in FIELDS else name, None)
        join_row(entry, row, self.reporter)

    def matched(self, info: BatchInfo, table: BatchInfo) -> BatchInfo:
        if not self.rows:
            return info
        tables = tuple(
            {n: f for n, f in each.items() if names.find(n, DIFF_FIELDS) is None}
            for each in table.tables
        )
        return replace(
            with_table(info, replace(table, tables=tables)),
            lists_pages=info.lists_pages or table.lists_pages,
        )


def _taken(name: str, row: Entry) -> Any:
    """Remove one of a diff's own columns from a row, and return its value."""
    key = names.find(name, list(row.extra)) if row.extra else None
    return None if key is None else row.extra.pop(key)


def _changed_fields(row: Entry, info: BatchInfo) -> tuple[str, ...]:
    """Return the fields and the keys of `extra` that a row's `changed` names."""
    value = row.extra.get(names.find("changed", list(row.extra)) or "")
    if str(value)[:1].isdigit() or cells.truth(str(value)) is not None:
        return ()  # A database's column of that name may hold a date or a flag.
    _taken("changed", row)
    words = value if isinstance(value, list) else re.findall(r"[^\s,;]+", str(value or ""))
    found = (info.field_for(str(word)) or info.key_for(str(word)) for word in words)
    return tuple(name for name in found if name not in ("loc", "source"))


def parse_exclude_from(options: Any, _: ValueSettings) -> Step:
    make = partial(_Excluding, stripped=strings(options.get("strip_param")))
    return partial(one_by_one, make, options["exclude_from"])


def report_on_excluded(options: Any, context: Context, _: bool) -> None:
    report_problems_of(options["exclude_from"], context)


class _Excluding(Matching):
    option = "--exclude-from"

    def __init__(self, context: Context, stripped: list[str]) -> None:
        super().__init__(context)
        self._parameters = Parameters(stripped) if stripped else None

    def identities(self, locs: list[str]) -> list[str]:
        """Return the URLs as they will be published, so that no parameter hides a listed page."""
        return urls.identities(
            list(map(self._parameters.apply, locs)) if self._parameters else locs
        )

    def prepared(self, rows: list[Entry], info: BatchInfo) -> list[Entry]:
        return [Entry(row.loc, source=row.file, line=row.line) for row in rows]

    def update_from(self, rows: Iterator[bytes]) -> bytes:
        return REMOVAL

    def unmatched(self, rows: Iterator[tuple[bytes, bytes]], near: bytes) -> None:
        if near:  # A standing list has many pages that are long gone, which is nothing to report.
            super().unmatched(rows, near)

    def matched(self, info: BatchInfo, table: BatchInfo) -> BatchInfo:
        self.context.reporter.count("filtered", self.removed)
        return info
