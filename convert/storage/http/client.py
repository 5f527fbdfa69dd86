"""One HTTP request with its redirects and retries."""

import re
import string
from collections.abc import Callable
from functools import lru_cache
from http.cookiejar import CookieJar
from urllib.parse import quote
from urllib.request import Request, getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import HTTPError, NewConnectionError, ProtocolError, ProxyError

from convert import limits
from convert.errors import InputError
from convert.storage.decompression import codings
from convert.storage.http.connections import with_our_connections
from convert.storage.http.hosts import Trust, basic_auth
from convert.storage.http.settings import NetworkSettings
from convert.values import urls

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
