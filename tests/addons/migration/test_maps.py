"""Redirect sheets as they come, and the account of a rewrite."""

import json
import sqlite3

import pytest
from hypothesis import given, strategies as st

import convert
from tests.formats import books
from tests.support import SITE, A, B, C, cli, files, locs, pages, run_process, save

D = f"{SITE}/d"
NEW = "https://new.example"


def mapped(table, entries=(A, B), **options):
    report = convert.Report()
    stream = convert.rewrite(entries, rewrite_map=save("map", table), report=report, **options)
    return locs(stream), report


@pytest.mark.parametrize(
    "rows",
    [
        [["Old URL", "New URL"], [A, C]],
        [
            ["Redirect plan"],
            [],
            ["#", "Target", "Notes", "Source", "Status"],
            [1, C, "see Ann", A, 301],
        ],
        [["newUrl", "New title", "oldUrl", "Old title"], [C, "C", A, "A"]],
        [["Redirect to", "Redirect from"], ["/c", "/a"]],
        [["Address", "Status Code", "Redirect URL"], [A, 301, C]],
        [["Neue URL", "Alte URL"], [C, "/a"]],
        [["Vorher", "Nachher"], [A, "/c"]],
        [["/a", "/c"]],
        [["Old", "New"], ["example.com/a", "example.com/c"], ["", "/fresh"]],
    ],
)
@pytest.mark.parametrize(
    "make",
    [
        books.as_csv,
        lambda rows: books.xlsx(
            {"Crawl": [["URL"], [B]] * (len(rows) > 1 and rows[0][0] != "Vorher"), "S": rows}
        ),
    ],
    ids=["csv", "xlsx"],
)
def test_sheets_as_they_come(rows, make):
    assert mapped(make(rows))[0] == [C, B]


def test_links_in_a_workbook():
    rows = [["Old page", "New page"], [books.Link("About", A), books.Link("Team", C)]]
    assert mapped(books.xlsx({"S": rows}))[0] == [C, B]


def test_two_sheets_that_would_do():
    data = books.xlsx({name: [["old", "new"], [A, to]] for name, to in (("v1", C), ("v2", D))})
    with pytest.raises(convert.InputError, match="pass map_sheet='NAME'"):
        mapped(data)
    assert mapped(data, map_sheet="v2")[0] == [D, B]


def test_a_path_stands_on_the_entrys_own_host():
    entry = {
        "loc": "http://de.example/th%C3%A9",
        "alternates": [{"hreflang": "en", "href": f"{SITE}/thé"}],
        "images": ["https://cdn.example/thé", "http://de.example/thé"],
    }
    [moved] = convert.rewrite([entry], rewrite_map=save("map", "/thé,/tea\n"))
    assert (moved.loc, moved.alternates[0].href) == ("http://de.example/tea", f"{SITE}/tea")
    assert locs(moved.images) == ["https://cdn.example/thé", "http://de.example/tea"]


def test_a_path_follows_its_host_to_the_new_domain():
    assert mapped("/a,/c\n", rewrite={SITE: NEW})[0] == [f"{NEW}/c", f"{NEW}/b"]


def test_a_whole_url_comes_before_a_path():
    assert mapped(f"old,new\n/a,/c\n{A},/d\n", [A, f"{NEW}/a"])[0] == [D, f"{NEW}/c"]


@pytest.mark.parametrize("target", ["410", "410 Gone", "Delete"])
def test_a_page_that_is_gone_is_dropped_and_counted(target):
    save("map.csv", f"old,new\n/a,{target}\n")
    entries = [{"loc": A}, {"loc": B, "alternates": [{"href": A}, {"href": B}]}]
    done = cli(
        "--rewrite-map",
        "map.csv",
        "--redirects",
        "r.csv",
        stdin="\n".join(map(json.dumps, entries)),
    )
    assert (done.code, done.entries) == (0, [{"loc": B, "alternates": [{"href": B}]}])
    assert done.err.endswith("2 read, 1 written, 0 left out, 1 gone\n")
    assert f"<stdin>:2: gone: dropped its link to {A}" in done.err
    assert files()["r.csv"] == f"from,to\n{A},410\n".encode()


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (f"{C},{D}\n{A},{B}\n{B},{C}\n", [D, D]),
        ("/a,/b\n/b,/c\n/c,/c\n/c,/c\n", [C, C]),
        (f"{A},/b\n/b,{C}\n/c,/d\n", [D, D]),
        ("/a,/b\n/b,410\n", []),
        (f"/a,{NEW}/b\n/b,{NEW}/a\n", [f"{NEW}/b", f"{NEW}/a"]),
    ],
)
def test_chains_are_resolved_to_their_end(table, expected):
    assert mapped(table)[0] == expected


