"""Loads the formats of other packages, and keeps their bugs from ending a whole run."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import entry_points

from msgspec.structs import replace

from convert.errors import ConvertError, InputError, UsageError, quoted
from convert.formats.document import Document
from convert.formats.format import Format
from convert.formats.head import Head
from convert.model.entry import Entry

ENTRY_POINT_GROUP = "sitemap_convert.formats"


def installed_formats() -> Iterator[Format]:
    for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name):
        try:
            format = point.load()
        except Exception as error:
            raise UsageError(f"the format {point.value} cannot be loaded: {error!r}") from error
        if not isinstance(format, Format):
            raise UsageError(f"the format {point.value} is no convert.formats.Format")
        yield replace(format, plugin=point.value, sniffer=partial(_sniff, format, point.value))


def guarded_pieces(format: Format, document: Document) -> Iterator[Iterable[Entry]]:
    """Run a plugin's reader so that its exceptions fail just this input."""

    def entries(piece: Iterable[Entry]) -> Iterator[Entry]:
        with _blaming(format.plugin):
            yield from piece

    assert format.reader
    with _blaming(format.plugin):
        yield from map(entries, format.reader(document))


def _sniff(format: Format, plugin: str, head: Head) -> bool:
    with _blaming(plugin):
        return bool(format.sniffer and format.sniffer(head))


@contextmanager
def _blaming(plugin: str) -> Iterator[None]:
    try:
        yield
    except (ConvertError, MemoryError):
        raise
    except Exception as error:
        raised = quoted(f"{type(error).__name__}: {error}", 200)
        raise InputError(f"the plugin {plugin} raised {raised}", code="plugin-failed") from error
