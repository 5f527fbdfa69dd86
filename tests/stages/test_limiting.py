import convert
from tests.support import SITE, A, B, C, cli, files, locs, pages, save


def test_stops_reading():
    assert cli(save("a.txt", A), "missing.xml", "--limit", 1).code == 0
    endless = (f"{SITE}/{number}" for number in range(10**12))
    assert len(list(convert.limit(endless, 3))) == 3


def test_a_bad_item_past_it_does_not_raise():
    assert locs(convert.limit([A, B, "N/A"], 2)) == [A, B]


def test_what_a_sort_has_read_past_it_is_filtered():
    done = cli("--sort", "loc", "--limit", 2, stdin="\n".join(pages(9000)))
    assert done.err == "9,000 read, 2 written, 0 left out, 8,998 filtered\n"


def test_redirects_are_saved_when_a_caller_iterates_to_it():
    list(convert.limit(convert.rewrite([A, B], rewrite={SITE: C}, redirects="r.csv"), 1))
    assert files() == {"r.csv": f"from,to\n{A},{C}/a\n{SITE}/*,{C}/*\n".encode()}
