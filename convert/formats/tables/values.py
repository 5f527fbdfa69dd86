"""Turns entries into columns of values, for the CSV, xlsx and Parquet writers."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

from convert.formats.encoder import Setup
from convert.model import flat, names, schema
from convert.model.entry import Entry, is_empty
from convert.model.packing import pack
from convert.model.paths import Path, values_at
from convert.values import numbers
from convert.values.text import trim


def text_of(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return numbers.spell(value)
    return "" if is_empty(value) else pack(value).decode()


def stays_the_same_in_a_cell(value: object) -> bool:
    """Return whether a value is trimmed text. Others only read back whole from `extra`."""
    return isinstance(value, str) and value == trim(value)


class ColumnValues:
    def __init__(self, setup: Setup, between_images: str = "\n") -> None:
        self._setup = setup
        self._between_images = between_images
        self._own = frozenset(setup.columns)
        self._written = frozenset(setup.fields)

    def of(self, entries: Sequence[Entry]) -> Iterator[tuple[str | None, list[Any]]]:
        """Yield each column's entry field, or None if it is no field, and its values."""
        setup, has_column = self._setup, self._written.__contains__
        cells = [flat.flattened(entry, has_column) for entry in entries] if setup.is_flat else []
        for name in setup.fields:
            field = setup.aliases.get(name, name)
            if name in self._own:
                yield None, [self._own_value(entry, name) for entry in entries]
            elif path := setup.paths.get(name):
                mark = self._between_images if path == ("images", "loc") else "\n"
                yield None, [_one_a_line(entry, path).replace("\n", mark) for entry in entries]
            elif cells and (field in schema.PART_SHAPES or names.part_of(field)):
                yield None, [each.get(field) for each in cells]
            elif field == "extra" and any(map(attrgetter(field), entries)):
                yield field, list(map(self._other_extra, entries))
            elif field == "changed":
                yield field, [" ".join(entry.changed) for entry in entries]
            else:
                yield field, list(map(attrgetter(field), entries))

    def _own_value(self, entry: Entry, name: str) -> object:
        value = entry.extra.get(name)
        return value if "extra" not in self._written or stays_the_same_in_a_cell(value) else None

    def _other_extra(self, entry: Entry) -> dict[str, object]:
        return {
            name: value
            for name, value in entry.extra.items()
            if name not in self._own or not stays_the_same_in_a_cell(value)
        }


def _one_a_line(entry: Entry, path: Path) -> str:
    """Return a cell with a line for each part. An empty line keeps related columns aligned."""
    parts = values_at(entry, path[:1])
    found = [list(map(text_of, values_at(part, path[1:]))) for part in parts]
    if len(parts) == 1 or names.language_of(path[1]):
        return "\n".join(text for texts in found for text in texts)
    return "\n".join(" ".join(", ".join(texts).splitlines()) for texts in found).rstrip("\n")
