"""Decides which column of a table fills which field.

The decision is made once, from the header and a sample of rows. `records` then applies it.
"""

from collections import Counter
from functools import partial
from typing import NamedTuple

from convert import limits
from convert.advice import Advice, advise
from convert.errors import InputError, LimitError, UsageError, listed, quoted
from convert.formats.document import Document
from convert.formats.tables.finding import without_url_column
from convert.formats.tables.languages import is_stored, link_columns, refuse_countries
from convert.formats.tables.layout import Layout, are_urls, inferred_field
from convert.model import choices, names
from convert.model.choices import Place
from convert.model.entry import NESTED_FIELDS
from convert.values.cells import without_database_nulls


class Assignment(NamedTuple):
    columns: dict[str, str | None]  # Each column's name, in order, with its field or None.
    derived: dict[str, list[Place]]  # For a field that --column gives a path or a template.
    url_names: list[str]  # The columns that the pages come from.
    choices: dict[str, str]  # For each field, the --column that applies to this table.

    @property
    def is_by_language(self) -> bool:
        return "loc" not in (*self.columns.values(), *self.derived)


def assign_columns(layout: Layout, document: Document) -> Assignment:
    """Decide what each column holds: by --column, then by its header, then by its cells."""
    line = layout.header.line if layout.header else layout.first_line
    if layout.width > limits.TABLE_COLUMNS:
        raise LimitError(f"more columns than the limit of {limits.TABLE_COLUMNS:,}", line=line)
    headers = unique_names(layout)
    wanted = _applying_choices(layout, headers, document, line)
    chosen, derived = _resolve_choices(wanted, headers)
    links = {f: name for name, f in reversed(link_columns(layout, headers).items())}
    links = {f: name for f, name in links.items() if name not in chosen.values()} | chosen
    guessed_links = [links[field] for field in links if field not in chosen]
    refuse_countries(layout, headers, guessed_links, line)
    pages = [chosen["loc"]] if "loc" in chosen else [place.key for place in derived.get("loc", ())]
    if not (pages := pages or _languages_as_pages(layout, headers, links, derived, line)):
        chosen["loc"] = _url_column(layout, headers, document, line)
        pages = [chosen["loc"]]
    if layout.header is None:
        _infer_fields(layout, headers, chosen)
        taken = ", ".join(f"{name} as {field}" for field, name in chosen.items())
        if len(headers) > 1:
            advice = advise("if that is wrong, add a header row or pass {}", column="FIELD=NUMBER")
            document.problem("guessed-layout", f"no header; read {taken}", line, advice=advice)
    chosen = {f: name for f, name in links.items() if name not in chosen.values()} | chosen
    fields = names.assign(headers, chosen, taken=("loc", *derived))
    for at, name in enumerate(headers):
        field = fields.get(name, "")
        # A crawler's "Images" column counts them.
        is_count = (
            field in NESTED_FIELDS and name != field and not _has_nested_values(layout.column(at))
        )
        is_own = is_count or (names.language_of(field) and is_stored(headers))
        if is_own and name not in chosen.values():
            del fields[name]
    return Assignment({name: fields.get(name) for name in headers}, derived, pages, wanted)


def _has_nested_values(cells: list[str]) -> bool:
    return any(cell.startswith(("[", "{", "c(", "http")) for cell in cells)


def unique_names(layout: Layout) -> list[str]:
    """Return a distinct name for each column. One without a header is named "column N"."""
    written = layout.header.cells if layout.header else []
    found: dict[str, None] = {}
    for at in range(layout.width):
        name = (written[at] if at < len(written) else "") or f"column {at + 1}"
        while name in found:
            name += f" ({at + 1})"
        found[name] = None
    return list(found)


def _applying_choices(
    layout: Layout, headers: list[str], document: Document, line: int
) -> dict[str, str]:
    """Return the --column for each field that has one whose names this table has."""
    has = partial(_has_column, layout, headers)
    wanted = document.choices.applying(has)
    for _, choice in document.choices.required:
        if missing := [name for name in choices.names_in(choice) if not has(name)]:
            message = (
                f"--column names {quoted(missing[0])}, which no input has; "
                f"the columns are {listed(headers)}"
            )
            raise UsageError(message, source=document.source, line=line)
    return wanted


def _has_column(layout: Layout, headers: list[str], name: str) -> bool:
    """Return whether `name` is a column, or a path into a column that holds JSON."""
    if not (place := _place(name, headers)):
        return False
    cells = without_database_nulls(layout.column(headers.index(place.key)))
    return not (place.steps and any(cells)) or any(cell.startswith(("[", "{")) for cell in cells)


