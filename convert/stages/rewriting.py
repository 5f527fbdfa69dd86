"""Rewrites URLs and edits fields."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Unpack

from convert.errors import UsageError, quoted
from convert.formats.tables.writer import csv_row
from convert.model import names, schema
from convert.model.building import EntryBuilder
from convert.model.entry import FIELDS, NESTED_FIELDS, Entry, empty_value
from convert.options import FilePath, RewriteOptions, comma_list, pairs, refuse_unknown, strings
from convert.report import Report, Writable
from convert.stages.stream import Batches, Entries, EntryStream, Origin, as_stream
from convert.stages.url_rules import Parameters, Prefixes, UrlMap
from convert.storage.publishing import Publication
from convert.values import urls

REDIRECTS_HEADER = csv_row("from", "to")


def rewrite(
    entries: Entries,
    *,
    temp_dir: FilePath | None = None,
    report: Report | None = None,
    **options: Unpack[RewriteOptions],
) -> EntryStream:
    """Apply `rewrite`, `rewrite_map`, `strip_param`, `set` and `drop`, and save `redirects`."""
    refuse_unknown(options, RewriteOptions)
    stream = as_stream(entries, report, {})
    prefixes = Prefixes(options.get("rewrite"))
    parameters = Parameters(strings(options.get("strip_param")))
    edits = _Edits(options, stream.origin)
    table = options.get("rewrite_map")
    moves_urls = bool(table or options.get("rewrite") or options.get("strip_param"))

    def rewritten(batches: Batches) -> Batches:
        with ExitStack() as stack:
            url_map = UrlMap(table, temp_dir, stack) if table else None
            redirects = open_redirects(options.get("redirects"), stream.origin, stack)

            def moved(url: str) -> str:
                return parameters.apply((url_map and url_map.find(url)) or prefixes.apply(url))

            for batch in batches:
                moves = [_move(entry, moved) for entry in batch] if moves_urls else []
                if redirects:
                    redirects.write(b"".join(_redirect_row(old, new) for old, new in moves))
                edits.apply(batch)
                yield batch

    return stream.through(rewritten)


def open_redirects(
    given: FilePath | Writable | None, origin: Origin, stack: ExitStack
) -> Writable | None:
    if isinstance(given, str | os.PathLike):
        given = (origin.publication or stack.enter_context(Publication())).open(given)
    if given:
        given.write(REDIRECTS_HEADER)
    return given


def _move(entry: Entry, moved: Callable[[str], str]) -> tuple[str, str]:
    """Rewrite every URL of the entry, and return its page's old and new one."""
    if entry.alternates or entry.images or entry.videos:
        for part, key in schema.part_urls(entry):
            try:
                setattr(part, key, moved(getattr(part, key)))
            except urls.UnusableUrl:  # An app link, or a value that came in invalid.
                continue
    old, entry.loc = entry.loc, moved(entry.loc)
    return old, entry.loc


def _redirect_row(old: str, new: str) -> bytes:
    is_same = new == old or urls.normal(new) == urls.normal(old)
    return b"" if is_same else csv_row(old, new)


class _Edits:
    def __init__(self, options: RewriteOptions, origin: Origin) -> None:
        self._origin = origin
        self._dropped = comma_list(options.get("drop"))
        self._set = pairs(options.get("set"), "--set")
        for name in (*self._dropped, *self._set):
            if origin.field_for(name) == "loc":
                raise UsageError("loc cannot be set or dropped; see --rewrite")
        self._values()

    def _values(self) -> dict[str, Any]:
        """What --set gives, checked as an input's values are."""
        values = {}
        for name, value in self._set.items():
            field = self._origin.field_for(name)
            if field in (*NESTED_FIELDS, "source"):
                raise UsageError(f"--set takes a field with a single value, not {quoted(name)}")
            example, report = Entry(""), Report()
            EntryBuilder(None, report, {}).fill(example, {field or "title": value})
            if example.extra:
                raise UsageError(f"--set: {report.problems[0].message}")
            column = names.find(name, list(self._origin.all_columns)) or name
            values[field or column] = getattr(example, field or "title")
        return values

    def apply(self, batch: list[Entry]) -> None:
        for name in self._dropped:
            self._drop(name, batch)
        for name, value in self._values().items():
            if name not in FIELDS and self._origin.columns:
                self._origin.columns.setdefault(name, None)
            for entry in batch:
                if name in FIELDS:
                    setattr(entry, name, value)
                elif value is None:
                    entry.extra.pop(name, None)
                else:
                    entry.extra[name] = value

    def _drop(self, name: str, batch: list[Entry]) -> None:
        origin = self._origin
        field = origin.field_for(name)
        owner, _, key = name.partition(".")
        part = next((part for part in schema.PARTS if part.key == owner), None)
        if field == "extra" or field is None:
            gone = None if field else names.find(name, list(origin.columns))
            origin.dropped_columns |= {gone} if gone else set(origin.columns if field else ())
        for entry in batch:
            if field:
                setattr(entry, field, None if field == "source" else empty_value(field))
            elif part and part.shape and key in part.shape.by_key:
                for value in schema.values_of(entry, part):
                    setattr(value, key, getattr(part.shape.part(), key))
            elif entry.extra and (found := names.find(name, list(entry.extra))):
                del entry.extra[found]
