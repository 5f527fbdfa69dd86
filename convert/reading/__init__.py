"""Reads inputs as a stream of entries, which is the first part of every conversion.

`inputs` opens each argument, `visiting` reads one source, and `following` goes from an index to the
sources that it lists, which `children` finds. `fetching` turns URLs into sources.
"""

from collections.abc import Sequence
from contextlib import closing
from typing import Any, Unpack

from convert.api import public
from convert.context import Context, RunSettings
from convert.model.batch import Batches
from convert.options import Input, flattened
from convert.reading.following import follow
from convert.reading.settings import ReadOptions, ReadSettings
from convert.reading.visiting import Found
from convert.report import Report
from convert.stages.caller_entries import Entries, as_stream, is_file, peek_for_rows
from convert.stages.stream import EntryStream


@public(ReadOptions)
def read(
    *inputs: Input | Entries, report: Report | None = None, **options: Unpack[ReadOptions]
) -> EntryStream:
    """Return the entries of paths, URLs, bytes and open files, in order, as a lazy stream.

    The one input may also be a data frame or an iterable of rows, whose columns `column` can name.
    Without a `report`, an entry that would be left out raises.
    """
    settings, run_settings = ReadSettings.parse(options), RunSettings.parse(options, report)
    arguments: list[Any] = list(inputs)
    if len(arguments) == 1 and not is_file(arguments[0]):
        arguments[0], has_rows = peek_for_rows(arguments[0])
        if has_rows:
            return as_stream(arguments[0], run_settings, settings.chosen_columns)
    return stream_of(flattened(arguments), settings, run_settings)


def stream_of(
    inputs: Sequence[Input], settings: ReadSettings, run_settings: RunSettings
) -> EntryStream:
    """Return a lazy stream of the inputs' entries, with each index replaced by its children."""

    def produce(context: Context) -> Batches:
        with closing(follow(inputs, settings, context)) as events:
            for event in events:
                if isinstance(event, Found) and not event.visit.is_followed:
                    yield event.batch

    return EntryStream(produce, run_settings, inputs=tuple(inputs))
