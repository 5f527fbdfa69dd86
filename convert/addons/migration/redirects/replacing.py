"""Guards a file of redirects that a run replaces: an old URL that had a rule must still have one.

Both files are read back as the addresses that their rules match, in whatever form they are. So a
rule's target may change, and so may the form, and one rule for a folder may take the place of many.
"""

import csv
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple
from urllib.parse import quote, unquote, unquote_to_bytes

from convert.advice import advise
from convert.context import Context
from convert.errors import LossError, and_more, quoted
from convert.storage.location import Location, Staged
from convert.storage.spill import Sorter

LAST_LINE = b"# End of the redirects, whose checksum is %08x.\n"

_NGINX_RULE = re.compile(r""" +"([^"]*)" "(?:\S+ )?(?:30[12][ :-]|410|https?:)""").match
_NGINX_PATTERN = r"(?s)~\^(.*?)(?:(\(\.\*\))|\$|)"
_APACHE_RULE = re.compile(r"RewriteRule \^/\?(\S*?)(\$?) .*\[(?:R=|G,)").match
_APACHE_HOST = re.compile(r"RewriteCond %\{HTTP_HOST\} \^(?:\(www\\\.\)\?)?([^($ ]*)").match
_APACHE_QUERY = re.compile(r"RewriteCond %\{QUERY_STRING\} \^(.*?)\$").match
_NETLIFY_RULE = re.compile(r"((?:/|https?://)\S*)((?: \S+=\S*)*) \S+ (\d{3})!?$").match


class _Matched(NamedTuple):
    """What one rule matches."""

    host: str  # It is empty for any host.
    path: str
    query: str = ""  # It is empty for any query.
    is_prefix: bool = False

    @classmethod
    def of(cls, address: str, *, is_prefix: bool = False) -> "_Matched":
        """Return it for a URL, a host and a path, or a path, in a spelling that all forms share."""
        host, _, rest = re.sub(r"(?i)^https?://", "", address).partition("/")
        path, _, query = f"/{rest}".partition("?")
        path, query = (quote(unquote_to_bytes(part)) for part in (path, query))
        return cls(host.lower().removeprefix("www."), path, query, is_prefix)

    def __str__(self) -> str:
        query = f"?{self.query}" if self.query else ""
        return unquote(self.host + self.path + query) + ("*" if self.is_prefix else "")


def guard_rules(file: Staged, context: Context) -> None:
    """Object to the finished file if it lacks a rule for an address that had one."""
    old, new, publication = file.location, file.draft(), context.publication
    if publication.settings.is_dry_run:
        before, after = (sum(1 for _ in _rules(each)) for each in (old, new))
        publication.note_counts(old, before, after, "rules")
    if publication.settings.allows_shrinking or not old.size() or file.changes_nothing():
        return
    lost = _without_a_rule(_rules(old), _rules(new), context)
    if first := next(lost, None):
        cause = (
            f"this run would drop the rule for {quoted(first, 200)}{and_more(sum(1 for _ in lost))}"
        )
        text = (
            "to keep such rules, list each old URL with its target or 410 in a sheet, and add it "
            "to this command as {} (a copy of the last .csv of redirects is such a sheet); "
            "to drop them, as you must if a page moves back to its old URL, pass {}"
        )
        advice = advise(text, rewrite_map=None, allow_shrink=True)
        publication.add_objection(LossError(cause, advice, source=str(old), code="shrunk"))


def has_rules(location: Location, addresses: Iterable[str], context: Context) -> bool:
    """Return whether a file exists, and has a rule for each of these addresses of a map."""
    wanted = (
        _Matched.of(each[:-1].removesuffix("/") + "/", is_prefix=True)
        if each.endswith("*")
        else _Matched.of(each)
        for each in (address.removeprefix("//") for address in addresses)
    )
    return bool(location.size()) and not any(_without_a_rule(wanted, _rules(location), context))


