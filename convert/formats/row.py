"""A format is one row: help, detection, loss reports and the shared tests all derive from it."""

from collections.abc import Callable

from msgspec import Struct

from convert.formats.document import Head, Reader
from convert.formats.writer import Writer
from convert.model.entry import Entry


class Capacity(Struct, frozen=True):
    """The most that one file may hold."""

    entries: float = float("inf")
    bytes: float = float("inf")
    news: float = float("inf")


class Format(Struct, frozen=True, kw_only=True):
    name: str
    suffixes: tuple[str, ...] = ()
    sniffer: Callable[[Head], bool] | None = None
    reader: Reader | None = None
    writer: type[Writer] | None = None
    # The entry fields that it holds; `source` too, if it can.
    fields: tuple[str, ...] = ("loc",)

    # Its entries are other sitemaps.
    is_index: bool = False
    # Search engines read it, so the protocol's limits apply and an empty one does harm.
    is_published: bool = False
    # Each key of `extra` can be a column.
    is_table: bool = False
    # No entries is no bytes.
    may_be_blank: bool = False
    # What a file holds unless the user says otherwise.
    capacity: Capacity = Capacity()
    # Writes the file that lists its shards.
    index_writer: type[Writer] | None = None
    # Shards link to each other by file name, and need no base URL.
    links_locally: bool = False
    # For a writer that must see everything first.
    needs_newest: bool = False
    sort_key: Callable[[Entry], bytes] | None = None
