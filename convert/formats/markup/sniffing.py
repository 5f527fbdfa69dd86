"""Recognises an XML format by its root element, even after junk such as a PHP warning."""

import re
from functools import lru_cache

from convert.formats.head import Head

ROOTS = ("urlset", "sitemapindex", "rss", "rdf", "feed")
CONTAINERS = (*ROOTS, "channel")  # These elements hold records.

START_TAG = re.compile(r"(?s)<!--.*?(?:-->|\Z)|<(?:[\w.-]++:)?([a-zA-Z][\w.-]*+)(?=[\s/>]|\Z)")
# A cell or a JSON string may quote a sitemap. A PHP warning starts no line or cell with a URL.
_OTHER_DATA = r'(?m)\A[\[{]\s*["{]|(?:^|[,;\t|])"?https?://'


def root_of(head: Head) -> str | None:
    return _root(head.text)


@lru_cache(maxsize=1)
def _root(text: str) -> str | None:
    for tag in START_TAG.finditer(text):
        if tag[1] and tag[1].lower() in ROOTS:
            before = text[: tag.start()].lstrip()
            is_quoted = before[:1] not in "<" and re.search(_OTHER_DATA, before)
            return None if is_quoted else tag[1].lower()
    return None
