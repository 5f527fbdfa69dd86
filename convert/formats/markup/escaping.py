"""Escapes and unescapes text for every format that reads or writes XML or HTML."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from convert.values.text import NOT_XML

CONTROL_REMOVED = ("control-character", "removed control characters, which XML cannot hold")
REFERENCE = r"&(?:#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|[a-zA-Z][a-zA-Z0-9]{0,31});"
_REFERENCE = re.compile(REFERENCE)
_CONTROLS_AS_NUL = bytes(code >= 0x20 or code in b"\t\n\r" for code in range(256))
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def escape(text: str) -> str:
    """Escape an element's text, including \\r, which a parser would turn into \\n."""
    return (
        text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("\r", "&#13;")
    )


def escape_attribute(text: str) -> str:
    return escape(text).replace('"', "&quot;").replace("\n", "&#10;").replace("\t", "&#9;")


def escape_url(url: str) -> str:
    """Escape a percent-encoded URL, for use as text or as an attribute's value."""
    return url.replace("&", "&amp;").replace("'", "&apos;")


def each_escaped(texts: Sequence[str], escaped: Callable[[str], str]) -> Sequence[str]:
    """Escape many texts in one call. They are joined with NUL, so they must not contain it."""
    text = "\0".join(texts)
    return texts if (changed := escaped(text)) == text else changed.split("\0")


def unescaped(text: str) -> str:
    """Decode the references in `text`. A name counts only if it ends with a semicolon."""
    return _REFERENCE.sub(lambda found: _character(found[0]), text) if "&" in text else text


@lru_cache(maxsize=256)
def _character(reference: str) -> str:
    from html import entities, unescape

    is_known = reference[1] == "#" or reference[1:] in entities.html5
    return unescape(reference) if is_known else reference


def text_of_html(markup: str) -> str:
    spaced = re.sub(r"(?i)</?(?:br|p|div|li|td|h[1-6])\b[^<>]*+>", " ", markup)
    return unescaped(re.sub(r"</?[a-zA-Z][^<>]*+>", "", spaced)).strip()


def is_legal(text: str) -> bool:
    """Return whether XML can hold `text`. For long texts, this is much quicker than a search."""
    try:
        data = text.encode("latin-1")  # This is how Python stores such a text, so it only copies.
    except UnicodeEncodeError:
        try:
            data = text.encode()
        except UnicodeEncodeError:
            return False
    return not (0 in data.translate(_CONTROLS_AS_NUL) or "\ufffe" in text or "\uffff" in text)


def legal(text: str, problem: Callable[[str, str], None] | None = None) -> str:
    """Return `text` without the characters that XML cannot hold in any form."""
    if text.isprintable():
        return text
    kept, removed = re.subn(f"[{NOT_XML}]", "", text)
    if removed and problem:
        problem(*CONTROL_REMOVED)
    return kept
