"""Scans the XML of xlsx and ods sheets before calamine loads them.

calamine holds a whole sheet in memory, so the scan first checks its size against the limits. It
also collects the formulas and links that calamine does not report.
"""

import posixpath
import re
from array import array
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from pyexpat import ExpatError
from typing import TypeAlias
from xml.etree.ElementTree import Element, ParseError
from zipfile import ZipFile

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring
from msgspec import Struct

from convert import limits
from convert.errors import InputError, LimitError, quoted, record_too_large
from convert.formats.markup.escaping import unescaped
from convert.formats.markup.tree import guarded_parser
from convert.formats.tables import archives

Cell: TypeAlias = tuple[int, int]  # Its row, from 1, and its place, from 0.

_TEXT = r'"((?:[^"]|"")*+)"'
_PLAIN_LINK = rf"(?is)\s*HYPERLINK\(\s*{_TEXT}\s*(?:[,;]\s*(?:{_TEXT}\s*|[^()]*+))?\)\s*"


class Scan(Struct):
    links: dict[Cell, str] = {}  # The target of each linked cell.
    texts: dict[Cell, str] = {}  # These replace the values that calamine gives.
    unread: dict[Cell, str] = {}  # Why a cell does not show its real value.
    unsaved: list[Cell] = []  # Formulas without a value.
    merged: dict[Cell, int] = {}  # For a cell that spans rows, the last of them.

    def add_formula(self, cell: Cell, formula: str, *, has_value: bool) -> None:
        if link := re.fullmatch(_PLAIN_LINK, formula):
            target, label = (text and text.replace('""', '"') for text in link.groups())
            self.links[cell] = target
            if label or not has_value:
                self.texts[cell] = label or target
        elif not has_value:
            self.texts[cell] = f"={formula}"
            self.unread[cell] = "the formula has no value yet, so open the workbook and save it"
            self.unsaved.append(cell)
        elif "HYPERLINK(" in formula.upper():
            self.unread[cell] = (
                f"its link is computed by {quoted(formula, 60)}, so put the URL in a column"
            )


def check_size(size: int, cells: int = 0) -> None:
    """Fail if a sheet is too large. `cells` includes empty ones, which take memory in calamine."""
    if size > limits.SHEET_BYTES:
        most = f"{limits.SHEET_BYTES // limits.MIB} MiB, unpacked"
    elif cells > limits.SHEET_CELLS:
        most = f"{limits.SHEET_CELLS:,} cells, from A1 to the last"
    else:
        return
    raise LimitError(f"the sheet is past the limit of {most}; save it as CSV, which has none")


# A tag may have a prefix. A cell that is only styled is one empty tag, and takes no room.
_CELL = rb'c (?<=[<:]c )(?=(?:[^<>]*? )??r="([A-Z]{1,3})([0-9]{1,9})")'
_FILLED_CELL = re.compile(_CELL + rb"[^<>]*+(?<!/)>")
_SHARED_TEXT = re.compile(rb' t="s"[^<>]*+><(?:\w++:)?v>([0-9]{1,9})<')
_FORMULA = re.compile(
    _CELL + rb"([^<>]*+)>\s*+<(?:\w++:)?f\b([^<>]*+)>"
    rb"(?:(?<=/>)|([^<]*+)<[^<>]*+>)\s*+(<(?:\w++:)?v\b[^<>]*+(?<!/)>[^<])?"
)
_FORMULA_START = re.compile(rb"[<:]f[ >]")


