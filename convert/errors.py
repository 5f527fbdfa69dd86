"""Defines what can go wrong. A run goes on after a `Problem`, and ends with a `ConvertError`.

Both have a code, which docs/problems.md explains, and a source and a line where those are known.
"""

import re
import sys
import warnings
from enum import StrEnum
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from convert import limits
from convert.advice import Advice, advise, in_keywords


class Effect(StrEnum):
    """What a problem means for the run."""

    NOTE = "note"  # It is only reported.
    REPAIR = "repair"  # The entry was mended. The run fails under --strict.
    DOUBT = "doubt"  # Nothing is lost, but someone should look: exit 3.
    FINDING = "finding"  # A value or an input was left out: exit 3.
    LEFT_OUT = "left-out"  # An entry was left out: exit 3.
    FAILURE = "failure"  # Exit 1, or 3 where --keep-going passed it.


_CODES = {
    Effect.NOTE: """
        derived-value double-escaped encoding formula-guard guessed-layout index-rewritten
        left-over mixed-hosts more-pages no-date no-robots not-compared not-public other-files
        over-limit repeated-child repeated-row skipped-text still-listed unfollowed-sitemaps
        unheld-key unknown-field unlisted unused-row
    """,
    Effect.REPAIR: """
        bad-markup control-character date-adjusted extension-repaired extra-compression
        guessed-encoding invalid-extension invalid-value junk mended-url namespace rescued-item
        resolved-url respelled short-row stray-element structure trailing-junk undecodable
        unsaved-formula url-encoded
    """,
    Effect.DOUBT: """
        absent-child empty-input invalid-output missing-pages no-effect stray-file undecided-date
    """,
    Effect.FINDING: """
        ambiguous-date broken-extension damaged-value lost-value mixed-encodings unknown-status
    """,
    Effect.LEFT_OUT: "bad-url broken-record missing-url relative-url url-length",
    Effect.FAILURE: """
        ambiguous-column ambiguous-sheet cut-off entity-refused failed fetch-failed foreign-child
        limit missing-child name-clash no-entries not-sitemaps other-output outside-root overflow
        overwrites-input plugin-failed shrunk stopped store-failed too-much-left-out
        unknown-encoding unreadable unrecognised usage write-failed wrong-address
    """,
}
EFFECTS = {code: effect for effect, codes in _CODES.items() for code in codes.split()}
# The codes that only one command gives, each with the name of that command.
COMMAND_CODES: dict[str, str] = {}


def effect_of(code: str) -> Effect:
    """Return a code's effect. An unknown code, as from an outside format, counts as a repair."""
    return EFFECTS.get(code, Effect.REPAIR)


def is_harmless(code: str) -> bool:
    """Return whether a run whose problems have this code still exits 0."""
    return effect_of(code) in (Effect.NOTE, Effect.REPAIR)


class Problem(Struct, frozen=True, gc=False, repr_omit_defaults=True):
    """Something that a run reports. Code decides by its fields, and never by its message."""

    code: str
    message: str
    source: str | None = None
    line: int | None = None
    advice: Advice | None = None  # The reporter puts it at the end of the message.
    subject: str | None = None  # The value, prefix or element that it is about, as written.

    def worded(self, *, for_command: bool) -> Self:
        """Return the problem with its advice as a part of its message."""
        message, advice = self.message, self.advice
        if advice and not advice.is_in_message:
            message += f"; {advice.worded(for_command=for_command)}"
            advice = replace(advice, is_in_message=True)
        message = message if for_command else in_keywords(message)
        return self if message is self.message else replace(self, message=message, advice=advice)

    def to_dict(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("code", "message", "source", "line")}

    @property
    def effect(self) -> Effect:
        return effect_of(self.code)

    def __str__(self) -> str:
        return f"{place(self.source, self.line)}{self.code}: {self.message}"


class SchemaProblem(Problem, frozen=True, gc=False):
    """A problem that breaks a schema, but that no search engine objects to."""


class OncePerInput(Problem, frozen=True, gc=False):
    """A problem that is reported only for the first record of an input that has it."""


class SkippedRecord(Problem, frozen=True, gc=False):
    """A record that gave no entry on purpose, such as a draft in a blog's export."""


class LeftOut(SkippedRecord, frozen=True, gc=False):
    """A record that should have given an entry and did not, with what was read of it."""

    record: object = None

    @property
    def effect(self) -> Effect:
        return Effect.LEFT_OUT


def place(source: str | None, line: int | None) -> str:
    """Return the `file:line: ` that starts a message."""
    if source is None:
        return ""
    return f"{source}:{line}: " if line else f"{source}: "


def without_credentials(text: str) -> str:
    """Remove the user and password from every URL in a message, even from a broken URL."""
    return re.sub(r"(?<=://)[^/?#\s]*@", "", text) if "@" in text else text


