"""A redirect sheet is read as its author meant it, and an unclear cell decides nothing."""

import io
import json
import os

import pytest
from hypothesis import given, strategies as st

import convert
from convert.addons.migration import sheet
from convert.addons.migration.moving import PrefixMove
from convert.addons.migration.redirects import Redirects
from tests.formats import books
from tests.support import SITE, A, B, C, cli, files, locs, save, start

NEW = "https://new.example"


def run(table, paths=("/a", "/b"), **options):
    """Return the new paths of the pages, and the findings as their codes and lines."""
    problems = []
    options.setdefault("rewrite_map", save("map", table))
    report = convert.Report(on_problem=problems.append)
    pages = [SITE + path for path in paths]
    found = locs(convert.rewrite(pages, report=report, **options))
    findings = [(p.code, p.line) for p in problems if p.code in ("undecided-row", "pattern-row")]
    return [url.removeprefix(SITE) for url in found], findings


def fate(header, row, **options):
    """Return what one row does to /a, beside a row that plainly moves /b."""
    names = header.split(",")
    plain = [{"Old": "/b", "New": "/b2"}.get(name, "") for name in names]
    paths, findings = run(f"{header}\n{','.join(plain)}\n{row}\n", **options)
    assert paths.pop() == "/b2"
    if findings:
        assert paths == ["/a"]
        assert [line for _, line in findings] == [3]
        return findings[0][0].removesuffix("-row")
    return {"": "gone", "/a": "stays"}.get(path := "".join(paths), path)


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        *[(word, "gone") for word in ("410", "410.0", "410 (Gone)", "DELETE", "To be removed")],
        *[(word, "stays") for word in ("Keep", "No change", "keep as is", "same URL", "bleibt")],
        *[
            (cell, "undecided")
            for cell in (
                *("", "-", "TBD", "n/a", "?", "404", "301", "#REF!", "homepage", "ask Ann"),
                *("Do not delete", "delete?", "remove noindex", "keep/delete", "TBD-slug/x"),
                *("/c (check with legal)", "/c - ask Ann", "/c or /d", "/c;/d", "/c?", "../c"),
                *("/c,/d", "mailto:a@example.com", "<front>", "https:/example.com/c"),
            )
        ],
        *[(cell, "pattern") for cell in ("/c/*", "/c/$1", "/c/:slug", "/c/{id}")],
        *[(path, path) for path in ("/My Report.pdf", "/Tea_(drink)", "/under-$5", "/c?a[]=1")],
        ("shop/c", "/shop/c"),
        ("c.html", "/c.html"),
        ("index.php/c", "/index.php/c"),
        ("example.com/c", "/c"),
    ],
)
def test_what_a_target_decides(target, expected):
    assert fate("Old,New", f"/a,{target}") == expected


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("Action", "Delete,", "gone"),
        ("Action", "Delete", "gone"),
        ("Action", "410,/c", "gone"),
        ("Status", "Removed,/c", "gone"),
        ("Action", "Keep,", "stays"),
        ("Action", "Keep,/a", "stays"),
        ("Action", f"Keep,{NEW}/a", f"{NEW}/a"),
        ("Action", "Keep,/c", "undecided"),
        ("Action", "Keep,410", "undecided"),
        ("Action", "301,", "undecided"),
        ("Action", "301", "undecided"),
        ("Action", "Merge,/c", "/c"),
        ("Action", "Delete and redirect,/c", "/c"),
        ("Action", "301 or 410,/c", "undecided"),
        ("Action", "Do not redirect,/c", "undecided"),
        *[
            ("Action", f"{word},/c", "undecided")
            for word in ("Rejected", "Remove redirect", "Canonical", "Noindex", "404")
        ],
        ("Status", "Not approved,/c", "undecided"),
        ("Status", "Done,/c", "/c"),
        ("type", "pass,/c", "undecided"),
        ("Delete?", "Yes,/c", "gone"),
        ("Delete?", "No,/c", "/c"),
        ("Delete?", "ask,/c", "undecided"),
        ("Action", "TBD,/c", "undecided"),
        ("Status Code", "200,", "stays"),
        ("Status Code", "200,/c", "/c"),
        ("Status Code", "404,", "undecided"),
        ("Current status", "410,/c", "/c"),
        ("Current status", "410,", "gone"),
        ("New status", "410,/c", "gone"),
        ("Status", "disabled,/c", "stays"),
        ("Status", "disabled,410", "stays"),
        ("Enabled", "False,/c", "stays"),
        ("Enabled", "True,/c", "/c"),
        ("isDisabled", "1,/c", "stays"),
        ("type", "error,/unknown", "undecided"),
        ("type,code", "error,410,/unknown", "gone"),
        ("Action,Status", "Delete,No redirect,", "gone"),
        ("regex", "1,/c", "pattern"),
        ("Clicks", "410,/c", "/c"),
        ("Product code", "410,/c", "/c"),
        ("Notes", "remove,/c", "/c"),
    ],
)
def test_what_another_column_decides(header, cells, expected):
    assert fate(f"Old,{header},New", f"/a,{cells}") == expected


