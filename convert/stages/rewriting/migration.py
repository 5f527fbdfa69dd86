"""One run's change of URLs: the rules, the map, the redirects, and the account of them."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress
from operator import itemgetter
from typing import TYPE_CHECKING, Self

from msgspec import Struct

from convert.errors import UsageError
from convert.model.batch import Batch
from convert.model.entry import Entry
from convert.model.packing import pack_lines
from convert.model.spread import part_urls
from convert.options import strings
from convert.report import Writable
from convert.stages.context import Context
from convert.stages.rewriting.addresses import absolute
from convert.stages.rewriting.moving import Move, Mover
from convert.stages.rewriting.options import MigrationOptions
from convert.stages.rewriting.redirects import Redirects, RedirectsTo
from convert.stages.rewriting.url_rules import Parameters, Prefixes
from convert.storage.claims import Role, Use
from convert.storage.sources import Source, source_of
from convert.values import urls

if TYPE_CHECKING:
    from convert.stages.rewriting.url_map import UrlMap

_MOST_SITES = 20  # That a path is written for, though no page of theirs has it.


class Plan(Struct, frozen=True):
    prefixes: Prefixes
    url_map: Source | None
    sheet: str | None
    parameters: Parameters
    redirects: tuple[RedirectsTo, ...]
    # A batch gives the account for all its tasks. Each leaves its entries in a journal, if asked.
    is_task: bool = False
    journal: str | None = None

    @classmethod
    def parse(cls, options: MigrationOptions) -> Self | None:
        table, sheet = options.get("rewrite_map"), options.get("map_sheet")
        if sheet and not table:
            raise UsageError("--map-sheet needs --rewrite-map")
        plan = cls(
            Prefixes(options.get("rewrite")),
            source_of(table) if table else None,
            sheet,
            Parameters(strings(options.get("strip_param"))),
            RedirectsTo.parse(options),
        )
        return plan if plan.changes_urls or plan.redirects else None

    @property
    def changes_urls(self) -> bool:
        return bool(self.prefixes or self.url_map or self.parameters)

    @property
    def map_name(self) -> str:
        return f"--rewrite-map {self.url_map.name}" if self.url_map else ""


class Migration:
    """It ends with the publication, since a limit may end its stream before that."""

    def __init__(self, plan: Plan, context: Context) -> None:
        self.is_whole = False  # Every page was seen.
        self._plan = plan
        self._context = context
        publication = context.publication
        self._files = [Redirects(to, context) for to in plan.redirects]
        self._journal: Writable | None = None
        if plan.journal:
            self._journal = publication.open(plan.journal, "--redirects", Role.COMPANION)
        self._map = self._loaded(plan.url_map) if plan.url_map else None
        for file in self._files:
            file.begin(has_temporary=bool(self._map and self._map.rows.has_temporary))
        self._sites: dict[str, str] = {}  # The origin of each host, with https if any page has it.
        self._names = list(
            filter(None, [*plan.prefixes.names, plan.map_name, plan.parameters.name])
        )
        context.report.rewritten.update(dict.fromkeys(self._names, 0))
        self._counts = Counter[str]()
        if not plan.is_task:
            publication.before_commit(self._finish)

    def apply(self, batch: Batch) -> Batch:
        entries, report = batch.entries, self._context.report
        before = pack_lines(entries).splitlines(keepends=True) if self._journal else []
        moves = (mover := self._mover()).move(entries)
        places = list(compress(range(len(entries)), map(itemgetter(1), moves)))

        def settle(stop: int | None) -> None:
            seen = None if stop is None else places[stop - 1] + 1
            batch.settle(seen)
            report.gone += len(moves[:seen]) - len(places[:stop])
            self._account(mover, None if seen is None else entries[:seen])
            self._save(moves[:seen])
            if self._journal:
                self._journal.write(b"".join(before[:seen]))

        kept = entries if len(places) == len(entries) else [entries[at] for at in places]
        return Batch(kept, batch.facts, settle)

    def replay(self, entries: list[Entry]) -> None:
        """From a task's journal. The task has counted them."""
        self._save(self._mover().move(entries))

    def add_counts(self, counts: Counter[str]) -> None:
        self._counts += counts

    def _mover(self) -> Mover:
        plan = self._plan
        return Mover(plan.prefixes, plan.parameters, self._map, plan.map_name)

    def _loaded(self, source: Source) -> "UrlMap":
        from convert.stages.rewriting.url_map import UrlMap

        context, publication = self._context, self._context.publication
        publication.claims.protect(source.identity(), Use("--rewrite-map"))
        publication.claims.check_all()
        return UrlMap(source, self._plan.sheet, context, publication.resources)

    def _account(self, mover: Mover, only: list[Entry] | None) -> None:
        changes, notes = mover.changes, mover.notes
        if only is not None:
            owners = {*map(id, only), *(id(p) for parts, _ in part_urls(only) for p in parts)}
            changes = [change for change in changes if id(change[0]) in owners]
            notes = [note for note in notes if id(note[0]) in owners]
        self.add_counts(counts := Counter(map(itemgetter(1), changes)))
        self._context.report.rewritten.update(counts)
        for _, note in notes:
            self._context.reporter.tell(note)

    def _save(self, moves: list[Move]) -> None:
        for file in self._files:
            file.add(moves)
        if self._map and self._files:
            for move in moves:
                self._map.saved.add(move.row)
                origin, host = urls.origin(move.old), urls.host(move.old)
                if host in self._sites or len(self._sites) < _MOST_SITES:
                    self._sites[host] = max(origin, self._sites.get(host, ""), key=len)

    def _finish(self) -> None:
        if self.is_whole:
            self._tell_what_was_idle()
        for move in self._unlisted(self._map) if self._map and self._files else ():
            for file in self._files:
                file.add([move])
        for file in self._files:
            file.finish()

    def _tell_what_was_idle(self) -> None:
        reporter = self._context.reporter
        if self._map:
            reporter.tell_many(*self._map.unused())
        for name in self._names:
            # Parameters are stripped in case there are any.
            if not self._counts[name] and name != self._plan.parameters.name:
                reporter.add("no-effect", f"{name} changed no URL")

    def _unlisted(self, url_map: "UrlMap") -> Iterator[Move]:
        base_url = self._context.values.base_url
        sites = list(self._sites.values()) or ([urls.origin(base_url)] if base_url else [])
        for row in (row for row in url_map.rows if row.id not in url_map.saved):
            is_whole = not row.old.startswith("/")
            olds = [row.written] if is_whole else [absolute(row.written, site) for site in sites]
            if not olds:
                message = f"{row.written} has no host, since no page was read; pass --base-url"
                self._context.reporter.add("no-rule", message, url_map.rows.source, row.line)
            for old, page in zip(olds, map(urls.normal, olds), strict=True):
                if is_whole or url_map.row_for(page) == row:
                    target = url_map.end_of(row, page)
                    yield Move(old, self._mover().to(None, old, target), 0, target.is_temporary)
