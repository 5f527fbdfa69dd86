"""--join, and the manual's recipes that use it."""

import json
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.parse import unquote

import openpyxl
import pytest

import convert
from convert.storage import spill
from tests.formats.books import xlsx
from tests.server import Server
from tests.support import (
    COMMAND,
    PROJECT,
    SAMPLES,
    SITE,
    A,
    B,
    C,
    cli,
    files,
    locs,
    pages,
    save,
    url,
    urlset,
)
from tests.test_memory import SIZES, assert_flat, megabytes

BUILT = "2026-06-01"


@pytest.fixture(autouse=True)
def _sitemap():
    more = f"<lastmod>{BUILT}</lastmod><priority>0.4</priority>"
    save("in.xml", urlset(*(url(loc, more) for loc in (C, A, B))))


def joined(table, *more):
    return cli("in.xml", "--join", save("t.csv", table), *more)


def dates(done):
    return [entry.get("lastmod") for entry in done.entries]


def test_the_table_wins_and_no_entry_is_added_or_moved():
    table = f"loc,lastmod,priority\n{B},2024-01-02,\n{SITE}/gone,2020-01-01,1\n{C}, ,0\n"
    done = joined(table, "--report", "r.json", "--rejects", "r.jsonl")
    assert done.entries == [
        {"loc": C, "lastmod": BUILT, "priority": 0.0},
        {"loc": A, "lastmod": BUILT, "priority": 0.4},
        {"loc": B, "lastmod": "2024-01-02", "priority": 0.4},
    ]
    assert done.code == 0
    assert done.err.splitlines() == [
        f"t.csv:3: unused-row: --join found no entry for '{SITE}/gone'",
        "3 read, 3 written, 0 left out",
    ]
    assert json.loads(Path("r.json").read_text())["counts"] == {"unused-row": 1}
    assert json.loads(Path("r.jsonl").read_text())["record"]["loc"] == f"{SITE}/gone"


def test_every_unused_row_is_counted_and_rejected_in_order():
    done = joined("\n".join([A, *pages(12)]), "--rejects", "r.jsonl")
    assert "unused-row: 12 in all" in done.err
    rejects = map(json.loads, Path("r.jsonl").read_text().splitlines())
    assert [each["record"]["loc"] for each in rejects] == pages(12)


def test_urls_match_as_in_dedupe_and_keep_their_spelling():
    rows = ["HTTPS://Example.com:443/%61", f"{B}/", f"{B}#part", "/c"]
    done = joined("loc,title\n" + "".join(f"{row},T\n" for row in rows), "--base-url", SITE)
    assert [(e["loc"], e.get("title")) for e in done.entries] == [(C, "T"), (A, "T"), (B, None)]


def test_the_other_stages_come_after_it():
    table = f"loc,lastmod,Clicks\n{A},2024-01-01,5\n{B},2023-01-01,7\n{C},2020-01-01,0\n"
    assert joined(table, "--since", "2024").locs == [A]
    assert joined(table, "--where", "clicks>0", "--sort", "lastmod").locs == [B, A]
    done = joined(table, "--rewrite", "/a=/new", "--include", "/a$")
    assert (done.locs, dates(done)) == ([f"{SITE}/new"], ["2024-01-01"])
    assert "unused-row" not in done.err


def test_a_limit_makes_no_row_unused():
    done = joined(f"loc,lastmod\n{B},2024-01-01\n", "--limit", 1)
    assert (done.code, done.locs) == (0, [C])
    assert done.err == "3 read, 1 written, 0 left out, 2 filtered\n"


@pytest.mark.parametrize("step", [1, -1])
def test_the_newest_of_several_rows_wins(step):
    rows = [f"{A},2024-03-01T23:00:00-05:00,", f"{A},2024-03-02T01:00:00Z,T", f"{A},,"]
    done = joined("\n".join(["loc,lastmod,title", *rows[::step]]))
    assert (dates(done)[1], done.entries[1]["title"]) == ("2024-03-01T23:00:00-05:00", "T")
    assert "discarded" not in done.err


