"""Reads RSS and Atom. An <item> is read as RSS and an <entry> as Atom, in either kind of feed."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from convert import limits
from convert.errors import OncePerInput
from convert.formats.document import Document
from convert.formats.feeds import items, rescuing
from convert.formats.feeds.items import AtomEntry, Item, RssItem, chosen_value, url_text
from convert.formats.markup import scanner
from convert.formats.markup.dialect import Dialect
from convert.formats.markup.escaping import text_of_html
from convert.formats.markup.namespaces import Scope
from convert.formats.markup.sniffing import CONTAINERS
from convert.formats.markup.tracing import traced
from convert.formats.markup.tree import Node
from convert.model import choices, templates
from convert.model.entry import SUMMARY_TYPE, Entry
from convert.model.records import Record
from convert.values import urls
from convert.values.text import trim

_ITEMS: dict[str, type[Item]] = {"item": RssItem, "entry": AtomEntry}
# These describe the input file and would be untrue of the output, so dropping them loses nothing.
_ABOUT_THE_FILE = ("generator", "lastbuilddate", "pubdate", "updated", "modified", "docs")
_PRIVATE_PARTS = (("wp", "comment"), ("wp", "postmeta"))


def read_rss(document: Document) -> Iterator[Iterable[Entry]]:
    return scanner.read(_Feed(document, ("rss", "rdf"), ("item", "entry")))


def read_atom(document: Document) -> Iterator[Iterable[Entry]]:
    return scanner.read(_Feed(document, ("feed",), ("entry", "item")))


def _from_templates(item: Item, wanted: dict[str, str]) -> Iterator[tuple[str, object]]:
    """Yield each field for which --column has a template, with its value for this item."""
    for field, choice in wanted.items():
        if choices.is_template(choice):
            nodes = map(item.chosen, choices.names_in(choice))
            values = (node and (url_text(node) or node.inner()) for node in nodes)
            yield field, traced(templates.filled)(field, choice, *values)


def _as_base(link: str, outer: str | None) -> str | None:
    """Return one of the feed's own links as a base for relative URLs, if it can be one."""
    if len(link) <= limits.BASE_LENGTH:
        with suppress(urls.UnusableUrl):
            parts = urls.split(urls.resolve(link, outer))
            return str(parts._replace(credentials=None, rest=parts.rest or "/"))
    return None


def _described_by(node: Node) -> str:
    """Return what an element's attributes say about the feed."""
    if node.name == "link" and node.attribute("rel") == "self":
        # The rest of the link is the file's name, which changes when a feed is split or joined.
        return "self " + node.attribute("href").rpartition("/")[0]
    return " ".join(node.attributes.values())


