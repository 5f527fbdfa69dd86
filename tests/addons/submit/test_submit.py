"""`submit`. Every site and every endpoint here is a server on loopback."""

import gzip
import json
import traceback
import tracemalloc
from pathlib import Path

import pytest

import convert
from convert.addons.submit import job
from convert.storage import spill
from tests.server import Server, dripping
from tests.support import cli, save, urlset

KEY = "f00d-Cafe-0123456789abcdef"
KEY_FILE = f"/{KEY}.txt"
PENDING = '{"errorCode":"SiteVerificationNotCompleted","message":"Please wait.","details":null}'


class Engine(Server):
    """An IndexNow endpoint, with the two ways to submit to it."""

    def __init__(self, site):
        super().__init__()
        self.site = site  # This is --base-url, unless a test passes another.
        self.answers((200, {}, ""))
        self.endpoint = f"{self.url}/indexnow"

    def answers(self, *answers):
        self.routes["/indexnow"] = list(answers)

    @property
    def notices(self):
        return [json.loads(body) for body in self.posted]

    @property
    def lists(self):
        return [notice["urlList"] for notice in self.notices]

    def command(self, *arguments, urls=(), stdin=None):
        """Run the command, and check that it shows the key nowhere."""
        logs = ["--report", "report.json", "--rejects", "rejects.jsonl"]
        stdin = "".join(f"{url}\n" for url in urls) if stdin is None else stdin
        site = [] if "--base-url" in arguments else ["--base-url", self.site]
        done = cli("submit", "--endpoint", self.endpoint, *site, *logs, *arguments, stdin=stdin)
        saved = [Path(name).read_text() for name in logs[1::2] if Path(name).exists()]
        assert KEY[:10].lower() not in "".join([done.out, done.err, *saved]).lower()
        return done

    def call(self, *inputs, **options):
        return convert.submit(*inputs, endpoint=self.endpoint, **{"base_url": self.site, **options})


@pytest.fixture
def engine(monkeypatch, server):
    monkeypatch.setenv("INDEXNOW_KEY", KEY)
    with Engine(server.url) as running:
        yield running


