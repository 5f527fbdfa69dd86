"""Flat columns, sheets of hreflang links, and --column's paths and templates."""

import csv
import io
import json

import pytest
from hypothesis import given

import convert
from convert.formats import catalogue
from tests import strategies
from tests.formats import books
from tests.support import (
    SAMPLES,
    SHARED,
    SITE,
    A,
    B,
    C,
    cli,
    encoded,
    locs,
    needs_shared,
    parsed,
    rss,
    save,
    written,
)

IMAGES = [{"loc": f"{SITE}/1.jpg"}, {"loc": f"{SITE}/2.jpg", "caption": "=Cup"}]


def links(**hrefs):
    return [{"hreflang": code.replace("_", "-"), "href": href} for code, href in hrefs.items()]


def flat_rows(entries, **options):
    return list(csv.DictReader(io.StringIO(written(entries, "csv", flat=True, **options)[0])))


@pytest.mark.parametrize("to", ["csv", "tsv"])
@given(entries=strategies.entries_for(catalogue.writable("csv")))
def test_flat_columns_read_back(to, entries):
    back, report = parsed(encoded(entries, to, flat=True)[0], f"a.{to}")
    assert list(map(strategies.with_sorted_links, back)) == list(
        map(strategies.with_sorted_links, entries)
    )
    assert not report.counts


@needs_shared
@pytest.mark.parametrize("output", [["-t", "xlsx"], ["-t", "csv", "--flat"], ["-t", "parquet"]])
def test_every_field_comes_back_whole(output):
    source = SHARED / "cases/every-field.xml"
    assert cli("--strict", stdin=cli(source, *output).raw).out == cli(source).out != ""


def test_only_the_columns_that_have_values():
    entries = [
        {"loc": A, "alternates": links(en=A, fr=B), "images": IMAGES},
        {
            "loc": B,
            "alternates": links(en=A, de_AT=C, fr=B),
            "news": {"title": "T"},
            "extra": {"k": "v"},
        },
    ]
    rows = flat_rows(entries)
    assert (
        list(rows[0])
        == "loc hreflang_en hreflang_de-AT hreflang_fr image_loc image_caption news_title k".split()
    )
    assert (rows[0]["image_loc"], rows[0]["image_caption"]) == (
        f"{SITE}/1.jpg\n{SITE}/2.jpg",
        "\n'=Cup",
    )
    assert parsed(written(entries, "csv", flat=True)[0])[0] == entries


def test_what_does_not_fit_stays_in_its_json_column():
    entry = {
        "loc": A,
        "alternates": [*links(de=B), {"href": C, "media": "handheld"}],
        "images": [{"loc": B, "caption": "two\nlines"}, {"loc": C, "title": "T"}],
        "extra": {"n": 1, "Description": "x", "fr": B, "id": "7"},
    }
    [row] = flat_rows([entry])
    assert list(row) == "loc hreflang_de image_loc image_title id alternates images extra".split()
    assert json.loads(row["images"]) == [{"caption": "two\nlines"}, {}]
    assert parsed(written([entry], "csv", flat=True)[0])[0] == [entry]


def test_a_line_of_a_cell_is_not_taken_for_a_row():
    entries = [{"loc": A, "images": [{"loc": B}, {"loc": f"{SITE}/w_1,h_2.jpg"}]}] * 2
    assert parsed(written(entries, "csv", flat=True)[0], strict=True)[0] == entries


@pytest.mark.parametrize("make", [books.as_csv, lambda rows: books.xlsx({"S": rows})])
def test_cells_that_a_person_filled(make):
    rows = [
        ["URL", "image_loc", "image_caption", "video_title", "video_description"],
        [A, f"{B}\r\n\r\n{C}\r\n", "\r\nCup", "T", "two\nlines"],
        [B, f"{B}\n{C}", "one\ntwo\nthree", None, None],
    ]
    first, second = parsed(make(rows))[0]
    assert first["images"] == [{"loc": B}, {"loc": C, "caption": "Cup"}]
    assert first["videos"] == [{"title": "T", "description": "two\nlines"}]
    assert second == {
        "loc": B,
        "images": [{"loc": B}, {"loc": C}],
        "extra": {"image_caption": "one\ntwo\nthree"},
    }


