"""Finds the link, date, title, summary and Media RSS videos of a feed item, for `reader`.

It also recognises the drafts, settings and comments that blog exports mix in with their pages.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any

from convert.formats.markup.dialect import as_extra
from convert.formats.markup.escaping import escape, text_of_html, unescaped
from convert.formats.markup.tracing import traced
from convert.formats.markup.tree import Node
from convert.model import choices, names
from convert.model.schema import Kind
from convert.values import dates, urls
from convert.values.text import trim

_ALTERNATE = ("", "alternate", "http://www.iana.org/assignments/relation/alternate")
_NO_TIME = "0-: \n"  # An unset date, 0000-00-00 00:00:00, has only these characters.
_NUMBERED_CHARACTER = re.compile(r"&#[0-9]{1,8};")


class Item:
    """An item's children. Each field takes the children that it uses; the rest go to `extra`."""

    date_names: tuple[str, ...]
    summary_names: tuple[str, ...]

    def __init__(self, node: Node, children: list[Node]) -> None:
        self.node = node
        self.rest = children

    def take(self, *wanted: str, usable: Callable[[Node], object] = Node.inner) -> Node | None:
        """Remove and return the first usable child. `wanted` is in order of preference."""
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
        """Return the title as plain text."""
        raise NotImplementedError

    def date(self) -> str:
        # In a WordPress export, pubDate is the first publication, and the GMT date has no zone.
        changed = self.take("wp:post_modified_gmt", usable=lambda node: node.text.strip(_NO_TIME))
        if changed:
            return trim(changed.text).replace(" ", "T") + "Z"
        node = self.take(*self.date_names)
        return _as_iso(trim(node.inner()), dates.is_rfc822) if node else ""

    def summary(self, node: Node) -> tuple[str, bool]:
        """Return the summary and whether it is HTML. Merely escaped text counts as text."""
        written = trim(node.inner())
        if not self.is_html(node):
            return written, False
        return (traced(unescaped)(written), False) if _spells_text(written) else (written, True)

    def extra(self, loc: str) -> dict[str, Any]:
        """Return the children that no field has taken, except for an id that repeats the URL."""
        fields = []
        for child in self.rest:
            is_id = child.name in ("guid", "id") and child.space in (self.node.space, "")
            if (value := _plain_value(child)) and not (is_id and trim(child.text) == loc):
                fields.append((child.name if is_id else child.tag, value))
        return as_extra(fields)


class RssItem(Item):
    date_names = ("atom:updated", "dcterms:modified", "pubdate", "dc:date")
    summary_names = ("description", "dc:description")

    def link(self) -> Node | None:
        return (
            self.take("link", usable=url_text)
            or self.take("guid", usable=_is_permalink)
            or self.take("atom:link", usable=is_page_link)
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
            self.take("link", usable=is_page_link)
            or self.take("link", usable=_is_alternate)
            or self.take("blogger:filename")
            or self.take("id", usable=lambda node: traced(urls.is_web)(trim(url_text(node))))
        )

    def is_html(self, node: Node) -> bool:
        return "html" in node.attribute("type")

    def title(self, node: Node) -> str:
        return traced(text_of_html)(node.inner()) if self.is_html(node) else node.inner()


def _below(node: Node, steps: tuple[str, ...]) -> Node | None:
    """Follow a path of child names down from `node`. The last step may name an attribute."""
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
    return _as_iso(trim(text), _is_unambiguous) if choices.kind_of(field) is Kind.DATE else text


@traced
def _as_iso(text: str, is_expected: Callable[[str], object]) -> str:
    """Return a date as ISO 8601 if its spelling is expected, so that no repair is reported."""
    if "," in text and (iso := dates.from_usual_rfc822(text)):  # An ISO date has no comma.
        return iso
    try:
        return (dates.parse(text) or text) if is_expected(text) else text
    except dates.UnusableDate:
        return text


def _is_unambiguous(date: str) -> bool:
    return not (dates.has_open_order(date) or dates.is_day_number(date))


@traced
def _spells_text(html: str) -> bool:
    """Return whether `html` is plain text, with at most references such as &amp; and &lt;."""
    if "&" not in html:
        return "<" not in html
    # Blogs end most summaries with &#8230;, and finding that is much quicker than decoding it.
    if "<" in html or _NUMBERED_CHARACTER.search(html):
        return False
    return (text := unescaped(html)) == html or escape(text).replace("&#13;", "\r") == html


def _is_usable(value: object) -> bool:
    return bool(trim(value) if isinstance(value, str) else value)


def _is_permalink(guid: Node) -> bool:
    is_meant = guid.attribute("ispermalink").lower() != "false"
    return is_meant and traced(urls.looks_like_url)(trim(url_text(guid)))


def _is_alternate(link: Node) -> bool:
    return link.attribute("rel").lower() in _ALTERNATE and bool(trim(url_text(link)))


def is_page_link(link: Node) -> bool:
    return _is_alternate(link) and "html" in (link.attribute("type") or "html")


def _plain_value(node: Node) -> str | dict[str, str]:
    text = trim(node.inner())
    if not node.attributes:
        return text
    return {**node.attributes, "text": text} if text else node.attributes


# WordPress and its commonest plugins store these types as posts, but never serve them as pages.
_INTERNAL_TYPES = re.compile(
    r"attachment|revision|nav_menu_item|custom_css|customize_changeset|oembed_cache|user_request"
    r"|wp_.*|acf-.*|wpcf7_.*|wpforms|flamingo_.*|feedback|elementor_.*|shop_.*|product_variation"
)
# WordPress gives this link to a post whose type has no address of its own.
_NO_ADDRESS = re.compile(r"\?post_type=[\w-]+&(?:#0?38;)?p=\d+$")
_BLOGGER_KIND = "http://schemas.google.com/blogger/2008/kind#"


