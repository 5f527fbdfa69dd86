"""Spells the rules for Apache's mod_rewrite, in the site's top .htaccess or its virtual host."""

import re
from collections.abc import Iterator
from urllib.parse import quote, unquote_to_bytes

from convert.addons.migration.redirects import TITLE
from convert.addons.migration.redirects.rules import (
    GONE,
    STAY,
    Inexpressible,
    Match,
    Rules,
    ServerRule,
)
from convert.addons.migration.redirects.spellings import request_of, spellings_for
from convert.values import urls

_LONGEST_LINE, _LONGEST_STEP = 8000, 255
# A page that stays skips the rest of our rules, but not the site's own. The count comes later.
_SKIP = "- [S=?]"
_ON_HTTPS = ["%{HTTPS} =on [OR]", "%{HTTP:X-Forwarded-Proto} https"]
# A site's own rules may rewrite any page to /index.php, and ours must not apply to that.
_START = f"""{TITLE} Put them above any other rules.
# The first rule that matches decides. [S=n] leaves a page alone, by skipping the other rules.
RewriteEngine On
RewriteCond %{{ENV:REDIRECT_STATUS}} .
RewriteRule ^ {_SKIP}
"""


class Apache(Rules):
    _count = 0  # The number of RewriteRule lines so far.

    def matched(self, path: str) -> str:
        """Return the path as Apache's rules see it: with no escapes and no repeated slashes."""
        return re.sub("/+", "/", quote(unquote_to_bytes(path)))

    def write(self, rule: ServerRule) -> None:
        written = request_of(urls.normal(rule.old)).partition("?")[0]
        path = unquote_to_bytes(self.matched(written))
        is_long = max(map(len, path.split(b"/"))) > _LONGEST_STEP
        if rule.status != STAY and (is_long or re.search(r"(?i)%2f|%00|//", written)):
            raise Inexpressible("Apache refuses or changes such a path before any rule sees it")
        if "%3f" in rule.old.lower() and "?" in rule.new:
            raise Inexpressible("Apache refuses to redirect from %3F to a URL with a query")
        pattern = f"^/?{_pattern(path[1:])}{'' if rule.match is Match.PREFIX else '$'}"
        tests, actions = list(self._conditions(rule)), list(_actions(rule))
        lines = []
        for more_tests, action in actions:
            lines += [f"RewriteCond {test}" for test in (*tests, *more_tests)]
            lines.append(f"RewriteRule {pattern} {action}")
        if max(map(len, lines)) > _LONGEST_LINE:
            raise Inexpressible("it is too long for a line of .htaccess")
        self._count += len(actions)
        self.spills[rule.match].write("".join(line + "\n" for line in lines).encode())

    def texts(self) -> Iterator[bytes]:
        following = self._count
        yield _START.replace("S=?", f"S={following}").encode()
        for piece in self.written(*Match):
            lines = piece.splitlines(keepends=True)
            for at, line in enumerate(lines):
                if line.startswith(b"RewriteRule"):
                    following -= 1
                    lines[at] = line.replace(b" [S=?]", b" [S=%d]" % following)
            yield b"".join(lines)

    def _conditions(self, rule: ServerRule) -> Iterator[str]:
        if self.names_hosts:
            names = self.names_of(urls.host(rule.old))
            host = _pattern(min(names, key=len).encode())
            www = r"(www\.)?" if names[1:] else ""
            port = "" if self.has_ports else r"(:\d+)?"
            yield f"%{{HTTP_HOST}} ^{www}{host}{port}$ [NC]"
        if rule.match in (Match.QUERY, Match.PARAMETER):
            end = "$" if rule.match is Match.QUERY else "([=&]|$)"
            requests = spellings_for(rule.old)
            queries = dict.fromkeys(each.partition("?")[2].encode() for each in requests)
            yield "%{QUERY_STRING} " + "|".join(f"^{_pattern(query)}{end}" for query in queries)


def _actions(rule: ServerRule) -> Iterator[tuple[list[str], str]]:
    """Yield the target and flags of each RewriteRule that a rule needs, with its own conditions."""
    if rule.status in (STAY, GONE):
        yield [], _SKIP if rule.status == STAY else "- [G,NS]"
        return
    if rule.is_to_https:
        yield _ON_HTTPS, _SKIP
    target, flags = re.sub(r"[%$]", r"\\\g<0>", rule.new), f"R={rule.status},NE,NS,L"
    page, mark, fragment = target.partition("#")
    if rule.keeps_rest:
        # The rest is taken from the request as it was sent, since the pattern sees it decoded.
        depth = request_of(rule.old).count("/") - 1
        steps = rf"(?:/+[^/?\s]+){{{depth}}}" if depth else ""
        rest = rf"%{{THE_REQUEST}} ^\S+\s+(?:\w+://[^/]*)?{steps}/([^?\s]*)"
        yield [rest], f"{target}%1 [{flags}]"
    elif rule.match is not Match.QUERY and not mark:
        yield [], f"{target} [{flags}{',QSA' if '?' in target else ''}]"
    else:
        # Apache would put the query after the fragment. After %3F it refuses to add any query.
        if rule.match is not Match.QUERY and "%3f" not in rule.old.lower():
            joint = "&" if "?" in page else "?"
            yield ["%{QUERY_STRING} (.+)"], f"{page}{joint}%1#{fragment} [{flags}]"
        yield [], f"{target} [{flags},QSD]"


def _pattern(text: bytes) -> str:
    """Return a pattern for exactly this text, with no space or quote for Apache to misread."""
    return re.sub(
        rb"[^\w/=&%,:;@~-]",
        lambda found: b"\\." if found[0] == b"." else b"\\x%02x" % found[0][0],
        text,
    ).decode()
