"""Writes extension content: mended where the repair is sure, else as it came, and reported."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby, repeat
from operator import attrgetter
from typing import Any

from convert import limits
from convert.errors import Problem, SchemaProblem, quoted
from convert.formats.encoder import url_change
from convert.formats.markup.escaping import each_escaped, escape, escape_attribute, is_legal, legal
from convert.formats.sitemap.extensions import checked
from convert.formats.writer import escaping_fault
from convert.model import schema
from convert.model.entry import Entry, Part
from convert.model.field_columns import FieldColumn, rows
from convert.model.schema import Field, Kind, Shape
from convert.values import dates, numbers, urls

_ATTRIBUTE_NAME = r"(?!xmlns)(?:xml:)?[a-zA-Z_][a-zA-Z0-9_.-]*"
# XHTML gives <link> these, besides the ones that `Alternate` has fields for.
_LINK_ATTRIBUTES = ("title", "charset", "rev", "lang", "xml:lang", "dir", "id", "class", "style")

Entries = Sequence[Entry]


class PartWriter:
    """Writes one field of many parts at a time. With each part comes the entry that has it.

    Where no part has anything to write, a column is empty.
    """

    def __init__(
        self, problem: Callable[[str, str, Entry, type[Problem]], None], *, is_trial: bool
    ) -> None:
        self._is_trial = is_trial  # It works for `check`, and nothing is written.
        self._is_lax = False  # Within a field that only the schema minds.
        self._problem = problem

    def of_entries(self, entries: Entries) -> list[list[str]]:
        columns = [self._elements(entries, entries, field, None) for field in schema.PARTS]
        return [*columns, self.extensions(entries, entries)]

    def extensions(self, owners: Sequence[Any], entries: Entries, inside: str = "") -> list[str]:
        if not any(lists := list(map(attrgetter("extensions"), owners))):
            return []
        return [
            "".join([self._extension(text, entry, inside) for text in texts])
            for texts, entry in zip(lists, entries, strict=True)
        ]

    def lastmods(self, entries: Entries) -> list[str]:
        return self._elements(entries, entries, schema.LASTMOD, None)

    def _extension(self, text: str, entry: Entry, inside: str) -> str:
        if (public := urls.without_credentials(text)) != text:
            message = f"removed the credentials from {quoted(text, 40)}"
            self._problem("mended-url", message, entry, Problem)
        xml, fault = checked(public)
        if not xml:
            message = f"left out {quoted(public, 40)}: {fault}"
            self._problem("broken-extension", message, entry, Problem)
        elif fault or inside:
            self._invalid(fault or f"{inside} may not hold {quoted(public, 40)}", entry)
        return xml

    def _parts(self, parts: Sequence[Part], entries: Entries, tag: str, shape: Shape) -> list[str]:
        if joint_faults := schema.JOINT_RULES.get(shape):
            for part, entry in zip(parts, entries, strict=True):
                for fault in joint_faults(part, entry.loc):
                    self._invalid(fault, entry)
        inside = []
        for wrapper, fields in groupby(shape.elements.values(), lambda field: field.wrapper):
            columns = [self._elements(parts, entries, field, shape) for field in fields]
            if wrapper:
                columns = [_tagged(f"{shape.space}:{wrapper}", [], rows(columns, len(parts)))]
            inside += columns
        inside.append(self.extensions(parts, entries, tag))
        attributes = self._attributes(parts, entries, "", shape, tag)
        return _tagged(tag, attributes, rows(inside, len(parts)))

    def _elements(
        self, owners: Sequence[Any], entries: Entries, field: Field, shape: Shape | None
    ) -> list[str]:
        space = shape or field.shape
        tag = f"{space.space}:{field.element or field.key}" if space else field.element
        spread = FieldColumn(owners, field)
        self._check_counts(spread, entries, field, tag)
        if field.shape:
            if not spread.values:
                return []
            was_lax, self._is_lax = self._is_lax, field.is_lax
            written = self._parts(spread.values, spread.beside(entries), tag, field.shape)
            self._is_lax = was_lax
            return spread.gathered(written)
        texts = self._values(spread.values, spread.beside(entries), field, tag, escape)
        if not field.element:
            return spread.gathered(texts)
        attributes = (
            self._attributes(owners, entries, field.element, shape, tag, spread) if shape else []
        )
        column = spread.gathered(_tagged(tag, attributes and spread.beside(attributes), texts))
        # Empty and absent are one to us, and the schema takes an empty text.
        may_be_empty = field.kind is Kind.TEXT and (not field.rule or field.rule.accepts(""))
        is_needed = field.required and may_be_empty
        if spread.is_full or not (attributes or is_needed):
            return column
        pairs = zip(column or [""] * len(owners), attributes or repeat(""), strict=False)
        return [xml or (f"<{tag}{own}/>" if own or is_needed else "") for xml, own in pairs]

    def _check_counts(self, spread: FieldColumn, entries: Entries, field: Field, tag: str) -> None:
        if (field.required and not spread.is_full) or spread.most > field.most:
            for count, entry in zip(spread.counts, entries, strict=True):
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
            spread, name = FieldColumn(parts, field), field.attribute
            if field.required and not spread.is_full:
                wanted = elements.counts if elements else repeat(1)
                for count, is_wanted, entry in zip(spread.counts, wanted, entries, strict=False):
                    if is_wanted and not count:
                        self._invalid(f"{tag} has no {name}", entry)
            owners = spread.beside(entries)
            texts = self._values(spread.values, owners, field, f"{tag} {name}", escape_attribute)
            columns.append(spread.gathered([f' {name}="{text}"' for text in texts]))
        if any(map(attrgetter("extra"), parts)):
            kept = partial(self._kept_attributes, element=element, shape=shape, tag=tag)
            columns.append(list(map(kept, parts, entries)))
        return rows(columns, len(parts)) if any(columns) else []

    def _kept_attributes(
        self, part: Part, entry: Entry, *, element: str, shape: Shape, tag: str
    ) -> str:
        """Those that `extra` holds."""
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
                self._problem("unheld-key", message, entry, Problem)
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
        if field.kind in (Kind.WHOLE, Kind.DECIMAL):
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
                self._problem("extension-repaired", message, entry, self._kind(field.is_lax))
                return mended
            message = f"{name} must be {field.rule.expects}, not {quoted(text, 40)}"
            self._invalid(message, entry, is_lax=field.is_lax)
        return text

    def _legal(self, text: str, entry: Entry) -> str:
        return legal(text, lambda code, message: self._problem(code, message, entry, Problem))

    def _date(self, iso: str, entry: Entry, name: str) -> str:
        if (written := dates.for_sitemap(iso)) != iso:
            why = "has no zone (see --timezone)" if dates.is_zoneless(iso) else "is no whole day"
            kind = SchemaProblem if dates.is_w3c(iso) else Problem
            self._problem("date-adjusted", f"{name} {iso} {why}; XML gets {written}", entry, kind)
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
            self._problem(code, f"{name} {message}", entry, kind)
        if not self._is_trial and (fault := escaping_fault(url)):
            self._invalid(f"{name} {fault}", entry)
        if len(url) > (most := limits.URL_LENGTH):
            self._invalid(f"{name} has {len(url):,} characters; the most is {most:,}", entry)
        return url

    def _invalid(self, message: str, entry: Entry, *, is_lax: bool = False) -> None:
        """Report content that is written as it came. It is a finding if an engine rejects it."""
        kind = self._kind(is_lax)
        code = "invalid-extension" if kind is SchemaProblem or self._is_trial else "invalid-output"
        self._problem(code, message, entry, kind)

    def _kind(self, is_lax: bool) -> type[Problem]:
        return SchemaProblem if is_lax or self._is_lax else Problem


def _are_regular(texts: Sequence[str], field: Field) -> bool:
    """Whether each can be written as it is, with nothing to say of it."""
    if field.kind is Kind.URL:
        return urls.all_publishable(texts)
    if field.kind is Kind.DATE:
        return dates.all_plain(texts)
    return is_legal("".join(texts)) and (not field.rule or all(map(field.rule.accepts, set(texts))))


def _spelled(number: float) -> str:
    return numbers.spell(numbers.within_schema(number))


def _attribute_place(key: str, shape: Shape) -> tuple[str | None, str]:
    """The element and the attribute that a key such as `title@lang` in a part's `extra` names."""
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
