"""Reads redirect sheets as clients make them: any table, with its columns anywhere."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, compress, repeat
from typing import NamedTuple

from convert.context import Context
from convert.errors import InputError, LeftOut, Problem, quoted
from convert.formats import catalogue
from convert.formats.detection import open_document
from convert.formats.document import Document, SheetChoice
from convert.formats.tables import TableReader
from convert.formats.tables.columns import unique_names
from convert.formats.tables.finding import AboveTable
from convert.formats.tables.layout import BrokenLine, Layout, Rows, Table
from convert.formats.tables.sample import is_filler
from convert.formats.tables.sheets import SkippedSheet
from convert.report import Reporter
from convert.stages.rewriting.addresses import GONE
from convert.stages.rewriting.options import MapSettings
from convert.stages.rewriting.sheet_cells import Says, are_regular
from convert.stages.rewriting.sheet_columns import columns_of, find_old_column, has_named_columns
from convert.stages.rewriting.sheet_rows import Verdict, RowDecider, Undecided
from convert.storage.content import Content
from convert.values import urls

_ADDRESS_STARTS = ("/", "http://", "https://")


class MapBatch(NamedTuple):
    """Some rows of one sheet, as columns."""

    source: str | None
    lines: Sequence[int]
    olds: Sequence[str]
    news: Sequence[str]
    temporary: Sequence[int]  # The places, among these, of the temporary redirects.
    spared: Sequence[str]  # The old addresses of other rows, which no wildcard may move.


def read_sheets(settings: MapSettings, context: Context) -> Iterator[MapBatch]:
    """Yield the rows of every sheet. Each --map-sheet is read from every workbook that has it."""
    missing = set(settings.sheets)
    for source in settings.sources:
        with Content(source, context.temp_dir) as content:
            file = _MapFile(content, settings)
            try:
                for name, table in file.tables():
                    missing.discard(name)
                    yield from _Sheet(table, file.document, settings, context.reporter)
            except InputError as error:
                error.source = error.source or file.document.source
                raise
    if missing:
        message = f"--map-sheet names {quoted(min(missing))}, and no map has such a sheet"
        raise InputError(message, code="ambiguous-sheet")


class _MapFile:
    """One file of --rewrite-map, which may be a workbook with several sheets."""

    def __init__(self, content: Content, settings: MapSettings) -> None:
        format, self.document = open_document(content, otherwise=catalogue.TABLE)
        # Two URLs and a comma look like one URL, but here a table is meant.
        readers = (format.reader, catalogue.TABLE.reader)
        self._reader = next(each for each in readers if isinstance(each, TableReader))
        self._settings = settings
        self._find_old_column = partial(find_old_column, settings.columns)
        self._has_sheets = format.is_binary
        if not self._has_sheets:
            self._point_at_header()

    def tables(self) -> Iterator[tuple[str, Table]]:
        """Yield the sheets that --map-sheet names, or else the one that holds redirects."""
        document, has_named = self.document, False
        names = self._settings.sheets if self._has_sheets else ()
        for name in names:
            document.learn(has_chosen_sheet=False)
            try:
                table = self._find(name)
            except InputError as error:
                was_found = document.summary().has_chosen_sheet
                is_absent = error.code == "ambiguous-sheet" and not was_found
                if is_absent and len(self._settings.sources) > 1:
                    continue  # Another workbook may have it.
                raise
            has_named = True
            if table:
                yield name, table
        if not has_named and (table := self._find(None)):
            yield "", table

    def _find(self, name: str | None) -> Table | None:
        """Return the table, or None for a file that has only a header."""
        is_sure = partial(has_named_columns, chosen=self._settings.columns)
        self.document.sheet = SheetChoice(name, "--map-sheet", is_sure, self._find_old_column)
        table = self._reader.find(self.document)
        if not table and (self._has_sheets or len(self.document.head.content) != 1):
            message = "expected a table with old URLs and new ones; head its columns Old and New"
            raise InputError(message, line=1)
        return table

    def _point_at_header(self) -> None:
        """Name the old URLs' column, so that the search for the table finds the header."""
        head = self.document.head
        rows = ([c.strip('" ') for c in re.split(r"[,;\t|]", line)] for line in head.content)
        if header := self._find_old_column(rows):
            self.document.head = head.with_text(head.text, is_whole=head.is_whole)
            self.document.head.url_columns = (header,)


