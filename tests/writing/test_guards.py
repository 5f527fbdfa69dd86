"""What is refused, so that a run does no harm under default settings."""

import gzip
import json
import os
from pathlib import Path

import pytest

import convert
from tests.support import (
    SAMPLES,
    SITE,
    A,
    B,
    cli,
    encoded,
    files,
    index,
    locs,
    pages,
    rss,
    save,
    url,
    urlset,
)

BASE = ("--base-url", SITE)


def refused(code, message, *arguments, **more):
    before = files()
    done = cli(*arguments, **more)
    assert (done.code, files()) == (code, before), done.err
    assert message in done.err


LIVE = {
    "shards": ["-o", "s.xml.gz", "--max-urls", 30, *BASE],
    "one file": ["-o", "s.xml"],
    "text": ["-o", "s.txt.zst"],
    "text shards": ["-o", "s.txt", "--max-urls", 30],
    "text shards and their index": ["-o", "s.txt", "--max-urls", 30, "--index", "i.xml", *BASE],
    "RSS": ["-o", "s.rss"],
    "Atom": ["-o", "s.atom", "--updated", "2024"],
}


@pytest.mark.parametrize("output", LIVE.values(), ids=LIVE)
def test_a_cut_input_does_not_replace_a_live_file(output):
    assert cli(*output, stdin="\n".join(pages(200))).code == 0
    refused(
        1,
        "shrunk: it holds 200 entries, and this run would leave 99 (the input has no more",
        *output,
        "--keep-going",
        stdin="\n".join(pages(99)),
    )
    assert cli(*output, stdin="\n".join(pages(100))).code == 0
    refused(1, "--allow-shrink", *output, stdin=A)
    assert cli(*output, "--allow-shrink", stdin=A).code == 0


def test_a_limit_that_is_not_reached_excuses_nothing():
    convert.write(pages(500), "s.xml")
    refused(1, "shrunk", "-o", "s.xml", "--limit", 500, stdin=A)
    refused(1, "shrunk", "-o", "s.xml", "--sort", "loc", "--limit", 2, stdin=A)


@pytest.mark.parametrize(
    "old",
    [
        urlset(*pages(100)).replace("url>", "URL>"),
        urlset(*pages(100)).encode("utf-16"),
        "\r".join(pages(100)),
        "\n".join(pages(100)),
    ],
    ids=["upper case", "UTF-16", "CR", "no last line end"],
)
def test_other_programs_files_are_counted_too(old):
    refused(1, "holds 100 entries", "-o", save("s.xml", old), stdin=A)


def test_small_files_and_tables_may_shrink_and_blank_lines_are_no_entries():
    for name, data in (
        ("s.txt", "\n\n\n".join(pages(99))),
        ("s.csv", encoded(pages(500), "csv")[0]),
    ):
        assert cli("-o", save(name, data), stdin=A).code == 0


def test_recompressing_a_cut_list_does_not_replace_a_live_one():
    convert.write(pages(200), "s.txt.gz")
    refused(1, "shrunk", "--recompress", "-o", "s.txt.gz", stdin=A)
    assert cli("--recompress", "-o", "s.txt.gz", "--allow-shrink", stdin=A).code == 0
    assert gzip.decompress(files()["s.txt.gz"]) == A.encode()


ITEM = f'<title>One</title><link>{A}</link><enclosure url="{B}.mp3" type="audio/mpeg"/>'
OVERWRITTEN = {
    "a podcast": ("p.rss", rss(ITEM).replace("<link>", "<language>en</language><link>", 1), "'enclosure', 'channel.language', 'channel.title'", "enclosure,channel"),
    "keys beside an array": ("p.json", json.dumps({"urls": [A], "owner": "me"}), "'owner'", "owner"),
    "a title row": ("p.csv", f"Crawl of March\nURL,Own\n{A},x\n", "'title rows'", "title rows"),
    "attributes": ("p.xml", urlset(url(A).replace("<url>", '<url id="7">')), "'@id'", "extra"),
    "an element beside the records": ("p.xml", urlset("<owner>me</owner>", A), "'owner'", "owner"),
    "another format under the name": ("p.txt", urlset(url(A, "<priority>0</priority>")), "'priority'", "priority"),
}  # fmt: skip


@pytest.mark.parametrize(("name", "data", "lost", "dropped"), OVERWRITTEN.values(), ids=OVERWRITTEN)
def test_overwriting_an_input_must_lose_nothing_that_was_not_named(name, data, lost, dropped):
    save(name, data)
    refused(
        1,
        f"{name}: overwrites-input: overwriting this input would lose {lost};",
        name,
        "--dedupe",
        "-o",
        name,
    )
    os.link(name, "link")
    refused(1, lost, "link", "-o", name)
    with open(name, "rb") as nameless, pytest.raises(convert.LossError, match=lost):
        convert.run(nameless, output=name)
    assert cli(name, "--drop", dropped, "-o", name).code == 0
    assert cli(save(name, data), "--keep-going", "-o", name).code == 0
    assert locs(convert.read(name)) == [A]


def test_a_stored_source_needs_with_source():
    name = save("a.jsonl", json.dumps({"loc": A, "source": "old.xml"}))
    refused(1, "pass --with-source", name, "-o", name)
    assert cli(name, "-o", name, "--with-source").code == 0


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.json"])
def test_a_filter_that_matches_nothing_does_not_empty_its_input(name):
    convert.write([A], name)
    refused(1, "would lose every entry", name, "--include", "tpyo", "-o", name)
    assert cli(name, "--include", "tpyo", "-o", name, "--allow-empty").code == 0


