"""Declares and parses the options for the network. The code that uses them is in `http/`."""

import re
from pathlib import Path
from typing import Annotated, Self, TypedDict

from msgspec import Struct

from convert.errors import UsageError, quoted
from convert.options import FilePath, Option, Pairs, Strings, pairs, strings
from convert.values import urls

_TIMEOUT = 30.0


class NetworkOptions(TypedDict, total=False):
    fetch: Annotated[bool, Option("Download the children that a local index lacks.")]
    allow_host: Annotated[
        Strings,
        Option("Let children, redirects and other requests go here.", "HOST", is_repeatable=True),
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
