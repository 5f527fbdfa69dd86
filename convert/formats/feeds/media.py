"""Reads a feed item's Media RSS elements as videos."""

import re
from typing import Any

from convert.formats.markup.escaping import text_of_html
from convert.formats.markup.tracing import traced
from convert.formats.markup.tree import Node
from convert.values.text import trim

_DETAILS = ("thumbnail", "title", "description", "player", "keywords", "restriction", "price")
_TERMS = ("valid", "type")
_PRICE = {"value": "price", "currency": "currency", "type": "type"}
# YouTube's feeds still give their player as Flash.
_PLAYER_TYPE = "application/x-shockwave-flash"


def videos(children: list[Node]) -> list[dict[str, Any]]:
    """Return the videos in `children`, and remove from `children` whatever they used."""
    shared = [child for child in children if _is_detail(child)]
    used = _UsedValues()
    found = []
    for child in children:
        if child.space == "media" and child.name == "group":  # It holds versions of one video.
            contents = [node for node in child.children if _is_video(node)]
            contents.sort(key=lambda node: node.attribute("isdefault") != "true")
            found += [_video(content, child.children + shared, used) for content in contents[:1]]
        elif _is_video(child):
            found.append(_video(child, shared, used))
    used.cut_out()
    if found:
        children[:] = [child for child in children if _has_leftovers(child)]
    return found


class _UsedValues:
    """Notes the values that videos use, and removes them later, since videos may share one."""

    def __init__(self) -> None:
        self._taken: list[tuple[Node, str]] = []

    def text(self, node: Node | None) -> str:
        if node is None:
            return ""
        self._taken += (node, ""), (node, "type")
        text = trim(node.inner())
        return traced(text_of_html)(text) if node.attribute("type") == "html" else text

    def attribute(self, node: Node | None, name: str) -> str:
        if node is None:
            return ""
        self._taken.append((node, name))
        return node.attribute(name)

    def cut_out(self) -> None:
        for node, name in self._taken:
            node.attributes = {k: v for k, v in node.attributes.items() if k.lower() != name}
            if not name:
                node.content = []


def _has_leftovers(node: Node) -> bool:
    if node.space not in ("media", "dcterms"):
        return True
    node.content = [
        item
        for item in node.content
        if (_has_leftovers(item) if isinstance(item, Node) else trim(item))
    ]
    return bool(node.content or node.attributes)


def _is_detail(node: Node) -> bool:
    if node.space == "dcterms":
        return node.name in _TERMS
    is_other_restriction = node.name == "restriction" and node.attribute("type") != "country"
    return node.space == "media" and node.name in _DETAILS and not is_other_restriction


def _is_video(node: Node) -> bool:
    if (node.space, node.name) != ("media", "content"):
        return False
    kind = node.attribute("type").lower()
    return node.attribute("medium") == "video" or kind.startswith("video/") or kind == _PLAYER_TYPE


def _video(content: Node, outer: list[Node], take: _UsedValues) -> dict[str, Any]:
    details = list(filter(_is_detail, content.children + outer))
    innermost = {node.name: node for node in reversed(details)}.get
    take.attribute(content, "medium")
    player = take.attribute(innermost("player"), "url")
    is_player = content.attribute("type").lower() == _PLAYER_TYPE
    url = "" if is_player and player else take.attribute(content, "url")
    valid = take.text(innermost("valid"))
    prices = [
        {key: take.attribute(node, name) for key, name in _PRICE.items()}
        for node in details
        if node.name == "price" and node.attribute("type") != "subscription"
    ]
    kinds = [take.attribute(node, "type") for node in details if node.name == "price"]
    kind = innermost("type")
    is_live = kind and trim(kind.text) == "live-video" and take.text(kind)
    return {
        "thumbnail_loc": take.attribute(innermost("thumbnail"), "url"),
        "title": take.text(innermost("title")),
        "description": take.text(innermost("description")),
        "content_loc": "" if is_player else url,
        "player_loc": player or (url if is_player else ""),
        "duration": take.attribute(content, "duration"),
        "publication_date": _term(valid, "start"),
        "expiration_date": _term(valid, "end"),
        "tags": take.text(innermost("keywords")).split(","),
        "restriction": take.text(innermost("restriction")).upper(),
        "restriction_relationship": take.attribute(innermost("restriction"), "relationship"),
        "prices": prices,
        "requires_subscription": "yes" if "subscription" in kinds else None,
        "live": "yes" if is_live else None,
    }


@traced
def _term(period: str, name: str) -> str:
    return str(dict(re.findall(r"(start|end)\s*=\s*([^;\s]+)", period)).get(name, ""))
