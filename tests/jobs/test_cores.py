"""Workers read for one output. tests/test_pieces.py checks that no result changes."""

import gzip
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import convert
from convert.jobs import cores
from convert.jobs.workers import Worker
from tests.support import (
    COMMAND,
    SAMPLES,
    SITE,
    cli,
    files,
    index,
    locs,
    pages,
    rss,
    save,
    url,
    urlset,
)


@pytest.fixture
def started(monkeypatch):
    """The workers that were started."""
    workers, start = [], Worker.start
    monkeypatch.setattr(Worker, "start", lambda: workers.append(start()) or workers[-1])
    yield workers
    assert [worker for worker in workers if worker._process.poll() is None] == []


@pytest.fixture
def taken(monkeypatch, started):
    """The entries that the run took from workers, which get every file here, however small."""
    entries, unpack = [], cores.unpack_lines
    monkeypatch.setattr(
        cores, "unpack_lines", lambda data: entries.extend(unpack(data)) or unpack(data)
    )
    monkeypatch.setattr(cores, "_WORTH_STARTING", 0)
    monkeypatch.setattr("convert.jobs.run.may_use_workers", lambda inputs: True)
    monkeypatch.setattr(cores, "_LARGEST_FOR_MAIN", 0)
    monkeypatch.setattr("convert.reading.upcoming._SMALLEST_FOR_WORKER", 0)
    return entries


def site(count=5, size=10, more=""):
    """Save gzipped shards, and return the name of their index."""
    for shard in range(count):
        text = urlset(*(url(f"{SITE}/{shard}/{page}", more) for page in range(size)))
        save(f"in/{shard}.xml.gz", gzip.compress(text.encode()))
    return save("in/index.xml", index(*(f"{SITE}/{shard}.xml.gz" for shard in range(count))))


def assert_as_with_one_job(*arguments, jobs=3):
    outcomes = []
    for each in (1, jobs):
        shutil.rmtree("out", ignore_errors=True)
        done = cli(*arguments, "--jobs", each, "--report=out/report", "--rejects=out/rejects")
        outcomes.append((done.code, done.raw, done.err, files("out")))
    assert outcomes[1] == outcomes[0]
    return done


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["-o", "out/s.xml.gz", "--max-urls=7", "--base-url", SITE, "--dedupe"],
        ["-t", "csv", "--flat", "--sort=loc", "--reverse", "--with-source"],
        ["-o", "out/s.txt", "--split-by=section", f"--rewrite={SITE}=https://example.org"],
    ],
    ids=str,
)
def test_workers_read_for_every_stage_and_format(options, taken):
    assert assert_as_with_one_job(site(more="<priority>high</priority>"), *options).code in (0, 3)
    assert len(taken) == 50


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.glob("*.*")))
def test_a_worker_reads_each_sample_as_the_run_does(name, taken):
    done = assert_as_with_one_job(SAMPLES / name, "--with-source", jobs=2)
    assert len(taken) == len(done.locs)


def test_a_worker_reads_chosen_columns_and_paged_feeds(taken):
    template = "--column=loc=https://shop.example/{category}/{slug}"
    assert len(assert_as_with_one_job(SAMPLES / "products.csv", template).locs) == len(taken) > 0
    link = f'<link xmlns="http://www.w3.org/2005/Atom" rel="next" href="{SITE}/2"/></channel>'
    feed = save("feed.rss", rss(f"<link>{SITE}/a</link>").replace("</channel>", link))
    assert "more-pages" in assert_as_with_one_job(feed).err


@pytest.mark.parametrize(("options", "code"), [([], 1), (["--keep-going"], 3)])
def test_a_file_that_fails_midway_fails_in_its_turn(options, code, taken):
    name = site()
    save("in/2.xml.gz", urlset(*pages(40_000))[:-30])
    assert assert_as_with_one_job(name, *options).code == code
    assert len(taken) > 10_000


@pytest.mark.parametrize("after", [0, 1, 2, 5])
def test_the_run_does_the_rest_for_a_worker_that_is_killed(after, taken, monkeypatch):
    take, calls = Worker.take, iter(range(10**6))

    def take_or_kill(worker):
        if next(calls) == after:
            worker._process.kill()
        return take(worker)

    monkeypatch.setattr(Worker, "take", take_or_kill)
    done = assert_as_with_one_job(site(2, 30_000, "<changefreq>Daily</changefreq>"), jobs=2)
    assert (len(done.locs), len(taken) < 60_000) == (60_000, True)


