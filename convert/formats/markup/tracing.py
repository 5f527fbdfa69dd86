"""Watches a reader at work on one record, to learn what it would do with any other values.

The reader is given holes in place of the record's texts. A method of `str` or a `traced` function
turns holes into another hole. A question, such as `if` or `==`, gets the answer for this record,
and is noted with it. Code that needs a real string fails, and then nothing is learned.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")


class Term:
    """One of a record's values, or a function of other terms and constants."""

    def __init__(self, function: Callable[..., Any] = str, *arguments: object) -> None:
        self.function = function
        self.arguments = arguments


class Trace(NamedTuple):
    # Each is made once, so that it is computed once.
    terms: dict[tuple[object, ...], Term]
    answers: dict[Term, object]  # In the order of the questions.


class Hole:
    def __init__(self, trace: Trace, term: Term, value: Any) -> None:
        self.trace = trace
        self.term = term
        self.value = value

    def pin(self) -> Any:
        """The value itself, which every record that is read the same way must then have."""
        self.trace.answers[self.term] = self.value
        return self.value

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(_call, getattr(str, name), self)

    def __add__(self, other: object) -> Any:
        return _call(operator.add, self, other)

    def __radd__(self, other: object) -> Any:
        return _call(operator.add, other, self)

    def __bool__(self) -> bool:
        return _ask(bool, self)

    def __eq__(self, other: object) -> bool:
        return _ask(operator.eq, self, other)

    def __gt__(self, other: object) -> bool:
        return _ask(operator.gt, self, other)

    def __contains__(self, other: object) -> bool:
        return _ask(operator.contains, self, other)

    def __hash__(self) -> int:
        return hash(self.pin())

    def __str__(self) -> str:
        return str(self.pin())

    def __repr__(self) -> str:
        return repr(self.pin())

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.value)


def traced(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """For a function of its arguments alone. `is None` cannot be asked of its result.

    It may raise `ValueError`, but is called for other records only if its result is used.
    """
    return partial(_call, function)


def joined(texts: list[str]) -> str:
    return texts[0] if len(texts) == 1 else _call(_concatenated, *texts)


def template_of(value: Any) -> Any:
    """`value` with terms for its holes."""
    if type(value) is dict:
        return {key: template_of(item) for key, item in value.items()}
    if type(value) is list:
        return list(map(template_of, value))
    return value.term if type(value) is Hole else value


def _concatenated(*texts: str) -> str:
    return "".join(texts)


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    if Hole not in map(type, arguments):
        return function(*arguments)
    holes = [argument for argument in arguments if type(argument) is Hole]
    try:
        value = function(*(each.value if type(each) is Hole else each for each in arguments))
    except Exception:
        for hole in holes:  # The reader may go on, and other values may not fail.
            hole.pin()
        raise
    trace, key = holes[0].trace, (function, *map(template_of, arguments))
    return Hole(trace, trace.terms.setdefault(key, Term(*key)), value)


def _ask(question: Callable[..., bool], *arguments: object) -> bool:
    return bool(_call(question, *arguments).pin())
