"""A run replaces or removes only its named outputs and their shards, even after a SIGKILL."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import convert
from convert.storage.local.staging import Removal, StagedFile
from tests.support import SITE, A, B, cli, files, index, locs, pages, save, urlset

BLOG = [f"{SITE}/blog/{number}" for number in range(3)]


def write(entries, output, **options):
    return convert.write(entries, output, **{"base_url": SITE, "keep_going": True} | options)


def refused(message, *arguments, job=write, **options):
    before = files()
    with pytest.raises(convert.ConvertError, match=message):
        job(*arguments, **options)
    assert files() == before


@pytest.mark.parametrize("more", [{}, {"index": "i.xml"}], ids=str)
@pytest.mark.parametrize("suffix", ["xml", "txt"])
def test_an_output_that_grows_does_not_take_the_shard_of_a_key(suffix, more):
    write(BLOG, f"s.{suffix}", split_by="section", **more)
    refused(f"s-blog-00001.{suffix}: other-output", pages(3), f"s-blog.{suffix}", max_urls=2)


def test_two_outputs_with_keys_do_not_collide():
    write([f"{SITE}/de-blog/a"], "s.xml", split_by="section")
    refused("other-output", BLOG, "s-de.xml", split_by="section")


def test_a_generator_may_rewrite_the_file_that_is_split_in_place():
    for count in (5, 6, 3):
        save("s.xml", urlset(*pages(count)))
        report = convert.run("s.xml", output="s.xml", max_urls=2, base_url=SITE).report
        assert locs(convert.read("s.xml")) == pages(count)
    assert (report.has_findings, [(p.code, p.source) for p in report.problems]) == (
        False,
        [("left-over", "s-00003.xml")],
    )


def test_a_file_that_no_list_names_stays_and_is_a_doubt_where_there_is_no_index():
    save("report-00002.csv", "mine")
    for _ in range(2):
        done = cli("--split", "-o", "report.csv", stdin=A)
        assert (done.code, files()["report-00002.csv"]) == (3, b"mine")
        assert done.err.startswith("report-00002.csv: stray-file:")


def test_the_file_that_is_split_into_tables_is_no_stray_file():
    convert.write(pages(3), "big.csv")
    assert cli("big.csv", "--max-urls", 2, "-o", "big.csv").code == 0
    assert cli("--max-urls", 2, "-o", "big.csv", stdin="\n".join(pages(3))).code == 3
    assert "big.csv" in files()


@pytest.mark.parametrize(
    "change", [{"recompress": True}, {"stylesheet": "/s.xsl", "no_follow": True}], ids=str
)
def test_an_index_with_keys_may_be_rewritten_by_anyone(change):
    write([*BLOG, f"{SITE}/shop/a"], "s.xml", split_by="section")
    convert.run("s.xml", output="s.xml", **change)
    assert write(BLOG, "s.xml", split_by="section").report.removed == ["s-shop-00001.xml"]


def test_a_shard_that_two_lists_name_belongs_to_the_longer_name():
    write(pages(2), "s-blog.xml", max_urls=1)
    convert.index("s-blog.xml", output="s.xml", base_url=SITE)
    refused("s-blog.xml has it", BLOG, "s.xml", split_by="section", allow_shrink=True)
    write([A, B], "s-blog.xml", max_urls=1)
    write([A], "s.xml", allow_shrink=True)
    assert locs(convert.read("s-blog.xml")) == [A, B]


def test_an_output_with_its_own_index_is_protected_without_hidden_files():
    write(BLOG, "s.xml", split_by="section", index="i.xml")
    write([A], "s-shop.xml", index="j.xml")
    os.remove(".s-shop.xml.files")
    refused("j.xml has it", [*BLOG, f"{SITE}/shop/a"], "s.xml", split_by="section", index="i.xml")


@pytest.mark.parametrize("is_link_served", [False, True])
def test_shards_lie_with_the_index_that_a_link_leads_to_unless_only_the_link_is_served(
    is_link_served,
):
    save("real/s.xml", urlset(*pages(200)))
    save("public/robots.txt" if is_link_served else "public/other", "")
    Path("public/link.xml").symlink_to("../real/s.xml")
    for count in (200, 150):
        write(pages(count), "public/link.xml", max_urls=50)
        assert locs(convert.read("public/link.xml")) == pages(count)
        refused(f"holds {count} entries", [A], "public/link.xml", split_by="host")
    stem = "public/link" if is_link_served else "real/s"
    assert [name for name in files() if "-0" in name] == [f"{stem}-0000{n}.xml" for n in (1, 2, 3)]


def test_shards_that_lie_beside_a_link_already_stay_there():
    write(pages(3), "link.xml", max_urls=1)
    os.renames("link.xml", "real/s.xml")
    Path("link.xml").symlink_to("real/s.xml")
    write(pages(2), "link.xml", max_urls=1)
    assert list(files()) == ["link-00001.xml", "link-00002.xml", "link.xml", "real/s.xml"]


def test_an_index_does_not_replace_pages():
    write(pages(90), "p/sitemap.xml")
    write([A], "p/news.xml")
    refused("holds pages", "p", job=convert.index, output="p/sitemap.xml", base_url=SITE)
    refused("holds pages", [A], "p/a.xml", index="p/sitemap.xml")


@pytest.mark.parametrize("to", ["xml", "txt", "html", "csv"])
def test_a_conversion_does_not_unlist_what_was_joined_into_its_index(to):
    write(pages(2), "s.xml", max_urls=1)
    write([A], "news.xml")
    convert.index("s.xml", "news.xml", output="s.xml", base_url=SITE)
    refused(rf"it lists {SITE}/news\.xml.* would unlist", pages(2), "s.xml", to=to)


def test_an_index_may_be_replaced_by_the_entries_of_all_its_children():
    save("s.xml", index(f"{SITE}/a.xml", f"{SITE}/b.xml"))
    children = {save("a.xml", urlset(A)), save("b.xml", urlset(B))}
    refused(
        "b.xml, which this run would unlist",
        "s.xml",
        job=convert.run,
        output="s.xml",
        children="a.xml",
    )
    convert.run("s.xml", output="s.xml")
    assert (locs(convert.read("s.xml")), set(files())) == ([A, B], {"s.xml", *children})


@pytest.mark.parametrize("folder", ["", "blog/"])
def test_a_shard_that_another_index_lists_stays_until_that_is_written_again(folder):
    def publish(count):
        return write(pages(count), f"{folder}s.xml", max_urls=1, base_url=f"{SITE}/{folder}").report

    publish(3)
    convert.index(f"{folder}s.xml", output="all.xml", base_url=SITE)
    assert (publish(2).counts, locs(convert.read("all.xml"))) == ({"still-listed": 1}, pages(3))
    convert.index(".", output="all.xml", base_url=SITE)
    assert locs(convert.read("all.xml")) == pages(2)
    assert publish(2).removed == [f"{folder}s-00003.xml"]
    assert [name for name in files() if Path(name).name.startswith(".")] == []


def test_a_batch_keeps_a_shard_for_an_index_that_is_not_its_own():
    def publish(count):
        source = save("in/a.txt", "\n".join(pages(count)))
        convert.batch(source, out_dir="out", to="xml", max_urls=1, base_url=SITE)

    publish(3)
    convert.index("out", output="out/all.xml", base_url=SITE)
    publish(2)
    assert locs(convert.read("out/all.xml")) == pages(3)


def test_shards_go_when_the_suffix_changes_under_one_index():
    write(pages(2), "s.txt", max_urls=1, index="i.xml")
    write(pages(2), "s.txt.gz", index="i.xml")
    assert list(files()) == [".s.txt.gz.files", "i.xml", "s-00001.txt.gz"]


class Killed(BaseException):
    pass


@contextmanager
def killed_after(changes):
    """Leave the folder as a SIGKILL would that came after so many of a commit's changes."""

    def counting(apply):
        def counted(change):
            nonlocal changes
            if not changes:
                shutil.copytree(".", snapshot, symlinks=True, dirs_exist_ok=True)
                raise Killed
            changes -= 1
            apply(change)

        return counted

    with tempfile.TemporaryDirectory() as snapshot, pytest.MonkeyPatch.context() as patch:
        for kind in (StagedFile, Removal):
            patch.setattr(kind, "apply", counting(kind.apply))
        try:
            yield
        except Killed:
            for path in [each for each in Path().rglob("*") if not each.is_dir()]:
                path.unlink()
            shutil.copytree(snapshot, ".", symlinks=True, dirs_exist_ok=True)


@pytest.mark.parametrize("changes", range(8))
@pytest.mark.parametrize(("first", "second"), [(1, 4), (4, 2)])
@pytest.mark.parametrize("output", [{"output": "s.xml"}, {"output": "s.csv"}, {"output": "s.txt", "split_by": "host"}], ids=str)  # fmt: skip
def test_the_next_run_recovers_wherever_a_run_was_killed(output, first, second, changes):
    write(pages(first), max_urls=1, **output)
    with killed_after(changes):
        write(pages(second), max_urls=1, **output)
    written = write(BLOG, max_urls=1, **output).files
    assert set(files()) - {".s.txt.files", ".s.csv.files"} == set(map(str, written))
