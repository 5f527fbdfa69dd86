"""Directs one run's change of URLs: it loads the map, has a `Mover` change each batch, reports
what changed, and hands the moves to each file of `Redirects`.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, compress
from operator import itemgetter
from typing import TYPE_CHECKING, Self

from msgspec import Struct
from msgspec.structs import replace

from convert.addons.migration import GONE_PAGES, PAGES_ELSEWHERE, REDIRECTS, MigrationOptions
from convert.addons.migration.addresses import (
    ANY_SITE,
    WILDCARD,
    absolute,
    on_sites,
    path_of,
    www_variant,
)
from convert.addons.migration.moving import Move, Mover, PrefixMove, Rewrites
from convert.addons.migration.options import MapSettings
from convert.addons.migration.redirects import ListedPages, Redirects, RedirectsTo
from convert.advice import advise
from convert.context import Context
from convert.errors import InputError
from convert.model.batch import Batch
from convert.model.entry import Entry
from convert.model.field_columns import part_urls
from convert.report import Report, Reporter
from convert.storage.publishing import Use
from convert.values import urls

if TYPE_CHECKING:
    from convert.addons.migration.earlier import EarlierMoves
    from convert.addons.migration.map_rows import MapRow
    from convert.addons.migration.url_map import Target, UrlMap


class MigrationPlan(Struct, frozen=True):
    """The parsed options of a migration."""

    rewrites: Rewrites
    url_map: MapSettings | None
    redirects: tuple[RedirectsTo, ...]

    @classmethod
    def parse(cls, options: MigrationOptions) -> Self | None:
        rewrites = Rewrites.parse(options)
        url_map = MapSettings.parse(options.get("rewrite_map"), options)
        plan = cls(rewrites, url_map, RedirectsTo.parse(options))
        return plan if plan.changes_urls or plan.redirects else None

    @property
    def changes_urls(self) -> bool:
        return bool(self.url_map) or self.has_rewrites

    @property
    def has_rewrites(self) -> bool:
        return bool(self.rewrites.patterns or self.rewrites.prefixes)

    @property
    def map_name(self) -> str:
        """The name under which the report counts the URLs that the map changed."""
        sources = self.url_map.sources if self.url_map else ()
        return " ".join(f"--rewrite-map {source.name}" for source in sources)


class Migration:
    """Moves the pages of one run, and saves their redirects.

    The redirects are finished just before the run is published, since --limit may end the stream
    early. A run without any pages still writes a rule for each row of the map.
    """

    def __init__(self, plan: MigrationPlan, context: Context) -> None:
        self.is_whole = False  # Every page was seen.
        self._plan = plan
        self._context = context
        publication = context.publication
        self._listed = ListedPages(context.values.base_url)
        self._files = [Redirects(to, self._listed, context) for to in plan.redirects]
        self._map = self._load_map(plan.url_map) if plan.url_map else None
        self._earlier: EarlierMoves | None = None  # It is known only after the last page.
        prefixes = self._prefixes()
        for file in self._files:
            file.begin(prefixes, has_temporary=bool(self._map and self._map.rows.has_temporary))
        self._pages = self._pages_elsewhere = 0
        rewrites = plan.rewrites
        names = (*rewrites.patterns.names, *rewrites.prefixes.names, plan.map_name)
        self._names = list(filter(None, names))
        context.reporter.count_each("rewritten", dict.fromkeys(self._names, 0))
        self._counts = Counter[str]()
        if not context.is_task:  # A batch reports and writes the redirects for all its tasks.
            publication.before_commit(self._finish)

    def apply(self, batch: Batch) -> Batch:
        """Return the batch with its new URLs, less the pages that are gone or on other sites.

        Moves are counted and saved only when the batch settles, since --limit may cut it short.
        """
        entries, reporter = batch.entries, self._context.reporter
        mover = self._mover()
        moves = mover.move(entries)
        places = list(compress(range(len(entries)), map(itemgetter(1), moves)))
        if mover.on_other_sites:
            places = [at for at in places if id(entries[at]) not in mover.on_other_sites]

        def settle(stop: int | None) -> None:
            seen = None if stop is None else places[stop - 1] + 1
            batch.settle(seen)
            elsewhere = len(mover.on_other_sites.intersection(map(id, entries[:seen])))
            reporter.count(PAGES_ELSEWHERE, elsewhere)
            reporter.count(GONE_PAGES, len(moves[:seen]) - len(places[:stop]) - elsewhere)
            self._report_changes(mover, None if seen is None else entries[:seen])
            self._save(moves[:seen])

        self._pages += len(entries)
        self._pages_elsewhere += len(mover.on_other_sites)
        kept = entries if len(places) == len(entries) else [entries[at] for at in places]
        return Batch(kept, batch.info, settle)

    def end_pages(self) -> None:
        """Note that every page was seen. Fail if the map seems to be for another --base-url."""
        self.is_whole = True
        url_map = self._map
        # One page of several that goes elsewhere says nothing about the base URL.
        if not url_map or self._pages_elsewhere < (2 if self._pages > 1 else 1):
            return
        mover, site = self._mover(), urls.origin(self._context.values.base_url or ANY_SITE)
        targets, elsewhere, example = 0, 0, ""
        for row in chain(url_map.rows, url_map.wildcards.rows):
            old = absolute(row.old, site)
            if (target := url_map.end_of(row, old)).url and target.is_elsewhere:
                targets += 1
                if mover.is_on_other_site(old, target):
                    elsewhere += 1
                    example = example or urls.origin(target.url)
        if 2 * elsewhere > targets:
            message = (
                f"{elsewhere:,} of the map's {targets:,} targets are on another site than {site}, "
                f"such as {example}, so --base-url is probably wrong; it should name the new site"
            )
            raise InputError(message, code="bad-map")

    def count_rows(self) -> None:
        """Put the number of the map's rows in the report, for a run that has no pages to count."""
        self._context.reporter.count(REDIRECTS, self._map.rows.count if self._map else 0)

    def replay(self, entries: list[Entry]) -> None:
        """Save the redirects for entries from a task's journal. The task has counted them."""
        self._save(self._mover().move(entries))

    def add_counts(self, counts: Counter[str]) -> None:
        self._counts += counts

    def _mover(self) -> Mover:
        plan = self._plan
        return Mover(plan.rewrites, self._map, plan.map_name, self._context.values.base_url)

    def _load_map(self, settings: MapSettings) -> "UrlMap":
        from convert.addons.migration.url_map import UrlMap

        context, publication = self._context, self._context.publication
        for source in settings.sources:
            publication.claims.protect(source.identity(), Use("--rewrite-map"))
        publication.claims.check_all()
        if context.is_task:  # The batch has reported the map's rows, once for all its tasks.
            context = replace(context, reporter=Reporter(Report()))
        return UrlMap(settings, context, publication.resources)

    def _prefixes(self) -> list[PrefixMove]:
        moves = map(_without_any_site, self._prefix_moves()) if self._files else ()
        return list(dict.fromkeys(moves))

    def _prefix_moves(self) -> Iterator[PrefixMove]:
        """Yield a move for each wildcard and each --rewrite. The first that matches a URL wins."""
        prefixes = self._plan.rewrites.prefixes
        if url_map := self._map:
            for prefix, row in url_map.wildcards.in_order():
                for old in self._on_each_site(prefix):
                    old = old if urls.origin(old) == old else self._on_known_host(old, [])
                    move_of = partial(self._wildcard_move, url_map, row)
                    yield from _after_inner_folder(move_of(old), move_of)
        for rule in prefixes.rules:
            for old in self._on_each_site(rule.old):
                new = absolute(rule.new, urls.origin(old))
                if rule.new.startswith("/") and not rule.is_for_site:
                    new, _ = prefixes.with_host(new)
                yield from _after_inner_folder(
                    PrefixMove(old, new), lambda inner: PrefixMove(inner, prefixes.apply(inner)[0])
                )

    def _wildcard_move(self, url_map: "UrlMap", row: "MapRow | None", old: str) -> PrefixMove:
        """Return where a wildcard's prefix ends up, by following a made-up URL under it."""
        rest = WILDCARD if old.endswith("/") else "/" + WILDCARD
        if row:
            # --rewrite-regex is for real pages, and must not see this made-up one.
            target = url_map.end_of(row, old + rest)._replace(is_by_wildcard=False)
            new = self._last_address(old + rest, target)
            status = Move(old, new, is_temporary=target.is_temporary).status
        else:  # The sheet spares this prefix, so only --rewrite can move it.
            new, status = self._plan.rewrites.prefixes.apply(old + rest)[0], 301
        if not new.endswith(WILDCARD):
            return PrefixMove(old, new, status, keeps_rest=False)
        new = new.removesuffix(rest)
        return PrefixMove(old, new + "/" if new.count("/") == 2 else new, status)

    def _last_address(self, old: str, target: "Target") -> str:
        """Return where a row sends a URL that the input does not list."""
        followed = self._earlier.followed(target) if self._earlier else None
        return followed or self._mover().redirect_target(old, target)

    def _on_known_host(self, url: str, sites: list[str]) -> str:
        """Return the URL with www. toggled, if only that host has pages or moves as a whole.

        A host's rules cover both names, unless a rule for the other name makes that a second site.
        """
        known = {*sites, *self._plan.rewrites.prefixes.sites}
        origin = urls.origin(url)
        if origin not in known and www_variant(origin) in known:
            return www_variant(urls.normal(url))
        return url

    def _on_each_site(self, prefix: str) -> list[str]:
        """Return a prefix as whole URLs. A path belongs to the sites that move, or else to any."""
        if not prefix.startswith("/"):
            return [prefix]
        if prefix.startswith("//"):
            return ["https:" + prefix, "http:" + prefix]
        prefixes = self._plan.rewrites.prefixes
        sites = list(prefixes.sites)
        if all(urls.host(prefixes.with_host(site)[0]) == urls.host(site) for site in sites):
            sites.append(ANY_SITE)
        return [absolute(prefix, site) for site in sites]

    def _report_changes(self, mover: Mover, only: list[Entry] | None) -> None:
        """Count a mover's changes and report its notes, for all entries or `only` for some."""
        changes, notes = mover.changes, mover.notes
        if only is not None:
            owners = {*map(id, only), *(id(p) for parts, _ in part_urls(only) for p in parts)}
            changes = [change for change in changes if id(change[0]) in owners]
            notes = [note for note in notes if id(note[0]) in owners]
        counts = Counter(map(itemgetter(1), changes))
        self.add_counts(counts)
        self._context.reporter.count_each("rewritten", counts)
        for _, note in notes:
            self._context.reporter.tell(note)

    def _save(self, moves: list[Move]) -> None:
        if not self._files:
            return
        self._listed.add(moves)
        for file in self._files:
            file.add(moves)
        if self._map:
            for move in moves:
                self._map.saved.add(move.row)
            if self._map.idle_sheets and self._plan.has_rewrites:
                self._map.rows.note_listed([move.old for move in moves])

    def _finish(self) -> None:
        if self.is_whole:
            self._report_unused()
        if self._map and self._files:
            if self._plan.has_rewrites:
                from convert.addons.migration.earlier import EarlierMoves

                self._earlier = EarlierMoves(self._map, self._plan.rewrites, self._listed.sites())
            for move in chain(self._unlisted_moves(self._map), self._spared_moves(self._map)):
                for file in self._files:
                    file.add([move])
        prefixes = self._prefixes()
        for file in self._files:
            file.finish(prefixes)

    def _report_unused(self) -> None:
        reporter = self._context.reporter
        if self._map:
            reporter.tell_many(self._map.count_unused(), (note for note, _ in self._map.unused()))
            if reporter.report.rejects:
                for note, row in self._map.unused():
                    old, new = map(urls.without_credentials, (row.written, row.new or "410"))
                    reporter.reject(note, {"old": old, "new": new})
        for name in self._names:
            if not (self._counts[name] or (name == self._plan.map_name and self._keeps_rules())):
                reporter.add("no-effect", f"{name} changed no URL")

    def _keeps_rules(self) -> bool:
        """Return whether the map serves to keep rules that a file of redirects already has."""
        url_map = self._map
        return bool(url_map and any(f.had_rules(url_map.moved_addresses()) for f in self._files))

    def _unlisted_moves(self, url_map: "UrlMap") -> Iterator[Move]:
        """Yield a move for each row of the map whose page is not in the input."""
        sites = self._listed.sites()
        for row in (row for row in url_map.rows if row.id not in url_map.saved):
            olds = self._listed.urls_for(row.written, self._context.reporter)
            if not olds:
                message = f"{row.written} has no host, since no page was read"
                advice = advise("pass {}", base_url=None)
                source = url_map.rows.source_of(row)
                self._context.reporter.add("no-rule", message, source, row.line, advice)
            for old, page in zip(olds, map(urls.normal, olds), strict=True):
                if not row.old.startswith("/") or url_map.row_for(page) == row:
                    target = url_map.end_of(row, page)
                    url_map.note_chain(row, page, target)
                    known = self._on_known_host(old, sites)
                    # A row such as example.com/a,www.example.com/a is about just that host.
                    if known not in (old, urls.normal(target.url)) and not url_map.row_for(known):
                        old, target = known, url_map.end_of(row, known)
                    new = self._last_address(old, target)
                    yield Move(old, new, is_temporary=target.is_temporary)

    def _spared_moves(self, url_map: "UrlMap") -> Iterator[Move]:
        """Yield a move for each spared page that the rule for a wildcard would otherwise catch."""
        if not url_map.rows.has_wildcards:
            return
        sites = self._listed.sites()
        for address in url_map.rows.spared():
            pages = [] if address.endswith(WILDCARD) else on_sites(address, sites)
            # The page's real address may differ from its row by the last slash.
            for url in [each for each in pages if "?" not in each]:
                has_slash = url.endswith("/") and url != urls.origin(url)
                pages.append(url[:-1] if has_slash else url.rstrip("/") + "/")
            for page in pages:
                if url_map.wildcards.row_for(page) and not url_map.row_for(page):
                    yield Move(page, self._mover().redirect_target(page, None))


def _after_inner_folder(
    move: PrefixMove, move_of: Callable[[str], PrefixMove]
) -> Iterator[PrefixMove]:
    """Yield a move. If it leads into itself on a new host, first yield that of the inner folder.

    With /shop/=/shop/en/ and a new host, what is under /shop/en/ already changes only its host.
    """
    if move.new and move.keeps_rest and urls.origin(move.old) != urls.origin(move.new):
        inner = absolute(path_of(move.new), urls.origin(move.old))
        is_inside = inner != move.old and inner.startswith(move.old)
        if is_inside and (inner_move := move_of(inner)).new == move.new:
            yield inner_move
    yield move


def _without_any_site(move: PrefixMove) -> PrefixMove:
    """Turn the URLs that stand on no real host back into paths."""
    old, new = (side.removeprefix(ANY_SITE[:-1]) for side in (move.old, move.new))
    return move._replace(old=old, new=new)
