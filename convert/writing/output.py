"""One output, from its batches to its place in the publication."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from convert.context import Context
from convert.errors import ConvertError, UsageError
from convert.formats import Setup
from convert.model.batch import Batch, Batches, BatchInfo
from convert.report import OutputSummary, Report
from convert.stages.sorting import by_first_of, sorted_by
from convert.stages.stream import EntryStream
from convert.storage.location import Location, Staged
from convert.storage.spill import EntrySpill
from convert.values import dates
from convert.writing.fields import FieldChoice, are_enough
from convert.writing.file_set import FileSet, refuse_wrong_address
from convert.writing.guards import Draft, guard, refuse_pages
from convert.writing.ownership import OwnFiles
from convert.writing.previous import KEYED_MARK, kept_stylesheet
from convert.writing.settings import WriteSettings
from convert.writing.splitting import Splitter, StagedFiles, write_index

if TYPE_CHECKING:
    from convert.writing.flat_columns import FlatColumns


class Result(Struct):
    files: list[Path | str]  # Shards first, their index last. Empty for a pipe or an open file.
    written: int
    report: Report


def record(
    context: Context,
    staged: Sequence[Staged],
    written: int = 0,
    removed: Sequence[Location] = (),
    unheld: Mapping[str, int] = {},
    indexes: Mapping[str, str] = {},
) -> Result:
    """Take the unchanged files out of the publication, and list the output in the report."""
    unchanged = context.publication.spare_unchanged(staged)
    files = [each.location.public() for each in staged]
    summary = OutputSummary(
        written,
        unheld,
        list(map(str, files)),
        {str(each.location.public()) for each in unchanged},
        list(map(str, removed)),
        dict(indexes),
    )
    context.publication.if_withdrawn(context.reporter.add_output(summary))
    return Result(files, written, context.reporter.report)


class Prepared(NamedTuple):
    info: BatchInfo
    newest: str | None  # Among the entries that were held back.
    survey: "FlatColumns | None"
    batches: Iterator[Batch]


def prepared(
    batches: Iterator[Batch],
    are_enough: Callable[[BatchInfo], bool],
    tape: EntrySpill,
    survey: "FlatColumns | None",
) -> Prepared:
    info, newest, first = BatchInfo(), None, list[Batch]()
    for batch in batches:
        info |= batch.info
        if batch.entries and are_enough(info):
            first.append(batch)
            break
        batch.settle(None)
        if batch.entries:
            newest = dates.newest([newest, *(entry.lastmod for entry in batch.entries)])
            if survey:
                survey.add(batch.entries)
            tape.add(batch.entries)
    held = (Batch(entries, info) for entries in tape.lots())
    return Prepared(info, newest, survey, chain(held, first, batches))


def write_stream(stream: EntryStream, settings: WriteSettings, context: Context) -> Result:
    """Write a stream to its output, and stage the files in the run's publication."""
    steps = write_in_steps(stream, settings, context)
    with closing(steps):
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
        outlet = StagedFiles(files, settings, context.publication)
        held = _prepare(stream, settings, context, stack)
        if held.info.lists_sitemaps and (format := files.format.for_sitemaps):
            files = FileSet.of(format, settings)
        fields = FieldChoice(files.format, held.info, settings, held.survey)
        stylesheet = settings.stylesheet or kept_stylesheet(files, stream.inputs, held.info)
        setup = _setup(held, fields, stylesheet, settings, context)
        splitter = stack.enter_context(
            closing(Splitter(files, outlet, settings.compression, setup))
        )
        batches = held.batches
        if settings.splitting.key:
            batches = stack.enter_context(
                closing(_by_key(batches, splitter, setup, settings, context))
            )
        info = yield from _pour(batches, held.info, fields, splitter, settings, context)
        fields.finish(context.reporter)
        splitter.finish()
    context.publication.finish()
    if not (location := files.location):
        return record(context, [], splitter.written, unheld=fields.unheld)
    published, indexes = list(outlet.staged), {}
    if files.index and splitter.listed:
        mark = KEYED_MARK if settings.splitting.key else ""
        write_index(files.index, splitter.listed, outlet, replace(setup, keyed_mark=mark))
        published = published if files.index.is_hidden else outlet.staged
        if files.address:
            indexes[str(files.index.location)] = splitter.listed[0].loc
            if settings.base_url and not settings.files_url:
                refuse_wrong_address(location, settings.base_url, "--files-url", settings.in_batch)
    elif files.format.is_index and splitter.first_url:
        indexes[str(published[0].location)] = splitter.first_url
    own = OwnFiles(files, location, context)
    own.refuse_harm(published)
    stale = own.hand_over(published, outlet)
    draft = Draft(
        location,
        files,
        published,
        own.holding_entries,
        stale,
        splitter.written,
        splitter.shard_entries,
        {*fields.unheld, *fields.unheld_keys},
        info,
    )
    guard(draft, settings, context)
    for note in own.notes:
        context.reporter.tell(note)
    context.publication.spare_unchanged(outlet.staged[len(published) :])
    return record(context, published, splitter.written, stale, fields.unheld, indexes)


