"""Entries as bytes, for the stages that spill to disk."""

from collections.abc import Iterable
from itertools import count, repeat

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
    # One byte wider than a place, which gives the NUL.
    places = map(int.to_bytes, count(first_place), repeat(PLACE_BYTES + 1))
    return list(map(b"".join, zip(keys, places, map(pack, entries), strict=False)))
