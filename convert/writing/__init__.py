"""Turns a stream of entries into files, or into bytes for the caller.

This module has the public `write` and `encode`. Both hand their work to output.py, which is the
place to start reading.
"""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from typing import IO, Annotated, Unpack

from msgspec.structs import replace

from convert import limits
from convert.api import public
from convert.context import CommonOptions, RunSettings
from convert.options import Option, Output, pick
from convert.report import Report
from convert.stages.caller_entries import Entries, as_stream
from convert.stages.stream import EntryStream
from convert.writing.output import Result, write_in_steps, write_stream
from convert.writing.settings import CompressionOptions, ContentOptions, WriteOptions, WriteSettings

_CHUNK_SIZE = limits.MIB // 4
_MOST_IN_MEMORY = 4 * limits.MIB


class EncodeOptions(ContentOptions, CompressionOptions, CommonOptions, total=False):
    no_split: Annotated[bool, Option("Go past the protocol's limits for one file.")]


@public(WriteOptions)
def write(
    entries: Entries,
    output: Output | None = None,
    *,
    report: Report | None = None,
    **options: Unpack[WriteOptions],
) -> Result:
    """Write entries, URLs or dicts to a path or an open file; without one, to standard output.

    Files change only if all goes well. `report` defaults to the one that `read` was given.
    """
    run_settings = RunSettings.parse(options, report)
    stream = as_stream(entries, run_settings)
    run_settings = run_settings.inheriting(stream.run_settings)
    settings = WriteSettings.parse(output, options, run_settings.values)
    with ExitStack() as stack:
        context = stack.enter_context(run_settings.started())
        # Entries that came through the caller's code may stem from anything that it has read.
        if not stream.is_direct:
            context.reporter.continue_unwritten()
            stack.callback(context.reporter.forget_unwritten)
        return write_stream(stream, settings, context)


@public(EncodeOptions)
def encode(
    entries: Entries, *, report: Report | None = None, **options: Unpack[EncodeOptions]
) -> Generator[bytes]:
    """Return a generator of the bytes that `write` would put in one file of the format `to`.

    A wrong option raises at once. Entries are read only as chunks are taken, and a failure raises
    from the generator. Closing the generator releases the inputs and any temporary files.
    """
    run_settings = RunSettings.parse(options, report)
    stream = as_stream(entries, run_settings)
    run_settings = run_settings.inheriting(stream.run_settings)
    settings = WriteSettings.parse(None, pick(options, EncodeOptions), run_settings.values)
    return _chunks(stream, settings, run_settings)


def _chunks(
    stream: EntryStream, settings: WriteSettings, run_settings: RunSettings
) -> Generator[bytes]:
    from tempfile import SpooledTemporaryFile

    # Some formats, such as xlsx, write the whole file in their last step. That goes to disk.
    folder = str(run_settings.temp_dir) if run_settings.temp_dir else None
    with SpooledTemporaryFile(_MOST_IN_MEMORY, dir=folder) as buffer:
        settings = replace(settings, output=buffer)
        with (
            run_settings.started() as context,
            closing(write_in_steps(stream, settings, context)) as steps,
        ):
            for _ in steps:
                yield from _emptied(buffer)
        # The end comes only once the run has passed, so that a failed output never looks whole.
        yield from _emptied(buffer)


def _emptied(buffer: IO[bytes]) -> Iterator[bytes]:
    """Yield what the buffer holds, and leave it empty."""
    buffer.seek(0)
    while chunk := buffer.read(_CHUNK_SIZE):
        yield chunk
    buffer.seek(0)
    buffer.truncate()
