"""The stages for --apply, which is to `diff` what patch is, and for --exclude-from."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, groupby
from typing import Any

from msgspec.structs import replace

from convert.context import Context
from convert.errors import InputError, UsageError, quoted
from convert.model import names
from convert.model.batch import Batches, BatchInfo
from convert.model.entry import DIFF_FIELDS, FIELDS, INVALID, Entry, empty_value, is_empty
from convert.model.packing import pack, unpack
from convert.model.settings import ValueSettings
from convert.stages.editing import drop_in_parts
from convert.stages.joining import join_row, one_row, with_table
from convert.stages.matching import REMOVAL, Matching, Table, match_each_table, report_problems_of
from convert.stages.stream import Step
from convert.stages.stripping import Parameters
from convert.values.cells import is_null

_STATUSES = ("", "added", "changed", "removed")


def parse_apply(options: Any, _: ValueSettings) -> Step:
    make = partial(_Applying, stripped=Parameters.of(options))
    return partial(match_each_table, make, options["apply"])


def refuse_out_dir(*_: object) -> None:
    raise UsageError("--apply would add its new pages to every file of --out-dir; pass -o")


class _Applying(Matching):
    """Applies one file, whose rows are stored with `status` and `changed` as attributes.

    A row with changed=("priority",) and no priority erases the entry's priority.
    """

    option = "--apply"
    needs_every_row = True
    _changed = _erased = 0

    def batches(self, table: Table, batches: Batches) -> Batches:
        try:
            yield from super().batches(table, batches)
        finally:  # A --limit may end the stream early.
            self.reporter.count_applied(self.added, self._changed, self.removed, self._erased)

    def prepared(self, rows: list[Entry], info: BatchInfo) -> list[Entry]:
        known, has_status_column = [], bool(info.column("status"))
        # A diff's old_loc is among its first columns. A later one holds the pages' own values.
        has_own_old_loc = any("old_loc" in list(each)[len(DIFF_FIELDS) :] for each in info.tables)
        for row in rows:
            status = _pop_column("status", row)
            if status is None and not has_status_column:
                _refuse_unnamed_status(row)
            row.status = "" if status is None or is_null(status) else str(status).strip().lower()
            if row.status not in _STATUSES:
                message = (
                    f"the status {quoted(status)} is not added, changed or removed, so this row "
                    f"for {quoted(row.loc, 200)} is not applied; correct or drop that status"
                )
                self.reporter.tell(problem := row.problem("unknown-status", message))
                self.reject(
                    problem, replace(row, status=None, extra=row.extra | {"status": status})
                )
                continue
            row.changed = _changed_fields(row, info)
            if row.status and not has_own_old_loc:
                _pop_column("old_loc", row)
            # A page's own "status" cannot stand beside the diff's, so it was read one level down.
            if isinstance(row.extra.get("extra"), dict):
                row.extra |= row.extra.pop("extra")
            known.append(row)
        return known

    def merge_rows(self, rows: Iterator[bytes]) -> bytes:
        """Return the net effect of a URL's rows, which count in the order of the file."""
        first = next(rows)
        net = unpack(first)
        if second := next(rows, None):
            net = self._net_effect(map(unpack, chain([first, second], rows)))
        return REMOVAL if net.status == "removed" else pack(net)

    def _net_effect(self, rows: Iterator[Entry]) -> Entry:
        net = None
        # Neighbours that name no fields are merged as --join merges them.
        for (is_removed, named), alike in groupby(
            rows, lambda r: (r.status == "removed", r.changed)
        ):
            for row in alike if is_removed or named else [one_row(alike, self)]:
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
        update = self.merge_rows(chain([first], (row for _, row in rows)))
        if update == REMOVAL:
            super().unmatched(iter([(place, first)]), near)
        else:
            self.add(place, pack(replace(unpack(update), status=None, changed=())))

    def update(self, entry: Entry, row: Entry) -> None:
        before, had = pack(entry.content()), _filled(entry) if row.changed else None
        self._patch(entry, row)
        self._erased += len(had - _filled(entry)) if had else 0
        self._changed += pack(entry.content()) != before

    def _patch(self, entry: Entry, row: Entry) -> None:
        for name in row.changed:
            if name in FIELDS and is_empty(getattr(row, name)) and INVALID + name in row.extra:
                continue  # A value that could not be read is no reason to erase one.
            if in_part := names.part_of(name):
                drop_in_parts(*in_part, entries=[entry])
            elif name in FIELDS:
                setattr(entry, name, empty_value(name))
            entry.extra.pop(INVALID + name if name in FIELDS else name, None)
        join_row(entry, row, self.reporter)

    def finish(self, info: BatchInfo, table: BatchInfo) -> BatchInfo:
        if not self.rows:
            return replace(info, has_unseen_columns=True)
        tables = tuple(
            {n: f for n, f in each.items() if names.find(n, DIFF_FIELDS) is None}
            for each in table.tables
        )
        return replace(
            with_table(info, replace(table, tables=tables)),
            lists_pages=info.lists_pages or table.lists_pages,
        )


