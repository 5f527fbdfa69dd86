"""Converts an entry's parts to table cells that a person can read, and back.

Two images become two lines in the cell image_loc, and two lines in image_title. What does not fit
that form stays as JSON in the column `images`, at the same place in the list.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from msgspec import to_builtins

from convert.model import names, schema
from convert.model.entry import Alternate, Entry
from convert.model.extras import is_blank
from convert.model.schema import Field, Kind, Shape
from convert.values import numbers, urls
from convert.values.cells import is_null, nested
from convert.values.text import all_trimmed, trim

_LINE_END = re.compile(r"\r\n?|\n")
# These are the ways in which a list of tags starts. A tag such as [Live] is no list.
_LIST_OF_TAGS = ("{", "c(", '["', "['", "[]")
# For each field that holds parts, the column of each key. The first name is the one that we write.
COLUMNS: dict[str, dict[str, str]] = {part.key: {} for part in schema.PARTS}
for _name, (_part, _key) in names.FLAT.items():
    COLUMNS[_part].setdefault(_key, _name)


def flattened(entry: Entry, has_column: Callable[[str], bool]) -> dict[str, Any]:
    """Return the cells of the entry's parts. `has_column` is asked about each language."""
    cells = _link_cells(entry.alternates, has_column) if entry.alternates else {}
    for field in schema.PARTS[1:]:
        if value := getattr(entry, field.key):
            cells |= _part_cells(field, to_builtins(value if field.most > 1 else [value]))
    return cells


def as_line(value: object) -> str:
    if value is None:
        return ""
    return numbers.spell(value) if type(value) is float else str(value)


def is_link(text: str) -> bool:
    """Return whether a cell holds a link, and not N/A or a remark about a missing translation."""
    return urls.looks_like_url(text) or ("/" in text and not re.search(r"(?i)\s|^#?n/a$", text))


def lines_of(cell: object) -> list[Any]:
    """Return the trimmed lines of a cell, or the items of a list."""
    if isinstance(cell, str):
        if "\n" not in cell:
            return [trim(cell.rstrip())]
        return all_trimmed(cell.rstrip().replace("\r\n", "\n").split("\n"))
    return list(cell) if isinstance(cell, list | tuple) else [cell]


def gathered(field: Field, cells: Mapping[str, Any], stored: Any) -> tuple[Any, list[str]]:
    """Return the parts in `cells` and the JSON column `stored`, and the cells that fit no part."""
    assert field.shape
    links, unfit, by_key = list[Any](), list[str](), dict[str, Any]()
    for name, cell in cells.items():
        if name in names.FLAT:
            by_key[names.FLAT[name][1]] = cell
            continue
        hrefs, code = _filled_lines(cell), names.language_of(name)
        if is_null(cell) and "/" not in cell:  # N/A is a person's remark, and is kept as one.
            continue
        if all(isinstance(href, str) and is_link(href) for href in hrefs):
            links += ({"hreflang": code, "href": href} for href in hrefs)
        else:
            unfit.append(name)
    by_key = _as_meant(field.shape, by_key) if by_key else by_key
    if not (by_key or links):
        return stored, unfit
    rest = stored if isinstance(stored, list) else [stored]
    if is_blank(stored):
        rest = []
    parts, misfits = _parts(field, by_key) if by_key else (rest, [])
    if by_key and rest and not _complete(parts, rest):
        return stored, list(cells)
    unfit += (name for name in cells if names.FLAT.get(name, ("", ""))[1] in misfits)
    return (links + parts if field.most > 1 else parts[0]), unfit


def _as_meant(shape: Shape, cells: dict[str, Any]) -> dict[str, Any]:
    """Return the cells of a part as we spell them, where a database or a script has its own way.

    Free text may look like anything. So it counts as a null only beside the same null in a cell
    that is not free text, and as a list only beside a list of URLs.
    """
    fields = shape.by_key
    if all(str(cells[key]).startswith("http") for key in cells.keys() - _free_texts(shape)):
        return cells
    nulls = [cell for key, cell in cells.items() if not _is_text(fields[key]) and is_null(cell)]
    has_lists = any(
        _as_lines(cell) is not cell for key, cell in cells.items() if fields[key].kind is Kind.URL
    )
    meant = {}
    for key, cell in cells.items():
        if cell in nulls:
            continue
        if has_lists or (fields[key].most > 1 and str(cell).startswith(_LIST_OF_TAGS)):
            cell = _as_lines(cell)
        rule = fields[key].rule
        if rule is schema.YES_NO and not rule.accepts(text := str(cell)):
            cell = mended if (mended := rule.mend(text)) != text else cell
        if not is_blank(cell):
            meant[key] = cell
    return meant


