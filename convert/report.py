"""What happened in a run: problems counted by code, with the first few of each kept."""

from collections import Counter
from collections.abc import Callable
from typing import Any, Protocol

import msgspec

from convert.errors import ConvertError, LossError
from convert.problems import Effect, Problem, effect_of

EXAMPLES_PER_CODE = 3


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


class InputRow(msgspec.Struct, gc=False):
    """One file or URL that was read."""

    source: str
    format: str | None = None
    entries: int = 0
    bytes: int = 0  # Uncompressed.
    outputs: tuple[str, ...] = ()  # In a batch.
    error: str | None = None


class Report:
    """Collects the problems of a run. Pass one to `read`, and entries left out no longer raise.

    `strict` raises at the first repair or loss. `rejects` takes each left-out record as a JSON
    line. `on_problem` sees every problem, and `on_progress` the bytes read and expected so far.
    """

    def __init__(
        self,
        *,
        strict: bool = False,
        rejects: Writable | None = None,
        on_problem: Callable[[Problem], None] | None = None,
        on_progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self.strict = strict
        self.rejects = rejects
        self.on_problem = on_problem
        self.on_progress = on_progress
        self.read = 0
        self.written = 0
        self.left_out = 0
        self.duplicates = 0
        self.filtered = 0
        self.differences = 0
        self.failed_inputs = 0
        self.counts: Counter[str] = Counter()
        self.problems: list[Problem] = []
        self.unheld: Counter[str] = Counter()
        self.inputs: list[InputRow] = []
        # Device and inode, by which `write` knows that it would overwrite an input.
        self.input_identities: set[tuple[int, int]] = set()
        self.files: list[str] = []
        self.error: Problem | None = None

    def add(
        self,
        code: str,
        message: str,
        source: str | None = None,
        line: int | None = None,
        effect: Effect | None = None,
    ) -> None:
        problem = Problem(code, message, source, line)
        if self.refuses(effect or effect_of(code)):
            raise LossError(message, source=source, line=line, code=code)
        self.count(problem)

    def count(self, problem: Problem) -> None:
        self.counts[problem.code] += 1
        if self.counts[problem.code] <= EXAMPLES_PER_CODE:
            self.problems.append(problem)
        if self.on_problem:
            self.on_problem(problem)

    def refuses(self, effect: Effect) -> bool:
        return self.strict and effect is not Effect.NOTE

    def leave_out(
        self, code: str, message: str, source: str | None, line: int | None, record: object
    ) -> None:
        self.left_out += 1
        if self.rejects:
            row = {"source": source, "line": line, "code": code, "message": message}
            self.rejects.write(to_json({**row, "record": record}) + b"\n")
        self.add(code, message, source, line, Effect.LEFT_OUT)

    def pass_over(self, error: ConvertError) -> None:
        """Note a failure that the run goes on after."""
        self.add(error.code, error.message, error.source, error.line, Effect.FAILURE)
        self.failed_inputs += 1

    def fail(self, error: ConvertError) -> None:
        self.error = Problem.of(error)

    @property
    def losses(self) -> int:
        """How many entries, values and inputs were left out."""
        values = sum(n for code, n in self.counts.items() if effect_of(code) is Effect.FINDING)
        return self.left_out + values + self.failed_inputs

    @property
    def tally(self) -> tuple[int, int, int]:
        return self.read, self.left_out, self.losses

    def absorb(self, other: "Report") -> None:
        """Add the report of a job that ran elsewhere."""
        for total in _TOTALS:
            setattr(self, total, getattr(self, total) + getattr(other, total))
        shown = Counter[str]()
        for problem in other.problems:
            shown[problem.code] += 1
            self.count(problem)
        self.counts += other.counts - shown
        self.unheld += other.unheld
        self.inputs += other.inputs
        self.files += other.files

    def to_dict(self) -> dict[str, Any]:
        summary = {total: getattr(self, total) for total in _TOTALS}
        for detail in ("counts", "problems", "unheld", "inputs", "files", "error"):
            summary[detail] = msgspec.to_builtins(getattr(self, detail))
        return summary


class UnwatchedReport(Report):
    """Stands in where the caller passed no report, so that a loss raises."""

    def refuses(self, effect: Effect) -> bool:
        return effect in (Effect.FINDING, Effect.LEFT_OUT) or super().refuses(effect)


_TOTALS = ("read", "written", "left_out", "duplicates", "filtered", "differences", "failed_inputs")


def to_json(value: object) -> bytes:
    """JSON for any value, even one with the lone surrogates of an undecodable file name."""
    try:
        return msgspec.json.encode(value, enc_hook=str)
    except (UnicodeEncodeError, TypeError):
        import json

        return json.dumps(value, default=str, skipkeys=True).encode()