@pytest.mark.parametrize("row", ["/a", '/a,"/c" x"', "/a (old),/c", "see above,/c"])
def test_a_broken_row_does_not_fail_the_sheet(row):
    assert fate("Old,New", row + "\n/x,/y") == "undecided"


@pytest.mark.parametrize(("setting", "expected"), [("keep", "stays"), ("gone", "gone")])
def test_blank_target_settles_only_the_blank_ones(setting, expected):
    assert fate("Old,New", "/a,", blank_target=setting) == expected
    assert fate("Old,New", "/a,TBD", blank_target=setting) == "undecided"
    assert fate("Old,New", "Products,", blank_target=setting) == "undecided"
    assert fate("Old,New", "/a", blank_target=setting) == "undecided"
    assert fate("Old,Status,New", "/a,200,", blank_target=setting) == "stays"


def test_rows_of_uneven_length_need_no_header():
    table = "/a,/c,301\n/b\n/x,/y\n"
    assert run(table) == (["/c", "/b"], [("undecided-row", 2)])


def test_a_temporary_redirect_under_an_action_header():
    run("Old,Action,New\n/a,302,/c\n/b,Keep,\n", redirects="r.csv")
    assert f"{A},{C},302" in files()["r.csv"].decode()


def test_an_undecided_row_gets_no_rule_and_yields_to_one_that_decides():
    assert run("Old,New\n/a,TBD\n/b,\n/b,/c\n", redirects="r.csv")[0] == ["/a", "/c"]
    assert files()["r.csv"].decode() == f"from,to\n{B},{C}\n"


def test_a_kept_page_follows_its_site_but_no_other_rule():
    rules = ["/blog/=/news/", f"{SITE}={NEW}/shop"]
    assert run("Old,New\n/blog/a,Keep\n", ["/blog/a"], rewrite=rules)[0] == [f"{NEW}/shop/blog/a"]


@pytest.mark.parametrize("make", [books.as_csv, lambda rows: books.xlsx({"S": rows})])
@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([["source", "target"], ["a", "c"]], {}),
        ([["Plan"], ["old_url", "new_url"], ["a", "/c"]], {}),
        ([["Destination URL", "Redirect"], [C, A]], {}),
        ([["Address", "Canonical", "Redirect URL"], [A, B, C]], {}),
        ([["Target", "Redirect URL"], [C, A]], {}),
        ([["Source", "Current target"], [A, C]], {}),
        ([["Old target", "New target"], [A, C]], {}),
        ([["P", "Q", "R"], [B, C, A]], {"map_column": {"old": "r", "new": "2"}}),
        ([["P", "Q"], [C, A]], {"map_column": "new=P"}),
        ([["P", "Q"], ["c", "a"]], {"map_column": ["new=P", "old=Q"]}),
        ([[B, C, A]], {"map_column": ["old=3", "new=2"]}),
    ],
)
def test_the_columns_are_found(make, rows, options):
    assert run(make(rows), **options) == (["/c", "/b"], [])


def test_a_column_number_does_not_fit_a_sheet_of_notes():
    notes = [["Land", "Pages"], ["DK", 3], ["See", SITE]]
    book = books.xlsx({"Notes": notes, "Plan": [[A, C, B], [f"{SITE}/x", C, B]]})
    assert run(book, map_column=["old=1", "new=2"]) == (["/c", "/b"], [])