def _without_a_rule(
    old: Iterable[_Matched], new: Iterable[_Matched], context: Context
) -> Iterator[_Matched]:
    """Yield what the old rules match, and the new ones do not."""
    prefixes = defaultdict[str, set[str]](set)  # The hosts that each prefix has a rule on.
    with Sorter(context.temp_dir) as sorter:
        # On each path, the rules for any query sort first, and the new file's before the old.
        for age, rules in (("new", new), ("old", old)):
            for rule in rules:
                if rule.is_prefix and age == "new":
                    prefixes[rule.path].add(rule.host)
                else:
                    words = rule.path, rule.query, age, rule.host, "*" * rule.is_prefix
                    sorter.append("\0".join(words).encode())
        items = (item.decode().split("\0", 4) for item, _ in groupby(sorter))
        for path, on_path in groupby(items, itemgetter(0)):
            cuts = (at for at in range(len(path) + 1) if "/" in path[max(at - 1, 0) : at + 1])
            starts = {path, *(path[:at] for at in cuts)} & prefixes.keys()
            by_prefix = set[str]().union(*(prefixes[start] for start in starts))
            by_path = set(by_prefix)
            for query, alike in groupby(on_path, itemgetter(1)):
                hosts = set(by_path) if query else by_path
                for _, _, age, host, star in alike:
                    covering = by_prefix if star else hosts
                    if age == "new":
                        hosts.add(host)
                    elif not (covering & {host, ""} or (covering and not host)):
                        yield _Matched(host, path, query, bool(star))


def _rules(location: Location) -> Iterator[_Matched]:
    """Yield what each rule matches that redirects or says 410, in the forms of every release."""
    host = query = ""  # These are the conditions above one of Apache's rules.
    for line in _lines(location):
        if found := _APACHE_HOST(line):
            host = _unescaped(found[1])
        elif found := _APACHE_QUERY(line):
            query = "?" + _unescaped(found[1])
        elif line.startswith("RewriteRule"):
            if found := _APACHE_RULE(line):
                path = _unescaped(found[1].replace("%", "%25")).replace("?", "%3F")
                yield _Matched.of(f"{host}/{path}{query}", is_prefix=not found[2])
            host = query = ""
        elif found := _NGINX_RULE(line):
            pattern = re.fullmatch(_NGINX_PATTERN, found[1])
            address = _unescaped(pattern[1] if pattern else found[1])
            yield _Matched.of(address, is_prefix=bool(pattern and pattern[2]))
        elif found := _NETLIFY_RULE(line):
            address = f"{found[1].removesuffix('*')}?{'&'.join(found[2].split())}"
            if found[3] != "200":
                yield _Matched.of(address, is_prefix=found[1].endswith("*"))
        elif re.match(r'"?(?:/|(?i:https?)://)', line):
            source, *others = next(csv.reader([line]))
            if others[:1] != [source]:  # Such a row says that a page stays.
                yield _Matched.of(source.removesuffix("*"), is_prefix=source.endswith("*"))


def _unescaped(pattern: str) -> str:
    """Return the text that a pattern for exactly one text matches, with bytes as %XX."""
    return re.sub(r"\\(?:x(..)|(.))", lambda found: found[2] or f"%{found[1]}", pattern)


def _lines(location: Location) -> Iterator[str]:
    rest = b""
    for piece in location.pieces() if location.is_file() else ():
        *lines, rest = (rest + piece.replace(b"\r", b"")).split(b"\n")
        yield from (line.decode(errors="replace") for line in lines)
    yield rest.decode(errors="replace")


def is_ours(location: Location) -> bool:
    """Return whether a file ends with our checksum of everything before its last line."""
    checksum, end, size = 0, b"", len(LAST_LINE % 0)
    for piece in location.pieces():
        text = end + piece.replace(b"\r", b"")  # git may have changed the line ends.
        checksum, end = zlib.crc32(text[:-size], checksum), text[-size:]
    return end == LAST_LINE % checksum
