"""Whole jobs, as the command runs them: read, the stages in their order, write."""

from collections.abc import Collection, Iterable
from typing import Any, Unpack

from convert.errors import UsageError
from convert.jobs.recompress import recompress
from convert.options import (
    DiffOptions,
    Input,
    Output,
    ReadOptions,
    RewriteOptions,
    RunOptions,
    SelectOptions,
    Strings,
    WriteOptions,
    flag,
    flattened,
    is_input,
    pick,
    refuse_unknown,
)
from convert.reading.following import read
from convert.report import Report
from convert.stages.comparing import compare
from convert.stages.deduping import dedupe
from convert.stages.ordering import limit, sort
from convert.stages.rewriting import rewrite
from convert.stages.selecting import select
from convert.stages.stream import Entries, EntryStream, as_stream, report_for
from convert.values import dates
from convert.writing.output import Result, write_stream


def run(
    *inputs: Input | Iterable[Input],
    output: Output | None = None,
    report: Report | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Convert `inputs` to `output`, taking every option of the command as a keyword."""
    refuse_unknown(options, RunOptions)
    return run_job(flattened(inputs), output, report_for(report, options), options)


def run_job(
    inputs: list[Input],
    output: Output | None,
    report: Report,
    options: RunOptions,
    neighbours: Collection[str] = (),
) -> Result:
    if options.get("recompress"):
        return recompress(inputs, output, report, options)
    stream = staged(read(*inputs, report=report, **pick(options, ReadOptions)), options)
    return write_stream(stream, output, pick(options, WriteOptions), neighbours)


def staged(stream: EntryStream, options: RunOptions) -> EntryStream:
    stream = _rewritten(_selected(stream, options), options)
    if options.get("dedupe"):
        stream = dedupe(stream, options.get("keep") or "merge", temp_dir=options.get("temp_dir"))
    elif options.get("keep"):
        raise UsageError("--keep needs --dedupe")
    return _ordered(stream, options)


def diff(
    old: Input | Entries,
    new: Input | Entries,
    *,
    only: Strings = (),
    report: Report | None = None,
    **options: Unpack[DiffOptions],
) -> EntryStream:
    """The entries that were added, removed or changed, each with its `status`.

    Both sides are selected from, and then `old` alone is rewritten.
    """
    refuse_unknown(options, DiffOptions)
    if old == new == "-":
        raise UsageError("standard input can be read only once")
    given = [side.origin.report for side in (new, old) if isinstance(side, EntryStream)]
    report = report_for(report or next(iter(given), None), options)
    sides: list[Any] = [old, new]
    before, after = (
        _selected(
            read(side, report=report, **pick(options, ReadOptions))
            if is_input(side)
            else as_stream(side, report, options),
            options,
        )
        for side in sides
    )
    return _ordered(
        compare(_rewritten(before, options), after, only, options.get("temp_dir")), options
    )


def _selected(stream: EntryStream, options: DiffOptions) -> EntryStream:
    conditions = pick(options, SelectOptions)
    for name in conditions.keys() & {"since", "until"}:
        day = dates.from_option(conditions[name], flag(name), options.get("date_order"))
        zone = dates.zone(options.get("timezone"))
        conditions[name] = dates.in_zone(day, zone) if zone else day
    return select(stream, **conditions) if conditions else stream


def _rewritten(stream: EntryStream, options: DiffOptions) -> EntryStream:
    changes = pick(options, RewriteOptions)
    return rewrite(stream, temp_dir=options.get("temp_dir"), **changes) if changes else stream


def _ordered(stream: EntryStream, options: DiffOptions) -> EntryStream:
    if by := options.get("sort"):
        reverse = bool(options.get("reverse"))
        stream = sort(stream, by, reverse=reverse, temp_dir=options.get("temp_dir"))
    elif options.get("reverse"):
        raise UsageError("--reverse needs --sort")
    count = options.get("limit")
    return stream if count is None else limit(stream, count)
