"""What a file is served as. Python's own table depends on the machine."""

import posixpath

from convert.storage.decompression import GZIP_MAGIC, ZSTD_MAGIC

# Never a Content-Encoding: engines unpack a sitemap themselves.
_BY_START = {GZIP_MAGIC: "application/gzip", ZSTD_MAGIC: "application/zstd"}
_BY_SUFFIX = {
    ".atom": "application/atom+xml",
    ".csv": "text/csv; charset=utf-8",
    ".htm": "text/html; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".json": "application/json",
    ".jsonl": "application/x-ndjson",
    ".ndjson": "application/x-ndjson",
    ".parquet": "application/vnd.apache.parquet",
    ".rss": "application/rss+xml",
    ".tsv": "text/tab-separated-values; charset=utf-8",
    ".txt": "text/plain; charset=utf-8",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".xml": "application/xml",
}


def content_type(name: str, start: bytes) -> str:
    packed = next((kind for magic, kind in _BY_START.items() if start.startswith(magic)), None)
    otherwise = "application/xml" if start.startswith(b"<?xml") else "application/octet-stream"
    return packed or _BY_SUFFIX.get(posixpath.splitext(name)[1].lower(), otherwise)
