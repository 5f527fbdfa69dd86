"""The --column options, each of which chooses where a field gets its value.

A choice is a name, a path such as title.rendered, or a template such as /blog/{slug}.
`ColumnChoices` decides which choices apply to one input.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import quote

from convert.errors import InputError, quoted
from convert.model import names, schema
from convert.model.extras import is_blank
from convert.model.flat import as_line
from convert.model.kinds import InvalidValue, text_of
from convert.model.schema import Kind
from convert.values import cells, urls

_SLOT = r"\{([^{}]+)\}"
_ENCODED = r"(?:[\w./~-]|%[0-9a-fA-F]{2})++"  # As WordPress stores a slug.
_PARAMETER = r"\?[\w.\[\]-]+="
# A scheme and a whole host, with no slash after them.
_is_bare_site = re.compile(r"(?i)https?://(?:[^/?#]+\.[a-z]{2,}|localhost|[^/?#]+:\d+)").fullmatch
_ENTRY_KINDS = {"loc": Kind.URL, "images": Kind.URL, "lastmod": Kind.DATE}
_SHARED_WITH_PARTS = ("lastmod", "title", "summary")


class Place(NamedTuple):
    key: str  # A column or a key, as the input spells it.
    steps: tuple[str, ...]  # The path into the key's value.


@lru_cache(maxsize=64)
def _pieces(choice: str) -> list[str]:
    """Split a template into literal texts and names, which alternate."""
    return re.split(_SLOT, choice)


def is_template(choice: str) -> bool:
    return len(_pieces(choice)) > 1


def names_in(choice: str) -> list[str]:
    return _pieces(choice)[1::2] or [choice]


def names_used(chosen: Iterable[tuple[str, str]]) -> frozenset[str]:
    """Return every name that the choices of --column refer to."""
    return frozenset(name for _, choice in chosen for name in names_in(choice))


def is_copied(field: str, chosen: Mapping[str, str]) -> bool:
    """Return whether `field` gets a copy of its column, because that fills another field too.

    With news_title=title, the column is still the page's title. When several fields name one
    column, it belongs to `loc`, or else to the first of them.
    """
    name = chosen[field]
    if names.part_of(field) and names.field_named(name) in {*_SHARED_WITH_PARTS} - chosen.keys():
        return True
    rivals = [other for other in chosen if names.find(name, [chosen[other]])]
    return field != ("loc" if "loc" in rivals else rivals[0])


def place_of(name: str, keys: Sequence[str]) -> Place | None:
    if (key := names.find(name, keys)) is not None:
        return Place(key, ())
    head, *steps = name.split(".")
    return Place(key, tuple(steps)) if (key := names.find(head, keys)) is not None else None


def is_among(choice: str | None, keys: Sequence[str]) -> bool:
    return bool(choice) and all(place_of(name, keys) for name in names_in(choice or ""))


def below(value: Any, steps: Sequence[str], *, takes: bool = False) -> Any:
    """Return what `steps` lead to in a value, or None. `takes` removes it from its object."""
    for at, step in enumerate(steps, 1):
        if isinstance(value, dict):
            key = names.find(step, list(value))
            value = value.pop(key, None) if takes and at == len(steps) else value.get(key)
        elif isinstance(value, list) and step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else None
        else:
            return None
    return value


def filled(field: str, template: str, *values: object) -> str | urls.UnusableUrl | None:
    """Return the template with its values in it, or None if one of them is absent.

    For `loc`, the result is then an error that says why.
    """
    pieces = _pieces(template)
    text, is_url = pieces[0], holds_url(field)
    try:
        for name, value, after in zip(pieces[1::2], values, pieces[2::2], strict=True):
            part = _text(name, value, is_url=is_url)
            text = _url_with(name, text, part, after) if is_url else text + part + after
    except urls.UnusableUrl as error:
        return error if field == "loc" else None
    return text


def _text(name: str, value: object, *, is_url: bool) -> str:
    """Return the text of a value for a template. Raises `UnusableUrl` if it has none."""
    if is_blank(value):
        raise urls.UnusableUrl("missing-url", f"{quoted(name)} is empty, and the URL needs it")
    try:
        text = as_line(value).removesuffix(".0") if type(value) is float else text_of(value)
    except InvalidValue as error:
        raise urls.UnusableUrl("bad-url", f"{quoted(name)}: {error}") from None
    if cells.is_null(text) if is_url else text in cells.DATABASE_NULLS:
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


@lru_cache(maxsize=64)
def holds_url(field: str) -> bool:
    """Return whether a field of --column takes URLs."""
    return kind_of(field) is Kind.URL


def kind_of(field: str) -> Kind:
    """Return the kind of value that a field of --column takes."""
    if in_part := names.part_of(field):
        found = schema.PART_SHAPES[in_part[0]].by_key.get(in_part[1])
        return found.kind if found else Kind.URL  # Otherwise it is a language's link.
    return _ENTRY_KINDS.get(field, Kind.TEXT)


# A field, and the name, path or template that --column gives it.
Choice: TypeAlias = tuple[str, str]


class ColumnChoices:
    """The --column options for one input. Each applies if the input has the names in it."""

    def __init__(self, given: Sequence[Choice]) -> None:
        self.given = given
        self.for_url = tuple(choice for field, choice in given if field == "loc")
        self.used: set[Choice] = set()
        # No earlier input used these and none follows, so they can only be meant for this one.
        self.required: list[Choice] = []
        self.were_sought = False
        self.has_given_url = False  # The first such URL shows whether they are slugs.
        self._url_choice: str | None = None
        self._has_own_urls = False

    def applying(self, has: Callable[[str], object]) -> dict[str, str]:
        """Return the choice for each field of a table or a record that `has` some names.

        Of several choices for one field, the first that fits wins. Once a record has taken its URL
        from a choice, that choice also holds for later records that lack its names.
        """
        self.were_sought = True
        found: dict[str, str] = {}
        for field, choice in self.given:
            if field not in found and all(map(has, names_in(choice))):
                found[field] = choice
        self.used.update(found.items())
        if choice := found.get("loc", self._url_choice or ""):
            found["loc"] = self._url_choice = choice
        for field, choice in self.required:
            found.setdefault(field, choice)
        return found

    def check_own_url(self, is_own: bool, line: int) -> None:
        """Fail if some records gave their own URLs before a choice turned out to fit the input.

        Those URLs may well be something else than the pages, such as an API's own addresses.
        """
        self._has_own_urls |= is_own
        if self._has_own_urls and self._url_choice:
            message = (
                f"--column loc={quoted(self._url_choice)} fits here, but not the records above; "
                "name their URL with a second --column loc=NAME, or convert this input alone"
            )
            raise InputError(message, line=line, code="ambiguous-column")


def url_choice(url_columns: Sequence[str], keys: Sequence[str]) -> str | None:
    """Return the first choice for `loc` whose names are all among `keys`."""
    return next((choice for choice in url_columns if is_among(choice, keys)), None)
