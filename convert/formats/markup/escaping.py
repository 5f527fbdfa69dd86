"""Text that stays text in XML and HTML."""

import re
from collections.abc import Callable

from convert.values.text import NOT_XML

CONTROL_REMOVED = ("control-character", "removed control characters, which XML cannot hold")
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
    """For markup that is not parsed. Only with its semicolon is a name an entity."""
    if "&" not in text:
        return text
    from html import unescape

    return re.sub(r"&#?\w{1,32};", lambda reference: unescape(reference[0]), text)


def legal(text: str, problem: Callable[[str, str], None] | None = None) -> str:
    """`text` without the characters that XML cannot hold in any form."""
    if text.isprintable():
        return text
    kept, removed = re.subn(f"[{NOT_XML}]", "", text)
    if removed and problem:
        problem(*CONTROL_REMOVED)
    return kept
