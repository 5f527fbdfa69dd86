"""Values to cells and back. A spreadsheet must not run a cell as a formula."""

import re

import msgspec

from convert.model.entry import is_empty
from convert.values import numbers
from convert.values.text import trim

# Every delimiter is quoted, not only ours: a spreadsheet picks its own by the user's region.
SPECIAL = ',;\t|"\r\n'
_needs_quotes = re.compile(f"[{SPECIAL}]").search
# A cell that only looks guarded gets a guard too, so that reading restores every cell exactly.
_is_risky = re.compile(r"'*[=+\-@\t\r]").match
_NUMBER = r"[+-][0-9]+(?:[.,][0-9]+)?"


def _guard(cell: str) -> str:
    return "'" + cell if _is_risky(cell) and not re.fullmatch(_NUMBER, cell) else cell


def value_of(cell: str) -> str:
    cell = trim(cell)
    return cell[1:] if cell.startswith("'") and _is_risky(cell) else cell


def csv_row(*values: object) -> bytes:
    return (",".join(map(cell_of, values)) + "\n").encode()


def cell_of(value: object) -> str:
    if is_empty(value):
        return ""
    if isinstance(value, float):
        return numbers.spell(value)
    text = _guard(value) if isinstance(value, str) else msgspec.json.encode(value).decode()
    return '"' + text.replace('"', '""') + '"' if _needs_quotes(text) else text
