"""Rules for nginx, as maps that an administrator can read: one line for each rule.

A list of patterns would be slow, so exact rules go into a map's hash. That hash ignores case, so
a second map checks the case of what the first one found.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from convert.addons.migration.redirects import TITLE
from convert.addons.migration.redirects.rules import (
    GONE,
    STAY,
    Inexpressible,
    Match,
    Rules,
    ServerRule,
)
from convert.addons.migration.redirects.spellings import spellings_for
from convert.context import Context
from convert.storage.spill import Sorter
from convert.values import urls

_BUCKET_SIZE, _LONGEST_KEY = 1024, 250
_LONGEST_WORD = 4000  # nginx reads its configuration through a buffer of 4,096 bytes.
_WITHOUT_CAPITALS = "(?:%..|[^A-Z ])++"  # The case of an escape such as %C3 means nothing.
# What follows the old URL in the pattern for each kind of rule.
_ENDS = {
    Match.QUERY: "$",
    Match.PARAMETER: "(?:[=&]|$)",
    Match.PATH: "$",
    Match.PREFIX: "(.*)",
}

# In these parts of the file, $_ stands for the start that all its variables share.
_USAGE = """
# Include this file in the http block, above any other map. In the old site's server block, put:
#     if ($_gone) { return 410; }
#     if ($_to) { return 301 $_to; }
#     if ($_for_now) { return 302 $_for_now; }
#
# Each rule has an old address, a status and a target. The first rule that matches decides.
# "200 stays" keeps a later rule away from a live page, and "301-http" redirects only plain http.
# An address with capitals is repeated after its target, because nginx's keys ignore case.

