"""Reads a folder of built HTML as the list of the pages that belong in its sitemap.

Every page is judged before the first entry is given. Only then is it known whether the site was
built for this address, and which hreflang links lead to pages that are left out. The pages wait
on disk meanwhile, sorted by URL, so the result does not depend on the order of the files.
"""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any
from urllib.parse import quote, unquote

from msgspec import Struct, json

from convert import limits
from convert.addons.pages import VERDICTS, verdicts
from convert.addons.pages.crawl_rules import CrawlRules
from convert.addons.pages.facts import PageFacts, page_facts
from convert.addons.pages.html_files import HtmlFile, html_files
from convert.addons.pages.limits import HEAD_SIZE
from convert.advice import advise
from convert.context import Context
from convert.errors import InputError, Problem, UsageError, quoted
from convert.formats import Document, Format, catalogue
from convert.model.entry import Entry
from convert.model.packing import key_of, pack
from convert.report import Reporter
from convert.storage.local import LocalFile
from convert.storage.sources import Source
from convert.storage.spill import Sorter, SpillFile
from convert.values import urls
from convert.values.languages import is_hreflang
from convert.values.same_page import loose_spellings
from convert.values.text import without_surrogates

_CRAWLER = "Googlebot"
_NEARLY_ALL = 0.9
_SAFE_IN_PATH = "/!$&'()*+,;=:@"
_HOME_ADDRESS = (
    r"(?P<folder>https://[^/?#]++(?:/(?P<last_step>[^/?#]++))*?)(?P<end>/|/index\.html)?"
)
_SCHEME_AND_WWW = r"\Ahttps?://(?:www\.)?"
_VERIFICATION_FILE = (
    r"(?:google[0-9a-f]{16}|yandex_[0-9a-f]{16}|naver[0-9a-f]{32}|baidu_verify_[\w-]+"
    r"|pinterest-(?=\w*\d)[0-9a-f]{5})\.html"
)
_ERROR_PAGE = (
    r"(?s)(?:(?P<folder>.*)/)?(?P<code>40[0134]|410|429|50[0234x]|_?not[-_]found)"
    r"(?P<ending>(?:/index)?\.html?)"
)
# A host or a service worker shows these in the place of another page.
_FALLBACK_PAGES = ("200.html", "offline.html")
_ROUTE_TEMPLATE = r"(?:\A|/)\[\[?[\w.-]+\]\]?(?:/|\.html\Z)"  # As in blog/[slug].html.
_PAGE_TAG = rb"(?i)<(?:!doctype|html|head|meta|title|body)\b"
_STUB_SIZE = 2048
# This matches a script whose first act is to leave the page.
_LEAVING_SCRIPT = (
    rb"<script[^<>]*+>\s*+(?:window\.|document\.)?location"
    rb"(?:\.replace\(|\.assign\(|(?:\.href)?\s*+=(?!=))\s*+(?!.#)"
)
# No server has an error page for these numbers, so one beside 404.html shows a numbered series.
_NO_ERRORS = ("301", "399", "499")


class SitePage(Struct, array_like=True, gc=False):
    """One HTML file, and either its entry's values or the reason why it is left out."""

    # This comes first, so that of two files with one URL, the file at that very address is first.
    is_respelled: bool
    source: str
    url: str
    reason: str = ""
    why: str = ""
    values: dict[str, str | None] = {}
    links: list[tuple[str, str]] = []  # The language and the URL of each hreflang link.
    original: str = ""  # The URL of the page of this site of which this is a copy.


def site_format(context: Context, encoding: str | None) -> Format:
    """Return the format that reads a folder in this run. No name or content selects it."""
    return Format(
        name="site",
        reader=lambda document: _pieces(document, context, encoding),
        fields=("loc", "lastmod", "title", "summary", "alternates"),
    )


def site_address(source: Source, context: Context) -> str:
    """Return the address at which a folder is served, from --base-url or from its home page."""
    assert isinstance(source.location, LocalFile)
    return _SiteJudge(source.location, context, None).base


