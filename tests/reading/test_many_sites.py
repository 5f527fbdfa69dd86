"""Lists of inputs, downloading ahead across hosts, and the names of many inputs in a batch."""

import gzip
import json
import resource
import signal
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from convert import limits
from tests.server import Server
from tests.support import (
    SITE,
    A,
    B,
    C,
    cli,
    files,
    index,
    pages,
    run_process,
    save,
    start,
    urlset,
    wait_until,
)

LIST = "# Our sites\n\n  a é.xml  \n\t# one is off: gone.xml\nb #2.xml\n"


@pytest.fixture
def hosts():
    with ExitStack() as stack:
        yield lambda count: [stack.enter_context(Server()) for _ in range(count)]


def as_site(server, *children):
    """Give a server a robots.txt, an index and these children, and return its bare address."""
    server.routes |= {f"/{n}.xml": child for n, child in enumerate(children)}
    server.routes["/i.xml"] = index(*(f"{server.url}/{n}.xml" for n in range(len(children))))
    server.routes["/robots.txt"] = f"Sitemap: {server.url}/i.xml\n"
    return server.url


@pytest.mark.parametrize(
    "saved",
    [
        LIST.encode(),
        LIST.rstrip().encode("utf-8-sig"),
        LIST.replace("\n", "\r\n").encode("utf-16"),
        LIST.replace("\n", "\r").encode(),
        gzip.compress(LIST.encode()),
    ],
    ids=["plain", "BOM", "PowerShell", "CR", "gzip"],
)
def test_a_list_is_read_as_people_save_it_after_the_named_inputs(saved):
    for name, page in {"a é.xml": A, "b #2.xml": B, "c.xml": C}.items():
        save(name, urlset(page))
    assert cli("--inputs-from", save("list", saved), "c.xml").locs == [C, A, B]


def test_a_list_on_a_pipe_and_a_comment_after_a_url(server):
    server.routes["/s"] = urlset(A)
    assert cli("--inputs-from", "-", stdin=f"{server.url}/s\t# the shop\n").locs == [A]
    assert cli("--inputs-from", "-", "-", stdin=f"{server.url}/s").code == 2
    assert cli("--inputs-from", save("list", "-"), stdin=B).locs == [B]


def test_every_command_with_several_inputs_takes_a_list():
    listed = (
        "--inputs-from",
        save("list", f"{save('a.xml', urlset(A))}\n{save('b.xml', urlset(B))}"),
    )
    assert json.loads(cli("stats", "--json", *listed).out)["entries"] == 2
    assert "2 files" in cli("check", *listed).err
    assert cli("index", *listed, "--base-url", SITE).out.count("<sitemap>") == 2
    assert (cli(*listed, "--out-dir", "out").code, len(files("out"))) == (0, 2)


@pytest.mark.parametrize(
    ("saved", "message"),
    [("# none\n", "names no inputs"), (b"a\n\xe9.xml", "list:2"), (b"a\0b", "UTF-8")],
)
def test_a_bad_list_fails_and_is_not_replaced_by_standard_input(saved, message):
    done = cli("--inputs-from", save("list", saved), stdin=A)
    assert (done.code, done.out, message in done.err) == (1, "", True)


@pytest.mark.parametrize("option", ["-o", "--report"])
def test_the_list_is_not_overwritten(option):
    save("list.txt", save("a.xml", urlset(A)))
    assert cli("--inputs-from", "list.txt", option, "./list.txt").code == 2
    assert Path("list.txt").read_text() == "a.xml"


def test_the_sitemaps_of_24_bare_sites_are_all_asked_for_at_once(hosts):
    together = threading.Barrier(24, timeout=20)

    def once_all_are_asked(page):
        return lambda handler: (together.wait(), handler.answer(urlset(page)))

    servers = hosts(24)
    sites = [as_site(s, once_all_are_asked(p)) for s, p in zip(servers, pages(24), strict=True)]
    assert cli(*sites).locs == pages(24)
    assert [server.paths for server in servers] == [["/robots.txt", "/i.xml", "/0.xml"]] * 24


