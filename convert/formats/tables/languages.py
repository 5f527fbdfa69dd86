"""Recognises hreflang links in a table: a column for each language, or a row for each link."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from convert import limits
from convert.advice import advise
from convert.errors import InputError, quoted, too_many_elements
from convert.formats.tables.layout import Layout, are_urls
from convert.model import flat, names
from convert.model.entry import FIELDS
from convert.model.records import RECORD_KEYS, Columns, RecordColumns
from convert.values import urls
from convert.values.languages import code_in, is_hreflang

# These language codes are also English words, so as headers they prove nothing by themselves.
_WORDS = ("am", "an", "as", "be", "id", "is", "my", "no", "or", "so", "to")
_HREF_NAMES = ("href", "hreflang href", "hreflang url", "alternate", "alternate url")
# A header may name the language beside its code: English (en-GB), German - de, de-DE URL.
_NAMED_CODES = (
    r"(?P<label>.+?) ?[(\[](?P<code>[\w -]+)[)\]]",
    r"(?P<code>[\w-]+) ?(?:[(\[:]| [-\N{EN DASH}] )(?P<label>.+)",
    r"(?P<label>.+?)(?::| [-\N{EN DASH}]) (?P<code>[\w-]+)",
    r"(?i)(?P<code>[\w-]+) (?P<label>url)",
    r"(?i)(?P<label>url) (?P<code>[\w-]+)",
)
_PAGE_LABELS = ("", "url", "pageurl", "page", "link")
_OTHER_LABEL = (
    r"(?i)\b(?:image|img|photo|thumbnail|logo|video|pdf|file|download|feed|sitemap|canonical"
    r"|redirect|old|source|staging|amp)s?\b"
)
# These countries' codes are also the codes of languages that are not theirs.
_MISLEADING = """
af am ar ba be bi bn bo br ca ch co cr cu cy ee et ga gl gn gu ie kg kn kr kw ky la lb li lu ml mr
my na ne ng om pa ps sa sc sd se sg si sl sm sn sv tg tn tt tw ug uk ve za
""".split()
# In capitals, these are far more often meant as the country.
_USUAL_COUNTRIES = "BE BR CA CH EE IE KR LU SA SE SG SI TW UK ZA".split()


def header_code(header: str) -> str | None:
    """Return the hreflang code in a header such as `de-DE` or `German (de-DE)`."""
    return _code_and_label(header)[0]


def _code_and_label(header: str) -> tuple[str | None, str]:
    """Return the code in a header, and the words that stand beside it."""
    if len(header) > 100:
        return None, ""
    if code := code_in(header):
        return code, ""
    header = unicodedata.normalize("NFKC", header)  # Brackets may be typed in full width.
    for form in _NAMED_CODES:
        if (found := re.fullmatch(form, header)) and (code := code_in(found["code"])):
            is_other = re.search(_OTHER_LABEL, found["label"])
            return None if is_other else code, names.folded(found["label"])
    return None, ""


def _coded_headers(headers: list[str]) -> dict[str, str]:
    """Return the code of each header that stands for the pages in one language."""
    found = {name: _code_and_label(name) for name in headers}
    languages = {(label, code[:2].lower()) for code, label in found.values() if code}
    # Words that stand beside two languages, as in Brochure (de) and Brochure (fr), name neither.
    counts = Counter(label for label, _ in languages)
    return {
        name: code
        for name, (code, label) in found.items()
        if code and (label in _PAGE_LABELS or (counts[label] == 1 and len(counts) > 1))
    }


def link_columns(layout: Layout, headers: list[str]) -> dict[str, str]:
    """Return the columns that hold alternates, each with its field."""
    if is_stored(headers):
        return {}
    cells = {name: _without_placeholders(layout.column(at)) for at, name in enumerate(headers)}
    coded = _coded_headers(headers)
    holding = {name for name in coded if are_urls(cells[name])}
    is_sheet = any(coded[name].lower() not in _WORDS for name in holding)
    found = {
        name: names.LINK_PREFIX + code
        for name, code in coded.items()
        if is_sheet and (name in holding or not (cells[name] or code.lower() in _WORDS))
    }
    code, href = names.find("hreflang", headers), _first_of(_HREF_NAMES, headers)
    if code and href and names.url_names(headers) and are_urls(cells[href]):
        found |= {code: "alternates.hreflang", href: "alternates.href"}
    return found


def refuse_countries(layout: Layout, headers: list[str], links: list[str], line: int) -> None:
    """Fail if one of the headers in `links` seems to be a country, as UK is, and no language."""
    codes = {name: header_code(name) or name for name in headers}
    if not (ambiguous := [name for name in links if codes[name].lower() in _MISLEADING]):
        return
    others = [
        code
        for at, code in enumerate(codes.values())
        if len(code) == 2 and are_urls(_without_placeholders(layout.column(at)))
    ]
    has_country = any(_is_country(code) and not code_in(code) for code in others)
    has_language = any(code_in(code) and not _is_country(code) for code in others)
    for name in ambiguous:
        code, cells = codes[name], layout.column(headers.index(name))
        is_shown = any(_shows_country(url, code.lower()) for url in cells)
        if cells and (is_shown or has_country or (code in _USUAL_COUNTRIES and not has_language)):
            example = "en-GB" if code.lower() == "uk" else f"LANGUAGE-{code.upper()}"
            message = (
                f"the column {quoted(name)} seems to be a country, and hreflang would take "
                f"{code} for a language"
            )
            # The choice has quotes of its own, so as the option's value it would be quoted twice.
            choice = f"hreflang_{example}={quoted(name)}"
            advice = advise("give the right code, as in {} " + choice, column=None)
            raise InputError(message, advice, line=line, code="ambiguous-column")


def _is_country(code: str) -> bool:
    return code.lower() == "uk" or is_hreflang(f"en-{code}")


def _shows_country(url: str, code: str) -> bool:
    """Return whether a URL has `code` as a country, as in /sv-se/, /se/sv/ or example.se."""
    region = "(?:uk|gb)" if code == "uk" else code
    locale = rf"[/.=](?!{code})[a-z]{{2}}[-_]{region}\b|/{region}/en\b"
    return bool(re.search(rf"{locale}|//[^/]+\.{code}(?:/|$)", url[: limits.URL_LENGTH].lower()))


def is_stored(headers: list[str]) -> bool:
    """Return whether we wrote this table, in which case its JSON columns hold every link."""
    return "\0".join(FIELDS[:-1]) in "\0".join(headers)


def may_be_link_column(name: str) -> bool:
    return bool(header_code(name) or _first_of(_HREF_NAMES, [name]))


def plain_links(columns: Columns) -> Columns:
    """Return the column `alternates` if it can take the place of all columns that are no field.

    This is the fast path for `as_record`. It needs columns of languages in which each cell is empty
    or one plain URL. For any other table, the result is empty.
    """
    others = {name: cells for name, cells in columns.items() if name not in RECORD_KEYS}
    codes = list(map(names.language_of, others))
    filled = [cell for cells in others.values() for cell in cells if cell != ""]
    if "alternates" in columns or not all(codes) or set(map(type, filled)) != {str}:
        return {}
    if not urls.all_plain(filled):
        return {}
    links = [
        [{"hreflang": code, "href": href} for code, href in zip(codes, row, strict=True) if href]
        for row in zip(*others.values(), strict=True)
    ]
    return {"alternates": links}


def a_record_for_each_page(batch: RecordColumns) -> RecordColumns:
    """Return a record for each URL in each row, for a table that has only columns of languages."""
    columns = [cells for name, cells in batch.columns.items() if names.language_of(name)]
    rows = zip(*columns, strict=True) if columns else [()] * len(batch.lines)
    pages = list(map(_distinct_urls, rows))
    for line, some in zip(batch.lines, pages, strict=True):
        if len(some) ** 2 > limits.RECORD_ELEMENTS:  # Every page links to every other.
            raise too_many_elements(line)
    owners = [at for at, some in enumerate(pages) for _ in some]
    starts = list(accumulate(map(len, pages), initial=0))
    return RecordColumns(
        {name: [cells[at] for at in owners] for name, cells in batch.columns.items()}
        | {"loc": [page for some in pages for page in some]},
        [batch.lines[at] for at in owners],
        problems=[(starts[at], problem) for at, problem in batch.problems],
        shares_cells=True,
    )


def _distinct_urls(cells: Sequence[object]) -> list[object]:
    """Return a row's distinct URLs, or one empty text so that a row without any is reported."""
    distinct: dict[object, object] = {}
    for line in (line for cell in cells if cell for line in flat.lines_of(cell)):
        if not isinstance(line, str):
            distinct[line] = line
        elif urls.is_web(line) or _without_placeholders([line]):
            distinct.setdefault(urls.normal(line), line)
    return list(distinct.values()) or [""]


def _without_placeholders(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell and not urls.is_placeholder(cell)]


def _first_of(wanted: Sequence[str], headers: list[str]) -> str | None:
    return next(filter(None, (names.find(name, headers) for name in wanted)), None)