def quoted(value: object, most: int = 80) -> str:
    """Return a user's value, made short and harmless enough to stand in a message."""
    text = without_credentials(str(value))
    return repr(text if len(text) <= most else text[:most] + "...")


def listed(names: list[str]) -> str:
    """Return the first of these names for a message, as many as fit on about two lines."""
    shown = [quoted(name, 40) for name in names[:20]]
    while len(", ".join(shown)) > 150:
        shown.pop()
    return ", ".join(shown) + and_more(len(names) - len(shown))


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def and_more(count: int) -> str:
    return f" and {count:,} more" if count > 0 else ""


class ConvertError(Exception):
    """The base of every failure. Any advice is added to `message`, but not to `cause`."""

    code = "failed"

    def __init__(
        self,
        message: str,
        advice: Advice | None = None,
        *,
        source: str | None = None,
        line: int | None = None,
        code: str | None = None,
    ) -> None:
        self.cause = self.message = message
        self.advice = advice
        if advice and not advice.is_in_message:
            self.message += f"; {advice.worded(for_command=True)}"
        super().__init__(self.message)
        self.source = source
        self.line = line
        self.code = code or self.code

    def add_advice(self, more: Advice) -> None:
        """Put more advice at the end of the message."""
        self.word(for_command=True)
        self.message += f"; {more.worded(for_command=True)}"
        self.advice = self.advice.then("; ", more) if self.advice else more
        self.args = (self.message,)

    def word(self, *, for_command: bool) -> None:
        """Spell the options in the message as flags, or as keywords."""
        if self.advice:
            old, new = (
                self.advice.worded(for_command=way) for way in (not for_command, for_command)
            )
            self.message = self.message.replace(f"; {old}", f"; {new}")
        if not for_command:
            self.message = in_keywords(self.message)
        self.args = (self.message,)

    @property
    def problem(self) -> Problem:
        return Problem(self.code, self.message, self.source, self.line)

    def __str__(self) -> str:
        return str(self.problem)


class UsageError(ConvertError, ValueError):
    """An option has a wrong value, or two contradict each other."""

    code = "usage"


class InputError(ConvertError):
    """An input cannot be read."""

    code = "unreadable"


class CutOffError(InputError):
    """An input ends before its format says it should."""

    code = "cut-off"


class LimitError(InputError):
    """An input is past one of the limits in `convert.limits`."""

    code = "limit"


class LossError(ConvertError):
    """Going on would lose or change data that the caller did not agree to."""

    code = "too-much-left-out"


class OutputError(ConvertError):
    """The output cannot be written."""

    code = "write-failed"


class ConvertWarning(UserWarning):
    """A problem that would make the command exit 3, in a script that has passed no report."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem
        self.code = problem.code


def warn_caller(problem: Problem) -> None:
    """Issue a `ConvertWarning` that points at the nearest line outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and re.match(
        r"(convert|contextlib)($|\.)", frame.f_globals.get("__name__", "")
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(ConvertWarning(problem), stacklevel=level)


def as_failure(error: BaseException) -> ConvertError | None:
    """Return our own error, or one for what the system has refused. A bug gives None."""
    if isinstance(error, ConvertError):
        return error
    # Where memory is short, a library cannot be loaded, or cannot start its thread.
    lacks_thread = isinstance(error, RuntimeError) and "new thread" in str(error)
    if lacks_thread or isinstance(error, OSError | MemoryError | ImportError):
        return ConvertError(str(error) or "out of memory")
    return None


def missing_extra(extra: str, package: str | None) -> UsageError:
    return UsageError(f"this needs {package}; run: pip install 'sitemap-convert[{extra}]'")


def empty_input(source: str | None = None) -> InputError:
    advice = advise("if an empty list is meant, pass {}", allow_empty=True)
    return InputError("the input is empty", advice, source=source, line=1, code="unrecognised")


def record_too_large(line: int | None) -> LimitError:
    return LimitError(
        f"a record is larger than the limit of {limits.RECORD_SIZE // limits.MIB} MiB", line=line
    )


def nested_too_deep(line: int | None = None) -> LimitError:
    return LimitError(f"nesting is deeper than the limit of {limits.NESTING} levels", line=line)


def indexes_too_deep(source: str | None = None) -> LimitError:
    message = f"indexes are nested deeper than the limit of {limits.INDEX_DEPTH}"
    return LimitError(message, source=source)


def too_many_children() -> LimitError:
    return LimitError(f"more children than the limit of {limits.INDEX_CHILDREN:,}")


def base_too_long(what: str) -> LimitError:
    return LimitError(f"{what} is longer than the limit of {limits.BASE_LENGTH:,} characters")


def number_too_long(line: int | None = None) -> LimitError:
    most = limits.NUMBER_DIGITS
    return LimitError(f"a number has more digits than the limit of {most:,}", line=line)


def too_many_elements(line: int | None = None) -> LimitError:
    most = limits.RECORD_ELEMENTS
    return LimitError(f"a record has more elements than the limit of {most:,}", line=line)
