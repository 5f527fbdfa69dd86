import gzip
import os
import stat
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

import convert
from tests.support import (
    SAMPLES,
    SITE,
    A,
    B,
    C,
    cli,
    files,
    locs,
    pages,
    run_process,
    save,
    url,
    urlset,
    written,
)

NEWS = {"name": "N", "language": "en", "publication_date": "2024-03-05", "title": "T"}


def counts(result):
    return [len(list(convert.read(path, no_follow=True))) for path in result.files]


def test_takes_urls_dicts_and_entries_and_checks_them_all():
    given = [
        A,
        {"loc": B, "lastmod": date(2024, 3, 5), "sku": 7, "title": float("nan")},
        convert.Entry(C, datetime(2024, 3, 5, tzinfo=UTC), priority=7, images=[convert.Image(A)]),
    ]
    result = convert.write(given, "a.jsonl")
    assert (result.files, result.written) == ([Path("a.jsonl")], 3)
    assert [entry.to_dict() for entry in convert.read("a.jsonl")] == [
        {"loc": A},
        {"loc": B, "lastmod": "2024-03-05", "extra": {"sku": 7}},
        {
            "loc": C,
            "lastmod": "2024-03-05T00:00:00+00:00",
            "images": [{"loc": A}],
            "extra": {"invalid_priority": 7},
        },
    ]
    with pytest.raises(convert.LossError, match="<entries>:2: bad-url"):
        convert.write([A, "javascript:x"], "b.xml")
    assert list(files()) == ["a.jsonl"]


def test_a_stream_that_was_begun_is_written_from_where_it_stands():
    stream = convert.read(SAMPLES / "pages.xml")
    next(stream)
    assert convert.write(stream, "a.txt").written == 5


@pytest.mark.parametrize(("count", "expected"), [(50_000, [50_000]), (50_001, [50_000, 1, 2])])
def test_xml_splits_by_itself_at_the_entry_limit(count, expected):
    result = convert.run(
        save("a.txt", "\n".join(pages(count))), output="sitemap.xml.gz", base_url=SITE
    )
    assert counts(result) == expected
    assert locs(convert.read("sitemap.xml.gz")) == pages(count)


def test_xml_splits_by_itself_at_the_byte_limit_counting_escaped_bytes():
    source = save("a.txt", "".join(f"{page}?{'&' * 1900}\n" for page in pages(6000)))
    result = convert.run(source, output="sitemap.xml.gz", base_url=SITE)
    size = len(gzip.decompress(result.files[0].read_bytes()))
    assert 52_428_800 - 10_000 < size <= 52_428_800
    assert sum(counts(result)[:2]) == 6000


def test_xml_splits_by_itself_at_the_news_limit():
    entries = [{"loc": page, "news": NEWS if n % 2 else None} for n, page in enumerate(pages(2010))]
    assert counts(convert.write(entries, "news.xml", base_url=SITE)) == [2001, 9, 2]


def test_a_file_may_fill_its_bytes_exactly():
    size = len(written(pages(3), "xml")[0])
    assert counts(convert.write(pages(3), "a.xml", max_bytes=size)) == [3]
    assert counts(convert.write(pages(3), "a.xml", max_bytes=size - 1, base_url=SITE)) == [2, 1, 2]
    with pytest.raises(convert.OutputError, match="alone is more"):
        convert.write(pages(3), "a.xml", max_bytes=100)


@pytest.mark.parametrize(
    "address", [{"base_url": f"{SITE}/maps"}, {"base_url": A, "files_url": f"{SITE}/maps/"}]
)
def test_the_index_lists_each_shard_with_its_newest_date(address):
    dates = ["2024-03-05T23:00:00-05:00", "2024-03-06T01:00:00Z", None, None]
    convert.write(
        ({"loc": A, "lastmod": text} for text in dates), "my map.xml", max_urls=2, **address
    )
    assert [entry.to_dict() for entry in convert.read("my map.xml", no_follow=True)] == [
        {"loc": f"{SITE}/maps/my%20map-00001.xml", "lastmod": dates[0]},
        {"loc": f"{SITE}/maps/my%20map-00002.xml"},
    ]


def test_other_formats_get_numbered_shards_and_an_index_on_request():
    convert.write(pages(3), "a.txt.gz", max_urls=2, index="i.xml", base_url=SITE)
    convert.write(pages(1), "b.csv", split=True)
    assert list(files()) == [
        ".a.txt.gz.files",
        ".b.csv.files",
        "a-00001.txt.gz",
        "a-00002.txt.gz",
        "b-00001.csv",
        "i.xml",
    ]
    assert locs(convert.read("i.xml")) == pages(3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "new/a.xml", "--max-urls", 2], f"try --base-url {SITE}/"),
        (["-t", "xml", "--max-urls", 2], "pass -o FILE to split it, or --no-split"),
        (["-o", "a.xml", "--include", "nothing"], "--allow-empty"),
        (["-o", "a.txt", "--include", "nothing"], "--allow-empty"),
        (["-o", "a.atom", "--include", "nothing"], "--allow-empty"),
        (["-o", "."], "is a folder"),
    ],
)
def test_refusals_say_what_to_do_and_leave_nothing(arguments, message):
    done = cli(SAMPLES / "pages.xml", *arguments)
    assert (done.code, os.listdir()) == (1, [])
    assert message in done.err
    assert "</urlset>" not in done.out


