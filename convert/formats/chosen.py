"""Decides which of the user's --column options apply to one input."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from convert.errors import InputError, quoted
from convert.model import choices

# A field, and the name, path or template that --column gives it.
Choice: TypeAlias = tuple[str, str]


class ColumnChoices:
    """The --column options as one input meets them. Each applies if the input has its names."""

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
            if field not in found and all(map(has, choices.names_in(choice))):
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
    return next((choice for choice in url_columns if choices.is_among(choice, keys)), None)
