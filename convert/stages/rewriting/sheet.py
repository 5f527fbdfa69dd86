"""Reads a redirect sheet as clients make them: any table, with its two columns anywhere."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from convert.errors import InputError, listed, quoted
from convert.formats import catalogue
from convert.formats.detection import open_document
from convert.formats.document import DocumentSettings, SheetChoice
from convert.formats.tables import TableReader
from convert.formats.tables.columns import unique_names
from convert.formats.tables.layout import BrokenLine, Layout, Rows, Table
from convert.formats.tables.sample import is_filler
from convert.report import Reporter
from convert.stages.rewriting.addresses import ANY_SITE, GONE, absolute, are_plain
from convert.stages.rewriting.sheet_columns import (
    SAYS_GONE,
    are_addresses,
    named_places,
    says_temporary,
    status_places,
)
from convert.storage.content import Content
from convert.values import urls


class Pairs(NamedTuple):
    lines: Sequence[int]
    olds: Sequence[str]
    news: Sequence[str]
    temporary: Sequence[int] = ()  # The places, among these, of those that are not for good.


class RedirectSheet:
    def __init__(self, content: Content, sheet: str | None, reporter: Reporter) -> None:
        choice = SheetChoice(sheet, "--map-sheet", lambda layout: bool(named_places(layout)))
        format, self._document = open_document(
            content, DocumentSettings(sheet=choice), otherwise=catalogue.TABLE
        )
        # Two URLs and a comma look like one URL, but here a table is meant.
        readers = (format.reader, catalogue.TABLE.reader)
        self._reader = next(each for each in readers if isinstance(each, TableReader))
        self._reporter = reporter
        self._has_temporary = False

    @property
    def source(self) -> str | None:
        return self._document.source

    def __iter__(self) -> Iterator[Pairs]:
        try:
            if table := self._reader.find(self._document):
                yield from self._pairs(table)
            elif len(self._document.head.content) != 1:  # A header alone is a map of no rows.
                raise InputError("expected a table with old URLs and new ones", line=1)
        except InputError as error:
            error.source = error.source or self.source
            raise

    def _pairs(self, table: Table) -> Iterator[Pairs]:
        layout, lots = table.layout, table.rows
        for _, above in self._document.backlog.take()[1]:
            if _is_row(above.message):
                raise InputError(f"expected an old URL and a new: {above.message}", line=above.line)
        if (header := layout.header) and header.has_url:
            layout = Layout(None, [header, *layout.rows])
            lots = chain([Rows([header.line], [header.cells])], lots)
        places, statuses = self._places(layout), status_places(layout)
        for rows in lots:
            if isinstance(rows, BrokenLine):
                raise InputError("the quotes in this row do not pair up", line=rows.line)
            rows = rows._replace(lines=list(rows.lines))
            pairs = self._at_once(rows, table, places) or self._one_by_one(rows, table, places)
            yield self._with_statuses(pairs, rows, statuses) if statuses else pairs

    def _with_statuses(self, pairs: Pairs, rows: Rows, places: list[int]) -> Pairs:
        stated = {
            line: cells[at]
            for at in places
            for line, cells in zip(rows.lines, rows.cells, strict=True)
            if at < len(cells) and says_temporary(cells[at])
        }
        temporary = [at for at, line in enumerate(pairs.lines) if line in stated and pairs.news[at]]
        if temporary and not self._has_temporary:
            self._has_temporary, line = True, pairs.lines[temporary[0]]
            message = f"took {quoted(stated[line])} and its like for temporary redirects"
            self._reporter.add("temporary", message, self.source, line)
        return pairs._replace(temporary=temporary)

    def _places(self, layout: Layout) -> tuple[int, int]:
        if found := named_places(layout):
            return found
        holding = [at for at in range(layout.width) if are_addresses(layout.column(at))]
        if len(holding) == 2 or (layout.width == 2 and holding == [0] and not layout.header):
            old, new = holding if holding[1:] else (0, 1)
            if header := layout.header:
                message = (
                    f"read {quoted(header.cell(old))} as the old URLs; if wrong, head them Old"
                )
                self._reporter.add("guessed-layout", message, self.source, header.line)
            return old, new
        columns = listed(unique_names(layout))
        message = f"cannot tell the old URLs and the new among {columns}; head them Old and New"
        raise InputError(message, line=layout.first_line - 1 or 1, code="ambiguous-column")

    def _at_once(self, rows: Rows, table: Table, places: tuple[int, int]) -> Pairs | None:
        """For rows that have every cell, and two plain addresses."""
        if set(map(len, rows.cells)) != {table.layout.width} or self._document.doubts:
            return None
        olds, news = (table.clean([row[at] for row in rows.cells]) for at in places)
        is_plain = are_plain(olds) and are_plain(list(filter(None, news)))
        return Pairs(list(rows.lines), olds, news) if is_plain and not rows.may_be_cut else None

    def _one_by_one(self, rows: Rows, table: Table, places: tuple[int, int]) -> Pairs:
        found, width = [], table.layout.width
        header = table.layout.header and table.layout.header.cells
        unread = {(line, at): f"; {why}" for line, at, why in rows.unread}
        for line, written in zip(rows.lines, rows.cells, strict=True):
            cells = list(table.clean(written))
            if any(cells[width:]) or (rows.may_be_cut and len(cells) <= max(places)):
                message = f"cells for {len(cells)} columns, not {width}: {quoted(cells)}"
                raise InputError(message, line=line)
            old, new = ("".join(cells[at : at + 1]) for at in places)
            if is_filler(cells) or (cells == header and not urls.looks_like_url(old)):
                continue
            if not old:
                message = "this row has no old URL, so it redirects nothing"
                self._reporter.add("skipped-text", message, self.source, line)
                continue
            hints = [unread.get((line, at), "") for at in places]
            is_gone = not new or re.fullmatch(SAYS_GONE, new)
            old = self._address(old, line, hints[0])
            hint = hints[1] or "; for a page that is gone, leave it blank"
            found.append((line, old, GONE if is_gone else self._address(new, line, hint)))
        lines, olds, news = zip(*found, strict=True) if found else ((), (), ())
        return Pairs(lines, olds, news)

    def _address(self, cell: str, line: int, hint: str) -> str:
        if self._document.decoder.is_guessed and not cell.isascii():
            message = f"{quoted(cell)} may be misread; save the map as UTF-8 or as a workbook"
            raise InputError(message, line=line, code="unknown-encoding")
        is_bare = urls.looks_like_url(cell) and not (urls.is_web(cell) or cell.startswith("/"))
        address = "//" + cell if is_bare else cell
        try:
            urls.resolve(absolute(address, ANY_SITE), None)
        except urls.UnusableUrl:
            message = f"{quoted(cell)} is neither a URL nor a path that starts with /{hint}"
            raise InputError(message, line=line) from None
        return address


def _is_row(message: str) -> bool:
    """Of what stands above the table. A title may name the site, or both sites."""
    return bool(re.match(r"""['"]?(?:/|https?://)|this URL""", message))
