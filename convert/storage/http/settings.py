"""The network options, and their checked form, `NetworkSettings`."""

import re
from typing import Annotated, Self, TypedDict

from msgspec import Struct

from convert.errors import UsageError, quoted
from convert.options import Option, Pairs, Strings, pairs, strings
from convert.values import urls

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

    @classmethod
    def parse(cls, options: NetworkOptions) -> Self:
        timeout = options.get("timeout")
        if timeout is not None and not 0 < timeout < 1e6:
            raise UsageError("--timeout takes a number of seconds above zero")
        headers = pairs(options.get("header"), "--header", ":")
        return cls(
            bool(options.get("fetch")),
            frozenset(map(_host, strings(options.get("allow_host")))),
            dict(_header(name.lower(), str(value)) for name, value in headers.items()),
            _header("user-agent", options.get("user_agent") or "sitemap-convert")[1],
            timeout or _TIMEOUT,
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
        raise UsageError("--header takes NAME: VALUE")
    if not re.fullmatch(r"[\t -~]*", value):
        raise UsageError(f"the value of the header {name} must be one line of ASCII")
    return name, value
