"""Which field a column header or a JSON key stands for."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from convert.errors import UsageError, quoted
from convert.model import schema
from convert.model.entry import FIELDS

# Best first. Crawl times are missing on purpose: they say when a page was seen, not changed.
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
# A part's keys as columns of their own, the way advertools writes them: image_loc, video_title.
FLAT = {
    f"{part.element}_{name}": (part.key, name)
    for part in schema.PARTS
    if part.shape and part.key != "alternates"
    for name in (field.element if field.most > 1 else field.key for field in part.shape.fields)
} | {"publication_name": ("news", "name"), "publication_language": ("news", "language")}
MAPPABLE = (*FIELDS, "source", *FLAT)


def folded(name: str) -> str:
    """A name without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


_KNOWN = {
    spelling: (field, rank)
    for field, spellings in _SPELLINGS.items()
    for rank, spelling in enumerate(spellings.split())
} | {folded(name): (name, 0) for name in FLAT}


@lru_cache(maxsize=1024)
def _meaning(name: str) -> tuple[str, int] | None:
    return (name, -1) if name in MAPPABLE else _KNOWN.get(folded(name))


def field_named(name: str) -> str | None:
    meaning = _meaning(name)
    return meaning[0] if meaning else None


def url_names(names: Sequence[str]) -> list[str]:
    """Those of `names` that usually head the page URL, best first."""
    ranked = [
        (meaning[1], name) for name in names if (meaning := _meaning(name)) and meaning[0] == "loc"
    ]
    return [name for _, name in sorted(ranked, key=lambda pair: pair[0])]


def likeliest_link(names: list[str]) -> list[str]:
    """Of several that hold URLs and have no name of ours, the page's, as a feed would call it."""
    return [name for name in names if folded(name) in ("link", "permalink")] or names


def find(wanted: str, names: Sequence[str]) -> str | None:
    """The name that a user means by `wanted`."""
    if wanted in names:
        return wanted
    key = folded(wanted)
    return next((name for name in names if key and folded(name) == key), None)


def assign(names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Map names to fields, each field once: first as `chosen` (field to name), then by spelling."""
    fields = {name: field for field, name in chosen.items()}
    taken = set(chosen)
    meanings = [(meaning, name) for name in names if (meaning := _meaning(name))]
    for (field, _), name in sorted(meanings, key=lambda pair: pair[0][1]):
        if field not in taken and name not in fields:
            fields[name] = field
            taken.add(field)
    return fields


def check_columns(chosen: Mapping[str, object]) -> dict[str, str]:
    for field in chosen.keys() - MAPPABLE:
        raise UsageError(
            f"--column takes FIELD=NAME, and {quoted(field)} is no field; "
            f"the fields are {', '.join(FIELDS)}, and parts such as image_loc"
        )
    return {field: str(name) for field, name in chosen.items()}
