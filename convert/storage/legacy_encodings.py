"""Decodes legacy encodings, such as EUC-JP, as browsers do. Python's codecs lack some characters.

frostwork decodes only whole texts, so a stream is cut where no character can be in progress.
"""

from collections.abc import Iterable, Iterator

from frostwork.encoding import decode, resolve_label

from convert import limits

# These bytes can stand inside a character that has several. A line end or a < never does.
_MAY_BE_INSIDE = bytes([*range(ord("0"), ord("9") + 1), *range(0x40, 0x100)])
# Python's codecs serve for these. ISO-2022 has a state, and a browser takes ASCII for cp1252.
_LEFT_TO_PYTHON = ("utf", "iso2022", "ascii", "hz")


def is_legacy(encoding: str) -> bool:
    """Return whether `decoded` takes this encoding, which is given by Python's name for it."""
    is_known = resolve_label(encoding) not in (None, "replacement")
    return is_known and not encoding.startswith(_LEFT_TO_PYTHON)


def gives_way_to_utf8(encoding: str, *, says_utf8: bool) -> bool:
    """Return whether valid UTF-8 wins over --encoding, which may be meant for another input.

    A short text in an encoding such as GBK may be valid UTF-8 by chance, so the file must say so.
    """
    if not is_legacy(encoding):
        return False
    has_one_byte_each = len(decode(bytes(range(0x80, 0x100)), encoding)) == 0x80
    return says_utf8 or has_one_byte_each


def decoded(pieces: Iterable[bytes], encoding: str) -> Iterator[str]:
    """Yield the text of the pieces, with U+FFFD for bytes that cannot be decoded."""
    waiting = bytearray()
    for piece in pieces:
        # A text that has no place to cut is past the limit of a record, which the reader reports.
        whole = piece if len(waiting) > 4 * limits.RECORD_SIZE else piece.rstrip(_MAY_BE_INSIDE)
        if whole:
            yield decode(waiting + whole, encoding)
            waiting.clear()
        waiting += piece[len(whole) :]
    yield decode(waiting, encoding)