def _setup(
    held: Prepared,
    fields: FieldChoice,
    stylesheet: str | None,
    settings: WriteSettings,
    context: Context,
) -> Setup:
    return Setup(
        context.reporter,
        fields.written,
        fields.columns,
        fields.aliases,
        settings.base_url,
        settings.title,
        stylesheet,
        _updated(held.newest, settings, context),
        settings.guards_formulas,
        context.temp_dir,
        fields.paths,
        held.survey.overview if held.survey else None,
    )


def _by_key(
    batches: Iterable[Batch],
    splitter: Splitter,
    setup: Setup,
    settings: WriteSettings,
    context: Context,
) -> Batches:
    """Each key's feed has its own date, so that one new entry changes no other."""
    from convert.writing.keys import grouped

    assert settings.splitting.key
    is_dated = settings.format.needs_newest and not settings.updated
    with closing(grouped(batches, settings.splitting.key, context, is_dated=is_dated)) as groups:
        for group, batch in groups:
            splitter.turn_to(group.label, group.newest or setup.updated)
            yield batch


def _prepare(
    stream: EntryStream, settings: WriteSettings, context: Context, stack: ExitStack
) -> Prepared:
    format = settings.format
    batches = stack.enter_context(closing(stream.open(context)))
    key = format.sort_key
    if group_key := format.group_key:
        key = by_first_of(lambda entry: group_key(entry, settings.base_url))
    if key:
        batches = stack.enter_context(closing(sorted_by(key, batches, context)))

    def can_begin(info: BatchInfo) -> bool:
        needs_all = settings.is_flat or (format.needs_newest and not settings.updated)
        return not needs_all and (info.is_last or are_enough(info, format, settings))

    survey = None
    if settings.is_flat:
        from convert.writing.flat_columns import FlatColumns

        survey = FlatColumns()
    return prepared(batches, can_begin, stack.enter_context(EntrySpill(context.temp_dir)), survey)


def _updated(newest: str | None, settings: WriteSettings, context: Context) -> str | None:
    if settings.updated or not settings.format.needs_newest:
        return settings.updated
    if not newest:
        message = "no entry has a date, so the clock's is used; see --updated"
        context.reporter.add("derived-value", message)
    return newest or dates.now()


def _pour(
    batches: Iterable[Batch],
    info: BatchInfo,
    fields: FieldChoice,
    splitter: Splitter,
    settings: WriteSettings,
    context: Context,
) -> Generator[None, None, BatchInfo]:
    """Return what is true of all the batches."""
    asked = settings.format
    for batch in batches:
        info |= batch.info
        if asked.is_index and not settings.keeps_going:
            refuse_pages(batch.entries)
        if asked.for_sitemaps and info.lists_pages and info.lists_sitemaps:
            raise UsageError(
                f"with --no-follow, indexes and sitemaps cannot merge into one {asked.name} file"
            )
        taken = splitter.taken
        try:
            for entries in fields.fitted(batch.entries, info, context.reporter):
                splitter.add(entries)
        except ConvertError:
            batch.settle(splitter.taken - taken + 1)
            raise
        batch.settle(None)
        yield
    return info
