import gzip
import json
from datetime import UTC, datetime

import pytest

import convert
from convert.jobs.check.findings import WARNINGS
from tests.support import SAMPLES, SITE, A, B, C, cli, index, pages, save, url, urlset

NOW = datetime(2026, 3, 5, 12, tzinfo=UTC)


def found(data, **options):
    findings = list(convert.check(save("s", data), now=NOW, **options))
    assert all((f.severity == "warning") == (f.code in WARNINGS) for f in findings)
    return [f.code for f in findings]


def links(**hrefs):
    return "".join(
        f'<xhtml:link rel="alternate" hreflang="{code.replace("_", "-")}" href="{href}"/>'
        for code, href in hrefs.items()
    )


def news(date="2026-03-04", language="en"):
    return (
        f"<news:news><news:publication><news:name>N</news:name><news:language>{language}</news:language>"
        f"</news:publication><news:publication_date>{date}</news:publication_date>"
        "<news:title>T</news:title></news:news>"
    )


def video(more="", content=f"<video:content_loc>{C}</video:content_loc>"):
    return (
        f"<video:video><video:thumbnail_loc>{B}</video:thumbnail_loc><video:title>T</video:title>"
        f"<video:description>D</video:description>{content}{more}</video:video>"
    )


IN_AN_ENTRY = [
    ("<lastmod>2026-03-06</lastmod><priority> .5 </priority>" + news() + video(), None),
    ("<lastmod>2024-03</lastmod>", "date-adjusted"),
    ("<lastmod>2024-03-05T10:20:30</lastmod>", "date-adjusted"),
    ("<lastmod>2024-03-05T10:20Z</lastmod>", "respelled"),
    ("<lastmod>soon</lastmod>", "invalid-value"),
    ("<lastmod/>", "schema"),
    ("<lastmod>2026-03-07</lastmod>", "future-lastmod"),
    ("<changefreq>Daily</changefreq>", "respelled"),
    ("<changefreq> daily</changefreq>", "schema"),
    ("<priority>2</priority>", "invalid-value"),
    ("<priority>1</priority><changefreq>daily</changefreq>", "schema"),
    (video() + "<priority>1</priority>", "schema"),
    ("<title>T</title>", "invalid-extension"),
    ("<image:image/>", "schema"),
    ("<image:image><image:title>T</image:title></image:image>", "invalid-extension"),
    (video(content=""), "invalid-extension"),
    (video("<video:duration>0</video:duration>"), "invalid-extension"),
    (video("<video:live>no</video:live><video:tag>x</video:tag>"), "schema"),
    (video("<video:restriction>DE</video:restriction>"), "invalid-extension"),
    (video("<video:price>1</video:price>"), "invalid-extension"),
    (news(language="en-US"), "extension-repaired"),
    (news("2026-03-02"), "old-news"),
    (links(en_UK=A, x_default=A), "hreflang-code"),
    (links(zh_Hans_US=A), "hreflang-no-default"),
    (links(x_default="https://other.example/"), "hreflang-no-self"),
    (links(en=A, x_default=B), "hreflang-no-return"),
]


@pytest.mark.parametrize(("more", "code"), IN_AN_ENTRY, ids=range(len(IN_AN_ENTRY)))
def test_in_an_entry(more, code):
    assert found(urlset(url(A, more))) == [code] * bool(code)


IN_A_FILE = {
    "junk": lambda: "\n" + urlset(A),
    "bad-markup": lambda: urlset(A + "?a&b"),
    "cut-off": lambda: urlset(A)[:-5],
    "unrecognised": lambda: "<html>",
    "not-utf8": lambda: urlset(A).encode("utf-16"),
    "no-entries": urlset,
    "too-many-entries": lambda: "\n".join(pages(50_001)),
    "too-large": lambda: gzip.compress((urlset(A) + " " * 52_428_800).encode(), 1),
    "too-many-news": lambda: urlset(*(url(page, news()) for page in pages(1001))),
    "relative-url": lambda: urlset(A, url("/b")),
    "url-encoded": lambda: f"loc\n{A} é",
    "url-length": lambda: A.ljust(2048, "a"),
    "foreign-host": lambda: urlset(A, "https://www.example.com/"),
    "fragment": lambda: A + "#top",
    "duplicate": lambda: urlset(A, B, f"{SITE}/%61"),
    "same-lastmod": lambda: urlset(
        *(url(page, "<lastmod>2024-03-05</lastmod>") for page in pages(3))
    ),
    "missing-child": lambda: index(f"{SITE}/gone.xml"),
}