def test_allow_empty():
    assert counts(convert.write([], "a.xml", allow_empty=True)) == [0]


def test_mixed_hosts_and_files_past_the_limits_are_reported():
    _, report = written([*pages(50_001), "https://other.example/"], "txt")
    assert report.counts == {"mixed-hosts": 1, "over-limit": 1}
    assert written(pages(50_001), "xml", no_split=True)[1].counts == {"over-limit": 1}


def test_stale_shards_are_removed_and_nothing_else():
    convert.write(pages(4), "s.xml", max_urls=1, base_url=SITE)
    Path("s-00003.xml").unlink()
    bystanders = ["s-00009.xml", "s-00003.xml.gz", "s-3.xml", "t-00003.xml"]
    for name in bystanders:
        save(name, "mine")
    convert.write(pages(2), "s.xml", max_urls=1, base_url=SITE)
    assert set(files()) == {"s.xml", "s-00001.xml", "s-00002.xml", *bystanders}
    convert.write(pages(1), "s.xml")
    assert set(files()) == {"s.xml", *bystanders}
    save("s-00001.xml", "mine")
    convert.write(pages(1), "s.xml")
    assert "s-00001.xml" in files()


def test_stale_shards_without_an_index_are_those_in_the_hidden_list():
    convert.write(pages(4), "s.csv", max_urls=1)
    convert.write(pages(2), "s.csv", max_urls=1)
    assert list(files()) == [".s.csv.files", "s-00001.csv", "s-00002.csv"]


def test_a_shard_set_can_be_rewritten_in_place():
    convert.write(pages(9), "s.xml", max_urls=2, base_url=SITE)
    assert counts(convert.run("s.xml", output="s.xml", max_urls=5, base_url=SITE)) == [5, 4, 2]
    assert (locs(convert.read("s.xml")), len(files())) == (pages(9), 3)


def test_permissions_and_links_are_as_after_a_plain_write():
    Path(save("real/old.xml", "")).chmod(0o604)
    Path("link.xml").symlink_to("real/old.xml")
    assert (
        run_process(
            "-o", "link.xml", "--max-urls", 1, "--base-url", SITE, stdin=f"{A}\n{B}", umask=0o027
        ).code
        == 0
    )
    assert Path("link.xml").is_symlink()
    modes = {name: stat.S_IMODE(os.stat(name).st_mode) for name in files()}
    assert modes == {
        "link.xml": 0o604,
        "real/old.xml": 0o604,
        "real/old-00001.xml": 0o604,
        "real/old-00002.xml": 0o604,
    }


@pytest.mark.parametrize(
    ("good", "output", "code"), [(9, "b.xml", 3), (8, "b.xml", 1), (99, "a.xml", 1)]
)
def test_too_much_left_out_fails_unless_keep_going(good, output, code):
    save("a.xml", urlset(*pages(good), url("")))
    before = files()
    assert cli("a.xml", "-o", output).code == code
    assert (files() == before) == (code == 1)
    assert cli("a.xml", "-o", output, "--keep-going").code == 3
    assert locs(convert.read(output)) == pages(good)


def test_devices_are_written_directly():
    with open(save("log", "before\n"), "ab") as log:
        assert run_process("-o", "/dev/stdout", "-t", "txt", stdin=A, stdout=log).code == 0
    assert files() == {"log": f"before\n{A}\n".encode()}
    assert "No space left" in run_process("-o", "/dev/full", stdin=A).err


def test_an_input_is_known_through_a_generator_and_as_an_open_file():
    name, report = save("a.xml", urlset(*pages(99), url(""))), convert.Report()
    with open(os.open(name, os.O_RDONLY), "rb") as nameless:
        entries = (entry for entry in convert.read(nameless, report=report))
        with pytest.raises(convert.LossError, match="overwrite the input"):
            convert.write(entries, name, report=report)


def test_losses_count_from_the_start_of_the_stream_and_not_of_the_report():
    report = convert.Report()
    stream = convert.read(save("a.xml", urlset(url(""), A, B)), report=report)
    next(stream)
    with pytest.raises(convert.LossError, match="1 of 3"):
        convert.write(stream, "b.xml")
    assert convert.write([A], "b.xml", report=report).written == 1
