"""Rewriting a URL by rule."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote_plus

from convert.errors import UsageError, quoted, without_credentials
from convert.options import Pairs, regex, strings
from convert.stages.rewriting.addresses import (
    ANY_SITE,
    WILDCARD,
    absolute,
    path_of,
    site_of,
    www_variant,
)
from convert.values import urls


def _with_plain_origin(url: str) -> str:
    """Scheme and host in their normal spelling; the rest as written."""
    return urls.origin(url)[:-1] + urls.split(url).rest


class PrefixRule(NamedTuple):
    """One --rewrite. Each side is a whole URL or a path."""

    old: str
    new: str
    name: str

    @property
    def is_for_site(self) -> bool:
        """Whether it moves everything on a host."""
        return not self.old.startswith("/") and path_of(self.old) == "/"


class Prefixes:
    """--rewrite: the longest prefix that matches at a boundary is replaced, once.

    A new prefix that is only a path stays on the URL's host, or follows that host if it moves.
    """

    def __init__(self, option: Pairs | None) -> None:
        rules = option.items() if isinstance(option, Mapping) else map(_old_and_new, strings(option))
        found: dict[str, PrefixRule] = {}
        for old, new in rules:
            name = without_credentials(f"--rewrite {old}={new}")
            for spelling in _spellings(old, new):
                found[spelling] = PrefixRule(spelling, new, name)
        self.names = list(dict.fromkeys(rule.name for rule in found.values()))
        self.rules = sorted(
            found.values(), key=lambda rule: (-len(path_of(rule.old)), rule.old.startswith("/"))
        )
        self.sites = [urls.origin(rule.old) for rule in self.rules if rule.is_for_site]
        self.has_paths = any(old.startswith("/") for old in found)
        # No rule looks further into a URL than `reach`, so results are cached by a URL's start.
        sides = (side for rule in self.rules for side in (rule.old, urls.encode(rule.new)))
        reach = 1 + max((len(path_of(side)) for side in sides), default=0)
        self._start = re.compile(rf"(?s){urls.ADDRESS}.{{0,{reach}}}").match
        self._replaced = lru_cache(maxsize=1024)(self._replace)

    def __bool__(self) -> bool:
        return bool(self.rules)

    def apply(self, url: str, by_path: bool = True) -> tuple[str, tuple[str, ...]]:
        """Return the new URL, and the names of the rules that changed it."""
        if not (self.rules and (start := self._start(url))):
            return url, ()
        replaced, names = self._replaced(start[0], by_path)
        return replaced + url[start.end() :], names

    def with_host(self, url: str, *, keeps_folder: bool = False) -> tuple[str, tuple[str, ...]]:
        """Return the URL on the host that its own host moves to, and the name of that rule.

        With `keeps_folder`, a site that moves into a folder takes the URL there too.
        """
        root, names = self.apply(urls.origin(url), False)
        if not names and self.rules:  # A move to another site takes the www. variant along.
            root, names = self.apply(www_variant(urls.origin(url)), False)
            names = names if site_of(root) != site_of(url) else ()
        if not names:
            return url, ()
        return (root if keeps_folder else urls.origin(root)).rstrip("/") + path_of(url), names

    def _replace(self, url: str, by_path: bool) -> tuple[str, tuple[str, ...]]:
        plain, origin = _with_plain_origin(url), urls.origin(url)
        for rule in self.rules:
            if rule.old.startswith("/") and not by_path:
                continue
            old, new = absolute(rule.old, origin), absolute(rule.new, origin)
            is_home = plain + "/" == old == origin
            moved = new if is_home else with_prefix_replaced(plain, old, new)
            if not moved:
                continue
            moved, names = (url, ()) if moved == plain else (moved, (rule.name,))
            if rule.new.startswith("/") and not rule.is_for_site:
                moved, more = self.with_host(moved)
                return moved, names + more
            return moved, names
        return url, ()


def _old_and_new(text: str) -> tuple[str, str]:
    """Split OLD=NEW, where either side may have an = of its own."""
    patterns = (r"(/.*?)=\s*((?:/|https?://).*)", r"(.+?)=\s*(https?://.*)", r"(.+?)=\s*(/.*)")
    for pattern in patterns:
        if found := re.fullmatch(pattern, text.strip(), re.IGNORECASE):
            return found[1].strip(), found[2]
    raise UsageError(f"--rewrite takes OLD=NEW, two URLs or paths, not {quoted(text)}")


def _spellings(old: str, new: str) -> list[str]:
    """Check both sides of a rule, and return the old one as written and percent-encoded."""
    if old.endswith(WILDCARD) or new.endswith(WILDCARD):
        raise UsageError("--rewrite replaces a prefix and needs no *, as in /blog/=/news/")
    try:
        for side in (old, new):
            urls.split(side if side.startswith("//") else absolute(side, ANY_SITE))
        found = [old, urls.encode(old)]
        return found if old.startswith("/") else list(map(_with_plain_origin, found))
    except urls.UnusableUrl as error:
        raise UsageError(f"--rewrite takes OLD=NEW, two URLs or paths: {error}") from None


def with_prefix_replaced(url: str, old: str, new: str) -> str | None:
    """Return `url` moved from under `old` to under `new`, or None if it is not under `old`.

    Where a prefix moves into itself, as /shop/ to /shop/en/, a URL that is there already stays.
    """
    if not _is_under(url, old):
        return None
    for inner in (new, urls.encode(new)):
        # The folder's own address, without its last slash, is there already too.
        folder = inner.removesuffix("/") if len(inner) > len(old) + 1 else inner
        if _is_under(inner, old) and _is_under(url, folder):
            return url
    return _joined(old, new, url[len(old) :])


def _is_under(url: str, prefix: str) -> bool:
    return url.startswith(prefix) and _joined(prefix, prefix, url[len(prefix) :]) is not None


def _joined(old: str, new: str, rest: str) -> str | None:
    """None unless `old` ends at a boundary. A last slash on one side only changes nothing."""
    if old.endswith("/") and "?" not in old:
        return new.removesuffix("/") + "/" + rest if "?" not in new else new + rest
    boundaries = "&#" if "?" in old else "/?#"
    if rest and rest[0] not in boundaries and not old.endswith(("?", "&", "=")):
        return None
    if rest.startswith("&") and "?" not in new:
        return f"{new}?{rest[1:]}"
    return new.removesuffix("/") + rest if rest.startswith("/") else new + rest


class Patterns:
    """--rewrite-regex: each pattern in turn replaces all its matches in a URL."""

    def __init__(self, option: Pairs | None) -> None:
        rules = option.items() if isinstance(option, Mapping) else map(_split_at_sign, strings(option))
        self._rules = [_Pattern(pattern, replacement) for pattern, replacement in rules]
        self.names = [rule.name for rule in self._rules]

    def __bool__(self) -> bool:
        return bool(self._rules)

    def apply(self, url: str, by_path: bool = True) -> tuple[str, tuple[str, ...]]:
        """Return the new URL, and the names of the rules that changed it."""
        names: tuple[str, ...] = ()
        for rule in self._rules:
            if (by_path or rule.names_host) and (new := rule.apply(url)) != url:
                url, names = new, (*names, rule.name)
        return url, names


class _Pattern:
    """One --rewrite-regex. It sees a URL from its path on, unless it has a scheme of its own."""

    def __init__(self, pattern: str, replacement: str) -> None:
        self.name = without_credentials(f"--rewrite-regex {pattern}={replacement}")
        self.names_host = "://" in pattern.replace("\\", "")
        self._pattern = regex(pattern, "--rewrite-regex")
        # Server manuals write a group as $1, and Python as \1.
        self._template = re.sub(r"\$\{?(\d)\}?", r"\\g<\1>", replacement.replace("\\=", "="))
        try:
            self._pattern.sub(self._template, "")
        except (re.error, IndexError) as error:
            raise UsageError(f"{self.name} has an unusable replacement: {error}") from None

    def apply(self, url: str) -> str:
        seen = url if self.names_host else path_of(url)
        if (new := self._substituted(seen)) == seen:
            return url
        if not urls.is_web(new) and (new[:1] in "/?" or not self.names_host):
            new = urls.origin(url) + new.removeprefix("/")
        try:
            urls.split(new)
        except urls.UnusableUrl:
            message = f"{self.name} turns {quoted(url)} into {quoted(new)}, which is not a URL"
            raise UsageError(message) from None
        return new

    def _substituted(self, text: str) -> str:
        """Replace each match, but not the empty one that follows a match such as that of (.*)."""
        pieces, end = list[str](), 0
        for found in self._pattern.finditer(text):
            if found[0] or found.start() > end or not pieces:
                pieces += [text[end : found.start()], found.expand(self._template)]
                end = found.end()
        return "".join(pieces) + text[end:]


def _split_at_sign(text: str) -> tuple[str, str]:
    """Split PATTERN=REPLACEMENT at its one = that is neither escaped nor part of a lookaround."""
    sides = re.split(r"(?<!\\)(?<!\(\?)(?<!\(\?<)=", text)
    if len(sides) != 2 or not sides[0]:
        message = f"--rewrite-regex takes PATTERN=REPLACEMENT, not {quoted(text)}"
        raise UsageError(f"{message}; write any other = as \\=")
    return sides[0], sides[1]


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
