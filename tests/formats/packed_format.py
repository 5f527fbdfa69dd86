"""A binary format as an outside package would add it. Like Parquet, it is read from its end."""

import msgspec

from convert import CutOffError
from convert.formats import Encoder, Format, TableReader

MAGIC = b"PACK\0\0\0\1"
COLUMNS = ["loc", "lastmod", "title"]
FOOTER = msgspec.msgpack.encode(COLUMNS)


def rows(document):
    file = document.file()
    end = file.seek(0, 2) - len(FOOTER + MAGIC)
    file.seek(max(0, end))
    if end < len(MAGIC) or not (footer := file.read()).endswith(MAGIC):
        raise CutOffError("the footer is missing")
    yield msgspec.msgpack.decode(footer.removesuffix(MAGIC))
    file.seek(len(MAGIC))
    while file.tell() < end:
        yield msgspec.msgpack.decode(file.read(int.from_bytes(file.read(4))))


class PackedEncoder(Encoder):
    def __init__(self, file, shard, setup):
        super().__init__(file, shard, setup)
        file.write(MAGIC)

    def add(self, entries, room):
        packed = [msgspec.msgpack.encode([getattr(e, n) or "" for n in COLUMNS]) for e in entries]
        records = [len(data).to_bytes(4) + data for data in packed]
        count = room.less(len(FOOTER + MAGIC)).fits(entries, list(map(len, records)))
        self.file.write(b"".join(records[:count]))
        return count

    def finish(self):
        self.file.write(FOOTER + MAGIC)


PACKED = Format(
    name="packed",
    suffixes=(".packed",),
    is_binary=True,
    sniffer=lambda head: head.data.startswith(MAGIC),
    reader=TableReader.of_rows(rows),
    writer=PackedEncoder,
    fields=tuple(COLUMNS),
)