def why_not_public(children: list[Node]) -> str | None:
    values = {(child.space, child.name): trim(child.text) for child in children}
    if kind := values.get(("wp", "post_type")):
        if traced(_INTERNAL_TYPES.fullmatch)(kind):
            return f"its type is {kind}"
        if (status := values.get(("wp", "status"), "publish")) != "publish":
            return f"its status is {status}"
        if values.get(("wp", "post_password")):
            return "it has a password"
        if traced(_NO_ADDRESS.search)(values.get(("", "link"), "")):
            return f"its type is {kind}"
    terms = (child.attribute("term") for child in children if child.name == "category")
    kinds = [term.removeprefix(_BLOGGER_KIND) for term in terms if term.startswith(_BLOGGER_KIND)]
    kind = kinds[0] if kinds else values.get(("blogger", "type"), "post")
    if kind.lower() not in ("post", "page"):
        return f"its type is {kind}"
    if (status := values.get(("blogger", "status"), "LIVE")) != "LIVE":
        return f"its status is {status}"
    controls = (child for child in children if (child.space, child.name) == ("app", "control"))
    flags = (flag for control in controls for flag in control.children if flag.name == "draft")
    return "it is a draft" if any(trim(flag.text) == "yes" for flag in flags) else None


_DETAILS = ("thumbnail", "title", "description", "player", "keywords", "restriction", "price")
_TERMS = ("valid", "type")
_PRICE = {"value": "price", "currency": "currency", "type": "type"}
# YouTube's feeds still give their player as Flash.
_PLAYER_TYPE = "application/x-shockwave-flash"


def videos(children: list[Node]) -> list[dict[str, Any]]:
    """Return the videos in `children`, and remove from `children` whatever they used."""
    shared = [child for child in children if _is_detail(child)]
    used = _UsedValues()
    found = []
    for child in children:
        if child.space == "media" and child.name == "group":  # It holds versions of one video.
            contents = [node for node in child.children if _is_video(node)]
            contents.sort(key=lambda node: node.attribute("isdefault") != "true")
            found += [_video(content, child.children + shared, used) for content in contents[:1]]
        elif _is_video(child):
            found.append(_video(child, shared, used))
    used.cut_out()
    if found:
        children[:] = [child for child in children if _has_leftovers(child)]
    return found


class _UsedValues:
    """Notes the values that videos use, and removes them later, since videos may share one."""

    def __init__(self) -> None:
        self._taken: list[tuple[Node, str]] = []

    def text(self, node: Node | None) -> str:
        if node is None:
            return ""
        self._taken += (node, ""), (node, "type")
        text = trim(node.inner())
        return traced(text_of_html)(text) if node.attribute("type") == "html" else text

    def attribute(self, node: Node | None, name: str) -> str:
        if node is None:
            return ""
        self._taken.append((node, name))
        return node.attribute(name)

    def cut_out(self) -> None:
        for node, name in self._taken:
            node.attributes = {k: v for k, v in node.attributes.items() if k.lower() != name}
            if not name:
                node.content = []


def _has_leftovers(node: Node) -> bool:
    if node.space not in ("media", "dcterms"):
        return True
    node.content = [
        item
        for item in node.content
        if (_has_leftovers(item) if isinstance(item, Node) else trim(item))
    ]
    return bool(node.content or node.attributes)


def _is_detail(node: Node) -> bool:
    if node.space == "dcterms":
        return node.name in _TERMS
    is_other_restriction = node.name == "restriction" and node.attribute("type") != "country"
    return node.space == "media" and node.name in _DETAILS and not is_other_restriction


def _is_video(node: Node) -> bool:
    if (node.space, node.name) != ("media", "content"):
        return False
    kind = node.attribute("type").lower()
    return node.attribute("medium") == "video" or kind.startswith("video/") or kind == _PLAYER_TYPE


def _video(content: Node, outer: list[Node], take: _UsedValues) -> dict[str, Any]:
    details = list(filter(_is_detail, content.children + outer))
    innermost = {node.name: node for node in reversed(details)}.get
    take.attribute(content, "medium")
    player = take.attribute(innermost("player"), "url")
    is_player = content.attribute("type").lower() == _PLAYER_TYPE
    url = "" if is_player and player else take.attribute(content, "url")
    valid = take.text(innermost("valid"))
    prices = [
        {key: take.attribute(node, name) for key, name in _PRICE.items()}
        for node in details
        if node.name == "price" and node.attribute("type") != "subscription"
    ]
    kinds = [take.attribute(node, "type") for node in details if node.name == "price"]
    kind = innermost("type")
    is_live = kind and trim(kind.text) == "live-video" and take.text(kind)
    return {
        "thumbnail_loc": take.attribute(innermost("thumbnail"), "url"),
        "title": take.text(innermost("title")),
        "description": take.text(innermost("description")),
        "content_loc": "" if is_player else url,
        "player_loc": player or (url if is_player else ""),
        "duration": take.attribute(content, "duration"),
        "publication_date": _term(valid, "start"),
        "expiration_date": _term(valid, "end"),
        "tags": take.text(innermost("keywords")).split(","),
        "restriction": take.text(innermost("restriction")).upper(),
        "restriction_relationship": take.attribute(innermost("restriction"), "relationship"),
        "prices": prices,
        "requires_subscription": "yes" if "subscription" in kinds else None,
        "live": "yes" if is_live else None,
    }


@traced
def _term(period: str, name: str) -> str:
    return str(dict(re.findall(r"(start|end)\s*=\s*([^;\s]+)", period)).get(name, ""))
