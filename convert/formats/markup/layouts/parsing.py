"""Parses a layout into a tree with holes, and confirms that it was cut in the right places."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from convert.formats.markup import tree
from convert.formats.markup.layouts.cutting import VALUE_MARKS, Misfit
from convert.formats.markup.namespaces import Fault, Scope
from convert.formats.markup.sniffing import CONTAINERS
from convert.formats.markup.tracing import Hole
from convert.formats.markup.tree import Node

_MARK = f"([{''.join(VALUE_MARKS)}])"
_STAND_IN = "\ue000{}\ue000"


class Setting(NamedTuple):
    """All that a record's plan depends on, besides its layout and the parts cut out of it."""

    tag: str
    scope: Scope
    base: str | None
    list_key: str = ""  # For parts that were cut out of their records: the list that they go to.

    @property
    def end(self) -> str:
        return f"</{self.tag}>"


class Part(NamedTuple):
    """A kind of part that was cut out of the records."""

    mark: str
    tag: str
    key: str
    example: str


def parse(
    layout: str, holes: dict[str, Iterator[Hole]], setting: Setting, parts: list[Part]
) -> tuple[Node, list[Fault]]:
    """The layout as a tree with holes for its values, and what the parser says of it."""
    if re.search(r"<[!?](?!---->)", layout) or any(f"<{part.tag}" in layout for part in parts):
        raise Misfit
    pieces, stand_ins = re.split(_MARK, layout), _StandIns()
    pieces[1::2] = [stand_ins.add(next(holes[mark])) for mark in pieces[1::2]]
    text = f"<{setting.tag}>" * bool(setting.list_key) + "".join(pieces) + setting.end
    for part in parts:
        text = text.replace(f"<{part.mark}>", part.example)
    node, faults = tree.parse(text, setting.scope, stand_ins.element)
    _check_frame(node, setting, [(part.tag, layout.count(part.mark)) for part in parts])
    stand_ins.fill(node)
    return node, faults


def _check_frame(node: Node, setting: Setting, parts: list[tuple[str, int]]) -> None:
    """The scanner must see this very record here, and the parts must be its children."""
    _, *inner = node.walk()
    if any(each.name in CONTAINERS or each.tag.lower() == node.tag.lower() for each in inner):
        raise Misfit
    has_parts = any(number for _, number in parts)
    if node.scope is not setting.scope and (has_parts or ":" in node.tag):
        raise Misfit
    tags = [child.tag for child in node.children]
    if any(tags.count(tag) != number for tag, number in parts):
        raise Misfit


class _StandIns:
    """Texts that take the holes' places while a layout is parsed."""

    def __init__(self) -> None:
        self._holes: dict[str, Hole] = {}
        self._found: list[str] = []

    def add(self, hole: Hole) -> str:
        self._holes[text := _STAND_IN.format(len(self._holes))] = hole
        return text

    def element(
        self, tag: str, attributes: dict[str, str], outer: Scope, faults: list[Fault]
    ) -> Node:
        for name, text in attributes.items():
            value = self._hole_for(text)
            attributes[name] = str(value) if name.partition(":")[0] == "xmlns" else value
        return tree.element(tag, attributes, outer, faults)

    def fill(self, node: Node) -> None:
        """Each must be a whole text or a whole value, and none may be there by chance."""
        for each in list(node.walk()):
            each.content = list(map(self._hole_for, each.content))
        if sorted(self._found) != sorted(self._holes):
            raise Misfit

    def _hole_for(self, text: Any) -> Any:
        if not (isinstance(text, str) and text in self._holes):
            return text
        self._found.append(text)
        return self._holes[text]
