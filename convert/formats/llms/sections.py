"""Which section a page stands in."""

from functools import lru_cache

from convert.model.entry import SUMMARY_TYPE, Entry
from convert.values import urls
from convert.values.sections import section

KEY = "section"  # Of `extra`, where the URL does not tell it.
_FOR_TOP_PAGES = "Pages"


def by_url(url: str, base_url: str | None = None) -> str:
    """Return the heading that a page gets from its URL alone."""
    return _heading(section(url, base_url))


@lru_cache(maxsize=256)
def _heading(folder: str) -> str:
    return urls.readable_step(folder) if folder else _FOR_TOP_PAGES


def section_of(entry: Entry, base_url: str | None = None) -> str:
    """Return the heading that an entry stands under."""
    return entry.extra[KEY] if KEY in held_keys(entry) else by_url(entry.loc, base_url)


def held_keys(entry: Entry) -> list[str]:
    return [SUMMARY_TYPE] + [KEY] * isinstance(entry.extra.get(KEY), str)
