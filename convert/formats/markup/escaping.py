"""Text that stays text in XML and HTML."""

import re
from collections.abc import Callable

from convert.values.text import NOT_XML

CONTROL_REMOVED = ("control-character", "removed control characters, which XML cannot hold")
REFERENCE = r"&(?:#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|[a-zA-Z][a-zA-Z0-9]{0,31});"
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def escape(text: str) -> str:
    """For element content. A parser would turn a raw \\r into \\n."""
    return (
        text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("\r", "&#13;")
    )


def escape_attribute(text: str) -> str:
    return escape(text).replace('"', "&quot;").replace("\n", "&#10;").replace("\t", "&#9;")


def escape_url(url: str) -> str:
    """For a percent-encoded URL, anywhere."""
    return url.replace("&", "&amp;").replace("'", "&apos;")


def unescaped(text: str) -> str:
    """`text` with its references read. Only a whole name with its semicolon is an entity."""
    if "&" not in text:
        return text
    from html import entities, unescape

    def character(reference: re.Match[str]) -> str:
        is_known = reference[0][1] == "#" or reference[0][1:] in entities.html5
        return unescape(reference[0]) if is_known else reference[0]

    return re.sub(REFERENCE, character, text)


def text_of_html(markup: str) -> str:
    spaced = re.sub(r"(?i)</?(?:br|p|div|li|td|h[1-6])\b[^<>]*+>", " ", markup)
    return unescaped(re.sub(r"</?[a-zA-Z][^<>]*+>", "", spaced)).strip()


def legal(text: str, problem: Callable[[str, str], None] | None = None) -> str:
    """`text` without the characters that XML cannot hold in any form."""
    if text.isprintable():
        return text
    kept, removed = re.subn(f"[{NOT_XML}]", "", text)
    if removed and problem:
        problem(*CONTROL_REMOVED)
    return kept
