"""Finds the table among rows of cells."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from convert.errors import Problem, quoted
from convert.formats.document import Document
from convert.formats.head import SAMPLE_LINES
from convert.formats.tables.header import find_header
from convert.formats.tables.layout import Rows, Table
from convert.formats.tables.sample import Row, is_filler
from convert.values import urls
from convert.values.text import all_trimmed

_ROWS_AT_ONCE = 500


class AboveTable(Problem, frozen=True):
    """The note for a row above the table, which keeps that row's text."""

    text: str = ""


def find_table(cells: Iterable[list[str]], document: Document) -> Table | None:
    rest = (Row(number, number + 1, row) for number, row in enumerate(cells, 1))
    start = list(islice((row for row in rest if any(row.cells)), SAMPLE_LINES))
    trimmed = (row._replace(cells=all_trimmed(row.cells)) for row in start)
    sample = [row for row in trimmed if not is_filler(row.cells)]
    if not (layout := find_header(sample, document.choices.for_url)):
        return None
    for row in sample:
        if row.line < layout.first_line and row is not layout.header:
            pass_over(document, " ".join(filter(None, row.cells)), row.line)
    below = (row for row in start if row.line >= layout.first_line)
    return Table(layout, _in_lots(chain(below, rest)))


def pass_over(document: Document, text: str, line: int) -> None:
    """For a row above the table."""
    if urls.is_web(text) and " " not in text:
        document.leave_out("broken-record", "this URL is above the table", line, text)
    else:
        message = f"{quoted(text, 40)} is above the table"
        document.buffer.add(AboveTable("skipped-text", message, document.source, line, text))
        document.add_metadata("title rows", text)


def _in_lots(rows: Iterator[Row]) -> Iterator[Rows]:
    while lot := list(islice(rows, _ROWS_AT_ONCE)):
        yield Rows([row.line for row in lot], [row.cells for row in lot])
