"""The entry that every reader produces and every writer consumes, and its parts.

A part is an image, a video, a news item or a link. schema.py has the rules for their fields.
"""

from collections.abc import Iterable, Sequence
from datetime import date
from operator import attrgetter, eq
from typing import TYPE_CHECKING, Any

from msgspec import Struct, field, to_builtins

from convert.advice import Advice
from convert.errors import Problem

if TYPE_CHECKING:

    class DateText:
        """A field that is read as ISO 8601 text, and to which a script may also give a date."""

        def __get__(self, owner: object, kind: object = None) -> str | None: ...
        def __set__(self, owner: object, value: str | date | None) -> None: ...

    _NO_DATE = DateText()
else:
    DateText, _NO_DATE = str | None, None


class Part(Struct, kw_only=True, omit_defaults=True, repr_omit_defaults=True, gc=False):
    """The content of a sitemap extension. An invalid value is kept as the text that it was."""

    extensions: list[str] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)


class Alternate(Part):
    hreflang: str | None = None
    href: str | None = None
    media: str | None = None
    type: str | None = None


class Image(Part):
    loc: str | None = None
    caption: str | None = None
    geo_location: str | None = None
    title: str | None = None
    license: str | None = None


class Segment(Part):
    loc: str | None = None
    duration: int | str | None = None


class Price(Part):
    value: str | None = None
    currency: str | None = None
    type: str | None = None
    resolution: str | None = None


class TvShow(Part):
    show_title: str | None = None
    video_type: str | None = None
    episode_title: str | None = None
    season_number: int | str | None = None
    episode_number: int | str | None = None
    premier_date: DateText = _NO_DATE


class VideoId(Part):
    value: str | None = None
    type: str | None = None


class Video(Part):
    thumbnail_loc: str | None = None
    title: str | None = None
    description: str | None = None
    content_loc: str | None = None
    player_loc: str | None = None
    player_loc_allow_embed: str | None = None
    player_loc_autoplay: str | None = None
    duration: int | str | None = None
    expiration_date: DateText = _NO_DATE
    rating: float | str | None = None
    content_segment_locs: list[Segment] = field(default_factory=list)
    view_count: int | str | None = None
    publication_date: DateText = _NO_DATE
    tags: list[str] = field(default_factory=list)
    category: str | None = None
    family_friendly: str | None = None
    restriction: str | None = None
    restriction_relationship: str | None = None
    gallery_loc: str | None = None
    gallery_loc_title: str | None = None
    prices: list[Price] = field(default_factory=list)
    requires_subscription: str | None = None
    uploader: str | None = None
    uploader_info: str | None = None
    tvshow: TvShow | None = None
    platform: str | None = None
    platform_relationship: str | None = None
    live: str | None = None
    ids: list[VideoId] = field(default_factory=list)


class News(Part):
    name: str | None = None
    language: str | None = None
    access: str | None = None
    genres: str | None = None
    publication_date: DateText = _NO_DATE
    title: str | None = None
    keywords: str | None = None
    stock_tickers: str | None = None


class EntryContent(Struct, omit_defaults=True, repr_omit_defaults=True, gc=False):
    """What an entry says about its page: exactly the keys of a JSONL line."""

    loc: str
    lastmod: DateText = _NO_DATE
    changefreq: str | None = None
    priority: float | None = None
    title: str | None = None
    summary: str | None = None
    alternates: list[Alternate] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    videos: list[Video] = field(default_factory=list)
    news: News | None = None
    extensions: list[str] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)


class Entry(EntryContent, eq=False):
    """One page, and where it was found. Entries are equal when their content is."""

    source: str | None = None
    line: int | None = None
    # The file that `line` counts in, when the record itself named another `source`.
    stored_in: str | None = None
    is_sitemap: bool = False  # An index listed it.
    is_damaged: bool = False  # Some of its bytes could not be decoded.
    is_redirected: bool = False  # A stage gave it another page's URL.
    old_loc: str | None = None  # The URL before any rewrite.
    # Only `diff` sets these two.
    status: str | None = None
    changed: tuple[str, ...] = ()

    def content(self) -> EntryContent:
        return contents([self])[0]

    def to_dict(self, *, with_source: bool = False) -> dict[str, Any]:
        """Return the entry as its JSONL line holds it."""
        record: dict[str, Any] = to_builtins(self.content())
        if self.status:
            changed = {"changed": list(self.changed)} if self.changed else {}
            old = {"old_loc": self.old_loc} if self.old_loc else {}
            record = {"status": self.status, **changed, **old, **record}
        if with_source and self.source:
            record["source"] = self.source
        return record

    @property
    def file(self) -> str | None:
        """The input that messages about this entry name."""
        return self.stored_in or self.source

    def problem(
        self,
        code: str,
        message: str,
        kind: type[Problem] = Problem,
        *,
        advice: Advice | None = None,
        subject: str | None = None,
    ) -> Problem:
        return kind(code, message, self.file, self.line, advice, subject)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entry) and eq(*contents([self, other]))

    def __ne__(self, other: object) -> bool:
        return not self == other


FIELDS = EntryContent.__struct_fields__
CORE_FIELDS = ("loc", "lastmod", "changefreq", "priority")
NESTED_FIELDS = ("alternates", "images", "videos", "news", "extensions", "extra")
DIFF_FIELDS = ("status", "changed", "old_loc")
# The key of `extra` that says "html" of a summary that is not plain text.
SUMMARY_TYPE = "summary_type"
# An unreadable value is kept in `extra` under this prefix and its field's name.
INVALID = "invalid_"
_MOST_NAMES = 10_000


def contents(entries: Iterable[Entry]) -> list[EntryContent]:
    return [
        EntryContent(
            e.loc,
            e.lastmod,
            e.changefreq,
            e.priority,
            e.title,
            e.summary,
            e.alternates,
            e.images,
            e.videos,
            e.news,
            e.extensions,
            e.extra,
        )
        for e in entries
    ]


def beyond_core(entries: Iterable[Entry]) -> list[Entry]:
    """Return the entries that have more than the core fields. The others need less work."""
    return [
        e
        for e in entries
        if e.title
        or e.summary
        or e.alternates
        or e.images
        or e.videos
        or e.news
        or e.extensions
        or e.extra
        or e.stored_in
    ]


def count_with(name: str, entries: Sequence[Entry]) -> int:
    """Return how many of the entries have a value for the field `name`."""
    if all(map(value_of := attrgetter(name), entries)):
        return len(entries)
    return len(entries) - list(map(value_of, entries)).count(empty_value(name))


def add_extra_keys(names: set[str], entries: Iterable[Entry]) -> None:
    """Add the entries' keys to `names` as `extra.KEY`, unless it has grown too large."""
    if len(names) < _MOST_NAMES:
        keys = set[str]().union(*map(attrgetter("extra"), entries))
        names.update(f"extra.{key}" for key in keys)


def is_empty(value: object) -> bool:
    """Return whether a value counts as absent. Zero and false do not."""
    return not value and not isinstance(value, int | float)


def empty_value(name: str) -> Any:
    """Return what the field `name` holds when it is absent."""
    return getattr(Entry(""), name)
