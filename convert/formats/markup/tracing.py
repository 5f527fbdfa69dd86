"""Watches a reader on one record, so that `layouts` can repeat its work for other records.

The reader (`Dialect.records_of`) gets a `Hole` in place of each text and attribute value. It may:

- compute with `str` methods (positional arguments only), `+`, `joined` and `traced` functions.
  The result is another hole, and the step is repeated for each record.
- ask with `if`, `==`, `!=`, `>` and `"x" in hole`. Records with another answer get another plan.
- pin the value with `str`, `repr`, an f-string, or a look-up in a set or dict. Each distinct value
  then needs its own plan, so this is slow for values that vary.
- return holes in dicts and lists, which are the only containers that a plan fills in.

Other operations, such as `len`, slicing, iteration, `int` and `re.match`, raise `TypeError`, and an
attribute that `str` lacks raises `AttributeError`. Both end the run, since falling back to the
scanner would hide a reader that has become twenty times as slow.

Three mistakes cannot be detected here, and give wrong results. A reader must never:

- use `is` or `type` on a hole, or `isinstance` on a result whose type varies. Test its truth.
- catch the `TypeError` above.
- call a traced function only to see whether it raises. An unused result is not computed again.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")


class Term:
    """One of a record's values, or a function applied to other terms and constants."""

    def __init__(self, function: Callable[..., Any] = str, *arguments: object) -> None:
        self.function = function
        self.arguments = arguments


class Trace(NamedTuple):
    terms: dict[tuple[object, ...], Term]  # Equal calls share a term, which is computed once.
    answers: dict[Term, object]  # In the order of the questions.


class Hole:
    def __init__(self, trace: Trace, term: Term, value: Any) -> None:
        self.trace = trace
        self.term = term
        self.value = value

    def pin(self) -> Any:
        """Return the real value, and restrict the plan to records that have the same value."""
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
    """Let `function` take holes. It must depend only on its arguments, and may raise ValueError."""
    return partial(_call, function)


def joined(texts: list[str]) -> str:
    return texts[0] if len(texts) == 1 else _call(_concatenated, *texts)


def template_of(value: Any) -> Any:
    """Return `value` with each hole replaced by its term."""
    if type(value) is dict:
        return {key: template_of(item) for key, item in value.items()}
    if type(value) is list:
        return list(map(template_of, value))
    if type(value) is tuple and Hole in map(type, value):
        raise TypeError("a plan cannot fill in a tuple")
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
        for hole in holes:  # The reader may catch this, and other values might not have failed.
            hole.pin()
        raise
    trace, key = holes[0].trace, (function, *map(template_of, arguments))
    return Hole(trace, trace.terms.setdefault(key, Term(*key)), value)


def _ask(question: Callable[..., bool], *arguments: object) -> bool:
    return bool(_call(question, *arguments).pin())