def test_a_chosen_status_column_replaces_the_usual_one():
    table = "Old,New,Status,Verdict\n/a,/c,410,\n/b,/c,301,delete\n"
    assert run(table, map_column="status=Verdict") == (["/c"], [])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (f"Source,Address,Final Address\n{A},{B},{C}\n", {}, "as in map_column='old=Address'"),
        (f"Address,Status Code,Canonical\n{A},200,{B}\n", {}, "cannot tell which"),
        ("Old,New\n/a,/b\n", {"map_column": "old=Was"}, "'Was', and the columns are 'Old', 'New'"),
        ("Old,New\n/a,/b\n", {"map_column": "from=Old"}, "one of old, new, status"),
        ("Old,New\n/a,/b\n", {"map_sheet": "Plan"}, "no map has such a sheet"),
    ],
)
def test_unclear_columns_and_sheets_fail(table, options, message):
    with pytest.raises(convert.ConvertError, match=message):
        run(table, **options)


MERGED = [["Old", "New"], ["/a", "/c"], ["/b", None], ["/d", None]]


def merged_xlsx(target="/c"):
    data = books.xlsx({"S": [MERGED[0], ["/a", target], *MERGED[2:]]})
    merge = b'</sheetData><mergeCells><mergeCell ref="B2:B3"/></mergeCells>'
    part = "xl/worksheets/sheet1.xml"
    return books.patched(data, part, lambda xml: xml.replace(b"</sheetData>", merge))


def merged_ods():
    def span(xml):
        before, tag, after = xml.rpartition(b'office:value-type="string"><text:p>/c')
        return before + b'table:number-rows-spanned="2" ' + tag + after

    return books.patched(books.ods({"S": MERGED}), "content.xml", span)


def merged_xls():
    import xlwt

    page = (book := xlwt.Workbook()).add_sheet("S")
    for line, (old, _) in enumerate(MERGED):
        page.write(line, 0, old)
    page.write(0, 1, "New")
    page.write_merge(1, 2, 1, 1, "/c")
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "make", [merged_xlsx, merged_ods, merged_xls, lambda: merged_xlsx(books.Link("Team", C))]
)
def test_a_merged_cell_applies_to_all_its_rows(make):
    assert run(make(), ["/a", "/b", "/d"]) == (["/c", "/c", "/d"], [("undecided-row", 4)])


def test_several_files_and_sheets_form_one_map():
    rows = {"en": ["/a", "/x"], "de": ["/b", "/y"], "draft": ["/b", "/z"]}
    book = save("m.xlsx", books.xlsx({name: [["Old", "New"], row] for name, row in rows.items()}))
    single = save("n.xlsx", books.xlsx({"Other": [["Old", "New"], ["/y", "/d"]]}))
    maps = [book, save("m.csv", "/x,/c\n"), single]
    assert run("", rewrite_map=maps, map_sheet=["en", "de"])[0] == ["/c", "/d"]
    with pytest.raises(convert.InputError, match=r"\[draft\]:2: .* lines 2 of m.xlsx\[de\] and 2"):
        run("", rewrite_map=maps, map_sheet=["de", "draft"])


def test_a_redirect_above_the_table_is_a_finding():
    table = "/x,/y\nAddress,Redirect URL\n/a,/c\n"
    assert run(table) == (["/c", "/b"], [("undecided-row", 1)])


@pytest.mark.parametrize(
    "row",
    [
        "/blog/*,/news/*",
        "/blog/*,/news/:splat",
        "/blog/(.*),/news/$1",
        r"^\/blog\/(.*)$,/news/$1",
        "/blog/:path*,/news/:path*",
        "/blog*,/news*",
        "blog/*,news/*",
        f"{SITE}/blog/*,{SITE}/news/*",
        "example.com/blog/*,/news/*",
    ],
)
def test_a_wildcard_moves_its_prefix(row):
    paths = ["/blog/", "/blog/a/b?c", "/blogger", "/en/blog/a"]
    assert run(f"Old,New\n{row}\n", paths) == (["/news/", "/news/a/b?c", *paths[2:]], [])


