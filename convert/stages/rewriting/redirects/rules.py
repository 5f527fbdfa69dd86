"""What the rules of every server share: none may loop, or lead away from a page that is live."""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple
from urllib.parse import quote

from convert.stages.context import Context
from convert.stages.rewriting.moving import Move
from convert.storage.spill import Sorter, Tape
from convert.values import urls

_LIVE, _MOVED = "ab"  # In the order in which they are met for one path.
_MOST_NEW_HOSTS = 20
# What browsers send as it stands.
_AS_TYPED = "!#$%&'()*+,/:;=?@[]|^\\"


class Inexpressible(ValueError):
    pass


class Rule(NamedTuple):
    old: str  # As it was listed.
    new: str  # Encoded; empty for a page that is gone.
    status: str
    host: str
    is_shared: bool  # Its path is live on another host.

    @property
    def spellings(self) -> list[str]:
        """Of the old path and query in a request, the listed one first."""
        typed = quote(urls.split(self.old).rest, safe=_AS_TYPED + "{}`" * ("?" in self.old))
        found = [request_of(urls.encode(self.old)), request_of(urls.normal(self.old))]
        found.append(typed if typed.startswith("/") else "/" + typed)
        found.append(re.sub("%[0-9A-F]{2}", lambda escape: escape[0].lower(), found[1]))
        return list(dict.fromkeys(found))

    @property
    def is_to_https(self) -> bool:
        """Nothing else changes, so it must not match on https."""
        return urls.normal(self.old).replace("http:", "https:", 1) == urls.page_of(self.new)


def request_of(url: str) -> str:
    rest = urls.split(url).rest.partition("#")[0]
    return rest if rest.startswith("/") else "/" + rest


class Rules:
    """A rule names its host only where it must, so that it holds on www. and on staging too."""

    takes_https = True  # It can tell a request's scheme.

    def __init__(self, name: str, context: Context) -> None:
        self.name = name
        self.context = context
        self.count = 0
        self.body = context.publication.resources.enter_context(Tape(context.temp_dir))
        self._sorter = context.publication.resources.enter_context(Sorter(context.temp_dir))
        self._old_hosts: set[str] = set()
        self._new_hosts: set[str] = set()
        self.has_ports = False

    def matched(self, request: str) -> str:
        """One spelling for all requests that the server takes for the same."""
        return request

    def write(self, rule: Rule) -> None:
        """Add it to `body`, or raise `Inexpressible`."""
        raise NotImplementedError

    def around_body(self) -> tuple[str, str]:
        raise NotImplementedError

    @property
    def names_hosts(self) -> bool:
        return len(self._old_hosts) > 1 or len(self._new_hosts) > _MOST_NEW_HOSTS

    @property
    def spared_hosts(self) -> list[str]:
        """Where no rule applies, in case one server has the old site and the new."""
        return [] if self.names_hosts else sorted(self._new_hosts - self._old_hosts)

    def add(self, moves: list[Move]) -> None:
        items: list[bytes] = []
        for move in moves:
            try:
                items += self._items(move)
            except urls.UnusableUrl as error:
                self._refuse(move.old, str(error))
        self._sorter.extend(items)

    def texts(self) -> Iterator[bytes]:
        items = (item.decode().split("\0", 5) for item in self._sorter)
        for _, group in groupby(items, itemgetter(0)):
            self._write_for_one_path(group)
        before, after = self.around_body()
        yield before.encode()
        yield from (piece for _, piece in self.body.pieces())
        yield after.encode()

    def _items(self, move: Move) -> Iterator[bytes]:
        old, new = map(urls.without_credentials, move[:2])
        new = new and urls.published(new)
        if new:
            yield self._item(new, _LIVE, urls.origin(new).partition(":")[0], "", 0)
            self._note_host(self._new_hosts, new)
        if not (new and urls.normal(old) == urls.normal(new)):
            yield self._item(old, _MOVED, new, old, move.status)
            self._note_host(self._old_hosts, urls.encode(old))

    def _note_host(self, hosts: set[str], url: str) -> None:
        if len(hosts) <= _MOST_NEW_HOSTS and (host := urls.host(url)) not in hosts:
            hosts.add(host)
            self.has_ports |= urls.split(url).own_port is not None

    def _item(self, url: str, kind: str, detail: str, old: str, status: int) -> bytes:
        path = self.matched(request_of(urls.normal(url)))
        return "\0".join((path, kind, urls.host(url), detail, str(status), old)).encode()

    def _write_for_one_path(self, items: Iterator[list[str]]) -> None:
        live: dict[str, set[str]] = {}  # The schemes on each host.
        written: dict[str, str] = {}
        for _, kind, host, detail, status, old in items:
            if kind == _LIVE:
                live.setdefault(host, set()).add(detail)
                continue
            rule = Rule(old, detail, status, host, bool(live.keys() - {host}))
            if written.get(host) == rule.new:
                continue
            try:
                self._check(rule, live.get(host, set()), host in written)
                self.write(rule)
            except Inexpressible as error:
                self._refuse(old, str(error))
            else:
                written[host] = rule.new
                self.count += 1

    def _check(self, rule: Rule, live_schemes: set[str], is_taken: bool) -> None:
        if "#" in rule.old:
            raise Inexpressible("a server never sees what follows #")
        if is_taken:
            raise Inexpressible("the server takes it for another URL, which has another target")
        if live_schemes - ({"https"} if self.takes_https and rule.is_to_https else set()):
            raise Inexpressible("the rule would loop, or also match a page of the new site")

    def _refuse(self, old: str, why: str) -> None:
        self.context.reporter.add("no-rule", f"{old} gets no rule: {why}", self.name or None)