def _pop_column(name: str, row: Entry) -> Any:
    """Remove one of a diff's own columns from a row, and return its value."""
    key = names.find(name, list(row.extra)) if row.extra else None
    return None if key is None else row.extra.pop(key)


def _refuse_unnamed_status(row: Entry) -> None:
    """Fail if a row seems to remove its page, since it would add that page instead."""
    last_words = re.split(r"[,;|\s]", row.loc)[1:]
    for text in (*last_words[-1:], *row.extra.values()):
        if isinstance(text, str) and re.fullmatch(r"(?i)removed?|deleted?", text):
            message = (
                f"this row says {quoted(text)}, but --apply finds no column named status; "
                "give the file a header such as url,status"
            )
            raise InputError(message, source=row.file, line=row.line, code="ambiguous-column")


def _changed_fields(row: Entry, info: BatchInfo) -> tuple[str, ...]:
    """Take a row's `changed`, and return the fields, flat columns and keys of `extra` in it."""
    value = row.extra.get(names.find("changed", list(row.extra)) or "")
    words = value if isinstance(value, list) else re.findall(r"[^\s,;]+", str(value or ""))
    found = [_field_in_changed(str(word), info) for word in words]
    if not (all(found) or isinstance(value, list)):
        return ()  # A database's column of that name may hold a date, a flag or a remark.
    _pop_column("changed", row)
    named = (name or str(word) for name, word in zip(found, words, strict=True))
    return tuple(name for name in named if name not in ("loc", "source"))


def _field_in_changed(word: str, info: BatchInfo) -> str | None:
    if in_part := names.part_of(flat := names.field_named(word) or ""):
        # An image or a video with another URL is another one, so it replaces the old ones.
        return in_part[0] if in_part[1].endswith("loc") else flat
    is_key = info.column(word) or word in info.keys
    return info.field_for(word) or (info.key_for(word) if is_key else None)


def _filled(entry: Entry) -> set[str]:
    """Return the fields and the keys of `extra` in which an entry has values."""
    return {name for name in FIELDS[1:-1] if not is_empty(getattr(entry, name))} | {*entry.extra}


def parse_exclude_from(options: Any, _: ValueSettings) -> Step:
    make = partial(_Excluding, stripped=Parameters.of(options))
    return partial(match_each_table, make, options["exclude_from"])


def report_on_excluded(options: Any, context: Context, _: bool) -> None:
    report_problems_of(options["exclude_from"], context, _Excluding)


class _Excluding(Matching):
    option = "--exclude-from"
    needs_every_row = True

    def prepared(self, rows: list[Entry], info: BatchInfo) -> list[Entry]:
        return [Entry(row.loc, source=row.file, line=row.line) for row in rows]

    def merge_rows(self, rows: Iterator[bytes]) -> bytes:
        return REMOVAL

    def unmatched(self, rows: Iterator[tuple[bytes, bytes]], near: bytes) -> None:
        if near:  # A standing list has many pages that are long gone, which is nothing to report.
            super().unmatched(rows, near)

    def finish(self, info: BatchInfo, table: BatchInfo) -> BatchInfo:
        self.context.reporter.count("filtered", self.removed)
        return info
