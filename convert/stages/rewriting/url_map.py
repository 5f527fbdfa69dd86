"""--rewrite-map: whole URLs, looked up in a temporary database so that any number fit."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import chain
from typing import Any

from convert.errors import InputError, OutputError, quoted
from convert.formats import catalogue
from convert.formats.detection import open_document
from convert.formats.tables import TableReader
from convert.formats.tables.layout import BrokenLine
from convert.formats.tables.sample import is_filler
from convert.stages.context import Context
from convert.storage.content import Content
from convert.storage.sources import Source
from convert.values import urls


class UrlMap:
    def __init__(self, source: Source, context: Context, stack: ExitStack) -> None:
        import sqlite3
        import tempfile

        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=context.temp_dir))
        self._rows = stack.enter_context(
            closing(sqlite3.connect(f"{folder}/map", check_same_thread=False))
        )
        try:
            self._rows.executescript(
                "pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -16000;"
                "create table map (old text primary key, new text) without rowid"
            )
            with Content(source, context.temp_dir) as content, self._rows:
                for line, old, new in _pairs(content):
                    self._add(line, old, new)
        except sqlite3.Error as error:
            raise OutputError(f"{error}; see --temp-dir", source=folder) from None

    def _add(self, line: int, old: str, new: str) -> None:
        added = self._rows.execute(
            "insert or ignore into map values (?, ?)", (urls.normal(old), new)
        )
        if not added.rowcount and self.find(old) != new:
            raise InputError(f"{quoted(old)} is mapped to two different URLs", line=line)

    def find(self, url: str) -> str | None:
        row: Any = self._rows.execute(
            "select new from map where old = ?", (urls.normal(url),)
        ).fetchone()
        return row[0] if row else None


def _pairs(content: Content) -> Iterator[tuple[int, str, str]]:
    format, document = open_document(content, otherwise=catalogue.TABLE)
    # Two URLs and a comma look like one URL, but here a table is meant.
    readers = (format.reader, catalogue.TABLE.reader)
    table = next(each for each in readers if isinstance(each, TableReader)).find(document)
    if table is None:
        if len(document.head.content) == 1:  # A header alone, as --redirects may write it.
            return
        raise InputError("expected a table of two columns: the old URL and the new", line=1)
    if (header := table.layout.header) and any(map(urls.is_web, header.cells)):
        yield header.line, *_pair(header.cells, header.line)
    for rows in table.rows:
        if isinstance(rows, BrokenLine):
            raise InputError("the quotes in this row do not pair up", line=rows.line)
        for line, written in zip(rows.lines, rows.cells, strict=True):
            if not is_filler(cells := list(table.clean(written))):
                for cell in cells:
                    document.doubts.refuse_guessed(cell, line)
                yield line, *_pair(cells, line)
    if above := next((p for _, p in document.backlog.problems if "://" in p.message), None):
        raise InputError(f"expected two whole URLs: {above.message}", line=above.line)


def _pair(cells: list[str], line: int) -> tuple[str, str]:
    old, new, *others = chain(cells, [""])
    try:
        if any(others):
            raise urls.UnusableUrl("", "it has more cells")
        return urls.resolve(old, None), urls.resolve(new, None)
    except urls.UnusableUrl:
        raise InputError(f"expected two whole URLs, not {quoted(cells)}", line=line) from None
