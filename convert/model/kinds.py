"""The parsers for each kind of value, such as URLs, dates and numbers.

`PARSERS` has two for each kind. One takes a whole column that has nothing to report, and the
other takes a single value, repairs it and notes what it did.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from functools import lru_cache, partial
from itertools import chain, repeat
from typing import Any, NamedTuple, TypeAlias

from msgspec import Struct, field

from convert.advice import Advice, advise
from convert.errors import Problem, SchemaProblem, quoted
from convert.model import extras
from convert.model.schema import Kind
from convert.model.settings import ValueSettings
from convert.values import dates, numbers, urls
from convert.values.text import (
    SPACES,
    XML_SPACES,
    all_trimmed,
    is_encodable,
    trim,
    without_surrogates,
)


class DateOrder(Struct):
    """Decides whether 03/05/2024 has the day first, from the other dates of its column.

    Dates with dots are judged apart from the others, since a column may mix 25.03.2024 from one
    source with 3/26/24 from another. So each order is kept with whether its date had dots.
    """

    _shown: set[tuple[bool, str]] = set()  # The orders that the dates read so far have shown.
    _foreseen: set[tuple[bool, str]] = set()
    _awaited: set[bool] = set()  # The kinds of date that `foresee` has met.

    def settled_for(self, text: str) -> str | None:
        """Return the order for a date, if the dates of its kind show exactly one."""
        has_dots, known = dates.has_dots(text), self._shown | self._foreseen
        orders = [order for order in dates.ORDERS if (has_dots, order) in known]
        return orders[0] if len(orders) == 1 else None

    def foresee(self, texts: Iterable[str]) -> bool:
        """Note dates that are still to come, and return whether each kind has shown an order."""
        for text in filter(dates.has_open_order, texts):
            self._awaited.add(has_dots := dates.has_dots(text))
            if order := dates.order_shown(text):
                self._foreseen.add((has_dots, order))
        return bool(self._foreseen) and self._awaited <= {kind for kind, _ in self._foreseen}

    def news_in(self, text: str) -> str | None:
        """Return the order that reading a date would commit its column to, if that is new."""
        order, has_dots = dates.order_shown(text), dates.has_dots(text)
        if not order and has_dots and dates.is_ambiguous(text) and not self.settled_for(text):
            order = "dmy"  # The date is read so, and a later one may prove that wrong.
        return None if (has_dots, order) in self._shown else order

    def is_contradicted_by(self, text: str) -> bool:
        """Note a date, and return whether it is the first to show the opposite order."""
        if not (order := self.news_in(text)):
            return False
        self._shown.add((has_dots := dates.has_dots(text), order))
        return all((has_dots, each) in self._shown for each in dates.ORDERS)


# A problem's class, code, message, advice and subject.
Note: TypeAlias = tuple[type[Problem], str, str, Advice | None, str | None]


class InvalidValue(ValueError):
    code = "invalid-value"


class Ambiguous(InvalidValue):
    code = "ambiguous-date"


class Reading(Struct):
    """The context for parsing one column, and the notes about the value that is being parsed."""

    key: str = ""
    settings: ValueSettings = ValueSettings()
    order: DateOrder = field(default_factory=DateOrder)
    base: str | None = None
    bare_words: bool = False
    holds_slugs: bool = False
    is_markup: bool = False
    notes: list[Note] = []

    def note(self, code: str, message: str, advice: Advice | None = None) -> None:
        self.notes.append((Problem, code, message, advice, None))

    def respelled(self, text: str, spelling: object, kind: type[Problem] = Problem) -> None:
        """Note a repair, in XML only: no rule says how a table or JSON must spell a value."""
        if self.is_markup:
            self.notes.append((kind, "respelled", f"{quoted(text)} read as {spelling}", None, text))


Read: TypeAlias = Callable[[Any, Reading], Any]


class ValueParser(NamedTuple):
    """The parsers for one kind: for a single value, and for a column. Callers remove blanks."""

    one: Read  # Raises `InvalidValue` or `UnusableUrl`.
    # This returns what `one` would for each value, or None if `one` might note or raise anything.
    # It may raise `TypeError` for a value that is not text.
    many: Callable[[Sequence[Any]], Sequence[Any] | None]
    # This does the same for the columns that `many` refuses only because it lacks the context.
    in_context: Callable[[Sequence[Any], Reading], Sequence[Any] | None] = lambda *_: None

    def regular(self, values: Sequence[Any], reading: Reading) -> Sequence[Any] | None:
        """Return the whole column parsed, or None if its values must be read one by one."""
        try:
            return self.many(values) or self.in_context(values, reading)
        except TypeError:
            return None


def text_of(value: object) -> str:
    """Return a single value as trimmed text. A list or a truth value is invalid."""
    if isinstance(value, str):
        text = value.strip(SPACES)
        return text if text.isascii() else without_surrogates(text)
    if isinstance(value, Mapping | list | tuple | bool | bytes):
        raise InvalidValue(f"{quoted(value)} is not a single value")
    return str(value)


def leniently(read: Read, value: object, reading: Reading) -> Any:
    """Parse a part's value, or keep it as text if that fails. The XML writer reports it later."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    try:
        return read(value, reading)
    except Ambiguous as error:
        reading.note(error.code, f"{reading.key} {error}")
    except (InvalidValue, urls.UnusableUrl):
        pass
    return text_of(value)


