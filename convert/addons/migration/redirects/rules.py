"""Decides which rules a server needs. A subclass for each server writes them down.

A server tries the rules in the order of `Match`, and the first one that matches decides. No rule
may loop or lead away from a live page. Where a broad rule would, a narrower one with the status
`STAY` comes before it.
"""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from convert.addons.migration.addresses import on_sites, toggle_www
from convert.addons.migration.moving import Move, PrefixMove
from convert.addons.migration.redirects.spellings import least_escaped, request_of
from convert.context import Context
from convert.storage.spill import Sorter, SpillFile
from convert.values import urls

STAY, GONE = 200, 410
_MOST_HOSTS = 10_000  # Past this many, we no longer know which www. names are free.
_MOST_PARAMETERS = 20  # Past this many on one path, the whole path counts as live.
# Programs look for these at the top of a site, wherever its pages have moved.
_SITE_FILES = ("/robots.txt", "/sitemap.xml", "/.well-known/")

# What can be known about a URL, in the order in which it sorts: the page is live, a page on its
# path is live with a query, it moved, it is a prefix such as /blog, which is a page too, or it is a
# file such as robots.txt, which only a rule of its own may move.
_LIVE, _LIVE_WITH_QUERY, _MOVED, _PREFIX_ITSELF, _SITE_FILE = "abcde"


class Inexpressible(ValueError):
    """The server has no safe rule for a move. The message says why."""


class Match(Enum):
    """Which requests a rule takes."""

    QUERY = auto()  # The path with exactly this query.
    PARAMETER = auto()  # The path with any query that starts with this parameter.
    PATH = auto()  # The path with any query, which is passed on.
    PREFIX = auto()  # Everything in this folder. The query is passed on.


class ServerRule(NamedTuple):
    match: Match
    old: str  # A whole URL, as it was listed.
    new: str = ""  # An encoded URL, or empty if the status is `STAY` or `GONE`.
    status: int = STAY
    keeps_rest: bool = False  # What follows the prefix is added to `new`, which ends in a slash.

    @property
    def keeps_path(self) -> bool:
        """Whether this is a prefix that changes no more than the scheme and the host."""
        return self.keeps_rest and least_escaped(self.old) == least_escaped(self.new)

    @property
    def is_to_https(self) -> bool:
        """Whether only the scheme changes, so that the rule must not redirect on https."""
        if self.match is Match.PREFIX and not self.keeps_rest:
            return False
        return urls.normal(self.old).replace("http:", "https:", 1) == urls.page_of(self.new)


class _Fact(NamedTuple):
    """One thing that is known about a URL. The first three fields are what a server matches."""

    site: str
    path: str
    query: str
    kind: str
    new: str
    status: str
    url: str


def _up_to_parameter(url: str) -> str:
    """Return `https://example.com/a?id` for `https://example.com/a?id=1&page=2`."""
    path, _, query = url.partition("?")
    return f"{path}?{re.split('[=&]', query)[0]}"


