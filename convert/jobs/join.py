"""Opens the files of --apply, --join and --exclude-from, and has the API's `join`."""

from typing import Any, Unpack

from msgspec.structs import replace

from convert import stages
from convert.advice import flag
from convert.api import public
from convert.context import CommonOptions, Context, LossOptions, RunSettings
from convert.errors import ConvertError
from convert.model.batch import Batches
from convert.options import Input, flattened, pick
from convert.reading import stream_of
from convert.reading.inputs import kind_of_input, local_sources, refuse_stdin_twice
from convert.reading.settings import ReadSettings
from convert.report import Report
from convert.stages.caller_entries import Entries, as_stream, is_file
from convert.stages.matching import Table
from convert.stages.stage import applied
from convert.stages.stream import EntryStream
from convert.storage.network import NetworkOptions
from convert.storage.publishing import Use

# A message about a table may suggest one of these options, which describe only the inputs.
_FOR_INPUTS = ("column", "sheet", "encoding", "from_")


class _JoinKeywords(NetworkOptions, LossOptions, CommonOptions):
    pass


@public(_JoinKeywords)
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
    with_table = {**options, "join": [_opened(table, "join", options, [table])]}
    return applied([stages.JOIN], entries, report, with_table)


def with_tables(options: Any) -> Any:
    """Return a run's options with a `Table` in the place of each of those files."""
    files = {name: flattened([options[name]]) for name in stages.TABLE_OPTIONS if options.get(name)}
    tables = [file for each in files.values() for file in each]
    refuse_stdin_twice(tables)
    return options | {
        name: [_opened(f, name, options, tables) for f in each] for name, each in files.items()
    }


def _opened(table: Any, name: str, options: Any, all_tables: list[Any]) -> Table:
    """Return what reads the table's rows. Options such as --column and --from do not apply."""
    options = pick(options, _JoinKeywords)
    run_settings, settings = RunSettings.parse(options, None), ReadSettings.parse(options)
    if name != "join":
        # An empty file is a quiet day. A partly read one would leave removed pages published.
        settings = replace(
            settings, takes_blank_inputs=True, keeps_going=False, advises_keep_going=False
        )
    given = None if is_file(table) else as_stream(table, run_settings)

    def produce(context: Context) -> Batches:
        context = context.under(run_settings)
        network = settings.network.for_inputs(context.inputs)
        network = network.for_side_files(all_tables, context.values.base_url)
        rows = given or stream_of([table], replace(settings, network=network), run_settings)
        refuse_stdin_twice([*context.inputs, *rows.inputs])
        claims = context.publication.claims
        for source in local_sources(rows.inputs):
            claims.protect(source.identity(), Use(flag(name)))
        claims.check_all()
        try:
            with rows:
                yield from rows.open(_with_stated_address(context))
        except ConvertError as error:
            if not given and error.advice and error.advice.names(*_FOR_INPUTS):
                error.message += (
                    f" (that does not apply to {flag(name)}, so convert this file first)"
                )
            raise

    return produce


def _with_stated_address(context: Context) -> Context:
    """Return a context in which a table's paths lie below the address that the input states."""
    sources = [] if context.values.base_url else local_sources(context.inputs)
    if len(sources) == 1 and (kind := kind_of_input(sources[0])):
        base_url = kind.base_url(sources[0], context)
        return replace(context, values=replace(context.values, base_url=base_url))
    return context
