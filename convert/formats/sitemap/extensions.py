"""Checks the elements that an entry keeps as XML, before they are written into a sitemap."""

import re
from functools import lru_cache

from convert.errors import InputError
from convert.formats.markup import tree
from convert.formats.markup.namespaces import PART_SPACES, URIS, Scope
from convert.model.entry import CORE_FIELDS

_PAGEMAP_ATTRIBUTES = {"Template": "src", "DataObject": "type", "Attribute": "name", "PageMap": ""}


def checked(text: str) -> tuple[str, str]:
    """An extension as it may stand in a sitemap, empty if it may not, and any fault in it."""
    return (_checked_short if len(text) < 500 else _checked)(text)


def _checked(text: str) -> tuple[str, str]:
    try:
        node, _ = tree.parse(text, Scope())
        xml = node.standalone(default_uri=URIS["sitemap"])
        tree.feed(tree.guarded_parser(" "), xml)
    except (tree.Malformed, InputError):
        return "", "it is not one well-formed element"
    # Some parsers refuse the whole file for one such namespace.
    uris = {each.scope.uri(each.tag.rpartition(":")[0]) for each in node.walk()}
    if not all(re.fullmatch(r"[\w.~!$&'()*+,;=:@/?#%-]*", uri, re.ASCII) for uri in uris):
        return "", "its namespace is not a URI"
    is_link = (node.space, node.name) == ("xhtml", "link")
    if is_link or node.space not in ("", "sitemap", *PART_SPACES):
        return xml, _schema_fault(node)
    if node.space in ("", "sitemap") and node.name in (*CORE_FIELDS, "url", "sitemap"):
        return "", "it would be read as the sitemap's own element"
    return xml, f"the schemas have no place for <{node.tag}> here"


_checked_short = lru_cache(maxsize=256)(_checked)


def _schema_fault(node: tree.Node) -> str:
    """For the two extensions that have a schema and no fields of ours."""
    if node.space == "mobile" and (node.name != "mobile" or node.attributes or node.content):
        return f"<{node.tag}> must be an empty <mobile> without attributes"
    if node.space == "pagemap":
        for element in node.walk():
            needed = _PAGEMAP_ATTRIBUTES.get(element.tag.rpartition(":")[2])
            if needed is None:
                return f"a PageMap may not hold <{element.tag}>"
            if needed and needed not in element.attributes:
                return f"<{element.tag}> has no {needed}"
    return ""