PATHS = [f"/{name}" for name in "pqrs"]
ADDRESSES = st.sampled_from([host + path for host in ("", SITE, NEW) for path in PATHS])


def step_by_step(rows, url):
    """None for a loop."""
    home = url[:-2]
    for _ in range(50):
        new = rows.get(url, rows.get(url[-2:], url) if url[:-2] == home else url)
        if (new := url[:-2] + new if new.startswith("/") else new) in (url, "410"):
            return new.removeprefix("410")
        url = new
    return None


@given(st.dictionaries(ADDRESSES, ADDRESSES | st.just("410"), min_size=1, max_size=6))
def test_any_map_gives_what_following_it_step_by_step_does(rows):
    listed = [host + path for host in (SITE, NEW, "https://third.example") for path in PATHS]
    ends, table = (
        [step_by_step(rows, url) for url in listed],
        books.as_csv([("old", "new"), *rows.items()]),
    )
    if None in ends:
        with pytest.raises(convert.InputError, match="loop"):
            mapped(table, listed)
    else:
        assert mapped(table, listed)[0] == list(filter(None, ends))


def test_a_long_chain():
    steps = pages(5000)
    table = "".join(f"{old},{new}\n" for old, new in zip(steps, [*steps[1:], A], strict=True))
    assert set(mapped(table, steps)[0]) == {A}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("/x,/y\n/a,/b\n/y,/z\n/z,/x", ":2: bad-map: the redirects on lines 2, 4, 5 loop"),
        ("/w,/x\n/x,/y\n/y,/x", ":3: bad-map: the redirects on lines 3, 4 loop"),
        (f"/a,{B}\n{B},/a", "lines 2, 3 loop"),
        (
            f"{A},{B}\n/x,/y\nHTTPS://example.com/%61,{C}",
            ":4: bad-map: .* two different targets, on lines 2 and 4",
        ),
        ("/a,/b\n/a,410", "on lines 2 and 3: '/b' and none"),
        ("/a,/b\n/a,Keep", "on lines 2 and 3: '/b' and '/a'"),
        ("/x/*,/y/*\n/y/*,/x/z/*\n/a,/x/a", "lines 2, 3, 4 loop"),
        ("/a/*,/b/*\n/b/*,/a/*\n/a,/a/x", "lines 2, 3, 4 loop"),
    ],
)
def test_a_map_that_cannot_be_right_fails_with_its_lines(rows, message):
    with pytest.raises(convert.InputError, match=message):
        mapped(f"from,to\n{rows}")


@pytest.mark.parametrize(
    "table", [f"x,y,z\n{A},{B},{C}\n", f"URL,Notes\n{A},\n", f"URL,New title\n{A},\n"]
)
def test_columns_that_cannot_be_told(table):
    with pytest.raises(convert.InputError, match=r"as in map_column='old=\w+' map_column='new="):
        mapped(table)


def test_unused_rows_are_noted_with_their_near_miss():
    table = f"old,new\n/nowhere,/x\nhttp://example.com/a,/x\nhttps://example.com/B,/x\n/c/,/x\n{D},/x\n/other,/x\n"
    _, report = mapped(table, [A, B, C, D])
    assert (report.counts, report.rewritten) == ({"unused-row": 5}, {"--rewrite-map map": 1})
    assert [(p.line, p.message.partition(", but nearly ")[2]) for p in report.problems] == [
        (3, A),
        (4, B),
        (5, C),
    ]


def test_each_rewrite_gives_an_account():
    entries = json.dumps({"loc": A + "?utm_x=1", "images": [B]}) + f"\n{C}\n"
    done = cli(
        "--rewrite",
        f"{SITE}={NEW}",
        "--strip-param",
        "utm_*",
        "--strip-param",
        "sid",
        "--report",
        "r.json",
        stdin=entries,
    )
    assert (done.code, done.err.splitlines()[:2]) == (
        0,
        [f"--rewrite {SITE}={NEW} changed 3 URLs", "--strip-param utm_* sid changed 1 URL"],
    )
    assert list(json.loads(files()["r.json"])["rewritten"].values()) == [3, 1]


@pytest.mark.parametrize(
    ("option", "code"),
    [
        (["--rewrite", f"http://example.com={NEW}"], 3),
        (["--rewrite-map", "map.csv"], 3),
        (["--strip-param", "x"], 0),
    ],
)
def test_a_rewrite_that_changes_nothing_is_a_finding(option, code):
    save("map.csv", "/x,/y\n")
    done = cli(save("a.txt", A), *option, "-o", "a.txt")
    assert (done.code, "no-effect" in done.err) == (code, bool(code))
    assert cli("a.txt", *option, "--limit", "1").code == 0


