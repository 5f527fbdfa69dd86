"""Chooses which sheet of a workbook, or which file of a zip archive, is read."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from convert import limits
from convert.advice import Advice, advise, flag
from convert.errors import InputError, LimitError, Problem, and_more, quoted
from convert.formats.document import Document
from convert.formats.tables.finding import names_url
from convert.formats.tables.layout import Table, are_urls
from convert.model import names
from convert.model.choices import url_choice
from convert.values import urls

_NAMES_SHOWN = 5
_NONE, _A_FEW, _NAMED, _PAGES, _SURE = range(5)  # How likely a sheet is to list the pages.


class SkippedSheet(Problem, frozen=True):
    """The note for a sheet that has URLs but was not read, where several may be read."""


class Sheet(NamedTuple):
    name: str
    find: Callable[[], Table | None]  # It may be called twice.
    is_hidden: bool = False


def table_of_pages(sheets: Sequence[Sheet], document: Document, hint: str = "") -> Table | None:
    """Return the table in the sheet that the user named, or else in the likeliest one.

    `hint` ends the error message if no sheet has URLs.
    """
    if len(sheets) > limits.SHEETS:
        raise LimitError(f"more sheets than the limit of {limits.SHEETS:,}")
    if document.sheet.name is not None:
        sheet = _named(document.sheet.name, sheets, document.sheet.option)
        document.learn(has_chosen_sheet=True)
    else:
        sheet = _likeliest(sheets, document, hint)
    for other in sheets:
        if other is not sheet:
            document.add_metadata(f"sheets.{other.name}")
    document.turn_to(sheet.name)
    return sheet.find()


def _named(wanted: str, sheets: Sequence[Sheet], option: str) -> Sheet:
    known = [sheet.name for sheet in sheets]
    for spellings in (known, [name.rpartition("/")[2].rpartition(".")[0] for name in known]):
        if (found := names.find(wanted, spellings)) is not None:
            return sheets[spellings.index(found)]
    raise _undecided(f"{flag(option)} names {quoted(wanted)}, and the sheets are {_listed(sheets)}")


def _likeliest(sheets: Sequence[Sheet], document: Document, hint: str) -> Sheet:
    option = document.sheet.option
    visible = [sheet for sheet in sheets if not sheet.is_hidden]
    if len(sheets) == len(visible) == 1 and not hint:
        return visible[0]
    ranks = [_rank(sheet, document) for sheet in visible]
    document.turn_to(None)
    if (best := max(ranks, default=_NONE)) == _NONE:
        advice = advise("name one with {}" + (f"; {hint}" if hint else ""), **{option: "NAME"})
        raise _undecided(f"no visible sheet has URLs among {_listed(sheets)}", advice)
    first, *others = (sheet for sheet, rank in zip(visible, ranks, strict=True) if rank == best)
    if others:
        text = "pass {} for each one to read" if document.sheet.find_key_column else "pass {}"
        advice = advise(text, **{option: "NAME"})
        raise _undecided(f"the sheets {_listed([first, *others])} all have URLs", advice)
    for sheet, rank in zip(visible, ranks, strict=True):
        if document.sheet.find_key_column and _NONE < rank < best:
            message = (
                f"only the sheet {quoted(first.name)} was read, though {quoted(sheet.name)} has "
                "URLs too"
            )
            advice = advise("to read both, pass {} for each", **{option: None})
            document.problem("skipped-text", message, None, SkippedSheet, advice=advice)
    return first


def _rank(sheet: Sheet, document: Document) -> int:
    """Return how likely a sheet is to list the pages. A sheet of notes may mention a URL too."""
    document.turn_to(sheet.name)
    metadata = document.summary().metadata
    with document.overheard():
        table = sheet.find()
    document.learn(metadata=metadata)
    if not table:
        return _NONE
    layout, header, url_columns = table.layout, table.layout.header, document.choices.for_pages
    if document.sheet.is_sure(layout) or (header and url_choice(url_columns, header.cells)):
        return _SURE
    is_named = header and names_url(header, url_columns)
    cells = layout.column(layout.url_place)
    if not are_urls(cells):
        return _NAMED if is_named else _A_FEW
    is_most = 2 * sum(map(urls.looks_like_url, cells)) >= layout.rows[-1].line
    return _PAGES if is_named or is_most or len(cells) > 2 else _A_FEW


def _listed(sheets: Sequence[Sheet]) -> str:
    shown = (quoted(sheet.name, 31) + (" (hidden)" if sheet.is_hidden else "") for sheet in sheets)
    return ", ".join(islice(shown, _NAMES_SHOWN)) + and_more(len(sheets) - _NAMES_SHOWN)


def _undecided(message: str, advice: Advice | None = None) -> InputError:
    return InputError(message, advice, code="ambiguous-sheet")