class _Sheet:
    """One table of redirects. It reports the rows that decide nothing, and yields the others."""

    def __init__(
        self, table: Table, document: Document, settings: MapSettings, reporter: Reporter
    ) -> None:
        layout, batches = table.layout, table.rows
        if (header := layout.header) and header.has_url:
            layout = Layout(None, [header, *layout.rows])
            batches = chain([Rows([header.line], [header.cells])], batches)
        self._table = table._replace(layout=layout, rows=batches)
        self._document = document
        self._reporter = reporter
        self._width = layout.width
        self._headers = unique_names(layout)
        self._columns = columns_of(layout, settings.columns)
        self._rows = RowDecider(self._columns, settings.blank_target)
        self._has_temporary = False

    def __iter__(self) -> Iterator[MapBatch]:
        if self._columns.is_guessed and (header := self._table.layout.header):
            name = quoted(header.cell(self._columns.old))
            message = f"read {name} as the old URLs; if that is wrong, pass --map-column old=NAME"
            self._note("guessed-layout", message, header.line)
        for rows in self._table.rows:
            self._report_rows_above()
            if isinstance(rows, BrokenLine):
                text = rows.text.strip()
                self._report(text, Undecided("its quotes do not pair up"), rows.line, text)
                continue
            rows = rows._replace(lines=list(rows.lines))
            batch = self._at_once(rows) or self._one_by_one(rows)
            if batch.temporary and not self._has_temporary:
                self._has_temporary = True
                message = "this row's status makes its redirect temporary, as it does in any other"
                self._note("temporary", message, batch.lines[batch.temporary[0]])
            yield batch

    def _report_rows_above(self) -> None:
        """Report what starts like a redirect but stands above the table. A title is no loss."""
        for _, problem in self._document.buffer.take()[1]:
            if isinstance(problem, SkippedSheet):
                self._reporter.tell(problem)
            text = problem.record if isinstance(problem, LeftOut) else ""
            text = problem.text if isinstance(problem, AboveTable) else str(text)
            if text.lstrip('"').startswith(_ADDRESS_STARTS):
                self._report(text, Undecided("it stands above the table"), problem.line, text)

    def _at_once(self, rows: Rows) -> MapBatch | None:
        """Return what `_one_by_one` would, or None unless every row is of a plain kind."""
        if set(map(len, rows.cells)) != {self._width} or self._columns.new == self._width:
            return None
        if self._document.summary().may_be_damaged or rows.may_be_cut:
            return None
        places = (self._columns.old, self._columns.new, *self._columns.others)
        olds, news, *others = (self._table.clean([row[at] for row in rows.cells]) for at in places)
        lines, source = list(rows.lines), self._document.source
        if not others and are_regular(olds, news):
            return MapBatch(source, lines, olds, news, (), ())
        # Rows that differ only in their addresses have the same verdict.
        has_address = list(map(str.startswith, news, repeat(_ADDRESS_STARTS)))
        targets = ["/" if is_one else cell for cell, is_one in zip(news, has_address, strict=True)]
        kinds = list(zip(targets, *others, strict=True))
        distinct = set(kinds)
        known = {kind: verdict for kind in distinct if (verdict := self._plain_verdict(*kind))}
        if len(known) < len(distinct) or not are_regular(olds, list(compress(news, has_address))):
            return None
        verdicts = list(map(known.__getitem__, kinds))
        if set(known.values()) == {Verdict.MOVES}:
            return MapBatch(source, lines, olds, news, (), ())
        return _as_batch(source, list(zip(lines, verdicts, olds, news, strict=True)))

    def _plain_verdict(self, target: str, *statuses: str) -> Verdict | None:
        """Return the verdict of such rows, or None if each needs a closer look."""
        said = self._rows.said_by(statuses)
        if target not in ("/", "", "410") or said.keys() & {Says.REGEX, Says.SWITCHED_OFF}:
            return None
        with suppress(Undecided):
            verdict = self._rows.verdict(said, target, is_address=target == "/")
            return None if verdict is Verdict.IS_KEPT else verdict
        return None

    def _one_by_one(self, rows: Rows) -> MapBatch:
        found: list[tuple[int, Verdict, str, str]] = []
        header, at_old = self._table.layout.header, self._columns.old
        unread = {(line, at): why for line, at, why in rows.unread}
        for line, written in zip(rows.lines, rows.cells, strict=True):
            cells = list(self._table.clean(written))
            if is_filler(cells) or (header and cells == header.cells):
                continue
            old = cells[at_old] if at_old < len(cells) else ""
            if not old:
                self._note("skipped-text", "this row has no old URL, so it redirects nothing", line)
                continue
            self._check_encoding(cells, line)
            try:
                if any(cells[self._width :]):
                    raise Undecided(f"it has {len(cells)} cells, and the table {self._width}")
                has_targets = self._columns.new < self._width
                decision = self._rows.decide(cells if has_targets else self._padded(cells))
            except Undecided as reason:
                hint = unread.get((line, self._columns.new)) or unread.get((line, at_old))
                self._report(old, Undecided(hint) if hint else reason, line, self._record(cells))
                with suppress(Undecided):
                    found.append((line, Verdict.IS_LEFT, self._rows.old_address(old), GONE))
                continue
            if decision.verdict is Verdict.IS_SWITCHED_OFF:
                self._note("skipped-text", f"the row for {quoted(old)} is switched off", line)
            else:
                found.append((line, *decision))
        return _as_batch(self._document.source, found)

    def _padded(self, cells: list[str]) -> list[str]:
        """Return a row of a sheet without targets as if its target were blank."""
        return cells + [""] * (self._width + 1 - len(cells))

    def _check_encoding(self, cells: list[str], line: int) -> None:
        """Fail if a guessed encoding would decide a URL."""
        if not self._document.decoder.is_guessed:
            return
        for at in (self._columns.old, self._columns.new):
            if at < len(cells) and not cells[at].isascii():
                message = f"{quoted(cells[at])} may be misread; save the map as UTF-8 or a workbook"
                raise InputError(message, line=line, code="unknown-encoding")

    def _record(self, cells: list[str]) -> dict[str, str] | list[str]:
        """Return a row as --rejects shows it."""
        cells = list(map(urls.without_credentials, cells))
        return cells if len(cells) > self._width else dict(zip(self._headers, cells, strict=False))

    def _report(self, old: str, reason: Undecided, line: int | None, record: object) -> None:
        message = f"the row for {quoted(old)} decides nothing: {reason}"
        problem = Problem(reason.code, message, self._document.source, line)
        self._reporter.reject(problem, record)
        self._reporter.tell(problem)

    def _note(self, code: str, message: str, line: int) -> None:
        self._reporter.add(code, message, self._document.source, line)


def _as_batch(source: str | None, rows: list[tuple[int, Verdict, str, str]]) -> MapBatch:
    """Turn rows of line, verdict, old address and new address into columns."""
    spared = [old for _, verdict, old, _ in rows if verdict is Verdict.IS_LEFT]
    rows = [row for row in rows if row[1] is not Verdict.IS_LEFT]
    return MapBatch(
        source,
        [row[0] for row in rows],
        [row[2] for row in rows],
        [GONE if verdict is Verdict.IS_GONE else new for _, verdict, _, new in rows],
        [at for at, row in enumerate(rows) if row[1] is Verdict.MOVES_TEMPORARILY],
        spared,
    )
