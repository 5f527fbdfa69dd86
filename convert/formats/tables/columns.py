"""Decides which column of a table fills which field."""

from collections import Counter

from convert import limits
from convert.errors import InputError, LimitError, quoted
from convert.formats.document import Document
from convert.formats.tables.layout import Layout
from convert.formats.tables.sample import inferred_field
from convert.model import names
from convert.model.entry import NESTED_FIELDS
from convert.values import urls


def assign_columns(layout: Layout, document: Document) -> dict[str, str | None]:
    """Each column's name, in order, with its field or None."""
    line = layout.header.line if layout.header else layout.first_line
    if layout.width > limits.TABLE_COLUMNS:
        raise LimitError(f"more columns than the limit of {limits.TABLE_COLUMNS:,}", line=line)
    headers = _unique_names(layout)
    chosen = {
        field: _chosen(name, headers, line) for field, name in document.chosen_columns.items()
    }
    document.found_columns.update(chosen)
    if "loc" not in chosen:
        chosen["loc"] = _url_column(layout, headers, document, line)
    if layout.header is None:
        _infer(layout, headers, chosen)
        taken = ", ".join(f"{name} as {field}" for field, name in chosen.items())
        if len(headers) > 1:
            document.problem("guessed-layout", f"no header; read {taken}; see --column", line)
    fields = names.assign(headers, chosen)
    for at, name in enumerate(headers):
        # A crawler's "Images" column counts them.
        is_doubtful = fields.get(name) in NESTED_FIELDS and name not in (
            fields[name],
            *chosen.values(),
        )
        if is_doubtful and not any(
            cell.startswith(("[", "{", "http")) for cell in layout.column(at)
        ):
            del fields[name]
    return {name: fields.get(name) for name in headers}


def _unique_names(layout: Layout) -> list[str]:
    written = layout.header.cells if layout.header else []
    found: dict[str, None] = {}
    for at in range(layout.width):
        name = (written[at] if at < len(written) else "") or f"column {at + 1}"
        while name in found:
            name += f" ({at + 1})"
        found[name] = None
    return list(found)


def _listed(headers: list[str]) -> str:
    return ", ".join(quoted(name, 40) for name in headers[:100])


def _chosen(name: str, headers: list[str], line: int) -> str:
    if found := names.find(name, headers):
        return found
    if name.isdecimal() and 1 <= int(name) <= len(headers):
        return headers[int(name) - 1]
    message = f"--column names {quoted(name)}, and the columns are {_listed(headers)}"
    raise InputError(message, line=line, code="ambiguous-column")


def _url_column(layout: Layout, headers: list[str], document: Document, line: int) -> str:
    holding = [
        name
        for at, name in enumerate(headers)
        if (cells := layout.column(at)) and 2 * sum(map(urls.looks_like_url, cells)) >= len(cells)
    ]
    named = names.url_names(headers)
    if best := [name for name in named if name in holding or name == "loc"]:
        return best[0]
    # In an Ahrefs backlinks export, the other URLs are on other people's sites.
    if names.find("Referring page URL", headers) and (target := names.find("Target URL", headers)):
        holding = [target]
    holding = names.likeliest_link([name for name in holding if not names.field_named(name)])
    has_values = named and layout.column(headers.index(named[0]))
    if named and (len(holding) != 1 or not has_values or _holds_paths(layout, headers, named[0])):
        return named[0]
    if len(holding) == 1 or len(headers) == 1:
        found = (holding or headers)[0]
        if layout.header:
            document.problem("guessed-layout", f"read the column {quoted(found)} as loc", line)
        return found
    which = f"{_listed(holding)} all hold URLs" if holding else f"no URLs in {_listed(headers)}"
    raise InputError(f"{which}; pass --column loc=NAME", line=line, code="ambiguous-column")


def _holds_paths(layout: Layout, headers: list[str], name: str) -> bool:
    """Relative URLs such as shop/cup, rather than page numbers or street addresses."""
    cells = layout.column(headers.index(name))
    return all(" " not in cell and not cell.isdigit() for cell in cells) and "url" in name.lower()


def _infer(layout: Layout, headers: list[str], chosen: dict[str, str]) -> None:
    fields = {name: inferred_field(layout.column(at)) for at, name in enumerate(headers)}
    counts = Counter(fields.values())
    for name, field in fields.items():
        if field and counts[field] == 1 and name not in chosen.values():
            chosen.setdefault(field, name)
