"""Writes self-contained HTML pages of links nested by path, and their contents page."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from urllib.parse import quote, unquote

from convert.formats.document import Document
from convert.formats.encoder import Shard, url_change
from convert.formats.html import HEADING_STYLE
from convert.formats.markup.escaping import escape, escape_attribute, legal
from convert.formats.writer import Writer
from convert.model.entry import Entry
from convert.values import urls

# Deeper pages are listed at this depth, since a phone has no room to indent them.
_DEEPEST = 6
_CLOSE_LEVEL = "</li></ul>"
_CONTENTS_LINK = r'<li><a href="([^"]++)">From '
_STYLE = (
    """\
:root{color-scheme:light dark}
body{font:1rem/1.5 system-ui,sans-serif;max-width:46rem;margin:0 auto;padding:1rem 1.25rem}
h1{font-size:1.75rem;margin:.5rem 0 1rem}
ul{list-style:none;margin:0;padding:0}
li{overflow-wrap:anywhere}
li li{padding-left:.9rem;border-left:1px solid #8885}
main>ul>li>a,main>ul>li>span{font-size:1.2rem;font-weight:600}
a,span{display:inline-block;padding:.3rem 0}
a{text-decoration:none}
a:hover,a:focus{text-decoration:underline}
"""
    + HEADING_STYLE
    + "\nnav{display:flex;flex-wrap:wrap;gap:0 1.5rem;margin:1rem 0}"
)

Steps = tuple[str, ...]


def _steps(url: str) -> Steps:
    """Return the URL's host, followed by the segments of its path."""
    url = urls.as_meant(url)
    pieces = url.partition("#")[0].partition("?")[0].split("/")
    address, steps = "/".join(pieces[:3]), pieces[3:]
    if "" in steps or "%" in url:
        steps = [unquote(step) for step in steps if step]
    if steps and "index" in steps[-1] and steps[-1].partition(".")[0] == "index":
        steps.pop()
    try:
        return (_host(address), *steps)
    except urls.UnusableUrl:
        raise urls.not_a_web_url(url) from None


@lru_cache(maxsize=64)
def _host(address: str) -> str:
    return urls.split(address).host.lower()


def path_order(entry: Entry) -> bytes:
    """Return a sort key that puts each page right before the pages below it."""
    url = entry.loc
    steps: Iterable[str] = _steps(url)
    if "%" in url or not url.isprintable():  # A control character must not pass for a separator.
        url, steps = legal(url), map(legal, steps)
    return ("\2".join(steps) + "\1" + url).encode()


def _text(text: str) -> str:
    return escape(legal(text))


class _HtmlWriter(Writer):
    def header(self, shard: Shard) -> str:
        title = _text(self.setup.title or "Sitemap")
        if shard.number > 1:
            title += f", page {shard.number}"
        return (
            '<!DOCTYPE html>\n<html>\n<head>\n<meta charset="utf-8">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f"<title>{title}</title>\n<style>\n{_STYLE}\n</style>\n</head>\n"
            f"<body>\n<h1>{title}</h1>\n<main>\n"
        )


class PageWriter(_HtmlWriter):
    footer_slack = 1000
    _previous: Steps = ()

    def records(self, entries: Sequence[Entry]) -> list[bytes]:
        self._previous = self._shown_steps(self.shard.last) if self.shard.last else ()
        return super().records(entries)

    def record(self, entry: Entry) -> str:
        if urls.as_meant(entry.loc) != entry.loc:
            code, message, kind = url_change(entry.loc, urls.published(entry.loc))
            self.problem(code, message, entry, kind)
        steps = self._shown_steps(entry)
        item = self._item(entry, steps, self._previous)
        self._previous = steps
        return item

    def footer(self, shard: Shard) -> str:
        links = [
            (shard.number - 1, "prev", "Previous") if shard.number > 1 else None,
            (0, "index", "All pages") if shard.is_listed or shard.has_next else None,
            (shard.number + 1, "next", "Next") if shard.has_next else None,
        ]
        nav = "".join(
            f'<a rel="{rel}" href="{quote(shard.name_of(number))}">{text}</a>'
            for number, rel, text in filter(None, links)
        )
        closing = _CLOSE_LEVEL * len(self._shown_steps(shard.last)) if shard.last else ""
        return f"{closing}\n</main>\n{f'<nav>{nav}</nav>' if nav else ''}\n</body>\n</html>\n"

    @staticmethod
    def _shown_steps(entry: Entry) -> Steps:
        steps = _steps(entry.loc)
        return steps if len(steps) <= _DEEPEST else (*steps[: _DEEPEST - 1], steps[-1])

    @staticmethod
    def _item(entry: Entry, steps: Steps, previous: Steps) -> str:
        """Return the entry's <li>, after closing and opening lists to reach it from `previous`."""
        is_next_sibling = previous and steps[:-1] == previous[:-1]
        start = "</li>\n" if is_next_sibling else _way_between(previous, steps)
        # A published URL has no other character that an attribute would have to escape.
        href = urls.published(entry.loc).replace("&", "&amp;")
        label = entry.title or (entry.news and entry.news.title) or urls.readable_name(entry.loc)
        return f'{start}<li><a href="{href}" dir="auto">{_text(label)}</a>'


def _way_between(previous: Steps, steps: Steps) -> str:
    """Return the markup that leaves the folders of `previous` and enters those of `steps`."""
    shared = 0
    while shared < min(len(steps) - 1, len(previous)) and steps[shared] == previous[shared]:
        shared += 1
    has_sibling = len(previous) > shared
    start = _CLOSE_LEVEL * (len(previous) - shared - 1) + "</li>" if has_sibling else "<ul>"
    folders = "".join(
        f"<li><span>{_text(urls.readable_step(step) if depth else step)}</span><ul>"
        for depth, step in enumerate(steps[shared:-1], shared)
    )
    return f"{start}\n{folders}"


class ContentsWriter(_HtmlWriter):
    """Lists the HTML files. Each entry's `loc` is a file name, and its title the first URL."""

    def header(self, shard: Shard) -> str:
        return super().header(shard) + "<ol>\n"

    def record(self, entry: Entry) -> str:
        start = "/".join(_steps(entry.title)) if entry.title else entry.loc
        return f'<li><a href="{escape_attribute(entry.loc)}">From {_text(start)}</a></li>\n'

    def footer(self, shard: Shard) -> str:
        return "</ol>\n</main>\n</body>\n</html>\n"


def read_contents(document: Document) -> Iterator[Iterable[Entry]]:
    for _, lines in document.lines():
        yield [Entry(link[1]) for line in lines if (link := re.match(_CONTENTS_LINK, line))]
