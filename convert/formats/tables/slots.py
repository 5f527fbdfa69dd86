"""Decides what a column's cells stand for in a URL template, since text has lost its type."""

import re
from collections.abc import Callable

from convert.errors import InputError, quoted
from convert.values.cells import is_null, nested

_is_whole_float = re.compile(r"-?\d+\.0").fullmatch
_ID_NAME = r"(?i:(?:^|[\W_])(?:id|pk|sku))$|[a-z](?:Id|ID)$"
_VERSION_NAME = r"(?i)version|release|^(?:v|ver)$"
_LABEL = r"\[[^\W\d][^,]*\]"  # As in [Live], which is no list.


def slot_reader(name: str, sample: list[str]) -> Callable[[str], object]:
    """Return a function that gives the value of a cell in the column `name`.

    pandas writes the id 1 as 1.0 once its column has a gap, but a version may really be 1.0.
    """
    sample = [cell for cell in sample if not is_null(cell)]
    if sample and all(cell.lower() in ("true", "false") for cell in sample):
        return lambda cell: _value(cell.title() if cell.lower() in ("true", "false") else cell)
    if not (sample and all(map(_is_whole_float, sample))) or re.search(_VERSION_NAME, name):
        return _value
    if re.search(_ID_NAME, name):
        return lambda cell: cell.removesuffix(".0") if _is_whole_float(cell) else _value(cell)
    message = (
        f"the column {quoted(name)} has numbers such as {sample[0]}, and the URL may or may not "
        "have the .0; end the column's name with _id to drop it, or with _version to keep it"
    )
    raise InputError(message, code="ambiguous-column")


def _value(cell: str) -> object:
    """Return the list or the truth value that a cell spells, which no URL takes, or the cell."""
    if cell in ("True", "False"):
        return cell == "True"
    return cell if cell.startswith("[") and re.fullmatch(_LABEL, cell) else nested(cell)