def test_rows_that_disagree_are_counted():
    done = joined(f"loc,title\n{A},first\n{A},last\n")
    assert done.entries[1]["title"] == "last"
    assert "discarded: title (1)" in done.err


def test_a_later_file_wins_even_with_an_older_date():
    save("u.jsonl", json.dumps({"loc": A, "lastmod": "2001-01-01"}))
    entry = joined(f"loc,lastmod,title\n{A},2024-01-01,T\n", "--join", "u.jsonl").entries[1]
    assert (entry["lastmod"], entry["title"]) == ("2001-01-01", "T")


def test_parts_are_updated_one_by_one():
    links = [{"hreflang": "de", "href": f"{A}/de"}, {"hreflang": "fr", "href": f"{A}/fr"}]
    images = [{"loc": f"{A}.png", "caption": "Tea"}, {"loc": f"{B}.png"}]
    row = {"loc": A, "hreflang_de": B, "hreflang_it": C, "hreflang_fr": ""}
    row |= {"image_loc": f"{A}.png", "image_title": "Pot"}
    (entry,) = convert.join([{"loc": A, "alternates": links, "images": images}], [row])
    found = [(link.hreflang, link.href) for link in entry.alternates]
    assert found == [("de", B), ("fr", f"{A}/fr"), ("it", C)]
    assert entry.to_dict()["images"] == [images[0] | {"title": "Pot"}, images[1]]


def test_what_described_the_old_value_goes_with_it():
    old = {"loc": A, "lastmod": "soon", "summary": "<b>x</b>", "extra": {"summary_type": "html"}}
    new = {"loc": A, "lastmod": "2024-01-01", "summary": "a < b"}
    (entry,) = convert.join([old], [new])
    assert entry.to_dict() == new


def test_an_unreadable_date_does_not_leave_the_old_one_in_silence():
    done = joined(f"loc,lastmod\n{A},last week\n{B},NULL\n{C},2024-01-01\n")
    assert (done.code, dates(done)) == (3, ["2024-01-01", BUILT, BUILT])
    assert done.err.count("lost-value") == 1
    assert "t.csv:2: lost-value" in done.err


@pytest.mark.parametrize("flat", [[], ["--flat"]])
def test_the_tables_columns_follow_the_inputs(flat):
    save("in.csv", f"Address,Zone,Owner\n{A},eu,Ann\n{B},us,Bo\n")
    save("t.csv", f"Top pages,Views,Owner,Clicks\n{B},9,Cy,2\n")
    save("u.csv", f"url,Rank\n{B},1\n")
    lines = cli("in.csv", "--join", "t.csv", "--join", "u.csv", "-t", "csv", *flat).out.split()
    assert ",Zone,Owner,Views,Clicks,Rank" in lines[0]
    assert ",us,Cy,9,2,1" in lines[2]


def test_a_column_named_source_is_joined_too():
    done = joined(f"loc,source\n{A},newsletter\n", "-t", "csv", "--flat")
    assert done.out.split()[2].endswith(",newsletter")


@pytest.mark.parametrize("rows", ["https://www.example.com/a,T\n", "", f"{A},\n"])
def test_a_file_that_gives_nothing_is_a_finding(rows):
    table = f"loc,title\n{rows}"
    done = joined(table)
    assert (done.code, done.locs) == (3, [C, A, B])
    assert "no-effect" in done.err
    assert joined(table, "--strict", "-o", "out.xml").code == 1
    assert not Path("out.xml").exists()
    with pytest.raises(convert.ConvertError, match="no-effect"):
        list(convert.join([A], "t.csv", strict=True))


def test_a_bad_row_is_reported_but_is_no_lost_entry():
    done = joined(f"loc,title\n{A},T\n/b,U\n", "-o", "out.xml", "--rejects", "r.jsonl")
    assert done.code == 3
    assert "t.csv:3: relative-url" in done.err
    assert "3 read, 3 written, 0 left out" in done.err
    assert len(Path("r.jsonl").read_text().splitlines()) == 1
    assert cli("in.xml", "--join", "t.csv", "--ignore", "relative-url").code == 0
    with pytest.raises(convert.LossError, match="relative"):
        list(convert.join([A], "t.csv"))


