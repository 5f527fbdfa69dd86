"""Defines the events that reading yields: each source is opened, gives batches, and is closed.

A conversion uses only the batches. `check` and `index` also need to know about the files.
"""

from typing import TypeAlias

from msgspec import Struct

from convert.formats import Document, Format
from convert.model.batch import Batch
from convert.report import InputSummary
from convert.storage.sources import Source


class Child(Struct, frozen=True, gc=False):
    """A line of an index, or a feed's link to its next page."""

    loc: str
    file: str
    line: int | None


class Route(Struct, frozen=True):
    """A source, and the way by which the run reached it."""

    source: Source
    is_last: bool  # The source is the last input, or was reached through the last input.
    parent: "Visit | None" = None  # The index that lists the source.
    listed: Child | None = None  # The line that names the source. An input has none.
    only_as_index: bool = False  # The source is skipped unless it turns out to be an index.
    may_be_blank: bool = False  # A file with nothing in it is then a list of no entries.

    @property
    def is_input(self) -> bool:
        return self.listed is None

    @property
    def ancestors(self) -> "list[Visit]":
        return [*self.parent.route.ancestors, self.parent] if self.parent else []


class Visit(Struct, frozen=True):
    """A source that is open and whose format is known."""

    route: Route
    format: Format
    document: Document
    summary: InputSummary
    is_followed: bool  # Its entries lead to other sources, and are none of the run's.

    @property
    def source(self) -> Source:
        return self.route.source


class Opened(Struct, frozen=True):
    visit: Visit


class Found(Struct, frozen=True):
    visit: Visit
    batch: Batch


class Closed(Struct, frozen=True):
    """A source was read to its end. An index is closed before its children are opened."""

    visit: Visit


class Absent(Struct, frozen=True):
    """An index lists a child that has no file. Only the `index` command gets this event."""

    child: Child


Event: TypeAlias = Opened | Found | Closed | Absent
