"""Writes one output: it takes a stream's batches, and stages the files that hold them.

`write_in_steps` shows the whole job. It chooses the fields (fields.py), fills the files
(splitting.py), and then asks whether they may be published (guards.py). No file
changes here; that happens when the run's `Publication` is committed.
"""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from convert.advice import advise
from convert.context import Context
from convert.errors import ConvertError, LossError, UsageError, quoted
from convert.formats import Setup
from convert.model.batch import Batch, Batches, BatchInfo
from convert.model.entry import Entry
from convert.report import OutputSummary, Report
from convert.stages.stream import EntryStream
from convert.storage.location import Staged
from convert.values import dates, urls
from convert.writing.fields import FieldChoice, are_fields_known
from convert.writing.file_set import FileSet
from convert.writing.settings import WriteSettings
from convert.writing.splitting import Splitter, StagedFiles

if TYPE_CHECKING:
    from convert.writing.flat_columns import FlatColumns


class Result(Struct):
    """What a job wrote."""

    files: list[Path | str]  # The shards come first, and their index last. A pipe gives none.
    written: int
    report: Report


class _Preview(NamedTuple):
    """What is known of the entries before the first is written."""

    info: BatchInfo
    newest: str | None  # The newest date among the entries that had to wait.
    flat_columns: "FlatColumns | None"
    batches: Iterator[Batch]  # All the entries, starting with those that had to wait.


def write_stream(stream: EntryStream, settings: WriteSettings, context: Context) -> Result:
    """Write a stream to its output, and stage the files in the run's publication."""
    with closing(write_in_steps(stream, settings, context)) as steps:
        while True:
            try:
                next(steps)
            except StopIteration as end:
                result: Result = end.value
                return result


def write_in_steps(
    stream: EntryStream, settings: WriteSettings, context: Context
) -> Generator[None, None, Result]:
    """Do what `write_stream` does, and pause after each batch."""
    # The inputs are closed before any file is replaced, as Windows demands.
    with stream, ExitStack() as stack:
        files = FileSet.of(settings.format, settings)
        staged = StagedFiles(files, settings, context.publication)
        preview = _look_ahead(stream, settings, context, stack)
        if preview.info.lists_sitemaps and files.format.for_sitemaps:
            files = FileSet.of(files.format.for_sitemaps, settings)
        fields = FieldChoice(files.format, preview.info, settings, preview.flat_columns)
        stylesheet = settings.stylesheet
        if files.location and not stylesheet:
            from convert.writing.previous import kept_stylesheet

            stylesheet = kept_stylesheet(files, stream.inputs, preview.info)
        setup = _setup(preview, fields, stylesheet, settings, context)
        splitter = Splitter(files, staged, settings.compression, setup)
        stack.callback(splitter.close)
        batches = preview.batches
        if settings.splitting.key:
            batches = _by_key(batches, splitter, setup, settings, context)
            stack.callback(batches.close)
        info = yield from _fill(batches, preview.info, fields, splitter, settings, context)
        stream.require_all_settled()
        fields.finish(context.reporter)
        splitter.finish()
    context.reporter.note_addresses(files.addresses(file.location for file in staged.files))
    context.publication.finish()
    removed, indexes = [], {}
    if files.location:
        from convert.writing.guards import Approval

        if files.index and splitter.listed:
            splitter.write_index(files.index)
        approval = Approval(splitter, info, settings, context)
        removed = list(map(str, approval.decide({*fields.unheld, *fields.unheld_keys})))
        indexes = splitter.first_addresses()
    summary = OutputSummary(splitter.written, fields.unheld, removed=removed, indexes=indexes)
    return result_of(staged.files, summary, context)


def result_of(staged: Sequence[Staged], summary: OutputSummary, context: Context) -> Result:
    """Take the unchanged files out of the publication, and list the output in the report."""
    unchanged = {
        str(each.location.public()) for each in context.publication.spare_unchanged(staged)
    }
    files = [each.location.public() for each in staged]
    summary = replace(summary, files=list(map(str, files)), unchanged=unchanged)
    context.publication.if_withdrawn(context.reporter.add_output(summary))
    return Result(files, summary.written, context.reporter.report)


