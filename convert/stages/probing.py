"""The stage for --probe and --indexable. It adds the verdict of `pages/` to each entry."""

from contextlib import closing
from itertools import chain
from typing import Annotated, Self, TypedDict, Unpack

from msgspec import Struct
from msgspec.structs import replace

from convert.context import CommonOptions, Context
from convert.errors import UsageError
from convert.model.batch import Batches
from convert.model.entry import PROBE_COLUMNS, Entry
from convert.model.settings import ValueSettings
from convert.options import Option, pick
from convert.report import Report, Reporter
from convert.stages import selecting
from convert.stages.caller_entries import Entries
from convert.stages.stage import CollectedEntries, Stage
from convert.stages.stream import EntryStream, Step
from convert.storage.http import NetworkOptions, NetworkSettings, RateOptions, parse_rate
from convert.storage.spill import EntrySpill

_INDEXABLE = ["ok", "unknown"]  # The verdicts that --indexable keeps.


class _VerdictOptions(TypedDict, total=False):
    probe: Annotated[bool, Option("Request each page, and add its verdict, title and summary.")]
    indexable: Annotated[bool, Option("Probe, and keep the pages that are ok or unknown.")]


class ProbeOptions(_VerdictOptions, RateOptions):
    pass


class _ProbeKeywords(ProbeOptions, NetworkOptions, CommonOptions):
    pass


def probe(
    entries: Entries, *, report: Report | None = None, **options: Unpack[_ProbeKeywords]
) -> EntryStream:
    """Add `probe`, `probe_status` and `probe_target` to `extra`. `indexable` also filters."""
    return STAGE.apply(entries, report, {**options, "probe": True}, NetworkOptions)


class Probing(Struct, frozen=True):
    network: NetworkSettings
    rate: float | None
    selection: Step | None  # With --indexable, this step drops pages by their verdict.

    @classmethod
    def parse(cls, options: ProbeOptions, values: ValueSettings) -> Self | None:
        if not (options.get("probe") or options.get("indexable")):
            if options.get("rate") is not None:
                raise UsageError("--rate needs --probe or --indexable")
            return None
        where = {"probe": _INDEXABLE} if options.get("indexable") else None
        network = NetworkSettings.parse(pick(options, NetworkOptions))
        selection = selecting.STAGE.parse({"where": where}, values)
        return cls(network, parse_rate(options), selection)

    def __call__(self, batches: Batches, context: Context) -> Batches:
        with closing(self._probed(batches, context)) as probed:
            yield from self.selection(probed, context) if self.selection else probed

    def _probed(self, batches: Batches, context: Context) -> Batches:
        """Read all entries first, so a broken input costs no request and the total is known."""
        from convert.pages.requests import PageRequests

        with (
            EntrySpill(context.temp_dir) as spill,
            closing(PageRequests(self.network, self.rate, context)) as requests,
        ):
            collected = CollectedEntries(batches)
            for entries in collected:
                requests.require_a_host(entry.loc for entry in entries)
                spill.add(entries)
            collected.info = replace(collected.info, added=collected.info.added | {*PROBE_COLUMNS})
            probed = requests.annotated(chain.from_iterable(spill.batches()), collected.count)
            # Each page is passed on as soon as it has answered.
            singly = ([self._counted(entry, context.reporter)] for entry in probed)
            yield from collected.replay(singly, collected.count, context.reporter)

    def _counted(self, entry: Entry, reporter: Reporter) -> Entry:
        if self.selection and entry.extra["probe"] not in _INDEXABLE:
            reporter.count("pruned")
        return entry


STAGE = Stage("Live pages", ProbeOptions, Probing.parse, adds=PROBE_COLUMNS)
