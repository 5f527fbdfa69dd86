"""Mends the faults that have one sure reading. Well-formed markup passes through unchanged."""

import re

from convert.formats.markup.escaping import CONTROL_REMOVED, escape_attribute, legal
from convert.formats.markup.namespaces import Fault, Scope
from convert.formats.markup.tree import Malformed, Node, parse
from convert.values.text import NOT_XML

_REFERENCE = r"&(?:#[0-9]{1,8}+;|#[xX][0-9a-fA-F]{1,8}+;|[a-zA-Z][a-zA-Z0-9]{0,31}+;|)"
_TOKEN = (
    r"(?s)(?P<verbatim><!\[CDATA\[.*?(?:\]\]>|\Z)|<\?.*?(?:\?>|\Z))|(?P<comment><!--.*?(?:-->|\Z))"
    r"|(?P<tag><(?P<slash>/?)(?P<name>[^\W\d][\w:.-]*+)(?P<rest>(?:\"[^<\"]*+\"|'[^<']*+'|[^<>\"']++){0,9999})>)"
    rf"|(?P<reference>{_REFERENCE})|(?P<less><(?![^\W\d]|[/!?]))|\]\]>"
)
# JavaScript and Java write a character beyond U+FFFF as two references.
_SURROGATE_PAIR = (
    r"&#(5[56]\d{3}|x[dD][89abAB][0-9a-fA-F]{2});&#(5[67]\d{3}|x[dD][c-fC-F][0-9a-fA-F]{2});"
)
_XML_ENTITIES = ("&amp;", "&lt;", "&gt;", "&quot;", "&apos;")


def parse_leniently(text: str, scope: Scope) -> tuple[Node, list[Fault]]:
    try:
        return parse(text, scope)
    except Malformed:
        mended, repairs = repair(text)
        if not repairs:
            raise
    node, faults = parse(mended, scope)
    return node, repairs + faults


def parse_start_tag(tag: str, scope: Scope) -> tuple[Node, list[Fault]]:
    """The element that `tag` opens, without its content."""
    return parse_leniently(tag[:-1].removesuffix("/") + "/>", scope)


def repair(text: str) -> tuple[str, list[Fault]]:
    mender = _Mender()
    text = re.sub(_TOKEN, mender.token, legal(text, mender.note))
    return text, list(mender.faults)


class _Mender:
    def __init__(self) -> None:
        self.faults: dict[Fault, None] = {}
        self._open: list[str] = []
        self._skip_to = 0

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
        if found["tag"]:
            return self._tag(found["slash"], found["name"], found["rest"])
        if found["reference"]:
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
