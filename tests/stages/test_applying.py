import gzip
import json
from pathlib import Path

import pytest

import convert
from convert.storage import spill
from tests.support import SITE, A, B, C, cli, pages, save, url, urlset

OLD = urlset(url(A, "<lastmod>2024-01-01</lastmod><priority>0.3</priority>"), B)
QUIET_DAYS = [
    "",
    "\n",
    "\ufeff",
    b"\xff\xfe",
    "# nothing today\n",
    "url,priority,status\n",
    "path,status\r\n",
    "id,permalink\n",
    '"canonical url","is deleted"\n',
    "[]",
    gzip.compress(b""),
    urlset(),
]


def applied(delta, *more, old=OLD):
    return cli(save("old", old), "--apply", save("delta", delta), *more)


def test_rows_remove_update_and_add():
    done = applied(f"url,priority,status\n{C},0.1,\n{B},,removed\n{A},0.9,changed\n")
    assert done.entries == [
        {"loc": A, "lastmod": "2024-01-01", "priority": 0.9},
        {"loc": C, "priority": 0.1},
    ]
    assert done.code == 0
    assert "applied: 1 added, 1 changed, 1 removed" in done.err


def test_the_fields_that_changed_names_are_erased_where_the_row_has_none():
    row = {"status": "changed", "changed": ["priority"], "loc": A}
    assert applied(json.dumps(row)).entries[0] == {"loc": A, "lastmod": "2024-01-01"}


def test_a_value_that_cannot_be_read_erases_nothing():
    done = applied(f"status,changed,loc,priority\nchanged,priority,{A},high\n")
    assert (done.code, done.entries[0]["priority"]) == (3, 0.3)


@pytest.mark.parametrize("value", ["2024-05-06", "true", "lastmod updated by Bob"])
def test_a_databases_own_column_named_changed_stays(value):
    assert applied(f"url,changed\n{A},{value}\n").entries[0]["extra"] == {"changed": value}


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx", "parquet"])
def test_pages_keep_their_own_columns_that_are_named_like_a_diffs(suffix):
    header = "url,status,old_loc,changed\n"
    old = save("old.csv", f"{header}{A},200,x,y\n")
    new = save("new.csv", f"{header}{A},404,x,y\n{B},200,z,y\n")
    cli("diff", old, new, "-o", f"delta.{suffix}")
    assert cli(old, "--apply", f"delta.{suffix}").entries == cli(new).entries


@pytest.mark.parametrize("status", ["deleted", "404"])
def test_an_unknown_status_decides_nothing(status):
    done = applied(f"url,priority,status\n{A},0.9,{status}\n{C},,{status}\n")
    assert (done.code, done.entries) == (3, cli("old").entries)
    assert "delta:2: unknown-status" in done.err


def test_the_rows_of_one_url_count_in_the_order_of_the_file():
    done = applied(f"url,title,status\n{A},,removed\n{A},Back,added\n{C},,added\n{C},,removed\n")
    assert done.entries == [{"loc": A, "title": "Back"}, {"loc": B}]


def test_a_second_run_in_place_changes_nothing():
    delta = f"url,status\n{B},removed\n{C},added\n"
    arguments = [save("s.xml", OLD), "--apply", save("delta", delta), "-o", "s.xml"]
    cli(*arguments)
    first, again = Path("s.xml").read_bytes(), cli(*arguments)
    assert (again.code, Path("s.xml").read_bytes()) == (0, first)
    assert "0 added, 0 changed, 0 removed" in again.err


@pytest.mark.parametrize("option", ["--apply", "--exclude-from"])
@pytest.mark.parametrize("data", QUIET_DAYS)
def test_a_quiet_day_changes_nothing(option, data):
    done = cli(save("old.xml", OLD), option, save("delta", data), "-t", "csv")
    assert (done.code, done.out) == (0, cli("old.xml", "-t", "csv").out)


@pytest.mark.parametrize("option", ["--apply", "--exclude-from"])
@pytest.mark.parametrize(
    "data",
    [
        urlset(A, B)[:-20],
        "ERROR: connection refused\n",
        "Access denied, try again\n",
        f"url,a,status\n{A},,removed\n{B}",
        f'{{"url":"{A}"}}\n{{"url":"{B}","sta',
    ],
)
def test_a_broken_file_fails_even_with_keep_going(option, data):
    done = cli(save("old.xml", OLD), option, save("delta", data), "-o", "s.xml", "--keep-going")
    assert (done.code, Path("s.xml").exists()) == (1, False)


