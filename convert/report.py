"""Keeps the record of a run: its counts, its problems and the files that it read and wrote.

A `Report` is what the user gets, and it may span several runs. A `Reporter` belongs to one run, and
is the only way in which that run changes the report. It also decides which problems end the run.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from convert.account import TALLIES, Account, InputContents, Tally
from convert.advice import Advice
from convert.errors import (
    ConvertError,
    Effect,
    LeftOut,
    LossError,
    Problem,
    SkippedRecord,
    effect_of,
    is_harmless,
    warn_caller,
    without_credentials,
)

if TYPE_CHECKING:
    from convert.addons.typed import AddedCounts
else:
    AddedCounts = object

EXAMPLES_PER_CODE = 3
Total: TypeAlias = Literal[
    "read", "written", "left_out", "duplicates", "filtered", "differences", "failed_inputs"
]


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


class InputSummary(Struct, gc=False):
    """What the report says of one file or URL that was read."""

    source: str
    format: str | None = None
    entries: int = 0
    bytes: int | None = None  # The uncompressed size, if the input was read to its end.
    outputs: tuple[str, ...] = ()  # The files that a batch made of it.
    written: int | None = None  # The pages in those files. An index or a copy has no count.
    code: str | None = None  # The code of its failure.
    error: str | None = None

    def fail(self, error: ConvertError) -> None:
        self.code, self.error = error.code, f"{error.code}: {error.message}"


class OutputSummary(Struct, frozen=True):
    """What one output adds to the report."""

    written: int
    unheld: Mapping[str, int] = {}
    files: list[str] = []
    unchanged: set[str] = set()
    removed: list[str] = []
    indexes: dict[str, str] = {}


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


class Report(AddedCounts):
    """Collects the problems of a run. Pass one to `read`, and entries left out no longer raise.

    `rejects` takes each left-out record as a JSON line. `on_problem` sees every problem, and
    `on_progress` the bytes read and expected so far. docs/problems.md explains the attributes.
    """

    def __init__(
        self,
        *,
        rejects: Writable | None = None,
        on_problem: Callable[[Problem], None] | None = None,
        on_progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self.rejects, self.on_problem, self.on_progress = rejects, on_problem, on_progress
        self.is_for_command = False  # Its messages name options as flags, and not as keywords.
        self.has_findings = False  # Whether the command would exit 3.
        # The reading whose entries are in the caller's own code, on their way to the next `write`.
        self.unwritten: Account | None = None
        self.addresses: list[str] = []  # Where the files are served: URLs, or else paths.
        before = set(vars(self))
        self.read = self.written = self.left_out = self.duplicates = self.filtered = 0
        vars(self).update({tally.name: 0 for tally in TALLIES if not tally.heading})
        self.differences = self.failed_inputs = 0
        self.counts: Counter[str] = Counter()
        self.problems: list[Problem] = []
        self.ignored: Counter[str] = Counter()
        self.unheld: Counter[str] = Counter()
        self.discarded: Counter[str] = Counter()
        self.rewritten: Counter[str] = Counter()
        self.applied: Counter[str] = Counter()
        vars(self).update({tally.name: Counter() for tally in TALLIES if tally.heading})
        self.inputs: list[InputSummary] = []
        self.files: list[str] = []
        self.changed: list[str] = []
        self.unchanged: list[str] = []
        self.removed: list[str] = []
        self.planned: list[PlannedChange] = []
        self.indexes: dict[str, str] = {}
        self.error: Problem | None = None
        self._keys = [name for name in vars(self) if name not in before]  # These are saved.

    def add_problem(self, problem: Problem) -> None:
        """Count a problem, and keep it if it is among the first few of its code."""
        self.counts[problem.code] += 1
        if self.counts[problem.code] <= EXAMPLES_PER_CODE:
            self.problems.append(problem)
        if self.on_problem:
            self.on_problem(problem)

    def absorb(self, other: "Report") -> None:
        """Add the report of work that was done elsewhere, such as a task of a batch."""
        for problem in other.problems:
            self.add_problem(problem)
        self.counts += other.counts - Counter(problem.code for problem in other.problems)
        self.has_findings |= other.has_findings
        self.addresses += other.addresses
        for name in set(self._keys) - {"counts", "problems", "error"}:
            if isinstance(value := getattr(other, name), dict):
                getattr(self, name).update(value)
            else:
                vars(self)[name] += value

    def to_dict(self) -> dict[str, Any]:
        values = {key: getattr(self, key) for key in self._keys}
        values["problems"] = [problem.to_dict() for problem in self.problems]
        values["error"] = self.error and self.error.to_dict()
        return dict(msgspec.to_builtins(values))


class Reporter:
    """Writes one run's events into a report, and raises for a problem whose effect is `refused`."""

    def __init__(
        self,
        report: Report,
        refused: frozenset[Effect] = frozenset(),
        codes: Codes | None = None,
        *,
        warns: bool = False,
    ) -> None:
        self._warns = warns
        self.report = report
        self._refused = refused
        self._codes = codes or Codes()
        self._hide: Callable[[str], str] | None = None
        # A job that judges the problems itself hears each through this, in the order of the input.
        self.listener: Callable[[Problem], None] | None = None
        self.account = Account()

    def refusing_losses(self) -> "Reporter":
        """Return a reporter for the same report that lets no entry be left out."""
        return Reporter(self.report, self._refused | {Effect.LEFT_OUT}, warns=self._warns)

    @contextmanager
    def hiding(self, hide: Callable[[str], str]) -> Iterator[None]:
        """Keep a secret out of all that the block reports or raises. `hide` masks it in a text."""
        self._hide = hide
        try:
            yield
        except ConvertError as error:
            error.message, error.source = hide(error.message), error.source and hide(error.source)
            error.cause, error.args = hide(error.cause), (error.message,)
            raise error from None  # A traceback would show the causes, which are not masked.
        finally:
            for summary in self.report.inputs:
                summary.source = hide(summary.source)
                summary.error = summary.error and hide(summary.error)

    def continue_unwritten(self, of_a_writer: Account | None = None) -> None:
        """Count together with a run that is writing, or with all that was read since the last."""
        if of_a_writer:
            self.account = of_a_writer
        else:
            self.account = self.report.unwritten = self.report.unwritten or self.account

    def forget_unwritten(self) -> None:
        self.report.unwritten = None

    def absorb_task(self, report: Report) -> None:
        """Add the report of one task of a batch."""
        doubts = (each for each in report.problems if each.effect is Effect.DOUBT)
        for _, same_code in groupby(sorted(doubts, key=attrgetter("code")), attrgetter("code")):
            self._warn_if_first(next(same_code))
        self.report.absorb(report)

    def count(self, total: Total | Tally, number: int = 1) -> None:
        if isinstance(total, Tally):
            vars(self.report)[total.name] += number
            self.account.tallies[total] += number
        else:
            vars(self.report)[total] += number
            setattr(self.account, total, getattr(self.account, total) + number)

    def count_from_input(self, number: int) -> None:
        """Count records that were read from an input."""
        self.count("read", number)
        self.account.from_inputs += number

    def count_each(
        self, kind: Literal["discarded", "rewritten"] | Tally, counts: Mapping[str, int]
    ) -> None:
        getattr(self.report, kind.name if isinstance(kind, Tally) else kind).update(counts)

    def count_applied(self, added: int, changed: int, removed: int, erased: int) -> None:
        self.report.applied.update(added=added, changed=changed, removed=removed)
        self.report.applied.update({"erased": erased} if erased else {})
        self.account.removed += removed

    @contextmanager
    def not_about_the_inputs(self) -> Iterator[None]:
        """Keep the block's problems from counting as losses, so an input may still be replaced."""
        losses = self.account.losses
        try:
            yield
        finally:
            self.account.losses = losses

    def note_empty_input(self, name: str) -> None:
        self.account.empty_inputs.append(name)

    def note_addresses(self, addresses: list[str]) -> None:
        self.report.addresses += addresses

    def note_flattened(self, source: str | None) -> None:
        self.account.flattened[source] += 1

    def note_file_read(self, identity: Hashable, contents: InputContents) -> InputContents:
        """Return where to note what a file holds. That is `contents`, unless it was read before."""
        return self.account.files_read.setdefault(identity, contents)

    def show_progress(self, done: int, expected: int) -> None:
        if self.report.on_progress:
            self.report.on_progress(done, expected)

    def add_input(self, summary: InputSummary) -> InputSummary:
        """List an input in the report. The caller fills in the summary as it reads."""
        self.report.inputs.append(summary)
        return summary

    def drop_last_input(self) -> None:
        self.report.inputs.pop()

    def add_output(self, output: OutputSummary) -> Callable[[], None]:
        """List an output in the report, and return a function that takes it out again.

        The report is saved in the same commit as the output, so it lists the output before that
        commit has succeeded.
        """
        report = self.report
        additions: dict[str, Any] = {
            "written": output.written,
            "unheld": Counter(output.unheld),
            "files": output.files,
            "changed": [name for name in output.files if name not in output.unchanged],
            "unchanged": [name for name in output.files if name in output.unchanged],
            "removed": output.removed,
        }
        before = {name: getattr(report, name) for name in (*additions, "indexes")}
        vars(report).update({name: before[name] + more for name, more in additions.items()})
        report.indexes = report.indexes | output.indexes
        return lambda: vars(report).update(before)

    def add_plan(self, changes: Iterable[PlannedChange]) -> None:
        self.report.planned += changes

    def worded(self, error: ConvertError) -> ConvertError:
        """Return the error, after putting its advice in the words of whoever reads the report."""
        error.word(for_command=self.report.is_for_command)
        return error

    def fail(self, error: ConvertError) -> None:
        """Note the failure that ended the run."""
        self.report.error = self.worded(error).problem

    def pass_over(self, error: ConvertError) -> None:
        """Note an input's failure that the run goes on after."""
        self.tell(self.worded(error).problem)
        self.count("failed_inputs")

    def add(
        self,
        code: str,
        message: str,
        source: str | None = None,
        line: int | None = None,
        advice: Advice | None = None,
    ) -> None:
        self.tell(Problem(code, message, source, line, advice))

    def tell(self, problem: Problem) -> None:
        """Report a problem, or raise it if it ends the run."""
        problem = problem.worded(for_command=self.report.is_for_command)
        if "@" in problem.message:
            problem = replace(problem, message=without_credentials(problem.message))
        if hide := self._hide:
            source = problem.source and hide(problem.source)
            problem = replace(problem, message=hide(problem.message), source=source)
        if self.listener:
            self.listener(problem)
        code, effect, is_fatal = problem.code, problem.effect, self.ends_run(problem)
        if isinstance(problem, LeftOut):
            self.count("left_out")
            self.reject(problem, problem.record)
            problem = Problem(
                code, problem.message, problem.source, problem.line, problem.advice, problem.subject
            )
        elif isinstance(problem, SkippedRecord):
            self.count("filtered")
        if is_fatal:
            source, line = problem.source, problem.line
            raise LossError(problem.message, problem.advice, source=source, line=line, code=code)
        self._note_effect(code, effect, 1)
        if code in self._codes.ignored:
            self.report.ignored[code] += 1
        else:
            self._warn_if_first(problem)
            self.report.add_problem(problem)

    def _warn_if_first(self, problem: Problem) -> None:
        """Warn a script that has no report of the first problem of a code that is not harmless."""
        if self._warns and not (self.report.counts[problem.code] or is_harmless(problem.code)):
            warn_caller(problem)

    def reject(self, problem: Problem, record: object) -> None:
        """Write a line of --rejects. This does not report the problem; `tell` does that."""
        if self.report.rejects:
            problem = problem.worded(for_command=self.report.is_for_command)
            line = {"source": problem.source, "line": problem.line, "code": problem.code}
            more = {"message": without_credentials(problem.message), "record": record}
            data = to_json(line | more) + b"\n"
            self.report.rejects.write(self._hide(data.decode()).encode() if self._hide else data)

    def ends_run(self, problem: Problem) -> bool:
        if problem.code in self._codes.failing:
            return True
        return problem.effect in self._refused and problem.code not in self._codes.ignored

    def is_urgent(self, problem: Problem) -> bool:
        """Return whether anyone could notice if the problem were told before or after its turn.

        Most problems are only counted, and those may be counted in bulk for a whole batch.
        """
        is_shown = problem.code not in self._codes.ignored
        return bool(
            (is_shown and self.report.counts[problem.code] < EXAMPLES_PER_CODE)
            or self.listener
            or isinstance(problem, SkippedRecord)
            or self.ends_run(problem)
        )

    def is_any_urgent(self, problems: Iterable[Problem]) -> bool:
        return any(map(self.is_urgent, {(type(p), p.code): p for p in problems}.values()))

    def tell_in_bulk(self, problems: list[Problem]) -> None:
        """Report problems of which none is urgent."""
        if self.report.on_problem:
            for problem in problems:
                self.tell(problem)
        else:
            for code, number in Counter(map(attrgetter("code"), problems)).items():
                self._count_unseen(code, number)

    def tell_many(self, number: int, problems: Iterable[Problem]) -> None:
        """Report `number` problems of one code, making only those that someone would see."""
        for told, problem in enumerate(problems if number else ()):
            if not (self.is_urgent(problem) or self.report.on_problem):
                self._count_unseen(problem.code, number - told)
                return
            self.tell(problem)

    def _count_unseen(self, code: str, number: int) -> None:
        (self.report.ignored if code in self._codes.ignored else self.report.counts)[code] += number
        self._note_effect(code, effect_of(code), number)

    def _note_effect(self, code: str, effect: Effect, number: int) -> None:
        if effect not in (Effect.NOTE, Effect.REPAIR):
            self.report.has_findings |= code not in self._codes.ignored
            self.account.losses += 0 if effect is Effect.DOUBT else number


def to_json(value: object) -> bytes:
    """Return JSON for any value, even one with the lone surrogates of an undecodable file name."""
    try:
        return msgspec.json.encode(value, enc_hook=str)
    except (UnicodeEncodeError, TypeError):
        import json

        return json.dumps(value, default=str, skipkeys=True).encode()
