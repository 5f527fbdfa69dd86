"""Declares the XML sitemap and sitemap index formats. Readers and writers load on first use."""

from convert import limits
from convert.formats.encoder import Capacity
from convert.formats.format import Format
from convert.formats.markup.sniffing import root_of
from convert.lazy import LazyImport
from convert.model.entry import CORE_FIELDS

INDEX = Format(
    name="index",
    suffixes=(".xml",),
    sniffer=lambda head: root_of(head) == "sitemapindex",
    reader=LazyImport(f"{__name__}.reader", "read_index"),
    writer=LazyImport(f"{__name__}.writer", "IndexWriter"),
    fields=("loc", "lastmod", "extensions"),
    is_index=True,
    published_as="index",
    record_mark=b"</sitemap>",
    capacity=Capacity(limits.FILE_ENTRIES, limits.FILE_BYTES),
)
XML = Format(
    name="xml",
    suffixes=(".xml",),
    sniffer=lambda head: root_of(head) == "urlset",
    reader=LazyImport(f"{__name__}.reader", "read_urlset"),
    writer=LazyImport(f"{__name__}.writer", "UrlsetWriter"),
    fields=(*CORE_FIELDS, "alternates", "images", "videos", "news", "extensions"),
    published_as="sitemap",
    record_mark=b"</url>",
    capacity=Capacity(limits.FILE_ENTRIES, limits.FILE_BYTES, limits.FILE_NEWS),
    index=INDEX,
)
