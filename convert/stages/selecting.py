"""Keeps the entries that meet every condition."""

import re
from collections.abc import Callable, Iterator
from typing import Unpack

import msgspec

from convert.errors import UsageError, quoted
from convert.model import names
from convert.model.entry import Entry
from convert.options import SelectOptions, refuse_unknown, regex, strings
from convert.report import Report
from convert.stages.stream import Batches, Entries, EntryStream, Origin, as_stream
from convert.values import dates, numbers

Test = Callable[[Entry], object]


def select(
    entries: Entries, *, report: Report | None = None, **options: Unpack[SelectOptions]
) -> EntryStream:
    """Filter by `include`, `exclude`, `since`, `until` and `where`."""
    refuse_unknown(options, SelectOptions)
    stream = as_stream(entries, report, {})
    conditions = [_Condition(text, stream.origin) for text in strings(options.get("where"))]
    tests = list(_tests(options))

    def chosen(batches: Batches) -> Batches:
        for batch in batches:
            kept = batch
            for condition in conditions:
                condition.look_at(batch)
                kept = list(filter(condition.holds, kept))
            for test in tests:
                kept = list(filter(test, kept))
            stream.origin.report.filtered += len(batch) - len(kept)
            yield kept
        for condition in conditions:
            condition.check_known()

    return stream.through(chosen)


def _tests(options: SelectOptions) -> Iterator[Test]:
    if included := [regex(text, "--include").search for text in strings(options.get("include"))]:
        yield lambda entry: any(search(entry.loc) for search in included)
    if excluded := [regex(text, "--exclude").search for text in strings(options.get("exclude"))]:
        yield lambda entry: not any(search(entry.loc) for search in excluded)
    if since := options.get("since"):
        start = dates.instant(dates.from_option(since, "--since"))
        yield lambda entry: dates.instant(entry.lastmod) >= start
    if until := options.get("until"):
        end = dates.last_instant(dates.from_option(until, "--until"))
        yield lambda entry: dates.instant(entry.lastmod) <= end


class _Condition:
    def __init__(self, text: str, origin: Origin) -> None:
        found = re.fullmatch(r"(?s)(.+?)(!=|!~|=|~)(.*)", text)
        if not found:
            raise UsageError(
                f"--where takes FIELD=VALUE, FIELD!=VALUE or FIELD~REGEX, not {quoted(text)}"
            )
        self._name, self._value = found[1].strip(), found[3].strip()
        self._is_negated = found[2].startswith("!")
        self._pattern = regex(found[3], "--where") if found[2].endswith("~") else None
        self._origin = origin
        self._path: list[str] = []
        self._has_entries = self._is_known = False

    def look_at(self, batch: list[Entry]) -> None:
        """Work out what the name means, now that this batch's columns are known."""
        origin, name = self._origin, self._name
        head, *rest = name.split(".")
        flat = names.FLAT.get(names.field_named(name) or "")
        if field := origin.field_for(name):
            self._path = [field]
        elif flat or (rest and origin.field_for(head) == head):
            self._path = list(flat or (head, *rest))
        else:
            self._path = ["extra", name]
        self._has_entries |= bool(batch)
        self._is_known = self._is_known or bool(
            self._path[0] != "extra"
            or len(self._path) == 1
            or names.find(name, list(origin.all_columns))
            or any(_values(entry, self._path) for entry in batch)
        )

    def check_known(self) -> None:
        if self._has_entries and not self._is_known:
            columns = ", ".join(quoted(name, 40) for name in list(self._origin.all_columns)[:100])
            raise UsageError(
                f"--where names {quoted(self._name)}, which is no field and which no entry has"
                + (f"; the columns are {columns}" if columns else "")
            )

    def holds(self, entry: Entry) -> bool:
        return any(map(self._matches, _values(entry, self._path) or [""])) != self._is_negated

    def _matches(self, value: object) -> bool:
        text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        if self._pattern:
            return bool(self._pattern.search(text))
        if isinstance(value, int | float) and not isinstance(value, bool):
            return value == numbers.decimal(self._value)
        return text == self._value


def _values(owner: object, path: list[str]) -> list[object]:
    """All that a path such as images.title leads to."""
    if isinstance(owner, list):
        return [value for item in owner for value in _values(item, path)]
    if not path:
        return [] if owner is None or owner == {} else [owner]
    if isinstance(owner, dict):
        return _values(
            owner.get(path[0] if path[0] in owner else names.find(path[0], list(owner))), path[1:]
        )
    is_field = path[0] in getattr(owner, "__struct_fields__", ())
    return _values(getattr(owner, path[0]), path[1:]) if is_field else []
