"""Provides the means to declare options and to parse their values. See docs/options.md.

Each package declares its options as a TypedDict, from which the API takes its keywords and the
command its flags. A `parse` beside it turns them into frozen settings, which all other code uses.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from io import BufferedIOBase
from typing import IO, Any, Literal, TypeAlias, TypeGuard

from msgspec import Struct

from convert.errors import UsageError, quoted

FilePath: TypeAlias = str | os.PathLike[str]
Input: TypeAlias = FilePath | bytes | IO[bytes] | IO[str]
Output: TypeAlias = FilePath | IO[bytes] | IO[str] | BufferedIOBase  # The last is for `gzip.open`.
Strings: TypeAlias = str | Sequence[str]
# {"loc": "Address"}, or as on the command line: ["loc=Address"].
Pairs: TypeAlias = Mapping[str, Any] | Strings
# "Status=200", or {"Status": 200}, or a list of either. A key may end in an operator.
Where: TypeAlias = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]]
SideFile: TypeAlias = Literal["read", "written"]


class Option(Struct, frozen=True):
    """How the command line shows and takes one keyword."""

    help: str
    value: str = ""  # The name of its value in the help. A flag has neither this nor choices.
    short: str = ""
    choices: tuple[str, ...] = ()
    # Its values add up. Any other option that takes a value may be given only once.
    is_repeatable: bool = False
    type: Callable[[str], object] = str
    suggestions: Callable[[], list[str]] | None = None
    is_usual: bool = False  # The short help, -h, shows it.
    # For an option that names a file besides the inputs and the output: what the run does to it.
    side_file: SideFile | None = None

    @property
    def is_path(self) -> bool:
        return self.value in ("FILE", "DIR", "FILE|URL")


def declared(*groups: type) -> dict[str, Option]:
    return {
        name: hint.__metadata__[0]
        for group in groups
        for name, hint in group.__annotations__.items()
    }


def with_values(options: Mapping[str, object]) -> dict[str, object]:
    """Return the options that were given a value."""
    return {
        name: value
        for name, value in options.items()
        if value is not False and value not in (None, (), [])
    }


def pick(options: Mapping[str, object], *groups: type) -> Any:
    """Return the options that belong to `groups` and were given a value."""
    names = declared(*groups)
    return {name: value for name, value in with_values(options).items() if name in names}


def side_files(kind: SideFile, *groups: type) -> list[str]:
    """Return the options that name a file which is read beside the inputs, or else written."""
    return [name for name, option in declared(*groups).items() if option.side_file == kind]


def strings(value: Strings | None) -> list[str]:
    return [value] if isinstance(value, str) else list(value or ())


def comma_list(value: Strings | None) -> list[str]:
    """Return the names in an option that may be repeated and may have commas."""
    return [name.strip() for text in strings(value) for name in text.split(",")]


def pair_list(value: Pairs | None, option: str, separator: str = "=") -> list[tuple[str, Any]]:
    """Return the names and values of an option that takes NAME=VALUE. A name may come twice."""
    if isinstance(value, Mapping):
        return list(value.items())
    found = []
    for text in strings(value):
        name, seen, rest = text.partition(separator)
        if not (seen and name.strip()):
            raise UsageError(f"{option} takes NAME{separator}VALUE")
        found.append((name.strip(), rest.strip()))
    return found


def pairs(value: Pairs | None, option: str, separator: str = "=") -> dict[str, Any]:
    """Return the value for each name of such an option, and refuse a name that has two."""
    found: dict[str, Any] = {}
    for name, each in pair_list(value, option, separator):
        if name in found and found[name] != each:
            raise UsageError(f"{option} gives {quoted(name)} two values; pass one of them")
        found[name] = each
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


def name_of(output: object) -> str:
    """Return the file name of a path or an open file, or "" if it has none."""
    path: object = output
    if not isinstance(output, str | os.PathLike):
        # Before Python 3.13, the files of bz2, lzma and zipfile do not pass on the name they have.
        file = getattr(output, "buffer", output)
        path = (
            getattr(output, "name", None)
            or getattr(getattr(file, "_fp", None), "name", None)
            or getattr(getattr(file, "_zinfo", None), "filename", None)
        )
    return os.path.basename(path) if isinstance(path, str | os.PathLike) else ""


def is_input(value: object) -> TypeGuard[Input]:
    return isinstance(value, str | bytes | os.PathLike) or hasattr(value, "read")


def flattened(inputs: Iterable[Input | Iterable[Input]]) -> list[Input]:
    """Return one list of the inputs, which may come singly or in lists such as `glob` gives."""
    found: list[Any] = []
    for each in inputs:
        found += [each] if is_input(each) or not isinstance(each, Iterable) else each
    for each in found:
        if not is_input(each):
            kind = type(each).__name__
            raise TypeError(f"an input is a path, a URL, bytes or an open file, not {kind}")
    return found
