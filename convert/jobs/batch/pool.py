"""Runs a batch's tasks in worker processes that clean up when stopped and end with their parent."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

from convert.errors import ConvertError
from convert.jobs import signals
from convert.jobs.batch.tasks import Task, TaskResult

if TYPE_CHECKING:
    from concurrent.futures import Executor
    from multiprocessing.connection import Connection

Perform: TypeAlias = Callable[[Task], TaskResult]
Map: TypeAlias = Callable[[Perform, Sequence[Task]], Iterator[TaskResult]]

_REPEAT_SECONDS = 0.05
_in_task = threading.Lock()


@contextmanager
def own_pool(workers: int) -> Iterator[Map]:
    """Yield a `map` that runs in new worker processes.

    All workers watch one pipe. We write to it to stop them, and it closes if we are killed.
    """
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import Pipe

    watched, our_end = Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, initializer=_prepare_worker, initargs=(watched, our_end))
    with watched, our_end, pool:
        try:
            yield partial(_map, pool)
        except BaseException as error:
            our_end.send_bytes(b"stop")
            if isinstance(error, BrokenExecutor):
                raise ConvertError("a worker process was killed") from None
            raise


def _map(pool: "Executor", perform: Perform, tasks: Sequence[Task]) -> Iterator[TaskResult]:
    """Yield results in order. `pool.map` cancels futures, which can break Python 3.11's pool."""
    futures = deque(pool.submit(_stoppable, perform, task) for task in tasks)
    while futures:
        yield futures.popleft().result()


def _prepare_worker(watched: "Connection", parents_end: "Connection") -> None:
    signals.ignore_signals()  # The parent acts on the terminal's signals.
    signal.signal(signal.SIGTERM, _stop)
    parents_end.close()
    threading.Thread(target=_watch, args=(watched,), daemon=True).start()


def _watch(pipe: "Connection") -> None:
    """Wait for the parent's stop or death, and then signal this worker until it ends.

    The signal is repeated, because Python misses one that comes just before a blocking call.
    """
    from multiprocessing import connection, parent_process

    connection.wait([pipe])
    parent = parent_process()
    while True:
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


def _stoppable(perform: Perform, task: Task) -> TaskResult:
    try:
        with _in_task:
            return perform(task)
    finally:
        if signals.is_stopping():
            os._exit(1)
