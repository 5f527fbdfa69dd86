"""Whether a page belongs in a sitemap: it answers 200, may be indexed, and is its own canonical."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from convert.pages.asking import Answer, Asker
from convert.pages.heads import PageHead, head_of, take_head
from convert.pages.pacing import NoAnswer
from convert.storage.http.client import WHOLE_STATUSES
from convert.values import urls

OK, REDIRECT, MISSING, NOINDEX, CANONICAL, BLOCKED, UNKNOWN = (
    "ok redirect missing noindex canonical blocked unknown".split()
)
GONE_STATUSES = (404, 410)
_LINK = r"<([^<>]*+)>((?:\s*+;(?:[^,;\"]|\"[^\"]*+\")*+)*+)"
_IS_CANONICAL = r"""(?i);\s*+rel\s*+=\s*+(?:"[^"]*?\bcanonical\b|'?canonical\b)"""
_REFRESH = r"""(?is)[\d.]++[\s;,]++(?:url\s*+=\s*+)?["']?(.+?)["']?"""
_TAKES_A_VALUE = r"max-.*|unavailable_after.*"


class Verdict(NamedTuple):
    name: str
    status: int | None = None
    target: str | None = None
    why: str = ""
    title: str | None = None
    summary: str | None = None

    def about(self, url: str) -> str:
        return f"{urls.without_credentials(url)}: {self.why}"


def verdict_on(url: str, asker: Asker, crawler: str) -> Verdict:
    try:
        url = urls.published(url)
        if not asker.rules_for(url).allow(url, crawler):
            return Verdict(BLOCKED, why=f"robots.txt forbids it to {crawler}")
        answer = asker.ask(url, take_head)
    except (NoAnswer, urls.UnusableUrl) as error:
        return Verdict(UNKNOWN, why=str(error))
    status, said = answer.status, f"the server answered {answer.status}"
    if answer.location and not _is_same(answer.location, url):
        return Verdict(REDIRECT, status, answer.location, f"{said}, for {answer.location}")
    if status not in WHOLE_STATUSES:  # A firewall may redirect a page to itself, to set a cookie.
        return Verdict(MISSING if status in GONE_STATUSES else UNKNOWN, status, why=said)
    return _on_content(url, answer, crawler.lower())


def _on_content(url: str, answer: Answer, crawler: str) -> Verdict:
    head = head_of(answer.body, answer.headers) if answer.body else PageHead()
    base = _resolved(url, head.base) or url
    refresh = re.fullmatch(_REFRESH, answer.headers.get("refresh") or head.refresh or "")
    if refresh and (there := _resolved(base, refresh[1])) and not _is_same(there, url):
        return Verdict(REDIRECT, answer.status, there, f"it refreshes to {there}")
    found = Verdict(OK, answer.status, title=head.title, summary=head.summary)
    if {"noindex", "none"} & set(_directives(answer, head, crawler)):
        return found._replace(name=NOINDEX, why="it says noindex")
    links = re.findall(_LINK, answer.headers.get("link", ""))
    canonicals = [_resolved(url, href) for href, rest in links if re.search(_IS_CANONICAL, rest)]
    canonicals += (_resolved(base, href) for href in head.canonicals)
    if other := next((each for each in canonicals if each and not _is_same(each, url)), None):
        return found._replace(name=CANONICAL, target=other, why=f"its canonical is {other}")
    return found


def _directives(answer: Answer, head: PageHead, crawler: str) -> Iterator[str]:
    """Those for `crawler` or for all. In a header, a crawler's name holds until the next."""
    for name, content in head.robots:
        if name in ("robots", crawler):
            yield from re.split(r"[\s,;]+", re.sub(r":\s*", ":", content.lower()))
    for header in answer.headers.getlist("x-robots-tag"):
        addressee = crawler
        for directive in map(str.strip, header.lower().split(",")):
            name, colon, rest = map(str.strip, directive.partition(":"))
            if colon and not re.fullmatch(_TAKES_A_VALUE, name) and name.replace("-", "").isalpha():
                addressee, directive = name, rest
            if addressee in (crawler, "robots") and ":" not in directive:
                yield from directive.replace(";", " ").split()


def _resolved(base: str, reference: str | None) -> str | None:
    with suppress(urls.UnusableUrl):
        if reference and urls.is_web(url := urls.join(base, reference.strip())):
            return urls.without_credentials(urls.resolve(url, None))
    return None


def _is_same(one: str, other: str) -> bool:
    return urls.page_of(one) == urls.page_of(other)
