"""What a look at a sheet's XML finds before calamine loads it: its size, and its formulas."""

import re
from typing import TypeAlias

from msgspec import Struct

from convert import limits
from convert.errors import LimitError, quoted

Cell: TypeAlias = tuple[int, int]  # Its row, from 1, and its place, from 0.

_TEXT = r'"((?:[^"]|"")*+)"'
_PLAIN_LINK = rf"(?is)\s*HYPERLINK\(\s*{_TEXT}\s*(?:[,;]\s*(?:{_TEXT}\s*|[^()]*+))?\)\s*"


class Scan(Struct):
    links: dict[Cell, str] = {}  # Their targets.
    texts: dict[Cell, str] = {}  # In the place of what calamine gives.
    unread: dict[Cell, str] = {}  # Why they do not show what they stand for.
    unsaved: list[Cell] = []  # Formulas without a value.
    merged: dict[Cell, int] = {}  # For a cell that spans rows, the last of them.

    def add_formula(self, cell: Cell, formula: str, *, has_value: bool) -> None:
        if link := re.fullmatch(_PLAIN_LINK, formula):
            target, label = (text and text.replace('""', '"') for text in link.groups())
            self.links[cell] = target
            if label or not has_value:
                self.texts[cell] = label or target
        elif not has_value:
            self.texts[cell] = f"={formula}"
            self.unread[cell] = "the formula has no value yet, so open the workbook and save it"
            self.unsaved.append(cell)
        elif "HYPERLINK(" in formula.upper():
            self.unread[cell] = (
                f"its link is computed by {quoted(formula, 60)}, so put the URL in a column"
            )


def check_size(size: int, cells: int = 0) -> None:
    """`cells` counts the empty ones too, since calamine makes room for them all."""
    if size > limits.SHEET_BYTES:
        most = f"{limits.SHEET_BYTES // limits.MIB} MiB, unpacked"
    elif cells > limits.SHEET_CELLS:
        most = f"{limits.SHEET_CELLS:,} cells, from A1 to the last"
    else:
        return
    raise LimitError(f"the sheet is past the limit of {most}; save it as CSV, which has none")
