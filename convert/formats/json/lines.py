"""Reads JSON Lines, where a broken line costs only itself, and tells it from a JSON document."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from convert.errors import nested_too_deep
from convert.formats.document import Document
from convert.formats.head import Head, is_comment
from convert.formats.json.records import (
    LIST_KEYS,
    entries_of,
    has_list,
    has_message,
    has_own_url,
    is_wrapper,
    keys_with_urls,
    without_lone_surrogates,
)
from convert.model import names
from convert.model.entry import Entry
from convert.model.records import as_columns
from convert.values import urls
from convert.values.text import trim

_decode = msgspec.json.Decoder().decode


def read(document: Document) -> Iterator[Iterable[Entry]]:
    for first, lines in document.lines():
        try:
            values = list(map(_decode, lines))
        except (msgspec.DecodeError, ValueError, RecursionError):
            yield entries_of(document, _values(document, first, lines))
            continue
        if not document.choices.given and (
            records := as_columns(values, range(first, first + len(lines)))
        ):
            yield document.entries_of(records)
        else:
            yield entries_of(document, enumerate(values, first))


def _values(document: Document, first: int, lines: list[str]) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(lines, first):
        if is_comment(text := trim(line)):
            continue
        try:
            yield number, _value(document, text, number)
        except RecursionError:
            raise nested_too_deep(number) from None
        except (msgspec.DecodeError, ValueError) as error:
            document.leave_out("broken-record", f"this line is not JSON: {error}", number, text)


def _value(document: Document, text: str, line: int) -> object:
    if urls.looks_like_url(text):  # sitemap.js takes bare URLs between the objects.
        return text
    text = without_lone_surrogates(text.removesuffix(","), document)
    try:
        return _decode(text)
    except (msgspec.DecodeError, ValueError):
        if "NaN" not in text and "Infinity" not in text:
            raise
    import json

    # Python's own json module writes these, and NaN for a data frame's empty cell.
    value = json.loads(text, parse_constant=lambda name: None if name == "NaN" else name)
    message = "NaN and Infinity are not JSON; read NaN as no value, and Infinity as text"
    document.problem("respelled", message, line)
    return value


_LIST_KEY = rf'"(?:{"|".join(LIST_KEYS)})"\s*:\s*\['


def shape_of(head: Head) -> str | None:
    """Return "lines" for JSON Lines, "document" for other JSON, or None."""
    if not head.content:
        return None
    first, *others = head.content
    objects = sum(line.startswith("{") and line.endswith(("}", "},")) for line in others)
    # The items of an array have commas between them; lines have not.
    if first.startswith("[") and sum(line.endswith("}") for line in others[:2]) < 2:
        return "document" if re.match(r'\[\s*(?:[\]\[{"]|null|\d+\s*[,\]]|$)', first) else None
    if not first.startswith("{"):
        if "loc" in first.split("\t"):  # The rows of our TSV may start and end with JSON.
            return None
        strings = sum(bool(re.fullmatch(r'"(?:[^"\\]|\\.)*+"', line)) for line in head.content)
        is_string_list = strings > len(others) and urls.looks_like_url(first[1:].replace("\\", ""))
        plain = sum(bool(urls.is_plain(line)) for line in head.content)
        return "lines" if is_string_list or (objects and objects + plain >= len(others)) else None
    try:
        value = msgspec.json.decode(first.removesuffix(","))
    except (msgspec.DecodeError, ValueError, RecursionError):
        # A line too long for the head, a broken first line, or the start of a document.
        if first == "{" or first.endswith("[") or re.search(_LIST_KEY, first):
            return "document"
        keys = re.findall(r'"(\w+)"\s*:\s*"', first.partition("[")[0])
        return "lines" if objects or (not others and names.url_names(keys)) else "document"
    has_url = has_own_url(value) or keys_with_urls(value)
    if objects:
        # The pages of an API may be saved one after another, and the first may be an error.
        values = [value] if has_url else [value, *_objects(others)]
        is_document = any(is_wrapper(each, head.url_columns) for each in values)
    else:
        is_no_entry = not others and (has_message(value) or not has_url)
        is_document = is_no_entry or has_list(value, head.url_columns)
    return "document" if is_document else "lines"


def _objects(lines: list[str]) -> Iterator[dict[str, Any]]:
    """Yield the JSON objects among some lines."""
    for line in lines:
        with suppress(msgspec.DecodeError, ValueError, RecursionError):
            yield msgspec.json.decode(line, type=dict[str, Any])


def is_ours_or_feed(head: Head) -> bool:
    return bool(re.search(r'"loc"\s*:\s*"|jsonfeed\.org|\A\s*\[\s*\]\s*\Z', head.text))
