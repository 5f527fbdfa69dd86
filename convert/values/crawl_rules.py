"""What a robots.txt allows."""

import re
from collections.abc import Iterator

_LINE = r"(?i)\s*(user[- ]?agent|(?:dis)?allow)\s*[:\s]\s*([^#]*)"


class CrawlRules:
    def __init__(self, text: str) -> None:
        from protego import Protego

        self._rules = Protego.parse("\n".join(_as_google_groups(text)))
        self._as_written = Protego.parse(text) if "delay" in text.lower() else self._rules

    def allow(self, url: str, crawler: str) -> bool:
        return bool(self._rules.can_fetch(url, crawler))

    def delay(self, crawler: str) -> float:
        return self._as_written.crawl_delay(crawler) or 0


def _as_google_groups(text: str) -> Iterator[str]:
    """Unlike protego, Google ends a group only at a rule, and takes Googlebot/2.1 for Googlebot."""
    for line in re.split(r"[\r\n]+", text):
        if not (found := re.match(_LINE, line)):
            continue
        key, value = found[1].lower(), found[2].strip()
        if key.startswith("user"):
            token = re.match(r"\*(?!\S)|[a-zA-Z_-]+", value)
            yield f"user-agent: {token[0] if token else '-'}"
        else:
            yield f"{key}: {value}"
