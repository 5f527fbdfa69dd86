"""Turns what a script passes, such as URLs, entries, rows or a data frame, into a checked stream.

This module tells what kind of thing was passed, and `caller_records` does the checking.
"""

from collections.abc import Iterable, Mapping
from itertools import chain, islice
from typing import Any, Protocol, TypeAlias

from convert.context import RunSettings
from convert.model.choices import Choice
from convert.model.entry import Entry
from convert.options import is_input
from convert.stages.stream import EntryStream


class Frame(Protocol):
    """A data frame, or any other table that offers Arrow's stream interface."""

    def __arrow_c_stream__(self) -> object: ...


# What the stages and `write` take. An item is an `Entry`, a URL, or a row with named values.
Entries: TypeAlias = Iterable[object] | Frame


def as_stream(
    entries: Entries, run_settings: RunSettings, chosen: tuple[Choice, ...] = ()
) -> EntryStream:
    """Return the entries as a stream. `chosen` is what the `column` option says about rows."""
    if isinstance(entries, EntryStream):
        return entries
    if isinstance(entries, str | bytes):
        raise TypeError("expected an iterable of entries; to read a file, use convert.read")
    if hasattr(entries, "__aiter__") and not hasattr(entries, "__iter__"):
        raise TypeError(
            "expected an iterable of entries, and not an async one; pass a list of its rows, or "
            "read them in a thread, as the async view in docs/recipes.md does"
        )
    if isinstance(entries, Mapping | Entry):
        raise TypeError("expected an iterable of entries; put a single one in a list")
    # Iterating over such a frame would give the names of its columns.
    columns = getattr(type(entries), "columns", None)
    if columns is not None and not callable(columns) and not is_frame(entries):
        raise TypeError("this data frame has no __arrow_c_stream__; collect it, or pass its rows")
    from convert.stages.caller_records import Checker

    return EntryStream(lambda context: Checker(entries, chosen, context).batches(), run_settings)


def not_an_entry(item: object) -> TypeError:
    """Return the error for an item whose values have no names, with what to pass in its place."""
    if isinstance(item, tuple | list):
        instead = "give the values names, as .values() or dict(zip(names, row)) does"
    elif hasattr(item, "model_dump"):
        instead = "pass its .model_dump()"
    elif hasattr(item, "_meta"):  # A model of Django, Peewee or Tortoise.
        instead = "pass the query's .values(), or a dict for each object"
    elif hasattr(item, "_sa_instance_state"):
        instead = "pass the rows of a select() of its columns, or a dict for each object"
    else:
        instead = "pass its URL as a str, or a dict such as {'loc': url, 'lastmod': date}"
    return TypeError(f"an entry is a URL, a dict or an Entry, not {type(item).__name__}; {instead}")


def is_frame(value: object) -> bool:
    """Return whether this is a table with an Arrow stream. One column of a table has one too."""
    kind = type(value)
    is_column = hasattr(kind, "dtype") or hasattr(kind, "chunks")
    return hasattr(kind, "__arrow_c_stream__") and not is_column


def is_file(value: object) -> bool:
    """Return whether this is an input to open. A frame with a column `read` only looks like one."""
    return not is_frame(value) and is_input(value)


def peek_for_rows(value: Any) -> tuple[Any, bool]:
    """Return something to use in place of `value`, and whether it is a frame or gives rows."""
    if is_frame(value) or cursor_columns(value) or is_csv(value):
        return value, True
    if not isinstance(value, Iterable):
        return value, hasattr(value, "__aiter__")
    rest = iter(value)
    start = list(islice(rest, 1))
    return chain(start, rest), not all(map(is_input, start))


def cursor_columns(value: object) -> list[str]:
    """Return the names that a database cursor has for the values in its plain tuples."""
    columns = getattr(value, "description", None) if hasattr(value, "fetchone") else None
    return [column[0] for column in columns or ()]


def is_csv(value: object) -> bool:
    """Return whether this is a `csv.DictReader`, without importing that module."""
    return hasattr(value, "restkey")
