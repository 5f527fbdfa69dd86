"""A run is judged by what it would publish, whatever the cause, and --dry-run shows that."""

import json
import re

import pytest

import convert
from tests.support import SITE, A, B, cli, files, index, locs, pages, save, urlset


def refused(message, *inputs, job=convert.run, **options):
    before = files()
    with pytest.raises(convert.ConvertError, match=message):
        job(*inputs, report=convert.Report(), **options)
    assert files() == before


def listed(count, name="in.txt"):
    return save(name, "\n".join(pages(count)))


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"include": "/7$"}, "200 read, 199 filtered"),
        ({"rewrite": f"{SITE}/page={SITE}/?", "strip_param": "*", "dedupe": True}, "199 merged"),
        ({"rewrite_map": "gone.csv"}, "200 read, 199 gone"),
    ],
    ids=["filtered", "merged", "gone"],
)
def test_no_stage_excuses_shrinking_and_the_message_names_it(options, why):
    convert.write(pages(200), "s.xml")
    save("gone.csv", "Old,New\n" + "".join(f"{page},410\n" for page in pages(200)[1:]))
    refused(
        f"holds 200 entries, and this run would leave 1 .*{why}", "s.xml", output="s.xml", **options
    )
    assert convert.run("s.xml", output="s.xml", allow_shrink=True, **options).written == 1


def test_an_outage_does_not_prune_a_live_sitemap(server):
    server.routes["/0"] = "<title>Back soon</title>"
    convert.write([f"{server.url}/{number}" for number in range(100)], "s.xml")
    options = {"indexable": True, "rate": 0, "base_url": server.url, "keep_going": True}
    refused("100 read, 99 pruned by indexable=", "s.xml", output="s.xml", **options)


def test_the_callers_own_filter_is_no_excuse():
    convert.write(pages(200), "s.xml")
    refused("shrunk", pages(99), "s.xml", job=convert.write)


def test_a_limit_that_was_reached_excuses_only_what_it_cut():
    convert.write(pages(500), "s.xml")
    few = convert.select(convert.limit(pages(500), 300), include="/7$")
    refused("shrunk", few, "s.xml", job=convert.write)
    assert convert.run(listed(500), output="s.xml", sort="loc", limit=3).written == 3


@pytest.mark.parametrize("more", [{}, {"split_by": "hash:4"}, {"index": "i.xml"}], ids=str)
@pytest.mark.parametrize(
    "address", [{"base_url": "https://new.example/"}, {"files_url": f"{SITE}/maps/"}], ids=str
)
def test_shards_are_counted_and_removed_after_a_change_of_address(address, more):
    convert.write(pages(200), "s.xml", max_urls=20, base_url=SITE, **more)
    refused("holds 200 entries", [A], "s.xml", job=convert.write, **address, **more)
    result = convert.write([A], "s.xml", allow_shrink=True, **address, **more)
    assert set(files()) - {".s.xml.files"} == set(map(str, result.files))


def test_an_empty_input_among_several_fails():
    inputs = (listed(5), save("api.json", "[]"))
    refused(r"api\.json: no-entries.*allow_empty=True", inputs, output="s.xml", keep_going=True)
    assert convert.run(inputs, output="s.xml", allow_empty=True).written == 5
    report = convert.run(inputs, output="s.csv").report
    assert (report.written, report.counts, report.has_findings) == (5, {"empty-input": 1}, True)


@pytest.mark.parametrize("to", ["csv", "jsonl", "parquet"])
def test_an_empty_input_does_not_empty_a_table_but_a_filter_may(to):
    convert.write([A], f"s.{to}")
    refused("to empty it, pass allow_empty=True", save("a.xml", urlset()), output=f"s.{to}")
    assert convert.run(listed(3), output=f"s.{to}", include="nothing").written == 0
    assert convert.run("a.xml", output=f"s.{to}").written == 0


def test_an_input_that_was_read_as_a_child_is_not_empty():
    convert.write([A, B], "in.xml", max_urls=1, base_url=SITE)
    assert convert.run("in.xml", "in-00002.xml", output="s.xml").written == 2


@pytest.mark.parametrize("to", ["jsonl", "csv", "parquet", "xlsx", "html", "xml"])
def test_no_readable_input_fails_in_every_format(to):
    convert.write([A], f"s.{to}")
    options = {"output": f"s.{to}", "keep_going": True, "allow_empty": True}
    refused("no input could be read", "missing.xml", save("cut.xml", urlset()[:-5]), **options)


def test_a_short_or_empty_diff_is_a_normal_result():
    convert.write(pages(200), "new.txt")
    done = cli("diff", listed(5), "in.txt", "--only", "added", "-o", "new.txt")
    assert (done.code, files()["new.txt"]) == (0, b"")
    refused("is a diff", convert.diff("in.txt", [A]), "in.txt", job=convert.write)


def test_an_html_page_is_guarded_too():
    convert.write(pages(200), "s.html", max_urls=90)
    refused("holds 200 entries", [A], "s.html", job=convert.write)


