"""Lets a table name a function without importing it, so that a run loads only what it uses."""

from functools import cache
from importlib import import_module
from typing import Any

from msgspec import Struct

from convert.errors import missing_extra


class LazyImport(Struct, frozen=True):
    """A function or class that is imported on its first call, to keep start-up quick."""

    module: str
    name: str
    extra: str = ""  # The package extra that installs the library that the module needs.

    def __call__(self, *arguments: Any) -> Any:
        return _load(self)(*arguments)


@cache
def _load(lazy: LazyImport) -> Any:
    try:
        return getattr(import_module(lazy.module), lazy.name)
    except ModuleNotFoundError as error:
        if not lazy.extra:
            raise
        raise missing_extra(lazy.extra, (error.name or "").partition(".")[0]) from None
