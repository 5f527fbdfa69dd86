"""Workbooks from other libraries than ours. Each maker takes the rows of each sheet, by its name."""

import csv
import io
import zipfile
from datetime import date
from typing import NamedTuple


class Link(NamedTuple):
    text: str
    target: str


def _saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def xlsx(sheets, hidden=()):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for line, row in enumerate(rows, 1):
            for place, value in enumerate(row, 1):
                cell = sheet.cell(line, place, value.text if isinstance(value, Link) else value)
                if isinstance(value, Link):
                    cell.hyperlink = value.target
    return _saved(book)


def xls(sheets):
    import xlwt

    book, as_date = xlwt.Workbook(), xlwt.easyxf(num_format_str="DD/MM/YYYY")
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for line, row in enumerate(rows):
            for place, value in enumerate(row):
                shown = value.text if isinstance(value, Link) else value
                sheet.write(line, place, shown, *[as_date] * isinstance(value, date))
    return _saved(book)


def ods(sheets):
    from odf import opendocument, table, text

    def cell(value):
        if isinstance(value, date):
            return table.TableCell(valuetype="date", datevalue=value.isoformat())
        if isinstance(value, int | float):
            return table.TableCell(valuetype="float", value=value)
        if value is None:
            return table.TableCell()
        made = table.TableCell(valuetype="string")
        for line in [value] if isinstance(value, Link) else value.split("\n"):
            made.addElement(paragraph := text.P())
            if isinstance(line, Link):
                paragraph.addElement(text.A(href=line.target, text=line.text))
            else:
                paragraph.addText(line)
        return made

    book = opendocument.OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        book.spreadsheet.addElement(sheet := table.Table(name=name))
        for row in rows:
            sheet.addElement(made := table.TableRow())
            for value in row or [None]:
                made.addElement(cell(value))
    return _saved(book)


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def as_csv(rows):
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


def zip_of_csv(sheets):
    return zipped({f"{name}.csv": as_csv(rows) for name, rows in sheets.items()})


def patched(data, part, change):
    """The workbook, with one part's bytes changed."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    changed = change(files[part])
    assert changed != files[part]
    return zipped(files | {part: changed})


MAKERS = {"xlsx": xlsx, "xls": xls, "ods": ods, "zip": zip_of_csv}
