"""What happened in a run: problems counted by code, with the first few of each kept."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from operator import attrgetter
from typing import Any, Literal, Protocol

import msgspec
from msgspec import Struct

from convert.errors import (
    ConvertError,
    Effect,
    LeftOut,
    LossError,
    Problem,
    Unlisted,
    effect_of,
    without_credentials,
)

EXAMPLES_PER_CODE = 3
FILE_LISTS = ("files", "changed", "unchanged", "removed")
_TOTALS = (
    "read",
    "written",
    "left_out",
    "duplicates",
    "filtered",
    "pruned",
    "gone",
    "elsewhere",
    "redirects",
    "differences",
    "failed_inputs",
)
_DETAILS = (
    "counts",
    "ignored",
    "problems",
    "unheld",
    "discarded",
    "rewritten",
    "inputs",
    *FILE_LISTS,
    "indexes",
    "planned",
    "error",
)


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


class InputSummary(Struct, gc=False):
    """One file or URL that was read."""

    source: str
    format: str | None = None
    entries: int = 0
    bytes: int | None = None  # Uncompressed; unknown unless it was read to its end.
    outputs: tuple[str, ...] = ()  # In a batch.
    error: str | None = None

    def fail(self, error: ConvertError) -> None:
        self.error = f"{error.code}: {error.message}"


class Holdings(Struct):
    """What an input file held, in case the output replaces it."""

    source: str
    # The fields, and the keys of `extra`, that its entries have; None if nobody looked.
    names: set[str] | None
    # What it holds beside its entries, such as a feed's title, as names and values.
    asides: set[tuple[str, str]]


class PlannedChange(Struct, frozen=True):
    """What a dry run would do to one file. A count is None where the file cannot be counted."""

    file: str
    action: Literal["write", "keep", "remove"]
    before: int | None = None
    after: int | None = None
    unit: str = "entries"


class Codes(Struct, frozen=True):
    """The problem codes that the user named with --ignore and with --fail-on."""

    ignored: frozenset[str] = frozenset()
    failing: frozenset[str] = frozenset()

    def __or__(self, other: "Codes") -> "Codes":
        """Join two choices. Where they disagree on a code, it fails."""
        failing = self.failing | other.failing
        return Codes((self.ignored | other.ignored) - failing, failing)


class Ledger(Struct):
    """What the guards before publishing must know of the reading."""

    start: Counter[str] = msgspec.field(default_factory=Counter)  # The report's earlier totals.
    read: int = 0  # From inputs, and not from the caller's code.
    left_out: int = 0
    losses: int = 0
    empty_inputs: list[str] = []  # Those among several inputs that gave no entry.
    files: dict[Hashable, Holdings] = {}  # By identity.


class Report:
    """Collects the problems of a run. Pass one to `read`, and entries left out no longer raise.

    `rejects` takes each left-out record as a JSON line. `on_problem` sees every problem, and
    `on_progress` the bytes read and expected so far.
    """

    def __init__(
        self,
        *,
        rejects: Writable | None = None,
        on_problem: Callable[[Problem], None] | None = None,
        on_progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self.rejects = rejects
        self.on_problem = on_problem
        self.on_progress = on_progress
        self.read = 0
        self.written = 0
        self.left_out = 0
        self.duplicates = 0
        self.filtered = 0
        self.pruned = 0  # These are the filtered pages that --indexable removed.
        self.gone = 0
        self.elsewhere = 0  # These pages moved to another site, and so are not listed.
        self.redirects = 0
        self.differences = 0
        self.failed_inputs = 0
        self.counts: Counter[str] = Counter()
        self.ignored: Counter[str] = Counter()
        self.ignored_left_out = 0
        self.problems: list[Problem] = []
        self.unheld: Counter[str] = Counter()
        self.discarded: Counter[str] = Counter()
        self.rewritten: Counter[str] = Counter()
        self.inputs: list[InputSummary] = []
        self.files: list[str] = []
        self.changed: list[str] = []
        self.unchanged: list[str] = []
        self.removed: list[str] = []
        self.indexes: dict[str, str] = {}  # The first address in each index that was written.
        self.planned: list[PlannedChange] = []
        self.error: Problem | None = None
        # For entries that pass through the caller's own code on their way to the next `write`.
        self.unwritten = Ledger()

    def count(self, problem: Problem) -> None:
        self.counts[problem.code] += 1
        if self.counts[problem.code] <= EXAMPLES_PER_CODE:
            self.problems.append(problem)
        if self.on_problem:
            self.on_problem(problem)

    @property
    def losses(self) -> int:
        """How many entries, values and inputs were left out, apart from those that are ignored."""
        values = sum(n for code, n in self.counts.items() if effect_of(code) is Effect.FINDING)
        return self.left_out - self.ignored_left_out + values + self.failed_inputs

    @property
    def has_findings(self) -> bool:
        return bool(self.losses) or Effect.DOUBT in map(effect_of, self.counts)

    def totals(self) -> Counter[str]:
        return Counter({name: getattr(self, name) for name in _TOTALS})

    def absorb(self, other: "Report") -> None:
        """Add the report of work that was done elsewhere."""
        for total in (*_TOTALS, "ignored_left_out"):
            setattr(self, total, getattr(self, total) + getattr(other, total))
        for problem in other.problems:
            self.count(problem)
        self.counts += other.counts - Counter(problem.code for problem in other.problems)
        self.ignored += other.ignored
        self.indexes |= other.indexes
        self.planned += other.planned
        self.unheld += other.unheld
        self.discarded += other.discarded
        self.rewritten.update(other.rewritten)
        self.inputs += other.inputs
        for name in FILE_LISTS:
            getattr(self, name).extend(getattr(other, name))

    def to_dict(self) -> dict[str, Any]:
        return {key: msgspec.to_builtins(getattr(self, key)) for key in _TOTALS + _DETAILS}


class Reporter(Struct, frozen=True):
    """How one run tells its report. A problem with a `refused` effect raises instead."""

    report: Report
    ledger: Ledger
    refused: frozenset[Effect] = frozenset()
    # Hears every problem as it was told, in the order of the input, even one that is ignored.
    listener: Callable[[Problem], None] | None = None
    codes: Codes = Codes()

    def add(
        self, code: str, message: str, source: str | None = None, line: int | None = None
    ) -> None:
        self.tell(Problem(code, message, source, line))

    def tell(self, problem: Problem) -> None:
        effect = problem.effect
        if "@" in problem.message:
            problem = msgspec.structs.replace(problem, message=without_credentials(problem.message))
        if self.listener:
            self.listener(problem)
        if isinstance(problem, LeftOut):
            self.report.left_out += 1
            self.report.ignored_left_out += problem.code in self.codes.ignored
            self.ledger.left_out += 1
            self._save_reject(problem, problem.record)
            problem = Problem(problem.code, problem.message, problem.source, problem.line)
        self.report.filtered += isinstance(problem, Unlisted)
        if self._refuses(problem.code, effect):
            raise LossError(
                problem.message, source=problem.source, line=problem.line, code=problem.code
            )
        self.ledger.losses += _is_loss(effect)
        if problem.code in self.codes.ignored:
            self.report.ignored[problem.code] += 1
            return
        self.report.count(problem)

    def reject(self, problem: Problem, record: object) -> None:
        """Write a line of --rejects for a record that is no entry, such as a row of a map.

        This does not report the problem; `tell` does that.
        """
        message = without_credentials(problem.message)
        self._save_reject(msgspec.structs.replace(problem, message=message), record)

    def totals(self) -> Counter[str]:
        """Return what this run has added to the report's totals."""
        return self.report.totals() - self.ledger.start

    def pass_over(self, error: ConvertError) -> None:
        """Note a failure that the run goes on after."""
        self.tell(error.problem)
        self.report.failed_inputs += 1

    def is_urgent(self, problem: Problem) -> bool:
        """Whether it would show if `problem` were told before or after its turn."""
        is_shown = problem.code not in self.codes.ignored
        return bool(
            (is_shown and self.report.counts[problem.code] < EXAMPLES_PER_CODE)
            or self.listener
            or isinstance(problem, Unlisted)
            or self._refuses(problem.code, problem.effect)
        )

    def is_any_urgent(self, problems: Iterable[Problem]) -> bool:
        return any(map(self.is_urgent, {(type(p), p.code): p for p in problems}.values()))

    def tell_lesser(self, problems: list[Problem]) -> None:
        """None is urgent, so unless the caller listens they need only be counted."""
        if self.report.on_problem:
            for problem in problems:
                self.tell(problem)
            return
        for code, count in Counter(map(attrgetter("code"), problems)).items():
            self._counter_for(code)[code] += count
            self.ledger.losses += count * _is_loss(effect_of(code))

    def tell_many(self, count: int, notes: Iterable[Problem]) -> None:
        """Of one code. Those that nobody would see are counted without being made."""
        for told, note in enumerate(notes if count else ()):
            if not (self.is_urgent(note) or self.report.on_problem):
                self._counter_for(note.code)[note.code] += count - told
                return
            self.tell(note)

    def _refuses(self, code: str, effect: Effect) -> bool:
        if code in self.codes.failing:
            return True
        return effect in self.refused and code not in self.codes.ignored

    def _counter_for(self, code: str) -> Counter[str]:
        return self.report.ignored if code in self.codes.ignored else self.report.counts

    def _save_reject(self, problem: Problem, record: object) -> None:
        if self.report.rejects:
            line = {key: getattr(problem, key) for key in ("source", "line", "code", "message")}
            self.report.rejects.write(to_json({**line, "record": record}) + b"\n")


def _is_loss(effect: Effect) -> bool:
    return effect not in (Effect.NOTE, Effect.REPAIR, Effect.DOUBT)


def to_json(value: object) -> bytes:
    """JSON for any value, even one with the lone surrogates of an undecodable file name."""
    try:
        return msgspec.json.encode(value, enc_hook=str)
    except (UnicodeEncodeError, TypeError):
        import json

        return json.dumps(value, default=str, skipkeys=True).encode()