def test_fields_takes_flat_names_and_paths():
    entry = {
        "loc": A,
        "alternates": links(de=B, fr=C),
        "images": IMAGES,
        "news": {"title": "T", "name": "N"},
    }
    fields = "loc,news.title,hreflang_de,images.caption,image_loc"
    text, report = written([entry], "csv", fields=fields, no_guard=True)
    assert text == f'{fields}\n{A},T,{B},"\n=Cup","{SITE}/1.jpg\n{SITE}/2.jpg"\n'
    picked = {"loc": A, "alternates": links(de=B), "images": IMAGES, "news": {"title": "T"}}
    assert parsed(text)[0] == [json.loads(written([entry], "jsonl", fields=fields)[0])] == [picked]
    assert not report.counts
    assert list(flat_rows([entry], fields="title,news,loc")[0]) == [
        "title",
        "news_name",
        "news_title",
        "loc",
    ]
    assert written([entry], "csv", fields="loc,news.titel")[1].counts == {"unknown-field": 1}


def test_where_and_drop_take_a_language():
    entries = [{"loc": A, "alternates": links(de=B, fr=C)}, {"loc": B, "alternates": links(fr=C)}]
    assert locs(convert.select(entries, where="hreflang_de~/b")) == [A]
    assert [e.to_dict()["alternates"] for e in convert.rewrite(entries, drop="hreflang_de")] == [
        links(fr=C)
    ] * 2


def test_the_order_of_alternates_is_no_difference():
    old, new = (
        [{"loc": A, "alternates": links(de=B, fr=C)}],
        [{"loc": A, "alternates": links(fr=C, de=B)}],
    )
    assert list(convert.diff(old, new)) == []


def test_flat_is_for_spreadsheets():
    assert cli(SAMPLES / "pages.xml", "--flat").code == 2


@pytest.mark.parametrize(
    "make", [books.as_csv, lambda rows: books.xlsx({"S": rows, "Notes": [["a"]]})]
)
def test_a_column_for_each_language(make):
    rows = [
        ["Page", "en-GB", "de_AT", "x-default", "Updated"],
        ["Home", A, B, A, "2024-03-05"],
        ["Shop", None, C, "n/a", None],
    ]
    entries, report = parsed(make(rows))
    whole = {
        "lastmod": "2024-03-05",
        "alternates": links(en_GB=A, de_AT=B, x_default=A),
        "extra": {"Page": "Home"},
    }
    assert entries[:2] == [{"loc": A, **whole}, {"loc": B, **whole}]
    assert [(e["loc"], e["alternates"]) for e in entries[2:]] == [(C, links(de_AT=C))]
    assert not report.counts


def test_a_language_that_starts_late_and_rows_that_are_wrong():
    text = "en,de,id\n" + f"{A},{B},\n" * 70 + f"{A},kommt noch,\n-,-,\n"
    entries, report = parsed(text.replace(",id", ",fr") + f",,{C}\n")
    assert entries[-1] == {"loc": C, "alternates": links(fr=C)}
    assert entries[-2]["alternates"] == links(en=A)
    assert [(p.code, p.line) for p in report.problems] == [("bad-url", 72), ("missing-url", 73)]


def test_a_row_that_would_give_too_many_links():
    with pytest.raises(convert.LimitError, match=":2: limit"):
        parsed(books.as_csv([["en", "de"], [A, "\n".join(f"{B}/{n}" for n in range(400))]]))


def test_relative_urls_in_a_sheet():
    entries, _ = parsed("en,de\n/a,/b\n", base_url=SITE)
    assert entries == [{"loc": loc, "alternates": links(en=A, de=B)} for loc in (A, B)]


@pytest.mark.parametrize("header", ["URL,de,fr", "Link,DE,fr", "Address,hreflang_de,Hreflang fr"])
def test_beside_a_url_column_they_are_its_alternates(header):
    [entry] = parsed(f"{header}\n{A},{B},{C}\n")[0]
    assert (entry["loc"], [(a["hreflang"].lower(), a["href"]) for a in entry["alternates"]]) == (
        A,
        [("de", B), ("fr", C)],
    )


@pytest.mark.parametrize(
    "row", [f"id,to\n{A},{B},{C}", f"DA,it\n{A},30,yes", f"to_url,is_link\n{A},{B},{C}"]
)
def test_words_that_are_also_languages(row):
    assert list(parsed(f"URL,{row}\n")[0][0]) == ["loc", "extra"]


def test_a_column_that_may_be_either_is_asked_about():
    text = f"US,de,fr\n{A},{B},{C}\n"
    with pytest.raises(convert.InputError, match="'US' holds URLs beside the languages"):
        parsed(text)
    entries, _ = parsed(text, column={"hreflang_en-US": "US"})
    assert entries == [{"loc": loc, "alternates": links(en_US=A, de=B, fr=C)} for loc in (A, B, C)]