def _resolve_choices(
    wanted: dict[str, str], headers: list[str]
) -> tuple[dict[str, str], dict[str, list[Place]]]:
    """Return the fields that are a column as it stands, and those that are made from columns."""
    chosen, derived = {}, {}
    for field, choice in wanted.items():
        places = [place for name in choices.names_in(choice) if (place := _place(name, headers))]
        if choices.is_template(choice) or places[0].steps or choices.is_copied(field, wanted):
            derived[field] = places
        else:
            chosen[field] = places[0].key
    return chosen, derived


def _place(name: str, headers: list[str]) -> Place | None:
    """Return the column that a name, a path or a number leads to."""
    if found := choices.place_of(name, headers):
        return found
    is_number = name.isdecimal() and 1 <= int(name) <= len(headers)
    return Place(headers[int(name) - 1], ()) if is_number else None


def _holding_urls(layout: Layout, headers: list[str]) -> list[str]:
    return [name for at, name in enumerate(headers) if are_urls(layout.column(at))]


def _languages_as_pages(
    layout: Layout,
    headers: list[str],
    chosen: dict[str, str],
    derived: dict[str, list[Place]],
    line: int,
) -> list[str]:
    """Return the columns of languages, if there are several and no column of pages."""
    fields = names.assign(headers, chosen)
    languages = [name for name in headers if names.language_of(fields.get(name, ""))]
    made = [places[0].key for field, places in derived.items() if names.language_of(field)]
    others = [name for name in _holding_urls(layout, headers) if name not in languages]
    others = [name for name in others if fields.get(name, "loc") == "loc"]
    if made:  # Beside templates, a column of media or one that is half empty is not the pages.
        counts = {name: len(layout.column(headers.index(name))) for name in others}
        filled = (name for name in others if 2 * counts[name] > len(layout.rows))
        others = [name for name in filled if not names.names_media(name)]
        # A column that is named for the page's URL holds the pages, though they be slugs.
        languages += [] if others or names.url_names(headers) else made
    if len(languages) < 2 or "loc" in headers or any(map(names.may_name_page, others)):
        return []
    if others:
        message = f"{listed(others)} holds URLs beside the languages"
        # `advise` cannot take the same keyword twice.
        advice = Advice(
            ("pass ", " if those are the pages, or ", ""),
            (("column", "loc=NAME"), ("column", "hreflang_CODE=NAME")),
        )
        raise InputError(message, advice, line=line, code="ambiguous-column")
    return languages


def _url_column(layout: Layout, headers: list[str], document: Document, line: int) -> str:
    """Return the column of pages in a table that no --column loc=NAME fits."""
    holding = _holding_urls(layout, headers)
    named = names.url_names(headers)
    if best := [name for name in named if name in holding or name == "loc"]:
        return best[0]
    # In an Ahrefs backlinks export, the other URLs are on other people's sites.
    if names.find("Referring page URL", headers) and (target := names.find("Target URL", headers)):
        holding = [target]
    holding = names.likeliest_link([name for name in holding if not names.field_named(name)])
    # Beside columns of URLs, a column such as Page holds labels, unless they look like paths.
    if named and (not holding or _holds_paths(layout, headers, named[0])):
        return named[0]
    is_guess = layout.header and len(headers) > 1 and not any(map(names.may_name_page, holding))
    if is_guess and (asked := document.choices.for_url):
        message = f"--column names {listed([*asked])}, and the columns are {listed(headers)}"
        advice = advise("add a {} for this input", column="loc=NAME")
        raise InputError(message, advice, line=line, code="ambiguous-column")
    candidates = holding or (headers if len(headers) == 1 else [])
    if all(map(names.names_media, candidates)):
        raise without_url_column(headers, "ambiguous-column", line)
    if len(candidates) == 1:
        if layout.header:
            message = f"read the column {quoted(candidates[0])} as loc"
            document.problem("guessed-layout", message, line)
        return candidates[0]
    advice = advise("pass {} to choose the column of pages", column="loc=NAME")
    raise InputError(f"{listed(holding)} all hold URLs", advice, line=line, code="ambiguous-column")


def _holds_paths(layout: Layout, headers: list[str], name: str) -> bool:
    """Return whether a column holds relative URLs such as shop/cup, or nothing so far.

    The same headers also stand over page numbers, street addresses and labels such as Home.
    """
    if not (cells := layout.column(headers.index(name))):
        return True
    if all(cell.isalpha() and cell.istitle() for cell in cells):
        return False
    return all(" " not in cell and not cell.isdigit() for cell in cells) and "url" in name.lower()


def _infer_fields(layout: Layout, headers: list[str], chosen: dict[str, str]) -> None:
    fields = {name: inferred_field(layout.column(at)) for at, name in enumerate(headers)}
    counts = Counter(fields.values())
    for name, field in fields.items():
        if field and counts[field] == 1 and name not in chosen.values():
            chosen.setdefault(field, name)
