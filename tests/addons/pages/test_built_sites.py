"""A folder of built HTML as an input."""

import io
import json
import os
import shutil
from pathlib import Path

import pytest

import convert
from convert.storage import spill
from tests.support import SAMPLES, SITE, cli, files, locs, save, urlset

NOINDEX = '<meta name="robots" content="noindex">'


def canonical(url):
    return f'<link rel="canonical" href="{url}">'


def alternate(language, url):
    return f'<link rel="alternate" hreflang="{language}" href="{url}">'


def build(heads):
    for name, head in heads.items():
        save(f"public/{name}", f"<!doctype html><head><title>T</title>{head}</head><body>Text")


def read(base=SITE, **options):
    """Return the site's paths, and how many pages were left out for each reason."""
    report = convert.Report()
    found = locs(convert.read("public", base_url=base, report=report, **options))
    assert not report.has_findings
    return [url.removeprefix(SITE) for url in found], dict(report.verdicts)


@pytest.fixture
def sample():
    shutil.copytree(SAMPLES / "site", "public")


def test_the_sample_gives_its_real_pages_and_counts_the_others(sample):
    done = cli("public", "--base-url", SITE, "--rejects", "rejects.jsonl")
    assert done.code == 0
    assert done.locs == [f"{SITE}/{path}" for path in ("", "about", "de/", "guides/brewing/")]
    assert done.entries[3] == {
        "loc": f"{SITE}/guides/brewing/",
        "lastmod": "2024-05-06T09:30:00Z",
        "title": "How to brew green tea",
        "summary": "Cooler water makes a sweeter cup.",
    }
    assert ["lastmod" in entry for entry in done.entries] == [False, False, False, True]
    assert "1 blocked, 1 canonical, 1 error, 1 noindex, 1 redirect" in done.err
    rejects = map(json.loads, Path("rejects.jsonl").read_text().splitlines())
    assert {line["source"]: line["code"] for line in rejects} == {
        "public/404.html": "page-error",
        "public/brewing/index.html": "page-redirect",
        "public/drafts/oolong.html": "page-blocked",
        "public/guides/brewing/print.html": "page-canonical",
        "public/search.html": "page-noindex",
    }


def test_every_command_takes_a_site(sample):
    save("old.xml", urlset(f"{SITE}/about", f"{SITE}/search.html"))
    changes = cli("diff", "old.xml", "public", "--only", "removed")
    assert changes.locs == [f"{SITE}/search.html"]
    assert cli("check", "public").code == 0
    assert convert.stats("public").entries == 4
    assert "[About us](https://example.com/about)" in cli("public", "-t", "llms").out


def test_check_names_the_page_that_has_the_fault():
    build({"a.html": alternate("en", "a.html") + alternate("de", "b.html"), "b.html": ""})
    found = {(each.code, each.source) for each in convert.check("public", base_url=SITE)}
    assert ("hreflang-no-return", "public/a.html") in found


@pytest.mark.parametrize("output", ["sitemap.xml", "sitemap.html", "map/index.html"])
@pytest.mark.parametrize("options", [[], ["--max-urls", "2"]])
def test_a_second_run_gives_the_same_bytes(sample, output, options):
    command = ("public", "--base-url", SITE, "-o", f"public/{output}", *options)
    Path("public/map").mkdir()
    assert cli(*command).code == 0
    first = files("public")
    for path in Path("public").rglob("*"):
        os.utime(path, (1e9, 1e9))
    assert cli(*command).code == 0
    assert files("public") == first


