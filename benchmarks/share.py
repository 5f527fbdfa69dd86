"""How many of the well-formed records in a folder of real files are read by layout and column."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import convert
from convert.formats.markup.layouts import Layouts
from convert.formats.markup.tree import parse_leniently
from convert.model.building import ColumnConverter


@contextmanager
def counting() -> Iterator[Counter[str]]:
    """Counts records as `taken`, or as `scanned` or `malformed` if the scanner parsed them.

    Formats that are not XML have no other way than by columns.
    """
    counts = Counter[str]()
    take, convert_lot = Layouts.take, ColumnConverter.entries
    is_xml = False

    def taking(*arguments: Any) -> Any:
        nonlocal is_xml
        is_xml, lot = True, take(*arguments)
        counts["taken"] += len(lot.lines) if lot else 0
        return lot

    def converting(conversion: ColumnConverter) -> Any:
        counts["taken"] += 0 if is_xml else len(conversion.rows)
        return convert_lot(conversion)

    def parsing(text: str, scope: Any) -> Any:
        counts["malformed"] += 1
        node, faults = parse_leniently(text, scope)
        if not any(code in ("bad-markup", "control-character") for code, *_ in faults):
            counts.update(malformed=-1, scanned=1)
        return node, faults

    with (
        mock.patch("convert.formats.markup.scanner.RECORDS_BEFORE_LAYOUTS", 0),
        mock.patch.object(Layouts, "take", taking),
        mock.patch.object(ColumnConverter, "entries", converting),
        mock.patch("convert.formats.markup.scanner.parse_leniently", parsing),
    ):
        yield counts


def is_input(path: Path) -> bool:
    return path.is_file() and not path.name.startswith("expect")


def main(folder: Path) -> None:
    totals: dict[str, Counter[str]] = {"XML formats": Counter(), "all formats": Counter()}
    for path in sorted(folder.rglob("*.*")):
        if is_input(path):
            report = convert.Report()
            with counting() as counts:
                list(convert.read(path, report=report, no_follow=True, keep_going=True))
            totals["all formats"] += counts
            if report.inputs[0].format in ("xml", "index", "rss", "atom"):
                totals["XML formats"] += counts
    for name, counts in totals.items():
        whole = counts["taken"] + counts["scanned"]
        print(f"- {counts['taken']:,} of {whole:,} in {name} ({counts['taken'] / whole:.1%})")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
