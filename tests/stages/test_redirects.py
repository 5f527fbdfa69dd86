"""Rules, tried on the real servers."""

from functools import partial

import pytest

import convert
from convert.values import urls
from tests import daemons
from tests.daemons import ask
from tests.formats import books
from tests.support import SITE, A, B, C, cli, files, pages, save

NEW = "https://new.example"
SERVERS = {
    "nginx": ("rules.conf", daemons.nginx),
    "htaccess": (".htaccess", partial(daemons.apache, as_htaccess=True)),
    "vhost": ("vhost.htaccess", partial(daemons.apache, as_htaccess=False)),
}
AWKWARD = [
    "a b", "100%", "50%25", "$1", "${x}", "it's", 'say"hi"', "a;b", "a.b", "(a)+[b]", "a*", "a|b", "thé", "茶/🍵",
    "q?id=1", "q?id=2&x=a b", "q?x=$1&y=%1", "q?a[]=1", "what%3F", "Case", "CASE", "index.php", "default", "~x",
    "/".join(["long-step" * 20] * 10),
]  # fmt: skip


@pytest.fixture(params=SERVERS)
def serve(request):
    name, server = SERVERS[request.param]

    def serving(entries, rows=(), **options):
        header = ("old", "new", "status")[: max(map(len, rows), default=0)]
        table = save("map.csv", books.as_csv([header, *rows])) if rows else None
        result = convert.run(
            save("in.txt", "\n".join(entries)),
            output="out.txt",
            rewrite_map=table,
            redirects=name,
            report=convert.Report(),
            **options,
        )
        serving.report = result.report
        return server(name)

    return serving


def test_each_old_url_answers_301_to_its_new_one(serve):
    rows = [
        (f"{SITE}/{text}", f"{SITE}/new/{text}#{number}") for number, text in enumerate(AWKWARD)
    ]
    with serve([A], rows) as port:
        assert [ask(port, urls.encode(old)) for old, _ in rows] == [
            (301, urls.encode(new)) for _, new in rows
        ]
        assert ask(port, f"{SITE}/th%c3%a9")[0] == ask(port, f"{SITE}/q?a[]=1")[0] == 301
        others = [
            "a",
            "a%20bc",
            "x/a%20b",
            "aXb",
            "aa",
            "q",
            "q?id=10",
            "q?id=1&y",
            "case",
            "Case/",
            "Case?x",
            "new/Case",
        ]
        assert [ask(port, f"{SITE}/{path}")[0] for path in others] == [200] * len(others)
    assert "no-rule" not in serve.report.counts


def test_a_change_of_case_or_of_the_last_slash_does_not_loop(serve):
    with serve([A], [("/About", "/about"), ("/x", "/x/"), ("/q?a=1", "/q"), ("/gone", "")]) as port:
        asked = [
            ask(port, SITE + path)
            for path in ("/About", "/about", "/x", "/x/", "/q?a=1", "/q", "/gone")
        ]
    assert asked == [
        (301, f"{SITE}/about"),
        (200, None),
        (301, f"{SITE}/x/"),
        (200, None),
        (301, f"{SITE}/q"),
        (200, None),
        (410, None),
    ]


def test_a_temporary_row_answers_302(serve):
    rows = [("/sale", "/b", 302), ("/Sale", "/c", 301), ("/gone", "", 302), ("/x", "/sale", 301)]
    with serve([A], [*rows, ("http://example.com/s", f"{SITE}/s", 307)]) as port:
        asked = [ask(port, f"{SITE}/{path}") for path in ("sale", "Sale", "gone", "x", "s")]
        assert asked == [(302, B), (301, C), (410, None), (302, B), (302, f"{SITE}/s")]
        assert ask(port, f"{SITE}/s", X_Forwarded_Proto="https") == (200, None)


def test_one_server_may_have_both_domains(serve):
    with serve([A, SITE], [("/b", "/c")], rewrite={SITE: NEW}) as port:
        assert ask(port, A) == ask(port, "https://www.example.com/a") == (301, f"{NEW}/a")
        assert (ask(port, B), ask(port, SITE + "/")) == ((301, f"{NEW}/c"), (301, NEW))
        assert ask(port, f"{NEW}/a") == ask(port, "https://NEW.example:443/b") == (200, None)


