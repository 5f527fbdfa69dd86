"""The format registry, and what a package needs to add a format to it."""

from collections.abc import Iterator
from functools import cache

from convert.errors import InputError, UsageError, quoted
from convert.formats import feeds, html, json, robots, sitemap, tables, text
from convert.formats.document import Document, Head
from convert.formats.markup.sniffing import what_else
from convert.formats.row import Capacity, Format
from convert.formats.writer import Job, Page, Writer
from convert.storage.compression import split_suffix

__all__ = ["Capacity", "Document", "Format", "Head", "Job", "Page", "Writer", "registry"]

ENTRY_POINT_GROUP = "sitemap_convert.formats"
DEFAULT = json.JSONL

# A root element leaves no doubt. The other formats accept much, so outside ones get to look first.
_CERTAIN = (sitemap.XML, sitemap.INDEX, feeds.RSS, feeds.ATOM)
_LENIENT = (json.JSON, json.JSONL, robots.ROBOTS, tables.TSV, tables.CSV, text.TXT, html.HTML)


@cache
def _outside() -> tuple[Format, ...]:
    from importlib.metadata import entry_points

    rows = []
    for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name):
        try:
            row = point.load()
        except Exception as error:
            raise UsageError(f"the format {point.value} cannot be loaded: {error!r}") from error
        if not isinstance(row, Format):
            raise UsageError(f"the format {point.value} is no convert.formats.Format")
        rows.append(row)
    return tuple(rows)


def registry() -> Iterator[Format]:
    """Every format, in the order in which they are tried on an input."""
    yield from _CERTAIN
    yield from _outside()
    yield from _LENIENT


def _ours_first() -> Iterator[Format]:
    # Looking for outside formats costs more than a small conversion does.
    yield from _CERTAIN + _LENIENT
    yield from _outside()


def readable(name: str) -> Format:
    return _named(name, "reader", "--from")


def writable(name: str) -> Format:
    return _named(name, "writer", "--to")


def names(role: str) -> list[str]:
    """The formats that have a "reader", or a "writer"."""
    return [row.name for row in _ours_first() if getattr(row, role)]


def _named(name: str, role: str, option: str) -> Format:
    for row in _ours_first():
        if row.name == name.lower() and getattr(row, role):
            return row
    raise UsageError(f"{option} takes one of {', '.join(names(role))}; not {quoted(name)}")


def suffix_of(file_name: str) -> str:
    """The suffix in front of any compression suffix, in lower case."""
    stem, dot, suffix = split_suffix(file_name)[0].rpartition(".")
    return dot + suffix.lower() if stem and "/" not in suffix else ""


def by_suffix(file_name: str) -> Format | None:
    suffix = suffix_of(file_name)
    return next((row for row in _ours_first() if suffix in row.suffixes), None) if suffix else None


def sniff(head: Head) -> Format | None:
    rows = () if head.is_binary else registry()
    return next((row for row in rows if row.sniffer and row.sniffer(head)), None)


def unrecognised(head: Head) -> InputError:
    if not head.content:
        message = "the input is empty; if an empty list is meant, pass -f jsonl"
    elif head.is_binary:
        message = "the input is binary; if it is UTF-16 or UTF-32 text, pass --encoding"
        if head.text.startswith("PK"):
            message = "this is a zip archive or a workbook; unpack it, or save the sheet as CSV"
    else:
        message = what_else(head) or (
            f"not a sitemap, feed, table or list of URLs: it starts {quoted(head.content[0], 40)}; "
            "name the format with -f"
        )
    return InputError(message, line=1, code="unrecognised")
