import csv
import io

import pytest

import convert
from tests.support import SITE, A, B, C, cli, locs, save, url, urlset

D = f"{SITE}/d"


@pytest.fixture(autouse=True)
def _sides():
    noon = "<lastmod>2024-03-05T12:00:00Z</lastmod>"
    save("old.xml", urlset(url(D, noon), url(B, noon + "<priority>0.5</priority>"), A))
    save(
        "new.csv",
        f"loc,lastmod,title\n{C},,\n{B},2025-01-01,T\nHTTPS://EXAMPLE.com/d,2024-03-05T13:00:00+01:00,\n{C},,\n",
    )


def test_names_the_status_and_what_changed():
    done = cli("diff", "old.xml", "new.csv")
    assert done.code == 3
    assert done.entries == [
        {"status": "removed", "loc": A},
        {
            "status": "changed",
            "changed": ["lastmod", "priority"],
            "loc": B,
            "lastmod": "2025-01-01",
            "title": "T",
        },
        {"status": "added", "loc": C},
    ]
    assert [
        entry.to_dict() for entry in convert.diff("old.xml", convert.read("new.csv"))
    ] == done.entries


def test_status_is_the_first_column_even_after_a_sort():
    done = cli("diff", "old.xml", "new.csv", "-t", "csv", "--sort", "loc", "--reverse")
    assert [row[:3] for row in csv.reader(io.StringIO(done.out))] == [
        ["status", "changed", "loc"],
        ["added", "", C],
        ["changed", "lastmod priority", B],
        ["removed", "", A],
    ]


def test_the_added_urls_can_become_a_sitemap():
    assert cli("diff", "old.xml", "new.csv", "--only", "added", "-o", "added.xml").code == 3
    assert locs(convert.read("added.xml")) == [C]


def test_what_a_format_cannot_hold_is_no_change():
    convert.run("old.xml", output="old.txt")
    done = cli("diff", "old.xml", "old.txt")
    assert (done.code, done.out) == (0, "")


def test_a_domain_move_shows_only_what_went_missing():
    save("moved.txt", "https://new.example/a\nhttps://new.example/b")
    done = cli(
        "diff",
        "old.xml",
        "moved.txt",
        "--rewrite",
        f"{SITE}=https://new.example",
        "--fields",
        "loc",
    )
    assert done.entries == [{"status": "removed", "loc": "https://new.example/d"}]


def test_each_rewritten_entry_keeps_its_old_url():
    save("map.csv", "/a,/lost\n/d,/lost\n/b,/c\n")
    done = cli(
        "diff",
        "old.xml",
        "new.csv",
        "--rewrite-map",
        "map.csv",
        "--only",
        "removed,changed",
        "-t",
        "csv",
    )
    assert [row[:4] for row in csv.reader(io.StringIO(done.out))] == [
        ["status", "changed", "old_loc", "loc"],
        ["changed", "lastmod priority", B, C],
        ["removed", "", A, f"{SITE}/lost"],
        ["removed", "", D, f"{SITE}/lost"],
    ]


@pytest.mark.parametrize(
    "crawl",
    [
        f"URL,Indexability\n{A},\n{B},Yes\n{C},No\n",
        f'{{"loc":"{A}"}}\n{{"loc":"{B}","Indexability":"Yes"}}\n',
    ],
)
def test_a_condition_applies_to_the_side_that_has_its_column(crawl):
    sides = save("crawl", crawl), save("list.txt", f"{A}\n{B}")
    for old, new in (sides, sides[::-1]):
        assert locs(convert.diff(old, new, where="Indexability=Yes")) == [A]
    with pytest.raises(convert.UsageError, match="'Colour'"):
        list(convert.diff(*sides, where="Colour=red"))


def test_a_condition_on_a_field_spares_a_side_that_cannot_hold_it():
    assert list(convert.diff("old.xml", save("b.txt", B), where="priority=0.5")) == []


def test_a_period_chooses_among_the_results():
    old = [{"loc": A, "lastmod": "2020"}, {"loc": B, "lastmod": "2020"}]
    new = [{"loc": A, "lastmod": "2025"}, {"loc": C, "lastmod": "2020"}]
    report = convert.Report()
    found = convert.diff(old, new, since="2024", report=report)
    assert ([(e.status, e.loc) for e in found], report.differences) == ([("changed", A)], 1)
    found = convert.diff(old, new, until="2024")
    assert [(e.status, e.loc) for e in found] == [("removed", B), ("added", C)]
    assert cli("diff", "old.xml", "new.csv", "--since", "2026").code == 0


def lose_a_child():
    save("broken/a.xml", urlset(url(A, "<lastmod>2025-01-01</lastmod>"), C))
    children = "".join(f"<sitemap><loc>{SITE}/{n}.xml</loc></sitemap>" for n in "ab")
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    return save("broken/i.xml", f'<sitemapindex xmlns="{namespace}">{children}</sitemapindex>')


def cut_a_file():
    whole = urlset(url(A, "<lastmod>2025-01-01</lastmod>"), C, B)
    return save("cut.xml", whole[: whole.index(B)])


@pytest.mark.parametrize("damage", [lose_a_child, cut_a_file])
def test_the_pages_of_a_failed_input_are_neither_removed_nor_added(damage):
    whole, broken = save("whole.xml", urlset(A, B)), damage()
    for sides, status in (((whole, broken), "added"), ((broken, whole), "removed")):
        done = cli("diff", *sides, "--keep-going")
        assert [(e["status"], e["loc"]) for e in done.entries] == [("changed", A), (status, C)]
        assert (done.code, "not-compared" in done.err) == (3, True)
