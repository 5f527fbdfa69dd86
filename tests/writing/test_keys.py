"""--split-by, and files that are left alone."""

import json
import os
import resource
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

import convert
from convert import limits
from convert.writing.keys import Key, labels_for
from tests.support import (
    SAMPLES,
    SITE,
    A,
    B,
    assert_valid,
    cli,
    files,
    locs,
    needs_shared,
    pages,
    run_process,
    save,
)

SHOP = SAMPLES / "shop/sitemap_index.xml"
URLS = [f"{SITE}/{path}" for path in ("shop/2", "", "blog/9", "shop/1", "about", "blog/1?x=/a/")]


def split(entries, by, output="sitemap.xml", **options):
    """Each file's pages, by its name."""
    result = convert.write(entries, output, split_by=by, base_url=SITE, **options)
    return {path.name: locs(convert.read(path)) for path in result.files if "-0" in path.name}


def test_each_section_has_its_files_in_the_inputs_order():
    assert split(URLS, "section", "sitemap.xml.gz") == {
        "sitemap-00001.xml.gz": [URLS[1], URLS[4]],
        "sitemap-blog-00001.xml.gz": [URLS[2], URLS[5]],
        "sitemap-shop-00001.xml.gz": [URLS[0], URLS[3]],
    }
    listed = locs(convert.read("sitemap.xml.gz", no_follow=True))
    assert listed == [f"{SITE}/sitemap-{key}00001.xml.gz" for key in ("", "blog-", "shop-")]


@needs_shared
def test_the_index_is_valid():
    split(URLS, "section")
    assert_valid(files()["sitemap.xml"])


def test_a_key_is_split_further_at_the_limits():
    found = split([*pages(5), A], "section", max_urls=2)
    assert [(name, len(urls)) for name, urls in found.items()] == [
        ("sitemap-00001.xml", 1),
        *((f"sitemap-page-0000{number}.xml", size) for number, size in ((1, 2), (2, 2), (3, 1))),
    ]


@pytest.mark.parametrize(
    ("by", "keys"),
    [
        ("host", ["shop.example"]),
        ("hreflang", ["de", "en", "fr"]),
        ("year", ["2025", "2026"]),
        ("month", ["2025-12", "2026-01", "2026-02", "2026-03"]),
        (r"regex:/(tea|tee)/", ["", "tea", "tee"]),
        ("hash:3", ["0", "1", "2"]),
        ("source", ["pages-de.xml.gz", "pages-en.xml.gz", "pages-fr.xml.gz"]),
    ],
)
def test_the_keys(by, keys, monkeypatch):
    with monkeypatch.context() as inside:
        inside.chdir(SHOP.parent)
        entries = list(convert.read(SHOP.name))
    found = split(entries, by)
    assert list(found) == [f"sitemap{key and '-' + key}-00001.xml" for key in keys]
    assert sorted(url for urls in found.values() for url in urls) == sorted(locs(entries))


@pytest.mark.parametrize("suffix", ["xml", "csv", "txt", "jsonl", "xlsx", "parquet", "atom"])
def test_by_a_column_that_is_not_written(suffix):
    found = split(
        convert.read(SAMPLES / "crawl.csv"), "status code", f"p.{suffix}", fields="loc,lastmod"
    )
    assert {name: len(urls) for name, urls in found.items()} == {
        f"p-200-00001.{suffix}": 4,
        f"p-301-00001.{suffix}": 1,
    }


def test_html_pages_link_to_their_list():
    convert.write(URLS, "map.html", split_by="section")
    assert b'href="map-blog-00001.html"' in files()["map.html"]
    assert b'href="map.html"' in files()["map-blog-00001.html"]
    assert convert.write(URLS[:2], "map.html", split_by="section").report.removed == [
        "map-blog-00001.html"
    ]


def test_keys_stay_in_the_folder_and_apart():
    keys = [
        "../../x",
        "/etc/x",
        "x",
        "X",
        "a b",
        "a-b",
        "A\\B",
        "Thé",
        "茶",
        "Чай",
        "..",
        "x" * 300,
        "x" * 301,
        "\0",
    ]
    entries = [{"loc": f"{SITE}/{number}", "k": key} for number, key in enumerate(keys)]
    found = split(entries, "k", "out/s.xml")
    assert (
        len({name.lower() for name in found})
        == len(keys)
        == len(files()) - 1
        == len(files("out")) - 1
    )
    assert (found["s-x-00001.xml"], found["s-the-00001.xml"]) == ([f"{SITE}/2"], [f"{SITE}/7"])
    assert split(entries[::-1], "k", "again/s.xml") == found


@given(
    st.sets(st.builds(Key, st.text("aA-./é茶 0", max_size=4), st.sampled_from(["", "a", "a.b"])))
)
def test_any_keys_get_labels_of_their_own(keys):
    labels = labels_for(keys)
    assert len(set(labels.values())) == len(keys)
    assert all(
        set(label) <= set("abcdef0123456789-.") and ".." not in label for label in labels.values()
    )


def test_one_section_on_two_hosts():
    found = split(
        [f"{SITE}/blog/a", "https://b.example/blog/a", "https://b.example/shop/a"], "section"
    )
    assert sorted(found) == [
        f"sitemap-{key}-00001.xml" for key in ("b.example-blog", "example.com-blog", "shop")
    ]


