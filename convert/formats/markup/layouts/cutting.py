"""Splits a stretch of records into layouts and values, without interpreting the markup.

The cuts are guesses, which `learning` confirms: if a layout is well-formed with each mark as a
text or an attribute's value, then so is every record that has it. Only values are checked here.
"""

import re
from functools import cache, lru_cache, partial
from itertools import repeat
from typing import NamedTuple

from convert.formats.markup.escaping import escape, is_legal
from convert.values.text import NOT_XML

# XML cannot hold these, so they are free to stand for what was cut out.
_TEXT_MARK, _ATTRIBUTE_MARK, _SECTION_MARK, *PART_MARKS = map(chr, range(6))
VALUE_MARKS = _TEXT_MARK, _ATTRIBUTE_MARK

# The text of each CDATA section in a stretch, by the reference that has taken its place.
Sections = dict[str, str]
# This also matches a section that is never closed, so that the search stays linear.
_SECTION = re.compile(r"<!\[CDATA\[([^\]]*+(?:\](?!\]>)[^\]]*+)*+)(?:\]\]>|\Z)")
_SECTION_REFERENCE = rf"&{_SECTION_MARK}[0-9\n]*+;"
_EMPTY_SECTION = f"&{_SECTION_MARK};"

_TEXT = re.compile(r">([ \t\n]*+[^<]++)")
COMMENT = rf"<!--[^-{NOT_XML}]*+(?:-[^-{NOT_XML}]++)*+-->"
EMPTY_COMMENT = r"<!--\n*+-->"  # This is all that `without_sections` leaves of a comment.
_OTHER_REFERENCE = re.compile(r"&(?!amp;)(?:#([0-9]{1,7}+);|#x([0-9a-fA-F]{1,6}+);|\x02[^;]*+;|)")
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'"}
_FEWEST_FOR_A_PATTERN = 12
_LONGEST_PATTERN = 4096


class Misfit(Exception):
    """A record in the stretch cannot take the fast path. `place` is its index, if known."""

    def __init__(self, place: int | None = None) -> None:
        self.place = place

    def fitting(self, count: int) -> int:
        """Return how many of the `count` records are worth another try."""
        return count // 2 if self.place is None else self.place


class Cut(NamedTuple):
    layouts: list[str]  # One for each record, without its end tag.
    distinct: list[str]
    values: tuple[list[str], list[str]]  # The values behind each of the two `VALUE_MARKS`.
    has_line_ends: bool  # Whether any value contains a line break.


def without_sections(text: str, end: str) -> tuple[str, Sections]:
    """Return `text` without its CDATA sections and the text of its comments, and the sections.

    Line numbers stay the same.
    """
    if not is_legal(text):
        raise Misfit
    if "!" not in text:
        return text, {}
    text, sections = _with_references(text)
    if "<!--" in text:
        text = re.sub(COMMENT, lambda found: f"<!--{_line_breaks(found)}-->", text)
        between_records = rf"{re.escape(end)}(?:[ \t\n]*+{EMPTY_COMMENT})++"
        text = re.sub(between_records, lambda found: end + _line_breaks(found), text)
    return text, sections


def _with_references(text: str) -> tuple[str, Sections]:
    """Return `text` with a reference in place of each CDATA section, as if that were an entity."""
    pieces = _SECTION.split(text)
    sections = pieces[1::2]
    together = _TEXT_MARK.join(sections)
    # The last section is unclosed, or the scanner may think that one is because another is nested.
    if not pieces[-1] or ("!" in together and "<![CDATA[" in together):
        raise Misfit
    references = _references(len(sections).bit_length())[: len(sections)]
    has_empty = not all(sections)
    if has_empty or "\n" in together:  # A reference keeps its section's line breaks.
        references = [
            reference[:-1] + "\n" * section.count("\n") + ";" if section else _EMPTY_SECTION
            for reference, section in zip(references, sections, strict=True)
        ]
    pieces[1::2] = references
    text = "".join(pieces)
    if has_empty:
        text = text.replace(f">{_EMPTY_SECTION}</", "></")
    return text, dict(zip(references, sections, strict=True))


@cache
def _references(bits: int) -> list[str]:
    """Return a reference for each number of this many bits. Stretches share these few lists."""
    return [f"&{_SECTION_MARK}{number};" for number in range(2**bits)]


