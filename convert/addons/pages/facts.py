"""Reads what a page says about itself, in its HTML and its headers. It uses no network.

`page_facts` serves live pages and files alike. It scans the tags once and builds no tree, because
a browser's rules for mending unclosed tags take more than linear time and memory.
"""

import html
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from html.entities import html5
from itertools import filterfalse
from typing import Any, NamedTuple

from frostwork.encoding import bom_encoding, declared_encoding, decode, detect_encoding

from convert.addons.pages.limits import HEAD_SIZE
from convert.limits import MIB
from convert.values import dates, urls
from convert.values.same_page import loose_spellings
from convert.values.text import REPLACEMENT, trim, without_surrogates

Headers = Sequence[tuple[str, str]]  # Each name and value. A name may come several times.
_Attributes = dict[str, str]
_Item = dict[str, Any]  # A thing that the page describes in schema.org's terms.

_REFRESH_SECONDS = 10  # A page that waits longer is there to be read, as with a login timeout.
_STUB_SIZE = 2048  # A page that does nothing but redirect is smaller than this.
_DATE_SIZE = 100  # This is room for a date and the white space around it.
_MOST_LINKS = 1000

_ABSENT = ("", "None", "null", "undefined")  # What a template prints for a content that it lacks.

_IN_TAG = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))*+"""
_TOKEN = re.compile(
    r"(?sa)<!--(?:-?>|.*?(?:--!?>|\Z))|<[!?][^>]*+>?"
    rf"|<(?P<name>/?[a-zA-Z][^\s/>]*+)(?P<attributes>{_IN_TAG})(?P<end>>?)"
)
_ATTRIBUTE = re.compile(
    r"""(?a)([^\s/=]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S*+)))?""",
)
_REFERENCE = re.compile(r"(?a)&(?:#[xX]?[0-9a-fA-F]{1,8}+;?|[a-zA-Z0-9]++(?:;|(?!=)))")
# What these elements hold is text, even if it looks like tags. An engine runs scripts, so that
# goes for `noscript` too.
_TEXT_ENDS = {
    name: re.compile(rf"(?ai)</{name}[\s/>]")
    for name in "style title noscript textarea iframe noembed noframes xmp".split()
} | {"script": re.compile(r"(?ai)</?script[\s/>]|<!(?=--)|-->")}
_HEAD_TAGS = {*"html head meta link base title script style noscript noframes template".split()}
_READ_TAGS = {"meta", "link", "base", "title", "script", "noscript"}
# Only these can matter once the head has ended, so the scan stops after the last of them.
_BODY_MARKS = (b"<meta", b"<base", b"<link", b"datemodified", b"datepublished")
# This passes over all the tags that cannot matter in one call.
_PLAIN_MARKUP = re.compile(
    rf"(?ai)(?:[^<]++|<(?!/?(?:{'|'.join([*_TEXT_ENDS, 'meta|link|base|svg|template'])})\b)"
    rf"/?[a-z][^\s/>]*+{_IN_TAG}>)*+"
)

_LINK_HEADER = r"<([^<>]*+)>((?:\s*+;(?:[^,;\"]|\"[^\"]*+\")*+)*+)"
_LINK_PARAMETER = r""";\s*+([\w*-]++)\s*+=\s*+(?:"([^"]*+)"|'?([^;']*+))"""
_REFRESH = r"(?ais)(\d{1,9}+)[\d.]*+[\s;,]++(?:url\s*+=\s*+)?+(.+)"
# A canonical link with one of these is about another version of the page, and engines ignore it.
_QUALIFIERS = ("hreflang", "lang", "media", "type", "anchor")

_MODIFIED_NAMES = """
    article:modified_time og:article:modified_time og:updated_time dcterms.modified dcterms:modified
    dc.date.modified dc.modified datemodified last-modified
""".split()
_PUBLISHED_NAMES = """
    article:published_time og:article:published_time dcterms.issued dcterms:issued dc.date.issued
    datepublished
""".split()
# These types describe a page or its main content. An image, a comment or a whole site does not.
_PAGE_TYPE = re.compile(
    r"(?:Page|Article|BlogPosting|ForumPosting|APIReference|Recipe|HowTo|Report|CreativeWork)\b"
)


