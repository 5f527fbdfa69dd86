"""Saves a feed item whose markup is beyond repair, such as one with raw HTML in it.

Whole children are parsed as usual, so URLs and dates stay exact. feedparser, which would alter
those, reads only the text of the broken children.
"""

import io
import re
from collections.abc import Iterator
from functools import cache

from convert import limits
from convert.formats.markup import tree
from convert.formats.markup.escaping import escape, legal, unescaped
from convert.formats.markup.namespaces import Scope
from convert.formats.markup.repairs import repair
from convert.formats.markup.tree import Malformed, Node, parse_leniently, parse_start_tag

_START_TAG = r"<([^\W\d][\w:.-]*+)[^<>]*+>"
_ADDRESSES = ("link", "guid", "id", "origlink")


def as_node(text: str, scope: Scope) -> Node | None:
    """Return what can be saved of the item, or None if that has no address."""
    if not (opening := _opening(text)):
        return None
    item = _empty(opening, scope)
    for tag, inside, closing in _children(opening):
        if not closing:
            item.content.append(_empty(tag, item.scope))
            continue
        try:
            item.content.append(parse_leniently(tag[0] + inside + closing, item.scope)[0])
        except Malformed:
            if (child := _empty(tag, item.scope)).name not in _ADDRESSES:
                child.content.append(_html(inside))
                item.content.append(child)
    return item if any(child.name in _ADDRESSES for child in item.children) else None


def as_markup(text: str) -> str:
    """Return the same as `as_node`, but as XML for the fast path. It is "" if in doubt."""
    # A namespace or a base can exceed a limit, which only parsing would notice.
    if not (opening := _opening(text)) or "xmlns" in text or "xml:base" in text:
        return ""
    pieces, has_address = [opening[0]], False
    for tag, inside, closing in _children(opening):
        child = tag[0] + inside + closing
        is_address = tag[1].rpartition(":")[2].lower() in _ADDRESSES
        has_address |= is_address
        if "&" in child or "<" in inside or not inside.isprintable():
            child = _repaired(child)
        if not child and is_address:
            return ""
        pieces.append(child or tag[0] + escape(_html(inside)) + closing)
    return "".join([*pieces, f"</{opening[1]}>"]) if has_address else ""


def _opening(text: str) -> re.Match[str] | None:
    """Return the item's start tag, unless the item is too large to be rescued."""
    is_large = len(text) > limits.RESCUED_SIZE or text.count("<") > limits.RESCUED_TAGS
    return None if is_large else re.match(_START_TAG, text)


def _children(opening: re.Match[str]) -> Iterator[tuple[re.Match[str], str, str]]:
    """Yield the start tag, content and end tag of each child that is closed."""
    start_tag, text, at = opening.re, opening.string, opening.end()
    while tag := start_tag.search(text, at):
        at = tag.end()
        if tag[0].endswith("/>"):
            yield tag, "", ""
        elif (end := text.find(closing := f"</{tag[1]}>", at)) >= 0:
            yield tag, text[at:end], closing
            at = end + len(closing)


def _empty(tag: re.Match[str], scope: Scope) -> Node:
    try:
        return parse_start_tag(tag[0], scope)[0]
    except Malformed:
        return tree.element(tag[1], {}, scope, [])


def _repaired(child: str) -> str:
    """Return the child as well-formed XML, or "" if it is beyond repair."""
    if not tree.error_in(child):
        return child
    text, faults = repair(child)
    return text if faults and not tree.error_in(text) else ""


def _html(markup: str) -> str:
    """Return the content of a broken child as HTML."""
    repaired = repair(markup)[0]
    html = _ordinary_html(repaired) or _through_feedparser(repaired)
    return html or legal(markup).removeprefix("<![CDATA[")


def _through_feedparser(markup: str) -> str:
    import feedparser

    item = f"<item><description>{markup}</description></item>"
    feed = f'<rss version="2.0"><channel>{item}</channel></rss>'
    try:
        # Given a string or bytes, it would try them as a path or a URL.
        parsed = feedparser.parse(
            io.BytesIO(feed.encode()), sanitize_html=False, resolve_relative_uris=False
        )
        return str(parsed.entries[0].get("summary", ""))
    except Exception:  # It promises to take anything, and now and then does not.
        return ""


_ORDINARY_TAGS = (
    "p|a|br|img|b|i|u|s|em|strong|span|div|ul|ol|li|dl|dt|dd|h[1-6]|hr|blockquote|pre|code|figure"
    "|figcaption|table|thead|tbody|tr|th|td|font|center|small|sub|sup|iframe"
)
# feedparser takes these for text in the wrong encoding, and changes them.
_MISENCODED = r"[\x80-\x9f]|[\xc2-\xf4][\xa0-\xbf]"


@cache
def _ordinary() -> re.Pattern[str]:
    """Return a pattern for HTML with common tags, all in lower case, and quoted attributes."""
    text = r"[^<>&]++|&(?:amp|lt|gt|quot|apos|#(?:1[6-9]\d|[2-9]\d\d|[1-9]\d{3}));"
    value = r'"(?:[^<>&"]++|&amp;(?!#|amp;))*+"'
    attribute = rf' (?:(?:rel|type)="[a-z/ -]*+"|(?!rel=|type=|base=|xmlns)[a-z][a-z-]*+={value})'
    tag = rf"<(?:{_ORDINARY_TAGS})(?:{attribute})*+ ?/?>|</(?:{_ORDINARY_TAGS})>"
    lead = rf"(?:{text}|(?=</?div)(?:{tag}))*+"
    return re.compile(rf"(?P<lead>{lead})(?P<rest>(?:{text}|{tag})++)", re.ASCII)


def _ordinary_html(markup: str) -> str:
    """Return what feedparser would for the usual kind of raw HTML, or else "".

    feedparser is slow, and changes only four things in such HTML. It drops each <div> that comes
    before all other tags, gives an empty-element tag an end tag, decodes numeric references, and
    turns an attribute's &amp; into &.
    """
    found = _ordinary().fullmatch(markup)
    # Well-formed markup would go to feedparser's other parser, which has other habits.
    if not found or not tree.error_in(f"<html>{markup}</html>"):
        return ""
    if "<" in found["lead"]:
        markup = re.sub(r"<[^<>]*+>", "", found["lead"]) + found["rest"]
    if "/>" in markup:
        markup = re.sub(r"<(\w++)([^<>]*?) ?/>", r"<\1\2></\1>", markup)
    if "&" in markup:
        markup = re.sub(r"&#\d++;", lambda reference: unescaped(reference[0]), markup)
        markup = re.sub(r"<[^<>&]*+&[^<>]*+>", lambda tag: tag[0].replace("&amp;", "&"), markup)
    return "" if not markup.isascii() and re.search(_MISENCODED, markup) else markup.strip()