"""
_TABLE = "\n# %s\nmap %s $_%s {\n"
_CASE_CHECK = r"""}
# A rule above counts only if the request has the same case.
map "%(key)s $_%(name)s_row" $_%(name)s_rule {
    "~^%(lower)s (\S+ \S+)$" $1;
    "~^(\S+) (\S+ \S+)(?: \S+)* \1(?: |$)" $2;
    default $_%(name)s_like;
}
"""
_ANSWERS = r"""
# There are no more rules. These maps turn the rule that matched into an answer.
map "$scheme,$http_x_forwarded_proto" $_scheme {
    default http;
    ~https https;
}
# The request's query goes after the target's own query, and before its fragment.
map "%(rule)s" $_target {
    "~^\S+ ([^?# ]+)(#\S*)? (.+)" $1?$3$2;
    "~^\S+ ([^# ]+)(#\S*)? (.+)" $1&$3$2;
    "~^\S+ (\S+)" $1;
}
map "$_scheme %(rule)s" $_to { "~^(?:https? 301|http 301-http) " $_target; }
map "$_scheme %(rule)s" $_for_now { "~^(?:https? 302|http 302-http) " $_target; }
map "%(rule)s" $_gone { "~^410 " 1; }
"""


class Nginx(Rules):
    """Collects exact rules in sorters, for the hash maps, and patterns in the spill files."""

    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        stem = re.sub(r"\W+", "_", name.partition(".")[0], flags=re.ASCII)[:30]
        self._start = f"{stem.lstrip('0123456789_') or 'redirects'}_"
        keep = context.publication.resources.enter_context
        self._hashes = {each: keep(Sorter(context.temp_dir)) for each in (Match.QUERY, Match.PATH)}
        self._counts = dict.fromkeys(Match, 0)
        self._has_dollars = False

    def write(self, rule: ServerRule) -> None:
        host = urls.host(rule.old) if self.names_hosts else ""
        keys = [host + spelling for spelling in spellings_for(rule.old)]
        status = f"{rule.status}-http" if rule.is_to_https else rule.status
        value = f"{status} {self._text(rule.new or {STAY: 'stays', GONE: 'gone'}[rule.status])}"
        if max(len(value), *(len(_pattern(key)) for key in keys)) > _LONGEST_WORD:
            raise Inexpressible("it is too long for nginx")
        self._counts[rule.match] += len(keys)
        self._has_dollars |= "$" in "".join([rule.new, *keys])
        if rule.match in self._hashes:
            self._hashes[rule.match].extend([f"{k.lower()}\0{value}\0{k}".encode() for k in keys])
        else:
            self._write_patterns(rule.match, keys, value + ("$1" if rule.keeps_rest else ""))

    def texts(self) -> Iterator[bytes]:
        sizes = f"map_hash_bucket_size {_BUCKET_SIZE};\n"
        sizes += f"map_hash_max_size {max(2048, *self._counts.values())};\n"
        dollar = 'geo $_dollar { default "$"; }\n' if self._has_dollars else ""
        yield self._named(TITLE + _USAGE + sizes + dollar)
        url = "$request_uri"
        if self.names_hosts:
            yield self._named(self._host_map())
            url = "$_host" + url
        yield self._named(f'map {url} $_path {{ "~^([^?]*)" $1; }}\n')
        rule = "$_path_rule $args" if self._counts[Match.PATH] else "$_path_like $args"
        if self._counts[Match.QUERY] or self._counts[Match.PARAMETER]:
            yield from self._hash(Match.QUERY, url, "query", "Pages with exactly this query.")
            yield self._named(_TABLE % ("Queries that need a pattern.", url, "query_like"))
            yield from self.written(Match.QUERY, Match.PARAMETER)
            yield self._named(f'    default "{rule}";\n}}\n')
            rule = "$_query_rule"
        if self._counts[Match.PATH]:
            yield from self._hash(Match.PATH, "$_path", "path", "Pages, with any query.")
        heading = "Whole folders, and pages that need a pattern."
        yield self._named(_TABLE % (heading, "$_path", "path_like"))
        yield from self.written(Match.PATH, Match.PREFIX)
        yield self._named("}\n" + _ANSWERS % {"rule": rule})

    def _host_map(self) -> str:
        variable = "$http_host" if self.has_ports else "$host"
        names = (self.names_of(host) for host, moves in sorted(self.old_hosts.items()) if moves)
        aliases = "".join(f"    {alias} {host};\n" for host, *others in names for alias in others)
        heading = "Each rule names its host, and holds for it with or without www."
        return _TABLE % (heading, variable, "host") + f"{aliases}    default {variable};\n}}\n"

    def _hash(self, match: Match, variable: str, name: str, heading: str) -> Iterator[bytes]:
        """Yield a map of exact rules. Those that its hash cannot hold go to the patterns."""
        yield self._named(_TABLE % (heading, variable, f"{name}_row"))
        items = (item.decode().split("\0") for item in self._hashes[match])
        for folded, alike in groupby(items, itemgetter(0)):
            has_room = len(folded) <= _LONGEST_KEY
            for value, same in groupby(alike, itemgetter(1)):
                keys = [key for _, _, key in same]
                words = value
                if not all(re.fullmatch(_WITHOUT_CAPITALS, key) for key in keys):
                    words += " " + self._text(" ".join(keys))
                if has_room and len(words) <= _LONGEST_WORD:
                    yield f'    "{_quoted(keys[0])}" "{words}";\n'.encode()
                    has_room = False
                else:
                    self._write_patterns(match, keys, value)
        yield self._named(_CASE_CHECK % {"key": variable, "name": name, "lower": _WITHOUT_CAPITALS})

    def _write_patterns(self, match: Match, keys: list[str], value: str) -> None:
        lines = (f'    "~^{_pattern(key)}{_ENDS[match]}" "{value}";\n' for key in keys)
        self.spills[match].write("".join(lines).encode())

    def _named(self, text: str) -> bytes:
        return text.replace("$_", f"${self._start}").encode()

    def _text(self, text: str) -> str:
        """Return text for a map's value, where nginx has no escape for a dollar sign."""
        return _quoted(text).replace("$", f"${{{self._start}dollar}}")


def _quoted(text: str) -> str:
    return text.replace("\\", "\\\\")


def _pattern(key: str) -> str:
    """Return a pattern for exactly this text. Only a backslash has to be escaped for nginx too."""
    return re.sub(r"[.^$*+?()\[\]{}|]", r"\\\g<0>", key.replace("\\", "\\x5c"))
