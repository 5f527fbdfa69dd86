"""Reads a JSON document: an array of entries, at the top or under a key, one entry at a time."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain, starmap
from typing import Any

from msgspec import Struct

from convert import limits
from convert.errors import InputError, nested_too_deep, quoted, record_too_large
from convert.formats.document import Document
from convert.formats.json.events import Event, events_by_piece
from convert.formats.json.records import entries_of, holds_entries
from convert.model import choices, names
from convert.model.entry import Entry
from convert.values import urls


class _Open(Struct):
    """An object or an array that has not ended yet."""

    value: Any
    key: str  # The key that it stands under.
    line: int
    is_outer: bool  # Only objects lie around it.
    is_list: bool = False  # Its items are entries, and are not kept.
    next_key: str = ""


def read(document: Document) -> Iterator[Iterable[Entry]]:
    assembler = _Assembler(document)
    for lines in events_by_piece(document):
        yield entries_of(document, chain.from_iterable(starmap(assembler.take, lines)))


def _refuse_stranger(top: _Open, url_key: str | None) -> None:
    """Such as a server's error message."""
    if not choices.is_among(url_key, list(top.value)) and not any(
        isinstance(value, str) and urls.looks_like_url(value) for value in top.value.values()
    ):
        message = f"this JSON holds no entries: {quoted(top.value)}"
        raise InputError(message, line=top.line, code="unrecognised")


class _Assembler:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._open: list[_Open] = []
        self._list_key: str | None = None
        self._url_key = document.chosen_columns.get("loc")
        self._size = 0
        self._has_entries = False

    def take(self, line: int, size: int, events: list[Event]) -> Iterator[tuple[int, object]]:
        self._size += size
        for event, value in events:
            if event == "map_key":
                self._open[-1].next_key = value
            elif event in ("start_map", "start_array"):
                self._start({} if event == "start_map" else [], line)
            elif event in ("end_map", "end_array"):
                yield from self._end(self._open.pop())
            else:
                yield from self._place(float(value) if isinstance(value, Decimal) else value, line)
        if self._size > limits.RECORD_SIZE:
            raise record_too_large(line)

    def _start(self, value: Any, line: int) -> None:
        if len(self._open) >= limits.NESTING:
            raise nested_too_deep(line)
        parent = self._open[-1] if self._open else None
        is_outer = parent is None or (parent.is_outer and isinstance(parent.value, dict))
        is_list = parent is None and isinstance(value, list)
        self._open.append(_Open(value, parent.next_key if parent else "", line, is_outer, is_list))

    def _end(self, ended: _Open) -> Iterator[tuple[int, object]]:
        if ended.value == [] and not ended.is_list:
            self._consider(ended, None, self._open)
        if ended.is_list:
            return
        if not self._open and self._list_key is None and not self._has_entries:
            _refuse_stranger(ended, self._url_key)
        if self._open or self._list_key is None:
            yield from self._place(ended.value, ended.line)
            return
        if others := [key for key, value in ended.value.items() if value not in ({}, [])]:
            message = f"read the array {quoted(self._list_key)}, not {quoted(', '.join(others))}"
            self._document.problem("skipped-text", message, ended.line)
        if isinstance(following := ended.value.get("next_url"), str) and following:  # JSON Feed.
            self._document.name_next_page(following, self._document.base, ended.line)
        for key in others:
            self._document.set_aside(key)
        self._list_key = None

    def _place(self, value: Any, line: int) -> Iterator[tuple[int, object]]:
        parent = self._open[-1] if self._open else None
        if parent and parent.value == [] and not parent.is_list:
            self._consider(parent, value, self._open[:-1])
        if parent is None or parent.is_list:
            self._size, self._has_entries = 0, True
            yield line, value
        elif isinstance(parent.value, dict):
            parent.value[parent.next_key] = value
        else:
            parent.value.append(value)

    def _consider(self, array: _Open, first: object, around: list[_Open]) -> None:
        """Decide, by its first item, whether an array under a key is the list of entries."""
        if not array.is_outer:
            return
        beside_url = any(names.url_names(list(outer.value)[:100]) for outer in around)
        if not holds_entries(array.key, first, self._url_key, beside_url=beside_url):
            return
        if self._list_key is not None and first is not None:
            raise InputError(
                f"both {quoted(self._list_key)} and {quoted(array.key)} hold URLs; "
                "pick one first, as with jq",
                line=array.line,
                code="ambiguous-column",
            )
        array.is_list, self._list_key = True, self._list_key or array.key
