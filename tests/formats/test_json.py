import json

import pytest

import convert
from tests.support import SITE, A, B, C, cli, locs, parsed, save

OBJECTS = [{"loc": A}, {"loc": B}]
SHAPES = {
    "array": json.dumps(OBJECTS),
    "indented array": json.dumps(OBJECTS, indent=1),
    "strings": json.dumps([A, B]),
    "string lines": f'"{A}"\n"{B}"'.replace("/", "\\/"),
    "under a key": json.dumps({"count": 2, "tags": ["x"], "data": OBJECTS}),
    "under two keys": json.dumps({"urlset": {"url": OBJECTS}}, indent=1),
    "beside the site's URL": json.dumps({"url": SITE, "pages": [A, B]}),
    "as jq prints lines": "\n".join(json.dumps(item, indent=2) for item in OBJECTS),
    "two arrays": json.dumps([A]) + "\n" + json.dumps([B]),
    "URLs between objects": f'{A}\n{{"url": "{B}"}}',
    "one key with a URL": json.dumps([{"lien": A}, {"lien": B}]),
    "in a code fence": f"```json\n{json.dumps(OBJECTS)}\n```",
}


@pytest.mark.parametrize("data", SHAPES.values(), ids=SHAPES)
def test_shapes(data):
    entries, report = parsed(data)
    assert (entries, report.has_findings) == (OBJECTS, 0)


def test_json_feed():
    item = {"id": C, "url": A, "title": "T", "date_published": "2024-03-05T10:20:30Z"}
    feed = {"version": "https://jsonfeed.org/version/1.1", "authors": [{"url": B}], "items": [item]}
    assert parsed(json.dumps(feed))[0] == [
        {"loc": A, "lastmod": "2024-03-05T10:20:30Z", "title": "T", "extra": {"id": C}}
    ]


def test_sitemap_js_lines_keep_everything():
    line = {
        "url": A,
        "lastmodISO": "2024-03-05",
        "img": [B, {"url": C, "geoLocation": "Lyon"}],
        "links": [{"lang": "de", "url": B}],
        "androidLink": "android-app://a/b",
        "ampLink": C,
        "video": {"title": "V", "tag": "x", "rating": "4.5", "live": False, "player_loc:autoplay": "ap=1", "price": "2", "price:currency": "EUR"},
        "news": {"publication": {"name": "N", "language": "en"}, "title": "T"},
        "lastmodfile": "page.html",
    }  # fmt: skip
    assert parsed(json.dumps(line))[0] == [
        {
            "loc": A,
            "lastmod": "2024-03-05",
            "alternates": [{"hreflang": "de", "href": B}, {"href": "android-app://a/b"}],
            "images": [{"loc": B}, {"loc": C, "geo_location": "Lyon"}],
            "videos": [{"title": "V", "player_loc_autoplay": "ap=1", "rating": 4.5, "tags": ["x"], "prices": [{"value": "2", "currency": "EUR"}], "live": "no"}],
            "news": {"name": "N", "language": "en", "title": "T"},
            "extensions": [f'<xhtml:link xmlns:xhtml="http://www.w3.org/1999/xhtml" rel="amphtml" href="{C}"/>'],
            "extra": {"lastmodfile": "page.html"},
        }
    ]  # fmt: skip


@pytest.mark.parametrize("at", [0, 1, 2])
@pytest.mark.parametrize(
    "bad", ['{"loc": "https://exa', "42", '{"loc": 5}', '{"a": 1}', "oops", "[1, 2"]
)
def test_one_bad_line_costs_that_line(bad, at):
    lines = list(map(json.dumps, OBJECTS))
    lines.insert(at, bad)
    entries, report = parsed("\n".join(lines))
    assert (entries, report.left_out, report.problems[0].line) == (OBJECTS, 1, at + 1)


def test_values_of_the_wrong_type_move_to_extra():
    entries, report = parsed(
        json.dumps({"loc": A, "images": 3, "title": {"a": 1}, "priority": True, "n": 10**30})
    )
    assert entries[0]["extra"] == {
        "invalid_images": 3,
        "invalid_title": {"a": 1},
        "invalid_priority": True,
        "n": 10**30,
    }
    assert report.counts == {"invalid-value": 3}


def test_column_maps_keys():
    line = json.dumps({"url": B, "canonical": A, "seen": "2024-03-05"})
    entries, _ = parsed(line, column={"loc": "canonical", "lastmod": "seen"})
    assert entries == [{"loc": A, "lastmod": "2024-03-05", "extra": {"url": B}}]


