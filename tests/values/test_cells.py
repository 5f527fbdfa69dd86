"""Nulls, truth values and lists, as databases and scripts print them."""

import csv
import io
import json

import pytest

import convert
from convert.values import cells
from tests.support import SITE, A, B, encoded, locs, parsed, rss, url, urlset

NULLS = ["NULL", "\\N", "null", "None", "NaN", "nan", "NaT", "<NA>", "NA", "<nil>", "undefined"]
ONE, TWO = f"{SITE}/1.jpg", f"{SITE}/2,3.jpg"


def table(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("null", [*NULLS, "N/A", "0000-00-00 00:00:00"])
def test_a_null_is_an_absent_value(null):
    header = "loc lastmod changefreq priority images image_loc image_title video_live".split()
    entries, report = parsed(table(header, [A, *[null] * 7]), strict=True)
    assert (entries, report.counts) == ([{"loc": A}], {})


@pytest.mark.parametrize("null", NULLS)
def test_a_null_is_no_link(null):
    entries, _ = parsed(table(["loc", "de", "fr"], [A, null, B]), strict=True)
    assert entries == [{"loc": A, "alternates": [{"hreflang": "fr", "href": B}]}]


def test_a_null_in_a_sitemap_is_a_repair_and_no_loss():
    entries, report = parsed(urlset(url(A, "<lastmod>None</lastmod>")))
    assert (entries, report.counts) == ([{"loc": A}], {"respelled": 1})


@pytest.mark.parametrize("null", NULLS)
@pytest.mark.parametrize("choice", [SITE + "/{slug}", SITE + "/?p={slug}", "slug"])
def test_a_null_never_makes_a_url(null, choice):
    as_json = json.dumps([{"slug": null}, {"slug": "none"}])
    is_text_in_json = "{" in choice and null not in cells.DATABASE_NULLS
    as_csv = table(["id", "slug"], [1, null], [2, "none"])
    for data in [as_csv] if is_text_in_json else [as_csv, as_json]:
        entries, report = parsed(data, column={"loc": choice}, base_url=SITE)
        assert [loc[-4:] for loc in locs(entries)] == ["none"]
        assert report.left_out == 1


def test_only_a_database_null_is_absent_from_free_text():
    data = table(["url", "title", "own"], [A, "NULL", "\\N"], [B, "None", "NA"])
    assert parsed(data)[0] == [{"loc": A}, {"loc": B, "title": "None", "extra": {"own": "NA"}}]


@pytest.mark.parametrize("null", ["NULL", "None", "\\N"])
@pytest.mark.parametrize(
    ("to", "options"), [("jsonl", {}), ("csv", {}), ("tsv", {"flat": True}), ("xlsx", {})]
)
def test_what_we_stored_reads_back_unchanged(null, to, options):
    entry = {
        "loc": A,
        "title": null,
        "images": [{"loc": null, "title": null}],
        "videos": [{"player_loc": B, "duration": null, "tags": ["{a,b}"], "live": "true"}],
        "extra": {"invalid_lastmod": null, "own": null},
    }
    assert parsed(encoded([entry], to, **options)[0])[0] == [entry]


@pytest.mark.parametrize(("yes", "no"), [("t", "f"), ("True", "False"), ("TRUE", "0"), ("1", "N")])
def test_truth_values_are_no_repair(yes, no):
    data = table(["url", "video_live", "video_family_friendly"], [A, yes, no])
    entries, _ = parsed(data, strict=True)
    assert entries[0]["videos"] == [{"family_friendly": "no", "live": "yes"}]


def test_numbers_and_keywords_are_repairs_in_xml_only():
    data = table(["url", "priority", "changefreq", "video_duration"], [A, "0,5", "Daily", "90.0"])
    entry = {"loc": A, "changefreq": "daily", "priority": 0.5, "videos": [{"duration": 90}]}
    assert parsed(data, strict=True)[0] == [entry]
    xml = urlset(url(A, "<changefreq>Daily</changefreq><priority>0,5</priority>"))
    assert parsed(xml)[1].counts == {"respelled": 2}


@pytest.mark.parametrize("header", ["images", "image_loc"])
@pytest.mark.parametrize(
    "cell",
    [
        f'{{{ONE},NULL,"{TWO}"}}',
        f'["{ONE}", null, "{TWO}"]',
        f"['{ONE}', None, '{TWO}']",
        f"['{ONE}'\n '{TWO}']",
        f"[{ONE}, {TWO}]",
        f"[{ONE} {TWO}]",
        f'c("{ONE}", "{TWO}")',
    ],
)
def test_a_list_in_a_cell(header, cell):
    entries, _ = parsed(table(["url", header], [A, cell], [B, "{}"]), strict=True)
    assert entries == [{"loc": A, "images": [{"loc": ONE}, {"loc": TWO}]}, {"loc": B}]


def test_lists_beside_a_list_of_urls_line_up_with_it():
    header = ["url", "image_loc", "image_title", "video_title", "video_tag"]
    row = [A, f'{{{ONE},"{TWO}"}}', '{NULL,"A \\"cup\\""}', "[Live]", '{tea,"green tea"}']
    (entry,), _ = parsed(table(header, row))
    assert entry["images"] == [{"loc": ONE}, {"loc": TWO, "title": 'A "cup"'}]
    assert entry["videos"] == [{"title": "[Live]", "tags": ["tea", "green tea"]}]


def test_parts_as_pandas_writes_them():
    parts = {"alternates": [{"hreflang": "de", "href": B}], "news": {"title": "It's"}}
    entries, _ = parsed(table(["loc", *parts], [A, *map(repr, parts.values())]), strict=True)
    assert entries == [{"loc": A, **parts}]


@pytest.mark.parametrize("cell", ["{a b", '{"a":}', "[a] or [b]", "[" * 5000, "{{1},{2}}"])
def test_what_is_no_list_stays_text(cell):
    assert cells.nested(cell) == cell


@pytest.mark.parametrize(
    ("template", "value", "loc"),
    [
        ("{path}", "/list?page=2&q=a b#top", "/list?page=2&q=a%20b#top"),
        ("{path}", "/caf%C3%A9+x", "/caf%C3%A9+x"),
        ("{path}", "tea", "/tea"),
        ("{path}", A, "/a"),
        ("/{path}", "/list?page=2", "/list?page=2"),
        ("/{path}", "list?page=2", "/list?page=2"),
        ("/de{path}", "/list?page=2", "/de/list?page=2"),
        ("/{path}", "why?#1", "/why%3F%231"),
        ("{path}?lang=de", "/list?page=2", "/list?page=2&lang=de"),
        ("/go?to={path}", "/list?page=2", "/go?to=%2Flist%3Fpage%3D2"),
        ("{path}/amp", "/list?page=2", None),
        ("/p{path}", "/../admin", None),
    ],
)
def test_a_path_in_a_template(template, value, loc):
    entries, report = parsed(table(["id", "path"], [1, value]), column={"loc": SITE + template})
    assert (locs(entries), report.left_out) == (([SITE + loc], 0) if loc else ([], 1))


@pytest.mark.parametrize(
    "data",
    [
        rss(f"<link>{A}</link><title>Harvest</title><updated>5 Mar 2024 10:00 GMT</updated>"
            "<pubDate>Tue, 05 Mar 2024 10:00:00 GMT</pubDate>"),
        table(["url", "title", "updated"], [A, "Harvest", "2024-03-05 10:00:00+00"]),
        json.dumps({"url": A, "title": "Harvest", "updated": "2024-03-05 10:00:00+00"}),
    ],
)  # fmt: skip
def test_a_column_that_is_mapped_to_a_part_still_fills_its_own_field(data):
    column = {"news_title": "title", "news_publication_date": "updated", "news_keywords": "title"}
    date = "2024-03-05T10:00:00+00:00"
    news = {"publication_date": date, "title": "Harvest", "keywords": "Harvest"}
    entries, _ = parsed(data, column=column, strict=True)
    assert entries == [{"loc": A, "lastmod": date, "title": "Harvest", "news": news}]


def edited(entries, **values):
    report = convert.Report()
    return [each.to_dict() for each in convert.rewrite(entries, set=values, report=report)], report


def test_set_reaches_the_parts_that_an_entry_has():
    given = [{"loc": A, "news": {"title": "T"}, "videos": [{"title": "1"}, {"title": "2"}]}, B]
    values = {"news_name": "Cup", "news.title": "", "video_live": True, "video_duration": "9"}
    (first, second), report = edited(given, **values)
    assert first["news"] == {"name": "Cup"}
    assert first["videos"] == [{"title": title, "duration": 9, "live": "yes"} for title in "12"]
    assert (second, report.counts) == ({"loc": B}, {})


def test_set_adds_an_image_or_a_link_by_its_url():
    given = [{"loc": A, "alternates": [{"hreflang": "de", "href": A}]}]
    (entry,), _ = edited(given, image_title="Logo", image_loc=ONE, hreflang_de=B)
    assert entry["images"] == [{"loc": ONE, "title": "Logo"}]
    assert entry["alternates"] == [{"hreflang": "de", "href": B}]


def test_set_says_when_no_entry_has_the_part():
    entries, report = edited([A], news_name="Cup")
    assert (entries, report.counts) == ([{"loc": A}], {"unknown-field": 1})


@pytest.mark.parametrize("values", [{"news": "x"}, {"videos.extra": "x"}, {"hreflang_de": "soon"}])
def test_set_refuses_what_is_no_single_value_of_a_part(values):
    with pytest.raises(convert.UsageError):
        edited([A], **values)
