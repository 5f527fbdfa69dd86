"""Turns the elements of a sitemap or an index into records, for `markup.scanner`."""

from collections.abc import Iterable, Iterator
from typing import Any

from convert import limits
from convert.errors import quoted, record_too_large
from convert.formats.document import Document
from convert.formats.markup import scanner
from convert.formats.markup.dialect import Dialect
from convert.formats.markup.namespaces import URIS, Scope
from convert.formats.markup.tracing import traced
from convert.formats.markup.tree import Node
from convert.lazy import LazyImport
from convert.model import schema
from convert.model.entry import CORE_FIELDS, Entry
from convert.model.records import Record
from convert.model.schema import Field, Kind, Shape
from convert.values.text import trim

_PARTS = {field.element: field for field in schema.PARTS}
_attribute_faults, _record_faults, _is_for_news = (
    LazyImport("convert.formats.sitemap.audit", name)
    for name in ("attribute_faults", "record_faults", "is_for_news")
)


def read_urlset(document: Document) -> Iterator[Iterable[Entry]]:
    return scanner.read(_Sitemap(document, "urlset", "url"))


def read_index(document: Document) -> Iterator[Iterable[Entry]]:
    return scanner.read(_Sitemap(document, "sitemapindex", "sitemap"))


class _Sitemap(Dialect):
    spaces = ("sitemap",)

    def __init__(self, document: Document, root: str, record: str) -> None:
        super().__init__(document, [root], [record])
        # Whatever the root's namespace is, it was meant to be the sitemap's.
        self._core = {"", "sitemap"}
        self._root_space = ""
        self._line = self._extensions_size = 0

    def opened(self, node: Node, around: list[Node], line: int) -> None:
        self._line = line
        if node.name in self.roots:
            self._core, self._root_space = {"", "sitemap", node.space}, node.space
            uri = node.scope.uri(node.tag.rpartition(":")[0])
            if uri != URIS["sitemap"]:
                said = f"the namespace {quoted(uri)}" if uri else "no namespace"
                message = f"<{node.tag}> has {said}; read as {URIS['sitemap']}"
                self.document.problem("namespace", message, line, subject=uri or node.tag)
            self._check_case(node)
            if self.document.is_pedantic:
                self.report(_attribute_faults(node), line)
                self.document.learn(may_be_empty=_is_for_news(node, self.document.source))
        elif around[-1].name in self.roots:
            self.document.add_metadata(node.tag)
            self._problem("stray-element", f"ignored <{node.tag}> outside every <{self.record}>")

    def outer_text(self, around: list[Node], text: str, line: int) -> None:
        node = around[-1]
        if node.name == "loc" and node.space in self._core:
            message = f"the <{node.tag}> {quoted(text.strip())} is outside every <{self.record}>"
            self.document.leave_out("broken-record", message, line, text.strip())

    def closed_unopened(self, name: str, line: int) -> None:
        if name == "loc":
            self.document.leave_out("broken-record", "this </loc> has no start tag", line, "</loc>")

    def records_of(self, node: Node, line: int) -> Iterator[Record]:
        self._line, self._extensions_size = line, 0
        self._check_case(node)
        if node.space != self._root_space:
            self._problem("namespace", f"<{node.tag}> is not in its root's namespace")
        if self.document.is_pedantic:
            self.report(_record_faults(node), line)
        inner, groups = self._untangle(node)
        for children in groups:
            if (record := self._record(node, children)) is not None:
                yield record, line, self.base(node)
        for child in inner:
            yield from self.records_of(child, line)

    def lists(self, scope: Scope) -> dict[str, str]:
        prefixes = {uri: prefix for prefix, uri in scope.all_declared().items() if prefix}
        return {
            f"{prefixes[uri]}:{field.element}": field.key
            for field in schema.PARTS
            if field.most > 1 and field.shape and (uri := URIS[field.shape.space]) in prefixes
        }

    def _is_core(self, child: Node, record: Node) -> bool:
        return child.space in self._core or child.space == record.space

    def _untangle(self, node: Node) -> tuple[list[Node], list[list[Node]]]:
        """Return the records nested in `node`, and its other children in a group per <loc>."""
        inner: list[Node] = []
        groups: list[list[Node]] = [[]]
        has_loc = False
        has_several = [child.name for child in node.children].count("loc") > 1
        for child in node.children:
            name = child.name if self._is_core(child, node) else ""
            if name == self.record:
                inner.append(child)
                continue
            if name == "loc" and has_several and trim(child.text):
                if has_loc:
                    groups.append([])
                has_loc = True
            groups[-1].append(child)
        if inner or len(groups) > 1:
            self._problem("structure", f"this <{node.tag}> holds more than one record")
        return inner, [] if inner and not groups[0] else groups

    def _record(self, node: Node, children: list[Node]) -> dict[str, Any] | None:
        record: dict[str, Any] = {}
        self._keep_attributes(node, "", record)
        for child in children:
            is_core = self._is_core(child, node)
            part = _PARTS.get(child.name)
            if is_core and child.name in CORE_FIELDS:
                if child.name == "loc" and child.children:
                    message = f"<{child.tag}> has markup in it: {quoted(child.inner())}"
                    self.document.leave_out("broken-record", message, self._line, node.standalone())
                    return None
                self._core_value(child, record)
            elif part and part.shape and self._is_part(child, part.shape, is_core):
                self._add(record, part, child)
            else:
                self._add_extension(record, child)
        if text := trim(node.text):
            if "loc" in record:
                self._problem("junk", f"moved the loose text {quoted(text, 40)} to extra")
                record["text"] = text
            else:
                self._problem("structure", f"read the text of <{node.tag}> as its <loc>")
                record["loc"] = text
        return record

    def _core_value(self, node: Node, record: dict[str, Any]) -> None:
        self._check_case(node)
        self._keep_attributes(node, node.name, record)
        if not trim(record.get(node.name, "")):
            record[node.name] = node.inner()
        elif trim(node.text):
            self._problem("structure", f"moved a second <{node.tag}> to extra")
            record.setdefault(f"repeated_{node.name}", []).append(trim(node.inner()))

    def _is_part(self, node: Node, shape: Shape, is_core: bool) -> bool:
        if shape is schema.ALTERNATE and node.attribute("rel").lower() != "alternate":
            if node.attribute("rel") or not node.attribute("hreflang"):
                return False  # Such as rel="amphtml".
            self._problem("bad-markup", f"read <{node.tag}> with no rel as an alternate")
        if node.space == shape.space:
            return True
        if is_core and (node.children or node.attribute("href")):
            self._problem("namespace", f"read <{node.tag}> as {shape.space}:{node.name}")
            return True
        return False

    def _add(self, record: dict[str, Any], field: Field, node: Node) -> None:
        self._check_case(node)
        if field.most == 1 and field.key in record:
            self._problem("structure", f"moved a second <{node.tag}> to extensions")
            self._add_extension(record, node)
            return
        value = self._part(node, field.shape) if field.shape else self._text(node, field)
        if field.most > 1:
            record.setdefault(field.key, []).append(value)
        else:
            record[field.key] = value

    def _text(self, node: Node, field: Field) -> str:
        if node.children and field.kind is Kind.TEXT:
            self._problem("bad-markup", f"read the markup in <{node.tag}> as text")
        return node.inner()

    def _part(self, node: Node, shape: Shape) -> dict[str, Any]:
        record: dict[str, Any] = {}
        self._part_attributes(node, "", shape, record)
        if own := shape.by_place.get(("", "")):
            record[own.key] = self._text(node, own)
            return record
        if text := trim(node.text):
            self._problem("junk", f"<{node.tag}> has the loose text {quoted(text, 40)}")
            record["loc" if shape is schema.IMAGE and not node.children else "text"] = text
        for child in self._unwrapped(node, shape, record):
            field = shape.elements.get(child.name)
            if field and (child.space == shape.space or child.space in self._core):
                if child.space != node.space:
                    self._problem("namespace", f"read <{child.tag}> as {shape.space}:{child.name}")
                if not field.shape and (field.most > 1 or field.key not in record):
                    self._part_attributes(child, child.name, shape, record)
                self._add(record, field, child)
            else:
                self._add_extension(record, child)
        return record

    def _unwrapped(self, node: Node, shape: Shape, record: dict[str, Any]) -> Iterator[Node]:
        for child in node.children:
            if not (child.name in shape.wrappers and child.children):
                yield child
                continue
            self._keep_attributes(child, child.name, record)
            if text := trim(child.text):
                self._problem("junk", f"<{child.tag}> has the loose text {quoted(text, 40)}")
                record[f"{child.name}_text"] = text
            yield from child.children

    @staticmethod
    def _part_attributes(node: Node, element: str, shape: Shape, record: dict[str, Any]) -> None:
        for name, value in node.attributes.items():
            field = shape.by_place.get((element, name.lower()))
            if shape is not schema.ALTERNATE or name.lower() != "rel":
                record[field.key if field else f"{element}@{name}"] = value

    @staticmethod
    def _keep_attributes(node: Node, element: str, record: dict[str, Any]) -> None:
        for name, value in node.attributes.items():
            if name != "xml:base":
                record[f"{element}@{name}"] = value

    def _add_extension(self, record: dict[str, Any], node: Node) -> None:
        xml = node.standalone()
        record.setdefault("extensions", []).append(xml)
        self._extensions_size += traced(len)(xml)  # Each repeats the namespaces that it uses.
        if self._extensions_size > limits.RECORD_SIZE + limits.MIB:
            raise record_too_large(self._line)

    def _check_case(self, node: Node) -> None:
        if not node.tag.endswith(node.name):
            self._problem("bad-markup", f"read <{node.tag}> as <{node.name}>")

    def _problem(self, code: str, message: str) -> None:
        self.document.problem(code, message, self._line)
