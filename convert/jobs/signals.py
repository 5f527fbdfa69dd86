"""A signal unwinds the run and removes its staged files, unless they are being published."""

import signal
from weakref import WeakSet

KILLED_BY = 128
_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


class Stopped(SystemExit):
    def __init__(self, number: int) -> None:
        super().__init__(KILLED_BY + number)
        _unwinding.add(self)


# Held weakly: Python drops what is raised in a finalizer, and then the next signal must count.
_unwinding: WeakSet[Stopped] = WeakSet()


def is_stopping() -> bool:
    return bool(_unwinding)


def stop(number: int, _: object) -> None:
    if not is_stopping():  # A second signal must not cut the unwinding short.
        raise Stopped(number)


def stop_on_signals() -> None:
    for number in _SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(number, stop)


def ignore_signals() -> None:
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)
