"""Lists the built-in formats and those of plugins, and finds a format by name or file name."""

from collections.abc import Iterator
from functools import cache

from convert.errors import UsageError, quoted
from convert.formats import (
    delimited,
    feeds,
    html,
    json,
    llms,
    parquet,
    robots,
    sitemap,
    text,
    workbooks,
)
from convert.formats.format import Format
from convert.storage.compression import split_suffix

# These are named by purpose, since no code outside this package knows a format by its name.
DEFAULT = json.JSONL
SITEMAP = sitemap.XML
INDEX = sitemap.INDEX
ROBOTS = robots.ROBOTS
TEXT = text.TXT
TABLE = delimited.CSV
arrow_stream = parquet.arrow_stream

# The first bytes or the root element identify these formats for certain. The lenient formats accept
# almost anything, so plugins are tried before them.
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
LISTS_OF_SHARDS = tuple(format.index for format in CERTAIN + _LENIENT if format.index)
INDEXES = tuple(format for format in CERTAIN + _LENIENT if format.is_index)


@cache
def _plugins() -> tuple[Format, ...]:
    from convert.formats.plugins import installed_formats

    return tuple(installed_formats())


def registry() -> Iterator[Format]:
    """Yield every format, plugins included, in the order in which they are tried on an input."""
    yield from CERTAIN
    yield from _plugins()
    yield from _LENIENT


def _built_in_first() -> Iterator[Format]:
    # Plugins come last, because looking for them costs more than a small conversion does.
    yield from CERTAIN + _LENIENT
    yield from _plugins()


def readable(name: str) -> Format:
    return _named(name, "reader", "--from")


def writable(name: str) -> Format:
    return _named(name, "writer", "--to")


def names(role: str) -> list[str]:
    """Return the names of the formats that have `role`, which is "reader" or "writer"."""
    usual_first = sorted(_built_in_first(), key=lambda format: format.is_binary)
    return [format.name for format in usual_first if getattr(format, role)]


def _named(name: str, role: str, option: str) -> Format:
    for format in _built_in_first():
        if format.name == name.lower() and getattr(format, role):
            return format
    raise UsageError(f"{option} takes one of {', '.join(names(role))}; not {quoted(name)}")


def suffix_of(file_name: str) -> str:
    """Return the suffix before any compression suffix, such as ".xml" for "A.XML.gz"."""
    stem, dot, suffix = split_suffix(file_name)[0].rpartition(".")
    return dot + suffix.lower() if stem and "/" not in suffix else ""


def by_suffix(file_name: str) -> Format | None:
    suffix = suffix_of(file_name)
    found = (
        each
        for each in _built_in_first()
        # A format that needs a whole name, as llms.txt does, has no claim to that name's suffix.
        if suffix in each.suffixes and suffix not in map(suffix_of, each.file_names)
    )
    return next(found, None) if suffix else None


def by_whole_name(file_name: str) -> Format | None:
    name = split_suffix(file_name)[0].lower()
    return next((format for format in CERTAIN + _LENIENT if name in format.file_names), None)
