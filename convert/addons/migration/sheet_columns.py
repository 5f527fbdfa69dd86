"""Finds the columns of a redirect sheet that hold the old URLs, the new URLs and the statuses.

`columns_of` goes by --map-column first, then by the headers, and last by the first rows' cells.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from convert.addons.migration.sheet_cells import Says, in_plain_digits, is_empty, meaning_of
from convert.errors import InputError, listed, quoted
from convert.formats.tables.columns import unique_names
from convert.formats.tables.layout import Layout, are_urls
from convert.model import names
from convert.values import urls

_OLD_WORDS = frozenset(
    "old from source src origin original current existing legacy previous before "
    "alt alte von quelle ancien ancienne antigua origen oud oude".split()
)
_TARGET_WORDS = frozenset("target destination dest ziel cible destino".split())
_NEW_WORDS = _TARGET_WORDS | frozenset(
    "new to final after neu neue nach nouveau nouvelle nueva nieuw nieuwe".split()
)
_URL_WORDS = frozenset("url urls uri path page link address slug redirect redirects".split())
_SIDE_WORDS = _OLD_WORDS | _NEW_WORDS
_ACTION_WORDS = frozenset("action aktion actie decision".split())
_STATUS_WORDS = _ACTION_WORDS | {"status", "statuscode"}
# "Redirect type" and "HTTP code" hold statuses, but "Product code" does not.
_CODE_WORDS = frozenset("code type typ".split())
_BESIDE_CODE = _CODE_WORDS | _SIDE_WORDS | {"http", "redirect", "redirection", "response"}
# A status under "Redirect type" or "New status" is what the author wants, whatever else is there.
_INTENT_WORDS = frozenset("type typ redirect redirection new".split())
_YES = frozenset("1 true yes y on x wahr ja".split())
_NO = frozenset("0 false no n off falsch nein disabled inactive".split())


class ColumnRole(Enum):
    """How to take the cells of a column that holds no URLs."""

    ACTION = auto()  # The author's decisions. An unknown word here allows no redirect.
    PLAN = auto()  # Statuses, among which there may be words such as "Done".
    TYPE = auto()  # Statuses, or the kinds of rule that WordPress's Redirection has.
    DELETE = auto()  # Yes or no, under a header such as "Delete?".
    CRAWL = auto()  # Statuses with a 200 among them, whose 302 is what a crawler met.
    HISTORY = auto()  # Statuses of one side, such as "Current status". A target overrules them.
    ENABLED = auto()
    DISABLED = auto()
    REGEX = auto()

    def meaning_of(self, cell: str) -> Says:
        """Return what a cell in such a column says."""
        if self is ColumnRole.ENABLED:
            return Says.SWITCHED_OFF if cell.lower() in _NO else Says.NOTHING
        if self in (ColumnRole.DISABLED, ColumnRole.REGEX):
            if cell.lower() not in _YES:
                return Says.NOTHING
            return Says.REGEX if self is ColumnRole.REGEX else Says.SWITCHED_OFF
        if self is ColumnRole.DELETE:
            if is_empty(cell) or cell.lower() in _NO:
                return Says.NOTHING
            return Says.GONE if cell.lower() in _YES else Says.UNSURE
        says = meaning_of(cell)
        if self is ColumnRole.ACTION and says is Says.NOTHING and not is_empty(cell):
            return Says.NO_REDIRECT
        if self is ColumnRole.TYPE and cell.lower() in ("pass", "nothing", "random"):
            return Says.NO_REDIRECT
        if self is ColumnRole.HISTORY:
            return {Says.GONE: Says.WAS_GONE, Says.WAS_LIVE: says}.get(says, Says.NOTHING)
        return Says.REDIRECT if self is ColumnRole.CRAWL and says is Says.TEMPORARY else says


_DECIDING = (ColumnRole.ACTION, ColumnRole.PLAN, ColumnRole.TYPE, ColumnRole.CRAWL)


class SheetColumns(NamedTuple):
    """The places of a sheet's columns, counted from zero."""

    old: int
    new: int  # This lies past the last column if the sheet has only actions.
    others: dict[int, ColumnRole]
    is_guessed: bool  # No header says which of the two is the old one.
    is_clear: bool  # Both are named, so a path in them needs no first slash.


