"""What users stored with a release must open whole in every later one. Never edit these inputs."""

import os
from pathlib import Path

import pytest

from tests.support import SITE, A, B, cli, files, index, save, urlset

ENTRY = {
    "loc": A,
    "lastmod": "2024-03-05",
    "priority": 0.5,
    "title": "=T",
    "videos": [
        {
            "player_loc": B,
            "player_loc_allow_embed": "yes",
            "prices": [{"value": "1", "currency": "EUR"}],
        }
    ],
    "extra": {"Own": "x", "n": 1},
}
VIDEOS = '[{"player_loc":"https://example.com/b","player_loc_allow_embed":"yes","prices":[{"value":"1","currency":"EUR"}]}]'
STORED = {
    "jsonl": '{"loc":"https://example.com/a","lastmod":"2024-03-05","priority":0.5,"title":"=T",'
    f'"videos":{VIDEOS},"extra":{{"Own":"x","n":1}},"source":"a.xml"}}\n',
    "csv": "loc,lastmod,changefreq,priority,title,summary,alternates,images,videos,news,extensions,"
    "Own,extra,source\nhttps://example.com/a,2024-03-05,,0.5,'=T,,,,"
    + '"' + VIDEOS.replace('"', '""') + '",,,x,"{""n"":1}",a.xml\n',
}  # fmt: skip


@pytest.mark.parametrize("text", STORED.values(), ids=STORED)
def test_entries_of_version_1(text):
    done = cli("--strict", "--with-source", stdin=text)
    assert done.entries == [ENTRY | {"source": "a.xml"}]


# Version 2 adds flat columns, which xlsx has too, Parquet, llms.txt and shards with keys.
FLAT = (
    "loc,lastmod,priority,title,hreflang_de-AT,image_loc,image_caption,video_player_loc,"
    "video_player_loc_allow_embed,Own,source,videos,extra\n"
    "https://example.com/a,2024-03-05,0.5,'=T,https://example.com/b,"
    '"https://example.com/1.jpg\nhttps://example.com/2.jpg","\nCup",https://example.com/b,yes,x,a.xml,'
    '"[{""prices"":[{""value"":""1"",""currency"":""EUR""}]}]","{""n"":1}"\n'
)
RICH = ENTRY | {
    "alternates": [{"hreflang": "de-AT", "href": B}],
    "images": [{"loc": f"{SITE}/1.jpg"}, {"loc": f"{SITE}/2.jpg", "caption": "Cup"}],
    "source": "a.xml",
}
FILES = Path(__file__).with_name("stored")


@pytest.mark.parametrize("source", ["-", FILES / "version-2.xlsx", FILES / "version-2.parquet"])
def test_entries_of_version_2(source):
    assert cli(source, "--strict", "--with-source", stdin=FLAT).entries == [RICH]


def test_llms_of_version_2():
    text = f"# S\n\n## Optional\n\n- [\\[T\\]]({A}): one&#10;two\n"
    entry = {"loc": A, "title": "[T]", "summary": "one\ntwo", "extra": {"section": "Optional"}}
    assert cli("--strict", stdin=text).entries == [entry]


def test_own_columns_of_version_1_do_not_become_languages():
    header = (
        "loc,lastmod,changefreq,priority,title,summary,alternates,images,videos,news,extensions"
    )
    done = cli(stdin=f"{header},de,hreflang_fr,extra\n{A},,,,,,,,,,,{B},{B},\n")
    assert done.entries == [{"loc": A, "extra": {"de": B, "hreflang_fr": B}}]


@pytest.mark.parametrize(
    "text", [f"from,to\n{A},\n{SITE}/x,{B}\n", f"from,to,status\n{A},,410\n{SITE}/x,{B},302\n"]
)
def test_redirects_of_version_2_need_blank_target_gone(text):
    options = ("--rewrite-map", save("r.csv", text), "--blank-target", "gone", "--strict")
    done = cli(*options, stdin=f"{A}\n{SITE}/x\n")
    assert (done.code, done.locs) == (0, [B])


def test_shards_with_keys_of_version_2():
    save("s-old-00001.xml", urlset(A))
    save(
        "s.xml", "<!-- The names of these files have keys. -->\n" + index(f"{SITE}/s-old-00001.xml")
    )
    save("t-old-00001.txt", A)
    save(
        ".t.txt.files",
        "# sitemap-convert wrote these files, and removes those that a later run lacks.\n<!-- The names of these files have keys. -->\nt-old-00001.txt\n",
    )
    for output in ("s.xml", "t.txt"):
        assert cli("--split-by", "hash:100", "-o", output, "--base-url", SITE, stdin=A).code == 0
    assert list(files()) == [".t.txt.files", "s-46-00001.xml", "s.xml", "t-46-00001.txt"]


def test_the_unlisted_shards_of_version_3_are_removed():
    save("s.xml", index(f"{SITE}/s-00001.xml"))
    save("s-00001.xml", urlset(A))
    size = os.path.getsize(save("s-00002.xml", urlset(B)))
    save(".s.xml.unlisted", f'[["s-00002.xml",{size}]]\n')
    assert (cli("-o", "s.xml", stdin=A).code, list(files())) == (0, ["s.xml"])


def test_the_shards_of_version_1_have_no_list_and_are_replaced():
    for number in (1, 2):
        save(f"s-0000{number}.txt", f"{SITE}/old/{number}\n")
    assert cli("-o", "s.txt", "--max-urls", 1, stdin=f"{A}\n{B}").code == 0
    assert cli("s-00001.txt", "s-00002.txt").locs == [A, B]


def test_tsv_of_release_1_4_has_quotes_and_line_breaks():
    text = (
        "loc\tlastmod\tchangefreq\tpriority\ttitle\tsummary\talternates\timages\tvideos\tnews\t"
        'extensions\textra\nhttps://example.com/a\t\t\t\t"""Best"" teas"\t"one\ntwo\tthree\r\n'
        'four 5"" C:\\new"\t"[{""hreflang"":""de"",""href"":""https://example.com/b""}]"\t'
        '"[{""loc"":""https://example.com/1.jpg"",""caption"":""a\\nb \\""q\\""""}]"\t\t\t\t'
        '"{""k"":""v\\nw""}"\n'
    )
    assert cli("--strict", stdin=text).entries == [
        {
            "loc": A,
            "title": '"Best" teas',
            "summary": 'one\ntwo\tthree\r\nfour 5" C:\\new',
            "alternates": [{"hreflang": "de", "href": B}],
            "images": [{"loc": f"{SITE}/1.jpg", "caption": 'a\nb "q"'}],
            "extra": {"k": "v\nw"},
        }
    ]
