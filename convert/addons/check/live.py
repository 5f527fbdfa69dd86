"""Holds the rules of `check` that request the site itself: --live and --redirects."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import chain, count, groupby, repeat
from typing import NamedTuple

from convert import limits
from convert.addons.check.findings import Fault
from convert.addons.migration import REDIRECTS
from convert.addons.migration.addresses import WILDCARD, on_sites
from convert.addons.migration.map_rows import MapRow
from convert.addons.migration.moving import Mover, Prefixes, Rewrites
from convert.addons.migration.options import MapSettings
from convert.addons.migration.redirects.spellings import least_escaped
from convert.addons.migration.url_map import UrlMap
from convert.addons.pages.client import Answer, NoAnswer, PageClient
from convert.addons.pages.crawl_rules import CrawlRules
from convert.addons.pages.probing import hreflang_pages
from convert.addons.pages.requests import PageRequests
from convert.addons.pages.verdicts import (
    CANONICAL,
    GONE_STATUSES,
    MISSING,
    OK,
    PERMANENT_STATUSES,
    Verdict,
)
from convert.advice import advise
from convert.context import Context
from convert.errors import InputError, Problem
from convert.model.entry import Entry
from convert.model.packing import key_of, keyed, pack, payload, unpack
from convert.storage.http.client import WHOLE_STATUSES
from convert.storage.spill import EntrySpill, Sorter
from convert.values import urls

_LOOP = "redirect-loop"
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_MADE_UP_FILE = "sitemap-convert-check.html"  # This page is requested to test a wildcard rule.
_TRACKING = "utm_source=sitemap-convert"
# The first few old URLs without a query are also tried with that parameter, and then one in many.
_FIRST_SAMPLED, _SAMPLE_STEP = 10, 50

_Objection = tuple[str, str]  # A finding's code and its message.


class _Trial(NamedTuple):
    """An old URL to request, and what the sheet says about it."""

    source: str | None
    line: int
    old: str
    new: str  # Empty for a page that is gone.
    is_temporary: bool
    has_target: bool = True  # False if the URL is made up, so that its new URL need not exist.
    is_sampled: bool = False


class LivePages:
    """Requests the listed pages, and then once each page that only an hreflang link names."""

    def __init__(
        self,
        requests: PageRequests,
        crawler: str,
        prefixes: Prefixes,
        context: Context,
        stack: ExitStack,
    ) -> None:
        self._requests = requests
        self._crawler = crawler
        self._prefixes = prefixes
        self._listed = stack.enter_context(EntrySpill(context.temp_dir))
        self._linked = stack.enter_context(EntrySpill(context.temp_dir))
        # A listed page has the place 0 and no payload, so it sorts before the links to it.
        self._by_page = stack.enter_context(Sorter(context.temp_dir))
        self._count = 0

    def add(self, entries: list[Entry], allowed: list[Entry]) -> None:
        """Note the entries. Only the `allowed` ones are requested, as the others are reported."""
        self._requests.require_a_host(entry.loc for entry in allowed)
        self._listed.add([Entry(e.loc, source=e.file, line=e.line) for e in allowed])
        self._by_page.extend(keyed((urls.page_of(e.loc).encode() for e in entries), repeat(0)))
        for entry in allowed:
            self._count += 1
            for position, page in hreflang_pages(entry):
                link = entry.alternates[position]
                owner = Entry(entry.loc, alternates=[link], source=entry.file, line=entry.line)
                self._by_page.extend(keyed([page.encode()], [self._count], [pack(owner)]))

    def rules_for(self, url: str, _page: str) -> CrawlRules | None:
        """Return the live rules for a URL, or None if its host cannot be asked for them."""
        try:
            return self._requests.client.rules_for(url)
        except (NoAnswer, urls.UnusableUrl):
            return None

    def faults(self) -> Iterator[Fault]:
        pages = ((entry.loc, entry) for entry in chain.from_iterable(self._listed.batches()))
        for entry, (code, verdict) in self._requests.in_order(
            pages, self._count, lambda entry: _examined(self._requests, entry.loc, self._crawler)
        ):
            if not self._is_healthy(entry.loc, verdict):
                yield entry.loc, entry.problem(code, verdict.about(entry.loc))
        yield from self._link_faults()

    def _link_faults(self) -> Iterator[Fault]:
        if not (total := self._collect_links()):
            return
        owners = chain.from_iterable(self._linked.batches())
        for owner, (code, verdict) in self._requests.in_order(
            ((_href(owner), owner) for owner in owners),
            total,
            lambda owner: _examined(self._requests, _href(owner), self._crawler),
        ):
            # An x-default page may well send each visitor on to a language.
            is_default = str(owner.alternates[0].hreflang).lower() == "x-default"
            is_chooser = is_default and verdict.target and code not in (_LOOP, "page-canonical")
            if not (is_chooser or self._is_healthy(_href(owner), verdict)):
                message = f"{owner.loc} has an hreflang link to {verdict.about(_href(owner))}"
                yield owner.loc, owner.problem(code, message)

    def _collect_links(self) -> int:
        """Save the first link to each page that is not listed, and return how many there are.

        One link is enough to report a host that may not be asked.
        """
        total, refused_host = 0, None
        for _, items in groupby(self._by_page, key_of):
            if packed := payload(next(items)):
                owner = unpack(packed)
                if not self._requests.client.may_ask(_href(owner)):
                    if urls.host(_href(owner)) == refused_host:
                        continue
                    refused_host = urls.host(_href(owner))
                self._linked.add([owner])
                total += 1
        return total

    def _is_healthy(self, url: str, verdict: Verdict) -> bool:
        """Return whether a page is ok. On a staging site, its canonical may be the public URL."""
        if verdict.name == CANONICAL and verdict.target:
            rewritten = self._prefixes.apply(verdict.target)[0]
            return verdict._replace(target=rewritten).has_canonical(url)
        return verdict.name == OK


def _href(owner: Entry) -> str:
    return str(owner.alternates[0].href)


def _examined(requests: PageRequests, url: str, crawler: str) -> tuple[str, Verdict]:
    """Return the code that a finding about a page would have, and the page's verdict."""
    verdict = requests.verdict_on(url, crawler)
    if (verdict.status or 0) >= 500:
        return "server-error", verdict
    if verdict.status in _REDIRECT_STATUSES and (loop := _loop_from(requests.client, url, verdict)):
        return _LOOP, verdict._replace(why=loop)
    return f"page-{verdict.name}", verdict


