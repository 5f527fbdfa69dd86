"""Quotes the cells of CSV and TSV, and handles the guard against spreadsheet formulas.

The writer puts an apostrophe before a cell that would run as a formula, and the reader removes it.
"""

import re
from collections.abc import Sequence

from convert.values import urls
from convert.values.text import all_trimmed

# Every delimiter is quoted, not only ours: a spreadsheet picks its own by the user's region.
SPECIAL = ',;\t|"\r\n'
_needs_quotes = re.compile(f"[{SPECIAL}]").search
# A cell that only looks guarded gets a guard too, so that reading restores every cell exactly.
_is_risky = re.compile(r"'*[=+\-@\t\r]").match
_NUMBER = r"[+-][0-9]+(?:[.,][0-9]+)?"


def is_formula(cell: str) -> bool:
    return bool(_is_risky(cell)) and not re.fullmatch(_NUMBER, cell)


def values_of(cells: Sequence[str]) -> list[str]:
    """Return the cells trimmed, and without the apostrophes that guard formulas."""
    texts = all_trimmed(cells)
    if "'" not in "".join(texts):
        return texts
    return [text[1:] if text.startswith("'") and _is_risky(text) else text for text in texts]


def csv_row(*addresses: str) -> bytes:
    return (",".join(map(for_csv, addresses)) + "\n").encode()


def in_quotes(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def for_csv(text: str) -> str:
    return in_quotes(text) if _needs_quotes(text) else text


def for_tsv(text: str) -> str:
    """Return a TSV cell. A URL stays bare if it can, since tools such as cut know no quotes."""
    if urls.is_web(text):
        return in_quotes(text) if re.search(r"[\t\r\n]", text) else text
    return in_quotes(text) if re.search(r'[\t\r\n"]', text) else text
