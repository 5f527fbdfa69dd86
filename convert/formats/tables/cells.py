"""Keeps a spreadsheet from running a cell as a formula, in a way that can be undone."""

import re

# A cell that only looks guarded gets a guard too, so that reading restores every cell exactly.
_is_risky = re.compile(r"'*[=+\-@\t\r]").match
_NUMBER = r"[+-][0-9]+(?:[.,][0-9]+)?"


def guard(cell: str) -> str:
    return "'" + cell if _is_risky(cell) and not re.fullmatch(_NUMBER, cell) else cell


def restore(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _is_risky(cell) else cell
