"""The stream of entries. Users see one entry at a time; inside, they travel in batches."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import Any, Self, TypeAlias

from msgspec import Struct

from convert.formats.row import Format
from convert.model import names
from convert.model.building import EntryBuilder
from convert.model.entry import FIELDS, Entry
from convert.options import SharedOptions
from convert.report import Report, UnwatchedReport
from convert.storage.publishing import Publication

Batches: TypeAlias = Generator[list[Entry]]
# What the stages and `write` take: entries, URLs, or dicts keyed by field names.
Entries: TypeAlias = Iterable[Entry | str | Mapping[str, Any]]

_BATCH_WEIGHT = 500


class Origin(Struct):
    """What the stages and the writer may know of the inputs. It fills as they are read."""

    report: Report
    # Its tally before this run, since a report may serve several.
    earlier: tuple[int, int, int] = (0, 0, 0)
    formats: set[Format] = set()
    # The first table's columns, each with the field that it fills or None.
    columns: dict[str, str | None] = {}
    # The columns of every table so far.
    all_columns: dict[str, str | None] = {}
    dropped_columns: set[str] = set()
    is_diff: bool = False
    # Set by `write`, so that a stage's own file is published with the output or not at all.
    publication: Publication | None = None

    def __post_init__(self) -> None:
        self.earlier = self.report.tally

    def use(self, report: Report) -> None:
        if report is not self.report:
            self.report, self.earlier = report, report.tally

    @property
    def lists_sitemaps(self) -> bool:
        return bool(self.formats) and all(row.is_index for row in self.formats)

    def field_for(self, name: str) -> str | None:
        """The entry field that a user means by `name`; None for a key of `extra`."""
        if name in (*FIELDS, "source"):
            return name
        column = names.find(name, list(self.all_columns))
        field = names.field_named(name) if column is None else self.all_columns[column]
        return None if field in names.FLAT else field


class EntryStream:
    """A lazy iterator of entries. Closing it, or `with`, releases its inputs early."""

    def __init__(self, batches: Batches, origin: Origin, *upstream: "EntryStream") -> None:
        self.origin = origin
        self._batches = batches
        self._upstream = upstream
        self._begun: Iterator[Entry] = iter(())

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Entry:
        while (entry := next(self._begun, None)) is None:
            self._begun = iter(next(self._batches))
        return entry

    def start(self) -> None:
        """Read the first batch, and keep it, so that `origin` is known."""
        self._begun = iter(list(self._begun) or next(self._batches, []))

    def batches(self) -> Batches:
        """The entries not taken yet. A batch may be empty."""
        if rest := list(self._begun):
            yield rest
        yield from self._batches

    def through(self, stage: Callable[[Batches], Batches]) -> "EntryStream":
        return EntryStream(stage(self.batches()), self.origin, self)

    def close(self) -> None:
        self._batches.close()
        for stream in self._upstream:
            stream.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def report_for(report: Report | None, options: SharedOptions) -> Report:
    report = report or UnwatchedReport()
    report.strict |= bool(options.get("strict"))
    return report


def as_stream(entries: Entries, report: Report | None, options: SharedOptions) -> EntryStream:
    """Entries from anywhere else are checked as a reader's records are."""
    if isinstance(entries, EntryStream):
        entries.origin.use(report_for(report or entries.origin.report, options))
        return entries
    if isinstance(entries, str | bytes | Mapping):
        raise TypeError("expected an iterable of entries; to read a file, use convert.read")
    origin = Origin(report_for(report, options))
    return EntryStream(batched(_checked(entries, origin, options)), origin)


def batched(entries: Iterable[Entry]) -> Batches:
    """Batches of about one weight, however many parts their entries have."""
    batch: list[Entry] = []
    weight = 0
    for entry in entries:
        batch.append(entry)
        weight += 1 + len(entry.images) + len(entry.videos) + len(entry.alternates)
        if weight >= _BATCH_WEIGHT:
            yield batch
            batch, weight = [], 0
    yield batch


def _checked(items: Entries, origin: Origin, options: SharedOptions) -> Iterator[Entry]:
    builder = EntryBuilder(None, origin.report, options)
    for number, item in enumerate(items, 1):
        if entry := _rebuilt(builder, item, number):
            origin.is_diff |= bool(entry.status)
            yield entry


def _rebuilt(builder: EntryBuilder, item: object, number: int) -> Entry | None:
    was_read = isinstance(item, Entry) and item.source is not None
    builder.source = item.file if isinstance(item, Entry) and was_read else "<entries>"
    if isinstance(item, Entry):
        record = {name: getattr(item, name) for name in FIELDS}
        entry = builder.entry(record, item.line or number)
        if entry:
            entry.source, entry.stored_in = item.source or builder.source, item.stored_in
            entry.status, entry.changed = item.status, item.changed
    elif isinstance(item, Mapping):
        given = {str(key): value for key, value in item.items()}
        fields = names.assign(list(given), {})
        entry = builder.entry({fields.get(key, key): value for key, value in given.items()}, number)
    else:
        entry = builder.entry({"loc": item}, number)
    builder.report.read += bool(entry) and not was_read
    return entry
