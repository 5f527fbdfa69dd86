"""The names of months and zones that dates are written with."""

import unicodedata
from functools import lru_cache

ENGLISH_MONTHS = """
    january february march april may june july august september october november december
""".split()
# A server's locale leaks into feeds. Each line is a month in German, French, Italian, Spanish,
# Portuguese, Dutch and the Nordic languages, with the short forms that are not its start.
_OTHER_MONTHS = """
    januar jänner janvier gennaio enero janeiro januari
    februar février febbraio febrero fevereiro februari
    märz mrz mars marzo março maart mrt marts
    avril aprile abril
    mai maggio mayo maio mei maj
    juni juin giugno junio junho
    juli juillet luglio julio julho
    août agosto augustus augusti
    septembre settembre septiembre setembro
    oktober octobre ottobre octubre outubro
    novembre noviembre novembro
    dezember décembre dicembre diciembre dezembro desember
"""
# RFC 822's zones, and others whose abbreviation has one meaning. IST and BST have several.
_ZONES_BY_HOURS = {
    -10: "hst", -9: "akst", -8: "pst akdt", -7: "mst pdt", -6: "cst mdt", -5: "est cdt", -4: "edt",
    -3.5: "nst", -3: "brt art", -2.5: "ndt", 0: "ut utc gmt wet", 1: "west cet met mez wat",
    2: "cest mest mesz eet sast cat", 3: "eest msk eat trt idt", 5: "pkt", 7: "wib ict",
    8: "hkt sgt awst myt pht", 9: "jst kst", 9.5: "acst", 10: "aest", 10.5: "acdt", 11: "aedt",
    12: "nzst", 13: "nzdt",
}  # fmt: skip
ZONE_HOURS = {name: hours for hours, names in _ZONES_BY_HOURS.items() for name in names.split()}


@lru_cache(maxsize=256)
def month_named(start: str) -> int | None:
    """The one month whose name, in some language, starts so."""
    names = zip(ENGLISH_MONTHS, _OTHER_MONTHS.strip().splitlines(), strict=True)
    found = [
        number
        for number, (english, others) in enumerate(names, 1)
        if f" {_unaccented(start)}" in f" {english} {_unaccented(others)}"
    ]
    return found[0] if len(found) == 1 else None


def _unaccented(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))