def test_one_host_gets_no_more_connections_than_the_limit(server):
    active, counts = [], []

    def slow(handler):
        active.append(handler)
        counts.append(len(active))
        server.closing.wait(0.03)
        active.remove(handler)
        handler.answer(urlset(SITE + handler.path))

    server.routes = dict.fromkeys((f"/page/{n}" for n in range(20)), slow)
    assert cli(*(server.url + path for path in server.routes)).locs == pages(20)
    assert 1 < max(counts) <= limits.HOST_CONNECTIONS


@pytest.mark.parametrize("options", [[], ["--keep-going"], ["--keep-going", "--children", "1"]])
@pytest.mark.parametrize("room", [limits.BYTES_AHEAD, 300])
def test_the_result_is_the_same_as_without_downloading_ahead(hosts, monkeypatch, options, room):
    good, usual, empty, cut, foreign, other = hosts(6)
    usual.routes = {"/robots.txt": "User-agent: *\n", "/wp-sitemap.xml": urlset(B)}
    foreign.routes["/i"] = index(other.url + "/s", foreign.url + "/i")
    sites = [
        save("c.txt", C),
        as_site(good, *map(urlset, pages(12))),
        usual.url,
        as_site(cut, urlset(A)[:-9], urlset(*pages(9000))),
        empty.url,
        "http://[",
        foreign.url + "/i",
        good.url + "/0.xml",
        good.url,
    ]

    def outcome():
        done = cli(*sites, *options, "--report", "report.json")
        return done.code, done.out, done.err, files()

    monkeypatch.setattr(limits, "BYTES_AHEAD", room)
    ahead = outcome()
    monkeypatch.setattr(limits, "INPUTS_AHEAD", 0)
    assert (ahead, other.paths) == (outcome(), [])
    assert ahead[0] == (3 if options else 1)


def test_children_that_will_not_be_read_are_not_downloaded(server, other_server):
    sites = as_site(server, urlset(A)), as_site(other_server, urlset(B))
    assert len(cli(*sites, "--no-follow").locs) == 2
    assert other_server.paths == ["/robots.txt"]


def stall(handler):
    handler.server.closing.wait(60)


def test_limit_does_not_wait_for_later_sites(server, other_server):
    server.routes["/s"] = urlset(A, B)
    other_server.routes = dict.fromkeys((f"/{n}" for n in range(200)), stall)
    later = [other_server.url + path for path in other_server.routes]
    assert cli(server.url + "/s", *later, "--limit", 1).locs == [A]
    assert len(other_server.paths) <= limits.HOST_CONNECTIONS


def test_a_signal_stops_a_run_that_waits_for_many_sites(hosts):
    servers = hosts(3)
    process = start(*(as_site(server, stall) for server in servers), "-o", "out.xml")
    wait_until(lambda: all("/0.xml" in server.paths for server in servers))
    process.send_signal(signal.SIGTERM)
    process.communicate(timeout=20)
    assert (process.returncode, files()) == (128 + signal.SIGTERM, {})


def test_few_open_files_are_enough(hosts):
    sites = [as_site(server, *map(urlset, pages(9))) for server in hosts(20)]
    done = run_process(*sites, "--cache", "c", limits={resource.RLIMIT_NOFILE: 64})
    assert (done.code, done.locs) == (0, pages(9) * 20)


def test_connections_that_a_server_keeps_alive_do_not_pile_up(hosts):
    def kept_alive(route):
        def answer(handler):
            handler.protocol_version, handler.close_connection = "HTTP/1.1", False
            handler.answer(route)

        return answer

    servers = hosts(80)
    for server in servers:
        as_site(server, (404, {}, ""), urlset(A))
        server.routes = {path: kept_alive(route) for path, route in server.routes.items()}
    sites = [server.url for server in servers]
    done = run_process(*sites, "--keep-going", limits={resource.RLIMIT_NOFILE: 64})
    assert (done.code, done.locs) == (3, [A] * 80)


