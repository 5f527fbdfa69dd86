"""Lists the ways in which browsers may spell one request.

A browser sends a sign such as ' or [ as the link has it, bare or escaped, and most servers' rules
compare a request byte for byte. A "request" here is a URL's path and query, such as `/a?b=1`.
"""

import re
from itertools import product

from convert.values import urls

_ADDRESS = re.compile(f"^{urls.ADDRESS}")
# Programs that write links disagree about these signs. A program that escapes one sign of a group
# escapes the others too.
_GROUPS = ("'", "()", "!*", "[]", "~", "|", "^{}`\\", "$,:@&+;=/")
# These keep their spelling, since they divide the path or the query, or browsers never send them.
_FIXED_IN_PATH, _FIXED_IN_QUERY = "{}`\\/", "&+;="
_ESCAPE = re.compile("%[0-9A-F]{2}")


def request_of(url: str) -> str:
    """Return the path and the query of a URL."""
    rest = _ADDRESS.sub("", url).partition("#")[0]
    return rest if rest.startswith("/") else "/" + rest


def least_escaped(url: str) -> str:
    """Return the spelling with the fewest escapes, which all spellings of a request share."""
    return _with_escapes(request_of(urls.normal(url)), "")


def spellings_for(url: str) -> list[str]:
    """Return each spelling of a URL's request, starting with the one that it is listed in."""
    bare = least_escaped(url)
    choices = (("", group) for group in _GROUPS if not set(group).isdisjoint(bare))
    found = [request_of(urls.encode(url))]
    found += (_with_escapes(bare, "".join(escaped)) for escaped in product(*choices))
    in_lower_case = [_ESCAPE.sub(lambda escape: escape[0].lower(), each) for each in found]
    return list(dict.fromkeys(found + in_lower_case))


def _with_escapes(request: str, escaped: str) -> str:
    """Return the request with these signs escaped, and the other signs of `_GROUPS` bare."""
    path, mark, query = request.partition("?")
    path = _part_with_escapes(path, escaped, _FIXED_IN_PATH)
    return path + mark + _part_with_escapes(query, escaped, _FIXED_IN_QUERY)


def _part_with_escapes(text: str, escaped: str, fixed: str) -> str:
    for sign in "".join(_GROUPS) if escaped or "%" in text else "":
        if sign not in fixed:
            escape = f"%{ord(sign):02X}"
            text = text.replace(sign, escape) if sign in escaped else text.replace(escape, sign)
    return text