class PageFacts(NamedTuple):
    """What a page says about itself. All of its URLs are absolute."""

    title: str | None = None
    summary: str | None = None
    canonical: str | None = None  # It may be the page itself. None if the page names several.
    refresh: str | None = None  # Where the page sends its visitors at once.
    alternates: tuple[tuple[str, str], ...] = ()  # Each hreflang link's language and URL.
    # The page's own date of change, or else of publication: ISO 8601, or else as written.
    modified: str | None = None
    robots: tuple[tuple[str, str], ...] = ()  # Each crawler's name, or "robots", and its rules.
    unread: str = ""  # Why part of the head was not read, if it was not.


def page_text(data: bytes, headers: Headers = ()) -> str:
    """Return the first `HEAD_SIZE` bytes of a page, decoded as a browser would."""
    charset = re.search(r"(?i)charset=\W?([\w-]+)", "".join(_values(headers, "content-type")))
    encoding = detect_encoding(data := data[:HEAD_SIZE], charset[1] if charset else None)
    return decode(data, encoding).removeprefix("\ufeff")


def guessed_encoding(data: bytes) -> str | None:
    """Return the legacy encoding that is guessed for a page which names none."""
    is_known = data.isascii() or bom_encoding(data) or declared_encoding(data)
    return None if is_known or (guess := detect_encoding(data)) == "UTF-8" else guess


def page_facts(data: bytes, url: str, headers: Headers = ()) -> PageFacts:
    """Return what the page at `url` says. A byte past `HEAD_SIZE` shows that the page goes on."""
    is_xml = "xhtml" in "".join(_values(headers, "content-type")).lower()
    page = _Markup(page_text(data, headers), is_xml=is_xml)
    base = _resolved(url, page.base) or url
    links = [(url, link) for link in _header_links(headers)] + [(base, link) for link in page.links]
    canonical = _canonical(links[:_MOST_LINKS])
    refreshes = [(url, value) for value in _values(headers, "refresh")]
    refreshes += ((base, value) for value in page.refreshes())
    target = next(((start, to) for start, value in refreshes if (to := _target(value))), None)
    contents = {name: value for name, value in reversed(page.named) if value not in _ABSENT}
    own_urls = {_loosely(each) for each in (url, canonical) if each}

    def stated(key: str, names: list[str]) -> Iterator[str]:
        in_json = _own_date(page.json_items, key, base, own_urls)
        in_microdata = _own_date(page.microdata.items, key, base, own_urls)
        return filter(None, [in_json, *map(_date, map(contents.get, names)), in_microdata])

    modified = min(stated("dateModified", _MODIFIED_NAMES), key=_is_unreadable, default=None)
    if not modified:
        published = stated("datePublished", _PUBLISHED_NAMES)
        modified = next(filterfalse(_is_unreadable, published), None)
    unread = f"it has more than {_MOST_LINKS:,} links" if len(links) > _MOST_LINKS else ""
    if len(data) > HEAD_SIZE and page.ends_in_head():
        unread = f"its head is larger than {HEAD_SIZE // MIB} MiB"
    return PageFacts(
        _clean_text(page.title or ""),
        _clean_text(contents.get("description") or contents.get("og:description") or ""),
        canonical,
        _resolved(*target) if target else None,
        tuple(dict.fromkeys(_alternates(links[:_MOST_LINKS]))),
        modified,
        (*page.robots, *(("robots", value) for value in _values(headers, "x-robots-tag"))),
        unread,
    )


