"""Declares the RSS and Atom formats. Their readers and writers load on first use."""

from convert.formats.format import Format
from convert.formats.markup.sniffing import root_of
from convert.lazy import LazyImport

_FIELDS = ("loc", "lastmod", "title", "summary")
_held_keys = LazyImport(f"{__name__}.writer", "held_keys")

RSS = Format(
    name="rss",
    suffixes=(".rss",),
    file_names=("rss.xml",),
    sniffer=lambda head: root_of(head) in ("rss", "rdf"),
    reader=LazyImport(f"{__name__}.reader", "read_rss"),
    writer=LazyImport(f"{__name__}.writer", "RssWriter"),
    fields=_FIELDS,
    takes_columns=True,
    held_keys=_held_keys,
    published_as="feed",
    record_mark=b"</item>",
)
ATOM = Format(
    name="atom",
    suffixes=(".atom",),
    file_names=("atom.xml",),
    sniffer=lambda head: root_of(head) == "feed",
    reader=LazyImport(f"{__name__}.reader", "read_atom"),
    writer=LazyImport(f"{__name__}.writer", "AtomWriter"),
    fields=_FIELDS,
    takes_columns=True,
    held_keys=_held_keys,
    published_as="feed",
    record_mark=b"</entry>",
    needs_newest=True,
)