def test_a_page_that_is_only_named_like_a_shard_is_listed():
    build({"blog/page-2.html": ""})
    convert.run("public", output="public/page.html", base_url=SITE)
    assert f"{SITE}/blog/page-2.html" in Path("public/page.html").read_text()


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("index.html", "/"),
        ("a/index.htm", "/a/"),
        ("aindex.html", "/aindex.html"),
        ("A.HTML", "/A.HTML"),
        ("a b/c#d?e.html", "/a%20b/c%23d%3Fe.html"),
        ("100%25.html", "/100%2525.html"),
        ("grün/index.html", "/gr%C3%BCn/"),
        ("c++&co:x.html", "/c++&co:x.html"),
        ("a\\b\n.html", "/a%5Cb%0A.html"),
        ("caf\udce9.html", "/caf%E9.html"),
    ],
)
@pytest.mark.parametrize("folder", ["", "/docs"])
def test_a_file_name_becomes_a_url(name, path, folder):
    build({name: ""})
    assert read(SITE + folder) == ([folder + path], {})


def test_only_one_index_file_stands_for_the_folder():
    build({"index.html": "", "index.htm": ""})
    assert read() == (["/", "/index.htm"], {})


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("a.html", "/a"),
        ("a.html", "/a/"),
        ("a/index.html", "/a"),
        ("a/index.html", "/a/index.html"),
        ("index.html", "/index.html"),
        ("About.html", "/about"),
        ("gru\u0308n.html", "/gr%C3%BCn"),
    ],
)
def test_a_canonical_chooses_the_spelling(name, path):
    build({name: canonical(SITE + path)})
    assert read() == ([path], {})


def test_two_files_with_one_url_give_one_entry():
    build({"a.html": canonical("/a/"), "a/index.html": ""})
    [entry] = convert.read("public", base_url=SITE)
    assert (entry.loc, entry.source) == (f"{SITE}/a/", "public/a/index.html")


def test_a_page_keeps_its_own_address_if_its_other_spelling_is_left_out():
    build({"a.html": canonical("/a/"), "a/index.html": NOINDEX})
    build(
        {"b/index.html": canonical("/b.html"), "b.html": "<meta http-equiv=refresh content=0;b/>"}
    )
    assert read() == (["/a.html", "/b/"], {"noindex": 1, "redirect": 1})


def test_a_stub_may_lead_to_another_spelling_of_its_own_address():
    stub = canonical("/a/") + '<meta http-equiv="refresh" content="0; url=/a/">'
    build({"a.html": stub, "a/index.html": ""})
    assert read() == (["/a/"], {"redirect": 1})


@pytest.mark.parametrize(
    ("reason", "names"),
    [
        ("error", "404.html 500/index.html de/404/index.html v1/404.html 50x.html errors/403.html"),
        ("verification", "google0123456789abcdef.html baidu_verify_code-Ab1.html"),
        ("hidden", ".a.html .cache/b/c.html node_modules/x/a.html"),
        ("error", "200.html offline.html not_found.html"),
        ("template", "blog/[slug].html [[...all]]/index.html"),
    ],
)
def test_a_file_is_left_out_by_its_name(reason, names):
    build(dict.fromkeys(["index.html", *names.split()], ""))
    assert read() == (["/"], {reason: len(names.split())})


def test_pages_with_names_like_those_are_listed():
    names = "page/404/index.html status/301.html status/404.html tea/500.html google.html"
    build(dict.fromkeys([*names.split(), "399/index.html", "404/index.html", "my404.html"], ""))
    assert read()[1] == {}


def test_robots_rules_are_matched_against_the_whole_path():
    build({"a.html": "", "b.html": "", "c.html": canonical("c"), "d.html": canonical("d")})
    save("public/robots.txt", "\ufeffUser-agent: *\r\nDisallow: /docs/a\r\nDisallow: /*.html$\r\n")
    assert read(f"{SITE}/docs/") == (["/docs/c", "/docs/d"], {"blocked": 2})


