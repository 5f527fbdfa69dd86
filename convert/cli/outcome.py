"""Tells a script or a monitor how a run ended: by the exit code, and in the file of --report."""

import re
import time
from contextlib import closing, suppress
from typing import Self

from convert.errors import ConvertError, UsageError, as_failure
from convert.jobs.signals import KILLED_BY, Stopped, ignore_signals
from convert.report import Report, Reporter
from convert.storage.location import Location
from convert.storage.publishing import Claim, FileRole, Publication
from convert.storage.sources import locate_output
from convert.values.text import without_surrogates

CLEAN, FAILED, WRONG_USAGE, FINDINGS = range(4)
PIPE_CLOSED = KILLED_BY + 13
# This is how a report and a file of rejects start. tests/jobs/test_monitoring.py holds them to it.
_START_OF_A_LOG = rb'\Z|\{\n  "read": |\{"source":.*"code":.*"record":'


def exit_code(report: Report, error: BaseException | None = None) -> int:
    """Return the exit code of a run that has ended, perhaps with an error."""
    match error:
        case None:
            return FINDINGS if report.has_findings or report.differences else CLEAN
        case Stopped(code=int(code)):
            return code
        case BrokenPipeError():
            return PIPE_CLOSED
        case UsageError():
            return WRONG_USAGE
        case ConvertError() if report.files:  # A batch's outputs are out, but a side file failed.
            return FINDINGS
    return FAILED


def is_earlier_log(file: Location) -> bool:
    """Return whether a file is empty, or is the report or the rejects of an earlier run."""
    if not file.is_file():
        return False
    with closing(file.pieces()) as pieces:
        return bool(re.match(_START_OF_A_LOG, next(pieces, b"")))


class ReportFile:
    """The file of --report, if there is one. A command runs inside its `with` block.

    A run saves it in the same commit as its output. If the command ends before it gets that far,
    the end of the block saves it, so that an earlier run's report never stands for this one.
    """

    def __init__(self, name: str | None) -> None:
        self._name = name
        self._report = Report()
        self._report.is_for_command = True
        self._claim: Claim | None = None
        self._needs_saving = True
        self._started, self._clock = time.gmtime(), time.monotonic()

    def claim(self, report: Report, publication: Publication) -> None:
        """Lock the file and try it, so that no work is wasted if it cannot be written."""
        self._report = report
        if location := locate_output(self._name):
            self._needs_saving = False  # If this is stopped or fails, a second try would not help.
            self._claim = publication.claim(Claim(location, "--report", FileRole.LOG))
            publication.stage(location, self._claim)
            publication.withdraw()
            self._needs_saving = True

    def commit(self, publication: Publication, error: BaseException | None = None) -> None:
        """Commit the run's files together with the report."""
        if self._name:
            claim = self._claim
            file = publication.stage(claim.location, claim) if claim else None
            (file or publication.direct(self._name)).write(self._text(error))
        # Once files start to change, the run must finish, so signals are ignored from there.
        publication.when_prepared = ignore_signals
        publication.commit()
        self._needs_saving = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error and self._needs_saving:
            self.save_alone(error)

    def save_alone(self, error: BaseException) -> None:
        """Try to save the report of a failure, apart from the run's other files."""
        with suppress(ConvertError, OSError), Publication() as publication:
            if self._name and self._may_write(is_wrong_usage=isinstance(error, UsageError)):
                self.claim(self._report, publication)
                self.commit(publication, error)

    def _may_write(self, *, is_wrong_usage: bool) -> bool:
        """Return whether the name is safe to write, although the run may not have checked it."""
        location = locate_output(self._name)
        if not (location and location.is_file()):
            return not is_wrong_usage
        return is_earlier_log(location)

    def _text(self, error: BaseException | None) -> bytes:
        if isinstance(error, Stopped | BrokenPipeError):
            why = "a signal" if isinstance(error, Stopped) else "a closed pipe"
            Reporter(self._report).fail(ConvertError(f"{why} stopped the run", code="stopped"))
        elif error:
            Reporter(self._report).fail(as_failure(error) or ConvertError(repr(error)))
        values = self._report.to_dict() | {
            "exit_code": exit_code(self._report, error),
            "started": time.strftime("%Y-%m-%dT%H:%M:%SZ", self._started),
            "seconds": round(time.monotonic() - self._clock, 3),
        }
        import json  # Unlike msgspec, it takes the lone surrogates of an undecodable file name.

        return without_surrogates(json.dumps(values, ensure_ascii=False, indent=2) + "\n").encode()
