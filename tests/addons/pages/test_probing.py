import csv
import gzip
import io
import json
import ssl
import threading
import time
from itertools import pairwise
from pathlib import Path

import pytest
import trustme

import convert
from convert import limits
from convert.addons.pages.limits import HEAD_SIZE, HOST_FAILURES
from tests import daemons
from tests.server import Server, dripping
from tests.support import A, cli, files, locs, run_process, save, urlset

HTML = {"Content-Type": "text/html"}


def page(head="", body="", **headers):
    more = {name.replace("_", "-"): value for name, value in headers.items()}
    return 200, HTML | more, f"<!doctype html><html><head>{head}</head><body>{body}</body></html>"


def robots(content, name="robots"):
    return f'<meta name="{name}" content="{content}">'


def probed(server, *paths, **options):
    report, options = convert.Report(), {"base_url": server.url, "rate": 0} | options
    return list(
        convert.probe([server.url + path for path in paths], report=report, **options)
    ), report


def verdicts(server, *paths, **options):
    return [entry.extra["probe"] for entry in probed(server, *paths, **options)[0]]


CANONICAL = '<link rel="canonical" href="/other?a=1&copy=2">'
ANSWERS = {
    "plain": (page(), "ok"),
    "own canonical": (page('<link rel=canonical href="p#top">'), "ok"),
    "other canonical": (page(CANONICAL), "canonical /other?a=1&copy=2"),
    "canonical under a base": (page('<base href="/de/"><link rel="Canonical" href="p">'), "canonical /de/p"),
    "canonical after a quoted end": (page(f'<script>"</head><body>"</script><!-- </head> -->{CANONICAL}'), "canonical /other?a=1&copy=2"),
    "canonical in the body": (page(body=CANONICAL), "ok"),
    "canonical in a header": (page(Link='</a,b.css>; rel=preload; title="x,y", </other>; rel="canonical"'), "canonical /other"),
    "noindex": (page(robots("NOINDEX, follow") + CANONICAL), "noindex"),
    "none for Googlebot": (page(robots("none", "googlebot")), "noindex"),
    "noindex after an image": (page("<img src=x>" + robots("noindex")), "noindex"),
    "noindex for another": (page(robots("noindex", "bingbot"), X_Robots_Tag="bingbot: nofollow, noindex"), "ok"),
    "no preview": (page(robots("max-image-preview: none"), X_Robots_Tag="max-image-preview:none"), "ok"),
    "noindex in a header": ((200, {"Content-Type": "application/pdf", "X-Robots-Tag": "unavailable_after: 25 Jun 2099 15:00:00 PST, noindex"}, "%PDF"), "noindex"),
    "noindex in gzip": ((200, HTML | {"Content-Encoding": "gzip"}, gzip.compress(robots("noindex").encode())), "noindex"),
    "refresh": (page("<meta http-equiv=Refresh content=\"0; URL='/new'\">"), "redirect /new"),
    "reload": (page("<meta http-equiv=refresh content=30>"), "ok"),
    "refresh without scripts": (page('<noscript><meta http-equiv=refresh content="0;url=/x"></noscript>'), "ok"),
    "301": ((301, {"Location": "/new"}, ""), "redirect /new"),
    "302 to itself": ((302, {"Location": "/p"}, ""), "unknown"),
    "404": ((404, {}, ""), "missing"),
    "410": ((410, {}, ""), "missing"),
    **{str(status): ((status, {}, ""), "unknown") for status in (202, 401, 403, 500, 503)},
}  # fmt: skip


@pytest.mark.parametrize(("answer", "expected"), ANSWERS.values(), ids=ANSWERS)
def test_verdicts(server, answer, expected):
    server.routes["/p"] = answer
    [entry], report = probed(server, "/p")
    name, _, target = expected.partition(" ")
    assert entry.extra == {"probe": name, "probe_status": str(answer[0])} | (
        {"probe_target": server.url + target} if target else {}
    )
    assert report.counts == ({"page-unknown": 1} if name == "unknown" else {})
    assert server.paths == ["/robots.txt", "/p"]


