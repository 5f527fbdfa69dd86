"""A guess never makes a URL: not of an error message, a second column or a label."""

import json

import pytest

import convert
from tests.support import SITE, A, B, locs, parsed

HELP = "https://docs.example/limits"
ERRORS = [
    {"message": "Too many requests", "documentation_url": HELP},
    {"type": HELP, "title": "No credit", "status": 403},
    {"error": {"code": 403, "details": [{"links": [{"url": HELP}]}]}},
    {"errors": [{"message": "No such field", "url": HELP}], "data": None},
    {"code": 20003, "message": "Authenticate", "more_info": HELP, "status": 401},
    {"id": "rate_limit", "message": "Slow down", "url": HELP},
    {"url": "/api/pages", "statusCode": 404, "statusMessage": "Not found"},
    {"ok": False, "description": "Bad token", "see": HELP},
    {"timestamp": 1, "status": 404, "error": "Not Found", "path": "/api"},
]


def lines(*values, indent=None):
    return "".join(json.dumps(value, indent=indent) + "\n" for value in values)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("body", ERRORS)
def test_an_error_message_fails_alone_and_between_pages(body, indent):
    page = {"page": 1, "results": [{"url": A}]}
    for values in ([body], [page, body, page], [[{"url": A}], body]):
        with pytest.raises(convert.InputError, match="holds no entries"):
            parsed(lines(*values, indent=indent), base_url=SITE)


def test_an_error_message_among_records_costs_its_line():
    entries, report = parsed(lines({"href": A}, ERRORS[0], {"href": B}))
    assert (locs(entries), report.left_out) == ([A, B], 1)


def test_a_record_may_speak_of_an_error_or_have_a_message():
    assert locs(parsed(lines({"url": A, "status": 404, "error": "Gone"}, {"url": B}))[0]) == [A, B]
    assert locs(parsed(lines([{"message": "Hi", "html_url": A}]))[0]) == [A]
    assert locs(parsed(lines({"message": "Hi", "url": A}), column="loc=url")[0]) == [A]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "page",
    [
        lambda items: {"page": 1, "results": items},
        lambda items: {"count": 2, "previous": HELP, "results": items},
        lambda items: {"object": "list", "url": "/v1/pages", "data": items},
        lambda items: {"href": HELP, "limit": 1, "offset": 0, "items": items},
        lambda items: {"data": {"pages": {"nodes": items}}},
    ],
)
def test_pages_of_an_api_saved_one_after_another(page, indent):
    text = lines(page([{"url": A}]), page([{"url": B}]), page([]), indent=indent)
    entries, report = parsed(text, base_url=SITE)
    assert (locs(entries), report.left_out) == ([A, B], 0)


def test_only_the_last_page_tells_whether_more_follow():
    first, last = ({"next": following, "results": [{"url": A}]} for following in (HELP, None))
    assert parsed(lines(first, last))[1].counts == {}
    assert parsed(lines(first, first))[1].counts == {"missing-pages": 1}


def test_records_that_have_lists_of_links_are_no_pages_of_an_api():
    record = {"url": A, "page_size": 512, "offset": 3, "links": [{"url": B}]}
    assert locs(parsed(lines(record, record))[0]) == [A, A]


def test_half_an_answer_from_graphql_fails():
    with pytest.raises(convert.InputError, match="pages may be missing"):
        parsed(lines({"data": {"nodes": [{"url": A}]}, "errors": [{"message": "Timed out"}]}))


@pytest.mark.parametrize(
    ("first", "second", "rest"),
    [
        ("2026-01-01", "null", None),
        ("200", "404", "404"),
        ("200 OK", "404 Not Found", "404 Not Found"),
        ("[200] [Home]", "[301] [Old]", "[301] [Old]"),
        ("- Home", "- About us", "About us"),
        ("  Home", "  About us", "About us"),
    ],
)
def test_what_follows_the_url_on_every_line_is_a_column(first, second, rest):
    entries, _ = parsed(f"{A} {first}\n{B} {second}\n")
    assert (locs(entries), entries[1].get("extra", {}).get("column 2")) == ([A, B], rest)


