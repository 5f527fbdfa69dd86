"""Files that we do not read, by their first bytes. Some have URLs or XML inside."""

import re

from convert.formats.head import Head

_KINDS = {
    rb"\s{0,99}%PDF-": "a PDF document",
    rb"\{\\rtf": "a rich text document (RTF); save it as plain text",
    rb"\x89PNG\r\n": "a PNG image",
    rb"\xff\xd8\xff": "a JPEG image",
    rb"GIF8[79]a": "a GIF image",
    rb"RIFF.{4}WEBP": "a WebP image",
    rb"SQLite format 3\0": "an SQLite database; export its table as CSV",
    rb".{8}DUCK.\0": "a DuckDB database; export its table as Parquet",
    rb"ARROW1\0": "an Arrow or Feather file; save it as Parquet",
    rb"Obj\x01": "an Avro file; save it as Parquet",
    rb"7z\xbc\xaf\x27\x1c": "a 7z archive; unpack it first",
    rb"Rar!\x1a\x07": "a RAR archive; unpack it first",
    rb".{257}ustar(?:\0|  \0)": "a tar archive; unpack it first",
    rb"\x04\x22\x4d\x18": "compressed with LZ4; decompress it first",
    rb"bplist00": "a property list, such as Safari's web archive",
}
_ANY = b"(?s)" + b"|".join(b"(%b)" % pattern for pattern in _KINDS)


def kind_of(head: Head) -> str | None:
    found = re.match(_ANY, head.data)
    return list(_KINDS.values())[found.lastindex - 1] if found and found.lastindex else None
