import os
import re
from pathlib import Path

import pytest

import convert
from tests.support import SITE, A, B, C, cli, files, index, locs, pages, save, url, urlset


def dated(loc, day):
    return url(loc, f"<lastmod>{day}</lastmod>")


def listed(name="public/sitemap.xml"):
    return [
        (entry.loc.removeprefix(SITE), entry.lastmod)
        for entry in convert.read(name, no_follow=True)
    ]


def make(*inputs):
    return cli("index", *inputs, "-o", "public/sitemap.xml", "--base-url", SITE)


def test_lists_sitemaps_by_their_paths_with_their_newest_dates():
    save("public/a.xml", urlset(dated(A, "2024-03-05"), dated(B, "2025-01"), C))
    convert.write([A], "public/de/thé 1.txt.gz")
    done = make("public/a.xml", "public/de/thé 1.txt.gz", "./public/a.xml")
    assert (done.code, done.err) == (
        0,
        f"the index sitemap.xml starts with {SITE}/a.xml\n2 sitemaps listed\n",
    )
    assert listed() == [("/a.xml", "2025-01-01"), ("/de/th%C3%A9%201.txt.gz", None)]
    assert locs(convert.read("public/sitemap.xml")) == [A, B, C, A]


def test_an_index_gives_its_children_once():
    convert.write(pages(3), "public/blog/s.xml", max_urls=2, base_url=SITE + "/blog/")
    expected = [("/blog/s-00001.xml", None), ("/blog/s-00002.xml", None)]
    assert (make("public/blog/s.xml", "public/blog/s-00002.xml").code, listed()) == (0, expected)
    done = make("public/sitemap.xml", "public/blog/s.xml")
    assert done.err.endswith("\n2 sitemaps listed, 0 files changed, 1 unchanged\n")
    assert listed() == expected


def test_a_child_without_a_file_stays_as_it_was():
    done = make(save("old.xml", index(f"{SITE}/live.php")), save("public/a.xml", urlset(A)))
    assert listed() == [("/live.php", None), ("/a.xml", None)]
    assert "live.php has no file here" in done.err


def test_a_folder_gives_its_xml_files_and_forgets_those_that_are_gone():
    save("public/sitemap.xml", index(f"{SITE}/gone.xml"))
    save("public/robots.txt", "User-agent: *")
    save("public/de/a.xml", urlset(A))
    assert (make("public").code, listed()) == (0, [("/de/a.xml", None)])


def test_a_url_is_listed_as_it_is(server):
    server.routes["/a.xml"] = urlset(dated(A, "2024-03-05"))
    server.routes["/i.xml"] = index(server.url + "/inner.xml", server.url + "/i.xml")
    server.routes["/inner.xml"] = index(server.url + "/a.xml")
    site = server.url.replace("//", "//ann:secret@")
    convert.index(site + "/i.xml", site + "/a.xml", output="i.xml")
    assert listed("i.xml") == [(server.url + "/a.xml", "2024-03-05")]


@pytest.mark.parametrize(
    ("name", "text", "code", "message"),
    [
        ("public/a.xml", urlset(A)[:-12], 1, "cut-off"),
        ("public/a.csv", f"url,n\n{A},1\n", 1, "engines do not read csv"),
        ("elsewhere/a.xml", urlset(A), 2, "not in the index's folder"),
        ("public/sitemap.xml", urlset(A), 2, "holds pages"),
    ],
)
def test_what_cannot_be_listed_changes_nothing(name, text, code, message):
    done = make(save(name, text))
    assert (done.code, files()) == (code, {name: text.encode()})
    assert message in done.err


def test_it_needs_the_address():
    done = cli("index", save("a.xml", urlset(A)))
    assert (done.code, "--base-url" in done.err) == (2, True)