class _Markup:
    """The parts of an HTML text that `page_facts` needs, as they were written."""

    def __init__(self, text: str, *, is_xml: bool = False) -> None:
        self.title: str | None = None
        self.base: str | None = None
        self.links: list[_Attributes] = []
        self.named: list[tuple[str, str]] = []  # Each meta element's name or property, and content.
        self.robots: list[tuple[str, str]] = []
        self.json_items: list[_Item] = []
        self.microdata = _Microdata()
        self._text = text
        self._is_xml = is_xml  # Then <script/> is a whole element.
        self._refreshes: list[str] = []
        self._noscripts: list[str] = []
        self._scripts: list[str] = []
        self._is_in_head = True
        self._open = {"svg": 0, "template": 0}
        self._scan()

    def refreshes(self) -> Iterator[str]:
        """Yield the contents of the refresh elements that a visitor with scripts would obey.

        A stub may redirect by a script, and repeat the same target in `noscript`.
        """
        yield from self._refreshes
        if len(self._text) < _STUB_SIZE:
            moves = "".join(script for script in self._scripts if "location" in script)
            for content in _Markup("".join(self._noscripts))._refreshes if moves else ():
                if (to := _target(content)) and (f'"{to}"' in moves or f"'{to}'" in moves):
                    yield content

    def ends_in_head(self) -> bool:
        """Return whether the text ends in the head, as a browser sees it or as it was written."""
        marks = {mark.lower() for mark in re.findall(r"(?i)<(/?head|body)[\s>]", self._text)}
        return self._is_in_head or marks == {"head"}

    def _scan(self) -> None:
        text, position = self._text, 0
        lowered = text.encode("ascii", "replace").lower()  # It has one byte for each character.
        last_mark = max(map(lowered.rfind, _BODY_MARKS))
        last_title = lowered.rfind(b"<title")
        has_microdata = b"itemprop" in lowered and bool(
            re.search(rb"itemprop\s*=[^=>]{0,99}date(?:modified|published)", lowered)
        )
        while token := _TOKEN.search(text, position):
            name, between = (token["name"] or "").lower(), text[position : token.start()]
            if self._is_in_head and not self._open["template"]:
                is_foreign = name[:1].isalpha() and name not in _HEAD_TAGS
                self._is_in_head = not (is_foreign or between.strip(" \t\r\n\f"))
            position = token.end()
            if token["end"]:
                position = self._take(name, token["attributes"], position, has_microdata)
            if not (self._is_in_head or has_microdata):
                if position > last_mark and (self.title is not None or position > last_title):
                    return
                if plain := _PLAIN_MARKUP.match(text, position):
                    position = plain.end()

    def _take(self, name: str, written: str, position: int, has_microdata: bool) -> int:
        """Note the tag that ends at `position`, and return where the scan goes on."""
        content = ""
        is_empty = written.endswith("/") and (self._is_xml or name == "svg" or self._open["svg"])
        if name in _TEXT_ENDS and not is_empty:
            end = _end_of_text(name, self._text, position)
            content, position = self._text[position:end], end
        if (container := name.removeprefix("/")) in self._open and not is_empty:
            change = 1 if name == container else -1
            self._open[container] = max(0, self._open[container] + change)
        if not self._open["template"]:
            if name in _READ_TAGS:
                self._read(name, _attributes(written), content)
            if has_microdata:
                following = self._text[position : position + _DATE_SIZE].partition("<")[0]
                self.microdata.add(name, written, following)
        return position

    def _read(self, name: str, attributes: _Attributes, content: str) -> None:
        if name == "meta":
            value = attributes.get("content", "")
            key = attributes.get("name") or attributes.get("http-equiv", "")
            for each in filter(None, (key, attributes.get("property"))):
                self.named.append((each.lower(), value))
            if "name" in attributes:
                self.robots.append((key.lower(), value))
            if attributes.get("http-equiv", "").lower() == "refresh":
                self._refreshes.append(value)
        elif name == "link":
            # A stray image ends a head early, and engines ignore a canonical after it.
            is_canonical = self._is_in_head and _has_relation(attributes, "canonical")
            if is_canonical or "hreflang" in attributes:
                self.links.append(attributes)
        elif name == "base" and self.base is None:
            self.base = attributes.get("href")
        elif name == "title" and self.title is None and not self._open["svg"]:
            self.title = _unescaped(content)
        elif name == "noscript":
            self._noscripts.append(content)
        elif name == "script" and "ld+json" not in attributes.get("type", "").lower():
            self._scripts.append(content)
        elif name == "script" and re.search('"date(?:Modified|Published)"', content):
            with suppress(ValueError, RecursionError):  # Templates leave line breaks in strings.
                self.json_items += _main_items(json.loads(content, strict=False))


