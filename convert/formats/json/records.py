"""Turns JSON values into records: ours, sitemap.js's, JSON Feed's, and bare URL strings.

Both JSON readers use this module. It also recognises what an API sends besides its records, which
is error messages and the keys for paging.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from convert.advice import advise
from convert.errors import quoted
from convert.formats.document import Document
from convert.formats.markup.escaping import escape_attribute
from convert.formats.markup.namespaces import URIS
from convert.model import choices, names, templates
from convert.model.choices import url_choice
from convert.model.entry import Entry
from convert.model.names import folded
from convert.model.records import RECORD_KEYS
from convert.values import cells, urls

# Keys under which an array is the list of entries, even if it is empty or a URL stands beside it.
LIST_KEYS = ("items", "urls", "entries", "pages", "urlset")

# The group matches what must stay: an escaped backslash, or a whole surrogate pair.
_LONE_SURROGATE = r"(?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w"
_NOT_LISTS = ("authors", "hubs", "attachments")
_FEED_URLS = ("id", "external_url", "image", "banner_image")  # JSON Feed's other URLs.


def holds_entries(key: str, first: object, url_keys: Sequence[str], *, beside_url: bool) -> bool:
    """Return whether the array under `key`, whose first item is `first`, lists the entries."""
    if key in ERROR_KEYS:
        return False
    if isinstance(first, dict) and url_choice(url_keys, list(first)):
        return True
    is_entry = isinstance(first, str) and urls.looks_like_url(first)
    if isinstance(first, dict):
        is_entry = bool(names.url_names(list(first)) or keys_with_urls(first))
    if key in LIST_KEYS:
        return is_entry or not beside_url
    is_field = names.field_named(key) not in (None, "loc") or key in _NOT_LISTS
    return is_entry and not beside_url and not is_field


def has_own_url(value: dict[str, Any]) -> bool:
    """Return whether an object names a page itself, so that its arrays are mere details."""
    keys = list(islice(value, 100))
    return not is_paged(value) and any(
        not isinstance(value[key], list | dict) and not str(value[key]).isdecimal()
        for key in names.url_names(keys)
    )


def has_list(value: dict[str, Any], url_keys: Sequence[str]) -> bool:
    """Return whether an object holds the list of entries, at any depth."""
    has_url = has_own_url(value)
    return any(
        holds_entries(key, item[0] if item else None, url_keys, beside_url=has_url)
        if isinstance(item, list)
        else isinstance(item, dict) and not has_url and has_list(item, url_keys)
        for key, item in value.items()
    )


def is_wrapper(value: dict[str, Any], url_keys: Sequence[str]) -> bool:
    """Return whether an object that stands among others holds entries, and is none itself."""
    is_entry = has_own_url(value) or keys_with_urls(value) or url_choice(url_keys, list(value))
    return (is_paged(value) or not is_entry) and has_list(value, url_keys)


def without_lone_surrogates(text: str, document: Document) -> str:
    """Replace escapes of half a character, which msgspec refuses and ijson turns into "?"."""
    if "\\u" not in text:
        return text
    mended = re.sub(_LONE_SURROGATE, lambda found: found[1] or r"\ufffd", text)
    document.encoding_warnings.has_half_characters |= mended != text
    return mended


def entries_of(document: Document, values: Iterable[tuple[int, object]]) -> Iterator[Entry]:
    """Return the entries for pairs of a line number and a JSON value."""
    return document.entries(
        (page, line, None)
        for line, value in values
        if (record := _record(document, value, line)) is not None
        for page in (_pages_of(record) if document.choices.given else (record,))
    )


def _pages_of(record: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a record for each language's URL if the record has no other, as in hreflang sheets."""
    pages = [] if "loc" in record else _language_urls(record)
    return [record | {"loc": url} for url in dict.fromkeys(pages) if url] or [record]


def _language_urls(values: dict[str, Any]) -> list[str | None]:
    return [
        url
        for field, url in values.items()
        if names.language_of(field) and isinstance(url, str | None)
    ]


