"""A hidden list of the files of an output that is split by key and has no index.

A later run reads the list to learn which of those files it should remove.
"""

from collections.abc import Iterable, Iterator

from convert.formats.document import Document
from convert.formats.encoder import Shard
from convert.formats.format import Format
from convert.formats.writer import Writer
from convert.model.entry import Entry

_TITLE = "# sitemap-convert wrote these files, and removes those that a later run lacks.\n"


def _read(document: Document) -> Iterator[Iterable[Entry]]:
    for _, lines in document.lines():
        yield [Entry(line.strip()) for line in lines if not line.startswith(("#", "<"))]


class _ManifestWriter(Writer):
    def header(self, shard: Shard) -> str:
        return _TITLE + self.setup.keyed_mark

    def record(self, entry: Entry) -> str:
        return entry.loc + "\n"


MANIFEST = Format(
    name="manifest",
    sniffer=lambda head: head.text.startswith(_TITLE),
    reader=_read,
    writer=_ManifestWriter,
)