@pytest.fixture
def site(server):
    server.routes[KEY_FILE] = KEY
    return server.url


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that the run would have waited."""
    seconds = []
    monkeypatch.setattr(job.time, "sleep", lambda wait: wait and seconds.append(wait))
    return seconds


def test_the_default_endpoint():
    assert job.DEFAULT_ENDPOINT == "https://api.indexnow.org/indexnow"


@pytest.mark.parametrize("status", [200, 202])
def test_the_request_follows_the_protocol(engine, server, site, status):
    engine.answers((status, {}, ""))
    done = engine.command("--header", "X-Secret: 1", urls=[f"{site}/thé", f"{site}/a?b=1&c=2"])
    assert (done.code, done.out) == (0, "")
    assert done.err.endswith("2 read, 2 URLs accepted\n")
    assert engine.notices == [
        {"host": server.host, "key": KEY, "urlList": [f"{site}/a?b=1&c=2", f"{site}/th%C3%A9"]}
    ]
    assert engine.requests[0][1]["Content-Type"] == "application/json; charset=utf-8"
    assert server.paths == [KEY_FILE]
    assert not any("X-Secret" in headers for _, headers in server.requests + engine.requests)
    assert json.loads(Path("report.json").read_text())["written"] == 2


def test_a_request_has_at_most_10000_urls_of_one_host(engine, server, site, other_server):
    other_server.routes[KEY_FILE] = KEY
    urls = [f"{site}/{number}" for number in range(10_001)]
    urls[5:5] = [f"{other_server.url}/a"]
    assert engine.call([*urls, f"{other_server.url}/b"], allow_host=other_server.host) == 10_003
    sizes = sorted((len(notice["urlList"]), notice["host"]) for notice in engine.notices)
    assert sizes == [(1, server.host), (2, other_server.host), (10_000, server.host)]
    assert {url for each in engine.lists for url in each} > set(urls)
    assert server.paths == other_server.paths == [KEY_FILE]


def test_memory_does_not_grow(engine, site, monkeypatch):
    monkeypatch.setattr("convert.addons.submit.job.URLS_IN_A_REQUEST", 500)
    monkeypatch.setattr(spill, "PILE_BYTES", 200_000)
    monkeypatch.setattr(spill, "_MERGE_BYTES", 200_000)
    engine.answers(lambda handler: (engine.posted.clear(), handler.answer("")))

    def peak(size):
        tracemalloc.start()
        try:
            assert engine.call(f"{site}/{number:0400}" for number in range(size)) == size
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # Imports count too.
    assert peak(8_000) < 1.5 * peak(2_000)


def test_each_page_is_sent_once_as_the_input_spells_it(engine, site):
    paths = ["/%e6%97%a5", "/a#top", "/a", "/%e6%97%a5", "", "/"]
    done = engine.command(urls=[*(site + path for path in paths), f"{site.upper()}/B"])
    assert engine.lists == [[f"{site}/", f"{site}/%e6%97%a5", f"{site}/B", f"{site}/a"]]
    assert done.err.endswith("7 read, 4 URLs accepted, 3 duplicates\n")


@pytest.mark.parametrize("form", ["jsonl", "csv", "xlsx", "stream", "list"])
def test_a_diff_gives_its_removed_pages_and_old_urls(engine, site, form):
    old = [{"loc": f"{site}/{path}", "title": "A"} for path in ("same", "gone", "old/a")]
    new = [{"loc": f"{site}/same", "title": "A"}, f"{site}/new/a", f"{site}/added"]
    changes = convert.diff(old, new, rewrite=f"{site}/old/={site}/new/")
    if form not in ("stream", "list"):
        changes = convert.write(changes, f"changes.{form}").files[0]
    assert engine.call(list(changes) if form == "list" else changes) == 4
    assert engine.lists == [[f"{site}/{path}" for path in ("added", "gone", "new/a", "old/a")]]


def test_old_urls_in_a_sheet_may_be_relative_or_absent(engine, site):
    name = save("moves.csv", "loc,old_loc\n/a, /was a\n/b,N/A\n/c,\n")
    assert engine.call(name, base_url=site) == 4
    assert engine.lists == [[f"{site}/{path}" for path in ("a", "b", "c", "was%20a")]]


@pytest.mark.parametrize("form", ["jsonl", "txt", "csv", "json", "xml"])
def test_an_empty_diff_is_a_success_that_sends_nothing(engine, server, site, form):
    name = save("a.xml", urlset(f"{site}/a"))
    done = engine.command(stdin=cli("diff", name, name, "-t", form).out)
    assert (done.code, done.err) == (0, "0 read, 0 URLs accepted\n")
    assert server.requests == engine.requests == []


def test_a_key_file_in_the_folder_of_the_base_url_is_named(engine, server, site):
    server.routes[f"/blog{KEY_FILE}"] = KEY
    assert engine.call(["a", "/blogs"], base_url=f"{site}/blog") == 2
    assert [(notice.get("keyLocation"), notice["urlList"]) for notice in engine.notices] == [
        (None, [f"{site}/blogs"]),
        (f"{site}/blog{KEY_FILE}", [f"{site}/blog/a"]),
    ]


def test_a_key_file_at_the_root_covers_a_folder(engine, site):
    assert engine.call(["a"], base_url=f"{site}/blog/") == 1
    assert "keyLocation" not in engine.notices[0]


def test_a_key_file_in_a_folder_covers_nothing_outside(engine, server):
    server.routes[f"/blog{KEY_FILE}"] = KEY
    done = engine.command("--base-url", f"{server.url}/blog/", urls=["/blog/a", "/shop"])
    assert (done.code, engine.requests) == (1, [])
    assert (
        f"covers '{server.url}/shop' ({server.url}/<key>.txt: the server answered 404" in done.err
    )


def test_a_host_beside_the_base_url_learns_the_key_only_if_allowed(engine, site, other_server):
    other_server.routes[KEY_FILE] = KEY
    urls = [f"{site}/a", f"{other_server.url}/b"]
    done = engine.command("--base-url", site, urls=urls)
    assert (done.code, other_server.requests, engine.requests) == (1, [], [])
    assert f"--allow-host {other_server.host}" in done.err
    assert engine.call(urls, base_url=site, allow_host=other_server.host) == 2


@pytest.mark.parametrize(
    "answer",
    [
        f"\ufeff{KEY}\r\n",
        f"{KEY}\n",
        (200, {"Content-Encoding": "gzip"}, gzip.compress(KEY.encode())),
        (301, {"Location": "/moved.txt"}, ""),
        [(503, {}, ""), KEY],
    ],
    ids=["BOM", "line end", "gzip", "redirect", "busy"],
)
def test_key_files_as_they_are_really_served(engine, server, answer):
    server.routes |= {KEY_FILE: answer, "/moved.txt": KEY}
    assert engine.call([f"{server.url}/a"]) == 1


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ((404, {}, KEY), "answered 404"),
        (f"<!DOCTYPE html><p>{KEY}.txt was not found", "with a web page"),
        ("", "other than the key"),
        (f"{KEY}0", "other than the key"),
        (KEY.lower(), "other than the key"),
        (KEY.encode("utf-16"), "UTF-8"),
        ((200, {"Content-Encoding": "gzip"}, KEY), "the request failed"),
        ((301, {"Location": KEY_FILE}, ""), "is it a loop?"),
        (lambda handler: handler.send_error(403, f"no {KEY.upper()}"), "403 no <key>"),
        (dripping(b"HTTP/1.1 200 OK\r\n\r\n"), "timed out"),
    ],
    ids=range(10),
)
def test_one_bad_key_file_stops_every_host(engine, site, other_server, answer, reason):
    other_server.routes[KEY_FILE] = answer
    timeout = 0.5 if reason == "timed out" else 30
    done = engine.command(
        "--timeout",
        timeout,
        "--allow-host",
        other_server.host,
        urls=[f"{site}/a", f"{other_server.url}/b"],
    )
    assert (done.code, engine.requests) == (1, [])
    assert done.err.startswith("submit-failed: nothing was sent")
    assert reason in done.err


def test_a_dry_run_confirms_the_key_file_and_sends_nothing(engine, server, site):
    done = engine.command("--dry-run", urls=[f"{site}/a"])
    assert (done.code, server.paths) == (0, [KEY_FILE])
    assert done.err.endswith("1 read, 1 URL would be sent\n")
    server.routes.clear()
    assert engine.command("--dry-run", urls=[f"{site}/a"]).code == 1
    assert engine.requests == []


@pytest.mark.parametrize(
    "make",
    [
        lambda site: urlset(f"{site}/a", f"{site}/b")[:-20],
        lambda site: f"{site}/a\nhttp://\n",
        lambda site: f"{site}/a\n{site}/{'b' * 3000}\n",
        lambda site: f'{{"loc": "{site}/a", "old_loc": "http://"}}\n',
    ],
    ids=["cut", "no URL", "long", "old_loc"],
)
def test_a_broken_input_sends_nothing_unless_told_to(engine, site, make):
    name = save("broken", make(site))
    assert engine.command(name).code == 1
    for options in ({}, {"report": convert.Report()}):
        with pytest.raises(convert.ConvertError):
            engine.call(name, **options)
    assert engine.requests == []
    assert engine.command(name, "--keep-going").code == 3
    assert engine.lists == [[f"{site}/a"]]


def test_a_loss_that_is_ignored_holds_nothing_up(engine, site):
    done = engine.command("--ignore", "bad-url", urls=[f"{site}/a", "http://"])
    assert (done.code, done.err) == (0, "2 read, 1 URL accepted, 1 left out\n")


def test_a_date_that_cannot_be_read_holds_nothing_up(engine, site):
    name = save("a.csv", f"loc,lastmod\n{site}/a,03/05/2024\n{site}/b,soon\n")
    assert (engine.command(name).code, engine.call(name)) == (0, 2)


@pytest.mark.parametrize(("headers", "waits"), [({}, [0.5, 1]), ({"Retry-After": 7}, [7, 7])])
def test_it_backs_off_on_429(engine, site, pauses, headers, waits):
    engine.answers((429, headers, ""), (429, headers, ""), (200, {}, ""))
    assert engine.call([f"{site}/a"]) == 1
    assert (pauses, engine.lists) == (waits, [[f"{site}/a"]] * 3)


@pytest.mark.parametrize(
    ("answer", "reason", "attempts"),
    [
        ((429, {}, ""), "429, which means that it gets too many requests", 4),
        ((429, {"Retry-After": 3600}, ""), "asks to wait 3,600 seconds", 1),
        ((403, {}, f'{{"key": "{KEY}"}}'), "could not verify the key file", 1),
        ((422, {}, KEY), "422", 1),
        ((400, {}, f"Bad key {KEY.replace('-', '%2D')} here"), "400 ('Bad key [...] here')", 1),
        ((403, {}, PENDING), "Completed: Please wait.'), which means that it has not finished", 1),
        ((203, {}, ""), "203", 1),
        ((500, {}, KEY), "500", 4),
        ("<html>Welcome", "200 with a web page", 1),
        ((307, {"Location": f"/to/{KEY}"}, ""), "/to/<key>'; if that is the right address", 1),
        ((302, {"Location": "/to"}, ""), "302 and redirects to", 1),
        (lambda handler: handler.wfile.write(f"{KEY}\r\n".encode()), "the request failed", 4),
    ],
    ids=range(12),
)
def test_a_failure_says_how_many_were_accepted(engine, site, monkeypatch, answer, reason, attempts):
    monkeypatch.setattr("convert.addons.submit.job.URLS_IN_A_REQUEST", 2)
    urls = [f"{site}/{number}" for number in range(5)]
    engine.answers("", answer)
    done = engine.command(urls=urls)
    assert (done.code, engine.paths) == (1, ["/indexnow"] * (1 + attempts))
    assert "submit-failed: 2 of 5 URLs were accepted" in done.err
    assert reason in done.err
    assert json.loads(Path("report.json").read_text())["written"] == 2
    with pytest.raises(convert.OutputError) as caught:
        engine.call(urls)
    assert KEY not in "".join(traceback.format_exception(caught.value)) + repr(caught.value)


def test_the_key_is_masked_in_what_is_said_of_the_input(engine, site):
    lines = [f"{site}/a", f"ftp:{KEY_FILE}", f"ftp:/{'a' * 61}{KEY_FILE}"]
    done = engine.command("--keep-going", "-", save(f"{KEY}.txt", KEY), urls=lines)
    assert done.code == 3
    assert "'ftp:/<key>.txt' is not" in done.err
    assert "a/<key>...' is not" in done.err
    assert "\n<key>.txt:" in done.err
    assert engine.command(f"missing/{KEY}.txt").code == 1


def test_the_option_comes_before_the_variable(engine, site, monkeypatch):
    monkeypatch.setenv("INDEXNOW_KEY", "another-key")
    assert engine.command("--key", f"{KEY}\n", urls=[f"{site}/a"]).code == 0
    assert engine.notices[0]["key"] == KEY


@pytest.mark.parametrize("key", ["", "short", f"{KEY}.txt", "a" * 129])
def test_a_wrong_key_is_refused_without_showing_it(engine, server, site, monkeypatch, key):
    monkeypatch.setenv("INDEXNOW_KEY", key)
    done = engine.command(urls=[f"{site}/a"])
    assert (done.code, server.requests) == (2, [])
    assert "IndexNow key" in done.err


@pytest.mark.parametrize("endpoint", ["", "indexnow", "http://user:word@{host}/indexnow"])
def test_a_wrong_endpoint_is_refused(engine, endpoint):
    with pytest.raises(convert.UsageError, match="endpoint= takes"):
        convert.submit([], endpoint=endpoint.format(host=engine.host))


@pytest.mark.parametrize("own", [[], ["/a"]])
def test_keep_going_leaves_out_the_urls_of_other_sites(engine, site, other_server, own):
    urls = [f"{other_server.url}/b", *(site + path for path in own)]
    assert "pass --keep-going" in engine.command("--base-url", site, urls=urls).err
    done = engine.command("--base-url", site, "--keep-going", urls=urls)
    assert (done.code, other_server.requests) == (3, [])
    assert "so it was left out" in done.err
    assert engine.lists == ([urls[1:]] if own else [])


def test_the_input_does_not_choose_which_site_is_ours(engine, other_server):
    done = cli("submit", "--endpoint", engine.endpoint, stdin=f"{other_server.url}/b\n")
    assert (done.code, other_server.requests, engine.requests) == (2, [], [])
    assert "pass --base-url" in done.err
