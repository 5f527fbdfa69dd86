"""A _redirects file, as Netlify and Cloudflare Pages both take it."""

import re

from convert.stages.context import Context
from convert.stages.rewriting.redirects import TITLE
from convert.stages.rewriting.redirects.rules import Inexpressible, Rule, Rules, request_of
from convert.values import urls

_CLOUDFLARES_RULES, _CLOUDFLARES_LINE = 2_000, 1_000


class Netlify(Rules):
    takes_https = False

    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        self._beyond_cloudflare: set[str] = set()

    def matched(self, request: str) -> str:
        """A rule matches with any query, and with or without a last slash."""
        return request.partition("?")[0].rstrip("/")

    def write(self, rule: Rule) -> None:
        source = request_of(urls.encode(rule.old))
        if "?" in source:
            raise Inexpressible("_redirects cannot match a query")
        if re.search(r"\*|:\w", source) or ":splat" in rule.new:
            raise Inexpressible("_redirects takes * and :name for patterns")
        if not rule.new:
            message = f"{rule.old} gets no rule, since _redirects has no 410; it will answer 404"
            self.context.reporter.add("gone", message, self.name or None)
            return
        if self.names_hosts or rule.is_shared:
            source = urls.origin(rule.old)[:-1] + source
            self._beyond_cloudflare.add("rules that name a host")
        if len(line := f"{source} {rule.new} {rule.status}") > _CLOUDFLARES_LINE:
            self._beyond_cloudflare.add(f"lines of over {_CLOUDFLARES_LINE:,} characters")
        if self.count >= _CLOUDFLARES_RULES:
            self._beyond_cloudflare.add(f"rules past the first {_CLOUDFLARES_RULES:,}")
        self.body.write(line.encode() + b"\n")

    def around_body(self) -> tuple[str, str]:
        if beyond := ", nor ".join(sorted(self._beyond_cloudflare)):
            message = f"Netlify takes all this, but Cloudflare Pages does not take {beyond}"
            self.context.reporter.add("over-limit", message, self.name or None)
        return TITLE + "\n", ""
