"""What the scanner needs to know of one XML format."""

from collections.abc import Iterable

from convert.formats.document import Document
from convert.formats.markup.namespaces import Scope
from convert.formats.markup.tracing import traced
from convert.formats.markup.tree import Node
from convert.model.records import Record
from convert.values import urls


class Dialect:
    roots: tuple[str, ...]
    records: tuple[str, ...]  # The usual one first.
    spaces: tuple[str, ...]  # The namespaces that a record may be in, besides its parent's.

    def __init__(self, document: Document) -> None:
        self.document = document
        document.is_markup = True

    @property
    def record(self) -> str:
        return self.records[0]

    def opened(self, node: Node, around: list[Node], line: int) -> None:
        """A start tag that is outside every record, and the elements around it."""

    def outer_text(self, around: list[Node], text: str, line: int) -> None:
        """Text in an element that is outside every record."""

    def closed_unopened(self, name: str, line: int) -> None:
        """An end tag that closes nothing."""

    def records_of(self, node: Node, line: int) -> Iterable[Record]:
        """Values may be holes (see `tracing`). It must not depend on earlier calls."""
        raise NotImplementedError

    def rescue(self, text: str, parent: Node) -> Node | None:
        """What can be saved of a record whose markup is beyond repair."""
        return None

    def lists(self, scope: Scope) -> dict[str, str]:
        """The tags of children that each add one item to a list, and the keys of the lists."""
        return {}

    def base(self, node: Node) -> str | None:
        """What a relative URL in `node` resolves against."""
        if node.scope.base is None:
            return self.document.base
        return _joined_base(self.document.base, node.scope.base)


@traced
def _joined_base(outer: str | None, inner: str) -> str | None:
    try:
        return str(urls.split(urls.join(outer, inner)))
    except urls.UnusableUrl:
        return outer