def test_a_row_for_each_link_unites_under_dedupe():
    save("a.csv", f"url,hreflang,href\n{A},en,{A}\n{B},de,{B}\n{A},de,{B}\n")
    assert cli("a.csv", "--dedupe", "--strict").entries == [
        {"loc": A, "alternates": links(en=A, de=B)},
        {"loc": B, "alternates": links(de=B)},
    ]


POSTS = [{"id": 7, "attributes": {"url": A, "n": 1}, "title": {"rendered": "T"}}]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(POSTS),
        json.dumps({"data": POSTS}),
        json.dumps({"data": POSTS}, indent=1),
        json.dumps(POSTS[0]),
    ],
)
def test_a_path_into_json(text):
    entries, _ = parsed(text, column=["loc=attributes.url", "title=title.rendered"], strict=True)
    assert entries == [{"loc": A, "title": "T", "extra": {"id": 7, "attributes": {"n": 1}}}]


@pytest.mark.parametrize("choice", ["slugg", SITE + "/{slugg}"])
@pytest.mark.parametrize(
    ("format", "text"),
    [("jsonl", '{"slug":"a"}\n'), ("json", '[{"slug":"a"}]'), ("rss", rss("<slug>a</slug>"))],
)
def test_a_misspelt_name_for_the_url_is_wrong_usage(format, text, choice):
    done = cli("--column", f"loc={choice}", "-f", format, stdin=text)
    assert (done.code, "which no input has" in done.err) == (2, True)


def test_a_path_that_leads_nowhere_is_an_error():
    with pytest.raises(convert.UsageError, match=r"'title\.raw', which no input has"):
        parsed(json.dumps(POSTS), column=["loc=attributes.url", "title=title.raw"])


def test_a_path_into_a_feeds_element():
    items = (
        f'<link>{A}</link><enclosure url="{SITE}/{n}"/><by><name>N{n}</name></by>' for n in range(9)
    )
    entries, _ = parsed(rss(*items), column=["loc=enclosure.url", "title=by.name"])
    assert [(e["loc"], e["title"]) for e in entries] == [(f"{SITE}/{n}", f"N{n}") for n in range(9)]


PRODUCTS = [
    ("thé vert", "50% off?#"),
    ("cups/big", 7),
    ("pots", ""),
    ("pots", "caf%c3%a9"),
    ("..", "x"),
]


@pytest.mark.parametrize(
    "data",
    [
        books.as_csv([("category", "slug"), *PRODUCTS]),
        books.xlsx({"S": [("category", "slug"), *PRODUCTS]}),
        json.dumps([{"category": category, "slug": slug} for category, slug in PRODUCTS]),
        "\n".join(json.dumps({"category": category, "slug": slug}) for category, slug in PRODUCTS),
        rss(
            *(f"<category>{category}</category><slug>{slug}</slug>" for category, slug in PRODUCTS)
        ),
    ],
    ids=["csv", "xlsx", "json", "jsonl", "rss"],
)
def test_a_template(data):
    entries, report = parsed(
        data, column={"loc": SITE + "/{category}/{slug}", "title": "{slug} | Shop"}
    )
    paths = ["th%C3%A9%20vert/50%25%20off%3F%23", "cups/big/7", "pots/caf%c3%a9"]
    assert locs(entries) == [f"{SITE}/{path}" for path in paths]
    assert (entries[0]["title"], entries[0]["extra"]["category"]) == (
        "50% off?# | Shop",
        "thé vert",
    )
    assert [(p.code, p.message[:20]) for p in report.problems] == [
        ("missing-url", "'slug' is empty, and"),
        ("bad-url", "'category' is '..', "),
    ]


def test_a_misspelt_name_in_a_template_is_pointed_out():
    with pytest.raises(
        convert.InputError, match=r"'id,slug'; no header has all that column= names"
    ):
        parsed("id,slug\n1,a\n", column={"loc": SITE + "/{slog}"})


def test_a_value_in_a_query_stays_one_value():
    entries, _ = parsed(
        "q\na/b&c=d\n", column={"loc": SITE + "/find?q={q}", "image_loc": SITE + "/{q}.jpg"}
    )
    assert locs(entries) + locs(entries[0]["images"]) == [
        f"{SITE}/find?q=a%2Fb%26c%3Dd",
        f"{SITE}/a/b%26c%3Dd.jpg",
    ]
