from unittest import mock
from urllib.parse import quote

import pytest
from hypothesis import given, strategies as st

import convert
from convert.storage import spill
from convert.values import dates
from tests.support import SAMPLES, SITE, cli, locs

KEYS = {
    "loc": lambda entry: quote(entry["loc"], safe=":/"),
    "lastmod": lambda entry: dates.instant(entry.get("lastmod")),
    "priority": lambda entry: entry.get("priority", 0.5),
}
ENTRIES = st.fixed_dictionaries(
    {"loc": st.text("ab/é🍵", max_size=3).map(f"{SITE}/".__add__)},
    optional={
        "lastmod": st.sampled_from(
            ["1960", "2024-03-06", "2024-03-05T23:00:00-05:00", "2024-03-06T00:00:00"]
        ),
        "priority": st.sampled_from([0.0, 0.25, 0.5, 1.0]),
    },
)


@pytest.mark.parametrize("by", KEYS)
@given(entries=st.lists(ENTRIES, max_size=40), reverse=st.booleans())
def test_agrees_with_pythons_stable_sort_when_it_spills(by, entries, reverse):
    entries = [entry | {"title": str(at)} for at, entry in enumerate(entries)]
    with mock.patch.multiple(spill, PILE_BYTES=500, _BLOCK_BYTES=200):
        found = [entry.to_dict() for entry in convert.sort(entries, by, reverse=reverse)]
    assert found == sorted(entries, key=KEYS[by], reverse=reverse)


def test_a_feed_of_the_newest_pages():
    cli(SAMPLES / "pages.xml", "--sort", "lastmod", "--reverse", "--limit", 2, "-o", "feed.atom")
    assert locs(convert.read("feed.atom")) == [f"{SITE}/", f"{SITE}/blog/"]


@pytest.mark.parametrize("by", ["lastmod", "priority"])
def test_sorting_by_a_key_that_no_entry_has_is_a_doubt(by):
    done = cli("--sort", by, stdin=f"{SITE}/b\n{SITE}/a\n")
    assert (done.code, "no-effect" in done.err) == (3, True)
