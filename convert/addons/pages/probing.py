"""The stage for --probe and --indexable. It adds a verdict to each entry.

--indexable also removes pages, and then the hreflang links that lead to them.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain, groupby
from typing import Unpack

from msgspec import Struct
from msgspec.structs import replace

from convert import limits, stages
from convert.addons.pages import PROBE_COLUMNS, PRUNED, STAGE, VERDICTS, ProbeOptions
from convert.addons.pages.client import parse_rate
from convert.addons.pages.requests import PageRequests
from convert.addons.pages.verdicts import Verdict
from convert.api import public
from convert.context import CommonOptions, Context
from convert.errors import InputError, UsageError
from convert.formats import catalogue
from convert.formats.detection import open_document
from convert.model.batch import Batches
from convert.model.entry import Entry
from convert.model.packing import key_of, keyed, payload
from convert.model.settings import ValueSettings
from convert.options import pick
from convert.report import Report, Reporter
from convert.stages.caller_entries import Entries
from convert.stages.stage import CollectedEntries, applied
from convert.stages.stream import EntryStream, Step
from convert.storage.network import NetworkOptions, NetworkSettings
from convert.storage.publishing import Use
from convert.storage.sources import Content, Source, source_of
from convert.storage.spill import EntrySpill, Sorter
from convert.values import urls

_INDEXABLE = ["ok", "unknown"]  # The verdicts that --indexable keeps.


class _ProbeKeywords(ProbeOptions, NetworkOptions, CommonOptions):
    pass


@public(_ProbeKeywords)
def probe(
    entries: Entries, *, report: Report | None = None, **options: Unpack[_ProbeKeywords]
) -> EntryStream:
    """Add `probe`, `probe_status` and `probe_target` to `extra`. `indexable` also filters."""
    return applied([STAGE], entries, report, {**options, "probe": True})


def parse(options: ProbeOptions, values: ValueSettings) -> Step | None:
    robots = options.get("robots")
    if not (options.get("probe") or options.get("indexable")):
        if options.get("rate") is not None:
            raise UsageError("--rate needs --probe or --indexable")
        if robots:
            raise UsageError("--robots needs --probe or --indexable")
        return None
    if isinstance(robots, str) and urls.is_web(robots):
        raise UsageError("--robots takes a file here; download that robots.txt first")
    where = {"probe": _INDEXABLE} if options.get("indexable") else None
    network = NetworkSettings.parse(pick(options, NetworkOptions))
    selection = stages.SELECT.step({"where": where}, values)
    return Probing(network, parse_rate(options), source_of(robots) if robots else None, selection)


def refuse_parallel_tasks(_: ProbeOptions, __: Context, is_parallel: bool) -> None:
    if is_parallel:
        raise UsageError("several jobs would request pages faster than --rate; pass --jobs 1")


class Probing(Struct, frozen=True):
    network: NetworkSettings
    rate: float | None
    robots: Source | None
    selection: Step | None  # With --indexable, this step drops pages by their verdict.

    def __call__(self, batches: Batches, context: Context) -> Batches:
        with closing(self._probed(batches, context)) as probed:
            yield from self.selection(probed, context) if self.selection else probed

    def _probed(self, batches: Batches, context: Context) -> Batches:
        """Read all entries first, so a broken input costs no request and the total is known."""
        rules = _read_robots(self.robots, context) if self.robots else None
        with (
            EntrySpill(context.temp_dir) as spill,
            closing(PageRequests(self.network, self.rate, context, rules)) as requests,
        ):
            collected, has_links = CollectedEntries(batches), False
            for entries in collected:
                requests.require_a_host(entry.loc for entry in entries)
                has_links = has_links or any(entry.alternates for entry in entries)
                spill.add(entries)
            collected.info = replace(collected.info, added=collected.info.added | {*PROBE_COLUMNS})
            judged = requests.annotated(chain.from_iterable(spill.batches()), collected.count)
            probed = self._counted(judged, context.reporter)
            if self.selection and has_links:
                probed = _without_dead_links(probed, context)
            # Each page is passed on as soon as it is ready.
            singly = ([entry] for entry in probed)
            yield from collected.replay(singly, collected.count, context.reporter)

    def _counted(
        self, judged: Iterable[tuple[Entry, Verdict]], reporter: Reporter
    ) -> Iterator[Entry]:
        """Yield the entries, and report their verdicts and the pages that --indexable removes."""
        total = removed = 0
        for entry, verdict in judged:
            total += 1
            reporter.count_each(VERDICTS, {verdict.name: 1})
            if self.selection and verdict.name not in _INDEXABLE:
                removed += 1
                reporter.count(PRUNED)
                reason = entry.problem(f"page-{verdict.name}", verdict.about(entry.loc))
                reporter.reject(reason, entry.to_dict())
            yield entry
        if 2 * removed > total:
            message = f"--indexable removed {removed:,} of {total:,} pages"
            reporter.add("much-pruned", f"{message}; pass --rejects FILE to see why")


def robots_text(content: Content, size: int = limits.ROBOTS_SIZE) -> str:
    """Return the text of the robots.txt that --robots names."""
    _, document = open_document(content, named=catalogue.TEXT)
    if document.head.content and document.head.content[0].startswith("<"):
        raise InputError("this is markup, not a robots.txt", code="unrecognised")
    return document.text.take(size)[:size]


def _read_robots(source: Source, context: Context) -> str:
    if identity := source.identity():
        context.publication.claims.protect(identity, Use("--robots"))
        context.publication.claims.check_all()
    with Content(source, context.temp_dir) as content:
        return robots_text(content)


def hreflang_pages(entry: Entry) -> Iterator[tuple[int, str]]:
    """Yield the position of each usable hreflang link, and the normal spelling of its page."""
    for position, link in enumerate(entry.alternates):
        if link.hreflang and link.href and urls.is_web(link.href):
            with suppress(urls.UnusableUrl):
                yield position, urls.page_of(link.href)


def _without_dead_links(entries: Iterable[Entry], context: Context) -> Iterator[Entry]:
    """Yield the probed entries without their hreflang links to the pages that are removed.

    A link may lead to any later page, so the entries wait on disk until all have their verdicts.
    """
    folder = context.temp_dir
    with EntrySpill(folder) as spill, Sorter(folder) as by_page, Sorter(folder) as by_entry:
        for number, entry in enumerate(entries, 1):
            spill.add([entry])
            if entry.extra["probe"] not in _INDEXABLE:
                # With the place 0 and no payload, a removed page sorts before the links to it.
                by_page.extend(keyed([urls.page_of(entry.loc).encode()], [0]))
                continue
            for position, page in hreflang_pages(entry):
                address = b"%015d %d" % (number, position)
                by_page.extend(keyed([page.encode()], [number], [address]))
        for _, items in groupby(by_page, key_of):
            if not payload(next(items)):
                for address in filter(None, map(payload, items)):
                    by_entry.append(address)
        dead = (tuple(map(int, address.split())) for address in by_entry)
        link = next(dead, None)
        for number, entry in enumerate(chain.from_iterable(spill.batches()), 1):
            positions = set()
            while link and link[0] == number:
                positions.add(link[1])
                link = next(dead, None)
            _drop_links(entry, positions, context.reporter)
            yield entry


def _drop_links(entry: Entry, positions: set[int], reporter: Reporter) -> None:
    for position in sorted(positions):
        href = entry.alternates[position].href
        message = f"{entry.loc}: dropped its hreflang link to {href}, which --indexable removed"
        reporter.tell(entry.problem("pruned-link", message))
    entry.alternates = [link for at, link in enumerate(entry.alternates) if at not in positions]
