"""The HTTP client: requests, redirects, retries, proxies and TLS.

`Client` sends the requests, for downloads and for single pages alike. `Trust` decides where a
redirect or an index may lead, and which hosts receive the user's headers.
"""

import base64
import http.client
import io
import os
import re
import ssl
import string
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from http.cookiejar import CookieJar
from socket import socket
from typing import TypeVar
from urllib.parse import quote, unquote
from urllib.request import Request, getproxies, proxy_bypass

import truststore
import urllib3
from msgspec import Struct
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import (
    ClosedPoolError,
    HTTPError,
    NewConnectionError,
    ProtocolError,
    ProxyError,
)

from convert import limits
from convert.advice import Advice, advise
from convert.errors import InputError, quoted
from convert.storage.decompressors import codings
from convert.storage.http import FetchError
from convert.storage.http.cache import CacheSlot
from convert.storage.network import NetworkSettings
from convert.values import urls


class Trust(Struct, frozen=True):
    """The hosts that one input may lead to, and the origins that may see the user's headers."""

    allowed: frozenset[str]
    headers: dict[str, str]
    # The origins that the user named, and so may be sent `headers`.
    named: frozenset[str]

    @classmethod
    def of(cls, settings: NetworkSettings, url: str | None = None) -> "Trust":
        """Return the rules for the input at `url`, or for a local input."""
        allowed, headers = settings.allowed_hosts, settings.headers
        if url is None:
            named = {f"{scheme}://{host}/" for host in allowed for scheme in ("http", "https")}
            return cls(allowed, headers, frozenset(named))
        headers = settings.headers_for_input(url)
        if (credentials := urls.split(url).credentials) is not None:
            headers = {"authorization": basic_auth(credentials), **headers}
        origin = urls.origin(url)
        origins = {origin, origin.replace("http:", "https:", 1)}
        return cls(
            allowed, headers, frozenset(origins | {o.replace("://", "://www.") for o in origins})
        )

    def headers_for(self, url: str) -> dict[str, str]:
        return self.headers if urls.origin(url) in self.named else {}

    def after(self, url: str) -> "Trust":
        """Return the rules that hold after `url`. From https, headers never go on to http."""
        if not url.lower().startswith("https:"):
            return self
        secure = frozenset(origin for origin in self.named if origin.startswith("https:"))
        return Trust(self.allowed, self.headers, secure)

    def check(self, here: str, there: str) -> None:
        """Refuse to go from the document at `here` to `there`, if the rules forbid it."""
        shown = urls.without_credentials(there)
        try:
            urls.split(there)
        except urls.UnusableUrl:
            message = f"leads to {quoted(shown)}, which is not an http or https URL"
            raise InputError(message, code="foreign-child") from None
        host = urls.host(there)
        if not urls.is_among(host, self.allowed) and not same_site(here, there):
            advice = advise("to follow, pass {}", allow_host=host)
            raise InputError(f"leads to {shown} on another host", advice, code="foreign-child")


def same_site(one: str, other: str) -> bool:
    return urls.site(one) == urls.site(other)


def basic_auth(credentials: str) -> str:
    user, _, password = credentials.partition(":")
    return "Basic " + base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode()).decode()


# Some servers refuse a request without an Accept header, and some choose a format by it.
_ACCEPT = "application/xml, text/xml, application/rss+xml, application/atom+xml, */*;q=0.8"
WHOLE_STATUSES = (200, 203)  # These carry a whole body. 203 comes from a proxy.
NOT_MODIFIED = 304
_TEMPORARY_STATUSES = (429, 500, 502, 503, 504)
FIRST_RETRY_SECONDS = 0.5  # The wait doubles with each further retry.
_POOL_SIZE = 8
_LOGIN = "Authorization: ..."
_ADVICE_BY_STATUS = {
    401: advise("if it needs a login, pass {}", header=_LOGIN),
    403: advise("if it needs a login, pass {}, or try another {}", header=_LOGIN, user_agent=None),
    **dict.fromkeys((404, 410), advise("check the address")),
    **dict.fromkeys(_TEMPORARY_STATUSES, advise("try again later")),
}

# A function that waits a number of seconds before the next request.
Pause = Callable[[float], None]
_Reply = TypeVar("_Reply")


