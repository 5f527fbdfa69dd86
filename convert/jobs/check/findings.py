"""How much each problem matters to a search engine."""

from msgspec import Struct

from convert.errors import Effect, Problem, place

# The codes that only `check` gives. docs/problems.md explains each.
ERRORS = """
    blocked-by-robots engine-limit foreign-host nested-index not-utf8 out-of-scope schema too-large
    too-many-entries too-many-news
""".split()
WARNINGS = """
    duplicate fragment future-lastmod hreflang-code hreflang-no-default hreflang-no-return
    hreflang-no-self old-news same-lastmod
""".split()

# Repairs and notes that no parser or schema would call an error.
_MILD = ("no-date", "repeated-child", "short-row", "trailing-junk")


class Finding(Struct, frozen=True):
    source: str | None
    line: int | None
    severity: str
    code: str
    message: str

    def __str__(self) -> str:
        return f"{place(self.source, self.line)}{self.severity} {self.code}: {self.message}"


def finding_for(problem: Problem) -> Finding | None:
    if problem.code in WARNINGS or problem.code in _MILD:
        severity = "warning"
    elif problem.effect is Effect.NOTE:
        return None
    else:
        severity = "error"
    # What concerns a whole file stands at its first line, so that every finding has a place.
    return Finding(problem.source, problem.line or 1, severity, problem.code, problem.message)
