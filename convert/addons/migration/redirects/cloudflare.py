"""Spells the rules for the _redirects file of Cloudflare Pages, which has room for few."""

import re
from collections.abc import Iterator

from convert.addons.migration.redirects.hosted import (
    CLOUDFLARE_PLACEHOLDER,
    MOST_CLOUDFLARE_PAGES,
    RedirectsFile,
)
from convert.addons.migration.redirects.rules import GONE, STAY, Inexpressible, Match, ServerRule
from convert.context import Context

_BULK_REDIRECTS = "Cloudflare's Bulk Redirects can do more, such as name a host"


class Cloudflare(RedirectsFile):
    """Cloudflare looks up the exact path, so each spelling and each last slash needs a line.

    A page that stays gets all its lines at once, or a prefix would lead away from it. The further
    lines of a move wait, and take what room is left in the end.
    """

    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        self._paths: set[str] = set()  # The paths that have a line.
        self._other_escapes: dict[str, str] = {}  # These are the waiting lines, by their path.
        self._other_slashes: dict[str, str] = {}

    def site_of(self, url: str) -> str:
        """Return "" for all hosts. A rule cannot name one, and a project may serve several."""
        return ""

    def served_at(self, page: str) -> str:
        """Return /a for /a.html, and /a/ for /a/index.html. The rules see that request too."""
        path, mark, query = page.partition("?")
        return re.sub(r"(?<=/)index(?:\.html)?\Z|\.html\Z", "", path) + mark + query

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
        first, *others = self.sources_and_targets(rule)
        targets = dict([first, *(o for o in others if not re.search(CLOUDFLARE_PLACEHOLDER, o[0]))])
        lines = {path: f"{path} {target} {rule.status}" for path, target in targets.items()}
        slashes = {
            path: f"{path} {path if rule.status == STAY else rule.new} {rule.status}"
            for path in filter(None, (_with_other_slash(source, rule) for source in lines))
        }
        needed = lines
        if rule.match is Match.PATH:
            needed = lines | slashes if rule.status == STAY else {first[0]: lines[first[0]]}
        if objection := self.cloudflare_objection(rule, list(needed.values())):
            raise Inexpressible(f"Cloudflare Pages does not take {objection}; {_BULK_REDIRECTS}")
        self.add_lines(rule.match, list(needed.values()))
        self._paths.update(needed)
        self._other_escapes |= {path: line for path, line in lines.items() if path not in needed}
        for path, line in slashes.items():
            self._other_slashes.setdefault(path, line)

    def texts(self) -> Iterator[bytes]:
        for waiting, code, missed in (
            (self._other_escapes, "no-rule", "other escapes, such as %c3 for %C3"),
            (self._other_slashes, "over-limit", "the other spelling of their last slash"),
        ):
            lines = [line for path, line in waiting.items() if path not in self._paths]
            room = MOST_CLOUDFLARE_PAGES - self.page_lines
            self.add_lines(Match.PATH, lines[:room])
            self._paths.update(waiting)
            if len(lines) > room:
                message = (
                    f"{len(lines) - room:,} paths get no rule for {missed}, since "
                    f"Cloudflare Pages takes no more than {MOST_CLOUDFLARE_PAGES:,} rules for pages"
                )
                self.context.reporter.add(code, message, self.name or None)
        return super().texts()

    def refuse(self, old: str, why: object) -> None:
        """Report that a URL gets no rule. Among several hosts, naming one might help."""
        is_said = _BULK_REDIRECTS in str(why) or not self.names_hosts
        super().refuse(old, why if is_said else f"{why}; {_BULK_REDIRECTS}")


def _with_other_slash(source: str, rule: ServerRule) -> str:
    """Return /a/ for /a, /a for /a/ and /a/*, or "" if nobody would ask for that path.

    A page such as /v1.2 that stays may be a folder, to which Cloudflare adds the slash itself.
    """
    path = source.removesuffix("*")
    if re.search(r"\.(?:html|xml|txt|gz)$" if rule.status == STAY else r"\.\w+$", path):
        return ""
    return path[:-1] if path.endswith("/") else path + "/"
