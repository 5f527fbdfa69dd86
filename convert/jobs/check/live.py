"""The rules that need the site itself: its pages' answers, and its redirects."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain

from convert.errors import InputError, Problem
from convert.model.entry import Entry
from convert.options import Input
from convert.stages.context import Context
from convert.stages.probing.verdicts import GONE_STATUSES, OK
from convert.stages.probing.visits import Visits
from convert.stages.rewriting.addresses import absolute
from convert.stages.rewriting.map_rows import Row
from convert.stages.rewriting.url_map import Target, UrlMap
from convert.storage.http.asking import Answer, Asker
from convert.storage.http.client import WHOLE_STATUSES
from convert.storage.http.pacing import NoAnswer
from convert.storage.sources import source_of
from convert.storage.spill import EntryTape
from convert.values import urls

_PERMANENT = (301, 308)
_Pair = tuple[int, str, Target]  # A line, an old URL and where it should lead.


class LivePages:
    def __init__(self, visits: Visits, crawler: str, tape: EntryTape) -> None:
        self._visits = visits
        self._crawler = crawler
        self._tape = tape
        self._count = 0

    def add(self, entries: list[Entry]) -> None:
        self._visits.require_a_host(entry.loc for entry in entries)
        self._tape.add([Entry(e.loc, source=e.file, line=e.line) for e in entries])
        self._count += len(entries)

    def faults(self) -> Iterator[Problem]:
        entries = chain.from_iterable(self._tape.lots())
        for entry, verdict in self._visits.verdicts(entries, self._count, self._crawler):
            if verdict.name != OK:
                yield entry.problem(f"page-{verdict.name}", verdict.about(entry.loc))


class LiveRedirects:
    """The table is read at once, so that a fault in it costs no request."""

    def __init__(
        self, table: Input, sheet: str | None, visits: Visits, context: Context, stack: ExitStack
    ) -> None:
        self._map = UrlMap(source_of(table), sheet, context, stack)
        self._visits = visits
        self._context = context
        visits.require_a_host(old for _, old, _ in map(self._pair, self._map.rows))

    def faults(self) -> Iterator[Problem]:
        pairs = ((pair[1], pair) for pair in map(self._pair, self._map.rows))
        judge = partial(_fault, self._visits.asker)
        for (line, old, _), fault in self._visits.in_order(pairs, self._map.rows.count, judge):
            self._context.report.redirects += 1
            if fault:
                yield Problem(fault[0], f"{old}: {fault[1]}", self._map.rows.source, line)

    def _pair(self, row: Row) -> _Pair:
        base_url = self._context.values.base_url
        if row.old.startswith("/") and not base_url:
            message = f"{row.written} has no host or no scheme; pass --base-url"
            raise InputError(
                message, source=self._map.rows.source, line=row.line, code="relative-url"
            )
        old = absolute(row.written, urls.origin(base_url or row.old))
        return row.line, old, self._map.end_of(row, urls.normal(old))


def _fault(asker: Asker, pair: _Pair) -> tuple[str, str] | None:
    _, old, target = pair
    try:
        new = target.url and urls.published(target.url)
        wrong = _wrong_answer(asker, urls.published(old), new, target.is_temporary)
    except (NoAnswer, urls.UnusableUrl) as error:
        return "page-unknown", str(error)
    return ("wrong-redirect", wrong) if wrong else None


def _wrong_answer(asker: Asker, old: str, new: str, is_temporary: bool) -> str | None:
    answer = _sure(asker.ask(old))
    if not new:
        return None if answer.status in GONE_STATUSES else f"it should be gone, and {_said(answer)}"
    if urls.normal(old) != urls.normal(new):
        if urls.normal(answer.location or old) != urls.normal(new):
            return f"it should lead to {new}, and {_said(answer)}"
        if is_temporary and answer.status in _PERMANENT:
            return f"it {_said(answer)}, where the sheet asks for a temporary redirect"
        if not is_temporary and answer.status not in _PERMANENT:
            return f"it {_said(answer)}, where 301 or 308 would say that it has moved for good"
        try:
            answer = _sure(asker.ask(new))
        except NoAnswer as error:
            raise NoAnswer(f"it leads to {new}: {error}") from None
    return None if answer.status in WHOLE_STATUSES else f"its new URL {new} {_said(answer)}"


def _sure(answer: Answer) -> Answer:
    if answer.status >= 400 and answer.status not in GONE_STATUSES:
        raise NoAnswer(f"the server answered {answer.status}")
    return answer


def _said(answer: Answer) -> str:
    return f"answers {answer.status}" + f" for {answer.location}" * bool(answer.location)
