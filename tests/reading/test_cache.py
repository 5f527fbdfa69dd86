import stat
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import convert
from tests import daemons
from tests.server import dripping
from tests.support import SITE, A, B, cli, files, index, locs, pages, save, urlset, wait_until

DATE = "Wed, 01 Jan 2025 00:00:00 GMT"
ETAG = {"ETag": '"1"'}


def versioned(body, headers=ETAG):
    """Return a route that answers 304 if the request names its version."""

    def answer(handler):
        asked = {handler.headers["If-None-Match"], handler.headers["If-Modified-Since"]}
        if asked & set(headers.values()):
            handler.answer((304, {}, ""))
        else:
            handler.answer((200, headers, body(handler) if callable(body) else body))

    return answer


def cached(server, *more):
    return cli(server.url + "/s", "--cache", "cache", *more)


def was_conditional(server):
    return any(name.lower().startswith("if-") for name in server.requests[-1][1])


@pytest.mark.parametrize(
    ("name", "new"), [("ETag", '"2"'), ("Last-Modified", DATE.replace("2025", "2026"))]
)
def test_an_unchanged_body_comes_from_the_cache_and_a_changed_one_replaces_it(server, name, new):
    server.routes["/s"] = versioned(urlset(*pages(9000)), {name: DATE})
    assert cached(server).locs == pages(9000)
    server.routes["/s"] = versioned("this is not sent", {name: DATE})
    assert cached(server).locs == pages(9000)
    server.routes["/s"] = versioned(urlset(B), {name: new})
    assert [cached(server).locs, cached(server).locs, len(files())] == [[B], [B], 1]


def test_every_child_is_asked_for_again(server):
    server.routes = {"/s": versioned(index(server.url + "/a")), "/a": versioned(urlset(A))}
    cached(server)
    server.routes["/a"] = versioned(urlset(B), {"ETag": '"2"'})
    assert cached(server).locs == [B]


def test_the_coding_and_the_charset_are_kept(server):
    headers = {"Content-Encoding": "deflate", "Content-Type": "text/plain; charset=windows-1251"}
    page = f"{SITE}/чай"
    server.routes["/s"] = versioned(zlib.compress(page.encode("cp1251")), ETAG | headers)
    assert [cached(server, "--strict").locs for _ in range(2)] == [[page], [page]]
    assert was_conditional(server)


def test_a_redirect_to_another_file_with_the_same_etag_is_a_miss(server):
    server.routes = {"/a": versioned(urlset(A)), "/b": versioned(urlset(B))}
    for path, page, is_hit in [("/a", A, False), ("/a", A, True), ("/b", B, False)]:
        server.routes["/s"] = (302, {"Location": path}, "")
        assert (cached(server).locs, was_conditional(server)) == ([page], is_hit)


def test_a_304_that_is_not_about_the_stored_body_is_not_trusted(server):
    server.routes["/s"] = (304, {}, "")
    assert "answered 304" in cached(server).err
    server.routes["/s"] = [(200, ETAG, urlset(A)), (304, {"ETag": '"2"'}, ""), urlset(B)]
    assert [cached(server).locs for _ in range(2)] == [[A], [B]]


def test_a_file_that_was_rolled_back_to_an_older_date_is_downloaded_again(server):
    new, old = {"Last-Modified": DATE}, {"Last-Modified": DATE.replace("2025", "2020")}
    server.routes["/s"] = [(200, new, urlset(A)), (304, old, ""), (200, old, urlset(B))]
    assert [cached(server).locs for _ in range(2)] == [[A], [B]]
    server.routes["/s"] = (304, old, "")
    assert cached(server).locs == [B]


def test_each_user_gets_their_own_body_and_no_secret_is_stored(server):
    def own(handler):
        return urlset(f"{SITE}/{zlib.crc32(str(handler.headers).encode())}")

    server.routes["/s?key=secret"] = versioned(own, ETAG | {"Set-Cookie": "id=secret"})
    plain = server.url + "/s?key=secret"
    users = [
        [plain],
        [plain.replace("://", "://ann:secret@")],
        [plain.replace("://", "://bob:secret@")],
        [plain, "--header", "X-Key: secret"],
        [plain, "--user-agent", "phone"],
    ]
    first, second = ([cli(*user, "--cache", "cache").locs[0] for user in users] for _ in range(2))
    assert (first, len(set(first))) == (second, len(users))
    assert "secret" not in str(files())
    modes = {stat.S_IMODE(path.stat().st_mode) for path in Path().rglob("*")}
    assert modes == {0o600, 0o700}


