"""Holds entries back until all is known that a format needs before its first byte."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from convert.model.batch import Batch, Facts
from convert.storage.spill import EntryTape
from convert.values import dates

if TYPE_CHECKING:
    from convert.writing.survey import Survey


class Prepared(NamedTuple):
    facts: Facts
    newest: str | None  # Among the entries that were held back.
    survey: "Survey | None"
    batches: Iterator[Batch]


def prepared(
    batches: Iterator[Batch],
    are_enough: Callable[[Facts], bool],
    tape: EntryTape,
    survey: "Survey | None",
) -> Prepared:
    facts, newest, first = Facts(), None, list[Batch]()
    for batch in batches:
        facts |= batch.facts
        if batch.entries and are_enough(facts):
            first.append(batch)
            break
        batch.settle(None)
        if batch.entries:
            newest = dates.newest([newest, *(entry.lastmod for entry in batch.entries)])
            if survey:
                survey.add(batch.entries)
            tape.add(batch.entries)
    held = (Batch(entries, facts) for entries in tape.lots())
    return Prepared(facts, newest, survey, chain(held, first, batches))
