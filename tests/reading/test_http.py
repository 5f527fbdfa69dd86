import gzip
import ssl
import threading
import time
import zlib

import brotli
import pytest
import trustme

import convert
from convert.storage.http import client
from convert.storage.http.client import Trust
from convert.storage.network import NetworkSettings
from tests.server import Server, dripping
from tests.support import SITE, A, B, C, cli, files, index, locs, pages, rss, save, url, urlset


@pytest.fixture(autouse=True)
def short_retries(monkeypatch):
    monkeypatch.setattr(client, "FIRST_RETRY_SECONDS", 0.01)


def redirect(to):
    return 302, {"Location": to}, ""


def test_redirects_are_followed_and_give_the_base(server):
    server.routes |= {"/s.xml": redirect("new/s.xml"), "/new/s.xml": urlset(url("a"))}
    assert cli(server.url + "/s.xml", "--base-url", SITE).locs == [server.url + "/new/a"]


def test_content_encoding_on_top_of_gz(server):
    server.routes["/s.xml.gz"] = (
        200,
        {"Content-Encoding": "gzip"},
        gzip.compress(gzip.compress(urlset(A).encode())),
    )
    assert cli(server.url + "/s.xml.gz", "--strict").locs == [A]
    assert cli(server.url + "/s.xml.gz", "--strict", "--recompress").out == urlset(A)


@pytest.mark.parametrize(
    "robots",
    [
        (404, {}, ""),
        "User-agent: *\nDisallow:\n",
        "<html>Sitemap: x</html>",
        "\n" * 400_000,
        (403, {}, ""),
        "# Sitemap: /x\nDisallow: /sitemap:",
    ],
    ids=["none", "no lines", "HTML", "blank lines", "refused", "a comment"],
)
def test_a_bare_site_without_sitemap_lines_means_sitemap_xml(server, robots):
    server.routes |= {"/robots.txt": robots, "/sitemap.xml": urlset(A)}
    done = cli(server.url)
    assert (done.locs, server.paths) == ([A], ["/robots.txt", "/sitemap.xml"])
    assert ("no-robots" in done.err) == (robots != (404, {}, ""))


@pytest.mark.parametrize(("status", "reason"), [(401, "Unauthorized"), (403, "Forbidden")])
def test_a_refusal_is_quoted_without_its_advice(server, status, reason):
    server.routes |= dict.fromkeys(("/robots.txt", "/sitemap.xml"), (status, {}, ""))
    assert f"/sitemap.xml (the server answered {status} {reason}) or " in cli(server.url).err
    server.routes["/sitemap.xml"] = urlset(A)
    assert f"no-robots: the server answered {status} {reason}; reading " in cli(server.url).err


def test_a_bare_site_means_its_robots_txt_and_children_picks_below_it(server):
    server.routes |= {
        "/robots.txt": f"User-agent: *\nSITEMAP: {server.url}/i.xml # all\nSitemap: /c.txt\n",
        "/i.xml": index(server.url + "/a.xml", server.url + "/posts.xml"),
        "/a.xml": urlset(A),
        "/posts.xml": urlset(B),
        "/c.txt": C,
    }
    assert cli(server.url + "/").locs == [A, B, C]
    assert cli(server.url, "--children", "posts").locs == [B]


def test_children_download_ahead_and_order_stays_fixed(server):
    third_was_asked_for = threading.Event()

    def first(handler):
        handler.answer(urlset(A) if third_was_asked_for.wait(20) else (404, {}, ""))

    def third(handler):
        handler.answer(urlset(C))
        third_was_asked_for.set()

    children = [f"{server.url}/{name}" for name in ("1", "2", "3", "2", "i.xml")]
    server.routes |= {"/i.xml": index(*children), "/1": first, "/2": urlset(B), "/3": third}
    assert cli(server.url + "/i.xml").locs == [A, B, C]
    assert sorted(server.paths) == ["/1", "/2", "/3", "/i.xml"]


def test_limit_stops_downloading(server):
    server.routes = {f"/{n}": urlset(A, B) for n in range(50)}
    server.routes["/i.xml"] = index(*(server.url + path for path in server.routes))
    assert cli(server.url + "/i.xml", "--limit", 1).locs == [A]
    assert len(server.paths) <= 5


