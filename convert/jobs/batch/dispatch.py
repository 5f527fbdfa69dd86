"""Hands a batch's tasks to worker processes. If none starts or survives, this process does them."""

from collections import deque
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from functools import partial
from queue import SimpleQueue

from convert.errors import ConvertError
from convert.jobs import signals
from convert.jobs.batch.tasks import Task, TaskResult, failed, perform
from convert.jobs.machine import allowed_workers
from convert.jobs.workers import Worker, WorkerLost
from convert.threads import start_thread


def perform_in_workers(tasks: Sequence[Task], jobs: int) -> Generator[tuple[Task, TaskResult]]:
    """Yield each task with its result, in the order of the tasks.

    After a signal, the results that were waiting for their turn come too, since their outputs are
    published.
    """
    with closing(_Crew(tasks)) as crew:
        for _ in range(allowed_workers(jobs)):
            if not crew.add_worker():
                break
        try:
            for number, task in enumerate(tasks):
                result = crew.result_of(number)
                signals.delay()
                crew.results.pop(number, None)
                yield task, result
                signals.resume()
        except (KeyboardInterrupt, SystemExit):
            crew.close()
            yield from ((tasks[number], result) for number, result in sorted(crew.results.items()))
            raise


class _Crew:
    """The workers of one batch. Each has a thread here that gives it one task after another."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self.results: dict[int, TaskResult] = {}  # By the number of the task.
        self._tasks = tasks
        self._waiting = deque(range(len(tasks)))
        self._lost: set[int] = set()  # The tasks whose worker died.
        self._workers: list[Worker] = []
        self._finished: set[Worker] = set()
        self._changes: SimpleQueue[None] = SimpleQueue()  # It wakes us when any of these changes.

    def add_worker(self) -> bool:
        """Start a worker and its thread, and return whether the system allowed both."""
        if not (worker := Worker.start()):
            return False
        if not start_thread(partial(self._feed, worker)):
            worker.close()
            return False
        self._workers.append(worker)
        return True

    def result_of(self, number: int) -> TaskResult:
        while self._is_working() and not (number in self.results or number in self._lost):
            self._changes.get()
        if number in self._lost:
            return failed(self._tasks[number], ConvertError("its worker process died"))
        return self.results.get(number) or perform(self._tasks[number])

    def close(self) -> None:
        """Stop the workers, and take the results that they still send."""
        self._waiting.clear()
        for worker in self._workers:
            worker.stop()
        while self._is_working():
            self._changes.get()
        while self._workers:
            self._workers.pop().close()

    def _is_working(self) -> bool:
        return not self._finished.issuperset(self._workers)

    def _feed(self, worker: Worker) -> None:
        try:
            with suppress(IndexError):  # No task is left.
                while True:
                    number, has_begun = self._waiting.popleft(), False
                    worker.give(partial(_acknowledge_and_perform, self._tasks[number]))
                    has_begun = worker.take()
                    self.results[number] = worker.take()
                    self._changes.put(None)
        except (WorkerLost, MemoryError):
            if has_begun:
                self._lost.add(number)
            else:
                self._waiting.appendleft(number)
        finally:
            self._finished.add(worker)
            self._changes.put(None)


def _acknowledge_and_perform(task: Task) -> Generator[bool | TaskResult]:
    yield True
    yield perform(task)
    signals.resume()