@pytest.mark.parametrize(
    "route",
    [
        (200, ETAG | {"Content-Length": 999}, A),
        (200, ETAG, urlset(A, B)[:-20]),
        (404, ETAG, urlset(A)),
        (200, ETAG | {"Vary": "Accept, *"}, urlset(A)),
        (200, ETAG | {"Cache-Control": "private, no-store"}, urlset(A)),
        lambda handler: handler.wfile.write(f'HTTP/1.0 200 OK\r\nETag: "1"\r\n\r\n{A}'.encode()),
        urlset(A),
    ],
    ids=["short", "cut XML", "404", "Vary", "no-store", "no length", "no version"],
)
def test_what_is_not_cached(server, route):
    server.routes["/s"] = route
    cached(server)
    assert files() == {}


def test_a_download_that_is_stopped_leaves_nothing(server, other_server):
    start = b'HTTP/1.1 200 OK\r\nETag: "1"\r\nContent-Length: 99999\r\n\r\n'
    other_server.routes["/s"] = dripping(start)
    server.routes["/s"] = lambda handler: (wait_until(files), handler.answer(urlset(A, B)))
    assert (cached(server, other_server.url + "/s", "--limit", 1).locs, files()) == ([A], {})


@pytest.mark.parametrize(
    "damage", [lambda d: b"", lambda d: d[:-30], lambda d: d.replace(b"com/a", b"com/x")]
)
def test_a_damaged_file_is_only_a_miss(server, damage):
    server.routes["/s"] = versioned(urlset(A))
    cached(server)
    [(name, data)] = files().items()
    save(name, damage(data))
    assert (cached(server, "--strict").locs, files()) == ([A], {name: data})


def test_runs_share_a_cache_while_the_body_changes(server):
    bodies = [pages(3000), pages(2000)]
    server.routes["/s"] = [
        versioned(urlset(*bodies[n // 3 % 2]), {"ETag": f'"{n // 3 % 2}"'}) for n in range(24)
    ]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda _: locs(convert.read(server.url + "/s", cache="c")), range(24))
        assert sorted(map(bodies.index, found)) == [0] * 12 + [1] * 12


def test_a_cache_that_cannot_be_made_is_an_error(server):
    save("cache", "a file")
    done = cached(server)
    assert (done.code, "cache" in done.err) == (1, True)
    assert cli(server.url, "--cache", "s3://bucket/cache").code == 2


def test_an_apache_that_compresses_answers_304():
    with daemons.compressing_apache("s.xml", urlset(*pages(50))) as (address, log):
        assert [cli(address, "--cache", "cache").locs for _ in range(2)] == [pages(50)] * 2
        wait_until(lambda: len(log.read_text().split()) >= 2)
        assert log.read_text().split() == ["200", "304"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Last-Modified": "Tue, 01 Jan 1980 00:00:01 GMT"},
        {"Last-Modified": "Fri, 01 Jan 2100 00:00:00 GMT"},
        {"Last-Modified": "Thu, 01 Jan 1970 00:00:01 GMT", "ETag": '"1-f4"'},
        {"Last-Modified": "Fri, 01 Jan 2100 00:00:00 GMT", "ETag": 'W/"905-71afd498d0000-gzip"'},
        {"Last-Modified": "Thu, 01 Jan 1970 00:00:01 GMT", "ETag": '"f4-f4240-gzip"'},
    ],
)
def test_a_date_that_cannot_be_true_is_not_relied_on(server, headers):
    for page in (A, B):
        server.routes["/s"] = versioned(urlset(page), headers)
        assert (cached(server).locs, was_conditional(server)) == ([page], False)


def test_a_tag_of_the_content_counts_beside_such_a_date(server):
    headers = ETAG | {"Last-Modified": "Tue, 01 Jan 1980 00:00:01 GMT"}
    server.routes["/s"] = [(200, headers, urlset(A)), (304, headers, "")]
    assert [cached(server).locs for _ in range(2)] == [[A], [A]]
    assert (len(server.requests), server.requests[1][1]["If-Modified-Since"]) == (2, None)
