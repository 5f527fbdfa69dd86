"""Judges whether a page belongs in a sitemap.

It does if it answers 200, may be indexed, and is its own canonical. `judge` decides that from what
a page says, and `judge_status` from the server's answer. Neither uses the network.
"""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from convert.addons.pages.facts import PageFacts
from convert.values import dates, urls

OK, REDIRECT, MISSING, NOINDEX, CANONICAL, BLOCKED, UNKNOWN = (
    "ok redirect missing noindex canonical blocked unknown".split()
)
GONE_STATUSES = (404, 410)
PERMANENT_STATUSES = (301, 308)
# A date may have a comma after the day's name, and another before the year.
_DATE = r"(?:[a-z]++,)?[^,;]*+(?:,\s*+\d{4}\b[^,;]*+)?"
_RULE = re.compile(
    rf"unavailable_after\s*+:\s*+(?P<until>{_DATE})"
    r"|max-[\w-]++[\s:=]*+[\w-]*+"  # As in "max-image-preview: none", which is not "none".
    r"|(?P<word>[^\s,;:]++)(?P<colon>\s*+:)?"
)


class Verdict(NamedTuple):
    name: str
    status: int | None = None
    target: str | None = None
    why: str = ""
    title: str | None = None
    summary: str | None = None

    def has_canonical(self, url: str) -> bool:
        """Return whether the page's only fault is a canonical that is `url`, however escaped."""
        return self.name == CANONICAL and _unescaped(self.target or "") == _unescaped(url)

    def about(self, url: str) -> str:
        return f"{urls.without_credentials(url)}: {self.why}"


def judge(facts: PageFacts, url: str, crawler: str = "Googlebot") -> Verdict:
    """Return the verdict on a page that exists: ok, redirect, noindex, unknown or canonical."""
    if facts.refresh and not _is_same(facts.refresh, url):
        return Verdict(REDIRECT, target=facts.refresh, why=f"it refreshes to {facts.refresh}")
    found = Verdict(OK, title=facts.title, summary=facts.summary)
    if why := next(_bans(facts, crawler.lower()), None):
        return found._replace(name=NOINDEX, why=why)
    if facts.unread:
        why = f"{facts.unread}, so a noindex, a canonical or a link may have been missed"
        return found._replace(name=UNKNOWN, why=why)
    if (other := facts.canonical) and not _is_same(other, url):
        return found._replace(name=CANONICAL, target=other, why=f"its canonical is {other}")
    return found


def judge_status(status: int, location: str | None, url: str) -> Verdict:
    """Return the verdict on a page that the server did not send.

    After a temporary redirect, as to a login or a maintenance page, an engine keeps the URL.
    A firewall may redirect a page to itself, to set a cookie.
    """
    why = f"the server answered {status}"
    if location and not _is_same(location, url):
        name = REDIRECT if status in PERMANENT_STATUSES else UNKNOWN
        return Verdict(name, status, location, f"{why}, for {location}")
    why += ", for the same URL" if location else ""
    return Verdict(MISSING if status in GONE_STATUSES else UNKNOWN, status, why=why)


def _bans(facts: PageFacts, crawler: str) -> Iterator[str]:
    """Yield each reason why the page's robots rules keep `crawler` from indexing it.

    In "otherbot: nofollow, noindex", the name applies to every rule up to the next name.
    """
    for name, rules in facts.robots:
        if name not in ("robots", crawler):
            continue
        for rule in _RULE.finditer(rules.lower()):
            if rule["colon"]:
                name = rule["word"]
            elif name in ("robots", crawler):
                if rule["word"] in ("noindex", "none"):
                    yield "it says noindex"
                elif rule["until"] and (day := _past_date(rule["until"])):
                    yield f"it says that it is unavailable after {day}"


def _past_date(text: str) -> str | None:
    with suppress(dates.UnusableDate):
        if (iso := dates.parse(text.strip())) and dates.last_instant(iso) < time.time():
            return iso
    return None


def _unescaped(url: str) -> list[list[bytes]]:
    """Return the steps of a URL's path and each of its parameters, as a server reads them.

    The URL is split first, because `%2F` and `%26` do not mean the same as `/` and `&`.
    """
    path, _, query = urls.page_of(urls.without_credentials(url)).partition("?")
    parameters = [pair.split("=", 1) for pair in query.replace("+", " ").split("&")]
    return [list(map(unquote_to_bytes, parts)) for parts in (path.split("/"), *parameters)]


def _is_same(one: str, other: str) -> bool:
    return urls.page_of(one) == urls.page_of(other)
