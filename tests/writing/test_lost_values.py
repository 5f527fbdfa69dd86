"""Which values count as lost when an output is written, and which nobody misses."""

import io
from pathlib import Path

import pytest

import convert
from tests.support import SITE, A, B, save

UNREAD = f"url,lastmod\n{A},2024-03-05\n{B},last spring\n"


def converted(data, to, **options):
    report = convert.Report()
    convert.run(io.BytesIO(data.encode()), output=io.BytesIO(), to=to, report=report, **options)
    return report


@pytest.mark.parametrize(
    ("to", "options"),
    [("xml", {}), ("rss", {}), ("xml", {"sort": "loc"}), ("csv", {"fields": "loc,lastmod"})],
)
def test_an_unread_value_that_the_output_lacks_is_a_loss(to, options):
    report = converted(UNREAD, to, **options)
    assert [problem.line for problem in report.problems if problem.code == "lost-value"] == [3]
    assert (report.has_findings, report.unheld) == (1, {})


@pytest.mark.parametrize(
    ("to", "options"),
    [
        ("jsonl", {}),
        ("xlsx", {}),
        ("txt", {}),
        ("csv", {"fields": "loc,lastmod,invalid_lastmod"}),
        ("xml", {"fields": "loc"}),
        ("xml", {"drop": "lastmod"}),
        ("xml", {"set": "lastmod=2024-01-01"}),
        ("xml", {"exclude": "/b"}),
    ],
)
def test_it_is_no_loss_if_it_is_kept_or_not_wanted(to, options):
    assert not converted(UNREAD, to, **options).has_findings


def test_a_script_without_a_report_gets_an_error_and_no_file():
    stored = [{"loc": A, "extra": {"invalid_priority": "high"}}]
    with pytest.raises(convert.LossError, match="lost-value: priority 'high'"):
        convert.write(stored, "out.xml")
    assert not Path("out.xml").exists()


def test_a_null_that_was_stored_as_invalid_is_no_loss():
    data = f'{{"loc": "{A}", "extra": {{"invalid_lastmod": "NULL"}}}}'
    assert not converted(data, "xml").has_findings


def test_every_lost_value_is_counted():
    data = "url,lastmod,priority\n" + f"{A},soon,high\n" * 700
    report = converted(data, "xml")
    assert (report.counts["lost-value"], report.written) == (1400, 700)


def test_writing_what_an_engine_rejects_is_a_finding_and_no_loss():
    data = f'{{"loc": "{A}", "videos": [{{"title": "Brewing", "player_loc": "{A}/v"}}]}}'
    report = converted(data, "xml")
    assert (set(report.counts), report.has_findings, report.left_out) == (
        {"invalid-output"},
        True,
        0,
    )
    assert not converted(data, "jsonl").has_findings


PRODUCTS = "Slug,state,title\na,live,A\nb,draft,B\n"
TEMPLATE = {"loc": SITE + "/{slug}"}


def test_only_the_columns_that_the_run_did_not_use_are_reported():
    assert converted(PRODUCTS, "xml", column=TEMPLATE).unheld == {"title": 2, "extra": 2}
    options = {"column": TEMPLATE, "where": "state=live", "set": "own=1"}
    assert converted(PRODUCTS, "xml", **options).unheld == {"title": 1}


def test_the_columns_that_a_probe_added_are_not_reported(server):
    server.routes["/a"] = "<html></html>"
    report = converted(f"{server.url}/a", "xml", probe=True, base_url=server.url)
    assert ("/a" in server.paths, report.written, report.unheld) == (True, 1, {})


def test_the_column_that_splits_the_output_is_not_reported():
    source = save("in.csv", f"url,state\n{A},live\n{B},draft\n")
    assert convert.run(source, output="out.txt", split_by="state").report.unheld == {}


@pytest.mark.parametrize("name", ["state", "title"])
def test_a_used_column_still_keeps_an_input_from_being_overwritten(name):
    save("in.csv", data := f"url,{name}\n{A},live\n")
    with pytest.raises(convert.LossError, match=f"would lose '{name}'"):
        convert.run("in.csv", output="in.csv", to="txt", where=f"{name}=live")
    assert Path("in.csv").read_text() == data