def _texts(values: Sequence[str]) -> Sequence[str] | None:
    trimmed = all_trimmed(values)
    return trimmed if all(trimmed) and is_encodable("".join(trimmed)) else None


def _trimmed(value: object, reading: Reading) -> str:
    """Return the text of a value, and note unusual spaces, which a strict parser would keep."""
    text = text_of(value)
    if text is not value and isinstance(value, str) and len(text) != len(value.strip(XML_SPACES)):
        reading.note("respelled", f"removed unusual spaces around {quoted(text)}")
    return text


def _as_they_are(are_plain: Callable[[Sequence[str]], bool], values: Sequence[str]) -> Any:
    """Return the values without the white space around them if all are plain, or else None."""
    if str.startswith(values[0], tuple(XML_SPACES)) or not are_plain(values):
        values = list(map(str.strip, values, repeat(XML_SPACES)))
        return values if are_plain(values) else None
    return values


def _page(value: object, reading: Reading) -> str:
    if isinstance(value, urls.UnusableUrl):  # The reader knows why there is none.
        raise value
    if reading.holds_slugs and type(value) is int:
        value = str(value)
    if not isinstance(value, str):
        raise urls.UnusableUrl("bad-url", f"{quoted(value)} is not a URL")
    if urls.is_plain(text := _trimmed(value, reading)):
        return text
    if text.startswith("/") and (url := urls.simply_joined(reading.base, text)):
        return _resolved(text, url, reading)
    url = urls.resolve(
        text, reading.base, bare_words=reading.bare_words, is_slug=reading.holds_slugs
    )
    if not url.isprintable() and min(url) < " ":
        message = f"the URL {quoted(url)} has a line break or a control character in it"
        reading.note("control-character", message)
    if url != text and urls.has_scheme(text):
        reading.note("mended-url", f"{quoted(text)} read as {url}")
    elif url != text:
        _resolved(text, url, reading)
    return _mended(url, reading)


def _resolved(text: str, url: str, reading: Reading) -> str:
    """Note that `text` is a relative URL, and return the `url` that it stands for."""
    reading.note("resolved-url", f"{quoted(text)} is relative; read as {url}")
    return url


def _mended(url: str, reading: Reading) -> str:
    """Undo double escaping and doubled hosts in XML. Other formats must read back as written."""
    if reading.is_markup:
        if (mended := urls.unescaped_again(urls.single_origin(url))) != url:
            reading.note("mended-url", f"{quoted(url)} read as {mended}")
        return mended
    if urls.unescaped_again(url) != url:
        message = f"{quoted(url)} has &amp; between its parameters, and is kept so"
        reading.note("double-escaped", message)
    return url


def _date(value: object, reading: Reading) -> str | None:
    text = value.isoformat() if isinstance(value, date) else _trimmed(value, reading)
    try:
        iso = dates.parse(text, reading.settings.date_order or _order_for(text, reading))
    except dates.AmbiguousDate as error:
        raise Ambiguous(error) from None
    except dates.UnusableDate as error:
        raise InvalidValue(error) from None
    if iso is None:
        if reading.is_markup:  # Elsewhere it is the usual null of Go and .NET.
            reading.note("no-date", f"{quoted(text)} is a placeholder, not a date")
        return None
    if dates.is_day_number(text):
        reading.note("respelled", f"{quoted(text)} read as a spreadsheet's day number: {iso}")
    elif reading.is_markup and iso != text:
        reading.respelled(text, iso, SchemaProblem if dates.is_w3c(text) else Problem)
    return reading.settings.zoned(iso) if reading.settings.zone else iso