def columns_of(layout: Layout, chosen: Mapping[str, str]) -> SheetColumns:
    """Return the columns, given those that --map-column names. Fail if they cannot be told."""
    places = {role: _chosen_place(role, name, layout) for role, name in chosen.items()}
    found = named = _named_places(layout, places)
    if not found:
        holding = _holding_addresses(layout)
        if layout.width == 2 and holding == [0] and not layout.header:
            holding = [0, 1]
        # A sheet without targets may still say what becomes of its pages.
        others = _roles(layout, (holding[0], holding[0])) if len(holding) == 1 else ()
        has_actions = any(role in (ColumnRole.ACTION, ColumnRole.DELETE) for _, role in others)
        if has_actions and "new" not in places:
            named = holding[0], layout.width
            holding = list(named)
        elif len(holding) != 2 or places.keys() - {"status"}:
            raise _unclear(layout, holding)
        found = holding[0], holding[1]
    roles = dict(_roles(layout, found))
    if not named and layout.header and ColumnRole.CRAWL in roles.values():
        raise _unclear(layout, list(found))  # A crawl's second URL may be the canonical one.
    if "status" in places:
        roles = {at: role for at, role in roles.items() if role not in _DECIDING}
        roles[places["status"]] = ColumnRole.PLAN
    words = [*_header_words(layout), set()]
    is_clear = all(at in places.values() or _names_urls(words[at]) for at in found)
    return SheetColumns(*found, roles, not named, bool(named) and is_clear)


def has_named_columns(layout: Layout, chosen: Mapping[str, str]) -> bool:
    """Return whether the headers show that this is a redirect sheet."""
    try:
        columns = columns_of(layout, chosen)
    except InputError:
        return False
    # A number in --map-column fits any sheet, so then the cells must show it.
    is_by_number = any(map(str.isdecimal, chosen.values()))
    return columns.old in _holding_addresses(layout) if is_by_number else not columns.is_guessed


def find_old_column(chosen: Mapping[str, str], rows: Iterable[list[str]]) -> str | None:
    """Return the old URLs' header, if one of the rows names both the old URLs and the new.

    With it, the table is found even where its first rows hold nothing that looks like a URL.
    """
    for cells in rows:
        if any(map(urls.looks_like_url, cells)):
            continue
        sides = {_side(words): cell for cell in cells if _names_urls(words := _words(cell))}
        sides |= {role: cell for role in chosen if (cell := names.find(chosen[role], cells) or "")}
        if "old" in sides and "new" in sides:
            return sides["old"]
    return None


def _chosen_place(role: str, name: str, layout: Layout) -> int:
    headers = unique_names(layout)
    if (found := names.find(name, headers)) is not None:
        return headers.index(found)
    if name.isdecimal() and 1 <= int(name) <= len(headers):
        return int(name) - 1
    message = f"--map-column {role} names {quoted(name)}, and the columns are {listed(headers)}"
    raise InputError(message, line=layout.first_line - 1 or 1, code="ambiguous-column")


def _unclear(layout: Layout, holding: list[int]) -> InputError:
    """Return the error for an unclear sheet, with an example made of its own headers."""
    headers, words = unique_names(layout), _header_words(layout)
    places = list(dict.fromkeys([*holding, 0, 1]))
    new = next((at for at in holding if _side(words[at]) == "new"), places[1])
    old = max((at for at in places if at != new), key=lambda at: words[at] == {"address"})
    if len(holding) > 1:
        headers = [headers[at] for at in holding]
    options = []
    for role, at in (("old", old), ("new", new)):
        name = layout.header.cell(at) if layout.header else ""
        label = name if 0 < len(name) <= 25 and name.isprintable() else at + 1
        options.append("--map-column " + shlex.quote(f"{role}={label}"))
    message = (
        f"cannot tell which of the columns {listed(headers)} hold the old and new URLs; "
        f"name them, as in {' '.join(options)}"
    )
    return InputError(message, line=layout.first_line - 1 or 1, code="ambiguous-column")


def _holding_addresses(layout: Layout) -> list[int]:
    """Return the columns in which most cells are addresses, not counting words such as "Keep"."""
    columns = (filter(_may_be_address, layout.column(at)) for at in range(layout.width))
    cleaned = ([cell.replace(" ", "+").removeprefix("^") for cell in cells] for cells in columns)
    return [at for at, cells in enumerate(cleaned) if are_urls(cells)]


def _may_be_address(cell: str) -> bool:
    return urls.looks_like_url(cell) or (not is_empty(cell) and meaning_of(cell) is Says.NOTHING)


