"""Rules for Apache's mod_rewrite, in the site's top .htaccess or in its virtual host."""

import re
from urllib.parse import unquote, unquote_to_bytes

from convert.stages.rewriting.redirects import TITLE
from convert.stages.rewriting.redirects.rules import Inexpressible, Rule, Rules, request_of
from convert.values import urls

_LONGEST_LINE, _LONGEST_STEP = 8000, 255


class Apache(Rules):
    def matched(self, request: str) -> str:
        """It matches the decoded path."""
        path, _, query = request.partition("?")
        return f"{re.sub('/+', '/', unquote(path, errors='backslashreplace'))!a}?{query}"

    def write(self, rule: Rule) -> None:
        written = request_of(urls.normal(rule.old)).partition("?")[0]
        path = unquote_to_bytes(written)
        if re.search(r"(?i)%2f|%00|//", written) or max(map(len, path.split(b"/"))) > _LONGEST_STEP:
            raise Inexpressible("Apache refuses or changes such a path before any rule sees it")
        if "%3f" in rule.old.lower() and "?" in rule.new:
            raise Inexpressible("Apache refuses to redirect from %3F to a URL with a query")
        queries = dict.fromkeys(each.partition("?")[2].encode() for each in rule.spellings)
        tests = [("QUERY_STRING", "|".join(f"^{_pattern(query)}$" for query in queries))]
        if self.names_hosts:
            tests.append(("HTTP_HOST", self._hosts([rule.host])))
        if rule.is_to_https:
            tests += [("HTTPS", "!=on"), ("HTTP:X-Forwarded-Proto", "!https")]
        lines = [f"RewriteCond %{{{name}}} {test}" for name, test in tests]
        target = re.sub(r"[%$]", r"\\\g<0>", rule.new)
        action = f"{target} [R={rule.status},NE,NS,QSD,L]" if target else "- [G,NS]"
        lines.append(f"RewriteRule ^/?{_pattern(path[1:])}$ {action}")
        if max(map(len, lines)) > _LONGEST_LINE:
            raise Inexpressible("it is too long for a line of .htaccess")
        self.body.write("".join(line + "\n" for line in lines).encode())

    def around_body(self) -> tuple[str, str]:
        # A site's own rules may rewrite any page to /index.php, for which these must not apply.
        skips = ["%{ENV:REDIRECT_STATUS} ."]
        skips += [f"%{{HTTP_HOST}} {self._hosts(self.spared_hosts)}"] * bool(self.spared_hosts)
        skipping = " [OR]\n".join(f"RewriteCond {test}" for test in skips)
        skipping += f"\nRewriteRule ^ - [S={self.count}]\n"
        return f"{TITLE} Put them above any other rules.\nRewriteEngine On\n{skipping}", ""

    def _hosts(self, hosts: list[str]) -> str:
        port = "" if self.has_ports else "(?::[0-9]+)?"
        return f"(?i)^(?:{'|'.join(_pattern(host.encode()) for host in hosts)}){port}$"


def _pattern(text: bytes) -> str:
    """With no space, quote or backslash that Apache would read before the pattern does."""
    return re.sub(
        rb"[^\w/=&%,:;@~-]",
        lambda found: b"\\." if found[0] == b"." else b"\\x%02x" % found[0][0],
        text,
    ).decode()
