"""Shares the tasks of a batch among worker processes. The run does those that no worker can."""

from collections import deque
from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from queue import SimpleQueue

from convert.errors import ConvertError
from convert.jobs.batch.tasks import Task, TaskResult, failed, perform
from convert.jobs.machine import allowed_workers
from convert.jobs.workers import Worker, WorkerLost
from convert.threads import start_thread


def perform_in_workers(tasks: Sequence[Task], jobs: int) -> Generator[tuple[Task, TaskResult]]:
    """Yield each task with its result, in the order of the tasks.

    After a signal, the results that were waiting for their turn come too, since their outputs are
    published.
    """
    waiting = deque(range(len(tasks)))  # The places of the tasks that nobody has begun.
    results: dict[int, TaskResult] = {}
    news: SimpleQueue[bool] = SimpleQueue()  # True means a result, and False a worker fewer.

    def keep_busy(worker: Worker) -> None:
        try:
            with suppress(IndexError, ValueError):  # No task is left, or the worker was closed.
                while True:
                    at, has_begun = waiting.popleft(), False
                    worker.give(partial(_acknowledge_and_perform, tasks[at]))
                    has_begun = worker.take()
                    results[at] = worker.take()
                    news.put(True)
        except (WorkerLost, MemoryError):
            if has_begun:
                results[at] = failed(tasks[at], ConvertError("its worker process was killed"))
            else:
                waiting.appendleft(at)
        finally:
            news.put(False)

    with ExitStack() as stack:
        busy = 0
        for _ in range(allowed_workers(jobs)):
            if not (worker := Worker.start()):
                break
            stack.callback(worker.close)
            if not start_thread(partial(keep_busy, worker)):
                worker.close()
                break
            busy += 1
        stack.callback(waiting.clear)
        try:
            for at, task in enumerate(tasks):
                while at not in results and busy:
                    busy -= not news.get()
                yield task, results.pop(at) if at in results else perform(task)
        except (KeyboardInterrupt, SystemExit):
            yield from [(tasks[at], results[at]) for at in sorted(results.copy())]
            raise


def _acknowledge_and_perform(task: Task) -> Generator[bool | TaskResult]:
    yield True
    yield perform(task)
