"""Runs on one output take turns."""

import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

import convert
from tests.support import SITE, A, B, files, locs, pages, run_process, save, start, wait_until

MERGE = ("out/s.xml", "-", "--dedupe", "-o", "out/s.xml", "-q")


@pytest.mark.parametrize("count", [2, 8])
def test_overlapping_merges_lose_no_update(count):
    convert.write([A], "out/s.xml")
    with ExitStack() as stack:
        runs = [stack.enter_context(start(*MERGE))]
        wait_until(Path("out/.s.xml.lock").exists)
        runs += [stack.enter_context(start(*MERGE)) for _ in range(count - 1)]
        for waiting in runs[1:]:
            assert (
                waiting.stderr.readline() == b"out/s.xml: waiting for another run that writes it\n"
            )
        for run, page in zip(runs, pages(count), strict=True):
            run.stdin.write(page.encode())
            run.stdin.close()
        assert [run.wait(60) for run in runs] == [0] * count
    assert sorted(locs(convert.read("out/s.xml"))) == [A, *pages(count)]
    assert os.listdir("out") == ["s.xml"]


def test_other_outputs_in_the_folder_do_not_wait():
    with start("-o", "out/s.xml") as first:
        wait_until(Path("out/.s.xml.lock").exists)
        assert run_process("-o", "out/t.xml", "-q", stdin=A).err == ""
        first.communicate(B.encode(), timeout=60)
    assert sorted(os.listdir("out")) == ["s.xml", "t.xml"]


def test_what_a_killed_run_left_is_swept_and_nothing_else():
    arguments = ("-o", "out/s.xml", "--max-urls", 1000, "--base-url", SITE, "--report", "out/r")
    bystanders = [save(f"out/{name}", "") for name in (".s.xml.swp", ".t.xml.0123456789ab.tmp")]
    with start(*arguments) as killed:
        killed.stdin.write("\n".join(pages(20_000)).encode())
        killed.stdin.flush()
        wait_until(lambda: len(os.listdir("out")) > 10)
        killed.kill()
    assert run_process(*arguments, stdin=A).code == 0
    assert set(files()) == {"out/s.xml", "out/r", *bystanders}


def test_a_stream_that_was_left_open_does_not_block_its_own_thread():
    left = convert.rewrite([A, B], redirects="r.csv")
    next(left)
    assert locs(convert.rewrite([B], redirects="r.csv")) == [B]
    left.close()
    assert list(files()) == ["r.csv"]


def test_the_first_shard_is_whole_through_a_link_to_another_file_system():
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == os.stat(".").st_dev:
        pytest.skip("there is no second file system")
    elsewhere = tempfile.mkdtemp(dir="/dev/shm")
    try:
        Path("s.xml.gz").symlink_to(f"{elsewhere}/real.xml.gz")
        Path("robots.txt").touch()  # The shards stay with the link, since only that is served.
        done = run_process("-o", "s.xml.gz", "--base-url", SITE, stdin="\n".join(pages(50_001)))
        assert (done.code, locs(convert.read("s.xml.gz"))) == (0, pages(50_001))
        assert os.listdir(elsewhere) == ["real.xml.gz"]
    finally:
        shutil.rmtree(elsewhere)
