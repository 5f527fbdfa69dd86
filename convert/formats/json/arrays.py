"""Reads a JSON document, whose entries are in an array at the top or under a key.

`_Parser` turns the text into ijson's events. `_Assembler` builds values from those, and passes on
each entry as it ends, so that the array is never in memory.
"""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain, starmap
from typing import Any

import ijson
from msgspec import Struct

from convert import limits
from convert.errors import (
    CutOffError,
    InputError,
    nested_too_deep,
    number_too_long,
    quoted,
    record_too_large,
)
from convert.formats.document import Document
from convert.formats.head import is_comment
from convert.formats.json.records import (
    ERROR_KEYS,
    entries_of,
    has_message,
    has_more,
    has_own_url,
    holds_entries,
    is_about_response,
    is_error,
    is_paged,
    without_lone_surrogates,
)
from convert.model.choices import url_choice
from convert.model.entry import Entry
from convert.values import urls
from convert.values.text import trim

Event = tuple[str, Any]


class _Container(Struct):
    """An object or an array that has not ended yet."""

    value: Any
    key: str  # The key that it stands under.
    line: int
    is_outer: bool  # Only objects lie around it.
    is_list: bool = False  # Its items are entries, and are not kept.
    next_key: str = ""


def read(document: Document) -> Iterator[Iterable[Entry]]:
    assembler = _Assembler(document)
    for lines in events_by_piece(document):
        yield entries_of(document, chain.from_iterable(starmap(assembler.take, lines)))
    assembler.finish()


class _Assembler:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._open: list[_Container] = []
        self._list_key: str | None = None
        self._url_keys = document.choices.for_pages
        self._size = 0
        self._has_entries = False
        self._page_has_entries = False
        self._earlier_key: str | None = None  # The list's key in an earlier page of the same API.
        self._unfinished: int | None = None  # The last page's line, if it says that more follow.

    def take(self, line: int, size: int, events: list[Event]) -> Iterator[tuple[int, object]]:
        """Yield the line and the value of each entry that one line's events complete."""
        self._size += size
        for event, value in events:
            if event == "map_key":
                self._open[-1].next_key = value
            elif event in ("start_map", "start_array"):
                self._start({} if event == "start_map" else [], line)
            elif event in ("end_map", "end_array"):
                yield from self._end(self._open.pop())
            else:
                scalar = float(value) if isinstance(value, Decimal) else value
                yield from self._add_value(scalar, line)
        if self._size > limits.RECORD_SIZE:
            raise record_too_large(line)

    def finish(self) -> None:
        """Report a last page that says that more follow. A later input may hold those."""
        if self._unfinished and self._document.is_last_input:
            message = "the last page says that more follow; save those too, and pass them in order"
            self._document.problem("missing-pages", message, self._unfinished)
        elif self._unfinished:
            message = "this page says that more follow; the next input is taken to hold them"
            self._document.problem("more-pages", message, self._unfinished)

    def _start(self, value: Any, line: int) -> None:
        if len(self._open) >= limits.NESTING:
            raise nested_too_deep(line)
        parent = self._open[-1] if self._open else None
        is_outer = parent is None or (parent.is_outer and isinstance(parent.value, dict))
        is_list = parent is None and isinstance(value, list)
        key = parent.next_key if parent else ""
        self._open.append(_Container(value, key, line, is_outer, is_list))

    def _end(self, ended: _Container) -> Iterator[tuple[int, object]]:
        if ended.value == [] and not ended.is_list:
            ended.is_list = self._is_page(self._open)
            self._detect_list(ended, None, self._open)
        if ended.is_list:
            self._earlier_key = ended.key
            return
        if self._open:
            yield from self._add_value(ended.value, ended.line)
        elif self._list_key is None:
            self._refuse_non_entry(ended.value, ended.line)
            yield from self._add_value(ended.value, ended.line)
        else:
            self._end_wrapper(ended.value, ended.line)

    def _refuse_non_entry(self, top: dict[str, Any], line: int) -> None:
        """Fail on an object that stands in place of a list, such as a server's error message."""
        is_first_or_page = not self._has_entries or self._earlier_key is not None
        if not is_first_or_page or "loc" in top or url_choice(self._url_keys, list(top)):
            return
        if _is_data_frame(top):
            message = (
                "this JSON is a data frame that pandas did not save as records; "
                "save it with to_json(orient='records')"
            )
        elif is_error(top) or has_message(top):
            message = f"this JSON is a server's message, and holds no entries: {quoted(top)}"
        elif is_paged(top) or not any(
            isinstance(value, str) and urls.looks_like_url(value) and not is_about_response(key)
            for key, value in top.items()
        ):
            message = f"this JSON holds no entries: {quoted(top)}"
        else:
            return
        raise InputError(message, line=line, code="unrecognised")

    def _end_wrapper(self, top: dict[str, Any], line: int) -> None:
        """Check the object around the list of entries for errors, metadata and a next page."""
        document = self._document
        others = [key for key, value in top.items() if value not in ({}, [])]
        # GraphQL sends as much as it could get, and says beside it what went wrong.
        is_graphql = "data" in top or self._list_key == "data"
        if (is_graphql or not self._page_has_entries) and is_error(top):
            message = "the server's answer reports an error, so pages may be missing"
            raise InputError(f"{message}: {quoted(top)}", line=line)
        is_feed = "jsonfeed.org" in str(top.get("version"))  # Its other keys describe the feed.
        if not is_feed and (unread := [key for key in others if not is_about_response(key)]):
            skipped = quoted(", ".join(unread))
            message = f"read the array {quoted(self._list_key)}, and skipped {skipped}"
            document.problem("skipped-text", message, line)
        for key in others:
            document.add_metadata(key)
        document.learn(next_page=None)
        if isinstance(following := top.get("next_url"), str) and following:  # JSON Feed.
            document.name_next_page(following, document.base, line)
        self._unfinished = line if has_more(top) and not document.summary().next_page else None
        self._list_key = None
        self._page_has_entries = False

    def _add_value(self, value: Any, line: int) -> Iterator[tuple[int, object]]:
        parent = self._open[-1] if self._open else None
        if parent and parent.value == [] and not parent.is_list:
            # An array that starts with anything but an object may be one row of cells.
            parent.is_list = isinstance(value, dict) and self._is_page(self._open[:-1])
            self._detect_list(parent, value, self._open[:-1])
        if parent is None or parent.is_list:
            self._size, self._has_entries = 0, True
            self._page_has_entries = parent is not None and not self._open[0].is_list
            yield line, value
        elif isinstance(parent.value, dict):
            parent.value[parent.next_key] = value
        else:
            parent.value.append(value)

    def _is_page(self, around: list[_Container]) -> bool:
        """Return whether an array is an item of the top one, where jq -s puts an API's pages."""
        return len(around) == 1 and around[0].is_list

    def _detect_list(self, array: _Container, first: object, around: list[_Container]) -> None:
        """Decide, by its first item, whether an array under a key is the list of entries."""
        if not array.is_outer or any(outer.key in ERROR_KEYS for outer in around):
            return
        beside_url = any(has_own_url(outer.value) for outer in around)
        is_list = holds_entries(array.key, first, self._url_keys, beside_url=beside_url)
        if not is_list and array.key != self._earlier_key:
            return
        if self._list_key is not None and first is not None:
            raise InputError(
                f"both {quoted(self._list_key)} and {quoted(array.key)} hold URLs; "
                "take out the list that you want first, as with jq .KEY",
                line=array.line,
                code="ambiguous-column",
            )
        array.is_list, self._list_key = True, self._list_key or array.key


