"""Holds the rules of `check` that request the site itself: --live and --redirects."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, count, groupby, repeat
from typing import NamedTuple

from convert.addons.check.findings import Fault
from convert.addons.migration import REDIRECTS
from convert.addons.migration.addresses import WILDCARD, absolute
from convert.addons.migration.map_rows import MapRow
from convert.addons.migration.moving import Prefixes
from convert.addons.migration.options import MapSettings
from convert.addons.migration.url_map import UrlMap
from convert.addons.pages.client import Answer, NoAnswer, PageClient
from convert.addons.pages.probing import hreflang_pages
from convert.addons.pages.requests import PageRequests
from convert.addons.pages.verdicts import CANONICAL, GONE_STATUSES, OK, PERMANENT_STATUSES, Verdict
from convert.advice import advise
from convert.context import Context
from convert.errors import InputError, Problem
from convert.model.entry import Entry
from convert.model.packing import key_of, keyed, pack, payload, unpack
from convert.storage.http.client import WHOLE_STATUSES
from convert.storage.spill import EntrySpill, Sorter
from convert.values import urls

_MADE_UP_FILE = "sitemap-convert-check.html"  # This page is requested to test a wildcard rule.
_TRACKING = "utm_source=sitemap-convert"
# The first few old URLs without a query are also tried with that parameter, and then one in many.
_FIRST_SAMPLED, _SAMPLE_STEP = 10, 50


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

    def faults(self) -> Iterator[Fault]:
        entries = chain.from_iterable(self._listed.batches())
        for entry, verdict in self._requests.verdicts(entries, self._count, self._crawler):
            if not self._is_healthy(entry.loc, verdict):
                yield entry.loc, entry.problem(f"page-{verdict.name}", verdict.about(entry.loc))
        yield from self._link_faults()

    def _link_faults(self) -> Iterator[Fault]:
        if not (total := self._collect_links()):
            return
        owners = chain.from_iterable(self._linked.batches())
        for owner, verdict in self._requests.in_order(
            ((_href(owner), owner) for owner in owners),
            total,
            lambda owner: self._requests.verdict_on(_href(owner), self._crawler),
        ):
            # An x-default page may well send each visitor on to a language.
            is_default = str(owner.alternates[0].hreflang).lower() == "x-default"
            is_chooser = is_default and verdict.target and verdict.name != CANONICAL
            if not (is_chooser or self._is_healthy(_href(owner), verdict)):
                message = f"{owner.loc} has an hreflang link to {verdict.about(_href(owner))}"
                yield owner.loc, owner.problem(f"page-{verdict.name}", message)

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


class LiveRedirects:
    """Requests a sheet's old URLs. It reads the sheet first, so a bad sheet costs no request."""

    def __init__(
        self, sheets: MapSettings, requests: PageRequests, context: Context, stack: ExitStack
    ) -> None:
        self._map = UrlMap(sheets, context, stack)
        self._requests = requests
        self._context = context
        requests.require_a_host(trial.old for trial in self._trials())

    def faults(self) -> Iterator[Fault]:
        trials = ((trial.old, trial) for trial in self._trials())
        judge = partial(_fault, self._requests.client)
        for trial, fault in self._requests.in_order(trials, self._map.rows.count, judge):
            self._context.reporter.count(REDIRECTS)
            if fault:
                message = f"{trial.old}: {fault[1]}"
                yield trial.old, Problem(fault[0], message, trial.source, trial.line)

    def _trials(self) -> Iterator[_Trial]:
        numbers = count()
        for trial in map(self._trial, chain(self._map.wildcards.rows, self._map.rows)):
            if "?" not in trial.old:
                number = next(numbers)
                is_sampled = number < _FIRST_SAMPLED or number % _SAMPLE_STEP == 0
                trial = trial._replace(is_sampled=is_sampled)
            yield trial

    def _trial(self, row: MapRow) -> _Trial:
        base_url, source = self._context.values.base_url, self._map.rows.source_of(row)
        if row.old.startswith("/") and not base_url:
            message = f"{row.written} has no host or no scheme"
            advice = advise("pass {}", base_url=None)
            raise InputError(message, advice, source=source, line=row.line, code="relative-url")
        written = row.written
        if row.is_wildcard:
            written = f"{row.old.removesuffix(WILDCARD).removesuffix('/')}/{_MADE_UP_FILE}"
        old = absolute(written, urls.origin(base_url or row.old))
        target = self._map.end_of(row, urls.normal(old))
        has_target = _MADE_UP_FILE not in target.url
        return _Trial(source, row.line, old, target.url, target.is_temporary, has_target)


def _fault(client: PageClient, trial: _Trial) -> tuple[str, str] | None:
    """Return the code and the message for what is wrong with a redirect, if anything is."""
    try:
        old, new = (url and urls.published(url) for url in (trial.old, trial.new))
        if wrong := _wrong_answer(client, trial._replace(old=old, new=new)):
            return "wrong-redirect", wrong
    except (NoAnswer, urls.UnusableUrl) as error:
        return "page-unknown", str(error)
    is_tracked = trial.is_sampled and urls.normal(old) != urls.normal(new)
    return _tracking_fault(client, old, new) if is_tracked else None


def _wrong_answer(client: PageClient, trial: _Trial) -> str | None:
    old, new = trial.old, trial.new
    answer = _conclusive(client.ask(old))
    if not new:
        is_gone = answer.status in GONE_STATUSES
        return None if is_gone else f"it should be gone, but it {_describe(answer)}"
    if urls.normal(old) != urls.normal(new):
        if urls.normal(answer.location or old) != urls.normal(new):
            return f"it should lead to {new}, but it {_describe(answer)}"
        if trial.is_temporary and answer.status in PERMANENT_STATUSES:
            return f"it {_describe(answer)}, where the sheet asks for a temporary redirect"
        if not trial.is_temporary and answer.status not in PERMANENT_STATUSES:
            return f"it {_describe(answer)}, where 301 or 308 would say that it has moved for good"
        if not trial.has_target:
            return None
        try:
            answer = _conclusive(client.ask(new))
        except NoAnswer as error:
            raise NoAnswer(f"it leads to {new}: {error}") from None
    return None if answer.status in WHOLE_STATUSES else f"its new URL {new} {_describe(answer)}"


def _tracking_fault(client: PageClient, old: str, new: str) -> tuple[str, str] | None:
    """Request a working URL again with a tracking parameter, and return any fault."""
    try:
        answer = client.ask(f"{old.partition('#')[0]}?{_TRACKING}")
    except NoAnswer:  # Many a robots.txt forbids every query, which says nothing about the rule.
        return None
    location = urls.normal(answer.location or old)
    untracked = re.sub(rf"(?<=[?&]){_TRACKING}&|[?&]{_TRACKING}(?=#|$)", "", location)
    if not (untracked == urls.normal(new) if new else answer.status in GONE_STATUSES):
        wanted = f"lead to {new}" if new else "be gone"
        message = f"with ?{_TRACKING} it should {wanted} too, but it {_describe(answer)}"
        return "wrong-redirect", message
    if new and untracked == location:
        return "lost-query", f"with ?{_TRACKING} it {_describe(answer)}, which drops the parameter"
    return None


def _conclusive(answer: Answer) -> Answer:
    """Return the answer, or raise if it is an error that says nothing about the redirect."""
    if answer.status >= 400 and answer.status not in GONE_STATUSES:
        raise NoAnswer(f"the server answered {answer.status}{answer.advice}")
    return answer


def _describe(answer: Answer) -> str:
    return f"answers {answer.status}" + (f" for {answer.location}" if answer.location else "")
