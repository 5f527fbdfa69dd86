"""Reads a zip of CSV files, as Search Console exports, like a workbook with a sheet for each."""

from functools import partial
from zipfile import ZipFile

from convert.formats.delimited import reader
from convert.formats.document import Document
from convert.formats.tables import archives
from convert.formats.tables.layout import Table
from convert.formats.tables.sheets import Sheet, table_of_pages


def find_table(document: Document) -> Table | None:
    archive = archives.archive_of(document)
    names = list(dict.fromkeys(filter(_is_table, archive.namelist())))
    if not names:
        raise archives.unsupported_error(archive)
    sheets = [Sheet(name, partial(_table_in, name, archive, document)) for name in names]
    return table_of_pages(sheets, document)


def _is_table(name: str) -> bool:
    """Return whether a file is CSV or TSV, and not the hidden companion that macOS adds."""
    return name.lower().endswith((".csv", ".tsv")) and not name.rpartition("/")[2].startswith(".")


def _table_in(name: str, archive: ZipFile, document: Document) -> Table | None:
    document.take_text_from(archives.pieces_of(archive, name))
    return reader.find_table(document)
