"""Turns JSON values into records: ours, sitemap.js's, JSON Feed's, and bare URL strings."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from convert.errors import quoted
from convert.formats.document import Document
from convert.formats.markup.escaping import escape_attribute
from convert.formats.markup.namespaces import URIS
from convert.model import choices, names
from convert.model.entry import Entry
from convert.model.lot import RECORD_KEYS
from convert.values import urls

# Keys under which an array is the list of entries, even if it is empty or a URL stands beside it.
LIST_KEYS = ("items", "urls", "entries", "pages", "urlset")

# The first two branches pass over what is right.
_LONE_SURROGATE = r"(?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w"
_NOT_LISTS = ("authors", "hubs", "attachments")


def holds_entries(key: str, first: object, url_key: str | None, *, beside_url: bool) -> bool:
    """Whether the array under `key`, whose first item is `first`, is the list of entries."""
    if isinstance(first, dict) and choices.is_among(url_key, list(first)):
        return True
    is_entry = isinstance(first, str) and urls.looks_like_url(first)
    if isinstance(first, dict):
        is_entry = bool(names.url_names(list(first)) or _keys_with_urls(first))
    if key in LIST_KEYS:
        return is_entry or not beside_url
    is_field = names.field_named(key) not in (None, "loc") or key in _NOT_LISTS
    return is_entry and not beside_url and not is_field


def without_lone_surrogates(text: str, document: Document) -> str:
    """One parser would refuse such an escape, and the other turn it into "?" without a word."""
    if "\\u" not in text:
        return text
    mended = re.sub(_LONE_SURROGATE, lambda found: found[1] or r"\ufffd", text)
    document.doubts.has_half_characters |= mended != text
    return mended


def entries_of(document: Document, values: Iterable[tuple[int, object]]) -> Iterator[Entry]:
    """Each value comes with its line."""
    return document.entries(
        (record, line, None)
        for line, value in values
        if (record := _record(document, value, line)) is not None
    )


def _record(document: Document, value: object, line: int) -> dict[str, Any] | None:
    if isinstance(value, str):
        return {"loc": value}
    if not isinstance(value, dict):
        message = f"{quoted(value, 40)} is neither an object nor a URL"
        document.leave_out("broken-record", message, line, value)
        return None
    if not document.chosen_columns and value.keys() <= RECORD_KEYS:
        return value
    chosen, derived = _chosen(document, value)
    keys, taken = list(value), tuple(derived)
    fields = _fields(tuple(keys), taken, *chosen.items())
    if "loc" not in (*fields.values(), *derived):
        holding = [] if "loc" in document.chosen_columns else _keys_with_urls(value)
        if len({value[key] for key in holding}) != 1:
            message = f"no one URL among the keys {quoted(', '.join(keys))}; pass --column loc=NAME"
            document.leave_out("missing-url", message, line, value)
            return None
        fields = _fields(tuple(keys), taken, *chosen.items(), ("loc", holding[0]))
    record = {fields[key]: item for key, item in value.items() if key in fields} | derived
    rest = {key: item for key, item in value.items() if key not in fields}
    if "alternates" not in record:
        record["alternates"] = _sitemap_js_links(rest)
    if "extensions" not in record and isinstance(rest.get("ampLink"), str):
        href = escape_attribute(rest.pop("ampLink"))
        record["extensions"] = (
            f'<xhtml:link xmlns:xhtml="{URIS["xhtml"]}" rel="amphtml" href="{href}"/>'
        )
    stored = record.get("extra")
    if isinstance(stored, dict) and stored.keys().isdisjoint(rest):
        rest = stored | rest
    elif stored is not None:
        rest["extra"] = stored
    return record | {"extra": rest}


def _chosen(document: Document, value: dict[str, Any]) -> tuple[dict[str, str], dict[str, Any]]:
    """By field: the keys that --column names, and the values of its paths and templates."""
    keys: dict[str, str] = {}
    derived: dict[str, Any] = {}
    wanted, document.has_sought_columns = document.chosen_columns, True
    # Templates first, since a path takes its value out of the record.
    for field in sorted(wanted, key=lambda field: not choices.is_template(wanted[field])):
        places = [choices.place_of(name, list(value)) for name in choices.names_in(wanted[field])]
        if choices.is_template(wanted[field]):
            found = [place and choices.below(value[place.key], place.steps) for place in places]
            derived[field] = choices.filled(field, wanted[field], *found)
            is_there = all(places)
        elif (place := places[0]) and place.steps:
            derived[field] = choices.below(value[place.key], place.steps, takes=True)
            is_there = derived[field] is not None
        else:
            keys |= {field: place.key} if place else {}
            is_there = field in keys
        if is_there and field == "loc" and field not in document.found_columns:
            first = value[keys[field]] if field in keys else derived[field]
            document.holds_slugs = not urls.is_web(str(first))
        document.found_columns.update([field] * is_there)
    return keys, derived


@lru_cache(maxsize=16)
def _fields(
    keys: tuple[str, ...], taken: tuple[str, ...], *chosen: tuple[str, str]
) -> dict[str, str]:
    fields = names.assign(keys, dict(chosen), taken)
    if "date_published" in keys and "lastmod" not in (*fields.values(), *taken):  # JSON Feed.
        fields.setdefault("date_published", "lastmod")
    return fields


def _keys_with_urls(value: dict[str, Any]) -> list[str]:
    return names.likeliest_link(
        [
            key
            for key, item in value.items()
            if isinstance(item, str)
            and urls.is_web(item)
            and not names.field_named(key)
            and key
            not in ("id", "external_url", "image", "banner_image")  # JSON Feed's other URLs.
        ]
    )


def _sitemap_js_links(rest: dict[str, Any]) -> list[Any]:
    """Take them out of `rest`."""
    links = rest.get("links")
    is_hreflang = isinstance(links, list) and all(
        isinstance(link, dict) and ("lang" in link or "hreflang" in link) for link in links
    )
    found = list(rest.pop("links")) if is_hreflang else []
    if isinstance(rest.get("androidLink"), str):
        found.append({"href": rest.pop("androidLink")})
    return found
