"""The `Format`, which describes one file format to the rest of the program.

Help texts, detection, reports of lost fields and the shared tests all derive from it.
"""

from collections.abc import Callable, Collection
from typing import Literal

from msgspec import Struct

from convert.formats.document import Reader
from convert.formats.encoder import Capacity, Encoder, Setup, Shard
from convert.formats.head import Head
from convert.model.entry import Entry
from convert.report import Writable


class Format(Struct, frozen=True, kw_only=True):
    """A file format: how to recognise, read and write it, and what it can hold.

    Only `name` is required. Most plugins also set `suffixes`, `sniffer`, `fields`, and a `reader`,
    a `writer` or both.
    """

    name: str
    suffixes: tuple[str, ...] = ()
    # File names that mean this format whatever their suffix, such as robots.txt.
    file_names: tuple[str, ...] = ()
    sniffer: Callable[[Head], bool] | None = None
    reader: Reader | None = None
    writer: Callable[[Writable, Shard, Setup], Encoder] | None = None
    # The entry fields that the format can hold, which may include `source`.
    fields: tuple[str, ...] = ("loc",)

    # The format is not text, so its sniffer looks at `head.data`.
    is_binary: bool = False
    # Its specification allows no other encoding than Unicode's.
    is_unicode: bool = False
    # Its entries are other sitemaps.
    is_index: bool = False
    # Whether an input with this head may be an index's child. An error page can look like data.
    may_be_child: Callable[[Head], object] = lambda head: True
    # --column can name its columns, keys or elements.
    takes_columns: bool = False
    # For a format without `extra`, this returns the keys of an entry's `extra` that it does hold.
    held_keys: Callable[[Entry], Collection[str | None]] | None = None
    # The site itself is the author, so the file may name sitemaps on any host.
    vouches: bool = False
    # What the file is to the programs that fetch it from a site.
    published_as: Literal["sitemap", "index", "feed", "list", "guide"] | None = None
    # Bytes that normally occur once in each record, for counting records without parsing them.
    record_mark: bytes | None = None
    # Bytes that every file of our writer has, for a format that others write in other ways.
    signature: bytes | None = None
    # Each key of `extra` can be a column.
    is_table: bool = False
    # Whether the parts get flat columns: never, with --flat, or always.
    flat: Literal["never", "on request", "always"] = "never"
    # An empty file is valid, and has no entries.
    may_be_blank: bool = False
    # The most that one file holds, unless the user sets other limits.
    capacity: Capacity = Capacity()
    # The format of the file that lists its shards, under the output's own name.
    index: "Format | None" = None
    # Shards link to each other by file name, and need no base URL.
    links_locally: bool = False
    # The next three are for a writer that must see all entries first, for their date or order.
    needs_newest: bool = False
    sort_key: Callable[[Entry], bytes] | None = None
    # Entries with the same key are written together, at the place of the first of them. The
    # function's second argument is --base-url.
    group_key: Callable[[Entry, str | None], str] | None = None
    # The entry point that brought the format. It is set when a plugin is loaded.
    plugin: str = ""

    @property
    def is_for_engines(self) -> bool:
        """Whether search engines read the format, so that the sitemap protocol's limits apply."""
        return self.published_as not in (None, "guide")

    @property
    def is_published(self) -> bool:
        """Whether a site serves the format, so that an empty or shrunken file does harm."""
        return self.published_as is not None or self.links_locally

    @property
    def for_sitemaps(self) -> "Format | None":
        """The format to use instead when the entries are sitemaps. Users call an index XML too."""
        return self.index if self.index and self.index.is_index else None
