"""Decides which field a column header or a JSON key stands for.

Case, spaces and punctuation do not count, so "Last Modified" means `lastmod`.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from convert.errors import UsageError, quoted
from convert.model import schema
from convert.model.entry import FIELDS
from convert.values.languages import code_in

# The best spelling comes first. Crawl times are left out, since they are not times of change.
_SPELLINGS = {
    "loc": "loc url address toppages pageurl page urls",
    "lastmod": """lastmod lastmodiso lastmodified lastmodifieddate lastmodification modified
        datemodified modifieddate modifiedat lastupdated updated updatedat""",
    "changefreq": "changefreq changefrequency",
    "priority": "priority",
    "title": "title title1 pagetitle",
    "summary": "summary description metadescription metadescription1",
    "alternates": "alternates",
    "images": "images img",
    "videos": "videos video",
    "news": "news",
    "extensions": "extensions",
    "extra": "extra",
}
# Databases have many more names for the date of a change. A stored table or entry may have its own
# column of such a name, so these count only among keys that lack our `loc`.
_CHANGE_DATE = (
    r"(?:date|time|post)?(?:last)?(?:updated|modified|changed|edited)(?:on|at|date|time)?(?:utc|gmt)?"
    r"|last(?:update|change|edit)(?:date|time)?|(?:update|modify|modification|change)(?:date|time)"
)
# A part's keys as columns of their own, the way advertools writes them: image_loc, video_title.
FLAT = {
    f"{part.element}_{field.element if field.most > 1 else field.key}": (part.key, field.key)
    for part in schema.PARTS[1:]
    for field in schema.PART_SHAPES[part.key].fields
} | {"publication_name": ("news", "name"), "publication_language": ("news", "language")}
# Crawlers have a column "Link Type", so these go by their paths alone.
FLAT |= {f"alternates.{key}": ("alternates", key) for key in schema.ALTERNATE.by_key}
_BY_PATH = {".".join(path): name for name, path in reversed(FLAT.items())}
_DJANGO_KEYS = frozenset(("item", "location", "lastmod", "changefreq", "priority"))
_LINK_NAMES = ("link", "permalink")
_MEDIA = (
    r"(?:image|img|photo|picture|pic|thumbnail|thumb|logo|icon|avatar|banner|cover|video|audio"
    r"|media|src)(?:url|link|src)?s?"
)
LINK_PREFIX = "hreflang_"  # A language's links have a column such as hreflang_de.
MAPPABLE = (*FIELDS, "source", *FLAT)


def folded(name: str) -> str:
    """Return a name without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


_KNOWN = {
    spelling: (field, rank)
    for field, spellings in _SPELLINGS.items()
    for rank, spelling in enumerate(spellings.split())
} | {folded(name): (name, 0) for name in FLAT if "." not in name}


@lru_cache(maxsize=1024)
def _meaning(name: str) -> tuple[str, int] | None:
    """Return the field that a name stands for and the rank of that spelling. Lower is better."""
    if name in MAPPABLE:
        return name, -1
    if (link := re.fullmatch(r"(?i)hreflang[\W_]+(.+)", name)) and (code := code_in(link[1])):
        return LINK_PREFIX + code, 0
    return (_BY_PATH[name], 1) if name in _BY_PATH else _KNOWN.get(folded(name))


@lru_cache(maxsize=1024)
def language_of(field: str) -> str | None:
    is_link = field.startswith(LINK_PREFIX) and field_named(field) == field
    return field.removeprefix(LINK_PREFIX) if is_link else None


@lru_cache(maxsize=1024)
def part_of(field: str) -> tuple[str, str] | None:
    """Return the entry field and part key of a flat column: ("images", "loc") for image_loc."""
    return ("alternates", field) if language_of(field) else FLAT.get(field)


def field_named(name: str) -> str | None:
    meaning = _meaning(name)
    return meaning[0] if meaning else None


def url_names(names: Sequence[str]) -> list[str]:
    """Return those of `names` that usually mean the page's URL, best first."""
    if is_from_django(names):
        return ["location"]
    ranked = [
        (meaning[1], name) for name in names if (meaning := _meaning(name)) and meaning[0] == "loc"
    ]
    return [name for _, name in sorted(ranked, key=lambda pair: pair[0])]


def is_from_django(names: Collection[object]) -> bool:
    """Return whether these are the keys of a row of Django's `Sitemap.get_urls()`."""
    return "location" in names and _DJANGO_KEYS.issubset(names) and "loc" not in names


def may_name_page(name: str) -> bool:
    return field_named(name) == "loc" or folded(name) in _LINK_NAMES


def names_media(name: str) -> bool:
    """Return whether a name such as "Image Src" or thumbnailUrl says that its URLs are no pages."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return any(re.fullmatch(_MEDIA, word.lower()) for word in words)


def likeliest_link(names: list[str]) -> list[str]:
    """Return the names that a feed would use for the page's link, or else all the names."""
    return [name for name in names if folded(name) in _LINK_NAMES] or names


def find(wanted: str, names: Sequence[str]) -> str | None:
    """Return the one of `names` that a user means by `wanted`."""
    if wanted in names:
        return wanted
    key = folded(wanted)
    return next((name for name in names if key and folded(name) == key), None)


def assign(
    names: Sequence[str], chosen: Mapping[str, str], taken: Iterable[str] = ()
) -> dict[str, str]:
    """Map names to fields, each field once: first as `chosen` (field to name), then by spelling."""
    fields = {name: field for field, name in chosen.items()}
    taken = {*chosen, *taken}
    meanings = [(meaning, name) for name in names if (meaning := _meaning(name))]
    for (field, _), name in sorted(meanings, key=lambda pair: pair[0][1]):
        if field not in taken and name not in fields:
            fields[name] = field
            taken.add(field)
    if "lastmod" not in taken and "loc" not in names:
        dated = [name for name in names if name not in fields and _is_change_date(name)]
        fields |= dict.fromkeys(dated[:1], "lastmod")
    return fields


@lru_cache(maxsize=1024)
def _is_change_date(name: str) -> bool:
    # Alone, these words often head a column of yes and no, as `changed` heads the fields of a diff.
    key = folded(name)
    return key not in ("changed", "edited") and bool(re.fullmatch(_CHANGE_DATE, key))


def check_columns(chosen: Mapping[str, object]) -> dict[str, str]:
    """Return the --column options by their fields' proper names, or fail on an unknown field."""
    fields = {}
    for typed, name in chosen.items():
        if typed not in MAPPABLE and not part_of(field_named(typed) or ""):
            raise UsageError(
                f"--column takes FIELD=NAME, and {quoted(typed)} is not a field; the fields are "
                f"{', '.join(FIELDS)}, and parts such as image_loc and hreflang_de"
            )
        fields[field_named(typed) or typed] = str(name)
    return fields
