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
from convert.context import Context
from convert.errors import InputError, Problem, UsageError, quoted
from convert.formats import Document, Format
from convert.model.entry import Entry
from convert.model.packing import key_of, pack
from convert.pages import verdicts
from convert.pages.facts import page_facts
from convert.report import Reporter
from convert.storage.local import LocalFile
from convert.storage.local.sites import HtmlFile, html_files
from convert.storage.spill import Sorter, SpillFile
from convert.values import urls
from convert.values.crawl_rules import CrawlRules
from convert.values.languages import is_hreflang
from convert.values.text import without_surrogates

_CRAWLER = "Googlebot"
_NEARLY_ALL = 0.9
_SAFE_IN_PATH = "/!$&'()*+,;=:@"
_PAGE_ENDING = r"(?:(?:/index)?\.(?i:html?)|/index|/)\Z"
_HOME_ADDRESS = r"(?P<folder>https://[^/?#]++(?:/(?:(?P<last_step>[^/?#]++)/)*)?)(?:index\.html)?"
_VERIFICATION_FILE = (
    r"(?:google[0-9a-f]{16}|yandex_[0-9a-f]{16}|naver[0-9a-f]{32}|baidu_verify_[\w-]+"
    r"|pinterest-(?=\w*\d)[0-9a-f]{5})\.html"
)
_ERROR_PAGE = (
    r"(?s)(?:(?P<folder>.*)/)?(?P<code>40[0134]|410|429|50[0234x]|_not-found)"
    r"(?P<ending>(?:/index)?\.html?)"
)
# Some Sphinx themes leave a file of Jinja macros among their styles.
_TEMPLATE_MACRO = rb"\{%-? *+macro "
_PAGE_TAG = rb"(?i)<(?:!doctype|html|title|body)\b"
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


def site_format(context: Context, encoding: str | None) -> Format:
    """Return the format that reads a folder in this run. No name or content selects it."""
    return Format(
        name="site",
        reader=lambda document: _pieces(document, context, encoding),
        fields=("loc", "lastmod", "title", "summary", "alternates"),
    )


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
    reporter.count("read")
    reporter.totals["from_inputs"] += 1
    reporter.count("filtered")
    reporter.count_each("verdicts", {page.reason: 1})
    reporter.reject(Problem(f"page-{page.reason}", page.why, page.source), {"loc": page.url})


class _SiteJudge:
    """Gives each HTML file of a folder its URL, and decides whether it is listed."""

    def __init__(self, folder: LocalFile, context: Context, encoding: str | None) -> None:
        self._folder = folder
        self._claims = context.publication.claims
        self._headers = [("content-type", f"text/html; charset={encoding}")] if encoding else []
        self._base = context.values.base_url or self._address_on_home_page()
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
                f"the site was built for another address than {self._base}: {wrong:,} of "
                f"{counts['canonicals']:,} canonicals lead elsewhere, such as "
                f"{quoted(self._wrong_canonical, 200)}; build it again, or correct --base-url",
                code="wrong-address",
            )

    def _judged(self, file: HtmlFile) -> SitePage:
        page = SitePage(False, without_surrogates(self._path(file.name)), self._url_of(file.name))
        if excluded := self._excluded_by_name(file):
            page.reason, page.why = excluded
        elif not (data := self._read(file.name, limits.HEAD_SIZE)).strip():
            page.reason, page.why = "empty", "the file is empty"
        elif re.search(_TEMPLATE_MACRO, data) and not re.search(_PAGE_TAG, data):
            page.reason, page.why = (
                "template",
                "it is a theme's template, which was copied as it is",
            )
        else:
            self._judge_content(page, data)
        if not page.reason and not self._rules.allow(page.url, _CRAWLER):
            page.reason, page.why = verdicts.BLOCKED, "robots.txt forbids it"
        return page

    def _judge_content(self, page: SitePage, data: bytes) -> None:
        """Fill in the page from its HTML, by the rules for a live page."""
        facts = page_facts(data, page.url, self._headers)
        verdict = verdicts.judge(facts, page.url, _CRAWLER)
        if verdict.name in (verdicts.OK, verdicts.CANONICAL):
            self._note_canonical(page.url, facts.canonical)
        other = verdict.target if verdict.name == verdicts.CANONICAL else None
        if other and _stem(other) == _stem(page.url):
            page.url, page.is_respelled = other.partition("#")[0], True
        elif verdict.name != verdicts.OK:
            page.reason, page.why = verdict.name, verdict.why
            return
        page.values = {"lastmod": facts.modified, "title": facts.title, "summary": facts.summary}
        page.links = list(facts.alternates)

    def _note_canonical(self, url: str, canonical: str | None) -> None:
        """Count a page, and whether its canonical suggests another address for the whole site."""
        self._counts["pages"] += 1
        self._counts["canonicals"] += 1 if canonical else 0
        if not canonical or canonical == url:
            return
        own, other, base = _stem(url), _stem(canonical), _stem(self._base)
        is_outside = not f"{other}/".startswith(f"{base}/")
        # This happens when the site was built for /docs/, and --base-url lacks that path.
        is_deeper = own != other and other.endswith(own.removeprefix(base))
        if is_outside or (is_deeper and not self._has_page(other.removeprefix(f"{base}/"))):
            self._counts["wrong"] += 1
            self._counts["wrong home"] += 1 if url == self._base else 0
            self._wrong_canonical = min(self._wrong_canonical or canonical, canonical)

    def _url_of(self, name: str) -> str:
        folder, slash, last = name.rpartition("/")
        if last == "index.html" or (last == "index.htm" and not self._has(name + "l")):
            name = folder + slash
        return self._base + quote(name, _SAFE_IN_PATH, errors="surrogateescape")

    def _excluded_by_name(self, file: HtmlFile) -> tuple[str, str] | None:
        """Return the reason for leaving a file out unread, as a word and as a sentence."""
        if file.is_hidden:
            return "hidden", "it is hidden, or lies in a hidden folder"
        if file.is_astray:
            return "link", "it is a link that is broken, leads out of the folder, or may loop"
        if re.fullmatch(_VERIFICATION_FILE, file.name.rpartition("/")[2]):
            return "verification", "it proves to a search engine who owns the site"
        if self._is_error_page(file.name):
            return "error", "it is an error page"
        location = LocalFile(self._path(file.name))
        if self._claims and self._claims.may_replace(location.identity(), location):
            return "output", "this run writes it"
        return None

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
        data = self._start_of("index.html", limits.HEAD_SIZE)
        facts = page_facts(data, "http://localhost/", self._headers)
        found = re.fullmatch(_HOME_ADDRESS, facts.canonical or "")
        # A canonical such as /en/ may name another page of this folder, of which this is a copy.
        if found and not facts.refresh and not self._has_page(unquote(found["last_step"] or "")):
            return found["folder"].removesuffix("/") + "/"
        raise UsageError(
            f"{self._folder} is a folder of HTML, and its home page states no https address; "
            "pass --base-url, or --out-dir to convert each file in it"
        )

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


