"""Messages about inputs and maps name the real cause, and their advice works when followed."""

from pathlib import Path

import pytest

import convert
from convert import limits
from tests.support import SITE, A, B, locs, save

BOX = f"┌─────┬─────┐\n│ Old │ New │\n├─────┼─────┤\n│ {A} │ {B} │\n└─────┴─────┘\n"


def test_a_url_after_very_many_blank_lines_is_not_called_empty():
    path = save("pages", (" " * 999 + "\n") * (9 * limits.RECORD_SIZE // 1000) + A + "\n")
    with pytest.raises(convert.InputError, match=r"only blank lines and comments; .* from_='txt'"):
        list(convert.read(path))
    assert locs(convert.read(path, from_="txt")) == [A]


@pytest.mark.parametrize(
    ("table", "advice"),
    [
        (BOX, "export it as CSV"),
        ("Old New\n/a /b\n", "the CSV lines Old,New and /old-page,/new-page"),
        ("Title\n" * 70 + "Old,New\n/a,/b\n", "in the first 60 rows"),
        ("Old,New\n/a,/b\n".encode("utf-32-be"), "save it as CSV in UTF-8"),
    ],
    ids=["drawn", "spaces", "far down", "binary"],
)
def test_a_map_without_a_readable_table_says_why(table, advice):
    with pytest.raises(convert.InputError, match=advice):
        list(convert.rewrite([A], rewrite_map=save("map", table)))


def redirect_sale(header, **options):
    """Return whether a 302 below a 200 makes a temporary redirect, and the problems."""
    table = save("map.csv", f"Old URL,New URL,{header}\n/about,/about,200\n/sale,/s,302\n")
    pages = save("pages.txt", f"{SITE}/about\n{SITE}/sale\n")
    problems = []
    report = convert.Report(on_problem=problems.append)
    entries = convert.read(pages)
    list(convert.rewrite(entries, rewrite_map=table, redirects="r.csv", report=report, **options))
    return "302" in Path("r.csv").read_text(), problems


@pytest.mark.parametrize("header", ["Redirect type", "Type", "Action", "New status"])
def test_a_302_holds_under_a_header_that_states_intent(header):
    assert redirect_sale(header)[0]


def test_a_302_that_is_taken_for_a_crawl_result_is_reported():
    is_temporary, problems = redirect_sale("Status")
    assert not is_temporary
    assert [each.line for each in problems if "map_column='status=3'" in each.message] == [3]


def test_naming_the_status_column_makes_its_302_count():
    assert redirect_sale("Status", map_column="status=3")[0]
