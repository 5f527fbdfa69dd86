"""Tells one JSON value a line from one JSON document."""

import re

import msgspec

from convert.formats.head import Head
from convert.formats.json.records import LIST_KEYS, holds_entries
from convert.model import names
from convert.values import urls

_LIST_KEY = rf'"(?:{"|".join(LIST_KEYS)})"\s*:\s*\['


def shape_of(head: Head) -> str | None:
    """Either "lines", "document" or None."""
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
    is_lone_stranger = not others and not names.url_names(list(value)) and "//" not in first
    has_list = not objects and _has_list(value, head.url_column)
    return "document" if is_lone_stranger or has_list else "lines"


def _has_list(value: dict[str, object], url_key: str | None) -> bool:
    has_url = any(isinstance(value[key], str) for key in names.url_names(list(value)))
    return any(
        holds_entries(key, item[0] if item else None, url_key, beside_url=has_url)
        if isinstance(item, list)
        else isinstance(item, dict) and not has_url and _has_list(item, url_key)
        for key, item in value.items()
    )


def is_ours_or_feed(head: Head) -> bool:
    return bool(re.search(r'"loc"\s*:\s*"|jsonfeed\.org|\A\s*\[\s*\]\s*\Z', head.text))