@pytest.mark.parametrize(
    ("headers", "start", "encoding"),
    [
        (HTML, "", "utf-8"),
        (HTML, "<meta charset=koi8-r>", "koi8-r"),
        ({"Content-Type": "text/html; charset=cp1251"}, "", "cp1251"),
    ],
)
def test_an_absent_title_and_summary_are_filled(server, headers, start, encoding):
    head = (
        f"{start}<title>\n Чай &amp;\n мёд</title><meta name=Description content='Свежий'></head>"
    )
    server.routes["/p"] = 200, headers, head.encode(encoding)
    server.routes["/gone"] = 404, HTML, "<title>Not found</title>"
    entries = [{"loc": "/p"}, {"loc": "/p", "title": "Ours"}, {"loc": "/gone"}]
    found = [(e.title, e.summary) for e in convert.probe(entries, base_url=server.url, rate=0)]
    assert found == [("Чай & мёд", "Свежий"), ("Ours", "Свежий"), (None, None)]


@pytest.mark.parametrize(("tag", "verdict"), [("<body>", "ok"), ("<style>", "unknown")])
def test_only_the_start_of_a_huge_page_is_read(server, tag, verdict):
    def endless(handler):
        start = f"<title>T</title>{tag}" + " " * 2 * HEAD_SIZE
        handler.answer((200, HTML | {"Content-Length": 10**9}, start))
        server.closing.wait()

    server.routes["/p"] = endless
    assert [(e.title, e.extra["probe"]) for e in probed(server, "/p", timeout=1000)[0]] == [
        ("T", verdict)
    ]


