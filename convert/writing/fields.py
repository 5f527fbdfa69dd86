"""Decides which fields and columns an output gets, and accounts for the values that it lacks.

The choice follows --fields, or else the format and the first input table. It is made once, before
the first entry is written, because a table's header depends on it.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import compress, count
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING

import msgspec

from convert.advice import advise
from convert.errors import Problem, quoted
from convert.formats import Format
from convert.model import names
from convert.model.batch import BatchInfo
from convert.model.entry import (
    CORE_FIELDS,
    DIFF_FIELDS,
    FIELDS,
    INVALID,
    NESTED_FIELDS,
    Entry,
    add_extra_keys,
    beyond_core,
    count_with,
    empty_value,
    is_empty,
)
from convert.model.packing import pack
from convert.report import Reporter
from convert.values.cells import is_null
from convert.values.text import REPLACEMENT
from convert.writing.settings import WriteSettings

if TYPE_CHECKING:
    from convert.model.paths import Path
    from convert.writing.flat_columns import FlatColumns


def are_fields_known(info: BatchInfo, format: Format, settings: WriteSettings) -> bool:
    """Return whether no later input can change which fields are written."""
    if info.is_last:
        return True
    if settings.fields:
        return all(name in (*FIELDS, "source") or info.column(name) for name in settings.fields)
    return bool(info.tables) or not format.is_table


class FieldChoice:
    """The fields of one output. `written` names them in order; `columns` are keys of `extra`."""

    def __init__(
        self,
        format: Format,
        info: BatchInfo,
        settings: WriteSettings,
        flat_columns: "FlatColumns | None",
    ) -> None:
        self._format = format
        self.aliases: dict[str, str] = {}
        self.paths: dict[str, Path] = {}
        self.unheld = Counter[str]()  # What the user is told that the output lacks.
        # The other fields that it lacks, and each `extra.KEY`. They matter if an input is replaced.
        self.unheld_keys: set[str] = set()
        leading: tuple[str, ...] = DIFF_FIELDS if info.is_diff and "extra" in format.fields else ()
        if not (info.is_rewritten or settings.fields):
            leading = leading[:-1]  # The last of a diff's columns is the URL before a rewrite.
        if settings.fields:
            wanted = [self._resolved(name, info) for name in settings.fields]
            if settings.with_source:
                wanted.append("source")
            self.written = tuple(dict.fromkeys((*leading[:1], *wanted)))
            known = (*FIELDS, "source", *leading, *self.aliases)
            self.columns = tuple(name for name in self.written if name not in known)
        else:
            table = info.tables[0] if info.tables and format.is_table else {}
            table = {**table, **dict.fromkeys(sorted(info.added) if format.is_table else ())}
            own = (name for name, field in table.items() if field is None and not flat_columns)
            self.columns = tuple(name for name in own if name not in (*names.MAPPABLE, *leading))
            has_source = settings.with_source or "source" in table.values()
            last = ("extra", "source") if has_source else ("extra",)
            self.written = (*leading, *FIELDS[:-1], *self.columns, *last)
        whole = {self.aliases.get(name, name) for name in self.written if name not in self.paths}
        self._partly = [path for path in self.paths.values() if path[0] not in whole]
        meant = whole | {path[0] for path in self._partly} | ({"extra"} if self.columns else set())
        self._unheld = [n for n in (*FIELDS, "source") if n in meant and n not in format.fields]
        self._unpicked = [name for name in FIELDS[1:] if name not in meant]
        self._drops_stored_source = not settings.fields and "source" not in meant
        self._unseen = {name for name in self.columns if not info.column(name)}
        self._holds_all_extra = "extra" in whole
        # The keys of `extra` that hold an unread value of a written field, and are not written.
        self._lost_keys = {
            key: field
            for field in FIELDS[1:-1]
            if field in meant and field in format.fields
            for key in [INVALID + field]
            if "extra" not in format.fields or not (self._holds_all_extra or key in self.columns)
        }
        split_key = settings.splitting.key
        self._split_by = [split_key.name] if split_key and not split_key.fixed else []
        if flat_columns:
            self._flatten(flat_columns, info, leading, are_picked=bool(settings.fields))

    def _resolved(self, name: str, info: BatchInfo) -> str:
        """Return the column for a name in --fields, and note the field or path behind it."""
        from convert.model.paths import is_in_part, path_of

        if info.is_diff and name in DIFF_FIELDS:
            return name
        field, *steps = path = path_of(name, info)
        if is_in_part(path):
            self.paths[name] = path
        elif steps:
            return info.key_for(name)
        if field != name:
            self.aliases[name] = field
        return name

    def _flatten(
        self,
        flat_columns: "FlatColumns",
        info: BatchInfo,
        leading: tuple[str, ...],
        *,
        are_picked: bool,
    ) -> None:
        """Put the columns that have values in the place of each field. JSON goes to the right."""
        written: list[str] = []
        for name in self.written:
            field = self.aliases.get(name, name)
            is_spread = field in (NESTED_FIELDS if are_picked else FIELDS)
            if is_spread and name not in self.paths:
                found = flat_columns.columns_for(field, info)
                if field == "extra":
                    if any(key in leading for key in found):
                        found.append(field)
                    self.columns += tuple(key for key in found if key not in (field, *leading))
                written += found
            else:
                written.append(name)
        if not are_picked:
            written.sort(key=NESTED_FIELDS.__contains__)
        self.written = tuple(dict.fromkeys(written)) or ("loc",)

    def fitted(
        self, entries: list[Entry], info: BatchInfo, reporter: Reporter
    ) -> Iterator[list[Entry]]:
        """Yield the entries with only the chosen fields, and report the values that they lose.

        The list is cut in front of an entry whose problem must be told in its turn.
        """
        needs_count = self._unheld or self._unseen
        rich = beyond_core(entries) if needs_count else entries  # Only these can have `extra`.
        keys = _keys_in(rich) if self._lost_keys or "extra" in self._unheld else set()
        if needs_count:
            self._count(entries, rich, keys, info)
        if self._drops_stored_source and (stored := len([e for e in rich if e.stored_in])):
            self.unheld["source"] += stored
        fitted = self._narrowed(entries)
        problems = list(self._lost_values(entries, keys))
        if info.may_be_damaged:
            problems = sorted([*problems, *self._damaged_values(fitted)], key=itemgetter(0))
        start = 0
        for at, problem in problems:
            if reporter.is_urgent(problem):
                yield fitted[start:at]
                start = at
            reporter.tell(problem)
        yield fitted[start:] if start else fitted

    def _narrowed(self, entries: list[Entry]) -> list[Entry]:
        if self._partly and not self._format.is_table:
            from convert.model.paths import with_only

            entries = [with_only(self._partly, entry) for entry in entries]
        if not self._unpicked:
            return entries
        absent = {name: empty_value(name) for name in self._unpicked}
        return [msgspec.structs.replace(entry, **absent) for entry in entries]

    def _count(
        self, entries: list[Entry], rich: list[Entry], keys: set[str], info: BatchInfo
    ) -> None:
        """Count what the format cannot hold, except for what the run added or used up."""
        if self._unseen:
            self._unseen -= _keys_in(rich)
        used = {*info.used, *info.added, *self._split_by}
        used_fields = set(map(info.field_for, used))
        if held_keys := self._format.held_keys:
            rich = [
                _without_keys(entry, held_keys(entry)) if entry.extra else entry for entry in rich
            ]
        for name in self._unheld:
            if name == "extra":
                add_extra_keys(self.unheld_keys, rich)
                unmissed = _keys_named(used, keys).union(self._lost_keys)
                found = _count_with_other_keys(rich, unmissed)
            else:
                found = count_with(name, entries if name in (*CORE_FIELDS, "source") else rich)
            if found and (name in used_fields or info.is_derived):
                self.unheld_keys.add(name)
            elif found:
                self.unheld[name] += found

    def _lost_values(self, entries: list[Entry], keys: set[str]) -> Iterator[tuple[int, Problem]]:
        """Yield each value that could not be read and has no place in the output, by position."""
        lost = [(key, field) for key, field in self._lost_keys.items() if key in keys]
        for at, entry in enumerate(entries if lost else ()):
            for key, field in lost:
                value = entry.extra.get(key)
                if value is not None and not is_null(value) and is_empty(getattr(entry, field)):
                    message = f"{field} {quoted(value)} could not be read, so the output lacks it"
                    advice = advise("mend it, or pass {}", drop=field)
                    yield at, entry.problem("lost-value", message, advice=advice)

    def _damaged_values(self, entries: list[Entry]) -> Iterator[tuple[int, Problem]]:
        """Yield each value that is written with undecodable bytes in it, by position."""
        for at in compress(count(), map(attrgetter("is_damaged"), entries)):
            if name := self._damaged_field(entries[at]):
                message = f"{name} is written with {REPLACEMENT} for undecodable bytes"
                advice = advise("try {}", encoding=None)
                yield at, entries[at].problem("damaged-value", message, advice=advice)

    def _damaged_field(self, entry: Entry) -> str | None:
        values = {name: getattr(entry, name) for name in FIELDS if name not in self._unheld}
        if "extra" in values and not self._holds_all_extra:
            values["extra"] = [entry.extra.get(name) for name in self.columns]
        return next(
            (name for name, value in values.items() if REPLACEMENT.encode() in pack(value)), None
        )

    def finish(self, reporter: Reporter) -> None:
        order = (*FIELDS, "source")  # The order of the counts must not depend on the batches.
        self.unheld = Counter({name: self.unheld[name] for name in order if name in self.unheld})
        for name in sorted(self._unseen):
            reporter.add("unknown-field", f"--fields names {quoted(name)}, which no entry has")


def _without_keys(entry: Entry, keys: Collection[str | None]) -> Entry:
    extra = {key: value for key, value in entry.extra.items() if key not in keys}
    return msgspec.structs.replace(entry, extra=extra)


def _keys_in(entries: list[Entry]) -> set[str]:
    """Return the keys of `extra` that any of the entries has."""
    return set[str]().union(*[entry.extra for entry in entries if entry.extra])


def _keys_named(used: set[str], keys: set[str]) -> set[str]:
    """Return the keys that the user's names stand for, or lead into as meta.slug does."""
    bare = [name.removeprefix("extra.") for name in used]
    wanted = {names.folded(each) for name in bare for each in (name, name.partition(".")[0])}
    return {key for key in keys if names.folded(key) in wanted} if wanted else set()


def _count_with_other_keys(entries: list[Entry], keys: set[str]) -> int:
    """Return how many entries have anything in `extra` besides `keys`."""
    return len(entries) - sum(map(keys.issuperset, map(attrgetter("extra"), entries)))
