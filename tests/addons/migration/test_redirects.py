"""Rules, tried on the real servers."""

import random
import re
import zlib
from contextlib import suppress
from functools import partial
from urllib.parse import unquote

import pytest

import convert
from convert.values import urls
from tests import daemons
from tests.daemons import ask
from tests.formats import books
from tests.support import SITE, A, B, C, cli, files, locs, pages, save

NEW = "https://new.example"
SERVERS = {
    "nginx": ("rules.conf", daemons.nginx),
    "htaccess": (".htaccess", daemons.apache),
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
    olds = [f"{SITE}/{text}" for text in AWKWARD]
    with serve(olds, rewrite_regex={"^/(.*)": "/new/$1#top"}) as port:
        assert [ask(port, urls.encode(old)) for old in olds] == [
            (301, urls.encode(f"{SITE}/new/{text}#top")) for text in AWKWARD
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
            "new/Case",
        ]
        assert [ask(port, f"{SITE}/{path}")[0] for path in others] == [200] * len(others)
    assert "no-rule" not in serve.report.counts


def test_a_change_of_case_or_of_the_last_slash_does_not_loop(serve):
    with serve(
        [A], [("/About", "/about"), ("/x", "/x/"), ("/q?a=1", "/q"), ("/gone", 410)]
    ) as port:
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
    rows = [
        ("/sale", "/b", 302),
        ("/Sale", "/c", 301),
        ("/gone", "gone", 302),
        ("/x", "/sale", 301),
    ]
    with serve([A], [*rows, ("http://example.com/s", f"{SITE}/s", 307)]) as port:
        asked = [ask(port, f"{SITE}/{path}") for path in ("sale", "Sale", "gone", "x", "s")]
        assert asked == [(302, B), (301, C), (410, None), (302, B), (302, f"{SITE}/s")]
        assert ask(port, f"{SITE}/s", X_Forwarded_Proto="https") == (200, None)


def test_a_path_matches_with_any_query_and_passes_it_on(serve):
    rows = [
        ("/a", "/b"),
        ("/a?id=1", "/c"),
        ("/q", "/b?x=1"),
        ("/f", "/b#top"),
        ("/g", "/b?x=1#top"),
    ]
    wanted = {
        "/a?utm_source=a%20b&c=$1": "/b?utm_source=a%20b&c=$1",
        "/a?id=1": "/c",
        "/a?id=10": "/b?id=10",
        "/q": "/b?x=1",
        "/q?utm=1": "/b?x=1&utm=1",
        "/f?utm=%2F": "/b?utm=%2F#top",
        "/g": "/b?x=1#top",
        "/g?utm=1": "/b?x=1&utm=1#top",
    }
    with serve([A], [*rows, ("/gone", 410)]) as port:
        assert {old: ask(port, SITE + old)[1] for old in wanted} == {
            old: SITE + new for old, new in wanted.items()
        }
        assert ask(port, f"{SITE}/gone?utm=1") == (410, None)


def test_a_path_rule_spares_the_live_pages_that_have_a_query(serve):
    with serve([f"{SITE}/p.php?id=1"], [("/p.php", "/b"), ("/list", "/list?page=1")]) as port:
        assert ask(port, f"{SITE}/p.php?utm=1") == (301, f"{B}?utm=1")
        assert ask(port, f"{SITE}/list?utm=1") == (301, f"{SITE}/list?page=1&utm=1")
        for path in ("/p.php?id=1", "/p.php?id=2&utm=1", "/list?page=1", "/list?page=1&utm=1"):
            assert ask(port, SITE + path) == (200, None)


def test_a_prefix_covers_what_no_sitemap_lists(serve):
    rows = [("/blog/kept", "keep"), ("/blog/x", "/b"), ("/old", "/blog/live")]
    rewrite = {"/blog": "/news", "/thé/": "/tea/"}
    with serve([f"{SITE}/blog/listed", f"{SITE}/blog/x?page=2"], rows, rewrite=rewrite) as port:
        for rest in ("", "/", "/listed", "/x?page=2", "/A%20b%0D%0A%3F%25$1.png?v=%31", "?utm=1"):
            assert ask(port, f"{SITE}/blog{rest}") == (301, f"{SITE}/news{rest}")
        assert ask(port, f"{SITE}/th%c3%a9/x") == (301, f"{SITE}/tea/x")
        assert ask(port, f"{SITE}/blog/x?utm=1") == (301, f"{B}?utm=1")
        for path in ("/blogs", "/Blog/a", "/x/blog/a", "/blog/kept", "/blog/kept?utm=1"):
            assert ask(port, SITE + path) == (200, None)
    assert not any(b"listed" in files().get(name, b"") for name, _ in SERVERS.values())


def test_a_prefix_may_be_gone_or_lead_to_one_page(serve):
    rows = [("/tags/*", 410), ("/help/*", "/help/all"), ("/tags/x", "/b")]
    with serve([f"{SITE}/help/listed?id=1"], rows) as port:
        assert ask(port, f"{SITE}/help/listed?id=1") == (301, f"{SITE}/help/all")
        assert ask(port, f"{SITE}/tags/y?z") == (410, None)
        assert ask(port, f"{SITE}/tags/x") == (301, B)
        assert ask(port, f"{SITE}/help/x/y?z") == (301, f"{SITE}/help/all?z")
        assert ask(port, f"{SITE}/help/all") == (200, None)


def test_a_prefix_neither_loops_nor_leaves_the_host(serve):
    with serve([f"{SITE}/shop/a"], rewrite={"/shop/": "/shop/en/", "/old/": "/"}) as port:
        assert ask(port, f"{SITE}/shop/b") == (301, f"{SITE}/shop/en/b")
        assert ask(port, f"{SITE}/shop/en/b") == (200, None)
        for rest in ("/evil.example", "\\evil.example", "@evil.example"):
            assert ask(port, f"{SITE}/old/{rest}") == (301, f"{SITE}/{rest}")


@pytest.mark.parametrize("seed", range(4))
def test_no_request_loops_and_no_listed_page_is_redirected(serve, seed):
    choose = random.Random(seed).choice
    folders = ["/", *(f"/{a}/" for a in "abc"), *(f"/{a}/{b}/" for a in "abc" for b in "abc")]
    paths = [folder + end for folder in folders for end in ("", "p", "p?id=1")]
    listed = sorted({SITE + choose(paths) for _ in range(12)})
    with serve(listed, rewrite={choose(folders): choose(folders) for _ in range(5)}) as port:
        for url in files()["out.txt"].decode().split():
            assert ask(port, url) == (200, None)
        for url in (SITE + path for path in paths):
            for _ in range(5):
                url = url and ask(port, url)[1]
            assert url is None


def test_a_new_host_takes_only_the_old_one_and_its_www(serve):
    with serve([A, SITE], [("/b", "/c"), ("/gone", 410)], rewrite={SITE: NEW}) as port:
        assert ask(port, A) == ask(port, "https://WWW.example.com:443/a") == (301, f"{NEW}/a")
        assert ask(port, B) == (301, f"{NEW}/c")
        assert ask(port, f"{SITE}/logo.png?v=2") == (301, f"{NEW}/logo.png?v=2")
        for host in ("new.example", "shop.example.com", "example.com.evil.example"):
            for path in ("a", "b", "gone"):
                assert ask(port, f"https://{host}/{path}") == (200, None)


def test_a_move_to_www_does_not_loop(serve):
    with serve([A], rewrite={SITE: "https://www.example.com"}) as port:
        assert ask(port, A) == (301, "https://www.example.com/a")
        assert ask(port, "https://www.example.com/a") == (200, None)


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
    assert serve.report.counts["no-rule"] == 6  # A and B count as pages and as folders.


def test_no_rules_at_all(serve):
    with serve([A]) as port:
        assert ask(port, A) == (200, None)


def test_nginx_takes_a_large_site():
    name = "a-long-name-for-the-rules-of-a-big-site.conf"
    list(convert.rewrite(pages(60_000), rewrite_regex={"/page/": "/p/"}, redirects=name))
    with daemons.nginx(name) as port:
        assert ask(port, f"{SITE}/page/59999") == (301, f"{SITE}/p/59999")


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


def written(name, rows, entries=(A,), **options):
    """Return the lines of a file of redirects without its comments, and the run's report."""
    table, report = save("m.csv", books.as_csv([("old", "new"), *rows])), convert.Report()
    list(convert.rewrite(entries, rewrite_map=table, redirects=name, report=report, **options))
    lines = files()[name].decode().splitlines()
    return [line for line in lines if not line.startswith("#")], report


def test_netlify_reads_its_rules_as_they_are_meant():
    rows = [
        ("/thé vert", "/tea?x=1"),
        ("/p.php", "/b"),
        ("/p.php?id=1", "/c"),
        ("/p.php?id=1&page=2", "/d"),
        ("/wiki/Help:Contents", "/help"),
        ("/old", 410),
        ("/shop/*", "/shop/en/*"),
        ("/shop/kept", "keep"),
        ("/both", "/b"),
        ("/both/", "/b/"),
    ]
    _, report = written("_redirects", rows, [f"{SITE}/p.php?live=1"])
    wanted = {
        "/th%C3%A9%20vert": (301, f"{SITE}/tea?x=1"),
        "/p.php?utm=1": (301, B),
        "/p.php?id=1": (301, C),
        "/p.php?id=1&page=2": (301, f"{SITE}/d"),
        "/p.php?live=1": (200, None),
        "/wiki/Help:Contents": (301, f"{SITE}/help"),
        "/old": (410, None),
        "/shop/a/b.png": (301, f"{SITE}/shop/en/a/b.png"),
        "/shop/en/a": (200, None),
        "/shop/kept": (200, None),
        "/both/": (301, B),
    }
    assert ("no-rule" in report.counts, report.counts["over-limit"]) == (False, 1)
    with daemons.netlify("_redirects") as answer:
        assert {path: answer(SITE + path) for path in wanted} == wanted


def test_netlify_moves_a_host_with_forced_rules():
    done = cli("--rewrite", f"{SITE}={NEW}", "--redirects", "_redirects", stdin=A)
    origins = [
        f"{scheme}://{www}example.com" for www in ("", "www.") for scheme in ("https", "http")
    ]
    assert files()["_redirects"].decode().splitlines()[1:-1] == [
        f"{origin}/* {NEW}/:splat 301!" for origin in origins
    ]
    assert "Cloudflare Pages does not take rules that name a host" in done.err
    with daemons.netlify("_redirects") as answer:
        assert {answer(f"{origin}/x.png") for origin in origins} == {(301, f"{NEW}/x.png")}
        assert answer(f"{NEW}/a") == answer("https://shop.example.com/a") == (200, None)


def test_what_netlify_cannot_express_is_reported():
    rows = [("/x", "/x/"), ("/q?id=a+b", "/c"), ("/a/", "/c"), ("/y", "/y?z"), ("/r?a=1&a=2", "/c")]
    lines, report = written("_redirects", rows)
    assert (lines, report.counts["no-rule"]) == ([], len(rows))


def test_a_temporary_row_in_redirects():
    done = cli("--rewrite-map", save("m.csv", "/a,/b,302\n"), "--redirects", "_redirects", stdin=A)
    assert files()["_redirects"].decode().splitlines()[1:-1] == [f"/a {B} 302"]
    assert "Cloudflare" not in done.err


def test_cloudflare_gets_only_what_it_takes():
    rows = [("/a", "/b"), ("/x.html", "/b"), ("/q?id=1", "/c"), ("/old", 410), ("/s/*", "/s/en/*")]
    lines, report = written("_redirects", rows, redirects_as="cloudflare")
    assert lines == [
        f"/a {B} 301",
        f"/x.html {B} 301",
        f"/a/ {B} 301",
        "/s/en /s/en 200",
        f"/s {SITE}/s/en/ 301",
        "/s/en/* /s/en/:splat 200",
        f"/s/* {SITE}/s/en/:splat 301",
    ]
    assert (report.counts["no-rule"], report.counts["gone"]) == (1, 1)


def test_cloudflare_gets_no_rule_that_could_loop_between_its_domains():
    lines, report = written("_redirects", [], rewrite={SITE: NEW}, redirects_as="cloudflare")
    assert (lines, report.counts["no-rule"]) == ([], 2)


def test_cloudflare_gets_no_more_rules_than_it_reads():
    rows = [(f"/old/{number}", "/b") for number in range(2_005)]
    lines, report = written("_redirects", rows, redirects_as="cloudflare")
    assert (len(lines), report.counts["no-rule"]) == (2_000, 5)


def test_the_table_serves_as_a_map_again():
    rows = [("/a", 410), ("/t/*", 410), ("/h/*", "/b"), ("/s/*", "/s/en/*"), ("/s/kept", "keep")]
    paths = ["/a", "/t/1", "/h/1", "/s/1", "/s/kept", "/blog", "/blog/1", "/blogs"]
    listed = [SITE + path for path in paths]
    written("r.conf", rows, listed, rewrite={"/blog": "/news"})
    first, _ = written("r.csv", rows, listed, rewrite={"/blog": "/news"})
    assert f"{A},410" in first
    unlisted = [f"{SITE}/{folder}/2" for folder in ("t", "h", "s", "blog")]
    again = convert.rewrite([*listed, *unlisted], rewrite_map="r.csv", redirects="again/r.conf")
    assert [entry.loc.removeprefix(SITE) for entry in again] == (
        "/b /s/en/1 /s/kept /news /news/1 /blogs /b /s/en/2 /news/2".split()
    )
    assert files()["again/r.conf"] == files()["r.conf"]


def test_the_table_keeps_urls_that_look_like_patterns_or_remarks():
    olds = [f"{SITE}/{text}" for text in AWKWARD if not re.search(r"\*|\$1", text)]
    first = convert.rewrite([*olds, f"{SITE}/x*"], rewrite_regex={"^/": "/new/"}, redirects="r.csv")
    news = [urls.normal(entry.loc) for entry in first][:-1]
    again = convert.rewrite([*olds, f"{SITE}/x/y"], rewrite_map="r.csv")
    assert [urls.normal(entry.loc) for entry in again] == [*news, f"{SITE}/x/y"]


@pytest.mark.parametrize(
    "name", ["web.config", "htaccess.txt", "apache-redirects.conf", "Caddyfile", "netlify.toml"]
)
def test_a_name_that_suggests_another_server_is_wrong_usage(name):
    with pytest.raises(convert.UsageError, match="redirects_as"):
        written(name, [("/a", "/b")])
    assert "RewriteEngine On" in written(name, [("/a", "/b")], redirects_as="apache")[0]


def test_a_table_stays_a_table_beside_a_named_form():
    names = ["apache.csv", "htaccess.txt"]
    list(convert.rewrite([A], rewrite={A: B}, redirects=names, redirects_as="apache"))
    assert [files()[name][:7] for name in names] == [b"from,to", b"# Redir"]


@pytest.mark.parametrize("is_batch", [False, True])
@pytest.mark.parametrize("name", ["r.csv", "r.conf", ".htaccess", "_redirects"])
@pytest.mark.parametrize(
    "options",
    [
        {"rewrite": {SITE: NEW}},
        {"rewrite": {"/": "/en/"}},
        {"rewrite_regex": {"/[ab]$": "/c"}},
        {"rewrite_map": "m.csv"},
        {"rewrite_map": "m.csv", "rewrite": {SITE: NEW}},
    ],
)
def test_a_second_run_in_place_leaves_every_old_url_a_rule(options, name, is_batch):
    def migrate():
        if is_batch:
            return convert.batch("site", out_dir="site", to="txt", redirects=name, **options)
        return convert.run("site/s.txt", output="site/s.txt", redirects=name, **options)

    save("m.csv", "old,new\n/a,/c\n/flyer,/d\n")
    save("site/s.txt", f"{A}\n{B}\n")
    migrate()
    first = files()
    with suppress(convert.LossError):
        migrate()
    # A page's own rule may go only where the rule for its whole site remains.
    if options.get("rewrite") and (name == "r.csv" or "rewrite_map" in options):
        assert files()["site/s.txt"] == first["site/s.txt"]
        assert re.search(rb"(/\*|/\(\.\*\)|RewriteRule \^/\? )", files()[name])
    else:
        assert files() == first


FORMS = [
    ("r.csv", "csv"),
    ("r.conf", "nginx"),
    (".htaccess", "apache"),
    ("_redirects", "netlify"),
    ("_redirects", "cloudflare"),
]


@pytest.mark.parametrize(("name", "form"), FORMS)
@pytest.mark.parametrize(
    "move", [{}, {"rewrite": {"https://old.example": SITE}}], ids=["one host", "two hosts"]
)
@pytest.mark.parametrize("old", ["/About", "/caf%C3%A9.html", "/a(b)+c", "/p.php?id=1", "/blog/*"])
def test_an_old_url_must_keep_a_rule_whose_target_may_change(old, move, name, form):
    def write(*rows, **options):
        table = save(
            "m.csv", "old,new\n" + "".join(f"{SITE}{a},{b}\n" for a, b in [("/a", "/b"), *rows])
        )
        report = convert.Report()
        list(
            convert.rewrite(
                [A],
                rewrite_map=table,
                redirects=name,
                redirects_as=form,
                report=report,
                **move,
                **options,
            )
        )
        return "no-rule" not in report.counts

    if not write((old, "/x"), ("/p.php?id=2", "/y")) and "?" in old:
        assert form == "cloudflare"  # It cannot match a query.
        return
    write((old, "/other"), ("/p.php?id=2", "/y"), ("/more", "/x"))
    before = files()[name]
    with pytest.raises(
        convert.LossError, match=r"drop the rule for '[^']*'( and 1 more)?; to keep such"
    ) as raised:
        write(("/p.php?id=2", "/y"), ("/more", "/x"))
    assert (files()[name], unquote(old).removesuffix("/*") in unquote(raised.value.message)) == (
        before,
        True,
    )
    write(("/p.php?id=2", "/y"), allow_shrink=True)
    assert files()[name] != before


@pytest.mark.parametrize(("name", "form"), FORMS)
def test_a_second_move_keeps_the_first_ones_rules_if_done_as_advised(name, form):
    def move(*options):
        return cli("s.txt", "-o", "s.txt", "--redirects", name, "--redirects-as", form, *options)

    save("s.txt", f"{SITE}/blog/a\n{SITE}/shop/b\n")
    assert move("--rewrite", "/blog/=/news/").code == 0
    done = move("--rewrite", "/news/=/journal/")
    assert (done.code, "to this command as --rewrite-map" in done.err) == (1, True)
    first = files()[name] if form == "csv" else "old,new\n/blog/*,/news/*\n"
    sheets = save("first.csv", first), save("second.csv", "old,new\n/news/*,/journal/*\n")
    done = move(*(f"--rewrite-map={sheet}" for sheet in sheets))
    assert (done.code, locs(convert.read("s.txt"))[0]) == (0, f"{SITE}/journal/a"), done.err
    assert (b"blog/" in files()[name], b"news/" in files()[name]) == (True, True)


@pytest.mark.parametrize("name", ["r.csv", "r.conf", ".htaccess", "_redirects"])
def test_a_rule_for_a_folder_may_take_the_place_of_those_for_its_pages(name):
    written(name, [(f"/old/{number}", "/b") for number in range(120)])
    written(name, [("/old/*", "/b")])
    with pytest.raises(convert.LossError, match=r"old/\*"):
        written(name, [("/old/1", "/b"), ("/older/*", "/b")])


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("r.csv", f"{SITE}/old/N,"),
        ("r.conf", f'    "/old/N" "/old/N {B}";'),
        (".htaccess", f"RewriteCond %{{QUERY_STRING}} ^$\nRewriteRule ^/?old/N$ {B} [R=301,NE,L]"),
        ("_redirects", f"/old/N {B} 301"),
    ],
)
def test_the_rules_of_version_1_2_are_ours_and_are_counted(name, rule):
    text = "".join(rule.replace("/N", f"/{number}") + "\n" for number in range(100)).encode()
    save(name, text + b"# End of the redirects, whose checksum is %08x.\n" % zlib.crc32(text))
    with pytest.raises(convert.LossError, match="old/0' and 99 more"):
        written(name, [("/a", "/b")])


def test_a_sites_own_rules_are_not_replaced():
    move = ["--rewrite", f"{A}={B}", "--redirects", ".htaccess", "--redirects", "r.csv"]
    assert cli(*move, stdin=A).code == cli(*move, stdin=A).code == 0
    for text in (b"Require valid-user\n", files()[".htaccess"] + b"Require valid-user\n"):
        save(".htaccess", text)
        assert (cli(*move, stdin=A).code, files()[".htaccess"]) == (1, text)


@pytest.mark.parametrize(("hosts", "rules", "code"), [(25, 25, 0), (100, 100, 0), (101, 100, 3)])
@pytest.mark.parametrize("row", ["/old/*,/new/*", "/unlisted,/new"])
def test_a_path_gets_a_rule_on_every_host_or_a_finding(row, hosts, rules, code):
    listed = "".join(f"https://h{number}.example/old/a\n" for number in range(hosts))
    sheet = save("map.csv", f"from,to\n/old/a,/team\n{row}\n")
    done = cli("--rewrite-map", sheet, "--redirects", "r.csv", stdin=listed)
    assert (files()["r.csv"].count(row.split(",")[0].encode()), done.code) == (rules, code)
    assert ("no-rule" in done.err) == bool(code)
