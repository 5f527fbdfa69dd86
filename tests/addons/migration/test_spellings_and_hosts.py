"""What holds for every server: each spelling matches, nothing loops, and live files stay."""

import random
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote

import pytest

import convert
from tests import daemons
from tests.formats import books
from tests.support import SITE, A, B, C, cli, files, save

FORMS = ["nginx", "apache", "netlify", "cloudflare"]


def write(form, listed, rows=(), **options):
    """Write the rules and the new sitemap, and return the run's report."""
    table = save("map.csv", books.as_csv([("old", "new"), *rows])) if rows else None
    return convert.run(
        save("in.txt", "\n".join(SITE + path for path in listed)),
        output=options.pop("output", "out.txt"),
        rewrite_map=table,
        redirects="rules",
        redirects_as=form,
        report=convert.Report(),
        **options,
    ).report


@contextmanager
def serving(form, site_files=()):
    """Yield a function that gives the status and the target for a URL."""
    if form in ("nginx", "apache"):
        with getattr(daemons, form)("rules") as port:
            yield partial(daemons.ask, port)
    else:
        start = partial(daemons.cloudflare, files=site_files)
        with (start if form == "cloudflare" else daemons.netlify)("rules") as answer:
            yield answer


def end_of(answer, url):
    """Follow redirects as a browser would, and return the last URL and its status."""
    for _ in range(8):
        status, location = answer(url)
        if not location:
            return url, status
        url = location
    pytest.fail(f"{url} is in a loop")


SPELLINGS = [
    ["/men's/", "/men%27s/"],
    ["/a[1]", "/a%5B1%5D", "/a%5b1%5d"],
    ["/Tea_(green)", "/Tea_%28green%29"],
    ["/a^b|c", "/a%5Eb|c", "/a%5Eb%7Cc"],
    ["/thé", "/th%C3%A9", "/th%c3%a9"],
    ["/c++,x@y", "/c%2B%2B%2Cx%40y", "/c%2b%2b%2cx%40y"],
    ["/~ann/it's_(a)", "/%7Eann/it%27s_(a)", "/~ann/it's_%28a%29", "/%7eann/it%27s_%28a%29"],
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("listed", [0, 1, -1])
def test_a_rule_matches_every_spelling_of_its_path(form, listed):
    rows = [(each[listed], f"/new/{number}") for number, each in enumerate(SPELLINGS)]
    report = write(form, ["/a"], rows, rewrite={"/women's/": "/women/"})
    assert not report.counts["no-rule"]
    with serving(form) as answer:
        for number, spellings in enumerate(SPELLINGS):
            answers = {
                answer(SITE + path) for path in spellings if path.isascii() and "^" not in path
            }
            assert answers == {(301, f"{SITE}/new/{number}")}, spellings
        for folder in ("women's", "women%27s"):
            assert answer(f"{SITE}/{folder}/x") == (301, f"{SITE}/women/x")


@pytest.mark.parametrize("form", ["nginx", "apache"])
def test_a_rule_matches_every_spelling_of_its_query(form):
    write(form, ["/a"], [("/q?x=it's&a[]=1,2", "/b"), ("/q?y=a%26b", "/c")])
    with serving(form) as answer:
        for query in ("x=it%27s&a[]=1,2", "x=it%27s&a%5B%5D=1%2C2"):
            assert answer(f"{SITE}/q?{query}") == (301, B)
        assert (answer(f"{SITE}/q?y=a%26b"), answer(f"{SITE}/q?y=a&b")) == ((301, C), (200, None))


@pytest.mark.parametrize("form", FORMS)
def test_another_spelling_of_a_live_page_is_not_led_away(form):
    rows = [("/a(b)", "/a%28b%29"), ("/blog/it's", "keep")]
    report = write(form, ["/blog/it's"], rows, rewrite={"/blog/": "/news/"})
    assert report.counts["no-rule"] == 1
    with serving(form, ["/a(b).html", "/blog/it's.html"]) as answer:
        for path in ("/a(b)", "/a%28b%29", "/blog/it's", "/blog/it%27s"):
            assert answer(SITE + path) == (200, None)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("options", "written"),
    [
        ({"output": "map.xml"}, ["/map.xml"]),
        ({"output": "map.xml", "max_urls": 1, "base_url": SITE}, ["/map.xml", "/map-00002.xml"]),
        ({"output": "map.xml.gz", "files_url": f"{SITE}/maps/"}, ["/maps/map.xml.gz"]),
        (
            {"output": "m/a.xml", "files_url": f"{SITE}/m/", "index": "i.xml"},
            ["/i.xml", "/m/a-00001.xml"],
        ),
    ],
)
def test_a_move_into_a_folder_leaves_the_files_at_the_top(form, options, written):
    write(form, ["/a", "/b"], [("/sitemap.xml", "/map.xml")], rewrite={"/": "/en/"}, **options)
    staying = ["/robots.txt", "/.well-known/acme-challenge/x", *written]
    with serving(form, staying) as answer:
        assert {answer(SITE + path) for path in staying} == {(200, None)}
        for path in ("x", "energy", "en-us/x"):
            assert answer(f"{SITE}/{path}") == (301, f"{SITE}/en/{path}")
        assert answer(f"{SITE}/sitemap.xml") == (301, f"{SITE}/map.xml")