def test_allow_empty_takes_a_blank_file_among_several_inputs():
    inputs = (save("a.xml", urlset(A)), save("blank.txt", ""))
    refused("the input is empty", inputs, output="s.xml")
    assert convert.run(inputs, output="s.xml", allow_empty=True).written == 1


def test_index_refuses_an_empty_sitemap_and_a_wrong_address():
    inputs = (save("p/maps/a.xml", urlset(A)), save("p/maps/b.xml", urlset()))
    options = {"job": convert.index, "output": "p/maps/all.xml", "base_url": SITE}
    refused(r"b\.xml: no-entries", inputs, **options)
    save("p/robots.txt", "")
    refused(
        f"pass base_url='{SITE}/maps/' if .*; put a robots.txt in p/maps if", inputs[0], **options
    )
    save("p/maps/robots.txt", "")
    assert convert.index(inputs[0], output="p/maps/all.xml", base_url=SITE).written == 1


def test_a_batchs_dry_run_counts_an_index_by_what_its_children_would_hold():
    convert.write(pages(6), "in/s.xml", max_urls=3, base_url=SITE)
    planned = convert.batch("in", out_dir="out", to="xml", dry_run=True).report.planned
    assert [change.after for change in planned] == [3, 3, 6]


def test_an_index_counts_as_the_pages_behind_it():
    convert.write(pages(200), "p/posts.xml")
    convert.write([A], "p/news.xml")
    options = {"job": convert.index, "output": "p/all.xml", "base_url": SITE}
    convert.index("p", output="p/all.xml", base_url=SITE)
    refused("would unlist p/posts.xml,", "p/news.xml", **options)
    [planned] = convert.index(
        "p/news.xml", output="p/all.xml", base_url=SITE, allow_shrink=True, dry_run=True
    ).report.planned
    assert (planned.before, planned.after) == (201, 1)
    save("p/all.xml", index(*(f"{SITE}/{number}.php" for number in range(100))))
    refused("would unlist .*/0.php and 99 more", "p/news.xml", **options)


def test_recompressing_goes_through_the_same_guards():
    convert.write(pages(4), "p/s.xml", max_urls=2, base_url=SITE)
    convert.write([A], "one.xml")
    refused("would unlist", "one.xml", output="p/s.xml", recompress=True)
    refused("holds pages", "p/s.xml", output="one.xml", recompress=True)
    refused("no-entries", save("empty.xml", urlset()), output="one.xml", recompress=True)


def test_a_batch_goes_through_them_too():
    convert.batch(listed(200, "in/a.txt"), out_dir="out", to="xml")
    before, report = files("out"), convert.Report()
    with pytest.raises(convert.InputError, match="no input could be converted"):
        convert.batch("in", out_dir="out", to="xml", include="/7$", report=report)
    assert (report.counts["shrunk"], files("out")) == (1, before)


def test_a_key_whose_entries_are_all_left_out_gets_no_shard():
    entries = [*pages(20), f"{SITE}/long/{'x' * 3000}", f"{SITE}/zebra/{'x' * 3000}"]
    convert.write(entries, "s.xml", split_by="section", base_url=SITE, report=convert.Report())
    assert list(files()) == ["s-page-00001.xml", "s.xml"]
    assert locs(convert.read("s.xml")) == pages(20)


@pytest.mark.parametrize(
    ("signs", "base", "suggestion"),
    [
        (["public/robots.txt"], "/", "/de/maps/"),
        (["public/index.html"], "/", "/de/maps/"),
        (["public/robots.txt", "public/de/maps/index.html"], "/de/", "/de/maps/"),
        (["public/robots.txt"], "/de/maps/", None),
        (["public/index.html"], "/project/de/maps/", None),
        (["index.html", "package.json"], "/", None),
        (["robots.txt", "public/de/maps/robots.txt"], "/", None),
    ],
)
def test_the_address_must_account_for_the_folders_below_the_sites_top(signs, base, suggestion):
    for name in signs:
        save(name, "")
    output, options = "public/de/maps/s.xml", {"max_urls": 1, "base_url": SITE + base}
    if suggestion:
        refused(f"files_url='{SITE}{suggestion}' if", [A, B], output, job=convert.write, **options)
        options["files_url"] = SITE + suggestion
    first = f"{SITE}{suggestion or base}s-00001.xml"
    assert convert.write([A, B], output, **options).report.indexes == {output: first}


def test_a_dry_run_says_what_would_change_and_changes_nothing():
    output = ["-o", "p/s.xml", "--max-urls", 2, "--base-url", SITE]
    assert cli(listed(5), *output).code == 0
    before = files("p")
    done = cli(listed(3), *output, "--dry-run", "-q", "--report", "r.json")
    assert (done.code, files("p")) == (0, before)
    assert done.err.splitlines() == [
        "would keep p/s-00001.xml (entries: 2 before, 2 after)",
        "would write p/s-00002.xml (entries: 2 before, 1 after)",
        "would remove p/s-00003.xml (entries: 1 before, 0 after)",
        "would write p/s.xml (entries: 5 before, 3 after)",
        "this was a dry run, so no output was changed",
    ]
    assert len(json.loads(files()["r.json"])["planned"]) == 4


