"""Gives every URL of an entry its new address.

`Prefixes` and `Patterns` each apply one option to a URL. `Mover`, at the end of the file, combines
them with the map and returns a `Move` for each page.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from convert.addons.migration import MigrationOptions
from convert.addons.migration.addresses import (
    ANY_SITE,
    WILDCARD,
    absolute,
    path_of,
    with_prefix_replaced,
    www_variant,
)
from convert.errors import Problem, UsageError, quoted, without_credentials
from convert.model.entry import Alternate, Entry, beyond_core
from convert.model.field_columns import part_urls
from convert.options import Pairs, regex, strings
from convert.stages.extension_links import change_extension_links
from convert.stages.stripping import Parameters
from convert.values import urls

if TYPE_CHECKING:
    from convert.addons.migration.url_map import Target, UrlMap


def _with_plain_origin(url: str) -> str:
    """Return a URL with its scheme and host in normal spelling, and the rest as written."""
    return urls.origin(url)[:-1] + urls.split(url).rest


class PrefixRule(NamedTuple):
    """One --rewrite, as it was typed. Each side is a whole URL or a path."""

    old: str
    new: str
    name: str

    @property
    def is_for_site(self) -> bool:
        """Whether the rule moves everything on a host."""
        return not self.old.startswith("/") and path_of(self.old) == "/"


class Prefixes:
    """The --rewrite rules. The longest prefix that matches at a boundary is replaced, once.

    A new prefix that is only a path stays on the URL's host, or follows that host if it moves.
    """

    def __init__(self, value: Pairs | None) -> None:
        rules = value.items() if isinstance(value, Mapping) else map(_old_and_new, strings(value))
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
            names = names if urls.site(root) != urls.site(url) else ()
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


class Patterns:
    """The --rewrite-regex rules. Each in turn replaces all its matches in a URL."""

    def __init__(self, value: Pairs | None) -> None:
        rules = value.items() if isinstance(value, Mapping) else map(_split_at_sign, strings(value))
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


class PrefixMove(NamedTuple):
    """One redirect for every URL under a prefix: the end result of a `PrefixRule` or a wildcard.

    A prefix is a whole URL or a path. A prefix that does not end in a slash matches only at a
    boundary, so `/blog` covers `/blog/a` but not `/blogs`.
    """

    old: str
    new: str  # Empty for a prefix that is gone.
    status: int = 301
    keeps_rest: bool = True  # False if everything under the prefix goes to one page.


class Move(NamedTuple):
    """Where one page went. A page that stays has the same URL twice."""

    old: str
    new: str  # The redirect's whole target, with any fragment. Empty for a page that is gone.
    row: int = 0  # The map's row that decided it, if any.
    is_temporary: bool = False

    @property
    def status(self) -> int:
        if not self.new:
            return 410
        return 302 if self.is_temporary else 301


class Rewrites(NamedTuple):
    """The rules on the command line. The map comes first, and then these in their order."""

    patterns: Patterns
    prefixes: Prefixes
    # The next stage applies --strip-param to the entries, but a redirect must lead to the result.
    parameters: Parameters | None

    @classmethod
    def parse(cls, options: MigrationOptions) -> "Rewrites":
        patterns = Patterns(options.get("rewrite_regex"))
        prefixes = Prefixes(options.get("rewrite"))
        return cls(patterns, prefixes, Parameters.of(options))


class Mover:
    """Moves the entries of one batch, and records what it changed."""

    def __init__(
        self, rewrites: Rewrites, url_map: "UrlMap | None", map_name: str, base_url: str | None
    ) -> None:
        # For each URL that changed: the entry or the part that has it, and the rewrite's name.
        self.changes: list[tuple[object, str]] = []
        self.notes: list[tuple[Entry, Problem]] = []
        self.on_other_sites: set[int] = set()  # The `id` of each entry that left this site.
        self._prefixes = rewrites.prefixes
        # These are tested for every URL, and None is quicker to test than an empty set of rules.
        self._patterns, self._parameters = rewrites.patterns or None, rewrites.parameters
        self._map = url_map
        self._map_name = map_name
        self._base_url = base_url

    def move(self, entries: list[Entry]) -> list[Move]:
        """Change the entries' URLs, and return a move for each entry."""
        rich = beyond_core(entries)
        if self._map or self._patterns or self._prefixes.has_paths:
            for entry in rich:
                self._move_parts(entry)
        else:
            for parts, key in part_urls(rich):
                self._move_column(parts, key)
        # The rules apply to a URL as it is published, which is nearly always as it was read.
        are_plain = urls.all_publishable([entry.loc for entry in entries])
        return [self._move_page(entry, are_plain) for entry in entries]

    def _move_column(self, parts: Sequence[object], key: str) -> None:
        """Move one URL of many parts. No rule may depend on the page that a part belongs to."""
        found = [getattr(part, key) for part in parts]
        for part, url in zip(
            parts, found if urls.all_publishable(found) else map(urls.mended, found), strict=True
        ):
            try:
                new, names = self._prefixes.apply(url)
            except urls.UnusableUrl:  # An app link, or a value that came in invalid.
                continue
            for name in names:
                self.changes.append((part, name))
                setattr(part, key, new)

    def redirect_target(self, url: str, target: "Target | None", *, by_path: bool = True) -> str:
        """Return where a URL that no entry has is redirected, given its target in the map."""
        return self._stripped(self._new_url(None, url, target, by_path))

    def _stripped(self, url: str) -> str:
        return self._parameters.apply(url) if self._parameters else url

    def _new_url(
        self, owner: object, url: str, target: "Target | None", by_path: bool = True
    ) -> str:
        """Return a URL's new address, given its target in the map. Record changes under `owner`.

        Without `by_path`, the rules that name no host do not apply.
        """
        names: tuple[str, ...] = ()
        if self._patterns and (not target or (target.is_by_wildcard and target.url)):
            url, names = self._patterns.apply(url, by_path)
            if target and names and self._map:
                target = self._map.find(url, by_path=by_path)
        if target is None:
            new, more = self._prefixes.apply(url, by_path)
        else:
            names += (self._map_name,) if target.is_elsewhere else ()
            new, more = self._on_new_host(target)
        for name in names + more:
            self.changes.append((owner, name))
        return new

    def _on_new_host(self, target: "Target") -> tuple[str, tuple[str, ...]]:
        """Return a target after the move of its host, if there is one, and that rule's name."""
        if not (target.url and self._prefixes):
            return target.url, ()
        is_new_path = target.is_path and target.is_elsewhere
        new, names = self._prefixes.with_host(target.url, keeps_folder=not is_new_path)
        return (new, names) if urls.origin(new) != urls.origin(target.url) else (target.url, ())

    def is_on_other_site(self, old: str, target: "Target") -> bool:
        """Return whether a target is on neither the site of --base-url nor the page's own."""
        if not (self._base_url and target.url) or target.is_path:
            return False
        ours = (self._base_url, old, self._prefixes.with_host(old)[0])
        return urls.site(self._on_new_host(target)[0]) not in map(urls.site, ours)

    def _move_page(self, entry: Entry, is_plain: bool) -> Move:
        if entry.extensions:
            change_extension_links(entry, self._moved_link)
        old = entry.loc if is_plain else urls.mended(entry.loc)
        target = self._map.find(old) if self._map else None
        moved = self._new_url(entry, old, target)
        new = self._stripped(moved)
        if target and self.is_on_other_site(old, target):
            self.on_other_sites.add(id(entry))
            message = f"{old} moved to another site, so the sitemap does not list {new}"
            self.notes.append((entry, entry.problem("other-site", message)))
        elif (listed := _as_listed(moved, target)) and listed != old:
            entry.loc, entry.old_loc = listed, entry.old_loc or old
            entry.is_redirected |= bool(target and target.is_elsewhere)
        return Move(old, new, target.row, target.is_temporary) if target else Move(old, new)

    def _move_parts(self, entry: Entry) -> None:
        """Move an entry's other URLs. A path rule is for the page's host, and for alternates."""
        home = urls.published_host(entry.loc)
        gone: dict[int, str] = {}  # The old URL of each part that is gone, by the part's `id`.
        for parts, key in part_urls([entry]):
            for part in parts:
                old = getattr(part, key)
                new = self._moved(entry, old, None if isinstance(part, Alternate) else home)
                if new:
                    setattr(part, key, new)
                elif key in ("href", "loc"):
                    gone[id(part)] = old
        if not gone:
            return
        for name in ("alternates", "images"):
            parts = getattr(entry, name)
            setattr(entry, name, [part for part in parts if id(part) not in gone])
            for url in filter(None, map(gone.get, map(id, parts))):
                self.notes.append((entry, entry.problem("gone", f"dropped its link to {url}")))

    def _moved(self, owner: object, url: str, home: str | None) -> str:
        """Return a link's new URL, or "" if it is gone. Path rules apply only on a given `home`."""
        try:
            old = urls.mended(url)
            by_path, target = home is None or home == urls.host(old), None
            if self._map and urls.is_web(old):
                target = self._map.find(old, by_path=by_path)
            new = _as_listed(self._new_url(owner, old, target, by_path), target)
            return url if new == old else new
        except urls.UnusableUrl:  # An app link, or a value that came in invalid.
            return url

    def _moved_link(self, entry: Entry, url: str) -> str:
        return self._moved(entry, url, urls.published_host(entry.loc))


def _as_listed(new: str, target: "Target | None") -> str:
    """Return a URL as a sitemap lists it, which is without a fragment that the map gave it."""
    return new.partition("#")[0] if target and target.is_elsewhere else new
