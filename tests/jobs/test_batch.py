import gzip
import json
import os
import shutil
from concurrent.futures import Executor
from contextlib import chdir
from pathlib import Path

import pytest

import convert
from tests.support import (
    SITE,
    A,
    B,
    C,
    cli,
    files,
    index,
    locs,
    pages,
    run_process,
    save,
    start,
    urlset,
    wait_until,
)


@pytest.fixture(autouse=True)
def _folder():
    save("in/i.xml", index(f"{SITE}/a.xml", f"{SITE}/de/b.xml.gz"))
    save("in/a.xml", urlset(A))
    save("in/de/b.xml.gz", gzip.compress(urlset(B).encode()))
    save("in/.hidden", "")


@pytest.mark.parametrize("jobs", [1, 2])
def test_keeps_the_layout_and_points_the_index_at_the_new_names(jobs):
    done = run_process(
        "in",
        "--out-dir",
        "out",
        "-t",
        "xml",
        "--compress",
        "zstd",
        "--jobs",
        jobs,
        "--include",
        "/[ab]$",
    )
    assert done.code == 0
    assert list(files("out")) == ["a.xml.zst", "de/b.xml.zst", "i.xml.zst"]
    assert locs(convert.read("out/i.xml.zst")) == [A, B]


def test_recompress_changes_only_an_index_whose_children_get_new_names():
    convert.batch("in", out_dir="gz", recompress=True, compress="gzip")
    assert gzip.decompress(files("gz")["a.xml.gz"]) == files("in")["a.xml"]
    assert locs(convert.read("gz/i.xml.gz")) == [A, B]
    save("gz/i.xml.gz", kept := index(f"{SITE}/a.xml.gz") + "<!-- mine -->")
    convert.batch("gz", out_dir="gz", recompress=True, compress="gzip", level=9)
    assert gzip.decompress(files("gz")["i.xml.gz"]).decode() == kept


def test_shards_never_touch_another_inputs_output():
    for name in ("s.txt", "s-00001.txt"):
        save(f"more/{name}", f"{A}\n{B}" if name == "s.txt" else C)
    assert (
        cli("more", "--out-dir", "out", "-t", "xml", "--max-urls", 1, "--base-url", SITE).code == 3
    )
    assert locs(convert.read("out/s-00001.xml")) == [C]


def test_one_bad_input_does_not_stop_the_others():
    save("in/b.xml", urlset(A)[:-20])
    save("in/c.txt", "\n".join([*pages(20), "N/A"]))
    sides = (
        "--report",
        "report",
        "--rejects",
        "rejects",
        "--redirects",
        "moved",
        "--rewrite",
        f"{A}={C}",
    )
    done = run_process("in", "--out-dir", "out", "--jobs", 2, *sides)
    assert done.code == 3
    assert "in/b.xml:3: cut-off" in done.err
    assert list(files("out")) == ["a.jsonl", "c.jsonl", "de/b.jsonl"]
    rows = json.loads(files()["report"])["inputs"]
    assert [(row["source"], row["outputs"], bool(row["error"])) for row in rows[:2]] == [
        ("in/a.xml", ["out/a.jsonl"], False),
        ("in/b.xml", [], True),
    ]
    assert len(rows) == 5
    assert json.loads(files()["rejects"])["line"] == 21
    assert files()["moved"].decode() == f"from,to\n{A},{C}\n{A}*,{C}*\n"


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("to", ["xml", "txt"])
def test_an_index_lists_the_shards_of_a_child_that_was_split(jobs, to):
    save("in/de/b.xml.gz", gzip.compress(urlset(*pages(25)).encode()))
    done = run_process(
        "in", "--out-dir", "out", "-t", to, "--max-urls", 2, "--base-url", SITE, "--jobs", jobs
    )
    listed = locs(convert.read(f"out/i.{to}", no_follow=True))
    assert (done.code, listed[1:]) == (0, [f"{SITE}/de/b-{n:05}.{to}" for n in range(1, 14)])
    assert locs(convert.read([url.replace(SITE, "out") for url in listed])) == [A, *pages(25)]


@pytest.mark.parametrize("more", [["-t", "xml"], ["--recompress"]], ids=str)
def test_an_index_whose_child_failed_is_not_published_nor_are_those_above_it(more):
    save("in/de/b.xml.gz", gzip.compress(urlset(B).encode())[:-9])
    save("in/0-top.xml", index(f"{SITE}/i.xml"))
    done = cli("in", "--out-dir", "out", *more)
    assert (done.code, list(files("out"))) == (3, ["a.xml"])
    assert f"in/i.xml: missing-child: its child {SITE}/de/b.xml.gz failed" in done.err


def test_keep_going_publishes_an_index_without_its_failed_child():
    Path("in/de/b.xml.gz").write_text(urlset())
    assert cli("in", "--out-dir", "out", "-t", "xml", "--keep-going").code == 3
    assert locs(convert.read("out/i.xml")) == [A]


@pytest.mark.parametrize("to", ["xml", "txt"])
def test_an_index_keeps_a_failed_childs_files_and_follows_the_other_children(to):
    arguments = "in", "--out-dir=out", "-t", to, "--max-urls=2", "--base-url", SITE
    save("in/a.xml", urlset(*pages(5)))
    save("in/de/b.xml.gz", urlset(A, B, C))
    assert cli(*arguments).code == 0
    save("in/a.xml", urlset(*pages(3)))
    save("in/de/b.xml.gz", urlset(C, B)[:-20])
    done = cli(*arguments)
    assert (done.code, "remove it" in done.err) == (3, False)
    listed = locs(convert.read(f"out/i.{to}", no_follow=True))
    assert locs(convert.read([url.replace(SITE, "out") for url in listed])) == [*pages(3), A, B, C]


