"""A reader's operations on traced values behave as the contract in markup/tracing.py says."""

import io
import json
import re
from contextlib import suppress
from unittest import mock

import pytest

import convert
from benchmarks.share import counting
from convert.formats.markup import layouts
from convert.formats.markup.tracing import joined, traced
from tests.support import pages, url, urlset

VALUES = ["many", "12", " a,B ", "7", "few", "12"] * 5


def read_with(operation, values=VALUES):
    """Return each value's result, and how many records took the fast path."""

    def records_of(dialect, node, line):
        loc, value = node.children
        yield {"loc": loc.text, "extra": {"result": [operation(value.text)]}}, line, None

    records = map(url, pages(len(values)), [f"<v>{value}</v>" for value in values])
    data = io.BytesIO(urlset(*records).encode())
    reader = mock.patch("convert.formats.sitemap.reader._Sitemap.records_of", records_of)
    with reader, counting() as counts:
        entries = list(convert.read(data, report=convert.Report()))
    return [entry.extra["result"][0] for entry in entries], counts["taken"]


def taken_with_right_results(operation, values=VALUES):
    fast, taken = read_with(operation, values)
    with mock.patch.object(layouts.Layouts, "take", return_value=None):
        slow, _ = read_with(operation, values)
    assert json.dumps(fast) == json.dumps(slow) == json.dumps(list(map(operation, values)))
    assert len(set(map(repr, slow))) > 1  # Otherwise, repeating the first result would pass.
    return taken


ALLOWED = {
    "methods": lambda v: v.strip().upper().split(","),
    "a hole as an argument": lambda v: v.replace(v.strip(), v.upper()),
    "plus": lambda v: "<" + v + v + ">",
    "joined": lambda v: joined(["<", v, ">"]),
    "a traced function": lambda v: traced(len)(v),
    "if": lambda v: "number" if v.isdigit() else v,
    "a traced None": lambda v: "yes" if traced(re.match)("m", v) else "no",
    "equal": lambda v: v == "12",
    "not equal": lambda v: v != "12",
    "greater": lambda v: traced(len)(v) > 2,
    "contains": lambda v: "a" in v,
    "in a tuple": lambda v: v in ("7", "few"),
    "in a set": lambda v: v in {"7", "few"},
    "a look-up": lambda v: {"7": "seven"}.get(v, v),
    "str": str,
    "repr": repr,
    "an f-string": lambda v: f"<{v}>",
    "dicts and lists": lambda v: {"a": [v, {"b": v.upper()}]},
}
FORBIDDEN = {
    "len": len,
    "an index": lambda v: v[0],
    "a slice": lambda v: v[:2],
    "iteration": list,
    "int": lambda v: int(v) if v.isdigit() else len(v),
    "a pattern": lambda v: re.sub("a", "o", v),
    "join": lambda v: "-".join([v, v]),
    "in a text": lambda v: v in "a few",
    "less": lambda v: v < "a",
    "times": lambda v: v * 2,
    "a keyword": lambda v: v.split(sep=","),
    "a format": lambda v: f"{v:>9}",
    "a tuple in the result": lambda v: (v, "x"),
}


@pytest.mark.parametrize("operation", ALLOWED.values(), ids=ALLOWED)
def test_an_allowed_operation_takes_the_fast_path(operation):
    assert taken_with_right_results(operation) == len(VALUES)


@pytest.mark.parametrize("operation", FORBIDDEN.values(), ids=FORBIDDEN)
def test_a_forbidden_operation_fails_loudly(operation):
    with pytest.raises(TypeError):
        read_with(operation)


def test_an_attribute_that_str_lacks_fails_loudly():
    with pytest.raises(AttributeError, match="group"):
        read_with(lambda v: traced(re.match)(".", v).group())


@pytest.mark.parametrize("values", [["many", "12", "few", "7"], ["12", "many", "7", "few"]])
def test_a_caught_exception_applies_only_to_the_value_that_raised_it(values):
    def number(value):
        with suppress(ValueError):
            return traced(int)(value)
        return "no number"

    taken_with_right_results(number, values)


def test_the_worked_example_gives_the_columns_that_it_shows():
    records = re.findall("<url>.*</url>", layouts.__doc__)
    take, results = layouts.Layouts.take, []

    def spy(*arguments):
        result = take(*arguments)
        results.append(repr(result.columns).replace("'", '"'))
        return result

    with mock.patch.object(layouts.Layouts, "take", spy):
        assert len(list(convert.read(io.BytesIO(urlset(*records).encode())))) == 2
    assert len(results) == 1
    assert results[0] in layouts.__doc__