def _loop_from(client: PageClient, url: str, verdict: Verdict) -> str | None:
    """Follow a page's redirects, and return the words that describe their loop if they have one."""
    way = [url]
    with suppress(NoAnswer, urls.UnusableUrl):
        onward = verdict.target or client.ask(urls.published(url)).location
        while onward and urls.is_web(onward):
            if len(way) > limits.REDIRECTS:
                return f"it redirects without end, to {way[1]}, then to {way[2]}, and so on"
            if urls.page_of(onward) in map(urls.page_of, way):
                return f"it redirects in a loop, to {' and then to '.join([*way[1:], onward])}"
            way.append(onward)
            onward = client.ask(onward).location
    return None


class LiveRedirects:
    """Requests a sheet's old URLs. It reads the sheet first, so a bad sheet costs no request.

    `move` has the --rewrite rules of the run that wrote the redirects, such as a change of domain.
    """

    def __init__(
        self,
        sheets: MapSettings,
        move: Rewrites,
        requests: PageRequests,
        crawler: str,
        context: Context,
        stack: ExitStack,
    ) -> None:
        self._map = UrlMap(sheets, context, stack)
        self._move = move
        self._requests = requests
        self._crawler = crawler
        self._context = context
        # A row that is only a path belongs to the sites that move, or else to --base-url.
        base_url = context.values.base_url
        self._sites = move.prefixes.sites or ([urls.origin(base_url)] if base_url else [])
        sides = (side for rule in move.prefixes.rules for side in (rule.old, rule.new))
        requests.client.allow_sites(filter(urls.is_web, sides))
        requests.require_a_host(trial.old for trial in self._trials())

    def faults(self) -> Iterator[Fault]:
        trials = ((trial.old, trial) for trial in self._trials())
        for trial, fault in self._requests.in_order(trials, self._map.rows.count, self._fault):
            self._context.reporter.count(REDIRECTS)
            if fault:
                message = f"{trial.old}: {fault[1]}"
                yield trial.old, Problem(fault[0], message, trial.source, trial.line)

    def _trials(self) -> Iterator[_Trial]:
        numbers = count()
        for row in chain(self._map.wildcards.rows, self._map.rows):
            for trial in self._trials_of(row):
                is_sampled = False
                if "?" not in trial.old:
                    number = next(numbers)
                    is_sampled = number < _FIRST_SAMPLED or number % _SAMPLE_STEP == 0
                yield trial._replace(is_sampled=is_sampled)

    def _trials_of(self, row: MapRow) -> Iterator[_Trial]:
        written, source = row.written, self._map.rows.source_of(row)
        if row.is_wildcard:
            written = f"{row.old.removesuffix(WILDCARD).removesuffix('/')}/{_MADE_UP_FILE}"
        if not (olds := on_sites(written, self._sites)):
            message = f"{row.written} has no host or no scheme"
            advice = advise("pass {}", base_url=None)
            raise InputError(message, advice, source=source, line=row.line, code="relative-url")
        for old in olds:
            target = self._map.end_of(row, urls.normal(old))
            new = Mover(self._move, self._map, "", None).redirect_target(old, target)
            yield _Trial(source, row.line, old, new, target.is_temporary, _MADE_UP_FILE not in new)

    def _fault(self, trial: _Trial) -> _Objection | None:
        """Return what is wrong with a redirect, if anything is."""
        client = self._requests.client
        try:
            old, new = (url and urls.published(url) for url in (trial.old, trial.new))
            answer = client.ask(old)
        except (NoAnswer, urls.UnusableUrl) as error:
            return "page-unknown", str(error)
        if fault := _answer_fault(trial._replace(old=old, new=new), answer):
            return fault
        if _is_same(old, new):
            return None
        if not client.rules_for(old).allow(old, self._crawler):
            return "page-blocked", f"robots.txt keeps {self._crawler} from seeing this answer"
        if new and (fault := self._target_fault(new, must_exist=trial.has_target)):
            return fault
        return _tracking_fault(client, old, new) if trial.is_sampled else None

    def _target_fault(self, new: str, *, must_exist: bool) -> _Objection | None:
        """Return why a new URL cannot take the old one's place in an index, if it cannot."""
        code, verdict = _examined(self._requests, new.partition("#")[0], self._crawler)
        # A target such as /tea?page=1 may well have /tea as its canonical.
        if verdict.name == OK or verdict.has_canonical(re.split("[?#]", new)[0]):
            return None
        if not must_exist and code not in (_LOOP, "server-error", "page-blocked"):
            return None
        if code in (_LOOP, "page-canonical") or not (verdict.name == MISSING or verdict.target):
            return code, f"it leads to {verdict.about(new)}"
        if verdict.status in WHOLE_STATUSES:
            return "wrong-redirect", f"its new URL {new} refreshes to {verdict.target}"
        onward = f" for {verdict.target}" if verdict.target else ""
        return "wrong-redirect", f"its new URL {new} answers {verdict.status}{onward}"