def _pieces(
    document: Document, context: Context, encoding: str | None
) -> Iterator[Iterable[Entry]]:
    folder = document.content.source.location
    assert isinstance(folder, LocalFile)
    with SpillFile(context.temp_dir) as kept:
        for page in _in_order(_SiteJudge(folder, context, encoding).pages(), context):
            if page.reason:
                _leave_out(page, context.reporter)
            else:
                kept.write(pack(page) + b"\n")
        decoder = json.Decoder(SitePage)
        for _, lines in kept.pieces():
            yield _entries(decoder.decode_lines(lines), document)


def _entries(pages: list[SitePage], document: Document) -> Iterator[Entry]:
    for page in pages:
        document.source = page.source
        links = [{"hreflang": code, "href": href} for code, href in page.links]
        record: dict[str, Any] = {"loc": page.url, **page.values}
        if entry := document.entry(record | {"alternates": links} if links else record, None):
            yield entry


def _leave_out(page: SitePage, reporter: Reporter) -> None:
    """Count a page that does not belong in a sitemap. This is no problem and no loss."""
    reporter.count_from_input(1)
    reporter.count("filtered")
    reporter.count_each(VERDICTS, {page.reason: 1})
    reporter.reject(Problem(f"page-{page.reason}", page.why, page.source), {"loc": page.url})


