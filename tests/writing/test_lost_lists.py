"""Publishing goes on being safe where lists of files are lost, or other indexes list the shards."""

import os
from pathlib import Path

import pytest

import convert
from tests.support import SITE, cli, files, locs, pages, save, urlset

BASE = ("--base-url", SITE)
SPLIT = ("--max-urls", 100)


def publish(urls, *options):
    return cli(*options, stdin="\n".join(pages(urls) if isinstance(urls, int) else urls))


def test_shards_without_their_list_are_guarded_against_an_unsplit_run_and_reported():
    publish(300, "-o", "u.txt", *SPLIT)
    os.remove(".u.txt.files")
    assert "it holds 300 entries" in publish(10, "-o", "u.txt").err
    assert "u-00003.txt: left-over" in publish(10, "-o", "u.txt", "--allow-shrink").err
    assert publish(10, "-o", "u.txt").code == 0


def test_shards_are_reported_after_a_generator_has_replaced_their_index():
    job = ("s.xml", "-o", "s.xml", *SPLIT, *BASE)
    save("s.xml", urlset(*pages(300)))
    cli(*job)
    save("s.xml", urlset(*pages(110)))
    assert "s-00003.xml: left-over" in cli(*job).err
    save("s.xml", urlset(*pages(10)))
    assert "s-00001.xml: left-over" in cli(*job).err


def test_a_file_that_only_has_a_number_in_its_name_is_not_the_output():
    save("stores-10115.xml", urlset(*pages(600)))
    assert publish(150, "-o", "stores.xml", *SPLIT, *BASE).code == 0


def test_a_shared_index_does_not_make_another_formats_shards_ours():
    publish(300, "-o", "s.txt", *SPLIT)
    job = ("-o", "s.xml", "--index", "all.xml", *SPLIT, *BASE, "--allow-shrink")
    publish(300, *job)
    cli("index", "all.xml", *sorted(Path().glob("s-*.txt")), "-o", "all.xml", *BASE)
    assert publish(300, *job).code == 0
    assert len(list(Path().glob("s-*.txt"))) == 3


def test_splitting_in_place_spares_the_shards_that_another_outputs_index_lists():
    publish(150, "-o", "s-page.xml", "--index", "pages.xml", *SPLIT, *BASE)
    os.remove(".s-page.xml.files")
    save("s.xml", urlset(f"{SITE}/page/x", f"{SITE}/shop/y"))
    assert "other-output" in cli("s.xml", "-o", "s.xml", "--split-by", "section", *BASE).err
    assert locs(convert.read("pages.xml")) == pages(150)


def test_a_generators_file_can_be_split_again_while_an_index_gathers_its_shards():
    for _ in range(2):
        save("s-blog.xml", urlset(*pages(150)))
        assert cli("s-blog.xml", "-o", "s-blog.xml", *SPLIT, *BASE).code == 0
        assert cli("index", "s-blog.xml", "-o", "s.xml", *BASE).code == 0


def test_a_link_with_a_shards_name_does_not_get_its_target_replaced():
    save("pages.xml", urlset(*pages(300)))
    os.symlink("pages.xml", "s-00001.xml")
    assert "other-output" in publish(200, "-o", "s.xml", *SPLIT, *BASE).err
    assert locs(convert.read("pages.xml")) == pages(300)


def test_a_shard_in_a_linked_folder_stays_while_the_sites_index_lists_it():
    save("pub/robots.txt", "")
    os.mkdir("maps")
    os.symlink("../maps", "pub/maps")
    job = ("-o", "pub/maps/s.xml", *SPLIT, "--base-url", f"{SITE}/maps/")
    publish(300, *job)
    cli("index", "pub/maps/s.xml", "-o", "pub/all.xml", *BASE)
    assert "still-listed" in publish(200, *job).err
    assert Path("maps/s-00003.xml").exists()


def test_an_index_that_is_its_own_input_stops_listing_a_dropped_shard():
    publish(300, "-o", "p.xml", *SPLIT, *BASE)
    cli("index", "p.xml", "-o", "all.xml", *BASE)
    publish(200, "-o", "p.xml", *SPLIT, *BASE)
    assert cli("index", "all.xml", "p.xml", "-o", "all.xml", *BASE).code == 0
    assert "p-00003" not in Path("all.xml").read_text()


def test_an_output_without_a_suffix_may_have_keys_with_dots():
    for _ in range(2):
        assert publish(3, "-t", "txt", "--split-by", "host", "-o", "out").code == 0
    assert set(files()) == {"out-example.com-00001", ".out.files"}


@pytest.mark.parametrize(
    ("option", "code"), [("--recompress", "left-over"), ("-tcsv", "stray-file")]
)
def test_a_batch_reports_the_shards_that_its_inputs_no_longer_have(option, code):
    for count in (300, 200):
        publish(count, "-o", "in/s.xml", *SPLIT, *BASE)
        done = cli("in", "--out-dir", "out", option)
    assert done.err.count(f": {code}: ") == 1
    assert "s-00003" in done.err
