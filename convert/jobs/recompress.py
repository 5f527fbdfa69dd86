"""Changes a file's compression, and not a byte inside."""

from collections.abc import Sequence
from typing import Annotated, Any, Self, TypedDict

from msgspec import Struct

from convert.context import CodeOptions, Context, LossOptions, SpillOptions, StrictOptions
from convert.errors import UsageError
from convert.options import Input, Option, Output, flag, pick, with_values
from convert.reading.arguments import Sources
from convert.reading.protecting import protect_inputs
from convert.report import InputSummary
from convert.storage.claims import Role
from convert.storage.compression import Compression
from convert.storage.http.settings import NetworkOptions, NetworkSettings
from convert.storage.location import Staged
from convert.storage.publishing import PublishOptions
from convert.writing.guards import count_copy_for_the_plan, guard_copy
from convert.writing.output import Result, record
from convert.writing.settings import CompressionOptions, parse_compression


class RecompressOptions(TypedDict, total=False):
    recompress: Annotated[bool, Option("Change the compression, and not a byte inside.")]


_TAKEN = (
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
    output: Output | None
    compression: Compression
    network: NetworkSettings

    @classmethod
    def parse(cls, output: Output | None, options: Any) -> Self:
        for name in sorted(with_values(options).keys() - pick(options, *_TAKEN).keys()):
            raise UsageError(
                f"--recompress changes the compression alone, so it cannot take {flag(name)}"
            )
        network, compression = NetworkSettings.parse(options), parse_compression(output, options)
        return cls(output, compression, network)

    def __call__(self, inputs: Sequence[Input], context: Context) -> Result:
        if len(inputs) != 1:
            raise UsageError("--recompress takes one input, or several with --out-dir")
        protect_inputs(inputs, context)
        target = context.publication.open(self.output, "--output", Role.OUTPUT)
        sink = self.compression.wrap(target)
        with (
            Sources(inputs, self.network, context) as sources,
            sources.open(source := sources.input(inputs[0])) as content,
        ):
            summary = context.reporter.add_input(InputSummary(source.name))
            for piece in content.bytes:
                sink.write(piece)
                content.excuse_expansion()
        summary.bytes = content.size
        for problem in content.problems:
            context.reporter.tell(problem)
        sink.finish()
        if not isinstance(target, Staged):
            return record(context, [])
        if target.location.is_file() and target.location.identity() == source.identity():
            count_copy_for_the_plan(target, context)
        else:
            guard_copy(target, context)
        return record(context, [target])