class _SiteJudge:
    """Gives each HTML file of a folder its URL, and decides whether it is listed."""

    def __init__(self, folder: LocalFile, context: Context, encoding: str | None) -> None:
        self._folder = folder
        self._reporter = context.reporter
        self._claims = context.publication.claims
        self._headers = [("content-type", f"text/html; charset={encoding}")] if encoding else []
        self.base = context.values.base_url or self._address_on_home_page()
        robots = self._start_of("robots.txt", limits.ROBOTS_SIZE)
        self._rules = CrawlRules(robots.decode("utf-8-sig", "replace"))
        self._counts = Counter[str]()
        self._wrong_canonical = ""  # The first, in the order of the alphabet.

    def pages(self) -> Iterator[SitePage]:
        """Yield every page, and then fail if the site was built for another address."""
        yield from map(self._judged, html_files(self._folder.text))
        wrong, counts = self._counts["wrong"], self._counts
        # A site whose only canonicals are on a few guest posts was not built wrongly.
        is_telling = counts["wrong home"] or 2 * wrong > counts["pages"]
        if is_telling and wrong >= _NEARLY_ALL * counts["canonicals"]:
            raise InputError(
                f"the site was built for another address than {self.base}: {wrong:,} of "
                f"{counts['canonicals']:,} canonicals lead elsewhere, such as "
                f"{quoted(self._wrong_canonical, 200)}",
                advise("build it again, or correct {}", base_url=None),
                code="wrong-address",
            )
        for number, what in (
            (counts["copies"], "name another page as their canonical"),
            (counts["fragments"], "have no html, head or title tag"),
        ):
            if number > counts["pages"] - counts["copies"]:
                message = (
                    f"most pages are left out, because {number:,} {what}; "
                    f"to list them, run `sitemap-convert {self._folder} --base-url {self.base} "
                    "--rejects left-out.jsonl`"
                )
                self._reporter.add("much-pruned", message, str(self._folder))

    def _judged(self, file: HtmlFile) -> SitePage:
        page = SitePage(False, without_surrogates(self._path(file.name)), self._url_of(file.name))
        if excluded := self._excluded_by_name(file):
            page.reason, page.why = excluded
        elif not (data := self._read(file.name, HEAD_SIZE)).strip():
            page.reason, page.why = "empty", "the file is empty"
        elif _is_fragment(file.name, data):
            page.reason, page.why = "template", "it has no html, head or title tag"
            self._counts["fragments"] += 1
        elif _is_script_stub(data):
            page.reason, page.why = verdicts.REDIRECT, "a script sends its visitors elsewhere"
        else:
            facts = page_facts(data, page.url, self._headers)
            if file.name in _FALLBACK_PAGES and self._is_fallback(file.name, facts):
                page.reason, page.why = "error", "it is shown in the place of other pages"
            else:
                self._judge_content(page, facts)
        if not page.reason and not self._rules.allow(page.url, _CRAWLER):
            page.reason, page.why = verdicts.BLOCKED, "robots.txt forbids it"
        return page

    def _judge_content(self, page: SitePage, facts: PageFacts) -> None:
        """Fill in the page from its HTML, by the rules for a live page."""
        verdict = verdicts.judge(facts, page.url, _CRAWLER)
        if verdict.name in (verdicts.OK, verdicts.CANONICAL):
            self._note_canonical(page.url, facts.canonical)
        other = verdict.target if verdict.name == verdicts.CANONICAL else None
        if other and _stem(own := self._on_own_host(other)) == _stem(page.url):
            if own != other:
                message = f"its canonical is {quoted(other, 200)}, but it is listed on {self.base}"
                advice = advise("correct the canonical or {}", base_url=None)
                self._reporter.add("mixed-hosts", message, page.source, advice=advice)
            if not self._is_closed(own):
                page.url, page.is_respelled = own.partition("#")[0], True
        elif verdict.name != verdicts.OK:
            page.reason, page.why = verdict.name, verdict.why
            page.original = other if other and other.startswith(self.base) else ""
            self._counts["copies"] += 1 if other else 0
            return
        page.values = {"lastmod": facts.modified, "title": facts.title, "summary": facts.summary}
        page.links = list(facts.alternates)

    def _on_own_host(self, url: str) -> str:
        """Return the URL with the site's scheme and host, if only the scheme or www. differs."""
        theirs, ours = ("/".join(each.split("/")[:3]) for each in (url, self.base))
        is_alike = re.sub(_SCHEME_AND_WWW, "", theirs) == re.sub(_SCHEME_AND_WWW, "", ours)
        return ours + url.removeprefix(theirs) if is_alike else url

    def _is_closed(self, url: str) -> bool:
        """Return whether the file at this very address redirects or says noindex."""
        name = unquote(urls.page_of(url).removeprefix(urls.page_of(self.base)))
        name += "index.html" if url.endswith("/") else ""
        data = self._start_of(name, HEAD_SIZE)
        verdict = verdicts.judge(page_facts(data, url, self._headers), url, _CRAWLER)
        return verdict.name in (verdicts.REDIRECT, verdicts.NOINDEX) or _is_script_stub(data)

    def _is_fallback(self, name: str, facts: PageFacts) -> bool:
        """Return whether nothing shows that a file such as offline.html is an ordinary page."""
        link = rf"""href=["']?[\w:./-]{{0,200}}\b{name.removesuffix(".html")}(?:\.html)?["'#>]"""
        is_linked = re.search(link.encode(), self._start_of("index.html", HEAD_SIZE))
        is_in_series = name == "200.html" and self._has("199.html")
        return not (facts.canonical or is_linked or is_in_series)

    def _note_canonical(self, url: str, canonical: str | None) -> None:
        """Count a page, and whether its canonical suggests another address for the whole site."""
        self._counts["pages"] += 1
        self._counts["canonicals"] += 1 if canonical else 0
        if not canonical or canonical == url:
            return
        own, other, base = _stem(url), _stem(canonical), _stem(self.base)
        is_outside = not f"{other}/".startswith(f"{base}/")
        # This happens when the site was built for /docs/, and --base-url lacks that path.
        is_deeper = own != other and other.endswith(own.removeprefix(base))
        if is_outside or (is_deeper and not self._has_page(other.removeprefix(f"{base}/"))):
            self._counts["wrong"] += 1
            self._counts["wrong home"] += 1 if url == self.base else 0
            self._wrong_canonical = min(self._wrong_canonical or canonical, canonical)

    def _url_of(self, name: str) -> str:
        folder, slash, last = name.rpartition("/")
        if last == "index.html" or (last == "index.htm" and not self._has(name + "l")):
            name = folder + slash
        return self.base + quote(name, _SAFE_IN_PATH, errors="surrogateescape")

    def _excluded_by_name(self, file: HtmlFile) -> tuple[str, str] | None:
        """Return the reason for leaving a file out unread, as a word and as a sentence."""
        if self._claims and not file.is_astray and self._is_output(file.name):
            return "output", "this run writes it"
        if file.is_hidden:
            return "hidden", "it is hidden, or lies in a hidden folder or in node_modules"
        if file.is_astray:
            return "link", "it is a link that is broken, leads out of the folder, or may loop"
        if re.fullmatch(_VERIFICATION_FILE, file.name.rpartition("/")[2]):
            return "verification", "it proves to a search engine who owns the site"
        if self._is_error_page(file.name):
            return "error", "it is an error page"
        if re.search(_ROUTE_TEMPLATE, file.name):
            return "template", "its name is the pattern of a route"
        return None

    def _is_output(self, name: str) -> bool:
        """Return whether this run may replace a file, and fail if it would replace a real page."""
        location = LocalFile(self._path(name))
        if not self._claims.may_replace(location.identity(), location):
            return False
        data = self._read(name, HEAD_SIZE)
        format = catalogue.by_suffix(name)
        if (format and format.signature and format.signature in data) or not data.strip():
            return True
        if self._claims.may_replace(location.identity(), None):
            raise InputError(
                "it is a page of the site, and this run would replace it; "
                "choose another name for the output, or remove the file first",
                source=without_surrogates(location.text),
                code="overwrites-input",
            )
        return False  # It is only named like a shard.

    def _is_error_page(self, name: str) -> bool:
        """Return whether a server shows this file for an error. /blog/page/404/ is a real page."""
        if not (found := re.fullmatch(_ERROR_PAGE, name)):
            return False
        folder, code, ending = found.groups("")
        is_at_top = not folder or is_hreflang(folder.replace("_", "-"))
        is_in_place = is_at_top or folder in ("error", "errors") or code + ending == "404.html"
        neighbours = (os.path.join(folder, number + ending) for number in _NO_ERRORS)
        return is_in_place and not any(map(self._has, neighbours))

    def _address_on_home_page(self) -> str:
        """Return the site's address as its home page states it, for a run with no --base-url."""
        # Only https is trusted, which rules out a preview build and a relative canonical.
        data = self._start_of("index.html", HEAD_SIZE)
        facts = page_facts(data, "http://localhost/", self._headers)
        found = re.fullmatch(_HOME_ADDRESS, facts.canonical or "")
        # A canonical such as /en/ may name another page of this folder, of which this is a copy.
        if found and not facts.refresh and not self._has_page(unquote(found["last_step"] or "")):
            base = found["folder"] + "/"
            # A canonical such as /home may be the site's path, or only a name for the home page.
            if found["end"] or not found["last_step"] or self._is_confirmed(base):
                return base
        why = "its home page states no https address"
        if (facts.canonical or "").startswith("https://"):
            why = f"its home page's canonical, {quoted(facts.canonical)}, may not be its address"
        raise UsageError(
            f"{self._folder} is a folder of HTML, and {why}; "
            "pass --base-url with the site's address, or name the sitemap files in the folder"
        )

    def _is_confirmed(self, base: str) -> bool:
        """Return whether a page other than the home page names its own address below `base`."""
        for file in html_files(self._folder.text):
            if not (file.is_hidden or file.is_astray or file.name == "index.html"):
                data = self._read(file.name, HEAD_SIZE)
                canonical = page_facts(data, "http://localhost/", self._headers).canonical
                url = base + quote(file.name, _SAFE_IN_PATH, errors="surrogateescape")
                if canonical and _stem(canonical) == _stem(url):
                    return True
        return False

    def _has(self, name: str) -> bool:
        return os.path.lexists(self._path(name))

    def _has_page(self, path: str) -> bool:
        """Return whether the folder has a page at a path that a canonical names."""
        return any(self._folder.file_below(path + ending) for ending in ("/index.html", ".html"))

    def _path(self, name: str) -> str:
        return os.path.join(self._folder.text, name)

    def _start_of(self, name: str, size: int) -> bytes:
        """Return the first bytes of a file that the site need not have."""
        return self._read(name, size) if self._folder.file_below(name) else b""

    def _read(self, name: str, size: int) -> bytes:
        path = self._path(name)
        try:
            with open(path, "rb") as file:
                return file.read(size)
        except OSError as error:
            raise InputError(str(error.strerror), source=without_surrogates(path)) from None


