"""The head of an HTML page: how much of a body that is, and what it says."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import urllib3
from frostwork.encoding import codec_name, detect_encoding
from selectolax.lexbor import LexborHTMLParser, LexborNode

from convert import limits
from convert.storage.http.client import charset_of
from convert.values.text import REPLACEMENT, trim

_END = re.compile(rb"(?i)</head\s{0,9}>|<body[\s>]")
_LONGEST_END = 16
_MOST_ENDS_TRIED = 20
_MARK = "end-of-the-head"


class PageHead(NamedTuple):
    title: str | None = None
    summary: str | None = None
    base: str | None = None
    canonicals: tuple[str, ...] = ()
    refresh: str | None = None
    robots: tuple[tuple[str, str], ...] = ()  # Each meta element's name and content.


def take_head(response: urllib3.BaseHTTPResponse, body: Iterator[bytes]) -> bytes:
    if "html" not in response.headers.get("content-type", "html").lower():
        return b""
    data, searched, tries = bytearray(), 0, 0
    for piece in body:
        data += piece
        for end in _END.finditer(data, searched):
            searched, tries = end.end(), tries + 1
            if tries <= _MOST_ENDS_TRIED and _is_whole(head := bytes(data[: end.start()])):
                return head
        searched = max(searched, len(data) - _LONGEST_END)
        if len(data) >= limits.HEAD_SIZE:
            break
    return bytes(data[: limits.HEAD_SIZE])


def _is_whole(head: bytes) -> bool:
    """A script or a comment may quote the tag that ends a head."""
    return bool(LexborHTMLParser(head + f"<{_MARK}>".encode()).css_first(_MARK))


def head_of(data: bytes, headers: urllib3.HTTPHeaderDict) -> PageHead:
    encoding = codec_name(detect_encoding(data, charset_of(headers))) or "utf-8"
    page = LexborHTMLParser(data.decode(encoding, "replace").removeprefix("\ufeff"))
    # An image ends a head early. Engines then pass over a canonical, and still heed the rest.
    metas = [node for node in page.css("meta") if node.parent and node.parent.tag != "noscript"]
    named = [(_value(node, "name", "property").lower(), _value(node, "content")) for node in metas]
    contents = dict(reversed(named))
    refreshes = (node for node in metas if _value(node, "http-equiv").lower() == "refresh")
    title, base = page.css_first("title:not(svg title)"), page.css_first("base[href]")
    return PageHead(
        _prose(title.text() if title else ""),
        _prose(contents.get("description") or contents.get("og:description") or ""),
        _value(base, "href") if base else None,
        tuple(_value(link, "href") for link in page.css("head > link[rel~=canonical i][href]")),
        next((_value(node, "content") for node in refreshes), None),
        tuple(named),
    )


def _value(node: LexborNode, *names: str) -> str:
    return next(filter(None, map(node.attributes.get, names)), "").strip()


def _prose(text: str) -> str | None:
    """None rather than a misread one."""
    return None if REPLACEMENT in text else trim(" ".join(text.split())) or None
