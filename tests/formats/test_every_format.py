"""One suite, in which every registered format is enrolled."""

import io
import pickle

import feedparser
import pytest
from hypothesis import given, strategies as st

import convert
from convert import formats
from convert.formats import catalogue
from convert.formats.delimited.cells import on_one_line
from convert.formats.detection import open_document
from convert.formats.document import DocumentSummary
from convert.storage.sources import Content, source_of
from tests import strategies
from tests.formats import books
from tests.support import (
    SAMPLES,
    SITE,
    A,
    B,
    Drip,
    assert_valid,
    encoded,
    locs,
    needs_shared,
    parsed,
    written,
)


def enrolled(chosen):
    return pytest.mark.parametrize("format", chosen, ids=lambda format: format.name)


WRITTEN = [format for format in formats.registry() if format.writer]
BOTH_WAYS = [format for format in WRITTEN if format.reader]
READ = [format for format in formats.registry() if format.reader]
MANY = [
    {
        "loc": f"{SITE}/{n}?a=1&b=%C3%A9",
        "lastmod": "2024-03-05T10:20:30+01:00",
        "title": f"Thé,\n{n}",
    }
    for n in range(300)
]


def example(format):
    if format.writer:
        return encoded(MANY, format.name)[0]
    if format.name in books.MAKERS:
        return books.MAKERS[format.name]({"A": [list(MANY[0]), *(list(e.values()) for e in MANY)]})
    return "".join(f"Sitemap: {entry['loc']}\r\n" for entry in MANY).encode()


def in_order(entries, format):
    """Sections and flat columns have an order of their own."""
    if format.flat == "always":
        return list(map(strategies.with_sorted_links, entries))
    return sorted(entries, key=lambda entry: entry["loc"]) if format.group_key else entries


@enrolled(BOTH_WAYS)
@given(data=st.data())
def test_round_trip_of_the_fields_that_it_holds(format, data):
    entries = data.draw(strategies.entries_for(format))
    if format.name == "tsv":  # Only its JSON cells hold tabs and line breaks.
        for entry in entries:
            entry |= {key: on_one_line(entry[key]) for key in entry.keys() & {"title", "summary"}}
    back, report = parsed(
        encoded(entries, format.name)[0], "a" + format.suffixes[0], no_follow=True
    )
    assert in_order(back, format) == in_order(entries, format)
    assert report.inputs[0].format == format.name
    assert not report.counts


@enrolled(WRITTEN)
def test_what_it_cannot_hold_is_counted(format):
    entry = {"loc": A, "priority": 0, "title": "T", "images": [B], "extra": {"k": "v"}}
    _, report = encoded([entry], format.name)
    assert report.unheld == {name: 1 for name in entry if name not in format.fields}


@enrolled(READ)
@pytest.mark.parametrize("size", [1, 7])
def test_input_may_arrive_a_few_bytes_at_a_time(format, size):
    data = example(format)
    whole = list(convert.read(io.BytesIO(data), no_follow=True))
    dripped = list(convert.read(Drip(data, size), no_follow=True))
    assert len(whole) == len(MANY)
    assert dripped == whole
    assert [entry.line for entry in dripped] == [entry.line for entry in whole]


@enrolled(
    [
        format
        for format in BOTH_WAYS
        if format.is_binary or not (format.may_be_blank or format.is_table)
    ]
)
def test_a_cut_anywhere_is_noticed_and_yields_no_half_entry(format):
    data = encoded(MANY[:3], format.name)[0].removesuffix(b"\n")
    whole, _ = parsed(data, no_follow=True)
    for end in range(0, len(data), 1 + len(data) // 1000):
        with pytest.raises(convert.InputError):
            parsed(data[:end], no_follow=True)
        salvaged, report = parsed(data[:end], no_follow=True, keep_going=True)
        assert salvaged == whole[: len(salvaged)]
        assert report.failed_inputs == 1


@enrolled(READ)
def test_empty_input_fails_unless_it_can_be_meant(format):
    if format.may_be_blank:
        assert parsed(b"", from_=format.name)[0] == []
    else:
        with pytest.raises(convert.InputError, match="empty"):
            parsed(b"", from_=format.name)


@enrolled(BOTH_WAYS)
def test_no_entries_round_trip(format):
    text, _ = encoded([], format.name)
    assert parsed(text, from_=format.name if format.may_be_blank else None, no_follow=True)[0] == []


@enrolled(BOTH_WAYS)
@pytest.mark.parametrize("limit", [{"max_urls": 7}, {"max_bytes": 2000}])
def test_split_then_merge_gives_the_same_entries(format, limit):
    whole, _ = parsed(example(format), no_follow=True)
    if format.is_binary and format.is_table and "max_bytes" in limit:
        limit = {"max_bytes": 80_000}  # An empty one is larger than that.
    result = convert.write(
        MANY,
        "out" + format.suffixes[0],
        to=format.name,
        base_url=SITE,
        keep_going=format.is_index,
        **limit,
    )
    shards = [path for path in result.files if "-0" in path.name]
    assert len(shards) > 1
    for shard in shards:
        assert shard.stat().st_size <= limit.get("max_bytes", 1e9)
        assert len(list(convert.read(shard, no_follow=True))) <= limit.get("max_urls", 1e9)
    assert [entry.to_dict() for entry in convert.read(shards, no_follow=True)] == whole


@enrolled(WRITTEN)
def test_the_same_input_gives_the_same_bytes(format):
    assert encoded(MANY, format.name)[0] == encoded(iter(MANY), format.name)[0] != b""


@needs_shared
@enrolled([catalogue.writable("xml"), catalogue.writable("index")])
@given(data=st.data())
def test_written_xml_meets_the_schemas(format, data):
    assert_valid(written(data.draw(strategies.entries_for(format)), format.name)[0])


@enrolled([catalogue.writable("rss"), catalogue.writable("atom")])
def test_feedparser_reads_written_feeds(format):
    text, report = written([*MANY[:2], B], format.name)
    feed = feedparser.parse(io.BytesIO(text.encode()))
    assert (feed.bozo, feed.version) == (False, {"rss": "rss20", "atom": "atom10"}[format.name])
    assert [item.link for item in feed.entries] == [*locs(MANY[:2]), B]
    assert [item.title for item in feed.entries] == ["Thé,\n0", "Thé,\n1", "B"]
    date = feed.entries[0]["published_parsed" if format.name == "rss" else "updated_parsed"]
    assert date[:6] == (2024, 3, 5, 9, 20, 30)
    assert report.counts["derived-value"]


@pytest.mark.parametrize("name", ["crawl.csv", "blog.rss", "languages.xlsx", "shop/robots.txt"])
def test_what_a_reader_learns_can_be_sent_to_another_process(name):
    with Content(source_of(SAMPLES / name)) as content:
        opened = open_document(content)
        assert list(opened.entries())
    summary = opened.document.summary()
    assert pickle.loads(pickle.dumps(summary)) == summary != DocumentSummary()
