"""The built-in formats, and the names that a plugin needs to add another.

A plugin exports one `Format`. Its sniffer looks at a `Head`, its reader gets a `Document`, and its
writer is a subclass of `Writer` (text) or `Encoder` (binary). docs/python.md has an example.
"""

from convert.formats.catalogue import registry
from convert.formats.document import Document
from convert.formats.encoder import Capacity, Encoder, Setup, Shard
from convert.formats.format import Format
from convert.formats.head import Head
from convert.formats.tables import TableReader
from convert.formats.writer import Writer

__all__ = [
    "Capacity",
    "Document",
    "Encoder",
    "Format",
    "Head",
    "Setup",
    "Shard",
    "TableReader",
    "Writer",
    "registry",
]
