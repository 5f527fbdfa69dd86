"""Saves a feed item whose markup is beyond repair, such as one with raw HTML in it.

Each child that is whole is parsed as usual, so URLs and dates stay exact. feedparser, which
would alter those, reads only the text of the broken children.
"""

import io
import re

from convert import limits
from convert.formats.markup import tree
from convert.formats.markup.escaping import legal
from convert.formats.markup.namespaces import Scope
from convert.formats.markup.repair import parse_leniently, parse_start_tag, repair
from convert.formats.markup.tree import Malformed, Node

_START_TAG = r"<([^\W\d][\w:.-]*+)[^<>]*+>"
_ADDRESSES = ("link", "guid", "id", "origlink")


def rescue(text: str, scope: Scope) -> Node | None:
    start_tag = re.compile(_START_TAG)
    opening = start_tag.match(text)
    if not opening or len(text) > limits.RESCUED_SIZE or text.count("<") > limits.RESCUED_TAGS:
        return None
    item = _empty(opening, scope)
    at = opening.end()
    while tag := start_tag.search(text, at):
        at = tag.end()
        if tag[0].endswith("/>"):
            item.content.append(_empty(tag, item.scope))
        elif (end := text.find(closing := f"</{tag[1]}>", at)) >= 0:
            inside, at = text[at:end], end + len(closing)
            try:
                item.content.append(parse_leniently(tag[0] + inside + closing, item.scope)[0])
            except Malformed:
                if (child := _empty(tag, item.scope)).name not in _ADDRESSES:
                    child.content.append(_through_feedparser(inside))
                    item.content.append(child)
    return item if any(child.name in _ADDRESSES for child in item.children) else None


def _empty(tag: re.Match[str], scope: Scope) -> Node:
    try:
        return parse_start_tag(tag[0], scope)[0]
    except Malformed:
        return tree.element(tag[1], {}, scope, [])


def _through_feedparser(markup: str) -> str:
    import feedparser

    item = f"<item><description>{repair(markup)[0]}</description></item>"
    feed = f'<rss version="2.0"><channel>{item}</channel></rss>'
    try:
        # Given a string or bytes, it would try them as a path or a URL.
        parsed = feedparser.parse(
            io.BytesIO(feed.encode()), sanitize_html=False, resolve_relative_uris=False
        )
        text = str(parsed.entries[0].get("summary", ""))
    except Exception:  # It promises to take anything, and now and then does not.
        text = ""
    return text or legal(markup).removeprefix("<![CDATA[")
