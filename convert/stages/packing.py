"""Entries as bytes, for the stages that spill to disk."""

from collections.abc import Iterable

import msgspec

from convert.entry import Entry

PLACE_BYTES = 6

pack = msgspec.json.Encoder().encode
_decoder = msgspec.json.Decoder(Entry)
unpack = _decoder.decode


def unpack_all(packed: Iterable[bytes]) -> list[Entry]:
    return _decoder.decode_lines(b"\n".join(packed))


def keyed(keys: Iterable[bytes], entries: list[Entry], first_place: int) -> list[bytes]:
    """Key, NUL, place and entry: these sort by key, and equal keys keep their order."""
    return [
        b"".join((key, b"\0", place.to_bytes(PLACE_BYTES), pack(entry)))
        for place, (key, entry) in enumerate(zip(keys, entries, strict=True), first_place)
    ]
