import gzip
import json
from datetime import UTC, datetime

import pytest

import convert
from convert.addons.check import CHECK_CODES
from tests.support import SAMPLES, SITE, XMLNS, A, B, C, cli, index, pages, save, url, urlset

NOW = datetime(2026, 3, 5, 12, tzinfo=UTC)
WARNINGS = [code for code, severity in CHECK_CODES.items() if severity == "warning"]


def found(data, **options):
    """The codes. A question mark shows a warning whose code is elsewhere an error."""
    findings = list(convert.check(save("s", data), now=NOW, **options))
    assert all(f.severity == "warning" for f in findings if f.code in WARNINGS)
    return [f.code + "?" * (f.severity == "warning" and f.code not in WARNINGS) for f in findings]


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
    ("<lastmod>2024-03</lastmod>", "date-adjusted?"),
    ("<lastmod>2024-03-05T10:20:30</lastmod>", "date-adjusted"),
    ("<lastmod>2024-03-05T10:20Z</lastmod>", "respelled?"),
    ("<lastmod>soon</lastmod>", "invalid-value"),
    ("<lastmod/>", "empty-element"),
    ("<lastmod>2026-03-07</lastmod>", "future-lastmod"),
    ("<changefreq>Daily</changefreq>", "respelled"),
    ("<changefreq> daily</changefreq>", "schema"),
    ("<priority>2</priority>", "invalid-value"),
    ("<priority>1</priority><changefreq>daily</changefreq>", "schema"),
    (video() + "<priority>1</priority>", "schema"),
    ("<title>T</title>", "invalid-extension"),
    ("<image:image/>", "empty-element"),
    ("<image:image><image:title>T</image:title></image:image>", "invalid-extension"),
    (video(content=""), "invalid-extension"),
    (video("<video:duration>0</video:duration>"), "invalid-extension"),
    (video("<video:live>no</video:live><video:tag>x</video:tag>"), "schema"),
    (video("<video:restriction>DE</video:restriction>"), "invalid-extension"),
    (video("<video:price>1</video:price>"), "invalid-extension?"),
    (video().replace(">T<", f">{'T' * 101}<"), "invalid-extension?"),
    (video().replace(">D<", f">{'D' * 2049}<"), "extension-repaired"),
    (f'<image:image w="1"><image:loc>{B}</image:loc></image:image>', "invalid-extension?"),
    (f"<image:image><image:loc>{B}é</image:loc></image:image>", "url-encoded?"),
    ('<x:a xmlns:x="urn:x"/>', "schema"),
    (f"<priority>0.{'0' * 30}1</priority>", "respelled?"),
    (news(language="en-US"), "extension-repaired"),
    (news("2026-03-02"), "old-news"),
    (links(en_UK=A, x_default=A), "hreflang-code"),
    (links(zh_Hans_US=A), "hreflang-no-default"),
    (links(x_default="https://other.example/"), "hreflang-no-self"),
    (links(en=A, de=B, x_default=B), None),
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
    "no-entries?": lambda: urlset().replace("sitemap-video", "other"),
    "unfollowed-sitemaps?": lambda: urlset(A, f"{SITE}/post-sitemap.xml"),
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


def test_a_missing_return_link_is_judged_once_that_language_is_among_the_inputs():
    english = url(A, links(en=A, de=B, x_default=A))
    assert found(urlset(english, url(C, links(de=C, x_default=C)))) == ["hreflang-no-return"]


def test_allow_host_admits_a_second_domain():
    both = links(en=A, de="https://example.de/a", x_default=A)
    data = urlset(url(A, both), url("https://example.de/a", both))
    assert found(data, base_url=SITE) == ["foreign-host"]
    assert found(data, base_url=SITE, allow_host="example.de") == []


def test_baidus_own_shapes_are_warnings_for_baidu():
    data = f'<urlset><url><loc>{A}</loc><mobile:mobile type="pc,mobile"/><lastmod>2024-03-05</lastmod></url></urlset>'
    assert {"namespace", "invalid-extension"} < set(found(data))
    assert set(found(data, engine="baidu")) == {"namespace?", "invalid-extension?", "schema"}


@pytest.mark.parametrize(
    ("rules", "is_blocked"),
    [
        ("User-agent: Googlebot\nCrawl-delay: 5\nUser-agent: other\nDisallow: /", True),
        ("User-agent: Googlebot/2.1\rDisallow: /", True),
        ("User-agent: *\nDisallow: /\nUser-agent: Googlebot\nAllow: /", False),
        ("User-agent: bot\nDisallow: /", False),
        ("User-agent: *\nDisallow: /b", True),
    ],
)
@pytest.mark.parametrize("way", ["names the sitemap", "passed by", "as an option"])
def test_the_sites_robots_txt_is_applied_to_pages_and_thumbnails(server, rules, is_blocked, way):
    named = f"\nSitemap: {server.url}/sitemap.xml" * (way == "names the sitemap")
    server.routes["/robots.txt"] = rules + named
    server.routes["/sitemap.xml"] = urlset(url(A, video())).replace(SITE, server.url)
    arguments = [server.url + "/sitemap.xml", "--robots", server.url + "/robots.txt"]
    done = cli("check", *(arguments if way == "as an option" else [server.url]))
    assert (done.code, f"robots.txt blocks {server.url}/b" in done.out) == (
        3 * is_blocked,
        is_blocked,
    )


def test_robots_txt_vouches_for_its_own_host_alone(server, other_server):
    server.routes["/robots.txt"] = f"Sitemap: {other_server.url}/maps/s.xml"
    other_server.routes["/maps/s.xml"] = urlset(server.url + "/a", "http://localhost:3000/b")
    findings = convert.check(server.url, allow_host=other_server.host)
    assert [(f.code, f.line) for f in findings] == [("foreign-host", 4)]
    save("robots.txt", f"Sitemap: {SITE}/s.xml")
    save("s.xml", urlset("http://localhost:3000/b"))
    assert [f.code for f in convert.check("robots.txt")] == ["foreign-host"]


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
            "loc": None,
        },
    )
    assert cli("check", "missing.xml").code == 1


@pytest.mark.parametrize(
    ("root", "inside", "code"),
    [
        (f"<urlset {XMLNS}>", "<lastmod>2024-03-05 10:20:30</lastmod>", "respelled?"),
        (f"<urlset {XMLNS}>", "<lastmod>5 March 2024</lastmod>", "respelled"),
        (f"<urlset {XMLNS}>", "<data><display/></data>", "invalid-extension?"),
        (f"<urlset {XMLNS}>", "<other><display/></other>", "invalid-extension"),
        (f"<urlset {XMLNS}>", "<image:image/>", "namespace"),
        ('<urlset xmlns="urn:other">', "", "namespace"),
    ],
)
def test_baidu_tolerates_only_what_its_examples_have(root, inside, code):
    assert code in found(f"{root}{url(A, inside)}</urlset>", engine="baidu")
