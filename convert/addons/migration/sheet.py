"""Reads redirect sheets as clients make them: any table, with its columns anywhere.

`read_sheets` is the way in. `_MapFile` finds the tables in a file, `_Sheet` walks one table, and
`RowDecider` says what a row means. A row with a cell that we do not understand decides nothing.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from itertools import chain, compress, repeat
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from convert.addons.migration import sheet_cells
from convert.addons.migration.addresses import GONE, WILDCARD, path_of
from convert.addons.migration.options import MapSettings
from convert.addons.migration.sheet_cells import Says, address_in, are_regular, meaning_of
from convert.addons.migration.sheet_columns import (
    ColumnRole,
    SheetColumns,
    columns_of,
    find_old_column,
    has_named_columns,
)
from convert.advice import Advice, advise
from convert.context import Context
from convert.errors import InputError, LeftOut, Problem, quoted
from convert.formats import catalogue
from convert.formats.detection import open_document
from convert.formats.document import Document, SheetChoice
from convert.formats.head import SAMPLE_LINES
from convert.formats.tables import TableReader
from convert.formats.tables.columns import unique_names
from convert.formats.tables.finding import AboveTable, drawn_table_advice
from convert.formats.tables.layout import BrokenLine, Layout, RowBatch, Table, is_filler
from convert.formats.tables.sheets import SkippedSheet
from convert.report import Reporter
from convert.storage.sources import Content
from convert.values import urls

_NO_PATTERNS = "only a wildcard at the end is read, so list its URLs, or use --rewrite-regex"


class RowEffect(Enum):
    """What a row does to its page."""

    MOVES = auto()
    MOVES_TEMPORARILY = auto()
    IS_GONE = auto()
    IS_KEPT = auto()  # The row says that the page keeps its path.
    IS_LEFT = auto()  # The row asks for nothing, as when a crawl found the page alive.
    IS_SWITCHED_OFF = auto()


class Undecided(Exception):
    """The reason why a row decides nothing, with the code of its finding."""

    def __init__(self, why: str, code: str = "undecided-row") -> None:
        super().__init__(why)
        self.code = code


class Decision(NamedTuple):
    effect: RowEffect
    old: str = ""
    new: str = GONE


class RowDecider(Struct, frozen=True):
    """Decides what the rows of one table mean."""

    columns: SheetColumns
    blank_target: str | None

    def decide(self, cells: Sequence[str]) -> Decision:
        """Return what a row decides, or raise `Undecided`. A short row lacks its last cells."""
        columns = self.columns
        statuses = [cells[at] if at < len(cells) else "" for at in columns.others]
        said = self.said_by(statuses)
        if Says.SWITCHED_OFF in said:
            return Decision(RowEffect.IS_SWITCHED_OFF)
        old = self.old_address(cells[columns.old], is_regex=Says.REGEX in said)
        target = cells[columns.new] if columns.new < len(cells) else None
        new = self._new_address(target or "", old, cells[columns.old])
        if not new and sheet_cells.is_surely_word(cells[columns.old]):
            raise Undecided("it looks like a heading; if it is a path, start it with /")
        try:
            effect = self.effect(said, target, is_address=bool(new))
        except Undecided:
            if new not in (old, path_of(old)):
                raise
            effect = RowEffect.IS_KEPT  # A remark cannot move a page whose target is itself.
        if effect is RowEffect.IS_KEPT:
            return _kept(old, new)
        if effect in (RowEffect.IS_GONE, RowEffect.IS_LEFT):
            new = None
        if sheet_cells.has_remark(old, new or ""):
            raise Undecided("an address is followed by a remark, or by another address")
        if new and old.endswith(WILDCARD) and Says.WAS_LIVE in said and new != old:
            raise Undecided("with status 200, a wildcard serves other content and moves nothing")
        return Decision(effect, old, new or GONE)

    def said_by(self, statuses: Sequence[str]) -> dict[Says, str]:
        """Return what the cells in `SheetColumns.others` say, each with the cell that says it."""
        roles = self.columns.others.values()
        return {role.meaning_of(cell): cell for role, cell in zip(roles, statuses, strict=True)}

    def effect(self, said: dict[Says, str], target: str | None, *, is_address: bool) -> RowEffect:
        """Return what becomes of the page, or raise `Undecided`. A short row's target is None."""
        if Says.UNSURE in said:
            raise Undecided(f"it says {quoted(said[Says.UNSURE])}, which is not a clear decision")
        if target and not is_address:
            said = {meaning_of(target): target, **said}
        if Says.GONE in said and Says.KEEP in said:
            both = f"{quoted(said[Says.KEEP])} and {quoted(said[Says.GONE])}"
            raise Undecided(f"it says both {both}")
        if Says.GONE in said:
            return RowEffect.IS_GONE
        if Says.KEEP in said:
            return RowEffect.IS_KEPT
        if Says.NO_REDIRECT in said:
            raise Undecided(f"it says {quoted(said[Says.NO_REDIRECT])}, but neither keep nor gone")
        if is_address:
            return RowEffect.MOVES_TEMPORARILY if Says.TEMPORARY in said else RowEffect.MOVES
        if sheet_cells.is_empty(target or "") and not said.keys() & {Says.REDIRECT, Says.TEMPORARY}:
            if Says.WAS_GONE in said:
                return RowEffect.IS_GONE
            if Says.WAS_LIVE in said:
                return RowEffect.IS_LEFT
        if target is None:
            raise Undecided("the row ends before its target")
        if target:
            raise Undecided(f"its target {quoted(target)} is neither a URL nor a path")
        if not self.blank_target:
            raise Undecided("its target is blank; fill it in, or pass --blank-target keep or gone")
        return RowEffect.IS_GONE if self.blank_target == "gone" else RowEffect.IS_LEFT

    def old_address(self, cell: str, *, is_regex: bool = False) -> str:
        """Return the address in a cell of the old column, or raise `Undecided`."""
        text: str | None = cell
        if is_regex or re.search(sheet_cells.OLD_PATTERN, cell):
            text = sheet_cells.old_wildcard(cell, is_regex=is_regex)
        if text is None:
            raise Undecided(f"it is a pattern; {_NO_PATTERNS}", "pattern-row")
        if not (address := address_in(text, takes_bare_path=self.columns.is_clear)):
            raise Undecided("it is neither a URL nor a path that starts with /")
        return address

    def _new_address(self, cell: str, old: str, old_cell: str) -> str | None:
        """Return the address in a cell of the new column, or None if it holds something else."""
        if re.search(sheet_cells.NEW_PATTERN, cell) and "/" in cell:
            wildcard = sheet_cells.new_wildcard(cell) if old.endswith(WILDCARD) else None
            if not wildcard:
                raise Undecided(f"its target is a pattern; {_NO_PATTERNS}", "pattern-row")
            cell = wildcard
        # A single word is a path only in a row whose old path has no first slash either.
        takes_word = old == "/" + old_cell and not sheet_cells.is_surely_word(cell)
        is_path_like = takes_word or not sheet_cells.may_be_word(cell)
        return address_in(cell, takes_bare_path=self.columns.is_clear and is_path_like)


