"""Sheets of hreflang links: a column for each language, or a row for each link."""

from collections.abc import Sequence
from itertools import accumulate

from convert import limits
from convert.errors import too_many_elements
from convert.formats.tables.layout import Layout
from convert.formats.tables.sample import are_urls
from convert.model import flat, names
from convert.model.entry import FIELDS
from convert.model.lot import Lot
from convert.values import urls
from convert.values.languages import code_in

# Each is a language, and alone over URLs more likely a word.
_WORDS = ("am", "an", "as", "be", "id", "is", "my", "no", "or", "so", "to")
_HREF_NAMES = ("href", "hreflang href", "hreflang url", "alternate", "alternate url")


def link_columns(layout: Layout, headers: list[str]) -> dict[str, str]:
    """The columns that hold alternates, each with its field."""
    if is_stored(headers):
        return {}
    cells = {name: _stated(layout.column(at)) for at, name in enumerate(headers)}
    coded = {name: code for name in headers if (code := code_in(name))}
    holding = {name for name in coded if are_urls(cells[name])}
    is_sheet = any(name.lower() not in _WORDS for name in holding)
    found = {
        name: names.LINK_PREFIX + code
        for name, code in coded.items()
        if is_sheet and (name in holding or not (cells[name] or name.lower() in _WORDS))
    }
    code, href = names.find("hreflang", headers), _first_of(_HREF_NAMES, headers)
    if code and href and names.url_names(headers) and are_urls(cells[href]):
        found |= {code: "alternates.hreflang", href: "alternates.href"}
    return found


def is_stored(headers: list[str]) -> bool:
    """Our JSON columns hold every link, so the columns after them were the input's own."""
    return "\0".join(FIELDS[:-1]) in "\0".join(headers)


def may_be_link_column(name: str) -> bool:
    return bool(code_in(name) or _first_of(_HREF_NAMES, [name]))


def a_record_for_each_page(lot: Lot) -> Lot:
    """For a table that has languages in place of a column of pages."""
    columns = [cells for name, cells in lot.columns.items() if names.language_of(name)]
    rows = zip(*columns, strict=True) if columns else [()] * len(lot.lines)
    pages = list(map(_pages, rows))
    for line, some in zip(lot.lines, pages, strict=True):
        if len(some) ** 2 > limits.RECORD_ELEMENTS:  # Each has a link to each.
            raise too_many_elements(line)
    owners = [at for at, some in enumerate(pages) for _ in some]
    starts = list(accumulate(map(len, pages), initial=0))
    return Lot(
        {name: [cells[at] for at in owners] for name, cells in lot.columns.items()}
        | {"loc": [page for some in pages for page in some]},
        [lot.lines[at] for at in owners],
        problems=[(starts[at], problem) for at, problem in lot.problems],
    )


def _pages(cells: Sequence[object]) -> list[object]:
    """Never none, so that a row without a URL is reported."""
    distinct: dict[object, object] = {}
    for line in (line for cell in cells if cell for line in flat.lines_of(cell)):
        if not isinstance(line, str):
            distinct[line] = line
        elif _stated([line]):
            distinct.setdefault(urls.normal(line), line)
    return list(distinct.values()) or [""]


def _stated(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell and not urls.is_placeholder(cell)]


def _first_of(wanted: Sequence[str], headers: list[str]) -> str | None:
    return next(filter(None, (names.find(name, headers) for name in wanted)), None)