def test_half_a_character_in_a_url_is_not_turned_into_a_question_mark():
    entries, report = parsed(f'["{A}\\ud800", "{B}\\ud83c\\udf75"]')
    assert (locs(entries), report.left_out) == ([B + "🍵"], 1)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (f'[\n"{A}",\n"{B}" "{C}"]', ":3: unreadable: this is not JSON"),
        (json.dumps({"old": [A], "new": [B]}), "both 'old' and 'new'"),
        ('{"error": "not found"}', "no entries"),
    ],
)
def test_refusals(data, message):
    with pytest.raises(convert.InputError, match=message):
        parsed(data)


def test_a_stored_source_is_kept_and_messages_name_the_file_at_hand():
    name = save("stored.jsonl", json.dumps({"loc": f"{SITE}/é", "source": "old.xml"}))
    assert cli(name, "--with-source").entries[0]["source"] == "old.xml"
    assert "source (1) is written only with --with-source" in cli(name).err
    assert "stored.jsonl:1: url-encoded" in cli(name, "-t", "txt").err


def test_nan_as_python_writes_it_does_not_cost_the_line():
    lines = [{"loc": A, "title": float("nan"), "priority": float("inf")}, {"loc": B}]
    entries, _ = parsed("\n".join(map(json.dumps, lines)))
    assert entries == [{"loc": A, "extra": {"invalid_priority": "Infinity"}}, {"loc": B}]


def test_an_empty_list_under_a_key_is_no_entries():
    entries, report = parsed('{"urls": []}')
    assert (entries, report.has_findings) == ([], 0)


def test_half_a_character_in_a_title_does_not_cost_the_line():
    entries, report = parsed(f'{{"loc":"{A}","title":"cut \\ud83d"}}')
    assert (entries, report.has_findings) == ([{"loc": A, "title": "cut \ufffd"}], 0)


@pytest.mark.parametrize("given", [{"de": B, "en_GB": C}, {"languages": {"de": B, "en_GB": C}}])
def test_alternates_as_a_map(given):
    (entry,), _ = parsed(json.dumps({"loc": A, "alternates": given}))
    assert entry["alternates"] == [{"hreflang": "de", "href": B}, {"hreflang": "en_GB", "href": C}]


PAGE = {"data": [{"url": A}]}


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


@pytest.mark.parametrize("key", ["data", "results"])
@pytest.mark.parametrize(
    "error",
    [
        {"error": {"code": 500, "message": "x"}},
        {"error": "timeout"},
        {"errors": [{"message": "x"}]},
        {"status": "error", "message": "rate limited"},
        {"success": False, "error": "timeout"},
    ],
)
def test_an_error_page_with_an_empty_list_fails(key, error):
    page, bad = {key: [{"url": A}]}, {key: []} | error
    for values in ([page, bad, page], [page, bad], [bad, page]):
        with pytest.raises(convert.InputError, match="server's"):
            parsed(lines(*values))


@pytest.mark.parametrize("rest", [{"error": None}, {"error": False}, {"errors": []}])
def test_an_empty_error_is_none(rest):
    assert locs(parsed(lines(PAGE | rest, {"data": []} | rest))[0]) == [A]


def test_an_error_record_fills_no_template():
    text = lines(
        {"id": 1, "slug": "a"},
        {"id": "not_found", "message": "The resource was not found."},
        {"id": "x1", "error": "timeout"},
        {"id": 404, "message": "Hello"},
        {"id": "tea", "message": "Not found"},
        {"id": "forbidden", "title": "A film", "message": "Hello"},
    )
    entries, report = parsed(text, column=f"loc={SITE}/{{id}}")
    assert locs(entries) == [f"{SITE}/{name}" for name in (1, 404, "tea", "forbidden")]
    assert report.left_out == 2


@pytest.mark.parametrize(
    "frame",
    [
        {"url": {"0": A, "1": B}, "message": {"0": "Hi", "1": None}},
        {"columns": ["url"], "index": [0, 1], "data": [[A], [B]]},
        {"0": {"url": A}, "1": {"url": B}},
    ],
)
def test_other_layouts_of_pandas_are_named(frame):
    with pytest.raises(convert.InputError, match="orient='records'"):
        parsed(json.dumps(frame))


@pytest.mark.parametrize(
    ("paging", "is_cut"),
    [
        ({"has_more": True}, True),
        ({"links": {"next": B}}, True),
        ({"meta": {"pageInfo": {"hasNextPage": True}}}, True),
        ({"links": {"next": None}}, False),
        ({"has_more": False, "next_cursor": "abc"}, False),
    ],
)
def test_a_dump_that_stops_before_the_last_page_is_doubted(paging, is_cut):
    assert ("missing-pages" in parsed(lines(PAGE, PAGE | paging))[1].counts) == is_cut
