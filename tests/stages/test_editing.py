"""--strip-param, --set and --drop."""

import pytest

import convert
from tests.support import A, B, C, cli, locs


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("?utm_a=1&q=a+b%20&&utm_b#x?utm_c", "?q=a+b%20&#x?utm_c"),
        ("?utm_a=1&sid=2", ""),
        ("?", "?"),
        ("?xsid=1", "?xsid=1"),
    ],
)
def test_strip_param(before, after):
    assert locs(convert.rewrite([A + before], strip_param=["utm_*", "sid"])) == [A + after]


def test_set_and_drop():
    table = f"URL,lastmod,Own,Keep,image_loc,image_title\n{A},2024-03-05,x,y,{B},T\n"
    edits = (
        "--set",
        "priority=0,3",
        "--set",
        "Team=web",
        "--drop",
        "lastmod,own",
        "--drop",
        "images.title",
    )
    assert cli(*edits, stdin=table).entries == [
        {"loc": A, "priority": 0.3, "images": [{"loc": B}], "extra": {"Keep": "y", "Team": "web"}}
    ]
    assert (
        cli(*edits, "-t", "csv", stdin=table)
        .out.partition("\n")[0]
        .endswith("extensions,Keep,Team,extra")
    )


def test_drop_reports_a_name_that_nothing_has():
    table = f"URL,Own,image_loc,image_title\n{A},,{B},T\n"
    done = cli("--drop", "own,priority,image_title,lastmdo,images.titel", stdin=table)
    assert done.entries == [{"loc": A, "images": [{"loc": B}]}]
    assert [line.split("'")[1] for line in done.err.splitlines()[:-1]] == [
        "lastmdo",
        "images.titel",
    ]


def test_strip_param_reaches_every_url_and_counts_up_to_a_limit():
    link = '<xhtml:link xmlns:xhtml="http://www.w3.org/1999/xhtml" rel="amphtml" href="{}"/>'.format

    def entry(page, query):
        return {
            "loc": page + query,
            "images": [{"loc": C + query}],
            "extensions": [link(C + query)],
        }

    report = convert.Report()
    stripped = convert.rewrite([entry(A, "?utm_a=1"), entry(B, "?utm_a=1")], strip_param="utm_*")
    assert [each.to_dict() for each in convert.limit(stripped, 1, report=report)] == [entry(A, "")]
    assert report.rewritten == {"--strip-param utm_*": 3}