def test_429_and_503_are_retried_and_retry_after_is_honoured(server):
    times = []

    def at(route):
        return lambda handler: (times.append(time.monotonic()), handler.answer(route))

    server.routes["/s.xml"] = [at((429, {"Retry-After": 2}, "")), at((503, {}, "")), at(urlset(A))]
    assert cli(server.url + "/s.xml", "--timeout", 1.5).locs == [A]
    assert times[1] - times[0] >= 2


def stall(handler):
    handler.server.closing.wait(60)


FAILURES = {
    "404": ((404, {}, urlset(A)), "404"),
    "503 for good": ((503, {}, ""), "503"),
    "come back tomorrow": ((429, {"Retry-After": 86400}, ""), "asks to wait"),
    "short body": ((200, {"Content-Length": 999}, f"{A}\n{B}/hal"), "ends early"),
    "cut chunks": ((200, {"Transfer-Encoding": "chunked"}, "ff\r\nhttps://"), "ends early"),
    "cut gzip": (gzip.compress(urlset(A).encode())[:-4], "ends early"),
    "HTML": ("<html><title>Log in</title></html>", "HTML page"),
    "a JSON error": (f'{{"error":"gone","url":"{B}"}}', "must be a sitemap"),
    "a JSON error with a link": (
        f'{{"message":"gone","documentation_url":"{B}"}}',
        "must be a sitemap",
    ),
    "to its index": (redirect("/i.xml"), "redirects to its index"),
    "its index again": (
        lambda handler: handler.answer(handler.server.routes["/i.xml"]),
        "index again",
    ),
    "cut brotli": (
        (200, {"Content-Encoding": "br"}, brotli.compress(urlset(A).encode())[:-9]),
        "ends early",
    ),
    "loop": (redirect("/bad.xml"), "loop"),
    "to a file": (redirect("file:///missing.xml"), "not an http or https URL"),
    "to nonsense": (redirect("http://["), "not a"),
    "stall": (stall, "timed out"),
    "dripping body": (dripping(b"HTTP/1.1 200 OK\r\n\r\n<urlset>"), "timed out"),
    "dripping headers": (dripping(b"HTTP/1.1 200 OK\r\nX:"), "timed out"),
}


@pytest.mark.parametrize(("route", "message"), FAILURES.values(), ids=FAILURES)
def test_failures_name_the_url_and_keep_going_passes_them(server, route, message):
    bad = server.url + "/bad.xml"
    server.routes |= {
        "/bad.xml": route,
        "/i.xml": index(bad, server.url + "/c.xml"),
        "/c.xml": urlset(C),
    }
    failed = cli(server.url + "/i.xml", "--timeout", 1, "-o", "out.xml")
    assert (failed.code, files()) == (1, {})
    assert failed.err.startswith(bad)
    assert message in failed.err
    assert server.paths.count("/bad.xml") <= 11
    passed = cli(server.url + "/i.xml", "--timeout", 1, "--keep-going")
    assert passed.code == 3
    assert passed.locs in ([C], [A, C])


@pytest.mark.parametrize("leads", [index, redirect])
def test_another_host_needs_allow_host_and_never_sees_headers(server, other_server, leads):
    server.routes["/i.xml"] = leads(other_server.url + "/s.xml")
    other_server.routes["/s.xml"] = urlset(A)
    arguments = (
        f"http://user:secret@{server.host}/i.xml",
        "--header",
        "X-Key: k",
        "--user-agent",
        "mine",
    )
    refused = cli(*arguments)
    assert (refused.code, other_server.paths) == (1, [])
    assert f"--allow-host {other_server.host}" in refused.err
    assert cli(*arguments, "--allow-host", other_server.host).locs == [A]
    named, other = server.requests[-1][1], other_server.requests[0][1]
    assert (named["X-Key"], named["Authorization"]) == ("k", "Basic dXNlcjpzZWNyZXQ=")
    assert (other["X-Key"], other["Authorization"], other["User-Agent"]) == (None, None, "mine")


def test_a_fetched_index_never_leads_to_a_file(server, tmp_path):
    save("local.xml", urlset(A))
    for child in (f"file://{tmp_path}/local.xml", "local.xml", f"{tmp_path}/local.xml"):
        server.routes["/i.xml"] = index(child)
        done = cli(server.url + "/i.xml")
        assert (done.code, done.out) == (1, "")


