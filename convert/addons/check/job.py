"""Runs the `check` command, which finds what a search engine would object to.

Most findings are the problems that the readers and the XML writer report in any conversion. The
others come from `rules`, `across`, `robots` and `live`. `findings` gives each its severity.
"""

import io
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple, TypedDict, Unpack

from msgspec.structs import replace

from convert.addons.check.across import AcrossFiles
from convert.addons.check.findings import ENGINES, Fault, Finding, findings_for, with_pages
from convert.addons.check.robots import Robots, RulesFor, named_robots, rules_in
from convert.addons.check.rules import FileRules, PageRules, ScopeRules
from convert.addons.migration import SheetOptions
from convert.addons.migration.moving import Mover, Rewrites
from convert.addons.migration.options import MapSettings
from convert.addons.pages import RateOptions
from convert.addons.pages.client import parse_rate
from convert.api import public
from convert.context import Context, RunSettings
from convert.errors import InputError, Problem, UsageError
from convert.formats import Setup, Shard, Writer, catalogue
from convert.model.entry import Entry
from convert.options import Input, Option, Pairs, flattened, one_of, pick
from convert.reading.following import follow
from convert.reading.inputs import kind_of_input, local_sources, protect_inputs
from convert.reading.settings import ReadOptions, ReadSettings
from convert.reading.visiting import Closed, Found, Opened, Visit
from convert.report import Codes, Report
from convert.storage.sources import Source, StoredSource
from convert.storage.spill import Sorter


class EngineOptions(TypedDict, total=False):
    robots: Annotated[
        Input | None,
        Option("Use this robots.txt in place of the site's.", "FILE|URL", side_file="read"),
    ]
    rewrite: Annotated[
        Pairs,
        Option(
            "Check the URLs under another prefix, or the redirects after this move.",
            "OLD=NEW",
            is_repeatable=True,
        ),
    ]
    engine: Annotated[
        Literal["google", "baidu"] | None,
        Option("Whose limits apply. Default: google.", choices=tuple(ENGINES)),
    ]


class LiveOptions(RateOptions, SheetOptions, total=False):
    live: Annotated[
        bool, Option("Request each page: it must be 200, indexable and canonical.", is_usual=True)
    ]
    redirects: Annotated[
        Input | None,
        Option(
            "Request each old URL: it must lead to its new one.",
            "FILE",
            is_usual=True,
            side_file="read",
        ),
    ]


class CheckOptions(EngineOptions, LiveOptions, ReadOptions):
    pass


@public(CheckOptions)
def check(
    *inputs: Input | Iterable[Input],
    now: datetime | None = None,
    report: Report | None = None,
    **options: Unpack[CheckOptions],
) -> Generator[Finding]:
    """Yield every finding, lazily. `report` gets the counts of entries and files.

    A code in `ignore` gives no finding, and one in `fail_on` always gives an error.
    """
    job = Check(flattened(inputs), options, report or Report(), now)

    def findings() -> Generator[Finding]:
        with job.run_settings.started() as context:
            yield from job.findings(context)

    return findings()


