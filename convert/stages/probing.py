"""Asks for each page, and adds what its server says of it."""

from collections.abc import Iterator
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
from convert.storage.http.settings import NetworkOptions, NetworkSettings, RateOptions, parse_rate
from convert.storage.spill import EntrySpill

_INDEXABLE = ["ok", "unknown"]  # The verdicts that --indexable keeps.


class _VerdictOptions(TypedDict, total=False):
    probe: Annotated[bool, Option("Request each page, and add its verdict, title and summary.")]
    indexable: Annotated[bool, Option("Probe, and keep the pages that are ok or unknown.")]


class ProbeOptions(_VerdictOptions, RateOptions):
    pass


class _Keywords(ProbeOptions, NetworkOptions, CommonOptions):
    pass


def probe(
    entries: Entries, *, report: Report | None = None, **options: Unpack[_Keywords]
) -> EntryStream:
    """Add `probe`, `probe_status` and `probe_target` to `extra`. `indexable` also filters."""
    return STAGE.apply(entries, report, {**options, "probe": True}, NetworkOptions)


class Probing(Struct, frozen=True):
    network: NetworkSettings
    rate: float | None
    selection: Step | None  # By what the probe finds.
    prunes: bool  # The selection removes the pages that are not indexable.

    @classmethod
    def parse(cls, options: ProbeOptions, values: ValueSettings) -> Self | None:
        if not (options.get("probe") or options.get("indexable")):
            if options.get("rate") is not None:
                raise UsageError("--rate needs --probe or --indexable")
            return None
        prunes = bool(options.get("indexable"))
        where = {"probe": _INDEXABLE} if prunes else None
        network = NetworkSettings.parse(pick(options, NetworkOptions))
        selection = selecting.STAGE.parse({"where": where}, values)
        return cls(network, parse_rate(options), selection, prunes)

    def __call__(self, batches: Batches, context: Context) -> Batches:
        with closing(self._probed(batches, context)) as probed:
            yield from self.selection(probed, context) if self.selection else probed

    def _probed(self, batches: Batches, context: Context) -> Batches:
        """All is read first: a broken input then costs no request, and the time left is known."""
        from convert.pages.requests import PageRequests

        with (
            EntrySpill(context.temp_dir) as tape,
            closing(PageRequests(self.network, self.rate, context)) as visits,
        ):
            for entries in (intake := CollectedEntries(batches)):
                visits.require_a_host(entry.loc for entry in entries)
                tape.add(entries)
            intake.info = replace(intake.info, added=intake.info.added | set(PROBE_COLUMNS))
            waiting = chain.from_iterable(tape.lots())
            lots = self._one_by_one(visits.annotated(waiting, intake.count), context.reporter)
            yield from intake.replay(lots, intake.count, context.reporter)

    def _one_by_one(self, entries: Iterator[Entry], reporter: Reporter) -> Iterator[list[Entry]]:
        """Pass each page on as soon as it has answered, and count those that will be pruned."""
        for entry in entries:
            if self.prunes and entry.extra["probe"] not in _INDEXABLE:
                reporter.count("pruned")
            yield [entry]


STAGE = Stage("Live pages", ProbeOptions, Probing.parse, adds=PROBE_COLUMNS)
