"""Raw records as a reader found them, before their values are checked.

Records are kept as columns, so that building.py can convert each field in one pass. This module
also reshapes records and parts from the forms that tables and other tools use into our own.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import repeat
from typing import Any, TypeAlias

from msgspec import Struct

from convert import limits
from convert.errors import quoted, too_many_elements
from convert.lazy import LazyImport
from convert.model import names, schema
from convert.model.batch import Placed
from convert.model.entry import FIELDS, Part
from convert.model.extras import is_blank, with_unknown_keys_in_extra
from convert.model.kinds import InvalidValue, text_of
from convert.model.schema import Field, Shape
from convert.values import urls
from convert.values.cells import nested
from convert.values.languages import is_hreflang
from convert.values.text import trim

RECORD_KEYS = frozenset((*FIELDS, "source"))

# Values by field name, the line that they start on, and the base of their URLs.
Record: TypeAlias = tuple[Mapping[str, Any], int | None, str | None]
Columns: TypeAlias = dict[str, Sequence[Any]]


class RecordColumns(Struct):
    """Some records as one column for each field. An absent value is None or blank."""

    columns: Columns
    lines: Sequence[int | None]
    bases: Sequence[str | None] = ()  # Each record's base URL, if any has its own (xml:base).
    problems: Placed = []  # The reader's problems, each after the number of earlier records.
    marks: Columns = {}  # Other attributes of the entries, which are taken as they are.
    shares_cells: bool = False  # One row of a table gave several records.


class PartColumns(Sequence[Any]):
    """A column of lists of parts, in which every record has the same number of parts.

    It stands for a list of dicts for each record, but holds one column for each key of the parts.
    That is the form in which they are converted, so the dicts are usually never made.
    """

    def __init__(self, parts: Sequence[Columns], records: int) -> None:
        """`parts` has the columns of each record's first part, then of its second, and so on."""
        self._records = records
        self.starts = range(0, records * len(parts) + 1, len(parts))  # Of each record's parts.
        self.columns: dict[str, Any] = {}
        for place, part in enumerate(parts):
            for key, values in part.items():
                if key not in self.columns:
                    self.columns[key] = [None] * self.starts[-1]
                self.columns[key][place :: len(parts)] = values

    def __len__(self) -> int:
        return self._records

    def __getitem__(self, record: Any) -> list[dict[str, Any]]:
        return [
            {key: column[at] for key, column in self.columns.items() if column[at] is not None}
            for at in range(self.starts[record], self.starts[record + 1])
        ]


def as_columns(records: Sequence[Any], lines: Sequence[int | None]) -> RecordColumns | None:
    """Return the records as columns, or None unless all are dicts with only our own keys."""
    keys = keys_of(records)
    if keys is None or not keys <= RECORD_KEYS:
        return None
    return RecordColumns(columns_of(records, keys), lines)


def columns_of(records: Sequence[dict[str, Any]], keys: Collection[str]) -> Columns:
    return {key: list(map(dict.get, records, repeat(key))) for key in keys}


def keys_of(records: Sequence[Any]) -> set[str] | None:
    """Return the keys of all the records, or None unless each record is a dict."""
    return set[str]().union(*records) if set(map(type, records)) <= {dict} else None


_gathered = LazyImport("convert.model.flat", "gathered")


def as_record(raw: Mapping[str, Any]) -> dict[str, Any]:
    """Gather columns such as image_loc and image_title into their parts."""
    if raw.keys() <= RECORD_KEYS:
        return dict(raw)
    record: dict[str, Any] = {}
    cells: dict[str, dict[str, Any]] = {}
    for key, value in raw.items():
        if not (in_part := isinstance(key, str) and names.part_of(key)):
            record[key] = value
        elif not is_blank(value):
            cells.setdefault(in_part[0], {})[key] = value
    for part in (part for part in schema.PARTS if part.key in cells):
        record[part.key], unfit = _gathered(part, cells[part.key], record.get(part.key))
        record |= {key: trim(v) if isinstance(v := raw[key], str) else v for key in unfit}
    return with_unknown_keys_in_extra(record, RECORD_KEYS)


def as_items(field: Field, value: object) -> list[Any]:
    """Return the parts or texts that one value stands for."""
    if field.shape and isinstance(value, str):
        value = nested(trim(value))
    items = _listed(field, value) if field.most > 1 else [value]
    if len(items) > limits.RECORD_ELEMENTS:
        raise too_many_elements()
    items = [item for item in items if not is_blank(item)]
    if field.shape:
        return [_as_part(field.shape, item) for item in items]
    return [item if isinstance(item, bool) else text_of(item) for item in items]


def _listed(field: Field, value: object) -> Sequence[object]:
    if isinstance(value, list | tuple):
        return value
    if field.shape is schema.IMAGE and isinstance(value, str):
        return urls.several(value)
    if not isinstance(value, Mapping):
        return [value]
    if field.shape is schema.IMAGE and isinstance(value.get("loc"), str):
        first, *others = urls.several(value["loc"])
        return [{**value, "loc": first}, *others]
    if field.shape is schema.ALTERNATE:
        links = value["languages"] if value.keys() == {"languages"} else value  # As in Next.js.
        if isinstance(links, Mapping) and all(
            is_hreflang(str(k).replace("_", "-"), exactly=False) for k in links
        ):
            return [{"hreflang": code, "href": href} for code, href in links.items() if href]
    return [value]


def _as_part(shape: Shape, raw: object) -> dict[str, Any]:
    if isinstance(raw, Part):
        raw = {key: getattr(raw, key) for key in raw.__struct_fields__}
    elif shape.fields[0].key in ("loc", "value") and not isinstance(raw, Mapping | list):
        if shape is schema.IMAGE and not urls.looks_like_url(text_of(raw)):
            raise InvalidValue(f"{quoted(raw)} is not an image")
        raw = {shape.fields[0].key: raw}
    if not isinstance(raw, Mapping):
        raise InvalidValue(f"{quoted(raw)} is not an object")
    if raw.keys() <= shape.keys:
        return dict(raw)
    return with_unknown_keys_in_extra(_in_our_keys(shape, raw), shape.keys)


def _in_our_keys(shape: Shape, raw: Mapping[Any, Any]) -> dict[Any, Any]:
    """Respell sitemap.js's keys: `url`, `publication: {name}`, `price:currency` and the like."""
    ours: dict[Any, Any] = {}
    for key, value in raw.items():
        if key in shape.wrappers and isinstance(value, Mapping):
            for name, inner in value.items():
                free = name in shape.by_key and name not in raw
                ours[name if free else f"{key}_{name}"] = inner
            continue
        if shape is schema.ALTERNATE and (key, value) == ("rel", "alternate"):
            continue
        element, _, attribute = str(key).partition(":")
        field = shape.elements.get(element)
        if field and field.shape and field.most > 1 and field.key not in raw:
            ours.setdefault(field.key, {})[attribute or field.shape.fields[0].key] = value
            continue
        name = shape.aliases.get(key, str(key).replace(":", "_"))
        ours[name if name in shape.by_key and name not in raw and name not in ours else key] = value
    return ours
