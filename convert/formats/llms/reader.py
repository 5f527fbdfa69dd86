"""Reads llms.txt as sites write it: the links of list items, and of lines that start with one."""

import re
from collections.abc import Iterable, Iterator

from convert import limits
from convert.errors import CutOffError, quoted, too_many_elements
from convert.formats.document import Document
from convert.formats.llms.markdown import Line, Link, parse, unescape
from convert.formats.llms.writer import SECTION_KEY, is_implied_by_url
from convert.model.entry import Entry
from convert.model.records import Record
from convert.values import urls
from convert.values.text import trim

Page = dict[str, object]

# An item as we write it has no markup but escapes, so it needs no parser, which is far slower.
_PLAIN_TEXT = r"(?:[^\\\[\]*`<_\0]++|\\[!-/:-@\[-`{-~]|(?<=[^\W_])_(?=[^\W_]))*+"
_PLAIN_URL = r"https?://(?:[^\\()<\0-\x20\x7f]++|\\[()&])++"
_plain_item = re.compile(
    rf"- \[({_PLAIN_TEXT})\]\(({_PLAIN_URL})\)(?:: ({_PLAIN_TEXT}))?"
).fullmatch
_MAY_HAVE_LINK = r"(?i)://|\]\(|href|: /"
_MARK = r"[!-/:-@\[-`{-~]"
_FENCE = r"`{3,}+(?!.*`)|~{3,}+"
_STARTS_BLOCK = r"(?:[-*+•]|\d{1,9}[.)]|#{1,6})(?:\s|$)|```|~~~|<!--|[>|]"
_CUT_LINK = r"\A[-*+\d. ]*+\[[^\]]*+\Z|(?<!\\)\]\([^()]*+\Z"
_MOST_JOINED_LINES = 20

_BETWEEN = " \t:|-\N{EN DASH}\N{EM DASH}\N{FULLWIDTH COLON}\N{RIGHTWARDS ARROW}"
_SEPARATOR = r"[\s,;/|&·•]*+(?:(?:and|or)\s++)?"
_LABELLED_PATH = r"(.*?): (/[^\s<>]*?)[:,.;]?(\s.*)?"
# These words say that a link follows, or invite a click. They are no page's title.
_NO_LABEL = r"(?i)(?:canonical |page |source )?(?:url|link)|permalink|href|source"
_NO_TITLE = r"(?i)(?:read |learn |see )?more|(?:click )?here|link|url"
# A URL with a blank to fill in, such as /products/{slug}, stands for many pages and is none.
_has_placeholder = re.compile(r"\{[\w .-]++\}|<[\w .-]++>").search
# These labels state a fact about the site. In a list they may also name a page, such as /license.
_METADATA_LABEL = r"(?i)(?:xml )?sitemaps?(?: index)?|licen[cs]e|robots(?:\.txt)?|rss(?: feed)?"
_METADATA_URL = r"\.(?:xml|gz|txt)\Z|//(?:www\.)?(?:creativecommons|opensource|spdx)\.org/"


def read(document: Document) -> Iterator[Iterable[Entry]]:
    outline = _Outline(document)
    for first, lines in document.lines():
        yield document.entries(outline.take(first, lines))
    yield document.entries(outline.finish())