@pytest.mark.parametrize("code", IN_A_FILE)
def test_in_a_file(code):
    assert found(IN_A_FILE[code]()) == [code]


def test_across_the_files_of_an_index():
    both = links(en=A, de=f"{SITE}/de/a", x_default=A)
    save("en.xml", urlset(url(A, both), B))
    save(
        "de/s.xml",
        urlset(url(f"{SITE}/de/a", links(de=f"{SITE}/de/a", x_default=f"{SITE}/de/a")), B),
    )
    save("inner.xml", index(f"{SITE}/de/s.xml"))
    save("far.xml", urlset("https://far.example/"))
    save("i.xml", index(f"{SITE}/en.xml", f"{SITE}/inner.xml", "https://far.example/far.xml"))
    assert {(f.source, f.line, f.code) for f in convert.check("i.xml")} == {
        ("i.xml", 4, "foreign-child"),
        ("inner.xml", 1, "nested-index"),
        ("de/s.xml", 4, "out-of-scope"),
        ("de/s.xml", 4, "duplicate"),
        ("en.xml", 3, "hreflang-no-return"),
    }


def test_base_url_gives_the_address_and_excuses_no_relative_url():
    assert found(urlset(A, url("b")), base_url=f"{SITE}/shop") == ["out-of-scope", "resolved-url"]


def test_robots_and_baidu():
    robots = save(
        "robots.txt", "\ufeffUser-agent: *\nDisallow: /a$\nUser-agent: Baiduspider\nDisallow: /b\n"
    )
    data = urlset(A, A + "a" * 300, B + "/x")
    assert found(data, robots=robots) == ["blocked-by-robots"]
    assert found(data, robots=robots, engine="baidu") == ["engine-limit", "blocked-by-robots"]
    assert found(data + " " * 10_485_760, engine="baidu") == ["engine-limit", "too-large"]
    assert found(index(A), engine="baidu", no_follow=True) == ["engine-limit"]


@pytest.mark.parametrize("name", ["a.xml.gz", "a.txt", "a.rss", "a.atom", "a.csv", "a.jsonl"])
@pytest.mark.parametrize("sample", ["shop/sitemap_index.xml", "news-and-video.xml", "crawl.csv"])
def test_what_the_converter_writes_has_no_errors(sample, name):
    site = "/".join(next(convert.read(SAMPLES / sample)).loc.split("/")[:3])
    convert.run(SAMPLES / sample, output=name, base_url=site, max_urls=4 if "xml" in name else None)
    assert [f for f in convert.check(name) if f.severity == "error"] == []


def test_the_callers_report_hears_the_problems_and_keeps_its_listener():
    heard = []
    report = convert.Report(on_problem=heard.append)
    assert [f.code for f in convert.check(save("s", A + "#x"), report=report)] == ["fragment"]
    list(convert.read(save("t", f"{A}\nN/A"), report=report))
    assert [problem.code for problem in heard] == ["fragment", "bad-url"]


def test_output_and_exit_codes():
    save("warn.txt", "\n".join(page + "#x" for page in pages(12)))
    done = cli("check", "warn.txt")
    assert (done.code, done.out.count("\n")) == (0, 10)
    assert done.out.startswith("warn.txt:1: warning fragment: ")
    assert (
        done.err
        == "fragment: 12 in all; --all shows every one\n0 errors, 12 warnings in 12 entries, 1 file\n"
    )
    assert cli("check", "warn.txt", "--all").out.count("\n") == 12
    assert cli("check", "warn.txt", "--strict").code == 3
    failed = cli("check", "--json", stdin=urlset())
    assert (failed.code, json.loads(failed.out)) == (
        3,
        {
            "source": "<stdin>",
            "line": 1,
            "severity": "error",
            "code": "no-entries",
            "message": "the file has no entries",
        },
    )
    assert cli("check", "missing.xml").code == 1
