"""Every problem code and what it does to a run. docs/problems.md explains each."""

from enum import StrEnum
from typing import Self

from msgspec import Struct

from convert.errors import ConvertError, place


class Effect(StrEnum):
    NOTE = "note"  # Only said.
    REPAIR = "repair"  # Fails under --strict.
    FINDING = "finding"  # A value or an input was left out: exit 3.
    LEFT_OUT = "left-out"  # An entry was left out: exit 3.
    FAILURE = "failure"  # Exit 1, or 3 where --keep-going passed it.


_CODES = {
    Effect.NOTE: """
        derived-value encoding guessed-layout index-rewritten mixed-hosts no-date over-limit
        repeated-child skipped-text unheld-key unknown-field
    """,
    Effect.REPAIR: """
        bad-markup control-character date-adjusted extension-repaired extra-compression
        invalid-extension invalid-value junk namespace rescued-item resolved-url respelled
        short-row stray-element structure trailing-junk undecodable url-encoded
    """,
    Effect.FINDING: "ambiguous-date broken-extension",
    Effect.LEFT_OUT: "bad-url broken-record missing-url relative-url url-length",
    Effect.FAILURE: """
        ambiguous-column cut-off entity-refused failed fetch-failed foreign-child limit
        missing-child no-entries overflow too-much-left-out unreadable unrecognised usage
        write-failed
    """,
}
EFFECTS = {code: effect for effect, codes in _CODES.items() for code in codes.split()}


def effect_of(code: str) -> Effect:
    """A code that we do not know, as from an outside format, is a repair."""
    return EFFECTS.get(code, Effect.REPAIR)


class Problem(Struct, frozen=True):
    code: str
    message: str
    source: str | None = None
    line: int | None = None

    @classmethod
    def of(cls, error: ConvertError) -> Self:
        return cls(error.code, error.message, error.source, error.line)

    def __str__(self) -> str:
        return f"{place(self.source, self.line)}{self.code}: {self.message}"