def _record(document: Document, value: object, line: int) -> dict[str, Any] | None:
    """Return a JSON value as a record with our field names, or None if it had to be left out."""
    if isinstance(value, str):
        return {"loc": value}
    if not isinstance(value, dict):
        message = f"{quoted(value, 40)} is neither an object nor a URL"
        document.leave_out("broken-record", message, line, value)
        return None
    if not document.choices.given and value.keys() <= RECORD_KEYS:
        document.has_named_urls = True
        return value
    wanted = document.choices.applying(partial(_has_key, value)) if document.choices.given else {}
    # `--column loc=url` is the way to read a record that only looks like an error.
    if wanted.get("loc", "url") != "url" and is_only_error(value):
        _leave_out_without_url(document, value, line)
        return None
    chosen, derived = _chosen(document, wanted, value) if wanted else ({}, {})
    keys, taken = list(value), tuple(derived)
    fields = _fields(tuple(keys), taken, *chosen.items())
    is_by_language = (
        len(derived) > 1
        and len(_language_urls(derived)) > 1
        and not document.choices.for_url
        and all(map(names.names_media, keys_with_urls(value)))
    )
    if "loc" not in (*fields.values(), *derived) and not is_by_language:
        holding = keys_with_urls(value)
        if document.choices.for_url:  # The user knows the keys, so this is no time for a guess.
            holding = [] if "loc" in wanted else list(filter(names.may_name_page, holding))
        elif document.has_named_urls:
            holding = list(filter(names.may_name_page, holding))
        if len({value[key] for key in holding}) != 1 or all(map(names.names_media, holding)):
            _leave_out_without_url(document, value, line)
            return None
        fields = _fields(tuple(keys), taken, *chosen.items(), ("loc", holding[0]))
    elif isinstance(value.get("page"), int) and is_wrapper(value, ()):
        _leave_out_without_url(document, value, line)
        return None
    else:
        document.has_named_urls = True
    if document.choices.for_url:
        document.choices.check_own_url("loc" not in wanted, line)
    document.note_keys(keys, fields)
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
    if isinstance(stored, str) and isinstance(cell := cells.nested(stored), dict):
        stored = cell  # Miller leaves a cell of our CSV as text when it writes JSON.
    if isinstance(stored, dict) and stored.keys().isdisjoint(rest):
        rest = stored | rest
    elif stored is not None:
        rest["extra"] = stored
    return record | {"extra": rest}


def _leave_out_without_url(document: Document, value: dict[str, Any], line: int) -> None:
    if is_error(value) or is_only_error(value):
        message, advice = f"this is an error message, not a page: {quoted(value)}", None
    elif is_wrapper(value, document.choices.for_url):
        message = "this record holds a list of pages"
        advice = advise(
            "pass {}, and if such records are in an array, unwrap it first with jq '.[]'",
            from_="json",
        )
    else:
        message = f"cannot tell which of the keys {quoted(', '.join(value))} holds the URL"
        advice = advise("rename that key to loc, or pass {}", column="loc=NAME")
    document.leave_out("missing-url", message, line, value, advice=advice)


def _has_key(value: dict[str, Any], name: str) -> bool:
    """Return whether `name` is one of an object's keys, or a path that leads to a value."""
    if name in value:
        return True
    if not (place := choices.place_of(name, list(value))):
        return False
    return not place.steps or choices.below(value[place.key], place.steps) is not None


def _chosen(
    document: Document, wanted: dict[str, str], value: dict[str, Any]
) -> tuple[dict[str, str], dict[str, Any]]:
    """Return by field the keys that --column names, and the values of its paths and templates."""
    keys: dict[str, str] = {}
    derived: dict[str, Any] = {}
    # Templates first, since a path takes its value out of the record.
    for field in sorted(wanted, key=lambda field: not choices.is_template(wanted[field])):
        places = [choices.place_of(name, list(value)) for name in choices.names_in(wanted[field])]
        if choices.is_template(wanted[field]):
            found = [place and choices.below(value[place.key], place.steps) for place in places]
            derived[field] = templates.filled(field, wanted[field], *found, has_own_null=True)
        elif (place := places[0]) and (place.steps or choices.is_copied(field, wanted)):
            derived[field] = choices.below(value[place.key], place.steps, takes=True)
        elif place:
            keys[field] = place.key
    url = value[keys["loc"]] if "loc" in keys else derived.get("loc")
    if isinstance(url, str | int) and not document.choices.has_given_url:
        document.choices.has_given_url = True
        document.holds_slugs = not urls.is_web(str(url))
    return keys, derived


@lru_cache(maxsize=16)
def _fields(
    keys: tuple[str, ...], taken: tuple[str, ...], *chosen: tuple[str, str]
) -> dict[str, str]:
    fields = names.assign(keys, dict(chosen), taken)
    if "date_published" in keys and "lastmod" not in (*fields.values(), *taken):  # JSON Feed.
        fields.setdefault("date_published", "lastmod")
    return fields


def keys_with_urls(value: dict[str, Any]) -> list[str]:
    """Return the keys that may hold an object's own URL, though we do not know their names."""
    found = [
        key
        for key, item in value.items()
        if isinstance(item, str)
        and urls.is_web(item)
        and not (names.field_named(key) or key in _FEED_URLS or is_about_response(key))
    ]
    return [] if found and is_error(value) else names.likeliest_link(found)


