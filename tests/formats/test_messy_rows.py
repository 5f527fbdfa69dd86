"""Rows that look like something else: comments, headers, a client's own lines, or other types."""

from collections import namedtuple

import pytest

import convert
from convert.errors import InputError, LossError
from tests.support import SITE, locs, parsed, written

A, B, C = (f"{SITE}/{name}" for name in "abc")
SLUG = {"column": [f"loc={SITE}/{{slug}}"]}


@pytest.mark.parametrize("name", [None, "list.txt"])
def test_an_undated_line_leaves_the_other_dates_apart(name):
    entries, _ = parsed(f"{A},2024-01-01\n{B},2024-01-02\n{C}\n", name)
    assert locs(entries) == [A, B, C]
    assert [entry.get("lastmod") for entry in entries] == ["2024-01-01", "2024-01-02", None]


def test_a_slug_may_start_with_a_hash():
    entries, _ = parsed("slug,name\na,A\n#1-best,Best\n# a remark, too\nb,B\n", **SLUG)
    assert locs(entries) == [A, f"{SITE}/%231-best", B]


def test_rows_of_a_script_are_all_data():
    text, _ = written(convert.read([{"slug": "# 1"}, {"slug": "slug"}], **SLUG), "txt")
    assert text.split() == [f"{SITE}/%23%201", f"{SITE}/slug"]
    with pytest.raises(LossError):
        convert.write([{"loc": A}, {"loc": None}], "out.txt", strict=True)


@pytest.mark.parametrize(
    "data",
    [
        "| slug | id |\n|------|----|\n| a    | 1  |\n",
        " slug\n------\n a\n(1 row)\n\nTime: 0.412 ms\n",
        "slug\na\nCOPY 1\n",
        "+------+\n| slug |\n+------+\n| a    |\n+------+\n1 row in set (0.00 sec)\n",
    ],
)
def test_a_clients_own_lines_are_no_pages(data):
    entries, report = parsed(data, **SLUG)
    assert (locs(entries), report.left_out) == ([A], 0)


@pytest.mark.parametrize("data", [f"id  url\n--  ---\n1   {A}\n", f"┌───┐\n│ url │\n│ {A} │\n"])
def test_a_drawn_table_is_refused_with_a_way_out(data):
    with pytest.raises(InputError, match="export it as CSV"):
        parsed(data)


def test_the_name_of_a_column_decides_about_whole_floats():
    def read(name):
        return locs(parsed(f"{name},n\n1.0,a\n3.0,b\n", column=[f"loc={SITE}/{{{name}}}"])[0])

    assert read("post_id") == [f"{SITE}/1", f"{SITE}/3"]
    assert read("version") == [f"{SITE}/1.0", f"{SITE}/3.0"]
    with pytest.raises(InputError, match="_id"):
        read("number")


@pytest.mark.parametrize("value", [["a", "b"], "['a', 'b']", True])
def test_a_list_or_a_truth_value_makes_no_url(value):
    report = convert.Report()
    entries = convert.read([{"slug": "a"}, {"slug": value}], report=report, **SLUG)
    assert (locs(entries), report.left_out) == ([A], 1)


def test_a_stored_tag_in_braces_stays_one_tag():
    entries, _ = parsed(f'loc,video_player_loc,video_tag\n{A},{B},"{{a,b}}"\n')
    assert entries[0]["videos"][0]["tags"] == ["{a,b}"]


def test_a_null_date_shows_that_a_database_wrote_the_table():
    assert parsed(f"loc\ttitle\tlastmod\n{A}\t\\N\t\\N\n")[0] == [{"loc": A}]


def test_an_unreadable_date_in_a_period_is_a_finding():
    data = f"url,lastmod\n{A},soon\n{B},2020-01-01\n".encode()
    report = convert.Report()
    assert locs(convert.select(convert.read(data, report=report), since="2024-01-01")) == [A]
    assert report.counts["undecided-date"] == 1
    assert report.has_findings


def test_a_widened_float32_priority_is_short_again():
    text, _ = written([{"loc": A, "priority": 0.800000011920929}], "xml")
    assert "<priority>0.8</priority>" in text


def test_a_tuple_that_lost_a_name_is_refused():
    row = namedtuple("Pandas", ["url", "Last Modified"], rename=True)(A, "2024-01-01")
    with pytest.raises(InputError, match="frame itself"):
        written([row], "xml")


def test_a_relative_link_is_reported_once():
    _, report = parsed(f"en,de,fr\n{A},/de/,{B}\n", base_url=SITE)
    assert report.counts["resolved-url"] == 1