@pytest.mark.parametrize("by", ["colour", "regex:no group", "regex:(", "hash:0", "hash:x", ""])
def test_a_key_that_means_nothing_is_wrong_usage(by):
    done = cli(SHOP, "--split-by", by, "-o", "s.xml", "--base-url", SITE)
    assert (done.code, files()) == (2, {})


def test_a_column_with_a_built_in_name_is_pointed_out():
    source = save("in/a.csv", f"url,year\n{A},1999\n")
    assert convert.run(source, output="a.txt", split_by="year").report.counts == {
        "guessed-layout": 1,
        "unknown-field": 1,
    }
    assert list(split(convert.read(source), "extra.year")) == ["sitemap-1999-00001.xml"]


def test_past_the_limit_on_keys(monkeypatch):
    monkeypatch.setattr(limits, "SPLIT_KEYS", 3)
    with pytest.raises(convert.LimitError, match="more keys than the limit of 3"):
        split(pages(4), "loc")
    assert files() == {}


def test_few_files_are_open():
    arguments = [
        save("a.txt", "\n".join(pages(300))),
        "--split-by",
        "loc",
        "-o",
        "out/s.xml.gz",
        "--base-url",
        SITE,
    ]
    assert run_process(*arguments, limits={resource.RLIMIT_NOFILE: 32}).code == 0
    assert len(files("out")) == 301


@pytest.mark.parametrize("suffix", ["xml", "csv"])
def test_a_section_that_is_gone_loses_its_files_and_nothing_else_does(suffix):
    save(f"s-old-00001.{suffix}", "not ours")
    split(URLS, "section", f"s.{suffix}")
    result = convert.write(URLS[:2], f"s.{suffix}", split_by="section", base_url=SITE)
    assert result.report.removed == [f"s-blog-00001.{suffix}"]
    result = convert.write(URLS[:2], f"s.{suffix}", max_urls=1, base_url=SITE)
    assert result.report.removed == [f"s-shop-00001.{suffix}"]
    assert files()[f"s-old-00001.{suffix}"] == b"not ours"


@pytest.mark.parametrize("suffix", ["xml", "csv"])
def test_a_key_does_not_take_another_outputs_shard(suffix):
    convert.write(pages(2), f"s-blog.{suffix}", max_urls=1, base_url=SITE)
    before = files()
    with pytest.raises(convert.LossError, match=rf"s-blog-00001\.{suffix}: other-output"):
        split(URLS, "section", f"s.{suffix}")
    assert files() == before


def test_shards_that_merely_look_keyed_are_not_removed():
    convert.write(pages(2), "s-blog.xml", max_urls=1, base_url=SITE)
    convert.index("s-blog.xml", output="s.xml", base_url=SITE)
    before = files()
    with pytest.raises(convert.LossError, match="would unlist"):
        convert.write([A], "s.xml", base_url=SITE)
    assert files() == before


def test_the_shrink_guard_counts_every_key():
    split(pages(300), "hash:9")
    with pytest.raises(convert.LossError, match="holds 300 entries"):
        split([A], "hash:9")


def test_in_place():
    split([*URLS, URLS[0]], "section")
    convert.run("sitemap.xml", output="sitemap.xml", split_by="host", dedupe=True, base_url=SITE)
    assert list(files()) == ["sitemap-example.com-00001.xml", "sitemap.xml"]
    assert sorted(locs(convert.read("sitemap.xml"))) == sorted(URLS)


def stamps():
    return {name: (os.stat(name).st_ino, os.stat(name).st_mtime_ns) for name in Path().glob("s*")}


def test_one_change_touches_one_shard():
    arguments = [
        "--split-by",
        "hash:12",
        "-o",
        "s.xml.gz",
        "--base-url",
        SITE,
        "--report",
        "r.json",
    ]
    assert cli(*arguments, stdin="\n".join(pages(1200))).err.endswith("0 left out, 13 files\n")
    before = stamps()
    assert cli(*arguments, stdin="\n".join(pages(1200))).err.endswith(
        "0 files changed, 13 unchanged\n"
    )
    done = cli(*arguments, stdin="\n".join(pages(1200)[1:]))
    [touched] = [str(name) for name, stamp in stamps().items() if stamp != before[name]]
    assert done.err.endswith(f"1 file changed ({touched}), 12 unchanged\n")
    report = json.loads(files()["r.json"])
    assert (report["changed"], len(report["unchanged"]), len(report["files"])) == (
        [touched],
        12,
        13,
    )


def test_each_feed_has_its_own_date():
    entries = [{"loc": url, "lastmod": "2024-01-01"} for url in URLS]
    convert.write(entries, "s.atom", split_by="section")
    entries[0]["lastmod"] = "2025-01-01"
    assert convert.write(entries, "s.atom", split_by="section").report.changed == [
        "s-shop-00001.atom"
    ]


def test_a_file_of_the_same_size_is_still_compared():
    convert.write([A], "s.txt")
    assert (
        convert.write([B], "s.txt").report.changed
        == convert.write([B], "s.txt").report.unchanged
        == ["s.txt"]
    )
    assert files() == {"s.txt": f"{B}\n".encode()}


def test_a_batch_refuses_names_that_keys_could_confuse():
    inputs = [save("in/pages.txt", A), save("in/pages-de.txt", B)]
    with pytest.raises(convert.InputError, match="shards of the same name"):
        convert.batch(inputs, out_dir="out", split_by="section")
    assert [
        path.name for path in convert.batch(inputs[0], out_dir="out", split_by="host").files
    ] == ["pages-example.com-00001.jsonl"]
