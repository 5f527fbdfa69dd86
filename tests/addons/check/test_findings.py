"""The page of each finding, the choice of codes, and the files that `check -o` saves."""

import csv
import gzip
import json
import os

import pytest
import python_calamine

import convert
from convert import limits
from convert.addons.check import CHECK_CODES
from convert.addons.check.advice import ADVICE
from convert.addons.check.findings import _MILD
from convert.cli import _exit_code
from convert.errors import EFFECTS, Effect
from tests.addons.check.test_check import IN_AN_ENTRY, NOW, links
from tests.support import SITE, A, B, C, index, pages, save, url, urlset

# Only a run that writes entries or rewrites URLs has these, or they end `check` itself.
NOT_FROM_CHECK = """
    failed invalid-output lost-value much-pruned no-rule not-sitemaps other-output
    overflow overwrites-input shrunk submit-failed too-much-left-out undecided-date usage
    write-failed wrong-address empty-input stray-file unknown-status
    absent-child name-clash outside-root stopped
""".split()


def found(data, **options):
    return [(f.code, f.loc) for f in convert.check(save("s", data), now=NOW, **options)]


def severities(*inputs, **options):
    return [(f.code, f.severity) for f in convert.check(*inputs, **options)]


def sheets(name):
    book = python_calamine.CalamineWorkbook.from_path(name)
    found = (book.get_sheet_by_name(sheet, load_merged_cells=False) for sheet in book.sheet_names)
    return {sheet.name: sheet.to_python() for sheet in found}


@pytest.fixture
def check(capsys, monkeypatch):
    """Runs the command in this process, and returns its exit status, stdout and stderr."""
    monkeypatch.setattr("convert.addons.check.command.ignore_signals", lambda: None)
    return lambda *arguments: (_exit_code(["check", *arguments]), *capsys.readouterr())


def test_every_code_that_check_can_give_has_advice():
    problems = {code for code, effect in EFFECTS.items() if effect is not Effect.NOTE}
    assert set(ADVICE) == {*problems, *CHECK_CODES, *_MILD} - set(NOT_FROM_CHECK)


@pytest.mark.parametrize(("more", "code"), [pair for pair in IN_AN_ENTRY if pair[1]], ids=str)
def test_a_finding_has_its_page_even_if_all_pages_share_a_line(more, code):
    data = urlset(f"{SITE}/first", url(A, more), f"{SITE}/last").replace("\n", "")
    assert found(data) == [(code.rstrip("?"), A)]


@pytest.mark.parametrize("ignore", [[], ["relative-url"]])
def test_a_page_is_not_blamed_for_the_file_or_for_a_record_that_was_left_out(ignore):
    data = urlset(A, "@", B, url("/x", "<lastmod/>"), C).replace("\n", "")
    data = data.replace("<url><loc>@</loc></url>", "@").replace("@", "<odd/>")
    expected = [("schema", None), ("stray-element", None), ("empty-element", "/x")]
    expected += [] if ignore else [("relative-url", "/x")]
    assert found(data.replace("<urlset", '<urlset a="1"'), ignore=ignore) == expected


@pytest.mark.parametrize(
    "data",
    [
        f"loc,lastmod\n{A},2024-03-05\n{B},soon\n{C},2024-03-06",
        json.dumps([{"loc": A}, {"loc": B, "lastmod": "soon"}, {"loc": C}]),
        f'{{"loc":"{A}"}}\n{{"loc":"{B}","lastmod":"soon"}}',
        f"<rss><channel><item><link>{A}</link></item><item><link>{B}</link><pubDate>soon</pubDate></item></channel></rss>",
    ],
)
def test_the_page_in_other_formats(data):
    assert found(data) == [("invalid-value", B)]


def test_the_page_is_spelled_as_it_was_listed_but_without_a_password():
    odd = f"{SITE}/%61"
    assert found(urlset(A, odd)) == [("duplicate", odd)]
    assert found(urlset(url(odd, links(en=A, de=B, x_default=A)), B)) == [
        ("hreflang-no-return", odd)
    ]
    assert found(A.replace("://", "://me:secret@")) == [("mended-url", A)]


def test_live_findings_have_their_page(server):
    sheet = save("map.csv", "old,new\n/old,/new")
    findings = found(f"{server.url}/a", live=True, redirects=sheet, base_url=server.url, rate=0)
    assert findings == [
        ("page-missing", f"{server.url}/a"),
        ("wrong-redirect", f"{server.url}/old"),
    ]


