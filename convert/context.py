"""Holds what every step of a run needs: the common settings, the reporter and the publication.

A run is one execution, from opening the first input to committing the files. `RunSettings` is
parsed from the options that every function takes. Its `started` begins a run and gives the
`Context`, which is then passed down to each reader, stage and writer.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Self, TypedDict, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from convert.advice import advise
from convert.errors import COMMAND_CODES, EFFECTS, ConvertError, Effect, UsageError, quoted
from convert.model.settings import ValueOptions, ValueSettings
from convert.options import FilePath, Input, Option, Strings, comma_list
from convert.report import Codes, Report, Reporter
from convert.storage.publishing import Publication, PublishSettings

_T = TypeVar("_T")
_LOSSES = frozenset((Effect.FINDING, Effect.LEFT_OUT, Effect.FAILURE))
_ALL_BUT_NOTES = frozenset(Effect) - {Effect.NOTE}


class SpillOptions(TypedDict, total=False):
    temp_dir: Annotated[FilePath | None, Option("Keep temporary files in this folder.", "DIR")]


class StrictOptions(TypedDict, total=False):
    strict: Annotated[bool, Option("Fail at the first repair or anything left out.")]


class LossOptions(TypedDict, total=False):
    keep_going: Annotated[bool, Option("Skip broken inputs, and publish despite losses.")]


class CodeOptions(TypedDict, total=False):
    ignore: Annotated[
        Strings, Option("Accept problems with this code in silence.", "CODE", is_repeatable=True)
    ]
    fail_on: Annotated[
        Strings, Option("Fail if there is a problem with this code.", "CODE", is_repeatable=True)
    ]


class CommonOptions(ValueOptions, SpillOptions, StrictOptions, CodeOptions):
    """The options that every function of the API takes."""


class Context(Struct, frozen=True):
    """One run in progress."""

    reporter: Reporter
    values: ValueSettings
    temp_dir: Path | None
    publication: Publication
    # The entries go to the caller's own code, and from there perhaps to any output.
    is_iterated: bool = False
    inputs: tuple[Input, ...] = ()  # The inputs of the stream that a stage works on.
    # The run converts one input of --out-dir. The batch reports what concerns all the inputs.
    is_task: bool = False

    def under(self, run_settings: "RunSettings") -> Self:
        """Return the context for a step that was given settings of its own, which come first."""
        values = run_settings.values.or_else(self.values)
        return replace(self, values=values, temp_dir=run_settings.temp_dir or self.temp_dir)


# The run that is taking entries from the caller's own code right now.
_PULLING: ContextVar[Context | None] = ContextVar("pulling", default=None)


def pulled_for(context: Context, items: Iterator[_T]) -> Iterator[_T]:
    """Yield items that the caller's code makes. A stream that it loops over joins this run."""
    while True:
        token = _PULLING.set(context)
        try:
            item = next(items, None)
        finally:
            _PULLING.reset(token)
        if item is None:
            return
        yield item


class RunSettings(Struct, frozen=True):
    """The settings that concern a whole run.

    In a chain such as `write(dedupe(read(...)))`, each call has its own, and takes over from the
    calls before it whatever it does not set. The run then starts from the last call's.
    """

    report: Report
    is_watched: bool  # The caller has the report, so a loss need not raise.
    warns: bool  # The caller has no report, so what does not raise issues a warning.
    is_strict: bool
    values: ValueSettings
    temp_dir: Path | None
    codes: Codes
    publishing: PublishSettings

    @classmethod
    def parse(cls, options: CommonOptions, report: Report | None, *, command: str = "") -> Self:
        """Parse the options. A `command` that has problem codes of its own gives its name."""
        temp_dir = options.get("temp_dir")
        if temp_dir is not None and not os.path.isdir(temp_dir):
            raise UsageError(f"--temp-dir {temp_dir} is not a folder")
        return cls(
            report or Report(),
            report is not None,
            report is None,
            bool(options.get("strict")),
            ValueSettings.parse(options),
            None if temp_dir is None else Path(temp_dir),
            _parse_codes(options, command),
            PublishSettings.parse(options),
        )

    def inheriting(self, upstream: Self) -> Self:
        return type(self)(
            self.report if self.is_watched else upstream.report,
            self.is_watched or upstream.is_watched,
            self.warns and upstream.warns,
            self.is_strict or upstream.is_strict,
            self.values.or_else(upstream.values),
            self.temp_dir or upstream.temp_dir,
            self.codes | upstream.codes,
            self.publishing | upstream.publishing,
        )

    @contextmanager
    def started(self) -> Iterator[Context]:
        """Begin a run. Its files are published if the `with` block ends without an exception."""
        refused = frozenset[Effect]() if self.is_watched else _LOSSES
        if self.is_strict:
            refused = _ALL_BUT_NOTES
        reporter = Reporter(self.report, refused, self.codes, warns=self.warns)
        try:
            with Publication(self.temp_dir, self.publishing) as publication:
                yield Context(reporter, self.values, self.temp_dir, publication)
                reporter.add_plan(publication.take_plan())
        except ConvertError as error:
            reporter.worded(error)
            raise

    @contextmanager
    def started_for_a_loop(self) -> Iterator[Context]:
        """Begin the run of a stream that the caller's code loops over.

        If that code feeds another run, such as a `write`, the two share their account for the
        guards, and publish their files together.
        """
        outer = _PULLING.get()
        publishing = self.publishing | outer.publication.settings if outer else self.publishing
        with replace(self, publishing=publishing).started() as context:
            context.reporter.continue_unwritten(outer.reporter.account if outer else None)
            yield replace(context, is_iterated=True)
            if outer := _PULLING.get():
                outer.reporter.add_plan(context.publication.take_plan())
                outer.publication.adopt(context.publication)


def _parse_codes(options: CodeOptions, command: str) -> Codes:
    ignored = _known_codes(options.get("ignore"), "--ignore")
    failing = _known_codes(options.get("fail_on"), "--fail-on")
    for code in sorted(ignored):
        if EFFECTS.get(code) is Effect.FAILURE:
            cause = f"{code} is a failure, which cannot be ignored"
            raise UsageError(cause, advise("see {}", keep_going=True))
        if code in failing:
            raise UsageError(f"{code} is named by both --ignore and --fail-on; pass one of them")
    for code in sorted(failing):
        # Such a code never comes here, so the user would rely on a test that cannot fail.
        if (owner := COMMAND_CODES.get(code, command)) != command:
            advice = advise("pass {} to " + owner, fail_on=code)
            raise UsageError(f"only {owner} looks for {code}", advice)
    return Codes(ignored, failing)


def _known_codes(value: Strings | None, option: str) -> frozenset[str]:
    codes, known = comma_list(value), [*EFFECTS, *COMMAND_CODES]
    for code in codes:
        if code not in known:
            from difflib import get_close_matches

            close = get_close_matches(code, known, 1)
            advice = f"did you mean {close[0]}?" if close else "docs/problems.md lists the codes"
            raise UsageError(f"{option} names {quoted(code)}, which is no problem code; {advice}")
    return frozenset(codes)
