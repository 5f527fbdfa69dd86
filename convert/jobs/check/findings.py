"""How much each problem matters to a search engine."""

import re

from msgspec import Struct

from convert.errors import Effect, Problem, Quibble, place
from convert.jobs.check.engines import Engine

# The codes that only `check` gives. docs/problems.md explains each.
ERRORS = """
    blocked-by-robots empty-element engine-limit foreign-host nested-index not-utf8 out-of-scope
    page-blocked page-canonical page-missing page-noindex page-redirect too-large too-many-entries
    too-many-news wrong-redirect
""".split()
WARNINGS = """
    duplicate fragment future-lastmod hreflang-code hreflang-no-default hreflang-no-return
    hreflang-no-self old-news same-lastmod schema
""".split()

# Repairs and notes that no parser or schema would call an error.
_MILD = "no-date no-robots repeated-child short-row trailing-junk unfollowed-sitemaps".split()


class Finding(Struct, frozen=True):
    source: str | None
    line: int | None
    severity: str
    code: str
    message: str

    def __str__(self) -> str:
        return f"{place(self.source, self.line)}{self.severity} {self.code}: {self.message}"


def finding_for(problem: Problem, engine: Engine) -> Finding | None:
    """An error is what an engine rejects or ignores. What only the schema minds is a warning."""
    is_own = engine.own_shapes and re.match(engine.own_shapes, f"{problem.code}: {problem.message}")
    if is_own or isinstance(problem, Quibble) or problem.code in (*WARNINGS, *_MILD):
        severity = "warning"
    elif problem.effect is Effect.NOTE:
        return None
    else:
        severity = "error"
    # What concerns a whole file stands at its first line, so that every finding has a place.
    return Finding(problem.source, problem.line or 1, severity, problem.code, problem.message)
