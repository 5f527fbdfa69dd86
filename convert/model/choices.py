"""The --column options, each of which chooses where a field gets its value.

A choice is a name, a path such as title.rendered, or a template such as /blog/{slug}.
`ColumnChoices` decides which choices apply to one input.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from convert.advice import advise
from convert.errors import InputError, quoted
from convert.model import names, schema
from convert.model.schema import Kind

_SLOT = r"\{([^{}]+)\}"
_ENTRY_KINDS = {"loc": Kind.URL, "images": Kind.URL, "lastmod": Kind.DATE}
_SHARED_WITH_PARTS = ("lastmod", "title", "summary")


class Place(NamedTuple):
    key: str  # A column or a key, as the input spells it.
    steps: tuple[str, ...]  # The path into the key's value.


@lru_cache(maxsize=64)
def pieces_of(choice: str) -> list[str]:
    """Split a template into literal texts and names, which alternate."""
    return re.split(_SLOT, choice)


def is_template(choice: str) -> bool:
    return len(pieces_of(choice)) > 1


def names_in(choice: str) -> list[str]:
    return pieces_of(choice)[1::2] or [choice]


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
        # Templates for several languages make the pages of an input that has no URL of its own.
        languages = [c for field, c in given if names.language_of(field) and is_template(c)]
        self._for_languages = tuple(languages) if len(languages) > 1 else ()
        self.used: set[Choice] = set()
        # No earlier input used these and none follows, so they can only be meant for this one.
        self.required: list[Choice] = []
        self.were_sought = False
        self.has_given_url = False  # The first such URL shows whether they are slugs.
        self._url_choice: str | None = None
        self._has_own_urls = False

    @property
    def for_pages(self) -> tuple[str, ...]:
        """The choices whose names show where the header or the list of records is."""
        return self.for_url or self._for_languages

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
                f"--column loc={quoted(self._url_choice)} fits here, but not the records above"
            )
            advice = advise(
                "name their URL with a second {}, or convert this input alone", column="loc=NAME"
            )
            raise InputError(message, advice, line=line, code="ambiguous-column")


def url_choice(url_columns: Sequence[str], keys: Sequence[str]) -> str | None:
    """Return the first choice for `loc` whose names are all among `keys`."""
    return next((choice for choice in url_columns if is_among(choice, keys)), None)
