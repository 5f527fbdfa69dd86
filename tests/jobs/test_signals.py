"""A stop is never lost, wherever it finds a process. Workers share the pipes that we wait on."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support import COMMAND, files, pages, save, wait_until

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
PLACES = """
import sys, time
from contextlib import closing
from functools import partial
from pathlib import Path
from convert.jobs import signals
from convert.jobs.workers import Worker

def linger(*_):
    Path("there").touch()
    while True:
        time.sleep(0.01)

def in_a_finalizer(_):
    type("Dropped", (), {"__del__": linger})()
    Path("dropped").touch()
    linger()

def while_sending(_):
    return type("Outcome", (), {"__reduce__": linger})()

def while_cleaning_up(_):
    try:
        linger()
    finally:
        Path("unwinding").touch()
        time.sleep(0.5)
        Path("clean").touch()

def order(name):
    yield globals()[name](None)

if __name__ == "__main__":
    signals.stop_on_signals()
    if "worker" in sys.argv:
        import places
        with closing(Worker.start()) as worker:
            worker.give(partial(places.order, sys.argv[1]))
            worker.take()
    else:
        globals()[sys.argv[1]](None)
"""


@contextmanager
def job(*command):
    """A process group, as a shell starts one."""
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            yield process
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise


@contextmanager
def lingering(*arguments):
    with job(sys.executable, save("places.py", PLACES), *arguments) as process:
        wait_until(Path("there").exists)
        yield process


def end_of(process):
    process.communicate(timeout=30)
    return process.returncode


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_stops_a_batch_and_leaves_no_temporary_file(number, send):
    slow = [f"slow{place}.txt" for place in range(6)]
    for name in slow:
        os.mkfifo(name)
    inputs = [save("a.txt", pages(1)[0]), *slow]
    with (
        job(*COMMAND, *inputs, "--out-dir", "out", "--jobs", "2") as process,
        open(slow[0], "w") as pipe,
    ):
        print(*pages(5000), sep="\n", file=pipe, flush=True)
        wait_until(lambda: Path("out/a.jsonl").exists() and any(Path("out").glob(".slow0*tmp")))
        send(process.pid, number)
        assert (process.communicate(timeout=30)[1], process.returncode) == (b"", 128 + number)
    assert list(files("out")) == ["a.jsonl"]


@pytest.mark.parametrize(
    ("number", "send", "code"),
    [
        (signal.SIGINT, os.killpg, 130),
        (signal.SIGTERM, os.kill, 143),
        (signal.SIGKILL, os.kill, -9),
    ],
)
def test_the_workers_for_one_output_end_with_the_run(number, send, code):
    os.mkfifo("slow.txt")
    large = save("large.txt", "\n".join(pages(1_200_000)))
    with (
        job(*COMMAND, large, "slow.txt", "-o", "out.jsonl", "--jobs=2") as process,
        open("slow.txt", "w"),
    ):
        if sys.platform == "linux":
            assert Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
        send(process.pid, number)
        assert (process.communicate(timeout=30)[1], process.returncode) == (b"", code)
    assert not Path("out.jsonl").exists()


@pytest.mark.parametrize(
    ("place", "number", "code"),
    [
        ("in_a_finalizer", signal.SIGTERM, 143),
        ("in_a_finalizer", signal.SIGKILL, -9),
        ("while_sending", signal.SIGKILL, -9),
    ],
)
def test_a_worker_ends_even_where_exceptions_are_dropped(place, number, code):
    with lingering(place, "worker") as process:
        process.send_signal(number)
        assert end_of(process) == code


def test_after_a_signal_that_was_dropped_the_next_one_counts():
    with lingering("in_a_finalizer") as process:
        process.terminate()
        wait_until(Path("dropped").exists)
        process.terminate()
        assert end_of(process) == 143


@pytest.mark.parametrize("where", ["worker", "alone"])
def test_further_signals_do_not_cut_the_cleaning_short(where):
    with lingering("while_cleaning_up", where) as process:
        process.terminate()
        wait_until(Path("unwinding").exists)
        os.killpg(process.pid, signal.SIGTERM)
        end_of(process)
    assert Path("clean").exists()
