"""The base class of the XML readers. The scanner finds the markup, and a dialect interprets it."""

from collections.abc import Iterable, Sequence
from typing import Any

from convert.formats.document import Document
from convert.formats.markup.namespaces import Fault, Scope
from convert.formats.markup.tracing import traced
from convert.formats.markup.tree import Node
from convert.model.records import Record
from convert.values import urls


class Dialect:
    spaces: tuple[str, ...]  # The namespaces that a record may be in, besides its parent's.
    site: str | None = None  # The site that the document names, which is the last choice of a base.

    def __init__(self, document: Document, roots: Sequence[str], records: Sequence[str]) -> None:
        self.document = document
        self.roots = roots
        self.records = records
        self.record = records[0]  # Messages use this name, which is the usual one.
        document.is_markup = True

    def opened(self, node: Node, around: list[Node], line: int) -> None:
        """Handle a start tag outside every record. `around` holds its ancestors."""

    def outer_text(self, around: list[Node], text: str, line: int) -> None:
        """Handle the text of an element that is outside every record."""

    def closed_unopened(self, name: str, line: int) -> None:
        """Handle an end tag that has no start tag."""

    def records_of(self, node: Node, line: int) -> Iterable[Record]:
        """Yield the element's records, whatever came before. Follow the rules in `tracing`."""
        raise NotImplementedError

    def rescue(self, text: str, parent: Node) -> Node | None:
        """Return what can be saved of a record whose markup is beyond repair."""
        return None

    def rescued_markup(self, text: str) -> str:
        """Return XML that parses to what `rescue` gives, or "" to leave the record to `rescue`."""
        return ""

    def lists(self, scope: Scope) -> dict[str, str]:
        """Map the tag of each child that adds one item to a list to that list's key."""
        return {}

    def extra_prefixes(self, tag: str, scope: Scope) -> list[str]:
        """Return the prefixes of the children that a `tag` record only copies, with `as_extra`."""
        return []

    def report(self, faults: Iterable[Fault], line: int | None) -> None:
        for code, message, *subject in faults:
            self.document.problem(code, message, line, subject=subject[0] if subject else None)

    def base(self, node: Node) -> str | None:
        """Return the URL against which relative URLs in `node` are resolved."""
        if node.scope.base is None:
            return self.document.base
        return _joined_base(self.document.base, node.scope.base)


def as_extra(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return tags and their values as a dict. A tag that is repeated gets a list of values."""
    if len(extra := dict(fields)) == len(fields):
        return extra
    found: dict[str, list[Any]] = {}
    for tag, value in fields:
        found.setdefault(tag, []).append(value)
    return {tag: values[0] if len(values) == 1 else values for tag, values in found.items()}


@traced
def _joined_base(outer: str | None, inner: str) -> str | None:
    try:
        return str(urls.split(urls.join(outer, inner)))
    except urls.UnusableUrl:
        return outer
