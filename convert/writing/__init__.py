"""Batches of entries to files."""

from contextlib import ExitStack
from typing import Unpack

from convert.context import RunSettings
from convert.options import Output, refuse_unknown
from convert.report import Report
from convert.stages.caller_entries import Entries, as_stream
from convert.writing.output import Result, write_stream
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
