"""Runs tasks in worker processes that clean up when stopped and end with their parent."""

import gc
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from convert.errors import ConvertError
from convert.jobs import signals

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future
    from multiprocessing.connection import Connection

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

_REPEAT_SECONDS = 0.05
_in_task = threading.Lock()


class Pool:
    """Hands tasks to the worker processes of `own_pool`."""

    def __init__(self, executor: "Executor") -> None:
        self._executor = executor

    def submit(self, perform: Callable[[_Task], _Result], task: _Task) -> "Future[_Result]":
        with signals.held_back():  # This call may start a worker.
            return self._executor.submit(_stoppable, perform, task)

    def map(self, perform: Callable[[_Task], _Result], tasks: Sequence[_Task]) -> Iterator[_Result]:
        """Yield results in order. `Executor.map` cancels futures, which can break Python 3.11."""
        futures = deque(self.submit(perform, task) for task in tasks)
        while futures:
            yield futures.popleft().result()


@contextmanager
def own_pool(workers: int, scratch: str | None = None, *, may_fork: bool = True) -> Iterator[Pool]:
    """Yield a pool of new worker processes. Tasks that still run at the end are stopped.

    All workers watch one pipe. We write to it to stop them, and it closes if we are killed.
    Either way, they remove the folder `scratch`.
    """
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import Pipe, get_all_start_methods, get_context, get_start_method

    # A fork server would outlive the pool, and give later workers a stale environment. It also
    # dies of a signal to the whole group, and then nobody can wait for the workers to clean up.
    method = get_start_method(allow_none=True) or get_all_start_methods()[0]
    starter = get_context("fork" if method == "fork" and may_fork else "spawn")
    watched, our_end = Pipe(duplex=False)
    with _starting_tracker():
        arguments = watched, our_end, scratch, gc.get_threshold()[0]
        executor = ProcessPoolExecutor(workers, starter, _prepare_worker, arguments)
    with watched, our_end, executor:
        try:
            yield Pool(executor)
        except BrokenExecutor:
            raise ConvertError("a worker process was killed") from None
        finally:
            our_end.send_bytes(b"stop")


@contextmanager
def _starting_tracker() -> Iterator[None]:
    """Prepare for the start of the process that Python uses to clean up after spawned workers.

    SIGHUP must not kill it, and if we are killed, it should do its job without printing a warning.
    """
    sys.warnoptions.append(option := "ignore:resource_tracker")
    try:
        with signals.held_back():
            yield
    finally:
        sys.warnoptions.remove(option)


def _prepare_worker(
    watched: "Connection", parents_end: "Connection", scratch: str | None, gc_threshold: int
) -> None:
    gc.set_threshold(gc_threshold)
    signals.ignore_signals()  # The parent acts on the terminal's signals.
    signal.signal(signal.SIGTERM, _stop)
    signals.let_through()
    parents_end.close()
    threading.Thread(target=_watch, args=(watched, scratch), daemon=True).start()


def _watch(pipe: "Connection", scratch: str | None) -> None:
    """Wait for the parent's stop or death, and then signal this worker until it ends.

    The signal is repeated, because Python misses one that comes just before a blocking call.
    """
    from multiprocessing import connection, parent_process
    from shutil import rmtree

    connection.wait([pipe])
    parent = parent_process()
    while True:
        if scratch:  # A parent that was killed cannot remove it.
            rmtree(scratch, ignore_errors=True)
        # A living parent ends idle workers itself. It would wait for ever on a half-sent result.
        if _in_task.locked() or not (parent and parent.is_alive()):
            os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_REPEAT_SECONDS)


def _stop(number: int, frame: object) -> None:
    """Unwind a running task, or else exit at once, since the pool would catch the exception."""
    if _in_task.locked():
        signals.stop(number, frame)
    else:
        os._exit(1)


def _stoppable(perform: Callable[[_Task], _Result], task: _Task) -> _Result:
    try:
        with _in_task:
            return perform(task)
    finally:
        if signals.is_stopping():
            os._exit(1)