def _sitemap_js_links(rest: dict[str, Any]) -> list[Any]:
    """Remove the alternates that sitemap.js writes from `rest`, and return them."""
    links = rest.get("links")
    is_hreflang = isinstance(links, list) and all(
        isinstance(link, dict) and ("lang" in link or "hreflang" in link) for link in links
    )
    found = list(rest.pop("links")) if is_hreflang else []
    if isinstance(rest.get("androidLink"), str):
        found.append({"href": rest.pop("androidLink")})
    return found


ERROR_KEYS = ("error", "errors", "Error", "Errors", "fault")

# The keys below are compared without their case and punctuation.
_ERRORS = {"error", "errors", "errorcode", "errormessage", "errormessages", "fault", "exception"}
_MESSAGES = _ERRORS | {"message", "msg", "detail", "statusmessage"}
_STATUSES = ("status", "statuscode", "code")
_PARTS_OF_ERROR = _MESSAGES | {*_STATUSES, "id", "requestid", "ok", "success", "type", "url"}
_ERROR_NAME = (
    r"notfound|unauthori[sz]ed|forbidden|badrequest|toomanyrequests|ratelimit(?:ed|exceeded)?"
    r"|(?:internal|server|internalserver)error|(?:service)?unavailable|timeout|invalid(?:params|request)"
)
_HAS_MORE = ("hasmore", "hasnextpage")
_NEXT = (
    *("next", "nextpage", "nextpageurl", "nextlink", "nextcursor", "nextpagetoken"),
    "odatanextlink",
)
_SIGNS_OF_PAGING = ({"hasmore"}, {"perpage"}, {"nextcursor"}, {"limit", "offset"})
_ABOUT_RESPONSE = (
    r"(?:odata)?(?:next|prev|previous)(?:page)?(?:url|link|token|cursor)?|(?:first|last)pageurl"
    r"|page|count|total(?:pages|count)?|limit|offset|perpage|hasmore|pagination"
    r"|type|schema|context|odatacontext"
    r"|(?:documentation|help|moreinfo|error)(?:url|uri|link)?"
)
_MOST_KEYS = 100


def _by_folded_key(value: dict[str, Any]) -> dict[str, Any]:
    return {_folded(key): item for key, item in islice(value.items(), _MOST_KEYS)}


_folded = lru_cache(maxsize=1024)(folded)


def is_error(value: dict[str, Any]) -> bool:
    """Return whether an object says that a request failed."""
    if not _may_be_error(tuple(value)):
        return False
    found = _by_folded_key(value)
    if any(found.get(key) for key in _ERRORS):
        return True
    has_failed = any(found.get(key) is False for key in ("ok", "success")) or any(
        re.fullmatch(r"[45]\d\d|error|fail", str(found[key])) for key in _STATUSES if key in found
    )
    return has_failed and any(found.get(key) for key in (*_MESSAGES, "description"))


def is_only_error(value: dict[str, Any]) -> bool:
    """Return whether an object is an error and nothing else, so that its id names no page."""
    if not _may_be_error(tuple(value)):
        return False
    found = _by_folded_key(value)
    if not all(key in _PARTS_OF_ERROR or is_about_response(key) for key in found):
        return False
    labels = (folded(str(found.get(key))) for key in ("id", "code"))
    return is_error(value) or any(re.fullmatch(_ERROR_NAME, label) for label in labels)


@lru_cache(maxsize=16)
def _may_be_error(keys: tuple[str, ...]) -> bool:
    """Return whether an error could have these keys. Most records share theirs."""
    return any(folded(key) in _MESSAGES or key == "description" for key in keys[:_MOST_KEYS])


def has_message(value: dict[str, Any]) -> bool:
    """Return whether an object has a message, as nearly every error has and few pages have."""
    found = _by_folded_key(value)
    return "loc" not in value and any(found.get(key) for key in _MESSAGES)


def is_paged(value: dict[str, Any]) -> bool:
    """Return whether an object is surely one page of an API's results, whatever URL it has."""
    keys = _by_folded_key(value).keys()
    return any(keys >= signs for signs in _SIGNS_OF_PAGING) or value.get("object") == "list"


def has_more(value: dict[str, Any]) -> bool:
    """Return whether one page of an API's results says that another follows."""
    found = _by_folded_key(value)
    if answers := [found[key] for key in _HAS_MORE if key in found]:
        return any(answers)  # Some APIs give a cursor on their last page too.
    return any(found.get(key) for key in _NEXT) or any(
        has_more(item) for item in found.values() if isinstance(item, dict)
    )


@lru_cache(maxsize=1024)
def is_about_response(key: str) -> bool:
    """Return whether a key describes the response, so that a URL under it is none of the pages."""
    return bool(re.fullmatch(_ABOUT_RESPONSE, folded(key)))
