"""What the schemas refuse although it costs no data. Only `check` asks for these."""

from collections.abc import Iterator, Sequence

from convert.formats.markup.tree import Node
from convert.model import schema
from convert.model.entry import CORE_FIELDS
from convert.model.schema import Kind, Shape

_XSI = "http://www.w3.org/2001/XMLSchema-instance"
_SHAPES = {(field.shape.space, field.element): field.shape for field in schema.PARTS if field.shape}


def root_faults(node: Node) -> Iterator[str]:
    for name in node.attributes:
        if ":" not in name or node.scope.uri(name.partition(":")[0]) != _XSI:
            yield f"<{node.tag}> may not have the attribute {name}"


def record_faults(node: Node) -> Iterator[str]:
    allowed = CORE_FIELDS if node.name == "url" else ("loc", "lastmod")
    core = [child for child in node.children if child.space == node.space]
    yield from _order_faults(node, node.children, allowed)
    for element in (node, *core):
        yield from root_faults(element)
    for child in core:
        if child.name in CORE_FIELDS and child.name not in allowed:
            yield f"<{node.tag}> may not hold <{child.tag}>"
        elif child.name in allowed[1:]:
            yield from _text_faults(child, is_exact=child.name == "changefreq")
    for child in node.children:
        if shape := _SHAPES.get((child.space, child.name)):
            yield from _part_faults(child, shape)


def _order_faults(parent: Node, children: list[Node], order: Sequence[str]) -> Iterator[str]:
    """Elements that `order` does not name come last."""
    ranks = [
        order.index(child.name)
        if child.space == parent.space and child.name in order
        else len(order)
        for child in children
    ]
    for at in range(1, len(children)):
        if ranks[at] < ranks[at - 1]:
            yield f"<{children[at].tag}> must come before <{children[at - 1].tag}>"
            return


def _text_faults(node: Node, *, is_exact: bool) -> Iterator[str]:
    if not node.text.strip():
        yield f"<{node.tag}> is empty"
    elif is_exact and node.text != node.text.strip():
        yield f"<{node.tag}> may not have spaces around its value"


def _part_faults(node: Node, shape: Shape, wrapper: str = "") -> Iterator[str]:
    if not node.content and not node.attributes:
        yield f"<{node.tag}> is empty"
    fields = [field for field in shape.fields if not field.attribute]
    order = [field.element if wrapper else field.wrapper or field.element for field in fields]
    yield from _order_faults(node, node.children, order)
    for child in node.children:
        if child.name in shape.wrappers:
            yield from _part_faults(child, shape, child.name)
        elif (field := shape.elements.get(child.name)) is None:
            continue
        elif field.wrapper != wrapper:
            yield f"<{child.tag}> does not belong in <{node.tag}>"
        elif field.shape:
            yield from _part_faults(child, field.shape)
        elif field.kind not in (Kind.TEXT, Kind.URL):
            yield from _text_faults(child, is_exact=False)
        elif field.rule and not field.rule.accepts(child.text):
            # The writer's rules see the value trimmed, and not at all if it is empty.
            text = child.text.strip()
            if not text or field.rule.accepts(text):
                yield f"<{child.tag}> must be {field.rule.expects}, with no spaces around it"
