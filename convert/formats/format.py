"""A format is one row: help, detection, loss reports and the shared tests all derive from it."""

from collections.abc import Callable, Collection
from functools import cache
from importlib import import_module
from typing import Any, Literal

from msgspec import Struct

from convert.errors import missing_extra
from convert.formats.document import Reader
from convert.formats.encoder import Capacity, Encoder, Setup, Shard
from convert.formats.head import Head
from convert.model.entry import Entry
from convert.report import Writable


class Format(Struct, frozen=True, kw_only=True):
    name: str
    suffixes: tuple[str, ...] = ()
    # Whole names that are this format's, whatever their suffix.
    file_names: tuple[str, ...] = ()
    sniffer: Callable[[Head], bool] | None = None
    reader: Reader | None = None
    writer: Callable[[Writable, Shard, Setup], Encoder] | None = None
    # The entry fields that it holds; `source` too, if it can.
    fields: tuple[str, ...] = ("loc",)

    # It is not text, so its sniffer looks at `head.data`.
    is_binary: bool = False
    # Its specification allows no other encoding than Unicode's.
    is_unicode: bool = False
    # Its entries are other sitemaps.
    is_index: bool = False
    # Whether an input that starts so may be an index's child. An error message may look like data.
    may_be_child: Callable[[Head], object] = lambda head: True
    # --column can name its columns, keys or elements.
    takes_columns: bool = False
    # For a format that does not hold `extra`: the keys of an entry's that it holds all the same.
    held_keys: Callable[[Entry], Collection[str | None]] | None = None
    # A site speaks through it, for sitemaps on any host.
    vouches: bool = False
    # What it is to the programs that fetch it from a site.
    published_as: Literal["sitemap", "index", "feed", "list", "guide"] | None = None
    # What stands once in each record, as a rule, for counting them without reading them.
    record_mark: bytes | None = None
    # Each key of `extra` can be a column.
    is_table: bool = False
    # Whether the parts get flat columns: never, with --flat, or always.
    flat: Literal["never", "on request", "always"] = "never"
    # No entries is no bytes.
    may_be_blank: bool = False
    # What a file holds unless the user says otherwise.
    capacity: Capacity = Capacity()
    # The format of the file that lists its shards, under the output's own name.
    index: "Format | None" = None
    # Shards link to each other by file name, and need no base URL.
    links_locally: bool = False
    # For a writer that must see everything first.
    needs_newest: bool = False
    sort_key: Callable[[Entry], bytes] | None = None
    # Entries with one key stand together, where the first of them stood. It also gets --base-url.
    group_key: Callable[[Entry, str | None], str] | None = None

    @property
    def is_for_engines(self) -> bool:
        """Whether the protocol's limits apply."""
        return self.published_as not in (None, "guide")

    @property
    def is_published(self) -> bool:
        """Whether a site serves it, so that an empty or a shrunken one does harm."""
        return self.published_as is not None or self.links_locally

    @property
    def for_sitemaps(self) -> "Format | None":
        """The form that it takes when its entries are sitemaps: to its users, an index is XML."""
        return self.index if self.index and self.index.is_index else None


class LazyImport(Struct, frozen=True):
    """A function or a class that is imported when it is called, so that a row costs little."""

    module: str
    name: str
    extra: str = ""  # The one that installs its library.

    def __call__(self, *arguments: Any) -> Any:
        return _load(self)(*arguments)


@cache
def _load(later: LazyImport) -> Any:
    try:
        return getattr(import_module(later.module), later.name)
    except ModuleNotFoundError as error:
        if not later.extra:
            raise
        raise missing_extra(later.extra, (error.name or "").partition(".")[0]) from None