def test_the_redirects_have_every_row():
    mapped(f"old,new\n/unlisted,/a\n{NEW}/x,410\n/a,/c\n/same,/same\n", redirects="r.csv")
    assert files()["r.csv"].decode() == f"from,to\n{A},{C}\n{SITE}/unlisted,{C}\n{NEW}/x,410\n"


@pytest.mark.parametrize("make", [books.as_csv, lambda rows: books.xlsx({"S": rows})])
@pytest.mark.parametrize(
    ("header", "one", "other", "is_temporary"),
    [
        (["Status"], [302], [301], True),
        (["statusCode"], [307], [None], True),
        (["Redirect type"], ["Temporary"], ["Permanent"], True),
        (["Weiterleitung"], [302], [301], True),
        (None, [302], [301], True),
        (None, ["302.0"], ["301.0"], True),
        (["Status"], ["3.02E+02"], ["\uff13\uff10\uff11"], True),
        (None, ["\uff13\uff10\uff12"], ["3.01E+02"], True),
        (["code", "hits", "status"], [302, 1, "active"], [301, 302, "active"], True),
        (["Status"], ["301 (was 302)"], [301], False),
        (["Status Code"], [302], [200], False),
        (["Current status"], [302], [301], False),
        (["Clicks"], [302], [12], False),
        (["Type"], ["Template"], ["Page"], False),
    ],
)
def test_a_status_may_make_a_redirect_temporary(make, header, one, other, is_temporary):
    rows = [["Old", "New", *header]] if header else []
    _, report = mapped(make([*rows, [A, C, *one], [B, D, *other]]), redirects="r.csv")
    written = files()["r.csv"]
    usual, temporary = f"from,to\n{A},{C}\n{B},{D}\n", f"from,to,status\n{A},{C},302\n{B},{D},301\n"
    assert written.decode() == (temporary if is_temporary else usual)
    assert report.counts["temporary"] == is_temporary
    mapped(written, redirects="r.csv")
    assert files()["r.csv"] == written


@pytest.mark.parametrize("sites", [[SITE], [""], [SITE, ""]])
def test_a_chain_is_temporary_up_to_its_last_temporary_row(sites):
    steps = [f"{sites[n % len(sites)]}/{n},/{n + 1},{302 if n == 5 else 301}\n" for n in range(9)]
    filler = [f"{page},{B},301\n" for page in pages(3000)]
    mapped("old,new,status\n" + "".join(steps[::2] + filler + steps[1::2]), redirects="r.csv")
    rows = [row for row in files()["r.csv"].decode().splitlines()[1:] if "/page/" not in row]
    assert sorted(rows) == [f"{SITE}/{n},{SITE}/9,{302 if n <= 5 else 301}" for n in range(9)]


def test_the_databases_work_grows_no_faster_than_a_temporary_chain(monkeypatch):
    def steps_for(length):
        steps = []

        def counting(*arguments, **more):
            database = connect(*arguments, **more)
            database.set_progress_handler(lambda: steps.append(1), 1000)
            return database

        monkeypatch.setattr(sqlite3, "connect", counting)
        mapped(
            "".join(f"/{n},/{n + 1},{301 + (n == length)}\n" for n in range(1, length + 1))
            + "/a,/b,302\n"
        )
        return len(steps)

    connect = sqlite3.connect
    assert steps_for(3000) < 20 * steps_for(300)


def test_an_unlisted_path_is_written_once_for_a_host():
    mapped("/x,/y\n", ["http://example.com/a", B], redirects="r.csv")
    assert files()["r.csv"].decode() == f"from,to\n{SITE}/x,{SITE}/y\n"


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_batch_gives_one_account(jobs):
    save("in/a.txt", A)
    save("in/b.txt", B)
    save("map.csv", "/a,/c\n/x,/y\n")
    done = run_process(
        "in", "--out-dir", "out", "--rewrite-map", "map.csv", "--redirects", "r.csv", "--jobs", jobs
    )
    assert (done.code, done.err.count("unused-row"), done.err.count("changed 1 URL")) == (0, 1, 1)
    assert files()["r.csv"].decode() == f"from,to\n{A},{C}\n{SITE}/x,{SITE}/y\n"
    assert run_process("in", "--out-dir", "out", "--rewrite", f"{A}={C}", "--jobs", jobs).code == 0
    assert run_process("in", "--out-dir", "out", "--rewrite", f"{D}={C}", "--jobs", jobs).code == 3


@pytest.mark.parametrize("name", ["map", "map.csv", "map.jsonl", "map.xlsx"])
@pytest.mark.parametrize("text", ["", "\ufeff\n \n", "# To do\n"])
def test_an_empty_map_is_refused_with_advice_for_a_map(name, text):
    with pytest.raises(convert.InputError, match="the map is empty; fill in") as caught:
        list(convert.rewrite([A], rewrite_map=save(name, text)))
    assert name in str(caught.value)
