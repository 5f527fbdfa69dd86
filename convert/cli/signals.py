"""A signal unwinds the run and removes its staged files, unless they are being published."""

import signal
from typing import NoReturn

KILLED_BY = 128
_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


def stop_on_signals() -> None:
    for number in _SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _stop)


def ignore_signals() -> None:
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _stop(number: int, _: object) -> NoReturn:
    ignore_signals()  # A second one must not cut the unwinding short.
    raise SystemExit(KILLED_BY + number)