@pytest.mark.parametrize(
    "route",
    [
        dripping(b"HTTP/1.1 200 OK\r\nX:"),
        dripping(b"", b"HTTP/1.1 100 Continue\r\n\r\n"),
        dripping(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<head>"),
        dripping(
            b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\n"
        ),
    ],
    ids=["headers", "interim answers", "head", "a chunk's size"],
)
def test_a_page_that_drips_times_out(server, route):
    server.routes["/p"] = route
    (entry,), report = probed(server, "/p", timeout=1)
    assert (entry.extra["probe"], report.counts) == ("unknown", {"page-unknown": 1})
    assert "timed out after 1 seconds" in report.problems[0].message


def test_an_outage_empties_no_sitemap(server):
    server.routes |= {
        "/ok": page(),
        "/down": (503, {}, ""),
        "/slow": lambda _: server.closing.wait(),
        "/no": page(robots("noindex")),
    }
    listed = [server.url + path for path in ("/ok", "/gone", "/down", "/slow", "/no")]
    done = cli(
        save("s.xml", urlset(*listed)),
        "--indexable",
        "--allow-host",
        server.host,
        "--timeout=1",
        "--rate=0",
        "-o",
        "s.xml",
    )
    assert (done.code, locs(convert.read("s.xml"))) == (3, [listed[0], *listed[2:4]])
    assert f"s.xml:6: page-unknown: {listed[3]}: timed out after 1 seconds" in done.err
    assert done.err.endswith(
        "5 read, 3 written, 0 left out, 2 filtered; pages: 1 missing, 1 noindex, 1 ok, 2 unknown\n"
    )


def test_a_server_that_is_not_there():
    url = f"http://127.0.0.1:{daemons.free_port()}"
    assert [e.extra for e in convert.probe([url + "/a"], base_url=url, indexable=True)] == [
        {"probe": "unknown"}
    ]


def test_a_host_that_keeps_failing_is_asked_no_more(server):
    paths = [f"/{number}" for number in range(200)]
    server.routes |= dict.fromkeys(paths, lambda handler: None)
    assert verdicts(server, *paths) == ["unknown"] * 200
    assert len(set(server.paths)) < 2 * HOST_FAILURES


def test_the_columns_and_conditions_on_them(server):
    server.routes |= {"/a": page(), "/b": (301, {"Location": "/a"}, "")}
    done = cli(
        "--probe", "--where", "probe!=ok", "--base-url", server.url, "-t", "csv", stdin="/a\n/b\n"
    )
    [row] = csv.DictReader(io.StringIO(done.out))
    assert [row[name] for name in ("probe", "probe_status", "probe_target", "extra")] == [
        "redirect",
        "301",
        f"{server.url}/a",
        "",
    ]


def test_robots_txt_is_obeyed(server):
    server.routes |= {
        "/robots.txt": "User-agent: *\nDisallow: /a\nDisallow: /b\nUser-agent: Googlebot\nDisallow: /a",
        "/c": page(),
    }
    assert verdicts(server, "/a", "/b", "/c") == ["blocked", "unknown", "ok"]
    assert server.paths == ["/robots.txt", "/c"]


def test_another_bots_group_is_neither_ours_nor_googlebots(server):
    rules = "User-agent: Go!Zilla\nUser-agent: Site Sucker\nDisallow: /"
    server.routes |= {"/robots.txt": rules, "/a": page()}
    assert verdicts(server, "/a") == ["ok"]


@pytest.mark.parametrize(("hops", "verdict"), [(5, "blocked"), (6, "ok")])
def test_five_redirects_of_robots_txt_are_followed(server, hops, verdict):
    paths = ["/robots.txt", *(f"/{number}" for number in range(hops))]
    server.routes |= {path: (301, {"Location": to}, "") for path, to in pairwise(paths)}
    server.routes |= {paths[-1]: "User-agent: Googlebot\nDisallow: /a", "/a": page()}
    assert verdicts(server, "/a") == [verdict]


def test_indexable_counts_what_it_prunes(server):
    server.routes |= {"/a": page(), "/down": (500, {}, "")}
    assert probed(server, "/a", "/down", "/gone", indexable=True)[1].pruned == 1


def test_a_robots_txt_that_fails_allows_nothing(server):
    server.routes["/robots.txt"] = 500, {}, ""
    assert (verdicts(server, "/a", "/b"), server.paths) == (["unknown"] * 2, ["/robots.txt"])


def noting(times, answer):
    def route(handler):
        times.append(time.monotonic())
        handler.answer(answer)

    return route


def test_retry_after_is_obeyed(server):
    times = []
    server.routes["/a"] = [noting(times, (429, {"Retry-After": 1}, "")), noting(times, page())]
    assert verdicts(server, "/a") == ["ok"]
    assert times[1] - times[0] >= 1


def test_a_long_retry_after_ends_the_requests(server):
    paths = [f"/{number}" for number in range(50)]
    server.routes |= dict.fromkeys(paths, (503, {"Retry-After": 3600}, ""))
    assert verdicts(server, *paths) == ["unknown"] * 50
    assert len(server.paths) <= 1 + limits.HOST_CONNECTIONS


@pytest.mark.parametrize(
    ("rate", "rules", "least"),
    [(None, "", 0.1), (5, "", 0.2), (None, "User-agent: *\nCrawl-delay: 0.3", 0.3)],
)
def test_it_is_no_faster_than_its_rate(server, rate, rules, least):
    server.routes |= {"/robots.txt": rules, "/a": noting(times := [], page())}
    start = time.monotonic()
    verdicts(server, *["/a"] * 5, rate=rate)
    assert times[-1] - start >= 5 * least


def test_four_connections_and_the_order_is_kept(server):
    four, busy, most = threading.Barrier(4), [], []

    def route(handler):
        busy.append(None)
        most.append(len(busy))
        four.wait(30)
        time.sleep(0.05 * (int(handler.path[1:]) % 3))
        busy.pop()
        handler.answer(page(f"<title>{handler.path}</title>"))

    paths = [f"/{number}" for number in range(24)]
    server.routes |= dict.fromkeys(paths, route)
    assert ([entry.title for entry in probed(server, *paths)[0]], max(most)) == (paths, 4)


def test_handshakes_do_not_wait_for_each_other(monkeypatch):
    """This server shakes hands with one client at a time, in the order in which they connect."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    secure, paths = Server(), [f"/{number}" for number in range(60)]
    secure.socket, secure.url = (
        context.wrap_socket(secure.socket, server_side=True),
        f"https://{secure.host}",
    )
    secure.routes |= dict.fromkeys(paths, page())
    with secure:
        assert "CERTIFICATE_VERIFY_FAILED" in probed(secure, "/0")[1].problems[0].message
        monkeypatch.setenv("SSL_CERT_FILE", save("ca.pem", authority.cert_pem.bytes()))
        assert verdicts(secure, *paths) == ["ok"] * 60


def test_a_limit_spares_the_server(server):
    done = cli(
        "--probe",
        "--limit=2",
        "--base-url",
        server.url,
        stdin="\n".join(f"/{n}" for n in range(500)),
    )
    assert (len(done.entries), len(server.paths) < 30) == (2, True)


def test_it_stays_where_it_was_sent(server, other_server):
    elsewhere = other_server.url + "/a"
    away = 301, {"Location": elsewhere}, ""
    server.routes |= {
        "/s.xml": urlset(server.url + "/a", elsewhere),
        "/a": away,
    }
    source = server.url.replace("//", "//ann:secret@") + "/s.xml"
    done = cli(source, "--probe", "--header", "X-Key: k")
    assert ([e["extra"]["probe"] for e in done.entries], other_server.paths) == (
        ["redirect", "unknown"],
        [],
    )
    assert (done.code, f"--allow-host {other_server.host}" in done.err) == (3, True)
    assert (
        cli(source, "--probe", "--header", "X-Key: k", "--allow-host", other_server.host).code == 0
    )
    assert all("X-Key" in sent and "Authorization" in sent for _, sent in server.requests)
    assert not any("X-Key" in sent or "Authorization" in sent for _, sent in other_server.requests)


@pytest.mark.parametrize(
    "arguments", [["--probe"], ["--indexable", "-o", "a.xml"], ["check", "--live"]]
)
def test_without_a_host_it_suggests_one(server, arguments):
    done = cli(*arguments, stdin=server.url + "/a")
    assert (done.code, server.paths, files()) == (2, [], {})
    assert done.err.endswith(f"try --allow-host {server.host}\n")


def test_jobs_cannot_multiply_the_rate(server):
    inputs = save("a.txt", server.url + "/a"), save("b.txt", server.url + "/b")
    assert (
        run_process(*inputs, "--out-dir=out", "--probe", "--jobs=2", "--base-url", server.url).code
        == 2
    )
    assert run_process("--rate=1", stdin=A).code == 2


def test_progress_counts_the_pages(server):
    seen = []
    report = convert.Report(on_progress=lambda *state: seen.append(state))
    list(convert.probe(["/a", "/b"], base_url=server.url, rate=0, report=report))
    assert seen == [(0, 2), (1, 2), (2, 2)]


def test_check_gives_the_verdicts_with_their_lines(server):
    names = ["plain", "301", "404", "noindex", "other canonical", "503"]
    server.routes |= {f"/{n}": ANSWERS[name][0] for n, name in enumerate(names)} | {
        "/robots.txt": "User-agent: *\nDisallow: /6"
    }
    source = save("s.xml", urlset(*(f"{server.url}/{n}" for n in range(7))))
    found = [
        (f.line, f.severity, f.code)
        for f in convert.check(source, live=True, base_url=server.url, rate=0)
    ]
    codes = (
        "page-redirect page-missing page-noindex page-canonical server-error page-blocked".split()
    )
    assert found == [(line, "error", code) for line, code in enumerate(codes, 4)]


def tracked(server):
    """Let each redirect answer with a tracking parameter too, and pass it on."""
    query = "?utm_source=sitemap-convert"
    for path, (status, headers, _) in list(server.routes.items()):
        if "Location" in headers:
            server.routes[path + query] = status, {"Location": headers["Location"] + query}, ""


def test_check_proves_redirects(server):
    def to(path, status=301):
        return status, {"Location": path}, ""

    server.routes |= {"/new": page(), "/1": to("/new"), "/2": to("/new", 308), "/3": (410, {}, "")}
    server.routes |= {
        "/4": to("/new", 302),
        "/5": to("/1"),
        "/6": page(),
        "/7": to("/lost"),
        "/8": to("/5"),
        "/9": page(),
        "/10": (500, {}, ""),
    }
    targets = {3: "410", 7: "/lost", 8: "/hop", 9: "410"}
    server.routes |= {"/8": to("/hop"), "/hop": to("/new")}
    save("r.csv", "".join(f"/{n},{targets.get(n, '/new')}\n" for n in range(1, 11)))
    tracked(server)
    done = cli("check", "--redirects", "r.csv", "--base-url", server.url, "--rate=0")
    assert (done.code, done.err) == (3, "7 errors, 0 warnings in 10 redirects\n")
    assert done.out.replace(server.url, "").splitlines() == [
        "r.csv:4: error wrong-redirect: /4: it answers 302 for /new, where 301 or 308 would say that it has moved for good",
        "r.csv:5: error wrong-redirect: /5: it should lead to /new, but it answers 301 for /1",
        "r.csv:6: error wrong-redirect: /6: it should lead to /new, but it answers 200",
        "r.csv:7: error wrong-redirect: /7: its new URL /lost answers 404",
        "r.csv:8: error wrong-redirect: /8: its new URL /hop answers 301 for /new",
        "r.csv:9: error wrong-redirect: /9: it should be gone, but it answers 200",
        "r.csv:10: error server-error: /10: the server answered 500",
    ]


def test_check_holds_a_temporary_row_to_its_status(server):
    server.routes |= {f"/{n}": (n, {"Location": "/new"}, "") for n in (301, 302, 307)}
    server.routes["/new"] = page()
    save("r.csv", "".join(f"/{n},/new,302\n" for n in (301, 302, 307)))
    tracked(server)
    done = cli("check", "--redirects", "r.csv", "--base-url", server.url, "--rate=0")
    assert done.out.replace(server.url, "").splitlines() == [
        "r.csv:1: error wrong-redirect: /301: it answers 301 for /new, where the sheet asks for a temporary redirect"
    ]


@pytest.mark.parametrize("status", [302, 303, 307])
def test_a_temporary_redirect_is_kept(server, status):
    server.routes["/a"] = status, {"Location": "/login"}, ""
    [entry], _ = probed(server, "/a", indexable=True)
    assert (entry.extra["probe"], entry.extra["probe_target"]) == ("unknown", server.url + "/login")


def test_a_robots_txt_on_a_host_that_we_may_not_ask_allows_nothing(server, other_server):
    server.routes |= {"/robots.txt": (301, {"Location": other_server.url + "/r"}, ""), "/a": page()}
    [entry], report = probed(server, "/a")
    assert (entry.extra["probe"], server.paths) == ("unknown", ["/robots.txt"])
    assert f"allow_host='{other_server.host}'" in report.problems[0].message
    assert other_server.paths == []


def test_plain_server_errors_count_as_failures(server):
    paths = [f"/{number}" for number in range(200)]
    server.routes |= dict.fromkeys(paths, (503, {}, ""))
    assert verdicts(server, *paths) == ["unknown"] * 200
    assert len(server.paths) < 2 * HOST_FAILURES


def with_links(site, path, **links):
    alternates = [
        {"hreflang": code.replace("_", "-"), "href": site + to} for code, to in links.items()
    ]
    return json.dumps({"loc": site + path, "alternates": alternates}) + "\n"


def test_indexable_drops_the_links_to_removed_pages(server):
    server.routes |= {"/en": page(), "/fr": page()}
    links = {"en": "/en", "de": "/d%65#top", "fr": "/fr", "it": "/unlisted"}
    save("s.jsonl", "".join(with_links(server.url, p, **links) for p in ("/en", "/de", "/fr")))
    done = cli("s.jsonl", "--indexable", "--base-url", server.url, "--rate=0")
    languages = [[link["hreflang"] for link in entry["alternates"]] for entry in done.entries]
    assert (done.code, languages) == (0, [["en", "fr", "it"]] * 2)
    assert done.err.count("pruned-link") == 2


@pytest.mark.parametrize(("paths", "code"), [("/a\n/no", 0), ("/a\n/no\n/gone", 3)])
def test_removed_pages_are_saved_and_over_half_is_a_finding(server, paths, code):
    server.routes |= {"/a": page(), "/no": page(robots("noindex"))}
    done = cli("--indexable", "--base-url", server.url, "--rate=0", "--rejects=r", stdin=paths)
    assert (done.code, "much-pruned" in done.err) == (code, bool(code))
    rejects = [json.loads(line) for line in Path("r").read_text().splitlines()]
    assert [r["record"]["loc"] for r in rejects] == [server.url + p for p in paths.split()[1:]]
    assert (rejects[0]["line"], rejects[0]["code"]) == (2, "page-noindex")
    assert rejects[0]["message"].endswith("/no: it says noindex")


@pytest.mark.parametrize(
    ("rules", "second"), [("", "ok"), ("User-agent: *\nDisallow: /b", "blocked")]
)
def test_a_file_stands_in_for_the_live_robots_txt(server, rules, second):
    server.routes |= {"/robots.txt": "User-agent: *\nDisallow: /", "/a": page(), "/b": page()}
    assert verdicts(server, "/a", "/b", robots=save("robots.txt", rules)) == ["ok", second]
    assert "/robots.txt" not in server.paths


def test_the_file_of_robots_is_not_overwritten(server):
    save("r.txt", "User-agent: *")
    done = cli("--probe", "--robots=r.txt", "-o", "r.txt", "--base-url", server.url, stdin="/a")
    assert (done.code != 0, Path("r.txt").read_text()) == (True, "User-agent: *")


def test_check_requests_each_unlisted_alternate_once(server, other_server):
    server.routes |= {"/en": page(), "/fr": page(), "/": (302, {"Location": "/en"}, "")}
    links = {"en": "/en", "fr": "/fr", "de": "/de", "x_default": "/"}
    lines = [with_links(server.url, path, **links) for path in ("/en", "/fr")]
    lines.append(lines[0].replace(f'"href": "{server.url}', f'"href": "{other_server.url}'))
    found = convert.check(save("s.jsonl", "".join(lines)), live=True, base_url=server.url, rate=0)
    faults = sorted((f.code, f.line) for f in found if f.code.startswith("page-"))
    assert faults == [("page-missing", 1), ("page-unknown", 3)]
    assert (server.paths.count("/de"), server.paths.count("/fr"), other_server.paths) == (1, 1, [])


def test_check_tries_a_public_sitemap_on_a_staging_site(server):
    public = "https://example.com"
    server.routes |= {
        "/robots.txt": "User-agent: *\nDisallow: /",
        "/a": page(f"<link rel=canonical href={public}/a>"),
        "/b": page(f"<link rel=canonical href={public}/a>"),
    }
    found = convert.check(
        save("s.xml", urlset(*(f"{public}/{name}" for name in "abc"))),
        live=True,
        rewrite={public: server.url},
        robots=save("robots.txt", "User-agent: *\nDisallow: /c"),
        allow_host=server.host,
        rate=0,
    )
    assert [(f.code, f.line) for f in found] == [("blocked-by-robots", 5), ("page-canonical", 4)]
    assert sorted(server.paths) == ["/a", "/b"]


def test_check_reports_a_rewrite_that_matches_nothing():
    done = cli("check", "--rewrite=https://other.example=https://staging.example", stdin=A)
    assert (done.code, "error no-effect" in done.out) == (3, True)


def test_check_follows_a_staging_index_to_its_rewritten_children(server):
    public = f"http://127.0.0.1:{daemons.free_port()}"  # Nothing may be requested from it.
    server.routes |= {
        "/index.xml": f"<sitemapindex xmlns='http://www.sitemaps.org/schemas/sitemap/0.9'><sitemap><loc>{public}/s.xml</loc></sitemap></sitemapindex>",
        "/s.xml": urlset(public + "/a"),
        "/a": page(),
    }
    done = cli("check", server.url + "/index.xml", "--live", f"--rewrite={public}={server.url}")
    assert (done.code, done.out, server.paths[-1]) == (0, "", "/a")


@pytest.mark.parametrize(
    ("listed", "canonical", "expected"),
    [
        ("/tea_(green)", "/tea_%28green%29", "ok"),
        ("/it%27s", "/it's", "ok"),
        ("/a,b", "/a%2cb", "ok"),
        ("/s?q=a+b", "/s?q=a%20b", "ok"),
        ("/s?to=/a=b", "/s?to=%2Fa%3Db", "ok"),
        ("/a+b", "/a%20b", "canonical"),
        ("/a/b", "/a%2Fb", "canonical"),
        ("/s?q=a+b", "/s?q=a%2Bb", "canonical"),
        ("/s?q=a&b", "/s?q=a%26b", "canonical"),
        ("/caf%E9", "/caf%E8", "canonical"),
    ],
)
def test_a_canonical_may_be_escaped_in_another_way(server, listed, canonical, expected):
    server.routes[listed] = page(f'<link rel=canonical href="{canonical}">')
    assert verdicts(server, listed) == [expected]


def test_a_folder_lists_a_page_as_its_canonical_escapes_it():
    Path("site").mkdir()
    canonical = "https://example.com/tea_%28green%29.html"
    save("site/tea_(green).html", page(f'<link rel=canonical href="{canonical}">')[2])
    assert locs(convert.read("site", base_url="https://example.com/")) == [canonical]


def test_indexable_keeps_a_staging_page_whose_canonical_is_its_public_url(server):
    public = "https://example.com"
    server.routes |= dict.fromkeys(["/a", "/copy"], page(f"<link rel=canonical href={public}/a>"))
    source = save("s.xml", urlset(f"{public}/a", f"{public}/copy"))
    done = cli(
        source, f"--rewrite={public}={server.url}", "--allow-host", server.host, "--indexable"
    )
    assert [entry["loc"] for entry in done.entries] == [f"{server.url}/a"]
    assert (done.code, "page-unknown" in done.err) == (3, True)


@pytest.mark.parametrize("command", [["--probe"], ["check", "--live"]])
def test_a_401_says_how_to_send_the_header_to_that_host(server, other_server, command):
    server.routes["/s.xml"] = urlset(other_server.url + "/a")
    other_server.routes["/a"] = 401, {}, ""
    options = ["--header", "X-Key: k", "--allow-host", other_server.host]
    done = cli(*command, server.url + "/s.xml", *options)
    assert "save the sitemap to a file" in done.out + done.err
    done = cli(*command, save("s.xml", server.routes["/s.xml"]), *options)
    assert "--header" not in done.out + done.err
    assert other_server.requests[-1][1]["X-Key"] == "k"
