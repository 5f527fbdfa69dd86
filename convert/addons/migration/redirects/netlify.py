"""Spells the rules for Netlify's _redirects file, and for its dialect on Cloudflare Pages."""

import re
from collections import Counter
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
from convert.advice import advise
from convert.context import Context
from convert.values import urls

_CLOUDFLARE_PAGES, _CLOUDFLARE_PREFIXES, _CLOUDFLARE_LINE = 2_000, 100, 1_000
_CLOUDFLARE_PLACEHOLDER = ":[A-Za-z]"
# Netlify's matcher misses a value that has an escape or a plus, and takes :name for a pattern.
_PLAIN_PARAMETER = r"[\w.~-]+=[\w.~,-]*"


class _RedirectsFile(Rules):
    """What both dialects share. Both hosts move visitors to https by themselves."""

    knows_scheme = False

    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        self._counts = Counter[bool]()  # Of lines, by whether they are for a prefix.

    def matched(self, path: str) -> str:
        """Return the path with a last slash, since both hosts serve it with or without."""
        return path.rstrip("/") + "/"

    def texts(self) -> Iterator[bytes]:
        yield f"{TITLE} Put them above any other rules.\n".encode()
        yield from self.written(*Match)

    def _source_and_target(self, rule: ServerRule) -> tuple[str, str]:
        """Return the first path of a line and its target. A page that stays is served as itself."""
        path = rule.spellings[0].partition("?")[0]
        if re.search(r"\*|/:", path) or ":splat" in rule.new:
            raise Inexpressible("_redirects takes * and :name for patterns")
        if path.startswith("/.netlify"):
            raise Inexpressible("Netlify keeps that path for itself")
        # A query is passed on, so the rule could match again on its own target.
        is_exact = rule.match is not Match.PREFIX
        if rule.new and is_exact and self.key_of(rule.old)[:2] == self.key_of(rule.new)[:2]:
            raise Inexpressible("in _redirects, a rule that changes only the query could loop")
        target = {STAY: path, GONE: "/404.html"}.get(rule.status, rule.new)
        if is_exact:
            return path, target
        return path + "*", target + (":splat" if rule.keeps_rest or rule.status == STAY else "")

    def _cloudflare_objection(self, rule: ServerRule, line: str) -> str | None:
        """Return the kind of rules that Cloudflare Pages does not take, if this line is one."""
        is_prefix = rule.match is Match.PREFIX
        most = _CLOUDFLARE_PREFIXES if is_prefix else _CLOUDFLARE_PAGES
        objections = {
            "rules that name a host": not line.startswith("/"),
            "rules with a query": rule.match in (Match.QUERY, Match.PARAMETER),
            "the status 410": rule.status == GONE,
            "a colon before a letter": re.search(_CLOUDFLARE_PLACEHOLDER, line.partition(" ")[0]),
            f"lines of over {_CLOUDFLARE_LINE:,} characters": len(line) > _CLOUDFLARE_LINE,
            f"more than {most:,} rules for {'folders' if is_prefix else 'pages'}": (
                self._counts[is_prefix] >= most
            ),
        }
        return next((kind for kind, applies in objections.items() if applies), None)

    def _add_line(self, match: Match, line: str) -> None:
        self._counts[match is Match.PREFIX] += 1
        self.spills[match].write(line.encode() + b"\n")


class Netlify(_RedirectsFile):
    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        self._beyond_cloudflare: set[str] = set()

    def can_spare(self, parameter: str) -> bool:
        return bool(re.fullmatch(r"[A-Za-z]\w*", parameter))

    def write(self, rule: ServerRule) -> None:
        source, target = self._source_and_target(rule)
        query = rule.spellings[0].partition("?")[2]
        pairs = query.split("&") if query else []
        if rule.match is Match.PARAMETER:
            pairs = [f"{query}=:{query}"]
        elif not all(re.fullmatch(_PLAIN_PARAMETER, pair) for pair in pairs):
            raise Inexpressible("Netlify matches only a query of plain names and values")
        elif len({pair.partition("=")[0] for pair in pairs}) < len(pairs):
            raise Inexpressible("Netlify cannot match a parameter that is repeated")
        for origin in self._origins_for(rule):
            # All of a site's domains share its files, and a file wins unless the rule is forced.
            force = "!" if (origin or pairs) and rule.status != STAY else ""
            line = " ".join((origin + source, *pairs, target, f"{rule.status}{force}"))
            if objection := self._cloudflare_objection(rule, line):
                self._beyond_cloudflare.add(objection)
            self._add_line(rule.match, line)

    def texts(self) -> Iterator[bytes]:
        if beyond := ", nor ".join(sorted(self._beyond_cloudflare)):
            message = f"Netlify takes all this, but Cloudflare Pages does not take {beyond}"
            advice = advise("for Cloudflare, pass {}", redirects_as="cloudflare")
            self.context.reporter.add("over-limit", message, self.name or None, advice=advice)
        return super().texts()

    def _origins_for(self, rule: ServerRule) -> list[str]:
        """Return each scheme and host that the rule needs a line for, or "" for any host.

        The file belongs to one site, so a few links to other sites are no reason to name the host
        in every rule. A rule without a host also works in a deploy preview.
        """
        host = urls.host(rule.old)
        leaves = rule.new and urls.host(rule.new) != host
        if not (leaves or self.leaves_host or len(self.old_hosts) > 1):
            return [""]
        return [
            f"{scheme}://{name}" for name in self.names_of(host) for scheme in ("https", "http")
        ]


class Cloudflare(_RedirectsFile):
    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        # Cloudflare looks up the exact path, so the other spelling of its last slash needs a line
        # too. Those lines wait here, by their path, and take what room is left in the end.
        self._other_spellings: dict[str, str] = {}
        self._paths: set[str] = set()

    def site_of(self, url: str) -> str:
        """Return "" for all hosts. A rule cannot name one, and a project may serve several."""
        return ""

    def can_spare(self, parameter: str) -> bool:
        return False

    def write(self, rule: ServerRule) -> None:
        if rule.status == GONE:
            what = "files" if rule.match is Match.PREFIX else "file"
            message = (
                f"{rule.old} gets no rule, since Cloudflare Pages cannot answer 410; it stays "
                f"online until you delete its {what} from the site, which also needs a 404.html"
            )
            self.context.reporter.add("gone", message, self.name or None)
            return
        source, target = self._source_and_target(rule)
        line = f"{source} {target} {rule.status}"
        if objection := self._cloudflare_objection(rule, line):
            raise Inexpressible(f"Cloudflare Pages does not take {objection}")
        self._add_line(rule.match, line)
        self._paths.add(source)
        path = source.removesuffix("*")
        other = path[:-1] if path.endswith("/") else path + "/"
        if other and not re.search(r"\.\w+$", path):
            target = other if rule.status == STAY else rule.new
            self._other_spellings.setdefault(other, f"{other} {target} {rule.status}")

    def texts(self) -> Iterator[bytes]:
        lines = [line for path, line in self._other_spellings.items() if path not in self._paths]
        room = _CLOUDFLARE_PAGES - self._counts[False]
        for line in lines[:room]:
            self._add_line(Match.PATH, line)
        if len(lines) > room:
            message = (
                f"{len(lines) - room:,} rules match only with the last slash as it was listed, "
                f"since Cloudflare Pages takes no more than {_CLOUDFLARE_PAGES:,} rules for pages"
            )
            self.context.reporter.add("over-limit", message, self.name or None)
        return super().texts()

    def refuse(self, old: str, why: object) -> None:
        super().refuse(old, f"{why}; Cloudflare's Bulk Redirects can do more, such as name a host")
