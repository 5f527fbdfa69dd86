"""Describes an entry's fields and the image, video, news and hreflang extensions as data.

Reading, writing, rewriting and checking all walk this table. The fields are in XML schema order.
"""

import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import cache, partial
from itertools import takewhile
from typing import Any

from msgspec import Struct

from convert import limits
from convert.model.entry import Alternate, Image, News, Part, Price, Segment, TvShow, Video, VideoId
from convert.values import cells, numbers


class Kind(Enum):
    TEXT = auto()
    URL = auto()
    DATE = auto()
    WHOLE = auto()
    SECONDS = auto()  # A whole number, which may also be spelled as a duration.
    DECIMAL = auto()
    PAGE = auto()  # An entry's own URL.
    CHANGEFREQ = auto()
    PRIORITY = auto()
    ELEMENTS = auto()
    EXTRA = auto()


NUMBER_KINDS = (Kind.WHOLE, Kind.SECONDS, Kind.DECIMAL)


class Rule(Struct, frozen=True):
    """What a value must look like in XML. `mend` repairs it where the repair is certain."""

    expects: str
    accepts: Callable[[str], object]
    mend: Callable[[str], str] = str


class Field(Struct, frozen=True):
    """A key of an entry or a part, and where XML keeps its value."""

    key: str
    element: str  # Empty for the part's own text and attributes.
    kind: Kind = Kind.TEXT
    rule: Rule | None = None
    attribute: str = ""
    shape: "Shape | None" = None
    required: bool = False  # An attribute is required only if its element is there.
    most: float = 1
    wrapper: str = ""
    # Only the schema minds a fault in this field; search engines do not.
    is_lax: bool = False


class Shape:
    """The fields of one type of part. `aliases` maps other tools' keys to ours."""

    def __init__(self, space: str, part: type[Part], *fields: Field, **aliases: str) -> None:
        self.space = space
        self.part = part
        self.fields = fields
        self.aliases = aliases
        self.by_key = {field.key: field for field in fields}
        self.keys = frozenset(part.__struct_fields__)
        self.by_place = {(field.element, field.attribute): field for field in fields}
        self.elements = {field.element: field for field in fields if not field.attribute}
        self.attributes = {
            element: [field for field in fields if field.attribute and field.element == element]
            for element in ("", *self.elements)
        }
        self.wrappers = {field.wrapper for field in fields if field.wrapper}


def _pattern(expects: str, pattern: str, mend: Callable[[str], str] = str) -> Rule:
    return Rule(expects, partial(re.fullmatch, pattern), mend)


def _choice(*choices: str) -> Rule:
    spelling = {choice.lower(): choice for choice in reversed(choices)}
    expects = "one of " + ", ".join(sorted(spelling.values()))
    return Rule(expects, choices.__contains__, lambda text: spelling.get(text.lower(), text))


def _length(most: int, *, may_cut: bool = False) -> Rule:
    def cut(text: str) -> str:
        return text[: most - 1].rstrip() + "\N{HORIZONTAL ELLIPSIS}" if may_cut else text

    return Rule(f"at most {most:,} characters", lambda text: len(text) <= most, cut)


def _whole(least: int, most: float = float("inf")) -> Rule:
    expects = f"a whole number from {least}" + (f" to {most:,}" if most < float("inf") else "")
    return Rule(
        expects, lambda text: re.fullmatch("[0-9]{1,18}", text) and least <= int(text) <= most
    )


def _words(text: str) -> str:
    return " ".join(text.replace(",", " ").split())


def _news_language(text: str) -> str:
    code = text.lower().replace("_", "-")
    return code if code.startswith("zh-") else code.partition("-")[0]


def _yes_or_no(text: str) -> str:
    return {True: "yes", False: "no", None: text}[cells.truth(text)]


