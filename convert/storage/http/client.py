"""One HTTP request with its redirects and retries."""

import base64
import http.client
import io
import os
import re
import ssl
import string
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from http.cookiejar import CookieJar
from socket import socket
from urllib.parse import quote, unquote
from urllib.request import Request, getproxies, proxy_bypass

import truststore
import urllib3
from msgspec import Struct
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError, NewConnectionError, ProtocolError, ProxyError

from convert import limits
from convert.errors import InputError, quoted
from convert.storage.compression import codings
from convert.storage.http.settings import NetworkSettings
from convert.values import urls


class Trust(Struct, frozen=True):
    """The rules for all that one input leads to."""

    allowed: frozenset[str]
    headers: dict[str, str]
    # The origins that the user named, and so may be sent `headers`.
    named: frozenset[str]

    @classmethod
    def of(cls, settings: NetworkSettings, url: str | None = None) -> "Trust":
        """For the input at `url`, or for a local one."""
        allowed, headers = settings.allowed_hosts, settings.headers
        if url is None:
            named = {f"{scheme}://{host}/" for host in allowed for scheme in ("http", "https")}
            return cls(allowed, headers, frozenset(named))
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
        """The rules once `url` was reached: from https, headers never go on to http."""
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
            message = f"leads to {shown} on another host; to follow, pass --allow-host {host}"
            raise InputError(message, code="foreign-child")


def same_site(one: str, other: str) -> bool:
    return urls.host(one).removeprefix("www.") == urls.host(other).removeprefix("www.")


def basic_auth(credentials: str) -> str:
    user, _, password = credentials.partition(":")
    return "Basic " + base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode()).decode()


# Some servers refuse a request without one, and some choose by it.
_ACCEPT = "application/xml, text/xml, application/rss+xml, application/atom+xml, */*;q=0.8"
WHOLE_STATUSES = (200, 203)  # The second is from a proxy.
_PASSING_STATUSES = (429, 500, 502, 503, 504)
_FIRST_PAUSE = 0.5
_POOL_SIZE = 8

# Waits that many seconds before the next request.
Pause = Callable[[float], None]


class FetchError(InputError):
    code = "fetch-failed"
    status: int | None = None


class Client:
    def __init__(self, settings: NetworkSettings) -> None:
        self.timeout = settings.timeout
        self._headers = {
            "user-agent": settings.user_agent,
            "accept": _ACCEPT,
            "accept-encoding": ", ".join(codings()),
        }
        self._proxy_for = lru_cache(maxsize=64)(_proxy_for)
        self._pools: dict[str | None, urllib3.PoolManager] = {}

    def get(self, url: str, trust: Trust, pause: Pause) -> tuple[urllib3.BaseHTTPResponse, str]:
        """The response, with its body unread and still encoded, and the URL that gave it."""
        cookies = CookieJar()  # Firewalls set one, and redirect to see whether it comes back.
        for _ in range(limits.REDIRECTS + 1):
            trust, request = trust.after(url), Request(urls.encode(url))
            cookies.add_cookie_header(request)
            headers = self._headers | trust.headers_for(url)
            if jarred := request.get_header("Cookie"):
                headers["cookie"] = "; ".join(filter(None, (headers.get("cookie"), jarred)))
            response = self._with_retries(url, headers, pause)
            if response.status in WHOLE_STATUSES:
                return response, url
            response.close()
            if not (there := location_of(response, url)):
                error = FetchError(f"the server answered {response.status} {response.reason}")
                error.status = response.status
                raise error
            cookies.extract_cookies(response, request)  # type: ignore[arg-type]
            trust.check(url, there)
            url = there
        raise FetchError(f"more redirects than the limit of {limits.REDIRECTS}; is it a loop?")

    def ask(self, url: str, headers: dict[str, str]) -> urllib3.BaseHTTPResponse:
        """One request, whatever comes of it."""
        return self._request(url, self._headers | headers)

    def close(self) -> None:
        for pool in list(self._pools.values()):
            pool.clear()

    def _with_retries(
        self, url: str, headers: dict[str, str], pause: Pause
    ) -> urllib3.BaseHTTPResponse:
        delay = 0.0
        for attempt in range(limits.RETRIES):
            pause(delay)
            delay = _FIRST_PAUSE * 2**attempt
            try:
                response = self._request(url, headers)
            except (NewConnectionError, ProtocolError, ProxyError):
                continue
            if response.status not in _PASSING_STATUSES:
                return response
            response.close()
            delay = max(delay, _wait_after(response))
        pause(delay)
        return self._request(url, headers)

    def _request(self, url: str, headers: dict[str, str]) -> urllib3.BaseHTTPResponse:
        return self._pool(url).request(
            "GET",
            urls.encode(url).partition("#")[0],
            headers=headers,
            timeout=self.timeout,
            retries=False,
            redirect=False,
            preload_content=False,
            decode_content=False,
        )

    def _pool(self, url: str) -> urllib3.PoolManager:
        proxy = self._proxy_for(urls.origin(url))
        if proxy not in self._pools:
            pool = _through(proxy) if proxy else urllib3.PoolManager(maxsize=_POOL_SIZE)
            self._pools.setdefault(proxy, with_our_connections(pool))
        return self._pools[proxy]


