"""Starts threads where the system may have none to give.

That happens under `ulimit -v`, `ulimit -u` or a container's limits, so every caller must be able to
do the work without the thread.
"""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from convert import limits

_T = TypeVar("_T")
# A thread reserves up to 140 MiB of addresses, and must leave enough for the rest of the run. Also,
# `Thread.start` waits for ever if the new thread finds no memory for its first steps.
_ROOM = 256 * limits.MIB


def start_thread(work: Callable[[], object], *, room: int = _ROOM) -> bool:
    """Start a thread that does not hold up the end of the program. Return whether that worked."""
    import mmap

    try:
        mmap.mmap(-1, room).close()
        threading.Thread(target=work, daemon=True).start()
    except (OSError, MemoryError, RuntimeError):
        return False
    return True


class SharedCall(Generic[_T]):
    """A call that is made once, by whichever thread comes to it first."""

    def __init__(self, function: Callable[[], _T]) -> None:
        self._function = function
        self._lock = threading.Lock()
        self._outcome: tuple[_T] | Exception | None = None

    def make(self) -> None:
        """Make the call, or wait for the thread that is making it."""
        with self._lock:
            if self._outcome is None:
                try:
                    self._outcome = (self._function(),)
                except Exception as error:
                    self._outcome = error

    def result(self) -> _T:
        self.make()
        if isinstance(self._outcome, Exception):
            raise self._outcome
        assert self._outcome
        return self._outcome[0]
