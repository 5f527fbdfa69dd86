"""Opens the tables of --join for `stages/joining.py`: in the API, in a run and in a batch."""

from collections.abc import Iterable
from typing import Any, Unpack

from msgspec.structs import replace

from convert import stages
from convert.context import CommonOptions, Context, LossOptions, RunSettings
from convert.errors import ConvertError, UsageError
from convert.model.batch import Batch, Batches, BatchInfo
from convert.model.entry import Entry
from convert.options import Input, flattened, pick
from convert.reading import stream_of
from convert.reading.inputs import is_url, local_sources, refuse_stdin_twice
from convert.reading.settings import ReadSettings
from convert.report import Report
from convert.stages.caller_entries import Entries, as_stream, is_file
from convert.stages.joining import Join, for_rows
from convert.stages.stream import EntryStream
from convert.storage.http import NetworkOptions
from convert.storage.local import LocalFile
from convert.storage.publishing import Use
from convert.storage.sources import is_site
from convert.values import urls

# A message about a table may suggest one of these options, which describe only the inputs.
_FOR_INPUTS = ("--column", "--sheet", "--encoding", " -f ")


class _JoinKeywords(NetworkOptions, LossOptions, CommonOptions):
    pass


def join(
    entries: Entries,
    table: Input | Entries,
    *,
    report: Report | None = None,
    **options: Unpack[_JoinKeywords],
) -> EntryStream:
    """Give each entry the values that `table` has for its URL. No entry is added or moved.

    `table` is an input, rows, a data frame, or a stream such as `read(path, column=...)`.
    """
    with_table = {**options, "join": [_opened(table, options)]}
    return stages.JOIN.apply(entries, report, with_table, _JoinKeywords)


def with_tables(options: Any) -> Any:
    """Return a run's options with a lazy stream in the place of each file of --join."""
    return {**options, "join": [_opened(file, options) for file in flattened([options["join"]])]}


def _opened(table: Any, options: Any) -> EntryStream:
    """Return a stream of the table's rows. Options such as --column and --from do not apply."""
    options = pick(options, _JoinKeywords)
    run_settings, settings = RunSettings.parse(options, None), ReadSettings.parse(options)
    given = None if is_file(table) else as_stream(table, run_settings)

    def produce(context: Context) -> Batches:
        rows = given or stream_of([table], _for_host(table, settings, context), run_settings)
        refuse_stdin_twice([*context.inputs, *rows.inputs])
        claims = context.publication.claims
        for source in local_sources(rows.inputs):
            claims.protect(source.identity(), Use("--join"))
        claims.check_all()
        try:
            with rows:
                yield from rows.open(_with_site_address(context))
        except ConvertError as error:
            if not given and any(option in error.message for option in _FOR_INPUTS):
                error.message += " (that does not apply to --join, so convert this file first)"
            raise

    return EntryStream(produce, run_settings)


def _with_site_address(context: Context) -> Context:
    """Return a context in which a table's paths lie below the address that a built site states."""
    sources = [] if context.values.base_url else list(local_sources(context.inputs))
    if len(sources) == 1 and is_site(sources[0]) and isinstance(sources[0].location, LocalFile):
        from convert.reading.sites import site_address

        base_url = site_address(sources[0].location, context)
        return replace(context, values=replace(context.values, base_url=base_url))
    return context


def _for_host(table: Input, settings: ReadSettings, context: Context) -> ReadSettings:
    """Return the settings without --header, if that is meant for the inputs on another host."""
    origins = {urls.origin(urls.normal(str(each))) for each in filter(is_url, context.inputs)}
    if origins and is_url(table) and urls.origin(urls.normal(str(table))) not in origins:
        return replace(settings, network=replace(settings.network, headers={}))
    return settings


def start_batch(options: Any, context: Context) -> None:
    """Read the tables before any task does, to protect them and report their problems once."""
    for source in local_sources(flattened([options["join"]])):
        file = source.location
        if not file or (file.identity() and not (file.can_be_read_twice() or file.is_folder())):
            raise UsageError("with --out-dir, --join needs a file or a URL, not a pipe")
    for table in with_tables(options)["join"]:
        with table:
            for batch in table.open(for_rows(context)):
                batch.settle(None)


def finish_batch(options: Any, saved_urls: Iterable[bytes], context: Context) -> None:
    """Report the rows that no task used, given pieces of the files of URLs that the tasks saved."""
    locs = (piece.decode().splitlines() for piece in saved_urls)
    batches = (Batch(list(map(Entry, each)), BatchInfo()) for each in locs)
    for _ in Join(with_tables(options)["join"], are_problems_known=True)(batches, context):
        pass
