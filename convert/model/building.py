"""Raw records become entries here, whatever format they came in."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any

import msgspec

from convert import limits
from convert.errors import (
    LeftOut,
    Problem,
    Quibble,
    Unlisted,
    nested_too_deep,
    number_too_long,
    quoted,
    too_many_elements,
)
from convert.model import names, schema
from convert.model.batching import Backlog
from convert.model.date_order import DateOrder
from convert.model.entry import Entry, Part, core_entries, is_empty
from convert.model.schema import Field, Kind, Shape
from convert.model.settings import ValueSettings
from convert.values import dates, numbers, urls
from convert.values.languages import is_hreflang
from convert.values.text import XML_SPACES, trim, without_surrogates

_LONGEST_NUMBER_BITS = math.ceil(limits.NUMBER_DIGITS * math.log2(10))
_PARTS = {field.key: field for field in schema.PARTS}
_CHANGEFREQS = frozenset((*numbers.CHANGEFREQS, "", None))


class _Meaningless(ValueError):
    code = "invalid-value"


class _Ambiguous(_Meaningless):
    code = "ambiguous-date"


class EntryBuilder:
    """Checks and repairs the records of one source. What it did waits in `backlog`."""

    def __init__(self, source: str | None, settings: ValueSettings) -> None:
        self.source = source
        self.backlog = Backlog()
        self.base = settings.base_url
        # Whether `about` is a relative URL. Below a column of absolute ones, it is a stray word.
        self.bare_words = True
        self.holds_slugs = False  # The user named a column of relative URLs.
        self.is_markup = False  # Its values were escaped, and perhaps twice.
        self.date_orders = defaultdict[str, DateOrder](DateOrder)  # For each field.
        self.settings = settings
        self._line: int | None = None
        self._record_base: str | None = None

    def problem(
        self, code: str, message: str, line: int | None, kind: type[Problem] = Problem
    ) -> None:
        self.backlog.add(kind(code, message, self.source, line))

    def filter_out(self, code: str, message: str, line: int | None) -> None:
        """For a record that was never meant to be an entry."""
        self.problem(code, message, line, Unlisted)

    def leave_out(self, code: str, message: str, line: int | None, record: object) -> None:
        self.backlog.add(LeftOut(code, message, self.source, line, record))

    def entry(
        self, record: Mapping[str, Any], line: int | None, base: str | None = None
    ) -> Entry | None:
        """The entry for a record keyed by field names, or None if it had to be left out.

        Other keys go to `extra`. `base` overrides the source's own, as xml:base does.
        """
        self._line, self._record_base = line, base or self.base
        try:
            entry = Entry(self._page_url(record.get("loc")), source=self.source, line=line)
        except urls.UnusableUrl as error:
            self.leave_out(error.code, str(error), line, record)
            return None
        self.fill(entry, record)
        return entry

    def fill(self, entry: Entry, record: Mapping[str, Any]) -> None:
        """Set the optional fields that `record` holds."""
        if not names.FLAT.keys().isdisjoint(record):
            record = _nested(record)
        for key, value in record.items():
            if key == "loc" or _is_blank(value):
                continue
            try:
                self._set(entry, key, value)
            except _Meaningless as error:
                self.problem(error.code, f"{key} {error}", self._line)
                _keep(
                    entry.extra, f"invalid_{key}", trim(value) if isinstance(value, str) else value
                )

    def plain_entries(
        self,
        lines: Iterable[int],
        locs: Sequence[str],
        lastmods: Sequence[str | None],
        changefreqs: Sequence[str | None],
        priorities: Sequence[str] | Sequence[float | None],
    ) -> list[Entry] | None:
        """Entries for whole columns at once, or None unless every value is right as it stands."""
        number = {value: _plain_priority(value) for value in set(priorities)}
        if (
            -1 in number.values()
            or not _CHANGEFREQS.issuperset(changefreqs)
            or not all(map(urls.is_plain, locs))
            or not all(map(dates.is_plain, filter(None, lastmods)))
        ):
            return None
        texts = ([text or None for text in column] for column in (lastmods, changefreqs))
        return core_entries(self.source, lines, locs, *texts, map(number.get, priorities))

    def _page_url(self, value: object) -> str:
        if isinstance(value, str) and urls.is_plain(value):
            return value
        if _is_blank(value):
            raise urls.UnusableUrl("missing-url", "the record has no URL")
        if self.holds_slugs and type(value) is int:
            value = str(value)
        if not isinstance(value, str):
            raise urls.UnusableUrl("bad-url", f"{quoted(value)} is not a URL")
        return self._absolute(value, bare_words=self.bare_words, is_slug=self.holds_slugs)

    def _absolute(self, value: str, *, bare_words: bool, is_slug: bool = False) -> str:
        text = self._trimmed(value)
        url = urls.resolve(text, self._record_base, bare_words=bare_words, is_slug=is_slug)
        if min(url) < " ":
            message = f"the URL {quoted(url)} has a line break or a control character in it"
            self.problem("control-character", message, self._line)
        if url != text:
            self.problem("resolved-url", f"{quoted(text)} is relative; read as {url}", self._line)
        return self._mended(url)

    def _mended(self, url: str) -> str:
        """A table or JSON may be what we stored, which must come back as it was."""
        if self.is_markup:
            if (mended := urls.unescaped_again(urls.single_origin(url))) != url:
                self.problem("mended-url", f"{quoted(url)} read as {mended}", self._line)
            return mended
        if urls.unescaped_again(url) != url:
            message = f"{quoted(url)} has &amp; between its parameters, and is kept so"
            self.problem("double-escaped", message, self._line)
        return url

    def _trimmed(self, value: object) -> str:
        """The text of a typed value. A strict parser would take odd spaces as part of it."""
        text = _text(value)
        if isinstance(value, str) and len(text) != len(value.strip(XML_SPACES)):
            self.problem("respelled", f"removed unusual spaces around {quoted(text)}", self._line)
        return text

    def _respelled(self, text: str, spelling: object, kind: type[Problem] = Problem) -> None:
        self.problem("respelled", f"{quoted(text)} read as {spelling}", self._line, kind)

    def _set(self, entry: Entry, key: str, value: Any) -> None:
        if key == "lastmod":
            entry.lastmod = self._date(value, key)
        elif key == "changefreq":
            entry.changefreq = self._changefreq(value)
        elif key == "priority":
            entry.priority = self._priority(value)
        elif key in ("title", "summary"):
            setattr(entry, key, _text(value))
        elif key in _PARTS:
            setattr(entry, key, self._value(_PARTS[key], value))
        elif key == "source" and isinstance(value, str):
            entry.source, entry.stored_in = _text(value), self.source
        else:
            _set_common(entry, key, value)

    def _date(self, value: object, key: str) -> str | None:
        text = value.isoformat() if isinstance(value, date) else self._trimmed(value)
        try:
            iso = dates.parse(text, self.settings.date_order or self._order_for(text, key))
        except dates.AmbiguousDate as error:
            raise _Ambiguous(error) from None
        except dates.UnusableDate as error:
            raise _Meaningless(error) from None
        if iso is None:
            self.problem("no-date", f"{quoted(text)} stands for no date", self._line)
            return None
        if iso != text:
            self._respelled(text, iso, Quibble if dates.is_w3c(text) else Problem)
        return self.settings.zoned(iso)

    def _order_for(self, text: str, key: str) -> str | None:
        if not dates.has_open_order(text):
            return None
        order = self.date_orders[key]
        if order.is_contradicted_by(text):
            message = (
                f"{key} {quoted(text)} has day and month the other way round than the dates above, "
                "so some may be misread; mend them, or pass --date-order"
            )
            self.problem("ambiguous-date", message, self._line)
        return order.settled

    def _changefreq(self, value: object) -> str:
        text = self._trimmed(value)
        if text.lower() not in numbers.CHANGEFREQS:
            raise _Meaningless(f"{quoted(text)} is none of {', '.join(numbers.CHANGEFREQS)}")
        if not text.islower():
            self._respelled(text, text.lower())
        return text.lower()

    def _priority(self, value: object) -> float:
        text = self._trimmed(value)
        number = numbers.priority(text)
        if number is None:
            raise _Meaningless(f"{quoted(text)} is not a number from 0 to 1")
        if isinstance(value, str) and not numbers.is_xml_decimal(text):
            self._respelled(text, number)
        return number

    def _value(self, field: Field, value: object) -> Any:
        """The value of a part's field, or the parts of an entry's."""
        if field.most == 1:
            return self._single(field, value)
        items = _listed(field, value)
        if len(items) > limits.RECORD_ELEMENTS:
            raise too_many_elements(self._line)
        built = (self._single(field, item) for item in items if not _is_blank(item))
        return [item for item in built if item is not None]

    def _single(self, field: Field, value: object) -> Any:
        if field.shape:
            return self._part(field.shape, value)
        if isinstance(value, bool):
            return "yes" if value else "no"
        if field.kind is Kind.TEXT:
            return _text(value)
        # What cannot be read stays as it came; the XML writer reports it.
        try:
            if field.kind is Kind.DATE:
                return self._date(value, field.key)
            if field.kind is Kind.URL:
                text = _text(value)
                return text if urls.is_plain(text) else self._absolute(text, bare_words=False)
        except _Ambiguous as error:
            self.problem(error.code, f"{field.key} {error}", self._line)
        except (_Meaningless, urls.UnusableUrl):
            pass
        else:
            return self._number(field.kind, value)
        return _text(value)

    def _number(self, kind: Kind, value: object) -> float | str:
        text = self._trimmed(value)
        number = numbers.whole(text) if kind is Kind.WHOLE else numbers.decimal(text)
        if number is None:
            return text
        exact = text.isdigit() or kind is Kind.DECIMAL
        if isinstance(value, str) and not (exact and numbers.is_xml_decimal(text)):
            self._respelled(text, number)
        return number

    def _part(self, shape: Shape, raw: object) -> Part | None:
        if isinstance(raw, Part):
            raw = {key: getattr(raw, key) for key in raw.__struct_fields__}
        elif shape.fields[0].key in ("loc", "value") and not isinstance(raw, Mapping | list):
            if shape is schema.IMAGE and not urls.looks_like_url(_text(raw)):
                raise _Meaningless(f"{quoted(raw)} is not an image")
            raw = {shape.fields[0].key: raw}
        if not isinstance(raw, Mapping):
            raise _Meaningless(f"{quoted(raw)} is not an object")
        part = shape.part()
        for key, value in _in_our_keys(shape, raw).items():
            if _is_blank(value):
                continue
            try:
                if key in shape.by_key:
                    setattr(part, key, self._value(shape.by_key[key], value))
                else:
                    _set_common(part, key, value)
            except _Meaningless as error:
                self.problem(error.code, f"{shape.space} {key} {error}", self._line)
                _keep(part.extra, f"invalid_{key}", value)
        return None if part == shape.part() else part


def _listed(field: Field, value: object) -> Sequence[object]:
    """The several parts that one value may stand for."""
    if isinstance(value, list | tuple):
        return value
    if field.shape is schema.IMAGE and isinstance(value, str):
        return urls.several(value)
    if (
        field.shape is schema.IMAGE
        and isinstance(value, Mapping)
        and isinstance(value.get("loc"), str)
    ):
        first, *others = urls.several(value["loc"])
        return [{**value, "loc": first}, *others]
    if field.shape is schema.ALTERNATE and isinstance(value, Mapping):
        links = value["languages"] if value.keys() == {"languages"} else value  # As in Next.js.
        if isinstance(links, Mapping) and all(
            is_hreflang(str(k).replace("_", "-"), exactly=False) for k in links
        ):
            return [{"hreflang": code, "href": href} for code, href in links.items() if href]
    return [value]


def _plain_priority(value: str | float | None) -> float | None:
    """-1 for a value that needs a second look."""
    if value is None or value == "":
        return None
    number = numbers.priority(text := str(value))
    return -1 if number is None or not numbers.is_xml_decimal(text) else number


def _is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not trim(value)
    # NaN and NaT, a data frame's empty cells, differ from themselves.
    return is_empty(value) or value != value


def _text(value: object) -> str:
    if isinstance(value, str):
        return without_surrogates(trim(value))
    if isinstance(value, Mapping | list | tuple | bool | bytes):
        raise _Meaningless(f"{quoted(value)} is not a single value")
    return str(value)


def _set_common(owner: Entry | Part, key: object, value: Any) -> None:
    """Entries and parts alike have `extensions` and `extra`."""
    if key == "extensions":
        items = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(item, str) and trim(item).startswith("<") for item in items):
            raise _Meaningless(f"{quoted(value)} is not a list of XML elements")
        owner.extensions = [_text(item) for item in items]
    elif key == "extra" and isinstance(value, Mapping):
        for name, item in value.items():
            if not _is_blank(item):
                _keep(owner.extra, name, item)
    else:
        _keep(owner.extra, key, value)


def _keep(extra: dict[str, Any], key: object, value: object) -> None:
    """Add to `extra` without overwriting."""
    name = stem = without_surrogates(str(key))
    number = 1
    while name in extra:
        number += 1
        name = f"{stem} ({number})"
    extra[name] = _storable(value)


def _storable(value: object, depth: int = 0) -> Any:
    """`value` in JSON's types, so that every format and every spill can hold it."""
    if depth > limits.NESTING:
        raise nested_too_deep()
    if isinstance(value, str):
        return without_surrogates(value)
    if isinstance(value, Mapping):
        return {_storable(str(key)): _storable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(item, depth + 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, int) and value.bit_length() > _LONGEST_NUMBER_BITS:
        raise number_too_long()
    if value is None or isinstance(value, int | float):
        return value
    return _storable(msgspec.to_builtins(value, enc_hook=str), depth + 1)


def _nested(record: Mapping[str, Any]) -> dict[str, Any]:
    """Gather columns such as image_loc and image_title into a part, unless there is one."""
    nested: dict[str, Any] = {}
    parts: dict[str, dict[str, Any]] = {}
    for key, value in record.items():
        field, name = names.FLAT.get(key, (None, ""))
        if field and _is_blank(record.get(field)):
            parts.setdefault(field, {})[name] = value
        else:
            nested[key] = value
    return nested | parts


def _in_our_keys(shape: Shape, raw: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """Respell sitemap.js's keys: `url`, `publication: {name}`, `price:currency` and the like."""
    if raw.keys() <= shape.by_key.keys():
        return raw
    ours: dict[Any, Any] = {}
    for key, value in raw.items():
        if key in shape.wrappers and isinstance(value, Mapping):
            for name, inner in value.items():
                free = name in shape.by_key and name not in raw
                ours[name if free else f"{key}_{name}"] = inner
            continue
        if shape is schema.ALTERNATE and (key, value) == ("rel", "alternate"):
            continue
        element, _, attribute = str(key).partition(":")
        field = shape.elements.get(element)
        if field and field.shape and field.most > 1 and field.key not in raw:
            ours.setdefault(field.key, {})[attribute or field.shape.fields[0].key] = value
            continue
        name = shape.aliases.get(key, str(key).replace(":", "_"))
        ours[name if name in shape.by_key and name not in raw and name not in ours else key] = value
    return ours