@pytest.mark.parametrize(
    "row",
    [
        r"/(\d+)/(.+),/$2",
        "/blog/*/amp,/news",
        "/*.html,/x",
        "/item-*,/shop/*",
        "/blog/:slug,/news/:slug",
        "/blog/{slug},/news",
        "^/a$,/c",
        "/blog/[slug],/news/[slug]",
        "/%year%/%postname%/,/c",
        "/(blog)/(.*),/$1",
        "/blog/(.+),410",
        "/index.*,/c",
        "/(a|b),/c",
        "/[0-9]+,/c",
        "/blog/*,/search?q=$1",
        "/blog/*,/news/$1/amp",
        "/a?*,/c",
    ],
)
def test_any_other_pattern_is_a_finding_and_no_rule(row):
    assert fate("Old,New", row, redirects="r.csv") == "pattern"
    assert files()["r.csv"].decode() == f"from,to\n{B},{B}2\n"


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("/p/*,/q/*\n/p/a,/x", ["/x", "/q/b/c"]),
        ("/p/*,/q/*\n/p/b/*,/x/*", ["/q/a", "/x/c"]),
        ("/p/*,/one", ["/one", "/one"]),
        ("/p/*,/p/a", ["/p/a", "/p/a"]),
        ("/p/*,410\n/p/a,Keep", ["/p/a"]),
        ("/p/*,410\n/p/a,TBD", ["/p/a"]),
        ("/p/*,410\n/p/b/*,TBD", ["/p/b/c"]),
        ("/p/*,410\n/p/b/*,Keep", ["/p/b/c"]),
        ("/p/*,410\n/p/x,/p/a", ["/p/a"]),
        ("/q/*,410\n/p/a,/q/new", ["/q/new", "/p/b/c"]),
        ("/p/*,/p/\n/x,/p/a", ["/p/a", "/p/"]),
        ("/p/*,/p/a/*", ["/p/a", "/p/a/b/c"]),
        ("/*,/\n/p/b/*,/q/*", ["/", "/q/c"]),
        ("/p/*,/p/b/*", ["/p/b/a", "/p/b/c"]),
        ("/p/*,/q/*\n/q/*,/r/*\n/r/a,/x", ["/x", "/r/b/c"]),
        ("/p/a,/q/x\n/q/*,/r/*", ["/r/x", "/p/b/c"]),
        ("/p/*,/q/\n/q/,/x", ["/x", "/x"]),
    ],
)
def test_wildcards_among_other_rows(rows, expected):
    assert run(f"Old,New\n{rows}\n", ["/p/a", "/p/b/c"])[0] == expected


@pytest.mark.parametrize("page", ["/p/a/", "/p/A", "/p/a?page=2"])
@pytest.mark.parametrize(("target", "is_finding"), [("Keep", False), ("TBD", True), ("/x", True)])
def test_a_wildcard_takes_no_page_that_nearly_has_a_row(page, target, is_finding):
    paths, findings = run(f"Old,New\n/p/a,{target}\n/p/*,410\n", [page])
    assert (paths, findings) == ([page], [("undecided-row", 2)] if is_finding else [])


def test_the_rules_spare_a_kept_page_with_either_last_slash():
    table = save("m.csv", "Old,New\n/p/a,Keep\n/p/*,410\n")
    convert.run(rewrite_map=table, redirects="r.csv", base_url=SITE)
    assert f"{SITE}/p/a/,{SITE}/p/a/\n" in files()["r.csv"].decode()


def test_a_near_miss_that_agrees_with_the_wildcard_is_no_finding():
    assert run("Old,New\n/p,/q\n/p/*,/q/*\n", ["/p/"]) == (["/q/"], [])


def test_a_regular_expression_also_changes_a_page_under_a_wildcard():
    options = {"rewrite_regex": r"\.html$=/", "redirects": "r.csv"}
    assert run("/p/*,/q/*\n", ["/p/a.html"], **options)[0] == ["/q/a/"]
    assert f"{SITE}/p/*,{SITE}/q/*" in files()["r.csv"].decode()


def test_whole_targets_on_the_old_host_follow_it():
    assert run(f"{A},{C}\n{B},{B}\n", rewrite={SITE: NEW})[0] == [f"{NEW}/c", f"{NEW}/b"]


