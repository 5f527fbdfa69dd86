"""What happens as inputs are read: each is opened, gives batches, and is closed."""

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
    """A source, and how it was come to."""

    source: Source
    is_last: bool  # It is the last input, or lies below it.
    parent: "Visit | None" = None
    listed: Child | None = None
    only_as_index: bool = False
    may_be_blank: bool = False  # A file with nothing in it is then a list of no entries.

    @property
    def is_input(self) -> bool:
        return self.listed is None

    @property
    def ancestors(self) -> "list[Visit]":
        return [*self.parent.route.ancestors, self.parent] if self.parent else []


class Visit(Struct, frozen=True):
    """An open source."""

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
    """It was read to its end. An index is closed before its children are opened."""

    visit: Visit


Event: TypeAlias = Opened | Found | Closed