def _is_fragment(name: str, data: bytes) -> bool:
    """Return whether a file is a piece for other pages to include. An index file never is."""
    is_index = os.path.basename(name).startswith("index.")
    return not (is_index or re.search(_PAGE_TAG, data.replace(b"\0", b"")))  # UTF-16 has zeros.


def _is_script_stub(data: bytes) -> bool:
    """Return whether a page only redirects by a script, as Next.js exports a redirect."""
    if b'id="__next_error__"' in data[:_STUB_SIZE]:
        return b"NEXT_REDIRECT" in data
    return len(data) < _STUB_SIZE and bool(re.search(_LEAVING_SCRIPT, data))


def _stem(url: str) -> str:
    """Return what all spellings of a page's address share: /a, /a/, /a.html and /a/index.html.

    The scheme and the host count, since they tell whether the site was built for this address.
    Some disks store an accent apart from its letter.
    """
    [loose] = loose_spellings([urls.page_of(url)], any_origin=False, any_file_ending=True)
    return unicodedata.normalize("NFC", unquote(loose, errors="surrogateescape")).lower()


# These bytes follow the key of a sorted item, and so decide the order among items with one key.
_LEFT_OUT, _KEPT, _LINK, _ORIGINAL = b"\0\1", b"\0\2", b"\0\3", b"\0\4"
_CHANGED_LINK, _PAGE = b"\0\1", b"\0\2"


