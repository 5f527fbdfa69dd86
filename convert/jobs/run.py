"""Runs the main command. Start here to follow a conversion from its options to its output.

A `Conversion` reads, applies the stages in order, and writes. With --recompress, the same command
does a `Recompression` instead.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Annotated, Any, TypedDict, Unpack

from msgspec import Struct
from msgspec.structs import replace

from convert import stages
from convert.advice import flag
from convert.api import public
from convert.context import (
    CodeOptions,
    Context,
    LossOptions,
    RunSettings,
    SpillOptions,
    StrictOptions,
)
from convert.errors import UsageError
from convert.options import Input, Option, Output, flattened, pick, with_values
from convert.reading import stream_of
from convert.reading.inputs import Sources, may_use_workers, protect_inputs
from convert.reading.settings import ReadOptions, ReadSettings
from convert.report import InputSummary, OutputSummary, Report
from convert.stages.options import StageOptions
from convert.stages.stage import LoneJob, Stage
from convert.stages.stream import Step
from convert.storage.compression import Compression
from convert.storage.location import Staged
from convert.storage.network import NetworkOptions, NetworkSettings
from convert.storage.publishing import FileRole, PublishOptions
from convert.writing.output import Result, result_of, write_stream
from convert.writing.settings import (
    CompressionOptions,
    WriteOptions,
    WriteSettings,
    parse_compression,
)


class RecompressOptions(TypedDict, total=False):
    recompress: Annotated[
        bool, Option("Change the compression, and not a byte inside.", is_usual=True)
    ]


class RunOptions(ReadOptions, StageOptions, WriteOptions, RecompressOptions):
    pass


def run_options() -> list[type]:
    return [RunOptions, *stages.option_groups()]


@public(*run_options())
def run(
    *inputs: Input | Iterable[Input],
    output: Output | None = None,
    report: Report | None = None,
    jobs: int = 1,
    **options: Unpack[RunOptions],
) -> Result:
    """Convert `inputs` to `output`, taking every option of the command as a keyword.

    With `jobs`, that many processes share the reading of large local files. The result is the same.
    """
    run_settings = RunSettings.parse(options, report)
    if not inputs and output is None and (alone := lone_job(options)):
        with run_settings.started() as context:
            alone(context)
        return Result([], 0, run_settings.report)
    job = parse_job(output, options, run_settings, jobs)
    with run_settings.started() as context:
        return job(flattened(inputs), context)


class Conversion(Struct, frozen=True):
    run_settings: RunSettings
    reading: ReadSettings
    steps: list[Step]
    writing: WriteSettings
    jobs: int | None = 1  # With None, the size of the input and the number of cores decide.

    def __call__(self, inputs: Sequence[Input], context: Context) -> Result:
        reading = self.reading
        with ExitStack() as stack:
            if self.jobs != 1 and may_use_workers(inputs):
                from convert.jobs.cores import ReadAhead

                workers = stack.enter_context(closing(ReadAhead(self.jobs, reading, context)))
                reading = replace(reading, workers=workers)
            stream = stream_of(inputs, reading, self.run_settings)
            stream = stages.chain_steps(stream, self.steps, self.run_settings)
            return write_stream(stream, self.writing, context)


_RECOMPRESS_TAKES = (
    RecompressOptions,
    CompressionOptions,
    NetworkOptions,
    PublishOptions,
    SpillOptions,
    StrictOptions,
    CodeOptions,
    LossOptions,
)


class Recompression(Struct, frozen=True):
    """Changes a file's compression, and not a byte inside."""

    output: Output | None
    compression: Compression
    network: NetworkSettings

    def __call__(self, inputs: Sequence[Input], context: Context) -> Result:
        if len(inputs) != 1:
            raise UsageError("--recompress takes one input, or several with --out-dir")
        protect_inputs(inputs, context)
        target = context.publication.open(self.output, "--output", FileRole.OUTPUT)
        sink = self.compression.wrap(target)
        with Sources(inputs, self.network, context) as sources:
            source = sources.input(inputs[0])
            with sources.open(source) as content:
                summary = context.reporter.add_input(InputSummary(source.name))
                for piece in content.bytes:
                    sink.write(piece)
                    content.excuse_expansion()
        summary.bytes = content.size
        for problem in content.problems:
            context.reporter.tell(problem)
        sink.finish()
        if not isinstance(target, Staged):
            return result_of([], OutputSummary(0), context)
        from convert.writing.guards import approve_copy

        approve_copy(target, source, context)
        return result_of([target], OutputSummary(0), context)


def for_stages(options: RunOptions) -> Any:
    """Return the options as the stages take them. A stage cannot open an input by itself."""
    if not any(map(options.get, stages.TABLE_OPTIONS)):
        return options
    from convert.jobs.join import with_tables

    return with_tables(options)


def lone_job(options: RunOptions) -> LoneJob | None:
    """Return the job that a stage makes of these options if there is no input and no output."""
    asked = (stage for stage in stages.STAGES if stage.is_asked(options))
    return next(filter(None, (stage.lone_job and stage.lone_job(options) for stage in asked)), None)


def parse_job(
    output: Output | None,
    options: RunOptions,
    run_settings: RunSettings,
    jobs: int | None = 1,
    in_front: Mapping[Stage, Step] | None = None,
) -> Conversion | Recompression:
    """Return the job that the options ask for. `in_front` has steps to put before some stages."""
    if jobs is not None and jobs < 1:
        raise UsageError("--jobs takes a number above zero")
    if not options.get("recompress"):
        reading = ReadSettings.parse(options)
        values = run_settings.values
        steps = stages.parse_steps(stages.STAGES, for_stages(options), values, in_front)
        writing = WriteSettings.parse(output, options, values)
        return Conversion(run_settings, reading, steps, writing, jobs)
    if others := with_values(options).keys() - pick(options, *_RECOMPRESS_TAKES).keys():
        raise UsageError(
            f"--recompress changes the compression alone, so it cannot take {flag(min(others))}"
        )
    network = NetworkSettings.parse(options)
    return Recompression(output, parse_compression(output, options), network)
