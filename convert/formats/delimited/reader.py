"""Finds the table in delimited text."""

from collections.abc import Iterator

from convert.formats.delimited.cells import values_of
from convert.formats.delimited.layout import find_layout
from convert.formats.delimited.rows import RowReader
from convert.formats.document import Document
from convert.formats.tables.finding import pass_over
from convert.formats.tables.layout import Layout, Table
from convert.formats.tables.sample import is_filler
from convert.values.text import trim


def find_table(document: Document) -> Table | None:
    found = find_layout(document.head, is_table=True)
    if found is None:
        return None
    delimiter, layout = found
    return Table(
        layout, iter(RowReader(_data_lines(document, layout), delimiter, layout)), values_of
    )


def _data_lines(document: Document, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """Those above the table are taken as lines, since their quotes need not pair up."""
    top = layout.header.line if layout.header else layout.first_line
    for first, lines in document.lines():
        for number, line in enumerate(lines[: max(0, top - first)], first):
            if not _is_blank(text := trim(line)):
                pass_over(document, text, number)
        if (above := max(0, layout.first_line - first)) < len(lines):
            yield first + above, lines[above:]


def _is_blank(line: str) -> bool:
    return (
        not line.strip(',;\t|"')
        or line.lower().lstrip('"').startswith("sep=")
        or is_filler(values_of(line.split(",")))
    )