def test_headers_never_go_from_https_to_http(server, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    secure = Server()
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    secure.routes["/s.xml"] = redirect(server.url + "/s.xml")
    server.routes["/s.xml"] = urlset(A)
    arguments = (save("i.xml", index(f"https://{secure.host}/s.xml")), "--fetch", "--header", "X-Key: k",
                 "--allow-host", secure.host, "--allow-host", server.host)  # fmt: skip
    with secure:
        assert "CERTIFICATE_VERIFY_FAILED" in cli(*arguments).err
        monkeypatch.setenv("SSL_CERT_FILE", save("ca.pem", authority.cert_pem.bytes()))
        assert cli(*arguments).locs == [A]
    assert (secure.requests[0][1]["X-Key"], server.requests[0][1]["X-Key"]) == ("k", None)


def test_credentials_reach_no_output(server):
    server.routes |= {"/i.xml": index("s.xml", "gone.xml"), "/s.xml": urlset(url("/a"), url(""))}
    site = f"http://user:secret@{server.host}"
    done = cli(
        site + "/i.xml",
        site + ":x/",
        "--with-source",
        "--keep-going",
        "--report",
        "r",
        "--rejects",
        "j",
    )
    assert done.entries == [{"loc": server.url + "/a", "source": server.url + "/s.xml"}]
    assert "secret" not in done.err + str(files())
    assert all(headers["Authorization"] for _, headers in server.requests)


def test_a_local_index_uses_the_network_only_with_fetch(server):
    server.routes["/far.xml"] = urlset(B)
    save("near.xml", urlset(A))
    save("i.xml", index(server.url + "/near.xml", server.url + "/far.xml"))
    with pytest.raises(convert.InputError, match="pass fetch=True"):
        list(convert.read("i.xml"))
    assert server.paths == []
    assert locs(convert.read("i.xml", fetch=True)) == [A, B]
    assert server.paths == ["/far.xml"]


def test_proxy_variables(server, other_server, monkeypatch):
    server.routes["/s.xml"], other_server.routes[server.url + "/s.xml"] = urlset(A), urlset(B)
    monkeypatch.setenv("http_proxy", f"http://u:p@{other_server.host}")
    assert cli(server.url + "/s.xml").locs == [B]
    assert other_server.requests[0][1]["Proxy-Authorization"] == "Basic dTpw"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert cli(server.url + "/s.xml").locs == [A]


def test_robots_txt_is_fetched_once_whatever_its_line_ends(server):
    server.routes |= {
        "/robots.txt": "User-agent: *\rClean-param: a\rHost: x\rSitemap: /s\r",
        "/s": urlset(A),
    }
    assert (cli(server.url).locs, server.paths) == ([A], ["/robots.txt", "/s"])


@pytest.mark.parametrize("path", ["/sitemap_index.xml", "/sitemap-index.xml", "/wp-sitemap.xml"])
def test_a_bare_site_is_tried_at_the_usual_places(server, path):
    server.routes["/sitemap.xml"] = "<html>Not found</html>"
    failed = cli(server.url)
    assert (failed.code, path in failed.err) == (1, True)
    server.routes |= {path: index(server.url + "/s"), "/s": urlset(A)}
    assert cli(server.url).locs == [A]


def test_a_server_that_is_down_does_not_lead_to_another_sitemap(server):
    server.routes |= {"/sitemap.xml": (503, {}, ""), "/wp-sitemap.xml": urlset(A)}
    assert "/sitemap.xml: fetch-failed: the server answered 503" in cli(server.url).err


def bare_deflate(data):
    packer = zlib.compressobj(wbits=-15)
    return packer.compress(data) + packer.flush()


@pytest.mark.parametrize(
    ("coding", "pack"),
    [("deflate", zlib.compress), ("deflate", bare_deflate), ("br", brotli.compress)],
)
@pytest.mark.parametrize("inner", [bytes, gzip.compress])
def test_a_proxys_answer_in_any_coding_that_was_asked_for(server, coding, pack, inner):
    server.routes["/s"] = (
        203,
        {"Content-Encoding": coding},
        pack(inner(urlset(*pages(9000)).encode())),
    )
    assert cli(server.url + "/s", "--strict").locs == pages(9000)
    assert coding in server.requests[0][1]["Accept-Encoding"]
    assert "application/xml" in server.requests[0][1]["Accept"]


def test_cookies_last_for_one_chain_of_redirects(server):
    def gate(handler):
        has_cookie = handler.headers["Cookie"] == "mine=1; seen=1"
        handler.answer(
            urlset(A) if has_cookie else (302, {"Location": "/s", "Set-Cookie": "seen=1"}, "")
        )

    server.routes |= {"/s": gate, "/t": urlset(B)}
    assert cli(server.url + "/s", server.url + "/t", "--header", "Cookie: mine=1").locs == [A, B]
    assert dict(server.requests)["/t"]["Cookie"] == "mine=1"


def test_a_raw_location_is_encoded_once(server):
    server.routes |= {
        "/s": redirect("/thé %20.xml".encode().decode("latin-1")),
        "/th%C3%A9%20%20.xml": urlset(A),
    }
    assert cli(server.url + "/s").locs == [A]


def test_credentials_go_on_from_a_host_to_its_www_and_no_further():
    trust = Trust.of(NetworkSettings.parse({}), "http://user:secret@example.com/s.xml")
    hosts = ("https://www.example.com", "https://cdn.example.com", "https://www.example.com:8443")
    assert [bool(trust.headers_for(host + "/s.xml")) for host in hosts] == [True, False, False]


def test_children_are_compared_by_their_final_url(server):
    names = [f"{server.url}/{name}" for name in ("old", "s", "older")]
    server.routes |= {
        "/i": index(*names),
        "/old": redirect("/s"),
        "/older": redirect("/old"),
        "/s": urlset(A),
    }
    done = cli(server.url + "/i")
    assert (done.code, done.locs, done.err.count("repeated-child")) == (0, [A], 2)


def test_the_servers_charset_is_no_guess_and_does_not_overrule_utf8(server):
    headers, page = {"Content-Type": "text/plain; charset=windows-1251"}, f"{SITE}/чай"
    server.routes |= {"/a": (200, headers, page.encode("cp1251")), "/b": (200, headers, page)}
    assert cli(server.url + "/a", server.url + "/b", "--strict").locs == [page, page]


def page_of_rss(page, following):
    link = f'<link xmlns="http://www.w3.org/2005/Atom" rel="next" href="{following}"/>'
    return rss(f"<link>{page}</link>").replace("<item>", link + "<item>")


def page_of_json(page, following):
    return f'{{"version":"https://jsonfeed.org/version/1.1","next_url":"{following}","items":[{{"url":"{page}"}}]}}'


@pytest.mark.parametrize("page_of", [page_of_rss, page_of_json])
def test_a_paged_feed_is_followed_under_an_indexs_rules(server, other_server, page_of):
    server.routes = {f"/{n}": page_of(page, f"/{(n + 1) % 30}") for n, page in enumerate(pages(30))}
    assert cli(server.url + "/0").locs == pages(30)
    assert "more-pages" in cli(server.url + "/0", "--no-follow").err
    server.routes["/1"] = page_of(B, other_server.url + "/2")
    assert ("foreign-child" in cli(server.url + "/0").err, other_server.paths) == (True, [])
    del server.routes["/1"]
    assert cli(server.url + "/0", "-o", "a.xml").code == 1


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        ("/docs/", "<!DOCTYPE html><title>Docs</title>"),
        ("/docs", "<html>"),
        ("/docs/", (403, {}, "")),
    ],
)
def test_an_address_with_a_path_finds_the_sitemap_in_that_folder(server, path, answer):
    server.routes |= {path: answer, "/sitemap.xml": urlset(B), "/docs/sitemap_index.xml": urlset(A)}
    done = cli(server.url + path)
    assert (done.code, done.locs) == (0, [A])


def test_an_address_that_looks_like_a_folder_may_be_a_file(server):
    server.routes |= {"/list/": A, "/list/sitemap.xml": urlset(B)}
    assert (cli(server.url + "/list/").locs, server.paths) == ([A], ["/list/"])


def test_a_folder_does_not_stand_for_the_whole_site(server):
    server.routes |= {"/docs/": "<html>", "/sitemap.xml": urlset(B)}
    server.routes["/docs/sitemap.xml"] = (301, {"Location": "/sitemap.xml"}, "")
    done = cli(server.url + "/docs/")
    assert (done.code, done.locs, "HTML page" in done.err) == (1, [], True)