def test_a_missing_or_cut_off_file_changes_nothing():
    save("cut.xml", urlset(A, B)[:-20])
    before = files()
    for name in ("none.csv", "cut.xml"):
        done = cli("in.xml", "--join", name, "-o", "in.xml")
        assert (done.code, name in done.err, files()) == (1, True, before)


@pytest.mark.parametrize(
    "more",
    [
        "-o t.csv",
        "-o t.csv --limit 0",
        "--report t.csv",
        "--rejects t.csv",
        "--out-dir out --report t.csv",
    ],
)
def test_the_file_is_never_overwritten(more):
    done = joined(A, *more.split())
    assert (done.code, Path("t.csv").read_text()) == (2, A)
    assert "the same file as --join" in done.err


def test_the_inputs_options_do_not_apply_to_the_file():
    save("in.dat", f"Where,title\n{A},é\n".encode("latin-1"))
    save("t.jsonl", json.dumps({"loc": A, "summary": "ü"}, ensure_ascii=False))
    options = ["-f", "csv", "--column", "loc=Where", "--encoding", "latin-1"]
    done = cli("in.dat", "--join", "t.jsonl", *options)
    assert (done.code, done.entries) == (0, [{"loc": A, "title": "é", "summary": "ü"}])
    assert "does not apply to --join" in cli("in.xml", "--join", SAMPLES / "products.csv").err


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("t.csv", f"One,Two\n{A},{B}\n", "pass --column loc=NAME to choose the column of pages"),
        ("t.csv", f"One,en,de\n{A},{B},{C}\n", "or --column hreflang_CODE=NAME"),
        ("t.csv", f"URL,UK,US\n{A},{B},{C}\n", "as in --column hreflang_en-GB='UK'"),
        ("t.xlsx", {"One": [["URL"], [A]], "Two": [["URL"], [B]]}, "pass --sheet NAME"),
        ("t.xlsx", {"One": [["a"]], "Two": [["b"]]}, "name one with --sheet NAME"),
        (
            "t.csv",
            f"URL,title\n{SITE}/café,Café crème\n".encode("cp1252"),
            "; if not, name another, or utf-8 to get past a few damaged bytes",
        ),
        ("t.dat", urlset(A).encode("utf-32"), "if it is UTF-16 or UTF-32 text, pass --encoding"),
        (
            "t.txt",
            f"{A} one two\n{B} three four\n",
            "pass -f csv, and otherwise put a tab after each URL",
        ),
    ],
    ids=["columns", "languages", "country", "sheets", "no sheet", "guess", "binary", "spaces"],
)
def test_advice_that_names_an_inputs_option_is_said_not_to_apply(name, content, advice):
    save(name, xlsx(content) if isinstance(content, dict) else content)
    done = cli("in.xml", "--join", name)
    assert done.code == 1
    assert f"{advice} (that does not apply to --join, so convert this file first)" in done.err


def test_a_stream_can_name_the_files_columns():
    table = convert.read(
        save("t.csv", "slug,when\nb,2024-01-01\n"), column=[f"loc={SITE}/{{slug}}", "lastmod=when"]
    )
    report = convert.Report()
    entries = convert.join(convert.read("in.xml", report=report), table)
    assert [entry.lastmod for entry in entries] == [BUILT, BUILT, "2024-01-01"]
    assert report.read == 3


def test_the_file_may_be_a_pipe_or_an_index():
    assert dates(cli("in.xml", "--join", "-", stdin=f"loc,lastmod\n{C},2024\n"))[0] == "2024"
    assert cli("--join", "-", stdin=A).code == 2
    assert cli("in.xml", "--join", "-", "--out-dir", "out", stdin=A).code == 2
    index = SAMPLES / "shop/sitemap_index.xml"
    assert list(convert.join(locs(convert.read(index)), index)) == list(convert.read(index))


