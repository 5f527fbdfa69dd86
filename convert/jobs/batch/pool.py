"""Worker processes that clean up when they are stopped, and end with their parent."""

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
    """All workers watch one pipe. We write to it to stop them, and it ends if we are killed."""
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import Pipe

    theirs, ours = Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, initializer=_prepare_worker, initargs=(theirs, ours))
    with theirs, ours, pool:
        try:
            yield partial(_map, pool)
        except BaseException as error:
            ours.send_bytes(b"stop")
            if isinstance(error, BrokenExecutor):
                raise ConvertError("a worker process was killed") from None
            raise


def _map(pool: "Executor", perform: Perform, tasks: Sequence[Task]) -> Iterator[TaskResult]:
    """`pool.map` cancels what is left, on which the pool of Python 3.11 fails as a worker ends."""
    futures = deque(pool.submit(_stoppable, perform, task) for task in tasks)
    while futures:
        yield futures.popleft().result()


def _prepare_worker(watched: "Connection", parents_end: "Connection") -> None:
    signals.ignore_signals()  # What the terminal sends is for the parent to act on.
    signal.signal(signal.SIGTERM, _stop)
    parents_end.close()
    threading.Thread(target=_watch, args=(watched,), daemon=True).start()


def _watch(pipe: "Connection") -> None:
    """The signal is repeated, as Python sleeps on one that comes just before a blocking call."""
    from multiprocessing import connection, parent_process

    connection.wait([pipe])
    parent = parent_process()
    while True:
        # A parent that lives ends idle workers itself, and would wait for ever on half an outcome.
        if _in_task.locked() or not (parent and parent.is_alive()):
            os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_REPEAT_SECONDS)


def _stop(number: int, frame: object) -> None:
    """Only a task is unwound. The pool's own code would catch the exception, and go on."""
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