_MANY = float("inf")
YES_NO = _pattern("yes or no", "yes|Yes|YES|no|No|NO", _yes_or_no)
_RELATIONSHIP = _choice("allow", "deny")
_DURATION = _whole(1, 28_800)
_RATING = Rule(
    "a number from 0 to 5", lambda text: numbers.is_xml_decimal(text) and 0 <= float(text) <= 5
)
_AMOUNT = _pattern(
    "a decimal number", r"[0-9]+(\.[0-9]+)?", lambda t: re.sub(r",(?=\d\d?$)", ".", t)
)
_COUNTRIES = _pattern(
    "two-letter country codes", "[A-Z]{2}( +[A-Z]{2})*", lambda text: _words(text).upper()
)
_PLATFORMS = _pattern(
    "any of web, mobile and tv",
    "(web|mobile|tv)( (web|mobile|tv))*",
    lambda text: _words(text).lower(),
)
_GENRE = _choice("PressRelease", "Satire", "Blog", "OpEd", "Opinion", "UserGenerated")
_GENRES = Rule(
    f"a list, each {_GENRE.expects}",
    lambda text: all(map(_GENRE.accepts, re.split(", *", text))),
    lambda text: ", ".join(map(_GENRE.mend, _words(text).split())),
)
HREFLANG = _pattern(
    "a language tag", "[a-zA-Z]{1,8}(-[a-zA-Z0-9]{1,8})*", lambda text: text.replace("_", "-")
)
_ID_TYPE = _choice("tms:series", "tms:program", "rovi:series", "rovi:program", "freebase", "url")


def _element(name: str, kind: Kind = Kind.TEXT, rule: Rule | None = None, **more: Any) -> Field:
    return Field(name, name, kind, rule, **more)


def _attribute(element: str, name: str, rule: Rule | None = None, **more: Any) -> Field:
    key = f"{element}_{name}" if element else name
    return Field(key, element, rule=rule, attribute=name, **more)


ALTERNATE = Shape(
    "xhtml",
    Alternate,
    _attribute("", "hreflang", HREFLANG),
    _attribute("", "href", kind=Kind.URL, required=True),
    _attribute("", "media", _pattern("a list of media", "[^,]+(,[^,]+)*"), is_lax=True),
    _attribute("", "type"),
    url="href",
    lang="hreflang",
    location="href",  # These two are Django's.
    lang_code="hreflang",
)
IMAGE = Shape(
    "image",
    Image,
    _element("loc", Kind.URL, required=True),
    _element("caption"),
    _element("geo_location"),
    _element("title"),
    _element("license", Kind.URL),
    url="loc",
    geoLocation="geo_location",
)
_SEGMENT = Shape(
    "video",
    Segment,
    Field("loc", "", Kind.URL, required=True),
    _attribute("", "duration", _DURATION, kind=Kind.SECONDS),
)
_PRICE = Shape(
    "video",
    Price,
    Field("value", "", rule=_AMOUNT),
    _attribute("", "currency", _pattern("a three-letter currency", "[A-Z]{3}", str.upper)),
    _attribute("", "type", _choice("rent", "purchase", "RENT", "PURCHASE")),
    _attribute("", "resolution", _choice("sd", "hd", "SD", "HD")),
)
_TV_SHOW = Shape(
    "video",
    TvShow,
    _element("show_title", required=True),
    _element(
        "video_type",
        rule=_choice("full", "preview", "clip", "interview", "news", "other"),
        required=True,
    ),
    _element("episode_title"),
    _element("season_number", Kind.WHOLE, _whole(1)),
    _element("episode_number", Kind.WHOLE, _whole(1)),
    _element("premier_date", Kind.DATE),
)
_VIDEO_ID = Shape(
    "video", VideoId, Field("value", ""), _attribute("", "type", _ID_TYPE, required=True)
)
VIDEO = Shape(
    "video",
    Video,
    _element("thumbnail_loc", Kind.URL, required=True),
    _element("title", rule=_length(100), required=True, is_lax=True),
    _element("description", rule=_length(2048, may_cut=True), required=True),
    _element("content_loc", Kind.URL),
    _element("player_loc", Kind.URL),
    _attribute("player_loc", "allow_embed", YES_NO, is_lax=True),
    _attribute("player_loc", "autoplay"),
    _element("duration", Kind.SECONDS, _DURATION),
    _element("expiration_date", Kind.DATE),
    _element("rating", Kind.DECIMAL, _RATING),
    Field("content_segment_locs", "content_segment_loc", shape=_SEGMENT, most=_MANY, is_lax=True),
    _element("view_count", Kind.WHOLE, _whole(0)),
    _element("publication_date", Kind.DATE),
    Field("tags", "tag", most=32),
    _element("category", rule=_length(256), is_lax=True),
    _element("family_friendly", rule=YES_NO),
    _element("restriction", rule=_COUNTRIES),
    _attribute("restriction", "relationship", _RELATIONSHIP, required=True),
    _element("gallery_loc", Kind.URL),
    _attribute("gallery_loc", "title"),
    Field("prices", "price", shape=_PRICE, most=_MANY, is_lax=True),
    _element("requires_subscription", rule=YES_NO),
    _element("uploader", rule=_length(255)),
    _attribute("uploader", "info", kind=Kind.URL),
    _element("tvshow", shape=_TV_SHOW, is_lax=True),
    _element("platform", rule=_PLATFORMS),
    _attribute("platform", "relationship", _RELATIONSHIP, required=True),
    _element("live", rule=YES_NO),
    Field("ids", "id", shape=_VIDEO_ID, most=_MANY, is_lax=True),
    tag="tags",
)
NEWS = Shape(
    "news",
    News,
    _element("name", required=True, wrapper="publication"),
    _element(
        "language",
        rule=_pattern("a language code such as en", "zh-cn|zh-tw|[a-z]{2,3}", _news_language),
        required=True,
        wrapper="publication",
    ),
    _element("access", rule=_choice("Subscription", "Registration"), is_lax=True),
    _element("genres", rule=_GENRES, is_lax=True),
    _element("publication_date", Kind.DATE, required=True),
    _element("title", required=True),
    _element("keywords"),
    _element(
        "stock_tickers",
        rule=_pattern("up to five EXCHANGE:SYMBOL", r"[^\W_]+:[^\W_]+(, *[^\W_]+:[^\W_]+){0,4}"),
        is_lax=True,
    ),
    publication_name="name",
    publication_language="language",
)

