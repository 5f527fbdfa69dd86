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
from functools import partial
from io import BufferedReader
from queue import SimpleQueue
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
_THREAD_ROOM = 16 * limits.MIB  # A worker is of no use without its threads, so it asks for little.
_REPEAT_SECONDS = 0.05


class WorkerLost(Exception):
    """A worker was killed, or could not begin its order."""


class Worker:
    """Another process, which runs one generator at a time and sends us what that yields."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin
        self.is_lost = False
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

    def give(self, order: Order, ahead: int = 0) -> None:
        """Send an order, of whose results `ahead` bytes may wait. A failure shows in `take`.

        With none ahead, each result is sent before the order goes on, so no kill can lose it.
        """
        try:
            self._orders.write(pickle.dumps((order, ahead)))
            self._orders.flush()
        except Exception:
            self.stop()

    def take(self) -> Any:
        """Wait for the next thing that the order yields, and return it."""
        with suppress(EOFError, pickle.UnpicklingError):
            if self._results.peek(1).startswith(pickle.PROTO):
                return pickle.load(self._results)
        self.is_lost = True
        raise WorkerLost

    def stop(self) -> None:
        """Tell the worker to give up its order and end."""
        # Closing is not enough, since a fork of our process may hold the pipe too.
        with suppress(OSError, ValueError), self._orders:
            self._orders.write(pickle.dumps(None))

    def close(self) -> None:
        """Stop the worker, and wait until it has removed its temporary files."""
        self.stop()
        while self._results.read1():  # It sends all that it has.
            pass
        self._process.wait()
        self._results.close()


def serve() -> NoReturn:
    """Carry out orders until the parent says stop or dies. This is a worker's main program."""
    tune_interpreter()
    signals.ignore_signals()  # The parent acts on the terminal's signals.
    orders: SimpleQueue[tuple[Order, int]] = SimpleQueue()
    outbox = _Outbox()
    try:
        pipe = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # What a plugin prints must not get among the results.
        signal.signal(signal.SIGTERM, signals.stop)
        # The threads start while signals are held back, so that those reach only this thread.
        helpers = partial(_receive, orders), partial(outbox.send_to, pipe)
        if all(start_thread(work, room=_THREAD_ROOM) for work in helpers):
            signals.let_through()
            while True:
                order, ahead = orders.get()
                with closing(order()) as results:
                    for result in results:
                        outbox.add(pickle.dumps(result))
                        outbox.wait_until_at_most(ahead)
    except MemoryError:
        pass
    except Exception:
        traceback.print_exc()
    finally:
        signals.ignore_signals()
        outbox.wait_until_at_most(0)
        os._exit(1)


def _receive(orders: SimpleQueue[tuple[Order, int]]) -> None:
    """Pass orders on. After the last, or one that cannot be loaded, signal the worker to end."""
    with suppress(Exception):
        while order := pickle.load(sys.stdin.buffer):
            orders.put(order)
    while True:  # Python misses a signal that comes just before a blocking call, so it is repeated.
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_REPEAT_SECONDS)


class _Outbox:
    """The results that a worker has made, and that the parent has not taken yet."""

    def __init__(self) -> None:
        self._results: SimpleQueue[bytes] = SimpleQueue()
        self._added = self._sent = 0  # These count bytes, and only one thread changes each.
        self._progress: SimpleQueue[None] = SimpleQueue()

    def add(self, result: bytes) -> None:
        self._results.put(result)
        self._added += len(result)

    def wait_until_at_most(self, size: int) -> None:
        while self._added - self._sent > size or not self._progress.empty():
            self._progress.get()

    def send_to(self, pipe: IO[bytes]) -> None:
        with suppress(ImportError, AttributeError, OSError):  # Linux can make the pipe hold more.
            import fcntl

            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, limits.MIB)
        while result := self._results.get():
            with suppress(OSError):  # The parent has died.
                pipe.write(result)
                pipe.flush()
            self._sent += len(result)
            self._progress.put(None)
