"""Reads a redirect sheet as clients make them: any table, with its two columns anywhere."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from convert.errors import InputError, quoted
from convert.formats import catalogue
from convert.formats.detection import open_document
from convert.formats.document import DocumentSettings, SheetChoice
from convert.formats.tables import TableReader
from convert.formats.tables.columns import unique_names
from convert.formats.tables.layout import BrokenLine, Layout, Rows, Table
from convert.formats.tables.sample import are_urls, is_filler
from convert.report import Reporter
from convert.stages.rewriting.addresses import ANY_SITE, GONE, absolute, are_plain
from convert.storage.content import Content
from convert.values import urls

_SAYS_GONE = r"(?i)410(?:\W*gone\W?)?|gone"
_OLD_WORDS = frozenset(
    "old from source src origin original current existing legacy previous before "
    "alt alte von quelle ancien ancienne antigua origen oud oude".split()
)
_NEW_WORDS = frozenset(
    "new to target destination dest final after "
    "neu neue nach ziel nouveau nouvelle cible nueva destino nieuw nieuwe".split()
)
_URL_WORDS = frozenset("url urls uri path page link address redirect redirects".split())


class Pairs(NamedTuple):
    lines: Sequence[int]
    olds: Sequence[str]
    news: Sequence[str]


class RedirectSheet:
    def __init__(self, content: Content, sheet: str | None, reporter: Reporter) -> None:
        choice = SheetChoice(sheet, "--map-sheet", lambda layout: bool(_by_name(layout)))
        format, self._document = open_document(
            content, DocumentSettings(sheet=choice), otherwise=catalogue.TABLE
        )
        # Two URLs and a comma look like one URL, but here a table is meant.
        readers = (format.reader, catalogue.TABLE.reader)
        self._reader = next(each for each in readers if isinstance(each, TableReader))
        self._reporter = reporter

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
        places = self._places(layout)
        for rows in lots:
            if isinstance(rows, BrokenLine):
                raise InputError("the quotes in this row do not pair up", line=rows.line)
            yield self._at_once(rows, table, places) or self._one_by_one(rows, table, places)

    def _places(self, layout: Layout) -> tuple[int, int]:
        if found := _by_name(layout):
            return found
        holding = [at for at in range(layout.width) if _are_addresses(layout.column(at))]
        if len(holding) == 2 or (layout.width == 2 and holding == [0] and not layout.header):
            old, new = holding if holding[1:] else (0, 1)
            if header := layout.header:
                message = (
                    f"read {quoted(header.cell(old))} as the old URLs; if wrong, head them Old"
                )
                self._reporter.add("guessed-layout", message, self.source, header.line)
            return old, new
        columns = ", ".join(quoted(name, 40) for name in unique_names(layout)[:100])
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
            is_gone = not new or re.fullmatch(_SAYS_GONE, new)
            old = self._address(old, line, hints[0])
            hint = hints[1] or "; for a page that is gone, leave it blank"
            found.append((line, old, GONE if is_gone else self._address(new, line, hint)))
        return Pairs(*zip(*found, strict=True)) if found else Pairs((), (), ())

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


def _are_addresses(cells: list[str]) -> bool:
    stated = [cell for cell in cells if not re.fullmatch(_SAYS_GONE, cell)]
    return are_urls([cell.replace(" ", "+") for cell in stated])


def _is_row(message: str) -> bool:
    """Of what stands above the table. A title may name the site, or both sites."""
    return bool(re.match(r"""['"]?(?:/|https?://)|this URL""", message))


def _by_name(layout: Layout) -> tuple[int, int] | None:
    """A column that is named leaves the other, if only one other holds URLs."""
    if not layout.header or layout.header.has_url:
        return None
    words = list(map(_words, layout.header.cells))
    sides = dict(enumerate(map(_side, words)))
    holding = [at for at in sides if _are_addresses(layout.column(at))]
    # The first rows may all be gone, and then have no new URL. "New title" may be blank too.
    blank = [
        at
        for at in sides
        if words[at] <= _OLD_WORDS | _NEW_WORDS | _URL_WORDS
        and all(re.fullmatch(_SAYS_GONE, cell) for cell in layout.column(at))
    ]
    olds, news = (
        [at for at in holding if sides[at] == side] or [at for at in blank if sides[at] == side]
        for side in ("old", "new")
    )
    others = [at for at in holding if not sides[at]]
    olds, news = olds or (others if news else []), news or (others if olds else [])
    return (olds[0], news[0]) if len(olds) == len(news) == 1 else None


def _words(header: str) -> set[str]:
    return set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", header).lower()))


def _side(words: set[str]) -> str | None:
    is_old, is_new = bool(words & _OLD_WORDS), bool(words & _NEW_WORDS)
    if not is_old and (is_new or ("redirect" in words and words <= _URL_WORDS)):
        return "new"
    return "old" if is_old and not is_new else None
