"""JSON text as a stream of ijson's events, each with its line."""

import re
from collections.abc import Iterator
from typing import Any

from convert import limits
from convert.errors import CutOffError, InputError, number_too_long, record_too_large
from convert.formats.document import Document
from convert.formats.head import is_comment
from convert.formats.json.records import without_lone_surrogates
from convert.values.text import trim

Event = tuple[str, Any]

# ijson crashes the process when Python refuses it such a number.
_LONG_NUMBER = rf'(?<![\w".])[0-9]{{{limits.NUMBER_DIGITS + 1}}}'


def events_by_piece(document: Document) -> Iterator[Iterator[tuple[int, int, list[Event]]]]:
    """For each piece of input, the number, length and events of each line in it."""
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
        import ijson

        self.line = 1
        self._document = document
        self._events = ijson.sendable_list()
        self._coroutine = ijson.basic_parse_coro(self._events, multiple_values=True)
        self._error: type[Exception] = ijson.JSONError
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
                yield from self._send(line + "\n" * ends_line)
            self._at_line_start = ends_line or (self._at_line_start and not line)
            self.line += ends_line
        if is_last:
            yield from self._send(None)

    def _send(self, text: str | None) -> Iterator[tuple[int, int, list[Event]]]:
        failure: InputError | None = None
        try:
            self._coroutine.close() if text is None else self._coroutine.send(text.encode())
        except (self._error, ValueError, ArithmeticError) as error:
            reason = str(error).removeprefix("b'").replace("\\n", "\n").partition("\n")[0]
            failure = InputError(f"this is not JSON: {reason}", line=self.line)
            if text is None:
                failure = CutOffError("the JSON ends early", line=self.line)
        yield self.line, len(text or ""), self._events
        self._events.clear()
        if failure:
            raise failure
