"""The fast paths for everyday odd values must give the same results as the general code."""

import io
from contextlib import ExitStack
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import product
from unittest import mock

import pytest
from hypothesis import given, strategies as st

import convert
from convert.formats.feeds import items
from convert.formats.markup.escaping import escape, is_legal, legal, unescaped
from convert.formats.tables import typed
from convert.model.building import EntryBuilder
from convert.model.entry import Image
from convert.model.records import PartColumns, RecordColumns
from convert.model.settings import ValueSettings
from convert.values import dates, urls
from convert.values.text import SPACES, all_trimmed, trim

SWITCHES = {
    "formats.tables.records.plain_links": {},
    "model.kinds.ValueParser.regular": None,
    "values.date_spellings._around_clock": None,
    "values.urls._may_have_two_schemes": True,
    "values.urls.simply_joined": None,
    "values.urls.with_letters_encoded": None,
}
ODD_PATHS = [
    *("/a", "/", "/каталог/中文?q=я&p=2", "/a/../b", "/a//b", "/a;", "/a?", "/a#", "/я#я#я"),
    *("/%яя", "/%D1%8F/я", "/я я", "/я\u3000я", "/я\\b", "/я?a=1&amp;b=2", "/@я", '/я"'),
    *("/https://bücher.de/", "/я/http://u:p@b.org/", "/" + "я" * 400),
]


def outcome(text, **options):
    problems, file = [], io.BytesIO()
    report = convert.Report(on_problem=problems.append)
    convert.run(io.BytesIO(text.encode()), output=file, report=report, keep_going=True, **options)
    return file.getvalue().decode(), problems, report.to_dict()


def same_on_and_off(text, **options):
    """Return the output for `text`, after checking that the fast paths change nothing."""
    fast = outcome(text, **options)
    with ExitStack() as stack:
        for name, result in SWITCHES.items():
            stack.enter_context(mock.patch(f"convert.{name}", return_value=result))
        assert outcome(text, **options) == fast
    return fast[0]


def sitemap(locs):
    records = "".join(f"<url><loc>{loc.replace('&', '&amp;')}</loc></url>\n" for loc in locs)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n{records}</urlset>'


@pytest.mark.parametrize("site", ["https://example.com", "http://bücher.de:81", "https://-ü_.de"])
def test_urls_in_other_scripts(site):
    for path in ODD_PATHS:
        locs = ["https://example.com/", site + "/b", site + "/я", site + path]
        same_on_and_off(sitemap(locs), to="xml")
        same_on_and_off(sitemap(locs[1:]), to="xml")


def test_a_column_of_one_site_is_encoded_at_once():
    encoded = urls.with_letters_encoded(["https://bücher.de/я", "https://bücher.de/a"])
    assert encoded == ["https://xn--bcher-kva.de/%D1%8F", "https://xn--bcher-kva.de/a"]


@pytest.mark.parametrize(
    "base", ["https://example.com/d/", "HTTP://bücher.de/я/", "https://a.org//b/../c/"]
)
def test_relative_urls(base):
    starts = ("", ".", "b", "//b.org", "www.b.org", "..")
    locs = [start + path for start, path in product(starts, ODD_PATHS)] + ["?a=1", "./?a=1", "n/a"]
    assert "каталог" in same_on_and_off(sitemap(locs), to="jsonl", base_url=base)


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("3/25/2024 12:05:09 AM", "2024-03-25T00:05:09"),
        ("3/25/2024 12:05 pm", "2024-03-25T12:05:00"),
        ("03/25/2024 01:05:09\u202fPM EST", "2024-03-25T13:05:09-05:00"),
        ("3/25/2024 9:05", "2024-03-25T09:05:00"),
        ("2024-02-29", "2024-02-29"),
        ("2000-02-29", "2000-02-29"),
    ],
)
def test_times_of_day_and_leap_days(text, iso):
    assert dates.parse(text) == iso


@pytest.mark.parametrize("text", ["3/25/2024 13:05 PM", "3/25/2024 0:05 AM", "2100-02-29"])
def test_times_and_leap_days_that_do_not_exist(text):
    assert not dates.all_plain([text])
    with pytest.raises(dates.UnusableDate):
        dates.parse(text)


