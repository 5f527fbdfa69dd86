import gzip
import io
from pathlib import Path

import pytest

import convert
from tests.support import SITE, A, B, C, cli, index, locs, pages, rss, save, url, urlset


def read(*inputs, **options):
    return locs(convert.read(*inputs, **options))


def test_inputs_of_any_kind_merge_in_order_and_keep_duplicates():
    with open(save("b.txt", B), "rb") as file:
        given = (
            Path(save("a.xml", urlset(A))),
            file,
            [io.StringIO(rss(f"<link>{C}</link>")), "a.xml"],
        )
        assert read(*given) == [A, B, C, A]
        assert not file.closed


def test_reading_is_lazy_but_options_are_checked_at_once():
    stream = convert.read("missing.xml")
    with pytest.raises(convert.InputError, match=r"missing\.xml: unreadable: No such file"):
        next(stream)
    with pytest.raises(convert.UsageError, match="timezone="):
        convert.read("missing.xml", timezone="Mars/Olympus")
    with pytest.raises(TypeError, match="nofollow"):
        convert.read("missing.xml", nofollow=True)


def test_without_a_report_a_loss_raises_with_its_place():
    name = save("a.xml", urlset(A, url("N/A")))
    with pytest.raises(convert.LossError) as raised:
        read(name)
    assert (raised.value.source, raised.value.line, raised.value.code) == ("a.xml", 4, "bad-url")
    assert read(name, report=convert.Report()) == [A]


def test_children_are_found_by_the_longest_end_of_their_url():
    children = {
        "de/s.xml": "/shop/de/s.xml",
        "s.xml": "/shop/s.xml",
        "map.php?p=2": "/map.php?p=2",
        "thé.gz": "/th%C3%A9.gz",
    }
    for name, page in zip(children, pages(4), strict=True):
        save(f"site/{name}", gzip.compress(page.encode()))
    save("site/i.xml", index(*(SITE + path for path in children.values())))
    entries = list(convert.read("site/i.xml"))
    assert [(entry.loc, entry.source) for entry in entries] == list(
        zip(pages(4), (f"site/{name}" for name in children), strict=True)
    )
    assert read("site/i.xml", children="de/|php") == pages(3)[::2]
    assert read("site/i.xml", no_follow=True, children="de/") == [SITE + "/shop/de/s.xml"]


@pytest.mark.parametrize(
    ("paths", "found"),
    [
        (["/gone.xml", "/s.xml"], [A]),
        (["/de/s.xml", "/s.xml"], [A]),
        (["/de/s.xml", "/fr/s.xml"], []),
        (["/de/i.xml"], []),
        (["/s.xml?page=2"], []),
        (["/../outside.xml", "/%2e%2e%2foutside.xml", "/link.xml"], []),
    ],
)
def test_a_child_without_a_file_of_its_own_is_a_failure(paths, found):
    save("site/s.xml", urlset(A))
    Path("site/link.xml").symlink_to(Path(save("outside.xml", urlset(B))).absolute())
    save("site/i.xml", index(*(SITE + path for path in paths)))
    with pytest.raises(convert.InputError, match=r"site/i\.xml:2: missing-child"):
        read("site/i.xml")
    report = convert.Report()
    assert read("site/i.xml", keep_going=True, report=report) == found
    assert report.failed_inputs == len(paths) - len(found)


def test_an_unusable_child_address_is_a_failure():
    assert cli(save("i.xml", index("s.xml"))).code == 1


@pytest.mark.parametrize("inputs", [["i.xml"], ["i.xml", "s.xml"], ["s.xml", "i.xml", "j.xml"]])
def test_a_child_is_read_once_through_repeats_and_cycles(inputs):
    save("s.xml", urlset(A))
    save("i.xml", index(*(f"{SITE}/{name}.xml" for name in "sjsi")))
    save("j.xml", index(f"{SITE}/i.xml", f"{SITE}/s.xml"))
    assert read(inputs) == [A]


def test_an_index_that_is_not_followed_stays_an_index():
    save("sitemap.xml", index(f"{SITE}/sitemap-00001.xml"))
    save("sitemap-00001.xml", urlset(A))
    assert cli("sitemap.xml", "--no-follow", "-o", "sitemap.xml").code == 0
    assert read("sitemap.xml") == [A]


@pytest.mark.parametrize(
    "stage", [[], ["--sort", "loc"], ["--dedupe"], ["--exclude", "xml$"]], ids=str
)
@pytest.mark.parametrize("inputs", [["i.xml", "s.xml"], ["s.xml", "i.xml"]], ids=str)
def test_sitemaps_are_never_listed_as_pages(inputs, stage):
    save("i.xml", index(f"{SITE}/other.xml"))
    save("s.xml", urlset(A))
    done = cli(*inputs, *stage, "--no-follow", "-o", "mixed.xml")
    assert (done.code, Path("mixed.xml").exists()) == (2, False)
    assert "cannot merge" in done.err


def test_an_index_counts_as_xml():
    assert read(save("i.xml", index(A)), from_="xml", no_follow=True) == [A]


def test_an_index_stays_one_behind_the_callers_own_code():
    convert.write(list(convert.read(save("i.xml", index(A)), no_follow=True)), "j.xml")
    assert "<sitemapindex" in Path("j.xml").read_text()


@pytest.mark.parametrize(
    "line",
    [f"Sitemap {B}", f"site-map:{B}#x", B, f"Clean-param: a /\nHost: x\nNoindex: /\nSitemap: {B}"],
)
def test_lax_lines_of_a_robots_txt(line):
    text = f"User-agent: *\nSitemap: {A}\n# Sitemap: {C}\n{line}\n"
    assert read(save("r", text), no_follow=True) == [A, B]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "json", "rss"])
def test_our_own_shards_of_any_format_are_children(suffix):
    convert.write(pages(3), "a", to=suffix, max_urls=2, index="i.xml", base_url=SITE)
    assert read("i.xml") == pages(3)