def test_the_file_may_be_a_built_site():
    built = list(convert.read(SAMPLES / "site", base_url=SITE))
    done = cli(
        save("in.txt", "\n".join(locs(built))), "--join", SAMPLES / "site", "--base-url", SITE
    )
    assert (done.code, done.entries) == (0, [entry.to_dict() for entry in built])
    assert done.err.endswith(f"{len(built)} read, {len(built)} written, 0 left out\n")


def test_a_header_for_the_inputs_goes_to_no_other_host(server):
    server.routes = {"/in.txt": A, "/t.csv": f"loc,title\n{A},T"}
    with Server() as other:
        other.routes = server.routes
        tables = ["--join", f"{server.url}/t.csv", "--join", f"{other.url}/t.csv"]
        done = cli(f"{server.url}/in.txt", *tables, "--header", "X-Key: 1")
        assert (done.code, done.entries) == (0, [{"loc": A, "title": "T"}])
        assert [headers["X-Key"] for _, headers in server.requests] == ["1", "1"]
        cli("in.xml", "--join", f"{other.url}/t.csv", "--header", "X-Key: 1")
        assert [headers["X-Key"] for _, headers in other.requests] == [None, "1"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_batch_reports_on_the_file_once(jobs):
    save("other.txt", f"{SITE}/other")
    save("third.txt", f"{SITE}/third")
    table = f"loc,title\n{A},T\n/other,U\n{SITE}/gone,V\n"
    batch = ["other.txt", "third.txt", "--out-dir", "out", "--jobs", jobs, "--base-url", SITE]
    done = joined(table, *batch)
    assert (done.code, done.err.count("unused-row"), done.err.count("resolved-url")) == (0, 1, 1)
    assert "t.csv:4: unused-row" in done.err
    assert sorted(files("out")) == ["in.jsonl", "other.jsonl", "third.jsonl"]
    assert [entry.title for entry in convert.read("out/other.jsonl")] == ["U"]
    done = joined(f"{SITE}/gone", *batch)
    assert (done.code, done.err.count("no-effect")) == (3, 1)


def test_it_agrees_with_a_dictionary_when_it_spills(monkeypatch):
    monkeypatch.setattr(spill, "PILE_BYTES", 20_000)
    chance = random.Random(1)
    listed = chance.choices(pages(3000), k=4000)
    rows = [{"loc": loc, "title": str(n)} for n, loc in enumerate(chance.choices(listed, k=3000))]
    rows += [{"loc": loc, "title": "x"} for loc in pages(3500)[2900:]]
    titles, report = {row["loc"]: row["title"] for row in rows}, convert.Report()
    found = [(entry.loc, entry.title) for entry in convert.join(listed, rows, report=report)]
    assert found == [(loc, titles.get(loc)) for loc in listed]
    assert report.counts["unused-row"] == len(set(pages(3500)[2900:]) - set(listed))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_flat():
    def peak(size):
        # A third of the rows each match once, match nothing, and are for one URL.
        rows = [*pages(size * 4 // 3)[size * 2 // 3 :], *[f"{SITE}/page/0"] * (size // 3)]
        save("t.csv", "loc,title\n" + "".join(f"{loc},{'x' * 200}\n" for loc in rows))
        return megabytes(save("in.txt", "\n".join(pages(size))), "--join", "t.csv", "-o", "a")

    assert_flat(map(peak, SIZES), 128)


def test_search_consoles_export_reaches_a_workbook():
    with zipfile.ZipFile("export.zip", "w") as export:
        export.writestr("Queries.csv", "Top queries,Clicks\ntea,40\n")
        export.writestr("Pages.csv", f"Top pages,Clicks,Impressions\n{A},12,300\n{A}#team,1,9\n")
    assert cli("in.xml", "--join", "export.zip", "-o", "out.xlsx").code == 0
    rows = [row[-2:] for row in openpyxl.load_workbook("out.xlsx").active.values]
    assert rows == [("Clicks", "Impressions"), (None, None), (12, 300), (None, None)]


@pytest.mark.skipif(not all(map(shutil.which, ["git", "awk", "bash"])), reason="needs git and awk")
class TestDatesFromGit:
    # Each source, its page, and the month of its last commit.
    SOURCES = (
        ("index.md", "", 1),
        ("blog/_index.md", "blog/", 2),
        ("blog/reindex.md", "blog/reindex/", 3),
        ("café, au lait.md", "café, au lait/", 4),
        ("guide/index.md", "guide/", 5),
    )

    @pytest.fixture(autouse=True)
    def _repository(self, monkeypatch):
        for name in [name for name in os.environ if name.startswith("GIT_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        script = f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n'
        Path(save("bin/sitemap-convert", script)).chmod(0o755)
        monkeypatch.setenv("PATH", os.path.abspath("bin"), prepend=os.pathsep)
        for source, page, _ in self.SOURCES:
            save(f"site/content/{source}", "A draft.")
            save(f"site/public/{page}index.html", "<!doctype html><title>Tea</title>")
        save("site/README.md", "This is no page.")
        subprocess.run(["git", "init", "-q", "site"], check=True)
        self.commit("2023-12-24")
        for source, _, month in self.SOURCES:
            save(f"site/content/{source}", "The text.")
            self.commit(f"2024-0{month}-01")

    def commit(self, day):
        git = ["git", "-C", "site", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
        dated = os.environ | {"GIT_COMMITTER_DATE": f"{day}T12:00:00+01:00"}
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", "Edit"], check=True, env=dated)

    def recipe(self, folder):
        manual = (PROJECT / "docs/recipes.md").read_text("utf-8")
        script = re.search(r"(?s)## True dates from git\n.*?```bash\n(.*?)```", manual)[1]
        return subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, text=True)

    def test_each_page_gets_the_date_of_its_last_commit(self):
        done = self.recipe("site")
        assert (done.returncode, "unused-row" in done.stderr) == (0, False), done.stderr
        found = {entry.loc: entry.lastmod for entry in convert.read("site/public/sitemap.xml")}
        assert {unquote(loc): date for loc, date in found.items()} == {
            f"{SITE}/{page}": f"2024-0{month}-01T12:00:00+01:00" for _, page, month in self.SOURCES
        }

    def test_a_shallow_clone_is_refused(self):
        origin = Path("site").absolute().as_uri()
        subprocess.run(["git", "clone", "-q", "--depth=1", origin, "shallow"], check=True)
        done = self.recipe("shallow")
        assert (done.returncode, "--unshallow" in done.stderr) == (1, True)
        assert not Path("shallow/public/sitemap.xml").exists()


def test_rows_that_differ_are_named_by_page_and_column():
    save("t.csv", f"Page,Clicks,Kind\n{A},5,x\n{A},7,x\n{B},1,x\n{B},1,x\n")
    done = cli("in.xml", "--join", "t.csv")
    assert (done.code, done.err.count("repeated-row")) == (0, 1)
    assert f"'{A}' has rows that differ in 'Clicks';" in done.err


@pytest.mark.parametrize("written", [f"{B}/", B.replace("https", "http")])
def test_an_unused_row_names_the_entry_that_it_nearly_matches(written):
    save("t.csv", f"Page,Clicks\n{A},5\n{written},7\n")
    assert f"for '{written}', but nearly '{B}'" in cli("in.xml", "--join", "t.csv").err


@pytest.mark.parametrize("options", [[], ["--base-url", SITE]])
def test_analytics_rows_for_no_page_are_no_loss(options):
    save("t.csv", f"Page,Views\n{A},5\n(not set),1\n(other),1\n")
    done = cli("in.xml", "--join", "t.csv", *options)
    assert (done.code, done.err.count("unused-row")) == (0, 2)


def test_a_problem_of_the_file_that_ends_the_run_says_so_too():
    save("t.csv", f"loc,title\n{A},Thé à la menthe préparé\n".encode("cp1252"))
    done = cli("--join", "t.csv", "--strict", stdin=A)
    assert (done.code, done.err.count("pass --encoding (that does not apply to --join")) == (1, 1)