def test_rows_hold_for_the_www_twin_of_their_host():
    www = "https://www.example.com"
    table = save("m.csv", f"{A},/x\n{B},Keep\n{SITE}/unlisted,/y\n{SITE}/p/*,/q/*\n")
    pages = [f"{www}/a", f"{www}/b", f"{www}/p/1"]
    moved = convert.rewrite(pages, rewrite_map=table, rewrite={www: NEW}, redirects="r.csv")
    assert locs(moved) == [f"{NEW}/x", f"{NEW}/b", f"{NEW}/q/1"]
    rows = files()["r.csv"].decode()
    assert f"{www}/unlisted,{NEW}/y" in rows
    assert SITE not in rows


def test_a_chain_gets_a_note():
    report = convert.Report()
    list(convert.rewrite([A, B], rewrite_map=save("m", "/a,/c\n/b,/a\n"), report=report))
    assert [(p.code, p.line) for p in report.problems] == [("chained-row", 2)]


def test_a_sheet_of_actions_needs_no_targets_and_is_not_passed_over():
    moves = [["Old", "New"], ["/a", "/c"]]
    book = books.xlsx({"Moves": moves, "Delete": [["URL", "Action"], ["/b", "Delete"]]})
    with pytest.raises(convert.InputError, match=r"'Moves', 'Delete' .* for each"):
        run(book)
    assert run(book, map_sheet=["Moves", "Delete"]) == (["/c"], [])
    report, book = convert.Report(), books.xlsx({"Moves": moves, "Old pages": [["URL"], [B]]})
    list(convert.rewrite([A], rewrite_map=save("m", book), report=report))
    assert "'Old pages' has URLs too" in report.problems[0].message


def test_a_wildcard_with_status_200_is_no_redirect():
    assert fate("Old,New,Status", "/*,/index.html,200") == "undecided"


def test_too_many_wildcards_are_refused(monkeypatch):
    monkeypatch.setattr("convert.addons.migration.limits.MAP_WILDCARDS", 2)
    with pytest.raises(convert.InputError, match=r"map:3: .*wildcards than the limit of 2"):
        run("/p/*,/x\n/q/*,/x\n/r/*,/x\n")


@pytest.mark.parametrize(
    ("rows", "rewrite", "expected"),
    [
        ("/p/*,/q/*,302", None, [("/p/", "/q/", 302)]),
        ("/p*,/q*,301", None, [("/p", "/q")]),
        ("/p/*,/q/*,\n/q/*,/r/*,", None, [("/p/", "/r/"), ("/q/", "/r/")]),
        ("/p/*,,410\n/p/q/*,/x,", None, [("/p/q/", "/x", 301, False), ("/p/", "", 410, False)]),
        ("/p/*,/q/*,", {SITE: NEW}, [(f"{SITE}/p/", f"{NEW}/q/"), (SITE, NEW)]),
        ("/a,/c,", {"/p/": "/q/", SITE: NEW}, [(f"{SITE}/p/", f"{NEW}/q/"), (SITE, NEW)]),
    ],
)
def test_the_redirects_get_each_prefix_with_its_end_result(monkeypatch, rows, rewrite, expected):
    found = []
    monkeypatch.setattr(Redirects, "begin", lambda _, prefixes, **__: found.extend(prefixes))
    run(f"Old,New,Status\n{rows}\n", rewrite=rewrite, redirects="r.csv")
    assert found == [PrefixMove(*each) for each in expected]


def test_the_sitemap_lacks_fragments_and_other_sites_but_the_redirects_keep_them():
    save("map.csv", f"/a,/x#team\n/x,/c\n/b,{NEW}/jobs\n")
    options = ("--rewrite-map", "map.csv", "--redirects", "r.csv", "--base-url", SITE)
    done = cli("-", *options, stdin=f"{A}\n{B}\n")
    assert (done.code, done.locs) == (0, [C])
    assert done.err.endswith("2 read, 1 written, 0 left out, 1 moved to another site\n")
    assert f"{A},{C}#team\n{B},{NEW}/jobs\n" in files()["r.csv"].decode()


@pytest.mark.parametrize("rows", [f"/a,{NEW}/a\n/b,{NEW}/b\n/x,/y", f"/*,{NEW}/*"])
def test_most_targets_on_another_site_show_a_wrong_base_url(rows):
    with pytest.raises(convert.InputError, match="base_url= is probably wrong"):
        run(rows + "\n", base_url=SITE)
    assert run(rows + "\n", base_url=NEW)[0] == [f"{NEW}/a", f"{NEW}/b"]


