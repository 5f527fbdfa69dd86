"""Inputs to batches of entries."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import Unpack

from convert.model.batch import Batches
from convert.options import Input, flattened, refuse_unknown
from convert.reading.events import Found
from convert.reading.following import follow
from convert.reading.settings import ReadOptions, ReadSettings
from convert.report import Report
from convert.stages.context import Context, Shared
from convert.stages.stream import EntryStream


def read(
    *inputs: Input | Iterable[Input], report: Report | None = None, **options: Unpack[ReadOptions]
) -> EntryStream:
    """The entries of paths, URLs and open files, in order. Nothing is read until it is asked for.

    Without a `report`, an entry that would be left out raises.
    """
    refuse_unknown(options, ReadOptions)
    return stream_of(flattened(inputs), ReadSettings.parse(options), Shared.parse(options, report))


def stream_of(inputs: Sequence[Input], settings: ReadSettings, shared: Shared) -> EntryStream:
    def produce(context: Context) -> Batches:
        with closing(follow(inputs, settings, context)) as events:
            for event in events:
                if isinstance(event, Found) and not event.visit.is_followed:
                    yield event.batch

    return EntryStream(produce, shared, inputs=tuple(inputs))
