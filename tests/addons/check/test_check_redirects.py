"""check --redirects with tracking parameters, prefixes and rows that decide nothing."""

import re
import shlex

import pytest

import convert
from tests.support import SAMPLES, cli, save

TRACKED = "?utm_source=sitemap-convert"
MADE_UP = "sitemap-convert-check.html"


def to(path):
    return 301, {"Location": path}, ""


def findings(server, rows):
    table = save("r.csv", "old,new\n" + rows)
    found = convert.check(redirects=table, base_url=server.url, rate=0)
    return sorted((each.line, each.severity, each.code) for each in found)


def test_a_redirect_must_survive_a_tracking_parameter(server):
    server.routes |= {"/new": "page", "/new?x=1": "page", "/gone": (410, {}, "")}
    server.routes |= {path: to("/new") for path in ("/good", "/bare", "/drops", "/q?id=1")}
    server.routes |= {
        "/good" + TRACKED: to("/new" + TRACKED),
        "/drops" + TRACKED: to("/new"),
        "/gone" + TRACKED: "page",
        "/own": to("/new?x=1"),
        "/own" + TRACKED: to(f"/new?x=1&{TRACKED[1:]}"),
    }
    rows = "/good,/new\n/bare,/new\n/drops,/new\n/gone,410\n/own,/new?x=1\n/q?id=1,/new\n"
    assert findings(server, rows) == [
        (3, "error", "wrong-redirect"),
        (4, "warning", "lost-query"),
        (5, "error", "wrong-redirect"),
    ]


def test_only_a_sample_is_tried_with_the_parameter(server):
    server.routes |= {"/new": "page"} | {f"/{n}": to("/new") for n in range(60)}
    found = findings(server, "".join(f"/{n},/new\n" for n in range(60)))
    assert [line - 2 for line, _, _ in found] == [*range(10), 50]


def test_a_robots_txt_that_forbids_queries_is_no_fault(server):
    server.routes |= {"/robots.txt": "User-agent: *\nDisallow: /*?", "/a": to("/b"), "/b": "page"}
    assert findings(server, "/a,/b\n") == []


def test_a_prefix_is_tried_with_a_file_that_need_not_exist(server):
    for query in ("", TRACKED):
        server.routes[f"/blog/{MADE_UP}{query}"] = to(f"/news/{MADE_UP}{query}")
        server.routes[f"/help/{MADE_UP}{query}"] = to(f"/lost{query}")
    rows = "/blog/*,/news/*\n/shop/*,/store/*\n/help/*,/lost\n/tags/*,410\n"
    assert findings(server, rows) == [(line, "error", "wrong-redirect") for line in (3, 4)]


def test_a_row_that_decides_nothing_is_reported_and_not_requested(server):
    server.routes |= dict.fromkeys(("/blank", "/tbd", "/kept"), "page")
    found = findings(server, "/blank,\n/tbd,TBD\n/kept,keep\n/gone,410\n/p/(\\d+)/x,/y/$1\n")
    assert [(line, code) for line, _, code in found] == [
        (2, "undecided-row"),
        (3, "undecided-row"),
        (6, "pattern-row"),
    ]


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ('<meta name="robots" content="noindex">', "page-noindex"),
        ((200, {"X-Robots-Tag": "noindex"}, ""), "page-noindex"),
        ('<meta http-equiv="refresh" content="0; url=/c">', "wrong-redirect"),
        ((500, {}, ""), "server-error"),
        (to("/a?id=1"), "redirect-loop"),
        ('<link rel="canonical" href="/c">', "page-canonical"),
        ('<link rel="canonical" href="/b">', None),
    ],
)
def test_the_new_page_must_be_able_to_take_the_old_ones_place(server, answer, code):
    server.routes |= {"/a?id=1": to("/b?x"), "/b?x": answer}
    assert findings(server, "/a?id=1,/b?x\n") == ([(2, "error", code)] if code else [])


@pytest.mark.parametrize("names_new_site", [False, True])
def test_a_sheet_of_paths_is_proved_after_a_change_of_domain(server, other_server, names_new_site):
    new = other_server.url
    other_server.routes |= {"/team": "page", "/kept": "page"}
    for query in ("", TRACKED):
        for old, path in (("/about", "/team"), ("/kept", "/kept"), ("/wrong", "/kept")):
            server.routes[old + query] = to(new + path + query)
    table = save("r.csv", "old,new\n/about,/team\n/kept,keep\n/gone,410\n/wrong,/team\n/*,/*\n")
    options = {"base_url": new} if names_new_site else {}
    found = convert.check(redirects=table, rewrite={server.url: new}, rate=0, **options)
    assert [(each.line, each.code) for each in found] == [
        (6, "wrong-redirect"),
        (5, "wrong-redirect"),
    ]


def test_the_command_in_the_manual_works(server):
    server.routes |= {"/a?id=1": to("/b"), "/b": "page"}
    save("redirects.csv", f"from,to\n{server.url}/a?id=1,{server.url}/b\n")
    manual = (SAMPLES.parent / "docs/redirects.md").read_text()
    line = re.search(r"sitemap-convert (check --redirects .*)", manual)[1]
    done = cli(*shlex.split(line.replace("$SITE", server.url), comments=True))
    assert (done.code, done.err) == (0, "0 errors, 0 warnings in 1 redirect\n")


def test_a_prefix_that_redirects_without_end_is_a_loop(server):
    server.routes |= {f"{'/en' * n}/{MADE_UP}": to(f"{'/en' * n}/en/{MADE_UP}") for n in range(20)}
    assert findings(server, "/*,/en/*\n/docs/*,keep\n") == [(2, "error", "redirect-loop")]


def test_the_engine_must_be_allowed_to_see_a_redirect(server):
    server.routes |= {
        "/robots.txt": "User-agent: Googlebot\nDisallow: /a",
        "/a": to("/b"),
        "/b": "",
    }
    assert findings(server, "/a,/b\n") == [(2, "error", "page-blocked")]


def test_a_target_may_be_spelled_with_other_escapes(server):
    server.routes |= {"/a?id=1": to("/men%27s"), "/men's": "page"}
    assert findings(server, "/a?id=1,/men's\n") == []
