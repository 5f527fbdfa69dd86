"""Judges whether a page belongs in a sitemap.

It does if it answers 200, may be indexed, and is its own canonical. `verdict_on` decides that from
the response's headers and the HTML head; the rest of the page is not read.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import urllib3
from frostwork.encoding import codec_name, detect_encoding
from selectolax.lexbor import LexborHTMLParser, LexborNode

from convert import limits
from convert.pages.client import Answer, NoAnswer, PageClient
from convert.storage.http.client import WHOLE_STATUSES, charset_of
from convert.values import urls
from convert.values.text import REPLACEMENT, trim

OK, REDIRECT, MISSING, NOINDEX, CANONICAL, BLOCKED, UNKNOWN = (
    "ok redirect missing noindex canonical blocked unknown".split()
)
GONE_STATUSES = (404, 410)
_LINK = r"<([^<>]*+)>((?:\s*+;(?:[^,;\"]|\"[^\"]*+\")*+)*+)"
_IS_CANONICAL = r"""(?i);\s*+rel\s*+=\s*+(?:"[^"]*?\bcanonical\b|'?canonical\b)"""
_REFRESH = r"""(?is)[\d.]++[\s;,]++(?:url\s*+=\s*+)?["']?(.+?)["']?"""
_TAKES_A_VALUE = r"max-.*|unavailable_after.*"

_HEAD_END = re.compile(rb"(?i)</head\s{0,9}>|<body[\s>]")
_LONGEST_END = 16
_MAX_ENDS_TRIED = 20
_MARK = "end-of-the-head"


class Verdict(NamedTuple):
    name: str
    status: int | None = None
    target: str | None = None
    why: str = ""
    title: str | None = None
    summary: str | None = None

    def about(self, url: str) -> str:
        return f"{urls.without_credentials(url)}: {self.why}"


class PageHead(NamedTuple):
    title: str | None = None
    summary: str | None = None
    base: str | None = None
    canonicals: tuple[str, ...] = ()
    refresh: str | None = None
    robots: tuple[tuple[str, str], ...] = ()  # Each meta element's name and content.


def verdict_on(url: str, client: PageClient, crawler: str) -> Verdict:
    try:
        url = urls.published(url)
        if not client.rules_for(url).allow(url, crawler):
            return Verdict(BLOCKED, why=f"robots.txt forbids it to {crawler}")
        answer = client.ask(url, _read_head)
    except (NoAnswer, urls.UnusableUrl) as error:
        return Verdict(UNKNOWN, why=str(error))
    status = answer.status
    reason = f"the server answered {status}"
    if answer.location and not _is_same(answer.location, url):
        return Verdict(REDIRECT, status, answer.location, f"{reason}, for {answer.location}")
    if status not in WHOLE_STATUSES:  # A firewall may redirect a page to itself, to set a cookie.
        return Verdict(MISSING if status in GONE_STATUSES else UNKNOWN, status, why=reason)
    return _verdict_on_content(url, answer, crawler.lower())


def _verdict_on_content(url: str, answer: Answer, crawler: str) -> Verdict:
    head = _parse_head(answer.body, answer.headers) if answer.body else PageHead()
    base = _resolved(url, head.base) or url
    refresh = re.fullmatch(_REFRESH, answer.headers.get("refresh") or head.refresh or "")
    if refresh and (there := _resolved(base, refresh[1])) and not _is_same(there, url):
        return Verdict(REDIRECT, answer.status, there, f"it refreshes to {there}")
    found = Verdict(OK, answer.status, title=head.title, summary=head.summary)
    if {"noindex", "none"} & set(_directives(answer, head, crawler)):
        return found._replace(name=NOINDEX, why="it says noindex")
    links = re.findall(_LINK, answer.headers.get("link", ""))
    canonicals = [_resolved(url, href) for href, rest in links if re.search(_IS_CANONICAL, rest)]
    canonicals += (_resolved(base, href) for href in head.canonicals)
    if other := next((each for each in canonicals if each and not _is_same(each, url)), None):
        return found._replace(name=CANONICAL, target=other, why=f"its canonical is {other}")
    return found


def _directives(answer: Answer, head: PageHead, crawler: str) -> Iterator[str]:
    """Yield the robots directives that are meant for `crawler` or for all crawlers.

    In a header, a crawler's name applies to every directive up to the next name.
    """
    for name, content in head.robots:
        if name in ("robots", crawler):
            yield from re.split(r"[\s,;]+", re.sub(r":\s*", ":", content.lower()))
    for header in answer.headers.getlist("x-robots-tag"):
        addressee = crawler
        for directive in map(str.strip, header.lower().split(",")):
            name, colon, rest = map(str.strip, directive.partition(":"))
            if colon and not re.fullmatch(_TAKES_A_VALUE, name) and name.replace("-", "").isalpha():
                addressee, directive = name, rest
            if addressee in (crawler, "robots") and ":" not in directive:
                yield from directive.replace(";", " ").split()


def _resolved(base: str, reference: str | None) -> str | None:
    with suppress(urls.UnusableUrl):
        if reference and urls.is_web(url := urls.join(base, reference.strip())):
            return urls.without_credentials(urls.resolve(url, None))
    return None


def _is_same(one: str, other: str) -> bool:
    return urls.page_of(one) == urls.page_of(other)


def _read_head(response: urllib3.BaseHTTPResponse, body: Iterator[bytes]) -> bytes:
    """Read an HTML body up to the end of its head, or up to the size limit."""
    if "html" not in response.headers.get("content-type", "html").lower():
        return b""
    data, searched, tries = bytearray(), 0, 0
    for piece in body:
        data += piece
        for end in _HEAD_END.finditer(data, searched):
            searched, tries = end.end(), tries + 1
            if tries <= _MAX_ENDS_TRIED and _is_whole(head := bytes(data[: end.start()])):
                return head
        searched = max(searched, len(data) - _LONGEST_END)
        if len(data) >= limits.HEAD_SIZE:
            break
    return bytes(data[: limits.HEAD_SIZE])


def _is_whole(head: bytes) -> bool:
    """Return whether the head really ends here, and not inside a script or a comment."""
    return bool(LexborHTMLParser(head + f"<{_MARK}>".encode()).css_first(_MARK))


def _parse_head(data: bytes, headers: urllib3.HTTPHeaderDict) -> PageHead:
    encoding = codec_name(detect_encoding(data, charset_of(headers))) or "utf-8"
    page = LexborHTMLParser(data.decode(encoding, "replace").removeprefix("\ufeff"))
    # An image ends a head early. Engines then pass over a canonical, and still heed the rest.
    metas = [node for node in page.css("meta") if node.parent and node.parent.tag != "noscript"]
    named = [(_value(node, "name", "property").lower(), _value(node, "content")) for node in metas]
    contents = dict(reversed(named))
    refreshes = (node for node in metas if _value(node, "http-equiv").lower() == "refresh")
    title, base = page.css_first("title:not(svg title)"), page.css_first("base[href]")
    return PageHead(
        _clean_text(title.text() if title else ""),
        _clean_text(contents.get("description") or contents.get("og:description") or ""),
        _value(base, "href") if base else None,
        tuple(_value(link, "href") for link in page.css("head > link[rel~=canonical i][href]")),
        next((_value(node, "content") for node in refreshes), None),
        tuple(named),
    )


def _value(node: LexborNode, *names: str) -> str:
    return next(filter(None, map(node.attributes.get, names)), "").strip()


def _clean_text(text: str) -> str | None:
    """Return the text on one line, or None if it is empty or was decoded wrongly."""
    return None if REPLACEMENT in text else trim(" ".join(text.split())) or None
