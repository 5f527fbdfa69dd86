"""Holds the plans that `learning` makes, and applies them to records a column at a time."""

from collections.abc import Callable, Mapping, Sequence
from itertools import compress, repeat
from typing import Any, NamedTuple, Self

from msgspec import Struct

from convert.errors import Problem
from convert.formats.markup.layouts.cutting import Misfit
from convert.formats.markup.tracing import Term


class LayoutPlan(Struct, frozen=True):
    record: dict[str, Any] | None  # Its values are terms. None means that it is filtered out.
    base: Term | str | None
    problems: list[Problem]


class Fork(Struct):
    """A node in a layout's decision tree: a question about a value, or a leaf with a plan."""

    question: Term | None = None
    branches: dict[object, "Fork"] = {}
    plan: LayoutPlan | None = None  # A leaf without a plan leaves its records to the scanner.


class LayoutRows:
    """The values of records that share a layout, as one column for each term."""

    def __init__(self, places: Sequence[int], columns: dict[Term, Sequence[Any]]) -> None:
        self.places = places  # These are the records' indexes in their stretch.
        self._columns = columns

    def column(self, template: Any) -> Sequence[Any]:
        """Return `template` for each record, with that record's values in place of its terms."""
        if type(template) is Term:
            return self._columns.get(template) or self._computed(template)
        if type(template) is dict and template:
            found: list[dict[str, Any]] = [{} for _ in self.places]
            for key, item in template.items():
                for each, value in zip(found, self.column(item), strict=True):
                    each[key] = value
            return found
        if type(template) is list and template:
            return list(map(list, zip(*map(self.column, template), strict=True)))
        return [template] * len(self.places)

    def _computed(self, term: Term) -> Sequence[Any]:
        arguments = [
            (self._columns.get(each) or self._computed(each))
            if type(each) is Term
            else repeat(each)
            for each in term.arguments
        ]
        try:
            column = self._columns[term] = list(map(term.function, *arguments))
        except ValueError:
            raise Misfit from None
        return column

    def where(self, mask: Sequence[bool]) -> Self:
        columns = self._columns.items()
        return type(self)(
            list(compress(self.places, mask)),
            {term: list(compress(column, mask)) for term, column in columns},
        )


class Group(NamedTuple):
    plan: LayoutPlan
    rows: LayoutRows


def merged(
    groups: list[Group], count: int, templates: Callable[[LayoutPlan], Mapping[str, object]]
) -> dict[str, Sequence[Any]]:
    """Return a column for each key of the plans' templates, in the order of the records."""
    if len(groups) == 1:
        plan, rows = groups[0]
        return {key: rows.column(template) for key, template in templates(plan).items()}
    columns: dict[str, Any] = {}
    for plan, rows in groups:
        for key, template in templates(plan).items():
            column = columns.get(key) or columns.setdefault(key, [None] * count)
            for at, value in zip(rows.places, rows.column(template), strict=True):
                column[at] = value
    return columns
