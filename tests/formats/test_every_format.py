"""One suite, in which every registered format is enrolled."""

import io
import subprocess
import sys
import zipfile
from pathlib import Path

import feedparser
import pytest
from hypothesis import given
from hypothesis import strategies as st

import convert
from convert import formats
from tests import strategies
from tests.support import (
    PROJECT,
    SAMPLES,
    SITE,
    A,
    B,
    Drip,
    assert_valid,
    cli,
    locs,
    needs_shared,
    parsed,
    written,
)


def enrolled(rows):
    return pytest.mark.parametrize("row", rows, ids=lambda row: row.name)


WRITTEN = [row for row in formats.registry() if row.writer]
BOTH_WAYS = [row for row in WRITTEN if row.reader]
READ = [row for row in formats.registry() if row.reader]
MANY = [
    {
        "loc": f"{SITE}/{n}?a=1&b=%C3%A9",
        "lastmod": "2024-03-05T10:20:30+01:00",
        "title": f"Thé,\n{n}",
    }
    for n in range(300)
]


def example(row):
    if row.writer:
        return written(MANY, row.name)[0].encode()
    return "".join(f"Sitemap: {entry['loc']}\r\n" for entry in MANY).encode()


@enrolled(BOTH_WAYS)
@given(data=st.data())
def test_round_trip_of_the_fields_that_it_holds(row, data):
    entries = data.draw(strategies.entries_for(row))
    text, _ = written(entries, row.name)
    back, report = parsed(text, "a" + row.suffixes[0], no_follow=True)
    assert back == entries
    assert report.inputs[0].format == row.name
    assert not report.counts


@enrolled(WRITTEN)
def test_what_it_cannot_hold_is_counted(row):
    entry = {"loc": A, "priority": 0, "title": "T", "images": [B], "extra": {"k": "v"}}
    _, report = written([entry], row.name)
    assert report.unheld == {name: 1 for name in entry if name not in row.fields}


@enrolled(READ)
@pytest.mark.parametrize("size", [1, 7])
def test_input_may_arrive_a_few_bytes_at_a_time(row, size):
    data = example(row)
    whole = list(convert.read(io.BytesIO(data), no_follow=True))
    dripped = list(convert.read(Drip(data, size), no_follow=True))
    assert len(whole) == len(MANY)
    assert dripped == whole
    assert [entry.line for entry in dripped] == [entry.line for entry in whole]


@enrolled([row for row in BOTH_WAYS if not (row.may_be_blank or row.is_table)])
def test_a_cut_anywhere_is_noticed_and_yields_no_half_entry(row):
    data = written(MANY[:3], row.name)[0].encode().rstrip()
    whole, _ = parsed(data, no_follow=True)
    for end in range(len(data)):
        with pytest.raises(convert.InputError):
            parsed(data[:end], no_follow=True)
        salvaged, report = parsed(data[:end], no_follow=True, keep_going=True)
        assert salvaged == whole[: len(salvaged)]
        assert report.failed_inputs == 1


@enrolled(READ)
def test_empty_input_fails_unless_it_can_be_meant(row):
    if row.may_be_blank:
        assert parsed(b"", from_=row.name)[0] == []
    else:
        with pytest.raises(convert.InputError, match="empty"):
            parsed(b"", from_=row.name)


@enrolled(BOTH_WAYS)
def test_no_entries_round_trip(row):
    text, _ = written([], row.name)
    assert parsed(text, from_=row.name if row.may_be_blank else None, no_follow=True)[0] == []


@enrolled(BOTH_WAYS)
@pytest.mark.parametrize("limit", [{"max_urls": 7}, {"max_bytes": 2000}])
def test_split_then_merge_gives_the_same_entries(row, limit):
    whole, _ = parsed(example(row), no_follow=True)
    result = convert.write(MANY, "out" + row.suffixes[0], to=row.name, base_url=SITE, **limit)
    shards = [path for path in result.files if "-0" in path.name]
    assert len(shards) > 1
    for shard in shards:
        assert shard.stat().st_size <= limit.get("max_bytes", 1e9)
        assert len(list(convert.read(shard, no_follow=True))) <= limit.get("max_urls", 1e9)
    assert [entry.to_dict() for entry in convert.read(shards, no_follow=True)] == whole


@enrolled(WRITTEN)
def test_the_same_input_gives_the_same_bytes(row):
    assert written(MANY, row.name)[0] == written(iter(MANY), row.name)[0] != ""


@needs_shared
@enrolled([formats.writable("xml"), formats.writable("index")])
@given(data=st.data())
def test_written_xml_meets_the_schemas(row, data):
    assert_valid(written(data.draw(strategies.entries_for(row)), row.name)[0])


@enrolled([formats.writable("rss"), formats.writable("atom")])
def test_feedparser_reads_written_feeds(row):
    text, report = written([*MANY[:2], B], row.name)
    feed = feedparser.parse(io.BytesIO(text.encode()))
    assert (feed.bozo, feed.version) == (False, {"rss": "rss20", "atom": "atom10"}[row.name])
    assert [item.link for item in feed.entries] == [*locs(MANY[:2]), B]
    assert [item.title for item in feed.entries] == ["Thé,\n0", "Thé,\n1", "B"]
    date = feed.entries[0]["published_parsed" if row.name == "rss" else "updated_parsed"]
    assert date[:6] == (2024, 3, 5, 9, 20, 30)
    assert report.counts["derived-value"]


# The example from the manual.
PLUGIN = (PROJECT / "docs/python.md").read_text("utf-8").split("```python")[-1].partition("```")[0]


def test_an_installed_package_adds_a_format(monkeypatch):
    info = "gemini_links-1.dist-info"
    with zipfile.ZipFile(wheel := "gemini_links-1-py3-none-any.whl", "w") as archive:
        archive.writestr("gemini_links.py", PLUGIN)
        archive.writestr(
            f"{info}/METADATA", "Metadata-Version: 2.1\nName: gemini_links\nVersion: 1\n"
        )
        archive.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        archive.writestr(
            f"{info}/entry_points.txt", "[sitemap_convert.formats]\ng = gemini_links:GEMINI\n"
        )
        archive.writestr(f"{info}/RECORD", "")
    assert cli("-t", "gemini", stdin=A).code == 2
    install = [sys.executable, "-m", "pip", "install", "--no-index", "--target", "site", wheel]
    subprocess.run(install, check=True, capture_output=True)
    monkeypatch.setenv("PYTHONPATH", "site")

    done = cli(SAMPLES / "pages.xml", "-o", "links.gmi")
    assert Path("links.gmi").read_text().startswith(f"=> {SITE}/\n")
    assert "does not hold: lastmod" in done.err
    assert cli("links.gmi").locs == cli(SAMPLES / "pages.xml").locs
    assert "gemini" in cli("--help").out
