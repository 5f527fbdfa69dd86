"""The stage for --limit. It stops the reading, and no problem past the last entry is reported."""

from functools import partial
from typing import Annotated, TypedDict, Unpack

from convert.context import CommonOptions, Context
from convert.errors import UsageError
from convert.model.batch import Batch, Batches
from convert.model.settings import ValueSettings
from convert.options import Option
from convert.report import Report
from convert.stages.caller_entries import Entries
from convert.stages.stage import InDiff, Stage
from convert.stages.stream import EntryStream, Step


class LimitOptions(TypedDict, total=False):
    limit: Annotated[int | None, Option("Stop after this many entries.", "N", type=int)]


def limit(
    entries: Entries, count: int, *, report: Report | None = None, **options: Unpack[CommonOptions]
) -> EntryStream:
    """Return the first `count` entries. Reading stops there."""
    return STAGE.apply(entries, report, {**options, "limit": count})


def _parse(options: LimitOptions, _: ValueSettings) -> Step | None:
    if (count := options.get("limit")) is None:
        return None
    if count < 0:
        raise UsageError("--limit takes a number from zero")
    return partial(_first, count)


def _first(count: int, batches: Batches, context: Context) -> Batches:
    wanted = count
    while wanted and (batch := next(batches, None)) is not None:
        size = min(len(batch.entries), wanted)
        wanted -= size
        yield batch if wanted else _cut(batch, size)
    if not wanted:
        context.publication.note_limit(count)


def _cut(batch: Batch, count: int) -> Batch:
    return Batch(batch.entries[:count], batch.info, lambda stop: batch.settle(stop or count))


STAGE = Stage("Order", LimitOptions, _parse, InDiff.RESULT)
