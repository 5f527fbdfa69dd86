"""A run replaces or removes only its named outputs and their shards, even after a SIGKILL."""

import os
import random
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from lxml import etree

import convert
from convert.storage.local.staging import Removal, StagedFile
from tests.support import SITE, A, B, files, index, locs, pages, save, urlset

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


def test_a_file_that_nothing_lists_is_not_replaced_unless_it_is_just_what_we_would_write():
    write(pages(2), "s.xml", max_urls=1)
    os.remove("s.xml")
    refused(r"s-00001\.xml: other-output.* and 1 more", [A, B], "s.xml", max_urls=1)
    assert write(pages(2), "s.xml", max_urls=1).report.changed == ["s.xml"]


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
    assert list(files()) == ["i.xml", "s-00001.txt.gz"]


class Killed(BaseException):
    pass


@contextmanager
def killed_after(changes):
    """Leave the folder as a SIGKILL would that came after so many of a commit's changes."""

    def counting(apply):
        def counted(change):
            nonlocal changes
            if not changes:
                shutil.copytree(".", snapshot, dirs_exist_ok=True)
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
            for name in files():
                os.remove(name)
            shutil.copytree(snapshot, ".", dirs_exist_ok=True)


@pytest.mark.parametrize("changes", range(8))
@pytest.mark.parametrize(("first", "second"), [(1, 4), (4, 2)])
@pytest.mark.parametrize("output", [{"output": "s.xml"}, {"output": "s.csv"}, {"output": "s.txt", "split_by": "host"}], ids=str)  # fmt: skip
def test_the_next_run_recovers_wherever_a_run_was_killed(output, first, second, changes):
    write(pages(first), max_urls=1, **output)
    with killed_after(changes):
        write(pages(second), max_urls=1, **output)
    written = write(BLOG, max_urls=1, **output).files
    assert set(files()) - {".s.txt.files"} == set(map(str, written))


def listed_by(name):
    root = etree.parse(name).getroot()
    found = [loc.text.rpartition("/")[2] for loc in root.iter("{*}loc")]
    return found if root.tag.endswith("sitemapindex") else []


def random_run(chance, output):
    """Perform a conversion or an `index`, and return the files that it says it wrote."""
    if output == "all.xml" or (output == "s.xml" and chance.random() < 0.1):
        inputs = chance.sample(["s.xml", "s-a.xml", "s-a-b.xml", "."], chance.randint(1, 2))
        return convert.index(inputs, output=output, base_url=SITE).files
    sections = chance.choices(["a", "a", "b", "a-b", "long"], k=chance.randint(1, 4))
    entries = [
        f"{SITE}/{section}/{'x' * (3000 if section == 'long' else chance.randint(1, 1000))}"
        for section in sections
    ]
    options = chance.choice([{}, {"max_urls": 1}, {"max_urls": 2}, {"split_by": "section"}])
    options["base_url"] = chance.choice([SITE, SITE, "https://new.example/maps/"])
    with killed_after(chance.choice([-1] * 9 + [1, 2, 3])):
        return write(entries, output, report=convert.Report(), **options).files
    return []


def visible():
    return {name: data for name, data in files().items() if not name.startswith(".")}


@pytest.mark.parametrize("seed", range(30))
def test_no_sequence_of_runs_harms_another_output(seed):
    chance, writers = random.Random(seed), {}  # `writers` has the output that made each file.
    for _ in range(30):
        before = visible()
        output = chance.choice(["s.xml", "s-a.xml", "s-a-b.xml", "s.txt", "s-a.txt", "all.xml"])
        try:
            written = random_run(chance, output)
        except convert.ConvertError:
            assert visible() == before
            continue
        after = visible()
        touched = {name for name in before if after.get(name) != before[name]}
        assert {writers[name] for name in touched} <= {output}
        writers |= dict.fromkeys([*map(str, written), *(after.keys() - before.keys())], output)
        for name in after:
            for child in listed_by(name) if name.endswith(".xml") else ():
                assert len(etree.parse(child).getroot()), f"{name} lists an empty {child}"
    assert len(set(writers.values())) >= 3
