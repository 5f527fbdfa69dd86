"""Finds the columns of a flat table, such as `hreflang_de` and `image_loc`.

A flat table has only the columns that hold values, so `FlatColumns` sees every entry before the
header is written. model/flat.py turns an entry's parts into cells.
"""

from collections.abc import Iterable
from itertools import pairwise

from convert import limits
from convert.formats.encoder import Overview
from convert.formats.tables.languages import may_be_link_column
from convert.formats.tables.values import stays_the_same_in_a_cell
from convert.model import flat, names
from convert.model.batch import BatchInfo
from convert.model.entry import FIELDS, Entry, beyond_core, count_with
from convert.values import numbers, urls

_LONGEST_HEADER = 200


class FlatColumns:
    def __init__(self) -> None:
        self._count = 0
        self._filled = {"loc"}
        self._languages: list[str] = []
        self._known_languages: set[str] = set()
        self._keys: dict[str, None] = {}  # The keys of `extra`, in the order first seen.
        self._unfit: set[str] = set()  # The keys that would not be read back from a column.
        self._texts: set[str] = set()  # The columns that have more than numbers.

    def add(self, entries: list[Entry]) -> None:
        self._count += len(entries)
        for name in {*FIELDS[:-1]} - flat.COLUMNS.keys() - self._filled:
            if count_with(name, entries):
                self._filled.add(name)
        for entry in beyond_core(entries):
            cells = flat.flattened(entry, self._has_room)
            if not self._filled.issuperset(cells):
                self._place_languages(filter(names.language_of, cells))
                self._filled.update(cells)
            for key, value in entry.extra.items():
                self._add_extra(key, value)

    def columns_for(self, field: str, info: BatchInfo) -> list[str]:
        """Return a field's columns. Its JSON column comes last, if anything is left for that."""
        if field == "extra":
            known = [name for table in info.tables for name in table if name in self._keys]
            keys = [key for key in dict.fromkeys([*known, *self._keys]) if key not in self._unfit]
            return [*keys, field] if self._unfit or field in self._filled else keys
        found = self._languages if field == "alternates" else flat.COLUMNS.get(field, {}).values()
        return [name for name in (*found, field) if name in self._filled]

    @property
    def overview(self) -> Overview:
        return Overview(self._count, frozenset(self._keys.keys() - self._texts))

    def _has_room(self, language: str) -> bool:
        if len(self._known_languages) < limits.FLAT_COLUMNS:
            self._known_languages.add(language)
        return language in self._known_languages

    def _place_languages(self, columns: Iterable[str]) -> None:
        """Put each new language behind its neighbour in the entry, so links keep their order."""
        placed = self._languages
        for before, name in pairwise(["", *columns]):
            if name not in placed:
                placed.insert(placed.index(before) + 1 if before else len(placed), name)

    def _add_extra(self, key: str, value: object) -> None:
        if not stays_the_same_in_a_cell(value):
            self._filled.add("extra")
        elif key in self._keys or self._admits(key):
            if not (key in self._texts or numbers.is_plain(str(value))):
                self._texts.add(key)
            if urls.looks_like_url(str(value)) and may_be_link_column(key):
                self._unfit.add(key)
        else:
            self._filled.add("extra")

    def _admits(self, key: str) -> bool:
        is_readable = key.isprintable() and stays_the_same_in_a_cell(key) and not urls.is_web(key)
        is_free = key != "loc" and names.field_named(key) in (None, "loc")
        has_room = len(self._keys) < limits.FLAT_COLUMNS and 0 < len(key) <= _LONGEST_HEADER
        if is_readable and is_free and has_room:
            self._keys[key] = None
        return key in self._keys
