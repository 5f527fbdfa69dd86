"""Recognises an XML format by its root element, even after junk such as a PHP warning."""

import re
from functools import lru_cache

from convert.errors import quoted
from convert.formats.head import Head

ROOTS = ("urlset", "sitemapindex", "rss", "rdf", "feed")
CONTAINERS = (*ROOTS, "channel")  # These elements hold records.

_START_TAG = re.compile(r"(?s)<!--.*?(?:-->|\Z)|<(?:[\w.-]++:)?([a-zA-Z][\w.-]*+)(?=[\s/>]|\Z)")
# A cell or a JSON string may quote a sitemap. A PHP warning starts no line or cell with a URL.
_OTHER_DATA = r'(?m)\A[\[{]\s*["{]|(?:^|[,;\t|])"?https?://'


def root_of(head: Head) -> str | None:
    return _root(head.text)


@lru_cache(maxsize=1)
def _root(text: str) -> str | None:
    for tag in _START_TAG.finditer(text):
        if tag[1] and tag[1].lower() in ROOTS:
            before = text[: tag.start()].lstrip()
            is_quoted = before[:1] not in "<" and re.search(_OTHER_DATA, before)
            return None if is_quoted else tag[1].lower()
    return None


def what_else(head: Head) -> str | None:
    """Describe markup that is neither a sitemap nor a feed, for an error message."""
    if not head.content or not head.content[0].startswith("<"):
        return None
    first = next((tag[1] for tag in _START_TAG.finditer(head.text) if tag[1]), None)
    says = re.search(r"(?i)<(?:title|message)>([^<]++)</", head.text)
    detail = f" ({quoted(says[1].strip())})" if says else ""
    if first == "opml":
        return f"this is an OPML list of feeds{detail}, not a sitemap; name the feeds as inputs"
    if re.search(r"(?i)<(?:!doctype html|html|head|body|div|br|h1|p|script)[\s/>]", head.text):
        return f"this is an HTML page{detail}, not a sitemap"
    if first is None:
        return "this XML has no root element; is it cut off?"
    kind = "an XML error document" if re.search("(?i)error|fault", first) else "an XML document"
    return f"this is {kind} with the root <{first}>{detail}, not a sitemap or a feed"