def _stem(url: str) -> str:
    """Return what all spellings of a page's address share: /a, /a/, /a.html and /a/index.html.

    Some hosts serve every path in lower case, and some disks store an accent apart from its letter.
    """
    text = unquote(re.sub(_PAGE_ENDING, "", urls.page_of(url)), errors="surrogateescape")
    return unicodedata.normalize("NFC", text).lower()


# These bytes follow the key of a sorted item, and so decide the order among items with one key.
_LEFT_OUT, _KEPT, _LINK = b"\0\1", b"\0\2", b"\0\3"
_DEAD_LINK, _PAGE = b"\0\1", b"\0\2"


def _in_order(pages: Iterable[SitePage], context: Context) -> Iterator[SitePage]:
    """Yield the pages by URL, with each URL listed once and no link to a page that is left out."""
    decoder = json.Decoder(SitePage)
    with Sorter(context.temp_dir) as by_url, Sorter(context.temp_dir) as by_stem:
        for page in pages:
            key = urls.page_of(page.url).encode()
            by_url.append(key + _PAGE + pack(page))
            by_stem.append(_stem_key(page.url) + (_LEFT_OUT if page.reason else _KEPT) + key)
            for _, href in page.links:
                link = urls.page_of(href).encode()
                by_stem.append(_stem_key(href) + _LINK + link + b" " + key)
        for key, link in _dead_links(by_stem):
            by_url.append(key + _DEAD_LINK + link)
        for key, items in groupby(by_url, key_of):
            dead, first = set[str](), None
            for item in items:
                kind, rest = item[len(key) : len(key) + 2], item[len(key) + 2 :]
                if kind == _DEAD_LINK:
                    dead.add(rest.decode())
                    continue
                page = decoder.decode(rest)
                if first and not page.reason:
                    page.reason, page.why = verdicts.CANONICAL, f"{first.source} has the same URL"
                if dead and not page.reason:
                    _drop_links(page, dead, context.reporter)
                first = first or page
                yield page


def _drop_links(page: SitePage, dead: set[str], reporter: Reporter) -> None:
    for code, href in page.links:
        if urls.page_of(href) in dead:
            message = f"dropped the {quoted(code)} link to {quoted(href, 200)}, which is left out"
            reporter.add("pruned-link", message, page.source)
    page.links = [(code, href) for code, href in page.links if urls.page_of(href) not in dead]


def _stem_key(url: str) -> bytes:
    return quote(_stem(url), errors="surrogateescape").encode()


def _dead_links(by_stem: Sorter) -> Iterator[tuple[bytes, bytes]]:
    """Yield each link to a page that is left out, after the URL of the page that has the link.

    A link to a page that the folder lacks is kept, since each language may be built on its own.
    """
    for stem, items in groupby(by_stem, key_of):
        left_out, kept = set[bytes](), set[bytes]()
        for item in items:
            kind, rest = item[len(stem) : len(stem) + 2], item[len(stem) + 2 :]
            if kind == _LEFT_OUT:
                left_out.add(rest)
            elif kind == _KEPT:
                kept.add(rest)
            elif left_out:
                link, _, page = rest.partition(b" ")
                if link in left_out or link not in kept:
                    yield page, link
