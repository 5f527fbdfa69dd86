"""Entries to files."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain
from operator import sub
from pathlib import Path
from typing import Unpack

import msgspec

from convert.errors import LossError, OutputError, UsageError
from convert.formats import Format, Job
from convert.formats.sitemap import INDEX, XML
from convert.model.entry import Entry
from convert.options import Output, WriteOptions, refuse_unknown
from convert.report import Report
from convert.stages.ordering import sorted_by, spooled
from convert.stages.stream import Entries, EntryStream, Origin, as_stream
from convert.storage.publishing import Publication, StagedFile
from convert.storage.sources import identity
from convert.storage.spill import Tape, check_temp_dir
from convert.values import dates
from convert.writing.destination import Destination, output_format
from convert.writing.fields import FieldChoice
from convert.writing.sharding import Splitter


class Result(msgspec.Struct):
    files: list[Path]  # Shards first, their index last. Empty for a pipe or an open file.
    written: int
    report: Report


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
    return write_stream(as_stream(entries, report, options), output, options)


def check_options(output: Output | None, options: WriteOptions) -> Format:
    """Refuse wrong options before any input is read."""
    row = output_format(output, options)
    Destination(output, row, options, ())
    check_temp_dir(options.get("temp_dir"))
    if updated := options.get("updated"):
        dates.from_option(updated, "--updated")
    return row


def write_stream(
    stream: EntryStream,
    output: Output | None,
    options: WriteOptions,
    neighbours: Collection[str] = (),
) -> Result:
    origin, report = stream.origin, stream.origin.report
    with ExitStack() as stack:
        stack.enter_context(stream)
        row = asked = check_options(output, options)
        origin.publication = publication = stack.enter_context(Publication())
        batches, newest = _prepared(stream, row, options, stack)
        first = next(batches, [])
        if row is XML and origin.lists_sitemaps:
            row = INDEX
        destination = Destination(output, row, options, neighbours)
        fields = FieldChoice(row, origin, options)
        assert row.writer
        job = Job(report, options, fields.written, fields.columns, fields.aliases, newest)
        splitter = Splitter(row.writer(job), destination, publication)
        for batch in chain([first] if first else [], batches):
            splitter.add(fields.fit(batch))
        if row is not asked and not origin.lists_sitemaps:
            raise UsageError(
                "with --no-follow, indexes and sitemaps cannot merge into one XML file"
            )
        if not splitter.written and not options.get("allow_empty"):
            _refuse_empty(destination)
        fields.finish()
        splitter.finish()
        files = [target.path for target in splitter.targets if isinstance(target, StagedFile)]
        stale = destination.stale_shards(splitter.shard_count)
        if not options.get("keep_going"):
            _refuse_losses(origin, files + stale)
    for path in stale:
        with suppress(OSError):
            path.unlink()
    report.files += map(str, files)
    return Result(files, splitter.written, report)


def _prepared(
    stream: EntryStream, row: Format, options: WriteOptions, stack: ExitStack
) -> tuple[Iterator[list[Entry]], str | None]:
    """The batches that are not empty, as the format needs them, and the newest date if it does."""
    batches: Iterator[list[Entry]] = stream.batches()
    newest = None
    if row.sort_key:
        batches = sorted_by(batches, row.sort_key, options.get("temp_dir"))
        stack.callback(batches.close)
    if row.needs_newest and not options.get("updated"):
        batches, newest = spooled(batches, stack.enter_context(Tape(options.get("temp_dir"))))
    return filter(None, batches), newest


def _refuse_empty(destination: Destination) -> None:
    if destination.path and destination.format.is_published:
        message = "there are no entries to write; if that is meant, pass --allow-empty"
        raise OutputError(message, source=str(destination.path), code="no-entries")


def _refuse_losses(origin: Origin, replaced: Sequence[Path]) -> None:
    """A run that lost too much must not replace good files."""
    report = origin.report
    read, left_out, losses = map(sub, report.tally, origin.earlier)
    if not (replaced and losses):
        return
    if any(identity(path) in report.input_identities for path in replaced):
        what = "something was left out, and the output would overwrite the input"
    elif left_out * 10 > read:
        what = f"{left_out:,} of {read:,} entries were left out, which is over a tenth"
    else:
        return
    raise LossError(f"{what}; to write anyway, pass --keep-going", source=str(replaced[0]))
