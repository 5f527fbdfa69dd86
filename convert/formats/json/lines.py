"""Reads JSON Lines. A line that is not JSON is reported, and the others are still read."""

from collections.abc import Iterable, Iterator

import msgspec

from convert.errors import nested_too_deep
from convert.formats.document import Document
from convert.formats.head import is_comment
from convert.formats.json.records import entries_of, without_lone_surrogates
from convert.model.entry import Entry
from convert.model.records import as_columns
from convert.values import urls
from convert.values.text import trim

_decode = msgspec.json.Decoder().decode


def read(document: Document) -> Iterator[Iterable[Entry]]:
    for first, lines in document.lines():
        try:
            values = list(map(_decode, lines))
        except (ValueError, RecursionError):
            yield entries_of(document, _values(document, first, lines))
            continue
        if not document.choices.given and (
            records := as_columns(values, range(first, first + len(lines)))
        ):
            yield document.entries_of(records)
        else:
            yield entries_of(document, enumerate(values, first))


def _values(document: Document, first: int, lines: list[str]) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(lines, first):
        if is_comment(text := trim(line)):
            continue
        try:
            yield number, _value(document, text, number)
        except RecursionError:
            raise nested_too_deep(number) from None
        except ValueError as error:
            document.leave_out("broken-record", f"this line is not JSON: {error}", number, text)


def _value(document: Document, text: str, line: int) -> object:
    if urls.looks_like_url(text):  # sitemap.js takes bare URLs between the objects.
        return text
    text = without_lone_surrogates(text.removesuffix(","), document)
    try:
        return _decode(text)
    except ValueError:
        if "NaN" not in text and "Infinity" not in text:
            raise
    import json

    # Python's own json module writes these, and NaN for a data frame's empty cell.
    value = json.loads(text, parse_constant=lambda name: None if name == "NaN" else name)
    document.problem("respelled", "JSON has no NaN or Infinity; read as absent, and as text", line)
    return value