def test_a_url_may_have_spaces_with_or_without_a_column():
    spaced = [f"{A} b.pdf", f"{B} - c.pdf"]
    assert locs(parsed("".join(f"{url}\n" for url in spaced))[0]) == spaced
    assert locs(parsed("".join(f"{url} 200\n" for url in spaced))[0]) == spaced
    assert locs(parsed(f"{A} 15\n{A}\n{B}\n")[0]) == [f"{A} 15", A, B]


def test_words_that_may_belong_to_the_urls_are_asked_about():
    text = f"{A} tea\n{B} cups\n"
    with pytest.raises(convert.InputError, match="cannot tell where the URL ends"):
        parsed(text)
    assert locs(parsed(text, from_="csv")[0]) == [f"{A} tea", f"{B} cups"]


@pytest.mark.parametrize(
    "header",
    [
        "English (en-GB),German (de)",
        "en-GB (English),de (German)",
        "en-GB URL,URL (de)",
        "English - en-GB,German\uff08de\uff09",
    ],
)
def test_a_header_may_name_the_language_beside_its_code(header):
    entries, _ = parsed(f"Page,{header}\nHome,{A},{B}\n", base_url=SITE)
    links = [{"hreflang": "en-GB", "href": A}, {"hreflang": "de", "href": B}]
    assert entries == [{"loc": u, "alternates": links, "extra": {"Page": "Home"}} for u in (A, B)]


@pytest.mark.parametrize("header", ["Image (de),Video (fr)", "Brochure (de),Brochure (fr)"])
def test_other_urls_in_a_language_are_no_alternates(header):
    assert list(parsed(f"URL,{header}\n{SITE},{A},{B}\n")[0][0]) == ["loc", "extra"]


@pytest.mark.parametrize("name", ["Page", "URL"])
def test_a_label_beside_columns_of_urls_is_no_page(name):
    with pytest.raises(convert.InputError, match="all hold URLs"):
        parsed(f"{name},English,German\nHome,{A},{B}\n", base_url=SITE)


@pytest.mark.parametrize(
    "text",
    [
        f"UK,DE\n{A},{B}",
        f"se,en\n{SITE}/sv-se/,{B}",
        f"uk,en\nhttps://example.co.uk/,{B}",
        f"URL,us,uk\n{SITE},{A},{B}",
        f"Belgium (BE),Germany (DE)\n{SITE}/fr-be/,{B}",
    ],
)
def test_a_country_is_not_taken_for_a_language(text):
    with pytest.raises(convert.InputError, match="seems to be a country"):
        parsed(text + "\n")


@pytest.mark.parametrize(
    ("header", "column", "code"),
    [("UK,EN", [], "UK"), ("SV,DE", [], "SV"), ("UK,DE", ["hreflang_en-GB=UK"], "en-GB")],
)
def test_a_code_that_is_a_language_or_was_named_is_taken(header, column, code):
    entries, _ = parsed(f"{header}\n{A},{B}\n", column=column)
    assert entries[0]["alternates"][0] == {"hreflang": code, "href": A}


def test_a_null_does_not_hide_what_a_column_without_a_header_holds():
    assert parsed(f"{A}\t2026-01-01\n{B}\t\\N\n")[0] == [
        {"loc": A, "lastmod": "2026-01-01"},
        {"loc": B},
    ]


def test_uneven_rows_with_a_second_url_are_not_read_as_one_column():
    entries, _ = parsed(f"{A},{B},301\n{B},{A}\n", "moves.csv", column="loc=1")
    assert locs(entries) == [A, B]


def test_a_list_of_single_urls_reads_the_same_line_by_line(monkeypatch):
    text = f"{A}\u200b\n{B}?a=1&amp;b=2\nhttp\nhttps://\n{A}/é\x1b\n{A}\\b\n"
    entries, report = parsed(text)
    monkeypatch.setattr("convert.formats.text.reader._are_single_urls", lambda texts: False)
    slow_entries, slow_report = parsed(text)
    assert (slow_entries, slow_report.counts) == (entries, report.counts)
    assert (entries[0], report.left_out) == ({"loc": A}, 2)
