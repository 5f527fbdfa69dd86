"""Where a fetch may lead, and who may see the user's headers."""

import base64
from urllib.parse import unquote

from msgspec import Struct

from convert.errors import InputError, quoted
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
