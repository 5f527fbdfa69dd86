"""Asks for pages as a good guest does: slowly, within robots.txt, and only where it was sent."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import urllib3
from urllib3.exceptions import HTTPError, NewConnectionError, ProtocolError, TimeoutError

from convert import limits
from convert.errors import InputError
from convert.storage.chunks import CHUNK_SIZE, Chunks
from convert.storage.http.client import (
    Client,
    Trust,
    answers_within,
    location_of,
    retry_after,
    same_site,
)
from convert.storage.http.settings import NetworkSettings
from convert.values import urls
from convert.values.crawl_rules import CrawlRules

_ACCEPT = {"accept": "text/html, application/xhtml+xml, */*;q=0.8"}
_BUSY = (429, 503)
_TRIES = 3
_ROBOTS_REDIRECTS = 5
_SECONDS_FOR_THE_REST = 0.02

# Takes as much of a body as it needs, given the response's status and headers too.
Take = Callable[[urllib3.BaseHTTPResponse, Iterator[bytes]], bytes]


class Answer(NamedTuple):
    status: int
    headers: urllib3.HTTPHeaderDict
    location: str | None  # Where a redirect leads.
    body: bytes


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


class _Site:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.rules: CrawlRules | str | None = None  # A text says why there are none.


class PageClient:
    """For use by several threads. `named` are the URLs that the user gave for the run."""

    def __init__(
        self,
        settings: NetworkSettings,
        rate: float | None,
        named: Sequence[str],
        base_url: str | None,
    ) -> None:
        self._settings = settings
        self._client = Client(settings)
        self._pace = Pace(limits.RATE if rate is None else rate)
        self._heeds_delay = rate is None
        self._named = [*named, *filter(None, [base_url])]
        # With a URL among the inputs, the user's headers were meant for that.
        self._trusts = [Trust.of(settings, url) for url in named or self._named]
        self._trusts += [] if named else [Trust.of(settings)]
        self._hosts: dict[str, Host] = {}
        self._sites: dict[str, _Site] = {}

    @property
    def has_hosts(self) -> bool:
        return bool(self._named or self._settings.allowed_hosts)

    def may_ask(self, url: str) -> bool:
        is_allowed = urls.is_among(urls.host(url), self._settings.allowed_hosts)
        return is_allowed or any(same_site(url, named) for named in self._named)

    def rules_for(self, url: str) -> CrawlRules:
        if not self.may_ask(url):
            raise NoAnswer(f"not asked; if its host is yours, pass --allow-host {urls.host(url)}")
        site = self._sites.setdefault(origin := urls.origin(url), _Site())
        with site.lock:
            site.rules = site.rules or self._fetched_rules(origin)
        if isinstance(site.rules, str):
            raise NoAnswer(f"not asked, since robots.txt cannot be read: {site.rules}")
        return site.rules

    def ask(self, url: str, take: Take = lambda response, body: b"") -> Answer:
        """One page, whose redirect is not followed."""
        if not self.rules_for(url).allow(url, agent := self._settings.user_agent):
            raise NoAnswer(f"not asked, since robots.txt forbids it to {agent}")
        return self._with_retries(url, take)

    def close(self) -> None:
        self._pace.end()
        self._client.close()

    def _fetched_rules(self, origin: str) -> CrawlRules | str:
        """RFC 9309: a file that is refused allows all, and one that fails allows nothing."""
        url = origin + "robots.txt"
        try:
            for _ in range(_ROBOTS_REDIRECTS + 1):
                answer = self._with_retries(url, _robots_text)
                if not (urls.is_web(url := answer.location or "") and self.may_ask(url)):
                    break
        except NoAnswer as error:
            return str(error)
        if answer.status >= 500 or answer.status in _BUSY:
            return f"the server answered {answer.status}"
        rules = CrawlRules(answer.body.decode("utf-8-sig", "replace"))
        if self._heeds_delay:
            host, delay = self._host(origin), rules.delay(self._settings.user_agent)
            host.delay = max(host.delay, min(delay, limits.RETRY_AFTER_SECONDS))
            self._pace.hold_off(host, host.delay)
        return rules

    def _host(self, url: str) -> Host:
        name = urls.host(url)
        return self._hosts.get(name) or self._hosts.setdefault(name, Host())

    def _with_retries(self, url: str, take: Take) -> Answer:
        host, failure = self._host(url), None
        try:
            for tries_left in reversed(range(_TRIES)):
                try:
                    with self._pace.turn(host):
                        answer = self._once(url, take, host, _TRIES - tries_left)
                except ProtocolError:  # A server may close a connection just as it is used again.
                    if not tries_left:
                        raise
                    continue
                if answer.status not in _BUSY or not (tries_left and _is_worth_a_wait(answer)):
                    break
        except (HTTPError, OSError, ValueError, InputError) as error:
            raise NoAnswer(failure := self._explained(error)) from None
        else:
            is_turned_away = answer.status in _BUSY and _is_worth_a_wait(answer)
            failure = f"the server answered {answer.status}" if is_turned_away else None
        finally:
            self._pace.note(host, failure)
        return answer

    def _once(self, url: str, take: Take, host: Host, attempt: int) -> Answer:
        url = urls.without_credentials(url)
        own = next(filter(None, (trust.headers_for(url) for trust in self._trusts)), {})
        with answers_within(self._settings.timeout):
            response = self._client.ask(url, _ACCEPT | own)
        try:
            answer = Answer(response.status, response.headers, location_of(response, url), b"")
            if response.status in _BUSY and _is_worth_a_wait(answer):
                self._back_off(host, retry_after(response) or attempt)
            body = take(response, _body(response)) if response.status < 300 else b""
            _keep_connection(response)
        finally:
            response.close()
            response.release_conn()
        return answer._replace(body=body)

    def _back_off(self, host: Host, seconds: float) -> None:
        if seconds > limits.RETRY_AFTER_SECONDS:
            host.given_up = f"the server asks to wait {seconds:,.0f} seconds"
        self._pace.hold_off(host, min(seconds, limits.RETRY_AFTER_SECONDS) * (not host.given_up))

    def _explained(self, error: Exception) -> str:
        if isinstance(error, NewConnectionError):
            return f"cannot connect: {error.__cause__ or error}"
        if isinstance(error, TimeoutError):
            return f"timed out after {self._settings.timeout:g} seconds"
        return f"the request failed: {error}"


def _body(response: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
    while piece := response.read1(CHUNK_SIZE, decode_content=True):
        yield piece


def _is_worth_a_wait(answer: Answer) -> bool:
    return answer.status == 429 or "retry-after" in answer.headers


def _robots_text(_: urllib3.BaseHTTPResponse, body: Iterator[bytes]) -> bytes:
    return Chunks(body, b"").take(limits.ROBOTS_SIZE)[: limits.ROBOTS_SIZE]


def _keep_connection(response: urllib3.BaseHTTPResponse) -> None:
    """A new one costs more than the rest of a small page that has all but arrived."""
    sock = getattr(response.connection, "sock", None)
    if sock and (rest := response.length_remaining) is not None and rest <= CHUNK_SIZE:
        due = time.monotonic() + _SECONDS_FOR_THE_REST
        with suppress(HTTPError, OSError, RuntimeError):
            sock.settimeout(_SECONDS_FOR_THE_REST)
            while response.read1(CHUNK_SIZE, decode_content=True) and time.monotonic() < due:
                pass


Asker = PageClient  # TEMP-RENAMED
