"""RSS and Atom feeds."""

from convert.formats.feeds.reader import Atom, Rss
from convert.formats.feeds.writer import AtomWriter, RssWriter
from convert.formats.markup import scanner
from convert.formats.markup.sniffing import root_of
from convert.formats.row import Format

_FIELDS = ("loc", "lastmod", "title", "summary")

RSS = Format(
    name="rss",
    suffixes=(".rss",),
    sniffer=lambda head: root_of(head) in Rss.roots,
    reader=lambda document: scanner.read(Rss(document)),
    writer=RssWriter,
    fields=_FIELDS,
    is_published=True,
)
ATOM = Format(
    name="atom",
    suffixes=(".atom",),
    sniffer=lambda head: root_of(head) in Atom.roots,
    reader=lambda document: scanner.read(Atom(document)),
    writer=AtomWriter,
    fields=_FIELDS,
    is_published=True,
    needs_newest=True,
)