def test_each_input_has_its_own_limit_on_children(server, other_server, monkeypatch):
    monkeypatch.setattr(limits, "INDEX_CHILDREN", 3)
    sites = [as_site(each, urlset(A), urlset(B)) for each in (server, other_server)]
    assert cli(*sites).locs == [A, B, A, B]
    assert "more children" in cli(as_site(server, *map(urlset, pages(3)))).err


def test_urls_always_go_under_their_host_and_path(server, other_server):
    paths = ["/s.xml", "/de/s.xml", "/%2E%2E/..%2F..%2Fs.xml", "/../../../x.xml"]
    server.routes = other_server.routes = dict.fromkeys([*paths, "/x.xml"], urlset(A))
    sites = [f"http://u:secret@{other_server.host}/s.xml", *(server.url + path for path in paths)]
    cli(*sites, sites[0], save("a.xml", urlset(B)), "--out-dir", "deep/out", "-t", "txt")
    one, other = (each.host.replace(":", "_") for each in (server, other_server))
    below = ["s.txt", "de/s.txt", "_./_._.._s.txt", "_./_./_./x.txt"]
    names = ["a.txt", f"{other}/s.txt", *(f"{one}/{name}" for name in below)]
    assert set(files()) == {"a.xml", *(f"deep/out/{name}" for name in names)}
    cli(*sites[:1], server.url + "/x.xml", "--out-dir", "plain", "-t", "txt")
    assert set(files("plain")) == {f"{other}/s.txt", f"{one}/x.txt"}


def output_of(server, name):
    return Path("out", server.host.replace(":", "_"), name)


@pytest.mark.parametrize("to", ["txt", "xml", "csv"])
def test_a_site_or_a_fetched_index_gives_its_pages_in_a_batch(server, to):
    site = as_site(server, urlset(A), urlset(B))
    server.routes["/all.xml"] = index(f"{site}/0.xml", f"{site}/1.xml")
    site_output = output_of(server, f"{server.host.replace(':', '_')}.{to}")
    assert cli(site, f"{site}/all.xml", "--out-dir", "out", "-t", to).code == 0
    assert cli(site_output).locs == cli(output_of(server, f"all.{to}")).locs == [A, B]
    assert cli(site, f"{site}/0.xml", "--out-dir", "out", "-t", to).code == 0
    assert cli(site_output).locs == [A, B]


@pytest.mark.parametrize("more", [["-t", "xml", "--no-follow"], ["-t", "index"]], ids=str)
def test_a_fetched_index_stays_a_list_if_the_options_ask_for_one(server, more):
    server.routes["/all.xml"] = index(child := f"{server.url}/0.xml")
    assert cli(f"{server.url}/all.xml", "--out-dir", "out", *more).code == 0
    assert cli(output_of(server, "all.xml"), "--no-follow").locs == [child]


@pytest.mark.parametrize("path", ["", "/0.xml"])
@pytest.mark.parametrize("more", [[], ["--max-urls", 50], ["--split-by", "host"]], ids=str)
def test_a_broken_input_gives_a_first_output_but_replaces_none(server, path, more):
    whole = urlset(*pages(200))
    arguments = (as_site(server, whole) + path, "-t", "csv", "--keep-going", *more, "--out-dir")
    assert cli(*arguments, "out").code == 0
    before = files("out")
    server.routes["/0.xml"] = whole[:500]
    done = cli(*arguments, "out")
    assert (done.code, "cut-off" in done.err, files("out")) == (1, True, before)
    assert ".csv is kept" in done.err
    assert cli(*arguments, "new").code == 3
    assert any(pages(1)[0].encode() in data for data in files("new").values())


def test_a_site_with_no_sitemap_says_what_was_tried_and_what_to_do(server):
    assert cli(server.url).err.partition("fetch-failed: ")[2].splitlines()[0] == (
        "robots.txt names no sitemap, and none is at /sitemap.xml, /sitemap_index.xml, "
        "/sitemap-index.xml, /wp-sitemap.xml (the server answered 404 Not Found); "
        "pass the sitemap's own URL"
    )


