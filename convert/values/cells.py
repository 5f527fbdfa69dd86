"""How databases and scripts print a null, a truth value or a list as the text of one cell."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from convert import limits

# The case counts, because "none", "na" and "nil" are ordinary words and slugs.
_NULLS = frozenset(
    r"""
    NULL \N [NULL] (NULL) (null) <null> null undefined None NaN nan NaT <NA> NA <nil>
    N/A n/a #N/A character(0)
    """.split()
)
DATABASE_NULLS = ("NULL", "\\N")  # These are nulls even in a column of free text.
_ZERO_DATE = "0000-00-00"  # MySQL stores this in a date column that may not be null.
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0", "0.0"), False
)

_BRACKETED = r"(?s)\{(.*)\}|\[(.*)\]|c\((.*)\)"
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
# An item and the separator after it. In square brackets, a bare comma belongs to the item.
_POSTGRES_ITEM = rf"""(?s)\s*+({_QUOTED}|[^\s"{{}},]++)\s*+(?:,|\Z)"""
_OTHER_ITEM = rf"""(?s)\s*+({_QUOTED}|[^\s"'\[{{,](?:[^\s",]|,(?!\s|https?:))*+)(?:,|\s|\Z)"""


def is_null(value: object) -> bool:
    """Return whether a value is the text that some database or script prints for "no value"."""
    return isinstance(value, str) and (
        (text := value.strip()) in _NULLS or text.startswith(_ZERO_DATE)
    )


def without_database_nulls(cells: Sequence[str]) -> Sequence[str]:
    """Return a column with its database nulls emptied.

    This is for columns of free text, where None or NA may well be meant as they stand.
    """
    if not any(null in cells for null in DATABASE_NULLS):
        return cells
    return ["" if cell in DATABASE_NULLS else cell for cell in cells]


def truth(value: object) -> bool | None:
    """Return what a value such as True, "t", "no" or 1 says, or None if it says neither."""
    return _TRUTHS.get(str(value).strip().lower())


def nested(cell: str) -> Any:
    """Return the list or object that a cell spells, or else the cell itself.

    Besides JSON, this reads what Python prints, and the plain lists of Postgres (`{a,b}`),
    NumPy (`['a' 'b']`), Java and DuckDB (`[a, b]`), Go (`[a b]`) and R (`c("a", "b")`).
    """
    if not cell.startswith(("[", "{", "c(")):
        return cell
    try:  # Before msgspec 0.21, its DecodeError is no ValueError.
        return msgspec.json.decode(cell)
    except (msgspec.DecodeError, ValueError, RecursionError):
        items = _from_miller(cell) or _plain_list(cell)
        return _python_literal(cell) if items is None else items


def _from_miller(cell: str) -> Any:
    """Return the JSON in a cell in which Miller has doubled the backslash before each quote.

    It leaves an escaped backslash as it is, so with one of those the text is not certain.
    """
    mended = cell.replace(r'\\"', r"\"")
    if mended == cell or r"\\" in mended:
        return None
    try:
        return msgspec.json.decode(mended)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None


def _plain_list(cell: str) -> list[str] | None:
    """Return the items of a list of texts, or None if it is no such list. A null item is empty."""
    if is_null(cell) or not (brackets := re.fullmatch(_BRACKETED, cell)):
        return None
    inside = "".join(brackets.groups("")).strip()
    next_item = re.compile(_POSTGRES_ITEM if cell[0] == "{" else _OTHER_ITEM).match
    items, at = [], 0
    while at < len(inside):
        if not (found := next_item(inside, at)):
            return None
        item, at = found[1], found.end()
        if re.fullmatch(_QUOTED, item):
            items.append(re.sub(r"""\\([\\"'])""", r"\1", item[1:-1]))
        else:
            items.append("" if is_null(item) else item)
    return items


def _python_literal(cell: str) -> Any:
    """Return the lists and dicts that Python printed as `cell`, or else the cell itself."""
    if len(cell) > limits.MIB:  # The syntax tree takes a hundred times the memory of its text.
        return cell
    import ast
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(cell)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return cell
    return value if isinstance(value, list | dict) else cell
