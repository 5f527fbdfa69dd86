"""Reads JSON Lines. A bad line costs that line."""

from collections.abc import Iterable, Iterator

import msgspec

from convert.errors import InputError, nested_too_deep
from convert.formats.document import Document
from convert.formats.head import is_comment
from convert.formats.json.records import entry_of, without_lone_surrogates
from convert.model.entry import CORE_FIELDS, Entry
from convert.values import urls
from convert.values.text import trim


class _Plain(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    loc: str
    lastmod: str | None = None
    changefreq: str | None = None
    priority: float | None = None


_decode_plain = msgspec.json.Decoder(_Plain).decode


def read(document: Document) -> Iterator[Iterable[Entry]]:
    for first, lines in document.lines():
        yield _plain_entries(document, first, lines) or _entries(document, first, lines)


def _plain_entries(document: Document, first: int, lines: list[str]) -> list[Entry] | None:
    if document.chosen_columns:
        return None
    try:
        rows = list(map(msgspec.structs.astuple, map(_decode_plain, lines)))
    except (ValueError, RecursionError):
        return None
    columns = list(zip(*rows, strict=True)) or [()] * len(CORE_FIELDS)
    return document.plain_entries(range(first, first + len(lines)), *columns)


def _entries(document: Document, first: int, lines: list[str]) -> Iterator[Entry]:
    for number, line in enumerate(lines, first):
        text = trim(line)
        if is_comment(text):
            continue
        try:
            value = _value(document, text, number)
        except RecursionError:
            raise nested_too_deep(number) from None
        except ValueError as error:
            document.leave_out("broken-record", f"this line is not JSON: {error}", number, text)
            continue
        try:
            if entry := entry_of(document, value, number):
                yield entry
        except InputError as error:
            error.line = number
            raise


def _value(document: Document, text: str, line: int) -> object:
    if urls.looks_like_url(text):  # sitemap.js takes bare URLs between the objects.
        return text
    text = without_lone_surrogates(text.removesuffix(","), document)
    try:
        return msgspec.json.decode(text)
    except ValueError:
        if "NaN" not in text and "Infinity" not in text:
            raise
    import json

    # Python's own json module writes these, and NaN for a data frame's empty cell.
    value = json.loads(text, parse_constant=lambda name: None if name == "NaN" else name)
    document.problem("respelled", "JSON has no NaN or Infinity; read as absent, and as text", line)
    return value