def _is_data_frame(top: dict[str, Any]) -> bool:
    """Return whether an object is pandas' JSON in the layout "split", "columns" or "index"."""
    if top.keys() >= {"columns", "data"}:
        return True
    if not top or not all(isinstance(value, dict) and value for value in top.values()):
        return False
    return any(all(map(str.isdecimal, keys)) for keys in (top, next(iter(top.values()))))


# ijson crashes the process when Python refuses it such a number.
_LONG_NUMBER = rf'(?<![\w".])[0-9]{{{limits.NUMBER_DIGITS + 1}}}'


def events_by_piece(document: Document) -> Iterator[Iterator[tuple[int, int, list[Event]]]]:
    """Yield, for each piece of input, the number, length and events of each line in it."""
    parser = _Parser(document)
    rest = ""
    while piece := document.text.take(max(1, len(rest) // 2)):
        text = rest + piece
        # Cut where no escape and no comment can be split.
        end = text.rfind("\n") + 1
        if not end and not is_comment(trim(text[:100])):
            end = text.rfind(",") + 1
        text, rest = text[:end], text[end:]
        if len(rest) > limits.RECORD_SIZE:
            raise record_too_large(parser.line)
        yield parser.feed(text)
    yield parser.feed(rest, is_last=True)


class _Parser:
    def __init__(self, document: Document) -> None:
        self.line = 1
        self._document = document
        self._events = ijson.sendable_list()
        self._coroutine = ijson.basic_parse_coro(self._events, multiple_values=True)
        self._at_line_start = True

    def feed(self, text: str, *, is_last: bool = False) -> Iterator[tuple[int, int, list[Event]]]:
        lines = text.split("\n")
        for at, line in enumerate(lines, 1):
            ends_line = at < len(lines)
            if line and not (self._at_line_start and is_comment(trim(line))):
                line = without_lone_surrogates(line, self._document)
                if len(line) > limits.NUMBER_DIGITS and (long := re.search(_LONG_NUMBER, line)):
                    yield from self._send(line[: long.start()] + " ")
                    raise number_too_long(self.line)
                yield from self._send(line + "\n" if ends_line else line)
            self._at_line_start = ends_line or (self._at_line_start and not line)
            if ends_line:
                self.line += 1
        if is_last:
            yield from self._send(None)

    def _send(self, text: str | None) -> Iterator[tuple[int, int, list[Event]]]:
        failure: InputError | None = None
        try:
            if text is None:
                self._coroutine.close()
            else:
                self._coroutine.send(text.encode())
        except (ijson.JSONError, ValueError, ArithmeticError) as error:
            reason = str(error).removeprefix("b'").replace("\\n", "\n").partition("\n")[0]
            failure = InputError(f"this is not JSON: {reason}", line=self.line)
            if text is None:
                failure = CutOffError("the JSON ends early", line=self.line)
        yield self.line, len(text or ""), self._events
        self._events.clear()
        if failure:
            raise failure