# The fields of an entry that hold parts.
PARTS = (
    Field("alternates", "link", shape=ALTERNATE, most=_MANY),
    Field("images", "image", shape=IMAGE, most=limits.PAGE_IMAGES),
    Field("videos", "video", shape=VIDEO, most=_MANY),
    Field("news", "news", shape=NEWS),
)
PART_SHAPES = {part.key: part.shape for part in PARTS if part.shape}
# Entries and parts alike have these.
COMMON_FIELDS = (Field("extensions", "", Kind.ELEMENTS), Field("extra", "", Kind.EXTRA))
LOC = _element("loc", Kind.PAGE)
LASTMOD = _element("lastmod", Kind.DATE)
# `LOC` is not among these, because it is read first: without it there is no entry.
ENTRY_FIELDS = (
    LASTMOD,
    _element("changefreq", Kind.CHANGEFREQ),
    _element("priority", Kind.PRIORITY),
    Field("title", ""),
    Field("summary", ""),
    *PARTS,
    *COMMON_FIELDS,
)


@cache
def leading_keys(owner: type[Struct]) -> tuple[str, ...]:
    """Return the keys of a class that come before its first list."""
    blank = owner(None)
    return tuple(takewhile(lambda key: getattr(blank, key) is None, owner.__struct_fields__))


def _video_faults(video: Video, page: str) -> Iterator[str]:
    if not (video.content_loc or video.player_loc):
        yield "video:video needs a content_loc or a player_loc"
    if page in (video.content_loc, video.player_loc):
        yield "video:video gives its own page as content_loc or player_loc"


def _price_faults(price: Price, _: str) -> Iterator[str]:
    if price.value and not price.currency:
        yield "video:price has an amount and no currency"
    if not price.value and not price.type:
        yield "video:price has neither an amount nor a type"


# The rules that span more than one field. Each is given a part and its page's URL.
JOINT_RULES: dict[Shape, Callable[[Any, str], Iterator[str]]] = {
    VIDEO: _video_faults,
    _PRICE: _price_faults,
}