def _look_ahead(
    stream: EntryStream, settings: WriteSettings, context: Context, stack: ExitStack
) -> _Preview:
    """Read on, keeping entries on disk, until the format knows all that its header needs.

    For most outputs the first batch is enough. Flat columns and Atom's date need every entry.
    """
    format = settings.format
    batches = stack.enter_context(closing(stream.open(context)))
    if format.sort_key or format.group_key:
        from convert.stages.sorting import in_order_of

        batches = stack.enter_context(
            closing(in_order_of(format, settings.base_url, batches, context))
        )
    flat_columns = None
    if settings.is_flat:
        from convert.writing.flat_columns import FlatColumns

        flat_columns = FlatColumns()
    needs_all = settings.is_flat or (format.needs_newest and not settings.updated)
    spill = None
    info, newest, first = BatchInfo(), None, list[Batch]()
    for batch in batches:
        info |= batch.info
        if batch.entries and not needs_all and are_fields_known(info, format, settings):
            first.append(batch)
            break
        batch.settle(None)
        if batch.entries:
            newest = dates.newest([newest, *(entry.lastmod for entry in batch.entries)])
            if flat_columns:
                flat_columns.add(batch.entries)
            if spill is None:
                from convert.storage.spill import EntrySpill

                spill = stack.enter_context(EntrySpill(context.temp_dir))
            spill.add(batch.entries)
    waiting = (Batch(entries, info) for entries in (spill.batches() if spill else ()))
    return _Preview(info, newest, flat_columns, chain(waiting, first, batches))


def _setup(
    preview: _Preview,
    fields: FieldChoice,
    stylesheet: str | None,
    settings: WriteSettings,
    context: Context,
) -> Setup:
    updated = settings.updated
    if settings.format.needs_newest and not updated:
        updated = preview.newest or dates.now()
        if not preview.newest:
            message = "no entry has a date, so the clock's is used"
            context.reporter.add("derived-value", message, advice=advise("see {}", updated=None))
    return Setup(
        context.reporter,
        fields.written,
        fields.columns,
        fields.aliases,
        settings.base_url,
        settings.title,
        stylesheet,
        updated,
        settings.guards_formulas,
        context.temp_dir,
        fields.paths,
        preview.flat_columns.overview if preview.flat_columns else None,
    )


def _by_key(
    batches: Iterable[Batch],
    splitter: Splitter,
    setup: Setup,
    settings: WriteSettings,
    context: Context,
) -> Batches:
    """Yield the entries key by key, and have the splitter begin new files for each key."""
    from convert.writing.keys import grouped

    assert settings.splitting.key
    # Each key's feed has its own date, so that one new entry changes no other feed.
    is_dated = settings.format.needs_newest and not settings.updated
    with closing(grouped(batches, settings.splitting.key, context, is_dated=is_dated)) as groups:
        for group, batch in groups:
            splitter.turn_to(group.label, group.newest or setup.updated)
            yield batch


def _fill(
    batches: Iterable[Batch],
    info: BatchInfo,
    fields: FieldChoice,
    splitter: Splitter,
    settings: WriteSettings,
    context: Context,
) -> Generator[None, None, BatchInfo]:
    """Hand each batch to the splitter, and return what is true of all of them."""
    format = settings.format
    for batch in batches:
        info |= batch.info
        if format.is_index and not settings.keeps_going:
            _refuse_pages(batch.entries)
        if format.for_sitemaps and info.lists_pages and info.lists_sitemaps:
            raise UsageError(
                f"with --no-follow, indexes and sitemaps cannot merge into one {format.name} file"
            )
        taken_before = splitter.taken
        try:
            for entries in fields.fitted(batch.entries, info, context.reporter):
                splitter.add(entries)
        except ConvertError:
            # The report counts up to the entry that ended the run, and no further.
            batch.settle(splitter.taken - taken_before + 1)
            raise
        batch.settle(None)
        yield
    return info


def _refuse_pages(entries: list[Entry]) -> None:
    """Fail if one of the entries for an index looks like a page."""
    for entry in entries:
        if not (entry.is_sitemap or urls.may_be_sitemap(entry.loc)):
            cause = f"{quoted(entry.loc, 200)} looks like a page, and an index lists sitemaps"
            text = "to list the input files, run `sitemap-convert index`, or else pass {}"
            advice = advise(text, keep_going=True)
            raise LossError(cause, advice, source=entry.file, line=entry.line, code="not-sitemaps")