def _table_dates(values: Sequence[str], reading: Reading) -> list[str | None] | None:
    """Parse a column of dates outside XML, where another spelling is nothing to report."""
    if reading.is_markup or _texts(values) != list(values) or any(map(dates.is_day_number, values)):
        return None
    order = reading.settings.date_order
    if not order and any(matches := list(map(dates.has_open_order, values))):
        starts = {found[0] for found in matches if found}  # There are far fewer of these.
        if not all(matches) or any(map(reading.order.news_in, starts)):
            return None
        order, *others = set(map(reading.order.settled_for, starts))
        if others:
            return None
    try:
        isos = list(map(dates.parse, values, repeat(order)))
    except dates.UnusableDate:
        return None
    return [iso and reading.settings.zoned(iso) for iso in isos] if reading.settings.zone else isos


def _order_for(text: str, reading: Reading) -> str | None:
    if not dates.has_open_order(text):
        return None
    if reading.order.is_contradicted_by(text):
        message = (
            f"{reading.key} {quoted(text)} has day and month the other way round than the dates "
            "above, so some may be misread"
        )
        reading.note("ambiguous-date", message, advise("mend them, or pass {}", date_order=None))
    return reading.order.settled_for(text)


def _changefreq(value: object, reading: Reading) -> str:
    text = _trimmed(value, reading)
    if text.lower() not in numbers.CHANGEFREQS:
        raise InvalidValue(f"{quoted(text)} is not one of {', '.join(numbers.CHANGEFREQS)}")
    if not text.islower():
        reading.respelled(text, text.lower())
    return text.lower()


def _number(parse: Callable[[str], Any], expects: str, value: object, reading: Reading) -> Any:
    text = _trimmed(value, reading)
    if (number := parse(text)) is None:
        raise InvalidValue(f"{quoted(text)} is not {expects}")
    is_exact = numbers.is_xml_decimal(text) and (text.isdigit() or isinstance(number, float))
    if isinstance(value, str) and not is_exact:
        reading.respelled(text, number)
    return number


def _elements(value: object, _: Reading) -> list[str]:
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str) and trim(item).startswith("<") for item in items):
        raise InvalidValue(f"{quoted(value)} is not a list of XML elements")
    return list(map(text_of, items))


def _all_elements(values: Sequence[Any]) -> list[list[str]] | None:
    items = set(chain.from_iterable(values)) if set(map(type, values)) == {list} else {""}
    is_regular = all(str.startswith(item, "<") and text_of(item) == item for item in items)
    return list(map(list.copy, values)) if is_regular else None


def _remembered(read: Read) -> ValueParser:
    """Return a caching parser, for a kind whose values repeat and need no context."""

    @lru_cache(maxsize=4096, typed=True)
    def outcome(value: object, is_markup: bool) -> tuple[Any, list[Note]]:
        return read(value, reading := Reading(is_markup=is_markup)), reading.notes

    def one(value: object, reading: Reading) -> Any:
        if not (isinstance(value, str) and len(value) <= _LONGEST_REMEMBERED):
            return read(value, reading)
        result, notes = outcome(value, reading.is_markup)
        reading.notes += notes
        return result

    def many(values: Sequence[Any]) -> list[Any] | None:
        distinct, reading = set(values), Reading(is_markup=True)  # XML gives the most notes.
        # A set would treat True and 1 as the same value.
        if set(map(type, distinct)) != {str} and len(set(map(type, values))) > 1:
            return None
        try:
            results = {value: one(value, reading) for value in distinct}
        except InvalidValue:
            return None
        return None if reading.notes else list(map(results.__getitem__, values))

    return ValueParser(one, many)


_LONGEST_REMEMBERED = 40
_urls = partial(_as_they_are, lambda texts: urls.all_plain(texts) or urls.all_simple(texts))

PARSERS = {
    Kind.PAGE: ValueParser(_page, _urls),
    Kind.URL: ValueParser(lambda value, reading: _page(text_of(value), reading), _urls),
    Kind.TEXT: ValueParser(lambda value, _: text_of(value), _texts),
    Kind.DATE: ValueParser(_date, partial(_as_they_are, dates.all_plain), _table_dates),
    Kind.CHANGEFREQ: _remembered(_changefreq),
    Kind.PRIORITY: _remembered(partial(_number, numbers.priority, "a number from 0 to 1")),
    Kind.DECIMAL: _remembered(partial(_number, numbers.decimal, "a number")),
    Kind.WHOLE: ValueParser(partial(_number, numbers.whole, "a whole number"), numbers.all_whole),
    Kind.SECONDS: ValueParser(partial(_number, numbers.seconds, "a duration"), numbers.all_whole),
    Kind.ELEMENTS: ValueParser(_elements, _all_elements),
    Kind.EXTRA: ValueParser(lambda value, _: extras.kept(value), extras.all_kept),
}
