"""The API's keyword arguments, named as the command's options. See docs/options.md."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import IO, Any, TypeAlias, TypedDict, TypeGuard

from convert.errors import UsageError, quoted
from convert.report import Writable

FilePath: TypeAlias = str | os.PathLike[str]
Input: TypeAlias = FilePath | IO[bytes] | IO[str]
Output: TypeAlias = FilePath | IO[bytes] | IO[str]
Strings: TypeAlias = str | Sequence[str]
# {"loc": "Address"}, or as on the command line: ["loc=Address"].
Pairs: TypeAlias = Mapping[str, Any] | Strings


class SharedOptions(TypedDict, total=False):
    base_url: str | None
    date_order: str | None
    timezone: str | None
    keep_going: bool
    strict: bool
    temp_dir: FilePath | None


class FetchOptions(TypedDict, total=False):
    fetch: bool
    allow_host: Strings
    timeout: float | None
    user_agent: str | None
    header: Pairs


class ReadOptions(SharedOptions, FetchOptions, total=False):
    from_: str | None
    encoding: str | None
    column: Pairs
    no_follow: bool
    children: str | None


class SelectOptions(TypedDict, total=False):
    include: Strings
    exclude: Strings
    since: str | date | None
    until: str | date | None
    where: Strings


class RewriteOptions(TypedDict, total=False):
    rewrite: Pairs
    rewrite_map: Input | None
    strip_param: Strings
    set: Pairs
    drop: Strings
    redirects: FilePath | Writable | None


class OrderOptions(TypedDict, total=False):
    sort: str | None
    reverse: bool
    limit: int | None


class WriteOptions(SharedOptions, total=False):
    to: str | None
    compress: str | None
    level: int | None
    fields: Strings
    with_source: bool
    stylesheet: str | None
    title: str | None
    updated: str | date | None
    allow_empty: bool
    split: bool
    no_split: bool
    max_urls: int | None
    max_bytes: int | str | None
    index: FilePath | None
    files_url: str | None


class DiffOptions(ReadOptions, SelectOptions, RewriteOptions, OrderOptions):
    pass


class RunOptions(DiffOptions, WriteOptions, total=False):
    dedupe: bool
    keep: str | None
    recompress: bool


def refuse_unknown(options: Mapping[str, object], group: type) -> None:
    """A misspelt keyword must not be ignored."""
    for name in options.keys() - group.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")


def pick(options: Mapping[str, object], group: type) -> Any:
    """The options that belong to `group` and were given a value."""
    return {
        name: value
        for name, value in options.items()
        if name in group.__annotations__ and value is not False and value not in (None, (), [])
    }


def flag(name: str) -> str:
    """The command-line spelling of a keyword."""
    return "--" + name.rstrip("_").replace("_", "-")


def strings(value: Strings | None) -> list[str]:
    return [value] if isinstance(value, str) else list(value or ())


def comma_list(value: Strings | None) -> list[str]:
    """For an option that may be repeated, and may name several things at once."""
    return [name.strip() for text in strings(value) for name in text.split(",")]


def pairs(value: Pairs | None, option: str, separator: str = "=") -> dict[str, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    found = {}
    for text in strings(value):
        name, seen, rest = text.partition(separator)
        if not (seen and name.strip()):
            raise UsageError(f"{option} takes NAME{separator}VALUE")
        found[name.strip()] = rest.strip()
    return found


def one_of(value: str, choices: Iterable[str], option: str) -> str:
    if value not in (allowed := list(choices)):
        raise UsageError(f"{option} takes one of {', '.join(allowed)}; not {quoted(value)}")
    return value


def regex(pattern: str, option: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise UsageError(f"{option} {quoted(pattern)} is no regular expression: {error}") from None


def is_input(value: object) -> TypeGuard[Input]:
    return isinstance(value, str | os.PathLike) or hasattr(value, "read")


def flattened(inputs: Iterable[Input | Iterable[Input]]) -> list[Input]:
    """Inputs may be given one by one or as lists, such as what `glob` returns."""
    found: list[Any] = []
    for given in inputs:
        found += [given] if is_input(given) or not isinstance(given, Iterable) else given
    for given in found:
        if not is_input(given):
            raise TypeError(
                f"an input is a path, a URL or an open file, not {type(given).__name__}"
            )
    return found
