"""Holds rows back, on disk, until a date further down shows whether the day comes first."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import msgspec

from convert.errors import InputError
from convert.formats.tables.layout import BrokenLine, Rows
from convert.model.date_order import DateOrder
from convert.storage.spill import SpillFile
from convert.values import dates

Lots = Iterator[Rows | BrokenLine]


def with_order_foreseen(lots: Lots, place: int, order: DateOrder, temp_dir: Path | None) -> Lots:
    """Only the first date that shows an order is foreseen, wherever a lot of rows ends."""
    for lot in lots:
        if first := next(_slashed(lot, place), None):
            if not order.foresee([first]):
                yield from _held_back(chain([lot], lots), place, order, temp_dir)
                break
            yield lot
            break
        yield lot
    yield from lots


def _held_back(lots: Lots, place: int, order: DateOrder, temp_dir: Path | None) -> Lots:
    failure = None
    with SpillFile(temp_dir) as tape:
        try:
            for lot in lots:
                row = lot._replace(lines=list(lot.lines)) if isinstance(lot, Rows) else lot
                tape.append(msgspec.json.encode(row) + b"\n")
                if any(order.foresee([cell]) for cell in _slashed(lot, place)):
                    break
        except InputError as error:
            failure = error
        for _, piece in tape.pieces():
            for held in msgspec.json.Decoder().decode_lines(piece):
                yield BrokenLine(*held) if isinstance(held[0], int) else Rows(*held)
    if failure:
        raise failure


def _slashed(lot: Rows | BrokenLine, place: int) -> Iterator[str]:
    """The dates that could have either order, were it not for their numbers."""
    rows: Iterable[list[str]] = lot.cells if isinstance(lot, Rows) else ()
    return filter(dates.has_open_order, (row[place] for row in rows if place < len(row)))