def test_a_bare_site_goes_into_its_hosts_folder(server, other_server):
    sites = [as_site(each, urlset(A)) + "/0.xml" for each in (server, other_server)]
    assert cli(*sites, server.url, "--out-dir", "out", "--recompress").code == 0
    host = server.host.replace(":", "_")
    assert set(files(f"out/{host}")) == {"0.xml", host}


def test_the_report_lists_every_broken_site(server, other_server):
    broken = [f"http://u:secret@{other_server.host}", "example.de", "http://u:secret@["]
    done = cli(*broken, as_site(server, urlset(A)), "--keep-going", "--report", "r.json")
    listed = json.loads(Path("r.json").read_text())["inputs"]
    failed = [each["source"] for each in listed if each["error"]]
    assert failed == [other_server.url, "example.de", "http://["]
    assert (done.code, done.locs, "write https://example.de" in done.err) == (3, [A], True)


@pytest.mark.parametrize(
    "job",
    [
        ["--inputs-from", "sites.txt"],
        ["--inputs-from", "sites.txt", "--out-dir", "out", "--jobs", "2"],
        ["check", "--live", "--inputs-from", "sites.txt"],
        ["stats", "ONE", "TWO"],
        ["diff", "ONE", "TWO"],
        ["index", "ONE", "TWO"],
    ],
    ids=["stream", "batch", "check", "stats", "diff", "index"],
)
def test_among_several_sites_a_header_goes_only_to_those_allowed(server, other_server, job):
    for each in (server, other_server):
        each.routes["/s.xml"] = urlset(f"{each.url}/a")
    inputs = {"ONE": f"{server.url}/s.xml", "TWO": f"{other_server.url}/s.xml"}
    save("sites.txt", "\n".join(inputs.values()))
    command = [*(inputs.get(word, word) for word in job), "--header", "Authorization: secret"]
    done = cli(*command)
    assert (done.code, "--allow-host" in done.err) == (2, True)
    assert server.requests == other_server.requests == []
    assert cli(*command, "--allow-host", other_server.host).code in (0, 3)
    assert {headers["Authorization"] for _, headers in server.requests} == {None}
    assert {headers["Authorization"] for _, headers in other_server.requests} == {"secret"}


def test_a_header_does_not_go_to_the_robots_txt_of_another_site(server, other_server):
    server.routes["/s.xml"], other_server.routes["/robots.txt"] = urlset(server.url), "Allow: /"
    cli("check", f"{server.url}/s.xml", "--robots", other_server.url, "--header", "X-Key: 1")
    keys = [[headers["X-Key"] for _, headers in each.requests] for each in (server, other_server)]
    assert keys == [["1"], [None]]


@pytest.mark.parametrize(
    "job",
    [
        "a.xml --probe --allow-host OURS --join THEIRS/t.csv",
        "a.xml --base-url OURS --exclude-from THEIRS/t.csv",
        "a.xml OURS/s.xml --out-dir out --join THEIRS/t.csv",
        "a.xml --join OURS/t.csv --join THEIRS/t.csv --allow-host OURS",
        "check a.xml --live --base-url OURS --robots THEIRS/robots.txt",
    ],
)
def test_a_header_for_our_site_does_not_go_to_a_table_elsewhere(server, other_server, job):
    save("a.xml", urlset(f"{server.url}/a", f"{server.url}/b"))
    for each in (server, other_server):
        table = f"url,title\n{server.url}/a,A\n"
        each.routes |= {
            "/s.xml": urlset(f"{server.url}/a"),
            "/t.csv": table,
            "/robots.txt": "Allow: /",
        }
    cli(
        *job.replace("OURS", server.url).replace("THEIRS", other_server.url).split(),
        "--header=X-Key: 1",
    )
    assert {headers["X-Key"] for _, headers in other_server.requests} == {None}


def test_tables_on_two_sites_do_not_share_a_header(server, other_server):
    tables = [f"--join={each.url}/t.csv" for each in (server, other_server)]
    done = cli(save("a.xml", urlset(server.url)), *tables, "--header=X-Key: 1")
    assert (done.code, server.requests, other_server.requests) == (2, [], [])
