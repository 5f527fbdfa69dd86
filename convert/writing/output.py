"""Writes one output: it takes a stream's batches, and stages the files that hold them.

`write_in_steps` shows the whole job. It chooses the fields (fields.py), fills the files
(splitting.py), and then asks whether they may be published (ownership.py and guards.py). No file
changes here; that happens when the run's `Publication` is committed.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from convert.context import Context
from convert.errors import ConvertError, UsageError
from convert.formats import Format, Setup
from convert.model.batch import Batch, Batches, BatchInfo
from convert.report import OutputSummary, Report
from convert.stages.sorting import by_first_of, sorted_by
from convert.stages.stream import EntryStream
from convert.storage.location import Staged
from convert.storage.spill import EntrySpill
from convert.values import dates
from convert.writing.fields import FieldChoice, are_fields_known
from convert.writing.file_set import FileSet, refuse_wrong_address
from convert.writing.guards import Draft, guard, refuse_pages
from convert.writing.ownership import OwnFiles
from convert.writing.previous import KEYED_MARK, kept_stylesheet
from convert.writing.settings import WriteSettings
from convert.writing.splitting import Splitter, StagedFiles

if TYPE_CHECKING:
    from convert.writing.flat_columns import FlatColumns


class Result(Struct):
    """What a job wrote."""

    files: list[Path | str]  # The shards come first, and their index last. A pipe gives none.
    written: int
    report: Report


class OpenOutput(NamedTuple):
    """An output whose fields are chosen, and which is about to get its first entry."""

    format: Format
    fields: FieldChoice
    setup: Setup
    splitter: Splitter


class _Preview(NamedTuple):
    """What is known of the entries before the first is written."""

    info: BatchInfo
    newest: str | None  # The newest date among the entries that had to wait.
    flat_columns: "FlatColumns | None"
    batches: Iterator[Batch]  # All the entries, starting with those that had to wait.


def write_stream(
    stream: EntryStream,
    settings: WriteSettings,
    context: Context,
    on_open: Callable[[OpenOutput], None] | None = None,
) -> Result:
    """Write a stream to its output, and stage the files in the run's publication."""
    with closing(write_in_steps(stream, settings, context, on_open)) as steps:
        while True:
            try:
                next(steps)
            except StopIteration as end:
                result: Result = end.value
                return result


def write_in_steps(
    stream: EntryStream,
    settings: WriteSettings,
    context: Context,
    on_open: Callable[[OpenOutput], None] | None = None,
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
        stylesheet = settings.stylesheet or kept_stylesheet(files, stream.inputs, preview.info)
        setup = _setup(preview, fields, stylesheet, settings, context)
        splitter = Splitter(files, staged, settings.compression, setup)
        stack.callback(splitter.close)
        if on_open:
            on_open(OpenOutput(files.format, fields, setup, splitter))
        batches = preview.batches
        if settings.splitting.key:
            batches = _by_key(batches, splitter, setup, settings, context)
            stack.callback(batches.close)
        info = yield from _fill(batches, preview.info, fields, splitter, settings, context)
        fields.finish(context.reporter)
        splitter.finish()
    context.publication.finish()
    summary = OutputSummary(splitter.written, fields.unheld)
    if not files.location:
        return result_of([], summary, context)

    published = list(staged.files)
    if files.index and splitter.listed:
        splitter.write_index(files.index, KEYED_MARK if settings.splitting.key else "")
        if not files.index.is_hidden:
            published = staged.files
        if files.address and settings.base_url and not settings.files_url:
            refuse_wrong_address(files.location, settings.base_url, "--files-url", files.in_batch)
    own = OwnFiles(files, files.location, context)
    own.refuse_harm(published)
    stale = own.remove_stale_shards(published, staged)
    draft = Draft(files.location, files, published, own.holding_entries, stale, splitter, info)
    guard(draft, {*fields.unheld, *fields.unheld_keys}, settings, context)
    for note in own.notes:
        context.reporter.tell(note)
    context.publication.spare_unchanged(staged.files[len(published) :])
    summary = replace(summary, removed=list(map(str, stale)), indexes=splitter.first_addresses())
    return result_of(published, summary, context)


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
    sort_key = format.sort_key
    if group_key := format.group_key:
        sort_key = by_first_of(lambda entry: group_key(entry, settings.base_url))
    if sort_key:
        batches = stack.enter_context(closing(sorted_by(sort_key, batches, context)))
    flat_columns = None
    if settings.is_flat:
        from convert.writing.flat_columns import FlatColumns

        flat_columns = FlatColumns()
    needs_all = settings.is_flat or (format.needs_newest and not settings.updated)
    spill = stack.enter_context(EntrySpill(context.temp_dir))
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
            spill.add(batch.entries)
    waiting = (Batch(entries, info) for entries in spill.batches())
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
            message = "no entry has a date, so the clock's is used; see --updated"
            context.reporter.add("derived-value", message)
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
            refuse_pages(batch.entries)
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


def result_of_copy(context: Context, staged: Sequence[Staged]) -> Result:
    """Return the result of a job that copied files without reading their entries."""
    return result_of(staged, OutputSummary(0), context)
