"""Scans an ods file. calamine loads all its sheets at once, so the limits are for them all."""

from itertools import product
from pyexpat import ExpatError
from zipfile import ZipFile

from defusedxml import DefusedXmlException

from convert.errors import InputError
from convert.formats.markup.tree import guarded_parser
from convert.formats.tables import archives
from convert.formats.workbooks.scan import Cell, Scan, check_size

_CONTENT = "content.xml"
_CELLS = ("table:table-cell", "table:covered-table-cell")


def scans_of(archive: ZipFile) -> dict[str, Scan]:
    has_parts = {_CONTENT, "mimetype"} <= set(archive.namelist())
    if not (has_parts and b".spreadsheet" in next(archives.pieces_of(archive, "mimetype"), b"")):
        raise archives.unwanted(archive)
    scanner, parser = _Scanner(archive.getinfo(_CONTENT).file_size), guarded_parser()
    parser.StartElementHandler, parser.CharacterDataHandler = scanner.start, scanner.text
    parser.buffer_text = True
    try:
        for piece in archives.pieces_of(archive, _CONTENT):
            parser.Parse(piece)
    except (ExpatError, DefusedXmlException, ValueError) as error:
        raise InputError(f"the workbook is damaged, or protected by a password ({error})") from None
    return scanner.scans


class _Scanner:
    """A row or a cell may stand for any number like it."""

    def __init__(self, size: int) -> None:
        check_size(size)
        self.scans: dict[str, Scan] = {}
        self._scan = Scan()
        self._size = size
        self._rows, self._places = range(1, 1), range(0)
        self._earlier_cells = self._height = self._width = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in _CELLS:
            self._places = _after(self._places, attributes.get("table:number-columns-repeated"))
            if "office:value-type" in attributes or "table:formula" in attributes:
                self._filled_cell(attributes)
        elif tag == "table:table-row":
            self._rows = _after(self._rows, attributes.get("table:number-rows-repeated"))
            self._places = range(0)
        elif tag == "text:a":
            self._count_cell()
            self._scan.links |= dict.fromkeys(self._cells(), attributes.get("xlink:href", ""))
        elif tag == "table:table":
            self._scan = self.scans[attributes.get("table:name", "")] = Scan()
            self._earlier_cells += self._height * self._width
            self._rows, self._height, self._width = range(1, 1), 0, 0

    def text(self, text: str) -> None:
        if (copies := len(self._rows) * len(self._places) - 1) > 0:
            self._size += copies * len(text.strip())
            check_size(self._size)

    def _filled_cell(self, attributes: dict[str, str]) -> None:
        self._count_cell()
        self.text(attributes.get("office:string-value", ""))
        if (height := int(attributes.get("table:number-rows-spanned", 1))) > 1:
            self._scan.merged[self._rows.start, self._places.start] = self._rows.start + height - 1
        if formula := attributes.get("table:formula"):
            has_value = "office:value-type" in attributes
            for cell in self._cells():
                self._scan.add_formula(cell, formula.partition("=")[2], has_value=has_value)

    def _count_cell(self) -> None:
        self._height, self._width = self._rows.stop - 1, max(self._width, self._places.stop)
        check_size(self._size, self._earlier_cells + self._height * self._width)

    def _cells(self) -> "product[Cell]":
        return product(self._rows, self._places)


def _after(before: range, count: str | None) -> range:
    return range(before.stop, before.stop + min(int(count or 1), 2**31))
