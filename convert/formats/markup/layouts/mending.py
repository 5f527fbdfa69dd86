"""Makes the malformed records of a stretch well-formed, so that they too can be read by layout.

A record gets the same repairs, and the same faults, as the scanner would give it alone.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from convert.formats.markup import tree
from convert.formats.markup.dialect import Dialect
from convert.formats.markup.layouts.cutting import COMMENT, Misfit
from convert.formats.markup.namespaces import Fault
from convert.formats.markup.repairs import repair
from convert.formats.markup.sniffing import CONTAINERS


class Mended(NamedTuple):
    text: str  # It has as many line breaks as before, and no end tag.
    faults: list[Fault]
    is_rescued: bool = False


class Mender:
    """Mends the records of one stretch. It remembers them, since a stretch may be tried again."""

    def __init__(self, dialect: Dialect, tag: str) -> None:
        self._dialect = dialect
        self._tag = tag
        self._end = f"</{tag}>"
        self._known: dict[str, Mended | None] = {}

    def mend(self, records: list[str], sign: str) -> dict[int, Mended]:
        """Return the mended records by index. Only those that contain `sign` are looked at."""
        places = [at for at, record in enumerate(records) if sign in record]
        return {at: mended for at in places if (mended := self.one(records, at))}

    def one(self, records: list[str], at: int) -> Mended | None:
        """Return the mended record, or None if it is well-formed as it is."""
        if (record := records[at]) not in self._known:
            self._known[record] = self._mended(record, at)
        return self._known[record]

    def _mended(self, record: str, place: int) -> Mended | None:
        """Do the work of `one`. Raise `Misfit` if only the scanner can read the record."""
        if "<!DOCTYPE" in record:
            raise Misfit(place)
        if not (error := tree.error_in(record + self._end)):
            return None
        if not (parts := _plainly_one_record(self._tag).fullmatch(record)):
            raise Misfit(place)
        whole = parts["record"] + self._end
        text, faults = repair(whole)
        if error := tree.error_in(text) if faults else error:
            text, faults = self._dialect.rescued_markup(whole), [tree.rescue_fault(error)]
        lost_lines = whole.count("\n") - text.count("\n")
        if not text.endswith(self._end) or lost_lines < 0:
            raise Misfit(place)
        text = parts["lead"] + text.removesuffix(self._end) + "\n" * lost_lines
        return Mended(text, faults, is_rescued=bool(error))


@lru_cache(maxsize=16)
def _plainly_one_record(tag: str) -> re.Pattern[str]:
    """Return a pattern for a record, up to its end tag, that the scanner would end there too."""
    name = re.escape(tag)
    frames = rf"/?(?i:{name}|(?:[\w:.-]*:)?(?:{'|'.join(CONTAINERS)}))[\s/>]"
    section = r"<!\[CDATA\[(?:[^\]]++|\](?!\]>))*+\]\]>"
    inside = rf"(?:[^<]++|<(?![!?]|{frames})|{section}|{COMMENT})*+"
    lead = rf"(?:[ \t\n]++|{COMMENT})*+"
    return re.compile(rf"(?P<lead>{lead})(?P<record><{name}(?:\s[^<>]*+)?(?<!/)>{inside})")
