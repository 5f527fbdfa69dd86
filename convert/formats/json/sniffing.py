"""Tells JSON Lines from a JSON document, by the first lines of the input."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from convert.formats.head import Head
from convert.formats.json.records import (
    LIST_KEYS,
    has_list,
    has_message,
    has_own_url,
    is_wrapper,
    keys_with_urls,
)
from convert.model import names
from convert.values import urls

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
        strings = sum(bool(re.fullmatch(r'"(?:[^"\\]|\\.)*+"', line)) for line in head.content)
        is_string_list = strings > len(others) and urls.looks_like_url(first[1:].replace("\\", ""))
        plain = sum(bool(urls.is_plain(line)) for line in head.content)
        return "lines" if is_string_list or (objects and objects + plain >= len(others)) else None
    try:
        value = msgspec.json.decode(first.removesuffix(","))
    except (ValueError, RecursionError):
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
        with suppress(ValueError, RecursionError):
            yield msgspec.json.decode(line, type=dict[str, Any])


def is_ours_or_feed(head: Head) -> bool:
    return bool(re.search(r'"loc"\s*:\s*"|jsonfeed\.org|\A\s*\[\s*\]\s*\Z', head.text))
