"""Worker processes help with one output. tests/test_pieces.py checks that no result changes."""

import gzip
import multiprocessing
import os
from pathlib import Path

import pytest

import convert
from convert.jobs import cores
from convert.jobs.pool import Pool
from convert.writing.splitting import Splitter
from tests.support import SITE, cli, files, index, pages, save, url, urlset


@pytest.fixture
def parts(monkeypatch):
    """The number of entries in each part that the run took from a worker."""
    taken, add_part = [], Splitter.add_part

    def counting(splitter, pieces, entries):
        taken.append(entries)
        add_part(splitter, pieces, entries)

    monkeypatch.setattr(Splitter, "add_part", counting)
    return taken


def site(count=5, more=""):
    """Save gzipped shards of ten pages each, and return the name of their index."""
    for shard in range(count):
        text = urlset(*(url(f"{SITE}/{shard}/{page}", more) for page in range(10)))
        save(f"in/{shard}.xml.gz", gzip.compress(text.encode()))
    return save("in/index.xml", index(*(f"{SITE}/{shard}.xml.gz" for shard in range(count))))


def assert_as_with_one_job(*arguments):
    alone, helped = (cli(*arguments, "--jobs", jobs) for jobs in (1, 2))
    assert (helped.code, helped.raw, helped.err) == (alone.code, alone.raw, alone.err)
    return helped


@pytest.fixture(params=multiprocessing.get_all_start_methods())
def _each_start_method(request):
    before = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method(request.param, force=True)
    yield
    multiprocessing.set_start_method(before, force=True)


@pytest.mark.usefixtures("_each_start_method")
def test_workers_convert_all_but_the_first_child(parts):
    os.mkdir("temp")
    assert len(assert_as_with_one_job(site(), "--temp-dir=temp").locs) == 50
    assert (parts, os.listdir("temp"), multiprocessing.active_children()) == ([10] * 4, [], [])


@pytest.mark.parametrize(
    "option",
    [
        "--to=csv",
        "--to=json",
        "--since=30y",
        "--where=lastmod>2020",
        "--exclude=none",
        "--where=loc~/",
    ],
)
def test_workers_select_and_encode(option, parts):
    assert assert_as_with_one_job(site(more="<lastmod>2024-03-05</lastmod>"), option).code == 0
    assert parts == [10] * 4


def test_problems_that_are_no_longer_shown_are_counted_by_workers(parts):
    assert "50" in assert_as_with_one_job(site(more="<priority>high</priority>")).err
    assert parts == [10] * 4


@pytest.mark.parametrize(("options", "code", "count"), [([], 1, 1), (["--keep-going"], 3, 3)])
def test_a_file_that_fails_midway_is_read_by_the_run(options, code, count, parts):
    name = site()
    save("in/2.xml.gz", gzip.compress(urlset(f"{SITE}/early", f"{SITE}/late")[:-30].encode()))
    done = assert_as_with_one_job(name, *options)
    assert (done.code, len(parts), done.locs[20]) == (code, count, f"{SITE}/early")


def test_the_run_itself_reads_an_input_that_the_output_replaces(parts):
    names = [save(f"{n}.csv", f"loc,title\n{SITE}/{n},Tea\n") for n in range(3)]
    assert cli(*names, "-o", "2.csv", "--jobs=2").code == 0
    assert (files()["2.csv"].count(b"Tea"), parts) == (3, [1])


def test_workers_get_no_more_files_when_their_work_keeps_going_to_waste(monkeypatch):
    orders, submit = [], Pool.submit
    monkeypatch.setattr(Pool, "submit", lambda *given: orders.append(given) or submit(*given))
    names = [save(f"{n}.xml", urlset(f"{SITE}/{n}", url("N/A"))) for n in range(40)]
    assert assert_as_with_one_job(*names, "--rejects=rejects").code == 3
    assert files()["rejects"].count(b"\n") == 40
    assert 0 < len(orders) < 20


def die(order):
    os._exit(1)


def test_the_run_does_the_work_of_workers_that_were_killed(parts, monkeypatch):
    monkeypatch.setattr(cores, "_carry_out", die)
    assert (len(assert_as_with_one_job(site(9)).locs), parts) == (90, [])


def test_a_file_that_needs_too_much_temporary_space_is_left_to_the_run(parts, monkeypatch):
    monkeypatch.setattr(cores, "_LARGEST_PART", 1000)
    assert (len(assert_as_with_one_job(site()).locs), parts) == (50, [])


def test_the_command_starts_workers_for_large_input_on_several_cores(parts, monkeypatch):
    name = site()
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    assert (cli(name).code, parts) == (0, [])
    monkeypatch.setattr(cores, "_WORTH_STARTING", 1000)
    assert (convert.run(name, output="a.jsonl").written, parts) == (50, [])
    assert (cli(name, "--out-dir=out").code, parts) == (0, [])
    assert (cli(name).code, len(parts)) == (0, 4)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    assert (cli(name).code, len(parts)) == (0, 4)


def test_the_api_uses_workers_when_asked(parts):
    result = convert.run(Path(site()), output="a.jsonl", jobs=2)
    assert (result.written, result.report.read, len(result.report.inputs)) == (50, 50, 6)
    assert parts == [10] * 4


def test_the_guards_count_what_workers_left_out(parts):
    """Only the first file is read by the run, and it loses too little to be refused."""
    names = [save("first.xml", urlset(*pages(50), *[url("N/A")] * 3))]
    names += [save(f"{n}.xml", urlset(f"{SITE}/{n}", *[url("N/A")] * 9)) for n in range(3)]
    done = assert_as_with_one_job(*names, "-o", "out.jsonl")
    assert (done.code, parts) == (1, [1, 1, 1])
    assert "30 of 83 entries were left out" in done.err
