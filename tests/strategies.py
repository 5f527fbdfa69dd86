"""Entries that are valid in every way, with text that is awkward for every format."""

from datetime import date, datetime, timedelta, timezone

from hypothesis import strategies as st

from convert.values.numbers import CHANGEFREQS
from convert.values.text import trim

_AWKWARD = [
    *"&<>\"',;|\t\n\r\\#=+-@",
    "]]>",
    "&amp;",
    "&copy;",
    "<b>",
    "'=",
    "\u2028",
    "é",
    "茶",
    "🍵",
]
_PIECES = st.sampled_from(_AWKWARD) | st.text("abc 01", min_size=1, max_size=5)
texts = st.lists(_PIECES, min_size=1, max_size=6).map("".join).map(trim).filter(bool)
_URL_PIECES = st.sampled_from([*"ab1/?&=,;'+~.", "%C3%A9", "%2f", "&copy=2", "&amp;/"])
urls = st.lists(_URL_PIECES, max_size=8).map(lambda parts: "https://example.com/" + "".join(parts))
_zones = st.integers(-24, 26).map(lambda halves: timezone(timedelta(minutes=30 * halves)))
instants = st.builds(
    lambda moment, zone: moment.replace(microsecond=0, tzinfo=zone).isoformat(),
    st.datetimes(datetime(1990, 1, 1), datetime(2040, 1, 1)),
    _zones,
)
dates = instants | st.dates(date(1990, 1, 1), date(2040, 1, 1)).map(date.isoformat)


def _some(values):
    return st.lists(values, min_size=1, max_size=2)


def _record(required, **optional):
    return st.fixed_dictionaries(required, optional=optional)


_videos = _record(
    {"thumbnail_loc": urls, "title": texts, "description": texts, "player_loc": urls},
    player_loc_autoplay=texts,
    duration=st.integers(1, 28800),
    rating=st.floats(0, 5).map(lambda number: round(number, 7)),
    content_segment_locs=_some(_record({"loc": urls}, duration=st.integers(1, 99))),
    publication_date=dates,
    tags=_some(texts),
    prices=_some(st.just({"value": "1.50", "currency": "EUR"}) | st.just({"type": "rent"})),
    tvshow=_record({"show_title": texts, "video_type": st.just("clip")}, premier_date=dates),
    ids=_some(_record({"value": texts, "type": st.just("freebase")})),
)
_json = st.recursive(
    texts | st.integers() | st.booleans(),
    lambda inner: _some(inner) | _record({"k": inner}),
    max_leaves=3,
)
FIELDS = {
    "lastmod": dates,
    "changefreq": st.sampled_from(CHANGEFREQS),
    "priority": st.floats(0, 1).map(lambda number: round(number, 7)),
    "title": texts,
    "summary": texts,
    "alternates": _some(
        _record(
            {"href": urls},
            hreflang=st.sampled_from(["de-CH", "fr"]),
            media=st.just("(width > 9px)"),
            type=texts,
        )
    ),
    "images": _some(_record({"loc": urls}, caption=texts, title=texts, license=urls)),
    "videos": _some(_videos),
    "news": _record(
        {"name": texts, "language": st.just("en"), "publication_date": dates, "title": texts},
        keywords=texts,
    ),
    "extensions": st.just(
        ['<m:mobile xmlns:m="http://www.google.com/schemas/sitemap-mobile/1.0"/>']
    ),
    "extra": st.dictionaries(
        texts | st.sampled_from(["loc", "url", "extra"]), _json, min_size=1, max_size=2
    ),
}


def with_sorted_links(entry):
    return {
        **entry,
        "alternates": sorted(entry.get("alternates", []), key=lambda link: sorted(link.items())),
    }


def entries_for(row):
    """Lists of entries that the format holds exactly."""
    optional = {name: FIELDS[name] for name in row.fields if name in FIELDS}
    required = {"loc": urls}
    if row.name in ("rss", "atom"):  # A feed derives what these lack.
        required |= {"title": optional.pop("title"), "lastmod": instants}
        del optional["lastmod"]
    if row.name == "llms":
        required["title"] = optional.pop("title")
    return st.lists(_record(required, **optional), min_size=1, max_size=4)