class _Outline:
    """Follows the headings, code blocks and comments of a file, and gives its pages in order."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._section: str | None = None
        self._outer_section: str | None = None  # The last heading of the second level.
        self._subheading: str | None = None  # A deeper heading, until a page follows it.
        self._closer = ""  # What ends the code block or the comment that we are in.
        self._pending: list[str] = []  # A line waits, because the next ones may continue it.
        self._number = 0  # The number of the first pending line.
        self._has_line_end = True

    def take(self, first: int, lines: list[str]) -> Iterator[Record]:
        """Yield the records that these lines complete."""
        for number, written in enumerate(lines, first):
            line = trim(written)
            if self._pending and line and self._continues(line, written):
                self._pending.append(line)
                continue
            yield from self._flush()
            if line := self._outside_code(line, number):
                self._pending, self._number = [line], number
        if lines:
            self._has_line_end = lines[-1].endswith(("\n", "\r"))

    def finish(self) -> Iterator[Record]:
        """Yield the last records, or fail if the file ends inside a link or a comment."""
        last = " ".join(self._pending)
        if self._closer == "-->":
            raise CutOffError("the file ends inside a comment")
        if not self._has_line_end and re.search(_CUT_LINK, last):
            raise CutOffError("the file ends inside a link", line=self._number)
        yield from self._flush()

    def _continues(self, line: str, written: str) -> bool:
        """Return whether a line is the rest of a wrapped link, or of an item's notes."""
        if re.match(_STARTS_BLOCK, line) or len(self._pending) >= _MOST_JOINED_LINES:
            return False
        if _is_inside_title(" ".join(self._pending)):
            return not line.startswith("[")
        is_below_item = written[0] in " \t" and self._pending[0].startswith(("- ", "* ", "+ "))
        return is_below_item and not re.search(_MAY_HAVE_LINK, line)

    def _outside_code(self, line: str, number: int) -> str:
        """Return what is left of a line, once code blocks and comments are passed over."""
        if not self._closer and line.startswith("<!--"):
            self._closer = "-->"
        rest = ""
        if self._closer == "-->":
            line, closer, rest = line.partition("-->")
            self._closer = "" if closer else self._closer
        elif self._closer:
            self._closer = "" if line.startswith(self._closer) else self._closer
        elif line.startswith(("```", "~~~")) and (fence := re.match(_FENCE, line)):
            self._closer = fence[0]
        else:
            return line
        self._skip_prose(line, number)
        return trim(rest)

    def _flush(self) -> Iterator[Record]:
        """Yield the records of the pending lines."""
        text, self._pending = " ".join(self._pending), []
        if plain := _plain_item(text):
            title, loc, summary = map(unescape, plain.groups(""))
            yield from self._with_section({"loc": loc, "title": title, "summary": summary})
        elif text.startswith("#") or re.search(_MAY_HAVE_LINK, text):
            yield from self._parsed(text)
        elif text:
            self._skip_prose(text, self._number)

    def _parsed(self, text: str) -> Iterator[Record]:
        """Yield the records of a line that may be a heading or have links."""
        if len(text) > limits.RECORD_ELEMENTS < len(re.findall(_MARK, text)):
            raise too_many_elements(self._number)
        line = _with_labelled_path(parse(text))
        if line.kind == "heading" and not (_starts_with_link(line) and line.links[0].text):
            self._enter_heading(line.level, line.text_from(0))
            return
        is_broken = line.has_broken_link and (line.kind == "item" or text.startswith("["))
        is_broken = is_broken and not _has_link_before_notes(line)
        if _lists_pages(line) and (_starts_with_link(line) or not is_broken):
            for page in _pages(line):
                if self._subheading and re.fullmatch(_NO_LABEL, _label(line.texts[0])):
                    # The heading was this page's title, and no section.
                    page["title"] = page["title"] or self._subheading
                    self._section = self._outer_section
                yield from self._with_section(page)
        elif not is_broken:
            self._skip_prose(text, self._number)
        if is_broken:
            message = f"a link in {quoted(text)} is not closed; write it as [title](URL)"
            self._document.leave_out("broken-record", message, self._number, text)

    def _enter_heading(self, level: int, name: str) -> None:
        if level == 1:
            self._document.add_metadata("heading.title", name)
            return
        self._section, self._subheading = name, name if level > 2 else None
        if level == 2:
            self._outer_section = name

    def _with_section(self, page: Page) -> Iterator[Record]:
        """Yield a page with its section, unless its link leads to no page."""
        loc, self._subheading = str(page["loc"]), None
        if loc.startswith(("#", "mailto:", "tel:")) or _has_placeholder(loc):
            message = f"skipped the link {quoted(loc)}, which is not a page"
            self._document.filter_out("skipped-text", message, self._number)
            self._document.add_metadata("prose", loc)
            return
        base_url = self._document.settings.base_url
        if self._section and not is_implied_by_url(self._section, loc, base_url):
            page["extra"] = {SECTION_KEY: self._section}
        yield page, self._number, None

    def _skip_prose(self, line: str, number: int) -> None:
        self._document.add_metadata("prose", line)
        if "://" in line or "](" in line:
            message = f"skipped the link in {quoted(line, 40)}, which is not a list item"
            self._document.problem("skipped-text", message, number)