def test_links_are_followed_only_inside_the_folder():
    build({"v2/a.html": ""})
    save("outside/b.html", "<title>Outside</title>")
    save("outside/robots.txt", "User-agent: *\nDisallow: /")
    targets = {
        "latest": "v2",
        "copy.html": "v2/a.html",
        "out": "../outside",
        "out.html": "../outside/b.html",
        "robots.txt": "../outside/robots.txt",
        "loop": ".",
        "broken.html": "nothing",
    }
    for name, target in targets.items():
        Path("public", name).symlink_to(target)
    os.mkfifo("public/pipe.html")
    assert read() == (["/copy.html", "/latest/a.html", "/v2/a.html"], {"link": 4})


@pytest.mark.parametrize("pile", [200, spill.PILE_BYTES])
def test_hreflang_links_to_pages_that_are_left_out_are_dropped(pile, monkeypatch):
    monkeypatch.setattr(spill, "PILE_BYTES", pile)
    targets = {"en": "/a.html", "de": "/de/ä", "fr": "/fr/a/", "it": "/it/built-elsewhere/"}
    links = "".join(alternate(*link) for link in targets.items())
    build({"a.html": links, "de/ä.html": NOINDEX, "fr/a/index.html": links, "fr/a.html": NOINDEX})
    entries = convert.read("public", base_url=SITE)
    assert [[link.hreflang for link in e.alternates] for e in entries] == [["en", "fr", "it"]] * 2


@pytest.mark.parametrize(
    ("built_for", "base"),
    [
        ("http://localhost:1313", SITE),
        ("http://example.com", SITE),
        ("https://www.example.com", SITE),
        (f"{SITE}/docs", SITE),
        (SITE, f"{SITE}/docs"),
    ],
)
def test_a_site_built_for_another_address_fails(built_for, base):
    build({f"{path}index.html": canonical(f"{built_for}/{path}") for path in ("", "a/", "b/")})
    build({f"plain-{number}.html": "" for number in range(5)})
    output = io.BytesIO()
    with pytest.raises(convert.InputError, match="built for another address"):
        convert.run("public", output=output, base_url=base)
    assert output.getvalue() == b""


def test_a_guest_post_is_no_sign_of_a_wrong_address():
    build({"index.html": "", "a.html": "", "guest.html": canonical("https://other.example/post")})
    assert read() == (["/", "/a.html"], {"canonical": 1})


def test_the_home_page_may_state_the_address():
    build({"index.html": canonical(SITE), "a.html": ""})
    assert read(None) == (["/", "/a.html"], {})
    build({"index.html": canonical(f"{SITE}/docs/index.html"), "a.html": ""})
    assert read(None) == (["/docs/a.html", "/docs/index.html"], {})


@pytest.mark.parametrize(
    "url", ["", "/", f"{SITE}/en/", f"{SITE}/home", f"{SITE}/?lang=en", "http://localhost:1313/"]
)
def test_the_address_is_never_guessed(url):
    build({"index.html": canonical(url), "en/index.html": ""})
    with pytest.raises(convert.UsageError, match="pass base_url"):
        read(None)


def test_a_page_need_not_be_utf8():
    save("public/a.html", "<meta charset=windows-1252><title>Café</title>".encode("cp1252"))
    save("public/b.html", f"<title>Café</title>{NOINDEX}".encode("utf-16"))
    save("public/c.html", "<title>Café</title>")
    assert [entry.title for entry in convert.read("public", base_url=SITE)] == ["Café"] * 2


def test_encoding_names_the_encoding_of_the_pages():
    save("public/a.html", "<title>Чай</title>".encode("koi8-r"))
    [entry] = convert.read("public", base_url=SITE, encoding="koi8-r")
    assert entry.title == "Чай"


def test_empty_files_and_templates_are_no_pages():
    macro = "<!-- Generated. -->\n{% macro head() %}<link rel=stylesheet href=a.css>{% endmacro %}"
    save("public/_static/macros.html", macro)
    save("public/jinja.html", f"<title>Macros</title><pre>{macro}</pre>")
    save("public/bare/index.html", "<p>Text</p>")
    save("public/partials/header.html", "<header>Text</header>")
    save("public/images/index.html", "\n")
    assert read() == (["/bare/", "/jinja.html"], {"template": 2, "empty": 1})


