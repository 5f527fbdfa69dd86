"""XML sitemaps and sitemap indexes."""

from convert import limits
from convert.formats.markup import scanner
from convert.formats.markup.sniffing import root_of
from convert.formats.row import Capacity, Format
from convert.formats.sitemap.reader import Index, Urlset
from convert.formats.sitemap.writer import IndexWriter, UrlsetWriter
from convert.model.entry import CORE_FIELDS

XML = Format(
    name="xml",
    suffixes=(".xml",),
    sniffer=lambda head: root_of(head) == "urlset",
    reader=lambda document: scanner.read(Urlset(document)),
    writer=UrlsetWriter,
    fields=(*CORE_FIELDS, "alternates", "images", "videos", "news", "extensions"),
    is_published=True,
    capacity=Capacity(limits.FILE_ENTRIES, limits.FILE_BYTES, limits.FILE_NEWS),
    index_writer=IndexWriter,
)
INDEX = Format(
    name="index",
    suffixes=(".xml",),
    sniffer=lambda head: root_of(head) == "sitemapindex",
    reader=lambda document: scanner.read(Index(document)),
    writer=IndexWriter,
    fields=("loc", "lastmod", "extensions"),
    is_index=True,
    is_published=True,
    capacity=Capacity(limits.FILE_ENTRIES, limits.FILE_BYTES),
)
