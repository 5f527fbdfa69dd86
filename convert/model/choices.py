"""What --column gives a field: a name, a path such as title.rendered, or a template of those."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote

from convert.errors import quoted
from convert.model import names, schema
from convert.model.extras import is_blank
from convert.model.flat import as_line
from convert.model.kinds import Meaningless, text_of
from convert.model.schema import Kind
from convert.values import urls

_SLOT = r"\{([^{}]+)\}"
_ENCODED = r"(?:[\w./~-]|%[0-9a-fA-F]{2})++"  # As WordPress stores a slug.
_SHARED_WITH_PARTS = ("lastmod", "title", "summary")


class Place(NamedTuple):
    key: str  # A column or a key, as the input spells it.
    steps: tuple[str, ...]  # Into its value.


@lru_cache(maxsize=64)
def _pieces(choice: str) -> list[str]:
    """Texts and names in turn."""
    return re.split(_SLOT, choice)


def is_template(choice: str) -> bool:
    return len(_pieces(choice)) > 1


def names_in(choice: str) -> list[str]:
    return _pieces(choice)[1::2] or [choice]


def names_used(chosen: Mapping[str, str]) -> frozenset[str]:
    """Return every name that the choices of --column refer to."""
    return frozenset(name for choice in chosen.values() for name in names_in(choice))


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
    """None if there is nothing. If it `takes` the value, no object keeps it."""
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
    """A field whose template lacks a value is absent. For `loc`, the result then says why."""
    pieces = _pieces(template)
    text, is_url = pieces[0], holds_url(field)
    try:
        for name, value, after in zip(pieces[1::2], values, pieces[2::2], strict=True):
            part = _text(name, value)
            text += (_in_url(name, part, text) if is_url else part) + after
    except urls.UnusableUrl as error:
        return error if field == "loc" else None
    return text


def _text(name: str, value: object) -> str:
    if is_blank(value):
        raise urls.UnusableUrl("missing-url", f"{quoted(name)} is empty, and the URL needs it")
    try:
        return as_line(value).removesuffix(".0") if type(value) is float else text_of(value)
    except Meaningless as error:
        raise urls.UnusableUrl("bad-url", f"{quoted(name)}: {error}") from None


def _in_url(name: str, text: str, before: str) -> str:
    if not before and urls.is_web(text):
        return text
    is_in_path = "?" not in before and "#" not in before
    is_encoded = "%" in text and re.fullmatch(_ENCODED, text, re.ASCII)
    encoded = quote(text, safe="/" * is_in_path + "%" * bool(is_encoded))
    if is_in_path and {".", ".."} & set(encoded.lower().replace("%2e", ".").split("/")):
        raise urls.UnusableUrl("bad-url", f"{quoted(name)} is {quoted(text)}, which is no page")
    return encoded.lstrip("/") if before.endswith("/") else encoded


def holds_url(field: str) -> bool:
    if not (in_part := names.part_of(field)):
        return field in ("loc", "images")
    found = schema.PART_SHAPES[in_part[0]].by_key.get(in_part[1])
    return found is None or found.kind is Kind.URL
