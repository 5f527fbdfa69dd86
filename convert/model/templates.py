"""Fills in a template of --column, such as /blog/{slug}, so that each value stays in its place."""

import re
from urllib.parse import quote

from convert.errors import quoted
from convert.model.choices import holds_url, pieces_of
from convert.model.extras import is_blank
from convert.model.flat import as_line
from convert.model.kinds import InvalidValue, text_of
from convert.values import cells, urls

_ENCODED = r"(?:[\w./~-]|%[0-9a-fA-F]{2})++"  # As WordPress stores a slug.
_PARAMETER = r"\?[\w.\[\]-]+="
# A scheme and a whole host, with no slash after them.
_is_bare_site = re.compile(r"(?i)https?://(?:[^/?#]+\.[a-z]{2,}|localhost|[^/?#]+:\d+)").fullmatch


def filled(
    field: str, template: str, *values: object, has_own_null: bool = False
) -> str | urls.UnusableUrl | None:
    """Return the template with its values in it, or None if one of them is absent.

    For `loc`, the result is then an error that says why. In a source that `has_own_null`, as JSON
    has, a text such as NA is a value.
    """
    pieces = pieces_of(template)
    text, is_url = pieces[0], holds_url(field)
    try:
        for name, value, after in zip(pieces[1::2], values, pieces[2::2], strict=True):
            part = _text(name, value, doubts_words=is_url and not has_own_null)
            text = _url_with(name, text, part, after) if is_url else text + part + after
    except urls.UnusableUrl as error:
        return error if field == "loc" else None
    return text


def _text(name: str, value: object, *, doubts_words: bool) -> str:
    """Return the text of a value for a template. Raises `UnusableUrl` if it has none."""
    if is_blank(value):
        raise urls.UnusableUrl("missing-url", f"{quoted(name)} is empty, and the URL needs it")
    try:
        text = as_line(value).removesuffix(".0") if type(value) is float else text_of(value)
    except InvalidValue as error:
        raise urls.UnusableUrl("bad-url", f"{quoted(name)}: {error}") from None
    if cells.is_null(text) if doubts_words else text in cells.DATABASE_NULLS:
        message = f"{quoted(name)} is {text}, which stands for no value, and the URL needs one"
        raise urls.UnusableUrl("missing-url", message)
    return text


def _url_with(name: str, before: str, value: str, after: str) -> str:
    """Return a URL so far, continued by a value and by the template's text after that value."""
    follows_host = not before.endswith("/") and _is_bare_site(before) and after[:1] in "/?#"
    if (follows_host or not before) and urls.is_web(value):
        return _continued(name, value, after)
    if "?" in before or "#" in before:
        return before + _encoded(value, safe="") + after
    # A whole path is spelled as in a URL already. In a slug, a question mark is only a letter.
    is_whole_path = value.startswith("/") or ("?" in value and re.search(_PARAMETER, value))
    path = urls.encode(value) if is_whole_path else _encoded(value, safe="/")
    steps = path.partition("?")[0].lower().replace("%2e", ".").split("/")
    if "." in steps or ".." in steps:
        message = f"{quoted(name)} is {quoted(value)}, which does not name a page"
        raise urls.UnusableUrl("bad-url", message)
    if follows_host or before.endswith("/"):
        before, path = before.removesuffix("/"), "/" + path.lstrip("/")
    return _continued(name, before + path, after)


def _encoded(value: str, safe: str) -> str:
    """Percent-encode a value, unless that was done before."""
    is_encoded = "%" in value and re.fullmatch(_ENCODED, value, re.ASCII)
    return quote(value, safe=safe + "%" if is_encoded else safe)


def _continued(name: str, url: str, after: str) -> str:
    """Return `url` followed by `after`. If both have a query, the two become one."""
    if not after or not ("?" in url or "#" in url):
        return url + after
    if "#" in url or after[0] not in "?&#":
        message = f"{quoted(name)} has a query or a fragment, so {quoted(after)} cannot follow it"
        raise urls.UnusableUrl("bad-url", message)
    return url + re.sub(r"^\?", "&", after)