def test_pages_that_stay_on_another_host_get_no_rule(serve):
    with serve([A, "https://de.example/a"], [(A, B)]) as port:
        assert (ask(port, A), ask(port, "https://de.example/a")) == ((301, B), (200, None))


def test_several_old_hosts_are_told_apart(serve):
    with serve([A], [(A, B), ("https://de.example/a", C)]) as port:
        assert [
            ask(port, f"https://{host}/a")[1]
            for host in ("example.com", "de.example", "fr.example")
        ] == [B, C, None]


def test_a_move_to_https_does_not_loop_behind_a_proxy(serve):
    with serve(["http://example.com/a"], rewrite={"http://example.com": SITE}) as port:
        assert (ask(port, A), ask(port, A, X_Forwarded_Proto="https")) == ((301, A), (200, None))


def test_what_cannot_be_a_rule_is_reported(serve):
    rows = [(f"{SITE}/app#old", C), ("http://example.com/x", B), (f"{SITE}/x", C)]
    with serve([A, B], rows, rewrite={A: B, B: A}) as port:
        assert [ask(port, url)[0] for url in (A, B, f"{SITE}/app")] == [200] * 3
    assert serve.report.counts["no-rule"] == 4


def test_no_rules_at_all(serve):
    with serve([A]) as port:
        assert ask(port, A) == (200, None)


def test_nginx_takes_a_large_site():
    list(convert.rewrite(pages(60_000), rewrite={SITE: NEW}, redirects="big-site.conf"))
    with daemons.nginx("big-site.conf") as port:
        assert ask(port, f"{SITE}/page/59999") == (301, f"{NEW}/page/59999")


def test_what_apache_refuses_is_reported():
    rows = [("/a%2Fb", "/c"), ("/a//b", "/c"), ("/" + "x" * 256, "/c"), ("/what%3F", "/c?x")]
    done = cli(
        "--rewrite-map", save("m.csv", books.as_csv(rows)), "--redirects", ".htaccess", stdin=A
    )
    assert (done.code, "no-rule: 4 in all" in done.err, b"R=301" in files()[".htaccess"]) == (
        3,
        True,
        False,
    )


def test_redirects_for_netlify_and_cloudflare():
    rows = [
        ("/thé vert", "/tea?x=1"),
        ("/x", "/x/"),
        ("/q?id=1", "/c"),
        ("/a*", "/c"),
        ("/:id", "/c"),
        ("/a/", "/c"),
        ("/y", "/y?z"),
        ("/old", ""),
    ]
    report = convert.Report()
    list(
        convert.rewrite(
            [A],
            rewrite_map=save("m.csv", books.as_csv(rows)),
            redirects="_redirects",
            report=report,
        )
    )
    assert files()["_redirects"].decode().splitlines()[1:-1] == [
        f"/th%C3%A9%20vert {SITE}/tea?x=1 301"
    ]
    assert (report.counts["no-rule"], report.counts["gone"]) == (6, 1)


def test_a_temporary_row_in_redirects():
    cli("--rewrite-map", save("m.csv", "/a,/b,302\n"), "--redirects", "_redirects", stdin=A)
    assert files()["_redirects"].decode().splitlines()[1:-1] == [f"/a {B} 302"]


def test_redirects_name_the_host_where_the_path_stays():
    done = cli(
        "--rewrite", f"{SITE}={NEW}", "--redirects", "r", "--redirects-as", "netlify", stdin=A
    )
    assert files()["r"].decode().splitlines()[1:-1] == [f"{A} {NEW}/a 301"]
    assert "Cloudflare Pages does not take rules that name a host" in done.err


def test_a_sites_own_rules_are_not_replaced():
    move = ["--rewrite", f"{A}={B}", "--redirects", ".htaccess", "--redirects", "r.csv"]
    assert cli(*move, stdin=A).code == cli(*move, stdin=A).code == 0
    for text in (b"Require valid-user\n", files()[".htaccess"] + b"Require valid-user\n"):
        save(".htaccess", text)
        assert (cli(*move, stdin=A).code, files()[".htaccess"]) == (1, text)