@cache
def _free_texts(shape: Shape) -> set[str]:
    """Return the keys of a part that hold one text, which may be any."""
    return {field.key for field in shape.fields if _is_text(field) and field.most == 1}


def _is_text(field: Field) -> bool:
    return field.kind is Kind.TEXT and field.rule is not schema.YES_NO


def _as_lines(cell: object) -> object:
    """Return a list of single values with one on each line, and any other cell as it is."""
    items = nested(cell) if isinstance(cell, str) else cell
    if items == {}:  # This is an empty list in Postgres.
        return ""
    if not isinstance(items, list) or any(isinstance(item, list | dict) for item in items):
        return cell
    return "\n".join(_LINE_END.sub(" ", as_line(item)) for item in items)


def _link_cells(links: list[Alternate], has_column: Callable[[str], bool]) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for link in links:
        name, href = names.LINK_PREFIX + (link.hreflang or ""), link.href or ""
        is_bare = not (link.media or link.type or link.extra or link.extensions)
        fits = is_bare and href.isprintable() and is_link(href)
        if fits and names.field_named(name) == name and has_column(name):
            cells[name] = f"{cells[name]}\n{href}" if name in cells else href
        else:
            cells.setdefault("alternates", []).append(to_builtins(link))
    return cells


def _part_cells(field: Field, parts: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the cells for one field's parts. Values that get a cell are removed from `parts`."""
    assert field.shape
    cells: dict[str, Any] = {}
    if _can_be_counted(field.shape, parts):
        for key in set[str]().union(*parts) & COLUMNS[field.key].keys():
            cell = _cell(field.shape.by_key[key], [part.get(key) for part in parts])
            if cell and _as_meant(field.shape, {key: cell}) == {key: cell}:  # It must read back.
                cells[COLUMNS[field.key][key]] = cell
                for part in parts:
                    part.pop(key, None)
    if any(parts):
        cells[field.key] = parts if field.most > 1 else parts[0]
    return cells


def _can_be_counted(shape: Shape, parts: list[dict[str, Any]]) -> bool:
    """Return whether the lines of URLs show the number of parts. A text may have several lines."""
    columns = [[part.get(key, "") for part in parts] for key in _url_keys(shape)]
    are_single = all(_is_one_url(url) for column in columns for url in column)
    return are_single and (len(parts) == 1 or any(map(all, columns)))


def _is_one_url(url: str) -> bool:
    is_bare = url.isprintable() and not url.endswith((",", ";", "|"))
    return is_bare and (url.count("://") < 2 or len(urls.several(url)) == 1)


def _cell(field: Field, values: list[Any]) -> str | None:
    if field.shape or (field.most > 1 and len(values) > 1):
        return None
    lines = list(map(as_line, values[0] if field.most > 1 else values))
    is_whole_cell = field.most == 1 and len(lines) == 1
    fits = is_whole_cell or not any(map(_LINE_END.search, lines))
    return "\n".join(lines).rstrip("\n") if fits else None


def _url_keys(shape: Shape) -> list[str]:
    return [field.key for field in shape.fields if field.kind is Kind.URL]


def _filled_lines(cell: object) -> list[Any]:
    return list(filter(None, lines_of(cell)))


def _parts(field: Field, cells: dict[str, Any]) -> tuple[list[Any], list[str]]:
    """Return the parts in these cells, and the keys whose cells have more lines than parts."""
    assert field.shape
    shape = field.shape
    counted = {key: _filled_lines(cells[key]) for key in _url_keys(shape) if key in cells}
    if shape is schema.IMAGE and isinstance(cells.get("loc"), str):
        counted["loc"] = [u for some in urls.several(cells["loc"]) for u in _filled_lines(some)]
    count = max(map(len, counted.values()), default=0)
    if count < 2:
        lists = {key for key in cells if shape.by_key[key].most > 1}
        return [{key: lines_of(cell) if key in lists else cell for key, cell in cells.items()}], []
    columns = {key: lines_of(cell) for key, cell in cells.items()}
    columns |= {key: found for key, found in counted.items() if len(found) == count}
    parts: list[dict[str, Any]] = [{} for _ in range(count)]
    for key, lines in columns.items():
        if len(lines) <= count:
            for part, line in zip(parts, lines, strict=False):
                if line or line == 0:
                    part[key] = line
    return parts, [key for key, lines in columns.items() if len(lines) > count]


def _complete(parts: list[dict[str, Any]], rest: Sequence[Any]) -> bool:
    """Add the JSON column's values to each part. Return False if it describes other parts."""
    if len(parts) != len(rest) or not all(isinstance(more, dict) for more in rest):
        return False
    for part, more in zip(parts, rest, strict=True):
        if any(as_line(part[key]) != as_line(more[key]) for key in part.keys() & more.keys()):
            return False
        part |= more
    return True
