"""Reads a folder of built HTML as the list of the pages that belong in its sitemap.

Every page is judged before the first entry is given. Only then is it known whether the site was
built for this address, and which hreflang links lead to pages that are left out. The pages wait
on disk meanwhile, sorted by URL, so the result does not depend on the order of the files.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, unquote

from msgspec import json

from convert import limits
from convert.addons.pages import VERDICTS, verdicts
from convert.addons.pages.crawl_rules import CrawlRules
from convert.addons.pages.facts import PageFacts, guessed_encoding, page_facts, page_text
from convert.addons.pages.html_files import HTML_SUFFIXES, HtmlFile, html_files
from convert.addons.pages.limits import HEAD_SIZE
from convert.addons.pages.non_pages import FRAGMENT, is_blank, is_script_stub, why_no_page
from convert.addons.pages.site_address import AddressCheck
from convert.addons.pages.site_order import SitePage, in_order, stem_of
from convert.context import Context
from convert.errors import InputError, Problem, UsageError, quoted
from convert.formats import Document, Format, catalogue
from convert.model.entry import Entry
from convert.model.packing import pack
from convert.report import Reporter
from convert.storage.local import LocalFile
from convert.storage.sources import Source
from convert.storage.spill import SpillFile
from convert.values import dates, urls
from convert.values.languages import is_hreflang
from convert.values.text import without_surrogates

_CRAWLER = "Googlebot"
_FEWEST_FOR_A_CLOCK = 10  # Fewer pages may well have been changed in one second.
_INDEX_FILES = [f"index{suffix}" for suffix in HTML_SUFFIXES]
_SAFE_IN_PATH = "/!$&'()*+,;=:@"
_HOME_ADDRESS = (
    r"(?P<folder>https://[^/?#]++(?:/(?P<last_step>[^/?#]++))*?)(?P<end>/|/index\.html)?"
)
_VERIFICATION_FILE = (
    r"(?:google[0-9a-f]{16}|yandex_[0-9a-f]{16}|naver[0-9a-f]{32}|baidu_verify_[\w-]+"
    r"|pinterest-(?=\w*\d)[0-9a-f]{5})\.html"
)
_ERROR_PAGE = (
    r"(?s)(?:(?P<folder>.*)/)?(?P<code>40[0134]|410|429|50[0234x]|_?not[-_]found)"
    r"(?P<ending>(?:/index)?\.[sx]?html?)"
)
# A host or a service worker shows these in the place of another page.
_FALLBACK_PAGES = ("200.html", "offline.html")
_ROUTE_TEMPLATE = r"(?:\A|/)\[\[?[\w.-]+\]\]?(?:/|\.html\Z)"  # As in blog/[slug].html.
# No server has an error page for these numbers, so one beside 404.html shows a numbered series.
_NO_ERRORS = ("301", "399", "499")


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
    document.learn(is_derived=True)
    judge, times = _SiteJudge(folder, context, encoding), _Times()
    with SpillFile(context.temp_dir) as kept:
        for page in in_order(judge.pages(), context):
            if page.reason:
                _leave_out(page, context.reporter)
                continue
            for code, message in page.problems:
                context.reporter.add(code, message, page.source)
            times.add(page.values["lastmod"])
            kept.write(pack(page) + b"\n")
        if times.are_one_clock:
            message = (
                f"{times.count:,} pages state a time, and all state the same second; "
                "that is when the site was built, so they get no lastmod"
            )
            context.reporter.add("build-clock", message, str(folder))
        decoder = json.Decoder(SitePage)
        for _, lines in kept.pieces():
            yield _entries(decoder.decode_lines(lines), times, document)


class _Times:
    """Finds out whether the times that pages state are only the clock of their build."""

    def __init__(self) -> None:
        self.count = 0
        self._seconds: set[int] = set()  # Two are enough to show that the times differ.

    @staticmethod
    def is_time(date: str | None) -> bool:
        return bool(date and dates.is_parsed(date) and dates.is_instant(date))

    def add(self, date: str | None) -> None:
        if date and self.is_time(date):
            self.count += 1
            if len(self._seconds) < 2:
                self._seconds.add(int(dates.instant(date)))

    @property
    def are_one_clock(self) -> bool:
        return self.count >= _FEWEST_FOR_A_CLOCK and len(self._seconds) == 1


def _entries(pages: list[SitePage], times: _Times, document: Document) -> Iterator[Entry]:
    for page in pages:
        document.source = page.source
        links = [{"hreflang": code, "href": href} for code, href in page.links]
        record: dict[str, Any] = {"loc": page.url, **page.values}
        if times.are_one_clock and times.is_time(record["lastmod"]):
            del record["lastmod"]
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
        self._encoding = encoding
        self.base = context.values.base_url or self._address_on_home_page()
        robots = self._start_of("robots.txt", limits.ROBOTS_SIZE)
        self._rules = CrawlRules(robots.decode("utf-8-sig", "replace"))
        self._reasons = Counter[str]()  # Of the pages so far. A listed page has the reason "".
        self._fragments = 0
        self._address = AddressCheck(self.base, self._has_page)

    def pages(self) -> Iterator[SitePage]:
        """Yield every page, and then fail if the site was built for another address."""
        for page in map(self._judged, html_files(self._folder.text)):
            self._reasons[page.reason] += 1
            yield page
        self._address.require_right()
        reasons = self._reasons
        for number, what in (
            (reasons[verdicts.CANONICAL], "name another page as their canonical"),
            (reasons[verdicts.NOINDEX] + reasons[verdicts.BLOCKED], "are closed to search engines"),
            (self._fragments, "have no html, head or title tag"),
        ):
            if number > reasons[""]:
                message = (
                    f"most pages are left out, because {number:,} {what}; "
                    f"to list them, run `sitemap-convert {self._folder} --base-url {self.base} "
                    "--rejects left-out.jsonl`"
                )
                self._reporter.add("much-pruned", message, str(self._folder))

    def _judged(self, file: HtmlFile) -> SitePage:
        page = SitePage(False, without_surrogates(self._path(file.name)), self._url_of(file.name))
        page.reason, page.why = self._excluded_by_name(file) or self._judge_file(page, file.name)
        if not page.reason and not self._rules.allow(page.url, _CRAWLER):
            page.reason, page.why = verdicts.BLOCKED, "robots.txt forbids it"
        return page

    def _judge_file(self, page: SitePage, name: str) -> tuple[str, str]:
        """Fill in the page from its HTML. Return why it is left out, or two empty strings."""
        data, headers = self._read(name, HEAD_SIZE + 1), self._headers(name)
        text = page_text(data, headers)
        if excluded := why_no_page(name, text):
            self._fragments += excluded[0] == FRAGMENT
            return excluded
        facts = page_facts(data, page.url, headers)
        if name in _FALLBACK_PAGES and self._is_fallback(name, facts):
            return "error", "it is shown in the place of other pages"
        verdict = verdicts.judge(facts, page.url, _CRAWLER)
        if verdict.name in (verdicts.REDIRECT, verdicts.NOINDEX):
            return verdict.name, verdict.why
        if verdict.name == verdicts.UNKNOWN:
            page.problems.append(("page-unknown", verdict.why))
        elif is_blank(text) and facts == PageFacts(robots=facts.robots):  # It states nothing.
            return "empty", "it has no title and no content"
        if not self._encoding and (guess := guessed_encoding(data)):
            message = f"it names no encoding, and was read as {guess}; if wrong, pass --encoding"
            page.problems.append(("guessed-encoding", message))
        self._address.note(page.url, facts.canonical)
        other = None if facts.canonical == page.url else facts.canonical
        if other and stem_of(own := self._on_own_host(other)) == stem_of(page.url):
            self._respell(page, own, other)
        elif other and verdict.name == verdicts.CANONICAL:
            page.original = other if other.startswith(self.base) else ""
            return verdict.name, verdict.why
        page.values = {"lastmod": facts.modified, "title": facts.title, "summary": facts.summary}
        page.links = list(facts.alternates)
        return "", ""

    def _respell(self, page: SitePage, own: str, canonical: str) -> None:
        """Give a page the spelling of its canonical, which is `own` on the site's address."""
        if own != canonical:
            message = (
                f"its canonical is {quoted(canonical, 200)}, but it is listed on {self.base}; "
                "correct the canonical or --base-url"
            )
            page.problems.append(("mixed-hosts", message))
        if urls.page_of(own) != urls.page_of(page.url) and not self._is_closed(own):
            page.url, page.is_respelled = own.partition("#")[0], True

    def _on_own_host(self, url: str) -> str:
        """Return the URL with the site's scheme and host, if only the scheme or www. differs."""
        is_alike = urls.site(url) == urls.site(self.base)
        return urls.address_of(self.base) + urls.split(url).rest if is_alike else url

    def _is_closed(self, url: str) -> bool:
        """Return whether the file at this very address redirects or says noindex."""
        name = unquote(urls.page_of(url).removeprefix(urls.page_of(self.base)))
        name += "index.html" if url.endswith("/") else ""
        data, headers = self._start_of(name, HEAD_SIZE), self._headers(name)
        verdict = verdicts.judge(page_facts(data, url, headers), url, _CRAWLER)
        is_stub = is_script_stub(page_text(data, headers))
        return is_stub or verdict.name in (verdicts.REDIRECT, verdicts.NOINDEX)

    def _is_fallback(self, name: str, facts: PageFacts) -> bool:
        """Return whether nothing shows that a file such as offline.html is an ordinary page."""
        link = rf"""href=["']?[\w:./-]{{0,200}}\b{name.removesuffix(".html")}(?:\.html)?["'#>]"""
        is_linked = re.search(link.encode(), self._start_of("index.html", HEAD_SIZE))
        is_in_series = name == "200.html" and self._has("199.html")
        return not (facts.canonical or is_linked or is_in_series)

    def _url_of(self, name: str) -> str:
        folder, slash, last = name.rpartition("/")
        if last in _INDEX_FILES:
            preferred = _INDEX_FILES[: _INDEX_FILES.index(last)]
            if not any(self._has(folder + slash + each) for each in preferred):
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
        is_in_place = (
            is_at_top or folder in ("error", "errors") or code + ending in ("404.html", "404.shtml")
        )
        neighbours = (os.path.join(folder, number + ending) for number in _NO_ERRORS)
        return is_in_place and not any(map(self._has, neighbours))

    def _address_on_home_page(self) -> str:
        """Return the site's address as its home page states it, for a run with no --base-url."""
        # Only https is trusted, which rules out a preview build and a relative canonical.
        data = self._start_of("index.html", HEAD_SIZE)
        facts = page_facts(data, "http://localhost/", self._headers())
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
                canonical = page_facts(data, "http://localhost/", self._headers()).canonical
                url = base + quote(file.name, _SAFE_IN_PATH, errors="surrogateescape")
                if canonical and stem_of(canonical) == stem_of(url):
                    return True
        return False

    def _headers(self, name: str = "") -> list[tuple[str, str]]:
        """Return the headers with which a server would send a file."""
        kind = "application/xhtml+xml" if name.lower().endswith(".xhtml") else "text/html"
        return [("content-type", f"{kind}; charset={self._encoding}" if self._encoding else kind)]

    def _has(self, name: str) -> bool:
        return os.path.lexists(self._path(name))

    def _has_page(self, path: str) -> bool:
        """Return whether the folder has a page at a path that a canonical names."""
        stem = path.rstrip("/")
        names = [path, *(f"{stem}/{name}".lstrip("/") for name in _INDEX_FILES), f"{stem}.html"]
        return bool(path) and any(map(self._folder.file_below, names))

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
