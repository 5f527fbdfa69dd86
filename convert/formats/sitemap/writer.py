"""Writes sitemaps and indexes, a column of entries at a time.

`PartWriter` writes images, videos, news, links and extensions. It mends an invalid value if the
repair is sure, and otherwise writes the value as it came. Either way it reports a problem.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import compress, groupby, repeat
from operator import add, attrgetter, not_
from typing import Any

from msgspec import Struct, to_builtins

from convert import limits
from convert.errors import InputError, Problem, SchemaProblem, listed, quoted
from convert.formats.encoder import Shard, url_change
from convert.formats.markup import tree
from convert.formats.markup.escaping import (
    DECLARATION,
    each_escaped,
    escape,
    escape_attribute,
    escape_url,
    is_legal,
    legal,
)
from convert.formats.markup.namespaces import PART_SPACES, URIS, Scope
from convert.formats.writer import ColumnWriter, escaping_fault
from convert.model import schema
from convert.model.entry import CORE_FIELDS, Entry, Part, beyond_core
from convert.model.field_columns import FieldColumn, rows
from convert.model.schema import Field, Kind, Shape
from convert.values import dates, numbers, urls
from convert.values.text import NOT_XML

# The schema's minimum for <loc>.
_SHORTEST_URL = 12


class _SitemapWriter(ColumnWriter):
    root: str
    spaces: tuple[str, ...] = ()

    def header(self, shard: Shard) -> str:
        header = DECLARATION
        if stylesheet := self.setup.stylesheet:
            href = escape_attribute(legal(stylesheet))
            kind = "text/css" if stylesheet.endswith(".css") else "text/xsl"
            header += f'<?xml-stylesheet type="{kind}" href="{href}"?>\n'
        declarations = "".join(f' xmlns:{space}="{URIS[space]}"' for space in self.spaces)
        return f'{header}<{self.root} xmlns="{URIS["sitemap"]}"{declarations}>\n'

    def footer(self, shard: Shard) -> str:
        return f"</{self.root}>\n"

    def are_ready(self, locs: Sequence[str]) -> bool:
        return super().are_ready(locs) and min(map(len, locs)) >= _SHORTEST_URL

    def url(self, entry: Entry) -> str:
        url = super().url(entry)
        if len(url) < _SHORTEST_URL:
            if len(url := urls.normal(url)) < _SHORTEST_URL:
                raise urls.UnusableUrl("url-length", f"{quoted(url)} is too short for the schema")
            self.problem("url-encoded", f"written as {url}", entry, SchemaProblem)
        return url


class UrlsetWriter(_SitemapWriter):
    root = "urlset"
    spaces = PART_SPACES

    def texts(self, entries: Sequence[Entry], locs: Sequence[str]) -> list[str]:
        parts = PartWriter(self.problem, is_trial=self.is_trial)
        lastmods = parts.elements(entries, entries, schema.LASTMOD)
        starts = [f"<url><loc>{loc}</loc>" for loc in each_escaped(locs, escape_url)]
        columns = [starts, lastmods, self._hints(entries)]
        if beyond_core(entries):
            columns += [parts.elements(entries, entries, field) for field in schema.PARTS]
            columns.append(parts.extensions(entries, entries))
        return rows([*columns, ["</url>\n"] * len(entries)], len(entries))

    def _hints(self, entries: Sequence[Entry]) -> list[str]:
        priorities = [entry.priority for entry in entries]
        if too_long := {n for n in set(priorities) if n and numbers.within_schema(n) != n}:
            for entry in (entry for entry in entries if entry.priority in too_long):
                message = f"the priority {entry.priority} has too many digits, and was rounded"
                self.problem("respelled", message, entry, SchemaProblem)
        return list(map(_hints, [entry.changefreq for entry in entries], priorities))


class IndexWriter(_SitemapWriter):
    root = "sitemapindex"

    def texts(self, entries: Sequence[Entry], locs: Sequence[str]) -> list[str]:
        parts = PartWriter(self.problem, is_trial=self.is_trial)
        lastmods = parts.elements(entries, entries, schema.LASTMOD)
        starts = [f"<sitemap><loc>{loc}</loc>" for loc in each_escaped(locs, escape_url)]
        columns = [starts, lastmods, parts.extensions(entries, entries)]
        return rows([*columns, ["</sitemap>\n"] * len(entries)], len(entries))


@lru_cache(maxsize=1024)
def _hints(changefreq: str | None, priority: float | None) -> str:
    hints = f"<changefreq>{changefreq}</changefreq>" if changefreq else ""
    return hints if priority is None else f"{hints}<priority>{_spelled(priority)}</priority>"


_ATTRIBUTE_NAME = r"(?!xmlns)(?:xml:)?[a-zA-Z_][a-zA-Z0-9_.-]*"
# XHTML gives <link> these, besides the ones that `Alternate` has fields for.
_LINK_ATTRIBUTES = ("title", "charset", "rev", "lang", "xml:lang", "dir", "id", "class", "style")

Entries = Sequence[Entry]
_HAS_URL: dict[Shape, Callable[[Any], object]] = {
    schema.ALTERNATE: attrgetter("href"),
    schema.IMAGE: attrgetter("loc"),
    # A video that came with only its thumbnail has lost nothing, and is reported as invalid.
    schema.VIDEO: lambda v: v.content_loc or v.player_loc or (v.thumbnail_loc and not v.extra),
}


class PartWriter(Struct):
    """Writes one field of many parts at a time. A column is [] if no part has a value for it.

    In each method, `entries` holds the entry that each part or value belongs to, for reporting.
    """

    problem: Callable[..., None]  # This is the writer's `Encoder.problem`.
    is_trial: bool  # A trial run reports problems but writes nothing.
    _is_lax: bool = False  # This is set within a field whose faults offend only the schema.

    def extensions(self, owners: Sequence[Any], entries: Entries, inside: str = "") -> list[str]:
        if not any(lists := list(map(attrgetter("extensions"), owners))):
            return []
        return [
            "".join([self._extension(text, entry, inside) for text in texts])
            for texts, entry in zip(lists, entries, strict=True)
        ]

    def _extension(self, text: str, entry: Entry, inside: str) -> str:
        if (public := urls.without_credentials(text)) != text:
            message = f"removed the credentials from {quoted(text, 40)}"
            self.problem("mended-url", message, entry, Problem)
        xml, fault = _checked_by_layout(public) or _checked(public)
        if not xml:
            message = f"left out {quoted(public, 40)}: {fault}"
            self.problem("broken-extension", message, entry, Problem)
        elif fault or inside:
            tag = re.split(r"[\s/>]", xml[1:], maxsplit=1)[0] if fault else None
            self._invalid(fault or f"{inside} may not hold {quoted(public, 40)}", entry, tag=tag)
        return xml

    def _parts_with_urls(
        self, parts: Sequence[Part], entries: Entries, tag: str, shape: Shape
    ) -> list[str]:
        """Return each part as XML, or "" for one that lacks the URL that it is about."""
        has_url = _HAS_URL.get(shape)
        if self.is_trial or not has_url or all(kept := list(map(has_url, parts))):
            return self._parts(parts, entries, tag, shape)
        for part, entry in compress(zip(parts, entries, strict=True), map(not_, kept)):
            keys = [key for key in (*to_builtins(part), *part.extra) if key != "extra"]
            message = f"{tag} has no URL, so it was left out; it has {listed(keys)}"
            self.problem("broken-extension", message, entry, Problem)
        rest = iter(self._parts([*compress(parts, kept)], [*compress(entries, kept)], tag, shape))
        return [next(rest) if is_kept else "" for is_kept in kept]

    def _parts(self, parts: Sequence[Part], entries: Entries, tag: str, shape: Shape) -> list[str]:
        if joint_faults := schema.JOINT_RULES.get(shape):
            for part, entry in zip(parts, entries, strict=True):
                for fault in joint_faults(part, entry.loc):
                    self._invalid(fault, entry)
        inside = []
        for wrapper, fields in groupby(shape.elements.values(), lambda field: field.wrapper):
            columns = [self.elements(parts, entries, field, shape) for field in fields]
            if wrapper:
                columns = [_tagged(f"{shape.space}:{wrapper}", [], rows(columns, len(parts)))]
            inside += columns
        inside.append(self.extensions(parts, entries, tag))
        attributes = self._attributes(parts, entries, "", shape, tag)
        return _tagged(tag, attributes, rows(inside, len(parts)))

    def elements(
        self, owners: Sequence[Any], entries: Entries, field: Field, shape: Shape | None = None
    ) -> list[str]:
        space = shape or field.shape
        tag = f"{space.space}:{field.element or field.key}" if space else field.element
        cells = FieldColumn(owners, field)
        self._check_counts(cells, entries, field, tag)
        if field.shape:
            if not cells.values:
                return []
            was_lax, self._is_lax = self._is_lax, field.is_lax
            written = self._parts_with_urls(cells.values, cells.beside(entries), tag, field.shape)
            self._is_lax = was_lax
            return cells.gathered(written)
        texts = self._values(cells.values, cells.beside(entries), field, tag, escape)
        if not field.element:
            return cells.gathered(texts)
        attributes = (
            self._attributes(owners, entries, field.element, shape, tag, cells) if shape else []
        )
        column = cells.gathered(_tagged(tag, attributes and cells.beside(attributes), texts))
        # Entries do not tell empty from absent, so a required text is written empty if allowed.
        may_be_empty = field.kind is Kind.TEXT and (not field.rule or field.rule.accepts(""))
        is_needed = field.required and may_be_empty
        if cells.is_full or not (attributes or is_needed):
            return column
        pairs = zip(column or [""] * len(owners), attributes or repeat(""), strict=False)
        return [xml or (f"<{tag}{own}/>" if own or is_needed else "") for xml, own in pairs]

    def _check_counts(self, cells: FieldColumn, entries: Entries, field: Field, tag: str) -> None:
        if (field.required and not cells.is_full) or cells.most > field.most:
            for count, entry in zip(cells.counts, entries, strict=True):
                if count > field.most:
                    self._invalid(f"{count:,} of {tag}; the most is {field.most:,}", entry)
                elif field.required and not count:
                    self._invalid(f"{tag} is missing", entry)

    def _attributes(
        self,
        parts: Sequence[Part],
        entries: Entries,
        element: str,
        shape: Shape,
        tag: str,
        elements: FieldColumn | None = None,
    ) -> list[str]:
        columns = [[' rel="alternate"'] * len(parts)] if shape is schema.ALTERNATE else []
        for field in shape.attributes.get(element, ()):
            cells, name = FieldColumn(parts, field), field.attribute
            if field.required and not cells.is_full:
                wanted = elements.counts if elements else repeat(1)
                for count, is_wanted, entry in zip(cells.counts, wanted, entries, strict=False):
                    if is_wanted and not count:
                        self._invalid(f"{tag} has no {name}", entry)
            owners = cells.beside(entries)
            texts = self._values(cells.values, owners, field, f"{tag} {name}", escape_attribute)
            columns.append(cells.gathered([f' {name}="{text}"' for text in texts]))
        if any(map(attrgetter("extra"), parts)):
            kept = partial(self._kept_attributes, element=element, shape=shape, tag=tag)
            columns.append(list(map(kept, parts, entries)))
        return rows(columns, len(parts)) if any(columns) else []

    def _kept_attributes(
        self, part: Part, entry: Entry, *, element: str, shape: Shape, tag: str
    ) -> str:
        """Return, as XML, the attributes of `element` that the part keeps in `extra`."""
        fields = shape.attributes.get(element, ()) if part.extra else ()
        taken = {field.attribute for field in fields if getattr(part, field.key) is not None}
        written = ""
        for key, value in part.extra.items():
            place, name = _attribute_place(key, shape)
            is_link = shape is schema.ALTERNATE
            if place == element and name not in taken and not (is_link and name == "rel"):
                if not (is_link and name in _LINK_ATTRIBUTES):
                    self._invalid(f"{tag} may not have the attribute {name}", entry, is_lax=True)
                written += f' {name}="{escape_attribute(self._legal(str(value), entry))}"'
            elif place is None and not element:
                message = f"XML has no place for the key {quoted(key)} of {tag}"
                self.problem("unheld-key", message, entry, Problem)
        return written

    def _values(
        self,
        values: Sequence[Any],
        entries: Entries,
        field: Field,
        name: str,
        escaped: Callable[[str], str],
    ) -> Sequence[str]:
        if not values:
            return values
        if field.kind in schema.NUMBER_KINDS:
            values = [value if isinstance(value, str) else _spelled(value) for value in values]
        if not _are_regular(values, field):
            values = [
                self._value(text, entry, field, name)
                for text, entry in zip(values, entries, strict=True)
            ]
        return each_escaped(values, escaped)

    def _value(self, text: str, entry: Entry, field: Field, name: str) -> str:
        text = self._legal(text, entry)
        if field.kind is Kind.URL:
            return self._url(text, entry, name, any_scheme=field.attribute == "href")
        if field.kind is Kind.DATE:
            if field is schema.LASTMOD or dates.is_parsed(text):
                return self._date(text, entry, name)
            self._invalid(f"{name} {quoted(text)} is not a date", entry)
        elif field.rule and not field.rule.accepts(text):
            if field.rule.accepts(mended := field.rule.mend(text)):
                change = f"{quoted(text, 40)} became {quoted(mended, 40)}"
                message = f"{name} must be {field.rule.expects}; {change}"
                self.problem("extension-repaired", message, entry, self._kind(field.is_lax))
                return mended
            message = f"{name} must be {field.rule.expects}, not {quoted(text, 40)}"
            self._invalid(message, entry, is_lax=field.is_lax)
        return text

    def _legal(self, text: str, entry: Entry) -> str:
        return legal(text, lambda code, message: self.problem(code, message, entry, Problem))

    def _date(self, iso: str, entry: Entry, name: str) -> str:
        if (written := dates.for_sitemap(iso)) != iso:
            why = "has no zone (see --timezone)" if dates.is_zoneless(iso) else "lacks its day"
            kind = SchemaProblem if dates.is_w3c(iso) else Problem
            self.problem("date-adjusted", f"{name} {iso} {why}; XML gets {written}", entry, kind)
        return written

    def _url(self, text: str, entry: Entry, name: str, *, any_scheme: bool) -> str:
        if not (urls.is_web(text) or (any_scheme and urls.has_scheme(text))):
            self._invalid(f"{name} {quoted(text)} is not an absolute http or https URL", entry)
            return text
        try:
            url = urls.published(text)
        except urls.UnusableUrl as error:
            self._invalid(f"{name} {error}", entry)
            return text
        if url != text:
            code, message, kind = url_change(text, url)
            self.problem(code, f"{name} {message}", entry, kind)
        if not self.is_trial and (fault := escaping_fault(url)):
            self._invalid(f"{name} {fault}", entry)
        if len(url) > (most := limits.URL_LENGTH):
            self._invalid(f"{name} has {len(url):,} characters; the most is {most:,}", entry)
        return url

    def _invalid(
        self, message: str, entry: Entry, *, is_lax: bool = False, tag: str | None = None
    ) -> None:
        """Report content that is written as it came. Lax faults offend only the schema."""
        kind = self._kind(is_lax)
        code = "invalid-extension" if kind is SchemaProblem or self.is_trial else "invalid-output"
        self.problem(code, message, entry, kind, subject=tag)

    def _kind(self, is_lax: bool) -> type[Problem]:
        return SchemaProblem if is_lax or self._is_lax else Problem


def _are_regular(texts: Sequence[str], field: Field) -> bool:
    """Return whether every text can be written unchanged, with no problem to report."""
    if field.kind is Kind.URL:
        return urls.all_publishable(texts)
    if field.kind is Kind.DATE:
        return dates.all_plain(texts)
    return is_legal("".join(texts)) and (not field.rule or all(map(field.rule.accepts, set(texts))))


def _spelled(number: float) -> str:
    return numbers.spell(numbers.within_schema(number))


def _attribute_place(key: str, shape: Shape) -> tuple[str | None, str]:
    """Split a key of `extra`, such as `title@lang`, into its element (or None) and attribute."""
    element, at, name = key.partition("@")
    is_place = not element or (element in shape.elements and not shape.elements[element].shape)
    return (element if at and is_place and re.fullmatch(_ATTRIBUTE_NAME, name) else None), name


def _tagged(tag: str, attributes: Sequence[str], insides: Sequence[str]) -> list[str]:
    if not attributes:
        start, end = f"<{tag}>", f"</{tag}>"
        return [f"{start}{inside}{end}" if inside else f"<{tag}/>" for inside in insides]
    return [
        f"<{tag}{own}>{inside}</{tag}>" if inside else f"<{tag}{own}/>"
        for own, inside in zip(attributes, insides, strict=True)
    ]


_PAGEMAP_ATTRIBUTES = {"Template": "src", "DataObject": "type", "Attribute": "name", "PageMap": ""}


def _checked(text: str) -> tuple[str, str]:
    """Return an extension's XML ("" if a sitemap cannot hold it), and its fault ("" if none)."""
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