@pytest.mark.parametrize(
    ("job", "options", "planned"),
    [
        (convert.run, {"output": "new/a.csv"}, ("new/a.csv", "write", 0, 3)),
        (convert.run, {"output": "old.parquet"}, ("old.parquet", "write", 1, 3)),
        (convert.run, {"output": "a.gz", "recompress": True}, ("a.gz", "write", 0, 3)),
        (convert.batch, {"out_dir": "out"}, ("out/in.jsonl", "write", 0, 3)),
        (convert.index, {"output": "i.xml", "base_url": SITE}, ("i.xml", "write", 0, 3)),
    ],
)
def test_every_job_has_a_dry_run(job, options, planned, tmp_path):
    convert.write([A], "old.parquet")
    source, before = listed(3), sorted(tmp_path.rglob("*"))
    [change] = job(source, dry_run=True, **options).report.planned
    assert (change.file, change.action, change.before, change.after) == planned
    assert sorted(tmp_path.rglob("*")) == before


def test_a_dry_run_fails_as_the_real_one_would():
    convert.write(pages(200), "s.xml")
    refused("shrunk", listed(5), output="s.xml", dry_run=True)


def test_exactly_a_tenth_may_be_left_out_and_no_more():
    report = convert.Report()
    assert convert.write([*pages(18), "N/A", "N/A"], "s.xml", report=report).written == 18
    refused("2 of 19 entries", save("a.txt", "\n".join([*pages(17), "N/A", "N/A"])), output="s.xml")


def test_a_stock_page_above_the_site_gets_both_addresses_and_either_works():
    save("www/index.html", "It works!")
    output = ["-o", "www/example.com/s.xml", "--max-urls", 1, "--base-url", SITE]
    done = cli(listed(2), *output)
    assert done.err.endswith(
        f"pass --files-url {SITE}/example.com/ if www/index.html is at the top of the site; "
        f"pass --files-url {SITE}/ if www/example.com is\n"
    )
    assert cli("in.txt", *output, "--files-url", f"{SITE}/").code == 0
    assert locs(convert.read("www/example.com/s.xml", no_follow=True))[0] == f"{SITE}/s-00001.xml"


def test_a_refusal_names_all_that_is_needed():
    convert.write(pages(200), "s.xml")
    move = ["--rewrite", f"{A}={B}", "--redirects", "r.csv"]
    assert cli(*move, stdin=A).code == 0
    arguments = [
        save("in.txt", "N/A\n" + A),
        "--exclude",
        "a",
        "-o",
        "s.xml",
        "--redirects",
        "r.csv",
    ]
    advised = set(re.findall(r"--allow-\w+|--keep-going", cli(*arguments).err))
    assert advised == {"--allow-empty", "--allow-shrink", "--keep-going"}
    assert (cli(*arguments, *advised).code, locs(convert.read("s.xml"))) == (3, [])


def test_a_dry_run_counts_what_is_there_in_another_layout():
    convert.write(pages(300), "s.xml")
    result = convert.write(
        pages(3), "s.xml", split_by="host", base_url=SITE, allow_shrink=True, dry_run=True
    )
    assert [(each.before, each.after) for each in result.report.planned] == [(0, 3), (300, 3)]


def articles(count):
    news = {"name": "N", "language": "en", "publication_date": "2024-03-05", "title": "T"}
    return [{"loc": page, "lastmod": "2024-03-05", "news": news} for page in pages(count)]


@pytest.mark.parametrize("layout", [{}, {"max_urls": 50}, {"split_by": "host"}], ids=str)
def test_a_sitemap_of_only_news_may_shrink_and_run_out_while_the_input_has_entries(layout):
    def publish(count, **options):
        convert.write(articles(count), "in.json", allow_empty=True)
        convert.run("in.json", output="news.xml", base_url=SITE, **layout, **options)
        convert.index("news.xml", output="all.xml", base_url=SITE, allow_empty=bool(layout))
        return len(list(convert.read("all.xml")))

    quiet = {"since": "2025-01-01"}
    assert [publish(200), publish(3), publish(9, **quiet), publish(9, **quiet), publish(200)] == [
        200,
        3,
        0,
        0,
        200,
    ]
    with pytest.raises(convert.ConvertError, match="no entries"):
        publish(0)


@pytest.mark.parametrize(
    ("before", "after"),
    [([*articles(199), A], articles(3)), (articles(200), [A, *articles(2)])],
    ids=["before", "after"],
)
def test_one_plain_page_makes_it_an_ordinary_sitemap(before, after):
    convert.write(before, "s.xml")
    refused("shrunk", after, "s.xml", job=convert.write)
