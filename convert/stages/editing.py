"""The stage for --drop and --set, and the function `rewrite` of the API."""

from typing import Any, Unpack

from msgspec import Struct
from msgspec.structs import replace

from convert import stages
from convert.api import public
from convert.context import CommonOptions, Context
from convert.errors import UsageError, quoted
from convert.model import flat, names
from convert.model.batch import Batch, Batches, BatchInfo
from convert.model.building import EntryBuilder
from convert.model.entry import INVALID, NESTED_FIELDS, Alternate, Entry, Image, empty_value
from convert.model.paths import Path, is_in_part, is_link_in, path_of, values_at
from convert.model.settings import ValueSettings
from convert.options import comma_list, pairs
from convert.report import Report
from convert.stages.caller_entries import Entries
from convert.stages.options import EditOptions, RewriteOptions
from convert.stages.stage import applied
from convert.stages.stream import EntryStream, Step
from convert.storage.publishing import PublishOptions


class _RewriteKeywords(RewriteOptions, CommonOptions, PublishOptions):
    pass


_REWRITING = [stage for stage in stages.STAGES if stage.title == stages.EDIT.title]


@public(_RewriteKeywords, *(stage.options for stage in _REWRITING))
def rewrite(
    entries: Entries, *, report: Report | None = None, **options: Unpack[_RewriteKeywords]
) -> EntryStream:
    """Change URLs and fields with options such as `set`."""
    return applied(_REWRITING, entries, report, options)


def parse(options: EditOptions, values: ValueSettings) -> Step:
    dropped = tuple(comma_list(options.get("drop")))
    assigned = pairs(options.get("set"), "--set")
    # Refuse bad edits before any input is read. Only the input can tell if Page means loc.
    _Edits(("loc",) if "loc" in dropped else (), assigned)._values(BatchInfo(), values)
    return _Edits(dropped, assigned)


class _Edits(Struct, frozen=True):
    """The parsed options of the stage. Calling it edits a stream of batches."""

    dropped: tuple[str, ...]
    assigned: dict[str, Any]

    def __call__(self, batches: Batches, context: Context) -> Batches:
        unknown = [*self.dropped, *self.assigned]
        has_entries = False
        for batch in batches:
            has_entries |= bool(batch.entries)
            unknown = [name for name in unknown if not self._is_known(name, batch)]
            batch.info = self._edit(batch.entries, batch.info, context.values)
            yield batch
        for name in unknown if has_entries else ():
            if name in self.assigned:
                message = f"--set {quoted(name)} did nothing, because no entry has such a part"
            else:
                message = f"--drop names {quoted(name)}, which no entry has"
            context.reporter.add("unknown-field", message)

    def _values(self, info: BatchInfo, settings: ValueSettings) -> dict[Path, Any]:
        """Return what --set gives each field, column or key of a part, read as an input is."""
        if "loc" in map(info.field_for, (*self.dropped, *self.assigned)):
            advice = "to change URLs, see Site moves in docs/options.md"
            raise UsageError(f"loc cannot be set or dropped; {advice}")
        values = {}
        for name, value in self.assigned.items():
            path = path_of(name, info)
            if len(path) == 1 or is_in_part(path):
                values[path] = _read(name, path, value, settings)
            else:
                values["extra", info.key_for(name)] = _read(name, ("title",), value, settings)
        return values

    def _is_known(self, name: str, batch: Batch) -> bool:
        """Return whether a name of --set or --drop means something to this batch."""
        info, path = batch.info, path_of(name, batch.info)
        if name in self.assigned:
            needs_part = is_in_part(path) and not _adds_part(path)
            return not needs_part or any(getattr(entry, path[0]) for entry in batch.entries)
        return bool(
            info.field_for(name)
            or info.column(name)
            or is_in_part(path)
            or any(name in (key, key.partition(".")[0]) for key in info.metadata)
            or any(names.find(name, list(entry.extra)) for entry in batch.entries)
        )

    def _edit(self, entries: list[Entry], info: BatchInfo, settings: ValueSettings) -> BatchInfo:
        """Edit the entries in place, and return the batch's updated `BatchInfo`."""
        values = self._values(info, settings)
        for name in self.dropped:
            _drop(name, info, entries)
        # A URL comes first, since it may add the part that the other values belong to.
        for path in sorted(values, key=_adds_part, reverse=True):
            set_value = _set_in_parts if is_in_part(path) else _set
            set_value(path, values[path], entries)
        gone = set(map(info.key_for, self.dropped))
        tables = tuple(
            {
                name: field
                for name, field in table.items()
                if field or not (name in gone or "extra" in gone)
            }
            | {path[1]: None for path in values if path[0] == "extra" and path[1] not in table}
            for table in info.tables
        )
        dropped, used = info.dropped.union(self.dropped), info.used.union(self.assigned)
        return replace(info, tables=tables, dropped=dropped, used=used)


