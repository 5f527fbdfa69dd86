"""One output, from its batches to its place in the publication."""

from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing

from msgspec.structs import replace

from convert.errors import ConvertError, UsageError
from convert.formats import Setup
from convert.model.batch import Batch, Batches, Facts
from convert.stages.context import Context
from convert.stages.sorting import by_first_of, sorted_by
from convert.stages.stream import EntryStream
from convert.storage.spill import EntryTape
from convert.values import dates
from convert.writing.fields import FieldChoice, are_enough
from convert.writing.file_set import FileSet, refuse_wrong_address
from convert.writing.guards import Draft, guard, refuse_pages
from convert.writing.outlet import Outlet
from convert.writing.ownership import OwnFiles
from convert.writing.preparing import Prepared, prepared
from convert.writing.previous import KEYED_MARK, kept_stylesheet
from convert.writing.result import Result, record
from convert.writing.settings import WriteSettings
from convert.writing.splitting import Splitter, write_index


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
        outlet = Outlet(files, settings, context.publication)
        held = _prepare(stream, settings, context, stack)
        if held.facts.lists_sitemaps and (format := files.format.for_sitemaps):
            files = FileSet.of(format, settings)
        fields = FieldChoice(files.format, held.facts, settings, held.survey)
        stylesheet = settings.stylesheet or kept_stylesheet(files, stream.inputs, held.facts)
        setup = _setup(held, fields, stylesheet, settings, context)
        splitter = stack.enter_context(
            closing(Splitter(files, outlet, settings.compression, setup))
        )
        batches = held.batches
        if settings.splitting.key:
            batches = stack.enter_context(
                closing(_by_key(batches, splitter, setup, settings, context))
            )
        facts = yield from _pour(batches, held.facts, fields, splitter, settings, context)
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
        facts,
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
    from convert.writing.grouping import grouped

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

    def can_begin(facts: Facts) -> bool:
        needs_all = settings.is_flat or (format.needs_newest and not settings.updated)
        return not needs_all and (facts.is_last or are_enough(facts, format, settings))

    survey = None
    if settings.is_flat:
        from convert.writing.survey import Survey

        survey = Survey()
    return prepared(batches, can_begin, stack.enter_context(EntryTape(context.temp_dir)), survey)


def _updated(newest: str | None, settings: WriteSettings, context: Context) -> str | None:
    if settings.updated or not settings.format.needs_newest:
        return settings.updated
    if not newest:
        message = "no entry has a date, so the clock's is used; see --updated"
        context.reporter.add("derived-value", message)
    return newest or dates.now()


def _pour(
    batches: Iterable[Batch],
    facts: Facts,
    fields: FieldChoice,
    splitter: Splitter,
    settings: WriteSettings,
    context: Context,
) -> Generator[None, None, Facts]:
    """Return what is true of all the batches."""
    asked = settings.format
    for batch in batches:
        facts |= batch.facts
        if asked.is_index and not settings.keeps_going:
            refuse_pages(batch.entries)
        if asked.for_sitemaps and facts.lists_pages and facts.lists_sitemaps:
            raise UsageError(
                f"with --no-follow, indexes and sitemaps cannot merge into one {asked.name} file"
            )
        taken = splitter.taken
        try:
            for entries in fields.fitted(batch.entries, facts, context.reporter):
                splitter.add(entries)
        except ConvertError:
            batch.settle(splitter.taken - taken + 1)
            raise
        batch.settle(None)
        yield
    return facts