def _proxy_for(origin: str) -> str | None:
    proxies = {} if proxy_bypass(urls.host(origin)) else getproxies()
    return proxies.get(origin.partition(":")[0], proxies.get("all"))


def _through(proxy: str) -> urllib3.PoolManager:
    address = proxy if "://" in proxy else f"http://{proxy}"
    try:
        credentials = urls.split(address).credentials
    except urls.UnusableUrl:
        raise FetchError("the proxy variable must name an http or https proxy") from None
    headers = {"proxy-authorization": basic_auth(credentials)} if credentials else {}
    return urllib3.ProxyManager(
        urls.without_credentials(address), proxy_headers=headers, maxsize=_POOL_SIZE
    )


def location_of(response: urllib3.BaseHTTPResponse, url: str) -> str | None:
    if not (location := response.get_redirect_location()):
        return None
    # Headers are read as Latin-1, so this gives back the server's own bytes.
    location = quote(location, safe=string.punctuation, encoding="latin-1")
    return urls.without_credentials(urls.join(url, location))


def charset_of(headers: urllib3.HTTPHeaderDict) -> str | None:
    stated = re.search(r"(?i)charset=\W?([\w-]+)", headers.get("content-type", ""))
    return stated[1] if stated else None


def retry_after(response: urllib3.BaseHTTPResponse) -> float:
    try:
        return urllib3.Retry().get_retry_after(response) or 0
    except HTTPError:
        return 0


def _wait_after(response: urllib3.BaseHTTPResponse) -> float:
    seconds = retry_after(response)
    if seconds > limits.RETRY_AFTER_SECONDS:
        raise FetchError(
            f"the server answered {response.status} and asks to wait {seconds:,.0f} seconds; "
            f"the limit is {limits.RETRY_AFTER_SECONDS}"
        )
    return seconds


_seconds: ContextVar[float | None] = ContextVar("seconds", default=None)


@contextmanager
def answers_within(seconds: float) -> Iterator[None]:
    """A socket's timeout starts again with every byte, so a server could drip for ever."""
    token = _seconds.set(seconds)
    try:
        yield
    finally:
        _seconds.reset(token)


class _Hurried(io.RawIOBase):
    def __init__(self, raw: io.RawIOBase, seconds: float) -> None:
        self._raw = raw
        self._due = time.monotonic() + seconds

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int | None:  # type: ignore[override]
        if time.monotonic() > self._due:
            raise TimeoutError
        return self._raw.readinto(buffer)

    def close(self) -> None:
        super().close()
        self._raw.close()


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket, debuglevel: int = 0, method: str | None = None) -> None:
        super().__init__(sock, debuglevel, method)
        if seconds := _seconds.get():
            self.fp = io.BufferedReader(_Hurried(self.fp.detach(), seconds))


class _Plain(HTTPConnection):
    response_class = _Response


class _Secure(HTTPSConnection):
    """Python alone does not find the system's roots on macOS."""

    response_class = _Response

    def connect(self) -> None:
        """truststore locks a context for a whole handshake, so a shared one would queue them."""
        self.ssl_context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if os.path.isfile(roots := os.environ.get("SSL_CERT_FILE", "")):
            self.ssl_context.load_verify_locations(roots)
        super().connect()


class _PlainPool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Plain


class _SecurePool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _Secure


def with_our_connections(manager: urllib3.PoolManager) -> urllib3.PoolManager:
    manager.pool_classes_by_scheme = {"http": _PlainPool, "https": _SecurePool}
    return manager
