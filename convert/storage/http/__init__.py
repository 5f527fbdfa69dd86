"""Fetching over HTTP.

This module holds the network options, and the rules for failures and robots.txt that all fetching
shares. Every run imports it, so it must not import urllib3.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Self, TypedDict, TypeVar

from msgspec import Struct

from convert import limits
from convert.errors import InputError, UsageError, quoted
from convert.options import FilePath, Option, Pairs, Strings, pairs, strings
from convert.values import urls

_T = TypeVar("_T")


class FetchError(InputError):
    code = "fetch-failed"
    status: int | None = None

    @classmethod
    def for_status(cls, status: int, detail: str = "") -> Self:
        error = cls(f"the server answered {status}{detail}")
        error.status = status
        return error


def fetch_robots(site: str, read: Callable[[str, int], _T]) -> _T | FetchError:
    """Return what `read` makes of a site's robots.txt, or the error that says there is none.

    `read` gets the URL and the most that it may read. As in RFC 9309, a 4xx status other than 429
    means that the site has no rules. Any other failure leaves them unknown, and is raised.
    """
    try:
        return read(site.rstrip("/") + "/robots.txt", limits.ROBOTS_SIZE)
    except FetchError as error:
        if error.status in range(400, 500) and error.status != 429:
            return error
        raise


_TIMEOUT = 30.0


class NetworkOptions(TypedDict, total=False):
    fetch: Annotated[bool, Option("Download the children that a local index lacks.")]
    allow_host: Annotated[
        Strings,
        Option("Let children, redirects and probes go here.", "HOST", is_repeatable=True),
    ]
    header: Annotated[
        Pairs,
        Option("Send a header to the input's host only.", "NAME:VALUE", is_repeatable=True),
    ]
    user_agent: Annotated[str | None, Option("Default: sitemap-convert.", "TEXT")]
    timeout: Annotated[
        float | None, Option("Give up on a stalled server. Default: 30.", "SECONDS", type=float)
    ]
    cache: Annotated[
        FilePath | None,
        Option("Keep downloads here, and next time fetch only changed ones.", "DIR"),
    ]


class RateOptions(TypedDict, total=False):
    rate: Annotated[
        float | None, Option("Requests a second; 0 for no limit. Default: 10.", "N", type=float)
    ]


def parse_rate(options: RateOptions) -> float | None:
    if (rate := options.get("rate")) is not None and not (rate == 0 or rate >= 0.001):
        raise UsageError("--rate takes a number of requests a second, or 0 for no limit")
    return rate


class NetworkSettings(Struct, frozen=True):
    fetches_children: bool
    allowed_hosts: frozenset[str]
    headers: dict[str, str]
    user_agent: str
    timeout: float
    cache: Path | None

    @classmethod
    def parse(cls, options: NetworkOptions) -> Self:
        timeout = options.get("timeout")
        if timeout is not None and not 0 < timeout < 1e6:
            raise UsageError("--timeout takes a number of seconds above zero")
        cache = options.get("cache")
        if cache is not None and (not cache or "://" in str(cache)):
            raise UsageError("--cache takes a folder on this machine")
        headers = pairs(options.get("header"), "--header", ":")
        return cls(
            bool(options.get("fetch")),
            frozenset(map(_host, strings(options.get("allow_host")))),
            dict(_header(name.lower(), str(value)) for name, value in headers.items()),
            _header("user-agent", options.get("user_agent") or "sitemap-convert")[1],
            timeout or _TIMEOUT,
            Path(cache).absolute() if cache else None,
        )


def _host(host: str) -> str:
    url = host if urls.is_web(host) else f"http://{host}"
    try:
        urls.split(url)
    except urls.UnusableUrl:
        raise UsageError(f"--allow-host takes a host name, not {quoted(host)}") from None
    return urls.host(url)


def _header(name: str, value: str) -> tuple[str, str]:
    # The value may be a secret, so the message leaves it out.
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise UsageError("--header takes NAME: VALUE, as in --header 'X-Token: abc'")
    if not re.fullmatch(r"[\t -~]*", value):
        raise UsageError(f"the value of the header {name} must be one line of ASCII")
    return name, value
