"""One output, from its batches to its place in the publication."""

from collections.abc import Collection, Iterable
from contextlib import ExitStack, closing

from convert.errors import ConvertError, UsageError
from convert.formats import Format, Setup
from convert.model.batch import Batch, Facts
from convert.stages.context import Context
from convert.stages.sorting import by_first_of, sorted_by
from convert.stages.stream import EntryStream
from convert.storage.spill import Tape
from convert.values import dates
from convert.writing.fields import FieldChoice, are_enough
from convert.writing.file_set import FileSet
from convert.writing.guards import Draft, guard
from convert.writing.index import write_index
from convert.writing.outlet import Outlet
from convert.writing.preparing import Prepared, prepared
from convert.writing.previous import kept_stylesheet, previous_files, stale_shards
from convert.writing.result import Result, record
from convert.writing.settings import WriteSettings
from convert.writing.splitting import Splitter


def write_stream(
    stream: EntryStream, settings: WriteSettings, context: Context, neighbours: Collection[str] = ()
) -> Result:
    # The inputs are closed before any file is replaced, as Windows demands.
    with stream, ExitStack() as stack:
        files = FileSet.of(settings.format, settings, neighbours)
        outlet = Outlet(files, settings, context.publication)
        facts, newest, survey, batches = _prepare(stream, settings, context, stack)
        if facts.lists_sitemaps and (format := files.format.for_sitemaps):
            files = FileSet.of(format, settings, neighbours)
        fields = FieldChoice(files.format, facts, settings, survey)
        setup = Setup(
            context.reporter,
            fields.written,
            fields.columns,
            fields.aliases,
            settings.base_url,
            settings.title,
            settings.stylesheet or kept_stylesheet(files, stream.inputs, facts),
            _updated(newest, settings, context),
            settings.guards_formulas,
            context.temp_dir,
            fields.paths,
            survey.overview if survey else None,
        )
        splitter = stack.enter_context(
            closing(Splitter(files, outlet, settings.compression, setup))
        )
        facts = _pour(batches, facts, fields, splitter, settings.format, context)
        fields.finish(context.reporter)
        splitter.finish()
    if files.index and splitter.listed:
        write_index(files.index, splitter.listed, outlet, setup)
    previous = previous_files(files)
    stale = stale_shards(previous, files, len(splitter.listed))
    unheld = {*fields.unheld, *fields.unheld_keys}
    draft = Draft(files, outlet.staged, previous, stale, splitter.written, unheld, facts)
    guard(draft, settings, context.reporter.ledger)
    for location in stale:
        outlet.remove(location)
    return record(context, outlet.staged, splitter.written, stale, fields.unheld)


def _prepare(
    stream: EntryStream, settings: WriteSettings, context: Context, stack: ExitStack
) -> Prepared:
    format = settings.format
    batches = stack.enter_context(closing(stream.open(context)))
    if key := by_first_of(format.group_key) if format.group_key else format.sort_key:
        batches = stack.enter_context(closing(sorted_by(key, batches, context)))

    def can_begin(facts: Facts) -> bool:
        needs_all = settings.is_flat or (format.needs_newest and not settings.updated)
        return not needs_all and (facts.is_last or are_enough(facts, format, settings))

    survey = None
    if settings.is_flat:
        from convert.writing.survey import Survey

        survey = Survey()
    return prepared(batches, can_begin, stack.enter_context(Tape(context.temp_dir)), survey)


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
    asked: Format,
    context: Context,
) -> Facts:
    """Return what is true of all the batches."""
    for batch in batches:
        facts |= batch.facts
        if asked.for_sitemaps and facts.lists_pages and facts.lists_sitemaps:
            raise UsageError(
                f"with --no-follow, indexes and sitemaps cannot merge into one {asked.name} file"
            )
        taken = splitter.taken
        try:
            fitted = fields.fit(batch.entries)
            lots = fields.apart_at_damage(fitted) if facts.may_be_damaged else [(fitted, None)]
            for entries, damage in lots:
                if damage:
                    context.reporter.tell(damage)
                splitter.add(entries)
        except ConvertError:
            batch.settle(splitter.taken - taken + 1)
            raise
        batch.settle(None)
    return facts