def test_a_folder_without_html_is_refused():
    save("public/sitemap.xml", urlset(SITE))
    save("public/.hidden.html", "<title>T</title>")
    for command in ([], ["check"]):
        done = cli(*command, "public", "--base-url", SITE)
        assert (done.code, "is a folder" in done.err) == (1, True)


def test_out_dir_and_index_take_a_folder_for_its_files():
    save("maps/a.xml", urlset(SITE))
    build({"index.html": ""})
    Path("maps/linked").symlink_to("../public")
    done = cli("maps", "--out-dir", "out", "-t", "txt", "--base-url", SITE, "--keep-going")
    assert "link to a folder is not followed" in done.err
    assert list(files("out")) == ["a.txt"]
    save("public/b.xml", urlset(SITE))
    listing = cli("index", "public", "--base-url", SITE).out
    assert (listing.count("<loc>"), "/b.xml</loc>" in listing) == (1, True)


@pytest.mark.parametrize("name", ["about.html", "404.html"])
def test_the_output_never_replaces_a_page(sample, name):
    before = files("public")
    done = cli("public", "-o", f"public/{name}")
    assert (done.code, "overwrites-input" in done.err, files("public")) == (1, True, before)


def test_a_canonical_that_differs_by_www_or_the_scheme_is_the_page_itself():
    build({"index.html": canonical(SITE), "a.html": canonical("https://www.example.com/a")})
    build({"b/index.html": canonical("http://example.com/b/")})
    assert read() == (["/", "/a", "/b/"], {})
    assert cli("public").err.count("mixed-hosts: its canonical") == 2


def test_leaving_out_most_pages_as_copies_is_a_doubt():
    build(dict.fromkeys(["index.html", "a.html", "b.html"], canonical(SITE)))
    done = cli("public")
    assert (done.code, "much-pruned" in done.err) == (3, True)


@pytest.mark.parametrize("original", ["/b.html", "/missing/", "example.com/a.html"])
def test_a_copy_of_a_page_that_is_not_listed_is_a_doubt(original):
    build({"index.html": canonical(SITE), "a.html": canonical(original), "b.html": NOINDEX})
    done = cli("public")
    assert (done.code, "a.html: page-unknown" in done.err) == (3, True)


def test_a_stub_may_redirect_by_a_script():
    build({"a.html": '<script>window.location.replace("/new/")</script>'})
    build({"b.html": '<script>if (old) location.replace("/new/")</script>'})
    save("public/c.html", '<html id="__next_error__"><script>push("NEXT_REDIRECT;/en")</script>')
    assert read() == (["/b.html"], {"redirect": 2})


def test_a_page_about_working_offline_is_listed():
    build({"index.html": '<a href="offline.html">Offline</a>', "offline.html": ""})
    assert read() == (["/", "/offline.html"], {})


def test_a_listing_does_not_take_the_date_of_an_item():
    post = '<p itemscope itemtype="BlogPosting">{}<b itemprop=dateModified>2024-01-01</b></p>'
    build({"a.html": post.format("<a itemprop=url href=/p1/>P</a>") + post.format("")})
    assert [entry.lastmod for entry in convert.read("public", base_url=SITE)] == [None]


def test_dates_are_read_and_reported_as_in_any_input():
    item = '{"@type":"Article","dateModified":"2024-03-01T10:00:00&#43;01:00"}'
    build({"a.html": f'<script type="application/ld+json">{item}</script>'})
    build({"b.html": '<meta property="article:modified_time" content="03/05/2024">'})
    done = cli("public", "--base-url", SITE, "-t", "xml")
    assert (done.code, "b.html: ambiguous-date" in done.err) == (3, True)
    entries = convert.read("public", base_url=SITE, date_order="dmy")
    assert [entry.lastmod for entry in entries] == ["2024-03-01T10:00:00+01:00", "2024-05-03"]


