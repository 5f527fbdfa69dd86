"""Makes and counts the files that need a library. It runs apart, so that its memory is nobody's."""

import csv
import sys
import zipfile
from collections.abc import Iterable
from pathlib import Path
from xml.sax.saxutils import escape

_ODS = "application/vnd.oasis.opendocument.spreadsheet"
_SPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "table", "text", "manifest")
)


def _xls(rows: Iterable[list[str]], path: Path) -> None:
    import xlwt

    sheet = (book := xlwt.Workbook()).add_sheet("Pages")
    for line, row in enumerate(rows):
        for place, cell in enumerate(row):
            sheet.write(line, place, cell)
    book.save(path)


def _ods(rows: Iterable[list[str]], path: Path) -> None:
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    body = "".join(
        f"<table:table-row>{''.join(cell.format(escape(text)) for text in row)}</table:table-row>"
        for row in rows
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", _ODS, zipfile.ZIP_STORED)
        archive.writestr("META-INF/manifest.xml", f"<manifest:manifest {_SPACES}/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {_SPACES}><office:body><office:spreadsheet>"
            f'<table:table table:name="Pages">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def _wide_xlsx(count: int, path: Path) -> None:
    """A crawl of eleven columns in one sheet."""
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"constant_memory": True, "strings_to_urls": False}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Address", "Title 1", *"ABCDEFGHI"])
        for n in range(1, count + 1):
            url, title = f"https://www.example.com/catalog/item-{n}", f"The tea shop's item {n}"
            sheet.write_row(n, 0, [url, title, "text/html", "Indexable", *range(n, n + 7)])


def make(source: Path, path: Path) -> None:
    if path.suffix == ".xlsx":
        _wide_xlsx(int(source.name), path)
        return
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(source, "Pages.csv")
        return
    with source.open(encoding="utf-8", newline="") as file:
        {".xls": _xls, ".ods": _ods}[path.suffix](csv.reader(file), path)


def count(path: Path) -> int:
    if path.suffix == ".parquet":
        import pyarrow.parquet

        return int(pyarrow.parquet.read_metadata(path).num_rows)
    with zipfile.ZipFile(path) as archive:
        sheets = (name for name in archive.namelist() if name.startswith("xl/worksheets/sheet"))
        return sum(archive.read(name).count(b"<row ") - 1 for name in sheets)


if __name__ == "__main__":
    paths = list(map(Path, sys.argv[1:]))
    make(*paths) if paths[1:] else print(count(*paths))
