"""Turns a signal into an exception, so that a stopped run unwinds and removes its staged files."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

KILLED_BY = 128  # By the shell's convention, the exit code is this plus the signal's number.
_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


class Stopped(SystemExit):
    def __init__(self, number: int) -> None:
        super().__init__(KILLED_BY + number)
        _unwinding.add(self)


# The set is weak, since Python drops what a finalizer raises, and then the next signal must count.
_unwinding: WeakSet[Stopped] = WeakSet()


class _Delay:
    is_on = False
    signal = 0  # The number of a signal that came in the meantime.


def delay() -> None:
    """Keep signals from stopping the run until `resume`, as while a result is not yet noted."""
    _Delay.is_on = True


def resume() -> None:
    _Delay.is_on = False
    if number := _Delay.signal:
        _Delay.signal = 0
        stop(number, None)


def stop(number: int, _: object) -> None:
    if _Delay.is_on:
        _Delay.signal = number
    elif not _unwinding:  # A second signal must not cut the unwinding short.
        raise Stopped(number)


def stop_on_signals() -> None:
    for number in _SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # Respect nohup, which ignores SIGHUP.
            signal.signal(number, stop)


@contextmanager
def held_back() -> Iterator[None]:
    """Make signals wait until the block ends.

    A process that is started in the block inherits this. So no signal can hit it while it is still
    importing, before it has set its handlers and called `let_through`.
    """
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def let_through() -> None:
    """Accept the signals that were held back when this process was started."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)


def ignore_signals() -> None:
    """Ignore signals from now on, as a run must while it publishes its files."""
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)
