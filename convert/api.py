"""Gives each public function what they all share: options in `help`, and keywords in errors."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from convert.advice import in_keywords
from convert.errors import ConvertError
from convert.options import Option, declared

_Given = ParamSpec("_Given")
_Result = TypeVar("_Result")


def public(*groups: type) -> Callable[[Callable[_Given, _Result]], Callable[_Given, _Result]]:
    """Return a decorator for a function whose `**options` are those that `groups` declare."""
    options = declared(*groups)

    def decorate(function: Callable[_Given, _Result]) -> Callable[_Given, _Result]:
        code = function.__code__
        known = {*options, *code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]}

        @wraps(function)
        def call(*arguments: _Given.args, **keywords: _Given.kwargs) -> _Result:
            if unknown := keywords.keys() - known:
                name = function.__name__
                raise TypeError(f"{name}() got an unexpected keyword argument {min(unknown)!r}")
            try:
                return function(*arguments, **keywords)
            except ConvertError as error:
                error.word(for_command=getattr(keywords.get("report"), "is_for_command", False))
                raise

        lines = "".join(f"\n        {_help_line(*each)}" for each in options.items())
        call.__doc__ = f"{(function.__doc__ or '').rstrip()}\n\n    Options:{lines}"
        return call

    return decorate


def _help_line(name: str, option: Option) -> str:
    value = " | ".join(map(repr, option.choices)) or option.value or "True"
    more = " It takes a list too." if option.is_repeatable else ""
    return f"{name}={value}: {in_keywords(option.help)}{more}"
