import re
from datetime import UTC, date, datetime, timedelta

import pytest

import convert
from tests.support import A, B, C, cli, files, locs

TABLE = f"""Address,Last Modified,priority,Status Code,image_loc
{A},2024-03-05T23:30:00Z,0.50,200,{A}.png
{B},2024-03-06,0.8,301,
{C},,,,
"""


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--include", "/a", "--include", "/b", "--exclude", "b$"], [A]),
        (["--since", "2024-03-06"], [B]),
        (["--until", "2024-03-05"], [A, C]),
        (["--since", "2024-03", "--until", "2024-03"], [A, B]),
        (["--where", "Status Code=200"], [A]),
        (["--where", "status_code!=200"], [B, C]),
        (["--where", "Status Code~^[23]", "--where", "Address!~a$"], [B]),
        (["--where", "priority=.5"], [A]),
        (["--where", "lastmod="], [C]),
        (["--where", "images.loc~png$"], [A]),
        (["--where", "images!="], [A]),
        (["--where", "title=x"], []),
        (["--where", "Status Code>=301"], [B]),
        (["--where", "Status Code < 1000"], [A, B]),
        (["--where", "priority>0.5"], [B]),
        (["--where", "priority<=50e-2"], [A]),
        (["--where", "lastmod<=2024-03-05"], [A]),
        (["--where", "lastmod>2024-03-05"], [B]),
        (["--where", "lastmod>=2024", "--where", "lastmod<2025"], [A, B]),
        (["--limit", 2], [A, B]),
        (["--limit", 0], []),
    ],
    ids=str,
)
def test_conditions(arguments, expected):
    done = cli(*arguments, stdin=TABLE)
    assert (done.code, done.locs) == (0, expected)


@pytest.mark.parametrize("condition", ["Statsu=200", "Statsu!=200"])
def test_a_misspelt_column_is_an_error(condition):
    done = cli("--where", condition, "-o", "a.csv", stdin=TABLE)
    assert (done.code, files()) == (2, {})
    assert "'Status Code'" in done.err


@pytest.mark.parametrize(("zone", "expected"), [("UTC", [B]), ("Asia/Tokyo", [A, B])])
def test_since_and_until_are_in_the_zone(zone, expected):
    assert cli("--since", "2024-03-06 00:00", "--timezone", zone, stdin=TABLE).locs == expected
    until = cli("--until", "2024-03-06 00:00", "--timezone", zone, stdin=TABLE).locs
    assert until == ([A, B, C] if zone == "UTC" else [C])


@pytest.mark.parametrize(
    ("cell", "condition", "passes"),
    [("1,234,567", ">1000000", True), ("34.6%", "<35", True), ("1,234", ">1", True), ("n/a", "<1", False),
     ("25/03/2024", ">2024-03-05", True), ("2026-03-20 09:00", "<2026-03-20", False), ("1,234", ">10", None),
     ("03/05/2024", ">2024-04-01", None), ("1", ">many", None)],
)  # fmt: skip
def test_cells_compare_as_people_write_them_or_the_doubt_is_named(cell, condition, passes):
    done = cli("--where", f"Own{condition}", stdin=f"url;Own\n{A};{cell}\n")
    assert (done.code, done.locs) == ((2, []) if passes is None else (0, [A] * passes))


def chosen(rows, **options):
    return locs(convert.select(rows, **options))


@pytest.mark.parametrize(
    ("yes", "no"),
    [("True", "False"), ("TRUE", "FALSE"), ("t", "f"), ("1", "0"), ("1.0", "0.0"), ("Yes", "no"), (True, False), (1, 0)],
)  # fmt: skip
def test_a_boolean_matches_in_every_spelling(yes, no):
    rows = [{"loc": A, "draft": yes}, {"loc": B, "draft": no}, {"loc": C}]
    for where in ("draft=true", "draft==True", f"draft={yes}", {"draft": True}):
        assert chosen(rows, where=where) == [A]
    assert chosen(rows, where="draft!=true") == [B, C]
    assert chosen(rows, where={"draft": False}) == [B]


def test_words_and_numbers_that_only_look_like_booleans_stay_apart():
    rows = [{"loc": A, "own": "no"}, {"loc": B, "own": "0"}, {"loc": C, "own": "maybe"}]
    assert (chosen(rows, where="own=no"), chosen(rows, where="own=0")) == ([A], [B])
    assert chosen(rows, where="own=true") == []


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"Status": 200}, [A]),
        ("Status=200", [A]),
        ({"Status": [200, 301]}, [A, B]),
        ({"Status !=": {200, 301}}, [C]),
        ({"Status": []}, []),
        ({"Status": None}, [C]),
        ({"Status>=": 300}, [B]),
        ({"Status": re.compile("^3")}, [B]),
        ({"id": 2**60 + 1}, [A]),
        ({"lastmod": date(2024, 3, 5)}, [A]),
        ({"lastmod": datetime(2024, 3, 5, 22, 30, tzinfo=UTC)}, [A]),
        ({"lastmod >": date(2024, 3, 5)}, [B]),
        ([{"Status<": 400}, "Status>200", {"lastmod!=": None}], [B]),
    ],
    ids=str,
)
def test_where_takes_python_values(where, expected):
    rows = [
        {"loc": A, "lastmod": "2024-03-05T23:30:00+01:00", "Status": "200.0", "id": 2**60 + 1},
        {"loc": B, "lastmod": "2024-03-06", "Status": 301, "id": 2**60},
        {"loc": C},
    ]
    assert chosen(rows, where=where) == expected


@pytest.mark.parametrize("where", [{"title": {"a": 1}}, {"title": len}, [5], len], ids=str)
def test_where_refuses_what_it_cannot_compare(where):
    with pytest.raises(convert.UsageError, match="where= takes"):
        convert.select([A], where=where)


@pytest.mark.parametrize("lastmod", ["2026-12-30", "2026-12", "2026"])
def test_a_day_month_or_year_that_overlaps_the_period_is_in_it(lastmod):
    rows, moment = [{"loc": A, "lastmod": lastmod}], "2026-12-30T02:00:00Z"
    assert chosen(rows, since=moment, until=moment) == [A]
    assert chosen(rows, where=[f"lastmod>={moment}", f"lastmod<={moment}"]) == [A]
    assert chosen(rows, since="2027") == chosen(rows, until="2025") == []


@pytest.mark.parametrize("span", ["2d", "48h", "2 days ago", "0.3w", "3000min", timedelta(days=2)])
def test_a_span_counts_back_from_now(span):
    now = datetime.now(UTC)
    rows = [{"loc": A, "lastmod": now - timedelta(1)}, {"loc": B, "lastmod": now - timedelta(3)}]
    assert (chosen(rows, since=span), chosen(rows, until=span)) == ([A], [B])


@pytest.mark.parametrize("span", ["2m", "2 fortnights", "-2d", "999999y"])
def test_an_unclear_span_is_wrong_usage(span):
    with pytest.raises(convert.UsageError, match="since="):
        convert.select([A], since=span)


def test_a_date_that_cannot_be_read_does_not_remove_its_page():
    rows = [{"loc": A, "lastmod": "yesterday"}, {"loc": B}]
    assert chosen(rows, since="2024", report=convert.Report()) == [A]
