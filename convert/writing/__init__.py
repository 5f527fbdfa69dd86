"""Batches of entries to files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Unpack

from convert.options import Output, refuse_unknown
from convert.report import Ledger, Report
from convert.stages.context import Context, Shared
from convert.stages.given import Entries, as_stream
from convert.stages.stream import EntryStream
from convert.writing.output import write_stream
from convert.writing.result import Result
from convert.writing.settings import WriteOptions, WriteSettings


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
    refuse_unknown(options, WriteOptions)
    shared = Shared.parse(options, report)
    stream = as_stream(entries, shared)
    shared = shared.inheriting(stream.shared)
    settings = WriteSettings.parse(output, options, shared.values)
    with _started(shared, stream) as context:
        return write_stream(stream, settings, context)


@contextmanager
def _started(shared: Shared, stream: EntryStream) -> Iterator[Context]:
    """Entries that came through the caller's hands answer for all read since the last `write`."""
    if stream.is_direct:
        with shared.started() as context:
            yield context
        return
    try:
        with shared.started(shared.report.unwritten) as context:
            yield context
    finally:
        shared.report.unwritten = Ledger(shared.report.totals())