def test_a_base_path_needs_no_last_slash_and_serves_join_too():
    build({"index.html": canonical(f"{SITE}/docs"), "a.html": canonical(f"{SITE}/docs/a")})
    save("t.csv", "url,title\n/docs/a,New\n")
    done = cli("public", "--join", "t.csv")
    assert (done.code, done.locs) == (0, [f"{SITE}/docs", f"{SITE}/docs/a"])
    assert done.entries[1]["title"] == "New"


def test_hreflang_links_are_spelled_as_their_pages_are_listed():
    links = alternate("en", "/en/index.html") + alternate("de", "/de")
    build({"en/index.html": links, "de/index.html": links})
    found = [[link.href for link in e.alternates] for e in convert.read("public", base_url=SITE)]
    assert found == [[f"{SITE}/en/", f"{SITE}/de/"]] * 2


def test_shtml_and_xhtml_files_are_pages():
    build(
        dict.fromkeys(["index.shtml", "a.xhtml", "b/index.html", "b/index.shtml", "404.shtml"], "")
    )
    save("public/c.xhtml", '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml">Text')
    assert read() == (["/", "/a.xhtml", "/b/", "/b/index.shtml", "/c.xhtml"], {"error": 1})


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"name": "Tea", "head": "<title>Tea</title>"}', "not-html"),
        ('\ufeff[{"id": 1, "html": "<html>"}]', "not-html"),
        ("[]", "not-html"),
        (
            '<br /><b>Warning</b>: x<?xml version="1.0"?><rss version="2.0"><title>T</title>',
            "not-html",
        ),
        ("User-agent: *\nDisallow:\n", "not-html"),
        ('<?xml version="1.0"?><!-- x --><oembed><title>T</title></oembed>', "not-html"),
        ('<rss version="2.0"><channel><title>T</title></channel></rss>', "not-html"),
        ('<xsl:stylesheet version="1.0" xmlns:xsl="x"><html><title>T</title>', "not-html"),
        (
            '<!DOCTYPE html>\n<html lang="en"><title></title><body> <div></div></body></html>',
            "empty",
        ),
        ("<!-- Silence is golden. -->", "empty"),
        ("Notice: undefined index\n<!doctype html><title>T</title>", None),
        ('<!doctype html><div id="app"></div><script src="app.js"></script>', None),
        ('<!doctype html><body><img src="a.png">', None),
        ("<title>T</title><!-- <script>location='/soon'</script> -->", None),
    ],
)
def test_a_file_is_a_page_by_its_content(text, reason):
    build({"index.html": ""})
    save("public/a/index.html", text)
    assert read() == ((["/"], {reason: 1}) if reason else (["/", "/a/"], {}))


@pytest.mark.parametrize(
    "start",
    [
        f"<style>{' ' * 2**20}</style>",
        f"<img src=pixel.gif><style>{' ' * 2**20}</style>",
        alternate("en", "/a.html") * 1001,
    ],
    ids=["size", "stray image", "links"],
)
def test_a_head_that_is_not_read_whole_is_a_doubt(start):
    build({"a.html": start + alternate("de", "/de/"), "b.html": NOINDEX + start})
    save("public/c.html", f"<title>T</title><body>{'x' * 2**20}")
    done = cli("public", "--base-url", SITE)
    assert (done.code, done.locs) == (3, [f"{SITE}/a.html", f"{SITE}/c.html"])
    assert done.err.count("page-unknown") == done.err.count("a.html: page-unknown") == 1


def dated(date, name="article:modified_time"):
    return f'<meta property="{name}" content="{date}">'