def test_a_batch_takes_exclude_from_but_not_apply():
    arguments = [save("in/old.xml", OLD), "--out-dir", "out", "-t", "txt"]
    assert cli(*arguments, "--apply", save("list.txt", A)).code == 2
    assert cli(*arguments, "--exclude-from", "list.txt").code == 0
    assert Path("out/old.txt").read_text() == f"{B}\n"


def test_exclude_from_matches_as_dedupe_does_and_names_only_near_misses():
    listed = save("list.txt", f"HTTPS://EXAMPLE.com:443/%61\n{B}/\n{SITE}/long-gone\n")
    done = cli(save("old.xml", OLD), "--exclude-from", listed)
    assert (done.code, done.locs) == (0, [B])
    assert f"but nearly '{B}'" in done.err
    assert "long-gone" not in done.err


def test_a_stripped_parameter_does_not_hide_an_excluded_page():
    options = ["--exclude-from", save("list.txt", A), "--strip-param", "utm_*"]
    assert cli(*options, stdin=f"{A}?utm_source=x\n{B}\n").locs == [B]


def test_the_result_is_the_same_on_disk(monkeypatch):
    monkeypatch.setattr(spill, "PILE_BYTES", 2000)
    urls = pages(900)
    rows = [f"{u},removed\n" for u in urls[:600:2]] + [f"{u},added\n" for u in urls[600:]]
    report = convert.Report()
    delta = save("delta.csv", "".join(["url,status\n", *rows]))
    convert.run(save("old.txt", "\n".join(urls[:600])), output="s.txt", apply=delta, report=report)
    assert Path("s.txt").read_text().split() == urls[1:600:2] + urls[600:]
    assert report.applied == {"added": 300, "changed": 0, "removed": 300}


@pytest.mark.parametrize("command", [[], ["stats"], ["check"], ["diff", "empty.jsonl"]])
def test_allow_empty_makes_an_empty_input_a_list_of_no_entries(command):
    refused = cli(*command, save("empty.jsonl", ""))
    assert refused.code in (1, 3)
    assert "--allow-empty" in refused.err + refused.out
    assert cli(*command, "empty.jsonl", "--allow-empty").code == 0


@pytest.mark.parametrize(
    "delta", [f"{B}\tremoved\n{C}\tremoved\n", f"url,action\n{C},DELETE\n", f"{C} removed\n"]
)
def test_a_removal_without_a_status_column_does_not_add_its_page(delta):
    done = applied(delta)
    assert (done.code, done.out) == (1, "")
    assert "a header such as url,status" in done.err


def test_rows_match_without_stripped_parameters_night_after_night():
    delta = save("delta.csv", f"url,status\n{B}?utm=1,removed\n{C}?utm=1,added\n")
    save("s.xml", OLD)
    for _ in range(2):
        cli("s.xml", "--apply", delta, "--strip-param", "utm", "-o", "s.xml")
        assert cli("s.xml").locs == [A, C]


@pytest.mark.parametrize("delta", ["", "url,stock\n", f"url,stock\n{A},5\n"])
def test_where_may_name_a_column_of_the_delta_on_a_quiet_day(delta):
    done = applied(delta, "--where", "stock!=0")
    assert (done.code, done.locs) == (0, [A, B])


@pytest.mark.parametrize("null", ["NULL", "\\N"])
def test_a_databases_null_is_no_status(null):
    assert applied(f"loc,status\n{C},{null}\n").locs == [A, B, C]


def test_a_row_with_an_unknown_status_is_saved_in_rejects():
    applied(f"url,status\n{A},gone\n", "--rejects", "r.jsonl")
    record = json.loads(Path("r.jsonl").read_text())["record"]
    assert record == {"loc": A, "extra": {"status": "gone"}}


def test_changed_may_name_flat_columns():
    header = "url,image_loc,hreflang_de,hreflang_fr"
    done = applied(
        f"{header},changed\n{A},{C}.png,,,image_loc hreflang_de\n",
        old=f"{header}\n{A},{B}.png,{B},{C}\n",
    )
    assert done.entries == [
        {"loc": A, "alternates": [{"hreflang": "fr", "href": C}], "images": [{"loc": f"{C}.png"}]}
    ]


def test_the_closing_line_counts_erased_values():
    assert "0 removed, 2 values erased" in applied(f"loc,changed\n{A},priority lastmod\n").err


def test_extra_may_come_as_the_text_of_a_csv_cell():
    row = {"loc": B, "changed": "extra", "extra": '{"stock":"6"}'}
    assert applied(json.dumps(row)).entries[1] == {"loc": B, "extra": {"stock": "6"}}
