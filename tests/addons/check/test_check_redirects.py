"""check --redirects with tracking parameters, prefixes and rows that decide nothing."""

import convert
from tests.support import save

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
