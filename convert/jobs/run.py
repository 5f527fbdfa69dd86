"""A whole conversion: read, the stages in their order, write."""

from collections.abc import Iterable, Sequence
from typing import Self, Unpack

from msgspec import Struct

from convert import stages
from convert.context import Context, RunSettings
from convert.jobs.recompress import Recompression, RecompressOptions
from convert.options import Input, Output, flattened, refuse_unknown
from convert.reading import stream_of
from convert.reading.settings import ReadOptions, ReadSettings
from convert.report import Report
from convert.stages.stream import Step
from convert.writing.output import Result, write_stream
from convert.writing.settings import WriteOptions, WriteSettings


class RunOptions(ReadOptions, stages.StageOptions, WriteOptions, RecompressOptions):
    pass


def run_options() -> list[type]:
    return [RunOptions, *(stage.options for stage in stages.STAGES)]


def run(
    *inputs: Input | Iterable[Input],
    output: Output | None = None,
    report: Report | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Convert `inputs` to `output`, taking every option of the command as a keyword."""
    refuse_unknown(options, *run_options())
    run_settings = RunSettings.parse(options, report)
    is_sheet_alone = not inputs and may_be_sheet_alone(output, options)
    job = SheetAlone(options) if is_sheet_alone else parse_job(output, options, run_settings)
    with run_settings.started() as context:
        return job(flattened(inputs), context)


class Conversion(Struct, frozen=True):
    run_settings: RunSettings
    reading: ReadSettings
    steps: list[Step]
    writing: WriteSettings

    @classmethod
    def parse(cls, output: Output | None, options: RunOptions, run_settings: RunSettings) -> Self:
        return cls(
            run_settings,
            ReadSettings.parse(options),
            stages.parse_steps(stages.STAGES, options, run_settings.values),
            WriteSettings.parse(output, options, run_settings.values),
        )

    def __call__(self, inputs: Sequence[Input], context: Context) -> Result:
        stream = stages.staged(
            stream_of(inputs, self.reading, self.run_settings), self.steps, self.run_settings
        )
        return write_stream(stream, self.writing, context)


class SheetAlone:
    """Writes the rules of a redirect sheet, with no sitemap to read or to write."""

    def __init__(self, options: RunOptions) -> None:
        from convert.stages.rewriting.migration import Plan

        self._plan = Plan.parse(options)

    def __call__(self, inputs: Sequence[Input], context: Context) -> Result:
        from convert.stages.rewriting.migration import Migration

        assert self._plan
        Migration(self._plan, context).count_rows()
        return Result([], 0, context.reporter.report)


def may_be_sheet_alone(output: Output | None, options: RunOptions) -> bool:
    """Return whether the options are a whole job even without an input."""
    return output is None and bool(options.get("rewrite_map") and options.get("redirects"))


def parse_job(
    output: Output | None, options: RunOptions, run_settings: RunSettings
) -> Conversion | Recompression:
    if options.get("recompress"):
        return Recompression.parse(output, options)
    return Conversion.parse(output, options, run_settings)
