"""Mends those faults of markup that have one sure reading, such as a bare &."""

import re

from msgspec import Struct

from convert.formats.markup.escaping import CONTROL_REMOVED, escape_attribute, legal
from convert.formats.markup.namespaces import Fault
from convert.values.text import NOT_XML

_REFERENCE = r"&(?:#[0-9]{1,8}+;|#[xX][0-9a-fA-F]{1,8}+;|[a-zA-Z][a-zA-Z0-9]{0,31}+;|)"
# Each branch starts with a plain character, which lets a search skip quickly over the rest.
_TOKEN = (
    r"(?s)<(?P<verbatim>!\[CDATA\[.*?(?:\]\]>|\Z)|\?.*?(?:\?>|\Z))|<(?P<comment>!--.*?(?:-->|\Z))"
    rf"|{_REFERENCE}|<(?![^\W\d]|[/!?])|\]\]>"
)
_NAME = r"[^\W\d][\w:.-]*+"
_TAG = (
    rf"<(?P<slash>/?)(?P<name>{_NAME})"
    + r"(?P<rest>(?:\"[^<\"]*+\"|'[^<']*+'|[^<>\"']++){0,9999})>"
)
_TOKEN_OR_TAG = f"{_TOKEN}|{_TAG}"
_TAG_NAME = f"</(?!{_NAME}>)|</?({_NAME})"  # It gives "" for an end tag with more than a name.
# JavaScript and Java write a character beyond U+FFFF as two references.
_SURROGATE_PAIR = (
    r"&#(5[56]\d{3}|x[dD][89abAB][0-9a-fA-F]{2});&#(5[67]\d{3}|x[dD][c-fC-F][0-9a-fA-F]{2});"
)
_XML_ENTITIES = ("&amp;", "&lt;", "&gt;", "&quot;", "&apos;")


def repair(text: str) -> tuple[str, list[Fault]]:
    """Return `text` with its sure faults mended, and those faults."""
    repairs = _Repairs()
    text = legal(text, repairs.note)
    text = re.sub(_TOKEN_OR_TAG if _tags_matter(text) else _TOKEN, repairs.token, text)
    return text, list(repairs.faults)


def _tags_matter(text: str) -> bool:
    """Return whether a repair may depend on the tags, such as an end tag in the wrong case.

    Usually none does, and that spares a call for each tag.
    """
    names = set(re.findall(_TAG_NAME, text))
    return "]]>" in text or "" in names or len(set(map(str.lower, names))) < len(names)


class _Repairs(Struct):
    faults: dict[Fault, None] = {}
    _open: list[str] = []
    _skip_to: int = 0

    def note(self, code: str, message: str) -> None:
        self.faults[code, message] = None

    def token(self, found: re.Match[str]) -> str:
        if found["verbatim"]:
            return found[0]
        if found["comment"]:
            if "--" not in found[0][4:-2] or not found[0].endswith("-->"):
                return found[0]
            self.note("bad-markup", "a comment holds --")
            return ""
        if found.lastgroup == "rest":
            return self._tag(found["slash"], found["name"], found["rest"])
        if found[0].startswith("&"):
            return self._reference(found)
        self.note("bad-markup", f"a bare {found[0]} was read as text")
        return escape_attribute(found[0])

    def _tag(self, slash: str, name: str, rest: str) -> str:
        if slash and self._open and self._open[-1].lower() == name.lower():
            if (opened := self._open.pop()) != name:
                self.note("bad-markup", f"<{opened}> is closed by </{name}>")
            return f"</{opened}{rest}>"
        if not slash and not rest.endswith("/"):
            self._open.append(name)
        return f"<{slash}{name}{re.sub(_REFERENCE, self._reference, rest)}>"

    def _reference(self, found: re.Match[str]) -> str:
        text = found[0]
        if text in _XML_ENTITIES:
            return text
        if text.startswith("&#"):
            return self._numeric(found)
        from html.entities import html5

        # Only with its semicolon is a name an entity: &copy=2 is a parameter.
        if text != "&" and text[1:] in html5:
            self.note("bad-markup", "an HTML entity was read as its character")
            return escape_attribute(html5[text[1:]])
        self.note("bad-markup", "a bare & was read as &amp;")
        return "&amp;" + text[1:]

    def _numeric(self, found: re.Match[str]) -> str:
        number = _number(found[0][2:-1])
        if number <= 0x10FFFF and not re.match(f"[{NOT_XML}]", chr(number)):
            if "X" in found[0]:
                self.note("bad-markup", "&#X was read as &#x")
            return found[0].replace("X", "x")
        if pair := re.compile(_SURROGATE_PAIR).match(found.string, found.start()):
            high, low = _number(pair[1]) - 0xD800, _number(pair[2]) - 0xDC00
            if 0 <= high < 0x400 and 0 <= low < 0x400:
                self.note("bad-markup", "a character was written as two surrogates")
                self._skip_to = pair.end()
                return chr(0x10000 + high * 0x400 + low)
        if found.end() != self._skip_to:
            self.note(*CONTROL_REMOVED)
        return ""


def _number(digits: str) -> int:
    return int(digits[1:], 16) if digits[0] in "xX" else int(digits)