@pytest.mark.parametrize("options", [{}, {"timezone": "Europe/Berlin"}, {"date_order": "dmy"}])
@pytest.mark.parametrize(
    "odd", ["3/5/2024 1:02 AM", "25/3/2024", "45000", "0001-01-01", "soon", "2024-03-05 10:00"]
)
def test_a_column_of_american_dates(odd, options):
    days = [f"{1 + n % 12}/{1 + n % 28}/2024 {1 + n % 12}:02:03 PM" for n in range(30)]
    rows = [f"https://example.com/{n},{day}\n" for n, day in enumerate([*days * 2, odd, *days])]
    with mock.patch("convert.storage.chunks.CHUNK_SIZE", 500):
        output = same_on_and_off("loc,lastmod\n" + "".join(rows), to="jsonl", **options)
    assert '"2024-01-01T13:02:03' in output


@pytest.mark.parametrize(
    ("column", "options", "expected"),
    [
        (["03.05.2024"], {}, "2024-05-03"),
        (["03.05.2024"], {"date_order": "mdy"}, "2024-03-05"),
        (["03.05.2024", "25.03.2024"], {"date_order": "mdy"}, "2024-03-05"),
        (["03.25.2024", "03.05.2024"], {}, "2024-03-05"),
        (["3. 5. 2024 1:02 PM"] * 300 + ["03.25.2024"], {}, "2024-03-05T13:02:00"),
        (["3/25/2024", "03.05.2024"], {}, "2024-05-03"),
        (["25.03.2024", "3/25/2024", "3/5/2024"], {}, "2024-03-05"),
    ],
)
def test_dotted_dates_follow_the_option_and_their_column(column, options, expected):
    rows = "".join(f"https://example.com/{n},{day}\n" for n, day in enumerate(column))
    with mock.patch("convert.storage.chunks.CHUNK_SIZE", 500):
        output = same_on_and_off("url,lastmod\n" + rows, to="jsonl", **options)
    assert output.count(f'"{expected}"') == column.count(column[0])
    assert output.count('"lastmod"') == len(column)


def test_a_dotted_date_that_proves_earlier_ones_wrong_is_reported():
    days = ("03.05.2024", "03.25.2024")
    lines = "".join(f'{{"loc":"https://example.com/","lastmod":"{day}"}}\n' for day in days)
    _, problems, _ = outcome(lines, to="jsonl")
    assert [(problem.code, problem.line) for problem in problems] == [("ambiguous-date", 2)]


@pytest.mark.parametrize("first", ["en", "loc"])
@pytest.mark.parametrize(
    "odd", ["", "https://example.com/a", "n/a", "NULL", "/fr", '"https://a.org/\nhttps://b.org/"']
)
def test_a_sheet_of_languages(first, odd):
    site = "https://example.com"
    rows = f"{site}/a,{site}/de/a,{odd}\n{site}/b,,{site}/fr/b\n{site}/c,,\n"
    output = same_on_and_off(f"{first},de,fr\n{rows}", to="jsonl", base_url=site)
    assert f'{{"hreflang":"de","href":"{site}/de/a"}}' in output


@pytest.mark.parametrize("second_page", ["https://example.com/b", "no URL"])
@pytest.mark.parametrize("key", ["title", "unknown"])
def test_parts_as_columns_give_the_same_entries_as_dicts(key, second_page):
    def built(images):
        builder = EntryBuilder("a.xml", ValueSettings("https://example.com/"))
        columns = {"loc": ["https://example.com/a", second_page], "images": images}
        return list(builder.entries_of(RecordColumns(columns, [3, 9]))), builder.buffer.problems

    parts = PartColumns([{"loc": ["/1.png", "/2.png"]}, {"loc": ["", "/4.png"], key: ["", "T"]}], 2)
    dicts = [
        [{"loc": "/1.png"}, {"loc": "", key: ""}],
        [{"loc": "/2.png"}, {"loc": "/4.png", key: "T"}],
    ]
    assert list(parts) == dicts
    assert built(parts) == built(dicts)


