"""What databases, shops and APIs export is read rightly, or the run stops and asks."""

import json
import zipfile

import pytest

import convert
from tests.support import SITE, A, B, C, cli, locs, parsed


@pytest.mark.parametrize(
    "text", [f"{A},1,200\n{B},2,301\n", f"{A},1\n", f"{A}|1|200\n", f"{A};x\n{B};y;z\n"]
)
def test_rows_without_a_header_are_never_published_as_urls(text):
    done = cli("-t", "txt", stdin=text)
    assert (done.code, done.out, "-f csv" in done.err) == (1, "", True)
    assert locs(parsed(text, from_="csv")[0]) == [A, B][: text.count("\n")]
    assert locs(parsed(text, from_="txt")[0]) == text.split()
    assert locs(parsed(text, "list.txt")[0]) == text.split()


def test_a_comma_in_some_urls_is_part_of_them():
    assert locs(parsed(f"{A},1,2\n{B}\n")[0]) == [f"{A},1,2", B]
    assert locs(parsed(f"{A},1,2\t200\n", from_="csv")[0]) == [f"{A},1,2"]
    assert locs(parsed(f"{A},1|x|y\n{B}|x|y|z\n")[0]) == [f"{A},1", B]


def test_a_span_or_now_bounds_any_date():
    text = f"url,published,lastmod\n{A},2001-03-05,2001-03-05\n{B},2201-03-05,2201-03-05\n"
    for options in (["--where", "published<=now"], ["--where", "published<2d"], ["--until", "now"]):
        assert cli(*options, stdin=text).locs == [A]
    for options in (["--where", "published>1w ago"], ["--since", "now"]):
        assert cli(*options, stdin=text).locs == [B]


def test_a_span_is_no_bound_for_numbers():
    assert cli("--where", "length>5min", stdin=f"url,length\n{A},600\n").code == 2


def test_na_is_a_value_where_the_source_has_its_own_null():
    rows, column = [{"code": "NA"}, {"code": None}, {"code": "NULL"}], f"loc={SITE}/{{code}}"
    assert locs(parsed(json.dumps(rows), column=column)[0]) == [f"{SITE}/NA"]
    assert locs(parsed("code\nDE\nNA\n", column=column)[0]) == [f"{SITE}/DE"]


def test_the_keys_of_a_json_feed_are_no_problem():
    feed = {"version": "https://jsonfeed.org/version/1.1", "title": "T", "items": [{"url": A}]}
    entries, report = parsed(json.dumps(feed))
    assert (locs(entries), report.counts) == ([A], {})


@pytest.mark.parametrize("indent", [None, 1])
def test_pages_in_one_array(indent):
    entries, report = parsed(
        json.dumps([[{"url": A}, {"url": B}], [], [{"url": C}]], indent=indent)
    )
    assert (locs(entries), report.counts) == ([A, B, C], {})


def test_an_array_of_cells_is_no_page_of_an_api():
    entries, report = parsed(json.dumps([[A, "tea"], [None, B]]), base_url=SITE)
    assert (entries, report.left_out) == ([], 2)


@pytest.mark.parametrize("name", ["Image Src", "thumbnailUrl", "photo_1", "IMAGEURL"])
def test_urls_of_images_are_not_guessed_to_be_the_pages(name):
    text = f"Handle,{name}\nboot,{A}\n"
    with pytest.raises(convert.InputError, match="no column of page URLs"):
        parsed(text)
    assert parsed(json.dumps([{"handle": "boot", name: A}]))[0] == []
    assert locs(parsed(text, column=f"loc={name}")[0]) == [A]


def test_a_key_that_is_always_null_is_still_a_key():
    rows = [{"url": A, "deleted_at": None}, {"url": B, "deleted_at": None}]
    for text in (json.dumps(rows), "\n".join(map(json.dumps, rows))):
        done = cli("--where", "deleted_at=", stdin=text)
        assert (done.code, done.locs) == (0, [A, B])
        assert cli("--where", "delted_at=", stdin=text).code == 2
    assert locs(convert.select(rows, where="deleted_at=")) == [A, B]


@pytest.mark.parametrize("name", ["updated_on", "dateUpdated", "last_update", "post_modified"])
def test_the_names_that_databases_give_the_date_of_a_change(name):
    day = "2024-03-05"
    for text in (f"url,{name}\n{A},{day}\n", json.dumps([{"url": A, name: day}])):
        assert cli("--where", f"{name}>2024-01", stdin=text).entries == [{"loc": A, "lastmod": day}]
    assert parsed(f"loc,{name}\n{A},{day}\n")[0] == [{"loc": A, "extra": {name: day}}]


LANGUAGES = [f"hreflang_en={SITE}/{{slug}}", f"hreflang_de={SITE}/de/{{slug_de}}"]


@pytest.mark.parametrize(
    "text",
    [
        "slug,slug_de\na,x\ntotal,\n",
        '{"products": [{"slug": "a", "slug_de": "x"}, {"slug": "total", "slug_de": null}]}',
    ],
)
def test_templates_for_languages_give_an_entry_for_each(text):
    entries, _ = parsed(text, column=LANGUAGES)
    links = [{"hreflang": "en", "href": A}, {"hreflang": "de", "href": f"{SITE}/de/x"}]
    assert locs(entries) == [A, f"{SITE}/de/x", f"{SITE}/total"]
    assert [entry["alternates"] for entry in entries[:2]] == [links, links]


@pytest.mark.parametrize("name", ["url", "canonical"])
def test_templates_for_languages_leave_a_column_of_pages_alone(name):
    for text in (
        f"{name},slug,slug_de\n{B},a,x\n",
        json.dumps([{name: B, "slug": "a", "slug_de": "x"}]),
    ):
        assert locs(parsed(text, column=LANGUAGES)[0]) == [B]


def test_rows_with_two_possible_delimiters_are_asked_about():
    text = f"{A},1|200\n{B},2|301\n"
    with pytest.raises(convert.InputError, match="add a header row"):
        parsed(text)
    assert locs(parsed("sep=|\n" + text, from_="csv")[0]) == [f"{A},1", f"{B},2"]
    assert locs(parsed("sep=,\n" + text, from_="csv")[0]) == [A, B]
    assert locs(parsed(f"{A},Home | Site\n{B},Tea | Site\n")[0]) == [A, B]


@pytest.mark.parametrize("text", [f"{A};0,8\n{B};0,5\n", f"{A}|1|Tea, green\n{B},c|2|x|y\n"])
def test_a_comma_in_a_later_cell_does_not_end_the_url(text):
    with pytest.raises(convert.InputError, match="add a header row"):
        parsed(text)


def test_a_zip_names_the_files_that_are_not_read():
    with zipfile.ZipFile("z.zip", "w") as archive:
        for name, text in {
            "b.csv": f"url\n{A}",
            "maps/": "",
            "maps/a.xml": "",
            "._b.csv": "",
        }.items():
            archive.writestr(name, text)
    done = cli("z.zip")
    assert (done.locs, "and not 'maps/a.xml';" in done.err) == ([A], True)