class Package:
    """An xlsx archive, whose sheets are scanned one at a time."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._names = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        if not (book := next((n for n in self._names if n.endswith("/workbook.xml")), None)):
            raise archives.unsupported_error(archive)
        folder = posixpath.dirname(book)
        parts = {
            link.get("Id"): posixpath.join("/", folder, link.get("Target", "")).lower()
            for link in self._elements(f"{folder}/_rels/workbook.xml.rels", "Relationship")
        }
        self._sheets = {
            sheet.get("name"): posixpath.normpath(parts[value]).lstrip("/")
            for sheet in self._elements(book, "sheet")
            for key, value in sheet.items()
            if key.endswith("}id") and value in parts
        }
        self._shared = f"{folder}/sharedstrings.xml"
        others = (n for n in self._names if n.endswith((".xml", ".rels")))
        check_size(sum(self._size(name) for name in others if name not in self._sheets.values()))

    def scan(self, sheet: str) -> Scan:
        part = self._sheets.get(sheet, "")
        size = self._size(part)
        check_size(size + self._size(self._shared))
        scan, shared_formulas, rows, width = Scan(), dict[bytes, bytes](), 0, 0
        for text in self._cut_after(b"c>", part):
            if cells := _FILLED_CELL.findall(text):
                rows = max(rows, int(cells[-1][1]))
                width = max(width, *(_place(letters) + 1 for letters in dict(cells)))
            # calamine copies a shared text to each cell that has it.
            lengths = self._shared_lengths
            numbers = map(int, _SHARED_TEXT.findall(text)) if lengths else ()
            size += sum(lengths[number] for number in numbers if number < len(lengths))
            check_size(size, rows * width)
            if _FORMULA_START.search(text):
                _add_formulas(text, scan, shared_formulas)
        return scan

    @cached_property
    def _shared_lengths(self) -> "array[int]":
        lengths = array("L")
        for text in self._cut_after(b"si>", self._shared):
            lengths.extend(map(len, re.split(rb"</(?:\w++:)?si>", text)[:-1]))
        return lengths

    def _size(self, part: str) -> int:
        return self._archive.getinfo(self._names[part]).file_size if part in self._names else 0

    def _pieces(self, part: str) -> Iterator[bytes]:
        if part in self._names:
            yield from archives.pieces_of(self._archive, self._names[part])

    def _cut_after(self, tag_end: bytes, part: str) -> Iterator[bytes]:
        """Yield a part in pieces that end with `tag_end`, so that no cell is split between two."""
        rest = b""
        for piece in self._pieces(part):
            text, found, rest = (rest[-limits.MIB :] + piece).rpartition(tag_end)
            yield text + found

    def _elements(self, part: str, name: str) -> list[Element]:
        if self._size(part) > limits.RECORD_SIZE:
            raise record_too_large(None)
        try:
            return fromstring(b"".join(self._pieces(part))).findall(f".//{{*}}{name}")
        except (ParseError, DefusedXmlException, LookupError, ValueError) as error:
            raise InputError(f"the workbook is damaged ({error})") from None


def _add_formulas(text: bytes, scan: Scan, shared: dict[bytes, bytes]) -> None:
    for letters, row, of_cell, of_formula, formula, value in _FORMULA.findall(text):
        if number := re.search(rb'si="([0-9]+)"', of_formula):  # Only its first cell spells it.
            formula = shared.setdefault(number[1], formula)
        scan.add_formula(
            (int(row), _place(letters)),
            unescaped(formula.decode(errors="replace")),
            has_value=bool(value) or b't="str"' in of_cell,
        )


def _place(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1


_CONTENT = "content.xml"
_CELLS = ("table:table-cell", "table:covered-table-cell")


def scans_of(archive: ZipFile) -> dict[str, Scan]:
    """Scan an ods file. calamine loads all its sheets at once, so the limits apply to their sum."""
    has_parts = {_CONTENT, "mimetype"} <= set(archive.namelist())
    if not (has_parts and b".spreadsheet" in next(archives.pieces_of(archive, "mimetype"), b"")):
        raise archives.unsupported_error(archive)
    scanner, parser = _OdsScanner(archive.getinfo(_CONTENT).file_size), guarded_parser()
    parser.StartElementHandler, parser.CharacterDataHandler = scanner.start, scanner.text
    parser.buffer_text = True
    try:
        for piece in archives.pieces_of(archive, _CONTENT):
            parser.Parse(piece)
    except (ExpatError, DefusedXmlException, ValueError) as error:
        raise InputError(f"the workbook is damaged, or protected by a password ({error})") from None
    return scanner.scans


class _OdsScanner:
    """Handles the XML events of an ods file, where one row or cell may stand for many copies."""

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