def _read(name: str, path: Path, value: object, settings: ValueSettings) -> Any:
    """Return a value of --set as it would be read from an input. A blank one gives None."""
    field, key = path[0], path[-1]
    is_link = bool(names.language_of(key))
    column = key if is_link or len(path) == 1 else flat.COLUMNS[field].get(key)
    if column in (None, *NESTED_FIELDS, "source"):
        raise UsageError(f"--set takes a field with a single value, not {quoted(name)}")
    builder = EntryBuilder(None, settings)
    example = builder.entry({"loc": "https://example.com/", str(column): value}, None)
    assert example
    owners = [example] if len(path) == 1 else values_at(example, (field,))
    if example.extra or len(owners) > 1:
        messages = [problem.message for _, problem in builder.buffer.problems]
        why = messages[-1] if messages else f"{name} takes one URL, not {quoted(value)}"
        raise UsageError(f"--set cannot be used, since {why}")
    return getattr(owners[0], "href" if is_link else key) if owners else None


def _adds_part(path: Path) -> bool:
    """Return whether the path leads to a URL that is a whole image or link by itself."""
    is_link = path[0] == "alternates" and names.language_of(path[-1])
    return bool(is_link) or path == ("images", "loc")


def _set(path: Path, value: Any, entries: list[Entry]) -> None:
    field, key = path[0], path[-1]
    for entry in entries:
        if field != "extra":
            setattr(entry, field, value)
        elif value is None:
            entry.extra.pop(key, None)
        else:
            entry.extra[key] = value


def _set_in_parts(path: Path, value: Any, entries: list[Entry]) -> None:
    """Set a key in each part that an entry has. Only the URL of an image or a link adds a part."""
    field, key = path
    code = names.language_of(key)
    if value is None or code:
        drop_in_parts(field, key, entries=entries)
    if value is None:
        return
    for entry in entries:
        if code:
            entry.alternates.append(Alternate(hreflang=code, href=value))
            continue
        if _adds_part(path) and not entry.images:
            entry.images = [Image()]
        for part in values_at(entry, (field,)):
            setattr(part, key, value.copy() if isinstance(value, list) else value)


def _drop(name: str, info: BatchInfo, entries: list[Entry]) -> None:
    field, path = info.field_for(name), path_of(name, info)
    if len(path) == 2 and is_in_part(path):
        drop_in_parts(*path, entries=entries)
        return
    for entry in entries:
        if field:
            setattr(entry, field, empty_value(field))
            entry.extra.pop(INVALID + field, None)
        elif entry.extra and (found := names.find(name, list(entry.extra))):
            del entry.extra[found]


def drop_in_parts(field: str, key: str, *, entries: list[Entry]) -> None:
    for entry in entries:
        if names.language_of(key):
            entry.alternates = [link for link in entry.alternates if not is_link_in(key, link)]
        else:
            for part in values_at(entry, (field,)):
                setattr(part, key, getattr(type(part)(), key))