def with_retries(
    send: Callable[[int], _Reply],
    retries: int,
    errors: tuple[type[Exception], ...],
    is_temporary: Callable[[_Reply], bool],
    wait: Callable[[int, _Reply | None], None] = lambda attempt, reply: None,
) -> _Reply:
    """Send a request again while it raises one of `errors` or its reply is a temporary failure.

    `send` gets the number of the attempt, from 1. `wait` is called between attempts, with the
    failed one's number and reply. The last attempt's reply or error goes to the caller.
    """
    for attempt in range(1, retries + 1):
        try:
            reply = send(attempt)
        except errors:
            wait(attempt, None)
            continue
        if not is_temporary(reply):
            return reply
        wait(attempt, reply)
    return send(retries + 1)


class Client:
    def __init__(self, settings: NetworkSettings) -> None:
        self.timeout = settings.timeout
        self._cache = settings.cache
        self._headers = {
            "user-agent": settings.user_agent,
            "accept": _ACCEPT,
            "accept-encoding": ", ".join(codings()),
        }
        self._proxy_for = lru_cache(maxsize=64)(_proxy_for)
        self._pools: dict[str | None, urllib3.PoolManager] = {}

    def cache_slot(self, url: str, trust: Trust) -> CacheSlot | None:
        """Return the opened place of a request in the cache, or None if there is no cache."""
        # A 304 could be the answer to the user's own condition, and say nothing about our copy.
        if not self._cache or any(name.startswith("if-") for name in trust.headers):
            return None
        slot = CacheSlot(self._cache, url, self._headers | trust.headers)
        slot.open()
        return slot

    def get(
        self, url: str, trust: Trust, pause: Pause, slot: CacheSlot | None = None
    ) -> tuple[urllib3.BaseHTTPResponse, str]:
        """Follow redirects, and return the response with its URL. The body is still unread.

        The response is a 304 only if the body in the cache's `slot` is current.
        """
        cookies = CookieJar()  # Firewalls set a cookie, and redirect to see whether it comes back.
        for _ in range(limits.REDIRECTS + 1):
            trust = trust.after(url)
            request = Request(urls.encode(url))
            cookies.add_cookie_header(request)
            headers = dict(trust.headers_for(url))
            if cookie := request.get_header("Cookie"):
                headers["cookie"] = "; ".join(filter(None, (headers.get("cookie"), cookie)))
            conditions = {}
            if slot:
                conditions = slot.conditions(url, trust.headers_for(url), has_cookies=bool(cookie))
            response = self.request_with_retries(url, headers | conditions, pause)
            if slot and conditions and response.status == NOT_MODIFIED:
                if slot.is_confirmed_by(response):
                    return response, url
                response.close()
                response = self.request_with_retries(url, headers, pause)
            if response.status in WHOLE_STATUSES:
                return response, url
            response.close()
            if not (there := location_of(response, url)):
                advice = _ADVICE_BY_STATUS.get(response.status)
                raise FetchError.for_status(response.status, f" {response.reason}", advice)
            cookies.extract_cookies(response, request)  # type: ignore[arg-type]
            trust.check(url, there)
            url = there
        raise FetchError(f"more redirects than the limit of {limits.REDIRECTS}; is it a loop?")

    def close(self) -> None:
        for pool in list(self._pools.values()):
            pool.clear()

    def request_with_retries(
        self, url: str, headers: dict[str, str], pause: Pause, body: bytes | None = None
    ) -> urllib3.BaseHTTPResponse:
        """Send a request, and repeat it after a temporary failure. Redirects are not followed."""

        def wait(attempt: int, response: urllib3.BaseHTTPResponse | None) -> None:
            seconds = 0.0
            if response is not None:
                response.close()
                if (seconds := retry_after(response)) > limits.RETRY_AFTER_SECONDS:
                    raise FetchError(
                        f"the server answered {response.status} and asks to wait "
                        f"{seconds:,.0f} seconds, which is over the limit of "
                        f"{limits.RETRY_AFTER_SECONDS}; try again after that time"
                    )
            pause(max(seconds, FIRST_RETRY_SECONDS * 2 ** (attempt - 1)))

        pause(0)  # This restarts the caller's timeout, and lets the caller cancel.
        return with_retries(
            lambda attempt: self.request(url, headers, body),
            limits.RETRIES,
            (NewConnectionError, ProtocolError, ProxyError),
            lambda response: response.status in _TEMPORARY_STATUSES,
            wait,
        )

    def request(
        self, url: str, headers: dict[str, str], body: bytes | None = None
    ) -> urllib3.BaseHTTPResponse:
        """Send one request, which is a POST if it has a `body`, without redirects or retries.

        The body of the response is left unread and encoded.
        """
        while True:
            # Another thread may close the pool just before it is used. Nothing was sent then.
            with suppress(ClosedPoolError):
                return self._pool(url).request(
                    "GET" if body is None else "POST",
                    urls.encode(url).partition("#")[0],
                    body=body,
                    headers=self._headers | headers,
                    timeout=self.timeout,
                    retries=False,
                    redirect=False,
                    preload_content=False,
                    decode_content=False,
                )

    def _pool(self, url: str) -> urllib3.PoolManager:
        proxy = self._proxy_for(urls.origin(url))
        if proxy not in self._pools:
            pool = _proxy_manager(proxy) if proxy else urllib3.PoolManager(maxsize=_POOL_SIZE)
            pool.pool_classes_by_scheme = {"http": _HttpPool, "https": _HttpsPool}
            # Otherwise the idle sockets of earlier hosts stay open until garbage is collected.
            pool.pools.dispose_func = urllib3.HTTPConnectionPool.close
            self._pools.setdefault(proxy, pool)
        return self._pools[proxy]


