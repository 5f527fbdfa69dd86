"""The fast lane: one regular expression takes a whole stretch of regular <url> records.

It matches only what the general path would read without a word, so it never reports. At the
first record that it cannot vouch for, it stops, and the general path takes that one.

Generators keep to one layout, so the lane learns the order of elements and attributes from the
records and compiles a pattern for that order.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, islice, repeat
from typing import Any, NamedTuple

from convert.formats.markup.tree import Node
from convert.formats.markup.window import Window
from convert.model.entry import CORE_FIELDS, Alternate, Entry, Image, core_entries
from convert.values import dates, numbers, urls
from convert.values.text import NOT_XML, REPLACEMENT, trim

# Too short for any limit on a record to be passed.
_LONGEST_STRETCH = 128 * 1024
# A file in which every record is different is not worth more patterns.
_MOST_LAYOUTS = 48

_S = r"[ \n\t]*+"
_GAP = rf"{_S}(?:<!--[^-{NOT_XML}]*+(?:-[^-{NOT_XML}]++)*-->{_S}|)"
_URL_RUN = r"[!#-%'-;=?-\\^-~]*+"
_URL_BREAK = rf"(?:&(?:amp|#0?38);(?!amp;|#)|{urls.PLAIN_NON_ASCII}++)"
# Where a URL ends at once, as most do, the engine need not set up a loop. No two branches may
# match the same text: a record that fails would be tried with every choice for every URL in it.
_URL_END = rf'(?:(?=[<" \n\t])|(?:{_URL_BREAK}{_URL_RUN})+)'
_URL = rf"{urls.PLAIN_ORIGIN}(?:[/?#]{_URL_RUN}{_URL_END}|)"
_CDATA_URL = (
    rf"{urls.PLAIN_ORIGIN}(?:[/?#](?:[!-%'-\\^-~]++|&(?!amp;|#)|{urls.PLAIN_NON_ASCII}++)*|)"
)
_ODD = NOT_XML + REPLACEMENT
_TEXT_RUN = rf"[^<>&{_ODD}]*+"
_REFERENCE = r"&(?:amp|lt|gt|quot|apos|#0?(?:3[2-9]|[4-9][0-9]|[1-9][0-9]{2,3}));"
# Markup in it is fine, unless it could be taken for the edge of a record or an image.
_CDATA_TEXT = rf"[^\]<{_ODD}]*+(?:(?:\](?!\]>)|<(?![\w:/]*(?:url|image)>|!))[^\]<{_ODD}]*+)*"
_TEXT = rf"{_TEXT_RUN}(?:{_REFERENCE}{_TEXT_RUN})*", _CDATA_TEXT
# Each value's pattern as escaped text, and inside a CDATA section.
_VALUES = {
    "loc": (_URL, _CDATA_URL),
    "lastmod": (dates.PLAIN,) * 2,
    "changefreq": ("|".join(numbers.CHANGEFREQS),) * 2,
    "priority": (numbers.PLAIN_PRIORITY,) * 2,
    "caption": _TEXT,
    "geo_location": _TEXT,
    "title": _TEXT,
    "license": (_URL, _CDATA_URL),
}
_CDATA = r"(?s)<!\[CDATA\[.*?(?:\]\]>|\Z)"
_START_TAG = r"<((\w++:|)(\w++))([^<>]*+)>"
_PADDING = r"[^>\s]\s++</|\]>\s++</|>\s++(?:[^<\s]|<!\[)"
_IMAGE_VALUES = ("loc", "caption", "geo_location", "title", "license")
_LINK_VALUES = {"rel": "alternate", "hreflang": "[a-zA-Z0-9_-]++", "href": _URL}
_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}


class _Layout(NamedTuple):
    prefix: str = ""  # Of the sitemap's own elements, with its colon.
    link_tag: str = ""
    image_prefix: str = ""
    fields: tuple[str, ...] = ()  # The entry's, in their order.
    link: tuple[str, ...] = ()
    image: tuple[str, ...] = ()
    has_cdata: bool = False
    has_padding: bool = False  # Spaces around values.


class Lane:
    def __init__(self, root: Node, source: str | None) -> None:
        self.root = root
        self._source = source
        self._layout = _Layout(root.tag[: -len("urlset")])
        self._tried: set[_Layout] = set()
        self._patterns: _Patterns | None = None

    def take(self, window: Window) -> list[Entry]:
        """Take the regular records at the window's position."""
        text, at = window.text, window.at
        if not (self._patterns and self._patterns.fits(text, at)):
            self._learn(text, at)
        if not (self._patterns and self._patterns.fits(text, at)):
            return []
        entries, length, window.line = self._patterns.read(
            text[at : at + _LONGEST_STRETCH], self._source, window.line
        )
        window.at += length
        return entries

    def _learn(self, text: str, at: int) -> None:
        start, end = f"<{self._layout.prefix}url>", f"</{self._layout.prefix}url>"
        if (
            not text.startswith(start, at)
            or (stop := text.find(end, at, at + _LONGEST_STRETCH)) < 0
        ):
            return
        layout = self._layout_of(text[at + len(start) : stop])
        if layout and (layout in self._tried or len(self._tried) < _MOST_LAYOUTS):
            self._tried.add(layout)
            self._layout, self._patterns = layout, _compiled(layout)

    def _layout_of(self, record: str) -> _Layout | None:
        """The present layout, widened or changed to take this record; None if none can."""
        old = new = self._layout
        if old.prefix and not self.root.scope.declared(old.prefix[:-1]):
            return None
        fields: list[str] = []
        link: list[str] = []
        image: list[str] = []
        for tag, prefix, name, rest in re.findall(_START_TAG, re.sub(_CDATA, "", record)):
            space = self.root.scope.declared(prefix[:-1]) and self.root.scope.space(prefix[:-1], [])
            if prefix == old.prefix and name in CORE_FIELDS:
                fields.append(name)
            elif (space, name) == ("xhtml", "link"):
                fields.append("alternates")
                link = re.findall(r' (\w++)="', re.sub(r"\s", " ", rest))
                new = new._replace(link_tag=tag)
            elif (space, name) == ("image", "image"):
                fields.append("images")
                new = new._replace(image_prefix=prefix)
            elif space == "image" and name in _IMAGE_VALUES:
                image.append(name)
            else:
                return None
        if "loc" not in fields or (
            new.link_tag and sorted(link or old.link) != sorted(_LINK_VALUES)
        ):
            return None
        if "images" in fields and "loc" not in image:
            return None
        return new._replace(
            fields=_merged(old.fields, fields),
            link=tuple(link) or old.link,
            image=_merged(old.image, image),
            has_cdata=old.has_cdata or "<![CDATA[" in record,
            has_padding=old.has_padding or bool(re.search(_PADDING, record)),
        )


