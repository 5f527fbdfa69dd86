"""Reads one cell of a redirect sheet as an address, a pattern, or words such as "Delete".

`sheet_columns` uses this to recognise columns, and `sheet` to decide rows.
"""

import re
import unicodedata
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache

from convert.addons.migration.addresses import ANY_SITE, WILDCARD, absolute, are_plain
from convert.values import urls


class Says(Enum):
    """What a cell says about its row."""

    NOTHING = auto()
    REDIRECT = auto()
    TEMPORARY = auto()
    NO_REDIRECT = auto()  # It does not say what happens instead.
    GONE = auto()
    KEEP = auto()
    WAS_LIVE = auto()  # A crawler got status 200.
    WAS_GONE = auto()  # A crawler got status 410.
    SWITCHED_OFF = auto()
    UNSURE = auto()
    REGEX = auto()  # The old URL is a regular expression.


_WORDS = {
    Says.GONE: """410 gone delete deleted remove removed retire retired löschen gelöscht entfernen
        entfällt supprimer supprimé eliminar eliminado verwijderen verwijderd""",
    Says.KEEP: """keep kept retain stay stays leave same unchanged behalten bleibt unverändert
        garder conserver mantener behouden""",
    Says.REDIRECT: """301 308 permanent redirect redirected redirects weiterleitung weiterleiten
        merge merged move moved migrate consolidate combine rename""",
    Says.TEMPORARY: "302 303 307 temp temporary temporarily temporär temporaire temporal",
    Says.WAS_LIVE: "200",
    Says.SWITCHED_OFF: "disabled inactive off deactivated inaktiv deaktiviert",
    Says.UNSURE: "tbd tbc undecided unsure maybe hold ?",
}
_MEANINGS = {word: says for says, words in _WORDS.items() for word in words.split()}
# These words may stand beside the others and change nothing, as in "Page to be deleted".
_FILLERS = frozenset("as be http is it ok page permanently status the this to url".split())
_REFUSALS = frozenset("reject rejected declined cancel cancelled canceled skip ignore".split())
_NEGATIONS = frozenset("no not don dont never kein keine nicht".split())

_FILE_NAME = r"(?i)\.(?:[sx]?html?|php\d?|aspx?|jsp|cfm|pdf|xml|txt|jpe?g|png|gif|svg|docx?|xlsx?)$"
_HOST = r"(?i)(?:[\w-]++\.)++[a-z]{2,}(?::\d+)?"
# Real URLs have brackets, bars and dollar signs too, so only their uses in patterns count.
_IN_ANY_PATTERN = r"\*|/:[a-zA-Z]|^[^?]*?\{\w+\}|/\[\w+\]|/<\w+>|/%[a-z_]{3,}%"
OLD_PATTERN = rf"{_IN_ANY_PATTERN}|^[\^~]|\$$|\\[.dw/?-]|\.\+[)$/]|\.\+$|\(\?|\[\^|\[\w-\w|\(\w+\|"
NEW_PATTERN = rf"{_IN_ANY_PATTERN}|(?<!-)[$\\][1-9](?!\d)"
_OLD_WILDCARD = r"\^?(.*?)(?:\*\*?|\(\.\*\)|(?<=/)\.\*|:\w+\*|:splat)\$?"
_NEW_WILDCARD = r"(.*?)(?:\*\*?|\(\.\*\)|:splat|:\w+\*|[$\\]1|\$\{1\})"
# Every pattern has one of these, and so has every remark that is written without a space.
_MARKS = (*"*^$\\{[(<,;|", "/:", "/%", ".+", "?\n")
_REMARK = r"\s[(\[].*[)\]]$|[\s,;|]/|\?$"


@lru_cache(maxsize=1024)
def meaning_of(cell: str) -> Says:
    """Return what a status, an action or a word in the target column says.

    Only a cell that says nothing else removes a page: "Remove noindex" does not.
    """
    text = unicodedata.normalize("NFKC", in_plain_digits(cell)).lower()
    text = re.sub(r"\b(?:no changes?|no action|do nothing)\b|^as.is$", "keep", text)
    words = set(re.findall(r"[^\W_]+|\?", text)) - _FILLERS
    found = {_MEANINGS.get(word, Says.NOTHING) for word in words}
    known = found - {Says.NOTHING}
    is_negated = words & _NEGATIONS and (known == {Says.REDIRECT} or "approved" in words)
    if words == {"error"} or words & _REFUSALS or is_negated:
        return Says.NO_REDIRECT
    if Says.UNSURE in found or (known and words & _NEGATIONS):
        return Says.UNSURE
    if Says.GONE in known and Says.REDIRECT in known and not words & {"410", "or"}:
        # "Delete and redirect" asks for a redirect, and "Remove redirect" does not.
        return Says.REDIRECT if re.search(r"[&+,]|\b(?:and|then)\b", text) else Says.UNSURE
    if known & {Says.GONE, Says.KEEP}:
        if found == {Says.GONE}:
            return Says.GONE
        return Says.KEEP if found <= {Says.KEEP, Says.WAS_LIVE} else Says.UNSURE
    if Says.TEMPORARY in known and not words & {"301", "308", "permanent"}:
        return Says.TEMPORARY
    if Says.REDIRECT in known:
        return Says.REDIRECT
    return found.pop() if len(found) == 1 else Says.NOTHING


