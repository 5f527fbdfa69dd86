"""What travels down through a run: the report, the shared settings and the publication."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Self, TypedDict

from msgspec import Struct
from msgspec.structs import replace

from convert.errors import Effect, UsageError
from convert.model.settings import ValueOptions, ValueSettings
from convert.options import FilePath, Input, Option
from convert.report import Ledger, Report, Reporter
from convert.storage.publishing import Publication

_LOSSES = frozenset((Effect.FINDING, Effect.LEFT_OUT))
_ALL_BUT_NOTES = frozenset(Effect) - {Effect.NOTE}


class SpillOptions(TypedDict, total=False):
    temp_dir: Annotated[FilePath | None, Option("Where to spill. Default: the system's.", "DIR")]


class StrictOptions(TypedDict, total=False):
    strict: Annotated[bool, Option("Fail at the first repair or anything left out.")]


class LossOptions(TypedDict, total=False):
    keep_going: Annotated[bool, Option("Pass broken inputs and guards, and keep what is whole.")]


class SharedOptions(ValueOptions, SpillOptions, StrictOptions):
    """Every function takes these."""


class Context(Struct, frozen=True):
    reporter: Reporter
    values: ValueSettings
    temp_dir: Path | None
    publication: Publication
    # The entries go to the caller's own code, and from there perhaps to any output.
    is_iterated: bool = False
    inputs: tuple[Input, ...] = ()  # Of the stream that a stage works on.

    @property
    def report(self) -> Report:
        return self.reporter.report

    def under(self, shared: "Shared") -> Self:
        """For a step that was given settings of its own."""
        values = shared.values.or_else(self.values)
        return replace(self, values=values, temp_dir=shared.temp_dir or self.temp_dir)


class Shared(Struct, frozen=True):
    """What one call gave for the whole run, which starts from the last call's."""

    report: Report
    is_watched: bool  # The caller has the report, so a loss need not raise.
    is_strict: bool
    values: ValueSettings
    temp_dir: Path | None

    @classmethod
    def parse(cls, options: SharedOptions, report: Report | None) -> Self:
        temp_dir = options.get("temp_dir")
        if temp_dir is not None and not os.path.isdir(temp_dir):
            raise UsageError(f"--temp-dir {temp_dir} is not a folder")
        return cls(
            report or Report(),
            report is not None,
            bool(options.get("strict")),
            ValueSettings.parse(options),
            None if temp_dir is None else Path(temp_dir),
        )

    def inheriting(self, upstream: Self) -> Self:
        return type(self)(
            self.report if self.is_watched else upstream.report,
            self.is_watched or upstream.is_watched,
            self.is_strict or upstream.is_strict,
            self.values.or_else(upstream.values),
            self.temp_dir or upstream.temp_dir,
        )

    @contextmanager
    def started(self, ledger: Ledger | None = None) -> Iterator[Context]:
        """A run, whose files are published if the block ends well."""
        refused = _ALL_BUT_NOTES if self.is_strict else frozenset() if self.is_watched else _LOSSES
        reporter = Reporter(self.report, Ledger() if ledger is None else ledger, refused)
        with Publication(self.temp_dir) as publication:
            yield Context(reporter, self.values, self.temp_dir, publication)
