"""Draws the tables of `stats`. It is a module of its own because importing rich is slow."""

from collections import Counter
from collections.abc import Iterable

from rich.console import Console
from rich.table import Table
from rich.text import Text

from convert.errors import counted
from convert.jobs.stats import TOP, Stats
from convert.values.text import printable

_BAR_WIDTH = 30
_MONTHS_SHOWN = 24


def rendered(stats: Stats) -> str:
    summary = (
        counted(stats.entries, "entry", "entries"),
        counted(stats.duplicates, "duplicate"),
        f"{stats.left_out:,} left out",
        counted(len(stats.files), "file"),
        counted(stats.host_count, "host"),
    )
    fields = []
    for name, count in stats.fields.items():
        if count:
            values = stats.extensions.get(name, count)
            fields.append((name, f"{count:,}", f"{count / stats.entries:.0%}", f"{values:,}"))
    tables = (
        _files(stats),
        _bars(_title("Host", len(stats.hosts), stats.host_count), stats.hosts),
        _bars(_title("Section", len(stats.sections), stats.section_count), stats.sections),
        _table(("Field", "Entries", "Share", "Values"), fields),
        _bars("Last modified", _recent(stats.lastmod_by_month)),
    )
    console = Console(highlight=False)
    with console.capture() as capture:
        console.print(Text(", ".join(summary), style="bold"))
        for table in tables:
            if table.row_count:
                console.print()
                console.print(table)
    return "".join(line.rstrip() + "\n" for line in capture.get().splitlines())


def _title(name: str, shown: int, count: int) -> str:
    return name if shown == count else f"{name} (top {shown} of {count:,})"


def _table(headers: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> Table:
    table = Table(box=None, pad_edge=False)
    for at, header in enumerate(headers):
        if header:
            table.add_column(header, justify="right" if at > 0 else "left", overflow="fold")
        else:  # The bars have no header.
            table.add_column(overflow="fold", style="cyan")
    for row in rows:
        # Text keeps rich from reading markup in a user's file names and URLs.
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def _files(stats: Stats) -> Table:
    files = stats.files
    if len(files) > TOP:
        files = sorted(files, key=lambda file: -max(file.entries_share, file.bytes_share))[:TOP]
    rows = []
    for file in files:
        entries = (f"{file.entries:,}", f"{file.entries_share:.1%}")
        size = (f"{file.bytes:,}", f"{file.bytes_share:.1%}")
        rows.append((file.source, file.format or "", *entries, *size))
    title = _title("File", len(files), len(stats.files))
    return _table((title, "Format", "Entries", "of limit", "Bytes", "of limit"), rows)


def _bars(title: str, counts: dict[str, int]) -> Table:
    most = max(counts.values(), default=0)
    rows = (
        (name, f"{count:,}", "\N{FULL BLOCK}" * max(1, round(_BAR_WIDTH * count / most)))
        for name, count in counts.items()
    )
    return _table((title, "Entries", ""), rows)


def _recent(months: dict[str, int]) -> dict[str, int]:
    """Return the counts with the latest months kept apart, and earlier ones summed by year."""
    shown = Counter[str]()
    for at, (month, count) in enumerate(months.items()):
        is_recent = at >= len(months) - _MONTHS_SHOWN
        shown[month if is_recent else f"{month[:4]}, earlier"] += count
    return shown
