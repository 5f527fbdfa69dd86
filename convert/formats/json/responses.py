"""Recognises what an API sends besides its records: error messages, and the keys for paging."""

import re
from functools import lru_cache
from itertools import islice
from typing import Any

from convert.model.names import folded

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
    """Return a quick no for most records, whose keys are the same each time."""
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
