"""When the next request may go out."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from convert import limits


class NoAnswer(Exception):
    """Says why nothing is known of a page."""


class Host:
    def __init__(self) -> None:
        self.connections = threading.Semaphore(limits.HOST_CONNECTIONS)
        self.delay = 0.0  # Between two requests, as robots.txt asks.
        self.due = 0.0
        self.failures = 0  # In a row.
        self.given_up: str | None = None


class Pace:
    def __init__(self, rate: float) -> None:
        self._interval = 1 / rate if rate else 0
        self._due = 0.0
        self._lock = threading.Lock()
        self._is_over = threading.Event()

    @contextmanager
    def turn(self, host: Host) -> Iterator[None]:
        with host.connections:
            while wait := self._take_turn(host):
                self._is_over.wait(wait)
            yield

    def hold_off(self, host: Host, seconds: float) -> None:
        with self._lock:
            host.due = max(host.due, time.monotonic() + seconds)

    def note(self, host: Host, failure: str | None) -> None:
        """A server that is down would else cost a timeout for every page."""
        with self._lock:
            host.failures = host.failures + 1 if failure else 0
            if host.failures >= limits.HOST_FAILURES:
                host.given_up = f"{limits.HOST_FAILURES} requests in a row failed: {failure}"

    def end(self) -> None:
        self._is_over.set()

    def _take_turn(self, host: Host) -> float:
        """Or else, how long to wait."""
        if host.given_up or self._is_over.is_set():
            raise NoAnswer(f"not asked, since {host.given_up or 'the run has ended'}")
        with self._lock:
            now = time.monotonic()
            if (wait := max(self._due, host.due) - now) > 0:
                return wait
            self._due, host.due = now + self._interval, now + host.delay
            return 0
