"""Trims text, and makes it safe for UTF-8 and for a terminal."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import filterfalse, repeat

# Besides Unicode's spaces, the invisible marks that come along when text is copied from a page.
SPACES = (
    " \t\n\r\x0b\x0c\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009"
    "\u200a\u200b\u200e\u200f\u2028\u2029\u202a\u202c\u202f\u205f\u2060\u3000\ufeff"
)
# On these characters, `trim` and a plain `strip()` disagree.
_DISPUTED = [*filterfalse(str.isspace, SPACES), *"\x1c\x1d\x1e\x1f"]
XML_SPACES = " \t\n\r"
REPLACEMENT = "\ufffd"
# What XML 1.0 cannot hold, as the inside of a character class.
NOT_XML = r"\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff"

_SURROGATE = r"[\ud800-\udfff]"
_UNPRINTABLE = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"

# Use this for a constant pattern that runs for each value. Compiling on first use keeps start-up
# short, and finding the pattern again here costs a fifth of what `re.match` spends on that.
compiled = cache(re.compile)


def trim(text: str) -> str:
    return text.strip(SPACES)


def all_trimmed(texts: Sequence[str]) -> list[str]:
    """Return each text trimmed. For a long column, it pays to see if a plain `strip()` will do."""
    if len(texts) > 30 and not any(map("".join(texts).__contains__, _DISPUTED)):
        return list(map(str.strip, texts))
    return list(map(str.strip, texts, repeat(SPACES)))


def is_encodable(text: str) -> bool:
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False


def without_surrogates(text: str) -> str:
    """Replace lone surrogates, which Python strings and file names can hold and UTF-8 cannot."""
    return text if is_encodable(text) else re.sub(_SURROGATE, REPLACEMENT, text)


def printable(text: str) -> str:
    """Escape control characters, so that a terminal shows the text as one harmless line."""
    if text.isprintable():
        return text
    return re.sub(_UNPRINTABLE, lambda found: ascii(found[0])[1:-1], text)
