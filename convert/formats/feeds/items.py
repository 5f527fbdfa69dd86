"""Turns a feed's item into a record. What has no field of its own goes to `extra`."""

from collections.abc import Callable, Iterable
from typing import Any

from convert.formats.markup.escaping import escape, text_of_html, unescaped
from convert.formats.markup.tracing import traced
from convert.formats.markup.tree import Node
from convert.model import choices, names
from convert.model.schema import Kind
from convert.values import dates, urls
from convert.values.text import trim

_ALTERNATE = ("", "alternate", "http://www.iana.org/assignments/relation/alternate")
_NO_TIME = "0-: \n"  # All that an unset date is made of.


class Item:
    """An item's children, from which each field takes what it uses."""

    date_names: tuple[str, ...]
    summary_names: tuple[str, ...]

    def __init__(self, node: Node, children: list[Node]) -> None:
        self.node = node
        self.rest = children

    def take(self, *wanted: str, usable: Callable[[Node], object] = Node.inner) -> Node | None:
        """The first usable child, by the names' order. One with no prefix is the feed's own."""
        for each in wanted:
            space, _, name = each.rpartition(":")
            spaces = (space,) if space else (self.node.space, "")
            for at, child in enumerate(self.rest):
                if child.name == name and child.space in spaces and _is_usable(usable(child)):
                    return self.rest.pop(at)
        return None

    def chosen(self, name: str) -> Node | None:
        """Return the child that the user means by `name`, or what a path leads to."""
        if not (place := choices.place_of(name, [child.tag for child in self.rest])):
            return None
        return _below(next(child for child in self.rest if child.tag == place.key), place.steps)

    def discard(self, used: Iterable[Node]) -> None:
        """Keep the children that --column has used out of `extra`."""
        gone = set(map(id, used))
        self.rest = [child for child in self.rest if id(child) not in gone]

    def link(self) -> Node | None:
        raise NotImplementedError

    def is_html(self, node: Node) -> bool:
        raise NotImplementedError

    def title(self, node: Node) -> str:
        """Ours are text."""
        raise NotImplementedError

    def date(self) -> str:
        # An export's pubDate is the day of a post's birth, and its own date has no zone.
        if changed := self.take(
            "wp:post_modified_gmt", usable=lambda node: node.text.strip(_NO_TIME)
        ):
            return trim(changed.text).replace(" ", "T") + "Z"
        node = self.take(*self.date_names)
        return _from_rfc822(trim(node.inner())) if node else ""

    def summary(self, node: Node) -> tuple[str, bool]:
        """With whether it is HTML. HTML that only spells out a text is that text."""
        written = trim(node.inner())
        if not self.is_html(node):
            return written, False
        return (traced(unescaped)(written), False) if _spells_text(written) else (written, True)

    def extra(self, loc: str) -> dict[str, Any]:
        found: dict[str, list[Any]] = {}
        for child in self.rest:
            is_id = child.name in ("guid", "id") and child.space in (self.node.space, "")
            if (value := _plain_value(child)) and not (is_id and trim(child.text) == loc):
                found.setdefault(child.name if is_id else child.tag, []).append(value)
        return {tag: values[0] if len(values) == 1 else values for tag, values in found.items()}


class RssItem(Item):
    date_names = ("atom:updated", "dcterms:modified", "pubdate", "dc:date")
    summary_names = ("description", "dc:description")

    def link(self) -> Node | None:
        return (
            self.take("link", usable=url_text)
            or self.take("guid", usable=_is_permalink)
            or self.take("atom:link", usable=_is_page_link)
        )

    def is_html(self, node: Node) -> bool:
        return node.name == "description" and node.space != "dc"

    def title(self, node: Node) -> str:
        return traced(unescaped)(node.inner())  # Blogs write it as they would for a web page.


class AtomEntry(Item):
    date_names = ("updated", "modified", "published", "issued", "dc:date")
    summary_names = ("summary",)

    def link(self) -> Node | None:
        return (
            self.take("link", usable=_is_page_link)
            or self.take("link", usable=_is_alternate)
            or self.take("blogger:filename")
            or self.take("id", usable=lambda node: traced(urls.is_web)(trim(url_text(node))))
        )

    def is_html(self, node: Node) -> bool:
        return "html" in node.attribute("type")

    def title(self, node: Node) -> str:
        return traced(text_of_html)(node.inner()) if self.is_html(node) else node.inner()


def _below(node: Node, steps: tuple[str, ...]) -> Node | None:
    """The last step may be an attribute."""
    if not steps:
        return node
    if (tag := names.find(steps[0], [child.tag for child in node.children])) is not None:
        return _below(next(child for child in node.children if child.tag == tag), steps[1:])
    name = None if steps[1:] else names.find(steps[0], list(node.attributes))
    return Node(name, "", name, {}, node.scope, [node.attributes[name]]) if name else None


def url_text(node: Node) -> str:
    # Markup inside would leave half a URL.
    return "" if node.children else node.attribute("href") or node.attribute("url") or node.text


def chosen_value(field: str, node: Node) -> str:
    """Return the value of an element that --column names for `field`."""
    text = url_text(node) or node.inner()
    return _from_any_spelling(trim(text)) if choices.kind_of(field) is Kind.DATE else text


@traced
def _from_any_spelling(text: str) -> str:
    """Return a date as ISO 8601. A chosen element may spell it as it likes, with no repair."""
    try:
        is_doubtful = dates.has_open_order(text) or dates.is_day_number(text)
        return text if is_doubtful else dates.parse(text) or text
    except dates.UnusableDate:
        return text


@traced
def _from_rfc822(text: str) -> str:
    """RSS spells dates its own way, so reading that is no repair."""
    try:
        return (dates.is_rfc822(text) and dates.parse(text)) or text
    except dates.UnusableDate:
        return text


@traced
def _spells_text(html: str) -> bool:
    if "<" in html:
        return False
    return (text := unescaped(html)) == html or escape(text).replace("&#13;", "\r") == html


def _is_usable(value: object) -> bool:
    return bool(trim(value) if isinstance(value, str) else value)


def _is_permalink(guid: Node) -> bool:
    is_meant = guid.attribute("ispermalink").lower() != "false"
    return is_meant and traced(urls.looks_like_url)(trim(url_text(guid)))


def _is_alternate(link: Node) -> bool:
    return link.attribute("rel").lower() in _ALTERNATE and bool(trim(url_text(link)))


def _is_page_link(link: Node) -> bool:
    return _is_alternate(link) and "html" in (link.attribute("type") or "html")


def _plain_value(node: Node) -> str | dict[str, str]:
    text = trim(node.inner())
    if not node.attributes:
        return text
    return {**node.attributes, "text": text} if text else node.attributes
