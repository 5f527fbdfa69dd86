"""Holds entries back until all is known that a format needs before its first byte."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from convert.model.batch import Batch, Facts
from convert.model.packing import pack_lines, unpack_lines
from convert.storage.spill import Tape
from convert.values import dates


class Prepared(NamedTuple):
    facts: Facts
    newest: str | None  # Among the entries that were held back.
    batches: Iterator[Batch]


def prepared(batches: Iterator[Batch], are_enough: Callable[[Facts], bool], tape: Tape) -> Prepared:
    facts, newest, first = Facts(), None, list[Batch]()
    for batch in batches:
        facts |= batch.facts
        if batch.entries and are_enough(facts):
            first.append(batch)
            break
        batch.settle(None)
        if batch.entries:
            newest = dates.newest([newest, *(entry.lastmod for entry in batch.entries)])
            tape.append(pack_lines(batch.entries))
    held = (Batch(unpack_lines(piece), facts) for _, piece in tape.pieces())
    return Prepared(facts, newest, chain(held, first, batches))
