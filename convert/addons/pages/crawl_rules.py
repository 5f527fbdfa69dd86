"""What a robots.txt allows, read as Google reads it."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from convert.values import urls

# Google accepts these misspellings, and any letters after a key, as in "Disallowed".
_KEYS = {
    "agent": r"user[- ]?agent",
    "allow": r"allow",
    "disallow": r"diss?all?ow|diasllow|disallaw",
    "delay": r"crawl[- ]delay",
}
_ANY_KEY = "|".join(f"(?P<{key}>{spellings})" for key, spellings in _KEYS.items())
# The colon may be missing if the value is one word.
_DIRECTIVE = rf"(?i)(?:{_ANY_KEY})[\w-]*+(?:\s*+:|\s++(?=\S++$))"
_EVERYONE = "*"


class CrawlRules:
    """A robots.txt. A `crawler` is a name such as Googlebot, or a whole User-Agent header."""

    def __init__(self, text: str) -> None:
        self._group_for = lru_cache(lambda *crawlers: _Group(text, map(_name_in, crawlers)))

    def allow(self, url: str, *crawlers: str) -> bool:
        """Return whether a crawler may fetch a URL. The first of its names with a group counts."""
        path = "/" + urls.page_of(url).split("/", 3)[-1]
        return path == "/robots.txt" or self._group_for(*crawlers).allows(path)

    def delay(self, crawler: str) -> float:
        """Return the seconds that the crawler is asked to wait between two requests."""
        return self._group_for(crawler).delay


class _Rule(NamedTuple):
    """An Allow or Disallow line. Of the rules that match a path, the greatest decides."""

    length: int
    allows: bool
    parts: list[str]  # The text around each *.
    is_anchored: bool  # It ends with $.

    def matches(self, path: str) -> bool:
        """Match each part at its first possible place, so that stars cause no backtracking."""
        first, *others = self.parts
        if not path.startswith(first):
            return False
        end = len(first)
        for part in others:
            if (start := path.find(part, end)) < 0:
                return False
            end = start + len(part)
        if self.is_anchored:
            return path.endswith(others[-1]) if others else path == first
        return True


class _Group:
    """All the lines for one crawler: those under its own name, or else those for everyone."""

    def __init__(self, text: str, names: Iterable[str]) -> None:
        lines = next(filter(None, (_lines_for(name, text) for name in (*names, _EVERYONE))), [])
        self._rules = sorted((rule for line in lines for rule in _rules_in(*line)), reverse=True)
        self._starred = [rule for rule in self._rules if len(rule.parts) > 1]
        self._prefixes = tuple(rule.parts[0] for rule in self._rules if len(rule.parts) == 1)
        delays = [value for key, value in lines if key == "delay"]
        self.delay = max(
            (float(value) for value in delays if re.fullmatch(r"\d++\.?\d*+|\.\d+", value)),
            default=0.0,
        )

    def allows(self, path: str) -> bool:
        # One call rules out all the rules without a star, which most paths do not match.
        candidates = self._rules if path.startswith(self._prefixes) else self._starred
        for rule in candidates:
            if rule.matches(path):
                return rule.allows
        return True


def _name_in(crawler: str) -> str:
    """Return "foobot" for "Foobot/1.0" or for "Mozilla/5.0 (compatible; Foobot/1.0)"."""
    found = re.search(r"compatible;\s*([\w.-]+)", crawler) or re.search(r"([\w.-]+)", crawler)
    return found[1].lower() if found else _EVERYONE


def _is_for(name: str, agent: str) -> bool:
    """Return whether a User-agent line names a crawler. "Googlebot/2.1" names Googlebot."""
    if name == _EVERYONE:
        return agent.split()[:1] == [_EVERYONE]
    # Google's names end at a digit too. Those of other crawlers, such as MJ12bot, do not.
    return any(re.split(end, agent.lower())[0] == name for end in (r"[^a-z_-]", r"[^\w.-]"))


def _lines_for(name: str, text: str) -> list[tuple[str, str]]:
    """Return the keys and values of all the groups that name this crawler.

    Google ignores Crawl-delay, so only a rule ends a group's list of names. A delay is meant for
    the names right above it.
    """
    lines = []
    takes_rules = takes_delay = has_rules = False
    previous_key = None
    for key, value in _directives(text):
        if key == "agent":
            is_named = _is_for(name, value)
            takes_rules = is_named or (takes_rules and not has_rules)
            takes_delay = is_named or (takes_delay and previous_key == "agent")
            has_rules = False
        elif key != "delay":
            has_rules = True
        applies = takes_delay if key == "delay" else takes_rules
        if applies:
            lines.append((key, value))
        previous_key = key
    return lines


def _directives(text: str) -> Iterator[tuple[str, str]]:
    for line in re.split(r"[\r\n]+", text):
        content = line.partition("#")[0].strip()
        if (found := re.match(_DIRECTIVE, content)) and found.lastgroup:
            yield found.lastgroup, content[found.end() :].strip()


def _rules_in(key: str, value: str) -> Iterator[_Rule]:
    if key not in ("allow", "disallow") or not value:
        return
    # Spelled as a query, the pattern gets a URL's escapes and keeps its dots and slashes.
    # Google leaves a space and a bare % as they are, so /*% blocks every URL that has an escape.
    pattern = re.sub(
        r"(?:[^% \t]|%[0-9a-fA-F]{2})++",
        lambda run: urls.normal(f"http://host/?{run[0]}").partition("?")[2],
        value,
    )
    parts = pattern.removesuffix("$").split("*")
    yield _Rule(len(pattern), key == "allow", parts, pattern.endswith("$"))
    folder, slash, file = value.rpartition("/")
    if key == "allow" and slash and file.startswith("index.htm"):  # This allows the folder too.
        yield from _rules_in(key, f"{folder}/$")
