"""Requests pages politely: at a limited rate, within robots.txt, and only on allowed hosts.

`PageClient` makes the requests, and `RateLimiter` decides when each may go out.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import urllib3
from urllib3.exceptions import HTTPError, ProtocolError

from convert import limits
from convert.addons.pages import RateOptions
from convert.addons.pages.crawl_rules import CrawlRules
from convert.addons.pages.limits import HOST_FAILURES, RATE
from convert.errors import InputError, UsageError
from convert.storage.chunks import CHUNK_SIZE, Chunks
from convert.storage.http import FetchError, fetch_robots
from convert.storage.http.client import (
    Client,
    Trust,
    answers_within,
    location_of,
    request_failure,
    retry_after,
    same_site,
    with_retries,
)
from convert.storage.network import NetworkSettings
from convert.values import urls

_ACCEPT = {"accept": "text/html, application/xhtml+xml, */*;q=0.8"}
_OTHER_RULES = "to obey another file, pass --robots FILE"
_RETRIES = 2
_ROBOTS_REDIRECTS = 5
_DRAIN_SECONDS = 0.02

# A function that gets a response and its body, and returns as much of the body as it needs.
BodyReader = Callable[[urllib3.BaseHTTPResponse, Iterator[bytes]], bytes]


def parse_rate(options: RateOptions) -> float | None:
    if (rate := options.get("rate")) is not None and not (rate == 0 or rate >= 0.001):
        raise UsageError("--rate takes a number of requests a second, or 0 for no limit")
    return rate


class Answer(NamedTuple):
    status: int
    headers: urllib3.HTTPHeaderDict
    location: str | None  # Where a redirect leads.
    body: bytes
    advice: str = ""  # What to try after a refusal. It is added to the end of a message.


class NoAnswer(Exception):
    """A page was not requested, or its request failed. The message says why."""


class _HostState:
    def __init__(self) -> None:
        self.connections = threading.Semaphore(limits.HOST_CONNECTIONS)
        self.delay = 0.0  # The seconds between two requests that robots.txt asks for.
        self.due = 0.0
        self.failures = 0  # The number of requests in a row that have failed.
        self.given_up: str | None = None


class RateLimiter:
    def __init__(self, rate: float) -> None:
        self._interval = 1 / rate if rate else 0
        self._due = 0.0
        self._lock = threading.Lock()
        self._is_over = threading.Event()

    @contextmanager
    def turn(self, host: _HostState) -> Iterator[None]:
        """Wait until a request to the host may go out, and hold one of its connections."""
        with host.connections:
            while wait := self._take_turn(host):
                self._is_over.wait(wait)
            yield

    def hold_off(self, host: _HostState, seconds: float) -> None:
        with self._lock:
            host.due = max(host.due, time.monotonic() + seconds)

    def record_result(self, host: _HostState, failure: str | None) -> None:
        """Give up on a host that keeps failing, or every page would cost a timeout."""
        with self._lock:
            host.failures = host.failures + 1 if failure else 0
            if host.failures >= HOST_FAILURES:
                host.given_up = f"{HOST_FAILURES} requests in a row failed: {failure}"

    def end(self) -> None:
        self._is_over.set()

    def _take_turn(self, host: _HostState) -> float:
        """Take the next turn and return 0, or return the seconds to wait for it."""
        if host.given_up or self._is_over.is_set():
            raise NoAnswer(f"not asked, since {host.given_up or 'the run has ended'}")
        with self._lock:
            now = time.monotonic()
            if (wait := max(self._due, host.due) - now) > 0:
                return wait
            self._due, host.due = now + self._interval, now + host.delay
            return 0


class PageClient:
    """A thread-safe client for pages. `named` holds the URLs among the run's inputs."""

    def __init__(
        self,
        settings: NetworkSettings,
        rate: float | None,
        named: Sequence[str],
        base_url: str | None,
        robots: str | None = None,
    ) -> None:
        self._robots = robots  # The text that stands in for every host's robots.txt.
        self._settings = settings
        self._client = Client(settings)
        self._limiter = RateLimiter(RATE if rate is None else rate)
        self._heeds_delay = rate is None
        self._named = [*named, *filter(None, [base_url])]
        # With a URL among the inputs, the user's headers were meant for its host.
        settings = settings.for_inputs(named)
        self._trusts = [Trust.of(settings, url) for url in named or self._named]
        if not named:
            self._trusts.append(Trust.of(settings))
        self._hosts: dict[str, _HostState] = {}
        self._robots_locks: dict[str, threading.Lock] = {}
        self._rules: dict[str, CrawlRules | str] = {}  # A string says why they are unknown.

    @property
    def has_hosts(self) -> bool:
        return bool(self._named or self._settings.allowed_hosts)

    def allow_sites(self, addresses: Iterable[str]) -> None:
        """Let requests go to the sites of these URLs too, though without the user's headers."""
        self._named += addresses

    def may_ask(self, url: str) -> bool:
        is_allowed = urls.is_among(urls.host(url), self._settings.allowed_hosts)
        return is_allowed or any(same_site(url, named) for named in self._named)

    def rules_for(self, url: str) -> CrawlRules:
        if not self.may_ask(url):
            raise NoAnswer(f"not asked; if its host is yours, pass --allow-host {urls.host(url)}")
        origin = urls.origin(url)
        with self._robots_locks.setdefault(origin, threading.Lock()):
            rules = self._rules[origin] = self._rules.get(origin) or self._fetch_rules(origin)
        if isinstance(rules, str):
            raise NoAnswer(f"not asked, since robots.txt cannot be read: {rules}")
        return rules

    def ask(self, url: str, read_body: BodyReader = lambda response, body: b"") -> Answer:
        """Request one page without following its redirect, or raise `NoAnswer`."""
        agent = self._settings.user_agent
        if not self.rules_for(url).allow(url, agent):
            raise NoAnswer(f"not asked, since robots.txt forbids it to {agent}; {_OTHER_RULES}")
        return self._request(url, read_body)

    def close(self) -> None:
        self._limiter.end()
        self._client.close()

    def _fetch_rules(self, origin: str) -> CrawlRules | str:
        """Return a site's rules, or the reason why they are unknown and nothing is allowed."""
        try:
            found: str | FetchError | None = self._robots
            if found is None:
                found = fetch_robots(origin, self._read_robots)
        except NoAnswer as error:
            return str(error)
        except FetchError as error:
            return error.message
        rules = CrawlRules(found if isinstance(found, str) else "")
        if self._heeds_delay:
            host = self._host(origin)
            delay = rules.delay(self._settings.user_agent)
            host.delay = max(host.delay, min(delay, limits.RETRY_AFTER_SECONDS))
            self._limiter.hold_off(host, host.delay)
        return rules

    def _read_robots(self, url: str, size: int) -> str:
        """Return a robots.txt. Like Google, take one behind too many redirects as empty."""
        for _ in range(_ROBOTS_REDIRECTS + 1):
            if not self.may_ask(url):
                hint = f"if that host is yours, pass --allow-host {urls.host(url)}"
                raise NoAnswer(f"it redirects to {url}; {hint}")
            answer = self._request(url, lambda _, body: Chunks(body, b"").take(size)[:size])
            url = answer.location or ""
            if not urls.is_web(url):
                break
        if answer.status >= 400:
            raise FetchError.for_status(answer.status)
        return answer.body.decode("utf-8-sig", "replace")

    def _host(self, url: str) -> _HostState:
        name = urls.host(url)
        return self._hosts.get(name) or self._hosts.setdefault(name, _HostState())

    def _request(self, url: str, read_body: BodyReader) -> Answer:
        host = self._host(url)

        def send(attempt: int) -> Answer:
            with self._limiter.turn(host):
                return self._request_once(url, read_body, host, attempt)

        failure = None
        try:
            # A server may close a connection just as it is used again, hence ProtocolError.
            answer = with_retries(send, _RETRIES, (ProtocolError,), _asks_to_wait)
        except (HTTPError, OSError, ValueError, InputError) as error:
            failure = request_failure(error, self._settings.timeout).message
            raise NoAnswer(failure) from None
        else:
            if answer.status == 429 or answer.status >= 500:
                failure = f"the server answered {answer.status}"
        finally:
            self._limiter.record_result(host, failure)
        return answer

    def _request_once(
        self, url: str, read_body: BodyReader, host: _HostState, attempt: int
    ) -> Answer:
        url = urls.without_credentials(url)
        user_headers = next(filter(None, (trust.headers_for(url) for trust in self._trusts)), {})
        with answers_within(self._settings.timeout):
            response = self._client.request(url, _ACCEPT | user_headers)
        try:
            answer = Answer(response.status, response.headers, location_of(response, url), b"")
            if _asks_to_wait(answer):
                self._back_off(host, retry_after(response) or attempt)
            pieces = iter(lambda: response.read1(CHUNK_SIZE, decode_content=True), b"")
            body = read_body(response, pieces) if response.status < 300 else b""
            _keep_connection(response)
        finally:
            response.close()
            response.release_conn()
        if answer.status in (401, 403) and self._settings.headers and not user_headers:
            advice = (
                "; --header went only to the input's host, so save the sitemap to a file, "
                f"and run on that file with --allow-host {urls.host(url)}"
            )
            return answer._replace(advice=advice)
        if answer.status == 429:
            return answer._replace(advice="; a lower --rate may help")
        if answer.status == 401 and not user_headers:
            return answer._replace(advice="; to log in, pass --header 'Authorization: ...'")
        return answer._replace(body=body)

    def _back_off(self, host: _HostState, seconds: float) -> None:
        """Make every request to the host wait, or give the host up if the wait is too long."""
        if seconds > limits.RETRY_AFTER_SECONDS:
            host.given_up = f"the server asks to wait {seconds:,.0f} seconds"
        if not host.given_up:
            self._limiter.hold_off(host, seconds)


def _asks_to_wait(answer: Answer) -> bool:
    return answer.status == 429 or (answer.status == 503 and "retry-after" in answer.headers)


def _keep_connection(response: urllib3.BaseHTTPResponse) -> None:
    """Read the rest of a small page, which costs less than opening a new connection."""
    sock = getattr(response.connection, "sock", None)
    if sock and (rest := response.length_remaining) is not None and rest <= CHUNK_SIZE:
        due = time.monotonic() + _DRAIN_SECONDS
        with suppress(HTTPError, OSError, RuntimeError):
            sock.settimeout(_DRAIN_SECONDS)
            while response.read1(CHUNK_SIZE, decode_content=True) and time.monotonic() < due:
                pass
