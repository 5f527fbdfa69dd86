"""Gives an output to the caller as chunks of bytes, for a web view or an upload."""

from collections.abc import Generator, Iterator
from contextlib import closing
from typing import IO, Annotated, Unpack

from msgspec.structs import replace

from convert import limits
from convert.context import CommonOptions, RunSettings
from convert.options import Option, pick, refuse_unknown
from convert.report import Report
from convert.stages.caller_entries import Entries, as_stream
from convert.stages.stream import EntryStream
from convert.writing.output import write_in_steps
from convert.writing.settings import CompressionOptions, ContentOptions, WriteSettings

_CHUNK_SIZE = limits.MIB // 4
_MOST_IN_MEMORY = 4 * limits.MIB


class EncodeOptions(ContentOptions, CompressionOptions, CommonOptions, total=False):
    no_split: Annotated[bool, Option("Go past the protocol's limits for one file.")]


def encode(
    entries: Entries, *, report: Report | None = None, **options: Unpack[EncodeOptions]
) -> Generator[bytes]:
    """Return a generator of the bytes that `write` would put in one file of the format `to`.

    A wrong option raises at once. Entries are read only as chunks are taken, and a failure raises
    from the generator. Closing the generator releases the inputs and any temporary files.
    """
    refuse_unknown(options, EncodeOptions)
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
