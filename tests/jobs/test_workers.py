"""Where workers or threads are scarce or die, a run goes on with fewer. It never hangs."""

import gzip
import importlib
import os
import resource
import signal
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

import convert
from convert import limits, threads
from convert.jobs import machine
from convert.jobs.workers import Worker
from tests.server import dripping
from tests.support import (
    SITE,
    A,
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


@pytest.fixture
def sites(server):
    """A list of 40 sitemap indexes, each with three children of one page."""
    for site in range(40):
        children = {f"/{site}/{n}.xml": urlset(f"{SITE}/{site}/{n}") for n in range(3)}
        server.routes |= children | {f"/{site}.xml": index(*(server.url + c for c in children))}
    return save("sites.txt", "\n".join(f"{server.url}/{site}.xml" for site in range(40)))


@pytest.fixture
def _no_threads(monkeypatch, server):
    def start(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr("convert.threads.threading", type(sys)("threading"))
    vars(threads.threading).update(
        Lock=threading.Lock, Thread=type("Thread", (threading.Thread,), {"start": start})
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps to this limit")
@pytest.mark.parametrize("megabytes", [150, 400, 1000])
@pytest.mark.parametrize("output", [["-o", "a.txt.gz"], ["--out-dir=out", "--jobs=3"]], ids=str)
def test_many_sites_with_little_address_space(sites, megabytes, output):
    limit = {resource.RLIMIT_AS: megabytes * limits.MIB}
    done = run_process("--inputs-from", sites, *output, limits=limit)
    assert (done.code, "120 written" in done.err) == (0, True)


@pytest.mark.parametrize("open_files", [16, 28, 40])
def test_many_workers_with_few_open_files(open_files):
    names = [save(f"{n}.txt", A) for n in range(30)]
    arguments = *names, "--out-dir=out", "--jobs=30", "--report=r", "--rejects=x"
    done = run_process(*arguments, limits={resource.RLIMIT_NOFILE: open_files})
    assert (done.code, len(files("out"))) == (0, 30)


@pytest.mark.usefixtures("_no_threads")
def test_without_threads_the_run_does_their_work(sites, server):
    names = Path(sites).read_text().split()
    assert convert.run(names, save("big.txt", "\n".join(pages(50_000))), output="a.txt.gz").written
    assert len(gzip.decompress(files()["a.txt.gz"]).split()) == 50_120
    assert convert.batch(names, out_dir="out", jobs=2).written == 120
    probed = convert.probe(names[:3], base_url=server.url, rate=1000)
    assert [entry.extra["probe_status"] for entry in probed] == ["200"] * 3


@pytest.mark.usefixtures("_no_threads")
def test_without_threads_a_server_that_drips_still_times_out(server):
    server.routes["/s.xml"] = dripping(b"HTTP/1.0 200 OK\r\n\r\n")
    assert "--timeout" in cli(f"{server.url}/s.xml", "--timeout=0.3").err


@pytest.mark.parametrize("executable", ["", "/missing", "/bin/false", "/bin/echo"])
def test_without_workers_the_run_does_their_work(executable, monkeypatch):
    monkeypatch.setattr(sys, "executable", executable)
    names = [save(f"{n}.txt", A) for n in range(3)]
    assert convert.batch(names, out_dir="out", jobs=2).written == 3


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_killed_worker_fails_only_its_input():
    os.mkfifo("slow.txt")
    inputs = "slow.txt", *(save(f"{n}.txt", A) for n in range(5))
    with start(*inputs, "--out-dir=out", "--jobs=2") as process, open("slow.txt", "w"):
        workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()

        def readers():
            return [
                pid for pid in workers for link in Path(f"/proc/{pid}/fd").iterdir()
                if os.path.realpath(link) == os.path.realpath("slow.txt")
            ]  # fmt: skip

        wait_until(readers)
        os.kill(int(readers()[0]), signal.SIGKILL)
        errors = process.communicate(timeout=60)[1].decode()
    assert (process.returncode, len(list(Path("out").glob("*.jsonl")))) == (3, 5)
    assert "slow.txt: failed: its worker process died" in errors


def test_a_result_has_left_before_the_worker_goes_on(monkeypatch):
    """Otherwise a batch would retry the task of a killed worker, on a pipe that is half read."""
    save("doomed.py", "import os\n\ndef order():\n    yield 'begun'\n    os._exit(1)\n")
    monkeypatch.syspath_prepend(os.getcwd())
    with closing(Worker.start()) as worker:
        worker.give(importlib.import_module("doomed").order)
        assert worker.take() == "begun"


def test_a_worker_imports_nothing_from_the_folder_or_the_calling_script():
    save("drop/pickle.py", "open('imported', 'w')")
    script = "import convert\nprint(convert.batch('a.txt', 'b.txt', out_dir='out', jobs=2).written)"
    for name in "ab":
        save(f"drop/{name}.txt", A)
    command = [sys.executable, os.path.abspath(save("script.py", script))]
    assert subprocess.check_output(command, cwd="drop", timeout=60) == b"2\n"
    assert not Path("drop/imported").exists()


def test_an_input_that_only_this_process_has_open_is_read_here():
    done = run_process("/dev/stdin", save("b.txt", A), "--out-dir=out", "--jobs=2", stdin=A)
    assert (done.code, locs(convert.read("out/stdin.jsonl"))) == (0, [A])


@pytest.mark.parametrize(
    ("groups", "quotas", "cores"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/a/b", {"a/cpu.max": "350000 100000", "a/b/cpu.max": "max 100000"}, 3),
        (
            "4:cpu,cpuacct:/docker/1",
            {"cpu,cpuacct/cpu.cfs_quota_us": "400000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            4,
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_a_containers_quota_limits_the_cores(groups, quotas, cores, monkeypatch):
    for name, text in quotas.items():
        save(f"groups/{name}", text + "\n")
    monkeypatch.setattr(machine, "_GROUPS", Path("groups"))
    monkeypatch.setattr(machine, "_OWN_GROUPS", Path(save("own", groups + "\n")))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert machine.usable_cores() == cores


def test_windows_gets_at_most_61_workers(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert [machine.allowed_workers(wanted) for wanted in (2, 64)] == [2, 61]
