"""Text that stays text in Markdown."""

import re

from convert.formats.markup.escaping import REFERENCE, unescaped

# An underscore inside a word has no meaning, and names have many.
_SPECIAL = rf"[\\\[\]*`<~]|(?<![^\W_])_|_(?![^\W_])|(?={REFERENCE})&|#\Z"
_ESCAPED = rf"\\([!-/:-@\[-`{{-~])|&#([0-9]{{1,2}});|{REFERENCE}"
_PAIRED = r"(?:[^()]++|\([^()]*+\))*+"


def escape(text: str) -> str:
    """On one line."""
    if text.replace(" ", "").isalnum():
        return text
    return re.sub(
        r"[\0-\x1f]", lambda found: f"&#{ord(found[0])};", re.sub(_SPECIAL, r"\\\g<0>", text)
    )


def escape_url(url: str) -> str:
    if "&" not in url and "(" not in url and ")" not in url:
        return url
    special = rf"(?={REFERENCE})&" + ("" if re.fullmatch(_PAIRED, url) else "|[()]")
    return re.sub(special, r"\\\g<0>", url)


def unescape(text: str) -> str:
    return re.sub(_ESCAPED, _character, text) if "\\" in text or "&" in text else text


def _character(found: re.Match[str]) -> str:
    return found[1] or (chr(int(found[2])) if found[2] else unescaped(found[0]))
