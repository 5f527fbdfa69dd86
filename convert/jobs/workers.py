"""Runs functions in worker processes, which clean up when stopped and end with their parent.

A worker is a new interpreter that imports only this package. It is never a fork, which would hang
on a lock or a connection of another thread, and it never imports the caller's script. Orders go to
its standard input, and results come from its standard output, both as pickles.
"""

import os
import pickle
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from io import BufferedReader
from queue import Queue, SimpleQueue
from typing import IO, Any, NoReturn, Self, TypeAlias, cast

from convert import limits
from convert.jobs import signals, tune_interpreter
from convert.threads import start_thread

Order: TypeAlias = Callable[[], Generator[Any]]

# The worker finds modules where we do. If it cannot even start, it ends without a word.
_PROGRAM = """
import sys
sys.path[:] = sys.argv[1:]
try:
    from convert.jobs.workers import serve
except Exception:
    sys.exit(1)
serve()
"""
_CHUNK = limits.MIB // 8
_CHUNKS_AHEAD = 256  # So at most 32 MiB of results wait in a worker for the run to take them.
_THREAD_ROOM = 16 * limits.MIB  # A worker is of no use without its threads, so it asks for little.
_REPEAT_SECONDS = 0.05


class WorkerLost(Exception):
    """A worker was killed, or could not begin its order."""


class Worker:
    """Another process, which runs one generator at a time and sends us what that yields."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin
        self._process, self._orders = process, process.stdin
        self._results = cast(BufferedReader, process.stdout)

    @classmethod
    def start(cls) -> Self | None:
        """Return a new worker, or None if the system has none to give."""
        if not sys.executable or hasattr(sys, "frozen"):  # A bundled program would start itself.
            return None
        command = [sys.executable, "-c", _PROGRAM, *map(str, sys.path)]
        with suppress(OSError, MemoryError), signals.held_back():
            return cls(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        return None

    def give(self, order: Order) -> None:
        """Send an order. If that fails, the worker ends, which shows in `take`."""
        try:
            self._orders.write(pickle.dumps(order))
            self._orders.flush()
        except Exception:
            self.stop()

    def take(self) -> Any:
        """Wait for the next thing that the order yields, and return it."""
        with suppress(EOFError, pickle.UnpicklingError):
            if self._results.peek(1).startswith(pickle.PROTO):
                return pickle.load(self._results)
        raise WorkerLost

    def stop(self) -> None:
        """Tell the worker to give up its order and end."""
        # Closing is not enough, since a fork of our process may hold the pipe too.
        with suppress(OSError, ValueError), self._orders:
            self._orders.write(pickle.dumps(None))

    def close(self) -> None:
        """Stop the worker, and wait until it has removed its temporary files."""
        self.stop()
        while self._results.read(_CHUNK):  # It sends all that it has.
            pass
        self._process.wait()
        self._results.close()


def serve() -> NoReturn:
    """Carry out orders until the parent says stop or dies. This is a worker's main program."""
    tune_interpreter()
    signals.ignore_signals()  # The parent acts on the terminal's signals.
    orders: SimpleQueue[Order] = SimpleQueue()
    chunks: Queue[bytes] = Queue(_CHUNKS_AHEAD)
    try:
        pipe = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # What a plugin prints must not get among the results.
        signal.signal(signal.SIGTERM, signals.stop)
        # The threads start while signals are held back, so that those reach only this thread.
        helpers = lambda: _receive(orders), lambda: _send(chunks, pipe)
        if all(start_thread(work, room=_THREAD_ROOM) for work in helpers):
            signals.let_through()
            while True:
                with closing(orders.get()()) as results:
                    for data in map(pickle.dumps, results):
                        for at in range(0, len(data), _CHUNK):
                            chunks.put(data[at : at + _CHUNK])
    except MemoryError:
        pass
    except Exception:
        traceback.print_exc()
    finally:
        signals.ignore_signals()
        chunks.join()
        os._exit(1)


def _receive(orders: SimpleQueue[Order]) -> None:
    """Pass orders on. After the last, or one that cannot be loaded, signal the worker to end."""
    with suppress(Exception):
        while order := pickle.load(sys.stdin.buffer):
            orders.put(order)
    while True:  # Python misses a signal that comes just before a blocking call, so it is repeated.
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_REPEAT_SECONDS)


def _send(chunks: Queue[bytes], pipe: IO[bytes]) -> None:
    while True:
        with suppress(OSError):  # The parent has died.
            pipe.write(chunks.get())
            pipe.flush()
        chunks.task_done()