@pytest.mark.parametrize("more", [["-t", "xml"], ["--recompress"]], ids=str)
def test_an_index_keeps_the_output_of_a_child_that_has_gone(more):
    arguments = "in", "--out-dir=out", "--compress=zstd", *more
    assert cli(*arguments).code == 0
    os.remove("in/de/b.xml.gz")
    done = cli(*arguments)
    assert (done.code, "absent-child" in done.err) == (3, True)
    assert locs(convert.read("out/i.xml.zst")) == [A, B]


@pytest.mark.parametrize("before", [1, 3])
def test_a_child_that_outgrows_an_index_outside_the_batch_is_a_doubt(before):
    options = "--root=in", "--out-dir=out", "-t", "xml", "--max-urls=2", "--base-url", SITE
    save("in/a.xml", urlset(*pages(before)))
    assert cli("in", *options).code == 0
    assert "out/i.xml: absent-child" in cli(save("in/a.xml", urlset(*pages(5))), *options).err
    assert cli("in/i.xml", *options).code == 0


@pytest.mark.parametrize("name", ["in/de/b.xml.gz", "out/a.jsonl"])
def test_a_side_file_may_name_no_input_and_no_output(name):
    before = files()
    assert (cli("in", "--out-dir", "out", "--report", name).code, files()) == (2, before)


def test_a_report_that_cannot_be_saved_does_not_deny_the_outputs():
    done = cli("in", "--out-dir", "out", "--report", "/dev/full")
    assert (done.code, len(files("out"))) == (3, 2)
    assert "/dev/full: write-failed" in done.err


@pytest.mark.parametrize("to", ["jsonl", "csv", "parquet"])
def test_for_a_table_an_index_stands_for_its_children(to):
    for number, inputs in enumerate([["in"], ["in/i.xml"], ["in/i.xml", "in/a.xml"]]):
        convert.batch(inputs, out_dir=f"out{number}", to=to)
        assert list(files(f"out{number}")) == [f"a.{to}", f"de/b.{to}"]
    save(f"out1/i.{to}", "")
    assert f"out1/i.{to}: stray-file" in cli("in/i.xml", "--out-dir=out1", "-t", to).err
    convert.batch("in", out_dir="rows", to=to, no_follow=True)
    assert locs(convert.read(f"rows/i.{to}")) == [f"{SITE}/a.xml", f"{SITE}/de/b.xml.gz"]


def test_every_path_reaches_a_worker_in_another_folder():
    class Elsewhere(Executor):
        def map(self, function, tasks):
            with chdir("/"):
                return list(map(function, tasks))

    os.mkdir("temp")
    paths = {"temp_dir": "temp", "rewrite_map": save("map.csv", f"{A},{C}"), "redirects": "r.csv"}
    convert.batch("in", out_dir="out", executor=Elsewhere(), dedupe=True, **paths)
    assert locs(convert.read("out/a.jsonl")) == [C]


def test_workers_end_with_a_parent_that_is_killed_and_the_next_run_sweeps():
    os.mkfifo("slow.txt")
    arguments = ("in/a.xml", "--out-dir", "out", "--jobs", 2, "--rejects", "r")
    with start("slow.txt", *arguments) as process, open("slow.txt", "w") as slow:
        print(*pages(5000), sep="\n", file=slow, flush=True)
        wait_until(lambda: any(Path("out").glob(".slow*tmp")) and Path("out/a.jsonl").exists())
        process.kill()
        assert process.communicate(timeout=60) == (b"", b"")  # The workers hold these pipes too.
    assert run_process(*arguments).code == 0
    assert (os.listdir("out"), list(Path().glob(".*"))) == (["a.jsonl"], [])


def test_without_a_report_a_failure_raises_when_all_is_done():
    save("in/0.xml", "")
    with pytest.raises(convert.InputError, match=r"0\.xml"):
        convert.batch("in", out_dir="out")
    assert len(files("out")) == 2


def test_on_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    save("in/bad.xml", "<html>")
    local, remote = convert.Report(), convert.Report()
    convert.batch("in", out_dir="out", to="xml", report=local)
    expected = files("out")
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with (
        distributed.LocalCluster(**settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.run(os.chdir, "/")
        for _ in range(2):  # The second run must not be answered from Dask's cache.
            shutil.rmtree("out")
            remote = convert.Report()
            convert.batch(
                "in", out_dir="out", to="xml", report=remote, executor=client.get_executor()
            )
            assert files("out") == expected
    assert (
        (remote.written, remote.counts) == (local.written, local.counts) == (4, {"unrecognised": 1})
    )


@pytest.mark.parametrize("broken", ["", index(f"{SITE}/a.xml")[:-10], "<html>502</html>"])
def test_the_shards_that_a_failed_index_lists_are_kept(broken):
    arguments = "in", "--out-dir=out", "-t", "xml", "--max-urls=2", "--base-url", SITE
    save("in/a.xml", urlset(*pages(5)))
    assert cli(*arguments).code == 0
    save("in/a.xml", urlset(A))
    save("in/i.xml", broken)
    assert "still-listed" in cli(*arguments).err
    assert locs(convert.read("out/i.xml")) == [*pages(5), B]


def test_in_place_the_shards_of_an_input_that_has_gone_are_not_split_again():
    arguments = "more", "--out-dir=more", "-t", "csv", "--split", "--allow-empty"
    save("more/a.xml", urlset(A))
    assert cli(*arguments).code == 0
    os.remove("more/a.xml")
    before = files("more")
    assert (cli(*arguments).code, files("more")) == (0, before)