class Rules:
    """The rules of one file. The moves are sorted on disk, and then decided a path at a time."""

    knows_scheme = True  # A rule can tell http from https.

    def __init__(self, name: str, context: Context) -> None:
        self.name = name
        self.context = context
        keep = context.publication.resources.enter_context
        self.spills = {match: keep(SpillFile(context.temp_dir)) for match in Match}
        self.old_hosts: dict[str, bool] = {}  # Whether anything moves, for each old host.
        self.has_ports = False
        self.leaves_host = False  # The whole site, or most of its pages, moves to another host.
        self._facts = keep(Sorter(context.temp_dir))
        self._hosts: set[str] = set()
        self._lead = 0  # How many more pages leave their host than stay on it.
        self._prefixes: dict[tuple[str, str], ServerRule] = {}  # By site and path.
        self._deepest = 0
        self._withdrawn: set[ServerRule] = set()

    def site_of(self, url: str) -> str:
        """Return one name for all hosts that the server cannot tell apart."""
        return urls.host(url)

    def matched(self, path: str) -> str:
        """Return one spelling for all paths that the server cannot tell apart."""
        return path

    def served_at(self, page: str) -> str:
        """Return the URL to which the server itself, without any rule, redirects a live page."""
        return page

    def note_live_query(self, page: str) -> None:
        """Take note of a live page that has a query, before the rules for its path are written."""

    def can_spare(self, parameter: str) -> bool:
        """Return whether the server has a `Match.PARAMETER` rule for this name."""
        return True

    def write(self, rule: ServerRule) -> None:
        """Add the rule to the file, or raise `Inexpressible`."""
        raise NotImplementedError

    def texts(self) -> Iterator[bytes]:
        """Yield the whole file, after the last `write`."""
        raise NotImplementedError

    def written(self, *matches: Match) -> Iterator[bytes]:
        """Yield the lines that were spilled for these kinds of rule, many at a time."""
        return (piece for match in matches for _, piece in self.spills[match].pieces())

    @property
    def names_hosts(self) -> bool:
        """Whether a second host is involved. If not, the rules also work on a staging host."""
        return len(self._hosts) > 1

    def names_of(self, host: str) -> list[str]:
        """Return the host, and its variant with or without www. unless that plays its own part."""
        variant = toggle_www(host)
        is_domain = re.fullmatch(r".+\.[a-z][\w-]*(?::[0-9]+)?", min(host, variant, key=len))
        is_free = variant not in self._hosts and len(self._hosts) < _MOST_HOSTS
        return [host, variant] if is_domain and is_free else [host]

    def add(self, moves: list[Move]) -> None:
        """Note these moves. Pages that stay count too, since no rule may lead away from them."""
        facts: list[bytes] = []
        for move in moves:
            old = urls.without_credentials(move.old)
            try:
                facts += self._facts_about(old, move.new, move.status, _MOVED)
            except urls.UnusableUrl as error:
                self.refuse(old, error)
        self._facts.extend(facts)

    def decide(self, prefixes: Iterable[PrefixMove], written: Iterable[str]) -> None:
        """Write every rule, once all moves are known. The first prefix that matches wins.

        `written` has the addresses of the sitemap's own files, each a URL or a path.
        """
        for prefix in prefixes:
            if prefix.old.startswith("/"):
                self.refuse(prefix.old, "it has no host, since no page was read; pass --base-url")
                continue
            try:
                self._add_prefix(prefix)
            except urls.UnusableUrl as error:
                self.refuse(prefix.old, error)
        self.leaves_host |= self._lead > 0
        self._spare_new_prefixes()
        self._spare_site_files([*_SITE_FILES, *written])
        facts = (_Fact(*line.decode().split("\0", 6)) for line in self._facts)
        for (site, path), group in groupby(facts, attrgetter("site", "path")):
            self._write_path(group, self._prefix_over(site, path))
        self._write_prefixes()

    def _facts_about(self, old: str, new: str, status: int, kind: str) -> Iterator[bytes]:
        """Yield the sortable facts of a move: its target is live, and its old URL moved."""
        new = new and urls.published(urls.without_credentials(new))
        self._note_hosts(urls.encode(old), new)
        if new:
            page = new.partition("#")[0]
            for live in {page, self.served_at(page)}:
                yield self._fact(live, _LIVE)
                if live.partition("?")[2]:
                    yield self._fact(live, _LIVE_WITH_QUERY)
        if not (new and urls.normal(old) == urls.normal(new)):
            yield self._fact(old, kind, new, status)

    def _fact(self, url: str, kind: str, new: str = "", status: int = STAY) -> bytes:
        site, path, query = self.key_of(url)
        if kind == _LIVE_WITH_QUERY:
            query = ""
        elif query:  # Netlify ignores further parameters, so a query with more comes first.
            query = f"{max(0, 999 - query.count('&')):03}{query}"
        return "\0".join((site, path, query, kind, new, str(status), url)).encode()

    def key_of(self, url: str) -> tuple[str, str, str]:
        """Return the site, the path and the query, as the server matches them."""
        path, _, query = least_escaped(url).partition("?")
        return self.site_of(url), self.matched(path), query

    def _note_hosts(self, old: str, new: str) -> None:
        host = urls.host(old)
        if len(self.old_hosts) < _MOST_HOSTS:
            self.old_hosts[host] = self.old_hosts.get(host, False) or old != new
        if new:
            self._lead += -1 if urls.host(new) == host else 1
        for url in filter(None, (old, new)):
            if len(self._hosts) < _MOST_HOSTS and urls.host(url) not in self._hosts:
                self._hosts.add(urls.host(url))
                self.has_ports |= urls.split(url).own_port is not None

    def _add_prefix(self, prefix: PrefixMove) -> None:
        """Add a prefix as a folder. One such as /blog is the folder /blog/ and the page /blog."""
        old, new, status = prefix.old, prefix.new, prefix.status if prefix.new else GONE
        keeps_rest = bool(new) and prefix.keeps_rest
        if not request_of(old).endswith("/") and not self._prefix_over(*self.key_of(old)[:2]):
            self._facts.extend(list(self._facts_about(old, new, status, _PREFIX_ITSELF)))
        old = old.removesuffix("/") + "/"
        if self._prefix_over(*self.key_of(old)[:2]):
            return
        new = new and urls.published(new)
        self._note_hosts(urls.encode(old), new)
        if keeps_rest:
            new = new.removesuffix("/") + "/"
            if new != old and new.startswith(old):  # /docs/v2 must not go to /docs/v2/v2.
                self._facts.extend([self._fact(new.removesuffix("/"), _LIVE)])
            self.leaves_host |= request_of(old) == "/" and urls.host(old) != urls.host(new)
        elif new:
            self._facts.extend(list(self._facts_about(new, new, status, _MOVED)))
        if keeps_rest and urls.normal(old) == urls.normal(new):
            self._set_prefix(ServerRule(Match.PREFIX, old))
        else:
            self._set_prefix(ServerRule(Match.PREFIX, old, new, status, keeps_rest))

    def _set_prefix(self, rule: ServerRule) -> None:
        site, path, _ = self.key_of(rule.old)
        self._prefixes[site, path] = rule
        self._deepest = max(self._deepest, path.count("/"))

    def _prefix_over(self, site: str, path: str) -> ServerRule | None:
        """Return the rule of the longest prefix that matches."""
        steps = path.split("/", self._deepest)[:-1]
        for count in range(len(steps), 0, -1):
            if rule := self._prefixes.get((site, "/".join(steps[:count]) + "/")):
                return rule
        return None

    def _spare_new_prefixes(self) -> None:
        """Keep every rule away from the folders that prefixes move to, such as /shop/en/.

        A redirect can then be followed only by that of a longer prefix. Each of those uses up a
        part of what followed the first prefix, so they cannot go on for ever.
        """
        for new in [rule.new for rule in self._prefixes.values() if rule.keeps_rest]:
            site, path, _ = self.key_of(new)
            if self._leads_away(self._prefix_over(site, path), new):
                if same := self._prefixes.get((site, path)):
                    why = (
                        "another move leads into this folder, so the rule would also match pages "
                        "of the new site; if those should move on too, give both moves in sheets"
                    )
                    self.refuse(f"{same.old}*", why)
                self._set_prefix(ServerRule(Match.PREFIX, new))

    def _spare_site_files(self, addresses: list[str]) -> None:
        """Keep prefixes away from files such as robots.txt, unless a prefix keeps their path."""
        origins = sorted({urls.origin(rule.old) for rule in self._prefixes.values()})
        for url in (url for address in addresses for url in on_sites(address, origins)):
            site, path, _ = self.key_of(url)
            if not (rule := self._prefix_over(site, path)) or rule.keeps_path:
                continue
            if not url.endswith("/"):
                self._facts.extend([self._fact(url, _SITE_FILE)])
            elif (site, path) not in self._prefixes:
                self._set_prefix(ServerRule(Match.PREFIX, url))

    def _leads_away(self, rule: ServerRule | None, live: str) -> bool:
        """Return whether a rule that matches a live page would keep visitors from it."""
        if not rule or rule.status == STAY:
            return False
        return not (self.knows_scheme and live.lower().startswith("https") and rule.is_to_https)

    def _write_path(self, facts: Iterator[_Fact], prefix: ServerRule | None) -> None:
        """Write the rules for one path: first for any query, and then for each listed query."""
        broader = prefix
        spared: dict[str, str] = {}  # A live URL for the name of each first parameter.
        for query, group in groupby(facts, attrgetter("query")):
            if query:
                # A spared parameter may hide the prefix, which then stands for no listed query.
                self._write_move(Match.QUERY, group, None if spared else broader, {})
                continue
            rule, live = self._write_move(Match.PATH, group, prefix, spared)
            if not rule and live and self._leads_away(prefix, live):
                rule = ServerRule(Match.PATH, live)
                self._spare(rule, prefix)
            broader = rule or prefix
            spared = {name: url for name, url in spared.items() if self._leads_away(broader, url)}
            for url in spared.values():
                self._spare(ServerRule(Match.PARAMETER, _up_to_parameter(url)), prefix)

    def _write_move(
        self,
        match: Match,
        facts: Iterable[_Fact],
        broader: ServerRule | None,
        spared: dict[str, str],
    ) -> tuple[ServerRule | None, str | None]:
        """Write the rule for one request, unless the broader rule does the same.

        Return the rule if one was written, and the request's URL if it is a live page. Live pages
        that differ from the request by their query are added to `spared`.
        """
        live = chosen = written = None
        for fact in facts:
            if fact.kind == _LIVE_WITH_QUERY:
                self.note_live_query(fact.url)
                name = _up_to_parameter(urls.normal(fact.url)).partition("?")[2]
                if name in spared or (len(spared) < _MOST_PARAMETERS and self.can_spare(name)):
                    spared.setdefault(name, fact.url)
                    continue
            if fact.kind == _SITE_FILE and chosen:
                continue
            if fact.kind in (_LIVE, _LIVE_WITH_QUERY, _SITE_FILE):
                # More rules lead away from http than from https, and http sorts first.
                live = min(filter(None, (live, fact.url.partition("?")[0])))
                continue
            rule = ServerRule(match, fact.url.removesuffix("?"), fact.new, int(fact.status))
            try:
                self._check(rule, live, chosen)
                if not chosen and not self._covers(broader, rule):
                    self.write(rule)
                    written = rule
                chosen = rule
            except Inexpressible as error:
                if fact.kind == _MOVED:
                    self.refuse(rule.old, error)
        return written, live

    def _check(self, rule: ServerRule, live: str | None, chosen: ServerRule | None) -> None:
        """Raise `Inexpressible` if a rule cannot work, or conflicts with `chosen` or `live`."""
        if "#" in rule.old:
            raise Inexpressible("a server never sees what follows #")
        if chosen and not self._is_same_target(chosen.new, rule.new):
            raise Inexpressible("the server takes it for another URL; give both the same target")
        if live and self._leads_away(rule, live):
            raise Inexpressible("the rule would loop, or also match a page of the new site")

    def _is_same_target(self, one: str, other: str) -> bool:
        if one == other or not (one and other):
            return one == other
        parts = (
            (urls.origin(url), self.key_of(url), url.partition("#")[2]) for url in (one, other)
        )
        return len(set(parts)) == 1

    def _covers(self, broader: ServerRule | None, rule: ServerRule) -> bool:
        """Return whether the broader rule is a prefix that already does what `rule` would."""
        if not broader or broader.match is not Match.PREFIX or broader.status != rule.status:
            return False
        if not broader.keeps_rest:
            # The prefix would pass the query on, where the exact rule leads to the bare page.
            has_query = rule.new and rule.match is Match.QUERY
            return not has_query and self._is_same_target(broader.new, rule.new)
        path, mark, query = request_of(urls.normal(rule.old)).partition("?")
        depth = request_of(broader.old).count("/")
        rest = "".join(path.split("/", depth)[depth:]) + mark + query
        return self._is_same_target(broader.new + rest, rule.new)

    def _spare(self, rule: ServerRule, prefix: ServerRule | None) -> None:
        """Write a rule that keeps a page where it is. If the server cannot, give up the prefix."""
        try:
            self.write(rule)
        except Inexpressible as error:
            self._withdraw(prefix, f"it would also match {rule.old}, and {error}")

    def _withdraw(self, prefix: ServerRule | None, why: object) -> None:
        if prefix and prefix.status != STAY and prefix not in self._withdrawn:
            self._withdrawn.add(prefix)
            self.refuse(f"{prefix.old}*", why)

    def _write_prefixes(self) -> None:
        """Write the prefixes, each before the shorter ones that it lies under."""
        for site, path in sorted(self._prefixes, key=lambda key: (key[0], key[1] + "\x7f")):
            rule = self._prefixes[site, path]
            parent = self._prefix_over(site, path[:-1])
            if rule.status != STAY and rule not in self._withdrawn:
                try:
                    self.write(rule)
                    continue
                except Inexpressible as error:
                    self._withdraw(rule, error)
            if parent and parent.status != STAY:
                self._spare(ServerRule(Match.PREFIX, rule.old), parent)

    def refuse(self, old: str, why: object) -> None:
        """Report that a URL gets no rule."""
        self.context.reporter.add("no-rule", f"{old} gets no rule: {why}", self.name or None)
