"""Declares and parses the options for the network. The code that uses them is in `http/`."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Self, TypedDict

from msgspec import Struct
from msgspec.structs import replace

from convert.advice import advise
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
    # The origins that may be sent `headers` when a URL on them is named. None stands for any.
    header_origins: frozenset[str] | None = None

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

    def for_inputs(self, inputs: Iterable[object]) -> Self:
        """Return settings that send --header only to the site that these inputs are on.

        A header may be one site's password, so among several sites --allow-host must choose.
        Settings that have chosen already stay as they are, so a job may call this before its parts.
        """
        if not self.headers or self.header_origins is not None:
            return self
        origins = {urls.origin(url) for url in inputs if isinstance(url, str) and urls.is_web(url)}
        if len(set(map(urls.site, origins))) > 1:
            allowed = frozenset(host.removeprefix("www.") for host in self.allowed_hosts)
            origins = {origin for origin in origins if urls.is_among(urls.site(origin), allowed)}
            if not origins:
                cause = "the inputs are on several sites, and --header may be meant for only one"
                advice = advise("name each host that may get it with {}", allow_host=None)
                raise UsageError(cause, advice)
        return replace(self, header_origins=frozenset(origins) or None)

    def for_side_files(self, files: Iterable[object], base_url: str | None) -> Self:
        """Return settings for files such as those of --join. Call `for_inputs` first.

        Their site gets --header only if no input, --base-url or --allow-host names another.
        """
        hosts = {*self.allowed_hosts, *([urls.host(base_url)] if base_url else [])}
        if self.header_origins is not None or not hosts:
            return self.for_inputs(files)
        origins = (urls.origin(url) for url in files if isinstance(url, str) and urls.is_web(url))
        named = (each for each in origins if urls.is_among(urls.host(each), frozenset(hosts)))
        return replace(self, header_origins=frozenset(named))

    def headers_for_input(self, url: str) -> dict[str, str]:
        is_meant = self.header_origins is None or urls.origin(url) in self.header_origins
        return self.headers if is_meant else {}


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
