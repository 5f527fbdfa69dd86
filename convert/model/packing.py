"""Packs entries into bytes that can be sorted, for the stages that spill to disk."""

from collections.abc import Iterable
from itertools import repeat
from operator import add

import msgspec

from convert.model.entry import Entry

PLACE_BYTES = 6

_encoder = msgspec.json.Encoder()
_decoder = msgspec.json.Decoder(Entry)
pack, pack_lines = _encoder.encode, _encoder.encode_lines
unpack, unpack_lines = _decoder.decode, _decoder.decode_lines


def keyed(keys: Iterable[bytes], places: Iterable[int], *payloads: Iterable[bytes]) -> list[bytes]:
    """Join each key, a NUL, a place and a payload. The results sort by key, and then by place."""
    # The number is one byte wider than a place, so its first byte is the NUL.
    items = map(add, keys, map(int.to_bytes, places, repeat(PLACE_BYTES + 1)))
    for column in payloads:
        items = map(add, items, column)
    return list(items)


def key_of(item: bytes) -> bytes:
    return item[: item.index(0)]


def payload(item: bytes) -> bytes:
    return item[item.index(0) + 1 + PLACE_BYTES :]


def entries_in(items: Iterable[bytes]) -> list[Entry]:
    return unpack_lines(b"\n".join(map(payload, items)))
