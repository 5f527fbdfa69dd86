"""Finds schema violations that lose no data. Only a pedantic reading looks for them."""

from collections.abc import Iterator, Sequence

from convert.errors import quoted
from convert.formats.markup.namespaces import URIS, Fault
from convert.formats.markup.tracing import traced
from convert.formats.markup.tree import Node
from convert.model import schema
from convert.model.entry import CORE_FIELDS
from convert.model.schema import Kind, Shape

_XSI = "http://www.w3.org/2001/XMLSchema-instance"
_WITH_SCHEMAS = ("", "sitemap", "xhtml", "image", "video", "news", "mobile", "pagemap")
_FREE_TEXT_ATTRIBUTES = (
    ("player_loc", "autoplay"),
    ("gallery_loc", "title"),
    ("uploader", "info"),
    ("link", "href"),
    ("link", "type"),
)
_PAGEMAP_ATTRIBUTES = {
    "template": ("src",),
    "dataobject": ("type", "id"),
    "attribute": ("name", "value"),
}
_PAGEMAP_CHILD = {"pagemap": "dataobject", "dataobject": "attribute"}
_SHAPES = {(field.shape.space, field.element): field.shape for field in schema.PARTS if field.shape}


def attribute_faults(node: Node) -> Iterator[Fault]:
    for name in node.attributes:
        if ":" not in name or node.scope.uri(name.partition(":")[0]) != _XSI:
            yield "schema", f"<{node.tag}> may not have the attribute {name}"


def record_faults(node: Node) -> Iterator[Fault]:
    allowed = CORE_FIELDS if node.name == "url" else ("loc", "lastmod")
    core = [child for child in node.children if child.space == node.space]
    yield from _order_faults(node, allowed)
    for element in (node, *core):
        yield from attribute_faults(element)
    for child in core:
        if child.name in CORE_FIELDS and child.name not in allowed:
            yield "schema", f"<{node.tag}> may not hold <{child.tag}>"
        elif child.name in allowed[1:]:
            yield from _text_faults(child, is_exact=child.name == "changefreq")
    for child in node.children:
        if child.space == "xhtml" and child.content:
            yield "schema", f"<{child.tag}> must be empty"
        if shape := _SHAPES.get((child.space, child.name)):
            yield from _part_faults(child, shape)
        elif child.space == "pagemap":
            yield from _pagemap_faults(child)
        elif child.space not in _WITH_SCHEMAS and child.space != node.space:
            yield "schema", f"<{child.tag}> is not in any search engine's schema"


def _pagemap_faults(pagemap: Node) -> Iterator[Fault]:
    for node in pagemap.walk():
        for name in node.attributes.keys() - _PAGEMAP_ATTRIBUTES.get(node.name, ()):
            yield "schema", f"<{node.tag}> may not have the attribute {name}"
        if node.name != "attribute" and node.text.strip():
            yield "schema", f"<{node.tag}> must not contain text"
        names = [child.name for child in node.children]
        if node.name == "pagemap" and names[:1] == ["template"]:
            del names[0]
        if set(names) - {_PAGEMAP_CHILD.get(node.name)}:
            yield "schema", f"<{node.tag}> has a child in the wrong place"


def is_for_news(root: Node, name: str | None) -> bool:
    """Guess whether this is a news sitemap. Many generators declare unused namespaces."""
    declared = root.scope.all_declared().values()
    is_named = "news" in (name or "").rpartition("/")[2].lower()
    return URIS["news"] in declared and (is_named or URIS["video"] not in declared)


def _order_faults(parent: Node, order: Sequence[str]) -> Iterator[Fault]:
    """Yield the first child that is out of order. Those that `order` omits belong last."""
    children, known = parent.children, [(parent.space, name) for name in order]
    names = [(child.space, child.name) for child in children]
    ranks = [known.index(name) if name in known else len(order) for name in names]
    for at in range(1, len(children)):
        if ranks[at] < ranks[at - 1]:
            yield "schema", f"<{children[at].tag}> must come before <{children[at - 1].tag}>"
            return


def _text_faults(node: Node, *, is_exact: bool) -> Iterator[Fault]:
    if not node.text.strip():
        yield "empty-element", f"<{node.tag}> is empty"
    elif is_exact and node.text != node.text.strip():
        yield "schema", f"<{node.tag}> may not have spaces around its value"


def _unseen_attributes(node: Node, shape: Shape) -> Iterator[Fault]:
    """Yield the faults that the writer misses: a wrapper's attributes, spaces, a link's lang."""
    for name, value in node.attributes.items():
        is_padded = not value or value != value.strip()
        is_language = shape is schema.ALTERNATE and name in ("lang", "xml:lang")
        if (
            node.name in shape.wrappers
            or (is_padded and (node.name, name) not in _FREE_TEXT_ATTRIBUTES)
            or (is_language and not traced(schema.HREFLANG.accepts)(value))
        ):
            yield "schema", f"<{node.tag}> may not have {name}={quoted(value, 40)}"


def _part_faults(node: Node, shape: Shape, wrapper: str = "") -> Iterator[Fault]:
    if not node.content and not node.attributes:
        yield "empty-element", f"<{node.tag}> is empty"
    elements = node.children if wrapper else [node, *node.children]
    for each in elements:
        yield from _unseen_attributes(each, shape)
    fields = [field for field in shape.fields if not field.attribute]
    order = [field.element if wrapper else field.wrapper or field.element for field in fields]
    yield from _order_faults(node, order)
    for child in node.children:
        if child.name in shape.wrappers:
            yield from _part_faults(child, shape, child.name)
        elif (field := shape.elements.get(child.name)) is None:
            continue
        elif field.wrapper != wrapper:
            yield "schema", f"<{child.tag}> does not belong in <{node.tag}>"
        elif field.shape:
            yield from _part_faults(child, field.shape)
        elif field.kind not in (Kind.TEXT, Kind.URL):
            yield from _text_faults(child, is_exact=False)
        elif field.rule and not traced(field.rule.accepts)(child.text):
            # The writer's rules see the value trimmed, and not at all if it is empty.
            text = child.text.strip()
            if not text or traced(field.rule.accepts)(text):
                expected = field.rule.expects
                yield "schema", f"<{child.tag}> must be {expected}, with no spaces around it"
