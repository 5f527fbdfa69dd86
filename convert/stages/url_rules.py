"""The ways in which a URL can be rewritten."""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from itertools import chain
from typing import Any
from urllib.parse import unquote_plus

from convert.errors import InputError, OutputError, UsageError, quoted
from convert.formats import Document
from convert.formats.opening import OpenInput
from convert.formats.tables.layout import find_layout
from convert.formats.tables.rows import BrokenLine, RowReader
from convert.formats.tables.sample import cleaned, is_filler
from convert.options import FilePath, Input, Pairs, strings
from convert.storage.sources import local_source
from convert.values import urls


def _with_plain_origin(url: str) -> str:
    """Scheme and host in their normal spelling; the rest as written."""
    return urls.origin(url)[:-1] + urls.split(url).rest


class Prefixes:
    """--rewrite: the longest prefix that matches at a boundary is replaced, once."""

    def __init__(self, given: Pairs | None) -> None:
        rules = given.items() if isinstance(given, Mapping) else map(_old_and_new, strings(given))
        found: dict[str, str] = {}
        for old, new in rules:
            try:
                spellings = (_with_plain_origin(old), _with_plain_origin(urls.encode(old)))
                urls.split(new)
            except urls.UnusableUrl as error:
                raise UsageError(f"--rewrite takes OLD=NEW, two URLs: {error}") from None
            found |= dict.fromkeys(spellings, new)
        self._rules = sorted(found.items(), key=lambda rule: -len(rule[0]))

    def apply(self, url: str) -> str:
        if not self._rules:
            return url
        plain = _with_plain_origin(url)
        for old, new in self._rules:
            if plain + "/" == old and old.count("/") == 3:
                return new
            if plain.startswith(old) and (joined := _joined(old, new, plain[len(old) :])):
                return joined
        return url


def _old_and_new(text: str) -> tuple[str, str]:
    # Either URL may have an = of its own.
    found = re.fullmatch(r"(?i)(.+?)=(https?://.*)", text)
    if not found:
        raise UsageError(f"--rewrite takes OLD=NEW, two URLs, not {quoted(text)}")
    return found[1].strip(), found[2].strip()


def _joined(old: str, new: str, rest: str) -> str | None:
    """None unless `old` ends at a boundary. A last slash on one side only changes nothing."""
    if old.endswith("/") and "?" not in old:
        return new.removesuffix("/") + "/" + rest if "?" not in new else new + rest
    if (
        rest
        and rest[0] not in ("&#" if "?" in old else "/?#")
        and not old.endswith(("?", "&", "="))
    ):
        return None
    if rest.startswith("&") and "?" not in new:
        return f"{new}?{rest[1:]}"
    return new.removesuffix("/") + rest if rest.startswith("/") else new + rest


class Parameters:
    """--strip-param: removes query parameters, and leaves the others exactly as they are."""

    def __init__(self, globs: list[str]) -> None:
        from fnmatch import translate

        self._matches = re.compile("|".join(map(translate, globs))).match if globs else None

    def apply(self, url: str) -> str:
        address, hash_mark, fragment = url.partition("#")
        path, _, query = address.partition("?")
        if not (self._matches and query):
            return url
        found = query.split("&")
        kept = [pair for pair in found if not self._matches(unquote_plus(pair.partition("=")[0]))]
        if kept == found:
            return url
        return path + ("?" + "&".join(kept) if any(kept) else "") + hash_mark + fragment


class UrlMap:
    """--rewrite-map: whole URLs, looked up in a temporary database so that any number fit."""

    def __init__(self, table: Input, temp_dir: FilePath | None, stack: ExitStack) -> None:
        import sqlite3
        import tempfile

        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=temp_dir))
        self._rows = stack.enter_context(closing(sqlite3.connect(f"{folder}/map")))
        opened = OpenInput.aside(local_source(table), {})
        try:
            self._rows.executescript(
                "pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -16000;"
                "create table map (old text primary key, new text) without rowid"
            )
            with closing(opened), self._rows:
                for line, old, new in _pairs(opened):
                    self._add(line, old, new)
        except InputError as error:
            opened.blame(error)
            raise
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


def _pairs(opened: OpenInput) -> Iterator[tuple[int, str, str]]:
    document: Document = opened.document
    layout = find_layout(opened.look(), is_table=True)
    if layout is None:
        if len(document.head.content) == 1:  # A header alone, as --redirects may write it.
            return
        raise InputError("expected a table of two columns: the old URL and the new", line=1)
    for rows in RowReader(document.lines(), layout.delimiter):
        if isinstance(rows, BrokenLine):
            raise InputError("the quotes in this row do not pair up", line=rows.line)
        for line, written in zip(rows.lines, rows.cells, strict=True):
            cells = cleaned(written)
            if is_filler(cells) or (line < layout.first_line and not any(map(urls.is_web, cells))):
                continue
            old, new, *others = chain(cells, [""])
            try:
                if any(others):
                    raise urls.UnusableUrl("", "it has more cells")
                yield line, urls.resolve(old, None), urls.resolve(new, None)
            except urls.UnusableUrl:
                raise InputError(
                    f"expected two whole URLs, not {quoted(cells)}", line=line
                ) from None
