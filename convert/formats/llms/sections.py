"""Which section a page stands in."""

import re
from functools import lru_cache

from convert.model.entry import SUMMARY_TYPE, Entry
from convert.values import urls
from convert.values.sections import section

KEY = "section"  # Of `extra`, where the URL does not tell it.
_FOR_TOP_PAGES = "Pages"


def by_url(url: str, base_url: str | None = None) -> str:
    """Return the heading that a page gets from its URL alone."""
    return _heading(section(url, base_url))


def is_told_by_url(heading: str, url: str, base_url: str | None) -> bool:
    """Return whether a heading says no more than the URL does.

    The first folder always counts, since files from version 1.2 have `/post/` under "Post".
    """
    if heading == by_url(url, base_url):
        return True
    folder = re.match(rf"{urls.ADDRESS}/([^/?#]++)/", url)
    return folder is not None and heading == _heading(folder[1])


@lru_cache(maxsize=256)
def _heading(folder: str) -> str:
    return urls.readable_step(folder) if folder else _FOR_TOP_PAGES


def section_of(entry: Entry, base_url: str | None = None) -> str:
    """Return the heading that an entry stands under."""
    return entry.extra[KEY] if KEY in held_keys(entry) else by_url(entry.loc, base_url)


def held_keys(entry: Entry) -> list[str]:
    return [SUMMARY_TYPE] + [KEY] * isinstance(entry.extra.get(KEY), str)
