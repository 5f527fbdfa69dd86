"""Rewriting a URL by rule."""

import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import unquote_plus

from convert.errors import UsageError, quoted, without_credentials
from convert.options import Pairs, strings
from convert.values import urls


def _with_plain_origin(url: str) -> str:
    """Scheme and host in their normal spelling; the rest as written."""
    return urls.origin(url)[:-1] + urls.split(url).rest


class Prefixes:
    """--rewrite: the longest prefix that matches at a boundary is replaced, once."""

    def __init__(self, given: Pairs | None) -> None:
        rules = given.items() if isinstance(given, Mapping) else map(_old_and_new, strings(given))
        found: dict[str, tuple[str, str]] = {}
        for old, new in rules:
            try:
                spellings = (_with_plain_origin(old), _with_plain_origin(urls.encode(old)))
                urls.split(new)
            except urls.UnusableUrl as error:
                raise UsageError(f"--rewrite takes OLD=NEW, two URLs: {error}") from None
            found |= dict.fromkeys(spellings, (new, without_credentials(f"--rewrite {old}={new}")))
        self.names = list(dict.fromkeys(name for _, name in found.values()))
        self._rules = sorted(found.items(), key=lambda rule: -len(rule[0]))
        # No rule looks further into a URL than this, so few starts stand for all URLs.
        reach = 1 + max((len(urls.split(old).rest) for old in found), default=0)
        self._start = re.compile(rf"(?s){urls.ADDRESS}.{{0,{reach}}}").match
        self._replaced = lru_cache(maxsize=1024)(self._replace)

    def __bool__(self) -> bool:
        return bool(self._rules)

    def apply(self, url: str) -> tuple[str, str | None]:
        """With the name of the rule that changed it."""
        if not (self._rules and (start := self._start(url))):
            return url, None
        replaced, name = self._replaced(start[0])
        return replaced + url[start.end() :], name

    def _replace(self, url: str) -> tuple[str, str | None]:
        plain = _with_plain_origin(url)
        for old, (new, name) in self._rules:
            if plain + "/" == old and old.count("/") == 3:
                return new, name
            if plain.startswith(old) and (joined := _joined(old, new, plain[len(old) :])):
                return joined, name
        return url, None


def _old_and_new(text: str) -> tuple[str, str]:
    # Either URL may have an = of its own.
    found = re.fullmatch(r"(?i)(.+?)=(https?://.*)", text)
    if not found:
        raise UsageError(f"--rewrite takes OLD=NEW, two URLs, not {quoted(text)}")
    return found[1].strip(), found[2].strip()


def _joined(old: str, new: str, rest: str) -> str | None:
    """None unless `old` ends at a boundary. A last slash on one side only changes nothing."""
    if old.endswith("/") and "?" not in old:
        return new.removesuffix("/") + "/" + rest if "?" not in new else new + rest
    if (
        rest
        and rest[0] not in ("&#" if "?" in old else "/?#")
        and not old.endswith(("?", "&", "="))
    ):
        return None
    if rest.startswith("&") and "?" not in new:
        return f"{new}?{rest[1:]}"
    return new.removesuffix("/") + rest if rest.startswith("/") else new + rest


class Parameters:
    """--strip-param: removes query parameters, and leaves the others exactly as they are."""

    def __init__(self, globs: list[str]) -> None:
        from fnmatch import translate

        self.name = f"--strip-param {' '.join(globs)}" if globs else ""
        self._matches = re.compile("|".join(map(translate, globs))).match if globs else None

    def __bool__(self) -> bool:
        return bool(self._matches)

    def apply(self, url: str) -> str:
        if not (self._matches and "?" in url):
            return url
        address, hash_mark, fragment = url.partition("#")
        path, _, query = address.partition("?")
        found = query.split("&")
        kept = [pair for pair in found if not self._matches(unquote_plus(pair.partition("=")[0]))]
        if kept == found:
            return url
        return path + ("?" + "&".join(kept) if any(kept) else "") + hash_mark + fragment