@pytest.mark.parametrize(
    ("date", "is_early"),
    [
        ("1931-04-14", True),
        ("1969-12-31T23:00:00-05:00", True),
        ("1970-01-01T00:00:00+01:00", True),
        ("1970-01-01", False),
        ("1970-01-02", False),
    ],
)
def test_a_date_before_1970(date, is_early):
    lastmod = f"<lastmod>{date}</lastmod>"
    expected = [("early-lastmod", A)] if is_early else []
    assert found(urlset(url(A, lastmod))) == expected
    assert found(index(A).replace("</loc>", "</loc>" + lastmod), no_follow=True) == expected


def test_one_language_with_two_urls():
    own = links(en=A, x_default=A)
    assert found(urlset(url(A, own + links(de=B, DE=C)))) == [("hreflang-conflict", A)]
    assert found(urlset(url(A, own + links(de=B, DE=f"{SITE}/%62")))) == []
    mobile = links(de=C).replace("rel=", 'media="handheld" rel=')
    assert "hreflang-conflict" not in dict(found(urlset(url(A, own + links(de=B) + mobile))))


def test_a_missing_default_is_named_once_for_each_file():
    for name, locs in {"1.xml": (A, B), "2.xml": (C,)}.items():
        save(name, urlset(*(url(loc, links(en=loc)) for loc in locs)))
    findings = [(f.code, f.loc) for f in convert.check("1.xml", "2.xml")]
    assert findings == [("hreflang-no-default", A), ("hreflang-no-default", C)]


@pytest.mark.parametrize(
    "host",
    "localhost:3000 LOCALHOST. app.localhost 127.0.0.1 0.0.0.0:80 [::1]:8080 192.168.1.5 web shop.test shop.local".split(),
)
def test_a_local_host_is_named_unless_it_is_the_stated_one(host):
    page = f"http://{host}/a"
    assert found(page) == [("local-host", page)]
    assert found(page, base_url=f"http://{host}/") == []
    image = f"<image:image><image:loc>{page}</image:loc></image:image>"
    assert found(urlset(B, url(A, image)), base_url=SITE) == [("local-host", A)]


@pytest.mark.parametrize("host", ["localhost.example.com", "8.8.8.8", "test.de", "a.example:3000"])
def test_a_public_host_is_not_local(host):
    assert found(f"http://{host}/a") == []


def test_a_fetched_file_or_allow_host_states_a_local_host(server):
    server.routes["/s.xml"] = urlset(f"{server.url}/a")
    assert severities(f"{server.url}/s.xml") == []
    assert found("http://localhost:3000/a", allow_host="localhost") == []


@pytest.mark.parametrize("options", [{}, {"base_url": f"{SITE}/blog/"}])
def test_an_index_higher_up_makes_out_of_scope_a_warning_within_its_own_folder(options):
    save("sitemap.xml", index(f"{SITE}/blog/en/sitemap.xml"))
    save("en/sitemap.xml", urlset(f"{SITE}/blog/en/a", f"{SITE}/blog/about/", f"{SITE}/shop/"))
    assert severities("sitemap.xml", **options) == [
        ("out-of-scope", "warning"),
        ("out-of-scope", "error"),
    ]


def test_ignore_and_fail_on(check):
    save("s.txt", f"{A}#top\n{B} c\n")
    assert severities("s.txt", ignore="url-encoded") == [("fragment", "warning")]
    assert severities("s.txt", fail_on="fragment") == [
        ("fragment", "error"),
        ("url-encoded", "error"),
    ]
    assert check("s.txt", "--ignore", "url-encoded")[0] == 0
    assert check("s.txt", "--ignore", "url-encoded,fragment", "--strict")[:2] == (0, "")
    assert check("s.txt", "--ignore", "url-encoded", "--fail-on", "fragment")[0] == 3
    assert check("s.txt", "--ignore", "cut-off")[0] == check("s.txt", "--ignore", "frag")[0] == 2


def test_fail_on_makes_a_finding_of_a_note():
    save("s.txt", f"{A}?a=1&amp;b=2")
    assert ("double-escaped", "error") not in severities("s.txt")
    assert ("double-escaped", "error") in severities("s.txt", fail_on="double-escaped")


