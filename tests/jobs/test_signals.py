"""A stop is never lost, wherever it finds a process. Workers share the pipes that we wait on."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support import files, pages, save, wait_until

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
PLACES = """
import sys, time
from pathlib import Path
from convert.jobs import signals
from convert.jobs.pool import own_pool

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

if __name__ == "__main__":
    signals.stop_on_signals()
    place = globals()[sys.argv[1]]
    if "pool" in sys.argv:
        with own_pool(2) as pool:
            list(pool.map(place, [None]))
    else:
        place(None)
"""


# This runs the command with the start method that its first argument names.
STARTED_BY = """
import multiprocessing, sys
from convert.cli import main
multiprocessing.set_start_method(sys.argv.pop(1))
main()
"""


@contextmanager
def job(*command):
    """A process group, as a shell starts one."""
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: [signal.signal(number, signal.SIG_DFL) for number in SIGNALS],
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


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_stops_a_batch_and_leaves_no_temporary_file(number, send, method):
    command = sys.executable, "-c", STARTED_BY, method
    slow = [f"slow{place}.txt" for place in range(6)]
    for name in slow:
        os.mkfifo(name)
    inputs = [save("a.txt", pages(1)[0]), *slow]
    with (
        job(*command, *inputs, "--out-dir", "out", "--jobs", "2") as process,
        open(slow[0], "w") as pipe,
    ):
        print(*pages(5000), sep="\n", file=pipe, flush=True)
        wait_until(lambda: Path("out/a.jsonl").exists() and any(Path("out").glob(".slow0*tmp")))
        send(process.pid, number)
        assert (process.communicate(timeout=30)[1], process.returncode) == (b"", 128 + number)
    assert list(files("out")) == ["a.jsonl"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize(
    ("number", "send", "code"),
    [
        (signal.SIGINT, os.killpg, 130),
        (signal.SIGTERM, os.kill, 143),
        (signal.SIGKILL, os.kill, -9),
    ],
)
def test_the_workers_for_one_output_end_and_leave_no_temporary_file(number, send, code, method):
    os.mkfifo("slow.txt")
    os.mkdir("temp")
    first, *others = (save(f"{place}.txt", "\n".join(pages(50))) for place in range(9))
    arguments = first, "slow.txt", *others, "-o", "out.jsonl", "--jobs=2", "--temp-dir=temp"
    with (
        job(sys.executable, "-c", STARTED_BY, method, *arguments) as process,
        open("slow.txt", "w"),
    ):
        wait_until(lambda: len(files("temp")) == 3)  # The workers go no further ahead.
        send(process.pid, number)
        assert (process.communicate(timeout=30)[1], process.returncode) == (b"", code)
    assert os.listdir("temp") == []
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
    with lingering(place, "pool") as process:
        process.send_signal(number)
        assert end_of(process) == code


def test_the_workers_for_one_output_do_not_run_the_calling_script_again():
    inputs = [save(f"{place}.txt", "\n".join(pages(5))) for place in range(3)]
    script = save("script.py", STARTED_BY)
    with job(sys.executable, script, "spawn", *inputs, "-o", "a.jsonl", "--jobs=2") as process:
        assert process.communicate(timeout=30)[1] == b"15 read, 15 written, 0 left out\n"


def test_after_a_signal_that_was_dropped_the_next_one_counts():
    with lingering("in_a_finalizer") as process:
        process.terminate()
        wait_until(Path("dropped").exists)
        process.terminate()
        assert end_of(process) == 143


@pytest.mark.parametrize("where", ["pool", "alone"])
def test_further_signals_do_not_cut_the_cleaning_short(where):
    with lingering("while_cleaning_up", where) as process:
        process.terminate()
        wait_until(Path("unwinding").exists)
        os.killpg(process.pid, signal.SIGTERM)
        end_of(process)
    assert Path("clean").exists()