def _line_breaks(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")


def parts_of(text: str, tag: str, mark: str) -> tuple[str, list[str]]:
    """Return `text` with `mark` in place of each `tag` element, and those elements."""
    pieces = _element(tag).split(text)
    return f"<{mark}>".join(pieces[::2]), pieces[1::2]


def as_xml(text: str, sections: Sections) -> str:
    """Return a piece of a stretch with the text of its sections put back."""
    return re.sub(_SECTION_REFERENCE, lambda found: escape(sections[found[0]]), text)


@lru_cache(maxsize=16)
def _element(tag: str) -> re.Pattern[str]:
    name = rf"{re.escape(tag)}(?=[\s/>])"
    inside = rf"(?:[^<]*+<(?!/?{name}))*[^<]*+"
    return re.compile(rf"(<{name}[^<>]*+(?:(?<=/)>|>{inside}</{name}>))")


def uniform(text: str, end: str, sections: Sections) -> Cut | None:
    """Return a quicker `cut`, made by one pattern, if many records all have the same layout."""
    *first, _ = text.split(end, _FEWEST_FOR_A_PATTERN)
    if len(first) < _FEWEST_FOR_A_PATTERN or len(set(map(str.count, first, repeat("<")))) > 1:
        return None
    sample = cut(first[0] + end + first[-1] + end, end, sections)
    if len(sample.distinct) > 1 or not (pattern := _pattern(sample.layouts[0] + end)):
        return None
    values, step = pattern.split(text), pattern.groups + 1
    if values[-2]:
        return None
    width = step - 2
    del values[::step]
    del values[width :: width + 1]
    together = "".join(values)
    if "&" in together or "]" in together:
        for at in range(width):  # Most columns have neither, and `decoded` passes over those.
            column = values[at::width]
            values[at::width] = decoded(column, "".join(column), sections)
    layout = sample.layouts[0].replace(_ATTRIBUTE_MARK, _TEXT_MARK)
    return Cut([layout] * (len(values) // width), [layout], (values, []), "\n" in together)


@lru_cache(maxsize=16)
def _pattern(layout: str) -> re.Pattern[str] | None:
    """Return a pattern for the layout. Its last group takes all text after a mismatch."""
    if len(layout) > _LONGEST_PATTERN or not (_TEXT_MARK in layout or _ATTRIBUTE_MARK in layout):
        return None
    record = re.escape(layout).replace(_TEXT_MARK, "([^<]++)")
    record = re.sub(f"(.){_ATTRIBUTE_MARK}", r"\1([^\1<\\t\\n\\x02]*+)", record)
    return re.compile(f"{record}|((?s:.+))")


def cut(text: str, end: str, sections: Sections) -> Cut:
    pieces = _TEXT.split(text)
    texts, markup = pieces[1::2], f">{_TEXT_MARK}".join(pieces[::2])
    quote = "'" if "'" in markup and markup.count("'") > markup.count('"') else '"'
    pieces = markup.split(quote)
    attributes, markup = pieces[1::2], f"{quote}{_ATTRIBUTE_MARK}{quote}".join(pieces[::2])
    *layouts, rest = markup.split(end)
    in_texts, in_attributes = "".join(texts), "".join(attributes)
    is_markup = any(mark in in_attributes for mark in ("<", _TEXT_MARK, _SECTION_MARK))
    if rest or is_markup or len(pieces) % 2 == 0:
        raise Misfit
    has_line_ends = "\n" in in_texts or "\n" in in_attributes
    if "\n" in in_attributes or "\t" in in_attributes:
        attributes = [re.sub(r"[\t\n]", " ", value) for value in attributes]
    is_one = layouts.count(layouts[0]) == len(layouts)
    distinct = layouts[:1] if is_one else list(dict.fromkeys(layouts))
    values = decoded(texts, in_texts, sections), decoded(attributes, in_attributes, sections)
    return Cut(layouts, distinct, values, has_line_ends)


def decoded(values: list[str], together: str, sections: Sections) -> list[str]:
    """Return the values with their references and CDATA decoded, as a parser would."""
    if "]" in together and "]]>" in together:
        raise Misfit
    if "&" not in together:
        return values
    places = []
    for at, value in enumerate(values):
        if "&" in value:
            # Most sections are a whole value, which then needs no decoding.
            if sections and (section := sections.get(value)):
                values[at] = section
            else:
                places.append(at)
    if not places:
        return values
    text = _TEXT_MARK.join(map(values.__getitem__, places))
    for entity, character in _ENTITIES.items():
        text = text.replace(entity, character)
    text = _OTHER_REFERENCE.sub(partial(_meaning, sections), text).replace("&amp;", "&")
    if not all(read := text.split(_TEXT_MARK)):  # A parser gives no empty text.
        raise Misfit
    for at, value in zip(places, read, strict=True):
        values[at] = value
    return values


def _meaning(sections: Sections, reference: re.Match[str]) -> str:
    """Return the text that a reference stands for. Each & stays escaped, to be decoded last."""
    if reference[0] in sections:
        return sections[reference[0]].replace("&", "&amp;")
    number = int(reference[1] or "0") or int(reference[2] or "0", 16)
    if number > 0x10FFFF or not is_legal(character := chr(number)):
        raise Misfit
    return character.replace("&", "&amp;")