def test_one_page_that_leaves_the_site_is_no_failure():
    assert run(f"/a,{NEW}/a\n", base_url=SITE)[0] == ["/b"]


@pytest.mark.parametrize("output", [("-o", "out.txt"), ("--out-dir", "out")])
def test_rejects_has_each_row_that_goes_back_to_the_client_once(output):
    rows = "Old,New,Notes\n/a,/c,\n/b,TBD,ask Ann\n/(a|b),/c,\n/x,/y,\n"
    inputs = save("a.txt", A), save("b.txt", B)
    done = cli(*inputs, *output, "--rewrite-map", save("m.csv", rows), "--rejects", "r.jsonl")
    saved = [json.loads(line) for line in files()["r.jsonl"].splitlines()]
    assert (done.code, done.err.count("m.csv:3: undecided-row")) == (3, 1)
    assert [(each["code"], each["line"], each["record"]) for each in saved] == [
        ("undecided-row", 3, {"Old": "/b", "New": "TBD", "Notes": "ask Ann"}),
        ("pattern-row", 4, {"Old": "/(a|b)", "New": "/c", "Notes": ""}),
        ("unused-row", 5, {"old": "/x", "new": "/y"}),
    ]


OLDS = st.sampled_from(["/a", "/b", A, "/a*", "/a?", "/(a|b)", "/a,/b", "", "/a_(b)", "/:a"])
TARGETS = st.sampled_from(["/c", C, "", "410", "Keep", "/c?", "/c;/d", "/$1", "http://", "/c d"])
STATUSES = st.sampled_from(["", "301", "302", "200", "410", "Keep", "disabled", "TBD"])


@given(st.tuples(OLDS, TARGETS, STATUSES), st.sampled_from([2, 3]), st.sampled_from([None, "gone"]))
def test_the_fast_path_changes_no_result(row, width, blank_target):
    table = books.as_csv([("Old", "New", "Status")[:width], ("/x", "/y", "")[:width], row[:width]])

    def result():
        found = run(table, ["/a", "/b"], blank_target=blank_target, redirects="r.csv")
        saved = files()["r.csv"]
        save("r.csv", "")
        return found, saved

    fast = result()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sheet._Sheet, "_at_once", lambda *_: None)
        assert result() == fast


ALONE = ("--rewrite-map", "m.csv", "--redirects", "r.csv", "--base-url", SITE)


@pytest.mark.parametrize(("piped", "listed"), [("", []), (A, [C])])
def test_a_sheet_alone_is_enough_and_a_piped_input_is_still_read(piped, listed):
    save("m.csv", "/a,/c\n/p/*,410\n")
    done = cli(*ALONE, stdin=piped)
    assert (done.code, done.locs) == (0, listed)
    assert files()["r.csv"].decode() == f"from,to\n{A},{C}\n{SITE}/p/*,410\n"


def test_a_sheet_alone_waits_on_no_terminal():
    save("m.csv", "/a,/c\n")
    keyboard, terminal = os.openpty()
    with open(keyboard, "wb"), open(terminal, "rb") as stdin:
        process = start(*ALONE, stdin=stdin)
        assert process.communicate(timeout=60)[0] == b""
    assert process.returncode == 0


def test_a_sheet_alone_in_python():
    convert.run(rewrite_map=save("m.csv", f"/a,{NEW}/a\n"), redirects="r.csv", base_url=SITE)
    assert files()["r.csv"].decode() == f"from,to\n{A},{NEW}/a\n"


@pytest.mark.parametrize("remark", ["unchanged (no redirect)", "no redirect", "TBD"])
def test_a_row_whose_target_is_its_own_url_keeps_the_page(remark):
    table = save("m.csv", f"Old URL,New URL,Status\n/a,/a,{remark}\n{B},/b,{remark}\n/c,/d,301\n")
    done = cli("--rewrite-map", table, stdin=f"{A}\n{B}\n{SITE}/c\n")
    assert (done.code, done.locs) == (0, [A, B, f"{SITE}/d"])