class Check:
    """One check, whose options have been parsed. Start its run from `run_settings`."""

    def __init__(
        self,
        inputs: Sequence[Input],
        options: CheckOptions,
        report: Report,
        now: datetime | None = None,
    ) -> None:
        for source in local_sources(inputs):
            _require(source)
        self._engine = ENGINES[one_of(options.get("engine") or "google", ENGINES, "--engine")]
        self._pages = PageRules(self._engine, (now or datetime.now(UTC)).timestamp())
        run_settings = RunSettings.parse(options, report, command="check")
        self.codes = run_settings.codes
        # Neither a file that breaks off nor a --fail-on code ends the check. Both are findings.
        self.run_settings = replace(
            run_settings, is_strict=False, codes=Codes(run_settings.codes.ignored)
        )
        reading = ReadSettings.parse(options).for_inputs(inputs)
        self._reading = replace(reading, keeps_going=True, is_pedantic=True)
        self._inputs = tuple(inputs)
        self._side_inputs = flattened([options.get("robots") or (), options.get("redirects") or ()])
        self._rewrites = Rewrites.parse({"rewrite": options.get("rewrite") or ()})
        if self._rewrites.prefixes and not (inputs or options.get("redirects")):
            raise UsageError("--rewrite needs a sitemap to check, or --redirects")
        self._robots_text = None  # The file that --robots names overrides any that is fetched.
        if named := options.get("robots"):
            with self.run_settings.started() as context:
                self._robots_text = named_robots(named, self._reading, context)
        self._live = _Live.parse(options)

    def findings(self, context: Context) -> Generator[Finding]:
        if context.publication.claims:
            protect_inputs(self._side_inputs, context)
        pending: list[Problem] = []
        reporter = context.reporter
        reporter.listener = pending.append
        context = replace(context, inputs=self._inputs)
        with closing(self._faults(context)) as steps:
            for step in steps:
                if isinstance(step, tuple):
                    loc, problem = step
                    faults = with_pages(pending, None)
                    pending.clear()
                    reporter.tell(problem)  # This counts it, and takes any password out of it.
                    faults += ((loc, reported) for reported in pending)
                else:
                    faults = with_pages(pending, step)
                pending.clear()
                for_command = reporter.report.is_for_command
                yield from findings_for(faults, self._engine, self.codes, for_command=for_command)

    def _faults(self, context: Context) -> Generator[Fault | Entry | None]:
        """Yield the faults that the rules find, with pauses to pass on the readers' problems.

        A pause is the entry that the readers have just given, or None.
        """
        engine, pages, reading = self._engine, self._pages, self._reading
        assert catalogue.SITEMAP.writer
        writer = catalogue.SITEMAP.writer(io.BytesIO(), Shard(), Setup(context.reporter))
        assert isinstance(writer, Writer)
        with ExitStack() as stack, closing(follow(self._inputs, reading, context)) as events:
            across = AcrossFiles(stack.enter_context(Sorter(context.temp_dir)))
            live_pages = redirects = live_robots = None
            if live := self._live:
                from convert.addons.check.live import LivePages, LiveRedirects
                from convert.addons.pages.requests import PageRequests

                requests = PageRequests(reading.network, live.rate, context, self._robots_text)
                stack.enter_context(closing(requests))
                if live.has_pages:
                    prefixes = self._rewrites.prefixes
                    live_pages = LivePages(requests, engine.crawler, prefixes, context, stack)
                    live_robots = Robots(live_pages.rules_for, engine.crawler, has_pages=False)
                if live.sheets:
                    # Beside a sitemap, --rewrite names a staging site, and not a move.
                    move = Rewrites.parse({}) if self._inputs else self._rewrites
                    redirects = LiveRedirects(
                        live.sheets, move, requests, engine.crawler, context, stack
                    )
            allowed_hosts = reading.network.allowed_hosts
            idle_rules = set(self._rewrites.prefixes.names if self._inputs else ())
            parse_robots, account = lru_cache(1)(rules_in), context.reporter.account
            for event in events:
                yield next(iter(event.batch.entries), None) if isinstance(event, Found) else None
                match event:
                    case Opened(visit):
                        file = FileRules(
                            visit, engine, allows_empty=context.publication.settings.allows_empty
                        )
                        scope = ScopeRules(visit, context.values.base_url, allowed_hosts)
                        if self._robots_text is None:
                            rules = _rules_above(visit, parse_robots)
                        else:  # The user means these rules for these pages, whatever their host.
                            rules = parse_robots(self._robots_text, None)
                        robots = Robots(rules, engine.crawler) if rules else live_robots
                        left_out = account.left_out
                        if robots and not visit.format.vouches:
                            own = robots.file_faults(visit, context.values.base_url)
                            yield from ((None, problem) for problem in own)
                    case Found(visit, batch):
                        entries = batch.entries
                        if self._rewrites.prefixes:
                            mover = Mover(self._rewrites, None, "", context.values.base_url)
                            mover.move(entries)
                            idle_rules -= {name for _, name in mover.changes}
                        file.add(entries)
                        faults = writer.objections(entries)
                        if not visit.format.vouches:  # It may name sitemaps on any host.
                            faults += scope.faults(entries)
                        faults += pages.date_faults(entries)
                        if not visit.is_followed:
                            batch.settle(None)
                        if not visit.format.is_index:
                            faults += pages.faults(entries)
                            if robots:
                                faults += robots.faults(entries)
                            across.add(entries)
                            if live_pages:
                                allowed = robots.allowed(entries) if robots else entries
                                live_pages.add(entries, allowed)
                        yield from _in_order(faults, entries)
                    case Closed():
                        last = file.last_faults(has_left_out=account.left_out > left_out)
                        yield from ((None, problem) for problem in last)
            for rule in sorted(idle_rules):
                yield None, Problem("no-effect", f"{rule} changed no URL; check its old prefix")
            yield from pages.last_faults()
            yield from across.faults()
            if live_pages:
                yield from live_pages.faults()
            if redirects:
                yield from redirects.faults()
            yield None


class _Live(NamedTuple):
    has_pages: bool
    sheets: MapSettings | None  # The sheets that --redirects names.
    rate: float | None

    @classmethod
    def parse(cls, options: LiveOptions) -> "_Live | None":
        has_pages, redirects = bool(options.get("live")), options.get("redirects")
        if not redirects and pick(options, SheetOptions):
            raise UsageError("--map-sheet, --map-column and --blank-target need --redirects")
        if not (has_pages or redirects):
            if options.get("rate") is not None:
                raise UsageError("--rate needs --live or --redirects")
            return None
        return cls(has_pages, MapSettings.parse(redirects, options), parse_rate(options))


def _require(source: Source) -> None:
    """Fail as reading it would, if `source` names nothing, or a folder that cannot be read."""
    is_stored = isinstance(source, StoredSource) and not kind_of_input(source)
    if is_stored and source.location and (source.location.is_folder() or not source.identity()):
        try:
            next(source.pieces())
        except InputError as error:
            error.source = source.name
            raise


def _rules_above(visit: Visit, parse: Callable[[str, str | None], RulesFor]) -> RulesFor | None:
    """Return the robots.txt that led to a file, or that was fetched on the way to it."""
    for each in (*visit.route.ancestors, visit):
        if each is not visit and (rules := each.document.summary().crawl_rules):
            return parse(rules, each.source.url)
        if passed := each.source.robots:
            return parse(passed[1], passed[0])
    return None


def _in_order(faults: list[tuple[Entry, Problem]], entries: list[Entry]) -> list[Fault]:
    places = {id(entry): at for at, entry in enumerate(entries)} if faults else {}
    faults = sorted(faults, key=lambda fault: places[id(fault[0])])
    return [(entry.loc, problem) for entry, problem in faults]