def _is_inside_title(text: str) -> bool:
    """Return whether a text ends inside a link's title, or just before its address."""
    text = re.sub(r"\\.", "", text)
    return text.count("[") > text.count("]") or text.endswith("](")


def _with_labelled_path(line: Line) -> Line:
    """Return an item such as `Pricing: /pricing` with its path as a link."""
    may_have_path = line.kind == "item" and not line.links
    if not (may_have_path and (found := re.fullmatch(_LABELLED_PATH, line.texts[0]))):
        return line
    return line._replace(texts=[found[1] + ":", found[3] or ""], links=[Link(found[2])])


def _starts_with_link(line: Line) -> bool:
    return bool(line.links) and not line.texts[0].strip(_BETWEEN)


def _has_link_before_notes(line: Line) -> bool:
    """Return whether a line is a whole link, a colon and notes. A link in those is not a page."""
    return _starts_with_link(line) and line.texts[1].startswith(": ")


def _lists_pages(line: Line) -> bool:
    """Return whether a line's links are pages, rather than mentions in prose."""
    if not line.links or line.kind == "quote" or _is_metadata(line):
        return False
    is_labelled = line.texts[0].rstrip().endswith(":") and not line.texts[1].strip(" .")
    return line.kind == "item" or _starts_with_link(line) or is_labelled


def _is_metadata(line: Line) -> bool:
    """Return whether a line, such as `Sitemap: URL`, describes the site and lists no page."""
    if not re.fullmatch(_METADATA_LABEL, _label(line.texts[0])):
        return False
    return line.kind != "item" or all(re.search(_METADATA_URL, link.url) for link in line.links)


def _pages(line: Line) -> Iterator[Page]:
    """Yield the pages that a line lists. A link in the notes after a page is none."""
    count = len(line.links)
    if _starts_with_link(line):
        between = enumerate(line.texts[1:-1], 1)
        count = next((at for at, text in between if not re.fullmatch(_SEPARATOR, text)), count)
    notes = line.text_from(count)
    notes = notes[2:] if notes.startswith(": ") else _notes(notes)
    if count == 1:
        yield _only_page(line, notes)
        return
    for before, link in zip(line.texts, line.links[:count], strict=False):
        label = _label(before.lstrip(" ,;")) if before.rstrip().endswith(":") else ""
        yield {"loc": link.url, "title": _own_title(link) or label, "summary": notes}


def _only_page(line: Line, notes: str) -> Page:
    """Return the page of a line that lists one, with the words before its link put to use."""
    link, before = line.links[0], line.texts[0]
    if not (label := _label(before)):
        return {"loc": link.url, "title": link.text, "summary": notes}
    title, bold = _own_title(link), line.bold_start
    if bold and before.startswith(bold) and (more := _label(before.removeprefix(bold))):
        # A bold name, then notes, then the link.
        return {"loc": link.url, "title": _label(bold), "summary": f"{more} {notes}"}
    if not before.rstrip().endswith((*_BETWEEN, "(")) and not bold and notes.strip():
        # The link stands in the middle of a sentence.
        return {"loc": link.url, "title": title, "summary": line.text_from(0)}
    label = "" if re.fullmatch(_NO_LABEL, label) else label
    return {"loc": link.url, "title": ": ".join(filter(None, [label, title])), "summary": notes}


def _label(text: str) -> str:
    """Return the words before a link, without the marks that lead up to it."""
    label = re.sub(r"\([^()]*+\Z", "", text).rstrip(" \"'").strip(_BETWEEN)
    return label[1:-1].strip() if re.fullmatch(r"\[[^\]]*+\]", label) else label


def _notes(text: str) -> str:
    """Return the words after a link, without the marks that lead away from it."""
    return text.lstrip(_BETWEEN + ').,;"\N{FULLWIDTH COMMA}').rstrip(" |")


def _own_title(link: Link) -> str:
    return "" if urls.is_web(link.text) or re.fullmatch(_NO_TITLE, link.text) else link.text
