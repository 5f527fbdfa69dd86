"""A run as a command has it: problems go to stderr, and --report and --rejects are saved."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec

from convert.cli.messages import is_harmless, progress_bar, say, say_totals
from convert.context import Context, RunSettings
from convert.errors import ConvertError, Problem, UsageError
from convert.jobs.signals import ignore_signals
from convert.reading.protecting import protect_inputs
from convert.report import EXAMPLES_PER_CODE, Report, to_json
from convert.storage.claims import Claim, Role
from convert.storage.publishing import Publication
from convert.storage.stores import locate_output


class SpeakingReport(Report):
    """A report that prints the first few problems of each code as they come."""

    def __init__(self, *, is_quiet: bool) -> None:
        super().__init__()
        self._is_quiet = is_quiet

    def add_problem(self, problem: Problem) -> None:
        super().add_problem(problem)
        is_hidden = self._is_quiet and is_harmless(problem.code)
        if self.counts[problem.code] <= EXAMPLES_PER_CODE and not is_hidden:
            say(str(problem))


@contextmanager
def reporting(
    run_settings: RunSettings, inputs: Sequence[str], options: dict[str, Any]
) -> Iterator[Context]:
    """The report is published with the output, or alone after a failure."""
    report, failure = run_settings.report, None
    # A bar would be torn by entries on the same terminal.
    is_clear = options.get("output") or options.get("out_dir") or not sys.stdout.isatty()
    with run_settings.started() as context:
        publication = context.publication
        saved = _SavedReport(options["report"], report, publication)
        rejects = options["rejects"] and publication.open(options["rejects"], "--rejects", Role.LOG)
        report.rejects = rejects
        if publication.claims:
            protect_inputs(inputs, context)
        try:
            with progress_bar(bool(is_clear) and not options["quiet"]) as report.on_progress:
                yield context
            publication.finish()
            context.reporter.add_plan(publication.take_plan())
            saved.stage()
            _commit(publication)
        except UsageError:
            raise
        except ConvertError as error:
            failure = error
            _save_after(error, saved, rejects, context)
    say_totals(report, is_quiet=options["quiet"], is_dry_run=run_settings.publishing.is_dry_run)
    if failure:
        raise failure


def _commit(publication: Publication) -> None:
    """Once files change, the run ends as a success, so a signal comes too late."""
    publication.commit(when_prepared=ignore_signals)


def _save_after(
    error: ConvertError, saved: "_SavedReport", rejects: object, context: Context
) -> None:
    context.reporter.fail(error)
    context.publication.withdraw(rejects)
    try:
        saved.stage()
        _commit(context.publication)
    except ConvertError as second:
        context.publication.withdraw()
        if str(second) != str(error):
            say(str(second))


class _SavedReport:
    def __init__(self, name: str | None, report: Report, publication: Publication) -> None:
        self._name = name
        self._report = report
        self._publication = publication
        location = locate_output(name)
        self._claim = location and publication.claim(Claim(location, "--report", Role.LOG))
        if self._claim:  # If it cannot be written, no work should be done.
            publication.stage(self._claim.location, self._claim)
            publication.withdraw()

    def stage(self) -> None:
        if not self._name:
            return
        claim, publication = self._claim, self._publication
        target = (
            publication.stage(claim.location, claim) if claim else publication.direct(self._name)
        )
        target.write(msgspec.json.format(to_json(self._report.to_dict())) + b"\n")