def in_plain_digits(cell: str) -> str:
    """Return a number as people write it, so that a spreadsheet's 302.0 is 302."""
    try:
        return f"{float(cell):g}"
    except ValueError:
        return cell


def is_empty(cell: str) -> bool:
    """Return whether a cell is blank, or holds a dash or the like in place of a value."""
    return bool(re.fullmatch(r"(?i)[-\u2013\u2014]*|n/?a|none|null", cell))


def address_in(cell: str, *, takes_bare_path: bool) -> str | None:
    """Return the URL, `//host/path` or `/path` that a cell holds, or None if it holds none."""
    if not (urls.is_web(cell) or cell.startswith("/")):
        first_step = re.split(r"[/?#]", cell)[0]
        if re.fullmatch(_HOST, first_step) and not re.search(_FILE_NAME, first_step):
            if not (urls.looks_like_url(cell) or cell.endswith((".com", ".org", ".net"))):
                return None
            cell = "//" + cell
        elif takes_bare_path and _is_bare_path(cell):
            cell = "/" + cell
        else:
            return None
    try:
        urls.resolve(absolute(cell, ANY_SITE), None)
    except urls.UnusableUrl:
        return None
    return cell


def _is_bare_path(cell: str) -> bool:
    """Return whether a cell can be a path that lacks its first slash."""
    if urls.is_placeholder(cell) or re.match(r"(?i)tb[dc]\b|https?\W", cell):
        return False
    is_only_words = all(step.lower() in _MEANINGS for step in cell.split("/"))
    return not is_only_words and bool(re.fullmatch(r"[\w%][^\s:<>]*", cell))


def may_be_word(cell: str) -> bool:
    """Return whether a cell such as `Homepage` or `404` may be a remark rather than a path."""
    return not re.search(r"/|\.[a-zA-Z]", cell)


def is_surely_word(cell: str) -> bool:
    """Return whether a cell is a remark even in a sheet whose paths have no first slash."""
    remarks = r"\d{3}|[A-Z][A-Za-z]*|pending|unknown|homepage|review|check|x"
    return bool(re.fullmatch(remarks, cell))


def has_remark(old: str, new: str) -> bool:
    """Return whether either address is followed by a remark, or by a second address.

    A space is part of an address only in a file's name, or where the other address has it too.
    """
    for one, other in ((old, new), (new, old)):
        if (found := re.search(_REMARK, one)) and found[0] not in other:
            return True
    spaced = (step for step in new.split("/") if re.search(r"\s", step))
    return any(step not in old and not re.search(_FILE_NAME, step) for step in spaced)


def old_wildcard(cell: str, *, is_regex: bool) -> str | None:
    """Return `/blog/*` for any spelling of it, such as `^/blog/(.*)$`. Other patterns give None."""
    if not (found := re.fullmatch(_OLD_WILDCARD, cell)):
        return None
    if re.search(r"\.\*\)?\$?$", cell):
        if re.search(r"[()\[\]{}+|]", found[1]):
            return None
    elif is_regex:
        return None  # In a regular expression, a star only repeats the character before it.
    prefix = re.sub(r"\\([./-])", r"\1", found[1])
    return None if re.search(OLD_PATTERN, prefix) else _as_wildcard(prefix)


def new_wildcard(cell: str) -> str | None:
    """Return `/news/*` for any spelling of it, such as `/news/$1`. Other patterns give None."""
    found = re.fullmatch(_NEW_WILDCARD, cell)
    return _as_wildcard(found[1]) if found and not re.search(NEW_PATTERN, found[1]) else None


def _as_wildcard(prefix: str) -> str | None:
    """Return a prefix with `*`, or None if it ends inside a step, as `/item-` and `/a?b=` do."""
    is_whole_steps = "/" in prefix.split("//")[-1] and re.fullmatch(r"[^?#]*(?:/|[^\W_])", prefix)
    return prefix + WILDCARD if is_whole_steps else None


def are_regular(olds: Sequence[str], news: Sequence[str]) -> bool:
    """Return True if a quick test finds only plain addresses, with no pattern and no remark."""
    for cells, pattern in ((olds, OLD_PATTERN), (news, NEW_PATTERN)):
        if not are_plain(cells):
            return False
        text = "\n".join(cells) + "\n"
        has_marks = any(mark in text for mark in _MARKS)
        if has_marks and any(map(re.compile(f"{pattern}|{_REMARK}").search, cells)):
            return False
    return True