class _Microdata:
    """Collects the outermost `itemscope` items, in the shape that JSON-LD gives them."""

    def __init__(self) -> None:
        self.items: list[_Item] = [{"@type": "WebPage"}]  # This takes properties outside any item.
        self._depths = Counter[str]()
        self._scopes = [("", 0, self.items[0])]  # Each open item's tag, depth and properties.

    def add(self, name: str, written: str, text: str) -> None:
        """Take a start or end tag, its attributes as they were written, and the text after it."""
        if name.startswith("/"):
            if self._scopes[-1][:2] == (name[1:], self._depths[name[1:]]):
                self._scopes.pop()
            self._depths[name[1:]] -= 1
            return
        self._depths[name] += 1
        attributes = _attributes(written) if "item" in written.lower() else {}
        properties, parent = attributes.get("itemprop", "").split(), self._scopes[-1][2]
        value = next(filter(None, map(attributes.get, ("content", "datetime", "href"))), text)
        for key in properties if value else ():
            parent.setdefault(key, value)
        if "itemscope" in attributes and name not in ("meta", "link", "img"):
            item = {"@type": attributes.get("itemtype", "")}
            self._scopes.append((name, self._depths[name], item))
            if not properties or "mainEntity" in properties:
                self.items.append(item)


def _end_of_text(name: str, text: str, start: int) -> int:
    """Return where the text of an element such as `script` ends.

    An old script may stand inside `<!-- -->`, and write a whole script element of its own there.
    """
    is_in_comment = is_nested = False
    for mark in _TEXT_ENDS[name].finditer(text, start):
        if mark[0] in ("<!", "-->"):
            is_in_comment = mark[0] == "<!"
            is_nested = is_nested and is_in_comment
        elif not mark[0].startswith("</"):
            is_nested = is_in_comment
        elif is_nested:
            is_nested = False
        else:
            return mark.start()
    return len(text)


def _attributes(written: str) -> _Attributes:
    """Return a tag's attributes by their names in lower case. The first of a name counts."""
    return {
        name.lower(): _unescaped(double or single or bare).strip()
        for name, double, single, bare in reversed(_ATTRIBUTE.findall(written))
    }


def _unescaped(text: str) -> str:
    """Resolve character references. `html.unescape` alone would spoil `?a=1&copy=2&region=3`."""

    def resolve(found: re.Match[str]) -> str:
        is_known = found[0][1] == "#" or found[0][1:] in html5
        return html.unescape(found[0]) if is_known else found[0]

    return _REFERENCE.sub(resolve, text) if "&" in text else text


def _clean_text(text: str) -> str | None:
    """Return the text on one line, or None if it is empty, damaged or left for a server to fill."""
    return None if REPLACEMENT in text or "<!--#" in text else trim(" ".join(text.split())) or None


def _values(headers: Headers, name: str) -> Iterator[str]:
    """Yield the values of one header. They arrive as Latin-1, but most servers mean UTF-8."""
    for key, value in headers:
        if key.lower() == name:
            with suppress(UnicodeError):
                value = value.encode("latin-1").decode()
            yield value.strip()


def _header_links(headers: Headers) -> Iterator[_Attributes]:
    """Yield the links of the Link headers, each as the attributes of a link element."""
    for href, rest in re.findall(_LINK_HEADER, ",".join(_values(headers, "link"))):
        found = re.findall(_LINK_PARAMETER, rest)
        yield {name.lower(): quoted or bare.strip() for name, quoted, bare in found} | {
            "href": href
        }


def _has_relation(link: _Attributes, relation: str) -> bool:
    return "href" in link and relation in link.get("rel", "").lower().split()


