"""Finds the table in a workbook, which calamine loads one whole sheet at a time.

A linked cell whose text is no URL has two values, so `with_links` adds a second column for it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, count, islice, product, takewhile
from typing import Any, TypeVar

import python_calamine as calamine

from convert.errors import InputError, quoted
from convert.formats.document import Document
from convert.formats.head import SAMPLE_LINES
from convert.formats.tables import archives
from convert.formats.tables.finding import find_table, names_url
from convert.formats.tables.layout import BrokenLine, Layout, RowBatch, Table
from convert.formats.tables.sheets import Sheet, table_of_pages
from convert.formats.tables.typed import cell_text
from convert.formats.workbooks import AUTHOR, continuation
from convert.formats.workbooks.scan import Cell, Package, Scan, check_size, scans_of
from convert.model import choices, names
from convert.model.choices import url_choice
from convert.values import urls
from convert.values.languages import code_in
from convert.values.text import all_trimmed, trim

_XLS_LINKS = "links in xls files cannot be read, so if it has any, save it as xlsx"
_Value = TypeVar("_Value")


def find_in_xlsx(document: Document) -> Table | None:
    package = Package(archives.archive_of(document))
    return _WorkbookReader(document, package.scan, has_links=True, has_merges=True).table()


def find_in_ods(document: Document) -> Table | None:
    scans = scans_of(archives.archive_of(document))
    return _WorkbookReader(document, lambda name: scans.get(name, Scan())).table()


def find_in_xls(document: Document) -> Table | None:
    table = _WorkbookReader(document, lambda name: Scan(), has_merges=True).table(_XLS_LINKS)
    return table and table._replace(hidden_links=_XLS_LINKS)


class _WorkbookReader:
    def __init__(
        self,
        document: Document,
        scan: Callable[[str], Scan],
        *,
        has_links: bool = False,
        has_merges: bool = False,
    ) -> None:
        """Open the workbook. The flags say whether calamine reads its links and merged cells."""
        self._document = document
        self._scan = scan
        self._has_links = has_links
        self._has_merges = has_merges
        check_size((file := document.file()).seek(0, 2))
        file.seek(0)
        with _reading():
            self._book = calamine.CalamineWorkbook.from_filelike(file)

    def table(self, hint: str = "") -> Table | None:
        with _reading():
            is_ours = self._book.workbook_properties.last_modified_by == AUTHOR
        if not is_ours:
            self._document.add_metadata("formatting")
        known = [s for s in self._book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        names = {sheet.name for sheet in known}
        continuations = {
            name: list(takewhile(names.__contains__, map(partial(continuation, name), count(2))))
            for name in names
        }
        continued = set(chain.from_iterable(continuations.values())) - {self._document.sheet.name}
        sheets = [
            Sheet(
                sheet.name,
                partial(self._continued, sheet.name, continuations[sheet.name]),
                is_hidden=sheet.visible != calamine.SheetVisibleEnum.Visible,
            )
            for sheet in known
            if sheet.name not in continued
        ]
        return table_of_pages(sheets, self._document, hint)

    def _continued(self, first: str, continuations: list[str]) -> Table | None:
        if not (table := self._table_in(first)):
            return None
        header = table.layout.header and table.layout.header.cells
        more = (self._continuation_rows(name, header) for name in continuations)
        return table._replace(rows=chain(table.rows, chain.from_iterable(more)))

    def _continuation_rows(
        self, name: str, header: list[str] | None
    ) -> Iterator[RowBatch | BrokenLine]:
        self._document.turn_to(name)
        table = self._table_in(name)
        if not table or (table.layout.header and table.layout.header.cells) != header:
            message = (
                "by its name, this sheet continues another, but their columns differ; "
                "give it the same columns, or rename it"
            )
            raise InputError(message, line=1, code="ambiguous-sheet")
        return table.rows

    def _table_in(self, name: str) -> Table | None:
        scan, document = self._scan(name), self._document
        # Only a look-up table fills its merged cells. In a list of pages that would repeat one.
        find_key_column = document.sheet.find_key_column
        loads_merges = self._has_merges and bool(find_key_column)
        with _reading():
            sheet = self._book.get_sheet_by_name(
                name, load_merged_cells=loads_merges, load_hyperlinks=self._has_links
            )
        if self._has_links:
            _add_links(sheet, scan)
        if loads_merges:
            for (top, left), (bottom, _) in sheet.merged_cell_ranges:
                scan.merged[top + 1, left] = bottom + 1
        read_rows = partial(_filled_rows if find_key_column else _rows, sheet, scan)
        if find_key_column:
            _copy_merged_links(sheet, scan)
            header = find_key_column(map(all_trimmed, islice(read_rows(), SAMPLE_LINES)))
            document.choices.for_url = (header,) if header else ()
        rows = with_links(read_rows, scan.links, document)
        if not (table := find_table(rows, document)):
            return None
        if unsaved := scan.unsaved:
            message = (
                f"{quoted(scan.texts[unsaved[0]], 40)} has no value yet, and is taken as text "
                f"({len(unsaved):,} such formulas in all); open the workbook and save it"
            )
            document.problem("unsaved-formula", message, unsaved[0][0])
        return table._replace(rows=_with_reasons(table.rows, scan)) if scan.unread else table


def _add_links(sheet: calamine.CalamineSheet, scan: Scan) -> None:
    height, width = sheet.end or (-1, -1)
    covered = 0
    for link in sheet.hyperlinks:
        (top, left), (bottom, right) = link.range
        lines, places = range(top + 1, min(bottom, height) + 2), range(left, min(right, width) + 1)
        covered += len(lines) * len(places)
        check_size(0, covered)
        if target := link.target:
            fragment = f"#{link.location}" if link.location else ""
            scan.links.update(dict.fromkeys(product(lines, places), target + fragment))


def _by_line(cells: dict[Cell, _Value]) -> dict[int, dict[int, _Value]]:
    found: dict[int, dict[int, _Value]] = {}
    for (line, at), value in cells.items():
        found.setdefault(line, {})[at] = value
    return found


def _rows(sheet: calamine.CalamineSheet, scan: Scan) -> Iterator[list[str]]:
    """Yield the rows from A1, as a CSV export has them, including formulas that have no value."""
    texts = _by_line(scan.texts)
    (_, left), (bottom, right) = sheet.start or (0, 0), sheet.end or (-1, -1)
    width = 1 + max([right, *(at for _, at in scan.texts)])
    before, after = [""] * left, [""] * (width - 1 - right)
    below = ([""] * (right + 1 - left) for _ in range(bottom + 1, max(texts, default=0)))
    rows: Iterator[list[Any]] = chain(sheet.iter_rows(preserve_errors=True), below)
    for line, values in enumerate(rows, 1):
        cells = [*before, *[each if type(each) is str else _text(each) for each in values], *after]
        if line in texts:
            for at, text in texts[line].items():
                cells[at] = text
        yield cells


def _filled_rows(sheet: calamine.CalamineSheet, scan: Scan) -> Iterator[list[str]]:
    """Yield the rows, with the text of a merged cell in each row that it spans."""
    starting = _by_line(scan.merged)
    spanning: dict[int, tuple[str, int]] = {}  # For each place, a text and its last line.
    for line, cells in enumerate(_rows(sheet, scan), 1):
        for at, (text, last) in spanning.items():
            if line <= last:
                cells[at] = text
        for at, last in starting.get(line, {}).items():
            if at < len(cells):
                spanning[at] = cells[at], last
        yield cells


def _copy_merged_links(sheet: calamine.CalamineSheet, scan: Scan) -> None:
    """Give the link of a merged cell to each row that it spans."""
    height = sheet.end[0] + 1 if sheet.end else 0
    covered = 0
    for (top, at), last in scan.merged.items():
        if link := scan.links.get((top, at)):
            lines = range(top, min(last, height) + 1)
            covered += len(lines)
            check_size(0, covered)
            scan.links.update(dict.fromkeys(product(lines, [at]), link))


def _text(value: Any) -> str:
    if type(value) is bool:
        return str(value).upper()
    return value.value if type(value) is calamine.CellError else cell_text(value)


def _with_reasons(
    batches: Iterator[RowBatch | BrokenLine], scan: Scan
) -> Iterator[RowBatch | BrokenLine]:
    reasons = _by_line(scan.unread)
    for batch in batches:
        assert isinstance(batch, RowBatch)
        unread = [(line, *cell) for line in batch.lines for cell in reasons.get(line, {}).items()]
        yield batch._replace(unread=unread)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except calamine.PasswordError:
        raise InputError("the workbook is protected by a password; save it without one") from None
    except (calamine.CalamineError, OSError) as error:
        message = f"the workbook is damaged, has a password, or is another Office file ({error})"
        raise InputError(message) from None


RowsOf = Callable[[], Iterator[list[str]]]


def with_links(rows: RowsOf, links: dict[Cell, str], document: Document) -> Iterator[list[str]]:
    """Return the rows, with a column added for each column whose links hide their targets."""
    targets = _targets(rows, links) if links else {}
    if not targets or not (layout := _layout(rows, targets, document)):
        return rows()
    header = layout.header.cells if layout.header else []
    below_header = (linked for line, linked in targets.items() if line >= layout.first_line)
    places = sorted(set(chain.from_iterable(below_header)))
    url_column = url_choice(document.choices.for_url, header)
    is_for_urls = not header or bool(document.sheet.find_key_column)  # As in a look-up table.
    # For each place, whether the target takes it, and the text moves to the added column.
    swaps = {at: is_for_urls or _is_for_urls(header[at], header, url_column) for at in places}

    def widened(line: int, cells: list[str]) -> list[str]:
        if layout.header and line == layout.header.line:
            return cells + [f"{header[at]} {'text' if swaps[at] else 'link'}" for at in places]
        found = targets.get(line, {}) if line >= layout.first_line else {}
        for at in places:
            cells.append(found.get(at, ""))
            if swaps[at] and at in found:
                cells[-1] = "" if urls.looks_like_url(cells[at]) else cells[at]
                cells[at] = found[at]
        return cells

    return (widened(line, cells) for line, cells in enumerate(rows(), 1))


def _targets(rows: RowsOf, links: dict[Cell, str]) -> dict[int, dict[int, str]]:
    """Return hidden targets by line and place. A visible URL wins, as copies keep old links."""
    by_line = _by_line({cell: target for cell, target in links.items() if urls.is_web(target)})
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
    """Return the layout. A header may be a link too, so its text is tried before its target."""
    with document.overheard():
        table = find_table(rows(), document)
        header = table and table.layout.header
        if not (header and names_url(header, document.choices.for_url)):
            as_targets = (
                [targets.get(line, {}).get(at, cell) for at, cell in enumerate(cells)]
                for line, cells in enumerate(rows(), 1)
            )
            table = find_table(as_targets, document)
    return table.layout if table else None


def _is_for_urls(name: str, header: list[str], url_column: str | None) -> bool:
    field = names.field_named(name) or ""
    chosen = url_column and not choices.is_template(url_column) and names.find(url_column, header)
    if (chosen and chosen == name) or code_in(name) or (field and choices.holds_url(field)):
        return True
    return not (field or names.url_names(header) or choices.is_among(url_column, header))
