"""Spells the rules for Netlify's _redirects file."""

import re
from collections import defaultdict
from collections.abc import Iterator

from convert.addons.migration.redirects.hosted import RedirectsFile
from convert.addons.migration.redirects.rules import STAY, Inexpressible, Match, ServerRule
from convert.addons.migration.redirects.spellings import least_escaped, request_of
from convert.advice import advise
from convert.context import Context
from convert.values import urls

# Netlify's matcher misses a value that has an escape or a plus, and takes :name for a pattern.
_PLAIN_PARAMETER = r"[\w.~-]+=[\w.~,-]*"
_MOST_LIVE_PARAMETERS = 20_000  # Past this many on one path, no query on it gets a rule.


class Netlify(RedirectsFile):
    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        self._beyond_cloudflare: set[str] = set()
        # For each parameter such as id=1, the live pages on one path that have it among others.
        self._live_with = defaultdict[str, set[str]](set)
        self._spared: set[str] = set()  # Those of them that have a line which keeps them there.
        self._live_path, self._live_count = ("", ""), 0

    def key_of(self, url: str) -> tuple[str, str, str]:
        """Return the key with its parameters sorted, since Netlify takes them in any order."""
        site, path, query = super().key_of(url)
        return site, path, "&".join(sorted(query.split("&")))

    def can_spare(self, parameter: str) -> bool:
        return bool(re.fullmatch(r"[A-Za-z]\w*", parameter))

    def note_live_query(self, page: str) -> None:
        site, path, query = self.key_of(page)
        if (site, path) != self._live_path:
            self._live_with.clear()
            self._spared.clear()
            self._live_path, self._live_count = (site, path), 0
        if "&" in query and self._live_count <= _MOST_LIVE_PARAMETERS:
            for pair in query.split("&"):
                self._live_with[pair].add(page)
                self._live_count += 1

    def write(self, rule: ServerRule) -> None:
        lines = self._lines_for(rule)
        if rule.match is Match.QUERY:
            pages = sorted(self._also_matched(rule) - self._spared)
            lines = [*(line for page in pages for line in self._lines_to_spare(page)), *lines]
            self._spared.update(pages)
        elif skipped := _skipped_by(rule):
            lines = [*self._lines_for(skipped), *lines]
        if objection := self.cloudflare_objection(rule, lines):
            self._beyond_cloudflare.add(objection)
        elif least_escaped(rule.new or rule.old).partition("?")[0].endswith(".html"):
            self._beyond_cloudflare.add("these rules for .html pages, which it redirects itself")
        self.add_lines(rule.match, lines)

    def texts(self) -> Iterator[bytes]:
        if beyond := ", nor ".join(sorted(self._beyond_cloudflare)):
            message = f"Netlify takes all this, but Cloudflare Pages does not take {beyond}"
            advice = advise("for Cloudflare, pass {}", redirects_as="cloudflare")
            self.context.reporter.add("over-limit", message, self.name or None, advice=advice)
        return super().texts()

    def _also_matched(self, rule: ServerRule) -> set[str]:
        """Return the live pages that have a rule's parameters and more, since it matches those."""
        site, path, query = self.key_of(rule.old)
        if (site, path) != self._live_path:
            return set()
        if self._live_count > _MOST_LIVE_PARAMETERS:
            raise Inexpressible("too many pages of the new site have this path and another query")
        having = (self._live_with.get(pair, set()) for pair in query.split("&"))
        return set.intersection(*having)

    def _lines_to_spare(self, page: str) -> list[str]:
        try:
            return self._lines_for(ServerRule(Match.QUERY, page))
        except Inexpressible as error:
            raise Inexpressible(f"it would also match {page}, and {error}") from None

    def _lines_for(self, rule: ServerRule) -> list[str]:
        paths = self.sources_and_targets(rule)
        if paths[0][0].startswith("/.netlify"):
            raise Inexpressible("Netlify keeps that path for itself")
        query = request_of(urls.encode(rule.old)).partition("?")[2]
        pairs = query.split("&") if query else []
        if rule.match is Match.PARAMETER:
            pairs = [f"{query}=:{query}"]
        elif not all(re.fullmatch(_PLAIN_PARAMETER, pair) for pair in pairs):
            raise Inexpressible("Netlify matches only a query of plain names and values")
        elif len({pair.partition("=")[0] for pair in pairs}) < len(pairs):
            raise Inexpressible("Netlify cannot match a parameter that is repeated")
        origins = self._origins_for(rule)
        # All of a site's domains share its files, and a file wins unless the rule is forced.
        force = "!" if (origins[0] or pairs) and rule.status != STAY else ""
        return [
            " ".join((origin + source, *pairs, target, f"{rule.status}{force}"))
            for origin in origins
            for source, target in paths
        ]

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


def _skipped_by(rule: ServerRule) -> ServerRule | None:
    """Return a rule for the paths that Netlify skips when a prefix moves into itself.

    To prevent a loop, it does not apply /* to /en/:splat to any path that starts with /en. That
    includes /energy, which gets the rule /en* to /en/en:splat.
    """
    if not rule.keeps_rest or urls.site(rule.old) != urls.site(rule.new):
        return None
    old, new = least_escaped(rule.old), least_escaped(rule.new)
    if old == new or not new.startswith(old):
        return None
    folder = new.removeprefix(old).removesuffix("/")
    return rule._replace(old=rule.old + folder, new=rule.new + urls.encode(folder))