def _answer_fault(trial: _Trial, answer: Answer) -> _Objection | None:
    """Return what is wrong with the old URL's own answer, if anything is."""
    old, new, does = trial.old, trial.new, _describe(answer)
    if answer.status >= 400 and answer.status not in GONE_STATUSES:
        code = "server-error" if answer.status >= 500 else "page-unknown"
        return code, f"the server answered {answer.status}{answer.advice}"
    if answer.location and urls.page_of(answer.location) == urls.page_of(old):
        return _LOOP, "it redirects in a loop, to itself"
    is_permanent = answer.status in PERMANENT_STATUSES
    if not new:
        wrong = answer.status not in GONE_STATUSES and f"it should be gone, but it {does}"
    elif _is_same(old, new):
        stays = answer.status in WHOLE_STATUSES if trial.has_target else not answer.location
        wrong = not stays and f"it should stay, but it {does}"
    elif not _is_same(answer.location or old, new):
        wrong = f"it should lead to {new}, but it {does}"
    elif trial.is_temporary:
        wrong = is_permanent and f"it {does}, where the sheet asks for a temporary redirect"
    else:
        why = "where 301 or 308 would say that it has moved for good"
        wrong = not is_permanent and f"it {does}, {why}"
    return ("wrong-redirect", wrong) if wrong else None


def _tracking_fault(client: PageClient, old: str, new: str) -> _Objection | None:
    """Request a working URL again with a tracking parameter, and return any fault."""
    try:
        answer = client.ask(f"{old.partition('#')[0]}?{_TRACKING}")
    except NoAnswer:  # Many a robots.txt forbids every query, which says nothing about the rule.
        return None
    location = urls.normal(answer.location or old)
    untracked = re.sub(rf"(?<=[?&]){_TRACKING}&|[?&]{_TRACKING}(?=#|$)", "", location)
    if not (_is_same(untracked, new) if new else answer.status in GONE_STATUSES):
        wanted = f"lead to {new}" if new else "be gone"
        message = f"with ?{_TRACKING} it should {wanted} too, but it {_describe(answer)}"
        return "wrong-redirect", message
    if new and untracked == location:
        return "lost-query", f"with ?{_TRACKING} it {_describe(answer)}, which drops the parameter"
    return None


def _is_same(one: str, other: str) -> bool:
    """Return whether two URLs differ at most in spelling, as /men's and /men%27s do."""
    parts = (
        url and (urls.origin(url), least_escaped(url), urls.normal(url).partition("#")[2])
        for url in (one, other)
    )
    return len(set(parts)) == 1


def _describe(answer: Answer) -> str:
    return f"answers {answer.status}" + (f" for {answer.location}" if answer.location else "")