def test_pages_are_not_written_as_an_index():
    done = cli(save("a.xml", urlset(f"{SITE}/feed/", A)), "-t", "index", "-o", "i.xml")
    assert (done.code, list(files())) == (1, ["a.xml"])
    assert done.err.startswith("a.xml:4: not-sitemaps:")
    assert "`sitemap-convert index`" in done.err
    assert cli("a.xml", "-t", "index", "--keep-going").code == 0
    assert cli("-t", "index", stdin=f"{SITE}/a.xml.gz\n{SITE}/?sitemap=posts").code == 0


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"output": "a.xml"}, {"output": "b.xml"}),
        ({"output": "s-news.xml"}, {"output": "s.xml", "split_by": "section"}),
        (
            {"output": "de/s.xml", "files_url": SITE + "/de/"},
            {"output": "en/s.xml", "files_url": SITE + "/en/"},
        ),
    ],
)
def test_two_outputs_cannot_share_one_index(first, second):
    convert.write([A], index="i.xml", base_url=SITE, **first)
    before = files()
    with pytest.raises(convert.LossError, match=r"other-output.*`sitemap-convert index`"):
        convert.write([B], index="i.xml", base_url=SITE, **second)
    assert files() == before


def test_one_output_may_change_its_host_and_its_suffix():
    convert.write([A], "a.xml", index="i.xml", base_url=SITE)
    convert.write([A], "a.xml.gz", index="i.xml", base_url="https://new.example/")
    assert listed("i.xml") == [("https://new.example/a-00001.xml.gz", None)]


def test_a_child_without_a_usable_url_fails_as_in_a_conversion():
    good = [f"{SITE}/{number}.xml" for number in range(20)]
    save("old.xml", index(*good, "N/A"))
    before = files()
    done = make("old.xml")
    assert (done.code, files()) == (1, before)
    assert done.err == cli("old.xml").err
    assert "correct or remove it in this index" in done.err
    assert "--keep-going" not in done.err
    assert (make(save("old.xml", index(*good))).code, len(listed())) == (0, 20)


def test_a_child_without_a_file_keeps_its_date():
    text = index(f"{SITE}/live.php").replace("</loc>", "</loc><lastmod>2024-03-05</lastmod>")
    assert (make(save("old.xml", text)).code, listed()) == (0, [("/live.php", "2024-03-05")])


def test_the_problems_of_single_pages_are_left_to_check():
    done = make(save("public/a.xml", urlset(A, "N/A", dated(B, "soon"))))
    assert (done.code, listed()) == (0, [("/a.xml", None)])
    assert "bad-url" not in done.err


def test_it_does_not_orphan_the_shards_of_the_sitemap_that_it_replaces():
    convert.write(pages(3), "public/sitemap.xml", max_urls=2, base_url=SITE)
    news = save("public/news.xml", urlset(A))
    before, done = files(), make(news)
    assert (done.code, files()) == (1, before)
    assert re.findall(r"stops listing \S+/(\S+)", done.err) == [
        "sitemap-00001.xml",
        "sitemap-00002.xml",
    ]
    assert "name this index as an input too, or if that is meant, pass --allow-shrink" in done.err
    assert (make(news, "public/sitemap.xml").code, len(listed())) == (0, 3)
    assert (make(news, "--allow-shrink").code, len(listed())) == (0, 1)


@pytest.mark.parametrize("later", [{"max_urls": 2}, {"split_by": "host"}, {}], ids=str)
@pytest.mark.parametrize("first", [{"max_urls": 1}, {"split_by": "hash:3"}, {}], ids=str)
def test_it_follows_an_output_that_changes_its_files_even_without_hidden_ones(first, later):
    save("public/gone.xml", urlset(A))
    convert.write(pages(4), "public/s.xml", base_url=SITE, **first)
    assert make("public/s.xml", "public/gone.xml").code == 0
    convert.write(pages(4), "public/s.xml", base_url=SITE, **later)
    for name in ["public/gone.xml", *Path("public").glob(".*")]:
        os.remove(name)
    done = make("public/s.xml")
    assert (done.code, sorted(locs(convert.read("public/sitemap.xml")))) == (0, pages(4))
    assert "unlisted: " in done.err
