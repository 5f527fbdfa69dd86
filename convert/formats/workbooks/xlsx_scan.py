"""Scans the sheets of an xlsx file."""

import posixpath
import re
from array import array
from collections.abc import Iterator
from functools import cached_property
from xml.etree.ElementTree import Element, ParseError
from zipfile import ZipFile

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from convert import limits
from convert.errors import InputError, record_too_large
from convert.formats.markup.escaping import unescaped
from convert.formats.tables import archives
from convert.formats.workbooks.scan import Scan, check_size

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
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._names = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        if not (book := next((n for n in self._names if n.endswith("/workbook.xml")), None)):
            raise archives.unwanted(archive)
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
        """In pieces that no cell spans. What follows the cells may be long, and has none."""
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
