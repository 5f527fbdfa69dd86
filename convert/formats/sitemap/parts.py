"""Writes extension content: mended where the repair is sure, else as it came, and reported."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any

from convert import limits
from convert.errors import InputError, Problem, Quibble, quoted
from convert.formats.encoder import url_change
from convert.formats.markup import tree
from convert.formats.markup.escaping import escape, escape_attribute, legal
from convert.formats.markup.namespaces import PART_SPACES, URIS, Scope
from convert.model import schema
from convert.model.entry import CORE_FIELDS, Alternate, Entry, Image, Part
from convert.model.schema import Field, Kind, Shape
from convert.values import dates, numbers, urls

_ATTRIBUTE_NAME = r"(?!xmlns)(?:xml:)?[a-zA-Z_][a-zA-Z0-9_.-]*"
# XHTML gives <link> these, besides the ones that `Alternate` has fields for.
_LINK_ATTRIBUTES = ("title", "charset", "rev", "lang", "xml:lang", "dir", "id", "class", "style")
_is_tag = lru_cache(maxsize=256)(schema.HREFLANG.accepts)
_PAGEMAP_ATTRIBUTES = {"Template": "src", "DataObject": "type", "Attribute": "name", "PageMap": ""}


class PartWriter:
    """For the entry whose URL is `page`."""

    def __init__(self, page: str, problem: Callable[..., None]) -> None:
        self._is_lax = False  # Within a field that only the schema minds.
        self._page = page
        self._problem = problem

    def of_entry(self, entry: Entry) -> str:
        written = [
            _regular(part) or self._part(part, field.element, field.shape)
            for field in schema.PARTS
            if field.shape
            for part in self._counted(entry, field, field.shape.space)
        ]
        return "".join(written) + self.extensions(entry.extensions)

    def extensions(self, extensions: list[str], inside: str = "") -> str:
        written = []
        for text in extensions:
            if (public := urls.without_credentials(text)) != text:
                self._problem("mended-url", f"removed the credentials from {quoted(text, 40)}")
                text = public
            xml, fault = (_checked_short if len(text) < 500 else _checked)(text)
            if not xml:
                self._problem("broken-extension", f"left out {quoted(text, 40)}: {fault}")
            elif fault or inside:
                self._invalid(fault or f"{inside} may not hold {quoted(text, 40)}")
            written.append(xml)
        return "".join(written)

    def date(self, name: str, iso: str) -> str:
        if (written := dates.for_sitemap(iso)) != iso:
            why = "has no zone (see --timezone)" if dates.is_zoneless(iso) else "is no whole day"
            kind = Quibble if dates.is_w3c(iso) else Problem
            self._problem("date-adjusted", f"{name} {iso} {why}; XML gets {written}", kind)
        return written

    def _counted(self, owner: Entry | Part, field: Field, space: str) -> list[Any]:
        values = schema.values_of(owner, field)
        if len(values) > field.most:
            self._invalid(f"{len(values):,} of {space}:{field.element}; the most is {field.most:,}")
        return values

    def _part(self, part: Part, element: str, shape: Shape) -> str:
        tag = f"{shape.space}:{element}"
        for fault in schema.joint_faults(part, self._page):
            self._invalid(fault)
        inside = []
        for wrapper, fields in groupby(shape.elements.values(), lambda field: field.wrapper):
            xml = "".join(text for field in fields for text in self._elements(part, field, shape))
            inside.append(_tagged(f"{shape.space}:{wrapper}", "", xml) if wrapper else xml)
        inside.append(self.extensions(part.extensions, tag))
        return _tagged(tag, self._attributes(part, "", shape, tag), "".join(inside))

    def _elements(self, part: Part, field: Field, shape: Shape) -> Iterator[str]:
        tag = f"{shape.space}:{field.element or field.key}"
        values = self._counted(part, field, shape.space)
        if not values and field.required:
            self._invalid(f"{tag} is missing")
        if field.shape:
            self._is_lax = field.is_lax
            yield from [self._part(value, field.element, field.shape) for value in values]
            self._is_lax = False
        elif not field.element:
            yield from (escape(self._value(value, field, tag)) for value in values)
        else:
            attributes = self._attributes(part, field.element, shape, tag, is_there=bool(values))
            for value in values:
                yield _tagged(tag, attributes, escape(self._value(value, field, tag)))
            # Empty and absent are one to us, and the schema takes an empty text.
            may_be_empty = field.kind is Kind.TEXT and (not field.rule or field.rule.accepts(""))
            if not values and (attributes or (field.required and may_be_empty)):
                yield _tagged(tag, attributes, "")

    def _attributes(
        self, part: Part, element: str, shape: Shape, tag: str, *, is_there: bool = True
    ) -> str:
        written = {"rel": "alternate"} if shape is schema.ALTERNATE else {}
        for field in shape.attributes.get(element, ()):
            if (value := getattr(part, field.key)) is not None:
                written[field.attribute] = self._value(value, field, f"{tag} {field.attribute}")
            elif field.required and is_there:
                self._invalid(f"{tag} has no {field.attribute}")
        for key, value in part.extra.items():
            place, name = _attribute_place(key, shape)
            if place == element and name not in written:
                if not (shape is schema.ALTERNATE and name in _LINK_ATTRIBUTES):
                    self._invalid(f"{tag} may not have the attribute {name}", is_lax=True)
                written[name] = legal(str(value), self._problem)
            elif place is None and not element:
                self._problem("unheld-key", f"XML has no place for the key {quoted(key)} of {tag}")
        return "".join(f' {name}="{escape_attribute(text)}"' for name, text in written.items())

    def _value(self, value: str | float, field: Field, name: str) -> str:
        text = (
            legal(value, self._problem)
            if isinstance(value, str)
            else numbers.spell(numbers.within_schema(value))
        )
        if field.kind is Kind.URL:
            return self._url(text, name, any_scheme=field.attribute == "href")
        if field.kind is Kind.DATE:
            if dates.is_parsed(text):
                return self.date(name, text)
            self._invalid(f"{name} {quoted(text)} is not a date")
        elif field.rule and not field.rule.accepts(text):
            if field.rule.accepts(mended := field.rule.mend(text)):
                change = f"{quoted(text, 40)} became {quoted(mended, 40)}"
                message = f"{name} must be {field.rule.expects}; {change}"
                self._problem("extension-repaired", message, self._kind(field.is_lax))
                return mended
            message = f"{name} must be {field.rule.expects}, not {quoted(text, 40)}"
            self._invalid(message, is_lax=field.is_lax)
        return text

    def _url(self, text: str, name: str, *, any_scheme: bool) -> str:
        if not (urls.is_web(text) or (any_scheme and urls.has_scheme(text))):
            self._invalid(f"{name} {quoted(text)} is not an absolute http or https URL")
            return text
        try:
            url = urls.published(text)
        except urls.UnusableUrl as error:
            self._invalid(f"{name} {error}")
            return text
        if url != text:
            code, message, kind = url_change(text, url)
            self._problem(code, f"{name} {message}", kind)
        if len(url) > limits.URL_LENGTH:
            self._invalid(f"{name} has {len(url):,} characters; the most is {limits.URL_LENGTH:,}")
        return url

    def _invalid(self, message: str, *, is_lax: bool = False) -> None:
        self._problem("invalid-extension", message, self._kind(is_lax))

    def _kind(self, is_lax: bool) -> type[Problem]:
        return Quibble if is_lax or self._is_lax else Problem


def _regular(part: Part) -> str | None:
    """The usual link or image, written at once if `PartWriter` would have nothing to say of it."""
    if part.extra or part.extensions:
        return None
    if isinstance(part, Alternate) and not (part.media or part.type):
        if part.href and part.hreflang and _is_publishable(part.href) and _is_tag(part.hreflang):
            attributes = f'hreflang="{part.hreflang}" href="{escape(part.href)}"'
            return f'<xhtml:link rel="alternate" {attributes}/>'
    elif isinstance(part, Image) and not (part.caption or part.geo_location or part.license):
        title = f"<image:title>{escape(part.title)}</image:title>" if part.title else ""
        if part.loc and _is_publishable(part.loc) and title.isprintable():
            return f"<image:image><image:loc>{escape(part.loc)}</image:loc>{title}</image:image>"
    return None


def _is_publishable(url: str) -> bool:
    return len(url) <= limits.URL_LENGTH and bool(urls.is_valid(url))


def _attribute_place(key: str, shape: Shape) -> tuple[str | None, str]:
    """The element and the attribute that a key such as `title@lang` in a part's `extra` names."""
    element, at, name = key.partition("@")
    is_place = not element or (element in shape.elements and not shape.elements[element].shape)
    return (element if at and is_place and re.fullmatch(_ATTRIBUTE_NAME, name) else None), name


