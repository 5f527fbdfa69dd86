"""Reads text sitemaps.

Real lists often have a date or a title after each URL, so the reader also finds where a URL ends.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, TypeAlias

from convert import limits
from convert.advice import advise
from convert.errors import InputError, quoted
from convert.formats.document import Document
from convert.formats.head import is_comment
from convert.model.entry import Entry
from convert.model.records import Record, RecordColumns
from convert.values import cells, numbers, urls
from convert.values.text import all_trimmed, trim

_TIME = r"[T ]\d\d?:[\d:.]++ ?(?:Z|UTC|[+-][\d:]++)?"
_VALUES = (
    rf"(?:\s++(?P<lastmod>\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}(?:{_TIME})?))?"
    rf"(?:\s++(?P<changefreq>{'|'.join(numbers.CHANGEFREQS)}))?"
    r"(?:\s++(?P<priority>0\.\d++|1\.0++))?"
    r"(?P<rest>\s.*)?"
)
_VALUE = (
    rf"[-+]?\d[\d:.,/+TZ%-]*+|\[\d++\]|\(\d++\)|-|UTC|OK|true|false|{'|'.join(numbers.CHANGEFREQS)}"
)
_NEXT_URL = r"(?i)\shttps?://"
_SUFFIX = r"\.[a-zA-Z]\w{1,4}$"
_URL_END = rf"/$|{_SUFFIX}"
# These lines show that the URL is their first word: it ends as URLs do, or a gap or a sign follows.
_ENDED_URL = (
    r"\S++(?:(?<=/)|(?<=\.html)|(?<=\.php))\s|https?://[^/\s]++\s"
    rf"|\S++\s(?:\s|[-|] |\[|[1-5]\d\d )(?!.*{_SUFFIX})"
)

# What follows the URL on a line: only values such as dates and numbers, or words too.
Column: TypeAlias = Literal["values", "words"] | None


def read(document: Document) -> Iterator[Iterable[Entry]]:
    sample = document.head.content
    document.bare_words = not any(map(urls.is_web, sample))
    column = _second_column(sample)
    for first, lines in document.lines():
        texts = list(map(str.strip, lines))
        if _are_single_urls(texts):
            line_numbers = range(first, first + len(texts))
            yield document.entries_of(RecordColumns({"loc": texts}, line_numbers))
        else:
            yield document.entries(_records(document, column, first, texts))


def _are_single_urls(texts: list[str]) -> bool:
    """Return whether no line is blank, is a comment or has a space. The builder checks the rest."""
    if not (texts and min(texts).startswith("http") and max(texts).startswith("http")):
        return False
    joined = "".join(texts)
    return len(joined.split(maxsplit=1)) == 1 and (joined.isascii() or all_trimmed(texts) == texts)


def _second_column(sample: list[str]) -> Column:
    """Return what follows the URLs in these lines. Fail if that may as well be part of them."""
    lines = [
        trim(re.split(r"\s#", line)[0]) for line in sample if urls.looks_like_url(line.split()[0])
    ]
    spaced = [
        line for line in lines if len(line.split(maxsplit=1)) > 1 and not re.search(_NEXT_URL, line)
    ]
    if len(spaced) < 2 or 2 * len(spaced) <= len(lines):
        return None
    rests = [_without_values(line) for line in spaced]
    if any(re.match(_ENDED_URL, rest) for rest in rests):
        return "words"
    if 2 * sum(rest != line for rest, line in zip(rests, spaced, strict=True)) > len(spaced):
        return "values"
    if len(spaced) < len(lines) or any(re.search(_URL_END, line) for line in spaced):
        return None
    message = f"cannot tell where the URL ends in {quoted(spaced[0])}"
    advice = advise(
        "if the spaces belong to the URLs, pass {}, and otherwise put a tab after each URL",
        from_="csv",
    )
    raise InputError(message, advice, line=1, code="ambiguous-column")


def _without_values(line: str) -> str:
    """Return a line without the dates, numbers and nulls at its end."""
    words = re.split(r"(?<=\S)(?=\s)", line)
    while len(words) > 1 and (
        re.fullmatch(_VALUE, last := words[-1].strip()) or cells.is_null(last)
    ):
        words.pop()
    return "".join(words)


def _records(document: Document, column: Column, first: int, texts: list[str]) -> Iterator[Record]:
    for number, text in enumerate(map(trim, texts), first):
        if not is_comment(text):
            yield _record(document, column, text, number), number, None


def _record(document: Document, column: Column, text: str, line: int) -> dict[str, str]:
    """Return a line's URL, which may have spaces in it, with the values that follow it."""
    if len(text.split(maxsplit=1)) == 1:
        return {"loc": text}
    if comment := re.search(r"\s#", text):
        message = f"{quoted(text[comment.start() + 1 :], 40)} is a comment"
        document.problem("skipped-text", message, line)
        text = trim(text[: comment.start()])
    if len(text) > limits.URL_SIZE or re.search(_NEXT_URL, text):
        return {"loc": text}
    loc = _without_values(text) if column else text
    if not column or (
        column == "words" and (re.match(_ENDED_URL, loc) or not re.search(_URL_END, loc))
    ):
        loc = text.split(maxsplit=1)[0]
    found = re.fullmatch(_VALUES, text[len(loc) :])
    if not found or loc == text or (found["rest"] and not column):
        return {"loc": text}
    message = f"read {quoted(loc)} as the URL, and the rest of the line as other columns"
    document.problem("guessed-layout", message, line)
    values = found.groupdict("")
    rest = values.pop("rest").lstrip().removeprefix("- ").removeprefix("| ")
    return {"loc": loc} | values | ({"column 2": rest} if rest and not cells.is_null(rest) else {})
