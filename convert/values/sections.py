"""Which section of a site a page is in. --split-by, stats and llms.txt all use this rule."""

import re
from functools import lru_cache

from convert.values import urls

_host_and_path = re.compile(r"[^/?#]*+//(?:[^/?#@]*+@)?(?:www\.)?([^/?#]*+)([^?#]*+)", re.I).match
_is_folder_page = re.compile(r"(?:index\.(?:html?|php))?", re.I).fullmatch


def section(url: str, base_url: str | None = None) -> str:
    """Return the first folder of the path below `base_url`, or "" for a top-level page.

    `/blog/tea` is in the section "blog". `/about/` is a top-level page like `/about`, since nothing
    follows its folder; otherwise each post of a WordPress site would be a section of its own.
    """
    return _split(url, base_url)[1]


def section_path(url: str, base_url: str | None = None) -> str:
    """Return the whole path of the page's section, such as "/de/blog/", or that of the top."""
    top, name = _split(url, base_url)
    return f"{top}{name}/" if name else top


def _split(url: str, base_url: str | None) -> tuple[str, str]:
    if not (found := _host_and_path(url)):
        return "/", ""
    host, path = found.groups()
    top = "/"
    if base_url:
        base_host, base_paths = _base(base_url)
        if host.lower() == base_host:
            top = next((each for each in base_paths if path.startswith(each)), top)
    name, _, rest = path[len(top) :].partition("/")
    return top, "" if _is_folder_page(rest) else name


@lru_cache(maxsize=4)
def _base(base_url: str) -> tuple[str, tuple[str, str]]:
    """Return the host of the base, and its path both as it was typed and in its normal form."""
    typed, normal = _host_and_path(base_url), _host_and_path(urls.normal(base_url))
    assert typed
    assert normal
    return normal[1], (typed[2], normal[2])
