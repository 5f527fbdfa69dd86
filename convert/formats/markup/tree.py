"""Parses one element into a small tree of `Node`s, and writes such trees back as XML.

`parse` is strict. `parse_leniently` retries after the mending of repairs.py.
"""

from collections.abc import Callable, Iterator
from pyexpat import ExpatError, ParserCreate, XMLParserType

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser
from msgspec import Struct

from convert import limits
from convert.errors import InputError, nested_too_deep, too_many_elements
from convert.formats.markup.escaping import escape, escape_attribute
from convert.formats.markup.namespaces import URIS, Fault, Scope
from convert.formats.markup.tracing import joined, traced
from convert.lazy import LazyImport

# Most files need no repair, so that code is loaded only for the first one.
repair: Callable[[str], tuple[str, list[Fault]]] = LazyImport(
    "convert.formats.markup.repairs", "repair"
)
_GUARDS = DefusedXMLParser()
_escape, _escape_attribute = traced(escape), traced(escape_attribute)


class Node(Struct, gc=False):
    tag: str  # As written.
    space: str  # See `namespaces.space_of`.
    name: str  # Without its prefix, in lower case.
    attributes: dict[str, str]  # Without the namespace declarations.
    scope: Scope
    content: "list[Node | str]"

    @property
    def children(self) -> "list[Node]":
        return [item for item in self.content if isinstance(item, Node)]

    @property
    def text(self) -> str:
        """The element's own text, without its children's."""
        return joined([item for item in self.content if isinstance(item, str)])

    def attribute(self, name: str) -> str:
        """Return the trimmed value, or "". `name` is in lower case and has no prefix."""
        for written, value in self.attributes.items():
            if written.rpartition(":")[2].lower() == name:
                return value.strip()
        return ""

    def walk(self) -> "Iterator[Node]":
        yield self
        for child in self.children:
            yield from child.walk()

    def inner(self) -> str:
        """Return the element's text, or its inner markup if it has child elements."""
        return joined(list(map(_markup, self.content))) if self.children else self.text

    def standalone(self, default_uri: str = "") -> str:
        """Return the element as XML that declares every namespace that it uses."""
        return _standalone(self, {"xml": URIS["xml"], "": default_uri})


class Malformed(Exception):
    pass


def guarded_parser(namespace_separator: str | None = None) -> XMLParserType:
    """Return a parser that refuses entities and ignores any declared encoding."""
    parser = ParserCreate("utf-8", namespace_separator)
    parser.EntityDeclHandler = _GUARDS.defused_entity_decl
    parser.UnparsedEntityDeclHandler = _GUARDS.defused_unparsed_entity_decl
    parser.ExternalEntityRefHandler = _GUARDS.defused_external_entity_ref_handler  # type: ignore[assignment]
    return parser


def feed(parser: XMLParserType, text: str) -> None:
    try:
        parser.Parse(text, True)
    except ExpatError as error:
        raise Malformed(str(error).partition(":")[0]) from None
    except DefusedXmlException:
        raise entities_refused() from None


def error_in(text: str) -> str:
    """Return why `text` is not well-formed, or "" if it is. This is much quicker than `parse`."""
    try:
        feed(guarded_parser(), text)
    except Malformed as error:
        return str(error)
    return ""


def rescue_fault(error: object) -> Fault:
    return "rescued-item", f"kept the complete parts of this damaged record: {error}"


def entities_refused() -> InputError:
    message = "entity declarations and external references are refused; remove the DOCTYPE"
    return InputError(message, code="entity-refused")


def element(tag: str, attributes: dict[str, str], outer: Scope, faults: list[Fault]) -> Node:
    scope = outer
    if attributes:
        scope = outer.inside(attributes, faults)
        attributes = {
            name: value for name, value in attributes.items() if name.partition(":")[0] != "xmlns"
        }
    prefix, _, name = tag.rpartition(":")
    return Node(tag, scope.space(prefix, faults), name.lower(), attributes, scope, [])


def parse(text: str, scope: Scope, make: Callable[..., Node] = element) -> tuple[Node, list[Fault]]:
    """Parse one element. Prefixes are resolved here, since expat fails on undeclared ones."""
    faults: list[Fault] = []
    top = Node("", "", "", {}, scope, [])
    open_nodes = [top]
    count = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal count
        count += 1
        if len(open_nodes) > limits.NESTING:
            # Raw HTML with many a <br> in it is not deep but broken, and may be rescued.
            if text.count("<") <= limits.RESCUED_TAGS:
                feed(guarded_parser(), text)
            raise nested_too_deep()
        if count > limits.RECORD_ELEMENTS:
            raise too_many_elements()
        parent = open_nodes[-1]
        node = make(tag, attributes, parent.scope, faults)
        parent.content.append(node)
        open_nodes.append(node)

    parser = guarded_parser()
    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_nodes.pop()
    parser.CharacterDataHandler = lambda data: open_nodes[-1].content.append(data)
    feed(parser, text)
    return top.children[0], list(dict.fromkeys(faults))


def _tagged(node: Node, attributes: dict[str, str], inside: list[str]) -> str:
    pieces = [f"<{node.tag}"]
    for name, value in attributes.items():
        pieces += f' {name}="', _escape_attribute(value), '"'
    return joined([*pieces, ">", *inside, f"</{node.tag}>"] if any(inside) else [*pieces, "/>"])


def _markup(item: Node | str) -> str:
    if isinstance(item, str):
        return _escape(item)
    return _tagged(item, item.attributes, list(map(_markup, item.content)))


def _standalone(node: Node, declared: dict[str, str]) -> str:
    used = [node.tag.rpartition(":")[0]]
    used += [name.partition(":")[0] for name in node.attributes if ":" in name]
    new = {prefix: node.scope.uri(prefix) for prefix in used}
    new = {prefix: uri for prefix, uri in new.items() if declared.get(prefix) != uri}
    declared = declared | new if new else declared
    inside = [
        _escape(item) if isinstance(item, str) else _standalone(item, declared)
        for item in node.content
    ]
    declarations = {f"xmlns:{prefix}".rstrip(":"): uri for prefix, uri in new.items()}
    return _tagged(node, declarations | node.attributes, inside)


def parse_leniently(text: str, scope: Scope) -> tuple[Node, list[Fault]]:
    try:
        return parse(text, scope)
    except Malformed:
        mended, repairs = repair(text)
        if not repairs:
            raise
    node, faults = parse(mended, scope)
    return node, repairs + faults


def parse_start_tag(tag: str, scope: Scope) -> tuple[Node, list[Fault]]:
    """Return the element that `tag` opens, without its content."""
    return parse_leniently(tag[:-1].removesuffix("/") + "/>", scope)
