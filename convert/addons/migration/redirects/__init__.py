"""Writes --redirects: the pages whose URL changed, as CSV or as a server's rules.

`Redirects` writes the CSV itself, and leaves a server's rules to a subclass of `rules.Rules`.
`spellings` lists the requests that one rule must match, and `replacing` makes sure that no old URL
loses its rule when a file is replaced.
"""

import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from convert.addons.migration import REDIRECT_FORMS, RedirectOptions
from convert.addons.migration.addresses import absolute, on_sites
from convert.addons.migration.moving import Move, PrefixMove
from convert.addons.migration.redirects.replacing import LAST_LINE, guard_rules, has_rules, is_ours
from convert.advice import advise
from convert.context import Context
from convert.errors import OutputError, UsageError
from convert.formats.delimited.cells import csv_row
from convert.lazy import LazyImport
from convert.options import FilePath, name_of, one_of
from convert.report import Reporter, Writable
from convert.storage.location import Staged
from convert.storage.publishing import FileRole
from convert.values import urls

if TYPE_CHECKING:
    from convert.addons.migration.redirects.rules import Rules

TITLE = "# Redirects by sitemap-convert."  # The start of each file of rules.
_SERVERS = {
    "nginx": LazyImport(f"{__name__}.nginx", "Nginx"),
    "apache": LazyImport(f"{__name__}.apache", "Apache"),
    "netlify": LazyImport(f"{__name__}.netlify", "Netlify"),
    "cloudflare": LazyImport(f"{__name__}.cloudflare", "Cloudflare"),
}
_MOST_SITES = 100  # A rule that has only a path is written for this many hosts.
_ENDINGS = {".conf": "nginx", ".htaccess": "apache", "_redirects": "netlify"}
# What a file's name may say about its server. We write no rules for the last kind.
_HINTS = {
    "nginx": r"nginx|\.map$|\.conf\.",
    "apache": "apache|htaccess|httpd",
    "netlify": r"netlify|^_redirects\.",
    "cloudflare": "cloudflare",
    "other": r"\.config$|caddy|vercel|haproxy|lighttpd|traefik|(?<![a-z])iis(?![a-z])"
    r"|\.(?:xlsx?|ods|jsonl?|gz|zst|toml|ya?ml|xml|vcl|php|js)$",
}


class RedirectsTo(NamedTuple):
    output: FilePath | Writable
    form: str

    @classmethod
    def parse(cls, options: RedirectOptions) -> "tuple[RedirectsTo, ...]":
        """Return each file with its form. Among several files, a .csv is always the table."""
        value = options.get("redirects") or ()
        form: str | None = options.get("redirects_as")
        outputs = value if isinstance(value, Sequence) and not isinstance(value, str) else [value]
        if form and not outputs:
            raise UsageError("--redirects-as needs --redirects")
        form = form and one_of(form, REDIRECT_FORMS, "--redirects-as")
        found = []
        for output in outputs:
            name = name_of(output)
            is_table = name.lower().endswith(".csv") and (len(outputs) > 1 or not form)
            found.append(cls(output, "csv" if is_table else form or _form_by_name(name)))
        return tuple(found)


def _form_by_name(name: str) -> str:
    """Return the form that a name's ending stands for, unless the name suggests another one."""
    form = next((form for end, form in _ENDINGS.items() if name.lower().endswith(end)), "csv")
    hinted = {each for each, hint in _HINTS.items() if re.search(hint, name.lower())} - {form}
    if not hinted:
        return form
    if "other" in hinted:
        text = f"pass {{}} with one of {', '.join(REDIRECT_FORMS)}, or use another name"
        advice = advise(text, redirects_as=None)
        problem = f"cannot write the kind of file that {name} suggests"
    else:
        if_meant = advise("{} if that is meant", redirects_as=form)
        advice = advise("pass {}", redirects_as=min(hinted)).then(", or ", if_meant)
        problem = f"{name} would get {form}, though its name says otherwise"
    raise UsageError(f"--redirects {problem}", advice)


class ListedPages:
    """The sites that the input's pages are on."""

    def __init__(self, base_url: str | None) -> None:
        self._base_url = base_url
        self._sites: dict[str, str] = {}  # The origin for each host, with https if any page has it.
        self._host_past_limit: str | None = None  # The first that `_sites` had no room for.

    def add(self, moves: list[Move]) -> None:
        for origin in dict.fromkeys(urls.origin(move.old) for move in moves):
            if (host := urls.host(origin)) in self._sites or len(self._sites) < _MOST_SITES:
                self._sites[host] = max(origin, self._sites.get(host, ""), key=len)
            else:
                self._host_past_limit = self._host_past_limit or host

    def sites(self) -> list[str]:
        """Return the origins that a path stands for: the listed pages', or else --base-url's."""
        if not self._sites and self._base_url:
            return [urls.origin(self._base_url)]
        return sorted(self._sites.values())

    def urls_for(self, address: str, reporter: Reporter) -> list[str]:
        """Return the URLs that a rule's address stands for, and report any hosts that it misses."""
        if self._host_past_limit and re.match("/(?!/)", address):
            message = (
                f"{address} gets a rule on only the first {_MOST_SITES} hosts, and none on "
                f"{self._host_past_limit}; write it as a whole URL for each host that needs it"
            )
            reporter.add("no-rule", message)
        return on_sites(address, self.sites())


