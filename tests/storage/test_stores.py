"""A second store, chosen by its scheme, gets reading, splitting and the guards as they are."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest

import convert
from convert.storage.location import Change, Location, Staged
from convert.storage.sources import STORES
from tests.support import SAMPLES, SITE, A, cli, files, locs, pages

OBJECTS = {}


class Put(Staged):
    def __init__(self, location, data=b""):
        self.location, self.data = location, data

    def write(self, data):
        self.data += data

    def redirect(self, location):
        self.location = location

    def draft(self):
        return SimpleNamespace(size=lambda: len(self.data))

    def changes_nothing(self):
        return False

    def apply(self):
        OBJECTS.pop(self.location.text, None)
        OBJECTS[self.location.text] = self.data

    close = undo = clean_up = lambda self: None


class Delete(Change):
    def __init__(self, location):
        self.location = location

    def apply(self):
        del OBJECTS[self.location.text]

    undo = clean_up = lambda self: None


class InMemory(Location):
    def is_file(self):
        return self.text in OBJECTS

    def is_folder(self):
        return any(name.startswith(self.text + "/") for name in OBJECTS)

    def size(self):
        return len(OBJECTS.get(self.text, b""))

    def pieces(self):
        yield OBJECTS[self.text]

    def walk(self, without):
        return (n.removeprefix(self.text + "/") for n in sorted(OBJECTS) if n.startswith(self.text))

    def locked(self):
        return nullcontext()

    scratch = locked

    def stage(self, owner, temp_dir):
        return Put(self)

    def removal(self, owner, temp_dir):
        return Delete(self)


@pytest.fixture
def _store(monkeypatch):
    OBJECTS.clear()
    monkeypatch.setitem(STORES, "mem", InMemory)


@pytest.mark.usefixtures("_store")
def test_publishes_reads_lists_and_guards():
    name, split = "mem://site/s.xml", {"max_urls": 100, "base_url": SITE}
    result = convert.write(pages(300), name, **split)
    assert result.files == list(OBJECTS) == [*(f"mem://site/s-0000{n}.xml" for n in "123"), name]
    assert convert.run(name, output=name, limit=150, **split).report.removed == result.files[2:3]
    assert locs(convert.read(name)) == pages(150)
    with pytest.raises(convert.LossError, match="shrunk"):
        convert.write([A], name)
    convert.batch("mem://site", out_dir="mem://gz", to="xml", compress="gzip")
    assert locs(convert.read("mem://gz/s.xml.gz")) == pages(150)
    assert files() == {}


@pytest.mark.parametrize("option", ["-o", "--out-dir", "--report", "--index", "--redirects"])
def test_an_unknown_scheme_is_wrong_usage_and_no_folder(option):
    done = cli(SAMPLES / "pages.xml", "-t", "xml", option, "nosuch://bucket/s")
    assert (done.code, files()) == (2, {})
    assert "no store for nosuch://" in done.err
