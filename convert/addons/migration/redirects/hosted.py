"""Holds what Netlify and Cloudflare Pages share: both read their rules from a _redirects file."""

import re
from collections.abc import Iterator

from convert.addons.migration.redirects import TITLE
from convert.addons.migration.redirects.rules import (
    GONE,
    STAY,
    Inexpressible,
    Match,
    Rules,
    ServerRule,
)
from convert.addons.migration.redirects.spellings import spellings_for
from convert.context import Context

MOST_CLOUDFLARE_PAGES, _MOST_CLOUDFLARE_PREFIXES, _CLOUDFLARE_LINE = 2_000, 100, 1_000
CLOUDFLARE_PLACEHOLDER = ":[A-Za-z]"
_PATTERN = r"\*|/:"


class RedirectsFile(Rules):
    """The rules of a _redirects file. Both hosts move visitors to https by themselves."""

    knows_scheme = False

    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        self.page_lines = self.prefix_lines = 0

    def matched(self, path: str) -> str:
        """Return the path with a last slash, since both hosts serve it with or without."""
        return path.rstrip("/") + "/"

    def texts(self) -> Iterator[bytes]:
        yield f"{TITLE} Put them above any other rules.\n".encode()
        yield from self.written(*Match)

    def sources_and_targets(self, rule: ServerRule) -> list[tuple[str, str]]:
        """Return the first path and the target of a line for each spelling, the listed one first.

        A page that stays is served as itself.
        """
        paths = spellings_for(rule.old.partition("?")[0])
        if re.search(_PATTERN, paths[0]) or ":splat" in rule.new:
            raise Inexpressible("_redirects takes * and :name for patterns")
        # A query is passed on, so the rule could match again on its own target.
        is_exact = rule.match is not Match.PREFIX
        if rule.new and is_exact and self.key_of(rule.old)[:2] == self.key_of(rule.new)[:2]:
            raise Inexpressible("in _redirects, a rule that changes only the query could loop")
        star = "" if is_exact else "*"
        rest = ":splat" if star and (rule.keeps_rest or rule.status == STAY) else ""
        return [
            (path + star, {STAY: path, GONE: "/404.html"}.get(rule.status, rule.new) + rest)
            for path in paths
            if not re.search(_PATTERN, path)
        ]

    def cloudflare_objection(self, rule: ServerRule, lines: list[str]) -> str | None:
        """Return the kind of rules that Cloudflare Pages does not take, if these lines are such."""
        is_prefix = rule.match is Match.PREFIX
        most = _MOST_CLOUDFLARE_PREFIXES if is_prefix else MOST_CLOUDFLARE_PAGES
        source = lines[0].partition(" ")[0]
        objections = {
            "rules that name a host": not source.startswith("/"),
            "rules with a query": rule.match in (Match.QUERY, Match.PARAMETER),
            "the status 410": rule.status == GONE,
            "a target that starts with http://": rule.new.lower().startswith("http:"),
            "a colon before a letter": re.search(CLOUDFLARE_PLACEHOLDER, source),
            f"lines of over {_CLOUDFLARE_LINE:,} characters": (
                max(map(len, lines)) > _CLOUDFLARE_LINE
            ),
            f"more than {most:,} rules for {'folders' if is_prefix else 'pages'}": (
                (self.prefix_lines if is_prefix else self.page_lines) + len(lines) > most
            ),
        }
        return next((kind for kind, applies in objections.items() if applies), None)

    def add_lines(self, match: Match, lines: list[str]) -> None:
        if match is Match.PREFIX:
            self.prefix_lines += len(lines)
        else:
            self.page_lines += len(lines)
        self.spills[match].write("".join(line + "\n" for line in lines).encode())
