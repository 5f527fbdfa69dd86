"""Turns feed items into records. What has no field of its own goes to `extra`."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from convert.formats.document import Document
from convert.formats.feeds import media
from convert.formats.feeds.rescue import rescue
from convert.formats.markup import scanner
from convert.formats.markup.dialect import Dialect
from convert.formats.markup.sniffing import ROOTS
from convert.formats.markup.tree import Node
from convert.model.entry import Entry
from convert.values import dates, urls
from convert.values.text import trim

_ALTERNATE = ("", "alternate", "http://www.iana.org/assignments/relation/alternate")
# These are untrue of a file that was written anew, so leaving them out loses nothing.
_ABOUT_THE_FILE = ("generator", "lastbuilddate", "pubdate", "updated", "modified", "docs")


class _Item:
    """An item's children, from which each field takes what it uses."""

    def __init__(self, node: Node, children: list[Node]) -> None:
        self.node = node
        self.rest = children

    def take(self, *names: str, usable: Callable[[Node], object] = Node.inner) -> Node | None:
        """The first usable child, by the order of `names`. One with no prefix is the feed's own."""
        for wanted in names:
            space, _, name = wanted.rpartition(":")
            spaces = (space,) if space else (self.node.space, "")
            for at, child in enumerate(self.rest):
                if child.name == name and child.space in spaces and _is_usable(usable(child)):
                    return self.rest.pop(at)
        return None

    def extra(self, loc: str) -> dict[str, Any]:
        found: dict[str, list[Any]] = {}
        for child in self.rest:
            value = _plain_value(child)
            if value and not (child.name in ("guid", "id") and trim(child.text) == loc):
                found.setdefault(child.tag, []).append(value)
        return {tag: values[0] if len(values) == 1 else values for tag, values in found.items()}


class _Feed(Dialect):
    date_names: tuple[str, ...]
    summary_names: tuple[str, ...]

    def opened(self, node: Node, around: list[Node], line: int) -> None:
        if node.name not in (*ROOTS, "channel"):
            self._set_aside([*around, node], " ".join(node.attributes.values()))
        is_self_link = node.name == "link" and node.attribute("rel") == "self"
        if is_self_link and self.document.base is None:
            with suppress(urls.UnusableUrl):
                address = urls.resolve(node.attribute("href"), self.base(node))
                self.document.base = urls.without_credentials(address)

    def outer_text(self, around: list[Node], text: str, line: int) -> None:
        self._set_aside(around, text)

    def _set_aside(self, path: list[Node], value: str) -> None:
        top = next(node for node in path if node.name not in (*ROOTS, "channel"))
        if trim(value) and top.name not in _ABOUT_THE_FILE:
            self.document.set_aside(f"channel.{top.tag}", trim(value).rstrip("/"))

    def closed_unopened(self, name: str, line: int) -> None:
        if name == self.record:
            message = f"this </{name}> has no start tag"
            self.document.leave_out("broken-record", message, line, f"</{name}>")

    def rescue(self, text: str, parent: Node) -> Node | None:
        return rescue(text, parent.scope)

    def entries(self, node: Node, line: int) -> Iterator[Entry]:
        item = _Item(node, [child for child in node.children if not self._is_item(child)])
        for child in filter(self._is_item, node.children):
            self.document.problem("structure", f"this <{node.tag}> holds another", line)
            yield from self.entries(child, line)
        link = item.take("feedburner:origlink", usable=_url_text) or self.link(item)
        loc = trim(link.attribute("href") or link.text) if link else self.fallback_url(node)
        base = self.base(link or node)
        if base and (link or node).scope.base and not urls.has_scheme(loc):
            with suppress(urls.UnusableUrl):  # Feeds may be relative to xml:base: no repair.
                loc = urls.resolve(loc, base) if loc else loc
        date, title = item.take(*self.date_names), item.take("title", "dc:title")
        summary = item.take(*self.summary_names)
        videos, item.rest = media.videos(item.rest)
        record = {
            "loc": loc,
            "lastmod": date and _date(trim(date.inner())),
            "title": title and _title(title),
            "summary": summary and summary.inner(),
            "videos": videos,
            "extra": item.extra(loc),
        }
        if entry := self.document.entry(record, line, base):
            yield entry

    def _is_item(self, node: Node) -> bool:
        return node.name == self.record and any(child.name == "link" for child in node.children)

    def link(self, item: _Item) -> Node | None:
        raise NotImplementedError

    def fallback_url(self, node: Node) -> str:
        return ""


class Rss(_Feed):
    roots = ("rss", "rdf")
    record = "item"
    date_names = ("pubdate", "dc:date", "dcterms:modified", "atom:updated")
    summary_names = ("description", "dc:description")

    def link(self, item: _Item) -> Node | None:
        return item.take("link", usable=_url_text) or item.take("guid", usable=_is_permalink)

    def fallback_url(self, node: Node) -> str:
        return node.attribute("about")


class Atom(_Feed):
    roots = ("feed",)
    record = "entry"
    date_names = ("updated", "modified", "published", "issued", "dc:date")
    summary_names = ("summary",)

    def link(self, item: _Item) -> Node | None:
        return item.take("link", usable=_is_page_link) or item.take("link", usable=_is_alternate)


def read_rss(document: Document) -> Iterator[Iterable[Entry]]:
    return scanner.read(Rss(document))


def read_atom(document: Document) -> Iterator[Iterable[Entry]]:
    return scanner.read(Atom(document))


def _is_usable(value: object) -> bool:
    return bool(trim(value) if isinstance(value, str) else value)


def _url_text(node: Node) -> str:
    # Markup inside would leave half a URL.
    return "" if node.children else node.attribute("href") or node.text


def _is_permalink(guid: Node) -> bool:
    is_meant = guid.attribute("ispermalink").lower() != "false"
    return is_meant and urls.looks_like_url(trim(_url_text(guid)))


def _is_alternate(link: Node) -> bool:
    return link.attribute("rel").lower() in _ALTERNATE and bool(trim(_url_text(link)))


def _is_page_link(link: Node) -> bool:
    return _is_alternate(link) and "html" in (link.attribute("type") or "html")


def _date(text: str) -> str:
    """RSS spells dates its own way, so reading that is no repair."""
    with suppress(dates.UnusableDate):
        if dates.is_rfc822(text):
            return dates.parse(text) or text
    return text


def _title(node: Node) -> str:
    """Atom may give a title as HTML. Ours are text."""
    if "html" not in node.attribute("type"):
        return node.inner()
    from html import unescape

    return unescape(re.sub(r"</?[a-zA-Z][^<>]*>", "", node.inner()))


def _plain_value(node: Node) -> str | dict[str, str]:
    text = trim(node.inner())
    if not node.attributes:
        return text
    return {**node.attributes, "text": text} if text else node.attributes