def test_the_files_of_a_batch_stay_too():
    save("in/de/pages.txt", A)
    move = ["--rewrite", "/=/en/", "--redirects", "rules", "--redirects-as", "nginx"]
    assert cli("in", "--out-dir", "out", "-t", "xml", "--base-url", SITE, *move).code == 0
    with serving("nginx") as answer:
        assert answer(f"{SITE}/de/pages.xml") == answer(f"{SITE}/sitemap.xml") == (200, None)


def test_robots_txt_goes_along_when_the_whole_site_moves():
    write("nginx", ["/a"], rewrite={SITE: "https://new.example"})
    with serving("nginx") as answer:
        assert answer(f"{SITE}/robots.txt") == (301, "https://new.example/robots.txt")


@pytest.mark.parametrize("by_sheet", [False, True])
def test_a_folder_that_moves_into_itself_and_to_a_new_host_is_not_doubled(by_sheet):
    new, move = "https://new.example", {"/shop/": "/shop/en/"}
    rows = [("/shop/*", "/shop/en/*")] if by_sheet else []
    write("nginx", ["/shop/a"], rows, rewrite={SITE: new} | ({} if by_sheet else move))
    with serving("nginx") as answer:
        for path in ("/shop/x.png", "/shop/en/x.png"):
            assert answer(SITE + path) == (301, f"{new}/shop/en/x.png")


def test_netlify_spares_a_live_page_that_has_more_parameters():
    live = ["/q.php?id=1&page=2", "/q.php?page=3&id=1", "/q.php?id=2&x=a+b", "/q.php?b=2&a=1"]
    rows = [(f"/q.php?{query}", "/b") for query in ("id=1", "id=2", "id=3", "a=1&b=2")]
    assert write("netlify", live, rows).counts["no-rule"] == 2
    with serving("netlify") as answer:
        assert {answer(SITE + path) for path in live} == {(200, None)}
        assert answer(f"{SITE}/q.php?id=1") == answer(f"{SITE}/q.php?id=3") == (301, B)


def test_cloudflare_redirects_html_pages_itself():
    rows = [("/about/", "/about.html"), ("/blog/keep.html", "keep"), ("/team.html", "/team/")]
    listed = ["/about/", "/blog/keep.html", "/team.html"]
    report = write("cloudflare", listed, rows, rewrite={"/blog/": "/news/"})
    assert report.counts["no-rule"] == 1
    with serving("cloudflare", ["/about.html", "/blog/keep.html", "/team/index.html"]) as answer:
        ends = [end_of(answer, SITE + path) for path in listed]
    assert ends == [(f"{SITE}{path}", 200) for path in ("/about", "/blog/keep", "/team/")]


def test_cloudflare_gets_no_rule_that_it_would_discard():
    report = write("cloudflare", ["/a"], [("/x", "http://other.example/"), ("/y", "/b")])
    assert report.counts["no-rule"] == 1
    with serving("cloudflare") as answer:  # This fails if the parser refuses any line.
        assert answer(f"{SITE}/y/") == (301, B)


def test_a_spelling_that_cloudflare_has_no_room_for_is_reported():
    report = write("cloudflare", ["/a"], [(f"/é{number}.php", "/b") for number in range(1_100)])
    assert report.counts["no-rule"] == 1
    with serving("cloudflare") as answer:
        assert {answer(f"{SITE}/%C3%A9{number}.php") for number in (0, 1_099)} == {(301, B)}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(8))
def test_no_spelling_loops_or_leads_away_from_a_listed_page(form, seed):
    choose = random.Random(seed).choice
    folders = ["/", "/a/", "/it's/", "/a/é/", "/a/it's/"]
    paths = [folder + end for folder in folders for end in ("", "p", "p/", "p.html", "(q)")]
    rows = {choose(paths): choose(["keep", *paths[:10]]) for _ in range(3)}
    rows = [(old, new) for old, new in rows.items() if new not in rows]
    listed = sorted({choose(paths) for _ in range(10)})
    write(form, listed, rows, rewrite={choose(folders): choose(folders) for _ in range(2)})
    live = [unquote(url.removeprefix(SITE)) for url in files()["out.txt"].decode().split()]
    on_disk = {page: page + "index.html" * page.endswith("/") for page in live}
    on_disk = {page: str(Path(name).with_suffix(".html")) for page, name in on_disk.items()}
    with serving(form, on_disk.values()) as answer:
        for safe in ("/", "/'()"):
            for path in paths:
                end_of(answer, SITE + quote(path, safe))
            for page in live:
                end, status = end_of(answer, SITE + quote(page, safe))
                assert (unquote(end).removesuffix(".html"), status) == (
                    SITE + page.removesuffix(".html"),
                    200,
                )