@pytest.mark.parametrize("to", ["xml", "txt", "rss", "atom", "csv", "jsonl", "json"])
@pytest.mark.parametrize("split", [[], ["--max-urls", 2, "--index", "i.xml"]], ids=str)
def test_what_we_wrote_can_be_overwritten_in_place(to, split):
    output = ("-o", f"a.{to}", *BASE, *split)
    assert cli(SAMPLES / "pages.xml", *output).code == 0
    before = files()
    assert cli("i.xml" if split else f"a.{to}", "--dedupe", *output).code == 0
    assert files().keys() == before.keys()


def test_a_feeds_title_is_kept_or_replaced_by_naming_one():
    convert.write([A], "a.atom", title="Tea", updated="2024")
    refused(1, "'channel.author', 'channel.title'", "a.atom", "-o", "a.atom")
    assert cli("a.atom", "-o", "a.atom", "--title", "Coffee").code == 0


@pytest.mark.parametrize("inputs", [["s.xml", "new.rss"], ["new.rss", "s.xml"]], ids=str)
def test_the_nightly_merge_keeps_the_stylesheet_and_minds_no_comment(inputs):
    sheet = '<?xml-stylesheet type="text/xsl" href="/s.xsl?a&amp;b"?>'
    save(
        "s.xml",
        urlset(url(A, "<lastmod>2030-01-01</lastmod>"), "<!-- mine -->", B).replace(
            "<urlset", sheet + "<urlset"
        ),
    )
    save("new.rss", rss(ITEM))
    for _ in range(2):
        assert cli(*inputs, "--dedupe", "-o", "s.xml", "--max-urls", 1, *BASE).code == 0
        assert [sheet.encode() in data for data in files().values()] == [False, True, True, True]


@pytest.mark.parametrize(
    "passed",
    [lambda e: e, lambda e: e.to_dict(), lambda e: e.loc],
    ids=["entries", "dicts", "URLs"],
)
@pytest.mark.parametrize("through", [iter, list])
def test_the_guards_hold_behind_the_callers_own_code(through, passed):
    def write(name, output):
        report = convert.Report()
        convert.write(
            through(map(passed, convert.read(name, report=report))), output, report=report
        )

    with pytest.raises(convert.LossError, match="2 of 12 entries"):
        write(save("a.xml", urlset(*pages(10), url(""), url(""))), "b.xml")
    with pytest.raises(convert.LossError, match="overwrite the input"):
        write(save("a.xml", urlset(*pages(99), url(""))), "a.xml")
    with pytest.raises(convert.LossError, match=r"channel\.title"):
        write(save("a.rss", rss(ITEM)), "a.rss")


def test_an_unlisted_file_that_is_numbered_on_stays():
    convert.write(pages(3), "s.xml", max_urls=1, base_url=SITE)
    save("s-00004.xml", "mine")
    convert.write(pages(3), "s.xml", max_urls=1, base_url=SITE)
    assert files()["s-00004.xml"] == b"mine"


@pytest.mark.parametrize(
    "more", [[], ["--limit", 1], ["--no-follow"], ["--children", "none"]], ids=str
)
@pytest.mark.parametrize("option", ["--rejects", "--report", "--redirects", "--output", "--index"])
def test_no_option_may_name_a_child_of_an_input(option, more):
    save("i.xml", index(f"{SITE}/a.xml", f"{SITE}/inner.xml"))
    save("a.xml", urlset(A))
    save("inner.xml", index(f"{SITE}/de/b.xml"))
    save("de/b.xml", urlset(B))
    needed = {"--index": ["-o", "new.xml", *BASE], "--redirects": ["--redirects-as", "csv"]}
    output = needed.get(option, [])
    refused(
        2,
        f"{option} names the same file as a child of inner.xml",
        "i.xml",
        option,
        "de/b.xml",
        *output,
        *more,
    )


def test_a_shard_replaces_no_child_of_another_index_and_no_side_file():
    save("i.xml", index(f"{SITE}/s-00002.xml"))
    save("s-00002.xml", urlset(A, B))
    refused(
        2,
        "the shard s-00002.xml names the same file as a child",
        "i.xml",
        "-o",
        "s.xml",
        "--max-urls",
        1,
        *BASE,
    )
    refused(
        2,
        "same file as --report",
        "i.xml",
        "-o",
        "t.xml",
        "--max-urls",
        1,
        *BASE,
        "--report",
        "t-00001.xml",
    )


def test_the_output_does_not_replace_the_rewrite_map():
    refused(2, "--rewrite-map", "--rewrite-map", save("m.csv", f"{A},{B}"), "-o", "m.csv", stdin=A)


@pytest.mark.parametrize("name", ["a.docx", "a.PDF", "a.yaml.gz", "site/robots.txt"])
def test_an_output_that_is_another_kind_of_file_needs_its_format_named(name):
    save("site/robots.txt", "User-agent: *\nDisallow: /cart\n")
    refused(2, "-t", "-o", name, stdin=A)
    assert cli("-o", name, "-t", "txt", stdin=A).code == 0
    assert Path(name).exists()
