"""Quotes the cells of CSV and TSV, and handles the guard against spreadsheet formulas.

The writer puts an apostrophe before a cell that would run as a formula, and the reader removes it.
"""

import re
from collections.abc import Sequence

from convert.values import urls
from convert.values.text import all_trimmed, trim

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
    """Return a TSV cell. Tools such as cut know no quotes, so it gets them only if it must.

    Our reader, like Python's, takes a quote as text unless it opens the cell.
    """
    is_open = text.lstrip(" ").startswith('"')
    return in_quotes(text) if is_open or has_breaks(text) else text


def has_breaks(text: str) -> bool:
    return "\n" in text or "\t" in text or "\r" in text


def on_one_line(text: str) -> str:
    """Return the text with a space for each tab and line break, and trimmed as a reader would."""
    return trim(re.sub(r"\r\n|[\t\r\n]", " ", text))


def for_flat_tsv(text: str) -> str:
    """Return a TSV cell for a spreadsheet. A URL stays bare if it can."""
    return in_quotes(text) if '"' in text and not urls.is_web(text) else for_tsv(text)