def _merged(known: tuple[str, ...], seen: list[str]) -> tuple[str, ...]:
    """The names of `seen` in its order, with the others of `known` kept near their places."""
    order = list(dict.fromkeys(seen))
    for at, name in enumerate(known):
        if name not in order:
            order.insert(order.index(known[at - 1]) + 1 if at else 0, name)
    return tuple(order)


class _Patterns:
    def __init__(self, layout: _Layout) -> None:
        self._layout = layout
        body = "".join(map(self._field, layout.fields))
        record = _around(layout.prefix + "url", _S + body) + _GAP
        # The last group swallows the rest, so that a stretch ends at the first record that differs.
        self._records = re.compile(f"({record})|((?s:.+))")
        self._hreflangs = re.compile(r'hreflang="(?<=\shreflang=")([^"]*+)').findall
        self._hrefs = re.compile(r'href="(?<=\shref=")([^"]*+)').findall
        if "images" in layout.fields:
            self._images = re.compile(self._image(checked=False)).findall

    def fits(self, text: str, at: int) -> bool:
        found = self._records.match(text, at, at + _LONGEST_STRETCH)
        return found is not None and found.lastindex == 1

    def read(self, text: str, source: str | None, line: int) -> tuple[list[Entry], int, int]:
        """The entries at the start of `text`, their length, and the line that they end on."""
        groups = self._records.split(text)
        width = self._records.groups + 1
        rest = groups[-2] or ""
        if rest:
            del groups[-width:]
        lines = list(accumulate(map(str.count, groups[1::width], repeat("\n")), initial=line))
        columns: dict[str, Any] = {
            name: groups[at::width] for at, name in enumerate(self._layout.fields, 2)
        }
        is_escaped = self._layout.has_cdata or "&" in text
        if is_escaped:
            for name in CORE_FIELDS if self._layout.has_cdata else ("loc",):
                if name in columns:
                    columns[name] = list(map(_decoded, columns[name]))
        if "priority" in columns:
            number = {text: text and float(text) for text in set(columns["priority"])}
            columns["priority"] = map(number.get, columns["priority"])
        entries = core_entries(
            source, lines, *(columns.get(name, repeat(None)) for name in CORE_FIELDS)
        )
        for entry, links in zip(entries, columns.get("alternates", ()), strict=False):
            if links:
                hrefs = map(_decoded, self._hrefs(links)) if is_escaped else self._hrefs(links)
                entry.alternates = list(map(Alternate, self._hreflangs(links), hrefs))
        if "images" in columns:
            self._add_images(entries, columns["images"])
        return entries, len(text) - len(rest), lines[-1]

    def _add_images(self, entries: list[Entry], markups: list[str]) -> None:
        found = self._images("".join(markups))
        columns = [found] if len(self._layout.image) == 1 else zip(*found, strict=True)
        values = dict(zip(self._layout.image, map(_all_decoded, columns), strict=False))
        images = map(Image, *(values.get(name, repeat(None)) for name in _IMAGE_VALUES))
        start_tag = f"<{self._layout.image_prefix}image>"
        for entry, markup in zip(entries, markups, strict=True):
            entry.images += islice(images, markup.count(start_tag))

    def _field(self, name: str) -> str:
        if name == "alternates":
            space = r"[ \n\t]++"
            attributes = "".join(f'{space}{key}="{_LINK_VALUES[key]}"' for key in self._layout.link)
            return f"((?:<{self._layout.link_tag}{attributes}{_S}/>{_S})*)"
        if name == "images":
            return f"((?:{self._image(checked=True)}{_S})*)"
        return self._element(self._layout.prefix, name, f"({self._value(name)})")

    def _image(self, *, checked: bool) -> str:
        """Checks an image's values, or captures those of one that was checked."""
        prefix = self._layout.image_prefix
        captured = r"(<!\[CDATA\[(?s:.*?)\]\]>|[^<]*+)"
        body = "".join(
            self._element(prefix, name, f"(?:{self._value(name)})" if checked else captured)
            for name in self._layout.image
        )
        return _around(prefix + "image", _S + body)

    def _element(self, prefix: str, name: str, value: str) -> str:
        padded = f"{_S}{value}{_S}" if self._layout.has_padding else value
        element = _around(prefix + name, padded) + _S
        return element if name == "loc" else f"(?:{element}|)"

    def _value(self, name: str) -> str:
        escaped, verbatim = _VALUES[name]
        return rf"<!\[CDATA\[(?:{verbatim})\]\]>|{escaped}" if self._layout.has_cdata else escaped


_compiled = lru_cache(maxsize=_MOST_LAYOUTS)(_Patterns)


def _around(tag: str, inside: str) -> str:
    return f"<{re.escape(tag)}>{inside}</{re.escape(tag)}>"


def _all_decoded(values: Sequence[str]) -> Iterable[str | None]:
    text = "".join(values)
    if text.isascii() and "&" not in text and "<" not in text:
        return [value.strip() or None for value in values]
    return map(_decoded, values)


def _decoded(value: str | None) -> str | None:
    if not value:
        return None
    if value[0] == "<":
        value = value[len("<![CDATA[") : -len("]]>")]
    elif "&" in value:
        value = re.sub(r"&(#?\w+);", _character, value)
    return trim(value) or None


def _character(reference: re.Match[str]) -> str:
    return _ENTITIES.get(reference[1]) or chr(int(reference[1][1:]))
