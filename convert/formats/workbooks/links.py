"""A link whose text is no URL has two values, so its column gets a second one."""

from collections.abc import Callable, Iterator

from convert.formats.chosen import url_choice
from convert.formats.document import Document
from convert.formats.tables.finding import find_table
from convert.formats.tables.header import names_url
from convert.formats.tables.layout import Layout
from convert.formats.workbooks.scan import Cell
from convert.model import choices, names
from convert.values import urls
from convert.values.languages import code_in
from convert.values.text import trim

RowsOf = Callable[[], Iterator[list[str]]]


def with_links(rows: RowsOf, links: dict[Cell, str], document: Document) -> Iterator[list[str]]:
    targets = _targets(rows, links) if links else {}
    if not targets or not (layout := _layout(rows, targets, document)):
        return rows()
    header = layout.header.cells if layout.header else []
    places = sorted(
        {at for line, some in targets.items() if line >= layout.first_line for at in some}
    )
    url_column = url_choice(document.choices.for_url, header)
    is_for_urls = not header or bool(document.sheet.find_old_column)  # As in a redirect sheet.
    # For each place, whether the target takes it, and the text moves to the added column.
    swaps = {at: is_for_urls or _is_for_urls(header[at], header, url_column) for at in places}

    def widened(line: int, cells: list[str]) -> list[str]:
        if layout.header and line == layout.header.line:
            return cells + [f"{header[at]} {'text' if swaps[at] else 'link'}" for at in places]
        found = targets.get(line, {}) if line >= layout.first_line else {}
        for at in places:
            cells.append(found.get(at, ""))
            if swaps[at] and at in found:
                cells[at], cells[-1] = (
                    cells[-1],
                    "" if urls.looks_like_url(cells[at]) else cells[at],
                )
        return cells

    return (widened(line, cells) for line, cells in enumerate(rows(), 1))


def _targets(rows: RowsOf, links: dict[Cell, str]) -> dict[int, dict[int, str]]:
    """By line and place. A URL that shows wins, since a copied cell keeps its old link."""
    by_line: dict[int, dict[int, str]] = {}
    for (line, at), target in links.items():
        if urls.is_web(target):
            by_line.setdefault(line, {})[at] = target
    found = {}
    for line, cells in enumerate(rows(), 1):
        linked = by_line.get(line, {}).items()
        if hidden := {at: url for at, url in linked if at < len(cells) and _hides(cells[at], url)}:
            found[line] = hidden
    return found


def _hides(cell: str, target: str) -> bool:
    if not urls.looks_like_url(text := trim(cell)):
        return bool(text)  # A cell that was emptied keeps its link too.
    return not urls.is_web(text) and target.rstrip("/").endswith(text.rstrip("/"))


def _layout(rows: RowsOf, targets: dict[int, dict[int, str]], document: Document) -> Layout | None:
    """A title or a header may be a link too, so a known header is looked for without them."""

    def as_targets() -> Iterator[list[str]]:
        for line, cells in enumerate(rows(), 1):
            yield [targets.get(line, {}).get(at, cell) for at, cell in enumerate(cells)]

    with document.overheard():
        table = find_table(rows(), document)
        header = table and table.layout.header
        if not (header and names_url(header, document.choices.for_url)):
            table = find_table(as_targets(), document)
    return table.layout if table else None


def _is_for_urls(name: str, header: list[str], url_column: str | None) -> bool:
    field = names.field_named(name) or ""
    if (
        url_column
        and not choices.is_template(url_column)
        and names.find(url_column, header) == name
    ):
        return True
    if code_in(name) or (field and choices.holds_url(field)):
        return True
    return not (field or names.url_names(header) or choices.is_among(url_column, header))
