"""Files that we do not read, by their first bytes. Some have URLs or XML inside."""

from convert.formats.head import Head

# By where their mark stands, and what it is.
_KINDS = {
    (0, b"%PDF-"): "a PDF document",
    (0, b"{\\rtf"): "a rich text document (RTF); save it as plain text",
    (0, b"\x89PNG\r\n"): "a PNG image",
    (0, b"\xff\xd8\xff"): "a JPEG image",
    (0, b"GIF89a"): "a GIF image",
    (8, b"WEBPVP8"): "a WebP image",
    (0, b"SQLite format 3\0"): "an SQLite database; export its table as CSV",
    (0, b"ARROW1\0"): "an Arrow or Feather file; save it as Parquet",
    (0, b"Obj\1"): "an Avro file; save it as Parquet",
    (0, b"7z\xbc\xaf\x27\x1c"): "a 7z archive; unpack it first",
    (0, b"Rar!\x1a\x07"): "a RAR archive; unpack it first",
    (256, b"\0ustar"): "a tar archive; unpack it first",
    (0, b"\x04\x22\x4d\x18"): "compressed with LZ4; decompress it first",
    (0, b"bplist00"): "a property list, such as Safari's web archive",
}


def kind_of(head: Head) -> str | None:
    return next(
        (kind for (at, start), kind in _KINDS.items() if head.data.startswith(start, at)), None
    )