def _canonical(links: Iterable[tuple[str, _Attributes]]) -> str | None:
    """Return the URL on which all the canonical links agree. Engines ignore those that do not."""
    named = [
        _resolved(base, link["href"])
        for base, link in links
        if _has_relation(link, "canonical") and link.keys().isdisjoint(_QUALIFIERS)
    ]
    return named[0] if len({each and urls.page_of(each) for each in named}) == 1 else None


def _alternates(links: Iterable[tuple[str, _Attributes]]) -> Iterator[tuple[str, str]]:
    for base, link in links:
        is_page = "html" in link.get("type", "html")  # A feed may have a language too.
        is_version = link.get("hreflang") and is_page and _has_relation(link, "alternate")
        if is_version and (href := _resolved(base, link["href"])):
            yield link["hreflang"], href


def _target(refresh: str) -> str | None:
    """Return the URL in a refresh such as "0; url=/new", unless the page stays for long."""
    found = re.fullmatch(_REFRESH, refresh)
    if not found or int(found[1]) > _REFRESH_SECONDS:
        return None
    return found[2][1:].partition(found[2][0])[0] if found[2][0] in "\"'" else found[2]


def _resolved(base: str, reference: str | None) -> str | None:
    """Return the web address that a link leads to, or None if it is unusable."""
    if reference and REPLACEMENT not in reference:
        with suppress(urls.UnusableUrl, UnicodeError):
            if urls.is_web(url := urls.join(base, reference.strip())):
                urls.page_of(url := urls.resolve(url, None))  # It must be fit for comparing.
                return urls.without_credentials(url)
    return None


def _main_items(value: Any, depth: int = 3) -> Iterator[_Item]:
    """Yield the items of a JSON-LD value that may stand for the page, and none of their parts."""
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            yield item
            for key in ("@graph", "mainEntity", "mainEntityOfPage") if depth else ():
                yield from _main_items(item.get(key), depth - 1)


def _own_date(items: list[_Item], key: str, base: str, own_urls: set[str]) -> str | None:
    """Return the date under `key`, such as dateModified, of the items for the page itself.

    An item that has no address counts only if it is the only one of its type, since several are a
    list of articles.
    """
    named: list[str] = []
    unnamed: list[tuple[str, str]] = []
    listed_kinds = set[str]()  # The types of the items that stand for other pages.
    for item in [each for each in items if _PAGE_TYPE.search(str(each.get("@type")))][:_MOST_LINKS]:
        kind, date = str(item["@type"]), _date(item.get(key))
        if not (address := _address(item)):
            unnamed += [(kind, date)] if date else []
        elif (url := _resolved(base, address)) and _loosely(url) in own_urls:
            named += [date] if date else []
        else:
            listed_kinds.add(kind)
    kinds = Counter(kind for kind, _ in set(unnamed)) + Counter(listed_kinds)
    found = named or [date for kind, date in unnamed if kinds[kind] == 1]
    readable: list[str | None] = [date for date in found if not _is_unreadable(date)]
    return dates.newest(readable) or next(iter(found), None)


def _address(item: _Item) -> str | None:
    page = item.get("mainEntityOfPage")
    if isinstance(page, dict):
        page = page.get("@id") or page.get("url")
    choices = (item.get("url"), page, item.get("@id"))
    return next((each for each in choices if each and isinstance(each, str)), None)


def _loosely(url: str) -> str:
    """Return one spelling for `/a`, `/a/`, `/a.html` and `/a/index.html`, under either scheme."""
    return loose_spellings([urls.page_of(url)], any_origin=True, any_file_ending=True)[0]


def _date(value: object) -> str | None:
    """Return a date as ISO 8601, or as written if that takes an option or cannot be done.

    Templates print year 1 or 1970 when they have no date, and Hugo writes `&#43;` even in JSON.
    """
    if not isinstance(value, str) or (text := _unescaped(value).strip()) in _ABSENT:
        return None
    try:
        iso = dates.parse(text)
    except dates.UnusableDate:
        return without_surrogates(text[:_DATE_SIZE])
    return iso if iso and iso > "1971" else None


def _is_unreadable(date: str) -> bool:
    try:
        dates.parse(date)
    except dates.UnusableDate:
        return True
    return False
