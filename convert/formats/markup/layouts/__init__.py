"""Reads many records at once: structure is decided once for each layout.

A layout is a record's markup with the values cut out (`cutting`). The dialect reads each new layout
once, and where its values land is the plan for every record like it (`learning`, `plans`). Whatever
is not well-formed, or cannot be planned, is left to the scanner.
"""

from convert.formats.markup.dialect import Dialect
from convert.formats.markup.layouts.assembling import Assembler
from convert.formats.markup.layouts.cutting import Misfit
from convert.formats.markup.layouts.parsing import Setting
from convert.formats.markup.tree import Node
from convert.formats.markup.window import Window
from convert.model.records import RecordColumns

# Too short for any limit on a record to be passed.
_LONGEST_STRETCH = 256 * 1024
# The most records that are passed up, after several tries in a row have taken none.
_LONGEST_PAUSE = 64


class Layouts:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._assembler = Assembler(dialect)
        # A stretch is twice as long as the last one turned out, so that failing stays cheap.
        self._reach = _LONGEST_STRETCH
        self._failures = self._pause = 0

    def take(self, window: Window, tag: str, parent: Node) -> RecordColumns | None:
        """The records at the window's position, up to the first that does not fit."""
        if self._pause:
            self._pause -= 1
            return None
        end, text, at = f"</{tag}>", window.text, window.at
        stop = text.rfind(end, at, at + self._reach)
        stop = text.find(end, at, at + _LONGEST_STRETCH) if stop < 0 else stop
        stretch = text[at : stop + len(end)] if stop >= 0 else ""
        setting = Setting(tag, parent.scope, self._dialect.document.base)
        while stretch:
            try:
                lot, window.line = self._assembler.read(stretch, setting, window.line)
            except Misfit as misfit:
                records = stretch.count(end)
                count = min(misfit.fitting(records), records - 1)
                stretch = stretch[: len(stretch) - len(stretch.split(end, count)[-1])]
                self._reach = len(stretch)
                continue
            window.at += len(stretch)
            self._reach = min(2 * max(self._reach, len(stretch)), _LONGEST_STRETCH)
            self._failures = 0
            return lot
        self._pause = min(self._failures // 4, _LONGEST_PAUSE)
        self._failures += 1
        return None
