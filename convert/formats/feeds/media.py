"""Media RSS, read as videos."""

import re
from typing import Any

from convert.formats.markup.tree import Node
from convert.values.text import trim

_DETAILS = ("thumbnail", "title", "description", "player", "keywords", "restriction", "price")
_TERMS = ("valid", "type")
# YouTube's feeds still give their player as Flash.
_PLAYER_TYPE = "application/x-shockwave-flash"


def videos(children: list[Node]) -> tuple[list[dict[str, Any]], list[Node]]:
    """The videos among an item's children, and the children that they did not use."""
    shared = [child for child in children if _is_detail(child)]
    found = []
    rest = []
    for child in children:
        if child.space == "media" and child.name == "group":
            # A group holds versions of one video. `extra` keeps what we have no field for.
            contents = [node for node in child.children if _is_video(node)]
            contents.sort(key=lambda node: node.attribute("isdefault") != "true")
            found += [_video(content, child.children + shared) for content in contents[:1]]
            if not contents or len(child.children) > 1 + sum(map(_is_detail, child.children)):
                rest.append(child)
        elif _is_video(child):
            found.append(_video(child, shared))
            if not all(map(_is_detail, child.children)):
                rest.append(child)
        else:
            rest.append(child)
    return found, [child for child in rest if not (found and _is_detail(child))]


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


def _video(content: Node, outer: list[Node]) -> dict[str, Any]:
    details = list(filter(_is_detail, content.children + outer))
    innermost = {node.name: node for node in reversed(details)}

    def text(name: str) -> str:
        return trim(innermost[name].inner()) if name in innermost else ""

    def attribute(name: str, attribute: str) -> str:
        return innermost[name].attribute(attribute) if name in innermost else ""

    is_player = content.attribute("type").lower() == _PLAYER_TYPE
    url = content.attribute("url")
    valid = dict(re.findall(r"(start|end)\s*=\s*([^;\s]+)", text("valid")))
    prices = [node for node in details if node.name == "price"]
    kinds = [price.attribute("type") for price in prices]
    return {
        "thumbnail_loc": attribute("thumbnail", "url"),
        "title": text("title"),
        "description": text("description"),
        "content_loc": "" if is_player else url,
        "player_loc": attribute("player", "url") or (url if is_player else ""),
        "duration": content.attribute("duration"),
        "publication_date": valid.get("start"),
        "expiration_date": valid.get("end"),
        "tags": text("keywords").split(","),
        "restriction": text("restriction").upper(),
        "restriction_relationship": attribute("restriction", "relationship"),
        "prices": [
            {
                "value": price.attribute("price"),
                "currency": price.attribute("currency"),
                "type": kind,
            }
            for price, kind in zip(prices, kinds, strict=True)
            if kind != "subscription"
        ],
        "requires_subscription": "yes" if "subscription" in kinds else None,
        "live": "yes" if text("type") == "live-video" else None,
    }