def _in_order(pages: Iterable[SitePage], context: Context) -> Iterator[SitePage]:
    """Yield the pages by URL, with each URL listed once and no link to a page that is left out."""
    decoder = json.Decoder(SitePage)
    with Sorter(context.temp_dir) as by_url, Sorter(context.temp_dir) as by_stem:
        for page in pages:
            key = urls.page_of(page.url).encode()
            by_url.append(key + _PAGE + pack(page))
            kind = _LEFT_OUT if page.reason else _KEPT
            by_stem.append(_stem_key(page.url) + kind + key + b" " + page.url.encode())
            for href in filter(None, [page.original, *(href for _, href in page.links)]):
                link = urls.page_of(href).encode()
                kind = _ORIGINAL if page.original else _LINK
                by_stem.append(_stem_key(href) + kind + link + b" " + key)
        for key, change in _changed_links(by_stem):
            by_url.append(key + _CHANGED_LINK + change)
        for key, items in groupby(by_url, key_of):
            changes, first = dict[str, str](), None
            for item in items:
                kind, rest = item[len(key) : len(key) + 2], item[len(key) + 2 :]
                if kind == _CHANGED_LINK:
                    old, _, new = rest.decode().partition(" ")
                    changes[old] = new
                    continue
                page = decoder.decode(rest)
                if first and not page.reason:
                    page.reason, page.why = verdicts.CANONICAL, f"{first.source} has the same URL"
                if page.original and changes.get(urls.page_of(page.original)) == "":
                    message = f"{page.why}, which is missing or left out; correct the canonical"
                    context.reporter.add("page-unknown", message, page.source)
                if changes and not page.reason:
                    page.links = list(_mended_links(page, changes, context.reporter))
                first = first or page
                yield page


def _mended_links(
    page: SitePage, changes: dict[str, str], reporter: Reporter
) -> Iterator[tuple[str, str]]:
    """Yield the page's links as their targets are listed, and report those that are dropped."""
    for code, href in page.links:
        if listed := changes.get(urls.page_of(href), href):
            yield code, listed
        else:
            message = f"dropped the {quoted(code)} link to {quoted(href, 200)}, which is left out"
            reporter.add("pruned-link", message, page.source)


def _stem_key(url: str) -> bytes:
    return quote(_stem(url), errors="surrogateescape").encode()


def _changed_links(by_stem: Sorter) -> Iterator[tuple[bytes, bytes]]:
    """Yield a page's URL with each of its links that must change, as b"old new".

    The new URL is the target's listed spelling, or is empty if the target is left out.
    A link to a page that the folder lacks is kept, since each language may be built on its own.
    """
    for stem, items in groupby(by_stem, key_of):
        left_out, kept = set[bytes](), dict[bytes, bytes]()
        for item in items:
            kind = item[len(stem) : len(stem) + 2]
            target, _, url = item[len(stem) + 2 :].partition(b" ")
            if kind == _LEFT_OUT:
                left_out.add(target)
            elif kind == _KEPT:
                kept[target] = url
            elif target in kept and target not in left_out:
                continue
            elif left_out or (kind == _ORIGINAL and not kept):  # An original must be in the folder.
                yield url, target + b" "
            elif len(kept) == 1:
                yield url, target + b" " + next(iter(kept.values()))