def test_a_file_that_changes_after_a_worker_has_read_it_is_read_again(taken):
    class Replacing(convert.Report):
        def add_problem(self, problem):
            time.sleep(0.5)
            save("b.txt", f"{SITE}/newer")

    names = save("a.txt", f"N/A\n{SITE}/a"), save("b.txt", f"{SITE}/old")
    convert.run(names, output="c.txt", jobs=2, keep_going=True, from_="txt", report=Replacing())
    assert files()["c.txt"].decode() == f"{SITE}/a\n{SITE}/newer\n"


def test_files_that_are_skipped_or_come_between_keep_their_order(taken):
    names = (
        save("last.txt", f"{SITE}/last"),
        save("bad.xml", "oops"),
        site(),
        "in/1.xml.gz",
        "last.txt",
    )
    assert len(assert_as_with_one_job(*names, "--keep-going", "--children=[0-2]").locs) == 32
    assert len(taken) >= 31


def test_a_limit_ends_the_workers_at_once(taken):
    assert len(assert_as_with_one_job(site(4, 50_000), "--limit=3").locs) == 3


def test_a_run_that_waits_for_its_workers_reads_some_files_itself(taken, monkeypatch):
    monkeypatch.setattr(cores, "_LARGEST_FOR_MAIN", 10**9)
    monkeypatch.setattr(cores, "_BUSY_FRACTION", 100)
    assert len(assert_as_with_one_job(site(12), jobs=2).locs) == 120
    assert 50 <= len(taken) <= 90


def test_only_a_large_input_on_several_cores_starts_workers(started, monkeypatch):
    name = site(4, 2000)
    monkeypatch.setattr(cores, "usable_cores", lambda: 2)
    assert (cli(name).code, cli(name, "--jobs=2").code, started) == (0, 0, [])
    monkeypatch.setattr(cores, "_WORTH_STARTING", 1000)
    monkeypatch.setattr("convert.reading.upcoming._SMALLEST_FOR_WORKER", 1000)
    assert (convert.run(name, output="a.jsonl").written, started) == (8000, [])
    assert (cli(name).code, len(started)) == (0, 1)
    monkeypatch.setattr(cores, "usable_cores", lambda: 1)
    assert (cli(name).code, len(started)) == (0, 1)


def test_threads_may_run_with_workers_side_by_side(taken):
    name, main = Path(site()), sys.modules["__main__"]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: convert.run(name, output=f"{n}.txt", jobs=2), range(8)))
    assert (sys.modules["__main__"], len(taken)) == (main, 400)
    assert {len(locs(convert.read(f"{n}.txt"))) for n in range(8)} == {50}


def test_workers_need_no_temporary_files(taken):
    os.mkdir("temp")
    seen = []
    report = convert.Report(on_progress=lambda *_: seen.extend(os.listdir("temp")))
    assert convert.run(site(), output="a.xml", jobs=3, temp_dir="temp", report=report).written
    assert (seen, len(taken)) == ([], 50)


def test_an_open_file_is_read_from_where_it_stands(taken):
    name = save("a.txt", "\n".join(pages(100)))
    with open(name, "rb") as file:
        file.readline()
        assert convert.run(file, name, output="b.txt", jobs=2).written == 199


@pytest.mark.parametrize("batch", [[], ["b.txt", "--out-dir=out"]], ids=str)
def test_a_link_to_standard_input_is_not_given_to_a_worker(batch):
    os.symlink("/dev/stdin", "link.txt")
    save("b.txt", f"{SITE}/b")
    with open(save("a.txt", "\n".join(pages(1_200_000))), "rb") as stdin:
        command = [*COMMAND, "link.txt", *batch, "--jobs=2"]
        done = subprocess.run(command, stdin=stdin, capture_output=True, timeout=120)
    assert (done.returncode, b"1,200,00" in done.stderr) == (0, True)


def test_one_worker_serves_past_indexes_and_broken_files(taken, started, monkeypatch):
    monkeypatch.setattr("convert.reading.upcoming._SMALLEST_FOR_WORKER", 1000)
    names = []
    for number in range(5):
        save(f"{number}/child.xml", urlset(*pages(50)))
        names += (
            save(f"{number}/i.xml", index(f"{SITE}/child.xml")),
            save(f"{number}.xml", urlset(*pages(50))[:-9]),
        )
    assert_as_with_one_job(*names, "--keep-going", jobs=2)
    assert (len(started), len(taken) >= 250) == (1, True)


def test_progress_counts_each_byte_once(taken):
    seen = []
    report = convert.Report(on_progress=lambda *counts: seen.append(counts))
    convert.run(save("a.txt", "\n".join(pages(20_000))), output="b.txt", jobs=2, report=report)
    assert seen[-1] == (os.path.getsize("a.txt"),) * 2
