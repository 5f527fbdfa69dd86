"""A terminal shows the control characters in an entry, and does not obey them."""

import os
import re

import pytest

import convert
from tests.support import A, written

ENTRIES = [{"loc": A, "title": "a\x1b[2J\x07\x9b\x7f\rb é"}]


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="this system has no pseudo-terminals")
@pytest.mark.parametrize("to", ["csv", "tsv", "jsonl", "json", "llms", "html"])
def test_a_terminal_gets_no_control_characters(to):
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as output:
        convert.write(ENTRIES, output, to=to, report=convert.Report())
        os.write(terminal, b"THE END")
        data = b""
        while not data.endswith(b"THE END"):
            data += shown.read(4096)
    text = data.decode().replace("\r\n", "\n")
    assert "b é" in text
    assert not re.search(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", text)


@pytest.mark.parametrize("to", ["csv", "tsv"])
def test_a_file_keeps_them(to):
    assert (
        ENTRIES[0]["title"].replace("\r", " " if to == "tsv" else "\r") in written(ENTRIES, to)[0]
    )
