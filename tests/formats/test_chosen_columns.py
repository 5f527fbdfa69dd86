"""A --column applies to the inputs that have the names it uses."""

from itertools import permutations

import pytest

import convert
from tests.support import SITE, A, B, cli, locs, rss, save, url, urlset

TEMPLATE = f"loc={SITE}/{{slug}}"
OTHERS = {
    "b.csv": f"URL,Title\n{B},T\n",
    "b.jsonl": f'{{"url":"{B}","title":"T"}}\n',
    "b.json": f'{{"items":[{{"link":"{B}","title":"T"}}]}}',
    "b.rss": rss(f"<link>{B}</link><title>T</title>"),
}


def merged(files, *column):
    inputs = [save(name, text) for name, text in files]
    return [entry.to_dict() for entry in convert.read(inputs, column=list(column))]


@pytest.mark.parametrize("other", OTHERS.items())
@pytest.mark.parametrize(
    "shaped",
    [
        ("a.csv", 'slug,title\na,"{""raw"":""S""}"\n'),
        ("a.json", '[{"slug":"a","title":{"raw":"S"}}]'),
    ],
)
def test_an_input_without_the_names_is_read_as_usual(shaped, other):
    for files in permutations([shaped, other]):
        entries = merged(files, TEMPLATE, "title=title.raw")
        assert {entry["loc"]: entry["title"] for entry in entries} == {A: "S", B: "T"}


def test_a_field_may_have_a_choice_for_each_shape():
    files = [
        ("a.csv", f"Von,Nach\n{B},{A}\n"),
        ("b.jsonl", '{"slug":"b"}\n'),
        ("c.xml", urlset(url(SITE))),
    ]
    assert locs(merged(files, TEMPLATE, "loc=Nach")) == [A, B, SITE]


@pytest.mark.parametrize("other", OTHERS.items())
def test_a_name_that_no_input_has_is_wrong_usage(other):
    with pytest.raises(convert.UsageError, match="'Nmae', which no input has"):
        merged([("a.csv", f"URL,Name\n{A},N\n"), other], "title=Nmae")


def test_a_choice_that_another_always_beats_is_wrong_usage():
    with pytest.raises(convert.UsageError, match="only beside 'Von', which comes first"):
        merged([("a.csv", f"Von,Nach\n{A},{B}\n")], "loc=Von", "loc=Nach")


def test_the_url_column_of_the_other_table_is_not_guessed():
    files = [("a.csv", "slug\na\n"), ("b.csv", f"handle,photo\nb,{SITE}/b.png\n")]
    with pytest.raises(convert.InputError, match="add a column='loc=NAME' for this input"):
        merged(files, TEMPLATE)


def test_a_record_without_the_names_does_not_fall_back_on_another_url():
    whole, partial = '{"slug":"a"}\n', '{"url":"https://api.example/7"}\n'
    with pytest.raises(convert.LossError, match="'slug' is empty"):
        merged([("a.jsonl", whole + partial), ("b.txt", B)], TEMPLATE)
    with pytest.raises(convert.InputError, match="fits here, but not the records above"):
        merged([("a.jsonl", partial + whole), ("b.txt", B)], TEMPLATE)


def test_templates_for_languages_are_the_pages_beside_a_column_of_other_links():
    table = save(
        "t.csv", f"Handle,Size guide,Image Src\na,{SITE}/g,{SITE}/a.jpg\nb,,{SITE}/b.jpg\n"
    )
    columns = {f"hreflang_{code}": f"{SITE}/{code}/{{Handle}}" for code in ("en", "de")}
    found = locs(convert.read(table, column=columns))
    assert found == [f"{SITE}/{code}/{page}" for page in "ab" for code in ("en", "de")]


def test_a_table_with_only_the_urls_of_images_is_shown_a_template():
    done = cli(stdin=f"Handle,Image Src,Variant Image\na,{SITE}/a.jpg,{SITE}/b.jpg\n")
    assert (done.code, "/{Handle}'" in done.err) == (1, True)