def _kept(old: str, new: str | None) -> Decision:
    """Return the decision of a row that says to keep its page, whose path then stays the same."""
    path = path_of(old)
    if new and path_of(new) != path:
        raise Undecided(f"it says to keep the page, but has the target {quoted(new)}")
    if new and new not in (old, path):  # The plan for a new domain names each page on it.
        return Decision(RowEffect.MOVES, old, new)
    # As a path, the page follows its host when the whole site moves.
    return Decision(RowEffect.IS_KEPT, old, old if path.startswith("//") else path)


_ADDRESS_STARTS = ("/", "http://", "https://")


class MapBatch(NamedTuple):
    """Consecutive rows of one sheet, stored as columns."""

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
        # A blank file is refused here, since the usual advice for it is about sitemaps.
        fallback = replace(catalogue.TABLE, may_be_blank=True)
        format, self.document = open_document(content, otherwise=fallback)
        if self.document.sniffed.is_whole and not self.document.sniffed.content:
            message = "the map is empty; fill in its old and new URLs, or leave it out"
            raise InputError(message, line=1, code="unrecognised")
        if self.document.sniffed.is_binary and not format.is_binary:
            message = "the map is not readable text; save it as CSV in UTF-8, or as a workbook"
            raise InputError(message, line=1, code="unrecognised")
        # Two URLs and a comma look like one URL, but here a table is meant.
        readers = (format.reader, catalogue.TABLE.reader)
        self._reader = next(each for each in readers if isinstance(each, TableReader))
        self._settings = settings
        self._find_old_column = partial(find_old_column, settings.columns)
        self._has_sheets = format.is_binary
        if not self._has_sheets:
            # Name the old URLs' column, so that the search for the table finds the header.
            head = self.document.head
            rows = ([c.strip('" ') for c in re.split(r"[,;\t|]", line)] for line in head.content)
            if header := self._find_old_column(rows):
                self.document.head = head.with_text(head.text, is_whole=head.is_whole)
                self.document.head.url_columns = (header,)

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
        self.document.sheet = SheetChoice(name, "map_sheet", is_sure, self._find_old_column)
        table = self._reader.find(self.document)
        if not table and (self._has_sheets or len(self.document.head.content) != 1):
            message = drawn_table_advice(self.document.head) or (
                f"found no table of old and new URLs in the first {SAMPLE_LINES} rows; start the "
                "map with two columns, such as the CSV lines Old,New and /old-page,/new-page"
            )
            raise InputError(message, line=1)
        return table


