"""Turns problems into findings: how much each matters to a search engine, and on which page."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from msgspec import Struct

from convert import limits
from convert.addons.check import CHECK_CODES
from convert.errors import (
    Effect,
    LeftOut,
    Problem,
    SchemaProblem,
    SkippedRecord,
    place,
    without_credentials,
)
from convert.model.building import BetweenRecords
from convert.model.entry import Entry
from convert.report import Codes


class Engine(Struct, frozen=True):
    """A search engine's limits, and what it accepts beyond the protocol."""

    name: str
    crawler: str
    most_bytes: int = limits.FILE_BYTES
    longest_url: int = limits.URL_LENGTH
    unread_kinds: tuple[str, ...] = ()  # See `Format.published_as`.
    other_list_encodings: tuple[str, ...] = ()  # What it takes besides UTF-8 for a list of URLs.
    # The problems that the engine's own examples have: for each code, a pattern for the subject.
    tolerated: Mapping[str, str] = {}

    def tolerates(self, problem: Problem) -> bool:
        pattern = self.tolerated.get(problem.code)
        return pattern is not None and bool(re.fullmatch(pattern, problem.subject or ""))


_BAIDU_TOLERATES = {
    "namespace": "urlset|mobile",
    "invalid-extension": "mobile:mobile|data",
    "respelled": r"\d{4}-\d\d-\d\d \d\d:.*",
    "date-adjusted": ".*",
}
ENGINES = {
    "google": Engine("Google", "Googlebot"),
    "baidu": Engine(
        "Baidu",
        "Baiduspider",
        10 * limits.MIB - 1,
        256,
        ("index", "feed"),
        ("gbk", "gb18030"),
        _BAIDU_TOLERATES,
    ),
}


# A fault is the URL of a page and that page's problem. A problem of a whole file has no URL.
Fault: TypeAlias = tuple[str | None, Problem]

# No parser or schema would call these repairs and notes an error.
_MILD = "no-date no-robots repeated-child short-row trailing-junk unfollowed-sitemaps".split()


class Finding(Struct, frozen=True):
    """Something that a search engine would object to. `loc` is the URL of the page that has it."""

    source: str | None
    line: int | None
    severity: str
    code: str
    message: str
    loc: str | None = None

    def __str__(self) -> str:
        page = f" (at {self.loc})" if self.loc and self.loc not in self.message else ""
        return f"{place(self.source, self.line)}{self.severity} {self.code}: {self.message}{page}"


def findings_for(
    faults: Iterable[Fault], engine: Engine, codes: Codes, *, for_command: bool
) -> Iterator[Finding]:
    for loc, problem in faults:
        if severity := _severity(problem, engine, codes):
            line = problem.line or 1  # A problem of a whole file stands at its first line.
            page = without_credentials(loc) if loc else None
            message = problem.worded(for_command=for_command).message
            yield Finding(problem.source, line, severity, problem.code, message, page)


def _severity(problem: Problem, engine: Engine, codes: Codes) -> str | None:
    """Return "error" if engines reject it, "warning" if they cope, or None for no finding."""
    if problem.code in codes.ignored:
        return None
    if problem.code in codes.failing:
        return "error"
    if engine.tolerates(problem) or isinstance(problem, SchemaProblem) or problem.code in _MILD:
        return "warning"
    return None if problem.effect is Effect.NOTE else CHECK_CODES.get(problem.code, "error")


def with_pages(problems: Sequence[Problem], following: Entry | None) -> list[Fault]:
    """Pair each problem that a reader reported before the entry `following` with its page.

    A reader reports a record's problems, and then gives its entry or says why there is none. So
    this looks from the end, and a problem belongs to the next record if it has that record's line.
    """
    faults: list[Fault] = []
    loc, start = (following.loc, (following.file, following.line)) if following else (None, None)
    for problem in reversed(problems):
        if isinstance(problem, SkippedRecord):
            loc, start = _loc_of(problem), (problem.source, problem.line)
        is_there = (problem.source, problem.line) == start
        has_page = is_there and not isinstance(problem, BetweenRecords)
        faults.append((loc if has_page else None, problem))
    return faults[::-1]


def _loc_of(problem: SkippedRecord) -> str | None:
    """Return the URL as written in a record that gave no entry, if that much could be read."""
    record = problem.record if isinstance(problem, LeftOut) else None
    loc = record.get("loc") if isinstance(record, Mapping) else None
    return loc.strip() if isinstance(loc, str) else None
