"""Resolves prefixes to short names such as "image", even if a namespace is misspelled."""

import re
from collections.abc import Mapping

from convert import limits
from convert.errors import base_too_long, quoted
from convert.formats.markup.tracing import traced
from convert.values import urls

# Each key is the namespace's short name, which is also its usual prefix.
URIS = {
    "sitemap": "http://www.sitemaps.org/schemas/sitemap/0.9",
    "xhtml": "http://www.w3.org/1999/xhtml",
    "image": "http://www.google.com/schemas/sitemap-image/1.1",
    "video": "http://www.google.com/schemas/sitemap-video/1.1",
    "news": "http://www.google.com/schemas/sitemap-news/0.9",
    "mobile": "http://www.google.com/schemas/sitemap-mobile/1.0",
    "pagemap": "http://www.google.com/schemas/sitemap-pagemap/1.0",
    "atom": "http://www.w3.org/2005/Atom",
    "media": "http://search.yahoo.com/mrss/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "dcterms": "http://purl.org/dc/terms/",
    "feedburner": "http://rssnamespace.org/feedburner/ext/1.0",
    "wp": "http://wordpress.org/export/1.2/",
    "xml": "http://www.w3.org/XML/1998/namespace",
}
PART_SPACES = ("xhtml", "image", "video", "news")

_SPACES = {uri: space for space, uri in URIS.items()}
_MISSPELLINGS = (
    r"(?i).*?(?:(?P<image>sitemap[-/]image)|(?P<video>sitemap[-/]video)|(?P<news>sitemap[-/]news)"
    r"|(?P<xhtml>w3\.org/(?:1999|tr)/xhtml)|(?P<sitemap>/schemas/sitemaps?/[0-9])"
    r"|(?P<atom>w3\.org/2005/atom|purl\.org/atom/ns)|(?P<media>search\.yahoo\.com/mrss)"
    r"|(?P<dc>purl\.org/dc/elements)|(?P<dcterms>purl\.org/dc/terms)"
    r"|(?P<rss>purl\.org/rss/1\.0/?$|my\.netscape\.com/rdf|backend\.userland\.com/rss)"
    r"|(?P<wp>wordpress\.org/export/[\d.]+/?$)|(?P<app>w3\.org/2007/app|purl\.org/atom/app)"
    r"|(?P<blogger>schemas\.google\.com/blogger/2018))"
)

Fault = tuple[str, str] | tuple[str, str, str]  # A problem's code, message, and any subject.


def space_of(uri: str) -> str:
    """Return the short name of a known namespace in any spelling, or else the URI."""
    if uri in _SPACES or not uri:
        return _SPACES.get(uri, "")
    found = re.match(_MISSPELLINGS, uri[:200])
    return found.lastgroup or uri if found else uri


class Scope:
    """The prefixes and the xml:base in force at an element."""

    def __init__(
        self,
        parent: "Scope | None" = None,
        uris: Mapping[str, str] | None = None,
        base: str | None = None,
    ) -> None:
        self.base = base
        self._parent = parent
        self._uris = uris or ({} if parent else {"": "", "xml": URIS["xml"]})
        self._spaces: dict[str, str] = {}

    def inside(self, attributes: Mapping[str, str], faults: list[Fault]) -> "Scope":
        """Return the scope of a child element that has these attributes."""
        uris = {
            name[6:]: uri.strip()
            for name, uri in attributes.items()
            if name == "xmlns" or name.startswith("xmlns:")
        }
        for uri in uris.values():
            if len(uri) > limits.BASE_LENGTH:
                raise base_too_long("a namespace")
            if (space := space_of(uri)) in PART_SPACES and uri != URIS[space]:
                faults.append(("namespace", f"{quoted(uri)} read as {URIS[space]}"))
        base = self.base
        if "xml:base" in attributes:
            try:
                base = traced(urls.join)(base, attributes["xml:base"].strip())
            except urls.UnusableUrl as error:
                faults.append(("bad-markup", f"ignored xml:base: {error}"))
            if traced(len)(base or "") > limits.BASE_LENGTH:
                raise base_too_long("an xml:base")
        scope = Scope(self, uris, base) if uris or base != self.base else self
        for name in attributes:
            if ":" in name and not name.startswith("xmlns:"):
                scope.space(name.partition(":")[0], faults)
        return scope

    def declared(self, prefix: str) -> str | None:
        if prefix in self._uris:
            return self._uris[prefix]
        return self._parent.declared(prefix) if self._parent else None

    def all_declared(self) -> dict[str, str]:
        return {**(self._parent.all_declared() if self._parent else {}), **self._uris}

    def uri(self, prefix: str) -> str:
        """Return the prefix's namespace. An undeclared prefix gets its usual one, if any."""
        declared = self.declared(prefix)
        if declared or not prefix:
            return declared or ""
        return URIS.get(prefix.lower(), f"urn:undeclared:{prefix}")

    def space(self, prefix: str, faults: list[Fault]) -> str:
        if prefix in self._spaces:
            return self._spaces[prefix]
        space = space_of(self.uri(prefix))
        if prefix and not self.declared(prefix):
            faults.append(("namespace", f"the prefix {quoted(prefix)} is not declared", prefix))
        else:
            self._spaces[prefix] = space
        return space
