"""Worker processes that clean up when they are stopped, and end with their parent."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from convert.errors import ConvertError

if TYPE_CHECKING:
    from concurrent.futures import Executor


class Stopped(SystemExit):
    """A worker leaves on it without a traceback."""


def _stop(*_: object) -> None:
    """Unwind the running task, so that it removes what it staged; an idle worker just ends."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    raise Stopped


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _stop)
    threading.Thread(target=_stop_with_parent, daemon=True).start()


def _stop_with_parent() -> None:
    """A parent that is killed cannot tell its workers, who would go on publishing."""
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


@contextmanager
def own_pool(workers: int) -> "Iterator[Executor]":
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, initializer=_prepare_worker) as pool:
        try:
            yield pool
        except BaseException as error:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            if isinstance(error, BrokenExecutor):
                raise ConvertError("a worker process was killed") from None
            raise