class Redirects:
    """One file of redirects. Call `begin`, `add` and `finish`, in that order."""

    def __init__(self, to: RedirectsTo, listed: ListedPages, context: Context) -> None:
        file = to.output
        if isinstance(file, str | os.PathLike):
            file = context.publication.open(file, "--redirects", FileRole.COMPANION)
        self._file = file
        self._context = context
        self._rules: Rules | None = None
        if to.form in _SERVERS:
            # A file that we did not write alone may be the site's own .htaccess.
            if isinstance(file, Staged) and file.location.size() and not is_ours(file.location):
                message = "it has rules that we did not write; write to another file, or remove it"
                raise OutputError(message, source=str(file.location), code="other-output")
            self._rules = _SERVERS[to.form](name_of(to.output), context)
        self._width = 2
        self._starts: tuple[str, ...] = ()
        self._listed = listed
        # A script may have used the report for earlier runs too.
        self._earlier_files = len(context.reporter.report.addresses)

    def begin(self, prefixes: Sequence[PrefixMove], *, has_temporary: bool) -> None:
        """Start the file. A table gets a column of statuses only if some move is temporary."""
        self._width = 3 if has_temporary else 2
        if not self._rules:
            self._file.write(csv_row(*("from", "to", "status")[: self._width]))
        olds = (urls.normal(each.old) for each in _folders(prefixes))
        self._starts = tuple({old.split("//", 1)[-1] for old in olds})

    def had_rules(self, addresses: Iterable[str]) -> bool:
        """Return whether this file replaces one that has a rule for each of these addresses."""
        file = self._file
        return isinstance(file, Staged) and has_rules(file.location, addresses, self._context)

    def add(self, moves: list[Move]) -> None:
        """Add some moves. Include the pages that stay, since no rule may lead away from them."""
        if self._rules:
            self._rules.add(moves)
        else:
            wanted = filter(self._needs_row, moves)
            self._write_rows((_cell(move.old), _cell(move.new), move.status) for move in wanted)

    def finish(self, prefixes: Sequence[PrefixMove]) -> None:
        """End the file, and object to it if it lacks rules of the one that is there.

        The prefixes are those that `begin` got, with their final targets.
        """
        if not self._rules:
            self._write_rows(map(_wildcard_row, self._with_hosts(prefixes)))
        else:
            written = self._context.reporter.report.addresses[self._earlier_files :]
            self._rules.decide(self._with_hosts(prefixes), written)
            checksum = 0
            for text in self._rules.texts():
                self._file.write(text)
                checksum = zlib.crc32(text, checksum)
            self._file.write(LAST_LINE % checksum)
        if isinstance(self._file, Staged):
            guard_rules(self._file, self._context)

    def _with_hosts(self, prefixes: Sequence[PrefixMove]) -> Iterator[PrefixMove]:
        """Yield the prefixes as whole URLs, so that no request can choose the target's host."""
        for prefix in _folders(prefixes):
            for old in self._listed.urls_for(prefix.old, self._context.reporter) or [prefix.old]:
                new = absolute(prefix.new, urls.origin(old)) if urls.is_web(old) else prefix.new
                yield prefix._replace(old=old, new=new)

    def _needs_row(self, move: Move) -> bool:
        """Return whether a page moved, or stays although a row with `*` may match it."""
        if move.old == move.new and not self._starts:
            return False
        old, new = (urls.normal(urls.without_credentials(url)) for url in move[:2])
        if old != new:
            return True
        address = old.partition("//")[2]
        return any(url.startswith(self._starts) for url in (address, address[address.find("/") :]))

    def _write_rows(self, moves: Iterable[tuple[str, str, int]]) -> None:
        rows = ((old, new or "410", str(status))[: self._width] for old, new, status in moves)
        self._file.write(b"".join(csv_row(*row) for row in rows))


def _folders(prefixes: Sequence[PrefixMove]) -> list[PrefixMove]:
    """Return the prefixes that have no query. Under any other, only the listed pages get rules."""
    return [
        PrefixMove(urls.without_credentials(old), urls.without_credentials(new), status, rest)
        for old, new, status, rest in prefixes
        if not re.search("[?#]", old + (new if rest else ""))
    ]


def _cell(url: str) -> str:
    """Return a page's URL for the table, in a spelling that no map takes for a wildcard."""
    url = urls.without_credentials(url)
    if re.search(r"[\s{}\[\]<>^|\\]", url):
        url = urls.published(url)
    return url[:-1] + "%2A" if url.endswith("*") else url


def _wildcard_row(prefix: PrefixMove) -> tuple[str, str, int]:
    """Return a prefix as a map spells it, such as `/blog/*` and `/news/*`."""
    old, new, status, keeps_rest = prefix
    old, new = (url + "/" if re.fullmatch(r"\w+://[^/]*", url) else url for url in (old, new))
    if not (new and keeps_rest):
        return old + "*", _cell(new), status
    return old + "*", new.removesuffix("/") + "/*" if old.endswith("/") else new + "*", status
