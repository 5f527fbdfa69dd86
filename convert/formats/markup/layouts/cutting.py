"""Cuts a stretch of records into layouts and values, with no look at what the markup means.

The cuts are guesses, which `learning` confirms: if a layout is well-formed with every mark in the
place of a text or an attribute's value, then so is each record that has it. Here only the values
are checked.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from convert.formats.markup.escaping import escape, legal
from convert.values.text import NOT_XML

# XML cannot hold these, so they are free to stand for what was cut out.
TEXT_MARK, ATTRIBUTE_MARK, _SECTION_MARK, *PART_MARKS = _MARKS = tuple(map(chr, range(6)))

_TEXT = re.compile(r">(?=[^<\n]|\n[ \t\n]*+[^<])([ \t\n]*+[^<]++)")
_CDATA = re.compile(r"<!\[CDATA\[([^\]]*+(?:\](?!\]>)[^\]]*+)*)(\]\]>|\Z)")
_COMMENT = rf"[ \t\n]*+<!--[^-<{NOT_XML}]*+(?:-[^-<{NOT_XML}]++)*-->"
_OTHER_REFERENCE = re.compile(r"&(?!amp;)(?:#([0-9]{1,7}+);|#x([0-9a-fA-F]{1,6}+);|)")
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'"}


class Misfit(Exception):
    """A record of the stretch is for the scanner."""

    def __init__(self, place: int | None = None) -> None:
        self.place = place

    def fitting(self, count: int) -> int:
        """How many of the `count` records are worth another try."""
        return count // 2 if self.place is None else self.place


class Cut(NamedTuple):
    layouts: list[str]  # One for each record, without its end tag.
    distinct: list[str]
    texts: list[str]
    attributes: list[str]
    has_line_ends: bool  # In any value.


def without_sections(text: str, end: str) -> str:
    """On the same lines, with CDATA as escaped text and no comments between the records."""
    if any(mark in text for mark in _MARKS):
        raise Misfit
    if "!" not in text:
        return text
    if len(pieces := _CDATA.split(text)) > 1:
        sections = TEXT_MARK.join(pieces[1::3])
        # The scanner takes a section with another's start in it for one that was never closed.
        if not pieces[-2] or "<![CDATA[" in sections:
            raise Misfit
        pieces[1::3] = escape(sections).split(TEXT_MARK)
        pieces[2::3] = _SECTION_MARK * (len(pieces) // 3)
        pieces[:-1:3] = [piece + _SECTION_MARK for piece in pieces[:-1:3]]
        text = "".join(pieces)
    if "<!--" in text:
        comments = rf"{re.escape(end)}(?:{_COMMENT})+"
        text = re.sub(comments, lambda found: end + "\n" * found[0].count("\n"), text)
    return text


def parts_of(text: str, tag: str, mark: str) -> tuple[str, list[str]]:
    """`text` with `mark` for each such element, and the elements."""
    pieces = _element(tag).split(text)
    return f"<{mark}>".join(pieces[::2]), pieces[1::2]


def unmarked(text: str) -> str:
    return text.replace(_SECTION_MARK, "")


@lru_cache(maxsize=16)
def _element(tag: str) -> re.Pattern[str]:
    name = rf"{re.escape(tag)}(?=[\s/>])"
    inside = rf"(?:[^<]*+<(?!/?{name}))*[^<]*+"
    return re.compile(rf"(<{name}[^<>]*+(?:(?<=/)>|>{inside}</{name}>))")


def cut(text: str, end: str) -> Cut:
    pieces = _TEXT.split(text)
    texts, markup = pieces[1::2], f">{TEXT_MARK}".join(pieces[::2])
    quote = "'" if "'" in markup and markup.count("'") > markup.count('"') else '"'
    pieces = markup.split(quote)
    attributes, markup = pieces[1::2], f"{quote}{ATTRIBUTE_MARK}{quote}".join(pieces[::2])
    *layouts, rest = markup.split(end)
    in_texts, in_attributes = "".join(texts), "".join(attributes)
    is_markup = any(mark in in_attributes for mark in ("<", TEXT_MARK, _SECTION_MARK))
    if rest or is_markup or len(pieces) % 2 == 0 or ("]" in in_texts and "]]>" in in_texts):
        raise Misfit
    has_line_ends = "\n" in in_texts or "\n" in in_attributes
    if "\n" in in_attributes or "\t" in in_attributes:
        attributes = [re.sub(r"[\t\n]", " ", value) for value in attributes]
    is_one = layouts.count(layouts[0]) == len(layouts)
    distinct = layouts[:1] if is_one else list(dict.fromkeys(layouts))
    values = _read(texts, in_texts), _read(attributes, in_attributes)
    return Cut(layouts, distinct, *values, has_line_ends)


def _read(values: list[str], together: str) -> list[str]:
    """As a parser would give them."""
    if legal(bare := unmarked(together)) != bare:
        raise Misfit
    if "&" not in together and bare == together:
        return values
    text = TEXT_MARK.join(values)
    for entity, character in _ENTITIES.items():
        text = text.replace(entity, character)
    text = _OTHER_REFERENCE.sub(_character, text).replace("&amp;", "&")
    return unmarked(text).split(TEXT_MARK)


def _character(reference: re.Match[str]) -> str:
    number = int(reference[1] or "0") or int(reference[2] or "0", 16)
    if number > 0x10FFFF or not legal(character := chr(number)):
        raise Misfit
    return "&amp;" if character == "&" else character
