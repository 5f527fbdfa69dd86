"""The code that all table formats share.

A format only supplies rows of cells. From there, `finding` locates the header, `columns` decides
which column fills which field, and `records` turns the rows into entries.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Self

from msgspec import Struct

from convert.errors import InputError
from convert.formats.document import Document
from convert.model.entry import Entry

if TYPE_CHECKING:
    from convert.formats.tables.layout import Table


class TableReader(Struct, frozen=True):
    """The reader of a table format. To get the raw rows of any table, call `find` alone."""

    # It returns None if no row names the URL's column or holds a URL.
    find: "Callable[[Document], Table | None]"

    @classmethod
    def of_rows(cls, rows: Callable[[Document], Iterable[list[str]]]) -> Self:
        """Return a reader, given a function that yields every row of a document as texts."""
        from convert.formats.tables.finding import find_table

        return cls(lambda document: find_table(rows(document), document))

    def __call__(self, document: Document) -> Iterator[Iterable[Entry]]:
        from convert.formats.tables.finding import drawn_table_advice, header_in, without_url_column
        from convert.formats.tables.records import entries_of

        if table := self.find(document):
            return entries_of(table, document)
        if drawn := drawn_table_advice(document.head):
            raise InputError(drawn, line=1, code="ambiguous-column")
        headers = document.summary().header or header_in(document.head)
        raise without_url_column(headers, "ambiguous-column")