def _tagged(tag: str, attributes: str, inside: str) -> str:
    return f"<{tag}{attributes}>{inside}</{tag}>" if inside else f"<{tag}{attributes}/>"


def _checked(text: str) -> tuple[str, str]:
    """An extension as it may stand in a sitemap, empty if it may not, and any fault in it."""
    try:
        node, _ = tree.parse(text, Scope())
        xml = node.standalone(default_uri=URIS["sitemap"])
        tree.feed(tree.guarded_parser(" "), xml)
    except (tree.Malformed, InputError):
        return "", "it is not one well-formed element"
    # Some parsers refuse the whole file for one such namespace.
    uris = {each.scope.uri(each.tag.rpartition(":")[0]) for each in node.walk()}
    if not all(re.fullmatch(r"[\w.~!$&'()*+,;=:@/?#%-]*", uri, re.ASCII) for uri in uris):
        return "", "its namespace is not a URI"
    is_link = (node.space, node.name) == ("xhtml", "link")
    if is_link or node.space not in ("", "sitemap", *PART_SPACES):
        return xml, _schema_fault(node)
    if node.space in ("", "sitemap") and node.name in (*CORE_FIELDS, "url", "sitemap"):
        return "", "it would be read as the sitemap's own element"
    return xml, f"the schemas have no place for <{node.tag}> here"


_checked_short = lru_cache(maxsize=256)(_checked)


def _schema_fault(node: tree.Node) -> str:
    """For the two extensions that have a schema and no fields of ours."""
    if node.space == "mobile" and (node.name != "mobile" or node.attributes or node.content):
        return f"<{node.tag}> must be an empty <mobile> without attributes"
    if node.space == "pagemap":
        for element in node.walk():
            needed = _PAGEMAP_ATTRIBUTES.get(element.tag.rpartition(":")[2])
            if needed is None:
                return f"a PageMap may not hold <{element.tag}>"
            if needed and needed not in element.attributes:
                return f"<{element.tag}> has no {needed}"
    return ""