@pytest.mark.parametrize(
    "query", ["a&b", "&", "a&amp;b", "a&amp", "a&#38;b", "a&b#c", "&" * 999, "&" * 1000]
)
def test_a_column_of_urls_with_an_ampersand_is_as_plain_as_each(query):
    url = f"https://example.com/?{query}"
    for column in (["https://example.com/", url], [url, "https://example.com/"]):
        assert urls.all_plain(column) == bool(urls.is_plain(url))


def test_the_usual_date_of_a_feed_is_read_as_any_other():
    days = ("05 Mar 2024", "29 Feb 2024", "29 Feb 2023", "31 Apr 2024", "00 May 2024", "05 Mai 2024",
            "01 Jan 0001", "31 Dec 1599", "01 Jan 2567", " 5 Mar 2024", "٠٥ Mar 2024")  # fmt: skip
    times = ("00:00:00", "13:47:53", "24:00:00", "23:59:60", "12:60:00", " 1:02:03")
    zones = ("GMT", "EST", "+0000", "-0000", "-0030", "+0545", "+1400", "+1500", "+0160", "+1:00")
    count = 0
    for text in map(" ".join, product(("Tue,", "Sat,", "Di,"), days, times, zones)):
        if iso := dates.from_usual_rfc822(text):
            assert dates.is_rfc822(text)
            assert iso == dates.parse(text)
            count += 1
    assert count == 2 * 2 * 2 * 5


def test_a_summary_is_text_if_decoding_it_loses_nothing():
    pieces = ("a", "<", ">", "&", "&amp;", "&lt;", "&#13;", "&#8230;", "&#0;", "#38;", "&no;", "\r")
    for html in map("".join, product(pieces, repeat=3)):
        text = unescaped(html)
        is_text = "<" not in html and html in (text, escape(text).replace("&#13;", "\r"))
        assert items._spells_text(html) == is_text


@pytest.mark.parametrize("other", ["a", "é", "茶"])
def test_a_text_is_legal_if_no_character_would_be_removed(other):
    for code in (*range(0x101), 0xD800, 0xDFFF, 0xFFFD, 0xFFFE, 0xFFFF, 0x10000):
        text = other + chr(code)
        assert is_legal(text) == (legal(text) == text)


def test_a_long_column_is_trimmed_like_a_single_text():
    for mark in {*SPACES, *filter(str.isspace, map(chr, range(0x10000)))}:
        text = f" {mark}a{mark} "
        assert all_trimmed([text] * 100) == [trim(text)] * 100


def test_dates_of_one_form_compare_as_their_instants_do():
    days = ("2023", "2024", "2024-03", "2024-03-05", "2024-03-05T10:00:00", "2024-03-05T11:00:00")
    zoned = [day + zone for day, zone in product(days[-2:], ("Z", "+02:00", "-02:00", ".5Z"))]
    for one, other in product([None, *days, *zoned], repeat=2):
        assert dates.is_as_new(one, other) == (dates.instant(one) >= dates.instant(other))


@given(
    st.lists(
        st.datetimes(timezones=st.just(UTC))
        | st.datetimes(timezones=st.just(UTC))
        | st.dates()
        | st.none(),
        min_size=1,
        max_size=3,
    )
)
def test_a_column_of_dates_is_spelled_as_each_date_is(values):
    assert typed.date_texts(values) == list(map(typed.cell_text, values))


_PART_VALUES = st.sampled_from(["a", "", None, b"a", 1, float("nan"), date(2024, 3, 5), datetime(2024, 3, 5, tzinfo=UTC), Decimal("NaN"), Decimal(1), ("a",)])  # fmt: skip


@given(st.lists(st.builds(Image, loc=_PART_VALUES, title=st.just("a") | _PART_VALUES), max_size=2))
def test_a_list_of_parts_is_copied_as_each_part_is(parts):
    assert typed.plain(parts) == list(map(typed.plain, parts))


@given(st.lists(st.sampled_from(["2024-03-05", "2024-03-06", "2024-03-05T23:00:00Z", "2024-03-05T23:30:00+01:00", "2024-03-05T22:40:00+01:00", "2024-03-05T22:40:00"]), min_size=1))  # fmt: skip
def test_the_newest_date_is_the_latest_instant(isos):
    assert dates.instant(dates.newest(isos)) == max(map(dates.instant, isos))