def _proxy_for(origin: str) -> str | None:
    proxies = {} if proxy_bypass(urls.host(origin)) else getproxies()
    return proxies.get(origin.partition(":")[0], proxies.get("all"))


def _proxy_manager(proxy: str) -> urllib3.PoolManager:
    address = proxy if "://" in proxy else f"http://{proxy}"
    try:
        credentials = urls.split(address).credentials
    except urls.UnusableUrl:
        message = "the proxy is no http or https URL; correct http_proxy, https_proxy or all_proxy"
        raise FetchError(message) from None
    headers = {"proxy-authorization": basic_auth(credentials)} if credentials else {}
    return urllib3.ProxyManager(
        urls.without_credentials(address), proxy_headers=headers, maxsize=_POOL_SIZE
    )


def location_of(response: urllib3.BaseHTTPResponse, url: str) -> str | None:
    """Return the absolute URL that a response redirects to, if any."""
    if not (location := response.get_redirect_location()):
        return None
    # Headers are read as Latin-1, so this gives back the server's own bytes.
    location = quote(location, safe=string.punctuation, encoding="latin-1")
    return urls.without_credentials(urls.join(url, location))


def charset_of(headers: Mapping[str, str]) -> str | None:
    stated = re.search(r"(?i)charset=\W?([\w-]+)", headers.get("content-type", ""))
    return stated[1] if stated else None


def retry_after(response: urllib3.BaseHTTPResponse) -> float:
    """Return the seconds that Retry-After asks for, or 0 if it is absent or invalid."""
    try:
        return urllib3.Retry().get_retry_after(response) or 0
    except HTTPError:
        return 0


def request_failure(error: Exception, timeout: float, if_slow: Advice | None = None) -> FetchError:
    """Return the error for a request that got no answer. `if_slow` is the advice for a timeout."""
    if isinstance(error, NewConnectionError):
        return FetchError(f"cannot connect: {error.__cause__ or error}")
    if isinstance(error, urllib3.exceptions.TimeoutError):
        return FetchError(f"timed out after {timeout:g} seconds", if_slow)
    return FetchError(f"the request failed: {error}")


_seconds: ContextVar[float | None] = ContextVar("seconds", default=None)


@contextmanager
def answers_within(seconds: float) -> Iterator[None]:
    """Limit the time for a whole response. A socket's timeout restarts with every byte."""
    token = _seconds.set(seconds)
    try:
        yield
    finally:
        _seconds.reset(token)


class _DeadlineReader(io.RawIOBase):
    def __init__(self, raw: io.RawIOBase, seconds: float) -> None:
        self._raw = raw
        self._deadline = time.monotonic() + seconds

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int | None:  # type: ignore[override]
        if time.monotonic() > self._deadline:
            raise TimeoutError
        return self._raw.readinto(buffer)

    def close(self) -> None:
        super().close()
        self._raw.close()


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket, debuglevel: int = 0, method: str | None = None) -> None:
        super().__init__(sock, debuglevel, method)
        if seconds := _seconds.get():
            self.fp = io.BufferedReader(_DeadlineReader(self.fp.detach(), seconds))


class _HttpConnection(HTTPConnection):
    response_class = _Response


class _HttpsConnection(HTTPSConnection):
    """A connection that trusts the system's root certificates, which Python misses on macOS."""

    response_class = _Response

    def connect(self) -> None:
        # truststore locks a context for a whole handshake, so a shared one would queue them.
        self.ssl_context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if os.path.isfile(roots := os.environ.get("SSL_CERT_FILE", "")):
            self.ssl_context.load_verify_locations(roots)
        super().connect()


class _HttpPool(urllib3.HTTPConnectionPool):
    ConnectionCls = _HttpConnection


class _HttpsPool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _HttpsConnection