@pytest.mark.parametrize(
    ("dates", "are_kept"),
    [
        ([f"2024-03-05T10:00:00.{number}Z" for number in range(10)], False),
        (["2024-03-05T10:00:00Z"] * 9, True),
        (["2024-03-05T10:00:00Z"] * 10 + ["2024-03-05T10:00:01Z"], True),
        (["2024-03-05"] * 10, True),
    ],
)
def test_one_time_on_every_page_is_the_clock_of_the_build(dates, are_kept):
    build({f"{number}.html": dated(date) for number, date in enumerate(dates)})
    build({"day.html": dated("2020-01-01")})
    done = cli("public", "--base-url", SITE)
    assert sum("lastmod" in entry for entry in done.entries) == 1 + are_kept * len(dates)
    assert (done.code, "build-clock" in done.err) == (0, not are_kept)


def test_a_page_that_states_only_when_it_was_published_has_that_date():
    item = '<script type="application/ld+json">{"@type":"Article","datePublished":"2021-01-01"}</script>'
    build({"a.html": item, "b.html": item + dated("2022-02-02")})
    build({"c.html": dated("03/05/2024", "article:published_time")})
    entries = convert.read("public", base_url=SITE)
    assert [entry.lastmod for entry in entries] == ["2021-01-01", "2022-02-02", None]


def test_a_legacy_encoding_means_what_it_means_to_a_browser():
    save("public/a.html", b"<meta charset=euc-jp><title>Step \xad\xa1</title>")
    assert [entry.title for entry in convert.read("public", base_url=SITE)] == ["Step ①"]


@pytest.mark.parametrize("top", ["", "docs/"])
def test_an_address_with_a_folder_too_many_is_named(top):
    build({f"{top}{path}index.html": canonical(f"{SITE}/{top}{path}") for path in ("", "a/", "b/")})
    done = cli("public", "--base-url", f"{SITE}/docs/")
    assert (done.code, len(done.err.splitlines())) == (1, 1)
    assert f"a folder too many, so pass --base-url {SITE}/\n" in done.err


def test_a_wrong_address_does_not_first_say_that_the_pages_are_listed():
    build({f"{name}.html": canonical(f"https://www.example.com/{name}") for name in "abc"})
    done = cli("public", "--base-url", SITE)
    assert (done.code, "wrong-address" in done.err, "is listed" in done.err) == (1, True, False)


def test_a_site_that_is_mostly_closed_is_a_doubt():
    build({"index.html": "", "a.html": NOINDEX, "b.html": ""})
    save("public/robots.txt", "User-agent: *\nDisallow: /b")
    done = cli("public", "--base-url", SITE)
    assert (done.code, "2 are closed to search engines" in done.err) == (3, True)


@pytest.mark.parametrize("more", [[], ["--dedupe"]])
def test_only_values_that_the_user_gave_are_missed_in_the_output(sample, more):
    assert "no field" not in cli("public", "-t", "txt", *more).err
    assert "no field for title" in cli("public", SAMPLES / "blog.rss", "-t", "xml", *more).err


def test_a_page_may_get_its_head_from_the_server():
    save("public/a.shtml", '<!--#include virtual="/head.inc" --><h1>A</h1>')
    save("public/b.shtml", '<title><!--#echo var="t" --></title><!--#include virtual="b.inc" -->')
    entries = convert.read("public", base_url=SITE)
    assert [(each.loc, each.title) for each in entries] == [
        (f"{SITE}/{n}.shtml", None) for n in "ab"
    ]


def test_an_empty_element_of_xhtml_hides_nothing():
    build({"index.html": "", "a.xhtml": f'<script src="a.js"/>{NOINDEX}'})
    assert read() == (["/"], {"noindex": 1})


@pytest.mark.parametrize("name", ["en-US/index.html", "en-US/index.htm"])
def test_the_home_page_may_be_a_copy_of_one_language(name):
    build({"index.html": canonical("/en-US/"), name: ""})
    assert read() == (["/en-US/"], {"canonical": 1})


def test_a_guessed_encoding_is_reported():
    save("public/a.html", "<title>Café crème</title>".encode("cp1252"))
    assert "a.html: guessed-encoding" in cli("public", "--base-url", SITE).err
