"""What users stored with a release must open whole in every later one. Never edit these texts."""

import pytest

from tests.support import A, B, cli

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
