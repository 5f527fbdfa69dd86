"""Fetching over HTTP.

This module holds the rules for failures and for robots.txt that all fetching shares.
"""

from collections.abc import Callable
from typing import Self, TypeVar

from convert import limits
from convert.advice import Advice
from convert.errors import InputError

_T = TypeVar("_T")


class FetchError(InputError):
    code = "fetch-failed"
    status: int | None = None

    @classmethod
    def for_status(cls, status: int, detail: str = "", advice: Advice | None = None) -> Self:
        error = cls(f"the server answered {status}{detail}", advice)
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
