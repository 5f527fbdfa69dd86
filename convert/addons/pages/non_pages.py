"""Recognises the HTML files of a built site that hold no page, by their content.

Exporters save feeds and JSON as `feed/index.html`, and generators leave stubs and fragments behind.
"""

import os
import re

from convert.addons.pages import verdicts
from convert.formats.markup.sniffing import ROOTS

FRAGMENT = "template"
_INCLUDE = "<!--#include"  # The server puts another file there, which may hold the page's head.
_PAGE_TAG = rf"(?i)<(?:!doctype|html|head|meta|title|body)\b|{_INCLUDE}"
_COMMENT = r"<!--(?s:.*?)(?:-->|\Z)"
_JSON = r'\s*+(?:\[\s*+)?\{\s*+["}]'  # Its strings may hold whole pages.
# This finds the first element, and the XML declaration and namespace that mark it as XML.
_FIRST_ELEMENT = (
    rf"\s*+(?P<declared><\?xml\s)?(?:{_COMMENT}|<[!?][^>]*+>|[^<]++)*+"
    r"<(?P<name>[\w:.-]++)(?P<namespace>[^>]*?\sxmlns)?"
)
_PAGE_OR_ROOT = rf"{_PAGE_TAG}|<({'|'.join(ROOTS)})[\s>]"
_PAGE_STARTS = ("html", "head", "meta", "title", "body")
# These tags show nothing as long as there is no text between them.
_BLANK = (
    rf"(?i)(?:\s++|{_COMMENT}|<[!?][^>]*+>"
    r"|</?(?:html|head|meta|link|base|title|body|main|div|p|span|br)(?:[\s/][^>]*+)?>)*+"
)
_STUB_SIZE = 2048
# This matches a script whose first act is to leave the page.
_LEAVING_SCRIPT = (
    r"<script[^<>]*+>\s*+(?:window\.|document\.)?location"
    r"(?:\.replace\(|\.assign\(|(?:\.href)?\s*+=(?!=))\s*+(?!.#)"
)


def why_no_page(name: str, text: str) -> tuple[str, str] | None:
    """Return the reason why a file is not a page, as a word and as a sentence, if there is one."""
    if not text.strip():
        return "empty", "the file is empty"
    if re.match(_JSON, text) or _is_xml(text):
        return "not-html", "it holds JSON or XML, and not HTML"
    is_all_comment = text.lstrip().startswith("<!--") and "-->" not in text  # It may be cut short.
    if not (re.search(_PAGE_TAG, text) or is_all_comment):
        if not os.path.basename(name).startswith("index."):
            return FRAGMENT, "it has no html, head or title tag"
        if not text.lstrip().startswith("<"):
            return "not-html", "it holds plain text, and not HTML"
    if is_script_stub(text):
        return verdicts.REDIRECT, "a script sends its visitors elsewhere"
    return None


def is_blank(text: str) -> bool:
    """Return whether a document has no title, and nothing to show or to run."""
    return _INCLUDE not in text and bool(re.fullmatch(_BLANK, text))


def is_script_stub(text: str) -> bool:
    """Return whether a page only redirects by a script, as Next.js exports a redirect."""
    if 'id="__next_error__"' in text[:_STUB_SIZE]:
        return "NEXT_REDIRECT" in text
    return len(text) < _STUB_SIZE and bool(re.search(_LEAVING_SCRIPT, re.sub(_COMMENT, "", text)))


def _is_xml(text: str) -> bool:
    # A PHP warning may stand before a feed's root.
    if (root := re.search(_PAGE_OR_ROOT, text)) and root[1]:
        return True
    first = re.match(_FIRST_ELEMENT, text)
    if not first or first["name"].lower() in _PAGE_STARTS:
        return False
    return bool(first["declared"] or (first["namespace"] and first["name"] != "svg"))