class _Feed(Dialect):
    spaces = ("rss", "atom")

    def __init__(self, document: Document, roots: Sequence[str], records: Sequence[str]) -> None:
        super().__init__(document, roots, records)
        self._given_base = document.base

    def opened(self, node: Node, around: list[Node], line: int) -> None:
        if node.name in self.roots:  # One feed's links say nothing of the next feed in the file.
            self.document.base, self.site = self._given_base, None
        if node.name in CONTAINERS:
            return
        self._note_metadata([*around, node], _described_by(node))
        if around[-1].name not in CONTAINERS:
            return
        if node.name in (*self.records, "url", "sitemap"):
            message = f"ignored <{node.tag}>, which is not an item"
            self.document.problem("stray-element", message, line)
        elif node.name == "link" and node.attribute("rel") in ("self", "next"):
            self._note_link(node, line)
        elif node.name == "link" and items.is_page_link(node):
            self.site = self.site or _as_base(node.attribute("href"), None)

    def outer_text(self, around: list[Node], text: str, line: int) -> None:
        self._note_metadata(around, text)
        if [node.name for node in around[-2:]] == ["channel", "link"] and not around[-1].attributes:
            self.site = self.site or _as_base(trim(text), None)

    def closed_unopened(self, name: str, line: int) -> None:
        if name in self.records:
            message = f"this </{name}> has no start tag"
            self.document.leave_out("broken-record", message, line, f"</{name}>")

    def rescue(self, text: str, parent: Node) -> Node | None:
        return rescuing.as_node(text, parent.scope)

    def rescued_markup(self, text: str) -> str:
        return rescuing.as_markup(text)

    def extra_prefixes(self, tag: str, scope: Scope) -> list[str]:
        """Return the prefixes of unknown namespaces, which have a URI rather than a short name."""
        if self.document.choices.given:  # --column may name any child.
            return []
        own = scope.space(tag.rpartition(":")[0], [])
        spaces = {prefix: scope.space(prefix, []) for prefix in scope.all_declared() if prefix}
        return [
            prefix
            for prefix, space in spaces.items()
            if ":" in space and space != own and scope.declared(prefix)
        ]

    def records_of(self, node: Node, line: int) -> Iterator[Record]:
        document = self.document
        if node.name != self.record:
            document.problem("structure", f"read an <{node.tag}> in another kind of feed", line)
        for child in filter(self._is_item, node.children):
            document.problem("structure", f"this <{node.tag}> holds another", line)
            yield from self.records_of(child, line)
        children = [child for child in node.children if not self._is_item(child)]
        if why := items.why_not_public(children):
            document.filter_out("not-public", f"passed over an item, since {why}", line)
            document.add_metadata("items that are not public")
            return
        item = _ITEMS[node.name](node, self._public(children, line))
        record, base = self._record(item, line)
        yield record, line, base

    def _record(self, item: Item, line: int) -> tuple[dict[str, Any], str | None]:
        """Return the item's record, and the base of its URLs."""
        wanted = self.document.choices.applying(item.chosen)
        self.document.choices.check_own_url("loc" not in wanted, line)
        filled = dict(_from_templates(item, wanted))
        chosen = {
            field: node
            for field, name in wanted.items()
            if field not in filled and (node := item.chosen(name))
        }
        used = list(chosen.values())
        link = chosen.pop("loc", None)
        if "loc" not in wanted:
            link = item.take("feedburner:origlink", usable=url_text) or item.link()
            if link and link.name == "id":
                self.document.problem("derived-value", "it has no link, so its id is its URL", line)
        loc, base = self._address(item, link)
        record: dict[str, Any] = {"loc": loc}
        if "lastmod" not in chosen:
            record["lastmod"] = item.date()
        title = chosen.pop("title", None) or item.take("title", "dc:title")
        summary = chosen.pop("summary", None) or item.take(*item.summary_names)
        record["title"] = title and item.title(title)
        record["summary"], is_html = item.summary(summary) if summary else ("", False)
        item.discard(used)  # Only now, so that a chosen element still fills its own field.
        record["videos"] = items.videos(item.rest)
        for video in record["videos"]:
            text = traced(text_of_html)(record["summary"]) if is_html else record["summary"]
            video["title"] = video["title"] or record["title"]
            video["description"] = video["description"] or text
        for field, node in chosen.items():
            is_title = field.endswith("_title") and node.name == "title"
            record[field] = item.title(node) if is_title else chosen_value(field, node)
        record["extra"] = ({SUMMARY_TYPE: "html"} if is_html else {}) | item.extra(loc)
        return record | filled, base

    def _address(self, item: Item, link: Node | None) -> tuple[str, str | None]:
        """Return the item's URL, and the base that applies to it."""
        loc = trim(url_text(link)) if link else item.node.attribute("about")
        base = self.base(link or item.node)
        if not base and self.site and (link or item.node).scope.base is None:
            # The site /blog may be meant as a folder or as a page, so "a" has no sure place in it.
            base = self.site if self.site.endswith("/") or loc.startswith("/") else None
        if base and loc and (link or item.node).scope.base and not traced(urls.has_scheme)(loc):
            with suppress(urls.UnusableUrl):  # Feeds may be relative to xml:base: no repair.
                loc = traced(urls.resolve)(loc, base)
        return loc, base

    def _public(self, children: list[Node], line: int) -> list[Node]:
        public = [child for child in children if (child.space, child.name) not in _PRIVATE_PARTS]
        if len(public) < len(children):
            self.document.add_metadata("comments")
            message = "the export's comments and post metadata are not public, and are passed over"
            self.document.problem("skipped-text", message, line, OncePerInput)
        return public

    def _is_item(self, node: Node) -> bool:
        return node.name in self.records and any(child.name == "link" for child in node.children)

    def _note_link(self, node: Node, line: int) -> None:
        document, href = self.document, node.attribute("href")
        if node.attribute("rel") == "next":
            document.name_next_page(href, self.base(node), line)
        elif document.base is None:
            document.base = _as_base(href, self.base(node))

    def _note_metadata(self, path: list[Node], value: str) -> None:
        top = next(node for node in path if node.name not in CONTAINERS)
        if trim(value) and top.name not in _ABOUT_THE_FILE:
            self.document.add_metadata(f"channel.{top.tag}", trim(value).rstrip("/"))