# This finds the texts and attribute values that are already escaped as we would escape them.
_PLAIN_VALUE = (
    r'(>| (?!xml)[\w:.-]++=")('
    rf"(?<=>)(?:[^<>&\r{NOT_XML}]++|&amp;|&lt;|&gt;)++(?=<)"
    rf'|(?<=")(?:[^<>&"\t\n\r{NOT_XML}]++|&amp;|&lt;|&gt;)++(?="))'
)
_STAND_IN = "\ue000"
_LONGEST_BY_LAYOUT = 8 * 1024


def _checked_by_layout(text: str) -> tuple[str, str] | None:
    """Return what `_checked` would, or None. Extensions with one layout share a check."""
    if len(text) > _LONGEST_BY_LAYOUT:
        return None
    pieces = re.split(_PLAIN_VALUE, text)
    values = pieces[2::3]
    del pieces[2::3]
    if not (checked := _checked_layout(*pieces)):
        return None
    template, fault = checked
    return template.format(*values), fault


@lru_cache(maxsize=256)
def _checked_layout(*markup: str) -> tuple[str, str] | None:
    """Check an extension without its values, which each follow a pair of `markup`'s pieces.

    The XML that is returned has {} for each value.
    """
    layout = _STAND_IN.join([*map(add, markup[::2], markup[1::2]), markup[-1]])
    # In a section or between single quotes, what looked like a value may be none.
    if re.search(r"<[!?]|=\s*'|&#", layout) or layout.count(_STAND_IN) != len(markup) // 2:
        return None
    xml, fault = _checked(layout)
    if not xml or xml.count(_STAND_IN) != len(markup) // 2:
        return None
    return xml.replace("{", "{{").replace("}", "}}").replace(_STAND_IN, "{}"), fault


def _schema_fault(node: tree.Node) -> str:
    """Return the fault in a mobile or PageMap extension, which have schemas but no fields."""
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