def _named_places(layout: Layout, chosen: dict[str, int]) -> tuple[int, int] | None:
    """Return the old column and the new. One name is enough if only one other column has URLs."""
    words = _header_words(layout)
    free = [at for at in range(layout.width) if at not in chosen.values()]
    holding = [at for at in _holding_addresses(layout) if at in free]
    # The first rows may have no URL in a column, or only paths that lack their first slash.
    by_name = [at for at in free if _names_urls(words[at])]

    def candidates(side: str) -> list[int]:
        if side in chosen:
            return [chosen[side]]
        found = ([at for at in some if _side(words[at]) == side] for some in (holding, by_name))
        return next(filter(None, found), [])

    olds, news = candidates("old"), candidates("new")
    # These names mean the new URLs only where no column has a plainer name.
    unsure = [at for at in dict.fromkeys(holding + by_name) if _may_name_new(words[at])]
    news = news or [at for at in unsure if at in holding] or unsure
    others = [at for at in holding if at not in news and not _side(words[at])]
    if news and not olds:  # A crawl has other URLs beside the page's own.
        olds = [at for at in others if words[at] in ({"address"}, {"url"})]
    if "old" not in chosen and [words[at] for at in olds] == [{"source"}]:
        # In a crawler's report, Source is the page that links to the Address.
        olds += [at for at in others if words[at] == {"address"}]
    olds, news = olds or (others if news else []), news or (others if olds else [])
    return (olds[0], news[0]) if len(olds) == len(news) == 1 and olds != news else None


def _roles(layout: Layout, taken: tuple[int, int]) -> Iterator[tuple[int, ColumnRole]]:
    """Yield the other columns that affect a row's meaning, each with its role."""
    holding = _holding_addresses(layout)
    for at, words in enumerate(_header_words(layout)):
        if at in taken or at in holding:
            continue
        cells, core = layout.column(at), words - {"is", "redirect"}
        if core in ({"enabled"}, {"active"}, {"approved"}):
            yield at, ColumnRole.ENABLED
        elif core in ({"disabled"}, {"inactive"}):
            yield at, ColumnRole.DISABLED
        elif core in ({"regex"}, {"regexp"}, {"regular", "expression"}):
            yield at, ColumnRole.REGEX
        elif words & _ACTION_WORDS:
            yield at, ColumnRole.ACTION
        elif words and meaning_of(" ".join(words)) is Says.GONE:
            yield at, ColumnRole.DELETE
        elif words == {"type"}:
            yield at, ColumnRole.TYPE
        elif _names_statuses(words) or _are_statuses(cells, has_header=bool(words)):
            is_crawl = any(re.match(r"2\d\d\b", in_plain_digits(cell)) for cell in cells)
            if words & _SIDE_WORDS and not words <= {"new", "status", "code"}:
                yield at, ColumnRole.HISTORY
            elif is_crawl and not words & _INTENT_WORDS:
                yield at, ColumnRole.CRAWL
            else:
                yield at, ColumnRole.PLAN


def _names_statuses(words: set[str]) -> bool:
    return bool(words & _STATUS_WORDS or (words & _CODE_WORDS and words <= _BESIDE_CODE))


def _are_statuses(cells: list[str], *, has_header: bool) -> bool:
    """Return whether the cells alone show that they are statuses. A 410 under "Clicks" does not."""
    found = set(map(meaning_of, cells))
    is_telling = found & {Says.REDIRECT, Says.TEMPORARY, Says.KEEP} or not has_header
    is_brief = all(len(cell.split()) <= 2 for cell in cells)
    return bool(found and is_telling and is_brief) and Says.NOTHING not in found


def _header_words(layout: Layout) -> list[set[str]]:
    return [_words(layout.header.cell(at) if layout.header else "") for at in range(layout.width)]


def _words(header: str) -> set[str]:
    return set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", header).lower()))


def _names_urls(words: set[str]) -> bool:
    """Return whether a header is like "New URL", and unlike "New title"."""
    return bool(words) and words <= _SIDE_WORDS | _URL_WORDS


def _side(words: set[str]) -> str | None:
    """Return "old" or "new" if a header names just one of them."""
    is_old, is_new = bool(words & _OLD_WORDS), bool(words & _NEW_WORDS)
    if is_old == is_new:
        return None
    return "old" if is_old else "new"


def _may_name_new(words: set[str]) -> bool:
    """Return whether a header is like "Redirect URL" or "Current target"."""
    return bool(words & _TARGET_WORDS) or ("redirect" in words and words <= _URL_WORDS)
