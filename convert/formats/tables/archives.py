"""Reads zip archives, for xlsx and ods workbooks and for zipped CSV files."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from convert.errors import CutOffError, InputError, listed
from convert.formats.delimited import reader
from convert.formats.document import Document
from convert.formats.tables.layout import Table
from convert.formats.tables.sheets import Sheet, table_of_pages

_PIECE_SIZE = 128 * 1024
# Each of these kinds of archive is recognised by a file that only it has.
_OTHER_KINDS = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "xl/workbook.bin": "a binary Excel workbook (xlsb); save it as xlsx",
    "Index/Document.iwa": "an Apple Numbers or Pages document; export it as xlsx",
    "META-INF/container.xml": "an EPUB book",
    "META-INF/manifest.xml": "an OpenDocument file that is not a spreadsheet",
}


def archive_of(document: Document) -> zipfile.ZipFile:
    file = document.file()
    if not zipfile.is_zipfile(file):
        raise CutOffError("the zip archive or workbook ends early")
    with _reading():
        return zipfile.ZipFile(file)


def pieces_of(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    member = archive.getinfo(name)
    if member.flag_bits & 1:
        raise InputError("the zip archive is protected by a password; unpack it first")
    # Python cannot bound what one read expands to with any other compression.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("the zip archive has an unusual compression; unpack it first")
    with _reading(), archive.open(member) as file:
        while piece := file.read(_PIECE_SIZE):
            yield piece


def unsupported_error(archive: zipfile.ZipFile) -> InputError:
    """Return the error for an archive that holds no table, with its kind if that is known."""
    names = set(archive.namelist())
    kind = next((kind for name, kind in _OTHER_KINDS.items() if name in names), None)
    message = f"this is {kind or 'a zip archive without CSV files; unpack it first'}"
    return InputError(message, code="unrecognised")


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError) as error:
        raise InputError(f"the zip archive or workbook is damaged ({error})") from None


def find_in_zip(document: Document) -> Table | None:
    """Read a zip of CSV files, as Search Console exports, like a workbook with a sheet for each."""
    archive = archive_of(document)
    names = list(dict.fromkeys(filter(_is_table, archive.namelist())))
    if not names:
        raise unsupported_error(archive)
    others = [name for name in archive.namelist() if _is_visible(name) and not _is_table(name)]
    if others:
        message = f"only the CSV files in a zip are read, and not {listed(others)}; unpack it"
        document.problem("skipped-text", message, None)
    sheets = [Sheet(name, partial(_table_in, name, archive, document)) for name in names]
    return table_of_pages(sheets, document)


def _is_table(name: str) -> bool:
    return name.lower().endswith((".csv", ".tsv")) and _is_visible(name)


def _is_visible(name: str) -> bool:
    """Return whether a member is a file, and not the hidden companion that macOS adds."""
    return name.rpartition("/")[2][:1] not in ("", ".")


def _table_in(name: str, archive: zipfile.ZipFile, document: Document) -> Table | None:
    document.take_text_from(pieces_of(archive, name))
    return reader.find_table(document)
