"""The formats, and what a package needs to add one. See docs/python.md."""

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
