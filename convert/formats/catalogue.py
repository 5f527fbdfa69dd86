"""Every format, ours and other packages'."""

from collections.abc import Iterator
from functools import cache

from convert.errors import UsageError, quoted
from convert.formats import (
    delimited,
    feeds,
    html,
    json,
    llms,
    manifest,
    parquet,
    robots,
    sitemap,
    text,
    workbooks,
)
from convert.formats.format import Format
from convert.storage.compression import split_suffix

ENTRY_POINT_GROUP = "sitemap_convert.formats"

# By what they are for, since nothing outside this package knows a format by its name.
DEFAULT = json.JSONL
SITEMAP = sitemap.XML
INDEX = sitemap.INDEX
MANIFEST = manifest.MANIFEST
ROBOTS = robots.ROBOTS
TEXT = text.TXT
TABLE = delimited.CSV
arrow_stream = parquet.arrow_stream

# First bytes or a root element leave no doubt. The other formats accept much, so outside ones get
# to look first.
CERTAIN = (
    *(workbooks.XLSX, workbooks.XLS, workbooks.ODS, parquet.PARQUET),
    *(sitemap.XML, sitemap.INDEX, feeds.RSS, feeds.ATOM),
)
_LENIENT = (
    *(delimited.ZIP, json.JSON, json.JSONL, llms.LLMS, robots.ROBOTS),
    *(delimited.TSV, delimited.CSV, text.TXT, html.HTML),
)
BINARY = tuple(format for format in CERTAIN + _LENIENT if format.is_binary)
PUBLISHED = tuple(format for format in CERTAIN + _LENIENT if format.published_as)
INDEXES = tuple(format for format in CERTAIN + _LENIENT if format.is_index)


@cache
def _outside() -> tuple[Format, ...]:
    from importlib.metadata import entry_points

    found = []
    for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name):
        try:
            format = point.load()
        except Exception as error:
            raise UsageError(f"the format {point.value} cannot be loaded: {error!r}") from error
        if not isinstance(format, Format):
            raise UsageError(f"the format {point.value} is no convert.formats.Format")
        found.append(format)
    return tuple(found)


def registry() -> Iterator[Format]:
    """Every format, in the order in which they are tried on an input."""
    yield from CERTAIN
    yield from _outside()
    yield from _LENIENT


def _ours_first() -> Iterator[Format]:
    # Looking for outside formats costs more than a small conversion does.
    yield from CERTAIN + _LENIENT
    yield from _outside()


def readable(name: str) -> Format:
    return _named(name, "reader", "--from")


def writable(name: str) -> Format:
    return _named(name, "writer", "--to")


def names(role: str) -> list[str]:
    """The formats that have a "reader", or a "writer"."""
    usual_first = sorted(_ours_first(), key=lambda format: format.is_binary)
    return [format.name for format in usual_first if getattr(format, role)]


def _named(name: str, role: str, option: str) -> Format:
    for format in _ours_first():
        if format.name == name.lower() and getattr(format, role):
            return format
    raise UsageError(f"{option} takes one of {', '.join(names(role))}; not {quoted(name)}")


def suffix_of(file_name: str) -> str:
    """The suffix in front of any compression suffix, in lower case."""
    stem, dot, suffix = split_suffix(file_name)[0].rpartition(".")
    return dot + suffix.lower() if stem and "/" not in suffix else ""


def by_suffix(file_name: str) -> Format | None:
    suffix = suffix_of(file_name)
    found = (each for each in _ours_first() if suffix in each.suffixes and not each.file_names)
    return next(found, None) if suffix else None


def by_whole_name(file_name: str) -> Format | None:
    name = split_suffix(file_name)[0].lower()
    return next((format for format in CERTAIN + _LENIENT if name in format.file_names), None)
