"""Keeps one run's own account of what became of its entries, by which the guards judge it.

A `Report` cannot serve for that, since it belongs to the caller and may span several runs. Only a
`Reporter` changes an account, and it updates the report in the same call.
"""

from collections import Counter
from collections.abc import Hashable

from msgspec import Struct, field


class Tally(Struct, frozen=True):
    """A count that an add-on keeps in the report, under the attribute `name`.

    It is one number, which `Reporter.count` adds to. With a `heading`, it has a number for each of
    several kinds instead, which `Reporter.count_each` adds to and the closing line lists.
    """

    name: str
    # For a count of entries that were removed on purpose: the words for them in a guard's message,
    # and in the closing line.
    fate: str = ""
    # The --where that removes these entries counts them as `filtered`, so they are not added twice.
    is_filtered: bool = False
    heading: str = ""


TALLIES: list[Tally] = []


class InputContents(Struct):
    """What an input file held, so that the guards can tell what overwriting it would lose."""

    source: str
    # The fields and the keys of `extra` that its entries have, or None if nobody looked.
    names: set[str] | None
    # What it holds besides its entries, such as a feed's title, as names and values.
    metadata: set[tuple[str, str]]


class Account(Struct):
    read: int = 0
    from_inputs: int = 0  # Of those, the entries that came from an input and not from a script.
    written: int = 0
    left_out: int = 0
    duplicates: int = 0
    filtered: int = 0
    removed: int = 0  # By --apply.
    differences: int = 0
    failed_inputs: int = 0
    losses: int = 0  # The problems that cost a value, an entry or an input.
    tallies: Counter[Tally] = field(default_factory=Counter)
    files_read: dict[Hashable, InputContents] = {}  # By each file's identity.
    empty_inputs: list[str] = []
    # For each source, how many of its texts were written without their tabs and line breaks.
    flattened: Counter[str | None] = field(default_factory=Counter)

    def _fates(self) -> dict[str, int]:
        """Return how many entries were not written, by the words for each reason."""
        removed = [tally for tally in TALLIES if tally.fate]
        explained = sum(self.tallies[tally] for tally in removed if tally.is_filtered)
        return {
            "filtered": self.filtered - explained,
            **{tally.fate: self.tallies[tally] for tally in removed},
            "removed by --apply": self.removed,
            "merged as duplicates": self.duplicates,
            "left out": self.left_out,
        }

    def entries_seen(self, written: int) -> int:
        """Return how many entries came into a run that wrote this many, from any source."""
        return max(self.from_inputs, written + sum(self._fates().values()))

    def where_entries_went(self, written: int) -> str:
        """Return the words that explain why a run wrote only this many entries."""
        parts = [f"{count:,} {fate}" for fate, count in self._fates().items() if count]
        if self.failed_inputs:
            parts.append(f"{self.failed_inputs:,} of the inputs failed")
        if parts or self.entries_seen(written) > written:
            return ", ".join([f"{self.entries_seen(written):,} read", *parts])
        return "the input has no more; is it cut off?"
