import os
from unittest import mock

import pytest
from hypothesis import given, strategies as st

import convert
from convert.storage import spill
from tests.support import SITE, A, B, C, save

TWINS = [
    {"loc": A, "lastmod": "2020-01-01", "title": "old", "images": [{"loc": C}], "extra": {"k": 1, "j": 1}},
    {"loc": B},
    {"loc": "HTTPS://EXAMPLE.COM:443/%61", "lastmod": "2024-03-05T23:00:00-05:00", "priority": 0.0, "extra": {"k": 2}},
    {"loc": A, "lastmod": "2024-03-06", "title": "middle", "priority": 0.5},
]  # fmt: skip
SOME_FIELDS = {
    "lastmod": st.sampled_from(["2024-01-01", "2025-01-01"]),
    "changefreq": st.sampled_from(["daily", "never"]),
    "priority": st.sampled_from([0.0, 1.0]),
    "title": st.sampled_from(["x", "y"]),
}
MERGED = TWINS[2] | {"title": "middle", "images": [{"loc": C}], "extra": {"k": 2, "j": 1}}


@pytest.mark.parametrize(
    ("keep", "survivor"),
    [("merge", MERGED), ("newest", TWINS[2]), ("first", TWINS[0]), ("last", TWINS[3])],
)
def test_the_survivor_stands_in_the_first_ones_place(keep, survivor):
    report = convert.Report()
    assert [entry.to_dict() for entry in convert.dedupe(TWINS, keep, report=report)] == [
        survivor,
        {"loc": B},
    ]
    assert report.duplicates == 2


@pytest.mark.parametrize("keep", ["merge", "newest"])
def test_the_later_input_wins_a_tie(keep):
    assert (
        next(convert.dedupe([{"loc": A, "title": "1"}, {"loc": A, "title": "2"}], keep)).title
        == "2"
    )


@given(st.lists(st.integers(0, 30), max_size=120))
def test_agrees_with_a_dict_when_it_spills(numbers):
    entries = [{"loc": f"{SITE}/{number}", "title": str(at)} for at, number in enumerate(numbers)]
    with mock.patch.multiple(spill, PILE_BYTES=500, _BLOCK_BYTES=100, _MERGE_BYTES=900):
        found = [entry.to_dict() for entry in convert.dedupe(entries, "last", temp_dir=".")]
    assert found == list({entry["loc"]: entry for entry in entries}.values())
    assert os.listdir() == []


@given(
    st.lists(
        st.fixed_dictionaries({"loc": st.just(A)}, optional=SOME_FIELDS), min_size=1, max_size=12
    )
)
def test_merge_takes_each_field_from_the_newest_entry_that_has_it(twins):
    expected = {}
    for twin in sorted(twins, key=lambda twin: twin.get("lastmod", "")):
        expected |= twin
    assert [entry.to_dict() for entry in convert.dedupe(twins)] == [expected]


def deduped(entries, *more):
    report = convert.Report()
    return [
        entry.to_dict() for entry in convert.dedupe(entries, *more, report=report)
    ], report.discarded


@pytest.mark.parametrize("count", [3, 30])
def test_equally_new_duplicates_unite_their_parts(count):
    images = [{"loc": f"{B}{n}"} for n in range(count)]
    links = [{"hreflang": "de", "href": B}, {"hreflang": "fr", "href": C}]
    rows = [
        {"loc": A, "images": [image], "alternates": [links[n % 2]]}
        for n, image in enumerate(images)
    ]
    rows.append({"loc": A, "images": [images[0] | {"title": "T"}]})
    assert deduped(rows) == (
        [{"loc": A, "alternates": links, "images": [*rows[-1]["images"], *images[1:]]}],
        {},
    )
    newer = {"loc": A, "lastmod": "2024", "images": [{"loc": C}]}
    assert deduped([*rows, newer]) == ([newer | {"alternates": links}], {"images": 1})


@pytest.mark.parametrize(
    ("keep", "discarded"),
    [
        ("merge", {"lastmod": 2, "title": 1, "priority": 1, "extra": 1}),
        ("first", {"lastmod": 2, "title": 1, "priority": 2, "extra": 1}),
    ],
)
def test_discarded_values_are_counted(keep, discarded):
    assert deduped(TWINS, keep)[1] == discarded
    assert deduped([TWINS[0]] * 3, keep)[1] == {}


def test_a_summary_does_not_take_another_ones_mark():
    html = {"loc": A, "summary": "<b>x</b>", "extra": {"summary_type": "html"}}
    assert deduped([html, {"loc": A, "summary": "<b>"}])[0] == [{"loc": A, "summary": "<b>"}]
    assert deduped([{"loc": A, "summary": "<b>"}, html, {"loc": A}])[0] == [html]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("keep", ["merge", "newest", "first", "last"])
def test_a_page_keeps_its_own_values_when_another_is_redirected_to_it(keep, order):
    own, other = (
        {"loc": A, "title": "own"},
        {"loc": B, "lastmod": "2025", "title": "other", "images": [{"loc": C}]},
    )
    table = save("map.csv", f"{B},{A}")
    assert deduped(convert.rewrite([own, other][::order], rewrite_map=table), keep) == (
        [own],
        {"lastmod": 1, "title": 1, "images": 1},
    )
    assert deduped(convert.rewrite([other], rewrite_map=table), keep)[0] == [other | {"loc": A}]
