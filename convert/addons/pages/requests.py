"""Requests many pages at a time in threads, and returns the results in the order of the input.

The probing stage and the live checks of `check` both work through `PageRequests`.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

import urllib3

from convert import limits
from convert.addons.pages import PROBE_COLUMNS
from convert.addons.pages.client import NoAnswer, PageClient
from convert.addons.pages.facts import page_facts
from convert.addons.pages.limits import HEAD_SIZE
from convert.addons.pages.verdicts import BLOCKED, OK, UNKNOWN, Verdict, judge, judge_status
from convert.context import Context
from convert.errors import UsageError
from convert.model.entry import Entry
from convert.storage.chunks import Chunks
from convert.storage.http.client import WHOLE_STATUSES
from convert.storage.network import NetworkSettings
from convert.threads import SharedCall, start_thread
from convert.values import urls

_T = TypeVar("_T")
_R = TypeVar("_R")
_MAX_THREADS = 4 * limits.HOST_CONNECTIONS
_MAX_AHEAD = 500  # So that one slow page holds the others up only after a while.


class PageRequests:
    """Requests pages for one run. The text `robots` stands in for every host's robots.txt."""

    def __init__(
        self, network: NetworkSettings, rate: float | None, context: Context, robots: str | None
    ) -> None:
        named = [each for each in context.inputs if isinstance(each, str) and urls.is_web(each)]
        self.client = PageClient(network, rate, named, context.values.base_url, robots)
        self._context = context
        self._tasks: SimpleQueue[SharedCall[Any] | None] = SimpleQueue()
        self._hosts: set[str] = set()
        self._threads = 0

    def require_a_host(self, pages: Iterable[str]) -> None:
        if not self.client.has_hosts and (url := next(iter(pages), None)) is not None:
            raise UsageError(
                "pages are requested only on the hosts of a URL among the inputs, --base-url and "
                f"--allow-host; try --allow-host {urls.host(url)}"
            )

    def verdict_on(self, url: str, crawler: str = "Googlebot") -> Verdict:
        """Request one page, if robots.txt allows that, and judge it."""
        try:
            url = urls.published(url)
            if not self.client.rules_for(url).allow(url, crawler):
                return Verdict(BLOCKED, why=f"robots.txt forbids it to {crawler}")
            answer = self.client.ask(url, _read_html)
        except (NoAnswer, urls.UnusableUrl) as error:
            return Verdict(UNKNOWN, why=str(error))
        if answer.status not in WHOLE_STATUSES:
            verdict = judge_status(answer.status, answer.location, url)
            return verdict._replace(why=verdict.why + answer.advice)
        facts = page_facts(answer.body, url, list(answer.headers.items()))
        verdict = judge(facts, url, crawler)._replace(status=answer.status)
        if verdict.has_canonical(url):
            return verdict._replace(name=OK, target=None, why="")
        return verdict

    def annotated(self, entries: Iterable[Entry], count: int) -> Iterator[tuple[Entry, Verdict]]:
        """Yield each entry and its verdict. It gains the probe columns, a title and a summary."""
        pages = ((entry.loc, entry) for entry in entries)
        for entry, verdict in self.in_order(pages, count, lambda e: self.verdict_on(e.loc)):
            if entry.old_loc and verdict.has_canonical(entry.old_loc):
                why = (
                    f"its canonical is its URL before the rewrite, {verdict.target}; "
                    "unless this is a staging site, correct the canonical"
                )
                verdict = verdict._replace(name=UNKNOWN, why=why)
            values = (verdict.name, str(verdict.status or ""), verdict.target)
            for key, value in zip(PROBE_COLUMNS, values, strict=True):
                entry.extra.pop(key, None)
                if value:
                    entry.extra[key] = value
            entry.title = entry.title or verdict.title
            entry.summary = entry.summary or verdict.summary
            if verdict.name == UNKNOWN:
                self._context.reporter.tell(entry.problem("page-unknown", verdict.about(entry.loc)))
            yield entry, verdict

    def in_order(
        self, items: Iterable[tuple[str, _T]], count: int, work: Callable[[_T], _R]
    ) -> Iterator[tuple[_T, _R]]:
        """Run `work` on the item of each (URL, item) pair, and yield each item with its result.

        Only a few are started at first, in case a --limit needs no more.
        """
        pending: deque[tuple[_T, SharedCall[_R]]] = deque()
        remaining = iter(items)
        done = 0
        on_progress = self._context.reporter.show_progress
        on_progress(0, count)
        while True:
            while len(pending) < min(_MAX_THREADS + done, _MAX_AHEAD):
                if (pair := next(remaining, None)) is None:
                    break
                self._add_threads(urls.host(pair[0]))
                pending.append((pair[1], call := SharedCall(partial(work, pair[1]))))
                if self._threads:
                    self._tasks.put(call)
            if not pending:
                return
            item, result = pending.popleft()
            yield item, result.result()
            done += 1
            on_progress(done, count)

    def close(self) -> None:
        self.client.close()
        for _ in range(self._threads):
            self._tasks.put(None)

    def _add_threads(self, host: str) -> None:
        """Start threads for a new host, as far as the system has any to give."""
        if self._threads < _MAX_THREADS and host not in self._hosts:
            self._hosts.add(host)
            self._threads += sum(start_thread(self._work) for _ in range(limits.HOST_CONNECTIONS))

    def _work(self) -> None:
        while call := self._tasks.get():
            call.make()


def _read_html(response: urllib3.BaseHTTPResponse, body: Iterator[bytes]) -> bytes:
    """Read an HTML body up to the size limit, and nothing of any other body."""
    is_html = "html" in response.headers.get("content-type", "html").lower()
    return Chunks(body, b"").take(HEAD_SIZE + 1) if is_html else b""