class _Sheet:
    """One table of redirects. It reports the rows that decide nothing, and yields the others."""

    def __init__(
        self, table: Table, document: Document, settings: MapSettings, reporter: Reporter
    ) -> None:
        layout, batches = table.layout, table.rows
        if (header := layout.header) and header.has_url:
            layout = Layout(None, [header, *layout.rows])
            batches = chain([RowBatch([header.line], [header.cells])], batches)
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
            advice = advise("if that is wrong, pass {}", map_column="old=NAME")
            self._note("guessed-layout", f"read {name} as the old URLs", header.line, advice)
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
                message = "this row and any like it get a temporary redirect, as their status says"
                self._note("temporary", message, batch.lines[batch.temporary[0]])
            for at, role in self._columns.others.items():
                if role is ColumnRole.CRAWL:
                    self._report_ignored_statuses(at, rows, batch)
            yield batch

    def _report_ignored_statuses(self, at: int, rows: RowBatch, batch: MapBatch) -> None:
        """Report each redirect that stays permanent although a crawl's column has a 302 for it."""
        moves = zip(batch.lines, batch.olds, batch.news, strict=True)
        permanent = {line for line, old, new in moves if new not in (GONE, old)}
        permanent -= {batch.lines[place] for place in batch.temporary}
        statuses = self._table.clean([row[at] if at < len(row) else "" for row in rows.cells])
        temporary = {status for status in set(statuses) if meaning_of(status) is Says.TEMPORARY}
        for line, status in zip(rows.lines, statuses, strict=True):
            if status in temporary and line in permanent:
                message = (
                    f"this redirect is permanent, since {quoted(self._headers[at], 40)} also has "
                    f"a 200, so its {quoted(status, 20)} is taken as what a crawler saw"
                )
                advice = advise("to make it temporary, pass {}", map_column=f"status={at + 1}")
                self._note("guessed-layout", message, line, advice)

    def _report_rows_above(self) -> None:
        """Report what starts like a redirect but stands above the table. A title is no loss."""
        for _, problem in self._document.buffer.take()[1]:
            if isinstance(problem, SkippedSheet):
                self._reporter.tell(problem)
            text = problem.record if isinstance(problem, LeftOut) else ""
            text = str(problem.subject) if isinstance(problem, AboveTable) else str(text)
            if text.lstrip('"').startswith(_ADDRESS_STARTS):
                self._report(text, Undecided("it stands above the table"), problem.line, text)

    def _at_once(self, rows: RowBatch) -> MapBatch | None:
        """Return what `_one_by_one` would, but faster, or None unless every row is plain."""
        if set(map(len, rows.cells)) != {self._width} or self._columns.new == self._width:
            return None
        if self._document.summary().may_be_damaged or rows.may_be_cut:
            return None
        places = (self._columns.old, self._columns.new, *self._columns.others)
        olds, news, *others = (self._table.clean([row[at] for row in rows.cells]) for at in places)
        lines, source = list(rows.lines), self._document.source
        if not others and are_regular(olds, news):
            return MapBatch(source, lines, olds, news, (), ())
        # Rows that differ only in their addresses have the same effect.
        has_address = list(map(str.startswith, news, repeat(_ADDRESS_STARTS)))
        targets = ["/" if is_one else cell for cell, is_one in zip(news, has_address, strict=True)]
        kinds = list(zip(targets, *others, strict=True))
        distinct = set(kinds)
        known = {kind: effect for kind in distinct if (effect := self._plain_effect(*kind))}
        if len(known) < len(distinct) or not are_regular(olds, list(compress(news, has_address))):
            return None
        effects = list(map(known.__getitem__, kinds))
        if set(known.values()) == {RowEffect.MOVES}:
            return MapBatch(source, lines, olds, news, (), ())
        return _as_batch(source, list(zip(lines, effects, olds, news, strict=True)))

    def _plain_effect(self, target: str, *statuses: str) -> RowEffect | None:
        """Return the effect of rows with these cells, or None if each needs a closer look."""
        said = self._rows.said_by(statuses)
        if target not in ("/", "", "410") or said.keys() & {Says.REGEX, Says.SWITCHED_OFF}:
            return None
        with suppress(Undecided):
            effect = self._rows.effect(said, target, is_address=target == "/")
            return None if effect is RowEffect.IS_KEPT else effect
        return None

    def _one_by_one(self, rows: RowBatch) -> MapBatch:
        found: list[tuple[int, RowEffect, str, str]] = []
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
                    raise Undecided(f"it has {len(cells)} cells for {self._width} columns")
                # A sheet without targets is read as if its targets were blank.
                blanks = self._width + 1 - len(cells) if self._columns.new == self._width else 0
                decision = self._rows.decide(cells + [""] * blanks)
            except Undecided as reason:
                hint = unread.get((line, self._columns.new)) or unread.get((line, at_old))
                self._report(old, Undecided(hint) if hint else reason, line, self._record(cells))
                with suppress(Undecided):
                    found.append((line, RowEffect.IS_LEFT, self._rows.old_address(old), GONE))
                continue
            if decision.effect is RowEffect.IS_SWITCHED_OFF:
                self._note("skipped-text", f"the row for {quoted(old)} is switched off", line)
            else:
                found.append((line, *decision))
        return _as_batch(self._document.source, found)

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

    def _note(self, code: str, message: str, line: int, advice: Advice | None = None) -> None:
        self._reporter.add(code, message, self._document.source, line, advice)


def _as_batch(source: str | None, rows: list[tuple[int, RowEffect, str, str]]) -> MapBatch:
    """Turn rows of line, effect, old address and new address into columns."""
    spared = [old for _, effect, old, _ in rows if effect is RowEffect.IS_LEFT]
    rows = [row for row in rows if row[1] is not RowEffect.IS_LEFT]
    return MapBatch(
        source,
        [row[0] for row in rows],
        [row[2] for row in rows],
        [GONE if effect is RowEffect.IS_GONE else new for _, effect, _, new in rows],
        [at for at, row in enumerate(rows) if row[1] is RowEffect.MOVES_TEMPORARILY],
        spared,
    )