@pytest.fixture
def faulty():
    return save("s.xml", urlset(*(f"{page}#x" for page in pages(12)), url("=1+1")))


def test_a_workbook_opens_on_its_summary_and_has_every_finding(check, faulty):
    status, out, err = check(faulty, "-o", "f.xlsx")
    assert (status, out.count("\n")) == (3, 11)
    assert err.startswith("fragment: 12 in all; f.xlsx has every one\n")
    (first, summary), (_, rows) = sheets("f.xlsx").items()
    assert (first, summary[1][0]) == ("Summary", "1 error, 12 warnings in 13 entries, 1 file")
    assert summary[-2:] == [
        ["error", "relative-url", 1, *ADVICE["relative-url"]],
        ["warning", "fragment", 12, *ADVICE["fragment"]],
    ]
    assert rows[0] == ["severity", "code", "loc", "message", "file", "line"]
    assert rows[1:] == [
        [f.severity, f.code, f.loc, f.message.replace("base_url=", "--base-url"), f.source, f.line]
        for f in convert.check(faulty)
    ]


def test_a_workbook_goes_on_in_another_sheet_and_cuts_what_no_cell_can_hold(check, monkeypatch):
    monkeypatch.setattr(limits, "SHEET_ROWS", 3)
    check(save("s.txt", f"{A}#x\n{B}#x\n{C}{'c' * 40_000}"), "-o", "f.xlsx")
    [last] = sheets("f.xlsx")["Findings continued 2"][1:]
    assert (last[1], len(last[2]), last[2][-4:]) == ("url-length", limits.CELL_LENGTH, "c...")


@pytest.mark.parametrize(("name", "dialect"), [("f.csv", "excel"), ("f.tsv", "excel-tab")])
def test_a_table_runs_no_formula(check, faulty, name, dialect):
    check(faulty, "-o", name)
    with open(name, newline="") as file:
        rows = list(csv.DictReader(file, dialect=dialect))
    assert (len(rows), rows[0]["file"], rows[-1]["loc"]) == (13, "s.xml", "'=1+1")


def test_saved_json_lines_are_those_of_json_all(check, faulty):
    shown = check(faulty, "--json", "--all")[1]
    check(faulty, "-o", "f.jsonl.gz")
    with gzip.open("f.jsonl.gz", "rt") as file:
        assert file.read() == shown == check(faulty, "-o", "-")[1]


def test_a_clean_check_replaces_the_earlier_findings(check):
    for name in ("f.csv", "f.jsonl", "f.xlsx"):
        assert check(save("s.txt", A), "-o", save(name, "old"))[0] == 0
    assert (os.path.getsize("f.jsonl"), len(sheets("f.xlsx")["Findings"])) == (0, 1)
    with open("f.csv") as file:
        assert file.read() == "severity,code,loc,message,file,line\n"


def test_quiet_hides_warnings_only_if_they_are_saved_and_fail_nothing(check, faulty):
    assert check(faulty, "-q", "-o", "f.csv")[1].count("\n") == 1
    assert check(faulty, "-q", "-o", "f.csv", "--strict")[1].count("\n") == 11
    assert check(faulty, "-q")[1].count("\n") == 11


@pytest.mark.parametrize(
    "arguments",
    [
        "kept.csv -o kept.csv",
        "index.xml -o kept.csv",
        "a.txt --robots kept.csv -o kept.csv",
        "--redirects kept.csv -o kept.csv",
        "a.txt -o index.xml",
    ],
)
def test_findings_replace_no_input_and_no_sitemap(check, arguments):
    files = {"kept.csv": f"loc\n{A}\n", "index.xml": index(f"{SITE}/kept.csv"), "a.txt": A}
    for name, text in files.items():
        save(name, text)
    assert check(*arguments.split())[0] == 2
    for name in os.listdir():
        with open(name) as file:
            assert file.read() == files[name]


def test_a_check_that_fails_leaves_the_earlier_findings(check):
    arguments = ["--redirects", save("map.csv", "old,new\n/a,/b"), "--temp-dir", "."]
    assert check(*arguments, "-o", save("f.xlsx", "old"))[0] == 1
    assert (sorted(os.listdir()), os.path.getsize("f.xlsx")) == (["f.xlsx", "map.csv"], 3)
