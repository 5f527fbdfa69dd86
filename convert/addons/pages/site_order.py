"""Sorts the pages of a built site by URL, on disk, and settles what they say about each other.

Two files may have one URL, and a canonical or an hreflang link may name a page that is left out.
"""

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby
from urllib.parse import quote, unquote

from msgspec import Struct, json

from convert.addons.pages import verdicts
from convert.context import Context
from convert.errors import quoted
from convert.model.packing import key_of, pack
from convert.report import Reporter
from convert.storage.spill import Sorter
from convert.values import urls
from convert.values.same_page import loose_spellings


class SitePage(Struct, array_like=True, gc=False):
    """One HTML file, and either its entry's values or the reason why it is left out."""

    # This comes first, so that of two files with one URL, the file at that very address is first.
    is_respelled: bool
    source: str
    url: str
    reason: str = ""
    why: str = ""
    values: dict[str, str | None] = {}
    links: list[tuple[str, str]] = []  # The language and the URL of each hreflang link.
    original: str = ""  # The URL of the page of this site of which this is a copy.
    problems: list[tuple[str, str]] = []  # Each code and message to report, if the page is listed.


def stem_of(url: str) -> str:
    """Return what all spellings of a page's address share: /a, /a/, /a.html and /a/index.html.

    The scheme and the host count, since they tell whether the site was built for this address.
    Some disks store an accent apart from its letter.
    """
    [loose] = loose_spellings([urls.page_of(url)], any_origin=False, any_file_ending=True)
    return unicodedata.normalize("NFC", unquote(loose, errors="surrogateescape")).lower()


# These bytes follow the key of a sorted item, and so decide the order among items with one key.
_LEFT_OUT, _KEPT, _LINK, _ORIGINAL = b"\0\1", b"\0\2", b"\0\3", b"\0\4"
_CHANGED_LINK, _PAGE = b"\0\1", b"\0\2"


def in_order(pages: Iterable[SitePage], context: Context) -> Iterator[SitePage]:
    """Yield the pages by URL, with each URL listed once and no link to a page that is left out."""
    decoder = json.Decoder(SitePage)
    with Sorter(context.temp_dir) as by_url, Sorter(context.temp_dir) as by_stem:
        for page in pages:
            key = urls.page_of(page.url).encode()
            by_url.append(key + _PAGE + pack(page))
            kind = _LEFT_OUT if page.reason else _KEPT
            by_stem.append(_stem_key(page.url) + kind + key + b" " + page.url.encode())
            for href in filter(None, [page.original, *(href for _, href in page.links)]):
                link = urls.page_of(href).encode()
                kind = _ORIGINAL if page.original else _LINK
                by_stem.append(_stem_key(href) + kind + link + b" " + key)
        for key, change in _changed_links(by_stem):
            by_url.append(key + _CHANGED_LINK + change)
        for key, items in groupby(by_url, key_of):
            changes, first = dict[str, str](), None
            for item in items:
                kind, rest = item[len(key) : len(key) + 2], item[len(key) + 2 :]
                if kind == _CHANGED_LINK:
                    old, _, new = rest.decode().partition(" ")
                    changes[old] = new
                    continue
                page = decoder.decode(rest)
                if first and not page.reason:
                    page.reason, page.why = verdicts.CANONICAL, f"{first.source} has the same URL"
                if page.original and changes.get(urls.page_of(page.original)) == "":
                    message = f"{page.why}, which is missing or left out; correct the canonical"
                    context.reporter.add("page-unknown", message, page.source)
                if changes and not page.reason:
                    page.links = list(_mended_links(page, changes, context.reporter))
                first = first or page
                yield page


def _mended_links(
    page: SitePage, changes: dict[str, str], reporter: Reporter
) -> Iterator[tuple[str, str]]:
    """Yield the page's links as their targets are listed, and report those that are dropped."""
    for code, href in page.links:
        if listed := changes.get(urls.page_of(href), href):
            yield code, listed
        else:
            message = f"dropped the {quoted(code)} link to {quoted(href, 200)}, which is left out"
            reporter.add("pruned-link", message, page.source)


def _stem_key(url: str) -> bytes:
    return quote(stem_of(url), errors="surrogateescape").encode()


def _changed_links(by_stem: Sorter) -> Iterator[tuple[bytes, bytes]]:
    """Yield a page's URL with each of its links that must change, as b"old new".

    The new URL is the target's listed spelling, or is empty if the target is left out.
    A link to a page that the folder lacks is kept, since each language may be built on its own.
    """
    for stem, items in groupby(by_stem, key_of):
        left_out, kept = set[bytes](), dict[bytes, bytes]()
        for item in items:
            kind = item[len(stem) : len(stem) + 2]
            target, _, url = item[len(stem) + 2 :].partition(b" ")
            if kind == _LEFT_OUT:
                left_out.add(target)
            elif kind == _KEPT:
                kept[target] = url
            elif target in kept and target not in left_out:
                continue
            elif left_out or (kind == _ORIGINAL and not kept):  # An original must be in the folder.
                yield url, target + b" "
            elif len(kept) == 1:
                yield url, target + b" " + next(iter(kept.values()))
